"""One run that its user moves on by hand."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.engine.inspection import read_genomes, read_test
from evocore.engine.stepper import Stepper
from evocore.errors import InputError
from evocore.execution.executor import check_runnable
from evocore.execution.progress import reporter
from evocore.experiment.design import Experiment
from evocore.experiment.resolve import resolve
from evocore.kernels.constants import TRAIT


class Simulation:
    """One replicate of `run`, at generation 0 and scored. It takes the same parameters.

    Left alone, it gives that replicate's rows. You may edit `signal` and `value`. The next `step`
    scores the models again before it selects among them. All else is read-only.
    """

    # So that `simulation.beta = 1` fails, and is not ignored.
    __slots__ = ("_experiment", "_replicate", "_stepper")

    def __init__(self, *, replicate: int = 0, threads: int | None = None, **keywords: Any) -> None:
        if (
            isinstance(replicate, bool)
            or not isinstance(replicate, Integral)
            or not 0 <= replicate < 10**9
        ):
            raise InputError(
                f"replicate = {replicate!r} is not allowed: it must be a whole number ≥ 0."
            )
        self._experiment: Experiment = resolve("run", (), keywords | {"runs": 1})
        with reporter(None) as progress:
            budget = check_runnable(self._experiment, threads, progress)
        self._stepper: Stepper = Stepper(self._experiment, 0, int(replicate), budget.threads)
        self._replicate: int = int(replicate)

    @property
    def _now(self) -> Stepper:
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
        return self._now.generation

    @property
    def metrics(self) -> Mapping[str, float]:
        """This generation's row of `trajectories`. The last also has those of the whole run."""
        return frozendict(self._now.metrics())

    @property
    def genomes(self) -> NDArray[np.int64] | tuple[NDArray[np.int64], ...]:
        """Each model's beliefs: an N × K array, or a tuple of rows if their number can change."""
        run, living = self._now.run, self._now.living
        rows = read_genomes(run, living.slots).repeat(living.counts, axis=0)
        if run.cell.resizes:
            return tuple(_read_only(row[row < run.setting.beliefs]) for row in rows)
        return _read_only(rows)

    @property
    def fitness(self) -> NDArray[np.float64]:
        """Each model's F."""
        run, living = self._now.run, self._now.living
        scores = run.genotypes.traits[living.slots, TRAIT.fitness] + run.cell.centre_a
        return _read_only(scores.repeat(living.counts))

    @property
    def parents(self) -> NDArray[np.int64]:
        """The row of each model's first parent in the generation before, or -1 if it has none."""
        return self._models(self._now.living.parents, 0)

    @property
    def second_parents(self) -> NDArray[np.int64]:
        """The same for the second parent of a merge."""
        return self._models(self._now.living.mates, 1)

    @property
    def value(self) -> NDArray[np.float64]:
        """Each belief's v."""
        return self._now.run.hooks.value

    @value.setter
    def value(self, new: ArrayLike) -> None:
        _replace("value", self.value, new)

    @property
    def signal(self) -> NDArray[np.float64]:
        """Each belief's a. With several evaluators it is their mean, and an edit moves them all."""
        return self._now.run.hooks.signal

    @signal.setter
    def signal(self, new: ArrayLike) -> None:
        _replace("signal", self.signal, new)

    @property
    def activation(self) -> NDArray[np.float64]:
        """A(b, q), with the oldest question first. It cannot be edited."""
        return _read_only(read_test(self._now.run, self._now.run.test).toarray())

    def __getstate__(self) -> NoReturn:
        raise InputError(
            "A Simulation cannot be copied or pickled. To branch, make another with the same "
            "arguments, and step it to the same generation."
        )

    def __repr__(self) -> str:
        return f"<Simulation of replicate {self._replicate}, at generation {self.generation}>"

    def _models(self, genotypes: NDArray[np.int64], stream: int) -> NDArray[np.int64]:
        """The engine only counts a genotype's children. Each has any of its clones as parent."""
        now, counts = self._now, self._now.earlier_counts
        rows = genotypes.repeat(now.living.counts)
        rng = np.random.default_rng([int(now.run.key), now.generation, stream])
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
