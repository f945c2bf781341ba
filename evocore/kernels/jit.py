"""Numba's decorators, with every compiler option that the kernels use."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast, get_origin, overload

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable
from numba.np.ufunc import parallel as numba_threads
from numpy.typing import NDArray

from evocore.kernels import cache
from evocore.kernels._native.linking import WithoutBitcode, link_by_name
from evocore.kernels._native.pointer import Pointer
from evocore.kernels.layout import Struct, dtype_of

# No fastmath: with every rounding fixed, all processors give the same bits. No reference counts
# either, which would cost more than a small generation does, and so no new arrays.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
INTERPRETED = bool(numba.config.DISABLE_JIT)
"""Whether kernels run as plain Python. The compiler drops a branch that needs this."""

# Numba would start its threads under a `multiprocessing` lock. Making that lock fixes the program's
# start method, and leaks a semaphore if a signal ends the process. Its lock for threads remains.
vars(numba_threads)["_backend_init_process_lock"] = nullcontext()


def _is_array(annotation: Any) -> bool:
    return get_origin(annotation) in (np.ndarray, NDArray)


def _type_of(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        return Pointer(annotation)
    number = numba.from_dtype(dtype_of(annotation))
    return number[::1] if _is_array(annotation) else number


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Have Numba cache in this folder. The setting is global, so threads take turns."""
    with global_compiler_lock:
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        # Collecting the compiler's garbage as it goes would take a tenth of its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()
            numba.config.CACHE_DIR = before


@overload
def njit[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def njit[Function: Callable[..., Any]](*, parallel: bool) -> Callable[[Function], Function]: ...
def njit(function: Any = None, /, *, parallel: bool = False) -> Any:
    """`numba.njit`, compiled at once for the annotated types and cached. Arrays have one axis."""

    def compiled(function: Any) -> Any:
        kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
        options = _OPTIONS | {"nogil": True, "cache": True, "no_cfunc_wrapper": True}
        options |= {"pipeline_class": WithoutBitcode}
        options |= {"parallel": True, "_nrt": True} if parallel else {}
        with caching_in(cache.folder()):
            kernel = numba.njit(tuple(map(_type_of, kinds)), **options)(function)
        if not INTERPRETED:
            link_by_name(kernel)
        return kernel

    return compiled(function) if function else compiled


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that is compiled into each kernel that calls it, for whatever types it is given."""
    options = _OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True}
    # Numba insists on counting references to return a view. The counts vanish on inlining.
    options["_nrt"] = _is_array(function.__annotations__["return"])
    return cast(Function, register_jitable(**options)(function))


def pasted[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper whose Python code becomes its caller's, so that it can have a `prange`."""
    return cast(Function, numba.njit(inline="always")(function))
