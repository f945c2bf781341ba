"""The cores and memory that this process really has, inside a container or a batch job too."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import joblib
import psutil

# Only Linux has these, and elsewhere they set no limit.
MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


@cache
def cores() -> int:
    return int(joblib.cpu_count())


def available_memory() -> int:
    """Bytes that this process can still take without swapping or being killed."""
    room = [psutil.virtual_memory().available, *_cgroup_room()]
    if sys.platform == "linux":
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        room += [limit - process.memory_info().vms] if limit != psutil.RLIM_INFINITY else []
    return max(0, min(room))


def _cgroup_room() -> Iterator[int]:
    for group in _groups():
        with suppress(ValueError):
            (limit,) = map(int, _words(group, "memory.max", "memory.limit_in_bytes"))
            (used,) = map(int, _words(group, "memory.current", "memory.usage_in_bytes"))
            words = _words(group, "memory.stat")
            counts = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            # Cached files count as used, but give way.
            kinds = ("active_file", "inactive_file")
            cached = sum(counts.get(f"total_{kind}", counts.get(kind, 0)) for kind in kinds)
            yield limit - used + cached


def _groups() -> Iterator[Path]:
    """This process's memory control groups, of either version, and all those above them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (CGROUPS / controllers / each for each in (own, *own.parents))


def _words(group: Path, *names: str) -> list[str]:
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text(encoding="latin-1").split()
    return words


def peak_memory() -> int:
    """The most memory that this process has held so far, in bytes."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    # On Linux, getrusage also counts what the parent held when it started this process.
    if "VmHWM:" in (status := _words(Path("/proc/self"), "status")):
        return int(status[status.index("VmHWM:") + 1]) * 1024
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def format_bytes(size: float) -> str:
    """A size for reading, such as "1.5 GB"."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"
