"""`assign`, `only` and `at`: a result with another metric, with fewer cells, or ending earlier.

They keep the sampling and the replicates' numbers, so that statistics stay paired, and note what
they did in `Experiment.derived`.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.errors import InputError, not_allowed, suggest
from evocore.experiment import configuration, ranges
from evocore.experiment.experiment import Experiment, Values
from evocore.experiment.factors import SCENARIO, for_scenarios, is_numeric, level_names
from evocore.experiment.tables import KEYS, Columns, Tables, labelled, take
from evocore.metrics import Metric
from evocore.parameters import declaring

type Rows = tuple[Experiment, Tables]
_LEVEL_TOLERANCE = 1e-5
"""Tables show levels with six digits, so a number this close to a level is taken to mean it."""


def assigned(experiment: Experiment, tables: Tables, name: str, formula: Any) -> Rows:
    """Add a metric, given as a function of the table of runs or as a value for each run."""
    earlier = experiment.derived.get("assigned", [])
    taken = {*experiment.metrics, *experiment.scenarios[0].parameters, *KEYS, SCENARIO, "runs"}
    if not name.strip() or name in taken - set(earlier):
        raise InputError(f"Cannot assign {name!r}: the result uses that name. Choose another.")
    values, over_time = _evaluate(experiment, tables, name, formula)
    if count := np.isinf(values).sum():
        raise InputError(
            f"Cannot assign {name}: it is infinite in {count:,} of {len(values):,} runs. To leave "
            "those out, make it NaN there."
        )
    changed = {"runs": tables["runs"] | {name: values}}
    if "trajectories" in tables:
        rows = {key: column for key, column in tables["trajectories"].items() if key != name}
        if over_time is not None:
            rows[name] = np.where(np.isinf(over_time), np.nan, over_time)
        changed["trajectories"] = rows
    signed, per_run = bool((values < 0).any()), over_time is None
    metric = Metric(name, name, "Assigned after the runs.", signed=signed, per_run=per_run)
    extended = replace(
        experiment,
        metrics=tuple(dict.fromkeys([*experiment.metrics, name])),
        definitions={**experiment.definitions, name: metric},
        derived={**experiment.derived, "assigned": list(dict.fromkeys([*earlier, name]))},
    )
    return extended, tables | changed


def _evaluate(
    experiment: Experiment, tables: Tables, name: str, formula: Any
) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """Compute a formula for each run and, if it can be, for each recorded generation."""
    runs = tables["runs"]
    if callable(formula) and (rows := tables.get("trajectories")):
        run = rows["cell"] * experiment.sampling.runs + rows["replicate"]
        last = np.flatnonzero(np.diff(run, append=-1))
        with suppress(AttributeError, KeyError, NameError, ValueError):
            values = _apply(name, formula, labelled(experiment, rows, copy=True))
            return values[last], values
        # It may read a metric of whole runs. Then it describes whole runs too.
        whole = {key: column[run] for key, column in runs.items() if key not in rows}
        with suppress(AttributeError, KeyError, NameError, ValueError):
            return _apply(name, formula, labelled(experiment, rows | whole, copy=True))[last], None
    frame = labelled(experiment, runs, copy=True)
    try:
        return _apply(name, formula, frame), None
    except (AttributeError, KeyError) as error:
        raise InputError(
            f"Cannot assign {name}: {type(error).__name__}: {error}. The runs have the columns "
            f"{', '.join(frame.columns)}."
        ) from error


def _apply(name: str, formula: Any, rows: pd.DataFrame) -> NDArray[np.float64]:
    """Return a formula's value for each of these rows, as floats."""
    given = formula(rows) if callable(formula) else formula
    if isinstance(given, pd.Series) and given.index.sort_values().equals(rows.index):
        given = given.reindex(rows.index)
    try:
        return np.array(np.broadcast_to(np.asarray(given, float), len(rows)))
    except TypeError, ValueError:
        raise InputError(
            f"Cannot assign {name}: it must give a number for each of the {len(rows):,} runs, "
            "as in lambda runs: runs.fitness - runs.true_value."
        ) from None


def restricted(experiment: Experiment, tables: Tables, wanted: Mapping[str, Any]) -> Rows:
    """Keep only the cells that have these levels. Scenarios come in the order given."""
    names = tuple(scenario.name for scenario in experiment.scenarios)
    kept, conditions = _chosen_levels(experiment, {SCENARIO: names, **experiment.axes}, wanted)
    order, width = kept.pop(SCENARIO, range(len(names))), experiment.cells_per_scenario
    inside = np.ones(width, bool)
    for key, codes in kept.items():
        inside &= np.isin(experiment.factors[key].codes[:width], codes)
    if not (places := np.flatnonzero(inside)).size:
        raise InputError(f"No point of this result has {' and '.join(conditions)}.", *kept)

    swept = experiment.swept(places)
    first_values = {key: factor.levels[0] for key, factor in swept.items()}
    part = replace(
        experiment,
        scenarios=tuple(experiment.scenarios[number].changing(**first_values) for number in order),
        factors=for_scenarios([names[number] for number in order], swept),
        sample=None,
        precision=None,
        derived={**experiment.derived, "only": [*experiment.derived.get("only", []), *conditions]},
    )
    cells = np.concatenate([number * width + places for number in order])
    renumbered = np.full(experiment.cell_count, -1)
    renumbered[cells] = np.arange(len(cells))
    # A table without cells, such as `pool`, describes the whole experiment.
    return part, {
        name: _renumber(columns, renumbered) if "cell" in columns else columns
        for name, columns in tables.items()
        if "cell" in columns or len(cells) == experiment.cell_count
    }


