"""The kinds of plot of a result. Each chooses views, summarises them, and lists its panels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack, get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from evocore.errors import InputError, check_choice
from evocore.experiment.tables import labelled
from evocore.figures import marks, views
from evocore.figures.canvas import PANEL, Drawing, Look, Panel, Panels, facets
from evocore.figures.pool import MAX_DOTS, belief_pool
from evocore.figures.shown import cause_columns, usual_metrics
from evocore.figures.summary import Grouping, Spread, Summariser, View, is_complete, level_text
from evocore.figures.words import noun
from evocore.metrics import CAUSES, DIAGNOSTICS, HEADLINE, SHARE
from evocore.stats.intervals import rounding

PlotKind = Literal[
    "final",
    "curves",
    "responses",
    "heatmaps",
    "uncertainty",
    "histograms",
    "trajectories",
    "lineages",
    "pool",
    "causes",
]
MAX_PANELS, MAX_RESPONSES = 8, 4
JOINT_SHARE = 0.2
"""A report maps a metric if each of two factors goes with this share of its variance."""


def draw(
    source: Summariser,
    headline: Sequence[str],
    metrics: Sequence[str] | None = None,
    kind: PlotKind | None = None,
    x: str | None = None,
    y: str | None = None,
    ax: Panels | None = None,
    **look: Unpack[Look],
) -> Figure:
    """Draw a result. `Result.plot` describes the arguments."""
    check_choice("kind", "final" if kind is None else kind, get_args(PlotKind))
    check_choice("band", source.band, get_args(Spread))
    experiment = source.experiment
    versus, x = (x, None) if x in experiment.metrics else (None, x)
    if versus and kind not in (None, "final", "curves", "trajectories"):
        raise InputError(
            f"x = {versus!r} is a metric, so kind must be final, curves or trajectories."
        )
    if kind in (None, "final"):
        mapped = bool(y or look.get("colour_limits") is not None) and not versus
        kind = _default_kind(source, kind, mapped, bool(versus))
    recorded = source.tables.get("trajectories" if kind == "trajectories" else "runs", headline)
    usual = [name for name in headline if name != versus and name in recorded]
    metrics = metrics or {"lineages": ["lineages"], "causes": HEADLINE}.get(kind, usual)
    _check(source, kind, [*metrics, *filter(None, [versus])], x, y)
    # Axes that the user gave for the metrics alone leave no room for rows.
    rows = ax is None or np.asarray(ax, object).size != len(metrics)
    if versus:
        return facets(tradeoffs(source, metrics, versus, y, kind, rows), ax, **look)
    match kind:
        case "histograms":
            drawing = histograms(source, metrics)
        case "pool":
            drawing = belief_pool(labelled(experiment, source.tables["pool"]))
        case "trajectories" | "lineages":
            drawing = trajectories(source, metrics)
        case "causes":
            drawing = causes(source, metrics, x, y, rows)
        case "responses":
            drawing = responses(source, {name: source.ranked([name]) for name in metrics})
        case "heatmaps" | "uncertainty":
            drawing = heat_maps(source, metrics, x, y, rows, widths=kind == "uncertainty")
        case _:
            drawing = curves(source, metrics, x, y, rows)
    return facets(drawing, ax, **look)


def _default_kind(
    source: Summariser, kind: PlotKind | None, mapped: bool, versus: bool
) -> PlotKind:
    factors = [source.experiment.factors[name] for name in source.experiment.varying]
    # A path between two metrics needs something to follow: numbers that were swept, or time.
    timed = not factors or (versus and all(factor.scale == "named" for factor in factors))
    if kind is None and timed and "trajectories" in source.tables:
        return "trajectories"
    if not factors:
        return "histograms"
    return "heatmaps" if mapped and len(factors) > 1 else "curves"


def _check(
    source: Summariser, kind: PlotKind, metrics: Sequence[str], x: str | None, y: str | None
) -> None:
    """Refuse a plot that needs something which the result does not have."""
    tables, factors, lack = source.tables, source.experiment.varying, None
    match kind:
        case "trajectories" | "lineages" if "trajectories" not in tables:
            lack = "a result recorded with trajectories=True"
        case "trajectories" | "lineages":
            whole = [name for name in metrics if name not in tables["trajectories"]]
            lack = f"metrics that have a trajectory, and {whole[0]} has none" if whole else None
        case "causes" if not source.experiment.sampling.explain:
            lack = "a result recorded with explain=True"
        case "causes" if not set(metrics) <= set(HEADLINE):
            lack = f"metrics among {', '.join(HEADLINE)}"
        case "pool" if "pool" not in tables:
            lack = "the result of `run`"
        case "histograms" if factors:
            lack = "a single setting"
        case "curves" | "responses" if not factors:
            lack = "a swept parameter"
        case "heatmaps" | "uncertainty" if len(factors) < 2:
            lack = "two swept parameters"
    if lack:
        raise InputError(f"kind = {kind!r} is not allowed here: it needs {lack}.")
    for argument, name in (("x", x), ("y", y)):
        if name is not None and (name not in factors or x == y):
            raise InputError(
                f"{argument} = {name!r} is not allowed: x and y must be different swept parameters"
                f" ({', '.join(factors) or 'there are none'}). x may also be a metric."
            )


def mean_panels(table: pd.DataFrame, view: View, label: str) -> list[Panel]:
    """Make a panel of a summary for each row of its view: curves, or intervals for named levels."""
    x, hue, panels = view.x, view.hue, []
    # Single points that differ in other factors too do not lie on one curve.
    joined = view.over != "points" or bool(x.ranges) or len(table) * 2 <= np.size(x.codes)
    for row in range(len(view.row.levels)):
        rows, title = table[table["row"] == row], view.row.title(row)
        if x.named:
            draw = partial(marks.intervals, table=rows, x=x, hue=hue)
            panels.append(Panel(draw, label, "", title, hue.label, ("x", label)))
        else:
            draw = partial(marks.curves, table=rows, x=x, hue=hue, joined=joined)
            panels.append(Panel(draw, x.label, label, title, hue.label, ("y", label)))
    return panels


def _by_metric(
    columns: Sequence[Sequence[Panel]], note: str, shown: Sequence[View] = ()
) -> Drawing:
    """Arrange each metric's panels as a column. A single row of them may wrap.

    Panels are made tall enough for any named levels of the views that are `shown` as intervals.
    """
    panels = [panel for row in zip(*columns, strict=True) for panel in row]
    width, height = (3.9, 2.6) if len(panels) == 1 else PANEL
    for view in shown:
        if view.x.named:
            height = max(height, marks.intervals_height(view.x.levels, len(view.hue.levels)))
    return Drawing(panels, note, len(columns) if len(columns[0]) > 1 else None, (width, height))


def _curve_view(
    source: Summariser, metrics: Sequence[str], x: str | None, y: str | None, row: str | None
) -> View:
    experiment = source.experiment
    across, hue = views.panel_factors(source, metrics, x, y, row)
    if across and hue and not y and len(experiment.varying[hue]) > views.MAX_CURVES:
        # A few scattered points are too few to split by ranges of a second factor.
        few = experiment.cell_count < 4 * views.MIN_BINNED
        hue = None if few and not is_complete(experiment, [across, hue]) else hue
    return views.curve_view(experiment, across, hue, row)


def curves(
    source: Summariser, metrics: Sequence[str], x: str | None, y: str | None, rows: bool
) -> Drawing:
    """Each metric against a factor that moves it, with a curve for each level of a second."""
    row = views.row_factor(source, metrics, x, y) if rows else None
    shown, columns = [], []
    for name in metrics:
        view = views.distinct_curves(source, metrics, _curve_view(source, [name], x, y, row))
        table = source.summary(name, view)
        if x is None:
            view = views.widen_start(table, view)
        if y is None:
            table, view = views.merge_alike(table, view)
        shown.append(view)
        columns.append(mean_panels(table, view, source.label(name)))
    note = source.caption(metrics, shown)
    if len({view.x.name for view in shown}) > 1:
        note = f"The parameter on the x axis differs between metrics. {note}"
    return _by_metric(columns, note, shown)


def responses(source: Summariser, factors: Mapping[str, Sequence[str]]) -> Drawing:
    """A row for each metric, with a panel for each of its first few factors alone."""
    count = min(MAX_RESPONSES, len(source.experiment.varying))
    names = dict.fromkeys(name for own in factors.values() for name in own[:count])
    shown = {name: views.curve_view(source.experiment, name) for name in names}
    panels = [
        panel
        for metric, own in factors.items()
        for name in own[:count]
        for panel in mean_panels(
            source.summary(metric, shown[name]), shown[name], source.label(metric)
        )
    ]
    note = "Each metric against the parameters that move it most, from the left. "
    return Drawing(
        panels, note + source.caption(list(factors), list(shown.values())), count, (2.1, 1.8)
    )


def trajectories(source: Summariser, metrics: Sequence[str]) -> Drawing:
    """Each metric over the generations, with a curve for each cell."""

    def logarithmic(ax: Axes, panel: Panel) -> None:
        panel.draw(ax)
        top = max(2, source.tables["trajectories"]["lineages"].max())
        ax.set(yscale="log", ylim=(0.8, 1.3 * top))
        ax.set_yticks(ticks := marks.log_ticks(1, top), [level_text(tick) for tick in ticks])
        ax.yaxis.set_minor_locator(NullLocator())

    view, columns = views.time_view(source, metrics), []
    for name in metrics:
        (panel,) = mean_panels(source.summary(name, view), view, source.label(name))
        if name == "lineages":
            panel = panel._replace(draw=partial(logarithmic, panel=panel))
        columns.append([panel])
    return _by_metric(columns, source.caption(metrics, [view]))


def causes(
    source: Summariser, metrics: Sequence[str], x: str | None, y: str | None, rows: bool
) -> Drawing:
    """Each metric's change by cause: over time if that was recorded, unless `x` is given."""
    terms = [column for name in metrics for column in cause_columns(name)]
    if "trajectories" in source.tables and x is None:
        view = views.time_view(source, terms, views.MAX_ROWS)
        view = view._replace(hue=Grouping(), row=view.hue)
    else:
        # The causes take the place of curves, so a second factor gets the rows.
        x, y = views.panel_factors(source, terms, x, y)
        split = rows and x and y and is_complete(source.experiment, [x, y])
        view = views.curve_view(source.experiment, x, row=y if split else None)
    names = [*(words.capitalize() for words in CAUSES.values()), "Total"]
    drawn = view._replace(hue=Grouping(label="Cause", levels=np.array(names)))
    columns = []
    for name in metrics:
        own = cause_columns(name)
        # The total is summed within each run, so that it has an interval of its own.
        totals = {
            key: table | {own[0]: np.sum([table[column] for column in own], axis=0)}
            for key, table in source.tables.items()
            if own[0] in table
        }
        parts = [source.summary(column, view) for column in own]
        parts.append(replace(source, tables=totals).summary(own[0], view))
        table = pd.concat(part.assign(hue=number) for number, part in enumerate(parts))
        columns.append(mean_panels(table, drawn, f"Change in {source.label(name).lower()}"))
    note = "The change since generation 0, split into the terms of the Price equation. "
    return _by_metric(columns, note + source.caption(terms, [view]), [drawn])


