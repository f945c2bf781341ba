"""The engine's kernels on plain arrays, which the caller has checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import sizes, work_out
from evocore.engine.inspection import read_genomes
from evocore.engine.lanes import as_words, open_lane, settings_of
from evocore.engine.threads import perform, within_a_run
from evocore.experiment.design import Cells
from evocore.kernels.activation import score_activations
from evocore.kernels.constants import TRAIT
from evocore.kernels.fitness import prepare_scoring, score_population
from evocore.kernels.founders import found_population
from evocore.kernels.mutation import mutate, set_hazards
from evocore.kernels.pool import draw_pool, put_all_in_play
from evocore.kernels.roulette import select
from evocore.kernels.state import Cell, Run

_UNRECORDED = dict.fromkeys(
    (
        "record_every",
        "diagnostics",
        "editable",
        "explain",
        "holdout",
        "reports_strikes",
        "reports_appeal",
    ),
    False,
)
_ALONE = dict.fromkeys(("stream", "test_number", "pool_number", "first_record", "first_judge"), 0)


def _population(p: Cells, threads: int, genomes: NDArray[np.integer] | None = None) -> Run:
    derived = work_out(Cells(_UNRECORDED | p))
    run = open_lane(p, sizes(derived), within_a_run(threads))
    run.setting.raw[:] = settings_of(p, 1)[0]
    run.cell.raw[:] = as_words(Cell, Cells(derived | _ALONE), 1)[0]
    if genomes is not None:
        models, size = genomes.shape
        run.genotypes.genomes[:models, :size] = genomes
        if run.cell.wide:
            run.genotypes.genomes[:models, size:] = genomes.astype(np.int64) >> 16
    run.founders_intact = True
    return run


def _call(run: Run, *kernels: Any) -> None:
    perform(lambda run: [kernel(run) for kernel in kernels], [[run]])


def fitness_of(p: Cells, genomes: NDArray[np.integer], threads: int) -> NDArray[np.float64]:
    run = _population(p, threads, genomes)
    _call(run, found_population, draw_pool, score_activations, put_all_in_play)
    _call(run, prepare_scoring, score_population)
    return np.array(run.genotypes.traits[: len(genomes), TRAIT.fitness])


def fitness_in(live: Run, p: Cells, genomes: NDArray[np.integer]) -> NDArray[np.float64]:
    """The F that any genomes would have now in a run of the setting `p`, which is left as it is.

    A row's beliefs come first, and B fills the rest. Sums are in double precision.
    """
    models, size = genomes.shape
    # Losses allow vacant places, and edits make room for sums of floats.
    own = {"population": models, "beliefs_per_model": size, "loss_rate": 0.5, "gain_rate": 0.0}
    run = _population(Cells(p | own | {"plugin": None, "editable": True}), 1, genomes)
    run.cell.dense, run.cell.row_width = live.cell.dense, live.cell.row_width
    run.cell.whole_sums = run.cell.keeps_sums = False
    run.setting.interaction_strength = live.setting.interaction_strength
    run.test.raw[:], run.up.raw[:] = live.test.raw, live.up.raw
    for name in ("value", "signal", "signals"):
        getattr(run.pool, name)[:] = getattr(live.pool, name)
    _call(run, found_population, put_all_in_play, prepare_scoring, score_population)
    return np.array(run.genotypes.traits[:models, TRAIT.fitness] + run.cell.centre_a)


def parents_of(p: Cells, fitness: NDArray[np.float64], key: int, threads: int) -> NDArray[np.int64]:
    """In order of parent."""
    run = _population(p, threads)
    run.key, run.genotypes.traits[:, TRAIT.fitness] = key, fitness
    _call(run, found_population, select)
    side, size = run.population.side, run.population.size
    parents = run.population.slot[side, :size].repeat(run.population.count[side, :size])
    return np.asarray(parents, np.int64)


def mutated(
    p: Cells, genomes: NDArray[np.integer], rng: np.random.Generator, threads: int
) -> NDArray[np.int64]:
    run, children = _population(p, threads, genomes), genomes.astype(np.int64)
    set_hazards(run)
    mutants = np.flatnonzero(rng.random(len(genomes)) < run.births.chance[-1])
    run.key, run.births.count = rng.integers(2**63 - 1), len(mutants)
    run.births.parent[: len(mutants)] = run.births.position[: len(mutants)] = mutants
    _call(run, found_population, mutate)
    children[mutants] = read_genomes(run, run.population.slot[0, mutants])
    return children
