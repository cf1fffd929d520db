"""Moves a clip's centre of mass as little as it takes for its own contacts to carry it.

Vertically the body must fall freely in flight. Horizontally it is an inverted pendulum of
varying height, whose centre of pressure must stay among the contacts:

    x'' = fall_rate·(x - pressure) - (moment of the body's own turning) / (mass·height)
"""

from typing import NamedTuple

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import GRAVITY_M_S2, TICK_HZ, ticks_in

_HARDEST_PUSH = 3.2
"""In body weights."""
_SOLE_USED = 0.65
"""The plan uses this much of a sole, and leaves the rim to feedback."""


_WALL_PUSH = 0.3
"""The most that is asked of a wall, in body weights."""

Rests = tuple[Array, Array, Array]
"""A `Supports`."""


class Support(NamedTuple):
    """Where a clip may press on the floor."""

    points_m: Array
    """Shape (ticks, balls, 2)."""
    readiness: Array
    """From 0 for a ball in the air to 1 for one well planted, shape (ticks, balls)."""


class Loading(NamedTuple):
    """How a clip presses on the floor, per tick."""

    fall_rate_s2: Array
    """Vertical support force over mass and height; 0 in flight."""
    asked_m: Array
    """The centre of pressure that the motion calls for."""
    pressure_m: Array
    """The nearest one that the contacts can give."""
    shares: Array
    """Each ball's part of the load."""


class Leeway(NamedTuple):
    """What one round of planning has to work with."""

    so_far_m: Array
    """How far the centre of mass has already been moved, shape (ticks, 3)."""
    furthest_m: float
    slack_m_s2: float
    """The acceleration that may be left to the assist."""

    def unpaid(self, change_m_s2: Array) -> Array:
        return change_m_s2 - rot.capped(change_m_s2, self.slack_m_s2)


def pads_down(model: Model, balls_m: Array) -> Array:
    """From 0 to 1: which pads a foot would stand on, shape (ticks, 2, 4).

    A pad that is rising must carry nothing, or the torque meant to lift it would hold it down.
    """
    heights = (balls_m[:, model.pads, 2] / model.size).reshape(-1, 2, 2, 2)
    ends = heights.min(axis=3, keepdims=True)
    end_down = np.clip(1.5 - (ends - ends.min(axis=2, keepdims=True)) / 0.004, 1e-3, 1)
    return (end_down * np.clip(1.5 - (heights - ends) / 0.012, 1e-3, 1)).reshape(-1, 2, 4)


def find_support(
    model: Model, rotations: Array, balls_m: Array, com_m: Array, planted: Array, rests: Rests
) -> Support:
    resting, normals, _ = rests
    points, readiness = balls_m[..., :2].copy(), resting.astype(float)
    # A push from a wall tips the body as one from the floor would, so far beyond the wall.
    points -= _WALL_PUSH * balls_m[..., 2:] * normals[..., :2]
    if not model.feet:
        return Support(points, readiness)
    # The harder a foot is pressed, the less far out on its toes the ankle can bear it.
    load_n = (
        model.mass_kg
        * (model.gravity_m_s2 + _acceleration(com_m)[:, 2])
        / np.maximum(planted.sum(axis=1), 1)
    )
    load_n = signals.smooth(
        signals.running_max(load_n, ticks_in(0.04)), 0.04 * TICK_HZ, keep_slope=False
    )
    lever_m = 0.8 * model.max_torques_nm[np.array(model.feet) - 1] / np.maximum(load_n, 1)[:, None]
    out = np.clip((lever_m - model.balls_m[model.pads[:, 2], 1]) / model.toes_m, 0.1, 0.37)
    points[:, model.pads[:, 2:]] += (out[..., None] * model.toe_reach_m(rotations))[:, :, None, :2]
    every_down = signals.smooth(pads_down(model, balls_m), 0.015 * TICK_HZ, keep_slope=False) ** 2
    for side, pads in enumerate(model.pads):
        down = every_down[:, side]
        middle = np.einsum("tp,tpa->ta", down / down.sum(axis=1)[:, None], points[:, pads])[:, None]
        points[:, pads] = middle + _SOLE_USED * (points[:, pads] - middle)
        settled = signals.smooth(planted[:, side], 0.04 * TICK_HZ, keep_slope=False)
        readiness[:, pads] = (
            down * (planted[:, side] * np.maximum(2 * settled - 1, 0.1) ** 2)[:, None]
        )
    return Support(points, readiness)


def find_loading(model: Model, rotations: Array, com_m: Array, support: Support) -> Loading:
    acceleration = _acceleration(com_m)
    height = np.maximum(com_m[:, 2], 0.1 * model.size)
    grounded = support.readiness.any(axis=1)
    fall_rate = np.maximum(model.gravity_m_s2 + acceleration[:, 2], 0.5) / height
    spins = signals.angular_velocity(rotations, TICK_HZ)
    moment = signals.rate_of_change(model.angular_momentum(rotations, spins), TICK_HZ)
    lean = acceleration + rot.cross(moment, UP) / (model.mass_kg * height[:, None])
    asked = com_m[:, :2] - lean[:, :2] / fall_rate[:, None]
    calm = signals.smooth(asked * (fall_rate * grounded)[:, None], 0.02 * TICK_HZ, keep_slope=False)
    calm /= signals.smooth(fall_rate * grounded, 0.02 * TICK_HZ, keep_slope=False)[:, None] + 1e-12
    shares = share_load(calm, support, model.size)
    pressure = np.einsum("tb,tba->ta", shares, support.points_m)
    return Loading(
        fall_rate * grounded, asked, np.where(grounded[:, None], pressure, asked), shares
    )


