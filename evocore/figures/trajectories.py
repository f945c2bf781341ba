"""Metrics over the generations."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from evocore.experiment.design import Experiment
from evocore.experiment.tables import KEYS, Columns, evenly
from evocore.figures import bands, canvas, marks
from evocore.figures.bands import MOST_SERIES, Spread
from evocore.figures.canvas import Panels
from evocore.stats.summary import summarise

MOST_POINTS = 2000


def trajectories(
    experiment: Experiment,
    columns: Columns,
    metrics: Sequence[str],
    spread: Spread,
    ax: Panels | None,
) -> Figure:
    """A panel for each metric, with a curve for each cell."""
    size = (5.2, 3.2) if len(metrics) == 1 else (3.4, 2.8)
    figure, axes = canvas.wrapped(len(metrics), ax, size=size)
    cells = evenly(experiment.cell_count, MOST_SERIES)
    for series, cell in enumerate(cells):
        rows = slice(*np.searchsorted(columns["cell"], [cell, cell + 1]))
        summary = summarise(
            {key: columns[key][rows] for key in (*KEYS, *metrics)}, experiment.limits
        )
        points = evenly(len(summary["generation"]), MOST_POINTS)
        numbers = experiment.level_numbers(np.array([cell]))
        levels = {key: each[numbers[key][0]] for key, each in experiment.varying.items()}
        for panel, name in zip(axes, metrics, strict=True):
            marks.curve(
                panel,
                summary["generation"][points],
                *bands.band_of(summary, name, spread).at(points),
                name=bands.series_name(levels),
                series=series,
                xlabel="Generation",
                ylabel=experiment.metric(name).label,
            )
    if "lineages" in metrics:
        panel = axes[list(metrics).index("lineages")]
        panel.set(yscale="log", ylim=(0.8, 1.3 * max(2, columns["lineages"].max())))
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        panel.yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
        panel.yaxis.set_minor_formatter(NullFormatter())
    note = bands.meaning(experiment.sampling.runs, spread)
    if len(cells) < experiment.cell_count:
        note += f" {len(cells)} of the {experiment.cell_count:,} cells are shown."
    return canvas.finish(figure, ax, note, bands.series_title(experiment.varying))