def heat_maps(
    source: Summariser,
    metrics: Sequence[str],
    x: str | None,
    y: str | None,
    rows: bool,
    widths: bool,
) -> Drawing:
    """Each metric's mean over two factors, or with `widths` half the width of its band."""
    experiment = source.experiment
    row = views.row_factor(source, metrics, x, y) if rows else None
    across, up = views.panel_factors(source, metrics, x, y, row)
    assert across and up
    if not (x or y) and len(experiment.varying[up]) > len(experiment.varying[across]):
        across, up = up, across
    view, columns, dotted = views.map_view(experiment, across, up, row), [], False
    for name in metrics:
        table = source.summary(name, view)
        # Chance moves a mean by its confidence interval, whichever band was asked for.
        chance = table if source.band == "ci" else replace(source, band="ci").summary(name, view)
        signed = experiment.metric(name).signed and not widths
        table["margin"] = (table["high"] - table["low"]) / 2
        table["shown"] = table["margin" if widths else "mean"]
        table["unsure"] = (chance["low"] <= 0) & (chance["high"] >= 0) & signed
        dotted |= bool(table["unsure"].any())
        colours = marks.colour_scale(table["shown"], (chance["high"] - chance["low"]) / 2, signed)
        column = []
        for number in range(len(view.row.levels)):
            part, title = table[table["row"] == number], source.label(name)
            if widths:
                title += ", ± SD" if source.band == "sd" else ", ± 95% CI"
            elif len(margins := part["margin"].dropna()):
                title += f" (±{margins.median():.2g})"
            draw = partial(
                marks.heat_map, table=part, x=view.x, y=view.hue, metric=name, colours=colours
            )
            title += f"\n{view.row.title(number)}"
            column.append(Panel(draw, view.x.label, view.hue.label, title))
        columns.append(column)
    note = source.caption(metrics, [view], bands=False)
    if widths or experiment.sampling.runs > 1 or (view.over == "points" and not experiment.paired):
        where = "Colours give" if widths else "Titles give the median of"
        note += f" {where} the tiles' margins: {source.band_words()}."
    if dotted:
        note += " A dot marks a tile whose 95% interval includes 0."
    return _by_metric(columns, note)


