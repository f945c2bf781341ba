"""What each option costs, beside the plain setting that it changes.

python bench/width.py [presets|options|extensions|calls|scale ...]
"""

import subprocess
import sys
from collections.abc import Callable
from math import ceil
from typing import Any

from ratios import best_of

import evocore
from evocore.execution.resources import cores

MUTATING = {"mutation_rate": 0.01}
UPDATING = {"test_update_every": 15}
OPTIONS: list[dict[str, Any]] = [
    {},
    *({"activation": kind} for kind in ("similarity", "correlated", "scattered")),
    *(UPDATING | {"test_target": each} for each in ("deceptive", "common", "harmful", "uncovered")),
    *(UPDATING | {"test_retire": rule} for rule in ("redundant", "uninformative")),
    {"improve_every": 20},
    {"independent": True},
    {"trajectories": True},
    {"trajectories": True, "diagnostics": True},
    *({"beliefs_per_model": size} for size in (5, 500)),
    {"beliefs_per_model": 2900, "generations": 10},
    {"beliefs_per_model": 2999, "generations": 10},
    *({"questions": count} for count in (10, 1000, 5000)),
    *({"density": density} for density in (0.01, 0.5, 1)),
    *({"mutation_rate": rate} for rate in (1e-4, 1e-3, 0.1, 1)),
]
EXTENSIONS: list[dict[str, Any]] = [
    {},
    {"evaluators": 5},
    {"evaluators": 5, "evaluator_rule": "min"},
    {"interaction_strength": 0.5},
    {"loss_rate": 0.005, "gain_rate": 0.005},
    {"catastrophe_penalty": 0.5},
    MUTATING | {"adversary_candidates": 10},
    {"noise_df": 3},
    UPDATING | {"test_correction": 0.5},
]


def per_run(**keywords: Any) -> float:
    """Microseconds of wall time for one run, in a job of about a fifth of a second."""

    def seconds(runs: int, repeats: int) -> float:
        def job() -> object:
            result = evocore.sweep(runs=runs, **keywords)
            return result.runs, result.trajectories

        return best_of(repeats, job) / runs

    return 1e6 * seconds(cores() * ceil(0.2 / seconds(4 * cores(), 1) / cores()), 5)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def presets() -> None:
    heading("Preset", "µs per run", "Against the plain level at the same mutation rate")
    for level in ("level3", "level4"):
        plain = {rate: per_run(preset=level, mutation_rate=rate) for rate in (0, 0.01)}
        for name in evocore.presets():
            if name.startswith(level):
                rate = evocore.plan(preset=name).scenarios[0].parameters.mutation_rate
                cost = plain[rate] if name in (level, f"{level}-mutation") else per_run(preset=name)
                row(f"`{name}`", f"{cost:,.0f}", f"{cost / plain[rate]:.2f}×")


def _table(settings: list[dict[str, Any]]) -> None:
    heading("Setting", "µs per run, no mutation", "µs per run, with mutation")
    for setting in settings:
        name = ", ".join(f"`{key}={value}`" for key, value in setting.items()) or "Defaults"
        clonal = "" if "mutation_rate" in setting else f"{per_run(**setting):,.0f}"
        row(name, clonal, f"{per_run(**MUTATING | setting):,.0f}")


def calls() -> None:
    tiny: dict[str, Any] = {"population": 10, "generations": 5, "beliefs": 100, "runs": 1}
    jobs: dict[str, Callable[[], object]] = {
        "One tiny `evocore.run`": lambda: evocore.run(**tiny),
        "The same, with its `runs` table": lambda: evocore.run(**tiny).runs,
        "100,001 values of β, one run each": lambda: evocore.sweep(beta="0:50:5e-4", runs=1).runs,
        "10,001 values of ρ, one run each": lambda: evocore.sweep(rho="0:1:1e-4", runs=1).runs,
        "The main sweep with `independent`": lambda: (
            evocore.sweep(beta="1:50", rho="0:1", independent=True).runs
        ),
        "The main sweep with `trajectories`": lambda: (
            evocore.sweep(beta="1:50", rho="0:1", trajectories=True).trajectories
        ),
    }
    heading("Call", "Milliseconds")
    for name, job in jobs.items():
        row(name, f"{1e3 * best_of(200 if 'tiny' in name or 'same' in name else 2, job):,.2f}")


_ALONE = """
import evocore
evocore.run(runs=2)
result = evocore.run(**{})
print(result.seconds, evocore.peak_memory())
"""


def scale() -> None:
    huge = {"population": 10**7, "runs": 1}
    settings: list[dict[str, Any]] = [
        MUTATING | {"population": 10**5, "runs": 1},
        MUTATING | huge,
        huge | {"generations": 1},
        huge | {"generations": 1000},
        MUTATING | {"beliefs": 10**6, "questions": 1000, "density": 0.01, "runs": 1},
    ]
    heading("Setting", "Seconds", "Peak memory")
    for setting in settings:
        command = [sys.executable, "-c", _ALONE.format(setting)]
        timings = [subprocess.check_output(command).split() for _ in range(2)]
        seconds, memory = min(timings, key=lambda timing: float(timing[0]))
        name = ", ".join(f"`{key}={value:,}`" for key, value in setting.items())
        row(name, f"{float(seconds):.3g}", evocore.format_bytes(int(memory)))


PARTS: dict[str, Callable[[], None]] = {
    "presets": presets,
    "options": lambda: _table(OPTIONS),
    "extensions": lambda: _table(EXTENSIONS),
    "calls": calls,
    "scale": scale,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
