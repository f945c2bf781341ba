"""A finished trace: its tables, figures and report, and its story in a few sentences."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack, get_args

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.engine import ENGINE_VERSION
from evocore.errors import check_choice
from evocore.execution.progress import Progress
from evocore.execution.resources import usable_threads
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Tables
from evocore.experiment.to_toml import experiment_toml
from evocore.figures.clades import Clades
from evocore.figures.overview import Overview
from evocore.figures.tables import for_notebook
from evocore.figures.words import introduction
from evocore.files import folder_path
from evocore.metrics import CAUSES, HEADLINE
from evocore.result import REPORT, Result
from evocore.store.manifest import CONFIG
from evocore.tracing.folder import Contents, store
from evocore.tracing.pedigree import WorldHistory, record_run
from evocore.tracing.tables import (
    commonest,
    deceptive_table,
    descent_table,
    muller_bands,
    phylogeny_table,
    with_names,
)
lazy from evocore.figures import muller
lazy from evocore.figures.canvas import Look, Panels, facets, figure_files
lazy from evocore.figures.page import Page

TraceKind = Literal["muller", "frequencies", "causes"]
DECEPTIVE = (
    "The deceptive beliefs that at least half of the final models hold. fitness_effect is the F "
    "that its final holders would lose without it, on average. If that is above 0, it helps."
)
DESCENT = (
    "Each belief gained or lost on the way to the commonest final genotype, under the test of "
    "that generation. A birth's gains count first, and then its losses."
)


@dataclass(eq=False, repr=False)
class Trace:
    """One run in full. Its four tables are DataFrames, and `story` sums them up."""

    experiment: Experiment
    replicate: int
    frequencies: pd.DataFrame
    phylogeny: pd.DataFrame
    descent: pd.DataFrame
    deceptive: pd.DataFrame
    story: str
    _tables: Tables
    _clades: Clades
    check: str = ""
    """For a replay, a sentence on its agreement with the stored row."""
    folder: Path | None = field(default=None, init=False)

    @property
    def metrics(self) -> dict[str, float]:
        """The run's final row."""
        return {name: self._tables["runs"][name][0].item() for name in self.experiment.metrics}

    @property
    def trajectories(self) -> pd.DataFrame:
        """The metrics and their causes, in every generation."""
        return pd.DataFrame(self._tables["trajectories"]).drop(columns=["cell", "replicate"])

    def plot(
        self, kind: TraceKind = "muller", *, ax: Panels | None = None, **look: Unpack[Look]
    ) -> Figure:
        """The Muller plot, the beliefs' "frequencies", or the "causes" of change."""
        if check_choice("kind", kind, get_args(TraceKind)) == "causes":
            return Result(self.experiment, self._tables).plot(kind="causes", ax=ax, **look)
        called, clades = _names_in(self.deceptive), self._clades
        if kind == "frequencies":
            names = dict(zip(self.deceptive["belief"], called, strict=True))
            drawing = muller.frequencies(self.frequencies, names, clades.generations[-1])
        else:
            found = zip(self.deceptive["arrived"], clades.notable, called, strict=True)
            arrivals = [muller.Arrival(*arrival) for arrival in found if arrival[0] > 0]
            drawing = muller.muller(clades, arrivals, self.story)
        return facets(drawing, ax, **look)

    def save(self, folder: str | PathLike[str], *, plot: bool = True, pdf: bool = False) -> Path:
        """Write the tables and, with `plot`, the figures and report.html."""
        tables = {"phylogeny": self.phylogeny, "descent": self.descent, "deceptive": self.deceptive}
        contents = Contents(self.frequencies, tables, self._render(pdf) if plot else {})
        store(path := folder_path(folder), self.experiment, self.replicate, contents)
        self.folder = path
        return path

    def _render(self, pdf: bool) -> dict[str, bytes]:
        """The figures and the report, as each file's name and bytes."""
        page, files = Page("evocore trace", f"{self._title()} {self.check}"), dict[str, bytes]()
        page.text(introduction(map(self.experiment.metric, HEADLINE)))
        headings = ("Genotypes", "Beliefs", "Causes of change")
        page.heading("What happened")
        page.text(self.story)
        for kind, heading in zip(get_args(TraceKind), headings, strict=True):
            files |= figure_files(kind, figure := self.plot(kind), pdf)
            page.heading(heading)
            page.figure(figure, files[f"{kind}.png"])
        for heading, table, note in (
            ("Deceptive beliefs", self.deceptive, DECEPTIVE),
            ("Line of descent", self.descent, DESCENT),
        ):
            if len(table):
                page.heading(heading)
                names = {"name": table["name"].map(_shortened)} if "name" in table else {}
                page.table(table.assign(**names), note)
        page.heading("Experiment")
        command = ["evocore", "trace", CONFIG, "--replicate", str(self.replicate)]
        for plugin in self.experiment.plugins:
            command += ["--plugin", plugin.copy_name]
        page.text(f"To replay it: {shlex.join(command)}")
        page.code(experiment_toml(self.experiment, ENGINE_VERSION))
        return files | {REPORT: page.html().encode()}

    def _title(self) -> str:
        every, last = self.experiment.sampling.record_every, self._clades.last
        thinned = f", recorded every {every:,}" if every > 1 else ""
        return (
            f"Replicate {self.replicate}: {_counted(len(self.phylogeny), 'genotype')} "
            f"in generations 0 to {last:,}{thinned}."
        )

    def rows(self, format: str) -> pd.DataFrame:
        """Return the table that `--json` prints."""
        return self.deceptive

    def facts(self) -> dict[str, Any]:
        """Return what `--json` prints beside the table."""
        told = {"story": self.story, "check": self.check, "metrics": self.metrics}
        return {"folder": self.folder, "replicate": self.replicate} | told

    def overview(self) -> Overview:
        """Return the story, as a terminal shows it."""
        return Overview(f"{self._title()} {self.check}".strip(), {}, self.story)

    def __repr__(self) -> str:
        return self.overview().text()

    def _repr_html_(self) -> str:
        return for_notebook(repr(self), self.deceptive, DECEPTIVE)


