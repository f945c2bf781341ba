"""Where compiled kernels are kept, and whether what is there can be trusted.

Kernels compile into a temporary folder, which enters the cache whole, by a rename. So processes
need no lock, and a cache that cannot be written costs only the compile.
"""

import hashlib
import os
import shutil
import sys
import warnings
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from platformdirs import user_cache_path
lazy from llvmlite import binding

_PACKAGE = Path(__file__).parents[1]
_SEAL = "checksum"
_FLAGS = ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT")
_shared: list[Path] = []
_workshop_lock = Lock()


def _sources() -> list[Path]:
    others = ("parameters.py", "metrics.py", "inputs/scales.py", "engine/cells.py")
    return sorted(_PACKAGE.glob("kernels/**/*.py")) + [_PACKAGE / name for name in others]


@cache
def fingerprint() -> str:
    """Changes with any source that is compiled in or lays out a run's memory.

    Numba itself sees no further than one file.
    """
    text = "".join(path.read_text() for path in _sources())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def home() -> Path:
    """The folder for this installation, processor and set of compiler flags."""
    numba = find_spec("numba")
    assert numba and numba.origin
    stamps = [(str(path), path.stat().st_mtime_ns) for path in (*_sources(), Path(numba.origin))]
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    flags = [os.environ.get(f"NUMBA_{name}") for name in _FLAGS]
    identity = repr((fingerprint(), stamps, processor, flags, sys.version))
    root = os.environ.get("EVOCORE_CACHE_DIR") or user_cache_path("evocore", appauthor=False)
    return Path(root, hashlib.sha256(identity.encode()).hexdigest()[:16])


def _checksum(place: Path) -> str:
    return repr([zlib.crc32(path.read_bytes()) for path in sorted(place.glob("*/*.nb[ic]"))])


def is_compiled() -> bool:
    """False if the next use of the kernels will have to compile them."""
    with suppress(OSError):
        return (home() / _SEAL).read_bytes() == _checksum(home()).encode()
    return False


def _workshop() -> TemporaryDirectory[str] | None:
    """This process's temporary folder for kernels, or None if it can use the cache itself."""
    # `cache` alone would let two threads make a folder each, and one would then be deleted.
    with _workshop_lock:
        return _make_workshop()


@cache
def _make_workshop() -> TemporaryDirectory[str] | None:
    if is_compiled() and os.access(home(), os.W_OK):
        return None
    workshop = TemporaryDirectory(prefix="evocore-")
    if is_compiled():
        # Numba will not even read from a folder that it cannot write to.
        for path in home().glob("*/*.nb[ic]"):
            Path(workshop.name, path.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(path, Path(workshop.name, path.parent.name, path.name))
    return workshop


def share(place: str) -> None:
    """Compile into another process's `folder`."""
    _shared.append(Path(place))


def folder() -> Path:
    """Where Numba is to look for kernels and to put them."""
    if _shared:
        return _shared[-1]
    workshop = _workshop()
    return Path(workshop.name) if workshop else home()


def for_plugins() -> Path:
    """Below the kernels that they call, and outside their checksum."""
    return (home() if os.access(home(), os.W_OK) else folder()) / "plugins"


def keep() -> None:
    """Put the kernels in the cache, once all have been compiled."""
    if not _workshop() or is_compiled() or not any(folder().iterdir()):
        return
    try:
        home().parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home().parent) as near:
            whole = Path(shutil.copytree(folder(), Path(near, "whole")))
            (whole / _SEAL).write_bytes(_checksum(whole).encode())
            shutil.rmtree(home(), ignore_errors=True)
            whole.rename(home())
    except OSError as error:
        # Another process may have been quicker.
        if not is_compiled():
            warnings.warn(
                f"Cannot keep the compiled kernels in {home().parent}: {error.strerror}. Every "
                "process will compile them again, unless EVOCORE_CACHE_DIR names a better place.",
                stacklevel=1,
            )
