"""Questions that invite a wrong conclusion, each with its right answer from real runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evocore

SMALL = {"population": 30, "generations": 10}


def test_assign_sees_whole_trajectories_and_ends_on_the_last_generation():
    result = evocore.sweep(rho=[0.5, 0.7], mutation_rate=0.01, runs=200, trajectories=True)
    ever = result.assign(
        ever=lambda d: (d.deceptive_ratio > 0.25).groupby([d.rho, d.replicate]).cummax()
    )
    highest = result.trajectories.groupby(["rho", "replicate"]).deceptive_ratio.max()
    assert list(ever.runs.ever) == list(highest > 0.25)
    assert list(ever.summary().ever_mean) == pytest.approx([0.54, 0.05])


@pytest.fixture(scope="module")
def slow():
    """At beta = 0.2, 3 of the 200 runs fix."""
    return evocore.sweep(beta=[0.2, 1, 5], runs=200)


def restricted_means(result):
    times = result.runs.fixation_generation.fillna(100)
    return times.to_numpy().reshape(-1, 200).mean(axis=1)


def test_a_time_that_was_not_reached_counts_as_the_runs_length(slow):
    summary = slow.summary("fixation_generation")
    assert list(summary.fixation_generation_reached) == pytest.approx([0.015, 0.55, 0.865])
    assert slow.runs.fixation_generation.isna().sum() == 600 - 286
    assert list(summary.fixation_generation_mean) == pytest.approx(restricted_means(slow))
    assert summary.fixation_generation_ci_low[0] > 99
    panel = slow.plot("fixation_generation").axes[0]
    assert panel.lines[0].get_ydata() == pytest.approx(restricted_means(slow))
    assert "at least" in panel.get_ylabel()


def test_every_method_uses_the_censored_runs(slow):
    means, metric = restricted_means(slow), "fixation_generation"
    row = evocore.compare({"beta": 0.2}, {"beta": 1}, runs=200, metrics=metric).table.iloc[0]
    assert row.difference == pytest.approx(means[1] - means[0]) and row.p < 0.001
    slope = evocore.effects(slow, metrics=metric).table.estimate[0]
    assert slope == pytest.approx(np.polyfit(np.log10([0.2, 1, 5]), means, 1)[0])
    found = evocore.threshold(slow, where=f"{metric}={means[:2].mean()}")
    assert found.estimate == pytest.approx(np.sqrt(0.2))


def test_runs_of_different_lengths_are_compared_over_the_shortest():
    found = evocore.compare({"generations": 20}, {"generations": 80}, metrics="fixation_generation")
    assert (found.table.difference[0], found.table.p[0]) == (0, 1)


@pytest.mark.parametrize("count", [0, 1, 100, 200])
def test_a_yes_or_no_metric_has_wilsons_interval(slow, count):
    summary = slow.assign(bad=lambda runs: runs.replicate < count).summary("bad")
    expected = stats.binomtest(count, 200).proportion_ci(method="wilson")
    assert [summary.bad_ci_low[0], summary.bad_ci_high[0]] == pytest.approx(list(expected))


def test_a_pilot_without_variation_is_enlarged():
    """The first 40 runs of this seed's pilot all end with one lineage."""
    row = evocore.sweep(beta=20, precision="lineages=0.02", seed=14).summary().iloc[0]
    assert row.runs > 300 and 1 < row.lineages_ci_low < 1.037 < row.lineages_ci_high


def test_with_one_run_each_points_get_worlds_of_their_own():
    """Paired cells that differ only in rho have the same fitness."""
    draws = {"rho": np.linspace(0, 1, 30).repeat(2)}
    assert evocore.sweep(design=draws, runs=1, **SMALL).runs.fitness.is_unique
    assert evocore.sweep(rho="0:1", runs=1, **SMALL).runs.fitness.is_unique
    shared = evocore.sweep(design=draws, runs=1, independent=False, **SMALL)
    assert shared.runs.fitness.nunique() == 1


def test_the_noise_of_single_runs_is_no_series_of_crossings():
    found = evocore.threshold(rho="0:1:0.02", runs=1, where="deceptive_ratio=0.1")
    assert found.table.status.tolist() == ["touches"]


@pytest.mark.parametrize("independent", [False, True])
def test_a_longer_run_continues_a_shorter_one(independent):
    setting = {"independent": independent, "mutation_rate": 0.01, "runs": 5}
    short, long = (evocore.run(**setting, generations=n).trajectories for n in (10, 20))
    pd.testing.assert_frame_equal(long.query("generation < 10").reset_index(drop=True), short)
    lengths = evocore.compare(
        {"generations": 10}, {"generations": 20}, **setting, metrics="fitness"
    )
    gaps = (
        long.query("generation == 19").fitness.to_numpy() - short.query("generation == 9").fitness
    )
    assert lengths.table.p[0] == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)


def test_corrections_go_on_when_the_test_is_full():
    setting = {"questions": 20, "test_correction": 0.5, "rho": 0, "beta": 10, "mutation_rate": 0.01}
    result = evocore.sweep(**setting, test_update_every=[1, 5], diagnostics=True, runs=20)
    often, seldom = result.summary().deceptive_ratio_mean
    assert often < seldom < 0.01
    assert (result.runs.test_size == 40).all()
    assert list(result.runs.groupby("test_update_every").test_full_generation.min()) == [19, 95]
    assert "19" in repr(result).splitlines()[-1]


def test_default_tables_leave_out_what_the_setting_makes_meaningless():
    mutating, clonal = (evocore.run(mutation_rate=rate, runs=10) for rate in (0.01, 0))
    assert "fixed_deceptive" in repr(clonal) and "fixed_deceptive" not in repr(mutating)
    assert "majority_deceptive" in repr(mutating) and "fixed_deceptive" in mutating.runs
    assert "utility" not in repr(mutating) and "deceptive_ratio_original" not in repr(mutating)
