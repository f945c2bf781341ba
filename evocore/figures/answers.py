"""Plots of comparisons, effects and thresholds, drawn from their tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import evenly
from evocore.figures import bands, canvas, marks
from evocore.figures.canvas import NOTE, Panels, label
from evocore.figures.ruler import Ruler
from evocore.figures.tables import number
from evocore.figures.words import restriction, when
from evocore.metrics import Metric
from evocore.stats.intervals import ALPHA

MOST_ESTIMATES = 40
MOST_TERMS = 20
"""Fewer, since the largest come first."""
_ABOVE: dict[str, Any] = {
    "xytext": (0, 6),
    "textcoords": "offset points",
    "ha": "center",
    "bbox": {"color": "white", "pad": 0.3},
}
_KEY = f"Bars: 95% confidence intervals. Filled: adjusted p < {ALPHA}."


def forest_plot(
    experiment: Experiment,
    table: pd.DataFrame,
    names: str,
    estimates: str,
    metrics: Sequence[str],
    ax: Panels | None,
    note: str,
) -> Figure:
    """A panel for each metric, with the column `estimates` against the column `names`."""
    count = table[names].nunique()
    # Each metric ranks the terms in its own order, so each panel names them.
    ranked = names == "term"
    most = MOST_TERMS if ranked else MOST_ESTIMATES
    if count > most:
        note += f" The first {most} of {count:,} rows are shown."
    room = canvas.room_for(table[names].unique())
    size = (3.1 + room * ranked, 1.1 + 0.36 * min(count, most))
    shared = () if ranked else table[names].unique()
    figure, axes = canvas.wrapped(len(metrics), ax, size=size, sharey=not ranked, names=shared)
    for panel, name in zip(axes, metrics, strict=True):
        rows = table[table["metric"] == name].head(most)
        marks.intervals(
            panel,
            rows[names],
            rows[estimates],
            rows["ci_low"],
            rows["ci_high"],
            filled=rows["p_adjusted"] < ALPHA,
            xlabel="Change over the swept range" if ranked else "Difference",
        )
        for row, value in enumerate(rows[estimates]):
            text = f"{value:.2g}".replace("-", "−")
            panel.annotate(text, (value, row), **_ABOVE, **NOTE)
        panel.margins(x=0.15)
        panel.set_ylim(len(rows) - 0.5, -0.8)
        panel.set_title(canvas.short(experiment.metric(name).label, 36), fontsize="medium")
    return canvas.finish(figure, ax, f"{note}{restriction(experiment)} {_KEY}")


def threshold_plot(
    experiment: Experiment,
    summary: pd.DataFrame,
    axis: str,
    metric: Metric,
    level: float,
    crossings: pd.DataFrame,
    remark: str,
    ax: Panels | None = None,
) -> Figure:
    """The metric along the axis, the level, and where the one crosses the other."""
    figure, axes = canvas.panels(ax=ax, size=(5.2, 3.4))
    panel = axes[0, 0]
    factors = summary.columns[: list(summary.columns).index("runs")]
    others = [key for key in factors if key != axis and summary[key].nunique() > 1]
    settings = summary[others].drop_duplicates() if others else summary[[]].head(1)
    shown = evenly(len(settings), bands.MOST_SERIES)
    for series, (_, setting) in enumerate(settings.iloc[shown].astype(object).iterrows()):
        curve, found = (
            each[(each[others] == setting).all(axis=1)] for each in (summary, crossings)
        )
        marks.curve(
            panel,
            curve[axis],
            *(curve[f"{metric.name}_{part}"] for part in ("mean", "ci_low", "ci_high")),
            key=axis,
            name=bands.series_name(dict(zip(others, setting, strict=True))),
            series=series,
            as_searched=True,
            xlabel=label(axis),
            ylabel=metric.label,
        )
        places = found.loc[
            found["status"] != "missing", ["estimate", "ci_low", "ci_high"]
        ].to_numpy(float)
        for estimate, *ends in Ruler(curve[axis], axis).place(places):
            panel.plot(ends, [level, level], color="black", linewidth=2.5, solid_capstyle="butt")
            panel.plot(estimate, level, "o", color=canvas.colour(series), mec="black", ms=7)
    panel.axhline(level, linestyle="--", **marks.GUIDE)
    runs = int(summary["runs"].iloc[0])
    note = f"{when(experiment)}.{restriction(experiment)} {bands.meaning(runs, 'ci')}"
    note += f" Dashed: the level, {number(level)}"
    if crossings["estimate"].notna().any():
        note += ". Circles and black bars: crossings and their 95% intervals."
    elif (crossings["status"] == "missing").any():
        note += "."
    else:
        note += ", which the curve never crosses."
    note += remark
    if len(shown) < len(settings):
        note += f" {len(shown)} of the {len(settings):,} curves are shown."
    return canvas.finish(figure, ax, note, bands.series_title(others))
