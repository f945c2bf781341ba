"""One run over time: its genotypes as a Muller plot, and its beliefs' frequencies."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evocore.experiment.tables import evenly
from evocore.figures.canvas import COLOURS, Panels, caption, colour, finish, panels, short
from evocore.figures.clades import Clades, Floats, stacked

RARE = "#e3e3e3"
MOST_MARKS, MOST_NAMED, MOST_LINES, MOST_POINTS = 6, 6, 300, 600
_HALO = [withStroke(linewidth=2.5, foreground="white")]
_DOT: dict[str, Any] = {"weight": "bold", "ha": "center", "va": "center_baseline"}
_KEY: dict[str, Any] = {
    **{"loc": "lower left", "bbox_to_anchor": (0, 1), "alignment": "left", "frameon": False},
    **{"handlelength": 0, "handletextpad": 0, "borderpad": 0, "borderaxespad": 0.4},
    **{"fontsize": "small", "title_fontsize": "small"},
}


class Arrival(NamedTuple):
    generation: int
    band: int
    text: str


def muller(clades: Clades, arrivals: Sequence[Arrival], story: str, ax: Panels | None) -> Figure:
    figure, ((panel,),) = panels(ax=ax, size=(9.5, 4.6))
    times, (lower, upper) = clades.generations.astype(float), stacked(clades)
    if len(times) == 1:
        times, lower, upper = np.arange(2.0), lower.repeat(2, axis=1), upper.repeat(2, axis=1)
    areas = clades.shares.mean(axis=1)
    bands = PolyCollection(
        [_outline(times, *edges) for edges in zip(lower, upper, strict=True)],
        array=clades.true_value,
        cmap=colormaps["viridis"],
        norm=_scale(clades.true_value, areas),
        edgecolors="white",
        linewidths=np.clip(6 * np.sqrt(areas), 0.1, 0.5),
        gid="true_value",
    )
    panel.add_collection(bands)
    panel.set(xlim=times[[0, -1]], facecolor=RARE)
    _frame(panel, "Share of models")
    bar = figure.colorbar(
        bands, ax=panel, label="Mean true value", extend="both", pad=0.015, aspect=30
    )
    bar.outline.set_visible(False)
    marked = sorted(arrivals[:MOST_MARKS])
    _mark(panel, lower, upper, marked)
    if ax is None:
        note = "Each band is a genotype with its rare descendants, and starts within its parent."
        if (clades.shares.sum(axis=0) < 0.999).any():
            note += " Grey stands for short-lived founders and entrants."
        if (gap := np.diff(times).max()) > 1:
            note += f" Shares are drawn up to {gap:,.0f} generations apart."
        if len(marked) < len(arrivals):
            note += f" The {len(marked)} most harmful of {len(arrivals)} arrivals are marked."
        if times[-1] < clades.last:
            note += f" One genotype is alone from here to generation {clades.last:,}."
        caption(figure, f"{story} {note}")
    return figure


def _outline(times: Floats, low: Floats, high: Floats) -> Floats:
    alive = np.flatnonzero(high > low)
    span = slice(max(alive[0] - 1, 0), alive[-1] + 2) if len(alive) else slice(1)
    below, above = (np.column_stack([times[span], edge[span]]) for edge in (low, high))
    return np.vstack([below, above[::-1]])


def _scale(values: Floats, areas: Floats) -> Normalize:
    """Without the extremes of a few slivers, which would leave the rest in one colour."""
    if not len(values):
        return Normalize(-1, 1)
    weights = np.sqrt(areas)
    order = np.argsort(values)
    low, high = np.interp([0.02, 0.98], weights[order].cumsum() / weights.sum(), values[order])
    margin = 0.05 * (high - low) or 0.5
    return Normalize(low - margin, high + margin)


def _mark(panel: Axes, lower: Floats, upper: Floats, arrivals: Sequence[Arrival]) -> None:
    """A numbered dot at the tip of each arrival's band, and a key above the plot."""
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


def _frame(panel: Axes, label: str) -> None:
    panel.set(ylim=(0, 1), xlabel="Generation", ylabel=label)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def frequencies(
    table: pd.DataFrame, deceptive: Mapping[int, str], until: int, ax: Panels | None
) -> Figure:
    """The beliefs that became commonest. `deceptive` names some, with the most notable first."""
    figure, ((panel,),) = panels(ax=ax, size=(8, 3.8))
    peaks = table.groupby("belief")["frequency"].max()
    beliefs = peaks.nlargest(MOST_LINES).index.union(pd.Index(deceptive, dtype=int))
    times = np.unique(table["generation"])
    times = times[times <= until]
    times = times[evenly(len(times), MOST_POINTS)]
    rows = table[table["belief"].isin(beliefs) & table["generation"].isin(times)]
    curves = rows.pivot(index="generation", columns="belief", values="frequency")
    curves = curves.reindex(index=times, columns=beliefs).fillna(0)
    others = [np.column_stack([times, curves[it]]) for it in beliefs if it not in deceptive]
    panel.add_collection(LineCollection(others, colors="#999999", linewidths=0.5, alpha=0.45))
    if len(times) == 1:
        panel.scatter([0] * len(beliefs), curves.iloc[0], 8, "#999999", clip_on=False)
    for number, (belief, name) in enumerate(deceptive.items()):
        style: dict[str, Any] = {"color": "black", "lw": 0.7, "zorder": 2}
        text = "Others" if number >= MOST_NAMED else name
        if number < MOST_NAMED:
            style = {"color": colour(number), "lw": 1.6, "zorder": 3, "path_effects": _HALO}
        panel.plot(times, curves[belief], label=short(text), clip_on=False, **style)
    panel.set(xlim=(0, max(times[-1], 1)))
    _frame(panel, "Share of models that hold it")
    note = f"The {len(beliefs):,} beliefs that became commonest, of {len(peaks):,} that were held."
    note += " Those that are not grey are deceptive, and won." * bool(deceptive)
    return finish(figure, ax, note, "Deceptive")
