"""The scale on which a numeric axis is regressed, interpolated and drawn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.parameters import off_value
from evocore.stats.intervals import Floats

_CROWDED = 0.015
"""Points closer than this share of an axis overlap."""
_FEW = 6
"""So few distinct values were chosen, not sampled."""


class Scale(NamedTuple):
    term: str
    positions: Floats
    forth: Callable[[Floats], Floats]
    """From values of the parameter to positions."""
    back: Callable[[Floats], Floats]
    """From positions to values of the parameter."""
    linear_within: float | None = None
    """For a logarithmic scale, up to which size it is linear so as to pass through 0."""


def is_numeric(levels: Sequence[Any]) -> bool:
    return not isinstance(levels[0], str)


def switched_on(name: str, levels: Sequence[Any]) -> list[int]:
    """Which levels are amounts: all but one that stands for "off"."""
    off = off_value(name)
    return [place for place, level in enumerate(levels) if level != off]


def scale_of(name: str, levels: Sequence[float]) -> Scale:
    """Reciprocal if a level is infinite, logarithmic if the levels are log-spaced, else linear."""
    values = np.array(levels, float)
    if np.isinf(values).any():
        return Scale(f"1/{name}", _reciprocal(values), _reciprocal, _reciprocal)
    if _log_spaced(np.sort(values), whole=isinstance(levels[0], int)):
        return _logarithmic(name, values)
    return Scale(name, values, np.asarray, np.asarray)


def sample_scale(name: str, values: NDArray[Any]) -> Scale:
    """As `scale_of`, for sampled values: logarithmic if they are spread evenly in the logarithm."""
    levels, values = np.unique(values), values.astype(float)
    if len(levels) <= _FEW or np.isinf(levels).any():
        scale = scale_of(name, levels.tolist())
        return scale._replace(positions=scale.forth(values))
    low, high = levels[0], levels[-1]
    if low > 0 and high >= 4 * low:
        # The log-likelihood of a log-uniform sample over that of a uniform one.
        odds = np.log((high - low) / np.log(high / low) / values).sum()
        if odds > 1:
            return _logarithmic(name, values)
    return Scale(name, values, np.asarray, np.asarray)


def curve_scale(name: str, levels: Sequence[float]) -> Scale:
    """The scale of a plot's axis. No estimate depends on it.

    It is that of a slope, unless levels such as 0, 0.001, 0.01, 0.1 would crowd together on it.
    """
    scale = scale_of(name, levels)
    if scale.term != name or len(levels) < 3 or _closest(scale.positions) > _CROWDED:
        return scale
    spread = _logarithmic(name, scale.positions)
    return spread if _closest(spread.positions) > 3 * _closest(scale.positions) else scale


def _logarithmic(name: str, values: Floats) -> Scale:
    if values.min() > 0:
        return Scale(
            f"log10({name})", np.log10(values), np.log10, lambda positions: 10.0**positions, 0
        )
    # The step from 0 to the nearest level is as long as a decade.
    least = float(abs(values[values != 0]).min())

    def forth(given: Floats) -> Floats:
        beyond = np.log10(np.maximum(abs(given), least)) - np.log10(least)
        return np.asarray(given.clip(-least, least) / least + np.sign(given) * beyond)

    def back(positions: Floats) -> Floats:
        beyond = 10.0 ** (np.maximum(abs(positions) - 1, 0) + np.log10(least))
        return np.asarray(positions.clip(-1, 1) * beyond)

    term = f"log10({name}), and in {name} within {least:g} of 0"
    return Scale(term, forth(values), forth, back, least)


def _closest(positions: Floats) -> float:
    """The smallest gap, as a share of the whole range."""
    return float(np.diff(np.sort(positions)).min() / np.ptp(positions))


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
    return float(steps.max()) / float(steps.min()) if steps.min() > 0 else np.inf
