"""The legs' servos, as tasks for the whole-body solve. Units are as in `whole_body.tasks`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Errors
from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...ragdoll import Vector
from ...reference.trajectory import Target
from ..whole_body.solver import Contacts, Tasks, cones
from ..whole_body.tasks import (
    BRAKING_PER_S,
    TOES_USED,
    TRUNK_TONE_POWER,
    Servo,
    knee_frames,
    sole_tasks,
    sprung_turning,
)
from .dimensions import Physique
from .sensing import SensedFoot

_PRESSURE_WEIGHT, _RISE_WEIGHT = 3.5, 2.5
_SOLE = Servo(weight=6.0, rate_per_s=24.0)
_TRAILING_WEIGHT, _SWINGING_WEIGHT = 1.5, 0.3
"""Of a sole that bears nothing."""
_SEEKING_M, _FURTHEST_SEEK_M = 0.003, 0.08
"""How far under the ground, and at most under itself, a stance foot that hovers aims."""
_FOOT = Servo(weight=0.03, rate_per_s=26.0)
_TRUNK, _CHEST_WEIGHT = Servo(weight=0.3, rate_per_s=16.0), 0.12
_KNEE = Servo(weight=0.11, rate_per_s=20.0)
_BENT_RAD, _FURTHEST_KNEE_RAD = 0.5, 0.4
_HINGE = Servo(weight=0.04, rate_per_s=25.0)
_SWIVEL_WEIGHT = 0.006
_STOP = Servo(weight=0.33, rate_per_s=22.0)
_STRAIGHTEST_RAD = 0.04
_LIGHTEST, _LIGHTEST_WEIGHT = 0.35, 5
"""The least share of its weight that it keeps on the ground, and how much that counts."""
_LEAST_TIME_SCALE, _TOUCHING_M, _LEAST_NEARNESS, _ROCKED_RAD = 0.85, 0.02, 0.05, 0.05


class Priorities(NamedTuple):
    """Factors on the weights of the tasks, and limits on what they ask."""

    trunk: float = 1.0
    trunk_in_flight: float = 0.2
    hardest_trunk_rad_s2: float = math.inf
    pressure: float = 1.0
    rise: float = 1.0
    stance_sole: float = 1.0
    hardest_sole_m_s2: float = 130.0
    stance_foot: float = 1.0
    swing_foot: float = 1.0
    knees: float = 1.0
    bearing_m: float = math.inf
    """A pad that is higher than this is not counted on. Under a heavy load it would slap down."""
    beyond_feet_m: float = math.inf
    """Hip strategy: the centre of pressure may be asked for this far beyond what bears."""


class LegTarget(NamedTuple):
    """What is wanted of one leg."""

    facing: complex
    slope: complex
    pitch: list[float]
    """From the slope, with two rates."""
    load: float
    """How willingly it bears weight; 0 in the air."""
    sole: Array | None = None
    """In the air: where its sole's middle should be, with two rates."""
    knee: list[float] | None = None
    """And the knee's angle for that, which a straight leg could not find from its sole alone."""
    heed: float = 1.0


