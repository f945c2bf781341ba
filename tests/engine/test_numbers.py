"""The engine's numbers are pinned. Whoever changes them must raise `NUMBERS`, so that a stored
result is never extended with rows from another engine."""

import hashlib

import pytest

import evocore
from evocore.engine import NUMBERS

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
SETTINGS = {
    "clonal": {},
    "independent": {"preset": "level4-correlation", "independent": True, "seed": 7},
    "combined": {"preset": "level4-combined", "diagnostics": True},
    "lists": {"preset": "level3-both", "coverage": 0.9},
    "blocks": {"population": 20_000, "generations": 6, "mutation_rate": 0.01, "beliefs": 70_000},
    "extensions": EVERYTHING,
    "heavy tails": EVERYTHING | {"noise_df": 3, "test_retire": "redundant"},
}
PINNED = {
    2: {
        "clonal": "d06091a968ec",
        "independent": "8aaa4e84dc54",
        "combined": "9adc3cadbf92",
        "lists": "36bc8ec665e1",
        "blocks": "d38b1bc2b856",
        "extensions": "f06934ee3fa1",
        "heavy tails": "224882516449",
    }
}


def digest(name):
    result = evocore.run(runs=3, **SETTINGS[name])
    columns = [*result.tables["runs"].values(), *result.tables["trajectories"].values()]
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()[:12]


@pytest.mark.parametrize("name", SETTINGS)
def test_rows_are_the_same_to_the_last_bit(name):
    assert digest(name) == PINNED[NUMBERS][name]
