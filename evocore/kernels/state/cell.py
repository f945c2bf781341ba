"""A run's parameters, and what follows from them."""

from typing import Any

from evocore.kernels.layout import Struct
from evocore.kernels.state.arrays import Bits
from evocore.parameters import PARAMETERS

Setting: Any = type(
    "Setting",
    (Struct,),
    {
        "__module__": __name__,
        "__doc__": "The parameters, with each choice as its number.",
        "__annotations__": {
            name: float if spec.kind == "float" else int
            for name, spec in PARAMETERS.items()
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
