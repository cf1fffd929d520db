"""Refuses a bake that cannot fit in memory, which the system would otherwise end without a word.

The costs are measured ones, for a draft with no hits. Most other bakes need more.
"""

import ctypes
import os
import sys
from typing import NamedTuple

from ...physics_core.errors import InputError

BLENDER_BYTES = 300 * 10**6
KEY_BYTES = 72
"""One key of one curve."""
_ACTION_COPIES = 2
"""Blender evaluates a copy of the action that plays."""
_POSE_BYTES = 190
"""One bone on one frame, as it is read."""
_FRAME_BYTES = 4_000
"""The ragdoll's source and take on one frame."""
_SIMULATING_BYTES_S = 1_600_000
"""The reference and the run, for one simulated second."""
_LINGERING_BYTES_S = 800_000
"""What the system does not get back of that."""


class Workload(NamedTuple):
    frames: int
    bones: int
    keys: int
    """In all the source's curves. A take starts as a copy of them, whatever its range."""
    duration_s: float
    characters: int = 1

    @property
    def need_bytes(self) -> float:
        """Peak memory, which comes while simulating, or while keying if the keys are many."""
        action = self.keys * KEY_BYTES * _ACTION_COPIES
        source = action + self.frames * (_FRAME_BYTES + self.bones * _POSE_BYTES)
        simulating = self.duration_s * _SIMULATING_BYTES_S
        keying = action + self.duration_s * _LINGERING_BYTES_S
        return BLENDER_BYTES + self.characters * (source + max(simulating, keying))


def require_memory(subject: str, need_bytes: float, machine_bytes: int | None = None) -> None:
    """`machine_bytes` is this machine's, unless given."""
    machine_bytes = machine_bytes or physical_bytes()
    if machine_bytes and need_bytes > machine_bytes:
        raise InputError(
            f"{subject} needs about {need_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{machine_bytes / 1e9:,.1f} GB; cut the motion into shorter clips and bake each."
        )


def physical_bytes() -> int | None:
    """The machine's memory, or None where the system does not tell."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX has 64 bytes. It starts with that size, and the total is at byte 8.
        status = (ctypes.c_uint64 * 8)(64)
        return int(status[1]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else None
    try:
        pages, page_bytes = os.sysconf("SC_PHYS_PAGES"), os.sysconf("SC_PAGE_SIZE")
    except (ValueError, OSError):
        return None
    return pages * page_bytes if min(pages, page_bytes) > 0 else None
