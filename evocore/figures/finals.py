"""The last generation across a grid: curves, heat maps and small multiples of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment, Values
from evocore.experiment.tables import Columns, evenly
from evocore.figures import bands, canvas, marks
from evocore.figures.bands import MOST_SERIES, Band, Spread
from evocore.figures.canvas import Panels, label
from evocore.figures.ruler import Ruler
from evocore.figures.words import restriction, when
from evocore.metrics import Metric
from evocore.stats.intervals import rounding
from evocore.stats.regression import is_numeric, ranked_factors

MOST_PANEL_ROWS = 8
MOST_PANEL_COLUMNS = 4


@dataclass(frozen=True)
class View:
    """Where each factor of an experiment goes in a figure."""

    experiment: Experiment
    inner: tuple[str, ...]
    """The factors within a panel: x, then y or the one that tells curves apart."""
    shown: dict[str, list[int]]
    """The levels drawn: of the factors that get rows of panels, then of `inner` reversed."""

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        columns: Sequence[Any],
        x: str | None,
        y: str | None,
        curves: bool,
    ) -> View:
        """If not every factor fits, it shows those that matter most for these metrics' columns."""
        factors = experiment.varying
        check_axes(experiment, x, y)
        view = cls._holding(experiment, factors, x, y, curves)
        if len(view.shown) == len(factors):
            return view
        kept = [key for key in (x, y) if key]
        for key in ranked_factors(experiment, columns):
            more = {each: factors[each] for each in factors if each in (*kept, key)}
            if len((wider := cls._holding(experiment, more, x, y, curves)).shown) == len(more):
                view, kept = wider, list(more)
        return view

    @classmethod
    def _holding(
        cls, experiment: Experiment, factors: Values, x: str | None, y: str | None, curves: bool
    ) -> View:
        """Numeric factors with many levels go within panels, the next in rows while they fit."""
        free = sorted(
            (key for key in factors if key not in (x, y)),
            key=lambda key: (not is_numeric(factors[key]), -len(factors[key])),
        )
        x = x or (free.pop(0) if free else None)
        y = y or (free.pop(-1 if curves else 0) if free else None)
        shown: dict[str, list[int]] = {}
        for key in reversed(free):
            if not shown or prod(map(len, shown.values())) * len(factors[key]) <= MOST_PANEL_ROWS:
                shown[key] = _levels(key, factors[key], MOST_PANEL_ROWS)
        inner = tuple(key for key in (x, y) if key)
        for key in reversed(inner):
            few = curves and key != inner[0]
            shown[key] = _levels(key, factors[key], MOST_SERIES if few else len(factors[key]))
        return cls(experiment, inner, shown)

    def levels(self, key: str) -> Any:
        return self.experiment.factors[key].array[self.shown[key]]

    def rows(self) -> list[str]:
        """The title of each row of panels."""
        outer = [key for key in self.shown if key not in self.inner]
        return [
            bands.setting({key: self.levels(key)[i] for key, i in zip(outer, index, strict=True)})
            for index in np.ndindex(*(len(self.shown[key]) for key in outer))
        ]

    def band(self, runs: Columns, name: str, spread: Spread) -> Band:
        """A metric by row, y and x."""
        band = bands.final_band(self.experiment, name, runs[name], self.shown, spread)
        shape = len(self.rows()), -1, len(self.shown[self.inner[0]])
        return Band(*(part.reshape(shape) for part in band))

    def omissions(self) -> Iterator[str]:
        if kept := restriction(self.experiment):
            yield kept.strip()
        for key, levels in self.experiment.varying.items():
            if key not in self.shown:
                yield f"Each run is first averaged over the {len(levels):,} levels of {key}."
            elif len(self.shown[key]) < len(levels):
                yield f"{len(self.shown[key])} of the {len(levels):,} levels of {key} are shown."


def check_axes(experiment: Experiment, x: str | None, y: str | None) -> None:
    for name, key in (("x", x), ("y", y)):
        if key is not None and (key not in experiment.varying or x == y):
            raise InputError(
                f"{name} = {key!r} is not allowed: x and y must be different ones of "
                f"{', '.join(experiment.varying)}. x may also be a metric."
            )


def _levels(key: str, levels: tuple[Any, ...], most: int) -> list[int]:
    order = Ruler(levels, key).order
    return [int(each) for each in order[evenly(len(levels), most)]]


def panel_grid(view: View, count: int, ax: Panels | None, **layout: Any) -> tuple[Figure, Any]:
    """Axes by row of the view and by metric. One long row wraps."""
    rows = len(view.rows())
    if rows == 1 and count > MOST_PANEL_COLUMNS:
        figure, axes = canvas.wrapped(count, ax, size=layout["size"], names=layout.get("names", ()))
        return figure, axes.reshape(1, count)
    return canvas.panels(rows, count, ax=ax, **layout)


def series_colours(levels: Any, key: str = "") -> list[Any]:
    """A gradient for more than three numbers, and otherwise distinct colours."""
    if len(levels) <= 3 or not is_numeric(levels):
        return [canvas.colour(series) for series in range(len(levels))]
    shades = colormaps["viridis"](np.linspace(0, 0.88, len(levels)))
    if Ruler(levels, key).has_off:
        shades[-1] = to_rgba("#999999")
    return list(shades)


