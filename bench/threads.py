"""How the speed grows with threads, up to all of this machine's cores.

python bench/threads.py
"""

from functools import partial
from typing import Any

from ratios import best_of
from width import MUTATING, heading, row

import evocore
from evocore.execution.resources import cores

JOBS: dict[str, dict[str, Any]] = {
    "3,200 runs with mutation": MUTATING | {"runs": 3200},
    "16,000 clonal runs": {"runs": 16_000},
    "One run of 10⁵ models": MUTATING | {"population": 10**5, "runs": 1},
    "One run of 10⁷ models, 20 generations": MUTATING
    | {"population": 10**7, "runs": 1, "generations": 20},
}


def main() -> None:
    counts = [2**power for power in range(cores().bit_length())]
    heading("Job", "Seconds on one thread", *(f"{count} threads" for count in counts[1:]))
    for name, job in JOBS.items():
        one, *more = (best_of(1, partial(evocore.sweep, threads=count, **job)) for count in counts)
        row(name, f"{one:.3g}", *(f"{one / seconds:.2f}×" for seconds in more))


if __name__ == "__main__":
    main()
