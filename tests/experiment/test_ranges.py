"""The syntax of values, lists and ranges."""

from contextlib import suppress
from decimal import Decimal
from math import inf

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evocore
from evocore.experiment.ranges import parse

quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)
decimals = st.decimals(-1000, 1000, places=3)


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("beta", "1,5,10", (1, 5, 10)),
        ("beta", " 1, 5 ,10, ", (1, 5, 10)),
        ("population", "100,200,1000", (100, 200, 1000)),
        ("beta", "5,1,5", (5, 1)),
        ("activation", "sparse, Similarity", ("sparse", "similarity")),
        ("rho", "0.4:0.6:0.05", (0.4, 0.45, 0.5, 0.55, 0.6)),
        ("rho", "0:1:0.3", (0, 0.3, 0.6, 0.9)),
        ("rho", "1:0:-0.5", (1, 0.5, 0)),
        ("beta", "1:50", tuple(range(1, 51))),
        ("rho", "0:1", tuple(i / 10 for i in range(11))),
        ("rho", "-1:1", tuple(i / 5 for i in range(-5, 6))),
        ("rho", "0:0.53", tuple(i * 53 / 1000 for i in range(11))),
        ("beta", "5:5:1", (5,)),
        ("beta", "5:5", (5,)),
        ("beta", "0,1:3:1", (0, 1, 2, 3)),
        ("beta", "log:0.1:100:4", (0.1, 1, 10, 100)),
        ("population", "1:4", (1, 2, 3, 4)),
        ("population", "log:10:1e4:4", (10, 100, 1000, 10_000)),
        ("population", "1e6", 10**6),
        ("population", "1_000_000", 10**6),
        ("population", 1e6, 10**6),
        ("population", range(1, 4), (1, 2, 3)),
        ("population", np.int32(7), 7),
        ("seed", str(2**63 - 1), 2**63 - 1),
        ("rho", np.array([0, 0.5]), (0, 0.5)),
        ("rho", pd.Series([0, 0.5]), (0, 0.5)),
        ("noise_df", "3,off", (3, inf)),
        ("independent", np.True_, True),
    ],
)
def test_meaning(key, typed, meant):
    assert parse(key, typed) == meant


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        *(("beta", text) for text in ("", ",", "1:", ":", "1:2:3:4", "a:b", "0:inf", "0:nan")),
        *(("beta", text) for text in ("0:10:0", "5:5:0", "0:10:-1", "0:1:1e-200", "1e999999999:1")),
        *(("beta", text) for text in ("log:0:1:5", "log:1:10", "log:1:10:2.5", "log:1:2:1e9")),
        *(("population", typed) for typed in ("2.5", "1:10:0.5", "1e999", True, [], {"a": 1})),
        ("beta", range(10**30)),
        ("beta", b"5"),
        ("beta", "1.000,5.x"),
        ("activation", 3),
    ],
)
def test_refusal_names_the_parameter(key, typed):
    with pytest.raises(evocore.InputError, match=key):
        parse(key, typed)


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("0:0.1:1", "0:1:0.1"),
        ("1:1:50", "1:50:1"),
        ("10:10:100", "10:100:10"),
        ("0-1", "0:1"),
        ("-1..1", "-1:1"),
        (pd.DataFrame({"value": [1]}), "beliefs_file"),
    ],
)
def test_a_habit_is_refused_with_what_to_write(typed, hint):
    with pytest.raises(evocore.InputError, match=hint):
        parse("mu_a", typed)


@pytest.mark.parametrize(
    "typed", ["1:4e6:1", "log:1:10:4e6", range(4_000_000), np.zeros(4_000_000)]
)
def test_a_grid_past_the_limit_is_refused_before_its_values_are_listed(typed, monkeypatch):
    monkeypatch.delattr("evocore.experiment.ranges.parse")
    with pytest.raises(evocore.InputError, match=r"44,000,000 cells \(4,000,000 beta × 11 rho\)"):
        evocore.plan(beta=typed, rho="0:1")


@pytest.mark.parametrize("typed", ["1,000", "10,000", "1,000,000", "2,500,000"])
def test_thousands_separators_are_not_read_as_a_list(typed):
    with pytest.raises(evocore.InputError, match=typed.replace(",", "_")):
        parse("improve_every", typed)


@quick
@given(decimals, st.decimals("0.001", 50, places=3), st.integers(1, 60), st.booleans())
def test_steps_are_exact_decimals(start, step, count, past):
    stop = start + count * step + past * step / 2
    assert parse("mu_a", f"{start}:{stop}:{step}") == tuple(
        float(start + i * step) for i in range(count + 1)
    )


@quick
@given(decimals, st.decimals("0.001", 1000, places=3) | st.integers(1, 120).map(Decimal))
def test_two_ends_give_the_largest_round_step(start, span):
    steps = [digit * Decimal(10) ** power for power in range(-6, 4) for digit in (1, 2, 5)]
    fitting = [step for step in steps if span % step == 0 and 10 <= span / step <= 50]
    step = max(fitting, default=span / 10)
    assert parse("mu_a", f"{start}:{start + span}") == tuple(
        float(start + i * step) for i in range(int(span / step) + 1)
    )


@quick
@given(st.integers(1, 10**6), st.integers(1, 3000))
def test_whole_ranges_are_distinct_integers_with_both_ends(start, span):
    values = parse("population", f"{start}:{start + span}")
    assert (values[0], values[-1]) == (start, start + span)
    assert min(span + 1, 11) <= len(values) <= 51
    assert all(type(each) is int for each in values) and min(np.diff(values)) > 0


@quick
@given(st.decimals("0.001", 10, places=3), st.integers(2, 10**4), st.integers(2, 40))
def test_log_ranges_have_equal_ratios(start, factor, count):
    values = parse("beta", f"log:{start}:{start * factor}:{count}")
    assert (values[0], values[-1]) == (float(start), float(start * factor))
    np.testing.assert_allclose(values, np.geomspace(values[0], values[-1], count), rtol=1e-11)


def test_a_log_range_has_the_digits_of_correctly_rounded_powers():
    """These do not depend on the machine. A few of so many values lie next to a rounding tie."""
    powers = (Decimal(50) ** Decimal(i / 4000) for i in range(4001))
    expected = tuple(float(f"{float(power):.12g}") for power in powers)
    assert evocore.plan(beta="log:1:50:4001").axes["beta"] == expected


@quick
@given(
    st.sampled_from(["beta", "population", "noise_df", "runs", "activation", "independent"]),
    st.lists(st.sampled_from([*"0123:,.-e_ ", "log:", "inf", "nan", "snan", "off"]), max_size=7),
)
def test_any_text_is_understood_or_refused(key, pieces):
    with suppress(evocore.InputError):
        assert evocore.plan("sweep", **{key: "".join(pieces)}).run_count >= 1
