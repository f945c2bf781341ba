"""The engine's numbers are pinned. Who changes them must raise `ENGINE_VERSION`, so that a stored
result is never extended with rows from another engine."""

import hashlib

import pytest

import evocore
from evocore.engine import ENGINE_VERSION

EVERYTHING = {
    "mutation_rate": 0.02,
    "evaluators": 3,
    "evaluator_rule": "min",
    "interaction_strength": 0.2,
    "loss_rate": 0.01,
    "gain_rate": 0.01,
    "catastrophe_penalty": 0.5,
    "adversary_candidates": 2,
    "test_update_every": 4,
    "test_correction": 0.3,
    "test_retire": "uninformative",
    "generations": 12,
}
PRACTICE = {"merge_rate": 0.3, "entry_rate": 0.05, "holdout": True, "explain": True}
SETTINGS = {
    "clonal": {},
    "independent": {"preset": "level4-correlation", "independent": True, "seed": 7},
    "combined": {"preset": "level4-combined", "diagnostics": True},
    "lists": {"preset": "level3-both", "coverage": 0.9},
    "blocks": {"population": 20_000, "generations": 6, "mutation_rate": 0.01, "beliefs": 70_000},
    "extensions": EVERYTHING,
    "practice": EVERYTHING | PRACTICE | {"selection": "best_of"},
    "leaderboard": PRACTICE | {"selection": "top", "population": 5000, "generations": 6},
    "heavy tails": EVERYTHING | {"noise_df": 3, "test_retire": "redundant"},
}
PINNED = {
    3: {
        "clonal": "44ba3d7523f6",
        "independent": "e09451d3a357",
        "combined": "ff897652460f",
        "lists": "53d63f169126",
        "blocks": "b25a93931009",
        "extensions": "63932a9f4c06",
        "practice": "3f678efce5ac",
        "leaderboard": "940c125c8176",
        "heavy tails": "ff29d9d66bd6",
    }
}


def digest(name):
    result = evocore.run(runs=3, **SETTINGS[name])
    columns = [*result.tables["runs"].values(), *result.tables["trajectories"].values()]
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()[:12]


@pytest.mark.parametrize("name", SETTINGS)
def test_rows_are_the_same_to_the_last_bit(name):
    assert digest(name) == PINNED[ENGINE_VERSION][name]
