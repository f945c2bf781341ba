"""Following one run, from its parameters or from a stored result."""

import shlex
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from evocore import catalogue
from evocore.errors import InputError
from evocore.execution.executor import check_runnable, load_kernels
from evocore.execution.progress import Progress, reporter
from evocore.experiment.design import Experiment
from evocore.experiment.resolve import Source, resolve
from evocore.experiment.rules import replicate_number
from evocore.files import folder_path, user_path
from evocore.plugins.scenarios import with_plugin
from evocore.results.analysis import Analysis
from evocore.results.result import Result
from evocore.store.folder import check_folder
from evocore.store.manifest import CONFIG, engine_notes, read_manifest
from evocore.tracing.folder import COMMAND, describe_trace
from evocore.tracing.replay import check_ending, check_replayable, traceable
from evocore.tracing.size import check_size, trace_bytes
from evocore.tracing.trace import Trace
lazy from evocore.tracing.tracer import traced


def trace(
    source: Source | Result | Analysis | None = None,
    *,
    replicate: int = 0,
    only: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    threads: int | None = None,
    progress: Progress | bool | None = None,
    **keywords: Any,
) -> Trace:
    """Follow one run: its genotypes, their descent and the beliefs that won.

    source: A preset or a TOML file, which keywords change as in `run`. Or a result or its folder,
        whose run is replayed and checked. That takes only `plugin` and `record_every`.
    only: The result's setting, as in {"beta": 10, "scenario": "level4"}.
    out: A folder for the tables, the figures and report.html. By default nothing is written.
    """
    return TracePlan(source, replicate=replicate, only=only, **keywords).execute(
        out=out, threads=threads, progress=progress
    )


class TracePlan:
    """The run that these arguments of `trace` choose, checked and not yet simulated."""

    def __init__(
        self,
        source: Source | Result | Analysis | None = None,
        *,
        replicate: int = 0,
        only: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        self.replicate = replicate_number(replicate)
        keywords = {key: value for key, value in keywords.items() if value is not None}
        if "client" in keywords:
            raise InputError("client has no effect here: a trace runs on this machine.")
        source = source.result if isinstance(source, Analysis) else source
        source = _opened(source) if isinstance(source, str | PathLike) else source
        self._stored: Result | None = None
        if isinstance(source, Result):
            self._stored = source.only(**only) if only else source
            check_replayable(self._stored, self.replicate, source.folder)
            self.experiment = _replayed(self._stored.experiment, source.folder, keywords)
            return
        if only:
            raise InputError("only needs a finished result, or its folder.")
        for key in sorted(keywords.keys() & {"runs", "precision"}):
            raise InputError(f"{key} has no effect here: trace follows one run. Give replicate.")
        sources = () if source is None else [source]
        self.experiment = traceable(resolve("run", sources, keywords | {"runs": 1}))

    @property
    def memory(self) -> int:
        """About how many bytes it takes at most."""
        return trace_bytes(self.experiment, self.experiment.sampling.record_every)

    def execute(
        self,
        *,
        out: str | PathLike[str] | None = None,
        threads: int | None = None,
        progress: Progress | bool | None = None,
        plot: bool = True,
        pdf: bool = False,
    ) -> Trace:
        experiment, replicate = self.experiment, self.replicate
        if out is not None:
            check_folder(folder_path(out), describe_trace(experiment, replicate))
        check_size(experiment)
        with reporter(progress, "Tracing", "generations") as watcher:
            check_runnable(experiment, threads, watcher)
            for note in (*experiment.data_notes, *engine_notes(experiment)):
                watcher.say(note)
            load_kernels(watcher)
            done = traced(experiment, replicate, threads, watcher)
        if self._stored:
            done.check = check_ending(self._stored, replicate, done.metrics, done.trajectories)
        if out is not None:
            done.save(out, plot=plot, pdf=pdf)
        return done


def _opened(source: str | PathLike[str]) -> Source | Result:
    """A folder's result. Presets and files stay as they are."""
    if not source or source in catalogue.descriptions() or not (path := user_path(source)).is_dir():
        return source
    if (manifest := read_manifest(path)).command == COMMAND:
        replicate = str(manifest.experiment.get("replicate"))
        command = shlex.join(["evocore", "trace", str(path / CONFIG), "--replicate", replicate])
        raise InputError(
            f"{path} holds a trace, not a result. To trace its setting again: {command}"
        )
    return Result.read(path)


def _replayed(stored: Experiment, folder: Path | None, keywords: dict[str, Any]) -> Experiment:
    plugin, debug = keywords.pop("plugin", None), bool(keywords.pop("debug_plugin", False))
    if keywords.get("explain") is True:  # Every trace does.
        del keywords["explain"]
    if "record_every" in keywords:
        asked = resolve("run", (), {"record_every": keywords.pop("record_every")}).sampling
        stored = stored.with_sampling(record_every=asked.record_every)
    for key, value in keywords.items():
        hint = ""
        if key in stored.factors:
            hint = f" To choose a setting, use {shlex.join(['--only', f'{key}={value}'])}"
        raise InputError(f"{key} is not allowed here: a replay has the stored parameters.{hint}")
    return traceable(with_plugin(stored, plugin, folder, debug))
