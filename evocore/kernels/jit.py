"""The three ways in which a function is compiled, with all compiler options."""

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba import types
from numba.core.registry import CPUDispatcher

from evocore.kernels import cache
from evocore.kernels.layout import Struct
from evocore.kernels.native.pointer import Pointer
from evocore.kernels.state import Bits

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: with every rounding fixed, all processors give the same bits.
_OPTIONS = {"error_model": "numpy"}
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean, Bits: types.uint64}
_COMPILED: dict[Any, Any] = {}


def word(number: int) -> Bits:
    """A constant of 64 bits."""
    return np.uint64(number)


def _annotations(function: Callable[..., Any]) -> list[Any]:
    return [kind for name, kind in function.__annotations__.items() if name != "return"]


class _Kernel(CPUDispatcher):
    """Compiles once for the annotated types of numbers, not anew for each literal and width."""

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        pairs = zip(_annotations(self.py_func), args, strict=True)
        coerced = tuple(_NUMBERS.get(annotation, given) for annotation, given in pairs)
        return super().get_call_template(coerced, keywords)


def _kernel(function: Function, inlined: bool) -> Function:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": inlined}
    return cast(Function, _Kernel(function, targetoptions={"nopython": True} | _OPTIONS | options))


def kernel(function: Function) -> Function:
    """A function that other kernels call."""
    return _kernel(function, False)


def inline(function: Function) -> Function:
    """The same, for a function of an inner loop."""
    return _kernel(function, True)


def stage(function: Function, parallel: bool = False) -> Function:
    """A step of the model, compiled and cached on its own and called by name.

    Numba optimises a kernel again inside every caller. Stages cut that chain, which is what keeps
    the first compile short.
    """
    arguments = [
        Pointer(kind) if isinstance(kind, type) and issubclass(kind, Struct) else _NUMBERS[kind]
        for kind in _annotations(function)
    ]
    signature = _NUMBERS.get(function.__annotations__["return"], types.void)(*arguments)
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache.folder())
    try:
        compiled = numba.cfunc(signature, cache=True, parallel=parallel, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = before
    external = types.ExternalFunction(f"evocore_{function.__name__}", signature)
    binding.add_symbol(external.symbol, compiled.address)
    _COMPILED[external] = compiled
    return cast(Function, external)


def parallel_stage(function: Function) -> Function:
    """A stage whose `prange` loops use Numba's threads."""
    return stage(function, parallel=True)


def address(compiled: Callable[..., Any]) -> int:
    return int(_COMPILED[compiled].address)


def invoke(compiled: Callable[..., Any], *args: int) -> None:
    """Call a stage from Python, with structs as their addresses. It releases the GIL."""
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(args))(address(compiled))(*args)
