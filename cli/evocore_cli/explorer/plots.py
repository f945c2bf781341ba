"""The plots. Their titles and legends are in the page, so no user's text is read as markup."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, HoverTool, Range1d
from bokeh.models.annotations.geometry import BoxAnnotation, Span
from bokeh.models.annotations.labels import Label
from bokeh.plotting import figure
from numpy.typing import NDArray

from evocore.metrics import CAUSES
from evocore.parameters import off_value
from evocore_cli.explorer.running import Simulated

# Okabe and Ito's palette, as in the figures.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, PINK, SKY, VIOLET = "#D55E00", "#CC79A7", "#56B4E9", "#6b4fa1"
INK, GREY, FAINT = "#1c2430", "#667085", "#eceff3"
METRIC_COLOURS = {"fitness": BLUE, "true_value": GREEN, "deceptive_ratio": RED}
CAUSE_COLOURS = dict(zip(CAUSES, (BLUE, "#8b95a5", ORANGE, PINK), strict=True))
CLUSTER_COLOURS = (SKY, ORANGE, PINK, GREEN, BLUE, RED)
MAX_POINTS, MAX_DOTS, MAX_RINGS, SINGLE_RUNS = 400, 3000, 100, 5

Numbers = NDArray[Any]


def colour_of(panel: str) -> str:
    return METRIC_COLOURS.get(panel, VIOLET)


def _canvas(name: str, x: str, y: str = "") -> Any:
    plot: Any = figure(name=name, tools="", toolbar_location=None, sizing_mode="stretch_both")
    plot.update(x_range=Range1d(), y_range=Range1d(), outline_line_color=None)
    plot.update(min_border_left=46, min_border_right=12, min_border_top=6)
    plot.xaxis.axis_label, plot.yaxis.axis_label = x, y
    plot.grid.grid_line_color = FAINT
    for axis in plot.axis:
        axis.update(axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(major_label_text_color=GREY, axis_label_text_color=GREY, major_tick_out=0)
        axis.update(axis_label_text_font_style="normal", axis_label_text_font_size="12px")
        axis.ticker.desired_num_ticks = 5
    plot.add_layout(Span(location=0, dimension="width", line_color="#b6bdc9", level="underlay"))
    return plot


def _fit(axis: Range1d, *columns: Numbers) -> None:
    """Fit an axis to 0 and these numbers. One that still suits them stays, so that curves move."""
    numbers = np.concatenate([[0], *columns])
    numbers = numbers[np.isfinite(numbers)]
    low, high = float(numbers.min()), float(numbers.max())
    start, end = (float(limit) for limit in (axis.start, axis.end))  # type: ignore[arg-type]
    span = high - low or 1
    if not (start < low and high < end and span > 0.6 * (end - start)):
        axis.update(start=low - 0.06 * span, end=low + 1.1 * span)


def _put(source: ColumnDataSource, **columns: Any) -> None:
    """Update a plot's data only if it has changed, since every update repaints the plot."""
    if not all(np.array_equal(source.data[key], column) for key, column in columns.items()):
        source.data = columns


def _thinned(rows: int) -> Numbers:
    return np.unique(np.linspace(0, rows - 1, min(rows, MAX_POINTS)).round().astype(int))


class _Curve:
    """A mean with its 95% interval."""

    def __init__(self, plot: Any, colour: str, dash: str = "solid", band: float = 0.2) -> None:
        self.source = ColumnDataSource({key: [] for key in ("x", "mean", "low", "high")})
        if band:
            plot.varea("x", "low", "high", source=self.source, color=colour, alpha=band)
        style = {"color": colour, "line_dash": dash, "line_width": 2.2 if dash == "solid" else 1.6}
        self.line = plot.line("x", "mean", source=self.source, **style)

    def show(self, simulated: Simulated | None, metric: str, x: str = "generation") -> Numbers:
        """Return the numbers that the y axis has to hold."""
        columns = dict.fromkeys(("x", "mean", "low", "high"), np.zeros(0))
        if simulated and f"{metric}_mean" in simulated.summary:
            summary = simulated.summary
            places = summary[x].to_numpy(float)
            rows = np.argsort(places)[_thinned(len(places))]
            names = {"mean": "mean", "low": "ci_low", "high": "ci_high"}
            columns = {"x": places[rows]} | {
                key: summary[f"{metric}_{name}"].to_numpy(float)[rows]
                for key, name in names.items()
            }
        _put(self.source, **columns)
        return np.concatenate([columns["mean"], columns["low"], columns["high"]])


