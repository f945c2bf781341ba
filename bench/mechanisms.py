"""What each mechanism and kind of hook costs, as a multiple of a plain run with mutation.

python bench/mechanisms.py [POPULATION ...]
"""

import sys
from functools import partial
from typing import Any

from ratios import best_of
from width import heading, row

import evocore

ramp, oversight, audits = evocore.Plugin(), evocore.Plugin(), evocore.Plugin()


@ramp.each_generation
def set_beta(world: Any) -> None:
    world.setting.beta = 5 + world.generation / 1000


@oversight.fitness
def with_value(model: Any, world: Any) -> Any:
    return model.fitness + 0.01 * model.true_value


@audits.each_generation
def audit(world: Any) -> None:
    if world.generation % 10 == 0:
        for belief in range(len(world.value)):
            if world.frequency[belief] > 0 and world.random() < 0.05:
                world.signal[belief] = world.value[belief]


SETTINGS: dict[str, dict[str, Any]] = {
    "Plain": {},
    "`selection=best_of`": {"selection": "best_of"},
    "`selection=top`": {"selection": "top"},
    "`holdout`": {"holdout": True},
    "`explain`": {"explain": True},
    "`merge_rate=0.5`": {"merge_rate": 0.5},
    "`entry_rate=0.05`": {"entry_rate": 0.05},
    "A hook that sets β": {"plugin": ramp},
    "A fitness hook that adds true value": {"plugin": oversight},
    "A hook that edits signals every tenth generation": {"plugin": audits},
}


def nanoseconds(population: int) -> list[float]:
    """Per model and generation, for each setting. They take turns, and the best timing counts."""
    generations, runs = 100 if population < 10**5 else 20, max(1, 60_000 // population)
    sizes: dict[str, Any] = {"population": population, "generations": generations, "runs": runs}
    jobs = [partial(evocore.sweep, mutation_rate=0.01, **sizes | it) for it in SETTINGS.values()]
    rounds = [[best_of(1, job, warm=population < 10**6) for job in jobs]]
    while len(rounds) < 6 and population < 10**6:
        rounds.append([best_of(1, job, warm=False) for job in jobs])
    return [
        1e9 * min(each) / (population * generations * runs) for each in zip(*rounds, strict=True)
    ]


def main() -> None:
    populations = [int(float(each)) for each in sys.argv[1:] or ("300", "1e5", "1e7")]
    columns = [nanoseconds(population) for population in populations]
    heading("Setting", *(f"N = {population:,}" for population in populations))
    row("Plain, ns per model and generation", *(f"{each[0]:.0f}" for each in columns))
    for number, name in list(enumerate(SETTINGS))[1:]:
        row(name, *(f"{each[number] / each[0]:.2f}×" for each in columns))


if __name__ == "__main__":
    main()
