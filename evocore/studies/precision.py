"""Chooses the runs that a precision takes.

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

MOST_SECONDS = 3600
"""A longer job must be asked for by its number of runs."""
PILOT_SHARE, LARGEST_PILOT = 5, 1000
"""A long job is worth a better guess: a pilot of a fifth of its runs, up to this many."""
DOUBTFUL = 1.25
"""If the SD to plan with exceeds the one seen by this factor, the pilot gets all those runs."""
_OTHER_SEED = 0x5EED << 40

Simulate = Callable[[Experiment, Path | None], Result]


class _Need(NamedTuple):
    runs: int
    metric: str
    spread: float
    where: str
    doubtful: bool
    """Whether the pilot saw too little variation to tell the SD well."""


def with_chosen_runs(experiment: Experiment, folder: Path | None, simulate: Simulate) -> Experiment:
    """The experiment with the runs that its precision takes, as its folder has them if it does."""
    if folder is None:
        return _piloted(experiment, None, simulate)
    with scratch_folder(folder, wanted := describe(experiment)) as scratch:
        found = check_folder(folder, wanted)
        if found and found.precision and replace(found.precision, reason="") == wanted.precision:
            return replace(experiment.with_sampling(runs=found.runs), precision=found.precision)
        return _piloted(experiment, scratch, simulate)


def _piloted(experiment: Experiment, scratch: Path | None, simulate: Simulate) -> Experiment:
    asked = experiment.precision
    assert asked
    trial = replace(experiment, precision=None).with_sampling(
        seed=experiment.sampling.seed ^ _OTHER_SEED, trajectories=False, record_every=1
    )
    pilot = simulate(trial, scratch)
    need = _need(experiment, pilot)
    larger = min(need.runs // (1 if need.doubtful else PILOT_SHARE), LARGEST_PILOT)
    # A pilot that was over at once says little about the time.
    if larger >= 2 * trial.sampling.runs and not (
        (pilot.seconds or 0) > 0.2 and _obstacle(experiment, need.runs, pilot)
    ):
        pilot = simulate(trial.with_sampling(runs=larger), scratch)
        need = _need(experiment, pilot)
    each = " of each cell" * (experiment.cell_count > 1)
    if obstacle := _obstacle(experiment, need.runs, pilot):
        seconds = _seconds(experiment, need.runs, pilot)
        time = f", and about {_duration(seconds)}" if seconds else ""
        raise InputError(
            f"precision = {asked} is out of reach: it needs {_count(need.runs)} runs{each}{time}. "
            f"{obstacle} Twice the margin takes a quarter of the runs."
        )
    least = f" No fewer than {MIN_RUNS} are chosen." * (need.runs == MIN_RUNS)
    reason = (
        f"Chose {need.runs:,} runs{each} for {need.metric} ± {asked.margins[need.metric]:g}: in a "
        f"separate pilot of {pilot.experiment.sampling.runs:,} runs, its SD could be up to "
        f"{need.spread:.3g}{need.where}.{least}"
    )
    chosen = experiment.with_sampling(runs=need.runs)
    return replace(chosen, precision=replace(asked, reason=reason))


def _need(experiment: Experiment, pilot: Result) -> _Need:
    """That of the metric and the cell, or the difference, that takes most runs."""
    asked, needs = experiment.precision, []
    assert asked
    for name, margin in asked.margins.items():
        runs = pilot.outcome(name, common_length=asked.of_differences)
        if asked.of_differences:
            seen, sds = pair_sds(runs, pairs := compared_pairs(experiment), experiment.paired)
            first, second = (experiment.scenarios[at].name for at in pairs[sds.argmax()])
            where = f" for {second} minus {first}"
        else:
            seen, sds = pilot_sds(runs.values, runs.step)
            where = _place(experiment, int(sds.argmax()))
        spread, doubtful = float(sds.max()), bool(sds.max() > DOUBTFUL * seen[sds.argmax()])
        if np.isnan(spread):
            raise InputError(
                f"precision = {asked} cannot be judged: too few runs of the pilot have a {name}"
                f"{where}. Give runs instead."
            )
        needs.append(_Need(runs_for(spread, margin), name, spread, where, doubtful))
    return max(needs)


def _place(experiment: Experiment, cell: int) -> str:
    levels = [
        f"{key} = {level_names([level])[0]}"
        for key, level in experiment.describe_cell(cell).items()
    ]
    return f" at {', '.join(levels)}" if levels else ""


def _seconds(experiment: Experiment, runs: int, pilot: Result) -> float:
    return (pilot.seconds or 0) / max(pilot.computed, 1) * runs * experiment.cell_count


def _obstacle(experiment: Experiment, runs: int, pilot: Result) -> str:
    if runs > MAX_COUNT:
        return f"The limit is {MAX_COUNT:,} runs."
    size = Footprint.of(experiment.with_sampling(runs=runs), local=False).minimum
    if size > USABLE * (available := available_memory()):
        return f"Their rows take {format_bytes(size)}, and {format_bytes(available)} is available."
    if _seconds(experiment, runs, pilot) > MOST_SECONDS:
        return f"To start a job of over {_duration(MOST_SECONDS)}, give runs = {runs} instead."
    return ""


def _count(runs: int) -> str:
    return f"{runs:,}" if runs < 10**15 else f"{runs:.2g}"


def _duration(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit in units if seconds >= 2 * units[unit]), "seconds")
    return f"{number(float(f'{seconds / units.get(unit, 1):.2g}'))} {unit}"