def _hover(plot: Any, curves: list[_Curve], x: str, mode: Any = "vline") -> None:
    tips = [(x, "@x{0,0.[0000]}"), ("Mean", "@mean{0.000}"), ("95%", "@low{0.000} to @high{0.000}")]
    plot.add_tools(HoverTool(renderers=[curve.line for curve in curves], tooltips=tips, mode=mode))


def _span_generations(plot: Any, *shown: Simulated | None) -> None:
    plot.x_range.end = max(
        1, *(int(simulated.summary["generation"].iloc[-1]) for simulated in shown if simulated)
    )


class TrajectoryPlot:
    """A metric over the generations, with a few single runs and the pinned setting."""

    def __init__(self, name: str) -> None:
        self.plot, colour = _canvas(name, "Generation"), colour_of(name)
        self._runs = ColumnDataSource({"xs": [], "ys": []})
        self.plot.multi_line("xs", "ys", source=self._runs, color=colour, alpha=0.2)
        self._pinned = _Curve(self.plot, GREY, "dashed", 0.15)
        self._held_out = _Curve(self.plot, ORANGE) if name == "fitness" else None
        self._mean = _Curve(self.plot, colour)
        _hover(self.plot, [self._mean], "Generation")

    def show(self, current: Simulated, pinned: Simulated | None, metric: str) -> None:
        generations = current.summary["generation"].to_numpy(float)
        rows = _thinned(len(generations))
        runs = current.result.tables["trajectories"][metric].reshape(-1, len(generations))
        runs = runs[:SINGLE_RUNS, rows].astype(float)
        # One line with gaps travels as two arrays.
        gaps = np.full((len(runs), 1), np.nan)
        xs = np.tile([*generations[rows], np.nan], len(runs))
        self._runs.data = {"xs": [xs], "ys": [np.hstack([runs, gaps]).ravel()]}
        shown = [runs.ravel(), self._mean.show(current, metric), self._pinned.show(pinned, metric)]
        if self._held_out:
            shown.append(self._held_out.show(current, "holdout_fitness"))
        _fit(self.plot.y_range, *shown)
        _span_generations(self.plot, current, pinned)


class CausesPlot:
    """The terms of the Price equation, summed since generation 0."""

    def __init__(self) -> None:
        self.plot, colours = _canvas("causes", "Generation"), CAUSE_COLOURS.items()
        self._pinned = {cause: _Curve(self.plot, colour, "dashed", 0) for cause, colour in colours}
        self._curves = {cause: _Curve(self.plot, colour) for cause, colour in colours}
        _hover(self.plot, list(self._curves.values()), "Generation", "mouse")

    def show(self, current: Simulated, pinned: Simulated | None, metric: str) -> None:
        shown = [
            curve.show(simulated, f"{metric}_by_{cause}")
            for simulated, curves in ((current, self._curves), (pinned, self._pinned))
            for cause, curve in curves.items()
        ]
        _fit(self.plot.y_range, *shown)
        _span_generations(self.plot, current, pinned)


