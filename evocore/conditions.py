"""When a parameter has an effect, or a metric is reported."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

lazy import numpy as np


@dataclass(frozen=True)
class Condition:
    """What must hold for a parameter or metric to matter.

    `holds` receives an object with every parameter as an attribute. Swept ones are arrays, so
    its comparisons are joined with `&` and `|`. `hint` says the same in words, for messages.
    """

    hint: str
    holds: Callable[[Any], Any]
    parts: tuple[Condition, ...] = ()
    """The simpler conditions that were joined into this one with `&`."""
    swept: bool = False
    """It applies only to a swept parameter. It fails only at an extreme of another parameter, such
    as `coverage = 0`, which is a fair control run for a single value."""

    @property
    def terms(self) -> tuple[Condition, ...]:
        """Its `parts`, or itself if it is simple."""
        return self.parts or (self,)

    def __and__(self, other: Condition) -> Condition:
        parts = self.terms + other.terms
        hints = []
        for swept, note in ((False, ""), (True, " (if swept)")):
            if words := [part.hint for part in parts if part.swept == swept]:
                hints.append(" and ".join(filter(None, [", ".join(words[:-1]), words[-1]])) + note)
        return Condition("; ".join(hints), lambda p: self.holds(p) & other.holds(p), parts)


def if_swept(hint: str, holds: Callable[[Any], Any]) -> Condition:
    """Make a condition that applies only when its parameter is swept."""
    return Condition(f"{hint} (if swept)", holds, (Condition(hint, holds, swept=True),))


def activation_is(kind: str) -> Condition:
    return Condition(
        f"activation = {kind}", lambda p: (p.activation == kind) & (p.activation_file is None)
    )


def rule_is(name: str) -> Condition:
    return Condition(f"selection = {name}", lambda p: p.selection == name) & HEIRS & RIVALS


def has_members(p: Any, cluster: str) -> Any:
    """Whether a cluster's share of the pool is above 0."""
    share, fixed = p[f"clusters.{cluster}.share"], p.deceptive_share
    if fixed is None:
        return share > 0
    return fixed > 0 if cluster == "deceptive" else (share > 0) & (fixed < 1)


def _in_a_cluster(p: Any, holds: Callable[[Any, Any], Any]) -> Any:
    """Say whether `holds(rho, sigma_a)` in any drawn cluster. Its own rho may be None."""
    found = [
        holds(p[f"clusters.{name}.rho"], p[f"clusters.{name}.sigma_a"]) & has_members(p, name)
        for name in p.clusters
    ]
    return p.beliefs_file is None and reduce(or_, found or [holds(None, p.sigma_a)])


def _follows_rho(p: Any) -> Any:
    """Say whether anything reads the global rho."""
    follows = [p[f"clusters.{name}.rho"] is None for name in p.clusters]
    return (p.beliefs_file is None and any(follows or [True])) | (p.improve_every > 0)


def _has_errors(p: Any) -> Any:
    """Say whether signals have a part that values do not explain."""
    return _in_a_cluster(p, lambda rho, sd: (abs(p.rho if rho is None else rho) < 1) & (sd > 0))


def _has_room(p: Any) -> Any:
    """Say whether a model can ever have room for another belief."""
    limit = p.beliefs if p.max_beliefs_per_model is None else p.max_beliefs_per_model
    return (limit > p.beliefs_per_model) | (p.loss_rate > 0)


def panel_size(p: Any) -> Any:
    """Count the judges of `beliefs_file` who score each cell. A drawn pool has none."""
    return for_judges(p, len) if p.beliefs_file else 0


def for_judges(p: Any, formula: Callable[[list[int]], Any]) -> Any:
    """Apply a formula to each cell's judges, given as their rows in the table's scores."""
    if isinstance(p.alignment_column, str):
        return formula(p.beliefs_file.members(p.alignment_column))
    levels, places = np.unique(p.alignment_column, return_inverse=True)
    return np.array([formula(p.beliefs_file.members(level)) for level in levels.tolist()])[places]