def simulate_trace(
    experiment: Experiment, replicate: int, threads: int | None, progress: Progress
) -> Trace:
    """Simulate one replicate of an experiment that has one cell, and analyse its pedigree."""
    threads = usable_threads(threads)
    run = record_run(experiment, replicate, threads, progress)
    pedigree, pool = run.pedigree, experiment.scenarios[0].parameters.beliefs_file
    names = pool.names if pool else ()
    phylogeny = phylogeny_table(pedigree)
    line = pedigree.line(favourite := commonest(phylogeny))
    worlds = WorldHistory(experiment, replicate, threads, run.end)
    descent = with_names(descent_table(pedigree, line, worlds), names)
    deceptive = with_names(deceptive_table(run, favourite), names)

    counts, kinds = phylogeny["final_count"], phylogeny["same_as"]
    founders = pedigree.genotypes["founder"]
    sentences = (
        _tell_lineage(
            phylogeny, line[0], counts[founders == founders[favourite]].sum(), run.tables
        ),
        _tell_descent(descent, counts[kinds == kinds[favourite]]),
        *_tell_change(run.tables),
        _tell_deception(deceptive),
    )
    return Trace(
        experiment,
        replicate,
        with_names(pd.DataFrame(run.frequencies, copy=False), names),
        phylogeny,
        descent,
        deceptive,
        " ".join(sentences),
        run.tables,
        muller_bands(pedigree, pedigree.genotypes["id"].searchsorted(deceptive["genotype"])),
    )


def _names_in(table: pd.DataFrame) -> list[str]:
    """What to call the belief of each row."""
    names = table["name"] if "name" in table else [""] * len(table)
    pairs = zip(table["belief"], names, strict=True)
    return [f"“{_shortened(name)}”" if name else f"belief {belief}" for belief, name in pairs]


def _shortened(text: str, width: int = 70) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def _tell_lineage(phylogeny: pd.DataFrame, root: int, kin: int, tables: Tables) -> str:
    """Tell of the founder or entrant in row `root`, from which `kin` final models descend."""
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


def _tell_descent(descent: pd.DataFrame, counts: pd.Series[int]) -> str:
    """Tell of the steps to the commonest final genotype.

    `counts` are the final counts of all genotypes that have its beliefs.
    """
    origins = f", from {alike:,} separate origins" if (alike := (counts > 0).sum()) > 1 else ""
    start = f"The commonest final genotype ({_counted(counts.sum(), 'model')}{origins})"
    if descent.empty:
        return f"{start} has that model's beliefs, unchanged."
    births = descent.groupby("genotype")[["fitness_change", "true_value_change"]].sum()
    fitter = births[births["fitness_change"] > 0]
    worse = (fitter["true_value_change"] < 0).sum()
    text = f"{start} is {_counted(len(births), 'step')} away from it. "
    if fitter.empty:
        return text + "No step raised fitness."
    text += f"Fitness rose in {_counted(len(fitter), 'step')}"
    return text + (f", and true value fell in {worse:,} of those." if worse else ".")


def _tell_change(tables: Tables) -> Iterator[str]:
    """Tell how fitness and true value changed, and why."""
    rows = tables["trajectories"]
    fitness, value = (
        f"from {_number(rows[name][0])} to {_number(rows[name][-1])}"
        for name in ("fitness", "true_value")
    )
    yield f"Mean fitness went {fitness}, and true value {value}."
    terms = {words: rows[f"true_value_by_{cause}"][-1] for cause, words in CAUSES.items()}
    ordered = sorted(terms, key=lambda words: -abs(terms[words]))
    causes = [words for words in ordered if abs(terms[words]) > 1e-9]
    if parts := [f"{_number(terms[words], '+')} from {words}" for words in causes]:
        yield f"The change in true value was {', '.join(parts)}."


def _tell_deception(table: pd.DataFrame) -> str:
    """Tell of the deceptive beliefs that won."""
    if table.empty:
        return "No deceptive belief is held by most final models."
    helps, worst = (table["role"] == "helps").sum(), next(table.itertuples())
    arrived = {
        "founder": "was there from the start",
        "entrant": f"came with an entrant in generation {worst.arrived:,}",
        "mutation": f"arrived by mutation in generation {worst.arrived:,}",
    }[str(worst.by)]
    role = "helps its holders' score" if worst.role == "helps" else "rode along"
    name = f"{_names_in(table)[0]} (value {_number(worst.value)})"
    most = "Most" if table["frequency"].min() > 0.5 else "At least half of the"
    if len(table) == 1:
        return f"{most} final models hold one deceptive belief, {name}. It {arrived}, and {role}."
    return (
        f"{most} final models hold each of {len(table):,} deceptive beliefs: {helps:,} "
        f"{'helps' if helps == 1 else 'help'} the score, and {len(table) - helps:,} rode along. "
        f"The most harmful, {name}, {arrived}, and {role}."
    )


def _number(value: Any, sign: str = "") -> str:
    style = "f" if 0.1 <= abs(value) < 1e4 else "g"
    return format(value, f"{sign}.2{style}").replace("-", "−")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _ordinal(rank: int) -> str:
    teen = rank % 100 in (11, 12, 13)
    return f"{rank:,}" + ("th" if teen else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th"))
