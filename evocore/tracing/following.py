"""Stepping through a run, and writing down what happens in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.operators import fitness_in
from evocore.engine.simulation import Stepper
from evocore.engine.workspace import read_genomes
from evocore.execution.progress import Progress
from evocore.experiment.design import Experiment
from evocore.experiment.tables import Columns, Tables
from evocore.kernels.constants import TRAIT
from evocore.tracing.pedigree import NOBODY, Census, Integers, Pedigree

Floats = NDArray[np.float64]


class Moment:
    """A run's pool and test, until its next step. Arrays end with an entry for a vacant place."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, hooks = stepper, stepper.run.hooks
        self.value: Floats = np.append(hooks.value, 0)
        self.signal: Floats = np.append(hooks.signal, 0)
        self.deceptive = (self.value < 0) & (self.signal > 0)

    def fitness(self, genomes: NDArray[np.integer]) -> Floats:
        return fitness_in(self._stepper.run, self._stepper.experiment.cells(range(1)), genomes)


class Followed(NamedTuple):
    """A finished run."""

    pedigree: Pedigree
    frequencies: Columns
    tables: Tables
    """Its row, and one for every generation."""
    end: Moment


def follow(experiment: Experiment, replicate: int, threads: int, progress: Progress) -> Followed:
    """One replicate of an experiment that has one cell."""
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
    frequencies = {name: np.concatenate([each[name] for each in held]) for name in held[0]}
    return Followed(pedigree, frequencies, stepper.output(), Moment(stepper))


def _rows_of_living(pedigree: Pedigree, stepper: Stepper, before: Integers) -> Integers:
    """Where the pedigree has each living genotype, given the same for the generation before."""
    run, living, known = stepper.run, stepper.living, np.append(before, NOBODY)
    rows, born = known[living.parents], np.flatnonzero(living.born)
    if not len(born):
        return rows
    parents, mates, slots = rows[born], known[living.mates[born]], living.slots[born]
    genomes, now = np.sort(read_genomes(run, slots), axis=1), Moment(stepper)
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
        "utility": now.value[genomes].sum(axis=1),
        "deceptive": now.deceptive[genomes].sum(axis=1),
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
    genomes = pedigree.genotypes["genome"][census.rows]
    holders = np.bincount(genomes.ravel(), census.counts.repeat(genomes.shape[1]))
    beliefs = np.flatnonzero(holders[: pedigree.beliefs]).astype(np.int32)
    return {
        "generation": np.full(len(beliefs), census.generation, np.int32),
        "belief": beliefs,
        "frequency": holders[beliefs] / census.counts.sum(),
    }


class Revisit:
    """The moments of a finished run, oldest first. If they differ, it is run again."""

    def __init__(self, experiment: Experiment, replicate: int, threads: int, end: Moment) -> None:
        p, self._end = experiment.cells(range(1)), end
        edits = p.plugin and p.plugin.of_kind("each_generation")
        changes = edits or np.any(p.test_update_every) or np.any(p.improve_every)
        self._stepper = Stepper(experiment, 0, replicate, threads) if changes else None

    def at(self, generation: int) -> Moment:
        if self._stepper is None:
            return self._end
        while self._stepper.generation < generation:
            self._stepper.step()
        return Moment(self._stepper)
