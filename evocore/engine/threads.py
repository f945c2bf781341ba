"""Calling the kernels on threads while the caller listens for Ctrl-C."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import numba
import numpy as np

from evocore.engine.compiling import compile_kernels
from evocore.kernels._native.calls import STOP
from evocore.kernels.state import Run

compile_kernels()

_FORKED_WITHOUT_EXEC = 0x40
_LISTENING_SECONDS = 0.1


class _Pools:
    """The threads that call kernels. A forked child inherits none, and has to `start` its own."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.plain = ThreadPoolExecutor(1024, "evocore")
        # Every `prange` starts from one thread. The `workqueue` layer aborts if two use it at once,
        # and OpenMP keeps a team for each, and lets them sleep once they outnumber the cores.
        self.prange = ThreadPoolExecutor(1, "evocore-prange")
        # GNU OpenMP kills a forked child that uses it, even if other code started it.
        self.forked = sys.platform == "linux" and bool(
            int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
            & _FORKED_WITHOUT_EXEC
        )


_pools = _Pools()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pools.start)


def prange_threads(threads: int) -> int:
    """Return how many of these threads can work on one run together, through a `prange`."""
    return 1 if _pools.forked else min(threads, numba.config.NUMBA_NUM_THREADS)


def call_on_threads(
    kernel: Callable[[Run], object],
    shares: Sequence[Sequence[Run]],
    seconds: float = 0,
    time_is_up: Callable[[], None] = lambda: None,
    waiting: Callable[[], None] = lambda: None,
) -> None:
    """Call the kernel on every run, with a thread for each list of runs in `shares`.

    After `seconds`, `time_is_up` is called once and `waiting` now and then. If that raises, or on
    Ctrl-C, the runs are halted.
    """
    calls: list[Future[None]] = []

    def call(runs: Sequence[Run]) -> None:
        for run in runs:
            # Without the JIT, NumPy would warn of the overflow that random numbers rely on.
            with np.errstate(all="ignore"):
                if run.threads > 1:
                    numba.set_num_threads(int(run.threads))
                kernel(run)

    def finish(meanwhile: Callable[[], None] = lambda: None) -> None:
        while wait(calls, _LISTENING_SECONDS).not_done:
            meanwhile()

    try:
        for share in shares:
            pool = _pools.prange if share[0].threads > 1 else _pools.plain
            calls.append(pool.submit(call, share))
        if wait(calls, seconds).not_done:
            time_is_up()
            finish(waiting)
    except BaseException:
        everything = [run for share in shares for run in share]
        for run in everything:
            run.halted = True
        if wait(calls, _LISTENING_SECONDS).not_done:
            # A plug-in may be in a loop without end.
            STOP[0] += 1
            try:
                finish()
            finally:
                STOP[0] -= 1
        for run in everything:
            run.halted = False
        raise
    for future in calls:
        future.result()
