"""What a study returns: a table with its method, which can be printed, drawn and stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

lazy import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.metrics import Metrics, chosen_metrics
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.tables import labelled
lazy from evocore.export import check_target, export
lazy from evocore.figures.canvas import figure_files
lazy from evocore.figures.overview import Overview, notes
lazy from evocore.figures.shown import usual_metrics
lazy from evocore.figures.tables import Format, readable, render
lazy from evocore.figures.words import missing_values, scope
lazy from evocore.result import REPORT, Result
lazy from evocore.stats.summary import Outcome
lazy from evocore.store.folder import reopen_folder

MAX_PANELS = 4
MAX_ROWS = 40
"""The most rows of a table that a terminal or a notebook shows."""


class Answer(ABC):
    """A table of findings, with the method behind it. The command line can print any answer."""

    table: pd.DataFrame
    method: str
    """How the table was computed, in plain sentences."""
    statement: str = ""
    """The answer in plain words, if it has any besides the table."""
    folder: Path | None = None
    """Where it is stored, if it is."""

    def summary(self) -> pd.DataFrame:
        """Return a copy of `table`."""
        return self.table.copy()

    def to_text(self, format: Format = "markdown") -> str:
        """Return the table as "csv", "markdown" or "latex"."""
        return render(self.table, format)

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the table to a .csv, .md or .tex file."""
        return export(self.table, path, format)

    def rows(self, format: str) -> pd.DataFrame:
        """Return the table that `--json` and `--format` print."""
        return self.table

    def facts(self) -> dict[str, Any]:
        """Return what `--json` prints beside the table."""
        return {"folder": self.folder}

    def overview(self) -> Overview:
        """Return the statement, some rows and the method, as a terminal shows them."""
        shown, note = self._shown_rows(), self.method
        if 0 < len(shown) < len(self.table):
            count = f"{len(shown)} of {len(self.table):,} rows"
            note = f"{count} are shown; --format csv prints all.\n{note}"
        names = shown.select_dtypes(exclude="number").shape[1]
        return Overview(self.statement, readable(shown) if len(shown) else {}, note, max(names, 1))

    def _shown_rows(self) -> pd.DataFrame:
        return self.table.head(MAX_ROWS)

    def __repr__(self) -> str:
        return self.overview().text()

    def _repr_html_(self) -> str:
        return self.overview().html()


