"""The scale on which a numeric axis is regressed, interpolated and drawn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evocore.experiment.factors import Factor, from_grid
from evocore.parameters import off_value
from evocore.stats.intervals import Floats

_CROWDED = 0.015
"""Points closer than this share of an axis overlap."""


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


def scale_of(factor: Factor) -> Scale:
    """The scale of a factor's amounts, which are all its levels but one that means off."""
    values = factor.array[factor.on].astype(float)
    if factor.scale == "reciprocal":
        return Scale(f"1/{factor.name}", _reciprocal(values), _reciprocal, _reciprocal)
    if factor.scale == "log":
        return _logarithmic(factor.name, values)
    return Scale(factor.name, values, np.asarray, np.asarray)


def scale_of_levels(levels: Sequence[float]) -> Scale:
    """The scale that a factor with just these levels would have."""
    return scale_of(from_grid({"": levels})[""])


def curve_scale(levels: Sequence[float]) -> Scale:
    """The scale of a plot's axis. No estimate depends on it.

    It is that of a slope, unless levels such as 0, 0.001, 0.01, 0.1 would crowd together on it.
    """
    scale = scale_of_levels(levels)
    if scale.term or len(levels) < 3 or _closest(scale.positions) > _CROWDED:
        return scale
    spread = _logarithmic("", scale.positions)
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
