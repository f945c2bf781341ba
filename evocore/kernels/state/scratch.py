"""What one thread works in."""

from evocore.kernels.constants import BLOCK, BROOD, DRAWS, LOOKAHEAD
from evocore.kernels.layout import Struct, shape
from evocore.kernels.state.arrays import Bits, Floats, Indices, Ints, Words
from evocore.kernels.state.population import Sums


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
