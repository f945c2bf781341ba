"""Times one setting. It runs as a process of its own, so that the peak memory is its alone."""

import json
import sys
from math import ceil
from time import perf_counter
from typing import Any

from evocore.api.simulate import run
from evocore.execution.resources import peak_memory

SECONDS = 0.3
"""About how long a timing lasts. The best of three counts, unless one takes far longer."""


def measure(threads: int, **parameters: Any) -> dict[str, float]:
    def timed(runs: int) -> float:
        start = perf_counter()
        run(runs=runs, threads=threads, progress=False, **parameters)
        return perf_counter() - start

    run(runs=threads, threads=threads, progress=False)
    runs, seconds = 1, timed(1)
    if seconds < SECONDS / 4:
        runs = threads * ceil(SECONDS / timed(threads))
        runs = threads * ceil(runs * SECONDS / timed(runs) / threads)
    if seconds < 3 * SECONDS:
        seconds = min(timed(runs) for _ in range(3))
    return {"runs": runs, "seconds": seconds, "peak_memory_bytes": peak_memory()}


if __name__ == "__main__":
    print(json.dumps(measure(**json.loads(sys.argv[1]))))