def tradeoffs(
    source: Summariser,
    metrics: Sequence[str],
    versus: str,
    y: str | None,
    kind: PlotKind,
    rows: bool,
) -> Drawing:
    """Each metric against the metric `versus`: along a factor, over time, or run by run."""

    def draw(ax: Axes, name: str, table: pd.DataFrame | None) -> None:
        if table is None:
            across, up = (source.outcome(metric).values[0, :MAX_DOTS] for metric in (versus, name))
            ax.plot(across, up, "o", color=marks.COLOURS[0], ms=3.5, mew=0, alpha=0.6)
        else:
            marks.paths(ax, table, view.x, view.hue)
        if {name, versus} == scores:
            lowest = min(ax.dataLim.min)
            ax.axline((lowest, lowest), slope=1, linestyle="--", **marks.GUIDE)

    both, scores = [versus, *metrics], {"fitness", "holdout_fitness"}
    if kind == "trajectories":
        view = views.time_view(source, both)
    else:
        row = views.row_factor(source, both, None, y) if rows else None
        view = views.distinct_curves(source, both, _curve_view(source, both, None, y, row))
        if view.x.named and not view.hue.name and len(view.x.levels) <= views.MAX_CURVES:
            view = view._replace(x=Grouping(), hue=view.x)
    across, columns = source.summary(versus, view), []
    for name in metrics:
        table = source.summary(name, view).merge(
            across, on=["row", "hue", "x"], suffixes=("", "_x")
        )
        columns.append(
            [
                Panel(
                    partial(draw, name=name, table=None if kind == "histograms" else part),
                    source.label(versus),
                    source.label(name),
                    view.row.title(number),
                    view.hue.label,
                )
                for number in range(len(view.row.levels))
                for part in [table[table["row"] == number]]
            ]
        )
    note = source.caption(both, [view])
    if kind == "histograms":
        note = f"{source.runs_caption(both)} Dots: the runs, up to {MAX_DOTS:,}."
    if count := len(view.x.amounts):
        ends = f"from {view.x.text(0)} (open marker) to {view.x.text(count - 1)}"
        along = noun(view.x.name) if view.x.name else "the generations"
        note = f"Lines follow {along} {ends}. {note}"
    if any({name, versus} == scores for name in metrics):
        note += " Dashed: the same score on both tests."
    return _by_metric(columns, note)


