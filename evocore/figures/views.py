"""Choosing which factor goes where, so that a figure shows the effects that exist."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import SCENARIO
from evocore.figures.summary import (
    Grouping,
    Summariser,
    View,
    by_level,
    by_range,
    by_setting,
    is_complete,
)
from evocore.figures.words import noun

MAX_CURVES, MAX_ROWS, MAX_NAMES, MAX_POINTS = 8, 4, 40, 1000
SOME_CURVES = 5
"""How many levels of a numeric factor get a curve, if not all can."""
MIN_BINNED = 24
"""With fewer points than this for each curve, every point is drawn by itself."""
RUNS_PER_BIN = 10
"""About how many single runs on a grid are averaged for each point of a curve."""


def _leading(source: Summariser, metrics: Sequence[str], given: Sequence[str | None]) -> list[str]:
    """The factors other than those given: the scenario, then those that move the metrics most."""
    free = [name for name in source.experiment.varying if name not in given]
    if len(free) > 1:
        free = [name for name in source.ranked(metrics) if name in free]
    return sorted(free, key=lambda name: name != SCENARIO)


def row_factor(
    source: Summariser, metrics: Sequence[str], x: str | None, y: str | None
) -> str | None:
    """Of three leading factors, the one with fewest levels gets rows of panels, if it can."""
    experiment, given = source.experiment, [name for name in (x, y) if name]
    if len(experiment.varying) < 3:
        return None
    free = _leading(source, metrics, given)[: 3 - len(given)]
    if not is_complete(experiment, [*given, *free]):
        return None
    return min(reversed(free), key=lambda name: len(experiment.varying[name]))


def panel_factors(
    source: Summariser, metrics: Sequence[str], x: str | None, y: str | None, row: str | None = None
) -> tuple[str | None, str | None]:
    """Choose the factors within a panel that the user has not: one for x, and one for curves or y.

    The factor that moves the metrics most goes on x, unless each of its levels can have a curve.
    Then x is the numeric one with more levels.
    """
    factors, free = source.experiment.factors, _leading(source, metrics, [x, y, row])
    if x or y:
        other = next(iter(free), None)
        return (x, y or other) if x else (other, y) if other else (y, None)
    pair = free[:2]
    if pair and len(factors[pair[0]].levels) <= MAX_CURVES:
        pair = sorted(
            (name for name in factors if name in pair),
            key=lambda name: (factors[name].scale == "named", -len(factors[name].levels)),
        )
    x, y, *_ = *pair, None, None
    return x, y


def curve_view(
    experiment: Experiment,
    x: str | None,
    hue: str | None = None,
    row: str | None = None,
) -> View:
    """Group the cells for curves along `x`: by level where the table is complete, else in bins.

    A large table is binned too if each level's mean would rest on one run.
    """
    if x is None:
        return View()
    factor = experiment.factors[x]
    names, rows = [name for name in (x, hue, row) if name], _few(experiment, row, MAX_ROWS)
    complete = is_complete(experiment, names)
    if complete and experiment.run_count == prod(len(experiment.varying[name]) for name in names):
        curves = _few(experiment, hue, MAX_CURVES, complete=False)
        runs = prod(len(experiment.varying[name]) for name in (x, hue) if name) // len(
            curves.levels
        )
        if runs >= MIN_BINNED and factor.scale != "named":
            limit = int(np.clip(runs // RUNS_PER_BIN, 6, 50))
            places = (
                by_range(factor, limit) if len(factor.levels) >= 2 * limit else by_level(factor)
            )
            return View(places, curves, rows, "points")
    curves = _few(experiment, hue, MAX_CURVES, complete)
    points = experiment.cell_count / len(curves.levels)
    if factor.scale == "named":
        places = by_level(factor, MAX_NAMES)
    elif complete:
        places = by_range(factor, MAX_POINTS if len(factor.levels) <= MAX_POINTS else 50)
    elif points < MIN_BINNED:
        places = by_level(factor)
    else:
        places = by_range(factor, int(np.clip(np.sqrt(points) / 1.5, 4, 16)))
    if complete and not places.ranges:
        return View(places, curves, rows)
    return View(_heeded(experiment, places), curves, rows, "points")


def map_view(experiment: Experiment, x: str, y: str, row: str | None) -> View:
    """Group the cells for a heat map: by level where the table is complete, else in bins."""
    factors, rows = [experiment.factors[name] for name in (x, y)], _few(experiment, row, MAX_ROWS)
    if is_complete(experiment, [name for name in (x, y, row) if name]):
        return View(by_level(factors[0]), by_level(factors[1]), rows)
    limit = int(np.clip(np.sqrt(experiment.cell_count / 6), 3, 10))
    return View(by_range(factors[0], limit), by_range(factors[1], limit), rows, "points")


def time_view(source: Summariser, metrics: Sequence[str], limit: int = MAX_CURVES) -> View:
    """Give each cell a curve over the generations, or some that span the leading factors."""
    experiment = source.experiment
    names = source.ranked(metrics) if experiment.cell_count > limit else list(experiment.varying)
    return View(source.generations(), by_setting(experiment, names, limit), over="time")


def distinct_curves(source: Summariser, metrics: Sequence[str], view: View) -> View:
    """If only some levels get a curve, take both ends, then those where the metrics differ most."""
    factors, count = source.experiment.factors, len(view.hue.levels)
    if view.over != "levels" or not view.hue.note:
        return view
    every = by_level(factors[view.hue.name])
    others = [factor.codes for name, factor in factors.items() if name != every.name]
    cells = np.lexsort([*others, np.asarray(every.codes)]).reshape(len(every.levels), -1)
    means = pd.DataFrame({name: source.cell_means(name) for name in metrics})
    scores = ((means - means.mean()) / means.std()).fillna(0).to_numpy()[cells]
    # Where the metrics do not differ, the levels are spread evenly.
    places = np.linspace(0, 0.1, len(cells))
    kept = [0, len(cells) - 1]
    while len(kept) < count:
        gaps = [
            ((scores - scores[level]) ** 2).mean(axis=(1, 2)) + (places - places[level]) ** 2
            for level in kept
        ]
        kept.append(int(np.min(gaps, axis=0).argmax()))
    kept.sort()
    codes = pd.Index(kept).get_indexer(pd.Index(np.asarray(every.codes)))
    note = f"Curves are drawn for {count} of the {len(cells):,} levels of {noun(every.name)}."
    return view._replace(hue=replace(every, levels=every.levels[kept], codes=codes, note=note))


def merge_alike(table: pd.DataFrame, view: View) -> tuple[pd.DataFrame, View]:
    """Replace curves that would all lie on top of each other by one that says so."""
    count = len(view.hue.levels)
    if count < 2 or view.over != "levels":
        return table, view
    curves = table[["mean", "low", "high"]].to_numpy().reshape(len(view.row.levels), count, -1)
    if not np.allclose(curves, curves[:, :1], rtol=1e-6, atol=0, equal_nan=True):
        return table, view
    hue = replace(view.hue, levels=np.array(["all alike"]), ranges=(), note="")
    return table[table["hue"] == 0], view._replace(hue=hue)


def widen_start(table: pd.DataFrame, view: View) -> View:
    """Make x logarithmic if a linear axis would squeeze most of the change into its first fifth."""
    amounts = view.x.amounts
    if len(amounts) <= MAX_CURVES or not 0 < amounts[0] < amounts[-1] / 20:
        return view
    means = table[table["x"] < len(amounts)].groupby("x")["mean"].mean()
    rest = means[amounts[means.index] > amounts[-1] / 5]
    squeezed = rest.max() - rest.min() < (means.max() - means.min()) / 4
    return view._replace(x=replace(view.x, log=True)) if squeezed else view


def _few(experiment: Experiment, name: str | None, limit: int, complete: bool = True) -> Grouping:
    """Group a factor for curves or rows, of which there is room for `limit`."""
    if name is None:
        return Grouping()
    factor = experiment.factors[name]
    if factor.scale == "named" or len(factor.levels) <= limit:
        return by_level(factor, MAX_CURVES)
    return by_level(factor, min(limit, SOME_CURVES)) if complete else by_range(factor, 3)


def _heeded(experiment: Experiment, grouping: Grouping) -> Grouping:
    """Leave out the points on which a factor cannot act, as `best_of` under another rule."""
    declared = experiment.declarations.get(grouping.name)
    # A plug-in's hooks may read any parameter.
    if not (declared and declared.needs) or experiment.plugins:
        return grouping
    heeded = np.ones(experiment.cell_count, bool)
    for need in declared.needs.parts or [declared.needs]:
        heeded &= need.swept or experiment.evaluate(need.holds)
    if heeded.all() or not heeded.any():
        return grouping
    note = f"{grouping.note} Points at which {noun(grouping.name)} has no effect are left out."
    return replace(grouping, codes=np.where(heeded, grouping.codes, -1), note=note.strip())
