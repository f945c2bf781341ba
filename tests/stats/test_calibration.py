"""About 5% false positives and 95% coverage, under both designs."""

from dataclasses import replace

import numpy as np
import pytest
from evocore.stats.points import PointRegression

import evocore
from evocore.experiment.design import Design
from evocore.stats.crossings import crossings
from evocore.stats.differences import differences, effect_sizes
from evocore.stats.regression import Regression
from evocore.stats.summary import summarise
from synthetic import assert_rate, noise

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
    _, low, high, p, _ = differences(two_scenarios(generator, paired, spread), paired, seed=0)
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


@designs
def test_effects_over_points_with_unequal_variances_and_a_bent_curve(generator, paired):
    """Over the unit square, the best line through beta² has the slope 1, and rho does nothing."""
    experiment, fits = evocore.plan(beta=[1, 2], rho=[0, 1], independent=not paired), []
    for _ in range(TRIALS // 2):
        beta, rho = generator.random((2, 80))
        design = Design({"beta": tuple(beta), "rho": tuple(rho)}, is_grid=False)
        regression = PointRegression(replace(experiment, design=design))
        values = beta[:, None] ** 2 + noise(generator, (80, 10), paired, 0.05 + 0.2 * rho)
        fits.append(regression.per_unit(regression.changes(values)))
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
    _, low, high, p, _ = differences(values, paired, seed=0)
    assert_rate(p <= 0.05, 0.05)
    assert_rate((low <= 0) & (high >= 0), 0.95)


@designs
@pytest.mark.parametrize("missing", [0, 0.2])
def test_effects_with_unequal_variances_and_a_bent_curve(generator, paired, missing):
    beta = np.array([0.0, 1, 2, 3, 8])
    regression = Regression({"beta": tuple(beta), "rho": (0.0, 1.0)}, paired)
    means = np.repeat(np.sqrt(beta), 2).reshape(5, 2)
    spread = np.outer([0.2, 0.2, 0.2, 0.4, 1], [1, 2])
    variance = means.var() + (spread**2).mean() * (5 if paired else 1)
    slope = np.polyfit(beta, np.sqrt(beta), 1)[0]
    truth = np.array([slope, 0, 0, slope * beta.std() / np.sqrt(variance)])
    fits = []
    for _ in range(TRIALS // 2):
        values = means[..., None] + noise(generator, (5, 2, 50), paired, spread)
        values[generator.random(values.shape) < missing] = np.nan
        fits.append(regression.per_unit(regression.changes(values)))
    _, low, high, p = np.array(fits).T
    assert regression.terms == ["beta", "rho", "beta:rho", "pearson_r(beta)"]
    for term, true in enumerate(truth):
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
    cell, replicate = np.divmod(np.arange(TRIALS * 5), 5)
    summary = summarise(
        {"cell": cell, "replicate": replicate, "x": generator.normal(size=len(cell))}
    )
    assert_rate((summary["x_ci_low"] <= 0) & (summary["x_ci_high"] >= 0), 0.95)


@designs
def test_real_runs_in_which_nothing_differs(paired):
    """Without selection every founder is as likely to spread, whatever the population's size."""
    small = {"beta": 0, "generations": 5, "beliefs": 60, "beliefs_per_model": 5}
    result = evocore.sweep(
        population=[10, 14], runs=30_000, questions=10, independent=not paired, **small
    )
    values = result.tables["runs"]["fitness"].reshape(2, -1, 30)
    assert (values[0] != values[1]).mean() > 0.9
    _, low, high, p, _ = differences(values, paired, seed=0)
    assert_rate(p <= 0.05, 0.05)
    assert_rate((low <= 0) & (high >= 0), 0.95)


@designs
@pytest.mark.parametrize("runs", [3, 5, 50])
@pytest.mark.parametrize("slope", [0, 1, 4])
def test_the_interval_of_r_covers_and_stays_off_the_far_end(generator, paired, runs, slope):
    x = np.linspace(0, 1, 5)
    regression = Regression({"rho": tuple(x)}, paired)
    truth = slope * x.std() / np.hypot(slope * x.std(), np.sqrt(5 if paired else 1))
    trials = (slope * x[:, None] + noise(generator, (5, runs), paired) for _ in range(TRIALS // 2))
    r, low, high, _ = np.transpose([regression.changes(each)[1] for each in trials])
    assert ((low > -1) & (low <= r) & (r <= high) & (high < 1)).all()
    covered = (low <= truth) & (truth <= high)
    if runs > 3:
        assert_rate(covered, 0.95)
    # Three runs say so little about the SD that the interval may err on the safe side.
    assert covered.mean() > 0.92
