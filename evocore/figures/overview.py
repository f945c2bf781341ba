"""A result in a few readable lines, for the terminal, a notebook and the report."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import level_names
from evocore.experiment.tables import Columns, Tables, evenly
from evocore.figures.shown import leading_metrics
from evocore.figures.tables import MISSING, for_notebook, format_means, number
from evocore.figures.words import full_test, missing_values, restriction, when
from evocore.metrics import HEADLINE
from evocore.stats.regression import shares
from evocore.stats.sample_size import shortfall
from evocore.stats.summary import outcome, summarise

MOST_SHOWN = 12
MOST_LISTED = 4
"""Points with more parameters than this are too wide to list."""
FEWEST_RANKED = 30
"""Among fewer points, chance decides which parameters seem to matter."""


class Overview(NamedTuple):
    """What a terminal or a notebook shows of an answer."""

    title: str
    columns: dict[str, list[str]]
    """The cells of a table, which may have none."""
    note: str
    keys: int = 1
    """How many of its first columns name the rows."""

    def text(self) -> str:
        rows = pd.DataFrame(self.columns).to_string(index=False) if self.columns else ""
        return "\n".join(filter(None, [self.title, rows, self.note]))

    def html(self) -> str:
        return for_notebook(self.title, pd.DataFrame(self.columns), self.note)


def headline(experiment: Experiment) -> str:
    """The experiment in a line, such as `50 beta × 11 rho, 50 paired runs of each, seed 0`."""
    sampling = experiment.sampling
    subject = [f"{len(levels):,} {key}" for key, levels in experiment.axes.items()]
    if not experiment.crossed:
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
    """Every telling metric of a single setting, or a few at an even sample of the cells."""
    runs = tables["runs"]
    if experiment.cell_count == 1:
        return _of_setting(experiment, runs, metrics or _distinct_metrics(experiment, runs))
    leading = metrics or leading_metrics(experiment, tables)
    many = experiment.cell_count > MOST_SHOWN or len(experiment.varying) > MOST_LISTED
    if many and not experiment.crossed:
        return _of_points(experiment, runs, leading)
    cells = _sample_cells(experiment)
    parts = [summarise(experiment, runs, leading, range(cell, cell + 1)) for cell in cells]
    summary = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    columns = {
        key: level_names(factor.values(cells).tolist())
        for key, factor in experiment.factors.items()
    }
    columns |= {name: _means(summary, name) for name in leading}
    note = f"{when(experiment)}: means with their 95% intervals."
    if experiment.sampling.runs == 1:
        note = f"{when(experiment)} of one run, so there are no intervals."
    if len(cells) < experiment.cell_count:
        note += f" {len(cells)} of {experiment.cell_count:,} cells are shown."
    return Overview(
        headline(experiment),
        columns,
        note + _left_out(experiment, runs, leading),
        len(experiment.factors),
    )


def notes(experiment: Experiment, runs: Columns) -> str:
    """Sentences on whatever kept the runs from being what was asked for, each after a space."""
    return full_test(experiment, runs) + shortfall(experiment, runs)


def _left_out(experiment: Experiment, runs: Columns, metrics: Sequence[str]) -> str:
    missing = missing_values(experiment, runs, metrics)
    return restriction(experiment) + missing + notes(experiment, runs)


def _means(summary: Columns, name: str) -> list[str]:
    means, lows, highs = (summary[f"{name}_{part}"] for part in ("mean", "ci_low", "ci_high"))
    return list(format_means(means, lows, highs, summary.get(f"{name}_reached", 1)))


def _distinct_metrics(experiment: Experiment, runs: Columns) -> list[str]:
    """The usual metrics and the causes, less any that merely repeats an earlier one's values."""
    shown: list[str] = []
    for name in experiment.metrics:
        column = runs[name]
        repeats = any(np.array_equal(column, runs[earlier]) for earlier in shown)
        copy = repeats and np.ptp(column) > 0 and name not in (*HEADLINE, *experiment.definitions)
        if experiment.meets(experiment.metric(name).informative) and not copy:
            shown.append(name)
    return shown


def _of_points(experiment: Experiment, runs: Columns, metrics: Sequence[str]) -> Overview:
    """How far each metric ranges over the points, and which parameters it goes with."""
    summary = summarise(experiment, runs, metrics)
    spreads = [pd.Series(summary[f"{name}_mean"]) for name in metrics]
    quantiles = {"lowest": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "highest": 1}
    columns = {"metric": list(metrics)} | {
        title: [number(float(f"{means.quantile(at):.3g}")) for means in spreads]
        for title, at in quantiles.items()
    }
    note = f"{when(experiment)}: the spread of the points' means."
    if experiment.cell_count >= FEWEST_RANKED:
        columns["varies most with"] = [
            _leaders(shares(experiment, outcome(experiment, it, runs[it]).values)) for it in metrics
        ]
        note += " Percentages: the share of their variance that a parameter explains alone."
    note += _left_out(experiment, runs, metrics)
    return Overview(headline(experiment), columns, f"{note} The summary has every point.")


def _leaders(shares: dict[str, float]) -> str:
    best = sorted(shares, key=lambda key: -shares[key])[:3]
    return ", ".join(f"{key} {shares[key]:.0%}" for key in best if shares[key] >= 0.01) or MISSING


def _of_setting(experiment: Experiment, runs: Columns, metrics: Sequence[str]) -> Overview:
    summary = summarise(experiment, runs, metrics)
    columns = {
        "metric": list(metrics),
        "mean (95% CI)": [*_means(summary, name) for name in metrics],
        "SD": [number(float(summary[f"{name}_sd"][0])) for name in metrics],
    }
    note = f"{when(experiment)}." + _left_out(experiment, runs, metrics)
    return Overview(headline(experiment), columns, note)


def _sample_cells(experiment: Experiment) -> NDArray[np.int64]:
    """A smaller grid that keeps the ends of each axis, while they fit."""
    shape = [len(factor.levels) for factor in experiment.factors.values()]
    shape = shape if experiment.crossed else [experiment.cell_count]
    kept = [min(length, MOST_SHOWN) for length in shape]
    named = [factor.scale == "named" for factor in experiment.factors.values()]
    while prod(kept) > MOST_SHOWN and max(kept) > 2:
        # Numbers give way first: those in between can be guessed, and names cannot.
        long = (i for i in range(len(kept)) if kept[i] > 2)
        kept[max(long, key=lambda i: (not named[i], kept[i], -shape[i]))] -= 1
    cells = np.zeros(1, np.int64)
    for length, count in zip(shape, kept, strict=True):
        cells = (cells[:, None] * length + evenly(length, count)).ravel()
    return cells[evenly(len(cells), 16)]
