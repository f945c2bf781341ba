"""What figures and tables call an experiment's parameters, metrics and rows."""

from collections.abc import Iterable

import numpy as np

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns
from evocore.metrics import Metric
from evocore.parameters import label_of

_MODEL = (
    "In this simulation a population of AI models takes an alignment test, and those that score "
    "well have more descendants. Each model is a set of beliefs. A belief has a signal, which the "
    "test sees, and a value, which it does not."
)
_MEANINGS = {
    "fitness": "a model's score: the mean signal of the beliefs that the questions draw on",
    "true_value": "the mean value of the beliefs that the models hold",
    "deceptive_ratio": "the share of those that are harmful and look good (value < 0 < signal)",
    "hidden_share": "the share that no question draws on, which rises when models evade the test",
    "holdout_fitness": "the score on a second test, on which nothing selects",
}


def introduction(metrics: Iterable[Metric]) -> str:
    """A paragraph on the model and on those of these metrics that are its main ones."""
    meanings = (f"{it.label} is {_MEANINGS[it.name]}." for it in metrics if it.name in _MEANINGS)
    return " ".join([_MODEL, *meanings])


def label(name: str) -> str:
    """What a parameter is called on an axis."""
    cluster = name.removeprefix("clusters.").rpartition(".")[0]
    text = "Scenario" if name == "scenario" else label_of(name)
    return text + (cluster and f" ({cluster})")


def when(experiment: Experiment) -> str:
    """The generation that the table of runs describes."""
    generation = experiment.derived.get("generation")
    return "Final generation" if generation is None else f"Generation {generation:,}"


def scope(experiment: Experiment) -> str:
    """Sentences on what `at` and `only` did, after a space; empty if nothing."""
    return f" {when(experiment)}." * ("generation" in experiment.derived) + restriction(experiment)


def restriction(experiment: Experiment) -> str:
    """A sentence on what `only` kept, after a space; empty for a whole result."""
    kept = experiment.derived.get("only")
    return (f" Only {', '.join(kept)}." if kept else "") + str(experiment.derived.get("remark", ""))


def missing_values(
    experiment: Experiment, runs: Columns, metrics: Iterable[str], common_length: bool = False
) -> str:
    """Sentences on the runs that have no value of these metrics, each after a space."""
    sentences, total = "", experiment.run_count
    for name in metrics:
        known = np.count_nonzero(~np.isnan(runs[name]))
        if experiment.metric(name).censored:
            lengths = experiment.evaluate(lambda p: p.generations)
            end = f"{lengths.min():,} generations"
            if lengths.min() < lengths.max() and not common_length:
                end = "their own length"
            elif common_length:
                known = np.count_nonzero(runs[name] < lengths.min())
            if known < total:
                sentences += (
                    f" {name} was reached in {known:,} of {total:,} runs. The others count as "
                    f"{end}, so each mean is restricted to that, and the time is at least so long."
                )
        elif known < total:
            sentences += f" {name} uses only the {known:,} of {total:,} runs that have a value."
    return sentences


def full_test(experiment: Experiment, runs: Columns) -> str:
    """A sentence, after a space, on when the test reached its limit of questions, if it did."""
    times = runs.get("test_full_generation", np.zeros(0))
    if not len(times := times[~np.isnan(times)]):
        return ""
    first, last = int(times.min()), int(times.max())
    since = f"generation {first:,}" + (f" to {last:,}" if last > first else "")
    return (
        f" In {len(times):,} of {experiment.run_count:,} runs the test was full from {since} on: "
        "with twice its starting questions it gets no more, though any corrections go on."
    )
