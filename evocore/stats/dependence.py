"""Where an average misleads, because the effect of one factor depends on another."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.stats.intervals import Floats
from evocore.stats.profiles import MAX_LEVELS, SLIGHT, Axis, Effect, Reading
from evocore.stats.regression import bins

MAX_TESTS = 6
"""For each effect, only so many of the widest differences are tested."""


class Dependence(NamedTuple):
    """An effect's change in two groups of cells, which another factor sets apart."""

    effect: Effect
    span: tuple[int, int]
    """The positions of the effect's levels between which the change is taken."""
    other: Axis
    groups: tuple[NDArray[np.bool_], NDArray[np.bool_]]
    changes: Floats

    @property
    def reverses(self) -> bool:
        """Whether the changes have opposite signs, and neither is slight beside the other."""
        sizes = abs(self.changes)
        return bool(self.changes.prod() < 0 and sizes.min() >= SLIGHT * sizes.max())

    @property
    def misleads(self) -> bool:
        """Whether the changes have opposite signs, or one is more than three times the other."""
        sizes = abs(self.changes)
        return bool(self.changes.prod() < 0 or 3 * sizes.min() < sizes.max())


class _Candidate(NamedTuple):
    """A dependence, the cells' weights in its test, and how many like it could have been chosen."""

    dependence: Dependence
    weights: Floats
    choices: int


def dependences(reading: Reading) -> dict[str, Dependence]:
    """For each factor whose average effect clearly misleads, the most telling dependence.

    A reversal comes before a difference in size. All that could have been chosen share one part
    of the reading's chance of a false claim.
    """
    fit, count, found = reading.fit, len(reading.effects), dict[str, Dependence]()
    if count < 2 or not reading.residuals[reading.cells.counts > 0].any():
        return found
    for effect, rows in zip(reading.effects, reading.rows, strict=True):
        if effect.shape in ("identical", "unknown"):
            continue
        candidates = [own for own in _candidates(reading, effect, rows) if own.dependence.misleads]
        widest = sorted(candidates, key=lambda own: -np.ptp(own.dependence.changes))[:MAX_TESTS]
        # Fewer choices mean a plainer statement, such as one about the ends of a range.
        widest.sort(key=lambda own: (not own.dependence.reverses, own.choices))
        for dependence, weights, choices in widest:
            # What the additive model explains is no part of the difference.
            gap = weights - weights @ fit.matrix @ fit.weights
            estimate = reading.estimate(gap[None], effect.axis.exact and dependence.other.exact)
            if estimate.p()[0] < reading.alpha / (count * (count - 1) * choices):
                found[effect.axis.factor.name] = dependence
                break
    return found


def _candidates(reading: Reading, effect: Effect, rows: Floats) -> Iterator[_Candidate]:
    """Compare an effect at the ends of each other factor, and where it is least and greatest."""
    (start, end), spans = (0, len(rows) - 1), 1
    if not effect.axis.ordered:
        (start, end), spans = (effect.start, effect.end), comb(len(rows), 2)
    if start == end:
        return
    row = (rows[end] - rows[start]) @ reading.fit.weights
    for other in (own.axis for own in reading.effects if own is not effect):
        group = bins(other.factor, MAX_LEVELS if other.exact else 3)
        shares = np.bincount(group, row**2) / (row @ row)
        if len(shares) < 2 or shares.min() < 1e-9:
            continue
        local = np.bincount(group, row * reading.residuals) / shares
        local += effect.means[end] - effect.means[start]
        low, high = sorted([int(local.argmin()), int(local.argmax())])
        pairs = {(low, high): comb(len(local), 2)}
        if other.ordered and len(local) > 2:
            # The ends have half of the chance.
            pairs = {(low, high): 2 * pairs[low, high], (0, len(local) - 1): 2}
        for (first, second), choices in pairs.items():
            members = group == first, group == second
            weights = row * (members[1] / shares[second] - members[0] / shares[first])
            dependence = Dependence(effect, (start, end), other, members, local[[first, second]])
            yield _Candidate(dependence, weights, spans * choices)
