"""What a result folder or a Dask cluster adds to the time of a job.

    python bench/overhead.py disk
    python bench/overhead.py dask

Each job is sized to take about --seconds in memory, then timed both ways in alternating order.
"""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import evocore

# Each job, and the parameter that its time grows with.
JOBS: dict[str, tuple[dict[str, Any], str]] = {
    "sweep": ({"beta": "1:50", "rho": "0:1", "mutation_rate": 0.01, "runs": 2}, "runs"),
    "clonal-sweep": ({"beta": "1:50", "rho": "0:1", "runs": 200}, "runs"),
    "trajectories": ({"mutation_rate": 0.01, "trajectories": True, "runs": 500}, "runs"),
    "huge-run": (
        {"population": 10**6, "mutation_rate": 0.01, "runs": 1, "generations": 20},
        "generations",
    ),
}


def seconds_of(**keywords: Any) -> float:
    start = perf_counter()
    evocore.sweep(progress=False, **keywords)
    return perf_counter() - start


def stored(**keywords: Any) -> float:
    # Here, because the system's temporary folder may be in memory.
    with TemporaryDirectory(dir=Path.cwd()) as folder:
        return seconds_of(out=folder, **keywords)


def measure(name: str, other: Callable[..., float], seconds: float, repeats: int) -> None:
    job, knob = JOBS[name]
    other(**job)
    seconds_of(**job)
    job = job | {knob: max(1, round(job[knob] * seconds / seconds_of(**job)))}
    times: dict[Callable[..., float], list[float]] = {seconds_of: [], other: []}
    for repeat in range(repeats):
        for way in (other, seconds_of) if repeat % 2 else (seconds_of, other):
            times[way].append(way(**job))
    plain, loaded = map(median, times.values())
    print(
        f"{name} ({knob} = {job[knob]:,}): {plain:.1f} s in memory, {loaded:.1f} s, "
        f"overhead {loaded / plain - 1:+.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["disk", "dask"])
    parser.add_argument("--job", choices=JOBS, action="append", help="default: all; sweep for dask")
    parser.add_argument("--seconds", type=float, help="default: 15 for disk, 60 for dask")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    if options.kind == "disk":
        for name in options.job or JOBS:
            measure(name, stored, options.seconds or 15, options.repeats)
        return

    from distributed import LocalCluster

    with LocalCluster(
        n_workers=evocore.estimate(evocore.plan()).threads,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
    ) as cluster:

        def remote(**keywords: Any) -> float:
            return seconds_of(client=cluster.scheduler_address, **keywords)

        for name in options.job or ["sweep"]:
            measure(name, remote, options.seconds or 60, options.repeats)


if __name__ == "__main__":
    main()