class LegTasks:
    def __init__(self, body: Physique, priorities: Priorities) -> None:
        self._body, self._model, self._priorities = body, body.model, priorities
        model = body.model
        self._mass_kg, self._inertia_kg_m2 = model.mass_kg, model.mass_kg * body.leg_scale**2
        self._quick = 1 / max(body.time_scale, _LEAST_TIME_SCALE)
        """A smaller body is quicker, as far as the ticks allow."""
        self._trunk = np.array([0, body.chest])
        self._trunk_rows = model.rows[self._trunk].reshape(6, -1)
        self._foot_rows = model.rows[model.feet].reshape(6, -1)
        self._thigh_rows = model.rows[model.thighs]
        self._pads = [slice(pads[0], pads[-1] + 1) for pads in model.pads]
        self._rise_row = np.eye(3, 3 + 3 * model.count)[2:]
        pressing = priorities.pressure * _PRESSURE_WEIGHT / (model.mass_kg * body.com_m**2)
        self._support_weights = np.array(
            [pressing, pressing, priorities.rise * _RISE_WEIGHT * model.mass_kg]
        )

    def trunk(self, target: Target, errors: Errors, tone: float, *, grounded: bool) -> Tasks:
        """Pelvis and chest are servoed in the world. The stance hip takes what that needs."""
        rate, which = _TRUNK.rate_per_s * self._quick * tone**TRUNK_TONE_POWER, self._trunk
        off, lag, turning = (each.take(which, 0) for each in (*errors[:2], target.turning))
        wanted = sprung_turning(off, lag, turning, [rate, rate])
        shares = np.array([_TRUNK.weight, _CHEST_WEIGHT * tone**2]).repeat(3)
        priorities = self._priorities
        if priorities.hardest_trunk_rad_s2 < math.inf:
            wanted = rot.capped(wanted.reshape(2, 3), priorities.hardest_trunk_rad_s2).ravel()
        shares *= priorities.trunk if grounded else priorities.trunk_in_flight
        return Tasks(self._trunk_rows, wanted, shares * self._inertia_kg_m2)

    def support(self, dynamics: Dynamics, point_m: Vector, rising_m_s2: float) -> Tasks:
        """The ground's push has no tipping moment about this point, and lifts the body so."""
        model, mass_kg = self._model, self._mass_kg
        lever = mass_kg * rot.skew(dynamics.state.com_m - point_m)[:2]
        rows = np.zeros((3, 3 + 3 * model.count))
        rows[:2, :3], rows[2, 2] = lever, 1
        rows[:2, 3:] = dynamics.mass.reshape(model.count, 3, -1)[:, :2].sum(axis=0)
        tipping = dynamics.bias.reshape(-1, 3)[:, :2].sum(axis=0) + model.gravity_m_s2 * lever[:, 2]
        return Tasks(rows, np.append(-tipping, rising_m_s2), self._support_weights)

    def soles(self, dynamics: Dynamics, feet: list[SensedFoot], legs: list[LegTarget]) -> Tasks:
        """One that bears turns about the pads that it is on. One in the air follows its path."""
        anchors, weights = np.zeros((2, len(dynamics.balls))), []
        goals: list[float] = []
        for side, (foot, leg) in enumerate(zip(feet, legs, strict=True)):
            down = _down(foot.pitch_rad) if leg.sole is None else (1, 1, 1, 1)
            anchors[side, self._pads[side]] = [each / sum(down) for each in down]
        now = (anchors @ dynamics.balls.reshape(-1, 9)).reshape(2, 3, 3)
        for (x, y, z), foot, leg in zip(now[:, 0].tolist(), feet, legs, strict=True):
            if leg.sole is None:
                gap_m = max(min(foot.heights_m), 0) + _SEEKING_M * (not foot.pressing)
                goals += x, y, z - min(gap_m, _FURTHEST_SEEK_M), *foot.ground_m_s.tolist(), 0, 0, 0
                share = _TRAILING_WEIGHT + leg.load * (_SOLE.weight - _TRAILING_WEIGHT)
                share *= self._priorities.stance_sole if foot.pressing else 1
            else:
                goals += leg.sole.ravel().tolist()
                share = _SWINGING_WEIGHT * leg.heed
            weights.append(self._mass_kg * share)
        settings = _SOLE.rate_per_s * self._quick, self._priorities.hardest_sole_m_s2, 1.0, 1.0
        turn = dynamics.state.rotations
        return Tasks(*sole_tasks(self._model, turn, anchors, -now, goals, weights, settings))

    def feet(self, dynamics: Dynamics, legs: list[LegTarget]) -> Tasks:
        state, which, rate = dynamics.state, self._model.feet, _FOOT.rate_per_s * self._quick
        goals = np.array([_foot_turn(leg) for leg in legs])
        off = rot.to_chord(goals @ rot.inverse(state.rotations.take(which, 0)))
        turning = goals[..., 0] * [[leg.pitch[2] + 2 * rate * leg.pitch[1]] for leg in legs]
        wanted = sprung_turning(off, -state.spins_rad_s.take(which, 0), turning, [rate, rate])
        stance, swing = self._priorities.stance_foot, self._priorities.swing_foot
        shares = np.array([stance if leg.load else swing for leg in legs]).repeat(3)
        return Tasks(self._foot_rows, wanted, shares * (_FOOT.weight * self._inertia_kg_m2))

    def knees(self, dynamics: Dynamics, legs: list[LegTarget]) -> tuple[Tasks, Tasks]:
        """They are hinges that point as the feet do; and they neither lock nor give way."""
        state, model, inertia = dynamics.state, self._model, self._inertia_kg_m2
        rows, readings = knee_frames(model, state.rotations, state.spins_rad_s, model.shins)
        back = rot.inverse(state.rotations.take(model.thighs, 0))
        swivels = back[:, 2:] @ self._thigh_rows
        wanted, weights, stops = [], [], []
        rate, hinge = _KNEE.rate_per_s * self._quick, _HINGE.rate_per_s
        for side, leg in enumerate(legs):
            angle, tilt, twist, speed, tilting, twisting = readings[side].tolist()
            goal, goal_s, goal_ss = leg.knee or (angle, 0.0, 0.0)
            off = min(max(goal - angle, -_FURTHEST_KNEE_RAD), _FURTHEST_KNEE_RAD)
            (right_x, right_y, _), _, along = back[side].tolist()
            swivel = right_x * leg.facing.real + right_y * leg.facing.imag
            swivelling = float(state.spins_rad_s[model.thighs[side]] @ along)
            wanted += [
                goal_ss + rate * (rate * off + 2 * (goal_s - speed)),
                -hinge * (hinge * tilt + 2 * tilting),
                -hinge * (hinge * twist + 2 * twisting),
                -rate * (rate * swivel + 2 * swivelling),
            ]
            bending = _KNEE.weight / (1 + (angle / _BENT_RAD) ** 2) if leg.knee else 0
            weights += [bending, _HINGE.weight, _HINGE.weight, _SWIVEL_WEIGHT]
            fastest = _STOP.rate_per_s * (-angle - _STRAIGHTEST_RAD)
            stops.append(BRAKING_PER_S * (fastest - speed))
        grounded = any(leg.load for leg in legs)
        stops.append((1 - _LIGHTEST) * model.gravity_m_s2 if grounded else math.inf)
        held = np.concatenate([rows, swivels], axis=1).reshape(8, -1)
        stopped = np.concatenate([rows[:, 0], -self._rise_row])
        firmness = np.array([_STOP.weight * inertia] * 2 + [_LIGHTEST_WEIGHT * self._mass_kg])
        hinges = Tasks(held, np.array(wanted), inertia * self._priorities.knees * np.array(weights))
        return hinges, Tasks(stopped, np.array(stops), firmness)

    def contacts(self, feet: list[SensedFoot], legs: list[LegTarget]) -> tuple[Contacts, Array]:
        """The pads that may bear, and the map from their upward forces to the toes' torques."""
        body, rows = self._body, []
        lever_m, within_m = TOES_USED * body.toes_m, _TOUCHING_M * body.scale
        highest_m = self._priorities.bearing_m * body.scale
        for side, (foot, leg) in enumerate(zip(feet, legs, strict=True)):
            if not leg.load or min(foot.heights_m) > within_m:
                continue
            ahead_m = lever_m * foot.facing
            pads = zip(foot.pads_m, foot.heights_m, _down(leg.pitch[0]), strict=True)
            for place, ((x, y, z), height_m, down) in enumerate(pads):
                ready = leg.load * (down * max(1 - height_m / (3 * within_m), _LEAST_NEARNESS)) ** 2
                if ready > 1e-4 and height_m < highest_m:
                    rows.append((side, x, y, z, ready, 0.0, 0.0))
                    if place >= 2:
                        tip = x + ahead_m.real, y + ahead_m.imag, z
                        rows.append((side, *tip, ready, lever_m * (1 - side), lever_m * side))
        table = np.array(rows).reshape(-1, 7)
        sides = table[:, 0].astype(int)
        contacts = Contacts(np.array(self._model.feet)[sides], table[:, 1:4], table[:, 4])
        if any(foot.slope or foot.friction < 1 for foot in feet):
            normals = rot.unit(np.array([(-f.slope.real, -f.slope.imag, 1) for f in feet]))
            frictions = np.array([foot.friction for foot in feet])
            contacts = contacts._replace(cones=cones(normals, frictions)[sides])
        return contacts, table[:, 5:].T


def _down(pitch_rad: float) -> tuple[float, float, float, float]:
    """How far each pad is on the ground, when the foot is pitched by this."""
    heel, ball = (min(max(1 + sign * pitch_rad / _ROCKED_RAD, 0), 1) for sign in (1, -1))
    return heel, heel, ball, ball


def _foot_turn(leg: LegTarget) -> list[list[float]]:
    """world_from_foot."""
    slope, (x, y) = leg.slope / leg.facing, (leg.facing.real, leg.facing.imag)
    pitch, roll = leg.pitch[0] + math.atan(slope.real), math.atan(slope.imag)
    cp, sp, cr, sr = math.cos(pitch), math.sin(pitch), math.cos(roll), math.sin(roll)
    local = ((cr, sr * sp, sr * cp), (0, cp, -sp), (-sr, cr * sp, cr * cp))
    right, ahead, up = local
    return [
        [y * r + x * a for r, a in zip(right, ahead, strict=True)],
        [y * a - x * r for r, a in zip(right, ahead, strict=True)],
        list(up),
    ]
