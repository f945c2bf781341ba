"""The result of a simulation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evocore.errors import InputError, check_choice
from evocore.experiment.design import Experiment
from evocore.experiment.frames import labelled
from evocore.experiment.tables import KEYS, Tables, take
from evocore.export import check_target, export
from evocore.figures.text import Format, as_csv
from evocore.files import folder_path
from evocore.metrics import chosen_metrics
from evocore.results.overview import Overview, overview
from evocore.stats.summary import summarise
from evocore.store.folder import HeldFolder, holding, read_folder
from evocore.store.manifest import Manifest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evocore.figures.bands import Spread
    from evocore.figures.canvas import Panels
    from evocore.figures.plots import PlotKind

ROWS_AT_ONCE = 50_000
"""Of runs, for summary.csv: a large grid's summary is larger than its runs."""

Metrics = str | Iterable[str] | None
"""Names of metrics, as a list or separated by commas."""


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

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> Result:
        """The rows in a complete folder, whichever command made it."""
        experiment, tables, manifest = read_folder(path := folder_path(folder))
        return cls(experiment, tables, folder=path, manifest=manifest)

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

    def summary(self, metrics: Metrics = None, *, trajectories: bool = False) -> pd.DataFrame:
        """One row per cell: the mean, SD and 95% interval of each metric.

        With `trajectories`, one row per cell and recorded generation.
        """
        if trajectories and "trajectories" not in self.tables:
            raise InputError("This result has no trajectories: they need trajectories=True.")
        name = "trajectories" if trajectories else "runs"
        return next(self._summaries(name, metrics, self.experiment.cell_count))

    def overview(self, metrics: Metrics = None) -> Overview:
        """A short table for reading, as the terminal and a notebook show it."""
        return overview(self.experiment, self.tables["runs"], self._chosen(metrics))

    def plot(
        self,
        metrics: Metrics = None,
        *,
        kind: PlotKind | None = None,
        band: Spread = "ci",
        x: str | None = None,
        y: str | None = None,
        ax: Panels | None = None,
    ) -> Figure:
        """Draw the result, with a panel for each metric.

        metrics: By default fitness, true_value and deceptive_ratio.
        kind: By default "trajectories" for a `run`, else "final": "histograms" for one setting,
            "curves" for one axis and "heatmaps" for more. "uncertainty" maps the width of the
            band, "lineages" counts them over time, and "pool" shows the beliefs of a `run`.
        band: "ci" for the 95% interval of the mean, "sd" for ± 1 standard deviation of the runs.
        x, y: The swept parameters within a panel; for curves, `y` gets a curve per level. Others
            get rows of panels while they fit, and the caption names any that are averaged.
        ax: Existing axes, one for each panel. They get no caption.
        """
        from evocore.figures.plots import draw

        chosen = self._chosen(metrics)
        return draw(self.experiment, self.tables, kind, chosen, band=band, x=x, y=y, ax=ax)

    def figures(self) -> dict[str, Figure]:
        """Every figure that the report of this result has, by name."""
        from evocore.figures.plots import standard

        plots = standard(self.experiment, self.tables).items()
        return {name: self.plot(metrics or None, kind=kind) for name, (kind, metrics) in plots}

    def export(self, path: str | PathLike[str], format: Format | None = None) -> Path:
        """Write the `summary` to a .csv, .md or .tex file, but never over an input."""
        return export(self.summary(), check_target(path, self.experiment), format)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Store the result for `evocore.load`, and return the folder that holds it."""
        with holding(folder_path(folder), self.experiment, origin=self.manifest) as held:
            finish_folder(held, self)
        return held.ledger.folder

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
        columns = {name: columns[name] for name in (*KEYS, *names) if name in columns}
        # A metric that every run has needs no count of its own.
        spare = [
            f"{name}_runs"
            for name in names
            if not (experiment.metric(name).optional or np.isnan(columns[name]).any())
        ]
        for first in range(0, experiment.cell_count, cells):
            rows = slice(*np.searchsorted(columns["cell"], [first, first + cells]))
            summary = summarise(take(columns, rows), experiment.limits)
            yield labelled(experiment, {key: summary[key] for key in summary if key not in spare})


def finish_folder(held: HeldFolder, result: Result) -> None:
    """Hand a held folder its rows, with only the metrics that it was begun with."""
    others = set(result.experiment.metrics) - set(held.experiment.metrics)
    tables = {
        name: {key: column for key, column in columns.items() if key not in others}
        for name, columns in result.tables.items()
    }
    cells = max(1, ROWS_AT_ONCE // result.experiment.sampling.runs)
    summaries = Result(held.experiment, tables)._summaries("runs", None, cells)
    held.finish(tables, (as_csv(part, not number) for number, part in enumerate(summaries)))
    result.folder, result.manifest = held.ledger.folder, held.ledger.manifest
