"""Loading the kernels, and calling them safely on Numba's threads."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba

from evocore.kernels import cache

with cache.guarded():
    from evocore.kernels import evolution as evolution

# The `workqueue` threading layer aborts the process if two Python threads use it at once.
_pool = threading.Lock()
_owner = os.getpid()


def usable(threads: int) -> int:
    """At most Numba's pool. A forked child gets one thread, as OpenMP would kill it for more."""
    return min(threads, numba.config.NUMBA_NUM_THREADS) if os.getpid() == _owner else 1


@contextmanager
def using(threads: int) -> Iterator[None]:
    if threads == 1:
        yield
        return
    with _pool:
        before = numba.get_num_threads()
        numba.set_num_threads(threads)
        try:
            yield
        finally:
            numba.set_num_threads(before)
