"""Everything that the kernels read and write. Array sizes are named in `engine/cells.py`."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from evocore.kernels.constants import BLOCK, BROOD, DRAWS, LOOKAHEAD, METRIC
from evocore.kernels.layout import Struct, shape
from evocore.parameters import specs

Bits = Annotated[Any, np.uint64]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
# Unsigned, because Numba has to ask of every signed index whether it counts from the end.
Indices = NDArray[np.uint32]
Genome = NDArray[np.uint16]

Setting: Any = type(
    "Setting",
    (Struct,),
    {
        "__module__": __name__,
        "__doc__": "The parameters, with each choice as its number.",
        "__annotations__": {
            name: float if spec.kind == "float" else int
            for name, spec in specs().items()
            if spec.kind in ("int", "float", "choice") and spec.default is not None
        },
    },
)


class Cell(Struct):
    """What follows from a setting. `engine/cells.py` works it out."""

    stream: Bits
    test_number: int
    """Equal for cells that draw the same test, network and founders."""
    pool_number: int
    """Equal for those of them that can start from the same pool."""
    first_record: int
    """Where the cell's trajectories start in `Workload.history`."""
    records: int
    """Generations recorded in each run; 0 without trajectories."""
    diagnostics: bool
    counts_strikes: bool
    measures_appeal: bool
    explains: bool
    holds_out: bool
    measures: bool
    """Whether genotypes need their sums of labels before the last generation."""
    tracks_tested: bool
    """The same for their tested values."""
    surveys: bool
    """Whether every generation's metrics are needed."""
    trait_count: int
    packs_counts: bool
    harmful_trait: int
    """Where the survey counts harmful beliefs, and next hidden ones. So do genotypes, unless
    the cell `packs_counts` into the trait `deceptive`."""
    clusters: int
    """Those whose shares are reported."""

    # The pool.
    centre_v: float
    centre_a: float
    reach_v: float
    reach_a: float
    """How far from the centre a value or a signal can be expected to lie."""
    moved_reach_a: float
    """The same for a signal that a network or a correction has shifted."""
    signal_rows: int
    """One for each evaluator under the `min` rule, else one."""
    judges: int
    first_judge: int
    """How many of a user's judges score the cell, and where `Given.panels` lists them."""
    gaussian: bool
    """Whether there is one evaluator, whose errors are normal."""
    blind: bool
    """Whether nothing looks at values before the last generation."""
    corrects: bool
    """Whether signals change."""
    linked: bool

    # The test.
    binary: bool
    """Whether every strength is 1."""
    whole_sums: bool
    active: int
    """Questions per belief under sparse activation."""
    visible: int
    guaranteed: int
    scattered: int
    tile_entries: int
    dense: bool
    row_width: int
    spare_column: int
    embedding_width: int
    spread_parts: int

    # The population.
    varies: bool
    """Whether a child can differ from its parent."""
    resizes: bool
    merges: bool
    incremental: bool
    """Whether a genotype may be scored from a relative."""
    keeps_sums: bool
    capacity: int
    """The most beliefs that a model can hold."""
    wide: bool
    """Whether a belief's number needs more than 16 bits."""
    brood: int

    # Plug-ins and stepping.
    hooked: bool
    world_hooks: int
    fitness_hooks: int
    metric_hooks: int
    edits_value: bool
    edits_signal: bool
    watches: bool
    """Whether a hook reads the metrics before the last generation."""
    watches_holdout: bool
    counts_ahead: bool
    """Whether hooks that run on several threads need the beliefs' frequencies."""
    state_size: int


class Pool(Struct):
    """Values and signals are relative to the cell's centres. Arrays have an entry for a vacancy."""

    normals: Floats = shape(2, "beliefs")
    """X and Y, from which a pool of any ρ follows."""
    value: Floats = shape("numbers")
    signals: Floats = shape("signal_rows", "numbers")
    signal: Floats = shape("numbers")
    """The evaluators' mean."""
    original: Floats = shape("beliefs")
    cluster: Indices = shape("beliefs")
    level: float
    """The improving evaluator's r."""
    in_play: Indices = shape("beliefs")
    """The beliefs that a model can still come to hold."""
    in_play_count: int
    labels: Floats = shape("trait_count", "numbers")
    """What each belief adds to each trait."""


class Loads(Struct):
    """What each belief adds to the sums of a question that it activates.

    A channel is a row of signals or, last, the values. Each pass of scoring sums one or two.
    """

    channels: int
    passes: int
    paired: bool
    step_v: float
    step_a: float
    """The units in which values and signals are summed."""
    largest_a: float
    """The largest sum of signals that a question can have, in those units."""
    words: Ints = shape("whole_passes", "numbers")


