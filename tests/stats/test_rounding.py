"""The engine's rounding is never a finding, and a small real difference still is."""

import numpy as np
import pytest

import evocore
from synthetic import synthetic

NUMBERS = ["ci_low", "ci_high", "p"]


def test_one_model_under_both_scorers_does_not_differ():
    """Signals three times as wide are summed in double precision, and the others in 32 bits."""
    scenarios = ({"sigma_a": 1}, {"sigma_a": 3})
    setting = {"generations": 1, "runs": 300}
    comparison = evocore.compare(*scenarios, **setting, metrics="tested_value")
    first, second = comparison.runs["tested_value"].to_numpy().reshape(2, -1)
    assert (first != second).any()
    assert comparison.table.loc[0, ["difference", "p"]].tolist() == [0, 1]
    effects = evocore.effects(comparison, metrics="tested_value")
    assert effects.table.loc[0, ["estimate", "p"]].tolist() == [0, 1]


@pytest.mark.parametrize(("shift", "found"), [(1e-8, 0), (1e-5, 1e-5)])
def test_a_steady_shift_counts_from_a_millionth_of_the_spread(shift, found):
    runs = np.random.default_rng(0).standard_normal(100)
    result = synthetic([runs, runs + shift], "compare", [{"beta": 1}, {"beta": 2}])
    difference = evocore.compare(result, metrics="fitness").table["difference"][0]
    effect = evocore.effects(result, metrics="fitness").table["estimate"][0]
    assert [difference, effect] == pytest.approx([found, found], abs=1e-12)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("unit", [1e-100, 1e100, 1e307])
def test_a_slope_does_not_depend_on_the_size_of_its_axis(unit, independent):
    runs = np.random.default_rng(0).standard_normal((3, 10)) + np.arange(3)[:, None]
    plain, scaled = (
        evocore.effects(synthetic(runs, beta=[0, step, 2 * step], independent=independent))
        .table[["estimate", *NUMBERS, "r"]]
        .to_numpy()
        for step in (1, unit)
    )
    np.testing.assert_allclose(scaled[0] * [unit, unit, unit, 1, 1], plain[0])
