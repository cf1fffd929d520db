"""The tracker while its clip rests on more than its feet: sitting, leaning, kneeling or lying.

No capture point holds there, and no step would help. It keeps its centre of mass where the clip has
it over whatever really bears, and every part that touches may take weight.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...reference.trajectory import Target
from ...scene.sensors import Cast
from ...shot import ticks_in
from ..common.part import Part
from ..common.plan import TickPlan
from ..whole_body.solver import Contacts, Tasks, sliding_cones
from ..whole_body.tasks import Servo, sprung_turning


class SupportGains(NamedTuple):
    """An adult's."""

    com: Servo = Servo(weight=5.0, rate_per_s=10.5, hardest_m_s2=6.0)
    rise: Servo = Servo(weight=2.3, rate_per_s=9.0, hardest_m_s2=6.0)
    trunk: Servo = Servo(weight=0.055, rate_per_s=12.0)
    foot: Servo = Servo(weight=0.002, rate_per_s=18.0)
    reaching: Servo = Servo(weight=0.28, rate_per_s=26.0, hardest_m_s2=30.0)
    """A hand, knee or foot in the air."""
    bearing_weight: float = 1.6
    bearing_per_s: float = 30.0
    seeking_per_s2: float = 320.0
    touching_m: float = 0.014
    grazing: float = 0.025
    """The readiness of a part that touches, though the clip does not rest on it."""
    friction: float = 0.65
    slip: float = 1.0
    shuffling_per_s2: float = 480.0
    """A limb that carries little slides back to its place among the others."""
    borne_m: float = 0.05
    leg_tone: float = 0.35


