"""The last generation over a list of points, against the parameters that matter most."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Indices
from evocore.experiment.tables import Columns
from evocore.figures import canvas, finals, marks
from evocore.figures.bands import Band, Spread, band_of
from evocore.figures.canvas import Panels, label
from evocore.figures.ruler import Ruler
from evocore.figures.words import restriction, when
from evocore.metrics import Metric
from evocore.stats.regression import bins, group_means, ranked_factors, scale_of
from evocore.stats.summary import CellMeans, Outcome, outcome

MOST_DOTS = 3000
MOST_GROUPS = 4
FEWEST_BINNED = 24
FEWEST_FOR_A_MAP = 60


def cell_means(experiment: Experiment, column: NDArray[Any]) -> CellMeans:
    values = column.astype(float).reshape(experiment.cell_count, -1)
    return CellMeans(values, experiment.paired)


def known_means(cells: CellMeans) -> NDArray[np.float64]:
    return np.where(cells.counts > 0, cells.means, np.nan)


def some_dots(count: int) -> tuple[Indices, dict[str, Any]]:
    """Which of so many dots to draw, and a style in which they do not hide each other."""
    shown = np.random.default_rng(0).permutation(count)[:MOST_DOTS]
    size, alpha = np.interp(np.log10(len(shown)), (1, 3.5), (26, 4)), 0.8 if count < 50 else 0.45
    return shown, {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > 500}


def dots_in_words(experiment: Experiment) -> str:
    count, runs = experiment.cell_count, experiment.sampling.runs
    some = f"a random {MOST_DOTS:,} of the" if count > MOST_DOTS else "the"
    each = f"the mean of {runs:,} runs" if runs > 1 else "one run"
    return (
        f"{when(experiment)}.{restriction(experiment)} Dots: {some} {count:,} points, each {each}."
    )


def groups_of(experiment: Experiment, key: str, most: int) -> tuple[Indices, list[Any], list[str]]:
    """Each cell's bin of a factor, each bin's middle level, and its name."""
    groups = bins(experiment.factors[key], most)
    middles, names = [], []
    for group in range(groups.max() + 1):
        values = np.sort(experiment.factors[key].values(groups == group))
        middles.append(values[len(values) // 2].item())
        ends = (canvas.level(values[at].item(), key) for at in (0, -1))
        names.append(" to ".join(dict.fromkeys(ends)))
    return groups, middles, names


def curves(
    experiment: Experiment,
    runs: Columns,
    metrics: Sequence[Metric],
    x: str | None,
    y: str | None,
    spread: Spread,
    ax: Panels | None,
) -> Figure:
    """A row for each metric, with a panel for each leading parameter and a curve for each `y`."""
    if y is None and len(experiment.scenarios) > 1 and x != "scenario":
        y = "scenario" if len(experiment.varying) > 1 else None
    free = [key for key in experiment.varying if key != y]
    if not free:
        free, y = [*experiment.varying], None
    count = 1 if x else min(len(free), finals.MOST_PANEL_COLUMNS)
    if ax is not None:
        count = max(min(count, np.asarray(ax, object).size // len(metrics)), 1)
    if count == 1:
        figure, axes = canvas.wrapped(len(metrics), ax)
    else:
        figure, axes = canvas.panels(len(metrics), count, ax=ax, size=(2.8, 2.4), sharey="row")
    series, middles, names = (
        groups_of(experiment, y, MOST_GROUPS)
        if y
        else (np.zeros(experiment.cell_count, int), [0], [""])
    )
    colours = finals.series_colours(middles, y or "")
    most = int(np.clip(np.sqrt(experiment.cell_count / len(names)) / 1.5, 2, 16))
    few = experiment.cell_count < FEWEST_BINNED * len(names)
    for row, metric in zip(axes.reshape(len(metrics), count), metrics, strict=True):
        column = runs[metric.name]
        keys = [x] if x else [key for key in ranked_factors(experiment, [column]) if key != y]
        runs_of_metric = outcome(experiment, metric.name, column)
        cells = runs_of_metric.means(experiment.paired)
        for panel, key in zip(row, keys, strict=False):
            places, joined = _along(panel, experiment, key)
            groups = bins(experiment.factors[key], most)
            shown, style = some_dots(len(places))
            heeded = _heeded(experiment, key)
            shown = shown[heeded[shown]]
            across = places[shown]
            if experiment.factors[key].scale == "named":
                across = across + np.random.default_rng(0).uniform(-0.25, 0.25, len(shown))
            shades = [colours[at] for at in series[shown]] if y else canvas.colour(5)
            if not few:
                panel.scatter(across, known_means(cells)[shown], color=shades, **style)
            for number, name in enumerate(names):
                if not (inside := (series == number) & heeded).any():
                    continue
                # Among few points, each has its own mean and bar.
                ranks = np.argsort(np.argsort(places[inside]))
                own = ranks if few else np.unique(groups[inside], return_inverse=True)[1]
                band = binned_band(runs_of_metric.take(inside), own, spread, cells.paired)
                centres = pd.Series(places[inside]).groupby(own).median().to_numpy()
                linked = (np.bincount(own, joined[inside]) > 0) & (not few or len(free) == 1)
                colour = colours[number] if y else "black"
                panel.plot(centres[linked], band.mean[linked], color=colour, linewidth=1.4)
                mark = {"marker": marks.MARKERS[number % len(marks.MARKERS)], "ms": 4, "ls": ""}
                panel.plot(centres, band.mean, color=colour, label=canvas.short(name), **mark)
                panel.vlines(centres, band.low, band.high, color=colour, linewidth=1.2)
            marks.name_axes(panel, label(key), metric.label if panel is row[0] else None)
    bars = "± 1 standard deviation of the runs" if spread == "sd" else "95% confidence intervals"
    barless = experiment.sampling.runs == 1 and (few or (spread == "ci" and cells.paired))
    note = dots_in_words(experiment) + " Lines: means over ranges of the parameter." * (not few)
    note += f" Bars: {bars}." * (not barless) + " The other parameters vary too." * (len(free) > 1)
    if not all(_heeded(experiment, key).all() for key in ([x] if x else free)):
        note += " A panel leaves out the points at which its parameter has no effect."
    if not x and len(free) > 1:
        note += f" Each metric has the {count} of {len(free)} parameters that" * (count < len(free))
        note += (
            " matter most for it, in order." if count < len(free) else " The leftmost matters most."
        )
    return canvas.finish(figure, ax, note, label(y) if y else None)


def _heeded(experiment: Experiment, key: str) -> NDArray[np.bool_]:
    """The cells on which a factor can act, as n does only under best-of-n. Hooks may read any."""
    cells, spec = np.arange(experiment.cell_count), experiment.declarations.get(key)
    heeded = np.ones(len(cells), bool)
    if spec and spec.needs and not experiment.plugins:
        for need in spec.needs.parts or [spec.needs]:
            heeded &= need.swept or experiment.evaluate(need.holds)
    # `only` may have kept none of them.
    return heeded | ~heeded.any()


def _along(panel: Axes, experiment: Experiment, key: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Scale the x axis, and give each cell's place on it and whether a line may pass there."""
    factor = experiment.factors[key]
    ruler = Ruler(factor.array, key)
    places = ruler.along_curve(panel, scale_of(factor) if ruler.to_scale else None)
    joined = factor.on[factor.codes] & (not ruler.named)
    return places[np.argsort(ruler.order)][factor.codes], joined