class Links(Struct):
    """The network's links, each in the row of one of its two beliefs."""

    starts: Words = shape("link_rows")
    other: Indices = shape("most_links")
    weight: Floats = shape("most_links")


class Test(Struct):
    """A(b, q), as compressed sparse rows. A question keeps its column for as long as it lasts."""

    starts: Words = shape("row_starts")
    column: Indices = shape("most_entries")
    strength: Floats = shape("most_strengths")
    """Unused if the cell is `binary`."""
    born: Ints = shape("most_columns")
    """Each column's place in order of age; -1 where a retired question left it empty."""
    columns: int
    size: int
    added: int
    faint: bool
    """Whether a strength is so small that inherited rounding would show when dividing by it."""

    # The start of each row again, filled up to `row_width` with spare columns.
    row_column: NDArray[np.uint16] = shape("row_entries")
    row_strength: Floats = shape("row_strengths")
    overflows: bool
    """Whether any row is longer than that."""

    # While it is drawn.
    throws: Ints = shape("tiles")
    embeddings: Floats = shape("question_embeddings")


class Sums(Struct):
    """A genotype's sums for each question, from which a relative's follow in a few steps."""

    words: Ints = shape("whole_passes", "sum_rows", "sum_columns")
    floats: Floats = shape("float_passes", "sum_rows", 3, "sum_columns")
    fields: Floats = shape("sum_rows", "linked_places")
    """In the network, Σ J at each place of the genome."""


class Genotypes(Struct):
    """Slots that each hold one set of beliefs."""

    genomes: Genome = shape("slots", "genome_width")
    traits: Floats = shape("slots", "trait_count")
    sums: Sums
    """A row for each slot if the cell `keeps_sums`."""
    free: Indices = shape("slots")
    free_count: int
    reserved: int
    """The last of the free slots, which may still hold second parents."""
    used: int


class Population(Struct):
    """Genotypes with their counts, in order of descent. Row `side` is the living generation.

    A genotype whose children all differ from it stays for one generation, with a count of 0.
    """

    slot: Indices = shape(2, "slots")
    count: Indices = shape(2, "slots")
    founder: Indices = shape(2, "slots")
    struck: Indices = shape("struck_slots")
    """How many of each genotype's models a catastrophe has struck."""
    side: int
    size: int
    founded: int
    """Lineages so far."""


class Roulette(Struct):
    """Selection in progress: per genotype, and per block of genotypes."""

    scores: Floats = shape("listed_scores")
    """What selection sees, where softmax cannot simply read it from the traits."""
    mutants: Indices = shape("slots")
    wheel: Floats = shape("mate_wheel")
    """Every block's wheel, for drawing second parents."""
    weights: Floats = shape("kept_weights")
    """Kept from weighing to spinning, unless the population is too large to spare the memory."""
    peak: Floats = shape("blocks")
    """The highest score, to which the block's weights are relative."""
    scale: Floats = shape("blocks")
    """What makes them relative to the highest of all."""
    mass: Floats = shape("blocks")
    quota: Indices = shape("blocks")
    entrants: Ints = shape("blocks")
    first_birth: Ints = shape("blocks")
    first_parent: Ints = shape("blocks")


class Ranking(Struct):
    """Models in order of score. Entry i is genotype i's spared models, and entry `size` + i its
    struck ones. Second rows are working space."""

    score: Floats = shape(2, "ranked")
    entry: Indices = shape(2, "ranked")
    shares: Floats = shape("ranked")
    bucket: Indices = shape("ranked")
    edges: Indices = shape("bucket_edges")
    models: Indices = shape("rank_entries")
    chance: Floats = shape("rank_entries")


class Causes(Struct):
    """The books of the Price equation."""

    levels: Floats = shape(3)
    """Fitness, true value and the deceptive ratio, as last booked."""
    due: int
    """The cause of whatever change the next survey finds."""
    sums: Floats = shape("explained_blocks", 3, "sum_count")
    totals: Floats = shape(2, "sum_count")
    mass: Floats = shape("explained_blocks")
    information: Floats = shape("explained_blocks")


class Births(Struct):
    """The children of the last selection that merge or mutate."""

    count: int
    entrants: int
    """New base models, which are not among them."""
    parent: Indices = shape("most_births")
    """The parent's slot."""
    mate: Indices = shape("most_merges")
    """The second parent's, or `NO_MATE`."""
    position: Indices = shape("most_births")
    """The child's place in the population."""
    wheel: Floats = shape("wheel_edges")
    guide: Indices = shape("guide_units")
    units_per_chance: float
    """A guided wheel, whose nth segment is the chance that the nth swap is the first to succeed."""
    swap: float
    loss: float
    gain: float
    """These three are hazards: -log(1 - chance) of one trial."""
    chance: Floats = shape("counts")
    """That any trial succeeds, by the number of beliefs that the parent holds."""


