"""Finding the largest few of many numbers."""

from math import inf

from evocore.kernels.jit import njit
from evocore.kernels.state import Floats


@njit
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
