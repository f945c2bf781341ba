"""Loading the kernels. The first time, a second process compiles some of them meanwhile."""

import os
import subprocess
import sys
from importlib import import_module

from evocore.kernels import cache

_HERE = ("fitness", "mutation", "updates")
_BESIDE = ("roulette", "activation", "founders", "survey", "recording", "readings")


def _import(names: tuple[str, ...]) -> None:
    for name in names:
        import_module(f"evocore.kernels.{name}")


def load_kernels() -> None:
    if not cache.is_compiled() and not os.environ.get("NUMBA_DISABLE_JIT"):
        command = [sys.executable, "-P", "-m", __name__, str(cache.folder())]
        variables, quiet = (
            os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            subprocess.DEVNULL,
        )
        # Whatever it fails to compile is compiled here, and any error is raised here.
        with subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet) as other:
            try:
                _import(_HERE)
                other.wait()
            finally:
                other.kill()
    _import(("evolution",))
    cache.keep()


if __name__ == "__main__":
    cache.share(sys.argv[1])
    _import(_BESIDE)
