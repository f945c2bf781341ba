"""One run over time: its genotypes as a Muller plot, and its beliefs' frequencies."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evocore.experiment.tables import evenly
from evocore.figures.canvas import Drawing, Panel, short
from evocore.figures.clades import Clades, Floats, stacked
from evocore.figures.marks import COLOURS, colour_bar

RARE = "#e3e3e3"
MAX_MARKS, MAX_NAMED, MAX_LINES, MAX_POINTS = 6, 6, 300, 600
_HALO = [withStroke(linewidth=2.5, foreground="white")]
_DOT: dict[str, Any] = {"weight": "bold", "ha": "center", "va": "center_baseline"}
_KEY: dict[str, Any] = {
    **{"loc": "lower left", "bbox_to_anchor": (0, 1), "alignment": "left", "frameon": False},
    **{"handlelength": 0, "handletextpad": 0, "borderpad": 0, "borderaxespad": 0.4},
    **{"fontsize": "small", "title_fontsize": "small"},
}


class Arrival(NamedTuple):
    """When and in which band a deceptive belief entered the population."""

    generation: int
    band: int
    text: str


def muller(clades: Clades, arrivals: Sequence[Arrival], story: str) -> Drawing:
    """The genotypes' shares over time, coloured by true value. `story` opens the caption."""
    times, (lower, upper) = clades.generations.astype(float), stacked(clades)
    if len(times) == 1:
        times, lower, upper = np.arange(2.0), lower.repeat(2, axis=1), upper.repeat(2, axis=1)
    areas, marked = clades.shares.mean(axis=1), sorted(arrivals[:MAX_MARKS])

    def draw(ax: Axes) -> None:
        bands = PolyCollection(
            [_outline(times, *edges) for edges in zip(lower, upper, strict=True)],
            array=clades.true_value,
            cmap=colormaps["viridis"],
            norm=_colour_range(clades.true_value, areas),
            edgecolors="white",
            linewidths=np.clip(6 * np.sqrt(areas), 0.1, 0.5),
            gid="true_value",
        )
        ax.add_collection(bands)
        ax.set(xlim=times[[0, -1]], facecolor=RARE)
        _share_axes(ax)
        colour_bar(ax, bands, label="Mean true value", extend="both")
        _mark_arrivals(ax, lower, upper, marked)

    note = (
        f"{story} Each band is a genotype with its rare descendants, and starts within its parent."
    )
    if (clades.shares.sum(axis=0) < 0.999).any():
        note += " Grey stands for short-lived founders and entrants."
    if (gap := np.diff(times).max()) > 1:
        note += f" Shares are drawn up to {gap:,.0f} generations apart."
    if len(marked) < len(arrivals):
        note += f" The {len(marked)} most harmful of {len(arrivals)} arrivals are marked."
    if times[-1] < clades.last:
        note += f" One genotype is alone from here to generation {clades.last:,}."
    return Drawing([Panel(draw, "Generation", "Share of models")], note, inches=(7.5, 3.6))


def _outline(times: Floats, low: Floats, high: Floats) -> Floats:
    """The corners of a band, from just before it appears to just after it is gone."""
    alive = np.flatnonzero(high > low)
    span = slice(max(alive[0] - 1, 0), alive[-1] + 2) if len(alive) else slice(1)
    below, above = (np.column_stack([times[span], edge[span]]) for edge in (low, high))
    return np.vstack([below, above[::-1]])


def _colour_range(values: Floats, areas: Floats) -> Normalize:
    """The range of the values, but for a few thin bands that would leave the rest in one colour."""
    if not len(values):
        return Normalize(-1, 1)
    weights = np.sqrt(areas)
    order = np.argsort(values)
    low, high = np.interp([0.02, 0.98], weights[order].cumsum() / weights.sum(), values[order])
    margin = 0.05 * (high - low) or 0.5
    return Normalize(low - margin, high + margin)


def _mark_arrivals(panel: Axes, lower: Floats, upper: Floats, arrivals: Sequence[Arrival]) -> None:
    """Put a numbered dot at the tip of each arrival's band, and a key above the plot."""
    tips, names = dict[int, int](), list[str]()
    for generation, band, name in arrivals:
        number = tips.get(band, len(tips) + 1)
        names.append(f"{number}: {short(name, 36)}")
        if band not in tips:
            tips[band], first = number, (upper[band] > lower[band]).argmax()
            height = (lower[band, first] + upper[band, first]) / 2
            dot = {"boxstyle": "circle,pad=0.2", "fc": COLOURS[3], "ec": "white", "lw": 0.8}
            panel.text(
                generation, height, str(number), bbox=dot, color="white", size="x-small", **_DOT
            )
    if names:
        panel.legend(
            [Patch(visible=False)] * len(names),
            names,
            title="Arrivals of deceptive beliefs that most final models hold",
            ncols=len(names) if max(map(len, names)) < 18 else 3,
            labelcolor=COLOURS[3],
            **_KEY,
        )


def _share_axes(panel: Axes) -> None:
    """Tick whole generations along x, and percentages along y."""
    panel.set_ylim(0, 1)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def frequencies(table: pd.DataFrame, deceptive: Mapping[int, str], until: int) -> Drawing:
    """The beliefs that became commonest. `deceptive` names some, with the most notable first."""
    peaks = table.groupby("belief")["frequency"].max()
    beliefs = peaks.nlargest(MAX_LINES).index.union(pd.Index(deceptive, dtype=int))
    times = np.unique(table["generation"])
    times = times[times <= until]
    times = times[evenly(len(times), MAX_POINTS)]
    rows = table[table["belief"].isin(beliefs) & table["generation"].isin(times)]
    curves = rows.pivot(index="generation", columns="belief", values="frequency")
    curves = curves.reindex(index=times, columns=beliefs).fillna(0)

    def draw(ax: Axes) -> None:
        others = [np.column_stack([times, curves[key]]) for key in beliefs if key not in deceptive]
        ax.add_collection(LineCollection(others, colors="#999999", linewidths=0.5, alpha=0.45))
        if len(times) == 1:
            ax.scatter([0] * len(beliefs), curves.iloc[0], 8, "#999999", clip_on=False)
        for number, (belief, name) in enumerate(deceptive.items()):
            style: dict[str, Any] = {"color": "black", "lw": 0.7, "zorder": 2}
            if number < MAX_NAMED:
                style = {"color": COLOURS[number], "lw": 1.6, "zorder": 3, "path_effects": _HALO}
            text = short(name) if number < MAX_NAMED else "Others"
            ax.plot(times, curves[belief], label=text, clip_on=False, **style)
        ax.set_xlim(0, max(times[-1], 1))
        _share_axes(ax)

    note = f"The {len(beliefs):,} beliefs that became commonest, of {len(peaks):,} that were held."
    if deceptive:
        note += " Those that are not grey are deceptive, and won."
    panel = Panel(draw, "Generation", "Share of models that hold it", legend="Deceptive")
    return Drawing([panel], note, inches=(7.0, 3.1))
