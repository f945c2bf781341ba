"""Rounds computed floats to the decimals that were meant, such as 1.0000000000000002 to 1."""

from decimal import Decimal
from math import isclose, isfinite, ulp
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Written(float):
    """A number from a file. Every digit is meant, so that a stored experiment replays exactly."""


def meant(number: Any) -> Any:
    """Remove the error that arithmetic left in a float's last digits. Leave other types alone."""
    if isinstance(number, np.float32 | np.float16):
        return float(str(number))
    if not _is_computed(number):
        return number
    short = float(f"{number:.10g}")
    return short if isclose(short, number, rel_tol=1e-14) else number


def all_meant(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply `meant` to a long column, calling it only for numbers close to a short decimal.

    The screen is ten times as wide as `meant` needs, so its own rounding changes no result.
    """
    with np.errstate(all="ignore"):
        digits = numbers / 10 ** (np.floor(np.log10(abs(numbers))) - 9)
        near = abs(digits - digits.round()) < 1e-3
    distinct, places = np.unique(numbers[near], return_inverse=True)
    numbers = numbers.copy()
    numbers[near] = np.array(list(map(meant, distinct.tolist())))[places]
    return numbers


def meant_steps(numbers: list[Any]) -> list[Any]:
    """Remove from evenly spaced floats the error of adding up their step. Leave other lists alone.

    That error grows with the size of the ends, so a value that should be 0 may be 1e-17.
    """
    if len(numbers) < 3 or not all(isinstance(x, float) and isfinite(x) for x in numbers):
        return numbers
    first, last = float(numbers[0]), float(numbers[-1])
    step = (last - first) / (len(numbers) - 1)
    slack = 2 * len(numbers) * ulp(max(abs(first), abs(last)))
    even = all(abs(float(x) - first - i * step) <= slack for i, x in enumerate(numbers))
    if not (even and isfinite(step) and slack < 1e-6 * abs(step)):
        return numbers
    decimals = 5 - Decimal(f"{step:.15g}").adjusted()
    rounded = [round(float(x), decimals) for x in numbers]
    return [
        short if _is_computed(x) and abs(short - x) <= slack else x
        for short, x in zip(rounded, numbers, strict=True)
    ]


def _is_computed(number: Any) -> bool:
    """Say whether this is a float with more digits than anyone types."""
    return (
        isinstance(number, float)
        and not isinstance(number, Written)
        and float(f"{number:.14g}") != number
    )
