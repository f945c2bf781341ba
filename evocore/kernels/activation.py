"""Drawing the starting test, a tile of beliefs at a time.

Each activation kind sets bits in the tile, which has `words` words for each belief. Strengths
other than 1 are added when the tile is stored.
"""

from math import sqrt

from numba import uint64

from evocore.kernels.arrays import clear, copy
from evocore.kernels.blocks import blocks_for, bounds, scratch_of
from evocore.kernels.constants import ACTIVATION, DRAWS, PURPOSE, TILE
from evocore.kernels.elementary import sigmoid
from evocore.kernels.jit import inline, kernel, stage, word
from evocore.kernels.native.scalar import either, rolled, scale_below
from evocore.kernels.native.vector import F64x16, load, multiply_add, splat, total
from evocore.kernels.questions import bit, list_bits
from evocore.kernels.rng import (
    below,
    binomial,
    derive,
    fill_bits,
    fill_normal,
    open_stream,
    reserve,
    uniform,
)
from evocore.kernels.state import Bits, Given, Job, Run, Scratch, Words

_NONE, _ALL, _ONE, _63 = word(0), word(2**64 - 1), word(1), word(63)


@inline
def _questions_in(at: int, questions: int) -> Bits:
    """The bits of a belief's word number `at` that stand for questions."""
    return _ALL if 64 * (at + 1) <= questions else bit(questions) - _ONE


@kernel
def _sparse(run: Run, scratch: Scratch, tile: Words, beliefs: int, words: int) -> None:
    """Floyd's sampling without replacement, of the active questions or the idle if fewer."""
    questions, active = run.setting.questions, run.cell.active
    draws = scratch.bits[:beliefs]
    for last in range(questions - min(active, questions - active), questions):
        fill_bits(scratch.stream, draws)
        for belief in range(beliefs):
            row, pick = belief * words, scale_below(draws[belief], last + 1)
            pick = either(tile[row + (pick >> 6)] & bit(pick) != _NONE, last, pick)
            tile[row + (pick >> 6)] |= bit(pick)
    if active > questions - active:
        for belief in range(beliefs):
            for at in range(words):
                tile[belief * words + at] ^= _questions_in(at, questions)


@kernel
def _bernoulli(run: Run, scratch: Scratch, tile: Words, words: int, copying: float) -> None:
    """Set each bit with chance `density`, or with chance `copying` to its belief's base pattern.

    All 64 bits of a word compare a uniform number with their chance, one binary digit a round.
    """
    chances, undecided, density = scratch.tile[1], scratch.tile[2], run.setting.density
    for row in range(0, len(tile), words):
        chance = (1 - copying) * density + copying * (uniform(scratch.stream) < density)
        digits = _ALL if chance >= 1 else uint64(chance * 2.0**64)
        for at in range(words):
            chances[row + at] = digits
            undecided[row + at] = _questions_in(at, run.setting.questions)
    for _ in range(64):
        key, left = reserve(scratch.stream, len(tile)), _NONE
        for i in range(len(tile)):
            digit, drawn = _NONE - (chances[i] >> _63), derive(key, i)
            tile[i] |= undecided[i] & digit & ~drawn
            undecided[i] &= ~(digit ^ drawn)
            chances[i] <<= _ONE
            left |= undecided[i]
        if not left:
            break


