"""One metric against another: along a swept axis, over time, or as a cloud of points or runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns, Tables, evenly
from evocore.figures import bands, canvas, finals, marks, points
from evocore.figures.bands import Band, Spread
from evocore.figures.canvas import Panels, label
from evocore.figures.ruler import Ruler
from evocore.figures.trajectories import courses
from evocore.figures.words import restriction, when
from evocore.stats.regression import is_numeric, ranked_factors

MOST_BARS = 12
_SIZE = (4.0, 3.3)
_SCORES = {"fitness", "holdout_fitness"}


def draw(
    experiment: Experiment,
    tables: Tables,
    metrics: Sequence[str],
    x: str,
    y: str | None,
    over_time: bool,
    spread: Spread,
    ax: Panels | None,
) -> Figure:
    """A panel for each metric against the metric `x`, with a curve for each level of `y`."""
    if y is not None and y not in experiment.varying:
        raise InputError(
            f"y = {y!r} is not allowed: with a metric as x, it names a swept parameter whose "
            "levels get a curve each. The metrics to show against x come first."
        )
    if over_time:
        figure, axes, note, title = _over_time(experiment, tables, metrics, x, spread, ax)
    elif experiment.varying and experiment.crossed:
        figure, axes, note, title = _along(experiment, tables["runs"], metrics, x, y, spread, ax)
    else:
        figure, axes, note, title = _cloud(experiment, tables["runs"], metrics, x, y, ax)
    for row in axes.reshape(-1, len(metrics)):
        for panel, name in zip(row, metrics, strict=True):
            marks.name_axes(panel, experiment.metric(x).label, experiment.metric(name).label)
            panel.locator_params(nbins=5, steps=[1, 2, 5, 10])
            panel.margins(0.08)
            if {x, name} == _SCORES:
                lowest = min(panel.dataLim.min)
                panel.axline((lowest, lowest), slope=1, linestyle="--", **marks.GUIDE)
    if any({x, name} == _SCORES for name in metrics):
        note += " Dashed: the same score on both tests."
    return canvas.finish(figure, ax, note, title)


Drawn = tuple[Figure, Any, str, str | None]
"""The figure, its axes, the caption and the legend's title."""


def _path(
    panel: Axes, across: Band, up: Band, joined: int, series: int, colour: Any, name: str | None
) -> None:
    """Means with crossed bars, of which the first `joined` lie on a line that starts open."""
    marked = sorted({*evenly(joined, MOST_BARS), *range(joined, len(up.mean))})
    xs, ys = across.at(marked), up.at(marked)
    panel.plot(across.mean[:joined], up.mean[:joined], color=colour, linewidth=1.4)
    bar: dict[str, Any] = {"color": colour, "linewidth": 1, "alpha": 0.5}
    panel.hlines(ys.mean, xs.low, xs.high, **bar)
    panel.vlines(xs.mean, ys.low, ys.high, **bar)
    style = {"color": colour, "marker": marks.MARKERS[series % len(marks.MARKERS)], "ls": ""}
    panel.plot(xs.mean, ys.mean, ms=4, label=name and canvas.short(name), **style)
    if joined > 1:
        panel.plot(xs.mean[0], ys.mean[0], ms=7, markerfacecolor="white", zorder=3, **style)


def _name(panel: Axes, across: Band, up: Band, names: dict[int, str]) -> None:
    for at, name in names.items():
        if np.isfinite(place := (across.mean[at], up.mean[at])).all():
            offset: dict[str, Any] = {"xytext": (4, 4), "textcoords": "offset points"}
            panel.annotate(canvas.short(name), place, **offset, **canvas.NOTE)


def _over_time(
    experiment: Experiment,
    tables: Tables,
    metrics: Sequence[str],
    x: str,
    spread: Spread,
    ax: Panels | None,
) -> Drawn:
    figure, axes = canvas.wrapped(len(metrics), ax, size=_SIZE)
    shown, note, title = courses(experiment, tables, [x, *metrics])
    for series, (summary, entry) in enumerate(shown):
        across, count = bands.band_of(summary, x, spread), len(summary["generation"])
        for panel, name in zip(axes, metrics, strict=True):
            up = bands.band_of(summary, name, spread)
            _path(panel, across, up, count, series, canvas.colour(series), entry)
    last = max(each.summary["generation"][-1] for each in shown)
    meaning = bands.meaning(experiment.sampling.runs, spread, "Bars:")
    return figure, axes, f"From generation 0 (open) to {last:,}. {meaning}{note}", title


