"""How a declared parameter looks as a control."""

from dataclasses import replace
from math import inf
from typing import Any

from evocore.parameters import PLUGIN_TOPIC, SAMPLING, Parameter

FIRST = {
    "beta": "How much a better score pays in children.",
    "rho": "How well signals follow values.",
    "mutation_rate": "How often a child's belief is replaced.",
    "coverage": "The share of beliefs that the test sees.",
    "test_update_every": "How often a question is added; 0 is never.",
}
"""These are always in sight, with help for a newcomer, after those of a plug-in."""
SWEEP_LEVELS = 9

_ROUND = [float(f"{lead}e{power}") for power in range(-9, 10) for lead in (1, 1.5, 2, 3, 4, 5, 7)]


def as_text(value: Any) -> str:
    """Spell a value as a flag would, with all its digits."""
    if value is None or isinstance(value, bool):
        return {None: "off", True: "true", False: "false"}[value]
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def stops(spec: Parameter) -> list[str]:
    """List the places of a parameter's slider. The box beside it takes any other value."""
    if not spec.is_number:
        return []
    low, high = spec.low, spec.high
    usual = 0 if spec.default in (None, inf) else spec.default
    places: list[float]
    if spec.kind == "int":
        most = 30 * usual if usual > 1 else 1000 if spec.default is None else 100
        # A plug-in declares no limits, and may well divide by its interval.
        least: float = spec.topic == PLUGIN_TOPIC and usual > 1
        places = [*range(int(least), 10), *(int(place) for place in _ROUND if 10 <= place <= most)]
    elif high == 1 and spec.name.endswith("_rate"):
        places = [0, *(place for place in _ROUND if place >= 0.001)]
    elif high == 1:
        places = [step / 20 for step in range(-20, 21)]
    elif (low < 0 and spec.topic != PLUGIN_TOPIC) or usual < 0:
        places = [step * max(1, abs(usual)) / 10 for step in range(-30, 31)]
    else:
        least, most = (usual / 50, usual * 20) if usual else (0.01, 100 if spec.default else 10)
        places = [0, *(place for place in _ROUND if least <= place <= most)]
    allowed = [place for place in places if spec.allows(place)]
    unset = [None] if spec.default is None and not spec.name.endswith(".share") else []
    own = [] if spec.default is None else [spec.default]
    return list(map(as_text, [*unset, *sorted({*allowed, *own})]))


def levels(spec: Parameter) -> str:
    """Pick a few of a slider's places, as the text of a first sweep."""
    places = [] if spec.name in SAMPLING else [place for place in stops(spec) if place != "off"]
    if places[:1] == ["-1"] and places[-1:] == ["1"]:
        return "-1:1:0.25"
    if len(places) in (20, 21) and places[-1] == "1" and "0.55" in places:
        return "0:1:0.1" if places[0] == "0" else "0.1:1:0.1"
    if spec.kind == "int" and (spec.default or 0) >= 30:
        places = [place for place in places if spec.default / 10 <= int(place) <= spec.default * 10]
    last = len(places) - 1
    steps = range(SWEEP_LEVELS if places else 0)
    return ",".join(
        dict.fromkeys(places[round(step * last / (SWEEP_LEVELS - 1))] for step in steps)
    )


def by_topic(offered: dict[str, Parameter]) -> dict[str, list[Parameter]]:
    """Group the controls in their order on the page. The first group has no name."""
    topics: dict[str, list[Parameter]] = {"": []}
    for key, spec in offered.items():
        if key not in FIRST:
            topics.setdefault("" if spec.topic == PLUGIN_TOPIC else spec.topic, []).append(spec)
    topics[""] += [replace(offered[key], help=text) for key, text in FIRST.items()]
    return topics
