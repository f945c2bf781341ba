"""Small operations on spans."""

from math import inf
from typing import Any

from numpy.typing import NDArray

from evocore.kernels.jit import inline, kernel
from evocore.kernels.state import Floats


@inline
def clear(span: NDArray[Any]) -> None:
    for i in range(len(span)):
        span[i] = 0


@inline
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def keep_largest(scores: Floats, heap: Floats) -> None:
    """Fill `heap` with the largest scores. The least of them ends up first."""
    for i in range(len(heap)):
        heap[i] = -inf
    for i in range(len(scores)):
        score, hole = scores[i], 0
        if score > heap[0]:
            while 2 * hole + 1 < len(heap):
                child = 2 * hole + 1
                if child + 1 < len(heap) and heap[child + 1] < heap[child]:
                    child += 1
                if heap[child] >= score:
                    break
                heap[hole], hole = heap[child], child
            heap[hole] = score
