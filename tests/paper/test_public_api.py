"""The paper is written as a user's own study would be."""

import ast
from pathlib import Path

import pytest

import evocore
from test_imports import imported

SOURCES = sorted(Path(evocore.__file__).with_name("paper").glob("*.py"))


def internals(source):
    """The internal names of evocore that are imported, and the private attributes that are read."""
    nodes = ast.walk(ast.parse(source))
    private = [
        node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr[0] == "_"
    ]
    public = {f"evocore.{name}" for name in evocore.__all__}
    return private + [
        name
        for name in imported(source)
        if name.startswith(("evocore", "."))
        and not (name in public or name.startswith("evocore.paper."))
    ]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_the_paper_uses_only_public_names(path):
    assert internals(path.read_text()) == []


@pytest.mark.parametrize(
    "line",
    [
        "lazy from evocore.stats.summary import outcome",
        "from evocore import figures",
        "from evocore.result import Result",
        "from ..store import folder",
        "import evocore",
        "result._summaries()",
    ],
)
def test_each_way_round_the_rule_is_noticed(line):
    assert SOURCES and internals(line)