def vertical_shift_m(
    model: Model, com_m: Array, grounded: Array, leeway: Leeway, headroom_m: Array
) -> Array:
    """Free fall in flight, and a push that is neither a pull nor a blow on the ground."""
    acceleration, gravity = _acceleration(com_m)[:, 2], model.gravity_m_s2
    # A leg's force builds after landing and fades before take-off.
    settled = 2 * signals.smooth(grounded, 0.04 * TICK_HZ, keep_slope=False) - 1
    hardest = np.maximum(_HARDEST_PUSH * settled, 0.2)
    wanted = np.clip(acceleration + gravity, 0.2 * gravity, hardest * GRAVITY_M_S2) - gravity
    change = leeway.unpaid((np.where(grounded, wanted, -gravity) - acceleration)[:, None])
    firmness = np.where(grounded, np.where(change[:, 0] == 0, 0.03, 0.3), 3.0)
    so_far_m = leeway.so_far_m[:, 2:]
    return _nearest_curve(change, firmness, 0.0, so_far_m, leeway.furthest_m, headroom_m[:, None])


def horizontal_shift_m(com_m: Array, loading: Loading, leeway: Leeway) -> Array:
    """Constant velocity in flight, and the pendulum's own path over the contacts."""
    fall_rate = loading.fall_rate_s2
    change = fall_rate[:, None] * (loading.asked_m - loading.pressure_m)
    change = leeway.unpaid(np.where(fall_rate[:, None] > 0, change, -_acceleration(com_m)[:, :2]))
    firmness = np.full(len(com_m), 3.0)
    return _nearest_curve(change, firmness, fall_rate, leeway.so_far_m[:, :2], leeway.furthest_m)


def divergence_rates(fall_rate_s2: Array, last_fall_rate_s2: float) -> list[float]:
    """Per tick, the rate w [1/s] for which `x + x'/w` is the capture point.

    It solves w' = w² - fall_rate backwards, so it knows about flights and landings to come.
    """
    rate, rates = max(last_fall_rate_s2, 1.0) ** 0.5, []
    for fall_rate in fall_rate_s2[::-1].tolist():
        rate = max(rate - (rate * rate - fall_rate) / TICK_HZ, 1.0)
        rates.append(rate)
    return rates[::-1]


def _acceleration(com_m: Array) -> Array:
    inner = np.diff(com_m, 2, axis=0) * TICK_HZ**2
    return np.concatenate([inner[:1], inner, inner[-1:]])


def _nearest_curve(
    change_m_s2: Array,
    firmness_s4: Array,
    fall_rate_s2: Array | float,
    so_far_m: Array,
    furthest_m: float,
    highest_m: Array | float = np.inf,
) -> Array:
    """The smallest shift that changes the acceleration so; it gives up beyond `furthest_m`."""
    staying, pressing = np.full(len(change_m_s2), 10.0), np.zeros(len(change_m_s2))
    held_at = np.minimum(highest_m, furthest_m)
    for _ in range(6):
        shift = signals.fit_curve(
            (pressing[:, None] * held_at - staying[:, None] * so_far_m)
            / (staying + pressing)[:, None],
            staying + pressing,
            change_m_s2 / TICK_HZ**2,
            firmness_s4 * TICK_HZ**4,
            fall_rate_s2 / TICK_HZ**2,
        )
        too_far = rot.length(so_far_m + shift) / furthest_m
        too_high = (shift - highest_m).max(axis=1) / (0.015 * furthest_m)
        if too_far.max() < 1.2 and too_high.max() < 1:
            break
        change_m_s2 = (
            change_m_s2
            / signals.smooth(np.clip(too_far, 1, 2) ** 2, 0.1 * TICK_HZ, keep_slope=False)[:, None]
        )
        staying = np.minimum(staying * np.clip(too_far, 1, 2) ** 2, 300)
        pressing = np.where(too_high > 0, np.minimum(8 * pressing + 200, 4000), 0.5 * pressing)
    return shift


def share_load(pressure_m: Array, support: Support, size: float) -> Array:
    """Non-negative shares that sum to 1, as even as giving this pressure point allows."""
    grounded = support.readiness.any(axis=1)
    used = support.readiness.any(axis=0)
    offsets = (support.points_m[:, used] - pressure_m[:, None]) / size
    readiness = support.readiness[:, used]
    bearing = readiness
    shares = np.zeros_like(support.readiness)
    for _ in range(10):
        total = bearing.sum(axis=1, keepdims=True) + 1e-12
        middle = np.einsum("tb,tba->ta", bearing, offsets) / total
        spread = offsets - middle[:, None]
        moments = rot.inverse(spread * bearing[..., None]) @ spread + 1e-4 * np.eye(2)
        level = 1 / total - (spread @ np.linalg.solve(moments, middle[..., None]))[..., 0]
        pulling = (level <= 0) & (bearing > 0)
        if not pulling.any():
            break
        bearing = bearing * ~pulling
    shares[:, used] = bearing * level
    return shares / (shares.sum(axis=1, keepdims=True) + ~grounded[:, None])
