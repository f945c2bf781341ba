"""Checks that involve several parameters: conflicts, and values that would have no effect."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import add, and_
from typing import Any, NamedTuple

import numpy as np

from evocore.conditions import Condition, has_members
from evocore.errors import InputError, no_effect, not_allowed
from evocore.experiment.experiment import Cells, Experiment
from evocore.parameters import MAX_COUNT, PLUGIN_TOPIC, parameter
from evocore.plugins.rules import set_rates


class _Rule(NamedTuple):
    broken: Any
    """Whether each cell breaks it."""
    parameters: list[str]
    """Those that it involves. The first is refused, and the message gives the others' values."""
    reason: str


def _rules(p: Cells) -> Iterator[_Rule]:
    yield _Rule(
        p.beliefs_per_model > p.beliefs,
        ["beliefs_per_model", "beliefs"],
        "it must be at most beliefs",
    )
    if (limit := p.max_beliefs_per_model) is not None:
        yield _Rule(
            (limit < p.beliefs_per_model) | (limit > p.beliefs),
            ["max_beliefs_per_model", "beliefs_per_model", "beliefs"],
            "it must be from beliefs_per_model to beliefs",
        )
    yield _Rule(
        (p.interaction_strength != 0) & (p.interaction_links > p.beliefs - 1),
        ["interaction_links", "interaction_strength", "beliefs"],
        "it must be below beliefs",
    )
    yield _Rule(
        p.holdout and p.activation_file is not None,
        ["holdout"],
        "it needs a drawn test, without activation_file",
    )
    if shares := [f"clusters.{name}.share" for name in p.clusters]:
        yield _Rule(
            abs(reduce(add, (p[key] for key in shares)) - 1) > 1e-6,
            shares,
            "the clusters' shares must sum to 1. "
            "To change one and rescale the others, use deceptive_share",
        )
    if p.deceptive_share is not None and "deceptive" in p.clusters:
        others = reduce(add, (p[key] for key in shares if key != "clusters.deceptive.share"), 0)
        yield _Rule(
            (others == 0) & (p.deceptive_share < 1),
            ["deceptive_share"],
            "no other cluster has a share to rescale, so it must be 1",
        )


def check_cells(experiment: Experiment) -> None:
    """Refuse an experiment if any one of its cells breaks a rule."""
    for block, cells in experiment.blocks():
        for broken, keys, reason in _rules(cells):
            if not np.any(broken):
                continue
            first = int(np.argmax(broken))
            subject, *others = (
                f"{key} = {np.broadcast_to(cells[key], len(block))[first]}" for key in keys
            )
            beside = f" with {', '.join(others)}" if others else ""
            message = f"{subject} is not allowed{beside}: {reason}."
            if experiment.axes:
                message = (
                    f"In point {block[first] % experiment.cells_per_scenario + 1:,}: {message}"
                )
            if len(experiment.scenarios) > 1:
                message = f"In {experiment.scenario_of(block[first]).name}: {message}"
            raise InputError(message, *keys, reason=reason)


def check_effect(experiment: Experiment, chosen: Iterable[tuple[str, Any]]) -> None:
    """Refuse a value that the user chose and that affects none of the cells which have it."""
    blocks = list(experiment.blocks())
    for key, value in chosen:
        spec, swept = parameter(key), key in experiment.axes
        if isinstance(value, tuple) and set(value) == {spec.default}:
            continue
        if any(key in hook.reads for plugin in experiment.plugins for hook in plugin.hooks):
            continue
        if spec.topic == PLUGIN_TOPIC:
            raise no_effect(key, "none of the plug-in's hooks reads it.")
        needs = _members(key) if swept and key.startswith("clusters.") else spec.needs
        cells = [p for _, p in blocks if swept or p.get(key) == value]
        # A hook may switch on a rate that the value needs.
        cells += [Cells(p | set_rates(p.plugin, 0.5)) for p in cells if p.plugin]
        if needs and (unmet := _unmet(needs, cells, key in experiment.varying)):
            shown = ",".join(map(str, value[:5])) if isinstance(value, tuple) else value
            raise no_effect(key, f"it needs {unmet.hint}.", shown)
    sampling = experiment.sampling
    if sampling.record_every != 1 and not sampling.trajectories:
        raise no_effect("record_every", "it needs trajectories.", sampling.record_every)


def _unmet(needs: Condition, cells: list[Cells], swept: bool) -> Condition | None:
    """Return the simplest part of a condition that no cell meets, or None if a cell meets all."""
    parts = [part for part in needs.terms if swept or not part.swept]
    candidates = [*parts, reduce(and_, parts)] if parts else []
    return next((part for part in candidates if not any(p.any(part) for p in cells)), None)


def _members(key: str) -> Condition | None:
    """Return what a swept field of a cluster needs: that the cluster has some beliefs."""
    name, _, field = key.removeprefix("clusters.").rpartition(".")
    needs = Condition(f"a share above 0 for the cluster {name!r}", lambda p: has_members(p, name))
    return None if field == "share" else needs


def replicate_number(given: object) -> int:
    """Check the number of a run, which may be given as text."""
    if not (str(given).isdecimal() and int(str(given)) < MAX_COUNT):
        raise not_allowed("replicate", given, "it must be a whole number ≥ 0.")
    return int(str(given))
