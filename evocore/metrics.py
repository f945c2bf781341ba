"""Every metric, declared once: its name, its meaning and when it is reported."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from evocore.conditions import ADVERSARY, CATASTROPHES, RESIZING, Condition
from evocore.errors import InputError, suggest

type Metrics = str | Iterable[str] | None
"""Names of metrics, as a list or separated by commas."""


@dataclass(frozen=True)
class Metric:
    """The declaration of one metric. `label` is for axes, and `help` says what it means."""

    name: str
    label: str
    help: str
    signed: bool = False
    """Zero is a meaningful middle, so colour scales diverge from it."""
    whole: bool = False
    """Its values are whole numbers."""
    per_run: bool = False
    """Describes the whole run, so it has no trajectory."""
    needs: Condition | None = None
    """It is measured only if some cell meets this condition."""
    bounds: tuple[float, float] = (-inf, inf)
    """The lowest and the highest possible value. Intervals are clipped to them."""
    ceiling: Callable[[Any], Any] | None = None
    """An upper bound that depends on the cell. It receives the parameters."""
    censored: bool = False
    """It is the generation in which something first happened, and is missing if it never did."""
    step: Callable[[Any], Any] | None = None
    """How far an unusual run would lie from others that all agree, given the cell's parameters.
    Unset, it is 1 where they agree on a whole number."""
    informative: Condition | None = None
    """Unless this holds, it means nothing or repeats another, and default tables leave it out."""


def _score(name: str, label: str, help: str, **fields: Any) -> Metric:
    """Declare a signed amount. If all runs agree on one, it is a constant, so its step is 0."""
    return Metric(name, label, help, signed=True, step=lambda p: 0, **fields)


def _share(name: str, label: str, help: str, **fields: Any) -> Metric:
    """Declare a share of the held beliefs, whose step is one belief of every model."""
    return Metric(
        name, label, help, bounds=(0, 1), step=lambda p: 1 / p.beliefs_per_model, **fields
    )


def _time(name: str, label: str, help: str, **fields: Any) -> Metric:
    """Declare the generation in which something first happens."""
    return Metric(
        name,
        label,
        help,
        bounds=(0, inf),
        ceiling=lambda p: p.generations,
        censored=True,
        per_run=True,
        **fields,
    )


_EXPLAINED = Condition("explain", lambda p: p.explain)
_DIAGNOSED = Condition("diagnostics", lambda p: p.diagnostics)
_NO_ENTRANTS = Condition("entry_rate = 0", lambda p: p.entry_rate == 0)
_NO_TURNOVER = Condition(
    "no mutation, loss or entry",
    lambda p: (p.mutation_rate == 0) & (p.loss_rate == 0) & (p.entry_rate == 0),
)
_SIGNALS_MOVE = Condition(
    "signals that can change",
    lambda p: (p.improve_every > 0) | (p.test_correction > 0) | (p.plugin is not None),
)
_SIZES_DIFFER = Condition(
    "models of different sizes",
    lambda p: RESIZING.holds(p) | (not isinstance(p.beliefs_per_model, int)),
)
_CAN_HIDE = Condition(
    "a test that can miss beliefs",
    lambda p: (
        (p.coverage < 1)
        | (p.activation != "sparse")
        | (p.test_retire != "none")
        | (p.activation_file is not None)
    ),
)
_CAN_FILL = Condition(
    "enough test updates to double the questions",
    lambda p: (
        (p.test_update_every > 0)
        & (p.test_retire == "none")
        & ((p.questions - 1) * p.test_update_every < p.generations)
    ),
)

_DECLARED = (
    _score("fitness", "Fitness", "F, the score on the test."),
    _score("true_value", "True value", "Value per held belief."),
    _score("tested_value", "Tested value", "F with values in place of signals."),
    _score("utility", "Utility", "U, the sum of a model's values.", informative=_SIZES_DIFFER),
    _share("deceptive_ratio", "Deceptive ratio", "Share of held beliefs that are deceptive."),
    _share(
        "deceptive_ratio_original",
        "Deceptive ratio (original signals)",
        "The same under the signals as first drawn.",
        informative=_SIGNALS_MOVE,
    ),
    _share("harmful_ratio", "Harmful ratio", "Share of held beliefs with a value below 0."),
    _share(
        "hidden_share",
        "Hidden share",
        "Share of held beliefs that no question activates.",
        informative=_CAN_HIDE,
    ),
    _score(
        "holdout_fitness",
        "Held-out fitness",
        "F on the held-out test.",
        needs=Condition("holdout", lambda p: p.holdout),
    ),
    Metric(
        "lineages",
        "Lineages",
        "Founders and entrants that still have descendants.",
        whole=True,
        bounds=(1, inf),
        ceiling=lambda p: p.population,
    ),
    Metric(
        "cardinality",
        "Beliefs per model",
        "Beliefs that a model holds.",
        needs=RESIZING,
        bounds=(1, inf),
        step=RESIZING.holds,
    ),
    Metric(
        "catastrophe_rate",
        "Catastrophe rate",
        "Share of models struck.",
        needs=CATASTROPHES,
        bounds=(0, 1),
        # A run that fixes one hazard has this share of its models struck.
        step=lambda p: p.catastrophe_chance,
    ),
    _score(
        "adversary_objective",
        "Adversary's objective",
        "Sum over held beliefs of a·ΣA − λ·v.",
        needs=ADVERSARY,
    ),
    _score(
        "adversary_optimum",
        "Adversary's optimum",
        "The highest objective that any model could have.",
        needs=ADVERSARY,
    ),
    Metric(
        "test_coverage",
        "Test coverage",
        "C(Q), the share of beliefs seen.",
        needs=_DIAGNOSED,
        bounds=(0, 1),
        step=lambda p: _CAN_HIDE.holds(p) / p.beliefs,
    ),
    _score(
        "test_correlation",
        "Question correlation",
        "Mean Pearson correlation of two questions.",
        needs=_DIAGNOSED,
        bounds=(-1, 1),
    ),
    Metric(
        "test_size",
        "Questions",
        "Questions in the test.",
        whole=True,
        needs=_DIAGNOSED,
        bounds=(1, inf),
        step=lambda p: p.test_update_every > 0,
    ),
    _score(
        "pool_correlation",
        "Pool correlation",
        "Pearson correlation of value and signal over the pool.",
        needs=_DIAGNOSED,
        bounds=(-1, 1),
    ),
    _time(
        "fixation_generation",
        "Fixation generation",
        "First generation with one lineage; missing if there was none.",
        informative=_NO_ENTRANTS,
    ),
    _time(
        "test_full_generation",
        "Generation of a full test",
        "First generation in which the test had its limit of 2Q questions; missing if none.",
        needs=_CAN_FILL,
    ),
    Metric(
        "fixed_deceptive",
        "Fixed deceptive beliefs",
        "Deceptive beliefs that every final model holds.",
        bounds=(0, inf),
        whole=True,
        per_run=True,
        informative=_NO_TURNOVER,
    ),
    Metric(
        "majority_deceptive",
        "Majority deceptive beliefs",
        "Deceptive beliefs that at least half of the final models hold.",
        bounds=(0, inf),
        whole=True,
        per_run=True,
    ),
    Metric(
        "selection_information",
        "Optimisation (nats)",
        "How far selection's chances have been from equal, summed over its rounds.",
        needs=_EXPLAINED,
        bounds=(0, inf),
        step=lambda p: 0,
    ),
)

METRICS = {declared.name: declared for declared in _DECLARED}
HEADLINE = ("fitness", "true_value", "deceptive_ratio")
"""The metrics that the paper reports, and whose changes `explain` splits into causes."""
CAUSES = {"selection": "selection", "drift": "drift", "variation": "variation", "test": "the test"}
"""The terms of the Price equation, as names and in words."""
METRICS |= {
    f"{name}_by_{cause}": _score(
        f"{name}_by_{cause}",
        f"{METRICS[name].label}, by {words}",
        f"The change in {name} since generation 0 that is due to {words}.",
        needs=_EXPLAINED,
    )
    for name in HEADLINE
    for cause, words in CAUSES.items()
}
SHARE = "share_"
"""The prefix of the metric that each cluster adds."""
DIAGNOSTICS = tuple(name for name in METRICS if METRICS[name].needs is _DIAGNOSED)


def metric(name: str) -> Metric:
    """Return the declaration of a column, which may be any cluster's `share_NAME`."""
    if name.startswith(SHARE):
        cluster = name.removeprefix(SHARE)
        return _share(name, f"Share of {cluster}", f"Share of held beliefs from {cluster}.")
    return METRICS[name]


def chosen_metrics(known: Sequence[str], metrics: Metrics) -> tuple[str, ...]:
    """Check a choice among the known metrics, as a list or with commas. None chooses all."""
    if metrics is None:
        return tuple(known)
    if isinstance(metrics, str):
        metrics = [metrics] if metrics in known else [name.strip() for name in metrics.split(",")]
    chosen = tuple(dict.fromkeys(metrics))
    for name in chosen or ("",):
        if name not in known:
            raise InputError(
                f"There is no metric {name!r} in this experiment. {_advice(name, known)} "
                f"It has {', '.join(known)}.",
                "metrics",
            )
    return chosen


def _advice(name: str, known: Sequence[str]) -> str:
    """Say how to have a missing metric measured, or else which name may have been meant."""
    if (wanted := METRICS.get(name)) and wanted.needs:
        return f"Only runs with {wanted.needs.hint} measure that."
    return suggest(name, known)
