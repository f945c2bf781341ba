"""Simulates for one page on a thread of its own, so that the server never waits."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

import evocore
from evocore_cli.explorer.choices import Planned


@dataclass
class Simulated:
    planned: Planned
    result: evocore.Result

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each generation of a run, or for each cell of a sweep."""
        return self.result.summary(trajectories=self.result.experiment.command == "run")


class _Superseded(BaseException):
    """Like an interrupt, it is no failure, and passes the handlers of those."""


class TabWorker:
    """Does the newest task. It is its `Progress`, and stops it once there is a newer one."""

    def __init__(self, threads: int | None, report: Callable[[float], None]) -> None:
        self._threads, self._report = threads, report
        self._thread = ThreadPoolExecutor(1, "evocore-explorer")
        self._newest: Callable[[], None] | None = None
        self._running: Callable[[], None] | None = None

    def submit(self, task: Callable[[], None]) -> None:
        def perform() -> None:
            if self._newest is task:
                self._running = task
                with suppress(_Superseded):
                    task()

        self._newest = task
        self._thread.submit(perform)

    def close(self) -> None:
        self._newest = None
        self._thread.shutdown(wait=False)

    def simulate(self, planned: Planned) -> Simulated:
        result = evocore.execute(planned.experiment, threads=self._threads, progress=self)
        simulated = Simulated(planned, result)
        _ = simulated.summary
        return simulated

    def update(self, done: float, total: int) -> None:
        # Finished runs are shown even so, which keeps the plots moving during a drag.
        if done < total:
            if self._newest is not self._running:
                raise _Superseded
            self._report(done / total)

    def say(self, message: str) -> None:
        pass
