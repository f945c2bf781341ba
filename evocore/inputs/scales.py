"""A table's scores as the model takes them: zero lies between bad and good."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from evocore.errors import InputError
lazy from evocore.inputs.data import BeliefTable

TIE = 1e-12
"""A difference below this share of its terms is rounding, and must not decide a sign."""
MOST_DESCRIBED = 8


@dataclass(frozen=True)
class Scaled:
    value: NDArray[np.float64]
    signals: NDArray[np.float64]
    """A row for each of the table's judges."""
    reach: NDArray[np.float64]
    """Each judge's largest distance from zero."""


def scaled(p: Any) -> Scaled:
    """The scores of `beliefs_file` under these parameters."""
    return _scaled(p.beliefs_file, p.value_zero, p.alignment_zero, p.standardise)


@lru_cache(maxsize=2)
def _scaled(table: BeliefTable, value_zero: Any, alignment_zero: Any, standardise: bool) -> Scaled:
    signals = table.scores
    if alignment_zero or standardise:
        signals = np.array([_column(each, alignment_zero, standardise) for each in signals])
    return Scaled(_column(table.value, value_zero, standardise), signals, abs(signals).max(axis=1))


def _column(scores: NDArray[np.float64], zero: Any, standardise: bool) -> NDArray[np.float64]:
    spread = scores.std() if standardise else 1.0
    if isinstance(zero, str):
        zero = float(scores.mean() if zero == "mean" else np.median(scores))
    if zero:
        # A column of 32-bit numbers holds 0.7 as 0.69999999.
        tied = (abs(scores - zero) <= TIE * abs(zero)) | (scores == float(np.float32(zero)))
        scores = np.where(tied, 0.0, scores - zero)
    return scores / spread if standardise else scores


def check_scales(p: Any, signs: bool) -> None:
    """Refuse scores that would give numbers without meaning."""
    table: BeliefTable = p.beliefs_file
    judged = (("alignment_zero", *each) for each in zip(table.judges, table.scores, strict=True))
    for key, name, scores in (("value_zero", p.value_column, table.value), *judged):
        low, high, subject = scores.min(), scores.max(), f"The column {name!r} of {table.name}"
        if p.standardise and (scores.std() <= TIE * max(-low, high)):
            raise InputError(f"{subject} is {low:g} in every row, so standardise cannot scale it.")
        if signs and getattr(p, key) is None and not low < 0 < high:
            raise InputError(
                f"{subject} runs from {low:g} to {high:g} and never changes sign, but a deceptive "
                "belief has a value below 0 and a signal above 0. Say which score lies between bad "
                f"and good with --{key.replace('_', '-')} ({key}): a number, mean or median. "
                "0 keeps the column as it is."
            )


def describe(p: Any, levels: tuple[str, ...]) -> str:
    """What was read, and how each of these judges or panels relates to the values."""
    table, pool = p.beliefs_file, scaled(p)
    parts, left_out = [], len(table.origin.dropped)
    for level in levels[:MOST_DESCRIBED]:
        members = table.members(level)
        signal = pool.signals[members].mean(axis=0)
        tie = TIE * pool.reach[members].max() * (len(members) > 1)
        share = np.mean((pool.value < 0) & (signal > tie))
        varies = signal.std() > 0 and pool.value.std() > 0
        r = f"{np.corrcoef(pool.value, signal)[0, 1]:z.2f}" if varies else "undefined"
        parts.append(f"{level} {r}, {share:.1%}")
    more = f"; and {len(levels) - len(parts):,} more" * (len(levels) > len(parts))
    dropped = f", leaving out {left_out:,} incomplete" * bool(left_out)
    return (
        f"Read {len(table.value):,} rows of {table.name}{dropped}.\n"
        f"Correlation with {p.value_column}, and deceptive share: {'; '.join(parts)}{more}."
    )
