"""A result in a few readable lines, for the terminal, a notebook and the report."""

from collections.abc import Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import SCENARIO, Indices, level_names
from evocore.experiment.tables import Columns
from evocore.figures.findings import MAX_METRICS, findings
from evocore.figures.tables import for_notebook, format_means, number
from evocore.figures.words import full_test, missing_values, restriction, scope, when
from evocore.stats.profiles import SLIGHT, Effect
from evocore.stats.sample_size import shortfall
from evocore.stats.summary import summarise
from evocore.stats.survey import Survey

MAX_ROWS = 12
MAX_CORNERS = 16
"""A few more rows are allowed to show both ends of four factors."""


class Overview(NamedTuple):
    """What a terminal or a notebook shows of an answer."""

    title: str
    columns: dict[str, list[str]]
    """The cells of a table, which may have none."""
    note: str
    keys: int = 1
    """How many of its first columns name the rows."""
    findings: tuple[str, ...] = ()

    def text(self) -> str:
        rows = pd.DataFrame(self.columns).to_string(index=False) if self.columns else ""
        points = (f"- {finding}" for finding in self.findings)
        return "\n".join(filter(None, [self.title, *points, rows, self.note]))

    def html(self) -> str:
        return for_notebook(self.title, pd.DataFrame(self.columns), self.note, self.findings)


def title(experiment: Experiment) -> str:
    """The experiment in a line, such as `550 settings of beta, rho: 50 paired runs of each`."""
    sampling, (first, *others) = experiment.sampling, experiment.scenarios
    name = None if others or first.name == "default" else first.name
    runs = f"run{'' if sampling.runs == 1 else 's'}"
    if experiment.cell_count == 1:
        return f"{name or 'One setting'}: {sampling.runs:,} {runs}, seed {sampling.seed}"
    sides = [
        f"{len(levels):,} {'scenarios' if key == SCENARIO else key}"
        for key, levels in experiment.varying.items()
    ]
    subject = " × ".join(sides)
    if prod(map(len, experiment.varying.values())) != experiment.cell_count:
        subject = f"{experiment.cell_count:,} settings of {', '.join(experiment.factors)}"
    pairing = "independent" if sampling.independent else "paired"
    text = f"{subject}, {sampling.runs:,} {pairing} {runs} of each, seed {sampling.seed}"
    return f"{name}: {text}" if name else text


def overview(
    survey: Survey, headline: Sequence[str], chosen: Sequence[str] | None, folder: Path | None
) -> Overview:
    """The findings, and a table: the metrics of a single setting, or the settings that differ."""
    experiment, runs = survey.experiment, survey.tables["runs"]
    metrics, note = chosen or headline, f"{when(experiment)}: means with their 95% intervals."
    found = findings(survey, metrics, folder)
    if experiment.sampling.runs == 1:
        note = f"{when(experiment)} of one run, so there are no intervals."
    if experiment.cell_count == 1:
        metrics = chosen or _distinct_metrics(experiment, runs, headline)
        summary, keys = summarise(experiment, runs, metrics), 1
        columns = {
            "metric": list(metrics),
            "mean (95% CI)": [*_means(summary, name) for name in metrics],
            "SD": [number(float(summary[f"{name}_sd"][0])) for name in metrics],
        }
    else:
        cells, keys = _telling_cells(survey, metrics), len(experiment.factors)
        parts = [summarise(experiment, runs, metrics, range(cell, cell + 1)) for cell in cells]
        summary = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        columns = {
            key: level_names(factor.values(cells).tolist())
            for key, factor in experiment.factors.items()
        } | {name: _means(summary, name) for name in metrics}
        if len(cells) < experiment.cell_count:
            rest = "summary.csv and --format csv have" if folder else "summary() has"
            note += (
                f" These {len(cells)} of {experiment.cell_count:,} settings span what changes; "
                f"{rest} them all."
            )
    heading = title(experiment) + (f".{part}" if (part := scope(experiment)) else "")
    note += restriction(experiment) + missing_values(experiment, runs, metrics)
    return Overview(heading, columns, note + notes(experiment, runs), keys, found)


def notes(experiment: Experiment, runs: Columns) -> str:
    """Sentences on whatever kept the runs from being what was asked for, each after a space."""
    return full_test(experiment, runs) + shortfall(experiment, runs)


def _means(summary: Columns, name: str) -> list[str]:
    means, lows, highs = (summary[f"{name}_{part}"] for part in ("mean", "ci_low", "ci_high"))
    return list(format_means(means, lows, highs, summary.get(f"{name}_reached", 1)))


def _distinct_metrics(experiment: Experiment, runs: Columns, headline: Sequence[str]) -> list[str]:
    """The usual metrics and the causes, less any that merely repeats an earlier one's values."""
    shown: list[str] = []
    for name in experiment.metrics:
        repeats = any(np.array_equal(runs[name], runs[earlier]) for earlier in shown)
        copy = repeats and np.ptp(runs[name]) > 0 and name not in headline
        if experiment.meets(experiment.metric(name).informative) and not copy:
            shown.append(name)
    return shown


def _telling_cells(survey: Survey, metrics: Sequence[str]) -> Indices:
    """Every cell if they are few. Else those nearest to a small grid of the levels that matter."""
    if survey.experiment.cell_count <= MAX_ROWS:
        return np.arange(survey.experiment.cell_count)
    # Fitness comes first, since it has a value at every level.
    read = ("fitness", *metrics[:MAX_METRICS])
    profiles = list(zip(*(survey.effects(name).values() for name in read), strict=True))
    kept = _telling_levels(profiles)
    nearness = [
        effects[0].axis.basis[:, levels].T for effects, levels in zip(profiles, kept, strict=True)
    ]
    return np.unique(
        [survey.cells[np.sum(wanted, axis=0).argmax()] for wanted in product(*nearness)]
    )


def _telling_levels(profiles: Sequence[Sequence[Effect]]) -> list[list[int]]:
    """For each factor, levels between which its metrics differ. The widest gap is filled first."""
    distances = []
    for effects in profiles:
        count = len(effects[0].axis.levels)
        # Where nothing changes, the ends are shown to agree.
        curves = [np.linspace(0, 1.5 * SLIGHT, count)]
        curves += [
            own.means / np.ptp(own.means) * (1 + own.size / 10)
            for own in effects
            if own.clear and len(own.means) == count
        ]
        distances.append(np.max([abs(curve - curve[:, None]) for curve in curves], axis=0))
    kept = [[0] for _ in profiles]
    while True:
        rows, offers = prod(map(len, kept)), []
        for place, levels in enumerate(kept):
            gaps = distances[place][levels].min(axis=0)
            # An axis of amounts gets its far end before anything in between.
            level = -1 if len(levels) == 1 and profiles[place][0].axis.ordered else gaps.argmax()
            room = MAX_ROWS if len(levels) > 1 else MAX_CORNERS
            if rows + rows // len(levels) <= room and gaps.max() > SLIGHT:
                offers.append((gaps.max(), place, int(level)))
        if not offers:
            return kept
        _, place, level = max(offers)
        kept[place].append(level)
