"""Where a study runs and what it writes, and the size of a job that is only planned."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from evocore.engine import ENGINE_VERSION
from evocore.errors import no_effect, not_allowed
from evocore.files import folder_path, format_bytes
lazy from evocore.execution.progress import reporter
lazy from evocore.execution.resources import estimate
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.export import check_target, format_of
lazy from evocore.figures.overview import Overview

type Out = str | PathLike[str] | bool | None


@dataclass(frozen=True)
class JobOptions:
    """The keywords that say where a study runs and what it writes."""

    threads: int | None = None
    client: Any = None
    progress: Any = None
    out: Out = None
    plot: bool = False
    pdf: bool = False
    export: str | PathLike[str] | None = None
    dry_run: bool = False
    only: Mapping[str, Any] | None = None

    def folder(
        self, usual: Path, experiment: Experiment | None = None, tables: Iterable[str] = ()
    ) -> Path | None:
        """Return the folder to store in, and refuse before any work what could not be written.

        `tables` are the names of files that the study will write there.
        """
        folder: Path | None = usual
        if self.out is not True:
            folder = None if self.out is None or self.out is False else folder_path(self.out)
        if self.pdf and not (self.plot and folder):
            raise no_effect("pdf", "it needs figures, and a folder for them.")
        if self.export is not None:
            format_of(self.export)
            target = check_target(self.export, experiment, folder)
            if folder and target.resolve() in [(folder / name).resolve() for name in tables]:
                raise not_allowed("export", str(target), "the result's own table has that name.")
        return folder


def default_folder(experiment: Experiment, command: str | None = None) -> Path:
    """Name the folder in which the commands store an experiment, whatever its number of runs.

    Parameters
    ----------
    experiment
        From `plan`. An engine that gives other rows has other folders.
    command
        The start of the name. By default, the study that planned the experiment.

    Returns
    -------
    Path
        A folder below `results`.

    Examples
    --------
    >>> evocore.default_folder(evocore.plan("run")).parent.name
    'results'
    """
    identity = hashlib.sha256(f"{experiment.digest} {ENGINE_VERSION}".encode()).hexdigest()
    return Path("results", f"{command or experiment.command}-{identity[:8]}")


class DryRun:
    """The size of a job that was not run. `facts` has it as numbers."""

    def __init__(self, facts: dict[str, Any], text: str) -> None:
        self._facts, self._text = facts, text

    @classmethod
    def of(cls, experiments: Iterable[Experiment], folder: Path | None, job: JobOptions) -> DryRun:
        """Size experiments that run one after another, and say what was read for them."""
        sizes = []
        with reporter(job.progress) as progress:
            for experiment in experiments:
                sizes.append(estimate(experiment, job.threads))
                for note in experiment.data_notes:
                    progress.say(note)
                if experiment.precision and not experiment.precision.reason:
                    progress.say("These are the runs of a pilot, which will choose the number.")
        largest = max(sizes, key=lambda size: size.memory)
        facts = {
            "cells": sum(size.cells for size in sizes),
            "runs": sum(size.runs for size in sizes),
            "threads": largest.threads,
            "memory_bytes": largest.memory,
            "available_bytes": largest.available,
            "fits": all(size.fits for size in sizes),
            "folder": folder,
        }
        memory, available = map(format_bytes, (largest.memory, largest.available))
        verdict = "" if facts["fits"] else ", so it does not fit"
        return cls(
            facts,
            f"Cells: {facts['cells']:,}\nRuns: {facts['runs']:,}\nThreads: {largest.threads}\n"
            f"Memory: about {memory} of the {available} available{verdict}\nFolder: {folder}",
        )

    def facts(self) -> dict[str, Any]:
        return self._facts

    def overview(self) -> Overview:
        return Overview("", {}, self._text)

    def __repr__(self) -> str:
        return self._text
