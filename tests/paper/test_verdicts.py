"""The verdicts and the synergy statement follow from the data."""

from functools import cache

import numpy as np
import pytest

import evocore
from evocore.paper.experiments import FACTORIAL, LEVELS, chosen_levels, plan_experiments
from evocore.paper.measures import extreme
from evocore.paper.synergy import statement
from evocore.paper.verdicts import Expect, judge_conclusion, judge_number
from synthetic import assert_rate, synthetic

PAPER_ERROR = 0.01


@cache
def centred(runs):
    spread = PAPER_ERROR * np.sqrt(50 * (runs - 1) / runs)
    return synthetic(np.resize([spread, -spread], runs)).mean("fitness")


def measured(value, runs):
    """A mean whose standard error would be `PAPER_ERROR` at 50 runs."""
    return centred(runs) + value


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
    runs = synthetic(ours, beta=range(2000))
    verdicts = np.array(
        [
            judge_number(runs.sd("fitness", beta=beta), paper, 9, 50, by_ratio=True)
            for beta, paper in enumerate(theirs.std(axis=1, ddof=1))
        ]
    )
    assert (verdicts == "reproduced").mean() > 0.9
    assert (verdicts == "not reproduced").mean() < 0.005


def test_a_range_is_seen_at_the_papers_precision():
    means = [measured(0.0, 5000)] * 2
    assert extreme(means, 1, 1).value == means[0].value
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
    experiments = plan_experiments(LEVELS, runs=200, seed=0)
    assert [name for name, each in experiments.items() if not each.sampling.independent] == [
        "level3-linkage",
        "factorial",
    ]
    assert [experiments[name].sampling.runs for name in ("level1-grid", "level4")] == [100, 200]
    assert list(plan_experiments([3], 50, 0)) == [
        "level3-beta",
        "level3-questions",
        "level3-linkage",
    ]
    assert chosen_levels("4, 0") == chosen_levels([0, 4, 4]) == (0, 4)


@pytest.mark.parametrize(
    "keywords",
    [{"level": 5}, {"level": ""}, {"runs": 0}, {"runs": 10**9}, {"seed": -1}, {"threads": 0}],
)
def test_bad_input_writes_nothing(keywords, tmp_path):
    with pytest.raises(evocore.InputError, match=next(iter(keywords))):
        evocore.reproduce(tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()
