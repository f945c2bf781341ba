"""Rows with another metric, of fewer cells, or of an earlier generation.

Each keeps the sampling and the replicates' numbers, so statistics stay paired, and notes what it
did in `Experiment.derived`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.errors import InputError, suggest
from evocore.experiment import layers, ranges
from evocore.experiment.design import Design, Experiment
from evocore.experiment.frames import labelled
from evocore.experiment.tables import KEYS, REGULAR, Columns, Tables, evenly, take
from evocore.figures.tables import level_names
from evocore.metrics import Metric
from evocore.parameters import declaring
from evocore.stats.intervals import Floats
from evocore.stats.scales import is_numeric

Rows = tuple[Experiment, Tables]
_AS_SHOWN = 1e-5
"""A level that is typed as tables show it, with six digits, is within this share of itself."""


def assigned(experiment: Experiment, tables: Tables, name: str, formula: Any) -> Rows:
    """With a metric from a function of the runs, or from a value for each."""
    earlier = experiment.derived.get("assigned", [])
    taken = {*experiment.metrics, *experiment.scenarios[0].values, *KEYS, "scenario", "runs"}
    if not name.strip() or name in taken - set(earlier):
        raise InputError(f"Cannot assign {name!r}: the result uses that name. Choose another.")
    runs = labelled(experiment, tables["runs"], copy=True)
    try:
        values = _column(name, formula, runs)
    except (AttributeError, KeyError) as error:
        raise InputError(
            f"Cannot assign {name}: {type(error).__name__}: {error}. The runs have the columns "
            f"{', '.join(runs.columns)}."
        ) from error
    if count := np.isinf(values).sum():
        raise InputError(
            f"Cannot assign {name}: it is infinite in {count:,} of {len(values):,} runs. To leave "
            "those out, make it NaN there."
        )
    changed = {"runs": tables["runs"] | {name: values}}
    over_time = None
    if "trajectories" in tables:
        rows = {key: each for key, each in tables["trajectories"].items() if key != name}
        over_time = _over_time(name, formula, labelled(experiment, tables["trajectories"]))
        changed["trajectories"] = rows if over_time is None else rows | {name: over_time}
    signed, per_run = bool((values < 0).any()), over_time is None
    metric = Metric(name, name, "Assigned after the runs.", signed=signed, per_run=per_run)
    return replace(
        experiment,
        metrics=tuple(dict.fromkeys([*experiment.metrics, name])),
        definitions={**experiment.definitions, name: metric},
        derived={**experiment.derived, "assigned": list(dict.fromkeys([*earlier, name]))},
    ), tables | changed


def _column(name: str, formula: Any, runs: pd.DataFrame) -> Floats:
    given = formula(runs) if callable(formula) else formula
    if isinstance(given, pd.Series) and given.index.sort_values().equals(runs.index):
        given = given.reindex(runs.index)
    try:
        return np.array(np.broadcast_to(np.asarray(given, float), len(runs)))
    except TypeError, ValueError:
        raise InputError(
            f"Cannot assign {name}: it must give a number for each of the {len(runs):,} runs, "
            "as in lambda runs: runs.fitness - runs.true_value."
        ) from None


def _over_time(name: str, formula: Any, rows: pd.DataFrame) -> Floats | None:
    """The formula in each recorded generation; None if it needs what only whole runs have."""
    if not callable(formula):
        return None
    generations = list(rows.groupby("generation").indices.values())
    rows = rows.drop(columns="generation")

    def of(some: Any) -> Floats:
        return _column(name, formula, rows.iloc[some].reset_index(drop=True))

    try:
        values = of(slice(None))
        # A formula that looks across runs, as a rank does, must see one generation at a time.
        probes = (generations[at] for at in evenly(len(generations), 4))
        if not all(np.array_equal(values[it], of(it), equal_nan=True) for it in probes):
            for some in generations:
                values[some] = of(some)
    except AttributeError, KeyError, NameError, ValueError:
        return None
    return np.where(np.isinf(values), np.nan, values)


def restricted(experiment: Experiment, tables: Tables, wanted: Mapping[str, Any]) -> Rows:
    """With the cells that have these levels. Scenarios come in the order given."""
    design, scenarios = experiment.design, experiment.scenarios
    names = tuple(each.name for each in scenarios)
    factors = {"scenario": names, **experiment.axes}
    if not (wanted := layers.tidy(wanted)):
        raise InputError("only needs a swept parameter and its values, as in rho=0.5.")
    kept, words = {}, list(experiment.derived.get("only", []))
    for key, given in wanted.items():
        if key not in factors:
            swept = ", ".join(experiment.factors) or "nothing"
            raise InputError(
                f"Cannot keep only {key} = {given}: this result sweeps {swept}. "
                f"{suggest(key, experiment.factors)}".strip()
            )
        with declaring(experiment.plugins):
            kept[key] = _matching(key, given, factors[key])
        words.append(_in_words(key, [factors[key][at] for at in kept[key]]))
    order = kept.pop("scenario", range(len(names)))
    numbers = design.level_numbers(np.indices(design.shape, sparse=True))
    inside = np.ones(design.shape, bool)
    for key, levels in kept.items():
        inside &= np.isin(numbers[key], levels)
    if not (places := np.flatnonzero(inside)).size:
        raise InputError(f"No point of this result has {' and '.join(words[-len(wanted) :])}.")
    values = {
        key: tuple(
            each[at]
            for at in (sorted(kept.get(key, range(len(each)))) if design.is_grid else places)
        )
        for key, each in design.values.items()
    }
    cells = np.concatenate([at * inside.size + places for at in order])
    renumbered = np.full(experiment.cell_count, -1)
    renumbered[cells] = np.arange(len(cells))
    # One scenario is no comparison, and part of a Sobol sample is just a list of points.
    intact = experiment.command == "run" or (experiment.command == "compare" and len(order) > 1)
    return replace(
        experiment,
        command=experiment.command if intact else "sweep",
        scenarios=tuple(scenarios[at].starting_at(values) for at in order),
        design=Design(values, design.is_grid),
        precision=None,
        derived={**experiment.derived, "only": words},
    ), {
        name: _of_cells(columns, renumbered) if "cell" in columns else columns
        for name, columns in tables.items()
        if "cell" in columns or len(cells) == experiment.cell_count
    }


def _of_cells(columns: Columns, renumbered: NDArray[Any]) -> Columns:
    cell = renumbered[columns["cell"]]
    rows = np.flatnonzero(cell >= 0)
    return take(columns | {"cell": cell}, rows[np.argsort(cell[rows], kind="stable")])


def _matching(key: str, given: Any, levels: tuple[Any, ...]) -> list[int]:
    """The positions of the levels that a value, a list or a range names."""
    numeric = is_numeric(levels)
    if numeric and isinstance(given, str) and given.count(":") == 1 and "," not in given:
        low, high = sorted(ranges.single(key, end) for end in given.split(":"))
        if found := [at for at, level in enumerate(levels) if low <= level <= high]:
            return found
        raise _absent(key, given, levels)
    if numeric:
        given = ranges.parse(key, given)
    elif isinstance(given, str) and given not in levels:
        given = [part.strip() for part in given.split(",")]
    several = isinstance(given, Iterable) and not isinstance(given, str)
    if found := [_position(key, each, levels) for each in (given if several else [given])]:
        return list(dict.fromkeys(found))
    raise _absent(key, given, levels)


def _position(key: str, value: Any, levels: tuple[Any, ...]) -> int:
    if value in levels:
        return levels.index(value)
    if isinstance(value, float) and is_numeric(levels):
        near = np.flatnonzero(np.isclose(levels, value, rtol=_AS_SHOWN, atol=0)).tolist()
    else:
        near = [at for at, each in enumerate(levels) if str(each).lower() == str(value).lower()]
    if len(near) != 1:
        raise _absent(key, value, levels)
    return int(near[0])


def _absent(key: str, given: Any, levels: tuple[Any, ...]) -> InputError:
    hint = " A range such as 0:1 keeps all values within it." * is_numeric(levels)
    return InputError(f"This result has no {key} = {given}. It has {_in_words(key, levels)}.{hint}")


def _in_words(key: str, levels: Any) -> str:
    if len(levels) > 8 and is_numeric(levels):
        low, high = level_names([min(levels), max(levels)])
        return f"{len(levels):,} values of {key} from {low} to {high}"
    return f"{key} = {' or '.join(level_names(levels))}"


def stopped(experiment: Experiment, tables: Tables, generation: int) -> Rows:
    """With the values of a recorded generation as the final ones, and nothing of later ones."""
    if "trajectories" not in tables:
        raise InputError("at needs a result that was recorded with trajectories=True.")
    over_time = tables["trajectories"]
    recorded = over_time["generation"]
    whole = isinstance(generation, Integral) and not isinstance(generation, bool)
    if not whole or not (recorded == generation).any():
        raise InputError(
            f"generation = {generation!r} is not allowed: the result recorded "
            f"{_in_words('generation', np.unique(recorded).tolist())}."
        )
    runs = take(over_time, recorded == generation)
    del runs["generation"]
    if len(runs["cell"]) < experiment.run_count:
        raise InputError(
            f"Not every cell recorded generation {generation:,}. Keep those that did with only."
        )
    derived = {**experiment.derived, "generation": int(generation)}
    if "assigned" in derived:
        derived["assigned"] = [name for name in derived["assigned"] if name in runs]
    return replace(
        experiment,
        metrics=tuple(name for name in experiment.metrics if name in runs),
        definitions={name: each for name, each in experiment.definitions.items() if name in runs},
        precision=None,
        derived=derived,
    ), dict(zip(REGULAR, (runs, take(over_time, recorded <= generation)), strict=True))
