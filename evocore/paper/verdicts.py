"""The rules that turn a claim and our runs into a verdict."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from evocore import Quantity
from evocore.paper.experiments import PAPER_RUNS

REPRODUCED, DIFFERS = "reproduced", "not reproduced"
HOLDS, FAILS = "holds", "does not hold"
INCONCLUSIVE = "inconclusive"

ALPHA = 0.05
STRICT_ALPHA = 0.0005
"""Keeps the chance of one false "not reproduced" among 100 numbers below 5%."""
DETECTABLE = 3
"""Standard errors of an effect that the paper's runs would detect about 85% of the time."""
LITTLE = {"fitness": 0.04, "true_value": 0.053, "deceptive_ratio": 0.024}
"""The ranges that the paper's section 4.1 itself calls minimal variation, or little effect."""

RULES = {
    "number": (
        f"The paper's standard error is taken as ours scaled to its {PAPER_RUNS} runs, and is "
        "combined with ours; SDs are compared by their ratio. After allowing for the paper's "
        "rounding, a number is "
        f"“{REPRODUCED}” if the gap passes a two-sided t-test at {ALPHA:.0%} and we made at least "
        f"{PAPER_RUNS} runs, and “{DIFFERS}” if the gap fails at {STRICT_ALPHA:.2%}. Otherwise it "
        f"is “{INCONCLUSIVE}”, as up to one sound number in twenty will be by chance."
    ),
    "conclusion": (
        f"A rise or fall “{HOLDS}” if our 95% interval lies wholly on the claimed side of 0. "
        f"Failing that, it “{FAILS}” if the interval rules out an effect of even half the "
        f"standard error of {PAPER_RUNS} independent runs. A claim of no change, or of no loss, "
        f"holds if the interval stays within {DETECTABLE} such errors of 0, which those runs can "
        "reliably detect, and does not hold if it lies wholly beyond. A claim of little effect "
        "is judged alike, with the range that the paper itself calls little in its section 4.1 as "
        f"the margin. Anything else is “{INCONCLUSIVE}”."
    ),
}


class Expect(Enum):
    """What a conclusion says of a quantity."""

    RISE = "> 0"
    FALL = "< 0"
    FLAT = "≈ 0"
    KEPT = "≥ 0"
    LITTLE = "within ±{}"


class Claim(NamedTuple):
    """A statement of the paper, and our measurement of it."""

    section: str
    text: str
    metric: str
    paper: float | Expect
    """A published number, or the direction of a conclusion."""
    ours: Quantity
    decimals: int | None = 3
    """Digits to which the paper rounds a measured number. None for one that it states as exact."""
    by_ratio: bool = False
    """Its error grows with its size, as that of an SD does."""


def error_ratio(runs: int) -> float:
    """Return how many times as large the paper's standard errors are as ours."""
    return float(np.sqrt(runs / PAPER_RUNS))


def judge_number(
    ours: Quantity, paper: float, decimals: int | None, runs: int, by_ratio: bool = False
) -> str:
    """Give the verdict on a published number. `RULES` has the rule, and `Claim` the arguments."""
    value, error, df = ours.value, ours.error, ours.df
    rounding = 1e-9 if decimals is None else 0.5 / 10**decimals
    nearest = np.clip(value, paper - rounding, paper + rounding)
    gap = abs(value - nearest)
    if by_ratio and value > 0:
        # An SD's error rests on squared deviations, whose kurtosis of 15 leaves 2/14 of the df.
        gap, df = abs(value * np.log(value / nearest)), df / 7
    combined = error if decimals is None else error * np.hypot(1, error_ratio(runs))
    usual, strict = stdtrit(df, 1 - np.array([ALPHA, STRICT_ALPHA]) / 2) * combined
    if gap > strict:
        return DIFFERS
    return REPRODUCED if gap <= usual and runs >= PAPER_RUNS else INCONCLUSIVE


def judge_conclusion(
    ours: Quantity, expect: Expect, runs: int, metric: str, slight: float = 0.5
) -> str:
    """Give the verdict on a conclusion. `RULES` has the rule.

    A rise or fall fails if it is surely below `slight` of the paper's standard errors.
    """
    low, high = (-ours if expect is Expect.FALL else ours).interval()
    paper_error = ours.unpaired_error * error_ratio(runs)
    margin = LITTLE[metric] if expect is Expect.LITTLE else DETECTABLE * paper_error
    if expect in (Expect.FLAT, Expect.LITTLE):
        holds, fails = -margin <= low and high <= margin, high < -margin or low > margin
    elif expect is Expect.KEPT:
        holds, fails = low >= -margin, high < -margin
    else:
        holds, fails = low > 0, high <= paper_error * slight
    return HOLDS if holds else FAILS if fails else INCONCLUSIVE


def claims_table(claims: Iterable[Claim], runs: int) -> pd.DataFrame:
    """Judge the published numbers, then the conclusions, each in the paper's order."""
    rows = [_row(claim, runs) for claim in claims]
    rows.sort(key=lambda row: (row["question"] != "number", row["section"].replace("abstract", "")))
    return pd.DataFrame(rows)


def _row(claim: Claim, runs: int) -> dict[str, Any]:
    low, high = claim.ours.interval()
    paper: float | str
    if isinstance(claim.paper, Expect):
        question, paper = "conclusion", claim.paper.value.format(LITTLE.get(claim.metric))
        verdict = judge_conclusion(claim.ours, claim.paper, runs, claim.metric)
    else:
        question, paper = "number", claim.paper
        verdict = judge_number(claim.ours, claim.paper, claim.decimals, runs, claim.by_ratio)
    return {
        "claim": claim.text,
        "paper": paper,
        "ours": claim.ours.value,
        "ci_low": low,
        "ci_high": high,
        "verdict": verdict,
        "question": question,
        "metric": claim.metric,
        "section": claim.section,
    }
