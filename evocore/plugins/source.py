"""A plug-in as one self-contained text, whose hooks and parameters are read without running it."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evocore.inputs.data import Data

KINDS = ("each_generation", "fitness", "metric")


class Hook(NamedTuple):
    """What the text says about one hook."""

    kind: str
    name: str
    help: str
    reads: frozenset[str]
    """The attributes that the hook or its helpers name. The engine prepares only these."""
    sets: Mapping[str, tuple[str, int]]
    """The attributes that they assign, and where, as arguments for `PluginSource.place`."""


class Place(NamedTuple):
    """Where the user wrote a function's `def`."""

    file: str
    line: int


@dataclass(frozen=True)
class PluginSource(Data):
    """The module that `gathering` wrote. Two sources are equal when their texts are."""

    text: str = field(compare=False, repr=False)
    origins: Mapping[str, Place] | None = field(default=None, compare=False, repr=False)
    """Where each function was written. None for a text read from a result, which never runs."""
    debug: bool = field(default=False, compare=False)
    """Whether its hooks run as plain Python."""

    def _contents(self) -> tuple[str]:
        return (self.text,)

    @property
    def copy_name(self) -> str:
        return f"plugin-{self.digest[:12]}.py"

    @cached_property
    def defaults(self) -> dict[str, float]:
        """The plug-in's parameters, with their default values."""
        (call,) = (
            node.value
            for node in ast.parse(self.text).body
            if is_declaration(node) and isinstance(node, ast.Assign)
        )
        assert isinstance(call, ast.Call)
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}

    @cached_property
    def hooks(self) -> tuple[Hook, ...]:
        """The hooks, in the order of `KINDS`."""
        body = ast.parse(self.text).body
        functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
        return tuple(
            _read_hook(kind, node, functions)
            for kind in KINDS
            for node in functions.values()
            if [*map(ast.unparse, node.decorator_list)] == [f"plugin.{kind}"]
        )

    def of_kind(self, *kinds: str) -> list[Hook]:
        return [hook for hook in self.hooks if hook.kind in kinds]

    def place(self, function: str, line: int = 0) -> str:
        """Name the user's file and line that lie `line` lines below a function's `def`."""
        assert self.origins
        return f"{self.origins[function].file}, line {self.origins[function].line + line}"


def is_stored_copy(path: Path) -> bool:
    """Whether a file has a name that `PluginSource.copy_name` gives."""
    return bool(re.fullmatch(r"plugin-[0-9a-f]{12}\.py", path.name))


def is_declaration(node: ast.stmt) -> bool:
    """Whether a statement is `plugin = ...`."""
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "plugin"


def attribute_of(node: ast.AST) -> str | None:
    """The name in `x.name` or `x["name"]`."""
    match node:
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return None


def _read_hook(kind: str, node: ast.FunctionDef, functions: Mapping[str, ast.FunctionDef]) -> Hook:
    reads, sets = set(), {}
    first_argument = [*node.args.posonlyargs, *node.args.args][0].arg
    for function in dict.fromkeys(_with_helpers(node, functions)):
        for part in (part for statement in function.body for part in ast.walk(statement)):
            if name := attribute_of(part):
                reads.add(name)
                if isinstance(part, ast.expr) and isinstance(vars(part)["ctx"], ast.Store):
                    sets[name] = function.name, part.lineno - function.lineno
            reads.update(_indirect_reads(part, first_argument))
    summary = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
    return Hook(kind, node.name, summary, frozenset(reads), sets)


def _indirect_reads(node: ast.AST, model: str) -> tuple[str, ...]:
    """What a hook may read without an attribute: through `getattr`, or from `model` as a tuple."""
    match node:
        case ast.Constant(value=str(name)):
            return (name,)
        case (
            ast.Subscript(value=ast.Name(id=name))
            | ast.Starred(value=ast.Name(id=name))
            | ast.Assign(value=ast.Name(id=name), targets=[ast.Tuple()])
        ) if name == model:
            return "beliefs", "tested_value", "true_value", "deceptive_ratio"
    return ()


def _with_helpers(
    node: ast.FunctionDef, functions: Mapping[str, ast.FunctionDef]
) -> Iterator[ast.FunctionDef]:
    """Yield a function and all that it calls, directly or not."""
    yield node
    others = {name: function for name, function in functions.items() if function is not node}
    named = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    for name in sorted(others.keys() & named):
        yield from _with_helpers(others[name], others)
