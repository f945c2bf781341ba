"""A sweep: every combination of some parameters' values, or a list of points."""

from collections.abc import Mapping
from typing import Any, Unpack

from evocore.metrics import Metrics
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.planning import Source, Sources, read_draft
lazy from evocore.result import Result


def plan_sweep(sources: Sources, keywords: Mapping[str, Any]) -> Experiment:
    draft = read_draft("sweep", sources, keywords, ["design", "precision"])
    # With one run of each cell, the luck of a shared world would pass for the model's answer.
    lone_runs = bool(draft.axes) and draft.sampling.get("runs") == 1
    return draft.build("sweep", independent=lone_runs)


@study(plan_sweep)
def sweep(
    *sources: Source, design: Any = None, metrics: Metrics = None, **keywords: Unpack[Keywords]
) -> Result:
    """Run every combination of some parameters' values.

    Any parameter takes a value, a list or a range:

      1,5,10          those values
      0:1             both ends, in round steps
      0.4:0.6:0.05    start, stop, step
      log:0.1:100:13  13 values, even in the logarithm

    Parameters
    ----------
    *sources
        Presets or TOML files. Each is a scenario, and gets the whole sweep.
    design : FILE
        A table of points in place of a grid, with a column for each parameter. It may also be a
        DataFrame or a dict of columns.
    metrics
        Those that the result prints and exports. It always holds them all.

    Returns
    -------
    Result
        The runs of every cell.

    Examples
    --------
    $ evocore sweep --beta 1:50 --rho 0:1

    >>> len(evocore.sweep(beta="1:10:1", rho=[0, 1], runs=5).runs)
    100
    """
    result: Result = conduct(sweep, sources, {**keywords, "design": design}, metrics=metrics)
    return result
