"""Steps through one run, and records its genotypes and how many models had each.

A genotype is a set of beliefs with an unbroken descent. A child that equals a parent has that
parent's genotype, and a set that arises a second time is another one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.workspace import read_genomes
from evocore.execution.progress import Progress
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns, Tables
from evocore.kernels.constants import TRAIT
lazy from evocore.engine.operators import fitness_in
lazy from evocore.engine.simulation import Stepper

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
NOBODY = -1
_PRUNING_SLACK = 4096


class Census(NamedTuple):
    """The genotypes alive in one generation: their rows in the pedigree, and their models."""

    generation: int
    rows: NDArray[np.int32]
    counts: NDArray[np.int32]


def genotype_record(capacity: int, beliefs: int) -> np.dtype[Any]:
    """The type of a pedigree's rows.

    `parent` and `mate` are row numbers. A genome is sorted, so its vacant places, B, come last.
    """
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
        """Whether each child has the same beliefs and founder as the genotype in its row."""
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
        """Record who is alive. Return their rows, which change if dead genotypes are dropped."""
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

    def first_holder(self, row: int, belief: int) -> int:
        """The ancestor, through either parent, in which this holder's belief first appeared."""
        parents = self._store[["parent", "mate"]]
        while holders := [kin for kin in parents[row].tolist() if belief in self.held(kin)]:
            row = holders[0]
        return row


class World:
    """A run's pool and test, valid until its next step.

    Each array has an extra last entry, which stands for a vacant place in a genome.
    """

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, hooks = stepper, stepper.run.hooks
        self.value: Floats = np.append(hooks.value, 0)
        self.signal: Floats = np.append(hooks.signal, 0)
        self.deceptive = (self.value < 0) & (self.signal > 0)

    def fitness(self, genomes: NDArray[np.integer]) -> Floats:
        return fitness_in(self._stepper.run, self._stepper.experiment.cells(range(1)), genomes)


class RecordedRun(NamedTuple):
    """A finished run: its pedigree, belief frequencies, tables and final world."""

    pedigree: Pedigree
    frequencies: Columns
    tables: Tables
    """Its row, and one for every generation."""
    end: World


def record_run(
    experiment: Experiment, replicate: int, threads: int, progress: Progress
) -> RecordedRun:
    """Simulate one replicate of an experiment that has one cell, and record its pedigree."""
    stepper = Stepper(experiment, 0, replicate, threads)
    setting, every = stepper.run.setting, experiment.sampling.record_every
    pedigree = Pedigree(int(stepper.run.cell.capacity), int(setting.beliefs))
    rows, held = np.zeros(0, np.int64), []
    while True:
        generation = stepper.generation
        recorded = stepper.finished or generation % every == 0
        rows = _rows_of_living(pedigree, stepper, rows)
        rows = pedigree.count(generation, rows, stepper.living.counts, recorded)
        if recorded:
            held.append(_frequencies(pedigree, pedigree.censuses[-1]))
        progress.update(generation + 1, int(setting.generations))
        if stepper.finished:
            break
        stepper.step()
    frequencies = {name: np.concatenate([part[name] for part in held]) for name in held[0]}
    return RecordedRun(pedigree, frequencies, stepper.output(), World(stepper))


def _rows_of_living(pedigree: Pedigree, stepper: Stepper, before: Integers) -> Integers:
    """Add new genotypes to the pedigree, and return the row of each living one.

    `before` holds the rows of the previous generation.
    """
    run, living, known = stepper.run, stepper.living, np.append(before, NOBODY)
    rows, born = known[living.parents], np.flatnonzero(living.born)
    if not len(born):
        return rows
    parents, mates, slots = rows[born], known[living.mates[born]], living.slots[born]
    genomes, world = np.sort(read_genomes(run, slots), axis=1), World(stepper)
    children = np.zeros(len(born), pedigree.genotypes.dtype)
    for name, column in {
        "parent": parents,
        "mate": np.where(mates == parents, NOBODY, mates),
        "founder": living.founders[born],
        "origin": stepper.generation,
        "genome": genomes,
        "size": (genomes < pedigree.beliefs).sum(axis=1),
        "fitness": run.genotypes.traits[slots, TRAIT.fitness] + run.cell.centre_a,
        "tested_value": run.genotypes.traits[slots, TRAIT.tested] + run.cell.centre_v,
        "utility": world.value[genomes].sum(axis=1),
        "deceptive": world.deceptive[genomes].sum(axis=1),
    }.items():
        children[name] = column
    own = np.full(len(born), NOBODY)
    for kin in (mates, parents):
        own = np.where(pedigree.matches(kin, children), kin, own)
    new = own == NOBODY
    own[new] = pedigree.add(children[new])
    rows[born] = own
    return rows


def _frequencies(pedigree: Pedigree, census: Census) -> Columns:
    """The share of a census's models that hold each belief."""
    genomes = pedigree.genotypes["genome"][census.rows]
    holders = np.bincount(genomes.ravel(), census.counts.repeat(genomes.shape[1]))
    beliefs = np.flatnonzero(holders[: pedigree.beliefs]).astype(np.int32)
    return {
        "generation": np.full(len(beliefs), census.generation, np.int32),
        "belief": beliefs,
        "frequency": holders[beliefs] / census.counts.sum(),
    }


class WorldHistory:
    """The worlds of a finished run, to be asked for in order of generation.

    If the pool or the test changed during the run, it is simulated again.
    """

    def __init__(self, experiment: Experiment, replicate: int, threads: int, end: World) -> None:
        p, self._end = experiment.cells(range(1)), end
        edits = p.plugin and p.plugin.of_kind("each_generation")
        changes = edits or np.any(p.test_update_every) or np.any(p.improve_every)
        self._stepper = Stepper(experiment, 0, replicate, threads) if changes else None

    def at(self, generation: int) -> World:
        if self._stepper is None:
            return self._end
        while self._stepper.generation < generation:
            self._stepper.step()
        return World(self._stepper)
