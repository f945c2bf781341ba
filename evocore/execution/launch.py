"""Checks a job's options and resources, and hands it to this machine or to a cluster."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

from evocore.engine.output import Output
from evocore.execution import local
from evocore.execution.budget import Footprint, allot, check_threads, usable_threads
from evocore.execution.job import Job
from evocore.execution.progress import Progress, reporter
from evocore.experiment.design import Experiment

if TYPE_CHECKING:
    from evocore.storage.pieces import Pieces


class Launch:
    """Everything that can be refused is refused here, before a folder is touched."""

    def __init__(
        self,
        stack: ExitStack,
        experiment: Experiment,
        threads: int | None,
        client: object,
        progress: Progress | bool | None,
    ) -> None:
        self.experiment = experiment
        self.progress = stack.enter_context(reporter(progress))
        self.computed = 0
        self.seconds: float | None = None
        threads = check_threads(threads)
        self._here = client is None
        budget = allot(experiment, usable_threads(threads), self._here)
        self._executor: Callable[[Job], None] = partial(local.compute, budget=budget)
        if not self._here:
            from evocore.execution import cluster, remote

            workers = stack.enter_context(
                cluster.connect(client, remote.need(Footprint.of(experiment)))
            )
            self._executor = lambda job: remote.Dispatcher(job, workers, budget, threads).compute()

    def compute(self, pieces: "Pieces | None" = None) -> Output:
        """All the rows, of which only those that are not among the `pieces` are simulated."""
        # A folder goes on with the metrics that it was begun with.
        job = Job(pieces.experiment if pieces else self.experiment, self.progress, pieces)
        if self._here and job.left:
            local.load_kernels(self.progress)
        start = perf_counter()
        with _orderly_termination() if pieces else nullcontext(), job.running():
            self._executor(job)
        if job.missing:
            self.computed, self.seconds = job.missing, perf_counter() - start
        return job.output


class _Terminated(SystemExit):
    pass


@contextmanager
def _orderly_termination() -> Iterator[None]:
    """Let SIGTERM end the process as usual, but only once the block has saved its work."""

    def unwind(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        raise _Terminated(128 + number)

    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
