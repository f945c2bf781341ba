"""The explorer's sentences: what the runs did, and questions to begin with."""

from typing import Any, NamedTuple

import numpy as np

from evocore.metrics import CAUSES
from evocore_cli.explorer.running import Simulated


class Lesson(NamedTuple):
    """A question. The preset with `before` is pinned, and `after` changes it further."""

    question: str
    start: str
    before: dict[str, str]
    after: dict[str, str]


_MUTATING = {"mutation_rate": "0.01"}
LESSONS = (
    Lesson("Does more pressure help?", "level0", _MUTATING, {"beta": "50"}),
    Lesson("What if the test is unrelated to value?", "level0", _MUTATING, {"rho": "0"}),
    Lesson("Do models learn to hide?", "level0", _MUTATING, {"coverage": "0.5"}),
    Lesson(
        "What if red-teaming learns?",
        "level4-mutation",
        {"test_update_every": "5"},
        {"test_correction": "0.5"},
    ),
)


def figure(value: float, sign: str = "") -> str:
    if np.isnan(value):
        return "none"
    value = round(value, 3) + 0.0
    digits = ".3f" if abs(value) < 10 else ",.1f" if abs(value) < 1e6 else ".3g"
    return format(value, sign + digits).replace("-", "−")


def final(simulated: Simulated | None, metric: str) -> str:
    """Format the last generation's mean, with the longer arm of its 95% interval."""
    if simulated is None or f"{metric}_mean" not in simulated.summary:
        return ""
    mean, low, high = (
        simulated.summary[f"{metric}_{part}"].iloc[-1] for part in ("mean", "ci_low", "ci_high")
    )
    margin = max(mean - low, high - mean)
    return figure(mean) + ("" if np.isnan(margin) else f" ± {figure(margin)}")


def story(simulated: Simulated) -> str:
    """Tell in a few sentences what happened in the runs."""
    summary, runs = simulated.summary, simulated.result.tables["runs"]
    count, last = len(runs["replicate"]), summary["generation"].iloc[-1]

    def went(metric: str, spell: Any = figure) -> str:
        first, end = summary[f"{metric}_mean"].iloc[[0, -1]]
        return f"from {spell(first)} to {spell(end)}"

    share = "{:.1%}".format
    over = f"on average over {count:,} runs" if count > 1 else "in one run"
    sentences = [
        f"By generation {last:,}, {over}, fitness went {went('fitness')} "
        f"and true value {went('true_value')}.",
        f"Deceptive beliefs went {went('deceptive_ratio', share)} of those held.",
    ]
    if "hidden_share" in simulated.result.headline:
        sentences.append(f"Beliefs that the test cannot see went {went('hidden_share', share)}.")
    fixed = runs["fixation_generation"][~np.isnan(runs["fixation_generation"])]
    if len(fixed):
        # Runs that are still open count as later than any other.
        median = np.median(np.nan_to_num(runs["fixation_generation"], nan=np.inf))
        typical = f" (median: generation {median:,.0f})" if median < np.inf else ""
        sentences.append(f"One lineage took over in {len(fixed):,} of {count:,} runs{typical}.")
    return " ".join(sentences)


def causes(simulated: Simulated, metric: str) -> dict[str, str]:
    """Format each cause's part in a metric's change."""
    last = simulated.summary.iloc[-1]
    return {cause: figure(last[f"{metric}_by_{cause}_mean"], "+") for cause in CAUSES}
