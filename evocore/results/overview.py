"""A result in a few readable lines, for the terminal, a notebook and the report."""

from collections.abc import Sequence
from html import escape
from math import floor, isfinite, log10, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.analysis.export import number
from evocore.analysis.intervals import Floats
from evocore.analysis.summary import summarise
from evocore.engine.output import Columns
from evocore.experiment.design import Experiment
from evocore.metrics import HEADLINE, bounds

MOST_ROWS = 12
_INTERVAL = ("mean", "ci_low", "ci_high")


class Overview(NamedTuple):
    title: str
    columns: dict[str, list[str]]
    note: str

    def text(self) -> str:
        columns = [[name, *cells] for name, cells in self.columns.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        return "\n".join([self.title, *map("  ".join, zip(*padded, strict=True)), self.note])

    def html(self) -> str:
        head = "".join(f"<th>{escape(name)}</th>" for name in self.columns)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>"
            for row in zip(*self.columns.values(), strict=True)
        )
        # Notebooks typeset whatever stands between dollar signs, unless told not to.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
            f"<p>{escape(self.note)}</p></div>"
        )


def headline(experiment: Experiment) -> str:
    """The experiment in a line, such as `50 beta × 11 rho, 50 paired runs of each, seed 0`."""
    sampling = experiment.sampling
    subject = [f"{len(levels):,} {key}" for key, levels in experiment.axes.items()]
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


def overview(experiment: Experiment, runs: Columns, metrics: Sequence[str] | None) -> Overview:
    """Every metric of a single setting, or a few metrics at an even sample of a grid's cells."""
    count = experiment.sampling.runs
    cells = _sample_cells(experiment)
    rows = (cells[:, None] * count + np.arange(count)).ravel()
    summary = summarise({name: column[rows] for name, column in runs.items()})
    if experiment.cell_count == 1:
        return _of_setting(experiment, summary, metrics or experiment.metrics)
    columns = {
        key: level_names([experiment.factors[key][each] for each in numbers])
        for key, numbers in experiment.level_numbers(cells).items()
    }
    for name in metrics or HEADLINE:
        columns[name] = _plus_minus(name, *(summary[f"{name}_{part}"] for part in _INTERVAL))
    note = "Final generation: mean ± 95% interval."
    if count == 1:
        note = "Final generation of one run, so there are no intervals."
    if len(cells) < experiment.cell_count:
        note += f" {len(cells)} of {experiment.cell_count:,} cells are shown."
    for name in metrics or HEADLINE:
        if missing := np.isnan(runs[name]).sum():
            note += (
                f" {missing:,} of {experiment.run_count:,} runs have no {name}, and are left out."
            )
    return Overview(headline(experiment), columns, note)


def _of_setting(experiment: Experiment, summary: Columns, metrics: Sequence[str]) -> Overview:
    parts = {"mean": "mean", "SD": "sd", "95% low": "ci_low", "95% high": "ci_high"}
    columns = {"metric": list(metrics)} | {
        title: [number(float(summary[f"{name}_{part}"][0])) for name in metrics]
        for title, part in parts.items()
    }
    note, runs = "Final generation; the interval is for the mean.", experiment.sampling.runs
    for name in metrics:
        if (known := summary.get(f"{name}_runs", summary["runs"])[0]) < runs:
            note += f" {known:,} of {runs:,} runs have a {name}."
    return Overview(headline(experiment), columns, note)


def _sample_cells(experiment: Experiment) -> NDArray[np.int64]:
    """A smaller grid that keeps the ends of each axis, while they fit."""
    shape = [len(levels) for levels in experiment.factors.values()]
    kept = [min(length, MOST_ROWS) for length in shape]
    while prod(kept) > MOST_ROWS and max(kept) > 2:
        kept[max(range(len(kept)), key=lambda i: (kept[i], -shape[i]))] -= 1
    cells = np.zeros(1, np.int64)
    for length, count in zip(shape, kept, strict=True):
        cells = (cells[:, None] * length + _spread(length, count)).ravel()
    return cells[_spread(len(cells), min(len(cells), 16))]


def _spread(length: int, count: int) -> NDArray[np.int64]:
    return np.linspace(0, length - 1, count).round().astype(np.int64)


def level_names(levels: Sequence[object]) -> list[str]:
    """Levels for reading, with six digits unless more are needed to tell them apart."""
    for style in (".6g", ".12g"):
        names = [format(each, style if isinstance(each, float) else "") for each in levels]
        if len(set(names)) == len(set(levels)):
            break
    return names


def _plus_minus(name: str, means: Floats, lows: Floats, highs: Floats) -> list[str]:
    """A column with the decimals that two digits of its typical margin call for.

    An interval that stops at a limit of the metric is not symmetric, and is given by its ends.
    """
    margins = (highs - lows) / 2
    known = margins[margins > 0]
    decimals = 1 - floor(log10(np.median(known))) if known.size else 3
    style = f"z.{max(decimals, 0)}f" if -6 < decimals < 7 else ".4g"

    def cell(mean: float, low: float, high: float) -> str:
        if not isfinite(high - low):
            return number(mean)
        if low < high and {low, high} & set(bounds(name)):
            return f"{mean:{style}} ({low:{style}} to {high:{style}})"
        return f"{mean:{style}} ± {(high - low) / 2:{style}}"

    return list(map(cell, means.tolist(), lows.tolist(), highs.tolist()))
