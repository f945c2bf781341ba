"""The marks that every plot is made of: curves, intervals and heat maps."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import ArrayLike, NDArray

from evocore.analysis.scales import scale_of
from evocore.figures.canvas import COLOURS, colour, level, plain, short

MARKERS = "osD^vPX*"
DASHES = ("-", "--", "-.", ":")
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.8, "zorder": 1}
MOST_TICKS = 7
MOST_LETTERS = 32
"""What fits along a panel's x axis."""
NOISE_SPAN = 6
"""Means that differ only by chance lie within this many half-widths of a 95% interval."""


class ColourScale(NamedTuple):
    low: float
    high: float
    diverging: bool = False

    @classmethod
    def of(cls, values: ArrayLike, margins: ArrayLike = (), signed: bool = False) -> "ColourScale":
        """A scale from zero, or centred on it, unless that would hide real differences.

        A scale over the values' own range would paint mere noise in all its colours.
        """
        known, noise = (each[np.isfinite(each)] for each in map(np.asarray, (values, margins)))
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        reach = max(-low, high) or 1.0
        if NOISE_SPAN * (np.median(noise) if noise.size else 0) < high - low < reach / 2:
            return cls(low, high)
        return cls(-reach, reach, True) if signed else cls(min(low, 0.0), reach)


def curve(
    ax: Axes,
    x: ArrayLike,
    mean: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    *,
    name: str | None = None,
    series: int = 0,
    color: Any = None,
    offset: float = 0.0,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> None:
    """A line with a band. Named levels get error bars, shifted by `offset` of their spacing."""
    levels, order = _sorted(x)
    named = levels.dtype.kind == "U"
    numeric = not named and np.isfinite(levels).all()
    places = levels if numeric else np.arange(len(levels)) + offset * named
    color = colour(series) if color is None else color
    ax.plot(
        places,
        np.asarray(mean, float)[order],
        color=color,
        marker=MARKERS[series % len(MARKERS)] if named or len(levels) <= 25 else "",
        markersize=5 if named else 3.5,
        linestyle="" if named else DASHES[series // len(COLOURS) % len(DASHES)],
        linewidth=1.4,
        label=name and short(name),
    )
    if low is not None and high is not None:
        ends = np.asarray(low, float)[order], np.asarray(high, float)[order]
        if named or len(levels) == 1:
            ax.vlines(places, *ends, color=color, linewidth=1.4)
        else:
            ax.fill_between(places, *ends, color=color, alpha=0.2, linewidth=0)
    if not numeric:
        _tick_levels(ax.xaxis, levels)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    elif scale_of("", levels.tolist()).term.startswith("log") and levels[-1] >= 10 * levels[0]:
        ax.set_xscale("log")
        _tick_ratios(ax.xaxis, levels)
    else:
        _tick_roundly(ax.xaxis, levels)
    if ax.get_yscale() == "linear":
        # Ticks that depend on the panel's size can change after the layout has made room for them.
        ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    _name_axes(ax, xlabel, ylabel)


def intervals(
    ax: Axes,
    names: ArrayLike,
    estimate: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    filled: ArrayLike | None = None,
    zero: bool = True,
    name: str | None = None,
    series: int = 0,
    offset: float = 0.0,
    xlabel: str | None = None,
) -> None:
    """A row for each name, from the top down. Rows that are not `filled` get open markers."""
    points, color = np.asarray(estimate, float), colour(series)
    rows = np.arange(len(points))
    solid = np.full(len(points), True) if filled is None else np.asarray(filled, bool)
    if zero:
        ax.axvline(0, **GUIDE)
    ax.hlines(rows + offset, np.asarray(low, float), np.asarray(high, float), color=color)
    style: dict[str, Any] = {"color": color, "marker": MARKERS[series % len(MARKERS)], "ls": ""}
    ax.plot(points[solid], rows[solid] + offset, ms=5, label=name and short(name), **style)
    ax.plot(points[~solid], rows[~solid] + offset, ms=5, markerfacecolor="white", **style)
    ax.set_yticks(rows, [short(each, 40) for each in np.asarray(names)])
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    ax.grid(axis="y", color="#eeeeee")
    ax.set_axisbelow(True)
    _name_axes(ax, xlabel, None)


def heat_map(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    values: ArrayLike,
    scale: ColourScale,
    *,
    unsure: ArrayLike | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
) -> None:
    """`values[y, x]` as cells of one size. Missing cells are grey, and `unsure` ones get a dot."""
    (x_levels, x_order), (y_levels, y_order) = _sorted(x), _sorted(y)
    cells = np.ix_(y_order, x_order)
    grid = np.asarray(values, float)[cells]
    (x_places, x_half), (y_places, y_half) = _centres(x_levels), _centres(y_levels)
    image = ax.imshow(
        grid,
        cmap=colormaps["RdBu" if scale.diverging else "viridis"].with_extremes(bad="#bbbbbb"),
        vmin=scale.low,
        vmax=scale.high,
        extent=(
            x_places[0] - x_half,
            x_places[-1] + x_half,
            y_places[0] - y_half,
            y_places[-1] + y_half,
        ),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    if unsure is not None:
        rows, columns = np.nonzero(np.asarray(unsure, bool)[cells])
        size = float(np.clip(100 / max(grid.shape), 0.7, 4))
        ax.plot(x_places[columns], y_places[rows], "o", color="#222222", ms=size, mew=0)
    for axis, levels, places in ((ax.xaxis, x_levels, x_places), (ax.yaxis, y_levels, y_places)):
        if not _even(levels):
            _tick_levels(axis, levels)
        elif len(levels) <= MOST_TICKS:
            axis.set_ticks(places, [level(each) for each in levels])
        else:
            _tick_roundly(axis, levels)
    ax.spines[:].set_visible(True)
    _name_axes(ax, xlabel, ylabel)
    if title:
        ax.set_title(plain(title), fontsize="medium", y=1)
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10])
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), ticks=ticks)
    bar.ax.tick_params(labelsize="small")


