"""Bracing: a body that reels toward a wall or a table takes its weight on its palms."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import limbs, plane
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...maths.signals import STILL, Eased, ease
from ...shot import TICK_S
from ..behaviours.base import toward
from ..common.plan import TickPlan
from ..whole_body.solver import Contacts, Tasks, sliding_cones
from .dimensions import Physique
from .sensing import LegSituation


class BraceGains(NamedTuple):
    """An adult's."""

    ahead_m: float = 0.55
    aside_m: float = 0.48
    behind_m: float = 0.25
    """From the surface to where the body means to stop, by the way that it faces."""
    table_m: float = 0.32
    pushing: float = 1.6
    """Centre of pressure per metre that the capture point is beyond there."""
    reaching_per_s: float = 50.0
    arm_strength: float = 3.0
    relief: float = 0.65
    """The share of that way which the feet need not catch."""
    palm_weight: float = 0.25
    palm_per_s: float = 22.0
    head_m: float = 0.1
    head_weight: float = 1.0
    head_per_s: float = 7.0
    tucking: float = 0.6
    linger_s: float = 0.35


BRACE = BraceGains()
_LEAST_SPEED_M_S, _LOOK_M, _LOOK_S, _STEEP = 0.45, 0.6, 0.55, 0.5
_CHEST_M, _HIPS_M, _ON_TOP_M, _APART_M, _UNDER_SHOULDER_M = 0.3, -0.25, 0.12, 0.05, 0.08
"""The first two are the heights over the centre of mass at which it looks."""
_OVER_EDGE_M, _RAISING_M = 0.22, 0.3
_TOUCHING_M, _FRICTION, _FOOT_ROOM_M, _LETTING_GO_PER_S, _BRAKING_PER_S = 0.015, 0.6, 0.2, 6.0, 25.0


