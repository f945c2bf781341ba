"""Scoring, selection and mutation on plain arrays, for a loop of your own.

They run the engine's own kernels. A population is a table of belief numbers, one row per model.
"""

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.engine import kernel_calls
from evocore.errors import InputError
from evocore.execution.resources import usable_threads
from evocore.experiment.design import Cells, Scenario
from evocore.inputs.activation import read_activation
from evocore.inputs.data import ActivationMatrix, BeliefTable
from evocore.parameters import Parameters, explained

Seed = int | np.random.Generator | None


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
    checked = isinstance(activation, ActivationMatrix)
    test = activation if checked else read_activation(_unmasked("activation", activation))
    if test.shape[0] != len(signals):
        raise InputError(
            f"activation has {test.shape[0]:,} rows, and needs one for each of the "
            f"{len(signals):,} beliefs in signal."
        )
    pool = BeliefTable("signal", signals, signals[None], np.zeros(len(signals), np.int32), ())
    data = {"beliefs_file": pool, "activation_file": test, "questions": test.shape[1]}
    setting = _setting(held.shape, beliefs=len(signals), **data)
    return kernel_calls.fitness_of(setting, held, usable_threads(threads))


def select(
    fitness: ArrayLike, beta: float, *, seed: Seed = None, threads: int | None = None
) -> NDArray[np.int64]:
    """N parents, drawn independently with probabilities softmax(β·fitness).

    seed: A number or a NumPy `Generator`. In a loop, pass one generator to every call.
    """
    scores, rng = _finite("fitness", fitness), np.random.default_rng(seed)
    setting = _setting((len(scores), 1), beliefs=1, questions=1, beta=beta)
    key = int(rng.integers(2**63 - 1))
    return rng.permutation(kernel_calls.parents_of(setting, scores, key, usable_threads(threads)))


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
    held = _genomes(genomes, beliefs)
    setting = _setting(held.shape, beliefs=beliefs, questions=1, mutation_rate=rate)
    return kernel_calls.mutated(setting, held, np.random.default_rng(seed), usable_threads(threads))


def _setting(shape: tuple[int, ...], **given: Any) -> Cells:
    with explained():
        parameters = Parameters(population=shape[0], beliefs_per_model=shape[1], **given)
    return Scenario("", parameters).values


def _unmasked(name: str, given: Any) -> Any:
    if given is None:
        raise InputError(f"{name} is None, and must be an array.")
    if np.ma.is_masked(given):
        raise InputError(f"{name} has masked entries. Leave them out, or fill them in.")
    return given


def _finite(name: str, given: ArrayLike) -> NDArray[np.float64]:
    _unmasked(name, given)
    try:
        numbers = np.array(given, np.float64)
    except TypeError, ValueError:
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
    genomes = np.asarray(_unmasked("genomes", given))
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
