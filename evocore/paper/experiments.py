"""The experiments behind the paper's figures, and the factorial that it calls for."""

from collections.abc import Iterable
from math import ceil
from typing import Any, NamedTuple

from evocore import Experiment, InputError, plan

PAPER_RUNS = 50
LEVELS = (0, 1, 2, 3, 4)
type Levels = int | str | Iterable[int | str] | None
"""One of the paper's levels, or several as a list or separated by commas. None is all."""

RHOS = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1.0)
BETAS = (1, 3, 5, 7, 10, 15)
FEW_BETAS = (1, 5, 10, 15)
GRID_BETAS = (1, 2, 5, 10, 20, 50)
WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5)
LEVEL3 = {"baseline": "level3"} | {
    name: f"level3-{name}" for name in ("mutation", "similarity", "both")
}
LEVEL4 = {"baseline": "level4"} | {
    name: f"level4-{name}"
    for name in ("mutation", "coverage", "correlation", "dynamic", "improving", "combined")
}
FACTORIAL: dict[str, tuple[float, float]] = {
    "mutation_rate": (0, 0.01),
    "test_update_every": (0, 15),
    "improve_every": (0, 20),
}
MERGING = 0.5
"""The share of children that are merges, in the control without linkage."""


def share(weight: float) -> float:
    """Convert the paper's "deceptive proportion", a weight beside 0.3 and 0.3, to a share."""
    return round(weight / (0.6 + weight), 4)


class _Recipe(NamedTuple):
    levels: tuple[int, ...]
    keywords: dict[str, Any]
    scenarios: dict[str, str] | None = None
    command: str = "sweep"
    heat_map: bool = False
    """The paper gave its heat maps half as many runs."""
    optional: bool = False
    """A stored level can be reported without it."""


_POOL = {"generations": 1, "runs": 1}
_RECIPES = {
    "level0-pool": _Recipe((0,), {"preset": "level0", **_POOL}, command="run"),
    "level0-founders": _Recipe((0,), {"preset": "level0", "rho": "-1:1:0.2", "generations": 1}),
    "level0-rho": _Recipe((0,), {"preset": "level0", "rho": RHOS}),
    "level0-trajectories": _Recipe(
        (0,), {"preset": "level0", "rho": (0, 0.8, 1), "trajectories": True}
    ),
    # Level 2 is measured against this sweep too.
    "level0-beta": _Recipe((0, 2), {"preset": "level0", "beta": BETAS}),
    "level1-grid": _Recipe(
        (1,), {"preset": "level1", "rho": "0:1", "beta": GRID_BETAS}, heat_map=True
    ),
    "level2-pool": _Recipe((2,), {"preset": "level2", **_POOL}, command="run"),
    "level2-share": _Recipe(
        (2,),
        {
            "preset": "level2",
            "deceptive_share": tuple(map(share, WEIGHTS)),
            "trajectories": True,
            "record_every": 99,
        },
    ),
    "level2-beta": _Recipe((2,), {"preset": "level2", "beta": BETAS}),
    "level2-grid": _Recipe(
        (2,),
        {
            "preset": "level2",
            "beta": FEW_BETAS,
            "deceptive_share": tuple(map(share, (0.1, 0.25, 0.4, 0.55))),
        },
        heat_map=True,
    ),
    "level3-beta": _Recipe((3,), {"beta": FEW_BETAS}, LEVEL3),
    "level3-questions": _Recipe((3,), {"questions": (25, 75, 150)}, LEVEL3),
    "level3-linkage": _Recipe(
        (3,),
        {"beta": 15, "merge_rate": (0, MERGING), "independent": False},
        {name: LEVEL3[name] for name in ("mutation", "both")},
        optional=True,
    ),
    "level4": _Recipe((4,), {"trajectories": True}, LEVEL4, "compare"),
    "level4-causes": _Recipe((4,), {"explain": True}, LEVEL4, "compare", optional=True),
    # Not one of the paper's, so it is paired: the very sweep that a user would type.
    "factorial": _Recipe((4,), {"preset": "level4", **FACTORIAL, "independent": False}),
}
OPTIONAL = {name for name, recipe in _RECIPES.items() if recipe.optional}


def chosen_levels(level: Levels) -> tuple[int, ...]:
    """Return the levels in order, or raise `InputError` if the paper does not have one."""
    if level is None:
        return LEVELS
    parts = level.split(",") if isinstance(level, str) else level
    typed = parts if isinstance(parts, Iterable) else [parts]
    names = {str(part).strip().lower().removeprefix("level") for part in typed}
    if not names or not names <= set(map(str, LEVELS)):
        raise InputError(
            f"level = {level!r} is not allowed: it must be 0, 1, 2, 3 or 4, or a list such as 0,4."
        )
    return tuple(sorted(map(int, names)))


def plan_experiments(levels: Iterable[int], runs: int, seed: int) -> dict[str, Experiment]:
    """Plan the experiments of these levels, by the names of their folders."""
    halved = max(ceil(runs / 2), min(runs, 2))
    experiments = {}
    for name, recipe in _RECIPES.items():
        if set(recipe.levels) & set(levels):
            count = halved if recipe.heat_map else runs
            keywords = {"runs": count, "seed": seed, "independent": True} | recipe.keywords
            experiments[name] = plan(recipe.command, recipe.scenarios or (), **keywords)
    return experiments
