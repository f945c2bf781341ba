"""Rows with another metric, of fewer cells, or of an earlier generation.

Each keeps the sampling and the replicates' numbers, so statistics stay paired, and notes what it
did in `Experiment.derived`.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.errors import InputError, suggest
from evocore.experiment import configuration, ranges
from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import for_scenarios, level_names
from evocore.experiment.tables import KEYS, REGULAR, Columns, Tables, labelled, take
from evocore.metrics import Metric
from evocore.parameters import declaring
from evocore.stats.intervals import Floats
from evocore.stats.regression import is_numeric

Rows = tuple[Experiment, Tables]
_AS_SHOWN = 1e-5
"""A level that is typed as tables show it, with six digits, is within this share of itself."""


def assigned(experiment: Experiment, tables: Tables, name: str, formula: Any) -> Rows:
    """With a metric from a function of a table of the result, or from a value for each run."""
    earlier = experiment.derived.get("assigned", [])
    taken = {*experiment.metrics, *experiment.scenarios[0].parameters, *KEYS, "scenario", "runs"}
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
    return replace(
        experiment,
        metrics=tuple(dict.fromkeys([*experiment.metrics, name])),
        definitions={**experiment.definitions, name: metric},
        derived={**experiment.derived, "assigned": list(dict.fromkeys([*earlier, name]))},
    ), tables | changed


def _evaluate(
    experiment: Experiment, tables: Tables, name: str, formula: Any
) -> tuple[Floats, Floats | None]:
    """A formula's value for each run, and for each recorded generation if it has those."""
    runs = tables["runs"]
    if callable(formula) and (rows := tables.get("trajectories")):
        run = rows["cell"] * experiment.sampling.runs + rows["replicate"]
        last = np.flatnonzero(np.diff(run, append=-1))
        with suppress(AttributeError, KeyError, NameError, ValueError):
            values = _column(name, formula, labelled(experiment, rows, copy=True))
            return values[last], values
        # It may read a metric of whole runs. Then it describes whole runs too.
        whole = {key: column[run] for key, column in runs.items() if key not in rows}
        with suppress(AttributeError, KeyError, NameError, ValueError):
            return _column(name, formula, labelled(experiment, rows | whole, copy=True))[last], None
    frame = labelled(experiment, runs, copy=True)
    try:
        return _column(name, formula, frame), None
    except (AttributeError, KeyError) as error:
        raise InputError(
            f"Cannot assign {name}: {type(error).__name__}: {error}. The runs have the columns "
            f"{', '.join(frame.columns)}."
        ) from error


def _column(name: str, formula: Any, rows: pd.DataFrame) -> Floats:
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
    """With the cells that have these levels. Scenarios come in the order given."""
    scenarios = experiment.scenarios
    names = tuple(each.name for each in scenarios)
    factors = {"scenario": names, **experiment.axes}
    if not (wanted := configuration.tidy(wanted)):
        raise InputError("only needs a swept parameter and its values, as in rho=0.5.")
    kept, words = {}, list(experiment.derived.get("only", []))
    for key, given in wanted.items():
        if key not in factors:
            names_swept = ", ".join(experiment.factors) or "nothing"
            raise InputError(
                f"Cannot keep only {key} = {given}: this result sweeps {names_swept}. "
                f"{suggest(key, experiment.factors)}".strip()
            )
        with declaring(experiment.plugins):
            kept[key] = _matching(key, given, factors[key])
        words.append(_in_words(key, [factors[key][at] for at in kept[key]]))
    order = kept.pop("scenario", range(len(names)))
    inside = np.ones(experiment.cells_per_scenario, bool)
    for key, levels in kept.items():
        inside &= np.isin(experiment.factors[key].codes[: inside.size], levels)
    if not (places := np.flatnonzero(inside)).size:
        raise InputError(f"No point of this result has {' and '.join(words[-len(wanted) :])}.")
    swept = experiment.swept(places)
    values = {key: factor.levels[0] for key, factor in swept.items()}
    cells = np.concatenate([at * inside.size + places for at in order])
    renumbered = np.full(experiment.cell_count, -1)
    renumbered[cells] = np.arange(len(cells))
    return replace(
        experiment,
        scenarios=tuple(scenarios[at].changing(**values) for at in order),
        factors=for_scenarios([names[at] for at in order], swept),
        sample=None,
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