def _along(
    experiment: Experiment,
    runs: Columns,
    metrics: Sequence[str],
    x: str,
    y: str | None,
    spread: Spread,
    ax: Panels | None,
) -> Drawn:
    y = y if len(experiment.varying) > 1 else None
    view = finals.View.of(experiment, [runs[it] for it in (x, *metrics)], None, y, curves=True)
    key, *rest = view.inner
    levels, rows = view.levels(key), view.rows()
    series = view.levels(rest[0]) if rest else [None]
    colours = finals.series_colours(series, *rest)
    joined = len(Ruler(levels, key).on) if is_numeric(levels) else 0
    names = [canvas.level(each, key) for each in levels]
    figure, axes = finals.panel_grid(view, len(metrics), ax, size=_SIZE, sharex=True, sharey="col")
    xs, title = view.band(runs, x, spread), label(rest[0]) if rest else None
    in_legend = not joined and not rest and len(levels) <= bands.MOST_SERIES
    for column, metric in enumerate(metrics):
        ys = view.band(runs, metric, spread)
        for row, number in np.ndindex(len(rows), len(series)):
            panel, across, up = axes[row, column], xs.at((row, number)), ys.at((row, number))
            panel.set_title(canvas.short(rows[row], 44), fontsize="medium")
            if in_legend:
                for at, name in enumerate(names):
                    _path(panel, across.at([at]), up.at([at]), 0, at, canvas.colour(at), name)
                continue
            entry = canvas.level(series[number], rest[0]) if rest else None
            _path(panel, across, up, joined, number, colours[number], entry)
            labelled = [*(() if rest else evenly(joined, 2)), *range(joined, len(names))]
            _name(panel, across, up, {at: names[at] for at in labelled})
    notes = [f"{when(experiment)}."]
    if joined > 1:
        notes.append(f"Along {key}, from {names[0]} (open) to {names[joined - 1]}.")
    notes.append(bands.meaning(experiment.sampling.runs, spread, "Bars:"))
    notes += view.omissions()
    return figure, axes, " ".join(notes), label(key) if in_legend else title


def _cloud(
    experiment: Experiment,
    runs: Columns,
    metrics: Sequence[str],
    x: str,
    y: str | None,
    ax: Panels | None,
) -> Drawn:
    """The points of a list, coloured by a parameter, or the runs of one setting."""
    figure, axes = canvas.wrapped(len(metrics), ax, size=_SIZE)
    values = {name: runs[name] for name in (x, *metrics)}
    groups, middles, names = np.zeros(len(runs[x]), int), [0], [""]
    note = f"{when(experiment)}.{restriction(experiment)} Each dot is a run."
    if experiment.varying:
        y = y or ranked_factors(experiment, [runs[name] for name in metrics])[0]
        groups, middles, names = points.groups_of(experiment, y, points.MOST_GROUPS)
        cells = {name: points.cell_means(experiment, each) for name, each in values.items()}
        values = {name: points.known_means(each) for name, each in cells.items()}
        note = points.dots_in_words(experiment)
    elif len(groups) > points.MOST_DOTS:
        note += f" A random {points.MOST_DOTS:,} of {len(groups):,} are shown."
    colours = finals.series_colours(middles, y or "")
    shown, style = points.some_dots(len(groups))
    for panel, metric in zip(axes, metrics, strict=True):
        shades = [colours[at] for at in groups[shown]]
        panel.scatter(values[x][shown], values[metric][shown], color=shades, **style)
        for colour, name in zip(colours, names, strict=True):
            panel.plot([], [], "o", color=colour, ms=5, label=canvas.short(name))
    return figure, axes, note, label(y) if y else None
