"""Everything that the kernels read and write. Array sizes are named in `engine/cells.py`."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from evocore.kernels.constants import BLOCK, DRAWS, LITTER
from evocore.kernels.layout import Struct, shape
from evocore.parameters import specs

Bits = Annotated[Any, np.uint64]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.uint32]
Words = NDArray[np.uint64]
Levels = NDArray[np.int32]
Genome = NDArray[np.uint16]
Bytes = NDArray[np.uint8]

Setting: Any = type(
    "Setting",
    (Struct,),
    {
        "__module__": __name__,
        "__annotations__": {
            name: float if spec.kind == "float" else int
            for name, spec in specs().items()
            if spec.kind in ("int", "float", "choice") and spec.default is not None
        },
    },
)
"""The parameters, with each choice as its number."""


class Cell(Struct):
    """What follows from a setting. `engine/cells.py` works it out."""

    stream: Bits
    frame: int
    """Equal for cells whose tests and founders are the same."""
    world: int
    """Equal for cells whose pools are the same as well."""
    first_record: int
    """Where the cell's trajectories start in `Job.history`."""
    records: int
    """Generations recorded in each run."""

    # The pool.
    centre_v: float
    centre_a: float
    signal_rows: int
    """One for each evaluator under the `min` rule, else one."""
    pairs: int
    """Of channels, which are tallied two at a time: the value, and each row of signals."""
    trait_groups: int
    link_rows: int
    """0 without a network."""

    # The test.
    masked: bool
    active: int
    """Questions per belief under sparse activation."""
    visible: int
    guaranteed: int
    scattered: int
    most_words: int
    embedding_width: int
    spread_parts: int

    # The population.
    varies: bool
    """Whether a child can differ from its parent."""
    resizes: bool
    incremental: bool
    """Whether a genotype may be scored from a relative."""
    capacity: int
    """The most beliefs that a model can hold."""
    plane: int
    """That, rounded up to whole vectors."""
    genome_width: int
    pair_bytes: int
    sum_bytes: int
    """Of one genotype's per-question sums."""
    kept_bytes: int
    """Of all genotypes' sums; 0 if they are not kept."""


class Loads(Struct):
    """What each belief adds to the sums of a question that it activates.

    Channels are the value and then each signal, two to a pair.
    """

    levels: Levels = shape("pairs", "mask_rows", 2)
    amounts: Floats = shape("pairs", "list_rows", 4)


class Pool(Struct):
    """Values and signals are kept relative to the cell's centres."""

    value: Floats = shape("beliefs")
    signals: Floats = shape("signal_rows", "beliefs")
    signal: Floats = shape("beliefs")
    """The evaluators' mean."""
    original: Floats = shape("beliefs")
    cluster: Indices = shape("beliefs")
    traits: Floats = shape("trait_groups", "beliefs", 8)
    loads: Loads
    unit_v: float
    unit_a: float
    level: float
    """The improving evaluator's r."""


class Links(Struct):
    """The network's links, each in the row of one of its two beliefs."""

    starts: Ints = shape("link_rows")
    other: Indices = shape("most_links")
    weight: Floats = shape("most_links")


class Test(Struct):
    """A(b, q): a row of bits per belief if the cell is `masked`, else a list per belief."""

    masks: Words = shape("mask_rows", "most_words")
    starts: Ints = shape("list_rows")
    column: Indices = shape("most_entries")
    strength: Floats = shape("most_entries")
    born: Ints = shape("most_columns")
    """Each column's place in order of age; -1 where a retired question left it empty."""
    columns: int
    size: int
    added: int


class Genotypes(Struct):
    """Slots that each hold one set of beliefs."""

    genomes: Genome = shape("slots", "genome_width")
    traits: Floats = shape("trait_groups", "slots", 8)
    sums: Bytes = shape("kept_bytes")
    """Per-question sums, from which a mutant's follow in a few steps. Kept only if they fit."""
    fields: Floats = shape("kept_fields", "capacity")
    """The same for the network: Σ J at each place."""
    free: Indices = shape("slots")
    free_count: int
    used: int


class Population(Struct):
    """Genotypes with their counts, in order of founder. Row `side` is the living generation.

    A genotype whose children are all mutants stays for one generation, with a count of 0.
    """

    slot: Indices = shape(2, "slots")
    count: Indices = shape(2, "slots")
    founder: Indices = shape(2, "slots")
    side: int
    size: int


class Roulette(Struct):
    """Selection in progress: per genotype, per block of genotypes, and per mutant."""

    wheel: Floats = shape("slots")
    """Weights, cumulative within each block."""
    clones: Indices = shape("slots")
    mutants: Indices = shape("slots")
    order: Indices = shape("slots")
    """Within each block, the genotypes that have children and then the rest."""
    peak: Floats = shape("blocks")
    """The highest fitness, to which the block's weights are relative."""
    mass: Floats = shape("blocks")
    quota: Indices = shape("blocks")
    first_birth: Ints = shape("blocks")
    first_parent: Ints = shape("blocks")
    parent: Indices = shape("most_births")
    """The slot of each mutant's parent."""
    position: Indices = shape("most_births")
    """Each mutant's place in the population."""
    births: int


