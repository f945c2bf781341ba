"""Cutting an experiment into batches, simulating one, and assembling their rows."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import count_records
from evocore.experiment.experiment import Batch, Experiment
from evocore.experiment.tables import REGULAR, Columns, State, Tables, take
lazy from evocore.engine.runner import Runner

MAX_BATCH_CELLS = 2**15
"""The most cells in one batch, since the engine keeps a record of parameters for each."""
STEP_SECONDS = 0.2
"""How long the engine works between chances to report progress and to hear Ctrl-C."""
WORK_PER_PAUSE = 25
"""Seconds of work for each second that is spent on a checkpoint."""
Counts = NDArray[np.int64]


class Schedule:
    """The missing runs, as rectangles that do not overlap."""

    def __init__(self, experiment: Experiment) -> None:
        width, replicates = experiment.cells_per_scenario, range(experiment.sampling.runs)
        firsts = range(0, experiment.cell_count, width)
        self.pending = deque(Batch(range(first, first + width), replicates) for first in firsts)

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.pending)

    def covers(self, batch: Batch) -> bool:
        """Whether all of this batch's runs are missing."""
        return sum(_overlap(missing, batch).size for missing in self.pending) == batch.size

    def remove(self, done: Batch) -> None:
        self.pending = deque(rest for missing in self.pending for rest in _without(missing, done))

    def take(self, size: int, threads: int) -> Batch:
        """Remove and return a batch of at most `size` runs.

        It has many cells, because cells share worlds, but a replicate for each thread.
        """
        whole = batch = self.pending.popleft()
        cells, replicates = whole
        if whole.size > size or len(cells) > MAX_BATCH_CELLS:
            threads = min(threads, len(replicates), size)
            parts = -(-len(cells) // min(size // threads, MAX_BATCH_CELLS))
            width = -(-len(cells) // parts)
            batch = Batch(cells[:width], replicates[: size // width // threads * threads])
            self.pending.extendleft(reversed(list(_without(whole, batch))))
        return batch


def _overlap(one: Batch, other: Batch) -> Batch:
    sides = zip(one, other, strict=True)
    return Batch(*(range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in sides))


def _without(whole: Batch, part: Batch) -> Iterator[Batch]:
    """The rectangles that are left of `whole` once `part` is cut out."""
    shared = _overlap(whole, part)
    if not shared.size:
        yield whole
        return
    cells, replicates = whole
    around = (
        Batch(cells, range(replicates.start, shared.replicates.start)),
        Batch(range(cells.start, shared.cells.start), shared.replicates),
        Batch(range(shared.cells.stop, cells.stop), shared.replicates),
        Batch(cells, range(shared.replicates.stop, replicates.stop)),
    )
    yield from (rest for rest in around if rest.size)


@dataclass
class Task:
    """A batch to simulate."""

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
    """Drop the tables that were not recorded, and the `cluster` column of a pool without any."""
    unused = () if experiment.scenarios[0].cluster_names else ("cluster",)
    return {
        name: {key: column for key, column in columns.items() if key not in unused}
        for name, columns in tables.items()
        if columns
    }


def state_bytes(runner: Runner) -> int:
    """The size of a checkpoint."""
    return sum(array.nbytes for array in runner.state().values())


class CheckpointTimer:
    """Says when a checkpoint is due: after `seconds`, or later if it is large.

    `speed` is the bytes a second at which checkpoints are written.
    """

    def __init__(self, seconds: float, speed: float) -> None:
        self._start, self._seconds, self._speed = monotonic(), seconds, speed

    def is_due(self, runner: Runner) -> bool:
        elapsed = monotonic() - self._start
        if elapsed >= self._seconds:
            self._seconds = WORK_PER_PAUSE * state_bytes(runner) / self._speed
        return elapsed >= self._seconds


class Assembly:
    """Places batches, in any order, straight into the final tables."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._runs = experiment, experiment.sampling.runs
        self._starts: dict[str, Counts] = {}
        """For each table, the row at which each cell starts, and then its length."""
        self.tables: Tables = {}

    def place(self, batch: Batch, tables: Tables) -> None:
        """Add a batch's tables. Replicates beyond the experiment's are left out."""
        whole = batch == (range(self._experiment.cell_count), range(self._runs))
        for name, part in tables.items():
            if whole or not part.keys() >= {"cell", "replicate"}:
                # Only what is mapped from a shard's file is copied.
                self.tables[name] = {
                    key: np.require(column, None, "W") for key, column in part.items()
                }
            elif name in REGULAR:
                self._scatter(name, part, batch)
            else:
                self._merge(name, take(part, part["replicate"] < self._runs))

    def _merge(self, name: str, part: Columns) -> None:
        """Add rows to a table in which runs have any number of rows."""
        if earlier := self.tables.get(name):
            part = {key: np.concatenate([earlier[key], column]) for key, column in part.items()}
        self.tables[name] = take(part, np.lexsort((part["replicate"], part["cell"])))

    def _row_starts(self, part: Columns) -> Counts:
        """Return the row at which each cell starts in the final table, and then its length."""
        rows = np.ones(self._experiment.cell_count, np.int64)
        if "generation" in part:
            every = self._experiment.sampling.record_every
            rows = self._experiment.evaluate(lambda p: count_records(p.generations, every))
        return np.concatenate([[0], np.cumsum(rows * self._runs)])

    def _scatter(self, name: str, part: Columns, batch: Batch) -> None:
        """Copy rows into a table in which every run's place is known beforehand."""
        if name not in self.tables:
            self._starts[name] = starts = self._row_starts(part)
            self.tables[name] = {
                key: np.empty(starts[-1], column.dtype) for key, column in part.items()
            }
        bounds = self._starts[name][batch.cells.start : batch.cells.stop + 1]
        lengths = np.diff(bounds) // self._runs
        height = len(batch.replicates)
        kept = min(height, self._runs - batch.replicates.start)
        source = _spans((np.cumsum(lengths) - lengths) * height, lengths * kept)
        target = _spans(bounds[:-1] + lengths * batch.replicates.start, lengths * kept)
        for key, column in self.tables[name].items():
            if len(part[key]) != lengths.sum() * height:
                raise RuntimeError(f"The column {key} of {batch} has {len(part[key]):,} rows.")
            column[target] = part[key][source]


def _spans(starts: Counts, lengths: Counts) -> slice | Counts:
    """An index of `lengths[i]` rows from each `starts[i]`."""
    stops = starts + lengths
    if np.array_equal(starts[1:], stops[:-1]):
        return slice(starts[0], stops[-1])
    index: Counts = np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return index
