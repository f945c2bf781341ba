"""Pauses kernels at their deadlines. Starting a timer for each call would cost more than a tiny
job does, so one thread watches them all, and ends when it has been idle for a while."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evocore.kernels.layout import Memory

_TICK, _IDLE_TICKS = 0.02, 25


class _Watch:
    def __init__(self) -> None:
        self.deadlines: dict[Memory, float] = {}
        self.lock, self.awake = threading.Lock(), False

    def keep(self) -> None:
        idle = 0
        while True:
            time.sleep(_TICK)
            with self.lock:
                idle = 0 if self.deadlines else idle + 1
                if idle == _IDLE_TICKS:
                    self.awake = False
                    return
                for job, deadline in self.deadlines.items():
                    if time.monotonic() >= deadline:
                        job["pause"] = True


# A forked child has none of its parent's threads, so it gets a watch of its own.
_watches: dict[int, _Watch] = {}


@contextmanager
def pausing(job: Memory, seconds: float) -> Iterator[None]:
    """Within this, the job's `pause` is set once the seconds have passed."""
    job["pause"] = seconds <= 0
    watch = _watches.setdefault(os.getpid(), _Watch())
    try:
        with watch.lock:
            watch.deadlines[job] = time.monotonic() + seconds
            if not watch.awake:
                threading.Thread(target=watch.keep, name="evocore-watch", daemon=True).start()
                watch.awake = True
        yield
    finally:
        with watch.lock:
            watch.deadlines.pop(job, None)
