"""Turns a clip into a reference that a physical body can follow, one sample a tick."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import ground, momentum, signals
from . import rotations as rot
from .continuation import continued
from .dynamics import Model, State
from .floor_work import lay_on_floor
from .overlaps import Pairs, overlapping_pairs
from .planning import Plan, make_plan
from .rotations import UP, Array
from .shot import TICK_HZ, Shot, ticks_for, ticks_in

SMOOTHING_S = 0.02
_AS_IF_ASSISTED = 1.0
"""Controllers that cannot balance get the reference that stays nearest to the clip."""


class Target(NamedTuple):
    """The reference at one instant."""

    rotations: Array
    spins_rad_s: Array
    turning: Array
    """Angular accelerations [rad/s²]."""
    com: Array
    """Position, velocity, acceleration and angular momentum; shape (4, 3)."""
    pads: Array
    """Per foot and pad: position, velocity and acceleration; shape (2, 4, 3, 3)."""
    legs_m: Array
    """From each hip to its ankle."""

    @property
    def state(self) -> State:
        return State(self.rotations, self.spins_rad_s, self.com[0], self.com[1])

    @property
    def accelerations(self) -> Array:
        """All of them, as `Dynamics` takes them."""
        return np.concatenate([self.com[2], self.turning.ravel()])

    def bent(self, shares: Array, turn: Array) -> Target:
        """With each body turned by its share of `turn`: a rotation vector and its two rates."""
        angles, spins, turning = shares[:, None] * turn[:, None]
        return self._replace(
            rotations=rot.from_vector(angles) @ self.rotations,
            spins_rad_s=self.spins_rad_s + spins,
            turning=self.turning + turning,
        )


@dataclass(frozen=True)
class Reference:
    """The clip over a level floor at height 0, with its travel."""

    packed: Array
    """Per tick, a `Target` as rows of three, so that one blend interpolates all of it."""
    time_orders: Array
    """Per row, how many times it was differentiated."""
    source_m: Array
    """Per tick, the clip's own joints from its pelvis, before any of this."""
    unplanned: tuple[Array, Array]
    """Per tick, the clip's rotations and centre of mass: smoothed and on the floor, no more."""
    rotations: Array
    com: Array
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
    last_tick: int
    """Of the clip itself. The reference may go on further."""

    @property
    def ticks(self) -> int:
        return len(self.planted)

    def at(self, clock: float, pace: float = 1.0) -> Target:
        """The target at a fractional tick, when the clip plays at `pace` times its speed."""
        tick = min(int(clock), self.ticks - 2)
        share = min(clock - tick, 1.0)
        rows, count = self.packed[tick], self.rotations.shape[1]
        if share > 0:
            rows = rows + share * (self.packed[tick + 1] - rows)
        if pace != 1:
            rows = rows * pace**self.time_orders
        rest = rows[5 * count :]
        feet = (len(rest) - 4) // 13  # each has four pads with two rates, and a leg
        return Target(
            rows[: 3 * count].reshape(-1, 3, 3),
            rows[3 * count : 4 * count],
            rows[4 * count : 5 * count],
            rest[:4],
            rest[4 : len(rest) - feet].reshape(feet, 4, 3, 3),
            rest[len(rest) - feet :],
        )


def prepare_reference(shot: Shot, model: Model) -> Reference:
    ticks = ticks_for(shot.clip)
    clip = continued(signals.resample(shot.clip, TICK_HZ, ticks), model.size)
    rotations = signals.smooth_rotations(clip.rotations, SMOOTHING_S * TICK_HZ)
    # Anchored at the hips, so that a leg is right even where the rig's hip joints wander.
    anchors = model.thighs or [0]
    hips = signals.smooth(clip.positions_m[:, anchors].mean(axis=1), SMOOTHING_S * TICK_HZ)
    com = hips - model.offsets(rotations)[0][:, anchors].mean(axis=1)
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com))

    travel = ground.travel_m_s(model, balls, com)
    shift = clip.times_s[:, None] * travel
    floor_m, drifting_m = ground.floor_heights_m(
        model, balls + shift[:, None], com + shift, shot.floor_m
    )
    shift -= drifting_m[:, None] * UP
    com, balls = com + shift, balls + shift[:, None]
    unplanned = rotations, com
    if model.feet:
        (rotations, origins, com, support), planted, resting = _planned(shot, model, rotations, com)
    else:
        origins, planted = model.origins_m(rotations, com), np.zeros((len(com), 2), bool)
        resting = ground.creature_contacts(model, balls, com)
        support = momentum.Support(balls[..., :2], resting.astype(float))

    balls = model.ball_centres_m(rotations, origins)
    targets = _targets(model, rotations, origins, com, balls)
    # The centre of mass obeys gravity whatever the pace, so its rows are left as they are.
    orders = [0] * 3 * model.count + [1] * model.count + [2] * model.count
    orders += [0, 0, 0, 1] + [0, 1, 2] * model.pads.size + [0] * len(model.feet)
    return Reference(
        packed=np.concatenate(
            [part.reshape(len(com), part.size // (3 * len(com)), 3) for part in targets], axis=1
        ),
        time_orders=np.array(orders)[:, None],
        source_m=clip.positions_m - clip.positions_m[:, :1],
        unplanned=unplanned,
        rotations=rotations,
        com=targets.com,
        planted=planted,
        resting=resting,
        balls_m=balls,
        support_m=support.points_m,
        loading=momentum.find_loading(model, rotations, com, support),
        overlaps=overlapping_pairs(model, rotations, origins),
        floor_m=floor_m,
        travel_m_s=travel,
        last_tick=ticks - 1,
    )


def _planned(shot: Shot, model: Model, rotations: Array, com_m: Array) -> tuple[Plan, Array, Array]:
    """A humanoid's plan, its planted feet, and its other balls that rest on the floor."""
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    resting = ground.resting_balls(model, balls, com_m)
    rotations, com_m = lay_on_floor(model, rotations, com_m, resting)
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    planted = ground.planted_feet(model, balls, com_m, resting)
    for contact in shot.contacts:
        span = slice(max(ticks_in(contact.start_s), 0), ticks_in(contact.end_s) + 1)
        planted[span, int(contact.foot == "foot.R")] = contact.planted
    assist = shot.assist if shot.tracks else _AS_IF_ASSISTED
    return make_plan(model, rotations, com_m, planted, resting, assist), planted, resting


def _targets(
    model: Model, rotations: Array, origins_m: Array, com_m: Array, balls_m: Array
) -> Target:
    """A `Target` with a leading time axis."""

    def over_the_tick(velocity: Array) -> Array:
        """A torque is held for a tick, so it must give the mean acceleration over that tick."""
        change = np.diff(velocity, axis=0) * TICK_HZ
        return np.concatenate([change, change[-1:]])

    def with_rates(signal: Array) -> list[Array]:
        velocity = signals.rate_of_change(signal, TICK_HZ)
        return [signal, velocity, over_the_tick(velocity)]

    spins = signals.angular_velocity(rotations, TICK_HZ)
    return Target(
        rotations,
        spins,
        over_the_tick(spins),
        np.stack([*with_rates(com_m), model.angular_momentum(rotations, spins)], axis=1),
        np.stack(with_rates(balls_m[:, model.pads]), axis=-2),
        origins_m[:, model.feet] - origins_m[:, model.thighs],
    )