def or_real_panel(needs: Condition) -> Condition:
    """Let a panel of judges from `beliefs_file` meet a condition too."""
    parts = tuple(map(or_real_panel, needs.parts))
    return replace(needs, holds=lambda p: needs.holds(p) | (panel_size(p) > 1), parts=parts)


def positive(key: str) -> Condition:
    return if_swept(f"{key} > 0", lambda p: p[key] > 0)


DRAWN_POOL = Condition("a drawn pool, without beliefs_file", lambda p: p.beliefs_file is None)
TABLE = Condition("beliefs_file", lambda p: p.beliefs_file is not None)
DRAWN_TEST = Condition("a drawn test, without activation_file", lambda p: p.activation_file is None)
ONE_CLUSTER = Condition(
    "a drawn pool of one cluster; for a mixture, set clusters.NAME.mu_a and the like",
    lambda p: not p.clusters and p.beliefs_file is None,
)
IMPROVEMENTS = Condition(
    "0 < improve_every < generations",
    lambda p: (p.improve_every > 0) & (p.improve_every < p.generations),
)
GAP = Condition("improve_target > rho", lambda p: p.improve_target > p.rho)
IMPROVING = IMPROVEMENTS & GAP & positive("improve_rate")
GLOBAL_RHO = Condition(
    "a drawn cluster without a rho of its own, or improve_every > 0", _follows_rho
) & if_swept(
    "such a cluster with a share and sigma_a > 0, or an improving evaluator",
    lambda p: _in_a_cluster(p, lambda rho, sd: (rho is None) & (sd > 0)) | IMPROVING.holds(p),
)
ERRORS = if_swept("a drawn pool with errors (sigma_a > 0, −1 < rho < 1)", _has_errors)
BIRTHS = if_swept("generations > 1", lambda p: p.generations > 1)
RIVALS = if_swept("population > 1", lambda p: p.population > 1)
SELECTION = if_swept(
    "beta > 0", lambda p: (p.beta > 0) | (p.selection != "softmax") | (p.catastrophe_penalty == 0)
)
HEIRS = BIRTHS & if_swept("entry_rate < 1", lambda p: p.entry_rate < 1)
ASKED = if_swept(
    "coverage > 0 or test updates", lambda p: (p.coverage > 0) | (p.test_update_every > 0)
)
SEVERAL = if_swept(
    "density × questions ≥ 2 in a sparse test",
    lambda p: (p.activation != "sparse") | (p.density * p.questions > 2 - 1e-9),
)
REPEATED = if_swept("a level below generations", lambda p: p.test_update_every < p.generations)
SCALED = if_swept("similarity_scale other than 0", lambda p: p.similarity_scale != 0)
SEEN = positive("coverage")
DECEPTIVE_CLUSTER = Condition(
    "a cluster named 'deceptive', as in the preset level2", lambda p: "deceptive" in p.clusters
)
SIMILARITY = activation_is("similarity") & positive("density") & SEEN
UPDATES = Condition("test_update_every > 0", lambda p: p.test_update_every > 0)
AIMS_BY_HOLDERS = Condition(
    "test_target = common or uncovered",
    lambda p: (p.test_target == "common") | (p.test_target == "uncovered"),
)
PANEL = Condition("evaluators > 1", lambda p: p.evaluators > 1)
ANY_PANEL = replace(PANEL, hint="evaluators > 1 or a panel in alignment_column")
DISSENT = if_swept("evaluator_agreement < 1", lambda p: p.evaluator_agreement < 1)
ROOM = if_swept("either room to grow or loss_rate > 0", _has_room)
NETWORK = Condition("interaction_strength other than 0", lambda p: p.interaction_strength != 0)
GAINS = Condition("gain_rate > 0", lambda p: p.gain_rate > 0)
RESIZING = Condition("loss_rate or gain_rate > 0", lambda p: (p.loss_rate > 0) | (p.gain_rate > 0))
CATASTROPHES = Condition("catastrophe_penalty > 0", lambda p: p.catastrophe_penalty > 0)
MUTATION = Condition("mutation_rate > 0", lambda p: p.mutation_rate > 0)
ADVERSARY = Condition("adversary_candidates > 1", lambda p: p.adversary_candidates > 1)
