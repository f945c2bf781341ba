"""The verdicts and the synergy statement follow from the data."""

import numpy as np
import pytest
from scipy import stats

import evocore
from evocore.paper.experiments import FACTORIAL, chosen_levels, plan_reproduction
from evocore.paper.quantities import NoiseSource, Quantity, Readout, extreme
from evocore.paper.synergy import statement
from evocore.paper.verdicts import Claim, Expect, claims_table, judge_conclusion, judge_number
from synthetic import assert_rate, synthetic

PAPER_ERROR = 0.01


def measured(value, runs):
    """A mean whose standard error would be `PAPER_ERROR` at 50 runs."""
    return Quantity(
        value, {NoiseSource(0, 0): np.resize([1, -1], runs) * PAPER_ERROR * np.sqrt(50) / runs}
    )


@pytest.mark.parametrize(
    ("ours", "runs", "decimals", "verdict"),
    [
        (0.518, 5000, 3, "reproduced"),
        (0.528, 5000, 3, "inconclusive"),
        (0.54, 5000, 3, "not reproduced"),
        (0.54, 5000, 1, "reproduced"),
        (0.51, 5000, None, "not reproduced"),
        (0.54, 50, 3, "inconclusive"),
        (0.5, 10, 3, "inconclusive"),
        (0.9, 10, 3, "not reproduced"),
        (0.9, 1, 3, "inconclusive"),
    ],
)
def test_numbers_allow_for_the_papers_error_and_rounding(ours, runs, decimals, verdict):
    assert judge_number(measured(ours, runs), 0.5, decimals, runs) == verdict


@pytest.mark.parametrize(
    ("ours", "runs", "expect", "verdict"),
    [
        (0.005, 5000, Expect.RISE, "holds"),
        (-0.005, 5000, Expect.FALL, "holds"),
        (0.0, 5000, Expect.RISE, "does not hold"),
        (0.003, 2000, Expect.RISE, "inconclusive"),
        (0.0, 50, Expect.RISE, "inconclusive"),
        (0.03, 50, Expect.FALL, "does not hold"),
        (0.02, 5000, Expect.FLAT, "holds"),
        (0.02, 50, Expect.FLAT, "inconclusive"),
        (0.04, 5000, Expect.FLAT, "does not hold"),
        (0.035, 5000, Expect.LITTLE, "holds"),
        (-0.045, 5000, Expect.LITTLE, "does not hold"),
        (0.04, 5000, Expect.KEPT, "holds"),
        (-0.04, 5000, Expect.KEPT, "does not hold"),
        (9.0, 1, Expect.RISE, "inconclusive"),
    ],
)
def test_conclusions(ours, runs, expect, verdict):
    assert judge_conclusion(measured(ours, runs), expect, runs, "fitness") == verdict


def test_a_sound_number_is_reproduced_nineteen_times_in_twenty():
    generator = np.random.default_rng(0)
    draws = generator.normal(0.5, PAPER_ERROR * np.array([0.5, 1]), (2000, 2))
    verdicts = np.array([judge_number(measured(ours, 200), paper, 9, 200) for ours, paper in draws])
    assert_rate(verdicts == "reproduced", 0.95)
    assert_rate(verdicts == "not reproduced", 0.0005)


def test_a_sound_sd_of_skewed_runs_is_hardly_ever_rejected():
    ours, theirs = np.random.default_rng(0).gumbel(size=(2, 2000, 50))
    runs = Readout(synthetic(ours, beta=range(2000), independent=True))
    verdicts = np.array(
        [
            judge_number(runs.sd("fitness", beta=beta), paper, 9, 50, by_ratio=True)
            for beta, paper in enumerate(theirs.std(axis=1, ddof=1))
        ]
    )
    assert (verdicts == "reproduced").mean() > 0.9
    assert (verdicts == "not reproduced").mean() < 0.005


@pytest.mark.parametrize("independent", [False, True])
def test_a_change_has_the_interval_of_its_design(independent):
    values = np.random.default_rng(0).normal(size=(2, 12)) * [[1], [3]]
    runs = Readout(synthetic(values, beta=[1, 2], independent=independent))
    test = (
        stats.ttest_ind(*values[::-1], equal_var=False)
        if independent
        else stats.ttest_rel(*values[::-1])
    )
    ours = runs.change("fitness", "beta", 1, 2).estimate.interval()
    assert ours == pytest.approx(tuple(test.confidence_interval()))