def curves(
    view: View, runs: Columns, metrics: Sequence[Metric], spread: Spread, ax: Panels | None
) -> Figure:
    """Each metric against one factor, with a curve for each level of a second."""
    x, *rest = view.inner
    xs, rows = view.levels(x), view.rows()
    series = view.levels(rest[0]) if rest else [None]
    named = not is_numeric(xs)
    size = (3.1, max(2.4, 1 + 0.14 * len(xs) * (1 + len(series)))) if named else (3.4, 2.8)
    figure, axes = panel_grid(
        view, len(metrics), ax, size=size, sharey=named or "col", names=xs if named else ()
    )
    shades = series_colours(series, *rest)
    for column, metric in enumerate(metrics):
        band = view.band(runs, metric.name, spread)
        for row, number in np.ndindex(len(rows), len(series)):
            panel, part = axes[row, column], band.at((row, number))
            style: dict[str, Any] = {"series": number}
            style["name"] = canvas.level(series[number], rest[0]) if rest else None
            if named:
                style["offset"] = 0.6 * (number - (len(series) - 1) / 2) / len(series)
                marks.intervals(panel, xs, *part, zero=False, xlabel=metric.label, **style)
            else:
                style["color"] = shades[number]
                marks.curve(panel, xs, *part, key=x, xlabel=label(x), ylabel=metric.label, **style)
            panel.set_title(canvas.short(rows[row], 44), fontsize="medium")
    meaning = bands.meaning(view.experiment.sampling.runs, spread, "Bars:" if named else "Bands:")
    note = " ".join([f"{when(view.experiment)}.", meaning, *view.omissions()])
    return canvas.finish(figure, ax, note, label(rest[0]) if rest else None)


def heat_maps(
    view: View,
    runs: Columns,
    metrics: Sequence[Metric],
    spread: Spread,
    ax: Panels | None,
    *,
    widths: bool = False,
) -> Figure:
    """Each metric's mean over two factors, or with `widths` its uncertainty."""
    x, y = view.inner
    xs, ys, rows = view.levels(x), view.levels(y), view.rows()
    notes = list(view.omissions())
    # The commonest figure has labels of known size, so it can skip the costly measuring.
    ticks = [canvas.level(each) for each in (*xs[:100], xs[-1], *ys[:100], ys[-1])]
    texts = [label(x), label(y), *(metric.label for metric in metrics)]
    compact = max(map(len, ticks)) <= 4 and max(map(len, texts)) <= 26 and len(metrics) > 2
    margins = (0.7, 0.72, 0.85, 0.52) if compact and len(rows) == 1 and not notes else None
    size = (3.8, 3.5) if margins else (3.8, 3.1)
    figure, axes = panel_grid(view, len(metrics), ax, size=size, margins=margins)
    what = "SD" if spread == "sd" else "95% CI"
    dotted = False
    for column, metric in enumerate(metrics):
        band = view.band(runs, metric.name, spread)
        half = (band.high - band.low) / 2
        values = half if widths else band.mean
        signed = metric.signed and not widths
        # Chance moves a mean by its confidence interval, whichever band the titles give.
        chance = band if spread == "ci" else view.band(runs, metric.name, "ci")
        scale = marks.ColourScale.of(values, (chance.high - chance.low) / 2, signed)
        unsure = (band.low <= 0) & (band.high >= 0) & signed
        dotted |= bool(unsure.any())
        for row, panel in enumerate(axes[:, column]):
            lines = [metric.label + (f", ± {what}" if widths else ""), rows[row]]
            known = half[row][np.isfinite(half[row])]
            if known.size and not widths:
                lines.append(f"{what} ±{np.median(known):.2g} (at most ±{known.max():.2g})")
            marks.heat_map(
                panel,
                xs,
                ys,
                values[row],
                scale,
                keys=(x, y),
                unsure=unsure[row],
                metric=metric.name,
                xlabel=label(x),
                ylabel=label(y),
                title="\n".join(line for each in lines for line in canvas.lines(each, 36)),
            )
    marked = "Colours: half the width of the" if widths else "Titles: the median and the widest"
    notes.insert(
        0,
        f"{when(view.experiment)}. " + bands.meaning(view.experiment.sampling.runs, spread, marked),
    )
    if dotted:
        notes.insert(1, "A dot marks a cell whose interval includes 0.")
    return canvas.finish(figure, ax, " ".join(notes))


def histograms(
    experiment: Experiment, runs: Columns, metrics: Sequence[Metric], ax: Panels | None
) -> Figure:
    """How the runs of one setting ended."""
    figure, axes = canvas.wrapped(len(metrics), ax)
    for panel, metric in zip(axes, metrics, strict=True):
        values = runs[metric.name][~np.isnan(runs[metric.name])].astype(np.float64)
        middle = float(values.mean()) if values.size else 0.0
        constant = np.allclose(values, middle, rtol=0, atol=float(rounding(middle)))
        reach = max(abs(middle), 1) / 2
        bins: Any = np.linspace(middle - reach, middle + reach, 12) if constant else "rice"
        panel.hist(values, bins, color=canvas.colour(0), edgecolor="white", linewidth=0.4)
        if values.size:
            panel.axvline(middle, color="black", linewidth=1.2)
        panel.set(xlabel=canvas.short(metric.label, 36), ylabel="Runs")
        panel.locator_params(axis="x", nbins=5)
        panel.locator_params(axis="y", integer=True)
    note = f"{when(experiment)} of each run, {len(runs['cell']):,} in all. Line: their mean."
    return canvas.finish(figure, ax, note + restriction(experiment))
