"""The gallery's entries, a file for each topic, and what they share.

Each file has a tuple `STUDIES`, and is listed in `TOPICS` in gallery.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

from matplotlib.figure import Figure
from scipy import stats

from evocore import Result


@dataclass(frozen=True)
class Mean:
    value: float
    margin: float

    def __gt__(self, other: Mean) -> bool:
        """Clearly greater: the intervals do not overlap."""
        return self.value - self.margin > other.value + other.margin

    def __format__(self, digits: str) -> str:
        form = digits or ".3f"
        scale = 10 ** int(form[1:-1])
        margin = ceil(self.margin * scale) / scale
        return f"{self.value:z{form}}\xa0±\xa0{margin:{form}}".replace("-", "−")


NOTHING = Mean(0, 0)


def mean(result: Result, metric: str, **cell: float | str) -> Mean:
    table = result.summary(metric)
    for key, level in cell.items():
        table = table[table[key] == level]
    value = table[f"{metric}_mean"].item()
    return Mean(value, table[f"{metric}_ci_high"].item() - value)


def gain(result: Result, cell: dict[str, Any], **other: float | str) -> Mean:
    """True value in a cell minus that in the cell with `other`, from paired runs."""
    runs = result.runs
    ours, theirs = (
        runs[(runs[list(each)] == list(each.values())).all(axis=1)]["true_value"].to_numpy()
        for each in (cell, cell | other)
    )
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    return Mean((low + high) / 2, (high - low) / 2)


def expect(*claims: bool) -> None:
    if not all(claims):
        raise RuntimeError(f"The runs no longer support the finding's wording: {claims}.")


Answer = Callable[..., tuple[Figure, str]]


@dataclass(frozen=True)
class Study:
    title: str
    question: str
    commands: tuple[str, ...]
    answer: Answer
    """From the commands' results to the figure and the finding."""
    background: str = ""

    @property
    def name(self) -> str:
        """Of its figure, and for choosing it on the command line."""
        return self.answer.__name__.replace("_", "-")
