"""The genotypes of one run, and how many models had each.

A genotype is a set of beliefs with an unbroken descent. A child that equals a parent has that
parent's genotype, and a set that arises a second time is another one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
NOBODY = -1
_PRUNING_SLACK = 4096


class Census(NamedTuple):
    """The living of one generation."""

    generation: int
    rows: NDArray[np.int32]
    counts: NDArray[np.int32]


def genotype_record(capacity: int, beliefs: int) -> np.dtype[Any]:
    """`parent` and `mate` are rows. A genome is sorted, so its vacant places, B, come last."""
    return np.dtype(
        [
            ("id", np.int64),
            *((name, np.int32) for name in ("parent", "mate", "origin", "last", "peak", "size")),
            *((name, np.float64) for name in ("fitness", "tested_value", "utility")),
            ("deceptive", np.int32),
            ("founder", np.uint32),
            ("genome", np.min_scalar_type(beliefs), (capacity,)),
        ]
    )


class Pedigree:
    """Genotypes in order of birth: those that a census has counted, and their ancestors."""

    def __init__(self, capacity: int, beliefs: int) -> None:
        self.beliefs, self.arisen = beliefs, 0
        self.censuses: list[Census] = []
        self._store = np.zeros(1, genotype_record(capacity, beliefs))
        self._used = self._settled = self._pruned = 0

    @property
    def genotypes(self) -> NDArray[np.void]:
        return self._store[: self._used]

    def matches(self, rows: Integers, children: NDArray[np.void]) -> NDArray[np.bool_]:
        """Which children have the genotype in their row. None changes its lineage by it."""
        same = (self._store["genome"][rows] == children["genome"]).all(axis=1)
        return np.asarray(
            same & (rows != NOBODY) & (self._store["founder"][rows] == children["founder"])
        )

    def add(self, children: NDArray[np.void]) -> Integers:
        """Number new genotypes, and return their rows."""
        start, stop = self._used, self._used + len(children)
        if stop > len(self._store):
            earlier, self._store = self.genotypes, np.zeros(2 * stop, self._store.dtype)
            self._store[:start] = earlier
        children["id"] = np.arange(self.arisen, self.arisen + len(children))
        self._store[start:stop], self._used = children, stop
        self.arisen += len(children)
        return np.arange(start, stop)

    def count(self, generation: int, rows: Integers, counts: Integers, recorded: bool) -> Integers:
        """Take note of the living. Returns their rows, which move if the dead are dropped."""
        waiting = self._used - self._settled
        if recorded or waiting > 2 * self._pruned + _PRUNING_SLACK:
            rows = self._prune(rows)
        distinct, places = np.unique(rows, return_inverse=True)
        totals = np.bincount(places, counts).astype(np.int32)
        self._store["last"][distinct] = generation
        self._store["peak"][distinct] = np.maximum(self._store["peak"][distinct], totals)
        if recorded:
            self.censuses.append(Census(generation, distinct.astype(np.int32), totals))
            self._settled, self._pruned = self._used, 0
        return rows

    def _prune(self, living: Integers) -> Integers:
        """Drop what has arisen since the last census and has left no descendants."""
        start = self._settled
        recent = self._store[start : self._used]
        kept, found = np.zeros(len(recent), bool), living
        while len(found := found[found >= start] - start):
            found = np.unique(found[~kept[found]])
            kept[found] = True
            found = np.concatenate([recent["parent"][found], recent["mate"][found]])
        self._pruned = int(kept.sum())
        if kept.all():
            return living
        places = start + kept.cumsum() - 1

        def moved(rows: Integers) -> Integers:
            return np.where(rows < start, rows, places[np.maximum(rows - start, 0)])

        recent = recent[kept]
        recent["parent"], recent["mate"] = moved(recent["parent"]), moved(recent["mate"])
        self._used = start + len(recent)
        self._store[start : self._used] = recent
        return moved(living)

    def held(self, row: int) -> set[int]:
        """A genotype's beliefs; none for `NOBODY`."""
        genome = self._store["genome"][row].tolist() if row != NOBODY else []
        return set(genome) - {self.beliefs}

    def first_alike(self) -> Integers:
        """For each genotype, the first row that has the same beliefs."""
        genomes = np.ascontiguousarray(self.genotypes["genome"])
        whole = genomes.view(f"V{genomes[0].nbytes}").ravel()
        _, firsts, kinds = np.unique(whole, return_index=True, return_inverse=True)
        return firsts[kinds]

    def line(self, row: int) -> list[int]:
        """The rows from a founder or entrant down to this one, by first parents."""
        rows, parents = [row], self._store["parent"]
        while (row := int(parents[row])) != NOBODY:
            rows.append(row)
        return rows[::-1]

    def bringer(self, row: int, belief: int) -> int:
        """The ancestor, through either parent, in which this holder's belief first appeared."""
        for_each = self._store[["parent", "mate"]]
        while holders := [it for it in for_each[row].tolist() if belief in self.held(it)]:
            row = holders[0]
        return row