SUPPORT = SupportGains()
_SEEN_M, _FURTHEST_SEEK_M, _PRESSING_M, _LEAVING_M_S = 0.15, 0.06, 0.002, 0.12
_SOON_S, _HEAVY, _LEAST_SHARE = 0.1, 0.3, 0.02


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
        self._meant = reference.supports.resting.copy()
        heights_m = reference.balls_m[:, model.pads, 2] - model.ball_radii_m[model.pads]
        self._meant[:, model.pads] = reference.planted[..., None] & (
            heights_m < SUPPORT.touching_m * model.size
        )
        ends = [*model.extremities, *model.shins]
        self._steered = np.isin(model.ball_bodies, ends)
        self._shares = 1 / np.bincount(model.ball_bodies)[model.ball_bodies]
        self._same_body = model.ball_bodies[:, None] == model.ball_bodies
        self._turned = [0, model.spec.index("chest"), *model.feet]

    def feel(self, dynamics: Dynamics, clip: Dynamics, tick: int, cast: Cast | None) -> Resting:
        """`cast` is in the frame of the dynamics, and None over nothing but a level floor."""
        model, supports, size = self._model, self._reference.supports, self._model.size
        centres_m, radii_m, meant = dynamics.balls[:, 0], model.ball_radii_m, self._meant[tick]
        normals, gaps_m = supports.normals[tick], centres_m[:, 2] - radii_m
        if cast is not None:
            lengths_m = radii_m + _SEEN_M * size
            clear, found = cast(centres_m, centres_m - lengths_m[:, None] * normals)
            facing = rot.dot(found, normals)
            gaps_m = np.where(clear < 1, clear * lengths_m * np.abs(facing) - radii_m, size)
            normals = np.where(clear[:, None] < 1, found * np.sign(facing)[:, None], normals)
        meant = meant & (gaps_m < _SEEN_M * size)  # It may have come down beyond an edge.
        leaving = rot.dot(clip.balls[:, 1], normals) > _LEAVING_M_S * size**0.5
        touching = (gaps_m < SUPPORT.touching_m * size) & (meant | ~leaving)
        soon = min(tick + ticks_in(_SOON_S), self._reference.ticks - 1)
        loads = (self._reference.loading.shares[soon] + _LEAST_SHARE * self._shares) * meant
        lightness = np.maximum(1 - self._same_body @ loads / _HEAVY, 0)
        off_m = centres_m - gaps_m[:, None] * normals - clip.balls[:, 0]
        off_m[:, 2] *= cast is not None
        return Resting(
            gaps_m, normals, meant, touching, lightness, loads @ off_m / (loads.sum() + 1e-9)
        )

    def borne_kg_m2(self, now: Resting) -> Array:
        """What each joint of a limb that bears has to move, besides the limb."""
        model = self._model
        loads = model.subtree[1:, model.ball_bodies] @ now.meant > 0
        return model.mass_kg * (SUPPORT.borne_m * model.size) ** 2 * loads * model.in_arm

    def contacts(self, dynamics: Dynamics, now: Resting) -> Contacts:
        model, balls = self._model, np.flatnonzero(now.touching)
        normals = now.normals[balls]
        points_m = dynamics.balls[balls, 0] - model.ball_radii_m[balls, None] * normals
        readiness = np.where(now.meant[balls], 1.0, SUPPORT.grazing)
        bodies = model.ball_bodies[balls]
        slips_m_s = dynamics.balls[balls, 1] + rot.cross(
            dynamics.state.spins_rad_s[bodies], points_m - dynamics.balls[balls, 0]
        )
        slips_m_s -= rot.dot(slips_m_s, normals)[:, None] * normals
        return Contacts(
            bodies,
            points_m,
            readiness,
            sliding_cones(normals, SUPPORT.slip * slips_m_s, SUPPORT.friction),
        )

    def tasks(
        self, plan: TickPlan, clip: Dynamics, now: Resting, shift: Array
    ) -> tuple[list[Tasks], Tasks]:
        """And the stops that keep it out of what it grazes. `shift` moves the centre of mass."""
        balls, stops = self._balls(plan, clip, now)
        return [
            self._centre_of_mass(plan, now.base_m + shift),
            self._orientations(plan),
            balls,
        ], stops

    def _centre_of_mass(self, plan: TickPlan, base_m: Array) -> Tasks:
        model, state, (at_m, going_m_s, wanted_m_s2, _) = (
            self._model,
            plan.dynamics.state,
            plan.target.com,
        )
        weights, rates, hardest = np.transpose([SUPPORT.com, SUPPORT.com, SUPPORT.rise])
        rates = rates / model.size**0.5
        spring = rates * (rates * (at_m + base_m - state.com_m) + 2 * (going_m_s - state.com_m_s))
        return Tasks(
            np.eye(3, model.width),
            wanted_m_s2 + spring.clip(-hardest, hardest),
            weights * model.mass_kg,
        )

    def _orientations(self, plan: TickPlan) -> Tasks:
        model, turned, errors = self._model, self._turned, plan.errors
        weights, rates, _ = np.repeat([SUPPORT.trunk, SUPPORT.foot], 2, axis=0).T
        weights[:2] *= plan.trunk_tone**2
        wanted = sprung_turning(
            errors.bodies_rad[turned],
            errors.bodies_rad_s[turned],
            plan.target.turning[turned],
            rates.tolist(),
        )
        return Tasks(
            model.rows[turned].reshape(12, -1),
            wanted,
            (weights * model.mass_kg * model.size**2).repeat(3),
        )

    def _balls(self, plan: TickPlan, clip: Dynamics, now: Resting) -> tuple[Tasks, Tasks]:
        """Those that rest go down to their surfaces and keep their place. Others follow the clip."""
        model, dynamics, size = self._model, plan.dynamics, self._model.size
        which = np.flatnonzero(self._steered | now.meant | now.touching)
        picks = np.eye(len(now.meant))[which]
        rows = dynamics.ball_rows(picks)
        gaps_m, normals, meant, touching = (each[which] for each in now[:4])
        behind = clip.balls[which] - dynamics.balls[which]
        fed_m_s2 = behind[:, 2] + (clip.ball_rows(picks) @ plan.target.accelerations).reshape(-1, 3)
        _, rate, hardest_m_s2 = SUPPORT.reaching
        reaching = rot.capped(
            rate * (rate * (behind[:, 0] + now.base_m) + 2 * behind[:, 1]), hardest_m_s2
        )
        seek_m = np.minimum(gaps_m + _PRESSING_M * size, _FURTHEST_SEEK_M * size)[:, None] * normals
        bearing = SUPPORT.bearing_per_s * behind[:, 1] - SUPPORT.seeking_per_s2 * seek_m
        astray_m = behind[:, 0] + now.base_m
        astray_m -= rot.dot(astray_m, normals)[:, None] * normals
        bearing += (
            SUPPORT.shuffling_per_s2
            * now.lightness[which, None]
            * rot.capped(astray_m, _FURTHEST_SEEK_M * size)
        )
        wanted = fed_m_s2 + np.where(meant[:, None], bearing, reaching)
        weights = np.where(
            meant & touching,
            SUPPORT.bearing_weight,
            SUPPORT.reaching.weight * (meant | self._steered[which]),
        )
        weights *= self._shares[which] * model.mass_kg

        into = -(normals[:, None] @ rows.reshape(len(which), 3, -1))[touching, 0]
        _, going_m_s, swung_m_s2 = dynamics.balls[which].swapaxes(0, 1)
        most_m_s2 = rot.dot(
            swung_m_s2 + SUPPORT.bearing_per_s * going_m_s, normals
        ) + SUPPORT.seeking_per_s2 * np.maximum(gaps_m, 0)
        stops = Tasks(
            into, most_m_s2[touching], np.full(len(into), SUPPORT.bearing_weight * model.mass_kg)
        )
        return Tasks(rows, wanted.ravel(), weights.repeat(3)), stops