class Brace(NamedTuple):
    """A face of the scenery, and how far the hands are on their way to it."""

    face_m: complex
    normal: complex
    top_m: float | None
    """The height of a table. A wall has none."""
    reach: Eased = STILL
    """From 0 to 1."""
    unneeded_s: float = 0.0
    palms_m: tuple[Array | None, ...] = (None, None)
    """Where each has been put."""

    @classmethod
    def seen(cls, body: Physique, now: LegSituation, going_m_s: complex) -> Brace | None:
        """What it is about to run into at this velocity, if anything."""
        if now.cast is None or (speed_m_s := abs(going_m_s)) < _LEAST_SPEED_M_S * body.speed_scale:
            return None
        ray_m = going_m_s * (_LOOK_M * body.scale / speed_m_s + _LOOK_S * body.time_scale)
        starts_m = now.dynamics.state.com_m + body.scale * np.outer((_CHEST_M, _HIPS_M), UP)
        clear, normals = now.cast(starts_m, starts_m + np.array((ray_m.real, ray_m.imag, 0)))
        for level in np.flatnonzero((clear < 1) & (np.abs(normals[:, 2]) < _STEEP))[:1]:
            face_m, normal = now.com.at_m + clear.item(level) * ray_m, complex(*normals[level, :2])
            normal /= abs(normal) * -np.sign(plane.dot(normal, ray_m))
            if level == 0:
                return cls(face_m, complex(normal), None)
            if plane.dot(now.feet[0].facing + now.feet[1].facing, normal) > 1:
                return None  # Hands cannot reach a table that is behind.
            over_m = plane.raised(
                np.array([face_m - _ON_TOP_M * body.scale * normal]), starts_m.item(0, 2)
            )
            depth_m = (_CHEST_M - _HIPS_M) * body.scale
            (share,), _ = now.cast(over_m, over_m - depth_m * UP)
            if share < 1:
                return cls(face_m, complex(normal), over_m.item(2) - share * depth_m)
        return None

    def gap_m(self, point_m: complex) -> float:
        return plane.dot(point_m - self.face_m, self.normal)

    def with_room_m(self, body: Physique, sole_m: complex) -> complex:
        """A landing, drawn back from the face if need be."""
        return sole_m + max(_FOOT_ROOM_M * body.scale - self.gap_m(sole_m), 0) * self.normal

    def overshoot_m(self, body: Physique, capture_m: complex, facing: complex) -> complex:
        """The part of the capture point's way that the surface is to take."""
        ahead = -plane.dot(facing, self.normal)
        stop_m = float(
            np.interp(ahead, (-0.7, 0, 0.7), (BRACE.behind_m, BRACE.aside_m, BRACE.ahead_m))
        )
        stop_m = stop_m if self.top_m is None else min(stop_m, BRACE.table_m)
        return -max(stop_m * body.scale - self.gap_m(capture_m), 0) * self.normal * self.reach[0]

    def next(self, body: Physique, dynamics: Dynamics, *, is_needed: bool) -> Brace | None:
        """A tick later. None once it has let go."""
        unneeded_s = 0.0 if is_needed else self.unneeded_s + TICK_S
        holds = unneeded_s < BRACE.linger_s * body.time_scale
        rate = (BRACE.reaching_per_s if holds else _LETTING_GO_PER_S) / body.time_scale
        reach = ease(self.reach, float(holds), rate, TICK_S)
        tips = _tips(dynamics)
        touching = self._gaps_m(dynamics)[tips] < _TOUCHING_M * body.scale
        palms_m = tuple(
            dynamics.balls[tip, 0] if touches and palm_m is None else palm_m
            for tip, touches, palm_m in zip(tips, touching, self.palms_m, strict=True)
        )
        after = self._replace(reach=reach, unneeded_s=unneeded_s, palms_m=palms_m)
        return after if holds or reach[0] > 0.03 else None

    def added_to(self, plan: TickPlan, body: Physique) -> TickPlan:
        """With the arms out, whatever touches bearing, and the head held off."""
        model, dynamics, target = plan.part.model, plan.dynamics, plan.target
        turns, tips = np.zeros((3, model.count, 3)), _tips(dynamics)
        palms_m = np.array([self._palm_m(body, dynamics, side) for side in range(2)])
        for side, palm_m in enumerate(palms_m):
            arm = [model.spec.index(f"{p}.{'LR'[side]}") for p in ("upper_arm", "forearm")]
            arm += model.spec.pair("hand")[side : side + 1]
            turns += toward(
                target,
                arm,
                self._arm(dynamics, arm, palm_m, 2 * side - 1),
                np.array([self.reach[0], 0, 0]),
                body.chest,
            )
        strength = plan.cue.strength * (1 + (BRACE.arm_strength - 1) * self.reach[0] * model.in_arm)
        cue = plan.cue._replace(strength=strength, is_usual=False)
        plan = replace(plan, target=target.turned_by(turns), cue=cue, **self._bearing(plan, body))
        moving, rate = dynamics.balls[tips], BRACE.palm_per_s / body.time_scale
        free = np.array([[each is None] for each in self.palms_m])
        lag_m_s = 0.5 * free * dynamics.state.com_m_s - moving[:, 1]
        wanted = (
            rate * (rate * rot.capped(palms_m - moving[:, 0], 0.3 * body.scale) + 2 * lag_m_s)
            - moving[:, 2]
        )
        weights = np.full(6, BRACE.palm_weight * model.mass_kg * self.reach[0] ** 2)
        plan.tasks.append(
            Tasks(dynamics.ball_rows(np.eye(len(dynamics.balls))[tips]), wanted.ravel(), weights)
        )
        plan.stops.append(self._sparing(dynamics, body))
        return plan

    @property
    def _surface(self) -> Array:
        return UP if self.top_m is not None else np.array([self.normal.real, self.normal.imag, 0])

    def _gaps_m(self, dynamics: Dynamics) -> Array:
        """Of each ball, from the surface that hands go on."""
        centres_m, radii_m = dynamics.balls[:, 0], dynamics.model.ball_radii_m
        outside_m = ((plane.flat(centres_m) - self.face_m) / self.normal).real
        if self.top_m is None:
            return outside_m - radii_m
        return np.where(outside_m < 0, centres_m[:, 2] - self.top_m - radii_m, np.inf)

    def _palm_m(self, body: Physique, dynamics: Dynamics, side: int) -> Array:
        if (put_m := self.palms_m[side]) is not None:
            return put_m - _TOUCHING_M * body.scale * self._surface
        model, chest = dynamics.model, dynamics.state.rotations[body.chest]
        shoulder_m = dynamics.origins[model.spec.pair("upper_arm")[side], 0]
        behind = max(plane.dot(complex(*chest[:2, 1]), self.normal), 0)
        at_m = shoulder_m + body.scale * (2 * side - 1) * (_APART_M + 0.15 * behind) * chest[:, 0]
        depth_m = self.gap_m(complex(*at_m[:2])) + _ON_TOP_M * body.scale * (self.top_m is not None)
        at_m[2] = (
            shoulder_m[2] - body.scale * (_UNDER_SHOULDER_M + 0.35 * behind)
            if self.top_m is None
            else self.top_m
        )
        hand_m = dynamics.balls[_tips(dynamics)[side], 0]
        # A hand that hangs comes up before it goes out, or it would meet the face low down.
        depth_m *= 1 - min(
            max((at_m[2] - hand_m[2]) / (_RAISING_M * body.scale) - 0.3, 0), BRACE.tucking
        )
        at_m -= depth_m * np.array([self.normal.real, self.normal.imag, 0])
        if self.top_m is not None:  # It comes down from above, and not through the edge.
            before_m = self.gap_m(complex(*hand_m[:2])) + _ON_TOP_M * body.scale / 2
            at_m[2] += min(max(2 * before_m, 0), _OVER_EDGE_M * body.scale)
        return at_m

    def _arm(self, dynamics: Dynamics, arm: list[int], palm_m: Array, outward: int) -> Array:
        """Its bodies' rotations, with the elbow down and out."""
        model, rotations = dynamics.model, dynamics.state.rotations
        upper_m = float(rot.length(model.joints_in_parent_m[arm[1]]))
        lower_m = 2 * float(rot.length(model.centres_m[arm[1:]]).sum())
        pointing = rotations[model.parents[arm[0] - 1]] @ (0.6 * outward, -0.4, -1)
        upper, lower = limbs.two_bones(
            (upper_m, 0.85 * lower_m), palm_m - dynamics.origins[arm[0], 0], pointing, 1
        )
        # The fingers lie along the surface, as far as a wrist bends.
        fingers = UP if self.top_m is None else -np.array([self.normal.real, self.normal.imag, 0])
        hand = rot.between(lower[:, 2], lower[:, 2] - 1.3 * fingers) @ lower
        return np.array([upper, lower, hand][: len(arm)])

    def _bearing(self, plan: TickPlan, body: Physique) -> dict[str, Any]:
        model, dynamics, feet = plan.part.model, plan.dynamics, plan.contacts
        upper = ~np.append(False, model.in_leg)[model.ball_bodies]
        balls = np.flatnonzero(upper & (self._gaps_m(dynamics) < _TOUCHING_M * body.scale))
        if not len(balls) or plan.toe_levers_m is None:
            return {}
        normals = np.tile(self._surface, (len(balls), 1))
        points_m = dynamics.balls[balls, 0] - model.ball_radii_m[balls, None] * normals
        own = (
            model.ball_bodies[balls],
            points_m,
            np.full(len(balls), self.reach[0]),
            sliding_cones(normals, 0 * normals, _FRICTION),
        )
        feet = feet._replace(
            cones=np.broadcast_to(feet.cones, (len(feet.bodies), *feet.cones.shape[-2:]))
        )
        contacts = Contacts(*map(np.concatenate, zip(feet, own, strict=True)))
        return {
            "contacts": contacts,
            "toe_levers_m": np.pad(plan.toe_levers_m, ((0, 0), (0, len(balls)))),
        }

    def _sparing(self, dynamics: Dynamics, body: Physique) -> Tasks:
        """A stop on the head's speed toward the surface, which tightens as that nears."""
        model, normal = dynamics.model, self._surface
        ball = int(np.flatnonzero(model.ball_bodies == model.spec.index("head"))[-1])
        _, going_m_s, swung_m_s2 = dynamics.balls[ball] @ normal
        room_m = min(self._gaps_m(dynamics)[ball] - BRACE.head_m * body.scale, body.scale)
        most_m_s2 = _BRAKING_PER_S * (BRACE.head_per_s / body.time_scale * room_m + going_m_s)
        rows = -normal @ dynamics.ball_rows(np.eye(len(dynamics.balls))[[ball]])
        return Tasks(
            rows[None],
            np.array([most_m_s2 + swung_m_s2]),
            np.array([BRACE.head_weight * model.mass_kg]),
        )


def _tips(dynamics: Dynamics) -> list[int]:
    """The ball of each arm that is put on the surface."""
    model = dynamics.model
    return [
        int(np.flatnonzero(model.ball_bodies == end)[-1])
        for end in model.spec.pair("hand") or model.spec.pair("forearm")
    ]