def test_ratios_and_deviations_have_their_known_errors():
    values = np.random.default_rng(0).normal([[6], [3]], 0.5, (2, 20_000))
    runs = Readout(synthetic(values, beta=[1, 2], independent=True))
    top, bottom = runs.means("fitness", "beta")
    error = 0.5 / np.sqrt(20_000)
    assert (top / bottom).estimate[:2] == pytest.approx(
        (2, 2 * error * np.hypot(1 / 6, 1 / 3)), rel=0.02
    )
    assert runs.sd("fitness", beta=1).estimate[:2] == pytest.approx(
        (0.5, error / np.sqrt(2)), rel=0.03
    )


def test_a_range_is_seen_at_the_papers_precision():
    means = [measured(0.0, 5000)] * 2
    assert extreme(means, 1, 1).value == 0
    assert extreme(means, -1, 10).value == pytest.approx(-PAPER_ERROR / np.sqrt(np.pi), rel=0.05)


def synergy(fitness, gain, runs=2000):
    """The statement for a world in which value rises, and deception falls, by `gain`."""
    switches = np.indices((2, 2, 2))
    wobble = np.random.default_rng(0).normal(0, 0.05, (2, 2, 2, runs))
    wobble -= wobble.mean(axis=-1, keepdims=True) * (runs > 1)
    result = synthetic(gain(*switches)[..., None] + wobble, preset="level4", **FACTORIAL)
    columns = result.tables["runs"]
    columns["fitness"] = (fitness(*switches)[..., None] + wobble).ravel()
    columns["deceptive_ratio"] = columns["deceptive_ratio_original"] = -columns["true_value"]
    return " ".join(statement(evocore.effects(result)))


def test_the_statement_names_what_the_data_need():
    two = synergy(lambda m, d, i: 0.1 * (m - i), lambda m, d, i: 0.1 * i)
    assert (
        "It needs mutation and the improving evaluator. It does not need the dynamic test." in two
    )
    assert "mutation raises fitness by 0.1, and has no clear effect on true value" in two
    assert "simply add up" in two
    three = synergy(lambda m, d, i: 0 * m, lambda m, d, i: 0.2 * m * d * i)
    assert "It needs mutation, the dynamic test and the improving evaluator." in three
    assert "all three (true value +0.2, deceptive ratio −0.2)" in three
    assert "depends on the dynamic test: +0 without it, and +0.1 with it" in three
    assert "no combination gives" in synergy(lambda m, d, i: 0 * m, lambda m, d, i: 0 * m)


def test_the_statement_admits_too_few_runs():
    assert "cannot tell whether it needs" in synergy(
        lambda m, d, i: m, lambda m, d, i: m * d * i, 6
    )
    assert "One run" in synergy(lambda m, d, i: m, lambda m, d, i: i, 1)


def test_the_papers_experiments_are_independent_and_heat_maps_get_half_the_runs():
    experiments = plan_reproduction(runs=200)
    assert [name for name, each in experiments.items() if not each.sampling.independent] == [
        "level3-linkage",
        "factorial",
    ]
    assert [experiments[name].sampling.runs for name in ("level1-grid", "level4")] == [100, 200]
    assert list(plan_reproduction(level=3)) == ["level3-beta", "level3-questions", "level3-linkage"]
    assert chosen_levels("4, 0") == chosen_levels([0, 4, 4]) == (0, 4)


@pytest.mark.parametrize(
    "keywords",
    [{"level": 5}, {"level": ""}, {"runs": 0}, {"runs": 10**9}, {"seed": -1}, {"threads": 0}],
)
def test_bad_input_writes_nothing(keywords, tmp_path):
    with pytest.raises(evocore.InputError, match=next(iter(keywords))):
        evocore.reproduce(tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


def test_the_reports_intervals_stop_at_the_limits_of_their_quantity():
    runs = Readout(synthetic([[0, 0, 1], [1, 0, 1]], rho="0,1"))
    mean, sd = runs.mean("deceptive_ratio", rho=0), runs.sd("deceptive_ratio", rho=0)
    change = runs.change("deceptive_ratio", "rho", 0, 1)
    unlimited = runs.mean("fitness", rho=0)
    claims = [
        Claim("4.1", "", "deceptive_ratio", 0.2, each) for each in (mean, change, sd, unlimited)
    ]
    table = claims_table(claims, 2)
    assert list(table["ci_low"][:3]) == [0, -1, 0] and list(table["ci_high"][:2]) == [1, 1]
    assert table["ci_low"][3] < -1 and table["ci_high"][2] > 1