def _chosen_levels(
    experiment: Experiment, levels: Values, wanted: Mapping[str, Any]
) -> tuple[dict[str, list[int]], list[str]]:
    """Return the positions of the wanted levels of each factor, and those choices in words."""
    if not wanted:
        raise InputError("only needs a swept parameter and its values, as in rho=0.5.", "only")
    kept, conditions = {}, []
    for key, given in configuration.tidy(wanted).items():
        if key not in levels:
            raise InputError(
                f"Cannot keep only {key} = {given}: this result sweeps "
                f"{', '.join(experiment.factors) or 'nothing'}. {suggest(key, experiment.factors)}",
                key,
            )
        with declaring(experiment.plugins):
            kept[key] = _find_levels(key, given, levels[key])
        conditions.append(_describe_levels(key, [levels[key][place] for place in kept[key]]))
    return kept, conditions


def _renumber(columns: Columns, renumbered: NDArray[Any]) -> Columns:
    """Give rows their cells' new numbers and order, and drop those whose number is -1."""
    cell = renumbered[columns["cell"]]
    rows = np.flatnonzero(cell >= 0)
    return take(columns | {"cell": cell}, rows[np.argsort(cell[rows], kind="stable")])


def _find_levels(key: str, given: Any, levels: tuple[Any, ...]) -> list[int]:
    """Return the positions of the levels that a value, a list or a range names."""
    numeric = is_numeric(levels)
    if numeric and isinstance(given, str) and given.count(":") == 1 and "," not in given:
        low, high = sorted(ranges.single(key, end) for end in given.split(":"))
        if found := [place for place, level in enumerate(levels) if low <= level <= high]:
            return found
        raise _no_such_level(key, given, levels)
    if numeric:
        given = ranges.parse(key, given)
    elif isinstance(given, str) and given not in levels:
        given = [part.strip() for part in given.split(",")]
    several = isinstance(given, Iterable) and not isinstance(given, str)
    if found := [_find_level(key, value, levels) for value in (given if several else [given])]:
        return list(dict.fromkeys(found))
    raise _no_such_level(key, given, levels)


def _find_level(key: str, value: Any, levels: tuple[Any, ...]) -> int:
    if value in levels:
        return levels.index(value)
    if isinstance(value, float) and is_numeric(levels):
        near = np.flatnonzero(np.isclose(levels, value, rtol=_LEVEL_TOLERANCE, atol=0)).tolist()
    else:
        near = [
            place for place, level in enumerate(levels) if str(level).lower() == str(value).lower()
        ]
    if len(near) != 1:
        raise _no_such_level(key, value, levels)
    return int(near[0])


def _no_such_level(key: str, given: Any, levels: tuple[Any, ...]) -> InputError:
    message = f"This result has no {key} = {given}. It has {_describe_levels(key, levels)}."
    if is_numeric(levels):
        message += " A range such as 0:1 keeps all values within it."
    return InputError(message, key)


def _describe_levels(key: str, levels: Any) -> str:
    if len(levels) > 8 and is_numeric(levels):
        low, high = level_names([min(levels), max(levels)])
        return f"{len(levels):,} values of {key} from {low} to {high}"
    return f"{key} = {' or '.join(level_names(levels))}"


def stopped(experiment: Experiment, tables: Tables, generation: int) -> Rows:
    """Make a recorded generation the final one, and drop all later ones."""
    if "trajectories" not in tables:
        raise InputError(
            "at needs a result that was recorded with trajectories=True.", "trajectories"
        )
    over_time = tables["trajectories"]
    recorded = over_time["generation"]
    whole = isinstance(generation, Integral) and not isinstance(generation, bool)
    if not whole or not (recorded == generation).any():
        choices = _describe_levels("generation", np.unique(recorded).tolist())
        raise not_allowed("generation", generation, f"the result recorded {choices}.")
    runs = take(over_time, recorded == generation)
    del runs["generation"]
    if len(runs["cell"]) < experiment.run_count:
        raise InputError(
            f"Not every cell recorded generation {generation:,}. Keep those that did with only.",
            "generation",
        )
    derived = {**experiment.derived, "generation": int(generation)}
    if "assigned" in derived:
        derived["assigned"] = [name for name in derived["assigned"] if name in runs]
    shorter = replace(
        experiment,
        metrics=tuple(name for name in experiment.metrics if name in runs),
        definitions={
            name: metric for name, metric in experiment.definitions.items() if name in runs
        },
        precision=None,
        derived=derived,
    )
    return shorter, {"runs": runs, "trajectories": take(over_time, recorded <= generation)}
