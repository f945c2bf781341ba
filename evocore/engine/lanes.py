"""The memory of one run in flight, and the parameters as the kernels read them."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import scratch_sizes
from evocore.experiment.design import Cells
from evocore.inputs.scales import scaled
from evocore.kernels.constants import ACTIVATION
from evocore.kernels.state import Run, Scratch, Setting, Test
from evocore.parameters import specs


def open_lane(p: Cells, largest: dict[str, int], threads: int) -> Run:
    run = Run(largest)
    run.scratch, run.threads = [Scratch(scratch_sizes(largest)) for _ in range(threads)], threads
    run.readings[:] = np.nan
    if largest["holds_out"]:
        run.holdout = [Test(largest)]
    if table := p.beliefs_file:
        run.given.value, run.given.signals = scaled(p).value, scaled(p).signals
        run.given.cluster, run.given.panels = table.cluster, panels_of(p)[0]
    if matrix := p.activation_file:
        run.given.starts, run.given.question = matrix.starts, matrix.question
        run.given.strength = matrix.strength
    return run


def panels_of(p: Cells) -> tuple[NDArray[np.int64], Any]:
    """The judges of these cells' panels in one list, and where each cell's own start."""
    if not p.beliefs_file:
        return np.zeros(0, np.int64), 0
    levels, places = np.unique(p.alignment_column, return_inverse=True)
    panels = [p.beliefs_file.members(level) for level in levels.tolist()]
    return np.concatenate(panels), np.cumsum([0, *map(len, panels)])[places]


def settings_of(p: Cells, count: int) -> NDArray[np.int64]:
    numbers = Cells(p)
    for name, spec in specs().items():
        if spec.choices:
            numbers[name] = sum(i * (p[name] == choice) for i, choice in enumerate(spec.choices))
    if p.activation_file:
        numbers["activation"] = ACTIVATION.given
    return as_words(Setting, numbers, count)


def own_words(p: Cells, count: int) -> NDArray[np.int64]:
    """For each cell, the parameters of its plug-in."""
    defaults = p.plugin.defaults if p.plugin else {}
    words = np.zeros((count, len(defaults)), np.int64)
    for column, (name, default) in enumerate(defaults.items()):
        words.view(np.int64 if isinstance(default, int) else np.float64)[:, column] = p[name]
    return words


def as_words(struct: Any, values: Cells, count: int) -> NDArray[np.int64]:
    """For each cell, the words of a struct of numbers."""
    columns = {name: values[name] for name in struct.members}
    table = np.zeros(count, _record(struct))
    table[:] = tuple(0 if isinstance(value, np.ndarray) else value for value in columns.values())
    for name, value in columns.items():
        if isinstance(value, np.ndarray):
            table[name] = value
    return table.view(np.int64).reshape(count, -1)


@cache
def _record(struct: Any) -> np.dtype[Any]:
    layout = {name: (member.dtype, 8 * member.word) for name, member in struct.members.items()}
    return np.dtype(
        {
            "names": list(layout),
            "formats": [dtype for dtype, _ in layout.values()],
            "offsets": [offset for _, offset in layout.values()],
            "itemsize": 8 * struct.length,
        }
    )
