"""The tables of a trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evocore.tracing.following import Followed, Moment, Revisit
from evocore.tracing.pedigree import NOBODY, Pedigree

_ROUNDING = 1e-12
"""A smaller change of fitness, relative to the largest signal, is none."""
_NUMBERS_AT_ONCE = 2**20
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


def named(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """With each belief's name after its number, if they have names."""
    if names:
        column: Any = pd.Categorical(list(names))[table["belief"].to_numpy()]
        table.insert(list(table).index("belief") + 1, "name", column)
    return table


def phylogeny(pedigree: Pedigree) -> pd.DataFrame:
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
    """Each row's numbers as text."""
    step, parts = max(1, _NUMBERS_AT_ONCE // numbers.shape[1]), []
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


def descent(pedigree: Pedigree, line: Sequence[int], moments: Revisit) -> pd.DataFrame:
    """A birth's gains and then its losses are made one at a time, so their changes add up."""
    rows: list[tuple[Any, ...]] = []
    for genotype in pedigree.genotypes[list(line[1:])]:
        now = moments.at(int(genotype["origin"]))
        child = set(genotype["genome"][: genotype["size"]].tolist())
        parent, mate = pedigree.held(genotype["parent"]), pedigree.held(genotype["mate"])
        changed, stages = sorted(child - parent) + sorted(parent - child), [parent]
        for belief in changed:
            stages.append(stages[-1] ^ {belief})
        genomes = np.full((len(stages), len(parent | child)), pedigree.beliefs)
        for genome, stage in zip(genomes, stages, strict=True):
            genome[: len(stage)] = sorted(stage)
        fitness = now.fitness(genomes)
        value = now.value[genomes].sum(axis=1) / [len(stage) for stage in stages]
        steps = zip(changed, _tidy(np.diff(fitness), now), np.diff(value), strict=True)
        for belief, *changes in steps:
            gained = belief in child
            merged = bool(mate) and gained == (belief in mate)
            how = "gained" if gained else "lost", belief, "merge" if merged else "mutation"
            facts = now.value[belief], now.signal[belief], now.deceptive[belief]
            born = genotype["origin"], genotype["id"]
            rows.append((*born, *how, *facts, *changes, fitness[-1], value[-1]))
    return pd.DataFrame(rows, columns=list(_DESCENT)).astype(_DESCENT)


def deceptive(run: Followed, favourite: int) -> pd.DataFrame:
    """Those that at least half of the final models hold, with the most harmful first.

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
        effects = _tidy(fitness[holds] - end.fitness(without), end)
        holders, counts = final.rows[holds], final.counts[holds]
        effect, helped = (np.average(it, weights=counts) for it in (effects, effects > 0))
        holder = favourite if favourite in holders else holders[counts.argmax()]
        first = pedigree.genotypes[pedigree.bringer(holder, belief)]
        root = "entrant" if first["origin"] else "founder"
        by = root if first["parent"] == NOBODY else "mutation"
        facts = belief, end.value[belief], end.signal[belief], frequency
        role = "helps" if effect > 0 else "rode along"
        rows.append((*facts, first["origin"], by, first["id"], effect, helped, role))
    table = pd.DataFrame(rows, columns=list(_DECEPTIVE)).astype(_DECEPTIVE)
    return table.sort_values(["value", "belief"], ignore_index=True)


def _tidy(changes: NDArray[np.float64], now: Moment) -> NDArray[np.float64]:
    return np.where(abs(changes) > _ROUNDING * abs(now.signal).max(), changes, 0.0)
