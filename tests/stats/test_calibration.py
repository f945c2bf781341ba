"""About 5% false positives and 95% coverage, under both designs."""

from dataclasses import replace

import numpy as np
import pytest

import evocore
from evocore.experiment.factors import from_points
from evocore.stats.crossings import crossings
from evocore.stats.differences import differences, effect_sizes
from evocore.stats.regression import Regression
from evocore.stats.summary import CellMeans
from synthetic import assert_rate, noise, synthetic

TRIALS = 2000
designs = pytest.mark.parametrize("paired", [True, False], ids=["paired", "independent"])


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def two_scenarios(generator, paired, spread):
    trials = [noise(generator, (2, 50), paired, spread) for _ in range(TRIALS)]
    return np.stack(trials, axis=1)


@designs
@pytest.mark.parametrize("spread", [(1, 1), (1, 5)], ids=["alike", "unequal variances"])
def test_comparisons(generator, paired, spread):
    _, low, high, p, *_ = differences(two_scenarios(generator, paired, spread), paired, seed=0)
    assert_rate(p <= 0.05, 0.05)
    assert_rate((low <= 0) & (high >= 0), 0.95)


@designs
@pytest.mark.parametrize("size", [0, 2])
def test_effect_sizes(generator, paired, size):
    values = two_scenarios(generator, paired, (1, 3))[:, :500]
    values[1] += size * np.sqrt(5 * (5 if paired else 1))
    found = differences(values, paired, seed=0)
    _, low, high = effect_sizes(values, paired, [(0, 1)], found)
    assert_rate((low <= size) & (high >= size), 0.95)
    assert np.array_equal((low > 0) | (high < 0), (found.low > 0) | (found.high < 0))


def per_unit(regression, values, paired):
    """A row per term of its estimate, the ends of its interval, and p."""
    table = regression.changes(CellMeans(values.reshape(-1, values.shape[-1]), paired))
    table[:, :3] /= [[term.span] for term in regression.terms]
    return table


@pytest.mark.parametrize(("paired", "runs"), [(True, 10), (False, 10), (False, 1)])
def test_effects_over_points_with_unequal_variances_and_a_bent_curve(generator, paired, runs):
    """Over the unit square, the best line through beta² has the slope 1, and rho does nothing."""
    experiment, fits = evocore.plan(beta=[1, 2], rho=[0, 1], independent=not paired, runs=runs), []
    for _ in range(TRIALS // 2):
        beta, rho = generator.random((2, 80))
        points = from_points({"beta": beta, "rho": rho}, {"beta": "linear", "rho": "linear"})
        values = beta[:, None] ** 2 + noise(generator, (80, runs), paired, 0.05 + 0.2 * rho)
        fits.append(per_unit(Regression(replace(experiment, factors=points)), values, paired))
    _, low, high, _ = np.transpose(fits)
    for term, truth in enumerate([1, 0, 0]):
        assert_rate((low[term] <= truth) & (truth <= high[term]), 0.95)


@designs
def test_comparisons_of_a_skewed_metric(generator, paired):
    p = differences(np.exp(two_scenarios(generator, paired, (0.5, 0.5))), paired, seed=0).p
    assert_rate(p <= 0.05, 0.05)


@designs
def test_comparisons_where_the_noisier_scenario_misses_most_values(generator, paired):
    values = two_scenarios(generator, paired, (1, 3))
    values[1, :, 20:] = np.nan
    _, low, high, p, *_ = differences(values, paired, seed=0)
    assert_rate(p <= 0.05, 0.05)
    assert_rate((low <= 0) & (high >= 0), 0.95)


@designs
@pytest.mark.parametrize("missing", [0, 0.2])
def test_effects_with_unequal_variances_and_a_bent_curve(generator, paired, missing):
    beta = np.array([0.0, 1, 2, 3, 8])
    regression = Regression(evocore.plan(beta=beta, rho=[0, 1]))
    means = np.repeat(np.sqrt(beta), 2).reshape(5, 2)
    spread = np.outer([0.2, 0.2, 0.2, 0.4, 1], [1, 2])
    slope = np.polyfit(beta, np.sqrt(beta), 1)[0]
    fits = []
    for _ in range(TRIALS // 2):
        values = means[..., None] + noise(generator, (5, 2, 50), paired, spread)
        values[generator.random(values.shape) < missing] = np.nan
        fits.append(per_unit(regression, values, paired))
    _, low, high, p = np.array(fits).T
    assert [term.name for term in regression.terms] == ["beta", "rho", "beta:rho"]
    for term, true in enumerate([slope, 0, 0]):
        assert_rate((low[term] <= true) & (true <= high[term]), 0.95)
    assert_rate(p[1] <= 0.05, 0.05)
    assert_rate(p[2] <= 0.05, 0.05)


def threshold_coverage(generator, paired, points, curve, spread):
    x = np.linspace(0, 1, points)
    covered = []
    for _ in range(TRIALS // 2):
        values = curve(x)[:, None] + noise(generator, (points, 50), paired, spread * (1 + x))
        found = crossings(x, values, curve(0.43), paired)
        covered.append(len(found) == 1 and found[0].low <= 0.43 <= found[0].high)
    return covered


@designs
def test_thresholds(generator, paired):
    assert_rate(threshold_coverage(generator, paired, 11, lambda x: x, 0.1), 0.95)


@designs
@pytest.mark.parametrize(
    ("points", "spread"), [(51, 0.2), (6, 0.002)], ids=["fine and noisy", "coarse and precise"]
)
def test_thresholds_on_awkward_grids_err_on_the_safe_side(generator, paired, points, spread):
    assert np.mean(threshold_coverage(generator, paired, points, np.exp, spread)) > 0.92


def test_summary_intervals(generator):
    summary = synthetic(generator.normal(size=(TRIALS, 5)), beta=range(TRIALS)).summary("fitness")
    assert_rate((summary.fitness_ci_low <= 0) & (summary.fitness_ci_high >= 0), 0.95)


@designs
def test_real_runs_in_which_nothing_differs(paired):
    """Without selection every founder is as likely to spread, whatever the population's size."""
    small = {"beta": 0, "generations": 5, "beliefs": 60, "beliefs_per_model": 5}
    result = evocore.sweep(
        population=[10, 14], runs=30_000, questions=10, independent=not paired, **small
    )
    values = result.runs["fitness"].to_numpy().reshape(2, -1, 30)
    assert (values[0] != values[1]).mean() > 0.9
    _, low, high, p, *_ = differences(values, paired, seed=0)
    assert_rate(p <= 0.05, 0.05)
    assert_rate((low <= 0) & (high >= 0), 0.95)
