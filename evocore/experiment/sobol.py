"""The points from which Sobol indices are estimated: Saltelli's scheme on SciPy's sequence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import qmc

from evocore.errors import InputError
from evocore.experiment import ranges
from evocore.experiment.design import Design, Sample, Values
from evocore.parameters import Sampling, spec_of

SAMPLES, FEWEST_SAMPLES = 512, 16
FEWEST_RUNS = 2
"""Of each point. Their differences measure the noise."""


def sampled(axes: Values, spans: Mapping[str, ranges.Span], samples: Any, seed: int) -> Design:
    """Points from each span, and from the levels of the other axes."""
    if constant := [key for key in axes if len(axes[key]) < 2]:
        raise InputError(f"{constant[0]} has one value. Give it a range, or that value alone.")
    if not axes:
        raise InputError(
            "sensitivity needs ranges or lists to sample, such as rho = 0:1 and beta = log:1:50."
        )
    count, width = _count(samples), len(axes)
    ranges.check_grid({"samples": count, "points for each": width + 2})
    a, b = np.hsplit(qmc.Sobol(2 * width, rng=seed).random(count), 2)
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
    return Design(values, is_grid=False, sample=Sample(typed, cells))


def check_sampling(sampling: Sampling) -> None:
    if not sampling.independent:
        raise InputError(
            "sensitivity needs independent runs: luck that all points share would pass for an "
            "effect."
        )
    if sampling.runs < FEWEST_RUNS:
        raise InputError(
            f"runs = {sampling.runs} is not allowed: sensitivity needs {FEWEST_RUNS} of each "
            "point to tell noise from effects."
        )


def usual_runs(design: Design) -> int:
    """A point that was drawn many times, as from short lists, gets the runs of all those draws."""
    assert design.sample
    return FEWEST_RUNS * len(design.sample.cells) // design.shape[0]


def _count(samples: Any) -> int:
    digits = str(SAMPLES if samples is None else samples).strip().removesuffix(".0")
    count = int(digits) if digits.isdecimal() else 0
    if count < FEWEST_SAMPLES or count.bit_count() != 1:
        above = max(FEWEST_SAMPLES, 2 ** count.bit_length()) if count else SAMPLES
        raise InputError(
            f"samples = {samples!r} is not allowed: a Sobol sequence needs a power of 2 from "
            f"{FEWEST_SAMPLES}, such as {above}."
        )
    return count


def _from_span(span: ranges.Span, whole: bool, shares: NDArray[np.float64]) -> list[Any]:
    """A whole number gets the stretch up to the next, so the ends get their full share."""
    low, high = span.low, span.high + whole
    values = low * (high / low) ** shares if span.logarithmic else low + (high - low) * shares
    values = np.minimum(values, span.high)
    return list((np.floor(values).astype(int) if whole else values).tolist())
