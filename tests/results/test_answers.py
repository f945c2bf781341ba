"""compare, effects and threshold on results whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import evocore
from synthetic import synthetic

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
designs = pytest.mark.parametrize("independent", [False, True], ids=["paired", "independent"])
NUMBERS = ["difference", "ci_low", "ci_high", "p", "p_adjusted"]
WOBBLE = np.array([-0.01, 0.01, -0.02, 0.02])


def compared(values, **keywords):
    scenarios = {f"s{number}": {"beta": number} for number in range(len(values))}
    return evocore.compare(synthetic(values, "compare", scenarios, **keywords), metrics="fitness")


def terms(values, **keywords):
    return evocore.effects(synthetic(values, **keywords), metrics="fitness").table.set_index("term")


def crossing(means, level, wobble=WOBBLE, **keywords):
    result = synthetic(np.array(means)[..., None] + wobble, **keywords)
    return evocore.threshold(result, where=f"fitness={level}")


def test_the_stored_design_picks_the_test():
    shared = np.random.default_rng(0).normal(size=30)
    values = [shared, shared + 0.01]
    assert compared(values).table.p[0] == pytest.approx(1 / 10_001)
    assert compared(values, independent=True).table.p[0] > 0.9


@designs
def test_resamples_follow_the_seed_and_not_the_other_scenarios(independent):
    values = np.random.default_rng(0).normal(size=(3, 30))
    p = [
        compared(values[:count], seed=seed, independent=independent).table.p[0]
        for count, seed in [(2, 0), (3, 0), (2, 1)]
    ]
    assert p[0] == p[1] != p[2]


@designs
@pytest.mark.parametrize("second", [0.3, 0.1 + 0.2], ids=["equal", "equal but for rounding"])
def test_a_constant_metric_does_not_differ(independent, second):
    table = compared([[0.3] * 20, [second] * 20], independent=independent).table
    assert table[NUMBERS].to_numpy().tolist() == [[0, 0, 0, 1, 1]]


@designs
@pytest.mark.parametrize("missing", [0, 4])
def test_two_different_constants_differ(independent, missing):
    values = [[0.1] * 30, [np.nan] * missing + [0.7] * (30 - missing)]
    row = compared(values, independent=independent).table.iloc[0]
    by_welch = independent and missing
    assert_allclose(row[NUMBERS[:4]].astype(float), [0.6, 0.6, 0.6, 0 if by_welch else 1 / 10_001])


@designs
def test_one_run_has_a_difference_and_no_interval(independent):
    table = compared([[1.0], [3.0]], independent=independent).table
    assert_allclose(table[NUMBERS], [[2, np.nan, np.nan, 1, 1]])


@designs
def test_a_metric_that_a_scenario_lacks_is_not_a_test(independent):
    values = np.random.default_rng(0).normal(size=(3, 20))
    values[1] = np.nan
    table = compared(values, independent=independent).table
    assert table.loc[0, NUMBERS].isna().all()
    assert table.p_adjusted[1] == table.p[1]
    effects = terms(values, scenarios=["level0", "level2", "level4"], independent=independent)
    assert effects.estimate.isna().to_dict() == {
        "scenario[level2]": True,
        "scenario[level4]": False,
    }


@designs
def test_two_level_effects_are_high_minus_low_in_whatever_order_they_were_typed(independent):
    values = np.array([[10.0, 17.0], [1.0, 3.0]])[..., None] + WOBBLE
    table = terms(values, beta=[9, 2], noise_df=[3, "inf"], rho=[0.3], independent=independent)
    assert table.estimate.to_dict() == pytest.approx(
        {"beta": 11.5, "noise_df": 4.5, "beta:noise_df": 5}
    )


def test_named_levels_are_set_against_the_first():
    values = np.array([1.0, 4.0, 0.0])[:, None] + WOBBLE
    table = terms(values, activation="sparse,similarity,scattered")
    assert table.estimate.to_dict() == pytest.approx(
        {"activation[similarity]": 3, "activation[scattered]": -1}
    )


@pytest.mark.parametrize(
    ("key", "typed", "term"),
    [
        ("beta", "1:50", "beta"),
        ("beta", "1,5,10,15", "beta"),
        ("beta", "1,3,5,7,10,15", "beta"),
        ("beta", "0,1,10,100", "beta"),
        ("beta", "101,102,103", "beta"),
        ("beta", "log:0.1:100:13", "log10(beta)"),
        ("beta", "log:1:2:4", "log10(beta)"),
        ("beta", "1,2,5,10,20,50", "log10(beta)"),
        ("beta", "100,10,1", "log10(beta)"),
        ("population", "10:47", "population"),
        ("population", "1:12", "population"),
        ("population", "log:1:1000:13", "log10(population)"),
        ("population", "log:1:1000:30", "log10(population)"),
        ("population", "1,2,4,8", "log10(population)"),
        ("noise_df", "3,5,inf", "1/noise_df"),
    ],
)
def test_the_scale_follows_the_spacing(key, typed, term):
    cells = evocore.plan(**{key: typed}).cell_count
    assert list(terms(np.arange(cells)[:, None] + WOBBLE, **{key: typed}).index) == [term]


def test_slopes_use_the_axis_scale():
    line = np.array([0.0, 2.0, 4.0])[:, None] + WOBBLE
    assert terms(line, beta="1,10,100").estimate["log10(beta)"] == pytest.approx(2)
    assert terms(line, noise_df="inf,8,4").estimate["1/noise_df"] == pytest.approx(16)


@designs
def test_effects_of_constants_and_of_one_run(independent):
    constant = terms(np.full((3, 5), 0.1), rho="0,0.3,1", independent=independent)
    assert constant.iloc[:, 1:].to_numpy().tolist() == [[0, 0, 0, 1, 1, 0]]
    single = terms([[0.0], [1.3], [2.0]], rho="0,0.5,1", independent=independent).iloc[0]
    assert single.estimate == pytest.approx(2)
    # Independent cells show their noise in their scatter, but paired ones share it.
    assert single[["ci_low", "ci_high", "p"]].notna().tolist() == [independent] * 3


def test_a_threshold_is_interpolated_on_the_axis_scale():
    assert crossing([3, 2, 1], 1.5, rho="1,0.5,0").estimate == pytest.approx(0.25)
    assert crossing([1, 2, 3], 2.5, beta="1,100,10000").estimate == pytest.approx(1000)
    tails = crossing([1, 2, 3], 2.5, noise_df="4,8,inf")
    assert tails.ci_low < tails.estimate == pytest.approx(16)
    assert tails.estimate < tails.ci_high
    assert tails.table.direction[0] == "rising"


def test_every_crossing_of_every_curve_has_a_row():
    found = crossing([[0, 2, 0], [0, 0, 0]], 1, beta=[1, 2], rho="0,0.5,1")
    table = found.table[["beta", "status", "direction"]]
    assert table.to_numpy().tolist() == [
        [1, "crosses", "rising"],
        [1, "crosses", "falling"],
        [2, "never", ""],
    ]
    assert_allclose(found.table.estimate, [0.25, 0.75, np.nan])


@pytest.mark.parametrize(
    ("means", "status"),
    [
        ([0, 0.5, 0.99], "near"),
        ([0, 0.5, 1.01], "touches"),
        ([0, 0.5, 0.9], "never"),
        ([np.nan] * 3, "missing"),
    ],
)
def test_a_crossing_within_noise_is_not_claimed(means, status):
    assert crossing(means, 1, rho="0,0.5,1").table.status.tolist() == [status]


def test_a_threshold_from_one_run_has_no_interval():
    found = crossing([0, 1, 2], 0.5, wobble=np.zeros(1), rho="0,0.5,1")
    assert_allclose([found.estimate, found.ci_low, found.ci_high], [0.25, np.nan, np.nan])


def test_two_points_leave_the_whole_segment_open():
    found = crossing([0, 1], 0.3, rho="0,1")
    assert (found.ci_low, found.ci_high) == (0, 1)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda out: evocore.compare("level0", out=out), "two scenarios"),
        (lambda out: evocore.compare("level0", "level2", metrics="fitnes", out=out), "'fitness'"),
        (lambda out: evocore.compare("level0", "level2", metrics=[], out=out), "no metric"),
        (lambda out: evocore.compare(synthetic([[1], [2]], rho=[0, 1]), out=out), "use effects"),
        (lambda out: evocore.compare(synthetic([[1]]), beta=2, out=out), "alone"),
        (lambda out: evocore.effects(synthetic([[1]])), "one setting"),
        (lambda out: evocore.threshold(where="fitness=1", out=out), "needs a range"),
        (lambda out: evocore.threshold(rho="0:1", where="fitness", out=out), "finite number"),
        (lambda out: evocore.threshold(rho="0:1", where="fitness=nan", out=out), "finite number"),
        (lambda out: evocore.threshold(rho="0:1", where="value=1", out=out), "true_value"),
        (lambda out: evocore.threshold(rho="0:1", where="fitness=1", along="ro", out=out), "'rho'"),
    ],
)
def test_a_bad_question_is_refused_before_any_work(ask, words, tmp_path):
    with pytest.raises(evocore.InputError, match=words):
        ask(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_names_stay_text_in_a_notebook():
    result = synthetic(np.eye(2), "compare", {"<b>x": {}, "<i>y": {"beta": 1}})
    page = evocore.compare(result)._repr_html_()
    assert "&lt;b&gt;x" in page and "&lt;i&gt;y" in page
    assert "<b>" not in page and "<i>" not in page


def test_the_factorial_agrees_between_the_command_and_its_folder(tmp_path):
    grid = {"mutation_rate": "0,0.01", "improve_every": "0,20"}
    result = evocore.sweep(preset="level4", runs=8, population=40, out=tmp_path, **grid)
    effects = evocore.effects(tmp_path)
    pd.testing.assert_frame_equal(effects.table, evocore.effects(result).table)
    assert not (tmp_path / "effects.csv").exists()
    effects.save(tmp_path)
    stored = pd.read_csv(tmp_path / "effects.csv")
    assert list(stored) == ["metric", "term", "estimate", *NUMBERS[1:], "r"]
    means = result.runs.groupby("improve_every").fitness.mean()
    row = stored.query("metric == 'fitness' and term == 'improve_every'")
    assert row.estimate.item() == pytest.approx(means[20] - means[0])
    assert any(tmp_path.glob("*.png"))


def test_a_comparison_is_written_and_loaded(tmp_path):
    scenarios = {"=1+1": "level0", "$a_{": "level2"}
    metrics = ["fitness", "lineages", "share_benign"]
    comparison = evocore.compare(scenarios=scenarios, metrics=metrics, runs=20, out=tmp_path)
    stored = pd.read_csv(tmp_path / "comparison.csv")
    assert list(stored) == ["scenario", "metric", *NUMBERS]
    assert stored.difference[0] > 0.2 and np.isnan(stored.difference[2])
    pd.testing.assert_frame_equal(evocore.load(tmp_path).table, comparison.table)
    comparison.save(tmp_path)
    assert any(tmp_path.glob("*.png"))


def test_a_threshold_finds_the_closed_form(tmp_path):
    found = evocore.threshold(rho="0:1", generations=1, where="deceptive_ratio=0.1")
    assert found.ci_low < np.sin(2 * np.pi * 0.15) < found.ci_high < found.ci_low + 0.03
    assert any(found.save(tmp_path).glob("*.png"))
