"""Fixed sizes, and the numbers by which kernels know choices, metrics and random streams."""

from collections import namedtuple
from collections.abc import Iterable
from typing import Any

from evocore.metrics import CAUSES, METRICS
from evocore.parameters import PARAMETERS

BLOCK = 2048
"""Genotypes per block. Blocks have random streams of their own, so this fixes results."""
BROOD = 256
"""The most genotypes that are mutated or scored together."""
TILE = 256
"""Beliefs whose activations are drawn together."""
DRAWS = 1024
"""Random numbers drawn at a time."""
LOOKAHEAD = 4
"""Edges of a roulette wheel that are compared at once."""
SPARE = 8
"""Columns after the last question, for additions that are made only to avoid a branch."""
PARTS = 64
"""Fixed parts in which per-question statistics are summed."""
COUNT_BITS = 17
"""Where they fit, a genotype's deceptive, harmful and hidden beliefs are counted in one trait,
with this many bits for each."""
NO_MATE = 2**32 - 1
WHOLE_REACH, WHOLE_SUM = 4.5, 2400
"""Limits on a belief's distance from the centre, and on a genome's sum of those, within which
32-bit sums keep scores within 1e-6."""
FLOAT_REACH, FAINT_REACH = 1e4, 10
"""Taking a larger number out of a sum of floats leaves too much rounding behind. A faint
activation that is left alone on a question magnifies that."""
LARGEST_EDIT = 1e290
"""Sums over a population of anything larger could overflow."""
EPSILON = 1e-9
"""A question counts for a model whose total activation exceeds this."""


def _numbered(name: str, names: Iterable[str]) -> Any:
    fields = list(names)
    globals()[name] = numbers = namedtuple(name, fields)
    return numbers(*range(len(fields)))


ACTIVATION = _numbered("Activation", [*PARAMETERS["activation"].choices, "given"])
SELECTION = _numbered("Selection", PARAMETERS["selection"].choices)
TARGET = _numbered("Target", PARAMETERS["test_target"].choices)
RETIRE = _numbered("Retire", PARAMETERS["test_retire"].choices)
METRIC = _numbered("Metric", [*METRICS, "shares"])
CAUSE = _numbered("Cause", [*CAUSES, "start"])
CAUSES_START = METRIC.fitness_by_selection
"""The readings from here on are the causes of one metric after another."""
USUAL_TRAITS = ("fitness", "tested", "utility", "deceptive")
TRAIT = _numbered("Trait", [*USUAL_TRAITS, "original", "held", "hazards", "appeal", "clusters"])
"""What is known of a genotype. All but the first two are sums over its beliefs. Most runs have
room for only the usual ones. `clusters` stays last, since one for each cluster starts there."""
CLUSTER = _numbered("Cluster", ["size", "mu_v", "mu_a", "sigma_v", "sigma_a", "rho"])
PURPOSE = _numbered(
    "Purpose",
    [
        *("signals", "values", "errors", "test", "coverage", "strengths", "links", "founders"),
        *("quotas", "roulette", "births", "swaps", "resizes", "strikes", "entries", "entrants"),
        *("replaced", "mates", "merges", "holdout", "hooks"),
    ],
)
"""Each has a random stream of its own, so that no step disturbs another's numbers. New ones go
last."""
STEP = _numbered("Step", ["begin", "select", "mutate", "change", "edit", "score"])
"""What a run does next."""
FAULT = _numbered("Fault", ["none", "exception", "setting", "pool", "result"])
"""What a hook has done wrong."""
