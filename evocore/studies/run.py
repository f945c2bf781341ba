"""One setting, followed over the generations."""

from collections.abc import Mapping
from typing import Any, Unpack

from evocore.metrics import Metrics
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.planning import Source, Sources, plan_run
lazy from evocore.result import Result


def _plan(sources: Sources, keywords: Mapping[str, Any]) -> Experiment:
    """Passing `plan_run` itself to `@study` would import it, and pandas, for `evocore --help`."""
    return plan_run(sources, keywords)


@study(_plan, defaults={"trajectories": True})
def run(
    source: Source | None = None, /, *, metrics: Metrics = None, **keywords: Unpack[Keywords]
) -> Result:
    """Run one setting, and follow it over the generations.

    Parameters
    ----------
    source
        A preset or a TOML file.
    metrics
        Those that the result prints and exports. It always holds them all.

    Returns
    -------
    Result
        The runs, their trajectories, and the pool of the first.

    Examples
    --------
    $ evocore run --preset level4-combined

    >>> len(evocore.run(mutation_rate=0.01, runs=5).trajectories)
    500
    """
    result: Result = conduct(run, [] if source is None else [source], keywords, metrics=metrics)
    return result
