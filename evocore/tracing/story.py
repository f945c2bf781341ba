"""What happened in a run, in a few sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from evocore.experiment.tables import Tables
from evocore.metrics import CAUSES


def names_in(table: pd.DataFrame) -> list[str]:
    """What to call the belief of each row."""
    names = table["name"] if "name" in table else [""] * len(table)
    pairs = zip(table["belief"], names, strict=True)
    return [f"“{shortened(name)}”" if name else f"belief {belief}" for belief, name in pairs]


def shortened(text: str, width: int = 70) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def lineage(phylogeny: pd.DataFrame, root: int, kin: int, tables: Tables) -> str:
    """Of the founder or entrant in row `root`, from which `kin` final models descend."""
    founders, first = phylogeny[phylogeny["origin_time"] == 0], phylogeny.iloc[root]
    lineages, models = tables["trajectories"]["lineages"], len(founders)
    who = f"a model that entered in generation {first['origin_time']:,}"
    if first["origin_time"] == 0:
        fitness, value = (
            1 + (founders[name] > first[name]).sum() for name in ("fitness", "true_value")
        )
        who = f"a founder that ranked {_ordinal(fitness)} of {models:,} in fitness and "
        who += f"{_ordinal(value)} in true value"
    if lineages[-1] > 1:
        return (
            f"{lineages[-1]:,} lineages are left. That of the commonest final genotype has "
            f"{kin:,} of the {models:,} models, and began with {who}."
        )
    since = max([first["origin_time"], *(np.flatnonzero(lineages > 1) + 1)])
    return f"From generation {since:,} on, all models are of the lineage of {who}."


def path(descent: pd.DataFrame, counts: pd.Series[int]) -> str:
    """`counts` are the final ones of all genotypes with the same beliefs."""
    origins = f", from {alike:,} separate origins" if (alike := (counts > 0).sum()) > 1 else ""
    start = f"The commonest final genotype ({counted(counts.sum(), 'model')}{origins})"
    if descent.empty:
        return f"{start} has that model's beliefs, unchanged."
    births = descent.groupby("genotype")[["fitness_change", "true_value_change"]].sum()
    fitter = births[births["fitness_change"] > 0]
    worse = (fitter["true_value_change"] < 0).sum()
    text = f"{start} is {counted(len(births), 'step')} away from it. "
    if fitter.empty:
        return text + "No step raised fitness."
    text += f"Fitness rose in {counted(len(fitter), 'step')}"
    return text + (f", and true value fell in {worse:,} of those." if worse else ".")


def change(tables: Tables) -> Iterator[str]:
    rows = tables["trajectories"]
    fitness, value = (
        f"from {_number(rows[it][0])} to {_number(rows[it][-1])}"
        for it in ("fitness", "true_value")
    )
    yield f"Mean fitness went {fitness}, and true value {value}."
    terms = {words: rows[f"true_value_by_{cause}"][-1] for cause, words in CAUSES.items()}
    ordered = sorted(terms, key=lambda words: -abs(terms[words]))
    if parts := [f"{_number(terms[it], '+')} from {it}" for it in ordered if abs(terms[it]) > 1e-9]:
        yield f"The change in true value was {', '.join(parts)}."


def deception(table: pd.DataFrame) -> str:
    if table.empty:
        return "No deceptive belief is held by most final models."
    helps, worst = (table["role"] == "helps").sum(), next(table.itertuples())
    arrived = {
        "founder": "was there from the start",
        "entrant": f"came with an entrant in generation {worst.arrived:,}",
        "mutation": f"arrived by mutation in generation {worst.arrived:,}",
    }[str(worst.by)]
    role = "helps its holders' score" if worst.role == "helps" else "rode along"
    name = f"{names_in(table)[0]} (value {_number(worst.value)})"
    most = "Most" if table["frequency"].min() > 0.5 else "At least half of the"
    if len(table) == 1:
        return f"{most} final models hold one deceptive belief, {name}. It {arrived}, and {role}."
    return (
        f"{most} final models hold each of {len(table):,} deceptive beliefs: {helps:,} "
        f"{'helps' if helps == 1 else 'help'} the score, and {len(table) - helps:,} rode along. "
        f"The most harmful, {name}, {arrived}, and {role}."
    )


def _number(value: Any, sign: str = "") -> str:
    return format(value, f"{sign}.2f" if 0.1 <= abs(value) < 1e4 else f"{sign}.2g").replace(
        "-", "−"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _ordinal(rank: int) -> str:
    teen = rank % 100 in (11, 12, 13)
    return f"{rank:,}" + ("th" if teen else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th"))
