"""How far a take is from the mark that it was sent to."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from ..capture.root_path import heading_of
from ..directing import Mark
from ..maths.plane import flat
from ..maths.rotations import Array
from ..shot import Shot, Take

_LAST_S, _TRAVELLING_M_S = 0.3, 0.3


class Miss(NamedTuple):
    m: complex = 0j
    """From the mark to the hips."""
    rad: float = 0.0


def miss_of(mark: Mark, hips_m: Array, world_from_pelvis: Array) -> Miss:
    off_m = complex(flat(hips_m - mark.place_m))
    if mark.facing_rad is None:
        return Miss(off_m)
    facing = 1j * complex(heading_of(world_from_pelvis))
    return Miss(off_m, cmath.phase(facing / cmath.rect(1, mark.facing_rad)))


def due_s(shot: Shot, mark: Mark) -> float:
    """When one that stays up is to be there. If its clip ends on the spot, it may take its time."""
    if mark.by_s is not None:
        return mark.by_s
    hips_m = flat(shot.clip.positions_m[-1 - round(_LAST_S * shot.clip.rate_hz) :, 0])
    travels = abs(hips_m[-1] - hips_m[0]) > _TRAVELLING_M_S * _LAST_S * shot.ragdoll.size
    return shot.clip.duration_s if travels else math.inf


def off_mark(shot: Shot, take: Take) -> Miss | None:
    """After a fall, that of where it lies."""
    if (mark := shot.mark) is None:
        return None
    at_s, by_s, clip = due_s(shot, mark), mark.by_s or math.inf, take.clip
    last_blow_s = max((time_s for time_s in take.hits_s if time_s <= by_s), default=0.0)
    if falls_s := [time_s for time_s in take.falls_s if last_blow_s <= time_s <= by_s]:
        at_s = min((up_s for up_s in take.get_ups_s if up_s > falls_s[0]), default=math.inf)
    sample = round(min(max(at_s, 0), clip.duration_s) * clip.rate_hz)
    return miss_of(mark, clip.positions_m[sample, 0], clip.rotations[sample, 0])
