"""A humanoid going down, which uses all that it touches to land softly and spare its head."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import Dynamics, Model, State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...scene.sensors import Senses
from ...shot import TICK_S, Push
from ..common.base import Command, Controller, Ending, Phase
from ..common.part import Part
from ..common.plan import Fall, TickPlan, solve_plan
from ..common.standing import can_protect
from ..whole_body.solver import FIRST_GUESS, Tasks
from .kneeling import kneeling_tasks, kneels_for_s
from .landing import Landing, landings
from .posing import posed_plan
from .protective_pose import Poses, leading_side, per_joint
from .supports import Support, bearing, supports_after


class FallGains(NamedTuple):
    """An adult's. Weights are shares of the body's mass, or of its mass times a square metre."""

    sinking_weight: float = 0.75
    sinking_m_s: float = 1.0
    """The legs and arms give way at this speed, and brake any more."""
    sinking_per_s: float = 10.0
    sliding_weight: float = 0.07
    sliding_per_s: float = 3.0
    trunk_weight: float = 0.035
    trunk_per_s: float = 8.0
    """The trunk's toppling is damped at this rate."""
    tumbling_weight: float = 0.3
    tumbling_per_s: float = 10.0
    """The contacts take away the whole body's spin at this rate."""
    legs_weight: float = 2.5
    knees_high_m: float = 0.26
    feet_high_m: float = 0.22
    hips_weight: float = 6.0
    hips_high_m: float = -0.03
    legs_per_s: float = 5.0
    """Each may rise at this rate times what it lacks of that height over the centre of mass."""
    neck_weight: float = 0.7
    neck_clear_m: float = 0.19
    neck_m_s: float = 0.5
    neck_per_s: float = 8.0
    """The neck may near the surface at `neck_m_s`, plus this rate times its gap beyond clear."""
    braking_per_s: float = 20.0
    readiness: float = 0.35
    landed_s: float = 0.15
    """This long after the trunk is down, it may stop bracing."""


GAINS = FallGains()
_TONES = {"spine": 0.4, "chest": 1.1, "head": 2.0, "upper_arm": 2.6, "forearm": 1.1, "hand": 1.0}
_LEG_TONE = 0.4
_BRACING_S = 0.05
"""The pose goes from that of the stagger to the guard with this time constant."""
_LONGEST_BRACE_S, _STOPPED_M_S = 0.5, 0.4
_LOW_M = 0.2
_TRUNK = ("pelvis", "spine", "chest", "head")


class FallSetup:
    def __init__(self, part: Part) -> None:
        model = part.model
        tones = per_joint(model, _TONES, _LEG_TONE)
        stiffness, damping = Gains.of(part.shot.muscles, part.inertias_kg_m2)
        self.gains = Gains(stiffness * tones, damping * np.sqrt(tones))
        self.head, self.chest = model.spec.index("head"), model.spec.index("chest")
        self.shoulders = model.spec.pair("upper_arm")
        self.readiness = GAINS.readiness * (np.arange(model.count) != self.head)


