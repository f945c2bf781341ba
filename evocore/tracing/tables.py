"""The tables of a trace, and the bands of its Muller plot, made from its pedigree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evocore.experiment.tables import evenly
from evocore.figures.clades import Clades, Floats
from evocore.tracing.pedigree import (
    NOBODY,
    Census,
    Integers,
    Pedigree,
    RecordedRun,
    World,
    WorldHistory,
)

_ROUNDING = 1e-12
"""A smaller change of fitness, relative to the largest signal, is none."""
_MAX_NUMBERS_AT_ONCE = 2**20
_DESCENT = {
    **{"generation": int, "genotype": int, "change": str, "belief": int, "by": str},
    **{"value": float, "signal": float, "deceptive": bool},
    **{"fitness_change": float, "true_value_change": float, "fitness": float, "true_value": float},
}
_DECEPTIVE = {
    **{"belief": int, "value": float, "signal": float, "frequency": float},
    **{"arrived": int, "by": str, "genotype": int, "fitness_effect": float},
    **{"holders_helped": float, "role": str},
}
MIN_ROOT_AREA, MIN_CHILD_AREA = 1 / 4000, 1 / 160
"""Shares of the plot's area. A rarer genotype counts towards its parent's band, if it has one."""
MAX_PLOTTED_GENERATIONS = 400


def with_names(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Insert each belief's name after its number, if the beliefs have names."""
    if names:
        column: Any = pd.Categorical(list(names))[table["belief"].to_numpy()]
        table.insert(list(table).index("belief") + 1, "name", column)
    return table


def phylogeny_table(pedigree: Pedigree) -> pd.DataFrame:
    """A row for each genotype, in the ALife standard's columns, with its metrics at birth."""
    genotypes, final = pedigree.genotypes, pedigree.censuses[-1]
    ids, sizes, counts = genotypes["id"], genotypes["size"], np.zeros(len(genotypes), np.int64)
    counts[final.rows] = final.counts
    kin = np.column_stack([genotypes["parent"], genotypes["mate"]])
    ancestors = _joined(ids[kin], kin != NOBODY, ",")
    genomes = genotypes["genome"]
    return pd.DataFrame(
        {
            "id": ids,
            "ancestor_list": "[" + ancestors.mask(ancestors == "", "none") + "]",
            "origin_time": genotypes["origin"],
            "destruction_time": np.where(counts > 0, np.inf, genotypes["last"] + 1),
            "fitness": genotypes["fitness"],
            "true_value": genotypes["utility"] / sizes,
            "tested_value": genotypes["tested_value"],
            "deceptive_ratio": genotypes["deceptive"] / sizes,
            "cardinality": sizes,
            "peak_count": genotypes["peak"],
            "final_count": counts,
            "same_as": ids[pedigree.first_alike()],
            "beliefs": _joined(genomes, genomes < pedigree.beliefs, " "),
        }
    )


def _joined(numbers: NDArray[Any], present: NDArray[np.bool_], separator: str) -> pd.Series[str]:
    """Join the numbers that are `present` in each row into one text."""
    step, parts = max(1, _MAX_NUMBERS_AT_ONCE // numbers.shape[1]), []
    for start in range(0, len(numbers), step):
        some = present[start : start + step]
        words = pa.array(numbers[start : start + step][some]).cast(pa.string())
        rows = pa.ListArray.from_arrays(np.append(0, some.sum(axis=1).cumsum()), words)
        parts.append(pc.binary_join(rows, separator))
    return pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(parts)))


def commonest(table: pd.DataFrame) -> int:
    """The phylogeny's row for the beliefs that most final models have. Ties go to the oldest."""
    living = table[table["final_count"] > 0]
    alike = living.groupby("same_as")["final_count"].transform("sum")
    return int(living.loc[alike == alike.max(), "final_count"].idxmax())


def descent_table(pedigree: Pedigree, line: Sequence[int], worlds: WorldHistory) -> pd.DataFrame:
    """A row for each belief that was gained or lost along a line of descent.

    A birth's gains and then its losses are made one at a time, so their changes add up.
    """
    rows: list[tuple[Any, ...]] = []
    for genotype in pedigree.genotypes[list(line[1:])]:
        world = worlds.at(int(genotype["origin"]))
        child = set(genotype["genome"][: genotype["size"]].tolist())
        parent, mate = pedigree.held(genotype["parent"]), pedigree.held(genotype["mate"])
        changed, stages = sorted(child - parent) + sorted(parent - child), [parent]
        for belief in changed:
            stages.append(stages[-1] ^ {belief})
        genomes = np.full((len(stages), len(parent | child)), pedigree.beliefs)
        for genome, stage in zip(genomes, stages, strict=True):
            genome[: len(stage)] = sorted(stage)
        fitness = world.fitness(genomes)
        value = world.value[genomes].sum(axis=1) / [len(stage) for stage in stages]
        steps = zip(
            changed, _without_rounding_error(np.diff(fitness), world), np.diff(value), strict=True
        )
        for belief, *changes in steps:
            gained = belief in child
            merged = bool(mate) and gained == (belief in mate)
            how = "gained" if gained else "lost", belief, "merge" if merged else "mutation"
            facts = world.value[belief], world.signal[belief], world.deceptive[belief]
            born = genotype["origin"], genotype["id"]
            rows.append((*born, *how, *facts, *changes, fitness[-1], value[-1]))
    return pd.DataFrame(rows, columns=list(_DESCENT)).astype(_DESCENT)


