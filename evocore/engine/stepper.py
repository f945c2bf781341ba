"""One run, a generation at a time, with each genotype's parents."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.faults import invalid_edit
from evocore.engine.runner import Runner
from evocore.errors import InputError
from evocore.experiment.design import Batch, Experiment
from evocore.experiment.tables import Tables
from evocore.kernels.constants import NO_MATE, STEP
from evocore.kernels.edits import show_pool, take_edits

Integers = NDArray[np.int64]


class Living(NamedTuple):
    """A generation's genotypes, in order of descent. Two of them may hold the same beliefs."""

    slots: Integers
    counts: Integers
    founders: Integers
    parents: Integers
    """Each one's first parent among the generation before; -1 for founders and entrants."""
    mates: Integers
    """The second parent of a merge; -1 for the others."""
    born: NDArray[np.bool_]
    """False for clones of their parent."""


class Stepper:
    """It starts with generation 0 scored. Between steps, `run` is the engine's own state."""

    def __init__(self, experiment: Experiment, cell: int, replicate: int, threads: int) -> None:
        sampling = experiment.sampling.model_copy(update={"trajectories": True, "record_every": 1})
        self.experiment = replace(experiment, sampling=sampling)
        batch = Batch(range(cell, cell + 1), range(replicate, replicate + 1))
        self._engine = Runner(self.experiment, batch, threads, editable=True)
        self._engine.workload.stepwise, self.run = True, self._engine.lanes[0]
        self.generation, self.finished, self._wanted = -1, False, 0
        self.living = Living._make([np.zeros(0, np.int64)] * len(Living._fields))
        self.catch_up()

    def step(self) -> None:
        self.catch_up()
        if self.finished:
            raise InputError(
                f"Generation {self.generation} is the last. For more, start with a higher "
                f"generations than {self.generation + 1}."
            )
        if not take_edits(self.run):
            raise InputError(invalid_edit(self.run))
        if not self.run.scored:
            # Selection has to see the edits.
            self.run.generation, self.run.step = self.generation, STEP.score
        self._wanted += 1
        self.catch_up()

    def catch_up(self) -> None:
        """Finish a step, also one that was interrupted."""
        if self.generation < self._wanted:
            while self.run.generation <= self._wanted:
                self._engine.advance(0)
            show_pool(self.run)
            self.earlier_counts, self.living = self.living.counts, self._listed()
            self.generation = self._wanted
            self.finished = self.run.step == STEP.begin

    def metrics(self) -> dict[str, float]:
        """Those that describe the whole run appear in its last generation."""
        experiment, numbers = self.experiment, self._engine.workload.reported
        readings = np.where(numbers < 0, np.nan, self.run.readings[numbers]).tolist()
        return {
            name: int(reading) if experiment.metric(name).whole else reading
            for name, reading in zip(experiment.metrics, readings, strict=True)
            if self.finished or not experiment.metric(name).per_run
        }

    def output(self) -> Tables:
        """Once it has finished: its row, and one for every generation."""
        return {name: table for name, table in self._engine.output().items() if name != "pool"}

    def _listed(self) -> Living:
        population, births, before = self.run.population, self.run.births, self.living.slots
        listed = (population.slot, population.count, population.founder)
        slots, counts, founders = (
            x[population.side, : population.size].astype(int) for x in listed
        )
        places = np.full(self.run.genotypes.used, -1)
        places[before] = np.arange(len(before))
        parents, mates, born = places[slots], np.full(len(slots), -1), np.full(len(slots), True)
        if len(before):
            heirs, positions = len(slots) - births.entrants, births.position[: births.count]
            born[:heirs], born[positions] = False, True
            parents[heirs:], parents[positions] = -1, places[births.parent[: births.count]]
            merges = np.flatnonzero(births.mate[: births.count * self.run.cell.merges] != NO_MATE)
            mates[positions[merges]] = places[births.mate[merges]]
        alive = counts > 0
        return Living(
            slots[alive], counts[alive], founders[alive], parents[alive], mates[alive], born[alive]
        )
