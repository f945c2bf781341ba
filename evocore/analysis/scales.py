"""The scale on which a numeric axis is regressed and interpolated."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evocore.analysis.intervals import Floats


class Scale(NamedTuple):
    term: str
    positions: Floats
    back: Callable[[Floats], Floats]
    """From positions to values of the parameter."""


def is_numeric(levels: Sequence[Any]) -> bool:
    return not isinstance(levels[0], str)


def scale_of(name: str, levels: Sequence[float]) -> Scale:
    """Reciprocal if a level is infinite, logarithmic if the levels are log-spaced, else linear."""
    values = np.array(levels, float)
    if np.isinf(values).any():
        return Scale(f"1/{name}", _reciprocal(values), _reciprocal)
    if _log_spaced(np.sort(values), whole=isinstance(levels[0], int)):
        return Scale(f"log10({name})", np.log10(values), lambda positions: 10.0**positions)
    return Scale(name, values, lambda positions: positions)


def _reciprocal(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 1 / values


def _log_spaced(values: Floats, whole: bool) -> bool:
    """True for 1, 10, 100, and also for 1, 3, 10, 30 or for a log range rounded to integers."""
    if len(values) < 3 or values[0] <= 0:
        return False
    ratios, steps = np.diff(np.log(values)), np.diff(values)
    if whole and steps[-1] > 2 * steps[0]:
        # Rounding distorts the ratios of small integers, so judge by those where it cannot.
        clear = ratios[steps > 5]
        ratios = clear if len(clear) > 1 else ratios
    return bool(_unevenness(ratios) < min(1.5, _unevenness(steps) ** 0.5))


def _unevenness(steps: Floats) -> float:
    return float(steps.max() / steps.min())
