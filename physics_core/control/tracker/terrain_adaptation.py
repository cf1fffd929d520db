"""Adapts a clip that was laid on a level floor to the ground that is really there.

Each foot gets a tread, the plane that it stands on or flies over, and the body gets a level to
keep its height above. Heights are in the carriage's frame, so moving ground is nearly still.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model, State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.plane import clamp, flat
from ...maths.rotations import UP, Array
from ...maths.signals import Eased, ease
from ...reference.step_sequence import Footfalls
from ...reference.trajectory import Reference, Target
from ...scene.sensors import Probe, Surface
from ...shot import TICK_HZ, TICK_S
from ..terrain.foothold_search import (
    DEEPEST_STEP_M,
    STEEPEST_GRADIENT,
    Finder,
    Footprint,
    Footprints,
    heights_near,
    level_between_m,
)
from ..terrain.ground_frame import Carriage
from ..whole_body.solver import LEAST_NORMAL_Z
from .gait import Gait

_LEVEL_RATE_PER_S, _HARDEST_SINK_G = 13.0, 0.5
_LOOK_FROM_M, _LOOK_DOWN_M, _ON_TREAD_M = 0.02, 1.2, 0.06
_PATH = np.linspace(0, 1, 9)
_STEP_OVER_M, _LEAST_EDGE_M = 0.03, 0.02
_HARDEST_LIFT_M_S2, _SOONEST_S, _TILTING_GAIN = 45.0, 0.05, 1.5
_JOLT_M_S2, _SLIPPERY = 1.5, 0.4
_LEAST_NORMAL_Z, _LEAST_SPREAD_SHARE, _MEAN_SOLE_WIDTH = 0.1, 0.3, 0.88


class Tread(NamedTuple):
    height: Eased = (0.0, 0.0, 0.0)
    """Under the middle of the sole."""
    slope: complex = 0j
    """The height's gradient."""
    slope_s: complex = 0j
    stood_m: float = 0.0
    """The height at which the foot last stood."""
    slip_m_s: complex = 0j


class Terrain(NamedTuple):
    """What one tick leaves for the next."""

    carriage: Carriage = Carriage()
    level: Eased = (0.0, 0.0, 0.0)
    treads: tuple[Tread, ...] = (Tread(), Tread())
    upsetting: bool = False
    """Whether the ground jolted or is slippery."""
    missing: bool = False
    """Whether a foot came down on nothing, or is to, with nothing else to bear the body."""

    @property
    def height_m(self) -> float:
        """Of `frame`, in the world."""
        return float(self.carriage.origin_m[2]) + self.level[0]

    @property
    def frame(self) -> Carriage:
        """In which the body's level is height 0."""
        return self.carriage.raised(*self.level[:2])


def terrain_under(model: Model, state: State, carriage: Carriage, ground: Probe | None) -> Terrain:
    """With the carriage lowered onto the ground that the body's lowest parts are on."""
    if ground is None:
        return Terrain(carriage)
    balls_m = model.ball_centres_m(state.rotations, model.origins_m(state.rotations, state.com_m))
    under = ground(balls_m, model.size)
    gaps_m = balls_m[:, 2] - model.ball_radii_m - under.heights_m
    if not (on := gaps_m < 0.05 * model.size).any():  # it is on a prop, or on someone
        return Terrain(carriage.raised(float((balls_m[:, 2] - model.ball_radii_m).min()), 0.0))
    carriage = carriage.raised(float(under.heights_m[on].mean()), 0.0)
    return Terrain(carriage._replace(velocity_m_s=under.velocities_m_s[on].mean(axis=0)))


def upsets(carriage: Carriage, frictions: Array) -> bool:
    """Whether ground that carries it so, with these frictions underfoot, is a disturbance."""
    return bool(
        rot.length(carriage.acceleration_m_s2) > _JOLT_M_S2 or (frictions < _SLIPPERY).any()
    )


