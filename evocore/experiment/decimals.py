"""The decimals that computed numbers stand for, such as 1 for 1.0000000000000002."""

from math import floor, isclose, isfinite, log10, ulp
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Written(float):
    """A number from a file. Every digit is meant, so that a stored experiment replays exactly."""


def meant(number: Any) -> Any:
    """A float without the error that arithmetic left in its last digits. Anything else as it is."""
    if isinstance(number, np.float32 | np.float16):
        return float(str(number))
    if not _computed(number):
        return number
    short = float(f"{number:.10g}")
    return short if isclose(short, number, rel_tol=1e-14) else number


def all_meant(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """`meant` for a long column, in which few distinct numbers lie next to a short decimal."""
    with np.errstate(all="ignore"):
        digits = numbers / 10 ** (np.floor(np.log10(abs(numbers))) - 9)
        near = abs(digits - digits.round()) < 1e-3
    distinct, places = np.unique(numbers[near], return_inverse=True)
    numbers = numbers.copy()
    numbers[near] = np.array(list(map(meant, distinct.tolist())))[places]
    return numbers


def meant_steps(numbers: list[Any]) -> list[Any]:
    """Evenly spaced floats without the error of adding up their step. Any others as they are.

    That error goes with the size of the ends, so it can be all there is of a value near 0.
    """
    if len(numbers) < 3 or not all(isinstance(each, float) and isfinite(each) for each in numbers):
        return numbers
    first, last = float(numbers[0]), float(numbers[-1])
    step = (last - first) / (len(numbers) - 1)
    slack = 2 * len(numbers) * ulp(max(abs(first), abs(last)))
    even = all(abs(float(each) - first - i * step) <= slack for i, each in enumerate(numbers))
    if not (even and isfinite(step) and slack < 1e-6 * abs(step)):
        return numbers
    decimals = 5 - floor(log10(abs(step)))
    rounded = [round(float(each), decimals) for each in numbers]
    return [
        short if _computed(each) and abs(short - each) <= slack else each
        for short, each in zip(rounded, numbers, strict=True)
    ]


def _computed(number: Any) -> bool:
    """Whether it is a float with more digits than anyone types."""
    return (
        isinstance(number, float)
        and not isinstance(number, Written)
        and float(f"{number:.14g}") != number
    )
