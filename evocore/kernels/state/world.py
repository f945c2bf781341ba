"""The beliefs and the test."""

import numpy as np
from numpy.typing import NDArray

from evocore.kernels.constants import METRIC
from evocore.kernels.layout import Struct, shape
from evocore.kernels.state.arrays import Floats, Indices, Ints, Words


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
