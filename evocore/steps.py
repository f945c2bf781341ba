"""Scoring, selection and mutation on plain arrays, for a loop of your own.

They run the engine's own kernels. A population is a table of belief numbers, one row per model.
"""

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.engine.inspection import read_genomes, write_genomes
from evocore.engine.simulation import Simulation
from evocore.errors import InputError
from evocore.execution.budget import check_threads, usable_threads
from evocore.experiment.design import Batch
from evocore.experiment.resolve import resolve
from evocore.inputs.data import BeliefTable
from evocore.kernels import mutation, scoring, selection, survey
from evocore.kernels.constants import TRAIT

Seed = int | np.random.Generator | None
_BARE = {"questions": 1, "coverage": 0, "beliefs_per_model": 1}


def score(
    genomes: ArrayLike, signal: ArrayLike, activation: Any, *, threads: int | None = None
) -> NDArray[np.float64]:
    """Each model's fitness F, or its tested value if `signal` holds the beliefs' values.

    genomes: N × K belief numbers, distinct within a row.
    signal: a(b) for the B beliefs.
    activation: A(b, q), a B × Q array or SciPy sparse matrix. In a loop, pass it through
        `evocore.read_activation` once, so that it is not checked on every call.
    """
    signals = _finite("signal", signal)
    held = _genomes(genomes, len(signals))
    pool = BeliefTable("signal", signals, signals, np.zeros(len(signals), np.int32), ())
    models, size = held.shape
    simulation = _begin(
        threads,
        population=models,
        beliefs_per_model=size,
        beliefs_file=pool,
        activation_file=activation,
    )
    run = simulation.lanes[0]
    write_genomes(run, held)
    simulation.perform(scoring.score_population)
    return np.array(run["genotypes.traits"][0, :models, TRAIT.fitness])


def select(
    fitness: ArrayLike, beta: float, *, seed: Seed = None, threads: int | None = None
) -> NDArray[np.int64]:
    """N parents, drawn independently with probabilities softmax(β·fitness).

    seed: A number or a NumPy `Generator`. In a loop, pass one generator to every call.
    """
    scores, rng = _finite("fitness", fitness), np.random.default_rng(seed)
    simulation = _begin(
        threads, **_BARE, population=len(scores), beliefs=1, beta=beta, seed=_key(rng)
    )
    run = simulation.lanes[0]
    run["genotypes.traits"][0, :, TRAIT.fitness] = scores
    simulation.perform(survey.survey_population)
    simulation.perform(selection.select)
    side, size = run["population.side"], run["population.size"]
    parents = run["population.slot"][side, :size].repeat(run["population.count"][side, :size])
    return rng.permutation(parents).astype(np.int64)


def mutate(
    genomes: ArrayLike, beliefs: int, rate: float, *, seed: Seed = None, threads: int | None = None
) -> NDArray[np.int64]:
    """A copy in which each belief, with chance `rate`, is replaced by one its model does not hold.

    beliefs: The size of the pool, B.
    seed: A number or a NumPy `Generator`. In a loop, pass one generator to every call.
    """
    if not isinstance(beliefs, Number):
        raise InputError(
            f"beliefs is a {type(beliefs).__name__}, and must be the number of beliefs in the pool."
        )
    children, rng = _genomes(genomes, beliefs).astype(np.int64), np.random.default_rng(seed)
    models, size = children.shape
    sizes = {"population": models, "beliefs_per_model": size, "beliefs": beliefs}
    simulation = _begin(threads, **_BARE | sizes, mutation_rate=rate, seed=_key(rng))
    run = simulation.lanes[0]
    write_genomes(run, children)
    mutants = np.flatnonzero(rng.random(models) < run["hazards.chance"])
    run["roulette.births"] = births = len(mutants)
    run["roulette.parent"][:births] = run["roulette.position"][:births] = mutants
    simulation.perform(mutation.breed)
    children[mutants] = read_genomes(run, run["population.slot"][0, mutants])
    return children


def _begin(threads: int | None, **parameters: Any) -> Simulation:
    experiment = resolve("run", (), parameters | {"runs": 1, "trajectories": False})
    simulation = Simulation(
        experiment, Batch(range(1), range(1)), usable_threads(check_threads(threads))
    )
    simulation.advance(0)
    return simulation


def _key(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63 - 1))


def _finite(name: str, given: ArrayLike) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is a {type(given).__name__}, and must be a row of numbers, "
            "such as one column of a table."
        ) from None
    if numbers.ndim != 1 or not len(numbers):
        raise InputError(f"{name} has shape {numbers.shape}, and must be a row of numbers.")
    if len(faults := np.flatnonzero(~(abs(numbers) < 1e300))):
        raise InputError(f"{name}[{faults[0]}] is {numbers[faults[0]]}, and must be finite.")
    return numbers


def _genomes(given: ArrayLike, beliefs: int) -> NDArray[np.integer]:
    genomes = np.asarray(given)
    if genomes.ndim != 2 or not genomes.size or genomes.dtype.kind not in "iu":
        raise InputError(
            f"genomes has shape {genomes.shape} and type {genomes.dtype}, "
            "and must be an N × K table of whole numbers."
        )
    if genomes.min() < 0 or genomes.max() >= beliefs:
        stray = genomes.min() if genomes.min() < 0 else genomes.max()
        raise InputError(f"genomes holds belief {stray}; beliefs run from 0 to {beliefs - 1}.")
    ordered = np.sort(genomes.astype(np.int32), axis=1)
    if (repeats := ordered[:, 1:] == ordered[:, :-1]).any():
        model, place = np.argwhere(repeats)[0]
        raise InputError(f"Row {model} of genomes holds belief {ordered[model, place]} twice.")
    return genomes
