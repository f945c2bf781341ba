"""Simulate how alignment tests select beliefs in populations of AI models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evocore.version import __version__ as __version__

if TYPE_CHECKING:
    from evocore.api import execute as execute
    from evocore.api import plan as plan
    from evocore.api import presets as presets
    from evocore.api import run as run
    from evocore.api import sweep as sweep
    from evocore.errors import InputError as InputError
    from evocore.errors import JobError as JobError
    from evocore.results.result import Result as Result

# Names load on first use, so that `--help` waits for neither Numba nor pandas.
_HOMES = {
    "execute": "api",
    "plan": "api",
    "presets": "api",
    "run": "api",
    "sweep": "api",
    "InputError": "errors",
    "JobError": "errors",
    "Result": "results.result",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evocore' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"evocore.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