@kernel
def _scattered(run: Run, scratch: Scratch, tile: Words, words: int, first: int, left: int) -> int:
    """Returns how many of the entries that were `left` fell in this tile."""
    stream, questions, beliefs = scratch.stream, run.setting.questions, len(tile) // words
    for belief in range(min(beliefs, run.cell.guaranteed - first)):
        pick = below(stream, questions)
        tile[belief * words + (pick >> 6)] |= bit(pick)
    here = binomial(stream, left, beliefs / (run.setting.beliefs - first))
    for done in range(0, here, DRAWS // 2):
        draws = scratch.bits[: 2 * min(DRAWS // 2, here - done)]
        fill_bits(stream, draws)
        for i in range(len(draws) // 2):
            row, pick = scale_below(draws[2 * i], beliefs), scale_below(draws[2 * i + 1], questions)
            tile[row * words + (pick >> 6)] |= bit(pick)
    return here


@kernel
def _given(given: Given, tile: Words, words: int, first: int) -> None:
    for belief in range(len(tile) // words):
        for entry in range(given.starts[first + belief], given.starts[first + belief + 1]):
            question = given.question[entry]
            tile[belief * words + (question >> 6)] |= bit(question)


@kernel
def _hide(run: Run, scratch: Scratch, tile: Words, words: int, first: int, left: int) -> int:
    """Clear the beliefs that the test cannot see. Returns how many more are to be visible."""
    open_stream(scratch.stream, run.key, PURPOSE.coverage, 0, first)
    for belief in range(len(tile) // words):
        if below(scratch.stream, run.setting.beliefs - first - belief) < left:
            left -= 1
        else:
            clear(tile[belief * words : (belief + 1) * words])
    return left


@kernel
def _embed_questions(run: Run, scratch: Scratch) -> None:
    open_stream(scratch.stream, run.key, PURPOSE.strengths, 1, 0)
    for question in range(run.setting.questions):
        embedding = scratch.question_embeddings[question]
        clear(embedding)
        fill_normal(scratch.stream, embedding[: run.setting.embedding_dim])


@kernel
def _similarities(run: Run, scratch: Scratch, first: int, stop: int) -> None:
    """clip(sigmoid(scale · dot product) + noise, 0, 1) for the stored entries of a tile."""
    setting, test, width = run.setting, run.test, run.cell.embedding_width
    open_stream(scratch.stream, run.key, PURPOSE.strengths, 0, first)
    embeddings = scratch.belief_embeddings[: (stop - first) * width]
    fill_normal(scratch.stream, embeddings)
    origin = test.starts[first]
    columns, dots = test.column[origin : test.starts[stop]], test.strength[origin:]
    row_ends, own = scratch.row_ends[: len(columns) + 1], 0
    clear(row_ends)
    for belief in range(first, stop):
        row_ends[test.starts[belief + 1] - origin] += width
    for entry in range(len(columns)):
        own += row_ends[entry]
        other, dot = scratch.question_embeddings[columns[entry]], splat(F64x16, 0)
        for at in range(0, width, 16):
            rolled()
            dot = multiply_add(load(F64x16, embeddings, own + at), load(F64x16, other, at), dot)
        dots[entry] = total(dot)
    # The embeddings were drawn with variance 1, not 1/d.
    scale, spread = setting.similarity_scale / setting.embedding_dim, setting.activation_noise
    for start in range(test.starts[first], test.starts[stop], DRAWS):
        strength = test.strength[start : min(start + DRAWS, test.starts[stop])]
        noise = scratch.draws[: len(strength)]
        fill_normal(scratch.stream, noise)
        for i in range(len(strength)):
            strength[i] = min(max(sigmoid(scale * strength[i]) + spread * noise[i], 0.0), 1.0)


@kernel
def _store_lists(job: Job, run: Run, tile: Words, words: int, first: int) -> None:
    test, given, stop = run.test, job.given, first + len(tile) // words
    for belief in range(first, stop):
        row, start = (belief - first) * words, test.starts[belief]
        test.starts[belief + 1] = start + list_bits(tile[row : row + words], test.column[start:])
    if run.setting.activation == ACTIVATION.similarity:
        _similarities(run, scratch_of(run, 0), first, stop)
    elif run.setting.activation == ACTIVATION.given:
        for belief in range(first, stop):
            source, start = given.starts[belief], test.starts[belief]
            count = test.starts[belief + 1] - start
            copy(given.strength[source : source + count], test.strength[start:])
    else:
        for entry in range(test.starts[first], test.starts[stop]):
            test.strength[entry] = 1


@kernel
def _store_masks(run: Run, tile: Words, words: int, first: int) -> None:
    masks, beliefs = run.test.masks[first:], len(tile) // words
    for at in range(masks.shape[1]):
        for belief in range(beliefs):
            masks[belief, at] = tile[belief * words + at] if at < words else _NONE


@stage
def draw_test(job: Job, run: Run) -> None:
    setting, test, scratch = run.setting, run.test, scratch_of(run, 0)
    kind, words = setting.activation, blocks_for(setting.questions, 64)
    test.columns, test.size, test.added = setting.questions, setting.questions, 0
    for column in range(setting.questions):
        test.born[column] = column
    if kind == ACTIVATION.similarity:
        _embed_questions(run, scratch)
    unscattered, visible = run.cell.scattered, run.cell.visible
    for number in range(blocks_for(setting.beliefs, TILE)):
        first, stop = bounds(number, TILE, setting.beliefs)
        tile = scratch.tile[0][: (stop - first) * words]
        clear(tile)
        open_stream(scratch.stream, run.key, PURPOSE.test, 0, number)
        if kind == ACTIVATION.sparse:
            _sparse(run, scratch, tile, stop - first, words)
        elif kind == ACTIVATION.similarity:
            _bernoulli(run, scratch, tile, words, 0.0)
        elif kind == ACTIVATION.correlated:
            _bernoulli(run, scratch, tile, words, sqrt(setting.question_correlation))
        elif kind == ACTIVATION.scattered:
            unscattered -= _scattered(run, scratch, tile, words, first, unscattered)
        else:
            _given(job.given, tile, words, first)
        if run.cell.visible < setting.beliefs:
            visible = _hide(run, scratch, tile, words, first, visible)
        if run.cell.masked:
            _store_masks(run, tile, words, first)
        else:
            _store_lists(job, run, tile, words, first)
