"""How much memory is left, and the refusal of data that would not fit in it."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from facecore.errors import InputError

SMALLER = "Use fewer or smaller images (data.exclude, data.size or --size), or a machine with more memory."
FEWER = "Save fewer samples or features in it, or use a machine with more memory."

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller (none in version 2): the limit, the usage, and the part of the usage that is file cache.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}
_NEGLIGIBLE_BYTES = 16 << 20


def memory_limit() -> int:
    """The bytes that this process can still take, given free memory, its cgroups and its resource limits."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        taken = process.memory_info()
        for resource, used in ((psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data)):
            if (cap := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(cap - used)
        room.extend(_cgroup_room())
    return max(0, min(room))


def require_memory(needed: float, what: str, remedy: str = SMALLER) -> None:
    """Raise if `what` needs more bytes than are free."""
    if needed > _NEGLIGIBLE_BYTES and needed > (room := memory_limit()):
        raise InputError(f"{what} would take {_amount(needed)} of memory, and {_amount(room)} is free. {remedy}")


def _cgroup_room() -> Iterator[int]:
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, cache = _CGROUP_FILES[controller]
        relative = Path(group.lstrip("/"))
        for level in (relative, *relative.parents):  # A cap on any ancestor binds too.
            folder = _CGROUPS / controller / level
            with suppress(OSError, ValueError):  # Not mounted here, or "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                statistics = (row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield room + sum(int(value) for key, value in statistics if key in cache)


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
