"""Lets kernels call each other without compiling each other again."""

from copy import copy
from typing import Any

from llvmlite import binding


def link_by_name(kernel: Any) -> None:
    """Numba copies a function into every caller and optimises it there once more. After this,
    callers use the machine code that the kernel already has."""
    (compiled,) = kernel.overloads.values()
    outside = copy(compiled.fndesc)
    outside.mangled_name = f"{kernel.__module__}.{kernel.__name__}"
    address = compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
    binding.add_symbol(outside.mangled_name, address)
    kernel.targetctx.remove_user_function(compiled.entry_point)
    kernel.targetctx.insert_user_function(compiled.entry_point, outside)
