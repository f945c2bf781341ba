"""This machine's throughput and memory, on a ladder of populations and one of thread counts."""

import json
import subprocess
import sys
from datetime import datetime
from math import ceil
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, Unpack

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, JobError, not_allowed
from evocore.files import atomic, format_bytes, user_path
from evocore.studies.analysis import Answer
from evocore.studies.keywords import Numbers
from evocore.studies.options import JobOptions, Out
from evocore.studies.run import run
from evocore.studies.study import plan, study
lazy from evocore.execution.executor import load_kernels
lazy from evocore.execution.progress import Progress, reporter
lazy from evocore.execution.resources import estimate, peak_memory, usable_threads
lazy from evocore.figures.canvas import Look, facets, png
lazy from evocore.figures.scaling import scaling

GENERATIONS = 20
SECONDS = 0.3
"""About how long a timing lasts. The best of three counts, unless one takes far longer."""


class Benchmark(Answer):
    """`table` has a row for each population, mutation rate and number of threads that was timed."""

    method = (
        f"Runs of {GENERATIONS} generations at the default parameters through evocore.run, "
        "each row in a fresh process with the kernels loaded. Peak memory is the whole "
        "process's, Python and its libraries included."
    )

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    def _shown_rows(self) -> pd.DataFrame:
        memory = self.table["peak_memory_bytes"].map(format_bytes)
        return self.table.drop(columns=["runs", "seconds", "peak_memory_bytes"]).assign(
            peak_memory=memory
        )

    def plot(self, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """Throughput and memory against population, and speed-up against threads."""
        return facets(scaling(self.table, self.method), ax, **look)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path:
        """Write bench.csv and scaling.png into a new or empty folder."""
        place = _unused_folder(folder)
        place.mkdir(parents=True, exist_ok=True)
        self.export(place / "bench.csv")
        if plot:
            with atomic(place / "scaling.png") as file:
                file.write(png(self.plot()))
        self.folder = place
        return place


def _unused_folder(folder: str | PathLike[str]) -> Path:
    place = user_path(folder)
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise not_allowed("out", str(folder), "it must be a new or empty folder.")
    return place


@study()
def bench(
    *,
    population: Numbers = "log:100:1e7:6",
    mutation_rate: Numbers = "0,0.01",
    threads: int | None = None,
    out: Out = None,
    plot: bool = True,
    progress: Progress | bool | None = None,
) -> Benchmark:
    """Measure throughput, memory and scaling on this machine.

    Every population that fits in memory is timed at every mutation rate, on all threads. The
    setting nearest to 100,000 models at the highest rate is also timed on fewer threads.

    Parameters
    ----------
    population : N
        Populations to time, as a list or range.
    mutation_rate : X
        Mutation rates to time, as a list or range.
    threads, out, plot, progress
        As for `run`, except that the folder must be new or empty, and gets its figure by default.

    Returns
    -------
    Benchmark
        The table of timings.

    Examples
    --------
    $ evocore bench --population 1e3,1e5

    >>> len(evocore.bench(population=100, mutation_rate=0, threads=1).table)
    1
    """
    most = usable_threads(threads)
    asked = plan("sweep", population=population, mutation_rate=mutation_rate)
    first = asked.scenarios[0].parameters
    sizes, rates = (
        sorted(asked.axes.get(key, [first[key]])) for key in ("population", "mutation_rate")
    )
    if folder := JobOptions(out=out).folder(Path(f"results/bench-{datetime.now():%Y%m%d-%H%M%S}")):
        _unused_folder(folder)
    with reporter(progress, "Timing", "settings") as watcher:
        rungs = [
            {"population": size, "mutation_rate": rate, "threads": most}
            for size in sizes
            for rate in rates
            if _fits(size, rate, watcher)
        ]
        if not rungs:
            raise InputError(f"population = {population} does not fit in this machine's memory.")
        middle = min(
            rungs, key=lambda rung: (-rung["mutation_rate"], abs(rung["population"] - 1e5))
        )
        rungs += [middle | {"threads": 2**power} for power in range((most - 1).bit_length())]
        load_kernels(watcher)
        rows = []
        for done, rung in enumerate(rungs):
            watcher.update(done, len(rungs))
            rows.append(rung | _measure(rung))
    table = pd.DataFrame(rows)
    table["runs_per_second"] = table["runs"] / table["seconds"]
    work = table["population"] * GENERATIONS
    table["model_generations_per_second"] = table["runs_per_second"] * work
    found = Benchmark(table)
    if folder:
        found.save(folder, plot=plot)
    return found


def _fits(population: int, mutation_rate: float, watcher: Progress) -> bool:
    need = estimate(plan("run", population=population, mutation_rate=mutation_rate, runs=1))
    if not need.fits:
        watcher.say(f"Leaving out {population:,} models, which need {format_bytes(need.memory)}.")
    return need.fits


def _measure(rung: dict[str, Any]) -> Any:
    """Time one setting in a process of its own, so that the peak memory is its alone."""
    setting = json.dumps(rung | {"generations": GENERATIONS})
    command = [sys.executable, "-P", "-m", __name__, setting]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if ended.returncode:
        cause = (ended.stderr.strip() or f"exit status {ended.returncode}").splitlines()[-1]
        raise JobError(f"The timing of {rung['population']:,} models failed: {cause}")
    return json.loads(ended.stdout)


def _time(threads: int, **parameters: Any) -> dict[str, float]:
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
    print(json.dumps(_time(**json.loads(sys.argv[1]))))
