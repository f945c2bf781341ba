"""Chooses the number of runs that gives a precision, from a pilot.

The pilot has a seed of its own and is thrown away. The number of runs is thus independent of the
runs that are kept, and their intervals cover as often as with a number that was given.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evocore.errors import InputError
from evocore.execution.resources import USABLE, Footprint, available_memory
from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import level_names
from evocore.figures.tables import number
from evocore.files import format_bytes
from evocore.parameters import MAX_COUNT
from evocore.result import Result
from evocore.stats.sample_size import MIN_RUNS, compared_pairs, pair_sds, pilot_sds, runs_for
from evocore.store.folder import check_folder, scratch_folder
from evocore.store.manifest import describe

MAX_SECONDS = 3600
"""A longer job must be asked for by its number of runs."""
PILOT_SHARE, MAX_PILOT_RUNS = 5, 1000
"""A long job gets a second pilot, with a fifth of the job's runs and at most this many."""
DOUBTFUL = 1.25
"""If the SD's upper bound exceeds the SD by this factor, that pilot has all the job's runs."""
_PILOT_SEED_MASK = 0x5EED << 40

type Simulate = Callable[[Experiment, Path | None], Result]


class _Requirement(NamedTuple):
    """The runs that one metric needs in its noisiest cell or difference."""

    runs: int
    metric: str
    spread: float
    """An upper bound on the SD there."""
    where: str
    """That cell or difference, as the end of a sentence."""
    doubtful: bool
    """Whether the pilot saw too little variation to tell the SD well."""


def with_chosen_runs(experiment: Experiment, folder: Path | None, simulate: Simulate) -> Experiment:
    """Set the experiment's runs from a pilot, or from its folder if that has the same precision."""
    if folder is None:
        return _run_pilot(experiment, None, simulate)
    with scratch_folder(folder, wanted := describe(experiment)) as scratch:
        found = check_folder(folder, wanted)
        if found and found.precision and replace(found.precision, reason="") == wanted.precision:
            return replace(experiment.with_sampling(runs=found.runs), precision=found.precision)
        return _run_pilot(experiment, scratch, simulate)


def _run_pilot(experiment: Experiment, scratch: Path | None, simulate: Simulate) -> Experiment:
    """Simulate a pilot, and return the experiment with the runs that it calls for."""
    asked = experiment.precision
    assert asked
    trial = replace(experiment, precision=None).with_sampling(
        seed=experiment.sampling.seed ^ _PILOT_SEED_MASK, trajectories=False, record_every=1
    )
    pilot = simulate(trial, scratch)
    need = _requirement(experiment, pilot)
    larger = min(need.runs // (1 if need.doubtful else PILOT_SHARE), MAX_PILOT_RUNS)
    # A pilot that was over at once says little about the time.
    if larger >= 2 * trial.sampling.runs and not (
        (pilot.seconds or 0) > 0.2 and _obstacle(experiment, need.runs, pilot)
    ):
        pilot = simulate(trial.with_sampling(runs=larger), scratch)
        need = _requirement(experiment, pilot)
    per_cell = " of each cell" if experiment.cell_count > 1 else ""
    if obstacle := _obstacle(experiment, need.runs, pilot):
        seconds = _seconds(experiment, need.runs, pilot)
        time = f", and about {_duration(seconds)}" if seconds else ""
        raise InputError(
            f"precision = {asked} is out of reach: it needs {_count(need.runs)} "
            f"runs{per_cell}{time}. {obstacle} Twice the margin takes a quarter of the runs.",
            "precision",
        )
    margin = asked.margins[need.metric]
    least = f" No fewer than {MIN_RUNS} are chosen." if need.runs == MIN_RUNS else ""
    reason = (
        f"Chose {need.runs:,} runs{per_cell} for {need.metric} ± {margin:g}: in a "
        f"separate pilot of {pilot.experiment.sampling.runs:,} runs, its SD could be up to "
        f"{need.spread:.3g}{need.where}.{least}"
    )
    chosen = experiment.with_sampling(runs=need.runs)
    return replace(chosen, precision=replace(asked, reason=reason))


def _requirement(experiment: Experiment, pilot: Result) -> _Requirement:
    """Find the metric, and the cell or difference, that needs the most runs."""
    asked, needs = experiment.precision, []
    assert asked
    for name, margin in asked.margins.items():
        runs = pilot.outcome(name, common_length=asked.of_differences)
        if asked.of_differences:
            seen, sds = pair_sds(runs, pairs := compared_pairs(experiment), experiment.paired)
            first, second = (experiment.scenarios[number].name for number in pairs[sds.argmax()])
            where = f" for {second} minus {first}"
        else:
            seen, sds = pilot_sds(runs.values, runs.step)
            where = _describe_cell(experiment, int(sds.argmax()))
        spread, doubtful = float(sds.max()), bool(sds.max() > DOUBTFUL * seen[sds.argmax()])
        if np.isnan(spread):
            raise InputError(
                f"precision = {asked} cannot be judged: too few runs of the pilot have a {name}"
                f"{where}. Give runs instead.",
                "precision",
            )
        needs.append(_Requirement(runs_for(spread, margin), name, spread, where, doubtful))
    return max(needs)


def _describe_cell(experiment: Experiment, cell: int) -> str:
    levels = [
        f"{key} = {level_names([level])[0]}"
        for key, level in experiment.describe_cell(cell).items()
    ]
    return f" at {', '.join(levels)}" if levels else ""


def _seconds(experiment: Experiment, runs: int, pilot: Result) -> float:
    """Predict how long so many runs of each cell would take, from the pilot's time."""
    return (pilot.seconds or 0) / max(pilot.computed, 1) * runs * experiment.cell_count


def _obstacle(experiment: Experiment, runs: int, pilot: Result) -> str:
    """Say in a sentence why so many runs cannot be started, or return no text if they can."""
    if runs > MAX_COUNT:
        return f"The limit is {MAX_COUNT:,} runs."
    size = Footprint.of(experiment.with_sampling(runs=runs), local=False).minimum
    if size > USABLE * (available := available_memory()):
        return f"Their rows take {format_bytes(size)}, and {format_bytes(available)} is available."
    if _seconds(experiment, runs, pilot) > MAX_SECONDS:
        return f"To start a job of over {_duration(MAX_SECONDS)}, give runs = {runs} instead."
    return ""


def _count(runs: int) -> str:
    return f"{runs:,}" if runs < 10**15 else f"{runs:.2g}"


def _duration(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit in units if seconds >= 2 * units[unit]), "seconds")
    return f"{number(float(f'{seconds / units.get(unit, 1):.2g}'))} {unit}"
