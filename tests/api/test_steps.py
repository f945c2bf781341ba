"""The public kernels explain the arguments that they cannot use."""

import pandas as pd
import pytest

import evocore

POOL = pd.DataFrame({"name": ["a", "b"], "value": [0.0, 1.0], "alignment": [1.0, 0.0]})


@pytest.mark.parametrize(
    ("step", "arguments", "words"),
    [
        ("score", ([[0]], POOL, [[1], [1]]), "signal is a DataFrame"),
        ("score", ([[0]], evocore.read_beliefs(POOL), [[1], [1]]), "signal is a BeliefTable"),
        ("select", (POOL["name"], 1), "fitness is a Series"),
        ("mutate", ([[0]], POOL, 0.1), "number of beliefs"),
    ],
)
def test_a_table_in_place_of_numbers_is_explained(step, arguments, words):
    with pytest.raises(evocore.InputError, match=words):
        getattr(evocore, step)(*arguments)
