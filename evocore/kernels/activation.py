"""Activation scoring: A(b, q) for the starting test, a tile of beliefs at a time."""

from math import sqrt

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels import patterns
from evocore.kernels._native.instructions import copy
from evocore.kernels._native.lanes import lanes, total
from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.constants import ACTIVATION, DRAWS, PURPOSE, TILE
from evocore.kernels.elementary import sigmoid
from evocore.kernels.jit import inline, njit
from evocore.kernels.questions import move_entries
from evocore.kernels.rng import below, open_stream
from evocore.kernels.rows import even_rows
from evocore.kernels.state import Floats, Indices, Run, Scratch, Stream, Words
from evocore.kernels.variates import fill_normal

_FAINT = 1e-7


@inline
def _origin(run: Run, tile: int) -> int:
    """Where a tile's entries are put at first, before anyone knows how many come before."""
    if run.setting.activation == ACTIVATION.given:
        return int(run.given.starts[tile * TILE])
    return tile * run.cell.tile_entries


@njit
def _embed(run: Run, stream: Stream, embeddings: Floats, count: int) -> None:
    """Rows of normal numbers, which zeros fill up to whole lanes."""
    width = run.cell.embedding_width
    fill_normal(stream, embeddings[: count * width])
    for unused in range(run.setting.embedding_dim, width):
        embeddings[unused : count * width : width] = 0


@njit
def _similarities(run: Run, scratch: Scratch, columns: Indices, ends: Words, out: Floats) -> None:
    """clip(sigmoid(scale · x_b·x_q) + noise, 0, 1)"""
    setting, width, start = run.setting, run.cell.embedding_width, uint64(0)
    beliefs, questions = scratch.embeddings, run.test.embeddings
    _embed(run, scratch.stream, beliefs, len(ends))
    for belief in range(len(ends)):
        for entry in range(start, ends[belief]):
            own, other = belief * width, columns[entry] * width
            dot = lanes(beliefs, own) * lanes(questions, other)
            for at in range(8, width, 8):
                dot = dot + lanes(beliefs, own + at) * lanes(questions, other + at)
            out[entry] = total(dot)
        start = ends[belief]
    # The embeddings were drawn with variance 1, not 1/d.
    scale, spread = setting.similarity_scale / setting.embedding_dim, setting.activation_noise
    for done in range(0, int64(start), DRAWS):
        strength = out[done : min(done + DRAWS, int64(start))]
        noise = scratch.draws[: len(strength)]
        fill_normal(scratch.stream, noise)
        for i in range(len(strength)):
            strength[i] = min(max(sigmoid(scale * strength[i]) + spread * noise[i], 0.0), 1.0)


@inline
def _copy_given(run: Run, first: int, columns: Indices, ends: Words, strengths: Floats) -> None:
    given = run.given
    start, stop = given.starts[first], given.starts[first + len(ends)]
    for belief in range(len(ends)):
        ends[belief] = given.starts[first + belief + 1] - start
    for entry, question in enumerate(given.question[start:stop]):
        columns[entry] = question
    if not run.cell.binary:
        copy(given.strength[start:stop], strengths)


@njit
def _score_tile(run: Run, scratch: Scratch, tile: int) -> None:
    if run.halted:
        return
    setting, test, kind = run.setting, run.test, run.setting.activation
    first, stop = bounds(tile, TILE, setting.beliefs)
    columns, strengths = test.column[_origin(run, tile) :], test.strength[_origin(run, tile) :]
    ends = test.starts[first + 1 : stop + 1]
    open_stream(scratch.stream, run.key, PURPOSE.test, 0, tile)
    if kind == ACTIVATION.sparse:
        patterns.sparse(run, scratch, columns, ends)
    elif kind == ACTIVATION.similarity:
        patterns.bernoulli(run, scratch, columns, ends, 0.0)
        open_stream(scratch.stream, run.key, PURPOSE.strengths, 0, tile)
        _similarities(run, scratch, columns, ends, strengths)
    elif kind == ACTIVATION.correlated:
        patterns.bernoulli(run, scratch, columns, ends, sqrt(setting.question_correlation))
    elif kind == ACTIVATION.scattered:
        patterns.scattered(run, scratch, columns, ends, tile)
    else:
        _copy_given(run, first, columns, ends, strengths)


@njit
def _prepare(run: Run) -> None:
    """Draw what all tiles have in common."""
    setting, test, stream = run.setting, run.test, run.scratch[0].stream
    test.columns, test.size, test.added = setting.questions, setting.questions, 0
    for column in range(setting.questions):
        test.born[column] = column
    open_stream(stream, run.key, PURPOSE.test, 1, 0)
    if setting.activation == ACTIVATION.similarity:
        _embed(run, stream, test.embeddings, setting.questions)
    elif setting.activation == ACTIVATION.scattered:
        patterns.share_throws(run, stream)


@njit
def _join_tiles(run: Run) -> None:
    """Close the gaps between tiles, and leave out the beliefs that the test cannot see."""
    test, stream, beliefs = run.test, run.scratch[0].stream, run.setting.beliefs
    starts, visible, entries = test.starts, run.cell.visible, 0
    open_stream(stream, run.key, PURPOSE.coverage, 0, 0)
    for tile in range(blocks_for(beliefs, TILE)):
        first, stop = bounds(tile, TILE, beliefs)
        origin = _origin(run, tile)
        start = end = origin
        if visible == beliefs - first:
            visible, end = visible - (stop - first), origin + int64(starts[stop])
            for belief in range(first, stop):
                starts[belief + 1] += uint64(entries)
            entries = move_entries(run, start, end, entries)
            continue
        for belief in range(first, stop):
            row_start, end = end, origin + int64(starts[belief + 1])
            if below(stream, beliefs - belief) >= visible:
                entries, start = move_entries(run, start, row_start, entries), end
            else:
                visible -= 1
            starts[belief + 1] = entries + end - start
        entries = move_entries(run, start, end, entries)
    starts[beliefs + 1] = entries
    test.overflows = test.faint = False
    for strength in test.strength[: 0 if run.cell.binary else entries]:
        test.faint |= (strength > 0) & (strength < _FAINT)
    even_rows(run, 0, beliefs)
    even_rows(run, beliefs, beliefs + 1)


@njit(parallel=True)
def score_activations(run: Run) -> None:
    _prepare(run)
    tiles, finished = blocks_for(run.setting.beliefs, TILE), 0
    if is_serial(run, tiles):
        for tile in range(tiles):
            _score_tile(run, run.scratch[0], tile)
    else:
        for tile in prange(tiles):
            _score_tile(run, run.scratch[get_thread_id()], tile)
            finished += 1
        check_finished(finished, tiles)
    if not run.halted:
        _join_tiles(run)
