"""Notices slow motion, such as 120 Hz capture left in a 24 fps scene."""

from __future__ import annotations

import numpy as np

from .ragdoll import HUMAN_LEG_M
from .rotations import UP, Array, cross, unit
from .scale import leg_length
from .skeleton import Clip, Roles, is_humanoid

_PASSING_S = 0.17
"""A step's length over the speed at which the feet pass; gravity sets it for an adult's walk."""
_SHORTEST_STEP = 0.25
"""In leg lengths."""
_SLOWEST_PLAUSIBLE = 2.5


def fitting_speed(clip: Clip, roles: Roles) -> float | None:
    """How many times faster the clip's steps must be to suit gravity, if they are far too slow."""
    if not is_humanoid(roles):
        return None

    def left_less_right(part: str) -> Array:
        return clip.positions_m[:, roles[f"{part}.L"]] - clip.positions_m[:, roles[f"{part}.R"]]

    leg_m = leg_length(clip, roles)
    lead_m = np.sum(left_less_right("foot") * unit(cross(UP, left_less_right("thigh"))), axis=1)
    passes = np.flatnonzero(np.diff(lead_m > 0)) + 1
    reach_m = np.array([np.abs(part).max() for part in np.split(lead_m, passes)])
    step_m = np.minimum(reach_m[:-1], reach_m[1:])
    speed_m_s = np.abs(lead_m[passes] - lead_m[passes - 1]) * clip.rate_hz
    passing_s = (step_m / speed_m_s)[step_m > _SHORTEST_STEP * leg_m]
    if len(passing_s) < 3:
        return None
    slowness = float(np.median(passing_s) / (_PASSING_S * np.sqrt(leg_m / HUMAN_LEG_M)))
    return slowness if slowness > _SLOWEST_PLAUSIBLE else None
