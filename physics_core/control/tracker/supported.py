"""The tracker while its clip rests on more than its feet: sitting, leaning, kneeling or lying.

No capture point holds there, and no step would help. It keeps its centre of mass where the clip has
it over whatever really bears, and every part that touches may take weight.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import Dynamics
from ...maths import plane
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...scene.sensors import Cast
from ...shot import Push, ticks_in
from ..behaviours.registry import with_behaviours
from ..common import goal_offsets
from ..common.part import Part
from ..common.plan import TickPlan
from ..whole_body.solver import LEAST_NORMAL_Z, Contacts, Tasks, sliding_cones
from ..whole_body.tasks import Servo, sprung_turning
from .situation import Situation


class SupportGains(NamedTuple):
    """An adult's."""

    com: Servo = Servo(weight=5.0, rate_per_s=10.5, hardest_m_s2=6.0)
    rise: Servo = Servo(weight=2.3, rate_per_s=9.0, hardest_m_s2=6.0)
    trunk: Servo = Servo(weight=0.055, rate_per_s=12.0)
    head: Servo = Servo(weight=0.01, rate_per_s=14.0)
    """Or else the solve would fling it about for balance."""
    foot: Servo = Servo(weight=0.002, rate_per_s=18.0)
    reaching: Servo = Servo(weight=0.28, rate_per_s=26.0, hardest_m_s2=30.0)
    """A hand, knee or foot in the air."""
    bearing_weight: float = 1.6
    bearing_per_s: float = 30.0
    seeking_per_s2: float = 320.0
    shuffling_per_s2: float = 480.0
    """A limb that carries little slides back to its place among the others."""
    touching_m: float = 0.014
    grazing: float = 0.025
    """The readiness of a part that touches, though the clip does not rest on it."""
    friction: float = 0.65
    leg_tone: float = 0.35
    borne_m: float = 0.05
    """The joints of an arm that bears are as stiff as if they turned the body on this radius."""


SUPPORT = SupportGains()
_SEEN_M, _FURTHEST_SEEK_M, _PRESSING_M, _LEAVING_M_S = 0.15, 0.06, 0.002, 0.12
_SOON_S, _HEAVY, _LEAST_SHARE = 0.1, 0.3, 0.02
_TREADING_M = 0.012
"""Feet press harder than other parts, or they would drift while a seat has the weight."""
_STANDING_M, _LOST_M = 0.75, 0.12
"""One that only leans has its centre of mass so high, and steps when it is so far off its props."""


class Resting(NamedTuple):
    """Each ball against the surface that is under it, or that the clip has it on."""

    gaps_m: Array
    normals: Array
    meant: Array
    """Whether the clip rests on it."""
    touching: Array
    """Whether it may bear."""
    lightness: Array
    """From 0 for a body that the clip leans on, to 1 for one that carries nothing."""
    base_m: Array
    """Where the supports are, less where the clip has them."""


