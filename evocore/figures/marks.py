"""The marks that every plot is made of: curves, intervals and heat maps."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from evocore.figures.canvas import COLOURS, colour, plain, short
from evocore.figures.ruler import Ruler

MARKERS = "osD^vPX*"
DASHES = ("-", "--", "-.", ":")
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.8, "zorder": 1}
NOISE_SPAN = 6
"""Means that differ only by chance lie within this many half-widths of a 95% interval."""


class ColourScale(NamedTuple):
    low: float
    high: float
    diverging: bool = False

    @classmethod
    def of(cls, values: ArrayLike, margins: ArrayLike = (), signed: bool = False) -> ColourScale:
        """A scale from zero, or centred on it, unless that would hide real differences.

        A scale over the values' own range would paint mere noise in all its colours.
        """
        known, noise = (each[np.isfinite(each)] for each in map(np.asarray, (values, margins)))
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        reach = max(-low, high) or 1.0
        if NOISE_SPAN * (np.median(noise) if noise.size else 0) < high - low < reach / 2:
            return cls(low, high)
        return cls(-reach, reach, True) if signed or low < 0 else cls(0.0, reach)


def curve(
    ax: Axes,
    x: ArrayLike,
    mean: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    *,
    key: str = "",
    name: str | None = None,
    series: int = 0,
    color: Any = None,
    offset: float = 0.0,
    as_searched: bool = False,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> None:
    """A line with a band. Named levels get error bars, shifted by `offset` of their spacing.

    key: The parameter that x holds. A level of it that means "off" stands apart from the line.
    as_searched: Join the points as `threshold` does, even if that bends on this axis.
    """
    ruler = Ruler(x, key)
    named, count = ruler.named, len(ruler.on)
    places = ruler.along_curve(ax) + offset * named
    # Levels without a value stay on the axis, so that the gap shows.
    ax.update_datalim(np.column_stack([places, places]), updatey=False)
    means = np.asarray(mean, float)[ruler.order]
    color = colour(series) if color is None else color
    marker = MARKERS[series % len(MARKERS)]
    steps = ruler.steps() if as_searched else 1

    def joined_up(values: NDArray[Any]) -> NDArray[Any]:
        between = np.arange((count - 1) * steps + 1) / steps
        return np.interp(between, range(count), values[:count]) if steps > 1 else values[:count]

    ax.plot(
        joined_up(places),
        joined_up(means),
        markevery=steps,
        color=color,
        marker=marker if named or count <= 25 or np.isnan(means).any() else "",
        markersize=5 if named else 3.5,
        linestyle="" if named else DASHES[series // len(COLOURS) % len(DASHES)],
        linewidth=1.4,
        label=name and short(name),
    )
    if ruler.has_off:
        ax.plot(places[count:], means[count:], color=color, marker=marker, markersize=3.5)
    if low is not None and high is not None:
        ends = np.array([low, high], float)[:, ruler.order]
        if not named:
            band: dict[str, Any] = {"color": color, "alpha": 0.2, "linewidth": 0}
            ax.fill_between(joined_up(places), joined_up(ends[0]), joined_up(ends[1]), **band)
        # A band needs two neighbours, so a point without one gets a bar.
        joined = np.pad(~np.isnan(ends[0, :count]) & (not named), (1, 1 + ruler.has_off))
        alone = ~(joined[1:-1] & (joined[:-2] | joined[2:])) & ~np.isnan(ends[0])
        if alone.any():
            ax.vlines(places[alone], ends[0, alone], ends[1, alone], color=color, linewidth=1.4)
    if ax.get_yscale() == "linear":
        # Ticks that depend on the panel's size can change after the layout has made room for them.
        ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    name_axes(ax, xlabel, ylabel)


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
    name_axes(ax, xlabel, None)


def heat_map(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    values: ArrayLike,
    scale: ColourScale,
    *,
    keys: tuple[str, str] = ("", ""),
    unsure: ArrayLike | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    metric: str | None = None,
) -> None:
    """`values[y, x]` as cells of one size. Missing cells are grey, and `unsure` ones get a dot.

    keys: The parameters that x and y hold.
    metric: The name by which colour limits find this map.
    """
    across, up = Ruler(x, keys[0]), Ruler(y, keys[1])
    cells = np.ix_(up.order, across.order)
    grid = np.asarray(values, float)[cells]
    x_places, x_half = across.along_cells(ax.xaxis)
    y_places, y_half = up.along_cells(ax.yaxis)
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
        gid=metric,
    )
    if unsure is not None:
        rows, columns = np.nonzero(np.asarray(unsure, bool)[cells])
        size = float(np.clip(100 / max(grid.shape), 0.7, 4))
        ax.plot(x_places[columns], y_places[rows], "o", color="#222222", ms=size, mew=0)
    for ruler, divide in ((across, ax.axvline), (up, ax.axhline)):
        if ruler.has_off:
            divide(len(ruler.on) - 0.5, color="white", linewidth=3)
    ax.spines[:].set_visible(True)
    name_axes(ax, xlabel, ylabel)
    if title:
        ax.set_title(plain(title), fontsize="medium", y=1)
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10])
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), ticks=ticks)
    bar.ax.tick_params(labelsize="small")


def name_axes(ax: Axes, xlabel: str | None, ylabel: str | None) -> None:
    if xlabel:
        ax.set_xlabel(short(xlabel, 36))
    if ylabel:
        ax.set_ylabel(short(ylabel, 30))
