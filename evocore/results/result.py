"""The result of a simulation."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from evocore.engine.output import Output
from evocore.experiment.design import Experiment
from evocore.results.tables import labelled, pool_table


@dataclass(eq=False, repr=False)
class Result:
    """The rows of an experiment. Tables are built on first use."""

    experiment: Experiment
    output: Output
    seconds: float | None = None
    """How long this call simulated; None for a result that was loaded."""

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
