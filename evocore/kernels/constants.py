"""Fixed sizes, and the numbers by which kernels know choices, metrics and random streams."""

from collections import namedtuple
from collections.abc import Iterable
from typing import Any

from evocore.metrics import METRICS
from evocore.parameters import specs

BLOCK = 2048
"""Genotypes or founders per block. Blocks have their own random streams, so this fixes results."""
LITTER = 256
"""Genotypes that are bred or scored together."""
TILE = 64
"""Beliefs whose activations are drawn together."""
DRAWS = 1024
"""Random numbers drawn at a time."""
PARTS = 64
"""Fixed parts in which per-question statistics are summed."""
GENOME_STEP = 64
SLACK = 16
"""Entries past the end of a list that may be read or written, to spare a branch."""
MASK_SUM_BYTES = 64 * 3 * 4
"""Sums for 64 questions of a masked test: the totals and two channels, in 32 bits each."""
LIST_SUM_BYTES = 4 * 8
"""Sums for one question of a listed test: the total, two channels and a spare."""
EPSILON = 1e-9


def _numbered(name: str, names: Iterable[str]) -> Any:
    fields = list(names)
    globals()[name] = numbers = namedtuple(name, fields)
    return numbers(*range(len(fields)))


ACTIVATION = _numbered("Activation", [*specs()["activation"].choices, "given"])
TARGET = _numbered("Target", specs()["test_target"].choices)
RETIRE = _numbered("Retire", specs()["test_retire"].choices)
METRIC = _numbered("Metric", [*METRICS, "shares"])
TRAIT = _numbered(
    "Trait",
    [
        *("fitness", "tested", "utility", "deceptive", "original", "held", "hazards", "appeal"),
        "clusters",
    ],
)
"""What is known of a genotype. All but the first two are sums over its beliefs. They are stored
in groups of eight, and the clusters start the second group."""
CLUSTER = _numbered("Cluster", ["size", "mu_v", "mu_a", "sigma_v", "sigma_a", "rho"])
PURPOSE = _numbered(
    "Purpose",
    [
        *("values", "errors", "test", "coverage", "strengths", "links", "founders"),
        *("quotas", "roulette", "mutation", "strikes"),
    ],
)
"""Each has a random stream of its own, so that no step disturbs another's numbers."""
