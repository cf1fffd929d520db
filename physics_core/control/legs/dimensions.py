"""A walker's measurements, from which every length, time and gain of a gait is scaled."""

from __future__ import annotations

import copy
import math

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model
from ...dynamics.self_collision import Pairs
from ...maths import rotations as rot
from ...maths.plane import flat
from ...maths.rotations import UP, Array
from ...ragdoll import HUMAN_LEG_M
from ...shot import GRAVITY_M_S2, Shot
from ...skeleton import Clip

_ADULT_HIP_M, _ADULT_NARROWEST_M = 0.92, 0.105
"""The height of the hip joints for which gaits are written, and the room that such feet need."""
STANDING_KNEE_RAD, STANDING_ELBOW_RAD = -0.14, 0.25
_SOLE_SHARE, _ADULT_COM_M, _LEAST_GRAVITY_G = 0.23, 0.976, 0.1
_ARM_GAP, _LEAST_ARMS_OUT_RAD, _MOST_ARMS_OUT_RAD = 0.03, 0.08, 0.7
"""The gap is in leg lengths, between a hanging arm and the trunk."""
_BESIDE_FROM_ARMS, _BESIDE_TO_ARMS = 0.4, 1.4
_PASSING_RADII, _STANCE_HIPS, _STANCE_PASSINGS = 2.1, 1.05, 1.25
_LOWEST_HIP_SQ, _FOLDED_KNEE_COSINE, _WIDEST_SPLAY_SINE = 0.45, -0.8, 0.5
_STAND_S, _STAND_LEAN_SHARE, _SPARE_ANKLE_RAD = 0.2, 0.8, 0.073
SOON_S = 0.025
"""Rates are found by looking this far ahead."""
_LEG, ARM = ("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand")


