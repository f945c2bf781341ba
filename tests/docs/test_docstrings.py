"""Each public function explains its arguments, and has an example that runs."""

import doctest
import inspect

import pytest

import evocore

PUBLIC = [getattr(evocore, name) for name in evocore.__all__]
FUNCTIONS = list(filter(inspect.isfunction, PUBLIC))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_is_documented(function):
    sections = set(function.__doc__.splitlines())
    assert {"Returns", "Examples"} <= sections
    assert "Parameters" in sections or not inspect.signature(function).parameters


EXAMPLES = [
    example
    for public in PUBLIC
    for example in doctest.DocTestFinder().find(public, extraglobs={"evocore": evocore})
    if example.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_gives_what_it_shows(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed
