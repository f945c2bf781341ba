"""What panels are made of: curves, intervals, paths and heat maps, and the axes under them.

Each function draws a table from `Summariser.summary` onto an Axes.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from numpy.typing import ArrayLike, NDArray

from evocore.experiment.tables import evenly
from evocore.figures.canvas import MISSING, NOTE, short
from evocore.figures.summary import Grouping, level_text

# Okabe and Ito's palette for colour-blind readers, with grey in place of its faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")
MARKERS = "osD^vPX*"
DASHES = (
    "-",
    "--",
    "-.",
    ":",
    (0, (7, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
    (0, (2, 2)),
    (0, (7, 1, 2, 1)),
)
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.8, "zorder": 1}
MAX_TICKS, MAX_MARKERS = 6, 25
MAX_LETTERS = 32
"""What fits along a panel's x axis."""
NOISE_SPAN = 6
"""Means that differ only by chance lie within this many half-widths of a 95% interval."""
type Style = dict[str, Any]
_NO_LINE: Style = {"linestyle": ""}
_UNLISTED: Style = {"label": None}


def series(table: pd.DataFrame, hue: Grouping) -> Iterator[tuple[pd.DataFrame, Style]]:
    """Yield the rows of each group of `hue`, with its colour, marker, dashes and legend entry.

    More than three amounts get a gradient. Other groups differ in their dashes too.
    """
    amounts = len(hue.amounts)
    for number in range(len(hue.levels)):
        style: Style = {"color": COLOURS[number % len(COLOURS)], "linestyle": "-"}
        if amounts > 3:
            shade = colormaps["viridis"](0.88 * number / (amounts - 1))
            style["color"] = shade if number < amounts else COLOURS[-1]
        elif len(hue.levels) > 3:
            style["linestyle"] = DASHES[number % len(DASHES)]
        style |= {"marker": MARKERS[number % len(MARKERS)], "label": short(hue.text(number))}
        yield table[table["hue"] == number], style


def round_ticks(axis: Axis, whole: bool = False) -> None:
    """Give a linear axis a few round ticks, whatever size its panel ends up with."""
    axis.set_major_locator(MaxNLocator(MAX_TICKS - 1, steps=[1, 2, 2.5, 5, 10], integer=whole))
    if hasattr(formatter := axis.get_major_formatter(), "set_useOffset"):
        formatter.set_useOffset(False)


def is_to_scale(x: Grouping) -> bool:
    """Whether the levels can lie at their values. If not, they lie at 0, 1, 2 and so on."""
    sizes = abs(x.amounts[x.amounts != 0].astype(float))
    # Beyond these sizes, matplotlib's margins and ticks can leave the range of floats.
    return len(x.amounts) > 1 and bool(((sizes < 1e100) & (sizes > 1e-100)).all())


def place(ax: Axes, x: Grouping) -> NDArray[Any]:
    """Scale and tick the x axis for these levels, and return where each lies on it."""
    if not is_to_scale(x):
        _tick_levels(ax.xaxis, x)
        ax.set_xlim(-0.5, len(x.levels) - 0.5)
        return np.arange(len(x.levels))
    places, low, high = x.amounts, x.amounts[0], x.amounts[-1]
    round_ticks(ax.xaxis, whole=places.dtype.kind != "f")
    ticks = np.asarray(ax.xaxis.get_major_locator().tick_values(low, high))
    if log := x.log and low >= 0:
        least = places[places > 0][0]
        ax.set_xscale(**{"value": "log"} if low else {"value": "symlog", "linthresh": least})
        ax.xaxis.set_minor_locator(NullLocator())
        ticks = np.append(0, log_ticks(least, high))
    ticks = ticks[(ticks >= low - 1e-9 * abs(low)) & (ticks <= high + 1e-9 * abs(high))]
    texts = [level_text(float(f"{tick:.6g}")) for tick in ticks]
    if has_off := len(places) < len(x.levels):
        scale = ax.xaxis.get_transform()
        start, stop = scale.transform(np.array([low, high], float))
        places = np.append(places, scale.inverted().transform(np.array([1.25 * stop - start / 4])))
        ticks, texts = np.append(ticks, places[-1]), [*texts, "off"]
    if log or has_off or _is_crowded(texts):
        _set_ticks(ax.xaxis, ticks, texts)
    # Levels without a value stay on the axis, so that the gap shows.
    ax.update_datalim(np.column_stack([places, places]), updatey=False)
    return places


