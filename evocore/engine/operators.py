"""Scoring, selection and mutation on plain arrays, for a loop of your own.

They run the engine's own kernels. A population is a table of belief numbers, one row per model.
"""

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.engine.cells import derive_sizes, largest_sizes
from evocore.engine.threads import call_on_threads, prange_threads
from evocore.engine.workspace import as_words, make_workspace, read_genomes, setting_words
from evocore.errors import InputError
from evocore.execution.resources import usable_threads
from evocore.experiment import ranges
from evocore.experiment.experiment import Cells, Scenario
from evocore.inputs.activation import read_activation
from evocore.inputs.data import ActivationMatrix, BeliefTable
from evocore.kernels.activation import score_activations
from evocore.kernels.constants import TRAIT
from evocore.kernels.fitness import prepare_scoring, score_population
from evocore.kernels.founders import found_population
from evocore.kernels.mutation import mutate as mutate_kernel
from evocore.kernels.mutation import set_hazards
from evocore.kernels.pool import draw_pool, put_all_in_play
from evocore.kernels.roulette import select as select_kernel
from evocore.kernels.state import Cell, Run
from evocore.parameters import PARAMETERS

Seed = int | np.random.Generator | None
_UNRECORDED = dict.fromkeys(("record_every", "diagnostics", "editable", "explain"), False)
_UNRECORDED |= dict.fromkeys(("holdout", "reports_strikes", "reports_appeal"), False)
_ALONE = dict.fromkeys(("stream", "test_number", "pool_number", "first_record", "first_judge"), 0)