def _sorted(given: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Numbers in rising order or names as they came, and the order that puts them so."""
    levels = np.asarray(given)
    if levels.dtype.kind not in "iuf":
        return levels.astype(str), np.arange(len(levels))
    order = np.argsort(levels)
    return levels[order], order


def _even(levels: NDArray[Any]) -> bool:
    if levels.dtype.kind == "U" or len(levels) < 2 or not np.isfinite(levels).all():
        return False
    gaps = np.diff(levels)
    return bool(np.allclose(gaps, gaps[0], atol=0))


def _centres(levels: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """Where cells lie, and half their width. Even levels keep their values, for overlays."""
    if _even(levels):
        return levels, (levels[1] - levels[0]) / 2
    return np.arange(len(levels)), 0.5


def _tick_roundly(axis: Axis, levels: NDArray[Any]) -> None:
    whole = levels.dtype.kind in "iu"
    bins = 6 if len(level(levels[-1])) < 5 else 4
    axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole))


def _tick_ratios(axis: Axis, levels: NDArray[Any]) -> None:
    """Label a log axis at its levels if they are round, or else as finely as there is room for."""
    low, high = levels[0], levels[-1]
    decades = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    choices = [np.outer(10**decades, steps).ravel() for steps in ((1, 2, 5), (1, 3), (1,))]
    if all(float(f"{each:.2g}") == each for each in levels):
        choices.insert(0, levels)
    for choice in choices:
        ticks = [float(f"{each:.2g}") for each in choice if 0.999 * low < each < 1.001 * high]
        texts = [level(int(each) if each.is_integer() else each) for each in ticks]
        if len(ticks) > 1 and not _crowded(texts):
            axis.set_ticks(ticks, texts)
            break
    axis.set_minor_formatter(NullFormatter())


def _crowded(texts: list[str]) -> bool:
    return len(texts) * (max(map(len, texts)) + 1) > MOST_LETTERS


def _tick_levels(axis: Axis, levels: NDArray[Any]) -> None:
    """Name the levels that lie at 0, 1, 2 and so on, or as many of them as there is room for."""
    named = levels.dtype.kind == "U"
    stride = -(-len(levels) // (16 if named else MOST_TICKS + 1))
    texts = [short(level(each)) for each in levels[::stride]]
    crowded = axis is axis.axes.xaxis and _crowded(texts)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(np.arange(len(levels))[::stride], texts, **(slant if crowded else {}))


def _name_axes(ax: Axes, xlabel: str | None, ylabel: str | None) -> None:
    if xlabel:
        ax.set_xlabel(short(xlabel, 36))
    if ylabel:
        ax.set_ylabel(short(ylabel, 30))
