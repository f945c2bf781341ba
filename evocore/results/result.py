"""The result of a simulation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from evocore.engine.output import Columns, Output
from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.rules import chosen_metrics
from evocore.results.tables import labelled, pool_table, with_levels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from evocore.figures.bands import Spread
    from evocore.figures.canvas import Panels
    from evocore.figures.plots import Kind
    from evocore.results.overview import Overview
    from evocore.storage.manifest import Manifest

Metrics = str | Iterable[str] | None
"""Names of metrics, as a list or separated by commas."""


@dataclass(eq=False, repr=False)
class Result:
    """The rows of an experiment. Tables are built on first use."""

    experiment: Experiment
    output: Output
    seconds: float | None = None
    """How long this call simulated; None for a result that was loaded."""
    computed: int = 0
    """The runs that this call simulated, and did not find stored."""
    folder: Path | None = None
    """Where the result is stored, if it is."""
    manifest: Manifest | None = None

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run: the swept parameters or `scenario`, `replicate` and final metrics."""
        return labelled(self.experiment, self.output.runs)

    @cached_property
    def trajectories(self) -> pd.DataFrame | None:
        """As `runs`, with one row per recorded generation; None if they were not recorded."""
        columns = self.output.trajectories
        return labelled(self.experiment, columns) if columns else None

    @cached_property
    def pool(self) -> pd.DataFrame | None:
        """For a `run`, the beliefs of replicate 0 and the share of final models holding each."""
        return pool_table(self.experiment, self.output.pool) if self.output.pool else None

    def summary(self, metrics: Metrics = None, *, trajectories: bool = False) -> pd.DataFrame:
        """One row per cell: the mean, SD and 95% interval of each metric.

        With `trajectories`, one row per cell and recorded generation.
        """
        return labelled(self.experiment, self._summarise(metrics, trajectories))

    def summary_columns(self, metrics: Metrics = None) -> Columns:
        """`summary()` as plain arrays, which need no pandas."""
        return with_levels(self.experiment, self._summarise(metrics, trajectories=False))

    def overview(self, metrics: Metrics = None) -> Overview:
        """A short table for reading, as the terminal and a notebook show it."""
        from evocore.results.overview import overview

        return overview(self.experiment, self.output.runs, self._chosen(metrics))

    def plot(
        self,
        metrics: Metrics = None,
        *,
        kind: Kind | None = None,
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
        return draw(self.experiment, self.output, kind, chosen, band=band, x=x, y=y, ax=ax)

    def figures(self) -> dict[str, Figure]:
        """Every figure that the report of this result has, by name."""
        from evocore.figures.plots import standard

        plots = standard(self.experiment, self.output).items()
        return {name: self.plot(metrics or None, kind=kind) for name, (kind, metrics) in plots}

    def save(self, folder: str | PathLike[str]) -> Path:
        """Store the result for `evocore.load`, and return the folder that holds it."""
        from evocore.results.stored import save

        return save(self, folder)

    def __repr__(self) -> str:
        return self.overview().text()

    def _repr_html_(self) -> str:
        return self.overview().html()

    def _chosen(self, metrics: Metrics) -> tuple[str, ...] | None:
        return None if metrics is None else chosen_metrics(self.experiment.metrics, metrics)

    def _summarise(self, metrics: Metrics, trajectories: bool) -> Columns:
        from evocore.analysis.summary import KEYS, summarise

        columns = self.output.trajectories if trajectories else self.output.runs
        if not columns:
            raise InputError("This result has no trajectories: they need trajectories=True.")
        names = chosen_metrics([name for name in columns if name not in KEYS], metrics)
        return summarise({name: columns[name] for name in (*KEYS, *names) if name in columns})
