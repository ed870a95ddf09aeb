"""Limits that keep a small program from exhausting the machine."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from irviz.ir import TensorType, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError
from irviz.ir.types import tensor_types_in

MAX_TENSOR_BYTES = 8 * 2**30
MAX_CALL_DEPTH = 100_000
DEFAULT_CACHE_BYTES = 2**30

# Left for the notebook to go on in, and for what is claimed between two looks at the system.
_SPARE_BYTES = 256 * 2**20
_BYTES_BETWEEN_LOOKS = 64 * 2**20
_SECONDS_OF_TRUST = 1
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For version 2, which names no controller, and version 1: the limit, and what counts against it.
_CGROUP_FILES = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


class OutOfMemoryError(RunError):
    """The process cannot spare the memory now. The same computation may succeed later."""


@dataclass
class _Look:
    """When the system was last asked, what it had left, and what has been claimed since."""

    time: float = 0
    left: int = 0
    claimed: int = 0


_look = _Look()


def static_bytes(type_: Type) -> int:
    """The bytes that the static tensors of `type_` take."""
    return sum(map(_bytes_of, tensor_types_in(type_)))


def checked_bytes(type_: Type) -> int:
    """The same, if each tensor can exist and is within the limit."""
    total = 0
    for tensor in tensor_types_in(type_):
        if any(type(dim) is int and dim < 0 for dim in tensor.known_shape or ()):
            raise RunError(f"{tensor} has a negative size: an unknown one is written ?, or Any()")
        if (size := _bytes_of(tensor)) > MAX_TENSOR_BYTES:
            raise RunError(
                f"{tensor} would take {Decimal(size) / 2**30:,.1f} GiB, "
                f"and the limit for one tensor is {MAX_TENSOR_BYTES // 2**30} GiB"
            )
        total += size
    return total


def claim_memory(size: int) -> None:
    """Call before allocating `size` bytes. Raises if the process cannot spare them.

    Linux grants an allocation that it cannot back, and kills the process when it is written to.
    """
    global _look
    look = _look
    look.claimed += size
    # A look takes over a millisecond, so one that found plenty is trusted for a moment.
    is_fresh = time.monotonic() - look.time < _SECONDS_OF_TRUST
    if look.claimed < max(_BYTES_BETWEEN_LOOKS, look.left // 4 if is_fresh else 0):
        return
    if size > (free := spare_memory()):
        raise OutOfMemoryError(
            f"out of memory: it needs {-(-size // 2**20):,} MiB more, "
            f"and {free // 2**20:,} MiB can be spared"
        )
    _look = _Look(time.monotonic(), left=free - size)


def spare_memory() -> int:
    """The bytes that the machine, the container and `ulimit -v` all still allow this process."""
    import psutil

    process, machine = psutil.Process(), psutil.virtual_memory()
    own = process.memory_info()
    if sys.platform != "linux":
        # These systems make room by moving other programs to a swap file that grows.
        return max(int(machine.total - own.rss) - _SPARE_BYTES, 0)
    allowed = [machine.available + psutil.swap_memory().free, *_left_in_cgroups()]
    if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        allowed.append(address_space - own.vms)
    return max(int(min(allowed)) - _SPARE_BYTES, 0)


def _bytes_of(tensor: TensorType) -> int:
    return int(tensor.size) * numpy_dtype(tensor.dtype).itemsize if tensor.is_static else 0


def _left_in_cgroups() -> Iterator[int]:
    """What each cgroup around the process has left. Cached files make way, so count as free."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit_name, used_names = _CGROUP_FILES[controller]
        for each in (Path(own), *Path(own).parents):
            group = _CGROUP_ROOT / controller / each.relative_to("/")
            # A group may have no limit, be hidden from a container, or be closed to this user.
            with suppress(OSError, ValueError):
                limit = int((group / limit_name).read_text())
                used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield limit - sum(int(used.get(name, 0)) for name in used_names)
