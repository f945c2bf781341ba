"""Rules that involve several parameters, checked on every cell at once."""

from collections.abc import Iterable, Iterator
from functools import reduce
from numbers import Integral
from operator import add, and_
from typing import Any

import numpy as np

from evocore.errors import InputError
from evocore.experiment.design import Cells, Experiment
from evocore.needs import Needs, has_members
from evocore.parameters import LARGEST_COUNT, OWN_TOPIC, spec_of
from evocore.plugins.rules import set_rates


def _rules(p: Cells) -> Iterator[tuple[Any, str, dict[str, Any]]]:
    """Each rule as: where it is broken, the message, and values for the message."""
    yield (
        p.beliefs_per_model > p.beliefs,
        (
            "beliefs_per_model = {beliefs_per_model} is not allowed: "
            "it must be at most beliefs = {beliefs}."
        ),
        {},
    )
    if (most := p.max_beliefs_per_model) is not None:
        yield (
            (most < p.beliefs_per_model) | (most > p.beliefs),
            (
                "max_beliefs_per_model = {max_beliefs_per_model} is not allowed: it must be from "
                "beliefs_per_model = {beliefs_per_model} to beliefs = {beliefs}."
            ),
            {},
        )
    yield (
        (p.interaction_strength != 0) & (p.interaction_links > p.beliefs - 1),
        (
            "interaction_links = {interaction_links:g} is not allowed: "
            "it must be below beliefs = {beliefs}."
        ),
        {},
    )
    yield (
        p.holdout and p.activation_file is not None,
        "holdout is not allowed with activation_file: it needs a drawn test.",
        {},
    )
    shares = {name: p[f"clusters.{name}.share"] for name in p.clusters}
    if shares:
        # Not `sum`, which rounds floats one way and arrays another.
        total = reduce(add, shares.values())
        yield (
            abs(total - 1) > 1e-6,
            (
                "The clusters' shares sum to {total:.7g}, and must sum to 1. "
                "To change one and rescale the others, use deceptive_share."
            ),
            {"total": total},
        )
    if p.deceptive_share is not None and "deceptive" in shares:
        others = reduce(add, (share for name, share in shares.items() if name != "deceptive"), 0)
        yield (
            (others == 0) & (p.deceptive_share < 1),
            (
                "deceptive_share = {deceptive_share:g} is not allowed: "
                "no other cluster has a share to rescale, so it must be 1."
            ),
            {},
        )


def check_cells(experiment: Experiment) -> None:
    """Refuse an experiment if any one of its cells breaks a rule."""
    for block, cells in experiment.blocks():
        for broken, message, extra in _rules(cells):
            if np.any(broken):
                first = int(np.argmax(broken))
                values = {
                    key: value[first] if isinstance(value, np.ndarray) else value
                    for key, value in (cells | extra).items()
                }
                cell = block[first]
                where = f"In {experiment.scenario_of(cell).name}: " * (
                    len(experiment.scenarios) > 1
                )
                if experiment.axes:
                    where += f"In point {cell % experiment.cells_per_scenario + 1:,}: "
                raise InputError(where + message.format_map(values))


def check_effect(experiment: Experiment, chosen: Iterable[tuple[str, Any]]) -> None:
    """Refuse a value that the user chose and that affects none of the cells which have it."""
    blocks = list(experiment.blocks())
    for key, value in chosen:
        spec, swept = spec_of(key), key in experiment.axes
        if isinstance(value, tuple) and set(value) == {spec.default}:
            continue
        if any(key in hook.reads for each in experiment.plugins for hook in each.hooks):
            continue
        if spec.topic == OWN_TOPIC:
            raise InputError(f"{key} has no effect here: none of the plug-in's hooks reads it.")
        needs = _members(key) if swept and key.startswith("clusters.") else spec.needs
        cells = [p for _, p in blocks if swept or p.get(key) == value]
        cells += [Cells(each | set_rates(each.plugin, 0.5)) for each in cells if each.plugin]
        if needs and (unmet := _unmet(needs, cells, key in experiment.varying)):
            shown = ",".join(map(str, value[:5])) if isinstance(value, tuple) else value
            raise InputError(f"{key} = {shown} has no effect here: it needs {unmet.hint}.")
    sampling = experiment.sampling
    if sampling.record_every != 1 and not sampling.trajectories:
        raise InputError(
            f"record_every = {sampling.record_every} has no effect here: it needs trajectories."
        )


def _unmet(needs: Needs, cells: list[Cells], swept: bool) -> Needs | None:
    """None if some cell meets the needs. Otherwise the part that none meets, if there is one."""
    parts = [it for it in needs.parts or [needs] if swept or not it.swept]
    asked = [*parts, reduce(and_, parts)] if parts else []
    return next((each for each in asked if not any(it.any(each) for it in cells)), None)


def _members(key: str) -> Needs | None:
    """A cluster may be emptied for a control run, but its parameters cannot then be swept."""
    name, _, own = key.removeprefix("clusters.").rpartition(".")
    needs = Needs(f"a share above 0 for the cluster {name!r}", lambda p: has_members(p, name))
    return None if own == "share" else needs


def replicate_number(given: object) -> int:
    if (
        isinstance(given, bool)
        or not isinstance(given, Integral)
        or not 0 <= int(given) < LARGEST_COUNT
    ):
        raise InputError(f"replicate = {given!r} is not allowed: it must be a whole number ≥ 0.")
    return int(given)
