"""Ranked Sobol indices, and a metric's curve along each leading parameter."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evocore.experiment.experiment import Experiment
from evocore.figures import canvas, marks
from evocore.figures.canvas import Panels, label
from evocore.figures.points import binned_band
from evocore.figures.words import when
from evocore.stats.regression import bins
from evocore.stats.summary import Outcome

BINS = 8


def index_plot(
    experiment: Experiment, table: pd.DataFrame, noise: Mapping[str, float], ax: Panels | None
) -> Figure:
    """A panel for each metric in `noise`, with its parameters in the table's order."""
    names = list(map(label, experiment.axes))
    size = (2.7 + canvas.room_for(names), 1.2 + 0.34 * len(names))
    figure, axes = canvas.wrapped(len(noise), ax, size=size)
    for panel, metric in zip(axes, noise, strict=True):
        rows = table[table["metric"] == metric]
        for series, (order, name) in enumerate({"total": "Total", "first": "Alone"}.items()):
            marks.intervals(
                panel,
                list(map(label, rows["parameter"])),
                *(rows[order + end] for end in ("", "_low", "_high")),
                name=name,
                series=series,
                offset=0.3 * series - 0.15,
                xlabel="Sobol index",
            )
        panel.set_xlim(-0.04, 1.04)
        title = canvas.short(experiment.metric(metric).label, 36)
        panel.set_title(f"{title}\n(noise {noise[metric]:.0%})", fontsize="medium")
    note = (
        f"{when(experiment)}. The share of the variance of the expected value that a parameter "
        "explains alone, and in total with its interactions. Bars: 95% confidence intervals. "
        "Noise is a share of a single run's variance, and is in no index."
    )
    return canvas.finish(figure, ax, note)


def response_plot(
    experiment: Experiment,
    means: Mapping[str, Outcome],
    keys: Mapping[str, Sequence[str]],
    ax: Panels | None,
) -> Figure:
    """A row for each metric, with its cells' `means` along each of its `keys`."""
    columns = max(map(len, keys.values()))
    figure, axes = canvas.panels(len(keys), columns, ax=ax, size=(2.9, 2.4), sharey="row")
    for row, metric in zip(axes, keys, strict=True):
        for panel, key in zip(row, keys[metric], strict=False):
            _response(panel, experiment, key, means[metric])
        row[0].set_ylabel(canvas.short(experiment.metric(metric).label))
        for spare in row[len(keys[metric]) :]:
            spare.set_axis_off()
    note = (
        f"{when(experiment)}. Means over the ranges of all other parameters, at each level or in "
        f"{BINS} bins of equal count, with 95% confidence intervals."
    )
    return canvas.finish(figure, ax, note)


def _response(panel: Axes, experiment: Experiment, key: str, runs: Outcome) -> None:
    sample = experiment.sample
    assert sample
    # The draws after A and B repeat their values, and would narrow the intervals unduly.
    cells = np.array(sample.cells[: 2 * sample.size])
    factor = experiment.factors[key]
    groups = bins(factor.take(cells), BINS if isinstance(sample.ranges[key], str) else len(cells))
    places = [
        np.sort(own)[len(own) // 2]
        for own in (factor.values(cells[groups == group]) for group in range(groups.max() + 1))
    ]
    band = binned_band(runs.take(cells), groups, "ci", paired=False)
    marks.curve(panel, np.array(places).tolist(), *band, key=key)
    panel.set_xlabel(canvas.short(label(key)))
