"""Tables and figures lead to the conclusion that the runs support, and to no other."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import evocore
from evocore.figures.canvas import png
from evocore.stats.differences import differences
from evocore.stats.regression import Regression
from evocore.stats.summary import CellMeans
from synthetic import assert_rate, noise, synthetic

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
intervals = pytest.mark.parametrize("key", ["test_update_every", "improve_every"])
designs = pytest.mark.parametrize("paired", [True, False], ids=["paired", "independent"])
WOBBLE = np.array([-0.01, 0.01, -0.02, 0.02])
SMALL = {"population": 30, "generations": 10}


def means(values, **keywords):
    return synthetic(np.array(values, float)[..., None] + WOBBLE, **keywords)


def terms(result):
    return evocore.effects(result, metrics="fitness").table.set_index("term")


@intervals
def test_off_is_in_no_slope(key):
    table = terms(means([1, 9, 2, 3], **{key: [10, 0, 20, 30]}))
    assert table.estimate[[key, f"{key}[on]"]].tolist() == pytest.approx([0.1, 2 - 9])
    pd.testing.assert_frame_equal(
        table.loc[[key]].drop(columns="p_adjusted"),
        terms(means([1, 2, 3], **{key: [10, 20, 30]})).drop(columns="p_adjusted"),
    )
    assert terms(means([9, 3, 1], **{key: [0, 20, 10]})).estimate.tolist() == pytest.approx([-7, 2])
    assert terms(means([1, 9], **{key: [10, 0]})).estimate[key] == pytest.approx(-8)


@intervals
def test_off_is_in_no_crossing(key):
    found = evocore.threshold(means([9, 1, 2, 3], **{key: "0:30:10"}), where="fitness=2.5")
    assert found.table.estimate.tolist() == pytest.approx([25])
    never = evocore.threshold(found, where="fitness=5")
    assert never.table.status.tolist() == ["never"]
    with pytest.raises(evocore.InputError, match="0 means off"):
        evocore.threshold(where="fitness=1", **{key: [0, 10]})


def test_rarer_test_updates_leave_more_deception():
    grid = {"test_correction": 0.25, "test_update_every": "0,5,10,20,50", "runs": 40}
    result = evocore.sweep(preset="level4-mutation", **grid)
    slopes = evocore.effects(result).table.query("term == 'log10(test_update_every)'")
    slopes = slopes.set_index("metric")
    assert slopes.ci_high["true_value"] < 0 < slopes.ci_low["deceptive_ratio"]
    (crossing,) = evocore.threshold(result, where="deceptive_ratio=0.15").table.estimate
    assert 25 < crossing < 35


def test_off_is_joined_to_no_curve():
    result = means([9, 1, 2, 3], test_update_every="0,10,20,30")
    for figure in (result.plot("fitness"), evocore.threshold(result, where="fitness=2").plot()):
        drawn = [list(np.round(line.get_ydata(), 9)) for line in figure.axes[0].lines]
        assert [1, 2, 3] in drawn and [9] in drawn


def test_effects_are_drawn_and_ranked_by_their_change_over_the_range():
    rate, rho = np.ix_([0, 0.01, 0.02], [0, 0.5, 1])
    result = means(1.25 * rate - 0.4 * rho, mutation_rate=rate.ravel(), rho=rho.ravel())
    effects = evocore.effects(result, metrics="fitness")
    assert effects.table.estimate[:2].tolist() == pytest.approx([-0.4, 1.25])
    assert effects.changes.change.tolist() == pytest.approx([-0.4, 0.025, 0])
    panel = effects.plot().axes[0]
    ends = [segment[:, 0] for segment in panel.collections[0].get_segments()]
    assert_allclose(np.mean(ends, axis=1), [-0.4, 0.025, 0])


def test_a_threshold_claims_nothing_where_data_is_missing():
    result = means([0, 1, np.nan, np.nan, 4, 5], beta="0:5:1")
    table = evocore.threshold(result, where="fitness=2.5").table
    assert table.status.tolist() == ["never", "missing"]
    assert (table.ci_low[1], table.ci_high[1]) == (2, 3)
    found = evocore.threshold(result, where="fitness=4.5")
    assert found.table.status.tolist() == ["crosses", "missing"]
    assert found.estimate == pytest.approx(4.5)


def test_one_value_among_many_runs_is_not_clearly_on_a_side():
    values = np.array([[0], [2]]) + WOBBLE
    values[1, 1:] = np.nan
    found = evocore.threshold(synthetic(values, rho="0,1"), where="fitness=1")
    assert found.table.status.tolist() == ["touches"]


@designs
@pytest.mark.parametrize("runs", [2, 3, 5, 6, 20])
def test_every_interval_agrees_with_its_p(paired, runs):
    generator, beta = np.random.default_rng(0), (0.0, 1.0, 2.0, 3.0, 8.0)
    sizes = np.linspace(-6, 6, 300) / np.sqrt(runs)
    trials = [
        size * np.array(beta)[:, None] / 4 + noise(generator, (5, runs), paired, [1, 1, 1, 1, 2])
        for size in sizes
    ]
    regression = Regression(evocore.plan(beta=beta))
    _, low, high, p = np.vstack([regression.changes(CellMeans(runs, paired)) for runs in trials]).T
    assert (((low > 0) | (high < 0)) == (p < 0.05)).all()
    value, low, high, p, *_ = differences(np.stack(trials, axis=1)[[0, -1]], paired, seed=0)
    assert (((low > 0) | (high < 0)) == (p < 0.05)).all()
    assert ((low <= value) & (value <= high)).all()


@designs
def test_the_intervals_of_comparisons_keep_their_coverage(paired):
    generator = np.random.default_rng(0)
    trials = [noise(generator, (2, 12), paired, (1, 2)) + np.array([[0], [1]]) for _ in range(2000)]
    _, low, high, *_ = differences(np.stack(trials, axis=1), paired, seed=0)
    assert_rate((low <= 1) & (high >= 1), 0.95)


def test_one_hypothesis_counts_once():
    """With a fixed K, utility is K times the true value."""
    result = evocore.sweep(rho="0,0.5,1", runs=8, **SMALL)
    distinct = ["fitness", "true_value", "deceptive_ratio"]
    effects = evocore.effects(result, metrics=[*distinct, "utility", "deceptive_ratio_original"])
    table = effects.table.set_index(["term", "metric"])
    adjusted = stats.false_discovery_control(table.p["rho"][distinct])
    assert_allclose(table.p_adjusted, adjusted[[0, 1, 2, 1, 2]])
    compared = evocore.compare({"beta": 0}, {}, metrics="true_value,utility,fitness", **SMALL)
    p = compared.table.p
    assert_allclose(compared.table.p_adjusted[1:], stats.false_discovery_control(p[1:]))


def test_a_large_mean_hides_no_difference():
    far, near = (evocore.compare({"beta": 0}, {}, mu_a=mu, runs=400, **SMALL) for mu in (1e12, 0))
    for answer in (evocore.compare, evocore.effects):
        found, expected = (
            answer(each, metrics="fitness").table.iloc[0, 2:] for each in (far, near)
        )
        assert found.ci_low > 0.1
        assert_allclose(found.astype(float), expected.astype(float), atol=1e-3)


def test_a_large_mean_hides_no_crossing():
    result = means(1e12 + np.array([0, 0.25, 0.5]), rho="0,0.5,1")
    found = evocore.threshold(result, where=f"fitness={1e12 + 0.125}")
    assert (found.table.status[0], found.estimate) == ("crosses", pytest.approx(0.25, abs=1e-3))


def test_no_interval_leaves_what_its_metric_can_be():
    result = synthetic([[0, 0, 0.125], [1, 1, 0.5]], rho="0,1")
    summary = result.summary()
    assert summary.fitness_ci_low[0] < 0 and summary.fitness_ci_high[1] > 1
    assert (summary.deceptive_ratio_ci_low[0], summary.deceptive_ratio_ci_high[1]) == (0, 1)
    heights = result.plot("deceptive_ratio").axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (0, 1)
    pair = synthetic([[0, 0, 0.125], [1, 1, 0.5]], "compare", [{"rho": 0}, {"rho": 1}])
    for answer in (evocore.compare, evocore.effects):
        highs = answer(pair, metrics="fitness,deceptive_ratio").table.ci_high
        assert highs[0] > highs[1] == 1


@pytest.mark.parametrize("levels", [[0, 0.01, 0.1, 1], [0, 0.001, 1], [0, 0.02, 0.5, 1]], ids=str)
def test_a_level_near_zero_does_not_move_a_crossing(levels):
    found = evocore.threshold(means(levels, rho=levels), where="fitness=0.27")
    assert found.estimate == pytest.approx(0.27)
    assert 0.23 < found.ci_low < 0.27 < found.ci_high < 0.31


@pytest.mark.parametrize("runs", [2, 3, 5])
def test_a_few_pairs_get_a_t_test(runs):
    found = evocore.compare({"beta": 0}, {}, runs=runs, metrics="fitness", **SMALL)
    theirs = stats.ttest_rel(*found.runs.fitness.to_numpy().reshape(2, -1)[::-1])
    ours = found.table.loc[0, ["ci_low", "ci_high", "p"]].tolist()
    assert ours == pytest.approx([*theirs.confidence_interval(), theirs.pvalue])


@pytest.mark.parametrize("runs", [5, 6, 20])
def test_a_constant_difference_has_no_width(runs):
    pair = {"questions": 10}, {"questions": 100}
    found = evocore.compare(*pair, runs=runs, diagnostics=True, metrics="test_size", **SMALL)
    assert found.table.loc[0, ["ci_low", "ci_high"]].tolist() == [90, 90]


def test_one_wide_axis_does_not_make_two_metrics_one():
    result = evocore.sweep(mu_v=[0, 1e6], coverage=[0.1, 1], rho=0.9, runs=30, **SMALL)
    table = evocore.effects(result, metrics="tested_value,true_value").table
    assert_allclose(table.p_adjusted, stats.false_discovery_control(table.p))


@pytest.mark.parametrize("key", ["rho", "mu_v", "sigma_v"])
def test_what_selection_cannot_see_changes_fitness_by_exactly_nothing(key):
    result = evocore.sweep(**{key: [0.1, 0.4, 0.7]}, runs=10, **SMALL)
    compared = evocore.compare({key: 0.1}, {key: 0.7}, runs=10, metrics="fitness,lineages", **SMALL)
    for answer in (evocore.effects(result, metrics="fitness,lineages"), compared):
        assert (answer.table.iloc[:, 2] == 0).all() and (answer.table.p == 1).all()
        assert png(answer.plot(), dpi=30)[1:4] == b"PNG"
    mean = result.summary().fitness_mean[0]
    for gap, status in ((0, "near"), (1e-3, "near"), (1, "never")):
        found = evocore.threshold(result, where=f"fitness={mean + gap}")
        assert found.table.status.tolist() == [status]


def test_a_small_shift_in_every_pair_is_found_exactly():
    found = evocore.compare({"mu_v": 0}, {"mu_v": 0.001}, runs=20, metrics="true_value", **SMALL)
    row = found.table.iloc[0]
    assert [row.ci_low, row.ci_high] == pytest.approx([0.001, 0.001]) and row.p < 0.001


@pytest.mark.parametrize("beta", ["0,1.7e308", "0,8e307,1.6e308", "0,5e-324"])
@pytest.mark.parametrize("rho", ["0", "0,1"])
def test_any_allowed_level_is_drawn(beta, rho):
    cells = evocore.plan(beta=beta, rho=rho).cell_count
    result = means(range(cells), beta=beta, rho=rho)
    found = evocore.threshold(result, where="fitness=0.6", along="beta")
    for figure in (result.plot("fitness"), found.plot()):
        assert png(figure, dpi=30)[1:4] == b"PNG"
