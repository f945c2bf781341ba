"""The causes of a metric's change: over the generations, or in all by the last one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Indices
from evocore.experiment.tables import Columns, Tables, evenly
from evocore.figures import bands, canvas, finals, marks, points
from evocore.figures.bands import Band, Spread
from evocore.figures.canvas import Panels, label
from evocore.figures.shown import cause_columns
from evocore.figures.trajectories import courses
from evocore.figures.words import restriction, when
from evocore.metrics import CAUSES, Metric
from evocore.stats.regression import is_numeric, ranked_factors
from evocore.stats.summary import outcome

NAMES = (*(words.capitalize() for words in CAUSES.values()), "Total")
SERIES = (0, 1, 2, 4, 6)
"""Their places in the palette. The total is black."""
MOST_ROWS = 4
MOST_BINS = 8


class Row(NamedTuple):
    """A row of panels: each column's band along the levels of `key`, or over the generations."""

    title: str
    key: str
    levels: Any
    bands: dict[str, Band]


def draw(
    experiment: Experiment,
    tables: Tables,
    metrics: Sequence[str],
    spread: Spread = "ci",
    x: str | None = None,
    y: str | None = None,
    ax: Panels | None = None,
) -> Figure:
    """A panel for each metric: over time if that was recorded, unless `x` names a parameter."""
    finals.check_axes(experiment, x, y)
    columns = [column for name in metrics for column in _columns(name)]
    totals = {
        _columns(name)[-1]: Metric(_columns(name)[-1], "Total", "", step=lambda p: 0)
        for name in metrics
    }
    experiment = replace(experiment, definitions={**experiment.definitions, **totals})
    runs = _with_totals(tables["runs"], metrics)
    if "trajectories" in tables and x is None:
        over_time = _with_totals(tables["trajectories"], metrics)
        rows, note = _over_time(
            experiment, {"runs": runs, "trajectories": over_time}, columns, spread
        )
    elif experiment.varying and experiment.crossed:
        rows, note = _of_grid(experiment, runs, columns, spread, x, y)
    else:
        rows, note = _of_points(experiment, runs, columns, spread, x)
    named = not is_numeric(rows[0].levels)
    layout: dict[str, Any] = {"sharey": named}
    if named:
        layout |= {"size": (3.1, 1.4 + 0.6 * len(rows[0].levels)), "names": rows[0].levels}
    figure, axes = canvas.panels(len(rows), len(metrics), ax=ax, **layout)
    for row, panels in zip(rows, axes, strict=True):
        for name, panel in zip(metrics, panels, strict=True):
            change = f"Change in {experiment.metric(name).label.lower()}"
            _panel(panel, row, [row.bands[column] for column in _columns(name)], change)
    meaning = bands.meaning(experiment.sampling.runs, spread, "Bars:" if named else "Bands:")
    opening = "The change since generation 0, split into the terms of the Price equation."
    return canvas.finish(figure, ax, f"{opening} {meaning}{note}", "Cause")


def _columns(name: str) -> list[str]:
    return [*cause_columns(name), f"{name}_by_all"]


def _with_totals(table: Columns, metrics: Sequence[str]) -> Columns:
    """Summed within each run, so that the total has its own interval."""
    return table | {
        _columns(name)[-1]: np.sum([table[column] for column in cause_columns(name)], axis=0)
        for name in metrics
    }


def _panel(panel: Any, row: Row, parts: Sequence[Band], change: str) -> None:
    panel.set_title(canvas.short(row.title, 44), fontsize="medium")
    along = label(row.key) if row.key else "Generation"
    for place, (name, series, band) in enumerate(zip(NAMES, SERIES, parts, strict=True)):
        style: dict[str, Any] = {"name": name, "series": series}
        if is_numeric(row.levels):
            marks.curve(panel, row.levels, *band, key=row.key, xlabel=along, ylabel=change, **style)
            if name == NAMES[-1]:
                # Dashes let a cause that makes up the whole change show through.
                next(it for it in panel.lines if it.get_label() == name).set(linestyle="--")
        else:
            offset = 0.15 * (place - 2)
            marks.intervals(panel, row.levels, *band, offset=offset, xlabel=change, **style)


def _over_time(
    experiment: Experiment, tables: Tables, columns: Sequence[str], spread: Spread
) -> tuple[list[Row], str]:
    shown, note, title = courses(experiment, tables, columns)
    return [
        Row(
            f"{title}: {entry}" if title and "scenario" not in experiment.varying else entry,
            "",
            summary["generation"],
            {column: bands.band_of(summary, column, spread) for column in columns},
        )
        for summary, entry in shown
    ], note


def _of_grid(
    experiment: Experiment,
    runs: Columns,
    columns: Sequence[str],
    spread: Spread,
    x: str | None,
    y: str | None,
) -> tuple[list[Row], str]:
    """The causes take the place of curves, so a second factor gets the rows."""
    usual = finals.View.of(experiment, [runs[column] for column in columns], x, y, curves=True)
    key, *rest = usual.inner
    shown = {
        each: [usual.shown[each][at] for at in evenly(len(usual.shown[each]), MOST_ROWS)]
        for each in rest
    }
    view = finals.View(experiment, (key,), shown | {key: usual.shown[key]})
    found = {column: view.band(runs, column, spread) for column in columns}
    rows = [
        Row(title, key, view.levels(key), {name: it.at((row, 0)) for name, it in found.items()})
        for row, title in enumerate(view.rows())
    ]
    return rows, " ".join([f" {when(experiment)}.", *view.omissions()])


def _of_points(
    experiment: Experiment, runs: Columns, columns: Sequence[str], spread: Spread, x: str | None
) -> tuple[list[Row], str]:
    """A list of points by ranges of one parameter, or a single setting."""
    groups: Indices
    key, groups, levels = "", np.zeros(1, np.int64), [""]
    note = f" {when(experiment)}.{restriction(experiment)}"
    if experiment.varying:
        key = x or ranked_factors(experiment, [runs[column] for column in columns])[0]
        groups, levels, _ = points.groups_of(experiment, key, MOST_BINS)
        note += f" The {experiment.cell_count:,} points are averaged within ranges of {key}."
    found = {
        column: points.binned_band(
            outcome(experiment, column, runs[column]), groups, spread, experiment.paired
        )
        for column in columns
    }
    return [Row("", key, levels, found)], note
