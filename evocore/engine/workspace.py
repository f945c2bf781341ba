"""The memory of one run in flight: its size, filling it with parameters, and reading from it.

A workspace is a `Run` struct. Importing this module does not load the kernels.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from evocore.engine.cells import (
    count_records,
    derive_sizes,
    largest_sizes,
    recording_options,
    scratch_sizes,
)
from evocore.experiment.experiment import Cells, Experiment
from evocore.inputs.scales import scaled
from evocore.kernels.constants import ACTIVATION
from evocore.kernels.state import Run, Scratch, Setting, Test
from evocore.parameters import PARAMETERS


def thread_bytes(largest: dict[str, int]) -> int:
    """Size one thread's scratch space. `largest` holds the sizes of a batch's largest cell."""
    return Scratch.bytes_needed(scratch_sizes(largest))


def workspace_bytes(largest: dict[str, int]) -> int:
    """The size of a workspace that has one thread."""
    holdout = largest["holds_out"] * Test.bytes_needed(largest)
    return Run.bytes_needed(largest) + holdout + thread_bytes(largest)


def largest_workspace_bytes(experiment: Experiment) -> int:
    """The size of a workspace for the largest cell."""
    asked = recording_options(experiment)
    return max(
        workspace_bytes(largest_sizes(derive_sizes(Cells(p | asked))))
        for _, p in experiment.blocks()
    )


def output_bytes(experiment: Experiment) -> int:
    """The size of one run's rows, on average."""
    rows = 1.0
    if experiment.sampling.trajectories:
        every = experiment.sampling.record_every
        rows += float(np.mean(experiment.evaluate(lambda p: count_records(p.generations, every))))
    return int(8 * rows * (len(experiment.metrics) + 3))


def make_workspace(p: Cells, largest: dict[str, int], threads: int) -> Run:
    """Allocate a workspace with scratch space for each thread, and put the user's data in it."""
    run = Run(largest)
    run.scratch, run.threads = [Scratch(scratch_sizes(largest)) for _ in range(threads)], threads
    run.readings[:] = np.nan
    if largest["holds_out"]:
        run.holdout = [Test(largest)]
    if table := p.beliefs_file:
        run.given.value, run.given.signals = scaled(p).value, scaled(p).signals
        run.given.cluster, run.given.panels = table.cluster, judge_panels(p)[0]
    if matrix := p.activation_file:
        run.given.starts, run.given.question = matrix.starts, matrix.question
        run.given.strength = matrix.strength
    return run


def judge_panels(p: Cells) -> tuple[NDArray[np.int64], Any]:
    """Return the judges of these cells' panels in one list, and where each cell's panel starts."""
    if not p.beliefs_file:
        return np.zeros(0, np.int64), 0
    levels, places = np.unique(p.alignment_column, return_inverse=True)
    panels = [p.beliefs_file.members(level) for level in levels.tolist()]
    return np.concatenate(panels), np.cumsum([0, *map(len, panels)])[places]


def setting_words(p: Cells, count: int) -> NDArray[np.int64]:
    """Each cell's parameters as the words of a `Setting`, with choices as numbers."""
    numbers = Cells(p)
    for name, spec in PARAMETERS.items():
        if spec.choices:
            numbers[name] = sum(i * (p[name] == choice) for i, choice in enumerate(spec.choices))
    if p.activation_file:
        numbers["activation"] = ACTIVATION.given
    return as_words(Setting, numbers, count)


def plugin_words(p: Cells, count: int) -> NDArray[np.int64]:
    """Each cell's values of its plug-in's parameters, as 64-bit words."""
    defaults = p.plugin.defaults if p.plugin else {}
    words = np.zeros((count, len(defaults)), np.int64)
    for column, (name, default) in enumerate(defaults.items()):
        words.view(np.int64 if isinstance(default, int) else np.float64)[:, column] = p[name]
    return words


def as_words(struct: Any, values: Cells, count: int) -> NDArray[np.int64]:
    """Pack each cell's values into the 64-bit words of a struct whose members are all numbers."""
    columns = {name: values[name] for name in struct.members}
    table = np.zeros(count, _record(struct))
    table[:] = tuple(0 if isinstance(value, np.ndarray) else value for value in columns.values())
    for name, value in columns.items():
        if isinstance(value, np.ndarray):
            table[name] = value
    return table.view(np.int64).reshape(count, -1)


@cache
def _record(struct: Any) -> np.dtype[Any]:
    """The NumPy record type that has a struct's layout."""
    layout = {name: (member.dtype, 8 * member.word) for name, member in struct.members.items()}
    return np.dtype(
        {
            "names": list(layout),
            "formats": [dtype for dtype, _ in layout.values()],
            "offsets": [offset for _, offset in layout.values()],
            "itemsize": 8 * struct.length,
        }
    )


def read_genomes(run: Run, slots: NDArray[np.integer]) -> NDArray[np.int64]:
    """Read a row of belief numbers for each slot, with B in vacant places."""
    rows: NDArray[np.int64] = run.genotypes.genomes[slots].astype(np.int64)
    capacity = run.cell.capacity
    return rows[:, :capacity] | rows[:, capacity:] << 16 if run.cell.wide else rows


def read_sparse(run: Run, starts: Any, columns: Any, entries: Any, width: int) -> Any:
    """Copy the kernels' compressed rows, one for each belief, into a SciPy matrix."""
    starts = starts[: run.setting.beliefs + 1].astype(np.int64)
    parts = entries[: starts[-1]], columns[: starts[-1]].astype(np.int64), starts
    return sparse.csr_array(parts, shape=(run.setting.beliefs, width), copy=True)


def read_test(run: Run, test: Test) -> Any:
    """Read a test's sparse matrix A(b, q), with the oldest question first."""
    born = test.born[: test.columns]
    strengths = np.ones(len(test.column)) if run.cell.binary else test.strength
    matrix = read_sparse(run, test.starts, test.column, strengths, len(born))
    return matrix[:, np.argsort(born)[np.sum(born < 0) :]].sorted_indices()
