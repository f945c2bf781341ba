"""The paper's metrics, and the ways in which its claims measure them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evocore import Quantity, Result, metrics

FITNESS = "fitness"
TESTED = "tested_value"
VALUE = "true_value"
DECEPTIVE = "deceptive_ratio"
FIXATION = "fixation_generation"
HARMFUL = "harmful_ratio"
PUBLISHED = (FITNESS, TESTED, DECEPTIVE)
"""The three metrics of the paper's figures and tests."""


def words(metric: str) -> str:
    """Name a metric within a sentence."""
    return metrics.metric(metric).label.lower()


def columns(name: str, quantity: Quantity) -> dict[str, Any]:
    """Give a quantity and its interval as cells of a table's row."""
    low, high = quantity.interval()
    return {name: quantity.value, f"{name}_ci_low": low, f"{name}_ci_high": high}


def means(runs: Result, metric: str, factor: str) -> list[Quantity]:
    """Measure the mean at each level of a factor."""
    return [runs.mean(metric, **{factor: level}) for level in runs.runs[factor].unique().tolist()]


def change(runs: Result, metric: str, factor: str, start: Any, end: Any, **levels: Any) -> Quantity:
    """Measure the mean at the level `end` of a factor, minus that at `start`."""
    before, after = (runs.mean(metric, **levels, **{factor: level}) for level in (start, end))
    return after - before


def average(quantities: Sequence[Quantity]) -> Quantity:
    return sum(quantities[1:], quantities[0]) / len(quantities)


def weakest(quantities: Iterable[Quantity]) -> Quantity:
    """Pick the quantity that is least clearly positive: if it is positive, all are."""
    return min(quantities, key=lambda quantity: np.fmin(quantity.interval()[0], quantity.value))


def extreme(means: Sequence[Quantity], sign: int, error_ratio: float) -> Quantity:
    """Predict the highest (sign 1) or lowest (-1) mean, were errors `error_ratio` times as large.

    The highest of several noisy means lies above the highest true one, so a published range can
    only be set against means that are as noisy.
    """
    values, errors = np.array([(sign * mean.value, mean.error) for mean in means]).T
    extra = np.nan_to_num(errors) * np.sqrt(max(error_ratio**2 - 1, 0))
    draws = values + extra * np.random.default_rng(0).normal(size=(10_000, len(means)))
    bias = float((draws.max(axis=1) - values.max()).mean())
    return means[int(values.argmax())] + sign * bias
