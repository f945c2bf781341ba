"""Intervals cover on real runs with rare events and censored times, as on ordinary ones."""

import numpy as np
import pytest
from coverage_study import CASES, coverage, population, precision_coverage

import evocore
from synthetic import synthetic

SAMPLES = 300


def at_least(samples):
    """95%, less four binomial standard errors."""
    return 0.95 - 4 * np.sqrt(0.95 * 0.05 / samples)


@pytest.mark.parametrize(
    "title",
    [
        "yes in 0.01",
        "yes in 0.2",
        "lineages, mostly 1",
        "ratio, mostly 0",
        "time, seldom",
        "time, mostly",
    ],
)
def test_every_method_covers(title):
    result, name = population(CASES[title], 600)
    for paired in (True, False):
        shares = coverage(result, name, 50, paired, SAMPLES)
        if CASES[title].share:
            # Wilson's interval is checked exactly elsewhere. Its coverage swings about 95%.
            shares = shares.drop("summary")
        assert (shares > at_least(SAMPLES)).all(), shares


def test_a_rare_event_counts_where_noise_keeps_the_other_runs_from_agreeing():
    """Mutation brings a little deception to every run, and one in fifty fixes a whole belief."""
    generator = np.random.default_rng(0)
    values = generator.uniform(0, 0.0004, (1000, 50)) + 0.02 * (generator.random((1000, 50)) < 0.02)
    summary = synthetic(values, beta=range(1000)).summary("deceptive_ratio")
    covered = (summary.deceptive_ratio_ci_low < 0.0006) & (summary.deceptive_ratio_ci_high > 0.0006)
    assert covered.mean() > at_least(1000)


def test_runs_chosen_by_a_pilot_meet_a_rare_event():
    setting = {"population": 8, "generations": 55, "beta": 0, "beliefs": 20, "beliefs_per_model": 1}
    assert precision_coverage(100, 20_000, 0.04, **setting) >= 0.92


@pytest.mark.parametrize("independent", [False, True])
def test_a_metric_of_your_own_has_the_same_statistics_in_any_unit(independent):
    values = np.zeros((2, 50))
    values[1, :8] = np.linspace(0.5, 1.5, 8)
    result = synthetic(values, "compare", [{"beta": 1}, {"beta": 2}], independent=independent)
    result = result.assign(large=values.ravel(), small=values.ravel() / 1000)
    table = evocore.compare(result, metrics="large,small").table[["ci_low", "ci_high", "p"]]
    np.testing.assert_allclose(table.iloc[1] * [1000, 1000, 1], table.iloc[0])
