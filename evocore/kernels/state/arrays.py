"""The types of the kernels' numbers and arrays."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Bits = Annotated[Any, np.uint64]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
# Unsigned, because Numba has to ask of every signed index whether it counts from the end.
Indices = NDArray[np.uint32]
Genome = NDArray[np.uint16]
