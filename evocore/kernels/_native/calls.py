"""Calling a function that is compiled later, and telling it to stop."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from evocore.kernels._native.instructions import ARRAY, NUMBER, Array, compiled
from evocore.kernels._native.pointer import Pointer
from evocore.kernels.layout import Struct

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 3)
STOP = np.zeros(1, np.int64)
"""While this is not 0, every loop of a plug-in raises an exception."""
_WORD, _SYMBOL = ir.IntType(64), "evocore.stop"
binding.add_symbol(_SYMBOL, STOP.ctypes.data)


def _emit_call(builder: Any, address: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(_WORD, [each.type for each in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


@compiled(types.int64, (NUMBER, Pointer, Pointer, NUMBER), _emit_call)
def call(address: int, one: Struct, other: Struct, number: int) -> int:
    return int(CALLBACK(int(address))(one.address, other.address, int(number)))


def _emit_stop(builder: Any) -> Any:
    module = builder.module
    flag = module.globals.get(_SYMBOL) or cgutils.add_global_variable(module, _WORD, _SYMBOL)
    return builder.load_atomic(flag, "monotonic", 8)


@compiled(types.int64, (), _emit_stop)
def must_stop() -> int:
    return int(STOP[0])


@compiled(types.Array(types.float64, 1, "C", readonly=True), (ARRAY,), lambda _, it: it._getvalue())
def read_only(floats: Array) -> Array:
    """Of an array that Numba did not allocate."""
    return np.broadcast_to(floats, floats.shape)
