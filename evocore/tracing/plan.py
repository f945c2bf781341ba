"""Choosing the run to trace, from parameters or from a stored result, and checking it."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from math import log
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evocore.engine import ENGINE_VERSION
from evocore.engine.cells import count_records, derive_sizes, largest_sizes, recording_options
from evocore.engine.workspace import workspace_bytes
from evocore.errors import InputError, JobError, no_effect
from evocore.execution import resources
from evocore.execution.executor import check_runnable, load_kernels
from evocore.execution.progress import Progress, reporter
from evocore.execution.resources import USABLE
from evocore.experiment.experiment import Cells, Experiment
from evocore.experiment.factors import level_names
from evocore.experiment.planning import Sources, plan_run
from evocore.experiment.rules import replicate_number
from evocore.files import folder_path, format_bytes, user_path
from evocore.plugins.scenarios import metrics_of, with_plugin
from evocore.result import Result
from evocore.store.folder import check_folder
from evocore.store.manifest import CONFIG, MANIFEST, engine_notes, read_manifest
from evocore.tracing.folder import describe_trace
from evocore.tracing.pedigree import genotype_record
from evocore.tracing.trace import Trace, simulate_trace

_PRECISION = 1e-6
"""The precision of the engine's scores. Another run would differ by far more."""


class TracePlan:
    """The run that `trace` is to follow, checked but not yet simulated."""

    def __init__(
        self, source: Result | Sources, replicate: object, keywords: Mapping[str, Any]
    ) -> None:
        self.replicate = replicate_number(replicate)
        keywords = {key: value for key, value in keywords.items() if value is not None}
        for key in sorted(keywords.keys() & {"runs", "precision", "client"}):
            raise no_effect(key, "trace follows one run, on this machine. Give replicate.")
        self._stored = source if isinstance(source, Result) else None
        if isinstance(source, Result):
            _check_replayable(source, self.replicate, source.source_folder)
            self.experiment = _replay_experiment(source.experiment, source.source_folder, keywords)
        else:
            self.experiment = _as_one_run(plan_run(source, keywords | {"runs": 1}))

    @property
    def memory(self) -> int:
        """Roughly the most bytes that the trace can take."""
        return _trace_bytes(self.experiment, self.experiment.sampling.record_every)

    def execute(
        self,
        *,
        out: str | PathLike[str] | None = None,
        threads: int | None = None,
        progress: Progress | bool | None = None,
        plot: bool = True,
        pdf: bool = False,
    ) -> Trace:
        """Simulate the run. The arguments are those of `trace` and `Trace.save`."""
        experiment, replicate = self.experiment, self.replicate
        if out is not None:
            check_folder(folder_path(out), describe_trace(experiment, replicate))
        _check_size(experiment)
        with reporter(progress, "Tracing", "generations") as reporting:
            check_runnable(experiment, threads, reporting)
            for note in (*experiment.data_notes, *engine_notes(experiment)):
                reporting.say(note)
            load_kernels(reporting)
            finished = simulate_trace(experiment, replicate, threads, reporting)
        if self._stored:
            finished.check = _check_ending(
                self._stored, replicate, finished.metrics, finished.trajectories
            )
        if out is not None:
            finished.save(out, plot=plot, pdf=pdf)
        return finished


def refuse_trace_folder(source: str | PathLike[str]) -> None:
    """Refuse the folder of an earlier trace, which holds no result, and say how to repeat it."""
    if not ((path := user_path(source)) / MANIFEST).is_file():
        return
    if (replicate := read_manifest(path).experiment.get("replicate")) is not None:
        command = ["evocore", "trace", str(path / CONFIG), "--replicate", str(replicate)]
        raise InputError(
            f"{path} holds a trace, not a result. To trace its setting again: {shlex.join(command)}"
        )


def _replay_experiment(
    stored: Experiment, folder: Path | None, keywords: dict[str, Any]
) -> Experiment:
    """The experiment that replays a stored one. Keywords that would change its rows are refused."""
    plugin, debug = keywords.pop("plugin", None), bool(keywords.pop("debug_plugin", False))
    if "record_every" in keywords:
        asked = plan_run((), {"record_every": keywords.pop("record_every")}).sampling
        stored = stored.with_sampling(record_every=asked.record_every)
    for key, value in keywords.items():
        hint = ""
        if key in stored.factors:
            hint = f" To choose a setting, use {shlex.join(['--only', f'{key}={value}'])}"
        raise InputError(f"{key} is not allowed here: a replay has the stored parameters.{hint}")
    return _as_one_run(with_plugin(stored, plugin, folder, debug))


