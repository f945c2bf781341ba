"""Simulating what a page has asked for, until it asks for something else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

import evocore
from evocore_cli.explorer.choices import Planned


class Simulated(NamedTuple):
    planned: Planned
    result: evocore.Result
    summary: pd.DataFrame
    """A row for each generation of a run, or for each cell of a sweep."""


class Superseded(BaseException):
    """Stops a simulation that the page no longer wants. Handlers of `Exception` let it pass."""


@dataclass
class _Progress:
    report: Callable[[float], None]

    def update(self, done: float, total: int) -> None:
        # Finished runs are always shown, which keeps the plots moving during a drag.
        if done < total:
            self.report(done / total)

    def say(self, message: str) -> None:
        pass


def simulate(planned: Planned, threads: int | None, report: Callable[[float], None]) -> Simulated:
    """Simulate and summarise. `report` gets the share that is done, and may raise `Superseded`."""
    result = evocore.execute(planned.experiment, threads=threads, progress=_Progress(report))
    summary = result.summary(trajectories=planned.experiment.sampling.trajectories)
    return Simulated(planned, result, summary)