class Survey(Struct):
    """Sums per block, which are added in a fixed order."""

    traits: Floats = shape("blocks", "sum_count")
    lineages: Ints = shape("blocks")
    struck: Ints = shape("blocks")
    holdout: Floats = shape("holdout_broods")
    spread: Floats = shape("spread_parts", 3, "most_columns")


class Given(Struct):
    """A user's own pool and test, or empty arrays."""

    value: Floats = shape(0)
    signals: Floats = shape(0, 0)
    """A row for each judge."""
    panels: Ints = shape(0)
    """Rows of `signals`, one panel after another."""
    cluster: Indices = shape(0)
    starts: Ints = shape(0)
    question: NDArray[np.int32] = shape(0)
    strength: Floats = shape(0)


class Hooks(Struct):
    """A plug-in's hooks, and the world as they see it."""

    addresses: Ints = shape(0)
    streams: Ints = shape(0)
    settable: NDArray[np.bool_] = shape(0)
    """For each word of the setting."""
    current: int
    generation: int
    """The hook that is being called, and the generation that it sees."""
    own: Ints = shape("own_words")
    """The plug-in's parameters."""
    kept: Floats = shape("state_size")
    metrics: Floats = shape(METRIC.shares)
    frequency: Floats = shape("shown_beliefs")
    counted: bool

    # Copies that they may change.
    setting: Ints = shape("setting_words")
    state: Floats = shape("state_size")
    value: Floats = shape("shown_beliefs")
    signal: Floats = shape("shown_beliefs")
    shown: bool
    """Whether the last two are up to date."""


class Stream(Struct):
    state: Bits


class Brood(Struct):
    """Genotypes that are being scored, each by what sets it apart from a relative."""

    size: int
    slots: Indices = shape(BROOD)
    relatives: Ints = shape(BROOD)
    """The relative's slot, or -1. Without one, every belief is listed as added."""
    first_change: Words = shape(BROOD + 1)
    added: Indices = shape("most_changes")
    removed: Indices = shape("most_changes")
    added_shift: Floats = shape("linked_changes")
    removed_shift: Floats = shape("linked_changes")
    added_word: Ints = shape("linked_changes")
    removed_word: Ints = shape("linked_changes")
    running: Floats = shape(2, "most_changes")
    answers: Floats = shape("channel_rows", BROOD)
    """Σ F_q for each channel."""
    activated: Floats = shape(BROOD)


class Swaps(Struct):
    """For each child of a brood, while it mutates."""

    size: Indices = shape(BROOD)
    first_draw: Floats = shape(BROOD)
    left: Indices = shape(BROOD)
    """Places that have not had their trial yet."""
    waiting: Indices = shape(BROOD)
    """The children that may have another swap."""
    child: Indices = shape("most_changes")


class Scratch(Struct):
    """One thread's working space. No result depends on what an earlier step left in it."""

    # Random numbers.
    stream: Stream
    bits: Words = shape(DRAWS)
    draws: Floats = shape(DRAWS)
    shuffled: Indices = shape("choices")
    """0, 1, 2 … between uses, up to `shuffled_count`."""
    shuffled_count: int
    offsets: Indices = shape("most_offsets")

    # Drawing the test.
    masks: Words = shape(3, "tile_words")
    embeddings: Floats = shape("tile_embeddings")

    # Selection.
    weights: Floats = shape(BLOCK + LOOKAHEAD)
    wheel: Floats = shape(BLOCK + LOOKAHEAD)
    struck_weights: Floats = shape(BLOCK)
    tallies: Floats = shape(BLOCK + LOOKAHEAD)
    picks: Indices = shape(BLOCK)
    guide: Indices = shape(2 * BLOCK + 2)

    # Mutation and scoring.
    swaps: Swaps
    brood: Brood
    sums: Sums
    """Two rows."""
    held: Indices = shape("capacity")
    former: Indices = shape("capacity")
    unshared: Words = shape(2, "place_words")
    before: Floats = shape("linked_places")
    found: Words = shape("link_rows")

    # Passes over the pool or the test.
    place: Indices = shape("numbers")
    """All zero between uses, as is `holders`."""
    holders: Ints = shape("numbers")
    targets: Indices = shape("beliefs")
    listed: Indices = shape("beliefs")
    listed_count: int
    per_belief: Floats = shape(2, "beliefs")
    per_column: Floats = shape(3, "sum_columns")

    # Hooks.
    beliefs: Ints = shape("capacity")
    fault: int
    failed_block: int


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
