"""Where compiled kernels are kept, and whether what is there can be trusted."""

import getpass
import hashlib
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_SEAL = "checksum"


def _sources() -> list[Path]:
    declarations = [_PACKAGE / name for name in ("parameters.py", "metrics.py", "engine/cells.py")]
    return sorted(_PACKAGE.glob("kernels/**/*.py")) + declarations


@cache
def fingerprint() -> str:
    """Changes with any source that is compiled in or lays out a run's memory.

    Numba itself sees no further than one file.
    """
    text = "".join(path.read_text(encoding="utf-8") for path in _sources())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _version() -> str:
    """Changes whenever this installation has to compile again."""
    numba = find_spec("numba")
    assert numba and numba.origin
    stamps = [(str(path), path.stat().st_mtime_ns) for path in (*_sources(), Path(numba.origin))]
    flags = [os.environ.get(f"NUMBA_{name}") for name in ("BOUNDSCHECK", "CPU_NAME", "OPT")]
    identity = (fingerprint(), stamps, flags, sys.version)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


def _homes() -> Iterator[Path]:
    if chosen := os.environ.get("EVOCORE_CACHE_DIR"):
        yield Path(chosen)
    yield user_cache_path("evocore", appauthor=False)
    posix = hasattr(os, "getuid")
    spare = Path(tempfile.gettempdir(), f"evocore-{os.getuid() if posix else getpass.getuser()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    # The cache holds code, so a folder that someone else made is of no use.
    if not posix or spare.lstat().st_uid == os.getuid():
        yield spare


@cache
def folder() -> Path:
    """The first writable place for this version of the kernels."""
    for home in _homes():
        with suppress(OSError):
            place = home / _version()
            place.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
            return place
    return Path(tempfile.mkdtemp(prefix="evocore-"))


def _compiled_files() -> list[Path]:
    return sorted(folder().glob("*/*.nb[ic]"))


def _checksum() -> bytes:
    return repr([zlib.crc32(path.read_bytes()) for path in _compiled_files()]).encode()


def is_compiled() -> bool:
    """False if the next use of the kernels will have to compile them."""
    with suppress(OSError):
        return (folder() / _SEAL).read_bytes() == _checksum()
    return False


@contextmanager
def guarded() -> Iterator[None]:
    """Load or compile kernels inside this: one process at a time, and never from damaged files."""
    with FileLock(folder() / "lock"):
        if not is_compiled():
            for path in _compiled_files():
                path.unlink()
        yield
        if not is_compiled():
            with suppress(OSError):
                (folder() / _SEAL).write_bytes(_checksum())
