"""How narrow the intervals are to be, in place of a number of runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Any

from evocore.errors import InputError
from evocore.metrics import chosen_metrics

PILOT_RUNS = 40


@dataclass(frozen=True)
class Precision:
    margins: dict[str, float]
    """For some metrics, half the width that their 95% intervals may have."""
    all_pairs: bool = False
    """In a comparison it applies to every pair of scenarios, and not only those with the first."""
    reason: str = ""
    """Once a pilot has chosen the runs: how many, and why."""
    of_differences: bool = False
    """It applies to the differences between scenarios, and not to their means."""

    def __str__(self) -> str:
        return ",".join(f"{name}={margin:g}" for name, margin in self.margins.items())


def margins_of(typed: Any, metrics: Sequence[str]) -> dict[str, float]:
    """From `true_value=0.01,fitness=0.02`, or a mapping."""
    parts = typed if isinstance(typed, list | tuple) else str(typed).split(",")
    pairs = [str(part).rpartition("=")[::2] for part in parts]
    margins = {}
    for name, number in (typed.items() if isinstance(typed, Mapping) else pairs) or [("", "")]:
        margin = 0.0
        with suppress(TypeError, ValueError):
            margin = float(number)
        if not (name and 0 < margin < inf):
            raise InputError(
                f"precision = {typed!r} is not allowed: it must be a metric and a number above 0, "
                "as in true_value=0.01."
            )
        margins[chosen_metrics(metrics, [str(name).strip()])[0]] = margin
    return margins
