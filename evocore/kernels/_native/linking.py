"""Lets kernels call each other without compiling each other again."""

from copy import copy
from typing import Any

from llvmlite import binding
from numba.core.compiler import Compiler


class WithoutBitcode(Compiler):
    """Numba caches a function's bitcode for callers to copy. Kernels are linked by name instead,
    and reading that bitcode would take more than half the time of loading them."""

    def compile_extra(self, function: Any) -> Any:
        compiled = super().compile_extra(function)
        # All that Numba still takes from it is which names the machine code defines.
        names = compiled.fndesc.mangled_name, compiled.fndesc.llvm_cpython_wrapper_name
        stubs = "\n".join(f'define void @"{name}"() {{ unreachable }}' for name in names)
        compiled.library._shared_module = binding.parse_assembly(stubs)
        return compiled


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
