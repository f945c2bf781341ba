"""What the engine returns: plain columns that any store or executor can carry."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


class Output(NamedTuple):
    """Rows of one or more batches. A table that was not recorded is empty."""

    runs: Columns
    """`cell`, `replicate` and the metrics, sorted by cell and replicate."""
    trajectories: Columns
    """`cell`, `replicate`, `generation` and the metrics that have a trajectory, in that order."""
    pool: Columns
    """For replicate 0 of a `run`, one row per belief as the run ended: `value`, `alignment`,
    `cluster` (a position in the scenario's `cluster_names`) and `frequency`."""
