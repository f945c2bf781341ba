"""A ladder of populations, and a ladder of thread counts."""

import json
import subprocess
import sys
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from evocore.api import plan
from evocore.errors import InputError, JobError
from evocore.execution.budget import check_threads, estimate, usable_threads
from evocore.execution.local import load_kernels
from evocore.execution.machine import format_bytes
from evocore.execution.progress import Progress, reporter
from evocore.inputs.files import user_path
from evocore.keywords import Numbers
from evocore.results.analysis import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GENERATIONS = 20
POPULATIONS = "log:100:1e7:6"
MUTATION_RATES = "0,0.01"


@dataclass(eq=False, repr=False)
class Benchmark(Tabular):
    """`table` has a row for each population, mutation rate and number of threads that was timed."""

    table: pd.DataFrame

    @property
    def method(self) -> str:
        return (
            f"Runs of {GENERATIONS} generations at the default parameters through evocore.run, "
            "each row in a fresh process with the kernels loaded. Peak memory is the whole "
            "process's, Python and its libraries included."
        )

    def plot(self, *, ax: Any = None) -> "Figure":
        """Throughput and memory against population, and speed-up against threads."""
        from evocore.figures.scaling import scaling_plot

        return scaling_plot(self.table, self.method, ax)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path:
        """Write bench.csv and scaling.png into a new or empty folder."""
        place = _unused(folder)
        place.mkdir(parents=True, exist_ok=True)
        self.export(place / "bench.csv")
        if plot:
            from evocore.figures.canvas import save

            save(self.plot(), place / "scaling.png")
        return place


def _unused(folder: str | PathLike[str]) -> Path:
    place = user_path(folder)
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(f"out = {str(folder)!r} is not allowed: it must be a new or empty folder.")
    return place


def bench(
    *,
    population: Numbers = POPULATIONS,
    mutation_rate: Numbers = MUTATION_RATES,
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    plot: bool = True,
    progress: Progress | bool | None = None,
) -> Benchmark:
    """Measure throughput and peak memory on this machine.

    Every population that fits in memory is timed at every mutation rate, on all `threads`. The
    setting nearest to 100,000 models at the highest rate is also timed on fewer threads.
    """
    most = usable_threads(check_threads(threads))
    asked = plan("sweep", population=population, mutation_rate=mutation_rate)
    first = asked.scenarios[0].values
    sizes, rates = (
        sorted(asked.axes.get(key, [first[key]])) for key in ("population", "mutation_rate")
    )
    if out is not None:
        _unused(out)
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
            rungs, key=lambda each: (-each["mutation_rate"], abs(each["population"] - 1e5))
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
    if out is not None:
        found.save(out, plot=plot)
    return found


def _fits(population: int, mutation_rate: float, watcher: Progress) -> bool:
    need = estimate(plan("run", population=population, mutation_rate=mutation_rate, runs=1))
    if not need.fits:
        watcher.say(f"Leaving out {population:,} models, which need {format_bytes(need.memory)}.")
    return need.fits


def _measure(rung: dict[str, Any]) -> Any:
    setting = json.dumps(rung | {"generations": GENERATIONS})
    command = [sys.executable, "-P", "-m", "evocore.benchmark.rung", setting]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if ended.returncode:
        cause = (ended.stderr.strip() or f"exit status {ended.returncode}").splitlines()[-1]
        raise JobError(f"The timing of {rung['population']:,} models failed: {cause}")
    return json.loads(ended.stdout)