def score(
    genomes: ArrayLike, signal: ArrayLike, activation: Any, *, threads: int | None = None
) -> NDArray[np.float64]:
    """Score each model on a test.

    Parameters
    ----------
    genomes
        N × K belief numbers, distinct within a row.
    signal
        a(b) for the B beliefs.
    activation
        A(b, q), a B × Q array or SciPy sparse matrix. In a loop, pass it through
        `evocore.read_activation` once, so that it is not checked on every call.
    threads
        The most threads to use. By default, all cores.

    Returns
    -------
    numpy.ndarray
        Each model's fitness F, or its tested value if `signal` holds the beliefs' values.

    Examples
    --------
    >>> evocore.score([[0, 1], [1, 2]], [1.0, 3.0, 5.0], [[1], [1], [1]])
    array([2., 4.])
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
    run = _population(setting, usable_threads(threads), held)
    _call(run, found_population, draw_pool, score_activations, put_all_in_play)
    _call(run, prepare_scoring, score_population)
    return np.array(run.genotypes.traits[: len(held), TRAIT.fitness])


def select(
    fitness: ArrayLike, beta: float, *, seed: Seed = None, threads: int | None = None
) -> NDArray[np.int64]:
    """Draw N parents independently, with probabilities softmax(β·fitness).

    Parameters
    ----------
    fitness
        The fitness of each of N models.
    beta
        The selection pressure, β.
    seed
        A number or a NumPy `Generator`. In a loop, pass one generator to every call.
    threads
        The most threads to use. By default, all cores.

    Returns
    -------
    numpy.ndarray
        For each of N children, the number of its parent.

    Examples
    --------
    >>> evocore.select([0.0, 100.0, 0.0], beta=5, seed=0)
    array([1, 1, 1])
    """
    scores, rng = _finite("fitness", fitness), np.random.default_rng(seed)
    setting = _setting((len(scores), 1), beliefs=1, questions=1, beta=beta)
    run = _population(setting, usable_threads(threads))
    run.key, run.genotypes.traits[:, TRAIT.fitness] = int(rng.integers(2**63 - 1)), scores
    _call(run, found_population, select_kernel)
    side, size = run.population.side, run.population.size
    parents = run.population.slot[side, :size].repeat(run.population.count[side, :size])
    # The kernel lists the children in order of parent.
    return rng.permutation(parents.astype(np.int64))


def mutate(
    genomes: ArrayLike, beliefs: int, rate: float, *, seed: Seed = None, threads: int | None = None
) -> NDArray[np.int64]:
    """Replace beliefs at random by others that their model does not hold.

    Parameters
    ----------
    genomes
        N × K belief numbers, distinct within a row.
    beliefs
        The size of the pool, B.
    rate
        The chance that each held belief is replaced.
    seed
        A number or a NumPy `Generator`. In a loop, pass one generator to every call.
    threads
        The most threads to use. By default, all cores.

    Returns
    -------
    numpy.ndarray
        A mutated copy of `genomes`.

    Examples
    --------
    >>> evocore.mutate([[0], [1]], beliefs=2, rate=1, seed=0).tolist()
    [[1], [0]]
    """
    if not isinstance(beliefs, Number):
        raise InputError(
            f"beliefs is a {type(beliefs).__name__}, and must be the number of beliefs in the pool."
        )
    held = _genomes(genomes, beliefs)
    setting = _setting(held.shape, beliefs=beliefs, questions=1, mutation_rate=rate)
    rng, run = np.random.default_rng(seed), _population(setting, usable_threads(threads), held)
    set_hazards(run)
    mutants = np.flatnonzero(rng.random(len(held)) < run.births.chance[-1])
    run.key, run.births.count = rng.integers(2**63 - 1), len(mutants)
    run.births.parent[: len(mutants)] = run.births.position[: len(mutants)] = mutants
    _call(run, found_population, mutate_kernel)
    children = held.astype(np.int64)
    children[mutants] = read_genomes(run, run.population.slot[0, mutants])
    return children


def fitness_in(live: Run, p: Cells, genomes: NDArray[np.integer]) -> NDArray[np.float64]:
    """Score any genomes under the pool and test of a live run, without changing that run.

    `p` is the run's setting. A row's beliefs come first, and B fills the rest. Sums are in double
    precision.
    """
    models, size = genomes.shape
    # Losses allow vacant places, and edits make room for sums of floats.
    own = {"population": models, "beliefs_per_model": size, "loss_rate": 0.5, "gain_rate": 0.0}
    run = _population(Cells(p | own | {"plugin": None, "editable": True}), 1, genomes)
    run.cell.dense, run.cell.row_width = live.cell.dense, live.cell.row_width
    run.cell.whole_sums = run.cell.keeps_sums = False
    run.setting.interaction_strength = live.setting.interaction_strength
    run.test.raw[:], run.up.raw[:] = live.test.raw, live.up.raw
    for name in ("value", "signal", "signals"):
        getattr(run.pool, name)[:] = getattr(live.pool, name)
    _call(run, found_population, put_all_in_play, prepare_scoring, score_population)
    return np.array(run.genotypes.traits[:models, TRAIT.fitness] + run.cell.centre_a)


def _population(p: Cells, threads: int, genomes: NDArray[np.integer] | None = None) -> Run:
    """Make a workspace for one setting, with these genomes as its founders."""
    derived = derive_sizes(Cells(_UNRECORDED | p))
    run = make_workspace(p, largest_sizes(derived), prange_threads(threads))
    run.setting.raw[:] = setting_words(p, 1)[0]
    run.cell.raw[:] = as_words(Cell, Cells(derived | _ALONE), 1)[0]
    if genomes is not None:
        models, size = genomes.shape
        run.genotypes.genomes[:models, :size] = genomes
        if run.cell.wide:
            run.genotypes.genomes[:models, size:] = genomes.astype(np.int64) >> 16
    run.founders_intact = True
    return run


def _call(run: Run, *kernels: Any) -> None:
    call_on_threads(lambda run: [kernel(run) for kernel in kernels], [[run]])


def _setting(shape: tuple[int, ...], **given: Any) -> Cells:
    """Validate the parameters of a population of this shape."""
    given |= {"population": shape[0], "beliefs_per_model": shape[1]}
    for key, value in given.items():
        if PARAMETERS[key].is_number:
            given[key] = number = ranges.single(key, value)
            PARAMETERS[key].check(number)
    return Scenario.of("", given).parameters


def _unmasked(name: str, given: Any) -> Any:
    if given is None:
        raise InputError(f"{name} is None, and must be an array.")
    if np.ma.is_masked(given):
        raise InputError(f"{name} has masked entries. Leave them out, or fill them in.")
    return given


def _finite(name: str, given: ArrayLike) -> NDArray[np.float64]:
    """The argument as a row of finite numbers, or an error that names it."""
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
    """The argument as a table of distinct belief numbers, or an error that says what is wrong."""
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
