"""Everything that the kernels read and write. Array sizes are named in `engine/cells.py`."""

from evocore.kernels.state.arrays import Bits, Floats, Genome, Indices, Ints, Words
from evocore.kernels.state.cell import Cell, Setting
from evocore.kernels.state.population import Genotypes, Ranking, Sums
from evocore.kernels.state.run import Run, Workload
from evocore.kernels.state.scratch import Brood, Scratch, Stream
from evocore.kernels.state.world import Links, Test

__all__ = [
    "Bits",
    "Brood",
    "Cell",
    "Floats",
    "Genome",
    "Genotypes",
    "Indices",
    "Ints",
    "Links",
    "Ranking",
    "Run",
    "Scratch",
    "Setting",
    "Stream",
    "Sums",
    "Test",
    "Words",
    "Workload",
]
