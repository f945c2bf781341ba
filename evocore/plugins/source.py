"""A plug-in as one self-contained text. All that is known of it is read off without running it."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from evocore.inputs.data import Data

KINDS = ("each_generation", "fitness", "metric")


class Hook(NamedTuple):
    kind: str
    name: str
    help: str
    reads: frozenset[str]
    """The attributes that it or its helpers name. The engine prepares nothing else for it."""
    sets: Mapping[str, tuple[str, int]]
    """Those that they assign, each with a function and a line of `PluginSource.place`."""


class Place(NamedTuple):
    """Where the user wrote a function's `def`."""

    file: str
    line: int


@dataclass(frozen=True)
class PluginSource(Data):
    text: str = field(compare=False, repr=False)
    origins: Mapping[str, Place] | None = field(default=None, compare=False, repr=False)
    """None for a copy from a result's folder, which is never run."""
    debug: bool = field(default=False, compare=False)
    """Whether its hooks run as plain Python."""

    def _contents(self) -> tuple[str]:
        return (self.text,)

    @property
    def copy_name(self) -> str:
        return f"plugin-{self.digest[:12]}.py"

    @cached_property
    def defaults(self) -> dict[str, float]:
        """Of its parameters."""
        (call,) = (
            node.value
            for node in ast.parse(self.text).body
            if is_declaration(node) and isinstance(node, ast.Assign)
        )
        assert isinstance(call, ast.Call)
        return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}

    @cached_property
    def hooks(self) -> tuple[Hook, ...]:
        """Those for each generation, then any for fitness, then the metrics."""
        body = ast.parse(self.text).body
        functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
        return tuple(
            _hook(kind, node, functions)
            for kind in KINDS
            for node in functions.values()
            if [*map(ast.unparse, node.decorator_list)] == [f"plugin.{kind}"]
        )

    def of_kind(self, *kinds: str) -> list[Hook]:
        return [hook for hook in self.hooks if hook.kind in kinds]

    def place(self, function: str, line: int = 0) -> str:
        """The user's file and line, for a line of a function that counts from its `def`."""
        assert self.origins
        return f"{self.origins[function].file}, line {self.origins[function].line + line}"


def is_declaration(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "plugin"


def attribute_of(node: ast.AST) -> str | None:
    """The name in `x.name` or `x["name"]`."""
    match node:
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return None


def _hook(kind: str, node: ast.FunctionDef, functions: Mapping[str, ast.FunctionDef]) -> Hook:
    reads, sets = set(), {}
    for function in {each.name: each for each in _reached(node, functions)}.values():
        for part in (part for statement in function.body for part in ast.walk(statement)):
            if name := attribute_of(part):
                reads.add(name)
                if isinstance(part, ast.expr) and isinstance(vars(part)["ctx"], ast.Store):
                    sets[name] = function.name, part.lineno - function.lineno
            reads.update(_implied(part, [*node.args.posonlyargs, *node.args.args][0].arg))
    summary = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
    return Hook(kind, node.name, summary, frozenset(reads), sets)


def _implied(node: ast.AST, first: str) -> tuple[str, ...]:
    """What a hook may read without an attribute: through `getattr`, or from `model` as a tuple."""
    match node:
        case ast.Constant(value=str(name)):
            return (name,)
        case (
            ast.Subscript(value=ast.Name(id=name))
            | ast.Starred(value=ast.Name(id=name))
            | ast.Assign(value=ast.Name(id=name), targets=[ast.Tuple()])
        ) if name == first:
            return "beliefs", "tested_value", "true_value", "deceptive_ratio"
    return ()


def _reached(
    node: ast.FunctionDef, functions: Mapping[str, ast.FunctionDef]
) -> Iterator[ast.FunctionDef]:
    yield node
    others = {name: each for name, each in functions.items() if each is not node}
    for name in sorted(
        others.keys() & {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}
    ):
        yield from _reached(others[name], others)
