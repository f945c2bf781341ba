"""`Result.mean` and `Result.sd`, and arithmetic on what they return."""

import numpy as np
import pytest
from scipy import stats

import evocore
from synthetic import assert_rate, synthetic

VALUES = np.random.default_rng(0).normal(size=(2, 12)) * [[1], [3]]


def difference(result, metric="fitness"):
    return result.mean(metric, beta=2) - result.mean(metric, beta=1)


@pytest.mark.parametrize("metric", ["fitness", "deceptive_ratio", "fixation_generation"])
def test_a_cells_mean_is_that_of_the_summary(metric):
    result = evocore.sweep(rho=[0, 1], runs=12, generations=30)
    for row in result.summary(metric).to_dict("records"):
        mean = result.mean(metric, rho=row["rho"])
        expected = [row[f"{metric}_{part}"] for part in ("mean", "ci_low", "ci_high")]
        assert [mean.value, *mean.interval()] == pytest.approx(expected)


@pytest.mark.parametrize("independent", [False, True])
def test_a_difference_has_the_interval_of_its_design(independent):
    ours = difference(synthetic(VALUES, beta=[1, 2], independent=independent))
    welch = stats.ttest_ind(*VALUES[::-1], equal_var=False)
    test = welch if independent else stats.ttest_rel(*VALUES[::-1])
    assert ours.interval() == pytest.approx(tuple(test.confidence_interval()))
    assert ours.unpaired_error == pytest.approx(ours.value / welch.statistic)


@pytest.mark.parametrize("independent", [False, True])
def test_rare_events_widen_a_difference_as_in_compare(independent):
    values = np.zeros((2, 30))
    values[1, 0] = 0.05
    scenarios = {"a": {"beta": 1}, "b": {"beta": 2}}
    result = synthetic(values, "compare", scenarios, independent=independent)
    a, b = (result.mean("deceptive_ratio", scenario=name) for name in scenarios)
    row = evocore.compare(result, metrics="deceptive_ratio").table.iloc[0]
    assert (b - a).interval() == pytest.approx((row.ci_low, row.ci_high))


@pytest.mark.parametrize("seed", [0, 1])
def test_two_results_are_paired_if_they_share_their_seed(seed):
    first, second = synthetic(VALUES[0], beta=1), synthetic(VALUES[1], beta=2, seed=seed)
    together = synthetic(VALUES, beta=[1, 2], independent=seed != 0)
    apart = second.mean("fitness") - first.mean("fitness")
    assert apart.interval() == pytest.approx(difference(together).interval())


def test_results_may_differ_in_their_number_of_runs():
    first, second = synthetic(VALUES[0, :7]), synthetic(VALUES[1], seed=1)
    welch = stats.ttest_ind(VALUES[1], VALUES[0, :7], equal_var=False).confidence_interval()
    assert (second.mean("fitness") - first.mean("fitness")).interval() == pytest.approx(welch)


@pytest.mark.parametrize("independent", [False, True])
def test_a_derived_result_keeps_its_runs_paired(independent):
    result = evocore.sweep(rho=[0, 1], runs=8, trajectories=True, independent=independent)
    growth = result.mean("fitness", rho=1) - result.only(rho=1).at(0).mean("fitness")
    runs = result.trajectories.query("rho == 1").set_index("generation").fitness
    paired = stats.ttest_rel(runs[runs.index.max()], runs[0]).confidence_interval()
    assert growth.interval() == pytest.approx(paired)
    nothing = result.mean("deceptive_ratio", rho=1) - result.only(rho=1).mean("deceptive_ratio")
    assert nothing.interval() == (0, 0)


def test_a_mean_is_averaged_over_the_cells_that_are_left():
    result = synthetic(VALUES, beta=[1, 2])
    halves = sum(result.mean("fitness", beta=beta) for beta in (1, 2)) / 2
    test = stats.ttest_1samp(VALUES.mean(axis=0), 0).confidence_interval()
    assert result.mean("fitness").interval() == halves.interval() == pytest.approx(test)


def test_ratios_products_and_deviations_have_their_known_errors():
    values = np.random.default_rng(0).normal([[6], [3]], 0.5, (2, 20_000))
    result = synthetic(values, beta=[1, 2], independent=True)
    top, bottom = (result.mean("fitness", beta=beta) for beta in (1, 2))
    error = 0.5 / np.sqrt(20_000)
    for ours, expected in (
        (top / bottom, (2, 2 * error * np.hypot(1 / 6, 1 / 3))),
        (top * bottom, (18, 18 * error * np.hypot(1 / 6, 1 / 3))),
        (abs(1 - 2 * top), (11, 2 * error)),
        (result.sd("fitness", beta=1), (0.5, error / np.sqrt(2))),
    ):
        assert (ours.value, ours.error) == pytest.approx(expected, rel=0.03)


def test_a_ratio_of_two_metrics_covers_the_truth():
    generator = np.random.default_rng(0)
    fitness = generator.normal(2, 1, (600, 30))
    worth = (0.5 * fitness + generator.normal(0, 0.3, fitness.shape)).ravel()
    result = synthetic(fitness, beta=range(600), independent=True).assign(worth=worth)
    ratios = (result.mean("worth", beta=b) / result.mean("fitness", beta=b) for b in range(600))
    assert_rate([low < 0.5 < high for low, high in map(evocore.Quantity.interval, ratios)], 0.95)


def test_there_is_no_interval_for_one_run_or_a_divisor_that_could_be_0():
    assert np.isnan(synthetic([1]).mean("fitness").interval()).all()
    for values in ([-1, 2, 0], [0, 0, 0]):
        assert np.isnan((1 / synthetic(values).mean("fitness")).interval()).all()


def test_intervals_stop_at_the_limits_of_their_quantity():
    result = synthetic([[0, 0, 1], [1, 0, 1]], beta=[1, 2])
    assert result.mean("deceptive_ratio", beta=1).interval() == (0, 1)
    assert difference(result, "deceptive_ratio").interval() == (-1, 1)
    assert result.sd("deceptive_ratio", beta=1).interval()[0] == 0
    assert result.mean("fitness", beta=1).interval()[0] < -1


def test_mistakes_are_named():
    result = synthetic(VALUES, beta=[1, 2])
    with pytest.raises(evocore.InputError, match="fitness"):
        result.mean("fitnes")
    with pytest.raises(evocore.InputError, match="beta"):
        result.mean("fitness", beta=3)
    with pytest.raises(evocore.InputError, match="beta"):
        result.sd("fitness")