class Falling(Controller):
    phase = Phase.FALLING

    def __init__(
        self, part: Part, state: State, time_s: float, collisions: tuple[Push, ...]
    ) -> None:
        self.collisions = collisions
        """Those that it felt on its feet."""
        self.part, self._leading = part, leading_side(part.model, state)
        self._pose = part.muscles.angles_rad(part.model.local_rotations(state.rotations))
        self._supports: tuple[Support, ...] = ()
        self._strain = FIRST_GUESS
        self._borne_s = self._moved_s = time_s
        """When it last touched anything, and last moved fast."""
        self._landed_s = math.inf
        """When its trunk first touched."""
        self._neck_m_s = 0.0
        """How fast the neck nears its landing."""

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, model, setup = self.part, self.part.model, self.part.prepared(FallSetup)
        dynamics, ground_m_s = Dynamics(model, state), ground_velocity_m_s(part, state, senses)
        self._notice(time_s, dynamics, senses, state.com_m_s - ground_m_s)
        points_m = dynamics.origins[[*setup.shoulders, setup.head], 0]
        velocity_m_s = (dynamics.origins[setup.chest, 1] + state.com_m_s) / 2 - ground_m_s
        *hands, neck = landings(senses.cast, points_m, velocity_m_s, model.gravity_m_s2)

        way = _way_down(state, setup.chest, velocity_m_s)
        poses, kneels_s = part.prepared(Poses), kneels_for_s(time_s, senses.pushes, dynamics)
        kneels_s *= neck.in_s < math.inf
        guard = poses.kneeling if kneels_s else poses.guarding(state, way, hands, self._leading)
        self._pose = self._pose + TICK_S / _BRACING_S * (guard - self._pose)
        contacts, stops = bearing(self._supports, dynamics, ground_m_s, setup.readiness)
        fall = Fall(time_s - self._borne_s, neck.in_s)
        plan = posed_plan(part, time_s, dynamics, self._pose, setup.gains, fall, contacts=contacts)
        plan.stops += stops
        if kneels_s:
            plan.tasks += kneeling_tasks(plan, state.com_m[2] - neck.gap_m(state.com_m), kneels_s)
            self._moved_s = time_s
        else:
            self._soften(plan, neck, ground_m_s)
        command, self._strain = solve_plan(plan, self._strain)
        return command._replace(toes_nm=(0.0, 0.0))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        down_s, slow = time_s - self._landed_s, self._neck_m_s < GAINS.neck_m_s
        landed = down_s > _LONGEST_BRACE_S or (down_s > GAINS.landed_s and slow)
        stopped = time_s - self._moved_s > _LONGEST_BRACE_S / 2
        able = can_protect(self.part, time_s) and not senses.pinned
        return Ending.GROUNDED if landed or stopped or not able else None

    def _notice(
        self, time_s: float, dynamics: Dynamics, senses: Senses, velocity_m_s: Array
    ) -> None:
        model = self.part.model
        self._supports = supports_after(self._supports, senses.touches, dynamics, time_s)
        if senses.touches:
            self._borne_s = time_s
        if rot.length(velocity_m_s) > _STOPPED_M_S * model.size**0.5:
            self._moved_s = time_s
        if is_on_trunk(model, senses):
            self._landed_s = min(self._landed_s, time_s)

    def _soften(self, plan: TickPlan, neck: Landing, ground_m_s: Array) -> None:
        plan.tasks.append(self._sinking(plan, neck, ground_m_s))
        if neck.in_s < math.inf:
            plan.tasks.append(self._steadying(plan, neck))
            plan.stops.append(self._sparing(plan, neck, ground_m_s))
            plan.stops.append(self._grounding(plan))
        if self._supports:
            plan.tasks.append(self._untumbling(plan))

    def _sinking(self, plan: TickPlan, landing: Landing, ground_m_s: Array) -> Tasks:
        """The centre of mass goes down at a steady speed, and loses its speed along the ground."""
        model, state = self.part.model, plan.dynamics.state
        high = min(max(landing.gap_m(state.com_m) / (_LOW_M * model.size) - 1, 0.0), 1.0)
        wanted_m_s = ground_m_s - high * GAINS.sinking_m_s * model.size**0.5 * UP
        rates = np.array([GAINS.sliding_per_s, GAINS.sliding_per_s, GAINS.sinking_per_s])
        weights = np.array([GAINS.sliding_weight, GAINS.sliding_weight, GAINS.sinking_weight])
        wanted_m_s2 = rates / model.size**0.5 * (wanted_m_s - state.com_m_s)
        return Tasks(np.eye(3, model.width), wanted_m_s2, weights * model.mass_kg)

    def _steadying(self, plan: TickPlan, landing: Landing) -> Tasks:
        """The trunk stops toppling, and the hips and knees fold instead."""
        model, chest = self.part.model, self.part.prepared(FallSetup).chest
        spin_rad_s = plan.dynamics.state.spins_rad_s[chest]
        weights = GAINS.trunk_weight * model.mass_kg * model.size**2 * (1 - UP)
        return Tasks(model.rows[chest], -GAINS.trunk_per_s / model.size**0.5 * spin_rad_s, weights)

    def _untumbling(self, plan: TickPlan) -> Tasks:
        """The ground takes away the angular momentum that would roll the body heels over head."""
        model, dynamics = self.part.model, plan.dynamics
        rows = np.zeros((2, model.width))
        rows[:, 3:] = dynamics.mass.reshape(model.count, 3, -1).sum(axis=0)[:2]
        wanted_nm = -GAINS.tumbling_per_s / model.size**0.5 * dynamics.angular_momentum
        wanted_nm -= dynamics.bias.reshape(-1, 3).sum(axis=0)
        weight = GAINS.tumbling_weight / (0.1 * model.mass_kg * model.size**2)
        return Tasks(rows, wanted_nm[:2], np.full(2, weight))

    def _grounding(self, plan: TickPlan) -> Tasks:
        """Stops on the rise of knees, feet and hips, or they would be flung over the head."""
        model, dynamics, quick = self.part.model, plan.dynamics, self.part.model.size**-0.5
        state, has_landed = dynamics.state, self._landed_s < math.inf
        bodies = model.shins + model.feet + [0] * has_landed
        heights_m, rising_m_s, swung_m_s2 = dynamics.origins[bodies, :, 2].T
        highest_m = [GAINS.knees_high_m, GAINS.feet_high_m, GAINS.hips_high_m]
        highest_m = np.repeat(highest_m, (2, 2, has_landed)) * model.size
        allowed_m_s = GAINS.legs_per_s * quick * (highest_m + state.com_m[2] - heights_m)
        excess_m_s = rising_m_s - state.com_m_s[2] - allowed_m_s
        rows = _origin_rows(model, state, bodies, UP)
        rows[:, :3] = 0  # the rise is over the centre of mass
        most_m_s2 = -GAINS.braking_per_s * quick * excess_m_s - swung_m_s2
        weights = np.repeat([GAINS.legs_weight, GAINS.hips_weight], (4, has_landed))
        return Tasks(rows, most_m_s2, weights * model.mass_kg)

    def _sparing(self, plan: TickPlan, landing: Landing, ground_m_s: Array) -> Tasks:
        """A stop on the neck's speed toward the surface, which tightens as that nears."""
        model, dynamics = self.part.model, plan.dynamics
        head, normal, quick = self.part.prepared(FallSetup).head, landing.normal, model.size**-0.5
        at_m, velocity_m_s, swung_m_s2 = dynamics.origins[head]
        nearing_m_s = float((ground_m_s - velocity_m_s) @ normal)
        self._neck_m_s = nearing_m_s * quick
        room_m = max(landing.gap_m(at_m) - GAINS.neck_clear_m * model.size, 0.0)
        allowed_m_s = GAINS.neck_m_s / quick + GAINS.neck_per_s * quick * room_m
        most_m_s2 = GAINS.braking_per_s * quick * (allowed_m_s - nearing_m_s)
        most_m_s2 -= GAINS.neck_per_s * quick * nearing_m_s * (room_m > 0)
        rows = _origin_rows(model, dynamics.state, [head], -normal)
        wanted = np.array([most_m_s2 + swung_m_s2 @ normal])
        return Tasks(rows, wanted, np.array([GAINS.neck_weight * model.mass_kg]))


def is_on_trunk(model: Model, senses: Senses) -> bool:
    return any(touch.supports and model.parts[touch.body] in _TRUNK for touch in senses.touches)


def ground_velocity_m_s(part: Part, state: State, senses: Senses) -> Array:
    if senses.ground is None:
        return np.zeros(3)
    return senses.ground(state.com_m[None], 2 * part.model.size).velocities_m_s[0]


def _origin_rows(model: Model, state: State, bodies: list[int], along: Array) -> Array:
    """Map all accelerations to those of the bodies' origins along a direction, less the spins'."""
    levers_m = model.levers_m[:, bodies] @ rot.inverse(state.rotations)
    rows = np.empty((len(bodies), model.count + 1, 3))
    rows[:, 0], rows[:, 1:] = along, (levers_m @ rot.skew(along)).swapaxes(0, 1)
    return rows.reshape(len(bodies), -1)


def _way_down(state: State, chest: int, velocity_m_s: Array) -> Array:
    """The level direction in which the chest is going over; shorter while that is unclear."""
    up = state.rotations[chest, :, 2]
    leaning = up + 0.2 * rot.cross(state.spins_rad_s[chest], up) + 0.25 * velocity_m_s
    return rot.capped(3 * leaning * (1 - UP), 1.0)
