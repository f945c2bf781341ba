"""One run, and the batch that it belongs to."""

from evocore.kernels.layout import Struct, shape
from evocore.kernels.state.arrays import Bits, Floats, Ints
from evocore.kernels.state.cell import Cell, Setting
from evocore.kernels.state.population import (
    Births,
    Causes,
    Genotypes,
    Population,
    Ranking,
    Roulette,
    Survey,
)
from evocore.kernels.state.scratch import Scratch
from evocore.kernels.state.world import Given, Hooks, Links, Loads, Pool, Test


class Run(Struct):
    """One run in flight. It is reused for the next."""

    setting: Setting
    cell: Cell
    mixture: Floats = shape("mixture_rows", "cluster_fields")
    given: Given
    pool: Pool
    loads: Loads
    up: Links
    """From each belief to higher ones."""
    down: Links
    test: Test
    holdout: list[Test]
    """One, if the cell `holds_out`."""
    genotypes: Genotypes
    population: Population
    roulette: Roulette
    ranking: Ranking
    causes: Causes
    births: Births
    survey: Survey
    hooks: Hooks
    holders: Ints = shape("beliefs")
    """How many models hold each belief, as last counted."""
    readings: Floats = shape("reading_count")
    scratch: list[Scratch]
    """One for each thread that works on this run."""
    threads: int

    key: Bits
    generation: int
    step: int
    halted: bool
    """Set from outside. Long steps then return at once, and have to be done again."""
    measuring: bool
    """Whether genotypes get all their traits, and not only those that selection needs."""
    ending: bool
    holding_out: bool
    """Whether `test` and `holdout` have changed places."""
    labelled: bool
    """Whether the labels and loads of the beliefs are up to date."""
    scored: bool
    """Whether the living genotypes' traits are. A change of the world clears these two."""
    test_intact: bool
    holdout_intact: bool
    pool_intact: bool
    founders_intact: bool
    """These four say what is still as it was drawn, so that the lane's next run can keep it."""

    task: int
    last_task: int
    """The tasks that this lane has claimed and not finished."""
    replicate: int


class Workload(Struct):
    """A batch of runs: its input, its output, and how far it has got.

    A task is one replicate of a group of cells that share their whole evolution.
    """

    settings: Ints = shape(0, 0)
    own: Ints = shape(0, 0)
    """The parameters of a plug-in."""
    cells: Ints = shape(0, 0)
    mixtures: Floats = shape(0, 0, 0)
    order: Ints = shape(0)
    """The cells, with those that share most together."""
    groups: Ints = shape(0)
    """Where each group starts in `order`, and where the last ends."""
    seed: Bits
    first_replicate: int
    replicates: int
    record_every: int
    reported: Ints = shape(0)
    """The reading behind each column of `final`; -1 if this scenario has none."""
    recorded: Ints = shape(0)
    final: Floats = shape(0, 0)
    history: Floats = shape(0, 0)
    pool: Floats = shape(0, 0)
    next_task: Ints = shape(1)
    chunk: int
    """Tasks that a lane claims at a time."""
    pause: bool
    stepwise: bool
    """Visit even the generations in which nothing can change."""
