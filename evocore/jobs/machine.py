"""The cores and memory that this process really has, inside a container or a batch job too."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path
lazy import resource

import psutil

# Only Linux has these, and elsewhere they set no limit.
MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """joblib and psutil would miss a quota on any control group but the root."""
    return min((os.process_cpu_count() or 1, *_cpu_quotas()))


@cache
def _cpu_quotas() -> tuple[int, ...]:
    quotas = []
    for group in _groups("cpu"):
        with suppress(ValueError):
            words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            quota, period = map(int, words)
            quotas += [ceil(quota / period)] if quota > 0 else []
    return tuple(quotas)


def available_memory() -> int:
    """Bytes that this process can still take without swapping or being killed."""
    room = [psutil.virtual_memory().available, *_cgroup_room()]
    if sys.platform == "linux":
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        room += [limit - process.memory_info().vms] if limit != psutil.RLIM_INFINITY else []
    return max(0, min(room))


def _cgroup_room() -> Iterator[int]:
    for group in _groups("memory"):
        with suppress(ValueError):
            (limit,) = map(int, _words(group, "memory.max", "memory.limit_in_bytes"))
            (used,) = map(int, _words(group, "memory.current", "memory.usage_in_bytes"))
            words = _words(group, "memory.stat")
            counts = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            # Cached files count as used, but give way.
            kinds = ("active_file", "inactive_file")
            cached = sum(counts.get(f"total_{kind}", counts.get(kind, 0)) for kind in kinds)
            yield limit - used + cached


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of either version, and all those above them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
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
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
