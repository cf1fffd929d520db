"""Turns a clip into a reference that a physical body can follow, one sample a tick."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import footing, ground, momentum, signals
from . import rotations as rot
from .dynamics import Model, State
from .overlaps import Pairs, overlapping_pairs
from .rotations import UP, Array
from .shot import TICK_HZ, Shot

SMOOTHING_S = 0.02
_FURTHEST_SHIFT_M = 0.15
"""How far the centre of mass may be moved to make the clip physical."""
_FURTHEST_ASSISTED_SHIFT_M = 0.06


class Target(NamedTuple):
    """The reference at one instant, or at every tick. `motion` is indexed [quantity, body]."""

    rotations: Array
    motion: Array
    """Origin, its velocity, its acceleration, spin and its rate; shape (5, bodies, 3)."""
    com: Array
    """Position, velocity, acceleration and angular momentum; shape (4, 3)."""

    @property
    def state(self) -> State:
        return State(self.rotations, self.motion[3], self.com[0], self.com[1])


@dataclass(frozen=True)
class Reference:
    """The clip over a level floor at height 0, with its travel."""

    targets: Target
    planted: Array
    """Per tick and foot."""
    resting: Array
    """Per tick and ball: the hands, knees or back that the clip has on the floor."""
    balls_m: Array
    support_m: Array
    """Per tick and ball, where on the floor it presses."""
    loading: momentum.Loading
    overlaps: list[Pairs]
    floor_m: float
    """The floor's height in the clip's own world."""
    travel_m_s: Array

    @property
    def ticks(self) -> int:
        return len(self.planted)

    def at(self, clock: float, pace: float = 1.0) -> Target:
        """The target at a fractional tick, when the clip plays at `pace` times its speed."""
        tick = min(int(clock), self.ticks - 2)
        share = min(clock - tick, 1.0)
        if share == 0 and pace == 1:
            return Target(*(track[tick] for track in self.targets))
        turn, motion, com = (t[tick] + share * (t[tick + 1] - t[tick]) for t in self.targets)
        motion *= (pace ** np.array([0, 1, 2, 1, 2]))[:, None, None]
        return Target(turn, motion, com)


def prepare_reference(shot: Shot, model: Model) -> Reference:
    ticks = max(math.ceil(shot.clip.duration_s * TICK_HZ - 1e-6) + 1, 4)
    clip = signals.resample(shot.clip, TICK_HZ, ticks)
    rotations = signals.smooth_rotations(clip.rotations, SMOOTHING_S * TICK_HZ)
    # Anchored at the hips, so that a leg is right even where the rig's hip joints wander.
    hips = signals.smooth(clip.positions_m[:, model.thighs].mean(axis=1), SMOOTHING_S * TICK_HZ)
    com = hips - model.offsets(rotations)[0][:, model.thighs].mean(axis=1)
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com))

    travel = ground.travel_m_s(model, balls, com)
    shift = clip.times_s[:, None] * travel
    floor_m, drifting_m = ground.floor_heights_m(model, balls + shift[:, None], com + shift, shot.floor_m)
    shift -= drifting_m[:, None] * UP
    com, balls = com + shift, balls + shift[:, None]
    planted = ground.planted_feet(model, balls, com)
    for contact in shot.contacts:
        span = slice(max(ground.ticks_in(contact.start_s), 0), ground.ticks_in(contact.end_s) + 1)
        planted[span, int(contact.foot == "foot.R")] = contact.planted
    resting = ground.resting_balls(model, balls, com)

    assisted = shot.controller != "tracker" or shot.assist > 0
    furthest_m = model.size * (_FURTHEST_ASSISTED_SHIFT_M if assisted else _FURTHEST_SHIFT_M)
    rotations, com, support = _make_physical(model, rotations, com, planted, resting, furthest_m)

    origins = model.origins_m(rotations, com)
    return Reference(
        targets=_targets(model, rotations, origins, com),
        planted=planted,
        resting=resting,
        balls_m=model.ball_centres_m(rotations, origins),
        support_m=support.points_m,
        loading=momentum.find_loading(model, rotations, com, support),
        overlaps=overlapping_pairs(model, rotations, origins),
        floor_m=floor_m,
        travel_m_s=travel,
    )


def _make_physical(
    model: Model, rotations: Array, com_m: Array, planted: Array, resting: Array, furthest_m: float
) -> tuple[Array, Array, momentum.Support]:
    """Plants the feet, then moves the body over them until its contacts can carry it."""
    origins = model.origins_m(rotations, com_m)
    pose, ankles = rotations.copy(), origins[:, model.feet]
    for side, foot in enumerate(model.feet):
        pose[:, foot], ankles[:, side] = footing.plant_foot(
            model, side, pose[:, foot], ankles[:, side], planted[:, side]
        )
    # In flight the feet go with the body; on the ground they stay where they are.
    airborne = signals.smooth(~planted, 0.04 * TICK_HZ, keep_slope=False)
    airborne = (np.clip(2 * airborne - 1, 0, 1) ** 2).prod(axis=1)[:, None, None]

    def posed(shift_m: Array) -> tuple[Array, Array]:
        carried = airborne * np.maximum(shift_m * UP, 0)[:, None]
        turn, pelvis = footing.reach_feet(model, pose, origins[:, 0] + shift_m, ankles + carried)
        return turn, pelvis - model.offsets(turn)[0][:, 0]

    shift = np.zeros_like(com_m)
    rotations, com_m = posed(shift)
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    support = momentum.find_support(model, balls, planted, resting)
    # Someone lying or kneeling cannot shift their weight by bending their knees.
    free = 1 - signals.smooth(resting.any(axis=1), 0.15 * TICK_HZ, keep_slope=False)[:, None]
    for allowed_m in (furthest_m, furthest_m / 3, furthest_m / 6):
        more = UP * momentum.vertical_shift_m(com_m, support.readiness.any(axis=1), allowed_m)[:, None]
        loading = momentum.find_loading(model, rotations, com_m + more, support)
        more[:, :2] = momentum.horizontal_shift_m(com_m, loading, allowed_m)
        shift += 1.15 * more * free  # the legs lag, so the pelvis goes further than the whole
        rotations, com_m = posed(shift)
    return rotations, com_m, support


def _targets(model: Model, rotations: Array, origins_m: Array, com_m: Array) -> Target:
    def rate(signal: Array) -> Array:
        return signals.rate_of_change(signal, TICK_HZ)

    spins = signals.angular_velocity(rotations, TICK_HZ)
    velocities, com_m_s = rate(origins_m), rate(com_m)
    motion = origins_m, velocities, rate(velocities), spins, rate(spins)
    com = com_m, com_m_s, rate(com_m_s), model.angular_momentum(rotations, spins)
    return Target(rotations, np.stack(motion, axis=1), np.stack(com, axis=1))