class Analysis(Answer):
    """The answer to a question about a result, which is kept as `result`.

    A subclass has a `name`, computes `table` and `method` in `analyse`, and may have a `plot`.
    Its question is `metrics`, and whatever else its own `check` accepts.
    """

    name: ClassVar[str]
    """Names its files, and its question in a folder's manifest."""
    other_figures: ClassVar[tuple[str, ...]] = ()
    """The names of any further figures that `figures` gives."""
    shows_result: ClassVar[bool] = True
    """Whether a report that has this answer also has the result's own figures."""

    def __init__(self, result: Result, **question: Any) -> None:
        self.result, self.question = result, self.check(result.experiment, **question)
        self.analyse(**self.question)

    @classmethod
    def check(cls, experiment: Experiment, metrics: Metrics = None) -> dict[str, Any]:
        """Return the question as plain data, or raise `InputError` if these runs cannot answer it.

        This is called before any work starts. A folder keeps the question, and a report asks it
        again, so the result must be valid as arguments.
        """
        asked = usual_metrics(experiment) if metrics is None else metrics
        return {"metrics": list(chosen_metrics(experiment.metrics, asked))}

    @abstractmethod
    def analyse(self, *arguments: Any, **question: Any) -> None:
        """Set `table`, `method` and any `statement`, from `result` and the checked question."""

    def figures(self) -> dict[str, Figure]:
        """Return every figure that a report has of this answer, by name."""
        return {self.name: self.plot()} if hasattr(self, "plot") else {}

    def table_by_cell(
        self, metrics: Iterable[str], columns: Callable[[Outcome], Mapping[str, Any]]
    ) -> pd.DataFrame:
        """Make a table with a row for each metric and cell, which starts with the cell's factors.

        `columns` is given a metric's runs, and returns arrays with a value for each cell.
        """
        cells, parts = np.arange(self.experiment.cell_count), []
        for name in metrics:
            own = {"cell": cells, "metric": name, **columns(self.result.outcome(name))}
            parts.append(labelled(self.experiment, own))
        return pd.concat(parts, ignore_index=True)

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
        known = tuple(self.question.get("metrics", ()))
        leading = tuple(name for name in self.result.headline if name in known)
        return known if len(known) <= MAX_PANELS else leading or known[:3]

    def assign(self, /, **metrics: Any) -> Self:
        """Answer again for `Result.assign`, with the new metrics in the table."""
        return self._again(self.result.assign(**metrics), *metrics)

    def at(self, generation: int) -> Self:
        """Answer again for `Result.at`."""
        return self._again(self.result.at(generation))

    def only(self, /, **levels: Any) -> Self | Result:
        """Answer again for `Result.only`. If that part is too small to answer, return the part."""
        part = self.result.only(**levels)
        try:
            return self._again(part)
        except InputError:
            return part

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the table to a .csv, .md or .tex file that is not an input of the experiment."""
        return super().export(check_target(path, self.experiment), format)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path | None:
        """Store the result, unless the folder has it, and this question, table and figure.

        A figure or report of an earlier, different table is removed. A folder that holds more
        runs of the experiment is left alone, and None is returned.
        """
        if (path := self.result.save(folder)) is None:
            return None
        figures: dict[str, bytes] = {}
        for name, figure in self.figures().items() if plot else ():
            figures |= figure_files(name, figure)
        names = (self.name, *self.other_figures)
        shown_in = (REPORT, *(f"{name}.{end}" for name in names for end in ("png", "pdf")))
        table = {f"{self.name}.csv": self.to_text("csv").encode()}
        with reopen_folder(path, self.experiment.sampling.runs) as stored:
            stored.publish(table, {self.name: self.question}, shown_in)
            stored.publish(figures)
        self.folder = path
        return path

    def facts(self) -> dict[str, Any]:
        facts = self.result.counts() | {"folder": self.folder, "method": self.method}
        facts["findings"] = self.findings
        return facts | ({"statement": self.statement} if self.statement else {})

    @property
    def findings(self) -> tuple[str, ...]:
        """The findings of its `result`."""
        return self.result.findings

    def overview(self) -> Overview:
        return super().overview()._replace(findings=self.findings)

    def runs_in_words(self) -> str:
        """Describe the runs of each cell, as in "50 paired runs"."""
        runs, kind = (
            self.experiment.sampling.runs,
            "paired" if self.experiment.paired else "independent",
        )
        return f"{runs:,} {kind} run{'' if runs == 1 else 's'}"

    def missing_values(self, metrics: Iterable[str]) -> str:
        """Say, after a space, which runs lack these metrics and what was done about it."""
        return missing_values(
            self.experiment, self.result.tables["runs"], metrics, common_length=True
        )

    def notes(self, metrics: Iterable[str]) -> str:
        """Say, after a space, all that a reader of the method must know of the runs."""
        remarks = notes(self.experiment, self.result.tables["runs"])
        return self.missing_values(metrics) + remarks + scope(self.experiment)

    def plotted(self, metrics: Metrics) -> tuple[str, ...]:
        """Return the metrics that a plot was asked for, or by default the `headline`."""
        return (
            self.headline if metrics is None else chosen_metrics(self.question["metrics"], metrics)
        )

    def _again(self, result: Result, *added: str) -> Self:
        question = dict(self.question)
        if "metrics" in question:
            asked = [*question["metrics"], *added]
            question["metrics"] = [
                name for name in asked if name in result.experiment.metrics
            ] or asked
        return type(self)(result, **question)

    def _shown_rows(self) -> pd.DataFrame:
        """Each metric's first rows. Of a long table of all metrics, only the `headline`'s."""
        table, asked = self.table, self.question.get("metrics", ())
        if not asked or "metric" not in table:
            return super()._shown_rows()
        if len(table) > 24 and tuple(asked) == usual_metrics(self.experiment):
            table = table[table["metric"].isin(self.headline)]
        return (
            table.groupby("metric")
            .head(max(MAX_ROWS // table["metric"].nunique(), 1))
            .head(MAX_ROWS)
        )


def count_tests(p: pd.Series[float]) -> str:
    """Say how many of these p-values are there, as in "9 tests"."""
    return f"{p.count():,} test{'' if p.count() == 1 else 's'}"
