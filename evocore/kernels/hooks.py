"""Calling a plug-in's hooks, which are compiled apart from the engine and known by address.

A hook works on copies, which are checked before the run takes them in. So one that is stopped or
fails leaves the run as it was.
"""

from math import inf

from evocore.kernels._native.calls import call, must_stop
from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import bounds, genotype_blocks, in_blocks
from evocore.kernels.constants import BLOCK, FAULT, LARGEST_EDIT, METRIC, PURPOSE
from evocore.kernels.edits import show_pool, take_edits
from evocore.kernels.jit import inline, njit
from evocore.kernels.mutation import set_hazards
from evocore.kernels.rng import derive, open_stream
from evocore.kernels.state import Run, Scratch, Setting
from evocore.kernels.survey import count_holders


@njit
def count_frequencies(run: Run) -> None:
    count_holders(run, run.scratch[0].targets)
    frequency, models = run.hooks.frequency, run.setting.population
    for belief in range(run.setting.beliefs):
        frequency[belief] = run.holders[belief] / models
    run.hooks.counted = True


@njit
def show_world(run: Run) -> None:
    hooks = run.hooks
    show_pool(run)
    copy(run.setting.raw, hooks.setting)
    copy(hooks.own, hooks.setting[len(run.setting.raw) :])
    copy(hooks.kept, hooks.state)


@njit
def open_hook_stream(run: Run, scratch: Scratch, block: int) -> None:
    key = derive(run.key, run.hooks.streams[run.hooks.current])
    open_stream(scratch.stream, key, PURPOSE.hooks, run.hooks.generation, block)


@inline
def _fail(run: Run, scratch: Scratch, fault: int) -> None:
    scratch.fault, run.halted = fault, True


@njit
def _call(run: Run, scratch: Scratch, block: int) -> bool:
    """Whether the current hook has come to its end."""
    if run.halted:
        return False
    open_hook_stream(run, scratch, block)
    if not call(run.hooks.addresses[run.hooks.current], run, scratch, block):
        return True
    scratch.failed_block, run.hooks.shown = block, False
    _fail(run, scratch, FAULT.none if must_stop() else FAULT.exception)
    return False


@inline
def _is_valid(setting: Setting) -> bool:
    valid = 0 <= setting.beta < inf and 1 <= setting.best_of <= 10**9 and 0 < setting.top_share <= 1
    for rate in (setting.mutation_rate, setting.merge_rate, setting.entry_rate):
        valid &= 0 <= rate <= 1
    return bool(valid)


@inline
def _take_setting(run: Run) -> bool:
    hooks, words, rate = run.hooks, run.setting.raw, run.setting.mutation_rate
    for word in range(len(words)):
        words[word] = hooks.setting[word] if hooks.settable[word] else words[word]
    copy(hooks.setting[len(words) :], hooks.own)
    if not _is_valid(run.setting):
        return False
    if run.setting.mutation_rate != rate:
        set_hazards(run)
    return True


@njit
def edit_world(run: Run) -> None:
    """Call the hooks for each generation, from the current one on."""
    hooks, scratch = run.hooks, run.scratch[0]
    hooks.generation = run.generation
    while hooks.current < run.cell.world_hooks:
        show_world(run)
        if not _call(run, scratch, 0):
            return
        if not _take_setting(run):
            _fail(run, scratch, FAULT.setting)
            return
        if not take_edits(run):
            _fail(run, scratch, FAULT.pool)
            return
        copy(hooks.state, hooks.kept)
        hooks.current += 1


@njit
def _score_block(run: Run, scratch: Scratch, block: int) -> None:
    if _call(run, scratch, block):
        start, stop = bounds(block, BLOCK, run.population.size)
        scores, valid = run.roulette.scores[start:stop], True
        for i in range(len(scores)):
            valid &= abs(scores[i]) <= LARGEST_EDIT
        if not valid:
            scratch.failed_block = block
            _fail(run, scratch, FAULT.result)


@njit(parallel=True)
def score_by_hook(run: Run, hook: int, generation: int) -> None:
    """Fill in `roulette.scores` with what a fitness or metric hook makes of each genotype."""
    run.hooks.current, run.hooks.generation = hook, generation
    show_world(run)
    if run.cell.counts_ahead and not run.hooks.counted:
        count_frequencies(run)
    in_blocks(run, _score_block, genotype_blocks(run))


@njit
def read_hooks(run: Run) -> None:
    """The plug-in's metrics."""
    cell, population = run.cell, run.population
    counts, scores = population.count[population.side, : population.size], run.roulette.scores
    for metric in range(cell.metric_hooks):
        score_by_hook(run, cell.world_hooks + cell.fitness_hooks + metric, run.generation)
        if run.halted:
            return
        total = 0.0
        for i in range(len(counts)):
            total += counts[i] * scores[i]
        run.readings[METRIC.shares + cell.clusters + metric] = total / run.setting.population
