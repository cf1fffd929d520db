"""The poses that take a lying body onto its hands and knees, and their fitting to a ragdoll.

The near side is the one that it rolls over. Angles are in degrees. A limb's are its swing forward,
its swing outward and its twist inward. The trunk's are its arch backward, and its lean and its turn
toward the near side.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths.rotations import Array
from ...maths.swing_twist import from_swing_twist
from ..common.part import Part

Pose = dict[str, tuple[float, float, float]]
"""By part, or by side and part. A joint that is left out is straight."""


class Key(NamedTuple):
    takes_s: float
    """From the key before, for an adult."""
    pose: Pose


_PALMS: Pose = {"hand": (48, 55, 45)}
_KNEE_UP: Pose = {
    "spine": (-11, 8, -35), "chest": (-12, 21, -2), "head": (-20, 0, 30), "foot": (-20, 0, 0),
    "near upper_arm": (23, 42, -34), "near forearm": (42, 0, 0),
    "far upper_arm": (64, -25, 61), "far forearm": (70, 0, 0),
    "near thigh": (22, 14, -49), "near shin": (-29, 0, 0),
    "far thigh": (40, 4, -7), "far shin": (-128, 0, 0),
}  # fmt: skip
_REACHING_OVER: Pose = {
    "spine": (-22, 18, -5), "chest": (-34, -6, -14), "head": (-15, 0, 40), "foot": (-20, 0, 0),
    "near upper_arm": (53, 60, 11), "near forearm": (50, 0, 0),
    "far upper_arm": (90, -53, 37), "far forearm": (46, 0, 0),
    "near thigh": (62, 26, -72), "near shin": (-25, 0, 0),
    "far thigh": (18, -24, 70), "far shin": (-35, 0, 0),
}  # fmt: skip
_ON_ITS_SIDE: Pose = {
    "spine": (-33, -33, -29), "chest": (-14, -16, 50), "head": (-5, -15, 25), "foot": (-20, 0, 0),
    "near upper_arm": (133, 31, -28), "near forearm": (123, 0, 0),
    "far upper_arm": (84, -6, -5), "far forearm": (95, 0, 0), "far hand": (30, 30, 30),
    "near thigh": (22, -31, -22), "near shin": (-8, 0, 0),
    "far thigh": (6, 10, -10), "far shin": (-62, 0, 0),
}  # fmt: skip
_ON_ITS_ELBOWS: Pose = {
    "spine": (16, -8, 21), "chest": (15, -20, 30), "head": (15, 0, 5), "foot": (-20, 0, 0),
    "near upper_arm": (80, 44, 21), "near forearm": (107, 0, 0),
    "far upper_arm": (102, 40, -7), "far forearm": (72, 0, 0),
    "near thigh": (9, -70, 15), "near shin": (-15, 0, 0),
    "far thigh": (40, 33, -59), "far shin": (-81, 0, 0),
} | _PALMS  # fmt: skip
_HALF_UP: Pose = {
    "spine": (-28, -15, -4), "chest": (-2, 10, -19), "head": (15, 0, 0), "foot": (25, 0, 0),
    "near upper_arm": (70, 5, -34), "near forearm": (82, 0, 0),
    "far upper_arm": (45, 78, -10), "far forearm": (72, 0, 0),
    "near thigh": (52, 3, -9), "near shin": (-82, 0, 0),
    "far thigh": (69, 21, 9), "far shin": (-90, 0, 0),
} | _PALMS  # fmt: skip
_HANDS_IN: Pose = {
    "spine": (10, 0, 0), "chest": (10, 0, 0), "head": (25, 0, -15),
    "upper_arm": (-25, 35, 0), "forearm": (130, 0, 25),
    "near thigh": (0, 5, 0), "near shin": (-20, 0, 0),
    "far thigh": (15, 25, -15), "far shin": (-55, 0, 0),
} | _PALMS  # fmt: skip
_PUSHED_UP: Pose = {
    "spine": (0, 0, 0), "chest": (5, 0, 0), "head": (15, 0, 0),
    "upper_arm": (45, 22, 0), "forearm": (60, 0, 25),
    "near thigh": (35, 10, 0), "near shin": (-65, 0, 0),
    "far thigh": (50, 18, 0), "far shin": (-85, 0, 0), "foot": (25, 0, 0),
} | _PALMS  # fmt: skip
_ALL_FOURS: Pose = {
    "spine": (-12, 0, 0), "chest": (-8, 0, 0), "head": (20, 0, 0),
    "upper_arm": (85, 10, 0), "forearm": (20, 0, 25),
    "thigh": (72, 8, 0), "shin": (-100, 0, 0), "foot": (32, 0, 0),
} | _PALMS  # fmt: skip

_TURNING = Key(0.48, _ON_ITS_ELBOWS), Key(0.66, _HALF_UP), Key(0.45, _ALL_FOURS)
FROM_BACK = Key(0.7, _KNEE_UP), Key(0.45, _REACHING_OVER), Key(0.48, _ON_ITS_SIDE), *_TURNING
FROM_SIDE = Key(0.55, _ON_ITS_SIDE), *_TURNING
FROM_FRONT = Key(0.65, _HANDS_IN), Key(0.5, _PUSHED_UP), Key(0.45, _ALL_FOURS)


def fitted(part: Part, pose: Pose, near: int) -> Array:
    """As `Muscles.angles_rad` has it, where `near` is 0 for the left side and 1 for the right.

    A body with no human role is left in the middle of its range.
    """
    model = part.model
    angles_deg = np.zeros((model.count - 1, 3))
    for angles, name in zip(angles_deg, model.spec.names[1:], strict=True):
        role, _, side = name.partition(".")
        which = "near" if side == "LR"[near] else "far"
        angles[:] = pose.get(f"{which} {role}", pose.get(role, 0.0))
        angles[1:] *= np.multiply((1, -1), -1 if side == "R" or not (side or near) else 1)
    return part.muscles.angles_rad(from_swing_twist(np.radians(angles_deg))) * model.human[1:, None]
