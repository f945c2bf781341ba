"""The generation loop, and the world that it starts from."""

from math import nan

from evocore.kernels.activation import draw_test
from evocore.kernels.blocks import blocks_for, bounds, each_block, genotype_blocks
from evocore.kernels.constants import BLOCK, METRIC
from evocore.kernels.genome import draw_founders
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.mutation import breed, set_hazards
from evocore.kernels.native.pointer import Pointer, at, claim, overwrite
from evocore.kernels.network import draw_network
from evocore.kernels.pool import draw_pool, improve_evaluator
from evocore.kernels.readings import read_population, read_world
from evocore.kernels.recording import record_end, record_generations
from evocore.kernels.rng import derive
from evocore.kernels.scoring import score_population
from evocore.kernels.selection import select
from evocore.kernels.state import Job, Run, Scratch
from evocore.kernels.survey import survey_population
from evocore.kernels.updates import update_test

_RUN = Pointer(Run)
_REFRESH = 256
"""Generations between fresh scorings where sums are floats, so that rounding cannot build up."""


@inline
def _is_due(generation: int, every: int) -> bool:
    return every > 0 and generation % every == 0


@kernel
def _next_change(run: Run) -> int:
    """The next generation that can differ from this one."""
    setting, later = run.setting, run.generation + 1
    if run.population.size > 1 or run.cell.varies or run.counts_strikes:
        return later
    change: int = setting.generations
    for every in (setting.test_update_every, setting.improve_every):
        if every:
            change = min(change, blocks_for(later, every) * every)
    return change


@stage
def evolve(job: Job, run: Run) -> None:
    """Go through the run's generations. When the job is paused, stop after the current one."""
    setting = run.setting
    while run.generation < setting.generations:
        generation = run.generation
        if generation > 0:
            select(run)
            if run.cell.varies:
                breed(run)
        if _is_due(generation, setting.test_update_every):
            update_test(run)
        if generation > 0 and _is_due(generation, setting.improve_every):
            improve_evaluator(run)
        drifting = run.cell.kept_bytes > 0 and (run.cell.link_rows > 0 or not run.cell.masked)
        if not run.scored or (drifting and _is_due(generation, _REFRESH)):
            score_population(run)
            read_world(job, run)
        survey_population(run)
        read_population(run)
        later = generation + 1 if job.stepwise else _next_change(run)
        if len(job.recorded):
            record_generations(job, run, later)
        run.generation = later
        if job.pause and later < setting.generations:
            return
    record_end(job, run)
    run.busy = False


@stage
def line_up_founders(run: Run, scratch: Scratch, block: int) -> None:
    population = run.population
    start, stop = bounds(block, BLOCK, population.size)
    slots, founders = population.slot[0][start:stop], population.founder[0][start:stop]
    for i in range(len(slots)):
        slots[i] = founders[i] = start + i
        population.count[0, start + i] = 1


@stage
def begin(job: Job, run: Run, task: int) -> None:
    """Set a run up, keeping whatever the last one drew that this one would draw again."""
    number, run.replicate = job.order[task % len(job.order)], task // len(job.order)
    cell, frame, world = run.cell, run.cell.frame, run.cell.world
    overwrite(run.setting, job.settings[number])
    overwrite(cell, job.cells[number])
    key = derive(derive(derive(job.seed, 0), cell.stream), job.first_replicate + run.replicate)
    same_frame = run.intact and key == run.key and cell.frame == frame
    run.key, run.number, run.generation, run.busy = key, number, 0, True
    run.counts_strikes, run.measures_appeal = job.counts_strikes, job.measures_appeal
    run.population.side, run.population.size = 0, run.setting.population
    run.genotypes.used, run.genotypes.free_count = run.setting.population, 0
    run.pool.level, run.readings[METRIC.fixation_generation] = run.setting.rho, nan
    set_hazards(run)
    each_block(run, line_up_founders, genotype_blocks(run))
    if not same_frame:
        draw_test(job, run)
        if cell.link_rows:
            draw_network(run)
        each_block(run, draw_founders, genotype_blocks(run))
    if not same_frame or cell.world != world:
        draw_pool(job, run)
    run.intact = not cell.varies


@stage
def work(job: Job, lane: int) -> None:
    """Take runs from the job and finish them, until there are none or it is paused."""
    run, tasks = at(_RUN, job.lanes[lane]), len(job.order) * job.replicates
    while True:
        if not run.busy:
            if run.next_task >= run.last_task:
                run.next_task = claim(job, "next_task", job.chunk)
                run.last_task = min(run.next_task + job.chunk, tasks)
            if run.next_task >= run.last_task:
                return
            begin(job, run, run.next_task)
            run.next_task += 1
        else:
            evolve(job, run)
        if job.pause:
            return
