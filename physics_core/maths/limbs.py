"""Inverse kinematics of two bones and a hinge."""

import numpy as np

from . import rotations as rot
from . import signals
from .rotations import Array

_STRAIGHTEST = 0.985


def two_bones(
    lengths_m: tuple[float, float], goals_m: Array, pointing: Array, flexes: int
) -> Array:
    """Both bones' rotations, shape (..., 2, 3, 3), that put the limb's end on a goal or toward it.

    The bones hang along -Z and bend about X. Goals are from the limb's root, and the joint between
    the bones sticks out along `pointing`.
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


class Hinged:
    """Limbs as a clip has them, ready to be bent to other goals. Time is the first axis.

    `upper_m` and `lower_m` run down the two bones, and a knee's `hinge` points to the right.
    """

    def __init__(self, upper_m: Array, lower_m: Array, hinge: Array) -> None:
        self._upper_m, self._lower_m, self._hinge = upper_m, lower_m, hinge
        # A limb's squared length is `fixed + swing·cos(bend)`.
        along = rot.dot(upper_m, hinge) * rot.dot(lower_m, hinge)
        cosine: Array = rot.dot(upper_m, lower_m) - along
        sine = rot.dot(upper_m, rot.cross(hinge, lower_m))
        self.bend_rad, self._swing = np.arctan2(sine, cosine), 2 * np.hypot(sine, cosine)
        self._fixed = rot.dot(upper_m, upper_m) + rot.dot(lower_m, lower_m) + 2 * along

    def headroom_m(self, goals_m: Array, straightest_rad: Array | float) -> Array:
        """How far the root can rise over the goal of a limb that hangs; infinite for any other."""
        longest_squared = self._fixed + self._swing * np.cos(straightest_rad)
        aside_squared = rot.dot(goals_m[..., :2], goals_m[..., :2])
        highest_m = np.sqrt(np.maximum(longest_squared - aside_squared, 0))
        hanging = goals_m[..., 2] < -0.7 * rot.length(goals_m)
        return np.where(hanging, highest_m + goals_m[..., 2], np.inf)

    def turns(
        self, goals_m: Array, least_bend_rad: float, blur_samples: float = 0.0
    ) -> tuple[Array, Array]:
        """Of the whole limb, and before that of its lower bone, that bring its end to the goal."""
        # Near full stretch a millimetre is degrees of knee, so the last of it is eased in.
        slack = 1 - (rot.dot(goals_m, goals_m) - self._fixed) / self._swing
        slack = (slack + np.hypot(slack, least_bend_rad**2)) / 2
        unbend = self.bend_rad - np.arccos(np.maximum(1 - slack, -1))
        lower = rot.from_vector(self._hinge * signals.smooth(unbend, blur_samples)[..., None])
        return rot.between(self._upper_m + rot.rotate(lower, self._lower_m), goals_m), lower
