"""What a hook is given, and the code that calls it.

`plugins/compiling.py` makes a copy of a caller for each hook, compiled or not, in which the names
in capitals stand for that hook's own.
"""

from typing import Any, NamedTuple

from evocore.kernels._native.calls import must_stop, read_only
from evocore.kernels.blocks import bounds
from evocore.kernels.constants import BLOCK, TRAIT
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.hooks import count_frequencies
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import uniform
from evocore.kernels.state import Floats, Run, Scratch
from evocore.kernels.totals import counts_in
from evocore.kernels.variates import fill_normal

HOOK: Any = None
CALLER: Any = None
ON_WORLD: Any = None
ACCESS: Any = None
SETTING: Any = None
METRICS: Any = None
READS_BELIEFS = False


class Model(NamedTuple):
    beliefs: Any
    fitness: float
    tested_value: float
    true_value: float
    deceptive_ratio: float


class World(NamedTuple):
    generation: int
    setting: Any
    metrics: Any
    value: Floats
    signal: Floats
    state: Floats
    frequency_: Floats
    run_: Run
    scratch_: Scratch

    @property
    def frequency(self) -> Floats:
        return frequency(self)

    def random(self) -> float:
        return random(self)

    def normal(self) -> float:
        return normal(self)


@inline
def frequency(world: World) -> Floats:
    """Counting takes longer than a generation's scoring, so it waits until a hook asks."""
    if not world.run_.hooks.counted:
        count_frequencies(world.run_)
    return world.frequency_


@njit
def _uniform(scratch: Scratch) -> float:
    return uniform(scratch.stream)


@njit
def _normal(scratch: Scratch) -> float:
    fill_normal(scratch.stream, scratch.draws[:1])
    return float(scratch.draws[0])


@inline
def random(world: World) -> float:
    return _uniform(world.scratch_)


@inline
def normal(world: World) -> float:
    return _normal(world.scratch_)


def call_with_world(run: Run, scratch: Scratch, block: int) -> None:
    hooks, beliefs = run.hooks, run.setting.beliefs
    world = World(
        int(hooks.generation),
        hooks.setting.view(SETTING)[0],
        hooks.metrics.view(METRICS)[0],
        ACCESS(hooks.value[:beliefs]),
        ACCESS(hooks.signal[:beliefs]),
        ACCESS(hooks.state[: run.cell.state_size]),
        read_only(hooks.frequency[:beliefs]),
        run,
        scratch,
    )
    ON_WORLD(world, block)


@inline
def writable(floats: Floats) -> Floats:
    return floats


def call_once(world: World, block: int) -> None:
    HOOK(world)


def call_on_models(world: World, block: int) -> None:
    run, scratch, cell, population = (
        world.run_,
        world.scratch_,
        world.run_.cell,
        world.run_.population,
    )
    start, stop = bounds(block, BLOCK, population.size)
    slots = population.slot[population.side, start:stop]
    counts, scores = population.count[population.side, start:stop], run.roulette.scores[start:stop]
    form, genomes, traits = form_of(run), run.genotypes.genomes, run.genotypes.traits
    held: Any = scratch.beliefs
    for i in range(len(slots)):
        if must_stop():
            raise InterruptedError
        scores[i] = 0
        if counts[i]:
            slot = slots[i]
            size = traits[slot, TRAIT.held] if form.resizes else float(form.capacity)
            deceptive = traits[slot, TRAIT.deceptive]
            if cell.packs_counts:
                deceptive = counts_in(deceptive)[0]
            model = Model(
                unpack(form, genomes[slot], held) if READS_BELIEFS else held[:0],
                traits[slot, TRAIT.fitness] + cell.centre_a,
                traits[slot, TRAIT.tested] + cell.centre_v,
                traits[slot, TRAIT.utility] / size,
                deceptive / size,
            )
            # Numba has no float() of a bool.
            scores[i] = float(1.0 * HOOK(model, world))


def call_guarded(run: Run, scratch: Scratch, block: int) -> int:
    """1 if the hook has raised an exception."""
    try:
        CALLER(run, scratch, block)
    except Exception:
        return 1
    return 0
