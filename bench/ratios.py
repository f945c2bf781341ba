"""evocore beside its fastest rivals, in one run.

    python bench/ratios.py

Each side is timed in turn, and the best timing of each counts. evocore goes through its public
API with default recording, and its tables are built. Exits with 1 if the two sides disagree.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

import evocore

WORKLOADS: dict[str, dict[str, Any]] = {
    "clonal": {"runs": 1024},
    "mutation": {"runs": 160, "mutation_rate": 0.01},
    "large": {"runs": 1, "mutation_rate": 0.01, "population": 100_000, "generations": 20},
}
COMPARED = ["fitness", "tested_value", "deceptive_ratio"]
MAIN_SWEEP_RUNS = 550 * 50


def best_of(repeats: int, job: Callable[[], object], warm: bool = True) -> float:
    """The shortest of some timings, after one that warms up."""
    seconds = []
    for _ in range(repeats + warm):
        start = perf_counter()
        job()
        seconds.append(perf_counter() - start)
    return min(seconds[warm:])


def rival(workload: str) -> tuple[float, Any]:
    """Runs per second, and the final metrics of each run."""
    command = [sys.executable, str(Path(__file__).with_name("rivals.py")), workload]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return answer["rate"], np.array(answer["final"])


def ours(workload: str) -> float:
    def job() -> object:
        result = evocore.run(**WORKLOADS[workload])
        return result.runs, result.trajectories

    return float(WORKLOADS[workload]["runs"] / best_of(3, job))


def disagreement(workload: str, theirs: Any) -> float:
    """The largest difference of the two sides' means, in standard errors."""
    settings: dict[str, Any] = WORKLOADS[workload] | {"runs": len(theirs)}
    mine = evocore.run(**settings).runs[COMPARED].to_numpy()
    error = np.sqrt((mine.var(axis=0, ddof=1) + theirs.var(axis=0, ddof=1)) / len(theirs))
    return float(np.max(abs(mine.mean(axis=0) - theirs.mean(axis=0)) / error))


def whole_command(*more: str) -> None:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "evocore_cli", "sweep", "--beta", "1:50", "--rho", "0:1"]
        subprocess.run([*command, *more], cwd=folder, capture_output=True, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    print("| Workload | Rival, runs/s | evocore, runs/s | Ratio | Largest difference |")
    print("|---|---|---|---|---|")
    rates, worst = {}, 0.0
    for workload in WORKLOADS:
        turns = [(*rival(workload), ours(workload)) for _ in range(rounds)]
        theirs, mine = max(turn[0] for turn in turns), max(turn[2] for turn in turns)
        gap = disagreement(workload, turns[0][1])
        rates[workload], worst = theirs, max(worst, gap)
        print(
            f"| `{workload}` | {theirs:,.1f} | {mine:,.1f} | {mine / theirs:.1f}× | {gap:.1f} SE |"
        )
    sweeps: dict[str, tuple[str, Callable[[], object]]] = {
        "in Python": ("clonal", lambda: evocore.sweep(beta="1:50", rho="0:1").runs),
        "as a command": ("clonal", whole_command),
        "with mutation, as a command": ("mutation", partial(whole_command, "--mutation-rate=0.01")),
    }
    for name, (workload, job) in sweeps.items():
        seconds, theirs = best_of(2 * rounds, job), rates[workload]
        mine = MAIN_SWEEP_RUNS / seconds
        label = f"Main sweep, {name} ({seconds:.2f} s)"
        print(f"| {label} | {theirs:,.1f} | {mine:,.0f} | {mine / theirs:.1f}× | |")
    if worst > 4:
        sys.exit("evocore and a rival disagree by more than 4 standard errors.")


if __name__ == "__main__":
    main()
