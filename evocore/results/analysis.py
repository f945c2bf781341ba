"""What every statistical result can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.export import check_target, export
from evocore.figures.look import Look
from evocore.figures.shown import usual_metrics
from evocore.figures.tables import Format, as_text, for_notebook, render
from evocore.figures.words import missing_values, scope
from evocore.metrics import chosen_metrics
from evocore.results.overview import notes
from evocore.results.result import REPORT, Metrics, Result
from evocore.store.folder import reopen_folder
lazy from evocore.figures.canvas import figure_files

MOST_PANELS = 4


class Tabular(ABC):
    """A table of findings, with the method behind it."""

    table: pd.DataFrame

    @property
    @abstractmethod
    def method(self) -> str:
        """How the table was computed, in plain sentences."""

    @property
    def statement(self) -> str:
        """The answer in plain words, if it has any besides the table."""
        return ""

    def summary(self) -> pd.DataFrame:
        """A copy of `table`."""
        return self.table.copy()

    def to_text(self, format: Format = "markdown") -> str:
        """The table as "csv", "markdown" or "latex"."""
        return render(self.table, format)

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the table to a .csv, .md or .tex file."""
        return export(self.table, path, format)

    def __repr__(self) -> str:
        return f"{as_text(self.table)}\n\n{self.method}"

    def _repr_html_(self) -> str:
        return for_notebook(self.statement, self.table, self.method)


@dataclass(eq=False, repr=False)
class Analysis(Tabular):
    """Statistics on a result, which is kept as `result`."""

    name: ClassVar[str]
    other_figures: ClassVar[tuple[str, ...]] = ()
    result: Result
    table: pd.DataFrame
    question: dict[str, Any]
    """The arguments with which `of` gives this answer. A folder keeps them in its manifest."""

    @classmethod
    @abstractmethod
    def of(cls, result: Result, *arguments: Any, **question: Any) -> Self:
        """Answer a question from the runs."""

    @classmethod
    def checked(cls, experiment: Experiment, **question: Any) -> dict[str, Any]:
        """The question as plain data. Raises `InputError` if these runs could not answer it."""
        asked = usual_metrics(experiment) if question["metrics"] is None else question["metrics"]
        return {"metrics": list(chosen_metrics(experiment.metrics, asked))}

    @classmethod
    def as_asked(cls, result: Result) -> Self:
        """The answer to the question that a stored result was last asked."""
        question = result.manifest.questions.get(cls.name, {}) if result.manifest else {}
        try:
            signature(cls.of).bind(result, **question)
        except TypeError as error:
            raise InputError(f"Cannot answer the {cls.name} in {result.folder}: {error}.") from None
        return cls.of(result, **question)

    @property
    def experiment(self) -> Experiment:
        return self.result.experiment

    @property
    def runs(self) -> pd.DataFrame:
        """The runs behind the table."""
        return self.result.runs

    @property
    def headline(self) -> tuple[str, ...]:
        """The table's metrics that are shown where there is no room for all."""
        known = tuple(self.question["metrics"])
        leading = tuple(name for name in self.result.headline if name in known)
        return known if len(known) <= MOST_PANELS else leading or known[:3]

    def _notes(self, metrics: Iterable[str]) -> str:
        """What the reader must know of the runs behind these metrics, after a space."""
        experiment, runs = self.experiment, self.result.tables["runs"]
        missing = missing_values(experiment, runs, metrics, common_length=True)
        return missing + notes(experiment, runs) + scope(experiment)

    def _plotted(self, metrics: Metrics) -> tuple[str, ...]:
        known = self.question["metrics"]
        return self.headline if metrics is None else chosen_metrics(known, metrics)

    @abstractmethod
    def plot(self, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """The estimates with their intervals."""

    def figures(self) -> dict[str, Figure]:
        """Every figure that a report has of this answer, by name."""
        return {self.name: self.plot()}

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the table to a .csv, .md or .tex file that is not an input of the experiment."""
        return super().export(check_target(path, self.experiment), format)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path | None:
        """Write the result, unless the folder has it, and this question, table and figure.

        A figure or report of an earlier, different table is removed. A folder that holds more
        runs of the experiment is left alone, and None is returned.
        """
        if (path := self.result.save(folder)) is None:
            return None
        figures: dict[str, bytes] = {}
        if plot:
            for name, figure in self.figures().items():
                figures |= figure_files(name, figure)
        names = (self.name, *self.other_figures)
        shown_in = (REPORT, *(f"{name}.{end}" for name in names for end in ("png", "pdf")))
        table = {f"{self.name}.csv": self.to_text("csv").encode()}
        with reopen_folder(path, self.experiment.sampling.runs) as stored:
            stored.publish(table, {self.name: self.question}, shown_in)
            stored.publish(figures)
        return path


class Derivable(Analysis):
    """An answer that `load` returns in place of a result, and that therefore has its verbs."""

    def assign(self, /, **metrics: Any) -> Self:
        """The answer for `Result.assign`, with the new metrics in its table."""
        return self._again(self.result.assign(**metrics), *metrics)

    def at(self, generation: int) -> Self:
        """The answer for `Result.at`."""
        return self._again(self.result.at(generation))

    def _again(self, result: Result, *added: str) -> Self:
        asked = [*self.question["metrics"], *added]
        metrics = [name for name in asked if name in result.experiment.metrics]
        return self.of(result, **self.question | {"metrics": metrics or asked})


def tests_in_words(table: pd.DataFrame) -> str:
    """How many tests a table holds, in words."""
    count = table["p"].count()
    return f"{count:,} test{'s' * bool(count != 1)}"


def runs_in_words(experiment: Experiment) -> str:
    """The runs in words, such as "50 paired runs"."""
    runs, kind = (
        experiment.sampling.runs,
        "paired" if experiment.paired else "independent",
    )
    return f"{runs:,} {kind} run{'s' * (runs != 1)}"