def histograms(source: Summariser, metrics: Sequence[str]) -> Drawing:
    """How each run of one setting ended."""

    def draw(ax: Axes, name: str) -> None:
        values = source.outcome(name).values[0]
        values = values[~np.isnan(values)]
        mean = float(values.mean()) if values.size else 0.0
        constant = np.allclose(values, mean, rtol=0, atol=float(rounding(mean)))
        reach = max(abs(mean), 1) / 2
        bins: Any = np.linspace(mean - reach, mean + reach, 12) if constant else "rice"
        ax.hist(values, bins, color=marks.COLOURS[0], edgecolor="white", linewidth=0.4)
        if values.size:
            ax.axvline(mean, color="black", linewidth=1.2)
        marks.round_ticks(ax.xaxis)
        marks.round_ticks(ax.yaxis, whole=True)

    panels = [Panel(partial(draw, name=name), source.label(name), "Runs") for name in metrics]
    return Drawing(panels, f"{source.runs_caption(metrics)} Line: the mean.")


def standard(source: Summariser, headline: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The figures of a report by name, each with its arguments for `draw`."""
    experiment, tables = source.experiment, source.tables
    main = _default_kind(source, None, mapped=False, versus=False)
    plots: dict[str, dict[str, Any]] = {main: {"kind": main}}
    if len(experiment.varying) > 2:
        plots["responses"] = {"kind": "responses"}
    if joint := [name for name in headline if _needs_a_map(source, name)]:
        plots["heatmaps"] = {"kind": "heatmaps", "metrics": joint}
    if "holdout_fitness" in experiment.metrics:
        kind = main if main == "trajectories" else "final"
        plots["holdout"] = {"kind": kind, "metrics": ["holdout_fitness"], "x": "fitness"}
    if experiment.sampling.explain:
        plots["causes"] = {"kind": "causes"}
    if "pool" in tables:
        plots["pool"] = {"kind": "pool"}
    if "trajectories" in tables:
        plots |= {"trajectories": {"kind": "trajectories"}, "lineages": {"kind": "lineages"}}
    recorded = tables["trajectories" if main == "trajectories" else "runs"]
    others = [
        name for name in usual_metrics(experiment) if name in recorded and name not in headline
    ]
    optional = [name for name in others if experiment.metric(name).needs]
    extras = {
        "clusters": [name for name in others if name.startswith(SHARE) and main == "trajectories"],
        "extensions": [name for name in optional if name not in DIAGNOSTICS],
        "diagnostics": [name for name in optional if name in DIAGNOSTICS],
    }
    return plots | {
        name: {"kind": main, "metrics": some[:MAX_PANELS]} for name, some in extras.items() if some
    }


def _needs_a_map(source: Summariser, metric: str) -> bool:
    """Whether two factors move a metric, and both have more levels than there can be curves."""
    experiment = source.experiment
    many = [name for name, levels in experiment.varying.items() if len(levels) > views.MAX_CURVES]
    if len(many) < 2 or experiment.cell_count < 3 * views.MIN_BINNED:
        return False
    return sum(source.shares(metric)[name] > JOINT_SHARE for name in many) > 1
