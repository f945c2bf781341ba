"""Where a parameter's levels lie along an axis, and the ticks that name them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike, NDArray

from evocore.figures.canvas import level, short
from evocore.stats.regression import Scale, curve_scale, scale_of_levels, switched_on

MOST_TICKS = 7
MOST_LETTERS = 32
"""What fits along a panel's x axis."""
_LARGEST = 1e100
"""Beyond this or its reciprocal, matplotlib's margins and ticks can leave the floats."""


class Ruler:
    """The levels of a parameter: numbers in rising order or names as they came, and "off" last."""

    def __init__(self, given: ArrayLike, key: str = "") -> None:
        levels = np.asarray(given)
        self.key, self.named = key, levels.dtype.kind not in "iuf"
        on = np.array(switched_on(key, levels.tolist()), int)
        if not self.named:
            on = on[np.argsort(levels[on])]
        self.order = np.concatenate([on, np.setdiff1d(np.arange(len(levels)), on)])
        self.levels = (levels.astype(str) if self.named else levels)[self.order]
        self.on = self.levels[: len(on)]
        self.has_off = len(on) < len(levels)
        self.to_scale = not self.named and len(on) > self.has_off and _drawable(self.on)
        """Whether a curve's levels lie at their values. Otherwise they lie at 0, 1, 2 and so on."""

    def along_curve(self, ax: Axes, scale: Scale | None = None) -> NDArray[Any]:
        """Scale and label the x axis, and give each level's place on it."""
        if not self.to_scale:
            self._tick_levels(ax.xaxis)
            ax.set_xlim(-0.5, len(self.levels) - 0.5)
            return np.arange(len(self.levels))
        linear_within = (scale or curve_scale(self.on.tolist())).linear_within
        if linear_within:
            ax.set_xscale("symlog", linthresh=linear_within, linscale=0.9)
            ax.xaxis.set_minor_locator(NullLocator())
            _tick_ratios(ax.xaxis, self.on)
        elif linear_within == 0 and self.on[-1] >= 10 * self.on[0]:
            ax.set_xscale("log")
            _tick_ratios(ax.xaxis, self.on)
        else:
            _tick_roundly(ax.xaxis, self.on)
        return np.append(self.on, self._set_off_apart(ax)) if self.has_off else self.on

    def place(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where values between the levels lie along a curve."""
        if self.to_scale:
            return values
        scale, places = scale_of_levels(self.on.tolist()), np.arange(len(self.on))
        order = np.argsort(scale.positions)
        return np.interp(scale.forth(values), scale.positions[order], places[order])

    def steps(self) -> int:
        """Pieces for each segment of a curve that is straight on the scale of a slope."""
        levels = self.on.tolist()
        bends = self.to_scale and curve_scale(levels).term != scale_of_levels(levels).term
        return 200 if bends else 1

    def along_cells(self, axis: Axis) -> tuple[NDArray[Any], float]:
        """Label an axis of a heat map, and give the cells' centres and half their width.

        Even levels keep their values, for overlays.
        """
        levels = self.levels
        gaps = np.diff(levels) if self.to_scale and not self.has_off else np.zeros(0)
        if not (len(gaps) and np.allclose(gaps, gaps[0], atol=0)):
            self._tick_levels(axis)
            return np.arange(len(levels)), 0.5
        if len(levels) <= MOST_TICKS:
            axis.set_ticks(levels, [level(each) for each in levels])
        else:
            _tick_roundly(axis, levels)
        return levels, gaps[0] / 2

    def _set_off_apart(self, ax: Axes) -> float:
        """Give "off" a place and a tick beyond the largest level."""
        low, high, scale = self.on[0], self.on[-1], ax.xaxis.get_transform()
        start, stop = scale.transform(np.array([low, high], float))
        place = float(scale.inverted().transform(np.array([stop + (stop - start) / 4]))[0])
        if ax.get_xscale() == "linear":
            ticks = np.asarray(ax.xaxis.get_major_locator().tick_values(low, high))
        else:
            ticks = ax.get_xticks()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        texts = [level(round(each)) for each in ticks]
        ax.set_xticks([*ticks, place], [*texts, level(self.levels[-1], self.key)])
        ax.xaxis.set_minor_locator(NullLocator())
        return place

    def _tick_levels(self, axis: Axis) -> None:
        """Name the levels that lie at 0, 1, 2 and so on, or as many as there is room for."""
        count = len(self.levels)
        stride = -(-count // (16 if self.named else MOST_TICKS + 1))
        places = np.arange((count - 1) % stride if self.has_off else 0, count, stride)
        texts = [short(level(each, self.key)) for each in self.levels[places]]
        crowded = axis is axis.axes.xaxis and _crowded(texts)
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(places, texts, **(slant if crowded else {}))


def _drawable(levels: NDArray[Any]) -> bool:
    sizes = abs(levels[levels != 0])
    return bool(((sizes < _LARGEST) & (sizes > 1 / _LARGEST)).all())


def _tick_roundly(axis: Axis, levels: NDArray[Any]) -> None:
    whole = levels.dtype.kind in "iu"
    bins = 6 if len(level(levels[-1])) < 5 else 4
    axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole))


def _tick_ratios(axis: Axis, levels: NDArray[Any]) -> None:
    """Label a log axis at its levels if they are round, or else as finely as there is room for."""
    sizes = abs(levels[levels != 0])
    decades = np.arange(np.floor(np.log10(sizes.min())), np.log10(sizes.max()) + 1)
    choices = [np.outer(10**decades, steps).ravel() for steps in ((1, 2, 5), (1, 3), (1,))]
    choices = [each[each > 0.999 * sizes.min()] for each in choices]
    choices = [np.concatenate([-each[::-1], [0], each]) for each in choices]
    if all(float(f"{each:.2g}") == each for each in levels):
        choices.insert(0, levels)
    if levels[0] <= 0:
        # matplotlib thins out the decades of a plain log axis by itself, but not those around 0.
        for stride in range(2, len(decades) + 1):
            some = 10 ** decades[decades < np.log10(sizes.max()) + 0.001][::-stride]
            choices.append(np.concatenate([-some, [0], some[::-1]]))
    low, high = levels[0] - 0.001 * abs(levels[0]), levels[-1] + 0.001 * abs(levels[-1])
    for choice in choices:
        ticks = [float(f"{each:.2g}") for each in choice if low <= each <= high]
        texts = [level(int(each) if each.is_integer() else each) for each in ticks]
        if len(ticks) > 1 and not _crowded([text for text in texts if text != "0"]):
            axis.set_ticks(ticks, texts)
            break
    axis.set_minor_formatter(NullFormatter())


def _crowded(texts: list[str]) -> bool:
    return len(texts) * (max(map(len, texts)) + 1) > MOST_LETTERS
