"""Which runs are still to do, and how they are cut into batches."""

from collections import deque
from collections.abc import Iterator

from evocore.experiment.design import Batch, Experiment

WIDEST = 2**15
"""The most cells in one batch, since the engine keeps a record of parameters for each."""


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
        return sum(_overlap(each, batch).size for each in self.pending) == batch.size

    def remove(self, done: Batch) -> None:
        self.pending = deque(rest for each in self.pending for rest in _without(each, done))

    def take(self, size: int, lanes: int) -> Batch:
        """At most `size` runs: wide, because cells share worlds, but a replicate for each lane."""
        whole = batch = self.pending.popleft()
        cells, replicates = whole
        if whole.size > size or len(cells) > WIDEST:
            lanes = min(lanes, len(replicates), size)
            parts = -(-len(cells) // min(size // lanes, WIDEST))
            width = -(-len(cells) // parts)
            batch = Batch(cells[:width], replicates[: size // width // lanes * lanes])
            self.pending.extendleft(reversed(list(_without(whole, batch))))
        return batch


def _overlap(one: Batch, other: Batch) -> Batch:
    sides = zip(one, other, strict=True)
    return Batch(*(range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in sides))


def _without(whole: Batch, part: Batch) -> Iterator[Batch]:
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
    yield from (each for each in around if each.size)
