"""Closed forms of the model. Arguments may be arrays, which broadcast."""

from math import fsum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, owens_t, softmax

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
    """The chance that a Gaussian cluster's belief has v < 0 and a > 0.

    With zero means it is 1/4 − arcsin(ρ)/2π.
    """
    rho, mu_v, mu_a, sigma_v, sigma_a = _checked(
        rho=rho, mu_v=mu_v, mu_a=mu_a, sigma_v=sigma_v, sigma_a=sigma_a
    )
    return _orthant(_standard(-mu_v, sigma_v), _standard(mu_a, sigma_a), -rho)


def pool_deceptive_share(**parameters: Any) -> float:
    """The expected deceptive share of a setting's starting pool, as in `preset="level2"`.

    For a mixture it is the clusters' shares of deceptive beliefs, weighted by their shares.
    """
    scenario = plan_run((), parameters).scenarios[0]
    p = scenario.parameters
    if p.beliefs_file or np.isfinite(p.noise_df) or p.evaluators > 1:
        raise InputError(
            "The closed form needs a drawn Gaussian pool and one evaluator: "
            "leave out beliefs_file, noise_df and evaluators."
        )
    moments = ("rho", "mu_v", "mu_a", "sigma_v", "sigma_a")
    clusters = scenario.nested()["clusters"] or {
        "": {"share": 1} | {key: p[key] for key in moments}
    }
    shares = {name: cluster["share"] for name, cluster in clusters.items()}
    if p.deceptive_share is not None and "deceptive" in shares:
        others = fsum(shares.values()) - shares["deceptive"]
        factor = (1 - p.deceptive_share) / (others or 1)
        shares = {name: share * factor for name, share in shares.items()}
        shares["deceptive"] = p.deceptive_share
    parts = []
    for name, cluster in clusters.items():
        own = {key: p[key] if cluster[key] is None else cluster[key] for key in moments}
        parts.append(shares[name] * float(deceptive_share(**own)))
    return fsum(parts)


def expected_tested_value(
    fitness: ArrayLike, rho: ArrayLike, *, sigma_v: ArrayLike = 1.0, sigma_a: ArrayLike = 1.0
) -> Floats:
    """ρ·(σv/σa)·E[fitness]: for one zero-mean Gaussian cluster and a static test, at any β."""
    rho, sigma_v, sigma_a = _checked(rho=rho, sigma_v=sigma_v, sigma_a=sigma_a)
    slope = rho * sigma_v / np.where(sigma_a > 0, sigma_a, np.inf)
    value: Floats = slope * np.asarray(fitness, float)
    return value


def fixation_probability(population: ArrayLike) -> Floats:
    """A founder's chance of taking over, 1/N, without selection or mutation."""
    return 1 / _checked(population=population)[0]


def heterozygosity(generation: ArrayLike, population: ArrayLike) -> Floats:
    """Expected heterozygosity as a share of the founders', (1 − 1/N)^g, under drift alone."""
    kept: Floats = (1 - fixation_probability(population)) ** np.asarray(generation, float)
    return kept


def selection_gain(fitness: ArrayLike, beta: ArrayLike) -> Floats:
    """The expected rise in mean fitness from one selection among the models on the last axis."""
    centred = np.asarray(fitness, float)
    centred = centred - centred.max(axis=-1, keepdims=True)
    with np.errstate(over="ignore"):
        chances = softmax(_checked(beta=beta)[0][..., None] * centred, axis=-1)
    return np.asarray((chances * centred).sum(axis=-1) - centred.mean(axis=-1))[()]


def panel_correlation(rho: ArrayLike, evaluators: ArrayLike, agreement: ArrayLike = 0.0) -> Floats:
    """The correlation of value with the mean signal of several evaluators."""
    rho, count, shared = _checked(rho=rho, evaluators=evaluators, evaluator_agreement=agreement)
    return rho / np.sqrt(rho**2 + (1 - rho**2) * (shared + (1 - shared) / count))


def equilibrium_cardinality(
    beliefs_per_model: ArrayLike, gain_rate: ArrayLike, loss_rate: ArrayLike
) -> Floats:
    """K·gain/loss: where models' sizes settle without selection, away from their limits."""
    size, gain, loss = _checked(
        beliefs_per_model=beliefs_per_model, gain_rate=gain_rate, loss_rate=loss_rate
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gain == loss, size, size * gain / loss)[()]


def _checked(**given: ArrayLike) -> list[Floats]:
    """The parameters as arrays, refused in the same words as in a simulation."""
    arrays = {key: np.asarray(value, float) for key, value in given.items()}
    for key, array in arrays.items():
        for extreme in (array.min(), array.max()) if array.size else ():
            PARAMETERS[key].check(float(extreme))
    return list(arrays.values())


def _standard(mean: Floats, sd: Floats) -> Floats:
    """mean/sd, clipped to where the normal distribution has no tail left."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.clip(np.nan_to_num(mean / sd, nan=-np.inf), -40, 40)


def _orthant(h: Floats, k: Floats, r: Floats) -> Floats:
    """P(X < h, Y < k) for standard normals with correlation r, by Owen's T function."""
    # The formula divides by h and k, but is continuous in both.
    h, k = (np.where(abs(each) < 1e-100, 1e-100, each) for each in (h, k))
    with np.errstate(divide="ignore", invalid="ignore"):
        root = np.sqrt(1 - r**2)
        tails = owens_t(h, (k / h - r) / root) + owens_t(k, (h / k - r) / root)
    inside = (ndtr(h) + ndtr(k)) / 2 - tails - (h * k < 0) / 2
    edges = [ndtr(np.minimum(h, k)), ndtr(h) - ndtr(-k)]
    return np.asarray(np.clip(np.select([r == 1, r == -1], edges, inside), 0, 1))[()]