def log_ticks(low: float, high: float) -> NDArray[np.float64]:
    """Choose a few round numbers between two positive ones, for a logarithmic axis."""
    decades = 10 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = np.outer(decades, steps).ravel()
        ticks = ticks[(ticks > 0.999 * low) & (ticks < 1.001 * high)]
        texts = ["0", *(f"{tick:g}" for tick in ticks)]
        if len(ticks) <= MAX_TICKS and not _is_crowded(texts):
            break
    return ticks[:: -(-len(ticks) // MAX_TICKS)] if len(ticks) > 1 else np.array([low, high])


def _tick_levels(axis: Axis, grouping: Grouping) -> None:
    """Name the levels that lie at 0, 1, 2 and so on, or as many as there is room for."""
    count = len(grouping.levels)
    stride = -(-count // (12 if grouping.named else MAX_TICKS + 1))
    ticks = np.arange((count - 1) % stride if len(grouping.amounts) < count else 0, count, stride)
    levels = grouping.levels[ticks]
    if grouping.ranges and levels.dtype.kind == "f":
        levels = np.array([float(f"{level:.2g}") for level in levels])
    _set_ticks(axis, ticks, [short(level_text(level, grouping.name)) for level in levels])


def _set_ticks(axis: Axis, ticks: ArrayLike, texts: list[str]) -> None:
    slanted = axis is axis.axes.xaxis and _is_crowded(texts)
    slant: Style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(ticks, texts, **(slant if slanted else {}))


def _is_crowded(texts: Sequence[str]) -> bool:
    return len(texts) * (max(map(len, texts), default=0) + 1) > MAX_LETTERS


def curves(ax: Axes, table: pd.DataFrame, x: Grouping, hue: Grouping, joined: bool = True) -> None:
    """Draw a line with a band for each group of `hue`. A point that no line joins gets a bar."""
    places, shade = place(ax, x), 0.18 if len(hue.levels) < 4 else 0.1
    for rows, style in series(table, hue):
        at, (mean, low, high) = places[rows["x"]], rows[["mean", "low", "high"]].to_numpy().T
        line = rows["x"].to_numpy() < (len(x.amounts) if joined else 0)
        dots = len(at) <= MAX_MARKERS or np.isnan(mean).any()
        marker: Style = {"marker": style["marker"] if dots else ""}
        if not joined:
            marker = _NO_LINE
        ax.plot(at[line], mean[line], linewidth=1.4, markersize=3.5, **style | marker)
        ax.fill_between(at[line], low[line], high[line], color=style["color"], alpha=shade, lw=0)
        if not line.all():
            ax.plot(at[~line], mean[~line], ms=4, **style | _NO_LINE | _UNLISTED)
        banded = np.pad(line & ~np.isnan(low), 1)
        alone = ~(banded[1:-1] & (banded[:-2] | banded[2:])) & ~np.isnan(low)
        if alone.any():
            ax.vlines(at[alone], low[alone], high[alone], color=style["color"], linewidth=1.2)
    if ax.get_yscale() == "linear":
        round_ticks(ax.yaxis)


def intervals(ax: Axes, table: pd.DataFrame, x: Grouping, hue: Grouping) -> None:
    """Draw a row for each named level of `x`, from the top down, with a dot and a bar per `hue`.

    If the table has a column `filled`, rows that are not get open dots.
    """
    for number, (rows, style) in enumerate(series(table, hue)):
        heights = rows["x"].to_numpy() + 0.7 * ((number + 0.5) / len(hue.levels) - 0.5)
        mean, filled = rows["mean"].to_numpy(), np.full(len(rows), rows.get("filled", True))
        ax.hlines(heights, rows["low"], rows["high"], color=style["color"])
        style |= {"linestyle": "", "markersize": 5}
        ax.plot(mean[filled], heights[filled], **style)
        ax.plot(mean[~filled], heights[~filled], mfc="white", **style | _UNLISTED)
    ax.set_yticks(range(len(x.levels)), [short(level, 26) for level in x.levels])
    ax.set_ylim(max(len(x.levels), 1) - 0.5, -0.5)
    ax.grid(axis="y", color="#eeeeee")
    ax.set_axisbelow(True)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))


def intervals_height(names: Iterable[Any], dots: int = 1) -> float:
    """The inches that `intervals` need for so many dots for each of these names."""
    lines = [short(name, 26).count("\n") + 1 for name in names]
    return max(0.9, len(lines) * max(0.16 + 0.15 * max(lines, default=1), 0.1 + 0.11 * dots))


def paths(ax: Axes, table: pd.DataFrame, along: Grouping, hue: Grouping) -> None:
    """Draw means against those in `mean_x`, joined along a grouping from an open first marker."""
    for rows, style in series(table, hue):
        line = rows[rows["x"] < len(along.amounts)]
        marked = pd.concat([line.iloc[evenly(len(line), 12)], rows.iloc[len(line) :]])
        ax.plot(line["mean_x"], line["mean"], color=style["color"], linewidth=1.4)
        bar: Style = {"color": style["color"], "linewidth": 1, "alpha": 0.5}
        ax.hlines(marked["mean"], marked["low_x"], marked["high_x"], **bar)
        ax.vlines(marked["mean_x"], marked["low"], marked["high"], **bar)
        style["linestyle"] = ""
        ax.plot(marked["mean_x"], marked["mean"], markersize=4, **style)
        first = line.head(1)
        ax.plot(first["mean_x"], first["mean"], ms=7, mfc="white", **style | _UNLISTED)
        apart = rows.iloc[len(line) :].dropna(subset=["mean_x", "mean"])
        for group, across, up in zip(apart["x"], apart["mean_x"], apart["mean"], strict=True):
            text = short(along.text(group))
            ax.annotate(text, (across, up), (4, 4), textcoords="offset points", **NOTE)
    ax.margins(0.1)
    round_ticks(ax.xaxis)
    round_ticks(ax.yaxis)


def colour_scale(values: pd.Series[float], margins: pd.Series[float], signed: bool) -> Style:
    """Choose colours from zero, or centred on it, unless that would hide real differences.

    `margins` are the half-widths of the values' intervals. A scale that always covered just the
    values' own range would paint mere noise in all its colours.
    """
    low, high, noise = np.nan_to_num([values.min(), values.max(), margins.dropna().median()])
    reach, name = max(-low, high) or 1.0, "viridis"
    if not NOISE_SPAN * noise < high - low < reach / 2:
        diverging = low < 0 or (signed and low == high == 0)
        low, high, name = (-reach, reach, "RdBu") if diverging else (0, reach, name)
    return {"cmap": colormaps[name].with_extremes(bad=MISSING), "vmin": low, "vmax": high}


def heat_map(
    ax: Axes, table: pd.DataFrame, x: Grouping, y: Grouping, metric: str, colours: Style
) -> None:
    """Draw the column `shown` as tiles. Missing ones are grey, and `unsure` ones get a dot."""
    grid = np.full((len(y.levels), len(x.levels)), np.nan)
    grid[table["hue"], table["x"]] = table["shown"]
    across, up = _tile_centres(ax.xaxis, x), _tile_centres(ax.yaxis, y)
    edges = [_outer_edges(centres) for centres in (across, up)]
    layout: Style = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(grid, extent=(*edges[0], *edges[1]), gid=metric, **layout, **colours)
    unsure, size = table[table["unsure"]], float(np.clip(100 / max(grid.shape), 0.7, 4))
    ax.plot(
        across[unsure["x"]],
        up[unsure["hue"]],
        "o",
        color="#222222",
        ms=size,
        mec="white",
        mew=size / 10,
    )
    for grouping, divide in ((x, ax.axvline), (y, ax.axhline)):
        if 0 < len(grouping.amounts) < len(grouping.levels):
            divide(len(grouping.amounts) - 0.5, color="white", linewidth=3)
    ax.spines[:].set_visible(True)
    colour_bar(ax, image)


def _tile_centres(axis: Axis, grouping: Grouping) -> NDArray[Any]:
    """Tick a heat map's axis. Evenly spaced levels lie at their values, and others at 0, 1, 2…"""
    levels = grouping.levels
    if is_to_scale(grouping) and len(grouping.amounts) == len(levels):
        gaps = np.diff(levels)
        if np.allclose(gaps, gaps[0], atol=0):
            round_ticks(axis, whole=levels.dtype.kind != "f")
            if len(levels) <= MAX_TICKS:
                _set_ticks(axis, levels, [level_text(level) for level in levels])
            return levels
    _tick_levels(axis, grouping)
    return np.arange(len(levels))


def _outer_edges(centres: NDArray[Any]) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return centres[0] - half, centres[-1] + half


def colour_bar(ax: Axes, colours: ScalarMappable, **options: Any) -> None:
    """Put a colour scale to the right of a panel."""
    ticks = MaxNLocator(MAX_TICKS, steps=[1, 2, 5, 10])
    right_edge = ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    inches = ax.figure.dpi_scale_trans + right_edge
    beside = blended_transform_factory(inches, ax.transAxes)
    place = ax.inset_axes((0.1, 0, 0.13, 1), transform=beside)
    ax.figure.colorbar(colours, cax=place, ticks=ticks, **options).ax.tick_params(labelsize="small")
