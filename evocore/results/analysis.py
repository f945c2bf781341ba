"""What every statistical result can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from evocore.analysis.export import MISSING, Format, check_target, export, number, render
from evocore.analysis.intervals import Floats
from evocore.experiment.design import Experiment
from evocore.experiment.rules import chosen_metrics
from evocore.results.result import Metrics, Result
from evocore.storage.ledger import REPORT, amending

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tabular(ABC):
    """A table of findings, with the method behind it."""

    table: pd.DataFrame

    @property
    @abstractmethod
    def method(self) -> str:
        """How the table was computed, in plain sentences."""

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
        rows = self.table.to_string(index=False, float_format=number, na_rep=MISSING, max_rows=60)
        return f"{rows}\n\n{self.method}"

    def _repr_html_(self) -> str:
        rows = self.table.to_html(index=False, float_format=number, na_rep=MISSING, max_rows=200)
        lines = getattr(self, "statement", "").splitlines()
        answer = "".join(f"<p><b>{escape(line)}</b></p>" for line in lines)
        # Notebooks typeset whatever stands between dollar signs, unless told not to.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{answer}{rows}'
            f"<p>{escape(self.method)}</p></div>"
        )


@dataclass(eq=False, repr=False)
class Analysis(Tabular):
    """Statistics on a result, which is kept as `result`."""

    name: ClassVar[str]
    result: Result
    table: pd.DataFrame

    @property
    def experiment(self) -> Experiment:
        return self.result.experiment

    @property
    def runs(self) -> pd.DataFrame:
        """The runs behind the table."""
        return self.result.runs

    @abstractmethod
    def plot(self, *, ax: Any = None) -> "Figure":
        """The estimates with their intervals."""

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the table to a .csv, .md or .tex file that is not an input of the experiment."""
        return super().export(check_target(path, self.experiment), format)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path:
        """Write the result, unless the folder has it, and this table and its figure.

        A figure or report of an earlier, different table is removed.
        """
        folder = self.result.save(folder)
        figures = {}
        if plot:
            from evocore.figures.canvas import png

            figures[f"{self.name}.png"] = png(self.plot())
        with amending(folder, self.experiment.sampling.runs) as ledger:
            showing = (REPORT, f"{self.name}.png", f"{self.name}.pdf")
            ledger.put({f"{self.name}.csv": self.to_text("csv").encode()}, showing)
            ledger.put(figures)
        return folder


def check_metrics(experiment: Experiment, metrics: Metrics) -> tuple[str, ...]:
    """The chosen metrics. Raises `InputError` for one that the experiment does not report."""
    return chosen_metrics(experiment.metrics, metrics)


def grid_values(result: Result, metric: str) -> Floats:
    """A metric as values[*levels of each factor, replicate]."""
    shape = map(len, result.experiment.factors.values())
    return np.asarray(result.output.runs[metric], float).reshape(*shape, -1)


def tests(table: pd.DataFrame) -> str:
    """How many tests a table holds, in words."""
    count = table["p"].count()
    return f"{count:,} test{'s' * bool(count != 1)}"


def design(experiment: Experiment) -> str:
    """The runs in words, such as "50 paired runs"."""
    runs, kind = (
        experiment.sampling.runs,
        "independent" if experiment.sampling.independent else "paired",
    )
    return f"{runs:,} {kind} run{'s' * (runs != 1)}"
