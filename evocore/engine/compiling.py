"""Loading the kernels. The first time, a second process compiles some of them meanwhile."""

import os
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from subprocess import DEVNULL, Popen

from evocore.kernels import cache

_IN_THIS_PROCESS = ("fitness", "mutation", "readings", "updates")
_IN_SECOND_PROCESS = ("roulette", "activation", "founders", "survey", "recording", "edits")


def _import(names: tuple[str, ...]) -> None:
    for name in names:
        import_module(f"evocore.kernels.{name}")


def _compile_with_help() -> None:
    """Compile half of the kernels here, while a second process compiles the other half.

    Whatever that process fails to compile is compiled here later, which shows any error.
    """
    command = [sys.executable, "-P", "-m", __name__, str(cache.folder())]
    variables, other = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, None
    with ExitStack() as stack:
        with suppress(OSError):
            other = Popen(command, env=variables, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
            stack.enter_context(other)
            stack.callback(other.kill)
        _import(_IN_THIS_PROCESS)
        if other:
            other.wait()


def compile_kernels() -> None:
    """Load every kernel, compiling and caching them first if need be."""
    if not cache.is_compiled() and not os.environ.get("NUMBA_DISABLE_JIT"):
        _compile_with_help()
    _import(("evolution", "world"))
    cache.keep()


if __name__ == "__main__":
    cache.share(sys.argv[1])
    _import(_IN_SECOND_PROCESS)
