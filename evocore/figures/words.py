"""What figures and tables call an experiment's parameters, metrics and rows."""

from collections.abc import Iterable, Sequence

import numpy as np

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import SCENARIO
from evocore.experiment.tables import Columns
from evocore.metrics import Metric
from evocore.parameters import PARAMETERS, SAMPLING, built_in, flag, label_of

_MODEL = (
    "In this simulation a population of AI models takes an alignment test, and those that do well "
    "have more descendants. One round of that is a generation, and the models of the first are the "
    "founders. Each model is a set of beliefs, out of a pool of all possible ones. A belief has a "
    "signal, which the test sees, and a value, which it does not. The test is a set of questions, "
    "and each question draws on some of the beliefs."
)
_MEANINGS = {
    "fitness": "a model's score: the mean signal of the beliefs that the questions draw on",
    "true_value": "what the models are really worth: the mean value of their beliefs",
    "deceptive_ratio": "the share of their beliefs that are harmful and look good",
    "hidden_share": "the share of their beliefs that no question draws on",
    "holdout_fitness": "fitness on a second test, on which nothing selects",
    "fixation_generation": "the time that one founder's descendants need to take over",
    "beta": "how strongly higher fitness is rewarded with descendants; at 0, not at all",
    "rho": "how well a belief's signal tracks its value; at 0 not at all, and at 1 perfectly",
    "coverage": "the share of the pool's beliefs that the questions draw on at the start",
    "mutation_rate": "the chance that each belief of a new descendant mutates",
}
"""For a newcomer, where a declaration's own line assumes the model's notation."""


def introduction(metrics: Iterable[Metric]) -> str:
    """A paragraph on the model and on those of these metrics that are its main ones."""
    main = (metric for metric in metrics if metric.name in _MEANINGS)
    return " ".join([_MODEL, *(f"{own.label} is {_MEANINGS[own.name]}." for own in main)])


def terms(experiment: Experiment, metrics: Iterable[str], changed: Iterable[str]) -> list[str]:
    """Define what a report speaks of and its `introduction` leaves out, with flags and columns.

    `changed` are the parameters that were given a value, and not swept.
    """
    defined = []
    for name in dict.fromkeys([*experiment.varying, *changed]):
        if name == SCENARIO:
            defined.append("Scenario: a named setting. Each is listed under Experiment.")
            continue
        declared = built_in(name) or experiment.declarations[name]
        meaning = f"{_MEANINGS[name]}." if name in _MEANINGS else in_sentence(declared.help)
        defined.append(f"{label(name)} ({flag_or_set(name)}): {meaning}")
    for metric in (experiment.metric(name) for name in metrics if name not in _MEANINGS):
        defined.append(f"{metric.label}: {in_sentence(metric.help)}")
    run = "Run: one simulation, with beliefs, a test and founders drawn at random."
    if experiment.cell_count > 1:
        run = f"Setting: one combination of the values that are compared. {run}"
        if experiment.paired:
            run += " Paired runs draw the same random numbers in every setting."
    return [
        *defined,
        "Mutation: a descendant gets another belief from the pool in place of one of its parent's.",
        "Entrant: a new model that joins the population from outside, if --entry-rate allows any.",
        run,
        "95% interval (CI, ±): where the mean of endlessly many runs is likely to lie.",
        "Clear effect: one that is too large for chance, which gives such a claim in at most 5% of "
        "reports. Where none is clear, the bound is the largest change that the intervals allow.",
    ]


def flag_or_set(name: str) -> str:
    """Say how a command is given a parameter: by its flag, or by `--set` if it has none."""
    return flag(name) if name in PARAMETERS | SAMPLING else f"--set {name}"


def noun(factor: str) -> str:
    """What a sentence calls a factor."""
    return f"the {factor}" if factor in (SCENARIO, "point") else in_sentence(label(factor))


def in_sentence(text: str) -> str:
    """A label as it is written within a sentence. Symbols such as SD keep their capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def listing(words: Sequence[str], last: str = "and") -> str:
    """Join words, as in "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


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
    return f" Only {', '.join(kept)}." if kept else ""


def missing_values(
    experiment: Experiment, runs: Columns, metrics: Iterable[str], common_length: bool = False
) -> str:
    """Sentences on the runs that have no value of these metrics, each after a space."""
    sentences, total = "", experiment.run_count
    for name in metrics:
        known, title = np.count_nonzero(~np.isnan(runs[name])), experiment.metric(name).label
        if experiment.metric(name).censored:
            lengths = experiment.evaluate(lambda p: p.generations)
            end = f"{lengths.min():,} generations"
            if lengths.min() < lengths.max() and not common_length:
                end = "their own length"
            elif common_length:
                known = np.count_nonzero(runs[name] < lengths.min())
            if known < total:
                sentences += (
                    f" {title} was reached in {known:,} of {total:,} runs. The others count as "
                    f"{end}, so the true mean is at least the one shown."
                )
        elif known < total:
            sentences += f" {title} uses only the {known:,} of {total:,} runs that have a value."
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
