"""The clusters of the pool, for many cells at once."""

from collections.abc import Iterable
from functools import reduce
from math import nan
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.experiment import Cells
from evocore.kernels.constants import CLUSTER
from evocore.parameters import CLUSTER_FIELDS


def _total(terms: Iterable[Any]) -> Any:
    """Add in order. The built-in `sum` would round floats one way and arrays another."""
    return reduce(add, terms, 0.0)


def clusters_of(p: Cells) -> list[dict[str, Any]]:
    """Return each cluster's fields, with rescaled shares and with any missing rho filled in.

    A pool without clusters counts as one cluster.
    """
    if not p.clusters:
        return [{key: 1.0 if key == "share" else p[key] for key in CLUSTER_FIELDS}]
    clusters = {
        name: {key: p[f"clusters.{name}.{key}"] for key in CLUSTER_FIELDS} for name in p.clusters
    }
    exact = "deceptive" if p.deceptive_share is not None else None
    free = _total(cluster["share"] for name, cluster in clusters.items() if name != exact)
    left = 1 - p.deceptive_share if exact in clusters else 1
    for name, cluster in clusters.items():
        rescaled = cluster["share"] * left / np.maximum(free, 1e-300)
        cluster["share"] = p.deceptive_share if name == exact else rescaled
        cluster["rho"] = p.rho if cluster["rho"] is None else cluster["rho"]
    return list(clusters.values())


def centre(clusters: list[dict[str, Any]], key: str) -> Any:
    """Return the pool's mean. Scores are relative to it, so that a shift cannot alter selection."""
    return _total(cluster["share"] * cluster[key] for cluster in clusters)


def mixture_table(p: Cells, count: int) -> NDArray[np.float64]:
    """Cells × clusters × `CLUSTER`, with sizes by largest remainder and centred means."""
    clusters = clusters_of(p)
    centres = {key: centre(clusters, key) for key in ("mu_v", "mu_a")}
    table = np.full((count, len(clusters), len(CLUSTER)), nan)
    for number, cluster in enumerate(clusters):
        columns = cluster | {key: cluster[key] - middle for key, middle in centres.items()}
        columns["size"] = cluster["share"] * p.beliefs
        for field, key in enumerate(CLUSTER._fields):
            table[:, number, field] = columns[key]
    if len(clusters) > 1:
        ideal = table[:, :, CLUSTER.size].round(6)
        sizes = np.floor(ideal)
        rank = (sizes - ideal).round(6).argsort(axis=1, kind="stable").argsort(axis=1)
        table[:, :, CLUSTER.size] = sizes + (rank < (p.beliefs - sizes.sum(axis=1))[:, None])
    return table
