"""One run, a generation at a time: `Simulation` for users, and the `Stepper` beneath it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.engine.faults import invalid_edit
from evocore.engine.runner import Runner
from evocore.engine.workspace import read_genomes, read_test
from evocore.errors import InputError
from evocore.execution.executor import check_runnable
from evocore.execution.progress import reporter
from evocore.experiment.experiment import Batch, Experiment
from evocore.experiment.planning import plan_run
from evocore.experiment.rules import replicate_number
from evocore.experiment.tables import Tables
from evocore.kernels.constants import NO_MATE, STEP, TRAIT
from evocore.kernels.edits import show_pool, take_edits

Integers = NDArray[np.int64]


class Simulation:
    """One replicate of `run`, which you move on by hand. It starts at generation 0, scored.

    Left alone, it gives that replicate's rows. You may edit `signal` and `value`, and the next
    `step` scores the models again before it selects among them. All else is read-only.

    Parameters
    ----------
    replicate
        The number of the replicate to simulate.
    threads
        The most threads to use. By default, all cores.
    **keywords
        The model's parameters, as for `run`.

    Examples
    --------
    >>> simulation = evocore.Simulation(mutation_rate=0.01)
    >>> simulation.signal[:100] = simulation.value[:100]
    >>> simulation.step()
    >>> simulation.generation
    1
    """

    # So that `simulation.beta = 1` fails, and is not ignored.
    __slots__ = ("_experiment", "_replicate", "_stepper")

    def __init__(self, *, replicate: int = 0, threads: int | None = None, **keywords: Any) -> None:
        self._replicate: int = replicate_number(replicate)
        self._experiment: Experiment = plan_run((), keywords | {"runs": 1})
        with reporter(None) as progress:
            budget = check_runnable(self._experiment, threads, progress)
        self._stepper: Stepper = Stepper(self._experiment, 0, self._replicate, budget.threads)

    @property
    def _current(self) -> Stepper:
        """The stepper, once it has finished any step that was interrupted."""
        self._stepper.catch_up()
        return self._stepper

    @property
    def experiment(self) -> Experiment:
        """The setting that is simulated."""
        return self._experiment

    def step(self) -> None:
        """Select, give birth, change the test and score: one generation."""
        self._stepper.step()

    @property
    def generation(self) -> int:
        """The current generation, counted from 0."""
        return self._current.generation

    @property
    def metrics(self) -> Mapping[str, float]:
        """This generation's row of `trajectories`. The last also has those of the whole run."""
        return frozendict(self._current.metrics())

    @property
    def genomes(self) -> NDArray[np.int64] | tuple[NDArray[np.int64], ...]:
        """Each model's beliefs: an N × K array, or a tuple of rows if their number can change."""
        run, living = self._current.run, self._current.living
        rows = read_genomes(run, living.slots).repeat(living.counts, axis=0)
        if run.cell.resizes:
            return tuple(_read_only(row[row < run.setting.beliefs]) for row in rows)
        return _read_only(rows)

    @property
    def fitness(self) -> NDArray[np.float64]:
        """Each model's F."""
        run, living = self._current.run, self._current.living
        scores = run.genotypes.traits[living.slots, TRAIT.fitness] + run.cell.centre_a
        return _read_only(scores.repeat(living.counts))

    @property
    def parents(self) -> NDArray[np.int64]:
        """The row of each model's first parent in the generation before, or -1 if it has none."""
        return self._parent_rows(self._current.living.parents, 0)

    @property
    def second_parents(self) -> NDArray[np.int64]:
        """The same for the second parent of a merge."""
        return self._parent_rows(self._current.living.mates, 1)

    @property
    def value(self) -> NDArray[np.float64]:
        """Each belief's v."""
        return self._current.run.hooks.value

    @value.setter
    def value(self, new: ArrayLike) -> None:
        _replace("value", self.value, new)

    @property
    def signal(self) -> NDArray[np.float64]:
        """Each belief's a. With several evaluators it is their mean, and an edit moves them all."""
        return self._current.run.hooks.signal

    @signal.setter
    def signal(self, new: ArrayLike) -> None:
        _replace("signal", self.signal, new)

    @property
    def activation(self) -> NDArray[np.float64]:
        """A(b, q), with the oldest question first. It cannot be edited."""
        return _read_only(read_test(self._current.run, self._current.run.test).toarray())

    def __getstate__(self) -> NoReturn:
        raise InputError(
            "A Simulation cannot be copied or pickled. To branch, make another with the same "
            "arguments, and step it to the same generation."
        )

    def __repr__(self) -> str:
        return f"<Simulation of replicate {self._replicate}, at generation {self.generation}>"

    def _parent_rows(self, genotypes: NDArray[np.int64], stream: int) -> NDArray[np.int64]:
        """Give each model one of its parent genotype's clones, at random.

        The engine only counts a genotype's children, so any clone is equally likely.
        """
        stepper, counts = self._current, self._current.earlier_counts
        rows = genotypes.repeat(stepper.living.counts)
        rng = np.random.default_rng([int(stepper.run.key), stepper.generation, stream])
        known = rows[rows >= 0]
        rows[rows >= 0] = (counts.cumsum() - counts)[known] + rng.integers(counts[known])
        return _read_only(rows)


def _read_only[Scalar: np.generic](array: NDArray[Scalar]) -> NDArray[Scalar]:
    array.flags.writeable = False
    return array


def _replace(name: str, array: NDArray[np.float64], new: ArrayLike) -> None:
    try:
        array[:] = np.asarray(new, np.float64)
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be one number, or one for each of {len(array):,} beliefs."
        ) from None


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
    """Advances one run by single generations, and keeps track of each genotype's parents.

    It starts with generation 0 scored. Between steps, `run` is the engine's own workspace.
    """

    def __init__(self, experiment: Experiment, cell: int, replicate: int, threads: int) -> None:
        sampling = replace(experiment.sampling, trajectories=True, record_every=1)
        self.experiment = replace(experiment, sampling=sampling)
        batch = Batch(range(cell, cell + 1), range(replicate, replicate + 1))
        self._engine = Runner(self.experiment, batch, threads, editable=True)
        self._engine.workload.stepwise, self.run = True, self._engine.workspaces[0]
        self.generation, self.finished, self._wanted = -1, False, 0
        self.living = Living._make([np.zeros(0, np.int64)] * len(Living._fields))
        self.catch_up()

    def step(self) -> None:
        """Apply any edits to the pool, and simulate the next generation."""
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
            self.earlier_counts, self.living = self.living.counts, self._read_living()
            self.generation = self._wanted
            self.finished = self.run.step == STEP.begin

    def metrics(self) -> dict[str, float]:
        """This generation's metrics. Those of the whole run appear in its last generation."""
        experiment, numbers = self.experiment, self._engine.workload.reported
        readings = np.where(numbers < 0, np.nan, self.run.readings[numbers]).tolist()
        return {
            name: int(reading) if experiment.metric(name).whole else reading
            for name, reading in zip(experiment.metrics, readings, strict=True)
            if self.finished or not experiment.metric(name).per_run
        }

    def output(self) -> Tables:
        """The finished run's tables: its final row, and a row for every generation."""
        return {name: table for name, table in self._engine.output().items() if name != "pool"}

    def _read_living(self) -> Living:
        """Read the new generation's genotypes, and find their parents among the last one's."""
        population, births, before = self.run.population, self.run.births, self.living.slots
        listed = (population.slot, population.count, population.founder)
        slots, counts, founders = (
            column[population.side, : population.size].astype(int) for column in listed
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
