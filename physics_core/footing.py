"""Puts a clip's feet properly on a floor at height 0, and bends the legs to reach them."""

from __future__ import annotations

import numpy as np

from . import rotations as rot
from . import signals
from .dynamics import Model
from .rotations import UP, Array
from .shot import TICK_HZ

_FLAT_WITHIN_RAD = np.array([0.07, 0.3])
"""A planted foot is flattened by up to this much pitch and roll."""
_CLEARANCE_M = 0.025
_LARGEST_SLIP_M = 0.1
_LEAST_KNEE_BEND_RAD = 0.12


def plant_foot(
    model: Model, side: int, rotations: Array, ankles_m: Array, planted: Array
) -> tuple[Array, Array]:
    """One foot's path with no slip, hover or tilt in stance, and clear of the floor in swing."""
    pads_m, radius_m = model.balls_m[model.pads[side]], model.ball_radii_m[model.pads[side, 0]]

    tilt = rot.rotate(rot.inverse(rotations), rot.to_vector(rot.between(rotations[..., 2], UP)))
    size = np.abs(tilt[:, :2]) / _FLAT_WITHIN_RAD
    flatten = np.zeros_like(tilt)
    flatten[:, :2] = tilt[:, :2] * np.clip(2 - size, 0, 1) / np.maximum(size, 1)
    flatten[:, 1] *= np.clip(2 - np.abs(tilt[:, 0]) / 0.7, 0, 1)
    flatten = signals.smooth(flatten, 0.02 * TICK_HZ, keep_slope=False)
    rotations = rotations @ rot.from_vector(_carry_through_swing(flatten, planted))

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
    shift = _carry_through_swing(shift, planted)

    from_stance = signals.smooth(~planted, 0.05 * TICK_HZ, keep_slope=False)
    clearance = _CLEARANCE_M * model.size * np.clip(2 * from_stance - 1, 0, 1) ** 2
    for _ in range(3):
        lacking = np.maximum(clearance - sole - shift[:, 2], 0) * ~planted
        shift[:, 2] += signals.smooth(lacking, 0.025 * TICK_HZ, keep_slope=False) * ~planted
    return rotations, signals.smooth(ankles_m + shift, 0.01 * TICK_HZ)


def reach_feet(
    model: Model, rotations: Array, pelvis_m: Array, ankles_m: Array
) -> tuple[Array, Array]:
    """Rotations and pelvis positions that put the ankles, shape (ticks, 2, 3), where asked.

    The pelvis sinks where a leg is too short, rather than let its knee lock.
    """
    thighs, shins = rotations[:, model.thighs], rotations[:, model.shins]
    joints = model.joints_in_parent_m
    upper, lower = rot.rotate(thighs, joints[model.shins]), rot.rotate(shins, joints[model.feet])
    hips = pelvis_m[:, None] + joints[model.thighs] @ rot.inverse(rotations[:, 0])

    # Turning the shin by an angle about the hinge changes upper·lower as a cosine.
    hinge = thighs[..., 0]
    along = _dot(upper, hinge) * _dot(lower, hinge)
    cosine, sine = _dot(upper, lower) - along, _dot(upper, rot.cross(hinge, lower))
    bend, swing = np.arctan2(sine, cosine), 2 * np.hypot(sine, cosine)
    fixed = _dot(upper, upper) + _dot(lower, lower) + 2 * along

    legs = ankles_m - hips
    longest_squared = fixed + swing * np.cos(np.clip(0.6 * bend, _LEAST_KNEE_BEND_RAD, 0.5))
    highest = np.sqrt(np.maximum(longest_squared - _dot(legs[..., :2], legs[..., :2]), 0))
    excess = np.maximum(-legs[..., 2] - highest, 0) * (legs[..., 2] < -0.6 * rot.length(legs))
    excess = signals.running_max(excess.max(axis=1), round(0.05 * TICK_HZ))
    sink = signals.smooth(excess, 0.06 * TICK_HZ, keep_slope=False)[:, None] * UP
    legs += sink[:, None]

    wanted = np.arccos(np.clip((_dot(legs, legs) - fixed) / swing, -1, 1))
    unbend = bend - np.maximum(wanted, _LEAST_KNEE_BEND_RAD)
    knee = rot.from_vector(hinge * signals.smooth(unbend, 0.008 * TICK_HZ)[..., None])
    hip = rot.between(upper + rot.rotate(knee, lower), legs)
    rotations = rotations.copy()
    rotations[:, model.thighs], rotations[:, model.shins] = hip @ thighs, hip @ knee @ shins
    return rotations, pelvis_m - sink


def _carry_through_swing(correction: Array, planted: Array) -> Array:
    """The correction where the foot is planted, joined smoothly and fading where it is not."""
    value_weight = np.where(planted, 1.0, 1e-4)
    return signals.fit_curve(
        correction * planted[:, None], value_weight, 0 * correction, np.ones(len(planted))
    )


def _dot(a: Array, b: Array) -> Array:
    return np.sum(a * b, axis=-1)
