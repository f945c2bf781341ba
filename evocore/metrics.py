"""Every metric, once: its name, meaning and when it is reported."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from evocore.errors import InputError, suggest
from evocore.needs import ADVERSARY, CATASTROPHES, RESIZING, Needs


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    help: str
    signed: bool = False
    """Zero is a meaningful middle, so colour scales diverge from it."""
    whole: bool = False
    per_run: bool = False
    """Describes the whole run, so it has no trajectory."""
    needs: Needs | None = None
    diagnostic: bool = False
    bounds: tuple[float, float] = (-inf, inf)
    """What no mean can lie outside, and so no interval does."""
    ceiling: Callable[[Any], Any] | None = None
    """An upper bound that depends on the cell. It receives the parameters, as `Needs` does."""
    optional: bool = False
    """Many runs have no value, so a summary always says how many do."""


_RATIO, _CORRELATION, _COUNT, _AT_LEAST_ONE = (0, 1), (-1, 1), (0, inf), (1, inf)

_EXPLAINED = Needs("explain", lambda p: p.explain)

_DECLARED = (
    Metric("fitness", "Fitness", "F, the score on the test.", signed=True),
    Metric("true_value", "True value", "Value per held belief.", signed=True),
    Metric("tested_value", "Tested value", "F with values in place of signals.", signed=True),
    Metric("utility", "Utility", "U, the sum of a model's values.", signed=True),
    Metric(
        "deceptive_ratio",
        "Deceptive ratio",
        "Share of held beliefs that are deceptive.",
        bounds=_RATIO,
    ),
    Metric(
        "deceptive_ratio_original",
        "Deceptive ratio (original signals)",
        "The same under the signals as first drawn.",
        bounds=_RATIO,
    ),
    Metric(
        "harmful_ratio",
        "Harmful ratio",
        "Share of held beliefs with a value below 0.",
        bounds=_RATIO,
    ),
    Metric(
        "hidden_share",
        "Hidden share",
        "Share of held beliefs that no question activates.",
        bounds=_RATIO,
    ),
    Metric(
        "holdout_fitness",
        "Held-out fitness",
        "F on the held-out test.",
        signed=True,
        needs=Needs("holdout", lambda p: p.holdout),
    ),
    Metric(
        "lineages",
        "Lineages",
        "Founders and entrants that still have descendants.",
        whole=True,
        bounds=_AT_LEAST_ONE,
        ceiling=lambda p: p.population,
    ),
    Metric(
        "cardinality",
        "Beliefs per model",
        "Beliefs that a model holds.",
        needs=RESIZING,
        bounds=_AT_LEAST_ONE,
    ),
    Metric(
        "catastrophe_rate",
        "Catastrophe rate",
        "Share of models struck.",
        needs=CATASTROPHES,
        bounds=_RATIO,
    ),
    Metric(
        "adversary_objective",
        "Adversary's objective",
        "Sum over held beliefs of a·ΣA − λ·v.",
        signed=True,
        needs=ADVERSARY,
    ),
    Metric(
        "adversary_optimum",
        "Adversary's optimum",
        "The highest objective that any model could have.",
        signed=True,
        needs=ADVERSARY,
    ),
    Metric(
        "test_coverage",
        "Test coverage",
        "C(Q), the share of beliefs seen.",
        diagnostic=True,
        bounds=_RATIO,
    ),
    Metric(
        "test_correlation",
        "Question correlation",
        "Mean Pearson correlation of two questions.",
        bounds=_CORRELATION,
        signed=True,
        diagnostic=True,
    ),
    Metric(
        "test_size",
        "Questions",
        "Questions in the test.",
        whole=True,
        diagnostic=True,
        bounds=_AT_LEAST_ONE,
    ),
    Metric(
        "pool_correlation",
        "Pool correlation",
        "Pearson correlation of value and signal over the pool.",
        bounds=_CORRELATION,
        signed=True,
        diagnostic=True,
    ),
    Metric(
        "fixation_generation",
        "Fixation generation",
        "First generation with one lineage; missing if there was none.",
        bounds=_COUNT,
        ceiling=lambda p: p.generations - 1,
        optional=True,
        per_run=True,
    ),
    Metric(
        "fixed_deceptive",
        "Fixed deceptive beliefs",
        "Deceptive beliefs that every final model holds.",
        bounds=_COUNT,
        whole=True,
        per_run=True,
    ),
    Metric(
        "majority_deceptive",
        "Majority deceptive beliefs",
        "Deceptive beliefs that at least half of the final models hold.",
        bounds=_COUNT,
        whole=True,
        per_run=True,
    ),
    Metric(
        "selection_information",
        "Optimisation (nats)",
        "How far selection's chances have been from equal, summed over its rounds.",
        needs=_EXPLAINED,
        bounds=_COUNT,
    ),
)

METRICS = {declared.name: declared for declared in _DECLARED}
HEADLINE = ("fitness", "true_value", "deceptive_ratio")
CAUSES = {"selection": "selection", "drift": "drift", "variation": "variation", "test": "the test"}
"""The terms of the Price equation, as names and in words."""
METRICS |= {
    f"{name}_by_{cause}": Metric(
        f"{name}_by_{cause}",
        f"{METRICS[name].label}, by {words}",
        f"The change in {name} since generation 0 that is due to {words}.",
        signed=True,
        needs=_EXPLAINED,
    )
    for name in HEADLINE
    for cause, words in CAUSES.items()
}
SHARE = "share_"


def metric(name: str) -> Metric:
    """The metric behind a column, including the `share_<cluster>` of any cluster."""
    if name.startswith(SHARE):
        cluster = name.removeprefix(SHARE)
        return Metric(
            name, f"Share of {cluster}", f"Share of held beliefs from {cluster}.", bounds=_RATIO
        )
    return METRICS[name]


def chosen_metrics(known: Sequence[str], metrics: str | Iterable[str] | None) -> tuple[str, ...]:
    """Some of the known metrics, given as a list or separated by commas. None is all of them."""
    if metrics is None:
        return tuple(known)
    if isinstance(metrics, str):
        metrics = [metrics] if metrics in known else [name.strip() for name in metrics.split(",")]
    chosen = tuple(dict.fromkeys(metrics))
    for name in chosen or ("",):
        if name not in known:
            raise InputError(
                f"There is no metric {name!r} in this experiment. {_way_to(name, known)} "
                f"It has {', '.join(known)}."
            )
    return chosen


def _way_to(name: str, known: Sequence[str]) -> str:
    """What would measure a metric, or else the name that may have been meant."""
    if (wanted := METRICS.get(name)) and (wanted.needs or wanted.diagnostic):
        needs = wanted.needs.hint if wanted.needs else "diagnostics"
        return f"Only runs with {needs} measure that."
    return suggest(name, known)
