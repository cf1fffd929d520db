"""Inverse kinematics of two bones and a hinge, which hang along -Z and bend about X."""

import numpy as np

from . import rotations as rot
from .rotations import Array

_STRAIGHTEST = 0.985


def two_bones(
    lengths_m: tuple[float, float], goals_m: Array, pointing: Array, flexes: int
) -> Array:
    """Both bones' rotations, shape (..., 2, 3, 3), that put the limb's end on a goal or toward it.

    Goals are from the limb's root, and the joint between the bones sticks out along `pointing`.
    `flexes` is 1 for an elbow, which bends forward, and -1 for a knee.
    """
    (upper_m, lower_m), way = lengths_m, rot.unit(goals_m)
    nearest_m = abs(upper_m - lower_m) / _STRAIGHTEST + 1e-3
    far_m = np.clip(rot.length(goals_m), nearest_m, _STRAIGHTEST * (upper_m + lower_m))[..., None]
    cosine = np.clip((upper_m**2 + far_m**2 - lower_m**2) / (2 * upper_m * far_m), -1, 1)
    hinge = rot.unit(rot.cross(pointing, way))
    joint_m = upper_m * (cosine * way + np.sqrt(1 - cosine**2) * rot.cross(way, hinge))
    upward = np.stack([-joint_m, joint_m - far_m * way], axis=-2)
    return rot.frame(upward, np.broadcast_to(flexes * hinge[..., None, :], upward.shape))
