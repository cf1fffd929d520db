"""Puts a character on the ground where it starts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..control.common.part import Part
from ..control.joint_policy.servos import ServedClip
from ..control.learned.steering import course_of
from ..control.terrain.foothold_search import HIGHEST_STEP_M
from ..control.terrain.ground_frame import Carriage
from ..control.tracker.setup import BipedSetup
from ..control.tracker.terrain_adaptation import Terrain, Tread
from ..dynamics.rigid_body import State
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..reference.foot_planting import Legs
from ..scene.sensors import Probe
from ..shot import ticks_in

_LOWERED_M = 0.15
"""A character that starts higher than this over the ground starts in the air."""
_DEEPEST_M = 10.0
"""How far under a curve its ground is looked for."""
_STEADYING_TICKS = ticks_in(0.09)


class Placement(NamedTuple):
    """Where a character starts."""

    state: State
    terrain: Terrain
    aloft: bool = False


def first_state(part: Part, tick: int = 0) -> State:
    """On a level floor at height 0. Placed by its pose, which the plan may be a little off."""
    model, state, balls_m = part.model, part.reference.at(tick).state, part.reference.balls_m[tick]
    about_com = model.ball_centres_m(state.rotations, model.offsets(state.rotations)[0])
    sunk_m = max(float((model.ball_radii_m - balls_m[:, 2]).max()), 0.0)
    # Toes that would start in the floor start bent along it.
    _, sines, cosines = state.rotations[model.feet, 2].T
    room_m = (balls_m[:, 2] + sunk_m - model.ball_radii_m)[model.pads[:, 2:]].min(axis=1)
    droops_rad = np.arcsin(np.clip(room_m / model.toes_m, 0, 1))
    toes = np.outer(np.maximum(-np.arctan2(sines, cosines) - droops_rad, 0), (1, 0))
    if part.shot.has_joint_policy:  # Its reference is not planned, and jerks as a foot lands.
        coming = part.prepared(ServedClip).state_on(tick + np.arange(_STEADYING_TICKS))
        spins_rad_s, com_m_s = coming.spins_rad_s.mean(axis=0), coming.com_m_s.mean(axis=0)
        state = state._replace(spins_rad_s=spins_rad_s, com_m_s=com_m_s)
    return state._replace(com_m=balls_m[0] - about_com[0] + sunk_m * UP, toes=toes)


def first_carriage(part: Part, floor_m: float, belt_m_s: Array, ground: Probe) -> Carriage:
    """On the clip's own floor; or on the ground under the start of a curve that it follows."""
    course = part.prepared(course_of)
    if not (course and course.points_m):
        return Carriage(origin_m=floor_m * UP, velocity_m_s=belt_m_s)
    over_m = course.first_m + (floor_m - part.reference.first_ground_m) * UP
    found_m = ground(over_m[None] + HIGHEST_STEP_M * part.model.size * UP, _DEEPEST_M).heights_m[0]
    return course.start.raised(float(found_m) if np.isfinite(found_m) else floor_m, 0.0)


def placed(part: Part, state: State, carriage: Carriage, ground: Probe, tick: int = 0) -> Placement:
    """A state of the clip, set on the ground. The clip's own floor is in `carriage`'s frame."""
    model = part.model
    if not model.feet:
        return _placed_whole(part, state, carriage, ground)
    probe, lowest_m = carriage.probing(ground), -_LOWERED_M * model.size
    footprints = part.prepared(BipedSetup).underfoot.prints
    prints = [footprints.look(probe, side, tick, 0j, 0.0, False) for side in range(2)]
    heights_m = [each.height_m for each in prints]
    if max(heights_m) < lowest_m:
        return Placement(carriage.to_world(_unspun(part, state)), Terrain(carriage), aloft=True)
    heights_m = [each if each > -np.inf else max(heights_m) for each in heights_m]
    under = ground(carriage.to_world(state).com_m[None], 3 * model.size)
    carriage = carriage._replace(velocity_m_s=under.velocities_m_s[0])
    treads = [
        Tread((height_m, 0.0, 0.0), each.slope, stood_m=height_m)
        for height_m, each in zip(heights_m, prints, strict=True)
    ]
    terrain = Terrain(carriage, (min(heights_m), 0.0, 0.0), tuple(treads))
    return Placement(terrain.frame.to_world(_on_treads(part, state, terrain, tick)), terrain)


def _placed_whole(part: Part, local: State, carriage: Carriage, ground: Probe) -> Placement:
    """In the clip's own pose, raised or lowered until it touches."""
    model, state = part.model, carriage.to_world(local)
    balls_m = model.ball_centres_m(state.rotations, model.origins_m(state.rotations, state.com_m))
    under = ground(balls_m + HIGHEST_STEP_M * model.size * UP, 3 * model.size)
    rise_m = float((under.heights_m + model.ball_radii_m - balls_m[:, 2]).max())
    if rise_m < -_LOWERED_M * model.size:
        return Placement(state, Terrain(carriage), aloft=True)
    carriage = carriage.raised(rise_m, 0.0)._replace(velocity_m_s=under.velocities_m_s[0])
    return Placement(carriage.to_world(local), Terrain(carriage))


def _unspun(part: Part, state: State) -> State:
    """With no tendency to tip. A walk's comes and goes with each step, but lasts in the air."""
    model, rotations = part.model, state.rotations
    each_axis = np.repeat(rot.IDENTITY[:, None], model.count, axis=1)
    spins_rad_s = np.concatenate([each_axis, state.spins_rad_s[None]])
    momenta = model.angular_momentum(np.repeat(rotations[None], 4, axis=0), spins_rad_s)
    tipping_rad_s = np.linalg.solve(momenta[:3], momenta[3] * (1 - UP))
    return state._replace(spins_rad_s=state.spins_rad_s - tipping_rad_s)


def _on_treads(part: Part, state: State, terrain: Terrain, tick: int) -> State:
    model, level = part.model, part.reference.at(tick)
    fitted = part.prepared(BipedSetup).underfoot.fitted(level, terrain)
    if np.abs(fitted.pads - level.pads).max() < 1e-4 or not part.footfalls.on_feet[tick]:
        return state
    origins_m = model.origins_m(state.rotations, state.com_m)
    middles_m = model.balls_m[model.pads].mean(axis=1)
    turned = (level.rotations - fitted.rotations)[model.feet]
    ankles_m = origins_m[model.feet] + rot.rotate(turned, middles_m)
    ankles_m += (fitted.pads - level.pads)[:, :, 0].mean(axis=1)

    def twice(values: Array) -> Array:
        return np.stack([values, values])

    legs = Legs(model, twice(fitted.rotations))
    rotations = legs.reaching(twice(origins_m[0]), twice(ankles_m))[0]
    return state._replace(rotations=rotations, com_m=origins_m[0] - model.offsets(rotations)[0][0])