def deceptive_table(run: RecordedRun, favourite: int) -> pd.DataFrame:
    """The deceptive beliefs that at least half of the final models hold, most harmful first.

    A belief's effect is its final holders' mean loss of F if they dropped it. Its arrival is that
    of the `favourite` genotype's copy, or else of its commonest holder's.
    """
    pedigree, end, final = run.pedigree, run.end, run.pedigree.censuses[-1]
    last = pd.DataFrame(run.frequencies, copy=False).query(f"generation == {final.generation}")
    last = last[(last["frequency"] >= 0.5) & end.deceptive[last["belief"]]]
    genomes = pedigree.genotypes["genome"][final.rows]
    fitness, rows = end.fitness(genomes), []
    for belief, frequency in zip(last["belief"], last["frequency"], strict=True):
        places = genomes == belief
        holds = places.any(axis=1)
        without = np.sort(np.where(places, pedigree.beliefs, genomes)[holds], axis=1)
        effects = _without_rounding_error(fitness[holds] - end.fitness(without), end)
        holders, counts = final.rows[holds], final.counts[holds]
        effect, helped = (
            np.average(effects, weights=counts),
            np.average(effects > 0, weights=counts),
        )
        holder = favourite if favourite in holders else holders[counts.argmax()]
        first = pedigree.genotypes[pedigree.first_holder(holder, belief)]
        root = "entrant" if first["origin"] else "founder"
        by = root if first["parent"] == NOBODY else "mutation"
        facts = belief, end.value[belief], end.signal[belief], frequency
        role = "helps" if effect > 0 else "rode along"
        rows.append((*facts, first["origin"], by, first["id"], effect, helped, role))
    table = pd.DataFrame(rows, columns=list(_DECEPTIVE)).astype(_DECEPTIVE)
    return table.sort_values(["value", "belief"], ignore_index=True)


def _without_rounding_error(changes: NDArray[np.float64], world: World) -> NDArray[np.float64]:
    return np.where(abs(changes) > _ROUNDING * abs(world.signal).max(), changes, 0.0)


def muller_bands(pedigree: Pedigree, notable: Integers) -> Clades:
    """A band for each genotype that is common enough to be seen, or is in the rows `notable`."""
    genotypes, censuses = pedigree.genotypes, _plotted_censuses(pedigree)
    # Arrays by genotype have a last place for NOBODY.
    parents, area = genotypes["parent"], np.zeros(len(genotypes) + 1)
    for census in censuses:
        area[census.rows] += census.counts
    cohorts = np.split(np.arange(len(parents)), np.flatnonzero(np.diff(genotypes["origin"])) + 1)
    shown = _shown(parents, area / area.sum(), cohorts, notable)
    chosen, band = np.flatnonzero(shown), np.full(len(area), NOBODY)
    band[chosen] = np.arange(len(chosen))
    for rows in cohorts:
        band[rows] = np.where(shown[rows], band[rows], band[parents[rows]])

    def by_band(rows: Any, weights: Any) -> Any:
        return np.bincount(band[rows] + 1, weights, len(chosen) + 1)[1:]

    counts = np.column_stack([by_band(census.rows, census.counts) for census in censuses])
    values, everyone = genotypes["utility"] / genotypes["size"], slice(-1)
    totals, models = by_band(everyone, area[:-1] * values), counts.sum(axis=1)
    return Clades(
        generations=np.array([census.generation for census in censuses]),
        parents=band[parents[chosen]],
        shares=counts / censuses[0].counts.sum(),
        true_value=np.divide(totals, models, out=values[chosen], where=models > 0),
        notable=band[notable],
        last=pedigree.censuses[-1].generation,
    )


def _shown(
    parents: Integers, area: Floats, cohorts: list[Integers], notable: Integers
) -> NDArray[np.bool_]:
    """Choose the genotypes that get a band. The others, youngest first, add to their parent's."""
    shown, leads = np.zeros((2, len(area)), bool)
    shown[notable] = True
    for rows in reversed(cohorts):
        root = (area[rows] >= MIN_ROOT_AREA) | leads[rows]
        shown[rows] |= np.where(parents[rows] == NOBODY, root, area[rows] >= MIN_CHILD_AREA)
        np.add.at(area, parents[rows], area[rows] * ~shown[rows])
        leads[parents[rows[shown[rows] | leads[rows]]]] = True
    return np.asarray(shown)


def _plotted_censuses(pedigree: Pedigree) -> list[Census]:
    """Evenly spaced censuses, which stop soon after one genotype has taken over for good."""
    censuses, final = pedigree.censuses, pedigree.censuses[-1].rows[:1]
    changing = (at for at, census in enumerate(censuses) if not np.array_equal(census.rows, final))
    censuses = censuses[: int(1.15 * max(changing, default=0)) + 3]
    return [censuses[at] for at in evenly(len(censuses), MAX_PLOTTED_GENERATIONS)]
