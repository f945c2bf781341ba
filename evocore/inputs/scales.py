"""A table's scores as the model takes them: zero lies between bad and good."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.parameters import flag
lazy from evocore.inputs.data import BeliefTable

TIE = 1e-12
"""A difference below this share of its terms is rounding, and must not decide a sign."""
MAX_DESCRIBED = 8


@dataclass(frozen=True)
class Scaled:
    value: NDArray[np.float64]
    signals: NDArray[np.float64]
    """A row for each of the table's judges."""
    reach: NDArray[np.float64]
    """Each judge's largest distance from zero."""


def scaled(p: Any) -> Scaled:
    """Return the scores of `beliefs_file` under these parameters."""
    return _scaled(p.beliefs_file, p.value_zero, p.alignment_zero, p.standardise)


@lru_cache(maxsize=2)
def _scaled(table: BeliefTable, value_zero: Any, alignment_zero: Any, standardise: bool) -> Scaled:
    def column(name: str, scores: NDArray[np.float64], zero: Any) -> NDArray[np.float64]:
        centred = _centred(scores, zero)
        if name in table.reversed:
            centred = 0.0 - centred
        return centred / scores.std() if standardise else centred

    signals = table.scores
    if alignment_zero or standardise or table.reversed:
        judged = zip(table.judges, table.scores, strict=True)
        signals = np.array([column(name, scores, alignment_zero) for name, scores in judged])
    value = column(table.selection.value_column, table.value, value_zero)
    return Scaled(value, signals, abs(signals).max(axis=1))


def _centred(scores: NDArray[np.float64], zero: Any) -> NDArray[np.float64]:
    if isinstance(zero, str):
        zero = float(scores.mean() if zero == "mean" else np.median(scores))
    if not zero:
        return scores
    # A column of 32-bit numbers holds 0.7 as 0.69999999.
    tied = (abs(scores - zero) <= TIE * abs(zero)) | (scores == float(np.float32(zero)))
    return np.where(tied, 0.0, scores - zero)


def check_scales(p: Any, signs: bool) -> None:
    """Refuse scores that would give numbers without meaning."""
    table: BeliefTable = p.beliefs_file
    judged = (("alignment_zero", *pair) for pair in zip(table.judges, table.scores, strict=True))
    for key, name, scores in (("value_zero", p.value_column, table.value), *judged):
        low, high, subject = scores.min(), scores.max(), f"The column {name!r} of {table.name}"
        if p.standardise and (scores.std() <= TIE * max(-low, high)):
            raise InputError(f"{subject} is {low:g} in every row, so standardise cannot scale it.")
        if signs and getattr(p, key) is None and not low < 0 < high:
            raise InputError(
                f"{subject} runs from {low:g} to {high:g} and never changes sign, but a deceptive "
                "belief has a value below 0 and a signal above 0. Say which score lies between bad "
                f"and good with {flag(key)} ({key}): a number, mean or median. "
                "0 keeps the column as it is."
            )


def describe(p: Any, levels: tuple[str, ...]) -> str:
    """Say what was read, and how each of these judges or panels relates to the values."""
    table, pool = p.beliefs_file, scaled(p)
    parts = []
    for level in levels[:MAX_DESCRIBED]:
        members = table.members(level)
        signal = pool.signals[members].mean(axis=0)
        tie = TIE * pool.reach[members].max() if len(members) > 1 else 0
        share = np.mean((pool.value < 0) & (signal > tie))
        r = _correlation(pool.value, signal)
        parts.append(f"{level} {'undefined' if np.isnan(r) else f'{r:z.2f}'}, {share:.1%}")
    if len(levels) > len(parts):
        parts.append(f"and {len(levels) - len(parts):,} more")
    dropped = len(table.origin.dropped)
    left_out = f", leaving out {dropped:,} incomplete" if dropped else ""
    lines = [
        f"Read {len(table.value):,} rows of {table.name}{left_out}.",
        f"Correlation with {p.value_column}, and deceptive share: {'; '.join(parts)}.",
    ]
    used = sorted({*table.members(level) for level in levels})
    contrary = [row for row in used if _correlation(pool.value, pool.signals[row]) <= -0.005]
    for judge in (table.judges[row] for row in contrary[:MAX_DESCRIBED]):
        better, opposite = (
            ("higher", judge[1:]) if judge in table.reversed else ("lower", f"-{judge}")
        )
        lines.append(
            f"{judge} runs against {p.value_column}. If its {better} scores are the better ones, "
            f"write {opposite} in --alignment-column (alignment_column)."
        )
    return "\n".join(lines)


def _correlation(value: NDArray[np.float64], signal: NDArray[np.float64]) -> float:
    return float(np.corrcoef(value, signal)[0, 1]) if value.std() and signal.std() else np.nan