class Underfoot:
    def __init__(self, model: Model, reference: Reference, footfalls: Footfalls) -> None:
        self._model, self._reference, self._footfalls = model, reference, footfalls
        self.prints = Footprints(model, reference)
        self._climbs = None
        """Per tick, for each foot and the body: the clip's own climb, with two rates."""
        if reference.sight and reference.sight.climb_m.any():
            climbs = [signals.smooth(reference.sight.climbed_m(reference.ticks), 2.0)]
            for _ in range(2):
                climbs.append(signals.rate_of_change(climbs[-1], TICK_HZ))
            self._climbs = np.stack(climbs, axis=-1)

    def under_balls(self, dynamics: Dynamics, terrain: Terrain, ground: Probe) -> Surface:
        """In `terrain.frame`, as the dynamics are."""
        starts_m = dynamics.balls[:, 0] + _LOOK_FROM_M * UP
        return terrain.frame.probing(ground)(starts_m, _LOOK_DOWN_M * self._model.size)

    def fitted(self, target: Target, terrain: Terrain) -> Target:
        """The target with its feet on their treads, in `terrain.frame`."""
        feet, carriage, (level, level_s, _) = self._model.feet, terrain.carriage, terrain.level
        rotations, spins = target.rotations.copy(), target.spins_rad_s.copy()
        pads, legs_m = target.pads.copy(), target.legs_m.copy()
        pads[:, :, 2] += carriage.acceleration_m_s2 @ carriage.world_from_local
        for side, ((height, rise, lift), slope, slope_s, _, slip) in enumerate(terrain.treads):
            spread = pads[side, :, 0, :2] - pads[side, :, 0, :2].mean(axis=0)
            pads[side, :, :, 2] += (height - level, rise - level_s, lift)
            pads[side, :, 1, :2] += (slip.real, slip.imag)
            legs_m[side, 2] += height - level
            if abs(slope) + abs(slope_s) > 1e-6:
                pads[side, :, 0, 2] += spread @ (slope.real, slope.imag)
                tilt = np.array([slope.imag, -slope.real, 0]) / (1 + abs(slope) ** 2 / 3)
                rotations[feet[side]] = rot.from_vector(tilt) @ rotations[feet[side]]
                spins[feet[side], :2] += (slope_s.imag, -slope_s.real)
        return target._replace(rotations=rotations, spins_rad_s=spins, pads=pads, legs_m=legs_m)

    def next(
        self,
        terrain: Terrain,
        dynamics: Dynamics,
        under: Surface,
        gait: Gait,
        ground: Probe,
        find: Finder,
    ) -> Terrain:
        model, footfalls, level_m = self._model, self._footfalls, terrain.level[0]
        probe, treads, ahead_m = terrain.carriage.probing(ground), [], []
        under = under._replace(
            heights_m=under.heights_m + level_m,
            velocities_m_s=under.velocities_m_s + terrain.level[1] * UP,
        )
        supports = self._reference.supports.at(gait.tick)
        bearing = np.flatnonzero(
            supports.resting & (supports.normals[:, 2] > LEAST_NORMAL_Z)
        ).tolist()
        lying_m = under.heights_m[supports.resting & ~supports.off_floor]
        missing, voids = False, 0
        for side, (foot, tread) in enumerate(zip(gait.feet, terrain.treads, strict=True)):
            # The level's spring lags by this long, so its goal is read as far ahead.
            share = gait.swing_share(footfalls, side, 2 / _LEVEL_RATE_PER_S)
            landing = Footprint(0j, tread.stood_m, 0j)
            if share > 0 or foot.swinging:
                land = gait.landing_tick(footfalls, side)
                landing = find(side, land, foot.landing_m)
                if landing.height_m == -np.inf:
                    landing = Footprint(0j, tread.stood_m, 0j)
                    voids += foot.swinging
            pads = model.pads[side]
            if foot.swinging:
                tread = self._flying(tread, landing, probe, gait, side, level_m)
            elif under.heights_m[pads].max() > level_m - DEEPEST_STEP_M * model.size:
                tread = _standing(dynamics.balls[pads, 0], Surface(*(each[pads] for each in under)))
                bearing += pads[under.heights_m[pads] > tread.stood_m - _ON_TREAD_M].tolist()
            else:
                tread, missing = Tread((tread.stood_m, 0.0, 0.0), stood_m=tread.stood_m), True
            treads.append(tread)
            ahead_m.append(tread.stood_m + share * (landing.height_m - tread.stood_m))

        missing |= voids > 0 and not bearing
        goal_m = float(level_between_m(*np.array(ahead_m)))
        if len(lying_m) and np.isfinite(lying_m).all():
            goal_m = float(lying_m.mean())
        pivot_m, slip_m_s, turning = dynamics.state.com_m, np.zeros(3), 0.0
        if bearing:
            slip_m_s = under.velocities_m_s[bearing].mean(axis=0)
            turning = float(under.turning_rad_s[bearing, 2].mean())
        carriage = terrain.carriage.carried(pivot_m, slip_m_s, turning)
        sinking_m_s2 = -_HARDEST_SINK_G * model.gravity_m_s2
        level = ease(terrain.level, goal_m, _LEVEL_RATE_PER_S, TICK_S, sinking_m_s2)
        if self._climbs is not None and self.prints.is_in_its_place(
            gait.tick, *(foot.offset_m for foot in gait.feet)
        ):
            treads, level = self._as_animated(treads, gait)
        upsetting = upsets(carriage, under.frictions[bearing])
        return Terrain(carriage, level, tuple(treads), upsetting, missing)

    def _as_animated(self, treads: list[Tread], gait: Gait) -> tuple[list[Tread], Eased]:
        """With the climb that the clip has, which fits the ground better than any guess would."""
        assert self._climbs is not None
        climbs = self._climbs[gait.tick] * gait.pace ** np.arange(3)
        stood = [side for side, foot in enumerate(gait.feet) if not foot.swinging]
        climbs[:, 0] += sum(treads[side].stood_m - climbs[side, 0] for side in stood) / max(
            len(stood), 1
        )
        *feet, level = map(tuple, climbs.tolist())
        return [
            tread._replace(height=own) if foot.swinging else tread
            for tread, own, foot in zip(treads, feet, gait.feet, strict=True)
        ], level

    def _flying(
        self, tread: Tread, landing: Footprint, probe: Probe, gait: Gait, side: int, level_m: float
    ) -> Tread:
        """One tick along the cubic to the landing, or above it where the ground is in the way."""
        left_s = max(gait.swing_left_s(self._footfalls, side), _SOONEST_S)
        height, rise, _ = tread.height
        lift = (6 * (landing.height_m - height) / left_s - 4 * rise) / left_s
        if left_s > _SOONEST_S:
            needed_m = self._clearances_m(tread, landing, probe, gait, side, level_m)
            after_s = np.maximum(_PATH * left_s, _SOONEST_S)
            lift = max(lift, float((2 * (needed_m - height - rise * after_s) / after_s**2).max()))
        lift = min(max(lift, -_HARDEST_LIFT_M_S2), _HARDEST_LIFT_M_S2)
        rise += lift * TICK_S
        slope_s = _TILTING_GAIN * (landing.slope - tread.slope) / left_s
        slope = tread.slope + slope_s * TICK_S
        return Tread((height + rise * TICK_S, rise, lift), slope, slope_s, tread.stood_m)

    def _clearances_m(
        self, tread: Tread, landing: Footprint, probe: Probe, gait: Gait, side: int, level_m: float
    ) -> Array:
        """The tread's least height at each point of `_PATH`, the rest of a swing."""
        foot, size = gait.feet[side], self._model.size
        left_s = gait.swing_left_s(self._footfalls, side)
        left_ticks = gait.landing_tick(self._footfalls, side) - gait.tick
        ticks = gait.tick + (_PATH * left_ticks).astype(int)
        offsets = foot.offset_m + (foot.landing_m - foot.offset_m) * _PATH**2 * (3 - 2 * _PATH)
        offsets += foot.offset_m_s * left_s * _PATH * (1 - _PATH) ** 2
        ends_m = self.prints.ends_m[ticks, side]
        points = flat(ends_m) + offsets[:, None]
        heights_m = heights_near(probe, points, level_m, size)
        slopes = tread.slope + (landing.slope - tread.slope) * _PATH
        tilted_m = (slopes.conj()[:, None] * (points - points.mean(axis=1, keepdims=True))).real
        # An edge may lie anywhere between two points, and is passed with room to spare.
        along = np.abs(np.diff(points.mean(axis=1)))
        steps_m = np.abs(np.diff(heights_m, axis=0)) - STEEPEST_GRADIENT / 2 * along[:, None]
        edges_m = np.maximum(heights_m[1:], heights_m[:-1]) + _STEP_OVER_M * size
        edges_m[steps_m < _LEAST_EDGE_M * size] = -np.inf
        heights_m[:-1] = np.maximum(heights_m[:-1], edges_m)
        heights_m[1:-1] = np.maximum(heights_m[1:-1], edges_m[:-1])
        return (heights_m - tilted_m - ends_m[..., 2]).max(axis=1) - 1e-3


