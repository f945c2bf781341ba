"""The command that times this machine, on a ladder of populations and one of thread counts."""

import json
import subprocess
import sys
from os import PathLike
from typing import Any

import pandas as pd

from evocore.api.keywords import Numbers
from evocore.api.planning import plan
from evocore.errors import InputError, JobError
from evocore.execution.executor import load_kernels
from evocore.execution.progress import Progress, reporter
from evocore.execution.resources import estimate, usable_threads
from evocore.files import format_bytes
from evocore.results.benchmark import GENERATIONS, Benchmark, unused_folder

POPULATIONS = "log:100:1e7:6"
MUTATION_RATES = "0,0.01"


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
    most = usable_threads(threads)
    asked = plan("sweep", population=population, mutation_rate=mutation_rate)
    first = asked.scenarios[0].values
    sizes, rates = (
        sorted(asked.axes.get(key, [first[key]])) for key in ("population", "mutation_rate")
    )
    if out is not None:
        unused_folder(out)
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
    command = [sys.executable, "-P", "-m", "evocore.api.bench_rung", setting]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if ended.returncode:
        cause = (ended.stderr.strip() or f"exit status {ended.returncode}").splitlines()[-1]
        raise JobError(f"The timing of {rung['population']:,} models failed: {cause}")
    return json.loads(ended.stdout)