def _as_one_run(experiment: Experiment) -> Experiment:
    """An experiment's first cell as one run, with trajectories, causes and the engine's metrics."""
    definitions = metrics_of(experiment.plugins)
    added = experiment.definitions.keys() - definitions.keys()
    alone = Experiment(
        "run",
        experiment.scenarios[:1],
        experiment.swept(np.zeros(1, int)),
        experiment.with_sampling(runs=1, trajectories=True, explain=True).sampling,
        definitions=definitions,
        stored_by=experiment.stored_by,
    )
    metrics = (name for name in (*experiment.metrics, *alone.metrics) if name not in added)
    return replace(alone, metrics=tuple(dict.fromkeys(metrics)))


def _check_replayable(result: Result, replicate: int, folder: Path | None) -> None:
    """Refuse a result from another engine, or one that has several settings or too few runs."""
    experiment, manifest = result.experiment, result.manifest or result.origin
    name = folder or "This result"
    if manifest and manifest.numbers != ENGINE_VERSION:
        maker = f"evocore {manifest.versions.get('evocore')}"
        raise InputError(
            f"{name} was computed by {maker}, whose numbers differ from this engine's, so a trace "
            "would follow another run than the stored one. Compute it again from its "
            "experiment.toml, into another folder, and trace that."
        )
    if experiment.varying:
        cell = experiment.describe_cell(0)
        pairs = {key: level_names(experiment.varying[key])[0] for key in experiment.varying}
        flags = " ".join(shlex.join(["--only", f"{key}={level}"]) for key, level in pairs.items())
        keywords = {key: cell[key] for key in pairs}
        raise InputError(
            f"A trace follows one setting, and {', '.join(pairs)} can still have several values. "
            f"Choose one, as in {flags} (in Python, only={keywords})."
        )
    if replicate >= (runs := experiment.sampling.runs):
        raise InputError(f"{name} has no replicate {replicate}. They run from 0 to {runs - 1}.")


def _check_ending(
    result: Result, replicate: int, final: Mapping[str, float], rows: pd.DataFrame
) -> str:
    """Compare a replay with its stored row, and say so in a sentence."""
    generation = result.experiment.derived.get("generation")
    ours = final if generation is None else rows.iloc[generation]
    names = [name for name in result.experiment.metrics if name in ours]
    for name in names:
        there, here = result.tables["runs"][name][replicate], ours[name]
        if not np.isclose(here, there, _PRECISION, _PRECISION, equal_nan=True):
            raise JobError(
                f"The replay of replicate {replicate} does not reach the stored row: {name} is "
                f"{there:.9g} there, and {here:.9g} here. Nothing was written."
            )
    reaches = "ends at" if generation is None else f"passes, in generation {generation:,}, through"
    return f"The replay {reaches} the stored row, in all {len(names)} metrics."


def _trace_bytes(experiment: Experiment, every: int) -> int:
    """A trace's memory if every Nth generation is recorded.

    It assumes drift alone, since selection leaves fewer genotypes.
    """
    p = Cells(experiment.cells(range(1)) | recording_options(experiment, editable=True))
    size = largest_sizes(derive_sizes(p))
    models, generations = int(np.max(p.population)), int(np.max(p.generations))
    beliefs, births, capacity = size["beliefs"], size["most_births"], size["capacity"]
    kept = count_records(generations, every)
    # Of N models' ancestors, about 2N/t are left after t generations, and more if they merge.
    merging = min(1.0, 2 * float(np.max(p.merge_rate)))
    ancestors = kept * births * (1 + 2 * log(1 + every / 2)) + generations * (1 + births * merging)
    genotypes = models + min(births * generations, ancestors + 4 * births)
    alive = min(models, 1 + 2 * births * log(1 + models / max(births, 1)))
    counted = min(models * kept, alive * kept + models * (1 + 2 * log(1 + generations / every)))
    record = genotype_record(capacity, beliefs).itemsize
    return int(
        2 * workspace_bytes(size)
        + 40 * models * capacity
        + genotypes * (2 * record + 220 + (len(str(beliefs)) + 6) * capacity)
        + 8 * counted
        + 48 * min(kept * beliefs, counted * capacity)
        + 1000 * kept
        + 24 * generations * len(experiment.metrics)
    )


def _check_size(experiment: Experiment) -> None:
    """Refuse a trace that does not fit, and name a `record_every` with which it does."""
    every, available = experiment.sampling.record_every, resources.available_memory()
    if (needed := _trace_bytes(experiment, every)) <= USABLE * available:
        return
    rounder = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    # With room to spare, since the free memory will have changed by the next try.
    fitting = (
        step for step in rounder if _trace_bytes(experiment, step) <= 0.8 * USABLE * available
    )
    remedy = "No record_every would thin it enough. Lower population or generations."
    if thinner := next(fitting, None):
        remedy = (
            f"Thin it with --record-every {thinner} (in Python, record_every={thinner}), which "
            "keeps only those generations' genotypes and their ancestors."
        )
    raise InputError(
        f"This trace needs about {format_bytes(needed)} of memory, and may use {USABLE:.0%} of "
        f"the {format_bytes(available)} that is available. {remedy}"
    )
