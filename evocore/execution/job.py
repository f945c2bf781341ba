"""The state of a job: which runs are missing, which are finished, and which are on disk."""

import signal
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from time import monotonic, perf_counter

from evocore.errors import JobError
from evocore.execution import resources
from evocore.execution.batches import Assembly, Outcome, Schedule, Task
from evocore.execution.progress import Progress
from evocore.execution.resources import BATCH_BYTES
from evocore.experiment.experiment import Batch, Experiment
from evocore.experiment.tables import State, Tables
from evocore.files import format_bytes
from evocore.store.shards import Reuse, Shards

UNSAVED_SECONDS = 1.0
"""Finished batches may wait this long, so that a quick job writes nothing but its tables."""


class Job:
    """Hands out tasks and takes in their outcomes, for this machine and for a cluster alike."""

    def __init__(self, experiment: Experiment, progress: Progress, shards: Shards | None) -> None:
        self.experiment, self.progress, self.shards = experiment, progress, shards
        self.started: deque[Task] = deque()
        """Batches to take up again, before any new one."""
        self._schedule, self._assembly = Schedule(experiment), Assembly(experiment)
        self._fractions: dict[Batch, float] = {}
        self._rates: dict[int, float] = {}
        self._unsaved: list[tuple[Batch, Tables]] = []
        self.left = experiment.run_count
        if shards:
            self._resume(shards)
        self.missing = self.left
        """Runs that were not stored when the job began."""
        self.seconds: float | None = None
        """How long it took to compute them."""
        self._began = self._saved = monotonic()

    def _resume(self, shards: Shards) -> None:
        for batch, tables in shards.rows():
            self._assembly.place(batch, tables)
            self._schedule.remove(batch)
        self.left = self._schedule.size
        for batch in shards.checkpointed():
            if self._schedule.covers(batch) and (state := shards.checkpoint(batch)) is not None:
                _check_room(shards.file(batch, "checkpoint"))
                self._schedule.remove(batch)
                self.started.append(Task(batch, state))
        total = self.experiment.run_count
        if self.left < total or self.started:
            more = ", and more go on from a checkpoint" if self.started else ""
            self.progress.say(
                Reuse(f"Resuming: {total - self.left:,} of {total:,} runs are stored{more}.")
            )

    @property
    def tables(self) -> Tables:
        return self._assembly.tables

    def take(self, max_runs: int, threads: int, seconds: float | None) -> Task | None:
        """The next task: at most `max_runs` runs, lasting about `seconds` if that is given."""
        if self.started:
            return self.started.popleft()
        if not self._schedule.pending:
            return None
        if seconds is not None:
            # Batches lengthen with the job, so that a night's work is not a flood of files.
            seconds = max(seconds, min((monotonic() - self._began) / 50, 60))
            rate = self._rates.get(self._scenario(self._schedule.pending[0]), 0)
            # However slow the runs, keep each thread busy and let the cells share their worlds.
            min_runs = threads * min(max(self.experiment.cells_per_scenario, 16), 512)
            max_runs = min(max_runs, max(min_runs, int(rate * seconds)))
        return Task(self._schedule.take(max_runs, threads))

    def _scenario(self, batch: Batch) -> int:
        return batch.cells.start // self.experiment.cells_per_scenario

    def receive(self, task: Task, outcome: Outcome) -> None:
        """Take in a task's rows, or the checkpoint from which it goes on."""
        batch = task.batch
        if task.state is None and outcome.seconds > 0:
            self._rates[self._scenario(batch)] = outcome.done / outcome.seconds
        if outcome.state is not None:
            self.checkpoint(batch, outcome.state)
            self.started.append(Task(batch, outcome.state))
            self.advanced(batch, outcome.done)
            return
        if self.shards:
            self._unsaved.append((batch, outcome.tables))
        self._assembly.place(batch, outcome.tables)
        self._fractions.pop(batch, None)
        self.left -= batch.size
        self.tick()

    def advanced(self, batch: Batch, done: float) -> None:
        """Note how many runs of an unfinished batch are done."""
        self._fractions[batch] = done
        self.tick()

    def checkpoint(self, batch: Batch, state: State) -> None:
        if self.shards:
            self.shards.put_checkpoint(batch, state)

    def tick(self) -> None:
        """Save finished batches if they have waited long enough, and report progress."""
        if self._unsaved:
            size = sum(_bytes(tables) for _, tables in self._unsaved)
            if size > BATCH_BYTES / 2 or monotonic() - self._saved >= UNSAVED_SECONDS:
                self._save()
        total = self.experiment.run_count
        self.progress.update(total - self.left + sum(self._fractions.values()), total)

    def _save(self) -> None:
        while self.shards and self._unsaved:
            self.shards.put_rows(*self._unsaved[0])
            del self._unsaved[0]
        self._saved = monotonic()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Time the work. Whatever stops it, first save the batches that are finished."""
        start = perf_counter()
        with orderly_termination() if self.shards else nullcontext():
            try:
                yield
            except BaseException as error:
                with suppress(JobError):
                    self._save()
                if isinstance(error, MemoryError):
                    raise JobError("The machine ran out of memory during the job.") from error
                raise
        self.seconds = perf_counter() - start if self.missing else None


def _bytes(tables: Tables) -> int:
    return sum(column.nbytes for table in tables.values() for column in table.values())


def _check_room(checkpoint: Path) -> None:
    """Refuse a checkpoint from a larger machine if this one cannot hold it."""
    size, available = checkpoint.stat().st_size, resources.available_memory()
    if size > available:
        raise JobError(
            f"The checkpoint {checkpoint} needs {format_bytes(size)} of memory, and "
            f"{format_bytes(available)} is available. Resume with more memory, or delete that "
            "file to start its runs again."
        )


class _Terminated(SystemExit):
    """Raised on SIGTERM, which batch systems send before they kill a job."""


@contextmanager
def orderly_termination() -> Iterator[None]:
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
