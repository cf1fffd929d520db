"""What legs go by: the feet on the ground, and the centre of mass as a pendulum over them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import plane
from ...maths.rotations import UP, Array
from ...scene.sensors import Cast, Probe, Senses, Surface, Touch
from ..common.keyed_inputs import Cue
from ..whole_body.solver import LEAST_NORMAL_Z
from .dimensions import Physique

_LOOK_FROM, _LOOK_DOWN = 0.3, 1.5
"""In leg lengths."""
_SPIN_AS_SPEED, _LOWEST_COM_SHARE = 0.8, 0.6
_STILL_M_S = 0 * UP
_OTHER_END, _ALONG_SOLE, _OVERHANG = [2, 3, 0, 1, 6, 7, 4, 5], np.linspace(0.1, 1, 7)[:, None], 0.03


class SensedFoot(NamedTuple):
    ankle_m: complex
    facing: complex
    pitch_rad: float
    """From the ground's slope."""
    pads_m: list[list[float]]
    """The lowest point of each: the heel's two, then the ball's two."""
    heights_m: list[float]
    """Theirs over the ground."""
    ground_m: float
    """Under the ankle."""
    slope: complex
    friction: float
    ground_m_s: Array
    pressing: bool
    stubbed: Touch | None = None
    """Its hardest touch on the side of some scenery."""

    def ahead_m(self, distance_m: float) -> complex:
        return self.ankle_m + distance_m * self.facing

    def height_at_m(self, point_m: complex) -> float:
        """Of the plane that it stands on."""
        return self.ground_m + plane.dot(self.slope, point_m - self.ankle_m)


class Pendulum(NamedTuple):
    """The centre of mass, as a linear inverted pendulum."""

    at_m: complex
    velocity_m_s: complex
    """Over the ground, with the body's turning as the speed that it will be."""
    height_m: float
    leaning_m: complex
    """How far wind and the like would have the pressure move, to balance them."""
    rate: float
    """Of the capture point's divergence [1/s]."""

    @property
    def capture_m(self) -> complex:
        return self.at_m + self.velocity_m_s / self.rate + self.leaning_m


class LegSituation(NamedTuple):
    dynamics: Dynamics
    feet: list[SensedFoot]
    com: Pendulum
    cue: Cue
    sight: Probe | None
    """None if it is blind, or there is nothing to see."""
    cast: Cast | None = None

    @property
    def sagging_m(self) -> float:
        return self.cue.sagging_m * self.dynamics.model.size

    def stride_m(self, facing: complex) -> float:
        """How far the left foot is ahead of the right."""
        return plane.dot(self.feet[0].ankle_m - self.feet[1].ankle_m, facing)


def slope_of(normal: Array) -> complex:
    x, y, z = normal.tolist()
    return -complex(x, y) / z if z > LEAST_NORMAL_Z else 0j