class Physique:
    def __init__(self, model: Model) -> None:
        self.model, bodies = model, model.spec.bodies
        upright = np.tile(rot.IDENTITY, (model.count, 1, 1))
        origins_m = model.offsets(upright)[0]
        soles_m = model.balls_m[model.pads] - model.ball_radii_m[model.pads, None] * UP
        self.heel_m, self.ball_m = soles_m[..., 1].reshape(2, 2, 2).mean(axis=(0, 2)).tolist()
        """How far ahead of the ankle these bear; the heel's is negative."""
        self.middle_m = (self.heel_m + self.ball_m) / 2
        self.ankle_m = -float(soles_m[..., 2].mean())
        self._ankles_m = (-soles_m[..., 2].mean(axis=1)).tolist()
        self.toes_m = float(model.toes_m.mean())
        self.foot_m = self.ball_m + self.toes_m - self.heel_m
        self.pad_m = float(model.ball_radii_m[model.soles].mean())
        self.half_sole_m = float(np.ptp(soles_m[..., 0], axis=1).mean()) / 2
        self._bones_m = rot.length(model.joints_in_parent_m[[model.shins, model.feet]]).T.tolist()
        bones_m = float(np.sum(self._bones_m)) / 2
        self.scale = bones_m / HUMAN_LEG_M
        self.leg_m = _ADULT_HIP_M * self.scale
        """The unit of a gait's lengths: the hips' height, were its feet in proportion."""
        self.rocking = min(math.sqrt(_SOLE_SHARE * bones_m / (self.ball_m - self.heel_m)), 1.0)
        """Feet that are long for their legs are rocked less."""
        self.com_m = self.ankle_m - float(origins_m[model.feet, 2].mean())
        """The standing height of the centre of mass."""
        self.chest = model.spec.index("chest")
        self.springiness = min(self.scale * _ADULT_COM_M / self.com_m, 1.0)
        """Legs that are short for their body have less room to bounce."""
        self.hips_m = float(np.ptp(origins_m[model.thighs, 0]))
        self.gravity_m_s2 = max(model.gravity_m_s2, _LEAST_GRAVITY_G * GRAVITY_M_S2)
        self.falling_rate = math.sqrt(self.gravity_m_s2 / self.com_m)
        self.leg_scale = (bones_m + self.ankle_m) / _ADULT_HIP_M
        self.time_scale = math.sqrt(GRAVITY_M_S2 / _ADULT_COM_M) / self.falling_rate
        self.speed_scale = self.scale / self.time_scale
        """With `time_scale`, keeps the Froude number."""
        shin_m = max(bodies[shin].shapes[0].radius_m for shin in model.shins)
        self.narrowest_m = _PASSING_RADII * max(self.half_sole_m, shin_m)
        """The least distance between the feet at which they pass each other."""
        self.stance_m = max(_STANCE_HIPS * self.hips_m, _STANCE_PASSINGS * self.narrowest_m)
        self.arms_out_rad = self._arms_out_rad(origins_m)
        self.bent_ankles_rad = [
            bodies[foot].neutral_rad[0] + bodies[foot].upper_rad[0] - _SPARE_ANKLE_RAD
            for foot in model.feet
        ]
        """As far as a shin leans over a flat foot."""

    def staggering(self) -> Physique:
        """Scaled by its legs alone: short ones under a tall body swing as quickly as a child's."""
        twin = copy.copy(self)
        twin.scale = self.leg_scale
        twin.time_scale = math.sqrt(self.leg_scale * GRAVITY_M_S2 / self.gravity_m_s2)
        twin.speed_scale = twin.scale / twin.time_scale
        return twin

    @property
    def girth_m(self) -> float:
        """How much more room than an adult's its feet and shins need, on an adult's scale."""
        return max(self.narrowest_m / self.scale - _ADULT_NARROWEST_M, 0.0)

    def leg_length_m(self, side: int, knee_rad: float) -> float:
        """From hip to ankle."""
        a, b = self._bones_m[side]
        return math.sqrt(a * a + b * b + 2 * a * b * math.cos(knee_rad))

    def hip_height_m(self, knee_rad: float, ankle_away_m: float) -> float:
        """Over a flat foot's sole. It is the shorter leg's, which hides a lopsided rig's limp."""
        lengths_m = (self.leg_length_m(side, knee_rad) for side in range(2))
        return min(
            ankle_m + math.sqrt(max(length_m**2 - ankle_away_m**2, _LOWEST_HIP_SQ * length_m**2))
            for length_m, ankle_m in zip(lengths_m, self._ankles_m, strict=True)
        )

    def knee_curve(self, side: int, length_m: float, soon_m: float) -> list[float]:
        """The angle, and its rates, for a leg of this length now and that `SOON_S` later."""
        a, b = self._bones_m[side]
        now, soon = (
            -math.acos(min(max((each**2 - a * a - b * b) / (2 * a * b), _FOLDED_KNEE_COSINE), 1.0))
            for each in (length_m, soon_m)
        )
        return [now, (soon - now) / SOON_S, 0.0]

    def sole(self, dynamics: Dynamics, side: int) -> Array:
        """The middle of a foot's pads, as `Dynamics.balls` has each."""
        return 0.25 * dynamics.balls[self.model.pads[side]].sum(axis=0)

    def pitch_to_reach_rad(self, ahead_m: float, above_m: float, length_m: float) -> float:
        """Of a foot on its ball, whose hip is there from the ball and this far from the ankle."""
        foot_m, hip_m = math.hypot(self.ball_m, self.ankle_m), math.hypot(ahead_m, above_m)
        cosine = (foot_m**2 + hip_m**2 - length_m**2) / (2 * foot_m * hip_m + 1e-9)
        raised_rad = math.atan2(above_m, -ahead_m) - math.acos(min(max(cosine, -1), 1))
        return math.atan2(self.ankle_m, self.ball_m) - raised_rad

    def passing_pairs(self) -> Pairs:
        """What the limbs swing past. They are steered clear of it, and do not collide."""
        parts = self.model.parts
        return frozenset(
            (a, b)
            for b in range(len(parts))
            for a in range(b)
            for one, other in ((parts[a], parts[b]), (parts[b], parts[a]))
            if one in _LEG or (one in ARM and other in ("pelvis", "spine"))
        )

    def standing(self, place_m: Array, facing: complex) -> Clip:
        """At ease, with the point between its feet on this one."""
        model, turns = self.model, np.zeros((self.model.count, 3))
        sine = (self.stance_m - self.hips_m) / 2 / self.leg_length_m(0, 0.0)
        splay = math.asin(min(sine, _WIDEST_SPLAY_SINE))
        lean = _STAND_LEAN_SHARE * self.middle_m / self.com_m
        angles = {
            "thigh": (-STANDING_KNEE_RAD / 2 - lean, splay),
            "shin": (STANDING_KNEE_RAD / 2 - lean, splay),
            "upper_arm": (0.0, self.arms_out_rad),
            **dict.fromkeys(("forearm", "hand"), (STANDING_ELBOW_RAD, self.arms_out_rad)),
        }
        for part, (pitch, out) in angles.items():
            for body, sign in zip(model.spec.pair(part), (1, -1), strict=False):
                turns[body] = pitch, sign * out, 0
        rotations = facing_turn(facing) @ _trailing(model, rot.from_vector(turns))
        origins_m = model.offsets(rotations)[0]
        origins_m = origins_m + place_m - _between_feet_m(model, rotations, origins_m)
        return Clip(1 / _STAND_S, np.stack([rotations] * 2), np.stack([origins_m] * 2))

    def _arms_out_rad(self, origins_m: Array) -> float:
        """The least at which the hanging arms clear the trunk and the thighs."""
        model, out_rad = self.model, _LEAST_ARMS_OUT_RAD
        bodies, arm = model.spec.bodies, model.spec.index("upper_arm.R")
        thick_m = bodies[arm + 1].shapes[0].radius_m + _ARM_GAP * self.leg_m
        long_m = 2 * abs(bodies[arm + 1].joint_in_parent_m[2])
        for index, body in enumerate(bodies):
            if model.parts[index] in ("pelvis", "spine", "thigh"):
                for end_m in (body.shapes[0].start_m, body.shapes[0].end_m):
                    beside_m, _, above_m = origins_m[index] + end_m - origins_m[arm]
                    if _BESIDE_FROM_ARMS * long_m < -above_m < _BESIDE_TO_ARMS * long_m:
                        needed_m = beside_m + body.shapes[0].radius_m + thick_m
                        out_rad = max(out_rad, math.atan2(needed_m, -above_m))
        return min(out_rad, _MOST_ARMS_OUT_RAD)