class Supported:
    def __init__(self, part: Part) -> None:
        model, reference = self._model, self._reference = part.model, part.reference
        supports, bodies = reference.supports, model.ball_bodies
        heights_m = reference.balls_m[:, model.pads, 2] - model.ball_radii_m[model.pads]
        self._meant = supports.resting.copy()
        self._meant[:, model.pads] = heights_m < SUPPORT.touching_m * model.size
        self._meant[:, model.pads] &= reference.planted[..., None]
        sits = (supports.resting & (supports.normals[..., 2] > LEAST_NORMAL_Z))[:, bodies == 0]
        self._leans = ~sits.any(axis=1) & (reference.com[:, 0, 2] > _STANDING_M * model.size)
        self._steered = np.isin(bodies, [*model.extremities, *model.shins])
        self._same_body, self._shares = bodies[:, None] == bodies, 1 / np.bincount(bodies)[bodies]
        self._is_foot = np.isin(bodies, model.feet)
        self._turned = [0, *map(model.spec.index, ("chest", "head")), *model.feet]
        self._inertias_kg_m2 = part.inertias_kg_m2 * np.where(model.in_leg, SUPPORT.leg_tone, 1)

    def must_step(self, now: Situation) -> bool:
        """Whether it stands, and has been pushed away from what it leans on."""
        tick, (com_m, com_m_s) = now.gait.tick, now.dynamics.state[2:4]
        if not self._leans[tick]:
            return False
        outline_m = plane.hull(plane.flat(now.dynamics.balls[self._meant[tick], 0]).tolist())
        rate = (self._model.gravity_m_s2 / com_m.item(2)) ** 0.5
        capture_m = complex(plane.flat(com_m + com_m_s / rate)) + now.felt.to_come_m
        outside_m = capture_m - plane.nearest_in_hull(capture_m, outline_m)
        return abs(outside_m) > _LOST_M * self._model.size

    def plan(
        self, part: Part, time_s: float, now: Situation, pushes: tuple[Push, ...], cast: Cast | None
    ) -> tuple[TickPlan, complex]:
        """And how far its supports are from the clip's. `cast` is None over a bare, level floor."""
        model, clip, nudge = self._model, Dynamics(self._model, now.target.state), now.nudge[0]
        resting = self._feel(now.dynamics, clip, now.gait.tick, cast)
        props = model.in_arm & (model.subtree[1:, model.ball_bodies] @ resting.meant > 0)
        borne_kg_m2 = props * model.mass_kg * (SUPPORT.borne_m * model.size) ** 2
        draft = TickPlan(
            part=part,
            time_s=time_s,
            dynamics=now.dynamics,
            target=now.target,
            gains=Gains.of(part.shot.muscles, self._inertias_kg_m2 + borne_kg_m2),
            tone=now.felt.tone,
            cue=now.cue,
            contacts=self._contacts(now.dynamics, resting),
            allowance=now.allowance,
            pushes=pushes,
            give=1.0,
            clip_tick=now.gait.tick,
        )
        plan = with_behaviours(draft)
        shift_m = np.append(-nudge[goal_offsets.CAPTURE_M], nudge[goal_offsets.RISE_M])
        places, stops = self._balls(plan, clip, resting)
        plan.tasks += [
            self._centre_of_mass(plan, resting.base_m + shift_m),
            self._turns(plan),
            places,
        ]
        plan.stops.append(stops)
        return plan, complex(*resting.base_m[:2].tolist())

    def _feel(self, dynamics: Dynamics, clip: Dynamics, tick: int, cast: Cast | None) -> Resting:
        reference, size, radii_m = self._reference, self._model.size, self._model.ball_radii_m
        centres_m, normals = dynamics.balls[:, 0], reference.supports.normals[tick]
        gaps_m = centres_m[:, 2] - radii_m
        if cast is not None:
            lengths_m = radii_m + _SEEN_M * size
            clear, found = cast(centres_m, centres_m - lengths_m[:, None] * normals)
            facing = rot.dot(found, normals)
            gaps_m = np.where(clear < 1, clear * lengths_m * np.abs(facing) - radii_m, size)
            normals = np.where(clear[:, None] < 1, found * np.sign(facing)[:, None], normals)
        meant = self._meant[tick] & (gaps_m < _SEEN_M * size)  # It may be beyond an edge.
        leaving = rot.dot(clip.balls[:, 1], normals) > _LEAVING_M_S * size**0.5
        touching = (gaps_m < SUPPORT.touching_m * size) & (meant | ~leaving)
        soon = min(tick + ticks_in(_SOON_S), reference.ticks - 1)
        loads = (reference.loading.shares[soon] + _LEAST_SHARE * self._shares) * meant
        lightness = np.maximum(1 - self._same_body @ loads / _HEAVY, 0)
        off_m = centres_m - gaps_m[:, None] * normals - clip.balls[:, 0]
        off_m[:, 2] *= cast is not None
        base_m = loads @ off_m / (loads.sum() + 1e-9)
        return Resting(gaps_m, normals, meant, touching, lightness, base_m)

    def _contacts(self, dynamics: Dynamics, now: Resting) -> Contacts:
        model, balls = self._model, np.flatnonzero(now.touching)
        normals, bodies = now.normals[balls], model.ball_bodies[balls]
        offsets_m = -model.ball_radii_m[balls, None] * normals
        slips_m_s = dynamics.balls[balls, 1] + rot.cross(
            dynamics.state.spins_rad_s[bodies], offsets_m
        )
        cones = sliding_cones(normals, _along(slips_m_s, normals), SUPPORT.friction)
        readiness = np.where(now.meant[balls], 1.0, SUPPORT.grazing)
        return Contacts(bodies, dynamics.balls[balls, 0] + offsets_m, readiness, cones)

    def _centre_of_mass(self, plan: TickPlan, base_m: Array) -> Tasks:
        model, state = self._model, plan.dynamics.state
        at_m, going_m_s, fed_m_s2, _ = plan.target.com
        weights, rates, hardest = np.transpose([SUPPORT.com, SUPPORT.com, SUPPORT.rise])
        rates = rates / model.size**0.5
        spring = rates * (rates * (at_m + base_m - state.com_m) + 2 * (going_m_s - state.com_m_s))
        wanted_m_s2 = fed_m_s2 + spring.clip(-hardest, hardest)
        return Tasks(np.eye(3, model.width), wanted_m_s2, weights * model.mass_kg)

    def _turns(self, plan: TickPlan) -> Tasks:
        """Pelvis, chest, head and feet keep the clip's orientation in the world."""
        model, turned, (off_rad, lag_rad_s, *_) = self._model, self._turned, plan.errors
        weights, rates, _ = np.repeat([SUPPORT.trunk, SUPPORT.head, SUPPORT.foot], (2, 1, 2), 0).T
        weights[:3] *= plan.trunk_tone**2
        turning = plan.target.turning[turned]
        wanted = sprung_turning(off_rad[turned], lag_rad_s[turned], turning, rates.tolist())
        weights = (weights * model.mass_kg * model.size**2).repeat(3)
        return Tasks(model.rows[turned].reshape(len(weights), -1), wanted, weights)

    def _balls(self, plan: TickPlan, clip: Dynamics, now: Resting) -> tuple[Tasks, Tasks]:
        """Those that rest go down and stay, and others follow the clip; and none may sink in."""
        model, dynamics = self._model, plan.dynamics
        furthest_m = _FURTHEST_SEEK_M * model.size
        which = np.flatnonzero(self._steered | now.meant | now.touching)
        gaps_m, normals, meant, touching, lightness = (each[which] for each in now[:5])
        picks = np.eye(len(now.meant))[which]
        astray_m, lag_m_s, fed_m_s2 = (clip.balls[which] - dynamics.balls[which]).swapaxes(0, 1)
        astray_m += now.base_m
        fed_m_s2 += (clip.ball_rows(picks) @ plan.target.accelerations).reshape(-1, 3)

        weight, rate, hardest_m_s2 = SUPPORT.reaching
        reaching = rot.capped(rate * (rate * astray_m + 2 * lag_m_s), hardest_m_s2)
        pressing_m = np.where(self._is_foot[which], _TREADING_M, _PRESSING_M) * model.size
        seek_m = np.minimum(gaps_m + pressing_m, furthest_m)[:, None] * normals
        shuffle_m = lightness[:, None] * rot.capped(_along(astray_m, normals), furthest_m)
        bearing = SUPPORT.bearing_per_s * lag_m_s - SUPPORT.seeking_per_s2 * seek_m
        bearing += SUPPORT.shuffling_per_s2 * shuffle_m
        wanted = fed_m_s2 + np.where(meant[:, None], bearing, reaching)
        weights = np.where(
            meant & touching, SUPPORT.bearing_weight, weight * (meant | self._steered[which])
        )
        weights *= self._shares[which] * model.mass_kg
        rows = dynamics.ball_rows(picks)

        into = -(normals[:, None] @ rows.reshape(len(which), 3, -1))[touching, 0]
        _, going_m_s, swung_m_s2 = dynamics.balls[which].swapaxes(0, 1)
        most_m_s2 = rot.dot(swung_m_s2 + SUPPORT.bearing_per_s * going_m_s, normals)
        most_m_s2 += SUPPORT.seeking_per_s2 * np.maximum(gaps_m, 0)
        firmness = np.full(len(into), SUPPORT.bearing_weight * model.mass_kg)
        stops = Tasks(into, most_m_s2[touching], firmness)
        return Tasks(rows, wanted.ravel(), weights.repeat(3)), stops


def _along(vectors: Array, normals: Array) -> Array:
    """Their parts that lie in the surfaces."""
    return vectors - rot.dot(vectors, normals)[:, None] * normals
