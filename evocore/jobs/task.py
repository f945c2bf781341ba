"""The one way in which a batch is simulated, on this machine or on a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from evocore.experiment.design import Batch, Experiment
from evocore.experiment.tables import State, Tables
lazy from evocore.engine.runner import Runner

STEP_SECONDS = 0.2
"""Between chances to report progress and to hear Ctrl-C."""
WORK_PER_PAUSE = 25
"""Seconds of work for each second that is spent on a checkpoint."""


@dataclass
class Task:
    batch: Batch
    state: State | None = None
    """A checkpoint to go on from."""


@dataclass
class Outcome:
    """Either a batch's rows, or a checkpoint from which any machine can go on."""

    tables: Tables
    state: State | None
    done: float
    seconds: float


def simulate(
    experiment: Experiment,
    task: Task,
    threads: int,
    memory: int,
    carry_on: Callable[[Runner], bool],
    waiting: Callable[[], None],
) -> Outcome:
    """Work until the batch is finished, or `carry_on` says to stop between generations.

    `waiting` is called during a long generation, and can end the work by raising.
    """
    start, runner = monotonic(), Runner(experiment, task.batch, threads, memory)
    if task.state is not None:
        runner.restore(task.state)
    while not runner.advance(STEP_SECONDS, waiting):
        if not carry_on(runner):
            return Outcome({}, runner.state(), runner.done, monotonic() - start)
    tables = _wanted(experiment, runner.output())
    return Outcome(tables, None, task.batch.size, monotonic() - start)


def _wanted(experiment: Experiment, tables: Tables) -> Tables:
    """Without unrecorded tables, and without a `cluster` column for a pool that has none."""
    unused = () if experiment.scenarios[0].cluster_names else ("cluster",)
    return {
        name: {key: column for key, column in columns.items() if key not in unused}
        for name, columns in tables.items()
        if columns
    }


def state_bytes(runner: Runner) -> int:
    return sum(array.nbytes for array in runner.state().values())


class Alarm:
    """Rings after `seconds`, or later if a checkpoint at `speed` bytes a second is too dear."""

    def __init__(self, seconds: float, speed: float) -> None:
        self._start, self._seconds, self._speed = monotonic(), seconds, speed

    def rings(self, runner: Runner) -> bool:
        elapsed = monotonic() - self._start
        if elapsed >= self._seconds:
            self._seconds = WORK_PER_PAUSE * state_bytes(runner) / self._speed
        return elapsed >= self._seconds