def feel_feet(dynamics: Dynamics, senses: Senses, leg_m: float) -> list[SensedFoot]:
    model, rotations = dynamics.model, dynamics.state.rotations
    pads_m = dynamics.balls[model.soles, 0] - model.ball_radii_m[model.soles, None] * UP
    under = None
    if senses.ground:
        pads_m, under = _on_ground(senses.ground, pads_m, leg_m)
    grounds_m = [0.0] * 8 if under is None else under.heights_m.tolist()
    feet = []
    for side, body in enumerate(model.feet):
        pads, floors = pads_m[4 * side : 4 * side + 4].tolist(), grounds_m[4 * side : 4 * side + 4]
        touches = [touch for touch in senses.touches if touch.body == body and touch.supports]
        unseen_m = max(floors) + _OVERHANG * leg_m  # The probe misses props, and thin things.
        if borne := [
            each.point_m[2] for each in touches if each.loose or each.point_m[2] > unseen_m
        ]:
            floors = [max(*borne, floor) for floor in floors]
        heights = [min(pad[2] - floor, leg_m) for pad, floor in zip(pads, floors, strict=True)]
        lowest = heights.index(min(heights))
        slope, friction, ground_m_s, ball = 0j, 1.0, _STILL_M_S, 4 * side + lowest
        if under is not None:
            slope, friction = slope_of(under.normals[ball]), float(under.frictions[ball])
            ground_m_s = under.velocities_m_s[ball]
        (right_x, _, _), (right_y, _, _), (_, sine, cosine) = rotations[body].tolist()
        facing = complex(-right_y, right_x) / (math.hypot(right_x, right_y) + 1e-9) or 1j
        pitch_rad = math.atan2(sine, cosine) - math.atan(plane.dot(slope, facing))
        ankle_m, (x, y, z) = complex(*dynamics.origins[body, 0, :2].tolist()), pads[lowest]
        ground_m = z - heights[lowest] + plane.dot(slope, ankle_m - complex(x, y))
        ground = ground_m, slope, friction, ground_m_s
        stubs = (each for each in senses.touches if each.body in (body, body - 1) and each.stubs)
        stubbed = max(stubs, key=lambda touch: touch.impulse_ns, default=None)
        feet.append(
            SensedFoot(ankle_m, facing, pitch_rad, pads, heights, *ground, bool(touches), stubbed)
        )
    return feet


def _on_ground(ground: Probe, pads_m: Array, leg_m: float) -> tuple[Array, Surface]:
    """The pads and what is under them. A sole that hangs over an edge bears on that edge."""

    def under(points_m: Array) -> Surface:
        return ground(points_m + _LOOK_FROM * leg_m * UP, _LOOK_DOWN * leg_m)

    found, ends_m = under(pads_m), pads_m[_OTHER_END]
    other_m, near_m = found.heights_m[_OTHER_END], _OVERHANG * leg_m
    hanging = (found.heights_m < other_m - 2 * near_m) & (np.abs(pads_m[:, 2] - other_m) < near_m)
    if not hanging.any():
        return pads_m, found
    along_m = pads_m[hanging, None] + _ALONG_SOLE * (ends_m - pads_m)[hanging, None]
    borne = (
        under(along_m.reshape(-1, 3)).heights_m.reshape(len(along_m), -1)
        > other_m[hanging, None] - near_m
    )
    pads_m[hanging] = along_m[np.arange(len(along_m)), borne.argmax(axis=1)]
    return pads_m, under(pads_m)


def feel_pendulum(
    body: Physique,
    dynamics: Dynamics,
    foot: SensedFoot,
    senses: Senses,
    *,
    vaulting: bool = False,
) -> Pendulum:
    """The pendulum over the stance foot. Its speed is its angular momentum (Gong and Grizzle).

    That holds only while it is `vaulting`: a run's bounce is allowed for by its pendulum's rate.
    """
    state, mass_kg = dynamics.state, dynamics.model.mass_kg
    (x, y, z), (x_s, y_s, z_s) = state.com_m.tolist(), (state.com_m_s - foot.ground_m_s).tolist()
    at_m, velocity_m_s = complex(x, y), complex(x_s, y_s)
    height_m = z - foot.height_at_m(at_m)
    height_m = max(height_m, _LOWEST_COM_SHARE * body.com_m)
    spin = dynamics.angular_momentum.tolist()
    velocity_m_s -= _SPIN_AS_SPEED * 1j * complex(*spin[:2]) / (mass_kg * height_m)
    if vaulting:
        rising_m_s = z_s - plane.dot(foot.slope, velocity_m_s)
        velocity_m_s -= (at_m - foot.ahead_m(body.middle_m)) * rising_m_s / height_m
    rate = math.sqrt(body.gravity_m_s2 / height_m)
    leaning_m = complex(*senses.steady_n[:2].tolist()) / (mass_kg * rate**2)
    return Pendulum(at_m, velocity_m_s, height_m, leaning_m, rate)