class Survey(Struct):
    """Sums per block, which are added in a fixed order."""

    traits: Floats = shape("blocks", "reading_count")
    lineages: Ints = shape("blocks")
    struck: Ints = shape("blocks")
    spread: Floats = shape("spread_parts", "most_columns", 3)


class Hazards(Struct):
    """-log(1 - chance) of each trial at a birth."""

    swap: float
    loss: float
    gain: float
    chance: float
    """That any trial succeeds."""


class Run(Struct):
    """One run in flight. It is reused for the next."""

    setting: Setting
    cell: Cell
    pool: Pool
    up: Links
    """From each belief to higher ones."""
    down: Links
    test: Test
    genotypes: Genotypes
    population: Population
    roulette: Roulette
    survey: Survey
    hazards: Hazards
    holders: Ints = shape("beliefs")
    """How many models hold each belief, as last counted."""
    readings: Floats = shape("reading_count")
    key: Bits
    generation: int
    """The next one to be scored."""
    labelled: bool
    """Whether the traits and loads of the beliefs are up to date."""
    scored: bool
    intact: bool
    """Whether the pool, the test and the founders are still as they were drawn."""
    counts_strikes: bool
    measures_appeal: bool
    busy: bool
    number: int
    """The cell's, within the job."""
    replicate: int
    next_task: int
    last_task: int
    """Of the runs that this lane has claimed."""
    crew: Ints = shape(0)
    """The address of a `Scratch` for each thread that works on this run."""
    stage: int
    """The address of the step whose blocks the threads are taking."""
    block_count: int
    next_block: int


class Stream(Struct):
    state: Bits


class Queue(Struct):
    """Activations that are waiting to be added to a genotype's sums."""

    column: Indices = shape(DRAWS)
    strength: Floats = shape(DRAWS)
    belief: Indices = shape(DRAWS)


class Scratch(Struct):
    """One thread's working space. Nothing in it outlives a step."""

    # Random numbers.
    stream: Stream
    bits: Words = shape(DRAWS)
    draws: Floats = shape(DRAWS)
    drawn: int
    first_ticks: Floats = shape(LITTER)

    # Drawing the test.
    tile: Words = shape(3, "tile_words")
    row_ends: Indices = shape("tile_entries")
    belief_embeddings: Floats = shape("tile_embeddings")
    question_embeddings: Floats = shape("embedded_questions", "embedding_width")

    # Selection.
    picks: Indices = shape(DRAWS)
    guide: Indices = shape(2 * BLOCK + 2)
    chances: Floats = shape(BLOCK)

    # The litter that is being scored.
    slots: Indices = shape(LITTER)
    relatives: Ints = shape(LITTER)
    added: Indices = shape("most_changes")
    removed: Indices = shape("most_changes")
    first_change: Ints = shape(LITTER + 1, 2)
    """Where each genotype's part of `added` and of `removed` starts."""
    totals: Floats = shape("pairs", LITTER, 16)
    activated: Ints = shape(LITTER)

    # One genotype.
    held: Indices = shape("plane")
    sums: Bytes = shape("sum_bytes")
    zeros: Bytes = shape("sum_bytes")
    queue: Queue

    # One genotype in the network.
    former: Indices = shape("plane")
    found: Ints = shape("link_rows")
    fields: Floats = shape("pairs", "capacity")
    shift: Floats = shape("capacity")
    loads: Loads

    # Passes over the pool or the test.
    place: Indices = shape("beliefs")
    """All zero between uses, as is `holders`."""
    holders: Ints = shape("beliefs")
    per_belief: Floats = shape(2, "beliefs")
    per_column: Floats = shape(3, "most_columns")
    column: Indices = shape("padded_columns")
    strength: Floats = shape("most_columns")


class Given(Struct):
    """A user's own pool and test, or empty arrays."""

    value: Floats = shape(0)
    signal: Floats = shape(0)
    cluster: Levels = shape(0)
    starts: Ints = shape(0)
    question: Levels = shape(0)
    strength: Floats = shape(0)


class Job(Struct):
    """A batch of runs: its input, its output, and how far it has got."""

    settings: Ints = shape(0, 0)
    cells: Ints = shape(0, 0)
    mixtures: Floats = shape(0, 0, 0)
    given: Given
    order: Ints = shape(0)
    """The cells, with those that share a world together."""
    seed: Bits
    first_replicate: int
    replicates: int
    record_every: int
    diagnostics: bool
    measures_appeal: bool
    counts_strikes: bool
    reported: Ints = shape(0)
    """The reading behind each column of `final`; -1 if this scenario has none."""
    recorded: Ints = shape(0)
    final: Floats = shape(0, 0)
    history: Floats = shape(0, 0)
    pool: Floats = shape(0, 0)
    lanes: Ints = shape(0)
    """The address of each `Run`."""
    chunk: int
    next_task: int
    pause: bool
    stepwise: bool
    """Visit even the generations in which nothing can change."""
