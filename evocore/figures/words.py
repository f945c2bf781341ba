"""What figures and tables call an experiment's parameters, metrics and rows."""

from evocore.experiment.design import Experiment
from evocore.metrics import HEADLINE
from evocore.parameters import label_of


def label(name: str) -> str:
    """What a parameter is called on an axis."""
    cluster = name.removeprefix("clusters.").rpartition(".")[0]
    text = "Scenario" if name == "scenario" else label_of(name)
    return text + (cluster and f" ({cluster})")


def leading_metrics(experiment: Experiment) -> tuple[str, ...]:
    """The metrics that are shown unless others are chosen."""
    return (*HEADLINE, *experiment.derived.get("assigned", ()))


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
