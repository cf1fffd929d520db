"""Finds the calibration pose that many capture files start with."""

import numpy as np

from ..maths.rotations import Array, length, unit
from ..skeleton import SIDES, Clip, Roles, is_humanoid
from .scale import leg_length

_ALIGNED_COSINE = 0.93
_SETTLING_SAMPLES = 16
"""Converters blend and filter the jump out of the pose over about this many samples."""
_CALM_RATIO = 2.5
"""The jump is over when acceleration stays below this many times the clip's usual."""


def lead_in_samples(clip: Clip, roles: Roles) -> int:
    """How many leading samples are a T-pose or the jump out of it. The clip's unit is free."""
    if not is_humanoid(roles):
        return 0
    posed = _is_t_pose(clip, roles)
    held = int(posed.argmin())
    # A clip that is mostly a T-pose is meant that way.
    if held == 0 or held > len(posed) / 2 or len(posed) - held < 2:
        return 0
    joints = clip.positions_m[:, list(roles.values())] / leg_length(clip, roles)
    accelerations = length(np.diff(joints[held:], 2, axis=0)).mean(axis=1)
    if len(accelerations) < 2 * _SETTLING_SAMPLES:
        return held
    calm = accelerations < _CALM_RATIO * np.median(accelerations) + 1e-3
    stays_calm = calm[:-2] & calm[1:-1] & calm[2:]
    return held + int(stays_calm[:_SETTLING_SAMPLES].argmax())


def _is_t_pose(clip: Clip, roles: Roles) -> Array:
    """Per sample, whether straight arms point sideways above straight legs."""

    def way(start: str, end: str) -> Array:
        return unit(clip.positions_m[:, roles[end]] - clip.positions_m[:, roles[start]])

    left = way("upper_arm.R", "upper_arm.L")
    pairs = []
    for side, outward in zip(SIDES, (left, -left), strict=True):
        pairs.append((way(f"upper_arm.{side}", f"forearm.{side}"), outward))
        pairs.append((way(f"thigh.{side}", f"shin.{side}"), way(f"shin.{side}", f"foot.{side}")))
        if f"hand.{side}" in roles:
            pairs.append((way(f"forearm.{side}", f"hand.{side}"), outward))
    return np.all([np.sum(a * b, axis=-1) > _ALIGNED_COSINE for a, b in pairs], axis=0)
