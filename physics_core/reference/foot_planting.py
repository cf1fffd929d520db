"""Puts a clip's feet properly on a floor at height 0, and bends the legs to reach them."""

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.limbs import Hinged
from ..maths.rotations import Array
from ..shot import TICK_HZ, ticks_in

_FLAT_PITCH_RAD, _FLAT_ROLL_RAD = 0.07, 0.4
"""A planted foot is flattened by up to this much."""
_LINGERING_ON_HEEL_RAD = 0.2
_CLEARANCE_M = 0.025
_LARGEST_SLIP_M = 0.1
_LEAST_KNEE_BEND_RAD = 0.12


def plant_foot(
    model: Model, side: int, rotations: Array, ankles_m: Array, planted: Array
) -> tuple[Array, Array]:
    """One foot's path with no slip, hover or tilt in stance, and clear of the floor in swing."""
    pads_m, radius_m = model.balls_m[model.pads[side]], model.ball_radii_m[model.pads[side, 0]]

    rotations = rotations @ rot.from_vector(
        signals.bridged(_flattening(rotations), planted, TICK_HZ)
    )

    pads = ankles_m[:, None] + pads_m @ rot.inverse(rotations)
    heights = pads[..., 2] - radius_m
    sole = heights.min(axis=1)
    bearing = np.exp((sole[:, None] - heights) / (0.005 * model.size))
    bearing /= bearing.sum(axis=1, keepdims=True)
    slip = np.einsum("tp,tpa->ta", (bearing[1:] + bearing[:-1]) / 2, np.diff(pads, axis=0))
    slipped = np.concatenate([np.zeros((1, 3)), slip.cumsum(axis=0)])
    shift = np.zeros_like(ankles_m)
    for start, end in signals.spans(planted):
        wander = slipped[start:end] - slipped[start:end].mean(axis=0)
        # A foot that is dragged a long way is meant to be: leave it what it cannot lose.
        kept = np.minimum(1, _LARGEST_SLIP_M * model.size / (rot.length(wander[:, :2]) + 1e-9))
        shift[start:end] = -wander * kept[:, None]
    shift[:, 2] = -sole
    shift = signals.bridged(shift, planted, TICK_HZ)

    from_stance = signals.smooth(~planted, 0.05 * TICK_HZ, keep_slope=False)
    clearance = _CLEARANCE_M * model.size * np.clip(2 * from_stance - 1, 0, 1) ** 2
    for _ in range(3):
        lacking = np.maximum(clearance - sole - shift[:, 2], 0) * ~planted
        shift[:, 2] += signals.smooth(lacking, 0.025 * TICK_HZ, keep_slope=False) * ~planted
    return rotations, ankles_m + shift


class Legs:
    """Both legs of a clip, ready to be bent to other pelvis and ankle positions."""

    def __init__(self, model: Model, rotations: Array) -> None:
        self._model, self._rotations = model, rotations
        thighs, joints = rotations[:, model.thighs], model.joints_in_parent_m
        upper = rot.rotate(thighs, joints[model.shins])
        lower = rot.rotate(rotations[:, model.shins], joints[model.feet])
        self._hips = joints[model.thighs] @ rot.inverse(rotations[:, 0])
        self._legs = Hinged(upper, lower, thighs[..., 0])

    def headroom_m(self, pelvis_m: Array, ankles_m: Array) -> Array:
        """Per tick and leg, how far the pelvis can rise before the knee is much straighter."""
        legs = ankles_m - pelvis_m[:, None] - self._hips
        straightest = np.maximum(0.75 * self._legs.bend_rad, _LEAST_KNEE_BEND_RAD)
        return np.minimum(self._legs.headroom_m(legs, straightest), self._model.size)

    def reaching(self, pelvis_m: Array, ankles_m: Array) -> Array:
        """The rotations that put the ankles, shape (ticks, 2, 3), there or as near as they go."""
        legs = ankles_m - pelvis_m[:, None] - self._hips
        hip, knee = self._legs.turns(legs, _LEAST_KNEE_BEND_RAD, 0.008 * TICK_HZ)
        rotations, model = self._rotations.copy(), self._model
        rotations[:, model.thighs] = hip @ rotations[:, model.thighs]
        rotations[:, model.shins] = hip @ knee @ rotations[:, model.shins]
        return rotations


def _flattening(rotations: Array) -> Array:
    """Turns in the foot's own axes that put it flat, or squarely on its heel or its ball."""

    def taken(angle: Array, within: float) -> Array:
        size = np.abs(angle) / within
        return angle * np.clip(2 - size, 0, 1) / np.maximum(size, 1)

    roll, up_the_foot, out_of_the_sole = rotations[:, 2].T
    pitch = np.arctan2(up_the_foot, out_of_the_sole)
    # Heels strike for an instant. A foot that stays on its heel was captured wrong.
    lingering = -signals.running_max(-pitch, ticks_in(0.12))
    lowered = taken(np.maximum(lingering, 0), _LINGERING_ON_HEEL_RAD)
    lowered += taken(pitch - lowered, _FLAT_PITCH_RAD)
    rolled = taken(np.arcsin(np.clip(roll, -1, 1)), _FLAT_ROLL_RAD)
    turns = np.stack([-lowered, rolled * np.cos(pitch), -rolled * np.sin(pitch)], axis=1)
    return signals.smooth(turns, 0.02 * TICK_HZ, keep_slope=False)
