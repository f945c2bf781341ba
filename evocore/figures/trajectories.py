"""Metrics over the generations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns, Tables, evenly, take
from evocore.figures import bands, canvas, marks
from evocore.figures.bands import MOST_SERIES, Spread
from evocore.figures.canvas import Panels
from evocore.figures.ruler import Ruler
from evocore.figures.words import restriction
from evocore.stats.regression import ranked_factors
from evocore.stats.summary import summarise

MOST_POINTS = 2000
MOST_NAMED = 2
"""Parameters by which a legend names one of a list of points."""


class Course(NamedTuple):
    """A cell's summary over the generations, and its entry in a legend."""

    summary: Columns
    name: str


def courses(
    experiment: Experiment, tables: Tables, metrics: Sequence[str]
) -> tuple[list[Course], str, str | None]:
    """The cells that a figure has room for, a note on the others, and the legend's title."""
    columns, factors = tables["trajectories"], experiment.varying
    cells, named = np.arange(experiment.cell_count), list(factors)
    if len(cells) > MOST_SERIES and len(factors) > 1:
        ranked = ranked_factors(experiment, [tables["runs"][name] for name in metrics])
        # Spreading the choice along the factors that matter most shows their whole range.
        ranks = {key: np.argsort(Ruler(factors[key], key).order) for key in ranked}
        cells = np.lexsort([ranks[key][experiment.factors[key].codes] for key in reversed(ranked)])
        named = named if experiment.crossed else ranked[:MOST_NAMED]
    found = []
    for cell in cells[evenly(len(cells), MOST_SERIES)]:
        summary = summarise(experiment, columns, metrics, range(cell, cell + 1))
        levels = {key: experiment.describe_cell(cell)[key] for key in named}
        points = evenly(len(summary["generation"]), MOST_POINTS)
        found.append(Course(take(summary, points), bands.series_name(levels)))
    note = f" {len(found)} of the {len(cells):,} cells are shown." * (len(found) < len(cells))
    return found, note + restriction(experiment), bands.series_title(named)


def trajectories(
    experiment: Experiment,
    tables: Tables,
    metrics: Sequence[str],
    spread: Spread,
    ax: Panels | None,
) -> Figure:
    """A panel for each metric, with a curve for each cell."""
    size = (5.2, 3.2) if len(metrics) == 1 else (3.4, 2.8)
    figure, axes = canvas.wrapped(len(metrics), ax, size=size)
    shown, note, title = courses(experiment, tables, metrics)
    for series, (summary, entry) in enumerate(shown):
        for panel, name in zip(axes, metrics, strict=True):
            marks.curve(
                panel,
                summary["generation"],
                *bands.band_of(summary, name, spread),
                name=entry,
                series=series,
                xlabel="Generation",
                ylabel=experiment.metric(name).label,
            )
    if "lineages" in metrics:
        panel = axes[list(metrics).index("lineages")]
        panel.set(yscale="log", ylim=(0.8, 1.3 * max(2, tables["trajectories"]["lineages"].max())))
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        panel.yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
        panel.yaxis.set_minor_formatter(NullFormatter())
    return canvas.finish(figure, ax, bands.meaning(experiment.sampling.runs, spread) + note, title)
