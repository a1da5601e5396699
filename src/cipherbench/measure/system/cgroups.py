"""The limits that Linux control groups (cgroups) put on this process, as Docker, Slurm and systemd set them.

The usual figures for free memory and cores ignore these limits. A process belongs to one group in each
hierarchy: version 2 has a single hierarchy, and version 1 has one for each controller, such as `memory`.
The limits of that group and of every group above it all apply.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
"""Above `memory.high` a process is not killed, but it is slowed so much that no timing would be valid."""
_HELD_MEMORY = ("anon", "shmem", "total_rss", "total_shmem")
"""The lines of `memory.stat` (two of version 2, two of version 1) for memory that the kernel cannot free."""
_MOUNT = re.compile(
    r"^\S+ \S+ \S+ (?P<top>\S+) (?P<folder>\S+) .* - (?P<kind>cgroup2?) \S* (?P<options>\S+)$", re.MULTILINE
)
"""A line of `mountinfo`. A container mounts only the part of a hierarchy that starts at the group `top`."""


def memory_left(resident: int) -> list[int]:
    """Return the bytes left under each memory limit. At least our own `resident` bytes count as used."""
    left = []
    for group in _groups("memory"):
        statistics = dict(re.findall(r"(\w+) (\d+)", _read(group / "memory.stat")))
        used = max(resident, sum(int(statistics.get(name, 0)) for name in _HELD_MEMORY))
        limits = [_read(group / name) for name in _MEMORY_LIMITS]
        # Version 1 also reports the limit of the groups above, which a container cannot see for itself.
        limits.append(statistics.get("hierarchical_memory_limit", ""))
        left += [int(limit) - used for limit in limits if limit.isdigit()]
    return left


def core_quotas() -> list[int]:
    """Return each quota of processor time as a number of cores, rounded up."""
    quotas = []
    for group in _groups("cpu"):
        version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        quota, _, period = (_read(group / "cpu.max") or version_1).partition(" ")
        if quota.isdigit() and period.isdigit():  # Without a limit, the quota is `max` or -1.
            quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's group, and of each group above it that is visible from here."""
    own_groups = _own_groups(controller)
    for mount in _MOUNT.finditer(_read(PROCESS / "mountinfo")):
        kind, options = mount["kind"], mount["options"].split(",")
        if kind not in own_groups or (kind == "cgroup" and controller not in options):
            continue
        top, mount_point = _unescaped(mount["top"]), _unescaped(mount["folder"])
        if own_groups[kind].is_relative_to(top):
            below_top = own_groups[kind].relative_to(top)
            if ".." not in below_top.parts:
                yield from (Path(mount_point, each) for each in (below_top, *below_top.parents))


def _own_groups(controller: str) -> dict[str, PurePosixPath]:
    """Return this process's group in each version, by the type of its file system: `cgroup2` or `cgroup`."""
    groups = {}
    for line in _read(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    return groups


def _unescaped(path: str) -> str:
    r"""Undo the escapes of `mountinfo`, which writes a space as `\040`, and a backslash as `\134`."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def _read(path: Path) -> str:
    """Return a file's text, or "" if it is missing, as for a disabled controller or on another system."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
