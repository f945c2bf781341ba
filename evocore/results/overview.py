"""A result in a few readable lines, for the terminal, a notebook and the report."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.experiment.design import Experiment
from evocore.experiment.tables import Columns, Tables, evenly, take
from evocore.figures.shown import leading_metrics
from evocore.figures.tables import MISSING, for_notebook, format_means, level_names, number
from evocore.figures.words import restriction, when
from evocore.stats.importance import shares
from evocore.stats.summary import summarise

MOST_SHOWN = 12
MOST_LISTED = 4
"""Points with more parameters than this are too wide to list."""
FEWEST_RANKED = 30
"""Among fewer points, chance decides which parameters seem to matter."""


class Overview(NamedTuple):
    title: str
    columns: dict[str, list[str]]
    note: str

    def text(self) -> str:
        rows = pd.DataFrame(self.columns).to_string(index=False)
        return f"{self.title}\n{rows}\n{self.note}"

    def html(self) -> str:
        return for_notebook(self.title, pd.DataFrame(self.columns), self.note)


def headline(experiment: Experiment) -> str:
    """The experiment in a line, such as `50 beta × 11 rho, 50 paired runs of each, seed 0`."""
    sampling = experiment.sampling
    subject = [f"{len(levels):,} {key}" for key, levels in experiment.axes.items()]
    if not experiment.design.is_grid:
        count = experiment.cells_per_scenario
        subject = [f"{count:,} point{'s' * (count != 1)} of {', '.join(experiment.axes)}"]
    if len(experiment.scenarios) > 1:
        subject.insert(0, f"{len(experiment.scenarios)} scenarios")
    first, *others = experiment.scenarios
    name = None if others or first.name == "default" else first.name
    runs = f"{sampling.runs:,} {{}}run{'s' * (sampling.runs != 1)}"
    if experiment.cell_count == 1:
        return f"{name or 'One setting'}: {runs.format('')}, seed {sampling.seed}"
    design = runs.format("independent " if sampling.independent else "paired ")
    start = f"{name}: " if name else ""
    return f"{start}{' × '.join(subject)}, {design} of each, seed {sampling.seed}"


def overview(experiment: Experiment, tables: Tables, metrics: Sequence[str] | None) -> Overview:
    """Every metric of a single setting, or a few metrics at an even sample of a grid's cells."""
    runs, count = tables["runs"], experiment.sampling.runs
    leading = metrics or leading_metrics(experiment, tables)
    many = experiment.cell_count > MOST_SHOWN or len(experiment.varying) > MOST_LISTED
    if many and not experiment.design.is_grid:
        return _of_points(experiment, runs, leading)
    cells = _sample_cells(experiment)
    rows = (cells[:, None] * count + np.arange(count)).ravel()
    summary = summarise(take(runs, rows), experiment.limits)
    if experiment.cell_count == 1:
        return _of_setting(experiment, summary, metrics or experiment.metrics)
    columns = {
        key: level_names([experiment.factors[key][each] for each in numbers])
        for key, numbers in experiment.level_numbers(cells).items()
    }
    for name in leading:
        means, lows, highs = (summary[f"{name}_{part}"] for part in ("mean", "ci_low", "ci_high"))
        columns[name] = list(format_means(means, lows, highs))
    note = f"{when(experiment)}: mean ± 95% interval."
    if count == 1:
        note = f"{when(experiment)} of one run, so there are no intervals."
    if len(cells) < experiment.cell_count:
        note += f" {len(cells)} of {experiment.cell_count:,} cells are shown."
    return Overview(headline(experiment), columns, note + _left_out(experiment, runs, leading))


def _left_out(experiment: Experiment, runs: Columns, metrics: Sequence[str]) -> str:
    return restriction(experiment) + "".join(
        f" {missing:,} of {experiment.run_count:,} runs have no {name}, and are left out."
        for name in metrics
        if (missing := np.isnan(runs[name]).sum())
    )


def _of_points(experiment: Experiment, runs: Columns, metrics: Sequence[str]) -> Overview:
    """How far each metric ranges over the points, and which parameters it goes with."""
    summary = summarise({key: runs[key] for key in ("cell", "replicate", *metrics)})
    spreads = [pd.Series(summary[f"{name}_mean"]) for name in metrics]
    quantiles = {"lowest": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "highest": 1}
    columns = {"metric": list(metrics)} | {
        title: [number(float(f"{means.quantile(at):.3g}")) for means in spreads]
        for title, at in quantiles.items()
    }
    note = f"{when(experiment)}: the spread of the points' means."
    if experiment.cell_count >= FEWEST_RANKED:
        columns["varies most with"] = [_leaders(shares(experiment, runs[it])) for it in metrics]
        note += " Percentages: the share of their variance that a parameter explains alone."
    note += _left_out(experiment, runs, metrics)
    return Overview(headline(experiment), columns, f"{note} The summary has every point.")


def _leaders(shares: dict[str, float]) -> str:
    best = sorted(shares, key=lambda key: -shares[key])[:3]
    return ", ".join(f"{key} {shares[key]:.0%}" for key in best if shares[key] >= 0.01) or MISSING


def _of_setting(experiment: Experiment, summary: Columns, metrics: Sequence[str]) -> Overview:
    parts = {"mean": "mean", "SD": "sd", "95% low": "ci_low", "95% high": "ci_high"}
    columns = {"metric": list(metrics)} | {
        title: [number(float(summary[f"{name}_{part}"][0])) for name in metrics]
        for title, part in parts.items()
    }
    note, runs = f"{when(experiment)}; the interval is for the mean.", experiment.sampling.runs
    for name in metrics:
        if (known := summary[f"{name}_runs"][0]) < runs:
            note += f" {known:,} of {runs:,} runs have a {name}."
    return Overview(headline(experiment), columns, note + restriction(experiment))


def _sample_cells(experiment: Experiment) -> NDArray[np.int64]:
    """A smaller grid that keeps the ends of each axis, while they fit."""
    shape = [len(experiment.scenarios), *experiment.design.shape]
    kept = [min(length, MOST_SHOWN) for length in shape]
    named = [True, *(isinstance(levels[0], str) for levels in experiment.axes.values()), False]
    while prod(kept) > MOST_SHOWN and max(kept) > 2:
        # Numbers give way first: those in between can be guessed, and names cannot.
        long = (i for i in range(len(kept)) if kept[i] > 2)
        kept[max(long, key=lambda i: (not named[i], kept[i], -shape[i]))] -= 1
    cells = np.zeros(1, np.int64)
    for length, count in zip(shape, kept, strict=True):
        cells = (cells[:, None] * length + evenly(length, count)).ravel()
    return cells[evenly(len(cells), 16)]
