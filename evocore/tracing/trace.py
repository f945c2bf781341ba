"""What tracing returns."""

import shlex
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, Unpack, get_args

import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.engine import ENGINE_VERSION
from evocore.errors import check_choice
from evocore.experiment.design import Experiment
from evocore.experiment.tables import Tables
from evocore.experiment.to_toml import experiment_toml
from evocore.figures.clades import Clades
from evocore.figures.look import Look, styled
from evocore.figures.tables import for_notebook
from evocore.figures.words import introduction
from evocore.files import folder_path
from evocore.metrics import HEADLINE
from evocore.results.result import REPORT, Result
from evocore.store.manifest import CONFIG
from evocore.tracing.folder import Contents, store
from evocore.tracing.story import counted, names_in, shortened
lazy from evocore.figures import muller
lazy from evocore.figures.canvas import Panels, figure_files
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
        called, clades = names_in(self.deceptive), self._clades
        if kind == "frequencies":
            names = dict(zip(self.deceptive["belief"], called, strict=True))
            figure = muller.frequencies(self.frequencies, names, clades.generations[-1], ax)
        else:
            found = zip(self.deceptive["arrived"], clades.notable, called, strict=True)
            arrivals = [muller.Arrival(*each) for each in found if each[0] > 0]
            figure = muller.muller(clades, arrivals, self.story, ax)
        return styled(figure, ax, **look)

    def save(self, folder: str | PathLike[str], *, plot: bool = True, pdf: bool = False) -> Path:
        """Write the tables and, with `plot`, the figures and report.html."""
        tables = {"phylogeny": self.phylogeny, "descent": self.descent, "deceptive": self.deceptive}
        contents = Contents(self.frequencies, tables, self._drawn(pdf) if plot else {})
        store(path := folder_path(folder), self.experiment, self.replicate, contents)
        self.folder = path
        return path

    def _drawn(self, pdf: bool) -> dict[str, bytes]:
        page, files = Page("evocore trace", f"{self._title()} {self.check}"), dict[str, bytes]()
        page.text(introduction(map(self.experiment.metric, HEADLINE)))
        headings = ("Genotypes", "Beliefs", "Causes of change")
        page.heading("What happened")
        page.text(self.story)
        for kind, heading in zip(get_args(TraceKind), headings, strict=True):
            files |= figure_files(kind, figure := self.plot(kind), pdf)
            page.heading(heading)
            page.image(files[f"{kind}.png"], alt=str(figure.get_label()))
        for heading, table, note in (
            ("Deceptive beliefs", self.deceptive, DECEPTIVE),
            ("Line of descent", self.descent, DESCENT),
        ):
            if len(table):
                page.heading(heading)
                names = {"name": table["name"].map(shortened)} if "name" in table else {}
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
        thinned = f", recorded every {every:,}" * (every > 1)
        return (
            f"Replicate {self.replicate}: {counted(len(self.phylogeny), 'genotype')} "
            f"in generations 0 to {last:,}{thinned}."
        )

    def __repr__(self) -> str:
        return f"{self._title()} {self.check}".strip() + f"\n{self.story}"

    def _repr_html_(self) -> str:
        return for_notebook(repr(self), self.deceptive, DECEPTIVE)