def binned_band(runs: Outcome, groups: Indices, spread: Spread, paired: bool) -> Band:
    """The mean of each group of cells."""
    values = runs.values
    if len(values) == groups.max() + 1:
        return band_of(runs.take(np.argsort(groups)).summary(), "", spread)
    estimate = group_means(runs.means(paired), groups)
    if spread == "ci":
        return Band(estimate.value, *np.clip(estimate.interval(), runs.low.min(), runs.high.max()))
    sd = pd.Series(values.ravel()).groupby(groups.repeat(values.shape[1])).std().to_numpy()
    return Band(estimate.value, estimate.value - sd, estimate.value + sd)


def heat_maps(
    experiment: Experiment,
    runs: Columns,
    metrics: Sequence[Metric],
    x: str | None,
    y: str | None,
    ax: Panels | None,
) -> Figure:
    """Each metric's mean over ranges of two parameters, by default its two leading ones."""
    figure, axes = canvas.wrapped(len(metrics), ax, size=(4.0, 3.2))
    most = int(np.clip(np.sqrt(experiment.cell_count / 6), 2, 16))
    for panel, metric in zip(axes, metrics, strict=True):
        free = [it for it in ranked_factors(experiment, [runs[metric.name]]) if it not in (x, y)]
        keys = x or free.pop(0), y or free.pop(0)
        (across, xs, _), (up, ys, _) = (groups_of(experiment, key, most) for key in keys)
        cells = cell_means(experiment, runs[metric.name])
        tiles = pd.Series(known_means(cells)).groupby(up * len(xs) + across)
        means = tiles.mean().reindex(range(len(ys) * len(xs))).to_numpy().reshape(len(ys), -1)
        marks.heat_map(
            panel,
            _rounded(xs),
            _rounded(ys),
            means,
            marks.ColourScale.of(means, 2 * tiles.sem().to_numpy(), metric.signed),
            keys=keys,
            xlabel=label(keys[0]),
            ylabel=label(keys[1]),
            title="\n".join(canvas.lines(metric.label, 36)),
            metric=metric.name,
        )
    note = (
        f"{when(experiment)}.{restriction(experiment)} Each tile is the mean of the points in it, "
        f"of {experiment.cell_count:,} in all; grey ones have none. Ticks give the tiles' medians."
    )
    if len(experiment.varying) > 2 and not (x and y):
        note += " Each metric has the parameters that matter most for it, while the others vary."
    return canvas.finish(figure, ax, note)


def _rounded(levels: list[Any]) -> list[Any]:
    """With as few digits as tell them apart."""
    for digits in range(2, 18):
        short = [float(f"{it:.{digits}g}") if isinstance(it, float) else it for it in levels]
        if len(set(short)) == len(levels):
            break
    return short