def _standing(pads_m: Array, under: Surface) -> Tread:
    """The plane through what is under the pads; or, over an edge, the top's own plane."""
    spread, top = flat(pads_m) - flat(pads_m).mean(), int(under.heights_m.argmax())
    heights_m = np.maximum(under.heights_m, under.heights_m[top] - 1)
    axes = np.stack([spread.real, spread.imag], axis=1)
    slope = complex(*np.linalg.solve(axes.T @ axes + 1e-7 * np.eye(2), axes.T @ heights_m))
    x, y, z = under.normals[top]
    own = clamp(complex(x, y) / -max(z, _LEAST_NORMAL_Z), STEEPEST_GRADIENT)
    # A foot on its toes covers too little ground to tell a slope by.
    on_toes = np.linalg.det(axes.T @ axes) < _LEAST_SPREAD_SHARE * _spread_m4(pads_m)
    if abs(slope) > STEEPEST_GRADIENT or on_toes:
        slope = own
    height_m = float((heights_m - (slope.conjugate() * spread).real).max())
    (x_s, y_s, z_s), (about_x, about_y, _) = under.velocities_m_s[top], under.turning_rad_s[top]
    return Tread((height_m, z_s, 0.0), slope, complex(-about_y, about_x), height_m, x_s + 1j * y_s)


def _spread_m4(pads_m: Array) -> float:
    """The determinant that the pads' spread would have if the foot were flat."""
    length_m = rot.length(pads_m[2:].mean(axis=0) - pads_m[:2].mean(axis=0))
    return float((length_m * _MEAN_SOLE_WIDTH * rot.length(pads_m[3] - pads_m[2])) ** 2)
