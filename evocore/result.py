"""The result of a simulation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.execution.resources import peak_memory
from evocore.experiment import deriving
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import KEYS, Tables, labelled
from evocore.export import check_target, export, format_of
from evocore.figures.findings import findings
from evocore.figures.overview import Overview, overview
from evocore.figures.shown import leading_metrics
from evocore.figures.tables import Format, as_csv
from evocore.files import announce, folder_path
from evocore.metrics import Metrics, chosen_metrics
from evocore.stats.summary import Outcome, outcome, summarise
from evocore.stats.survey import Survey
from evocore.store.manifest import MANIFEST, Manifest, read_manifest
from evocore.store.runs import Store, open_store, read_store
lazy from evocore.figures.canvas import Look, Panels
lazy from evocore.figures.plots import PlotKind, draw, standard
lazy from evocore.figures.summary import Spread, Summariser
lazy from evocore.stats.quantity import Quantity, mean_of, sd_of

SUMMARY, REPORT = "summary.csv", "report.html"
ROWS_AT_ONCE = 50_000
"""Of runs, for summary.csv: a large grid's summary is larger than its runs."""


@dataclass(eq=False, repr=False)
class Result:
    """The rows of an experiment. DataFrames are built on first use."""

    experiment: Experiment
    tables: Tables
    seconds: float | None = None
    """How long this call simulated; None for a result that was loaded."""
    computed: int = 0
    """The runs that this call simulated, and did not find stored."""
    folder: Path | None = None
    """Where the result is stored, if it is."""
    manifest: Manifest | None = None
    origin: Manifest | None = None
    """Of the stored result that this one was derived from, which says what computed the rows."""
    source_folder: Path | None = None
    """The folder from which it, or the result that it was derived from, was read."""
    chosen: tuple[str, ...] | None = None
    """The metrics that it prints and exports, if the user has chosen some."""

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> Result:
        """The rows in a complete folder, whichever command made it."""
        experiment, tables, manifest = read_store(path := folder_path(folder))
        return cls(experiment, tables, folder=path, manifest=manifest, source_folder=path)

    def table(self, name: str) -> pd.DataFrame:
        """A copy of one of the `tables`, with the swept parameters or `scenario` as columns."""
        columns = self.tables[check_choice("name", name, self.tables)]
        return labelled(self.experiment, columns, copy=True)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run: the swept parameters or `scenario`, `replicate` and final metrics."""
        return self.table("runs")

    @cached_property
    def trajectories(self) -> pd.DataFrame | None:
        """As `runs`, with one row per recorded generation; None if they were not recorded."""
        return self.table("trajectories") if "trajectories" in self.tables else None

    @cached_property
    def pool(self) -> pd.DataFrame | None:
        """For a `run`, the beliefs of replicate 0 and the share of final models holding each."""
        return self.table("pool") if "pool" in self.tables else None

    @cached_property
    def headline(self) -> tuple[str, ...]:
        """The metrics that findings, figures and short tables show, unless others are chosen."""
        return leading_metrics(self.experiment, self.tables, self._survey)

    @property
    def findings(self) -> tuple[str, ...]:
        """What the runs show, in a few plain sentences. Noise gives a claim in 5% at most."""
        return findings(self._survey, self.chosen or self.headline, self.folder)

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self.experiment, self.tables)

    def assign(self, /, **metrics: Any) -> Result:
        """With more metrics, as in `assign(gap=lambda runs: runs.fitness - runs.true_value)`.

        Each is a number for each run, or a function of the table `runs`, with earlier ones in it.
        With trajectories, a function gets that whole table, and a run's final value is that of its
        last generation.
        """
        rows = self.experiment, self.tables
        for name, formula in metrics.items():
            rows = deriving.assigned(*rows, name, formula)
        return self._derived(rows)

    def only(self, /, **levels: Any) -> Result:
        """The part with these levels, as in `only(rho=0.5, beta="1:10", scenario=["a", "b"])`.

        A range without a step keeps every level within it.
        """
        return self._derived(deriving.restricted(self.experiment, self.tables, levels))

    def at(self, generation: int) -> Result:
        """A result that ends at this recorded generation, without the metrics of whole runs."""
        return self._derived(deriving.stopped(self.experiment, self.tables, generation))

    def _derived(self, rows: deriving.Rows) -> Result:
        return Result(
            *rows,
            origin=self.manifest or self.origin,
            source_folder=self.folder or self.source_folder,
        )

    def summary(self, metrics: Metrics = None, *, trajectories: bool = False) -> pd.DataFrame:
        """One row per cell: the mean, SD and 95% interval of each metric.

        With `trajectories`, one row per cell and recorded generation.
        """
        if trajectories and "trajectories" not in self.tables:
            raise InputError("This result has no trajectories: they need trajectories=True.")
        name = "trajectories" if trajectories else "runs"
        return next(self._summaries(name, metrics, self.experiment.cell_count))

    def mean(self, metric: str, /, **levels: Any) -> Quantity:
        """Estimate a metric's final mean, as a number that keeps its error through arithmetic.

        Parameters
        ----------
        metric
            A time that some runs never reach counts as the length of the shortest run.
        **levels
            As for `only`. The mean is averaged over the cells that they leave.

        Returns
        -------
        Quantity
            Its `value`, `error` and `interval()`.

        Examples
        --------
        >>> result = evocore.sweep(rho=[0, 1], runs=20)
        >>> worth = result.mean("true_value", rho=1) / result.mean("fitness", rho=1)
        >>> round(worth.value)
        1
        """
        return mean_of(self.experiment, self.tables, metric, levels)

    def sd(self, metric: str, /, **levels: Any) -> Quantity:
        """As `mean`, for the standard deviation between the runs of the one cell with `levels`."""
        return sd_of(self.experiment, self.tables, metric, levels)

    def outcome(self, metric: str, common_length: bool = False) -> Outcome:
        """A metric's final values by cell and replicate, as the statistics take them."""
        return outcome(self.experiment, metric, self.tables["runs"][metric], common_length)

    def overview(self, metrics: Metrics = None) -> Overview:
        """The findings and a short table, as the terminal and a notebook show them."""
        chosen = self._chosen(metrics) or self.chosen
        return overview(self._survey, self.headline, chosen, self.folder)

    def rows(self, format: str, metrics: Metrics = None) -> pd.DataFrame:
        """The summary to print or export in this format.

        A page has no room for every metric, so LaTeX gets the `headline` unless others are chosen.
        """
        return self.summary(
            metrics or self.chosen or (self.headline if format == "latex" else None)
        )

    def counts(self) -> dict[str, Any]:
        """Its folder, its size, and the runs that this call computed in how many seconds."""
        experiment = self.experiment
        return {
            "folder": self.folder,
            "cells": experiment.cell_count,
            "runs": experiment.run_count,
            "computed": self.computed,
            "seconds": self.seconds,
        }

    def facts(self) -> dict[str, Any]:
        """What `--json` prints beside the summary: `counts`, `findings`, one setting's speed."""
        facts = self.counts() | {"findings": self.findings}
        if self.experiment.cell_count > 1:
            return facts
        setting = self.experiment.scenarios[0].parameters
        rate = self.computed / self.seconds if self.computed and self.seconds else None
        return facts | {
            "runs_per_second": rate,
            "model_generations_per_second": rate
            and rate * setting.population * setting.generations,
            "peak_memory_bytes": peak_memory(),
        }

    def plot(
        self,
        metrics: Metrics = None,
        *,
        kind: PlotKind | None = None,
        band: Spread = "ci",
        x: str | None = None,
        y: str | None = None,
        ax: Panels | None = None,
        **look: Unpack[Look],
    ) -> Figure:
        """Draw the result, with a panel for each metric.

        Parameters
        ----------
        metrics
            By default those of the `headline`.
        kind
            By default "trajectories" for a `run`, and otherwise "final". That is "histograms" for
            one setting, and "curves" for more, or "heatmaps" if `y` or `colour_limits` is given.
            "responses" draws each leading parameter alone, "uncertainty" maps the width of the
            band, "lineages" counts them over time, and "pool" shows the beliefs of a `run`.
            "causes" splits each metric's change into the four causes that `explain` measures.
        band
            "ci" for the 95% interval of the mean, or "sd" for ± 1 standard deviation of the runs.
        x, y
            The swept parameters within a panel, by default those that move its metric most. For
            curves, each level of `y` gets one. A third gets rows of panels, and the caption names
            any that are averaged. A metric as `x` draws the path of the means.
        ax
            Existing axes, one for each panel. They get no caption.
        size, colour_limits, caption
            The figure's inches, the ends of its colour scales (or of each metric's), and False to
            leave the caption out.

        Returns
        -------
        Figure
            A matplotlib figure that pyplot does not know of.

        Examples
        --------
        >>> figure = evocore.sweep(beta=[1, 5], runs=3).plot("fitness")
        >>> figure.axes[0].get_ylabel()
        'Fitness'
        """
        source = Summariser(self.experiment, self.tables, band)
        chosen = self._chosen(metrics)
        return draw(source, chosen or self.headline, chosen, kind, x, y, ax, **look)

    def figures(self) -> dict[str, Figure]:
        """Every figure that the report of this result has, by name."""
        source, headline = Summariser(self.experiment, self.tables), self.headline
        plots = standard(source, headline)
        return {name: draw(source, headline, **arguments) for name, arguments in plots.items()}

    def export(
        self, path: str | PathLike[str], format: Format | None = None, *, metrics: Metrics = None
    ) -> Path:
        """Write the `summary` to a .csv, .md or .tex file, but never over an input."""
        table = self.rows(format or format_of(path), metrics)
        return export(table, check_target(path, self.experiment), format)

    def save(self, folder: str | PathLike[str]) -> Path | None:
        """Store the result for `evocore.load`, and return the folder that holds it.

        One from `assign`, `only` or `at` is marked as such, and needs a folder of its own.
        A folder that holds more runs of the experiment is left alone, and None is returned.
        """
        path, origin = folder_path(folder), self.manifest or self.origin
        if self.experiment.derived and (path / MANIFEST).is_file():
            self._check_same(path)
        with open_store(path, self.experiment, lambda _: None, origin) as store:
            if store.holds_more:
                announce(f"{path} holds more runs of this experiment, so it is left as it is.")
                return None
            finish_store(store, self)
        return path

    def _check_same(self, path: Path) -> None:
        """Refuse a folder with other rows. No setting tells two formulas of one name apart."""
        stored = read_manifest(path)
        same = stored.experiment.get("derived") == self.experiment.derived
        if same and stored.complete and (names := self.experiment.derived.get("assigned")):
            theirs, ours = Result.read(path).tables["runs"], self.tables["runs"]
            same = all(np.array_equal(theirs[name], ours[name], equal_nan=True) for name in names)
        if not same:
            raise InputError(
                f"{path} holds another result. One from assign, only or at needs its own folder."
            )

    def __repr__(self) -> str:
        return self.overview().text()

    def _repr_html_(self) -> str:
        return self.overview().html()

    def _chosen(self, metrics: Metrics) -> tuple[str, ...] | None:
        return None if metrics is None else chosen_metrics(self.experiment.metrics, metrics)

    def _summaries(self, table: str, metrics: Metrics, cells: int) -> Iterator[pd.DataFrame]:
        """A table's summary, so many cells at a time."""
        experiment, columns = self.experiment, self.tables[table]
        names = chosen_metrics([name for name in columns if name not in KEYS], metrics)
        # A metric that every run has needs no count of its own.
        spare = [
            f"{name}_runs"
            for name in names
            if not (experiment.metric(name).censored or np.isnan(columns[name]).any())
        ]
        for first in range(0, experiment.cell_count, cells):
            summary = summarise(
                experiment, columns, names, range(experiment.cell_count)[first : first + cells]
            )
            yield labelled(experiment, {key: summary[key] for key in summary if key not in spare})


def finish_store(store: Store, result: Result) -> None:
    """Store a result's rows and summary, with only the metrics that the folder was begun with."""
    others = set(result.experiment.metrics) - set(store.experiment.metrics)
    tables = {
        name: {key: column for key, column in columns.items() if key not in others}
        for name, columns in result.tables.items()
    }
    cells = max(1, ROWS_AT_ONCE // result.experiment.sampling.runs)
    summaries = Result(store.experiment, tables)._summaries("runs", None, cells)
    text = (as_csv(part, not number).encode() for number, part in enumerate(summaries))
    store.finish(tables, {SUMMARY: text})
    result.folder = store.folder.path
    result.manifest = store.folder.manifest
