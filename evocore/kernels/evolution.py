"""The generation loop, and the world that it starts from."""

from math import nan

from evocore.kernels._native.instructions import claim, copy
from evocore.kernels.activation import score_activations
from evocore.kernels.blocks import blocks_for
from evocore.kernels.causes import book_survey, open_books
from evocore.kernels.chances import rank_chances
from evocore.kernels.constants import METRIC, SELECTION, STEP
from evocore.kernels.fitness import prepare_pool, prepare_scoring, score_population
from evocore.kernels.founders import found_population
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.holdout import read_holdout
from evocore.kernels.hooks import edit_world, read_hooks, score_by_hook
from evocore.kernels.jit import inline, njit
from evocore.kernels.mutation import mutate, set_hazards
from evocore.kernels.network import draw_network
from evocore.kernels.pool import draw_pool, improve_evaluator, in_play, revalue
from evocore.kernels.readings import read_end, read_fixation, read_population, read_world
from evocore.kernels.recording import is_recorded, record_end, record_generations
from evocore.kernels.rng import derive
from evocore.kernels.roulette import select
from evocore.kernels.state import Ints, Run, Workload
from evocore.kernels.survey import count_holders, survey_population
from evocore.kernels.updates import update_test

_REFRESH = 256
"""Generations between fresh scorings, so that inherited rounding cannot build up."""


@inline
def _is_due(generation: int, every: int) -> bool:
    return every > 0 and generation % every == 0


@inline
def _cells_of(workload: Workload, task: int) -> Ints:
    group = task % (len(workload.groups) - 1)
    return workload.order[workload.groups[group] : workload.groups[group + 1]]


@njit
def _enter_cell(workload: Workload, run: Run, number: int) -> None:
    copy(workload.settings[number], run.setting.raw)
    copy(workload.own[number], run.hooks.own)
    copy(workload.cells[number], run.cell.raw)
    for cluster in range(len(run.mixture)):
        copy(workload.mixtures[number, cluster], run.mixture[cluster])


@njit
def _begin(workload: Workload, run: Run) -> None:
    """Set a run up, keeping whatever the last one drew that this one would draw again."""
    cell, test_number, pool_number = run.cell, run.cell.test_number, run.cell.pool_number
    _enter_cell(workload, run, _cells_of(workload, run.task)[0])
    run.replicate = run.task // (len(workload.groups) - 1)
    key = derive(
        derive(derive(workload.seed, 0), cell.stream), workload.first_replicate + run.replicate
    )
    if key != run.key or cell.test_number != test_number:
        run.test_intact = run.holdout_intact = run.founders_intact = run.pool_intact = False
    run.key, run.generation, run.measuring, run.ending = key, 0, cell.measures, False
    run.pool.level = run.setting.rho
    run.readings[METRIC.fixation_generation] = run.readings[METRIC.test_full_generation] = nan
    run.hooks.kept[:], run.hooks.counted = 0, False
    open_books(run)
    if cell.varies:
        set_hazards(run)
    if not run.pool_intact or cell.pool_number != pool_number:
        draw_pool(run)
    if not run.test_intact:
        run.scored = False
        score_activations(run)
        if cell.linked:
            draw_network(run)
        run.test_intact = not run.halted
    found_population(run)
    run.scored &= run.founders_intact
    run.founders_intact = not (cell.varies or run.halted)


@inline
def _next_change(run: Run) -> int:
    """The next generation that can differ from this one, or the last."""
    setting, later = run.setting, run.generation + 1
    if run.population.size > 1 or run.cell.varies or run.cell.counts_strikes or run.cell.hooked:
        return later
    change: int = setting.generations - 1
    for every in (setting.test_update_every, setting.improve_every):
        if every:
            change = min(change, blocks_for(later, every) * every)
    return change


@inline
def _play_with_held(run: Run) -> None:
    population, pool = run.population, run.pool
    if population.size > 1:
        pool.in_play_count = count_holders(run, pool.in_play)
        return
    genome = run.genotypes.genomes[population.slot[population.side, 0]]
    pool.in_play_count = len(unpack(form_of(run), genome, pool.in_play))
    run.holders.fill(0)
    for belief in in_play(run):
        run.holders[belief] = run.setting.population


@njit
def _score(run: Run, afresh: bool) -> None:
    """Catch up with any change of the world. The genotypes can wait, unless `afresh`."""
    prepare_pool(run)
    read_world(run)
    if afresh:
        score_population(run)
        run.scored = not run.halted


