"""The public kernels explain the arguments that they cannot use."""

import doctest

import numpy as np
import pandas as pd
import pytest

import evocore

MASKED = np.ma.array([0, 1], mask=[False, True])
POOL = pd.DataFrame({"name": ["a", "b"], "value": [0.0, 1.0], "alignment": [1.0, 0.0]})


@pytest.mark.parametrize(
    ("step", "arguments", "words"),
    [
        ("score", ([[0]], POOL, [[1], [1]]), "signal is a DataFrame"),
        ("score", ([[0]], evocore.read_beliefs(POOL), [[1], [1]]), "signal is a BeliefTable"),
        ("select", (POOL["name"], 1), "fitness is a Series"),
        ("mutate", ([[0]], POOL, 0.1), "number of beliefs"),
        ("score", ([[0]], [1.0], None), "activation is None"),
        ("score", ([[0]], None, [[1]]), "signal is None"),
        ("score", ([[0]], [1.0, 2.0], [[1]]), "one for each of the 2 beliefs"),
        ("score", ([[0]], MASKED, [[1], [1]]), "signal has masked entries"),
        ("score", ([[0]], [1.0, 2.0], MASKED[:, None]), "activation has masked entries"),
        ("select", ([1.0, 2.0], None), "beta = None is not allowed"),
        ("select", ([1.0, 2.0], [1, 2]), "beta"),
        ("select", (MASKED, 1), "fitness has masked entries"),
        ("mutate", ([[0]], 2, None), "mutation_rate = None is not allowed"),
        ("mutate", (MASKED[None], 2, 0.1), "genomes has masked entries"),
    ],
)
def test_what_cannot_be_used_is_explained(step, arguments, words):
    with pytest.raises(evocore.InputError, match=words):
        getattr(evocore, step)(*arguments)


@pytest.mark.parametrize("name", ["score", "select", "mutate", "estimate", "Simulation", "trace"])
def test_the_example_in_a_docstring_is_right(name):
    finder, runner = doctest.DocTestFinder(recurse=False), doctest.DocTestRunner()
    (example,) = finder.find(getattr(evocore, name), globs={"evocore": evocore})
    failed, attempted = runner.run(example)
    assert attempted and not failed
