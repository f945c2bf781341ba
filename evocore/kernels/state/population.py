"""The models, and their selection and births."""

from evocore.kernels.layout import Struct, shape
from evocore.kernels.state.arrays import Floats, Genome, Indices, Ints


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