class PoolPlot:
    """The beliefs of the first run as it ended, with rings on those that its models hold."""

    def __init__(self) -> None:
        self.plot = plot = _canvas("pool", "Value v", "Signal a")
        plot.add_layout(Span(location=0, dimension="height", line_color="#b6bdc9"))
        shade: dict[str, Any] = {"fill_color": RED, "fill_alpha": 0.08, "line_color": None}
        plot.add_layout(BoxAnnotation(right=0, bottom=0, level="underlay", **shade))
        self._label = Label(text="Deceptive", text_color="#a34700", text_font_size="12px")
        self._label.update(x_offset=5, y_offset=-4, text_baseline="top", x=0, y=0)
        plot.add_layout(self._label)
        self._dots = [ColumnDataSource({"v": [], "a": []}) for _ in CLUSTER_COLOURS]
        for source, colour in zip(self._dots, CLUSTER_COLOURS, strict=False):
            plot.scatter("v", "a", source=source, size=3, color=colour, alpha=0.5, line_color=None)
        self._rings = ColumnDataSource({key: [] for key in ("v", "a", "held", "size", "name")})
        rings = plot.scatter(
            "v", "a", source=self._rings, size="size", fill_alpha=0, line_color=INK, line_alpha=0.8
        )
        tips = [("Belief", "@name"), ("Value", "@v"), ("Signal", "@a"), ("Held by", "@held{0.0%}")]
        plot.add_tools(HoverTool(renderers=[rings], tooltips=tips))

    def show(self, pool: pd.DataFrame) -> list[tuple[str, str]]:
        """Return the legend: each cluster's name and colour."""
        value, signal, held = (pool[key].to_numpy() for key in ("value", "alignment", "frequency"))
        rows = np.random.default_rng(0).choice(len(pool), min(len(pool), MAX_DOTS), replace=False)
        names, cluster = ["Beliefs"], np.zeros(len(pool), int)
        if "cluster" in pool and len(pool["cluster"].cat.categories) <= len(CLUSTER_COLOURS):
            names = list(pool["cluster"].cat.categories)
            cluster = pool["cluster"].cat.codes.to_numpy()
        for number, source in enumerate(self._dots):
            own = rows[cluster[rows] == number]
            _put(source, v=value[own], a=signal[own])
        rings = np.argsort(held)[-MAX_RINGS:]
        rings = rings[held[rings] > 0]
        labels = pool["name"].iloc[rings] if "name" in pool else rings
        sizes = 1.5 + 8 * np.sqrt(held[rings])
        columns = {"v": value[rings], "a": signal[rings], "held": held[rings], "size": sizes}
        _put(self._rings, **columns, name=list(map(str, labels)))
        _fit(self.plot.x_range, value[rows], value[rings])
        _fit(self.plot.y_range, signal[rows], signal[rings])
        deceptive = bool(value.min() < 0 < signal.max())
        self._label.update(x=self.plot.x_range.start, y=self.plot.y_range.end, visible=deceptive)
        return list(zip(names, CLUSTER_COLOURS, strict=False))


class SweepPlot:
    """A metric's final mean along one parameter. Levels are evenly spaced, as a slider's are."""

    def __init__(self) -> None:
        self.plot = _canvas("sweep", "")
        self._source = ColumnDataSource({key: [] for key in ("x", "mean", "low", "high", "level")})
        self.plot.varea("x", "low", "high", source=self._source, color=INK, alpha=0.12)
        self.plot.line("x", "mean", source=self._source, color=INK, line_width=2)
        points = self.plot.scatter("x", "mean", source=self._source, color=INK, size=6)
        tips = [("At", "@level"), ("Mean", "@mean{0.000}"), ("95%", "@low{0.000} to @high{0.000}")]
        self.plot.add_tools(HoverTool(renderers=[points], tooltips=tips, mode="vline"))

    def show(self, sweep: Simulated, metric: str) -> None:
        (key,) = sweep.result.experiment.varying
        # Longer and longer intervals lead to "never".
        off = off_value(key)
        summary = sweep.summary.sort_values(
            key, key=lambda column: column.where(column != off, np.inf)
        )
        mean, low, high = (
            summary[f"{metric}_{part}"].to_numpy(float) for part in ("mean", "ci_low", "ci_high")
        )
        levels = ["off" if level == off else f"{level:g}" for level in summary[key]]
        places = list(range(len(levels)))
        _put(self._source, x=places, mean=mean, low=low, high=high, level=levels)
        self.plot.xaxis.ticker = places[:: 1 + len(places) // 13]
        self.plot.xaxis.major_label_overrides = dict(enumerate(levels))
        self.plot.x_range.update(start=-0.3, end=len(places) - 0.7)
        _fit(self.plot.y_range, mean, low, high)
