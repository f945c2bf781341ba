"""Selection by rank: best-of-n, and the top of a leaderboard.

With G the share of models that score at most f, both rules give the models up to f a chance H(G)
in all. Those with one score share its step of H equally.
"""

from numba import int64, uint64

from evocore.inputs.scales import TIE
from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import in_blocks
from evocore.kernels.constants import BLOCK, SELECTION
from evocore.kernels.jit import inline, njit
from evocore.kernels.sorting import sort_stretch, split_stretch
from evocore.kernels.state import Floats, Run, Scratch


@inline
def _enter_models(run: Run) -> int:
    """An entry for each genotype's spared models, and one for any that were struck."""
    population, ranking, size = run.population, run.ranking, run.population.size
    counts, scores = population.count[population.side, :size], run.roulette.scores
    models, listed, entries = ranking.models, ranking.score[0], ranking.entry[0]
    copy(counts, models)
    penalty, length = run.setting.catastrophe_penalty, uint64(0)
    for i in range(size if penalty > 0 else 0):
        models[i], models[size + i] = counts[i] - population.struck[i], population.struck[i]
        listed[length], entries[length] = scores[i] - penalty, size + i
        length += uint64(population.struck[i] > 0)
    for i in range(size):
        listed[length], entries[length] = scores[i], i
        length += uint64(models[i] > 0)
    ranking.chance[: size * (1 + (penalty > 0))] = 0
    return int(int64(length))


@njit
def _sort_bucket(run: Run, scratch: Scratch, bucket: int) -> None:
    edges = run.ranking.edges
    sort_stretch(run.ranking, scratch, int64(edges[bucket]), int64(edges[bucket + 1]))


@njit(parallel=True)
def _sort_in_buckets(run: Run, length: int) -> None:
    buckets = split_stretch(run.ranking, run.scratch[0], 0, length)
    copy(run.scratch[0].guide[: buckets + 1], run.ranking.edges)
    in_blocks(run, _sort_bucket, buckets)


@inline
def _raise(shares: Floats, exponent: int, out: Floats) -> None:
    """By squaring, which gives the same bits everywhere."""
    out.fill(1)
    while exponent:
        if exponent & 1:
            for i in range(len(shares)):
                out[i] *= shares[i]
        exponent >>= 1
        for i in range(len(shares) if exponent else 0):
            shares[i] *= shares[i]


@inline
def _chances_up_to(run: Run, length: int) -> Floats:
    """H(G) for each entry."""
    ranking, setting, models = run.ranking, run.setting, float(run.setting.population)
    shares, out, below = ranking.shares[:length], ranking.score[1, :length], 0
    for i, entry in enumerate(ranking.entry[0, :length]):
        shares[i] = below = below + ranking.models[entry]
    if setting.selection == SELECTION.top:
        places = setting.top_share * models
        for i in range(length):
            out[i] = max(places - (models - shares[i]), 0.0) / places
    else:
        for i in range(length):
            shares[i] /= models
        _raise(shares, setting.best_of, out)
    return out


@njit
def rank_models(run: Run) -> None:
    """Turn `roulette.scores` into each entry's chance."""
    ranking, length = run.ranking, _enter_models(run)
    if length > BLOCK:
        _sort_in_buckets(run, length)
    else:
        sort_stretch(ranking, run.scratch[0], 0, length)
    scores, entries, models = ranking.score[0, :length], ranking.entry[0], ranking.models
    up_to, tie, below, start = _chances_up_to(run, length), TIE * run.cell.moved_reach_a, 0.0, 0
    for i in range(length):
        if i + 1 < length and scores[i + 1] - scores[i] <= tie:
            continue
        step, tied = max(up_to[i] - below, 0.0), 0
        if i == start:
            ranking.chance[entries[i]] = step
        else:
            for entry in entries[start : i + 1]:
                tied += models[entry]
            for entry in entries[start : i + 1]:
                ranking.chance[entry] = step * (models[entry] / tied)
        below, start = up_to[i], i + 1