@njit
def _observe(run: Run, recorded: bool) -> None:
    """Take the readings of a generation that has been scored."""
    survey_population(run)
    read_population(run)
    book_survey(run)
    if run.cell.hooked:
        copy(run.readings[: METRIC.shares], run.hooks.metrics)
        if recorded:
            read_hooks(run)


@njit
def _finish(workload: Workload, run: Run) -> None:
    """Measure the last generation, for each of the cells that have shared this evolution."""
    _play_with_held(run)
    run.measuring = run.ending = True
    step_v = run.loads.step_v
    for place, number in enumerate(_cells_of(workload, run.task)):
        if run.cell.blind:
            _enter_cell(workload, run, number)
            revalue(run)
        prepare_scoring(run)
        score_population(run)
        if run.cell.holds_out and place == 0:
            read_holdout(run)
        run.labelled = False
        if not run.halted:
            _observe(run, True)
        if run.halted:
            run.scored = False
            return
        read_end(run)
        record_generations(workload, run, run.setting.generations)
        record_end(workload, run, number)
    # Survivors among founders that are used again must not be in other units than the rest.
    run.scored &= not run.cell.tracks_tested or run.loads.step_v == step_v


@inline
def _select(run: Run) -> bool:
    """False if halted."""
    if run.cell.fitness_hooks:
        score_by_hook(run, run.cell.world_hooks, run.generation - 1)
        if run.halted:
            return False
    if run.setting.selection != SELECTION.softmax:
        rank_chances(run)
    select(run)
    run.hooks.counted = False
    return True


@inline
def _edit(run: Run) -> None:
    if run.cell.watches and run.generation == run.hooks.current == 0:
        # So that even the first hook finds metrics.
        _score(run, True)
        if run.cell.watches_holdout:
            read_holdout(run)
        if not run.halted:
            _observe(run, False)
            open_books(run)
    edit_world(run)


@inline
def _record(workload: Workload, run: Run, later: int) -> None:
    """Do what a scored generation needs before the next, which is `later`."""
    cell, recorded = run.cell, is_recorded(workload, run, later)
    if cell.watches_holdout or (recorded and cell.holds_out):
        read_holdout(run)
    if run.halted:
        return
    if recorded or cell.surveys:
        _observe(run, recorded)
    elif cell.counts_strikes:
        survey_population(run)
    if recorded:
        record_generations(workload, run, later)


@njit
def evolve(workload: Workload, run: Run) -> None:
    """Go through the run's generations. A paused job stops after one, and a halted run at once."""
    setting, cell = run.setting, run.cell
    while not run.halted:
        generation, last = run.generation, run.generation == setting.generations - 1
        refreshes = cell.varies and (last or _is_due(generation, _REFRESH))
        if run.step == STEP.select:
            if not _select(run):
                return
            run.scored &= cell.explains or not refreshes
            run.step = STEP.mutate if cell.varies else STEP.change
        if run.step == STEP.mutate:
            if not mutate(run):
                return
            run.step = STEP.change
        if run.step == STEP.change:
            if _is_due(generation, setting.test_update_every):
                update_test(run)
            if generation > 0 and _is_due(generation, setting.improve_every):
                improve_evaluator(run)
            run.step, run.hooks.current = STEP.edit, 0
        if run.step == STEP.edit:
            if cell.world_hooks:
                _edit(run)
                if run.halted:
                    return
            if cell.explains and generation > 0 and not run.scored:
                # The children's traits are still those from before the change.
                survey_population(run)
                book_survey(run)
            run.scored &= not refreshes
            run.step = STEP.score
        read_fixation(run)
        if not run.scored:
            _score(run, not last)
        later = generation + 1 if last or workload.stepwise else _next_change(run)
        if last:
            _finish(workload, run)
        else:
            _record(workload, run, later)
        if run.halted:
            return
        run.generation, run.step = later, STEP.begin if last else STEP.select
        run.task += last
        if last or workload.pause:
            return


@njit
def work(workload: Workload, run: Run) -> None:
    """Take tasks from the job and finish them, until there are none or it is paused."""
    while not run.halted:
        if run.task >= run.last_task:
            run.task = claim(workload.next_task, workload.chunk)
            run.last_task = min(
                run.task + workload.chunk, (len(workload.groups) - 1) * workload.replicates
            )
            if run.task >= run.last_task:
                return
        if run.step == STEP.begin:
            _begin(workload, run)
            if not run.halted:
                run.step = STEP.change
        evolve(workload, run)
        if workload.pause:
            return
