"""Closed forms of the model. Arguments may be arrays, which broadcast."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, owens_t, softmax

from evocore.engine.mixture import clusters_of
from evocore.errors import InputError
from evocore.experiment.planning import plan_run
from evocore.parameters import PARAMETERS

__all__ = [
    "deceptive_share",
    "equilibrium_cardinality",
    "expected_tested_value",
    "fixation_probability",
    "heterozygosity",
    "panel_correlation",
    "pool_deceptive_share",
    "selection_gain",
]

Floats = NDArray[np.float64]


def deceptive_share(
    rho: ArrayLike,
    *,
    mu_v: ArrayLike = 0.0,
    mu_a: ArrayLike = 0.0,
    sigma_v: ArrayLike = 1.0,
    sigma_a: ArrayLike = 1.0,
) -> Floats:
    """Compute the chance that a belief from a Gaussian cluster is deceptive: v < 0 and a > 0.

    Parameters
    ----------
    rho
        The correlation of value and signal.
    mu_v, mu_a
        The means of the value and of the signal.
    sigma_v, sigma_a
        Their standard deviations.

    Returns
    -------
    float or ndarray
        The chance. With zero means it is 1/4 − arcsin(ρ)/2π.

    Examples
    --------
    >>> evocore.theory.deceptive_share([0, 0.5, 1]).round(3).tolist()
    [0.25, 0.167, 0.0]
    """
    rho, mu_v, mu_a, sigma_v, sigma_a = _checked(
        rho=rho, mu_v=mu_v, mu_a=mu_a, sigma_v=sigma_v, sigma_a=sigma_a
    )
    return _orthant(_standard(-mu_v, sigma_v), _standard(mu_a, sigma_a), -rho)


def pool_deceptive_share(**parameters: Any) -> float:
    """Compute the expected share of deceptive beliefs in a setting's starting pool.

    Parameters
    ----------
    **parameters
        One setting, as `evocore.run` takes it. It must have Gaussian clusters and one evaluator.

    Returns
    -------
    float
        The clusters' deceptive shares, weighted by their shares of the pool.

    Examples
    --------
    >>> round(evocore.theory.pool_deceptive_share(rho=0), 3)
    0.25
    """
    p = plan_run((), parameters).scenarios[0].parameters
    if p.beliefs_file or np.isfinite(p.noise_df) or p.evaluators > 1:
        raise InputError(
            "The closed form needs a drawn Gaussian pool and one evaluator: "
            "leave out beliefs_file, noise_df and evaluators."
        )
    clusters = clusters_of(p)
    shares = [cluster.pop("share") for cluster in clusters]
    return float(np.average([deceptive_share(**cluster) for cluster in clusters], weights=shares))


def expected_tested_value(
    fitness: ArrayLike, rho: ArrayLike, *, sigma_v: ArrayLike = 1.0, sigma_a: ArrayLike = 1.0
) -> Floats:
    """Compute the mean tested value that goes with a mean fitness, at any β.

    It holds for one Gaussian cluster with zero means, and a test that does not change.

    Parameters
    ----------
    fitness
        The mean fitness.
    rho
        The correlation of value and signal.
    sigma_v, sigma_a
        The standard deviations of the value and of the signal.

    Returns
    -------
    float or ndarray
        ρ·(σv/σa)·fitness.

    Examples
    --------
    >>> print(evocore.theory.expected_tested_value(0.8, rho=0.5))
    0.4
    """
    rho, sigma_v, sigma_a = _checked(rho=rho, sigma_v=sigma_v, sigma_a=sigma_a)
    slope = rho * sigma_v / np.where(sigma_a > 0, sigma_a, np.inf)
    value: Floats = slope * np.asarray(fitness, float)
    return value


def fixation_probability(population: ArrayLike) -> Floats:
    """Compute a founder's chance of taking over, without selection or mutation.

    Parameters
    ----------
    population
        The number of models, N.

    Returns
    -------
    float or ndarray
        1/N.

    Examples
    --------
    >>> print(evocore.theory.fixation_probability(200))
    0.005
    """
    return 1 / _checked(population=population)[0]


def heterozygosity(generation: ArrayLike, population: ArrayLike) -> Floats:
    """Compute how much of the founders' heterozygosity is expected to remain under drift alone.

    Parameters
    ----------
    generation
        The generations that have passed, g.
    population
        The number of models, N.

    Returns
    -------
    float or ndarray
        (1 − 1/N)^g.

    Examples
    --------
    >>> print(evocore.theory.heterozygosity(2, population=2))
    0.25
    """
    kept: Floats = (1 - fixation_probability(population)) ** np.asarray(generation, float)
    return kept


def selection_gain(fitness: ArrayLike, beta: ArrayLike) -> Floats:
    """Compute the expected rise in mean fitness from one round of softmax selection.

    Parameters
    ----------
    fitness
        Each model's fitness, along the last axis.
    beta
        The selection pressure, β.

    Returns
    -------
    float or ndarray
        The mean fitness under the chances of being a parent, minus the plain mean.

    Examples
    --------
    >>> print(evocore.theory.selection_gain([0, 1], beta=1).round(3))
    0.231
    """
    centred = np.asarray(fitness, float)
    centred = centred - centred.max(axis=-1, keepdims=True)
    with np.errstate(over="ignore"):
        chances = softmax(_checked(beta=beta)[0][..., None] * centred, axis=-1)
    return np.asarray((chances * centred).sum(axis=-1) - centred.mean(axis=-1))[()]


def panel_correlation(rho: ArrayLike, evaluators: ArrayLike, agreement: ArrayLike = 0.0) -> Floats:
    """Compute the correlation of value with the mean signal of several evaluators.

    Parameters
    ----------
    rho
        The correlation of value with one evaluator's signal.
    evaluators
        The number of evaluators, E.
    agreement
        The correlation of their errors, c.

    Returns
    -------
    float or ndarray
        ρ/√(ρ² + (1 − ρ²)(c + (1 − c)/E)).

    Examples
    --------
    >>> print(evocore.theory.panel_correlation(0.5, evaluators=3).round(3))
    0.707
    """
    rho, count, shared = _checked(rho=rho, evaluators=evaluators, evaluator_agreement=agreement)
    return rho / np.sqrt(rho**2 + (1 - rho**2) * (shared + (1 - shared) / count))


def equilibrium_cardinality(
    beliefs_per_model: ArrayLike, gain_rate: ArrayLike, loss_rate: ArrayLike
) -> Floats:
    """Compute the size at which models settle without selection, away from the limits on size.

    Parameters
    ----------
    beliefs_per_model
        The founders' size, K.
    gain_rate, loss_rate
        The rates at which a child gains and loses beliefs.

    Returns
    -------
    float or ndarray
        K·gain/loss.

    Examples
    --------
    >>> print(evocore.theory.equilibrium_cardinality(50, gain_rate=0.02, loss_rate=0.01))
    100.0
    """
    size, gain, loss = _checked(
        beliefs_per_model=beliefs_per_model, gain_rate=gain_rate, loss_rate=loss_rate
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gain == loss, size, size * gain / loss)[()]


def _checked(**given: ArrayLike) -> list[Floats]:
    """Convert parameters to arrays, and refuse what a simulation would refuse."""
    arrays = {key: np.asarray(value, float) for key, value in given.items()}
    for key, array in arrays.items():
        for extreme in (array.min(), array.max()) if array.size else ():
            PARAMETERS[key].check(float(extreme))
    return list(arrays.values())


def _standard(mean: Floats, sd: Floats) -> Floats:
    """Return mean/sd, clipped to where the normal distribution has no tail left."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.clip(np.nan_to_num(mean / sd, nan=-np.inf), -40, 40)


def _orthant(h: Floats, k: Floats, r: Floats) -> Floats:
    """Return P(X < h, Y < k) for standard normals with correlation r, by Owen's T function."""
    # The formula divides by h and k, but is continuous in both.
    h, k = (np.where(abs(limit) < 1e-100, 1e-100, limit) for limit in (h, k))
    with np.errstate(divide="ignore", invalid="ignore"):
        root = np.sqrt(1 - r**2)
        tails = owens_t(h, (k / h - r) / root) + owens_t(k, (h / k - r) / root)
    inside = (ndtr(h) + ndtr(k)) / 2 - tails - (h * k < 0) / 2
    edges = [ndtr(np.minimum(h, k)), ndtr(h) - ndtr(-k)]
    return np.asarray(np.clip(np.select([r == 1, r == -1], edges, inside), 0, 1))[()]
