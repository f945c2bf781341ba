"""A plug-in's text as functions, adjusted so that they compile and can be stopped."""

import ast
from types import FunctionType
from typing import Any

import numpy as np

import evocore.engine.threads  # noqa: F401  (it compiles the kernels, on two cores)
from evocore.inputs.plugin_source import PluginSource, attribute_of, is_declaration
from evocore.kernels import world
from evocore.kernels._native.calls import must_stop
from evocore.plugins.rules import ARRAYS

_METHODS = {"random": world.random, "normal": world.normal}
_STOP = "if evocore_must_stop(): raise InterruptedError"


class _Adjust(ast.NodeTransformer):
    """Numba knows a named tuple's fields, but not its methods."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            node.args.insert(0, node.func.value)
            node.func = ast.Name(f"evocore_{node.func.attr}", ast.Load())
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                # Copies, or in a swap the first assignment would overwrite the second's source.
                for i, target in enumerate(targets[: len(values)]):
                    if attribute_of(target) in ARRAYS:
                        values[i] = ast.BinOp(values[i], ast.Mult(), ast.Constant(1))
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr == "frequency":
            return ast.Call(ast.Name("evocore_frequency", ast.Load()), [node.value], [])
        if node.attr in ARRAYS and isinstance(node.ctx, ast.Store):
            # `world.signal *= 2` means its entries.
            node.ctx = ast.Load()
            return ast.Subscript(node, ast.Slice(), ast.Store())
        return node

    def _loop(self, node: ast.For | ast.While) -> ast.AST:
        self.generic_visit(node)
        check = ast.parse(_STOP).body[0]
        for part in ast.walk(check):
            ast.copy_location(part, node)
        node.body.insert(0, check)
        return node

    visit_For = visit_While = _loop


def define(source: PluginSource) -> dict[str, Any]:
    """The plug-in's names. Tracebacks and debuggers see each function in the user's own file."""
    assert source.origins
    names: dict[str, Any] = {f"evocore_{name}": each for name, each in _METHODS.items()}
    names |= {"evocore_frequency": world.frequency, "evocore_must_stop": must_stop}
    # Numba's cache has to be able to import a function's module.
    names["__name__"] = __name__
    future, *body = ast.parse(source.text).body
    for node in body:
        file = source.name
        if isinstance(node, ast.FunctionDef):
            node.decorator_list, (file, line) = [], source.origins[node.name]
            ast.increment_lineno(node, line - node.lineno)
            ast.fix_missing_locations(_Adjust().visit(node))
        if not is_declaration(node):
            exec(compile(ast.Module([future, node], []), file, "exec"), names)
    # As when compiled. Otherwise plain Python would carry edits from one run to the next.
    for constant in names.values():
        if isinstance(constant, np.ndarray):
            constant.flags.writeable = False
    return names


def copy_of(function: Any, names: dict[str, Any]) -> FunctionType:
    """The function with other globals."""
    return FunctionType(function.__code__, names)
