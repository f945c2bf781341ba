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
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evocore.experiment.tables import evenly
from evocore.figures.canvas import COLOURS, Panels, caption, colour, finish, panels, short
from evocore.figures.clades import Clades, Floats, stacked

RARE = "#e3e3e3"
MOST_MARKS, MOST_NAMED, MOST_LINES, MOST_POINTS = 6, 6, 300, 600
_HALO = [withStroke(linewidth=2.5, foreground="white")]


class Arrival(NamedTuple):
    generation: int
    band: int
    text: str


def muller(clades: Clades, arrivals: Sequence[Arrival], story: str, ax: Panels | None) -> Figure:
    figure, ((panel,),) = panels(ax=ax, size=(9.5, 4.6))
    times, (lower, upper) = clades.generations.astype(float), stacked(clades)
    if len(times) == 1:
        times, lower, upper = np.arange(2.0), lower.repeat(2, axis=1), upper.repeat(2, axis=1)
    outlines = []
    for low, high in zip(lower, upper, strict=True):
        alive = np.flatnonzero(high > low)
        span = slice(max(alive[0] - 1, 0), alive[-1] + 2)
        edges = (np.column_stack([times[span], edge[span]]) for edge in (low, high))
        outlines.append(np.vstack([next(edges), next(edges)[::-1]]))
    areas = clades.shares.mean(axis=1)
    bands = PolyCollection(
        outlines,
        array=clades.true_value,
        cmap=colormaps["viridis"],
        norm=_scale(clades.true_value, areas),
        edgecolors="white",
        linewidths=np.clip(6 * np.sqrt(areas), 0.12, 0.6),
        gid="true_value",
    )
    panel.add_collection(bands)
    panel.set(xlim=times[[0, -1]], facecolor=RARE)
    _frame(panel, "Share of models")
    bar = figure.colorbar(bands, ax=panel, label="True value", extend="both", pad=0.015, aspect=30)
    bar.outline.set_visible(False)
    marked = _mark(panel, times, (lower + upper) / 2, upper > lower, arrivals)
    if ax is None:
        note = "Each band is a genotype, drawn within its parent. Rare ones count towards their "
        note += "parent, or are grey if they have none."
        note += " Dots mark where deceptive beliefs that won arrived." * marked
        if times[-1] < clades.last:
            note += f" The same genotype is alone up to generation {clades.last:,}."
        caption(figure, f"{story} {note}")
    return figure


def _scale(values: Floats, areas: Floats) -> Normalize:
    """Without the extremes of a few slivers, which would leave the rest in one colour."""
    if not len(values):
        return Normalize(-1, 1)
    weights = np.sqrt(areas)
    order = np.argsort(values)
    low, high = np.interp([0.02, 0.98], weights[order].cumsum() / weights.sum(), values[order])
    margin = 0.05 * (high - low) or 0.5
    return Normalize(low - margin, high + margin)


def _mark(
    panel: Axes, times: Floats, middle: Floats, alive: Any, arrivals: Sequence[Arrival]
) -> bool:
    """A dot for each arrival, with its name above the plot."""
    shown = sorted([each for each in arrivals if each.band >= 0][:MOST_MARKS])
    span, places = times[-1] - times[0], list[float]()
    for number, each in enumerate(shown):
        wanted = (each.generation - times[0]) / span
        latest = 0.93 - 0.16 * (len(shown) - 1 - number)
        places.append(min(max(wanted, places[-1] + 0.16 if places else 0.06), latest))
        column = max(min(times.searchsorted(each.generation), len(times) - 1), 0)
        column = max(column, alive[each.band].argmax())
        point = each.generation, middle[each.band, column]
        panel.plot(*point, "o", color=COLOURS[3], mec="white", ms=6, clip_on=False, zorder=4)
        panel.annotate(
            short(each.text, 18),
            point,
            (places[-1], 1.03),
            textcoords="axes fraction",
            ha="center",
            va="bottom",
            fontsize="small",
            color=COLOURS[3],
            arrowprops={"arrowstyle": "-", "color": COLOURS[3], "lw": 0.7, "relpos": (0.5, 0)},
        )
    return bool(shown)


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
