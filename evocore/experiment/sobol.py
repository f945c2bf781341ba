"""The points from which Sobol indices are estimated: Saltelli's scheme on SciPy's sequence."""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import qmc

from evocore.errors import InputError
from evocore.experiment import ranges
from evocore.experiment.design import Sample, Values
from evocore.parameters import Sampling, spec_of

SAMPLES, MIN_SAMPLES = 512, 16
MAX_POINTS = 500_000
"""The points are listed before a job's memory is estimated. This many take about a second."""
MIN_RUNS = 2
"""The fewest runs of each point. Their differences measure the noise."""
BITS = 30
"""The binary digits of each number in the Sobol sequence."""


def sampled(
    axes: Values, spans: Mapping[str, ranges.Span], samples: Any, seed: int
) -> tuple[Values, Sample]:
    """Draw samples A and B, and for each parameter A with B's values of that parameter.

    A parameter in `spans` takes any value between its ends, and the others one of their levels.
    """
    if constant := [key for key in axes if len(axes[key]) < 2]:
        raise InputError(f"{constant[0]} has one value. Give it a range, or that value alone.")
    if not axes:
        raise InputError(
            "sensitivity needs ranges or lists to sample, such as rho = 0:1 and beta = log:1:50."
        )
    width = len(axes)
    count = _sample_count(samples, width + 2)
    a, b = np.hsplit(qmc.Sobol(2 * width, bits=BITS, rng=seed).random(count), 2)
    mixed = (np.where(np.arange(width) == place, b, a) for place in range(width))
    columns = [
        _from_span(spans[key], spec_of(key).kind == "int", shares)
        if key in spans
        else [axes[key][at] for at in (shares * len(axes[key])).astype(int).tolist()]
        for key, shares in zip(axes, np.vstack([a, b, *mixed]).T, strict=True)
    ]
    # A point has the same runs wherever it occurs, so it is one cell.
    points: dict[tuple[Any, ...], int] = {}
    cells = tuple(points.setdefault(point, len(points)) for point in zip(*columns, strict=True))
    typed = {key: str(spans[key]) if key in spans else axes[key] for key in axes}
    values = dict(zip(axes, zip(*points, strict=True), strict=True))
    return values, Sample(typed, cells)


def check_sampling(sampling: Sampling) -> None:
    """Refuse runs from which noise cannot be told from effects."""
    if not sampling.independent:
        raise InputError(
            "sensitivity needs independent runs: luck that all points share would pass for an "
            "effect."
        )
    if sampling.runs < MIN_RUNS:
        raise InputError(
            f"runs = {sampling.runs} is not allowed: sensitivity needs {MIN_RUNS} of each "
            "point to tell noise from effects."
        )


def usual_runs(sample: Sample) -> int:
    """Return the default runs of a point. Where points repeat, as with short lists, it is more."""
    return MIN_RUNS * len(sample.cells) // (max(sample.cells) + 1)


def _sample_count(samples: Any, points_per_sample: int) -> int:
    """Read and check the number of samples that the user asked for."""
    digits = str(SAMPLES if samples is None else samples).strip().removesuffix(".0")
    count = int(digits) if digits.isdecimal() else 0
    largest = 2 ** ((MAX_POINTS // points_per_sample).bit_length() - 1)
    if count > largest:
        raise InputError(
            f"samples = {samples!r} is not allowed: each takes {points_per_sample} points, and the "
            f"limit is {MAX_POINTS:,} points. Give at most {largest}."
        )
    if count < MIN_SAMPLES or count.bit_count() != 1:
        above = max(MIN_SAMPLES, 2 ** count.bit_length()) if count else SAMPLES
        raise InputError(
            f"samples = {samples!r} is not allowed: a Sobol sequence needs a power of 2 from "
            f"{MIN_SAMPLES}, such as {above}."
        )
    return count


def _from_span(span: ranges.Span, whole: bool, shares: NDArray[np.float64]) -> list[Any]:
    """Return the values that lie these shares of the way along a span.

    A whole number stands for the stretch up to the next, so that the last is drawn as well.
    """
    low, high = span.low, span.high + whole
    values = _geometric(low, high, shares) if span.logarithmic else low + (high - low) * shares
    values = np.minimum(values, span.high)
    return list((np.floor(values).astype(int) if whole else values).tolist())


def _geometric(low: float, high: float, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return low × (high / low) ** shares, with the same bits on every processor.

    A point's values seed its runs, and `power` rounds differently from one processor to another.
    Square roots and products do not, and each binary digit of a share stands for one more root.
    """
    digits = (shares * 2**BITS).astype(np.int64)
    values, root = np.full(len(shares), float(low)), sqrt(high) / sqrt(low)
    for place in reversed(range(BITS)):
        values *= np.where(digits >> place & 1, root, 1.0)
        root = sqrt(root)
    return values
