"""Plots of comparisons, effects, thresholds and Sobol indices, drawn from their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evocore.experiment.experiment import Experiment
from evocore.figures import marks
from evocore.figures.canvas import NOTE, Drawing, Panel
from evocore.figures.summary import Grouping, Summariser, View, by_level, by_setting, level_text
from evocore.figures.views import MAX_CURVES, MAX_NAMES
from evocore.figures.words import label, restriction, when
from evocore.stats.intervals import ALPHA
from evocore.stats.regression import scale_of

MAX_TERMS = 20
"""Fewer than `MAX_NAMES`, since the largest come first."""
_ABOVE: dict[str, Any] = {
    "xytext": (0, 5),
    "textcoords": "offset points",
    "ha": "center",
    "bbox": {"color": "white", "pad": 0.3},
}


def forest(
    experiment: Experiment,
    table: pd.DataFrame,
    names: str,
    estimates: str,
    metrics: Sequence[str],
    xlabel: str,
    note: str,
) -> Drawing:
    """A panel for each metric, with the column `estimates` against the column `names`."""

    def draw(ax: Axes, metric: str) -> None:
        rows = table[table["metric"] == metric].head(limit)
        ends = {"mean": rows[estimates], "low": rows["ci_low"], "high": rows["ci_high"]}
        rows = rows.assign(**ends, x=range(len(rows)), hue=0, filled=rows["p_adjusted"] < ALPHA)
        ax.axvline(0, **marks.GUIDE)
        marks.intervals(ax, rows, Grouping(levels=rows[names].to_numpy(str)), Grouping())
        for row, value in enumerate(rows[estimates]):
            ax.annotate(level_text(float(f"{value:.2g}")), (value, row), **_ABOVE, **NOTE)
        ax.margins(x=0.15)
        ax.set_ylim(len(rows) - 0.5, -0.8)

    limit = MAX_TERMS if names == "term" else MAX_NAMES
    if (count := table[names].nunique()) > limit:
        note += f" The first {limit} of {count:,} rows are shown."
    note += (
        f"{restriction(experiment)} Bars: 95% confidence intervals. Filled: adjusted p < {ALPHA}."
    )
    panels = [
        Panel(partial(draw, metric=name), xlabel, title=experiment.metric(name).label)
        for name in metrics
    ]
    height = marks.intervals_height(table[names].unique()[:limit], dots=2)
    return Drawing(panels, note, inches=(2.2, height + 0.15))


def sobol_indices(
    experiment: Experiment, table: pd.DataFrame, noise: Mapping[str, float]
) -> Drawing:
    """A panel for each metric in `noise`, with its parameters in the table's order."""

    def draw(ax: Axes, metric: str) -> None:
        rows = table[table["metric"] == metric]
        indices = pd.concat(
            rows[[order, f"{order}_low", f"{order}_high"]]
            .set_axis(["mean", "low", "high"], axis=1)
            .assign(x=range(len(rows)), hue=number)
            for number, order in enumerate(("total", "first"))
        )
        names = Grouping(levels=np.array([label(name) for name in rows["parameter"]]))
        ax.axvline(0, **marks.GUIDE)
        orders = Grouping(levels=np.array(["With interactions (total)", "Alone (first)"]))
        marks.intervals(ax, indices, names, orders)
        ax.set_xlim(-0.04, 1.04)

    panels = [
        Panel(
            partial(draw, metric=name),
            "Sobol index",
            title=f"{experiment.metric(name).label}\n(noise {share:.0%})",
        )
        for name, share in noise.items()
    ]
    note = (
        f"{when(experiment)}. The share of the variance of the expected value that a parameter "
        "explains alone, and in total with its interactions. Bars: 95% confidence intervals. "
        "Noise is a share of a single run's variance, and is in no index."
    )
    height = marks.intervals_height(map(label, experiment.axes), dots=2)
    return Drawing(panels, note, inches=(2.2, height))


def threshold_curves(
    source: Summariser, metric: str, along: str, level: float, crossings: pd.DataFrame
) -> Drawing:
    """The metric along a factor, the level, and where the one crosses the other."""
    experiment, factor = source.experiment, source.experiment.factors[along]
    others = [name for name in experiment.varying if name != along]
    # Crossings are interpolated on the factor's own scale, so only there do they lie on the line.
    x = replace(by_level(factor), log=factor.scale == "log")
    view = View(x, by_setting(experiment, others, MAX_CURVES))
    table = source.summary(metric, view)

    def place(values: Any) -> Any:
        if marks.is_to_scale(x):
            return values
        scale = scale_of(factor)
        positions = scale.forth(x.amounts.astype(float))
        order = np.argsort(positions)
        return np.interp(scale.forth(values), positions[order], order)

    def draw(ax: Axes) -> None:
        marks.curves(ax, table, x, view.hue)
        for number, (_, style) in enumerate(marks.series(table, view.hue)):
            setting = experiment.describe_cell(int(np.argmax(view.hue.codes == number)))
            found = crossings[crossings["status"] != "missing"]
            for name in others:
                found = found[found[name] == setting[name]]
            for estimate, *ends in place(found[["estimate", "ci_low", "ci_high"]].to_numpy(float)):
                ax.plot(ends, [level, level], color="black", linewidth=2.5, solid_capstyle="butt")
                ax.plot(estimate, level, "o", color=style["color"], mec="black", ms=7)
        ax.axhline(level, linestyle="--", **marks.GUIDE)

    note = f"{source.caption([metric], [view])} Dashed: the level, {level_text(level)}"
    if crossings["estimate"].notna().any():
        note += ". Circles and black bars: crossings and their 95% intervals"
    elif not (crossings["status"] == "missing").any():
        note += ", which the curve never crosses"
    panel = Panel(draw, x.label, source.label(metric), legend=view.hue.label)
    return Drawing([panel], f"{note}.", inches=(4.2, 2.7))
