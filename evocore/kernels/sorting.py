"""Sorting the ranking's entries by score, in nearly linear time.

Entries are dealt into buckets of equal width, and crowded buckets are dealt again. What is left
is nearly in order. Numba's own sort needs new arrays, and is several times slower.
"""

from numba import int64, uint32, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Floats, Indices, Ranking, Scratch

_CROWDED = 20


@njit
def split_stretch(ranking: Ranking, scratch: Scratch, start: int, stop: int) -> int:
    """Deal a stretch into buckets, and return how many. `scratch.guide` gets their edges.

    There are none if all its scores are equal.
    """
    scores, entries = ranking.score[0, start:stop], ranking.entry[0, start:stop]
    low = high = scores[0]
    for score in scores:
        low, high = min(low, score), max(high, score)
    if low == high:
        return 0
    count, buckets = min(2 * len(scores), 2 * BLOCK), ranking.bucket[start:stop]
    for i in range(len(scores)):
        buckets[i] = uint32((scores[i] - low) / (high - low) * (count - 1))
    edges = scratch.guide[: count + 2]
    edges.fill(0)
    sizes, places, edge = edges[2:], edges[1:], uint32(start)
    for bucket in buckets:
        sizes[bucket] += 1
    for bucket in range(len(edges)):
        edges[bucket] = edge = uint32(edge + edges[bucket])
    dealt_scores, dealt_entries = ranking.score[1], ranking.entry[1]
    for i, bucket in enumerate(buckets):
        place = places[bucket]
        dealt_scores[place], dealt_entries[place], places[bucket] = scores[i], entries[i], place + 1
    copy(dealt_scores[start:stop], scores)
    copy(dealt_entries[start:stop], entries)
    return count


@inline
def _insert(scores: Floats, entries: Indices) -> None:
    one = uint64(1)
    for i in range(one, uint64(len(scores))):
        score, entry, hole = scores[i], entries[i], i
        while hole and scores[hole - one] > score:
            scores[hole], entries[hole], hole = scores[hole - one], entries[hole - one], hole - one
        scores[hole], entries[hole] = score, entry


@njit
def sort_stretch(ranking: Ranking, scratch: Scratch, start: int, stop: int) -> None:
    """Different stretches can be sorted at once."""
    # Each crowded bucket waits in a list, with its end and the next one's start in its own places.
    waiting, edges, first, last = ranking.bucket, scratch.guide, start, stop
    following = stop
    while stop - start > _CROWDED:
        for bucket in range(split_stretch(ranking, scratch, first, last)):
            if edges[bucket + 1] - edges[bucket] > _CROWDED:
                at = int64(edges[bucket])
                waiting[at], waiting[at + 1], following = edges[bucket + 1], following, at
        if following == stop:
            break
        first, last, following = following, int64(waiting[following]), int64(waiting[following + 1])
    _insert(ranking.score[0, start:stop], ranking.entry[0, start:stop])