def facing_turn(facing: complex) -> Array:
    """world_from_body for an upright body whose Y axis points this way."""
    x, y = facing.real, facing.imag
    return np.array([[y, x, 0.0], [-x, y, 0.0], [0.0, 0.0, 1.0]])


def _trailing(model: Model, rotations: Array) -> Array:
    """With the part of a chain that would hang through the ground laid on it, behind the body."""
    rotations = rotations.copy()
    for link in np.flatnonzero(~model.human):
        origins_m, body = model.offsets(rotations)[0], model.spec.bodies[link]
        room_m = origins_m[link, 2] - _between_feet_m(model, rotations, origins_m)[2]
        share = (room_m - body.shapes[0].radius_m) / (2 * math.hypot(*body.centre_m))
        if share < 1:
            rotations[link] = rot.from_vector(np.array([-math.acos(max(share, 0)), 0, 0]))
    return rotations


def _between_feet_m(model: Model, rotations: Array, origins_m: Array) -> Array:
    """At the height of the lowest pad."""
    pads_m = model.ball_centres_m(rotations, origins_m)[model.soles]
    lowest_m = (pads_m[:, 2] - model.ball_radii_m[model.soles]).min()
    return np.append(pads_m[:, :2].mean(axis=0), lowest_m)


def first_place(shot: Shot, model: Model) -> tuple[Array, complex]:
    """The point on the floor between the feet of the clip's first pose, and the way it faces."""
    rotations = shot.clip.rotations[0]
    place_m = _between_feet_m(model, rotations, shot.clip.positions_m[0])
    if shot.floor_m is not None:
        place_m[2] = shot.floor_m
    right = complex(flat(rotations[0, :, 0])) or 1
    return place_m, 1j * right / abs(right)
