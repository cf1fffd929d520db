"""Turns a clip into a reference that a physical body can follow, one sample a tick."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..capture.cycle_extension import ADDED_S, continued
from ..capture.cycles import repeated
from ..dynamics.rigid_body import Model, State
from ..dynamics.self_collision import Pairs, overlapping_pairs
from ..kernel import twinned
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import GRAVITY_M_S2, TICK_HZ, Shot, ticks_for, ticks_in
from ..skeleton import Clip
from . import contact_labels, zmp_filter
from .com_adjustment import AdjustedMotion, adjust_creature, adjust_motion
from .flights import refitted_flights
from .ground_poses import lay_on_supports
from .supports import Posed, Sight, Supports, with_needed

SMOOTHING_S = 0.02
_CLIMBING_M_S, _APPROACH_S = 0.1, 1.0
_WITHIN_FEEDBACK_M_S2, _WINDING_UP_S = 0.5, 0.5
_LEAD_IN_S = 1.5
"""Long enough for the tracker to forget how it started, and so to repeat with a cycle."""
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

    def turned_by(self, turns: Array) -> Target:
        """By each body's rotation vector [rad] over its two rates, shape (3, bodies, 3)."""
        rotations, spins, turning = _turned_bodies(*self[:3], turns, (len(self.turning),))
        return Target(rotations, spins, turning, *self[3:])


@twinned(lambda turn, spins, *_: (turn.shape, spins.shape, spins.shape))
def _turned_bodies(
    turn: Array, spins: Array, turning: Array, turns: Array, count: tuple[int]
) -> list[Array]:
    return [rot.from_vector(turns[0]) @ turn, spins + turns[1], turning + turns[2]]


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
    supports: Supports
    balls_m: Array
    support_m: Array
    """Per tick and ball, where on the floor it presses."""
    loading: zmp_filter.Loading
    overlaps: list[Pairs]
    floor_m: float
    """The floor's height in the clip's own world."""
    ground_m: Array
    """Per tick, that of what the clip stands on, which drifts as the capture does."""
    raised_m: Array
    """Per tick, how far above the floor that is, where it is something that the shot lacks."""
    travel_m_s: Array
    last_tick: int
    """Of the clip itself. The reference may go on further."""
    sight: Sight | None = None
    """Of the scenery that it may rest on."""
    source_ticks: Array | None = None
    """Per tick, that of the clip which it plays, if another gravity has retimed its flights."""
    halting: range = range(0)
    """The ticks after the clip's end on which it breaks off its stride, and has no steps."""

    @property
    def ticks(self) -> int:
        return len(self.planted)

    @property
    def resting(self) -> Array:
        return self.supports.resting

    @cached_property
    def at_furniture(self) -> list[bool]:
        """Per tick: whether the clip itself rests on scenery or climbs it, about then."""
        using = self.supports.off_floor.any(axis=1)
        if self.sight:
            using |= (
                np.abs(np.gradient(self.sight.climbed_m(self.ticks)[:, 2])) * TICK_HZ
                > _CLIMBING_M_S
            )
        flags: list[bool] = signals.running_max(using, ticks_in(_APPROACH_S)).tolist()
        return flags

    @cached_property
    def is_demanding(self) -> list[bool]:
        """Per tick: whether, about then, it leaves its feet or asks more than they can give."""
        fall_rate_s2, asked_m, pressure_m, _ = self.loading
        unpaid_m_s2 = fall_rate_s2[:, None] * (asked_m - pressure_m)
        unpaid_m_s2 = signals.smooth(unpaid_m_s2, 2 * SMOOTHING_S * TICK_HZ, keep_slope=False)
        hard = (fall_rate_s2 == 0) | self.resting.any(axis=1)
        hard |= rot.length(unpaid_m_s2) > _WITHIN_FEEDBACK_M_S2
        flags: list[bool] = signals.running_max(hard, ticks_in(_WINDING_UP_S)).tolist()
        return flags

    @property
    def first_ground_m(self) -> float:
        """The height of what the clip starts on, in its own world."""
        return self.floor_m + float(self.raised_m[0])

    def since(self, tick: int) -> Reference:
        """The same without the ticks before this one."""
        names = "packed source_m rotations com planted balls_m support_m overlaps ground_m raised_m"
        return replace(
            self,
            **{name: getattr(self, name)[tick:] for name in names.split()},
            unplanned=(self.unplanned[0][tick:], self.unplanned[1][tick:]),
            supports=self.supports.at(slice(tick, None)),
            loading=zmp_filter.Loading(*(values[tick:] for values in self.loading)),
            last_tick=self.last_tick - tick,
        )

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


def prepare_reference(shot: Shot, model: Model, sight: Sight | None = None) -> Reference:
    ticked = shot.clip.resampled(TICK_HZ, ticks_for(shot.clip))
    return _prepared(shot, model, continued(ticked, model.size), 0, sight)


def prepare_cycle(
    shot: Shot, model: Model, period: float, sight: Sight | None
) -> tuple[Reference, Reference]:
    """A lead-in that ends where the cycle starts, and the cycle's own reference.

    Both are cut from the repeated clip, so the cycle is planned alike at its two ends.
    """
    lead = ticks_in(_LEAD_IN_S)
    ticks = np.arange(-lead, ticks_for(shot.clip) + ticks_in(ADDED_S))
    whole = _prepared(
        shot, model, repeated(shot.clip, period, ticks / TICK_HZ, TICK_HZ), lead, sight
    )
    return replace(whole, last_tick=lead), whole.since(lead)


def prepare_longer(shot: Shot, model: Model, ticked: Clip, shorter: Reference) -> Reference:
    """The reference of a clip that has been carried on, in the same place as the shorter one."""
    longer = _prepared(shot, model, ticked, 0, shorter.sight, shorter.travel_m_s)
    return replace(longer, floor_m=shorter.floor_m)


class _Laid(NamedTuple):
    """A clip on every tick: smoothed, travelling and on the floor, but not yet planned."""

    rotations: Array
    com_m: Array
    planted: Array
    supports: Supports
    source_m: Array
    raised_m: Array


def _prepared(
    shot: Shot,
    model: Model,
    clip: Clip,
    first_tick: int,
    sight: Sight | None,
    travel_m_s: Array | None = None,
) -> Reference:
    """From a clip at the rate of the ticks, in which the shot's own starts on `first_tick`."""
    rotations = signals.smooth_rotations(clip.rotations, SMOOTHING_S * TICK_HZ)
    # Anchored at the hips, so that a leg is right even where the rig's hip joints wander.
    anchors = model.thighs or [0]
    hips = signals.smooth(clip.positions_m[:, anchors].mean(axis=1), SMOOTHING_S * TICK_HZ)
    com = hips - model.offsets(rotations)[0][:, anchors].mean(axis=1)
    balls = _balls_m(model, rotations, com)

    travel = contact_labels.travel_m_s(model, balls, com) if travel_m_s is None else travel_m_s
    shift = (clip.times_s[:, None] - first_tick / TICK_HZ) * travel
    floor_m, ground_m = contact_labels.floor_heights_m(
        model, balls + shift[:, None], com + shift, shot.floor_m
    )
    com = com + (shift - ground_m[:, None] * UP)
    unplanned, over_m, source_ticks = (rotations, com), ground_m - floor_m, None
    raised_m = np.where(over_m > contact_labels.LARGEST_DRIFT_M * model.size, over_m, 0.0)
    seen = None if travel.any() else sight
    laid = _Laid(
        *_with_contacts(shot, model, (rotations, com), first_tick, seen, floor_m + raised_m),
        source_m=clip.positions_m - clip.positions_m[:, :1],
        raised_m=raised_m,
    )
    if not has_earths_gravity(model):
        laid, clocks = _under_gravity(laid, model)
        source_ticks = clocks if np.any(clocks != np.arange(len(clocks))) else None
        unplanned = laid.rotations, laid.com_m

    rotations, origins, com, support = _adjusted(shot, model, laid)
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
        source_m=laid.source_m,
        unplanned=unplanned,
        rotations=rotations,
        com=targets.com,
        planted=laid.planted,
        supports=laid.supports,
        balls_m=balls,
        support_m=support.points_m,
        loading=zmp_filter.find_loading(model, rotations, com, support),
        overlaps=overlapping_pairs(model, rotations, origins),
        floor_m=floor_m,
        ground_m=ground_m,
        raised_m=laid.raised_m,
        travel_m_s=travel,
        last_tick=first_tick + ticks_for(shot.clip) - 1,
        sight=sight,
        source_ticks=source_ticks,
    )


def has_earths_gravity(model: Model) -> bool:
    return abs(model.gravity_m_s2 / GRAVITY_M_S2 - 1) < 0.05


def _balls_m(model: Model, rotations: Array, com_m: Array) -> Array:
    return model.ball_centres_m(rotations, model.origins_m(rotations, com_m))


def _with_contacts(
    shot: Shot,
    model: Model,
    pose: tuple[Array, Array],
    first_tick: int,
    sight: Sight | None,
    floor_m: Array,
) -> tuple[Array, Array, Array, Supports]:
    """The pose laid on its supports, its planted feet, and those supports."""
    (rotations, com_m), balls = pose, _balls_m(model, *pose)
    if not model.feet:
        resting = contact_labels.creature_contacts(model, balls, com_m)
        posed = Posed(model, rotations, com_m, balls, np.zeros((len(com_m), 2), bool))
        tips = Supports.on_floor(contact_labels.lowest_of_each(model, balls, resting))
        laid = lay_on_supports(posed, tips, balanced=True)
        return *laid, posed.planted, Supports.on_floor(resting)
    supports = Supports.on_floor(contact_labels.resting_balls(model, balls, com_m))
    planted = contact_labels.planted_feet(model, balls, com_m, supports.resting)
    for contact in shot.contacts:
        start, end = (first_tick + ticks_in(s) for s in (contact.start_s, contact.end_s))
        planted[max(start, 0) : max(end + 1, 0), int(contact.foot == "foot.R")] = contact.planted
    posed = Posed(model, rotations, com_m, balls, planted)
    supports = with_needed(posed, supports, sight, floor_m)
    # A joint policy finds its own balance, and would copy the sway that this adds to a quick move.
    return *lay_on_supports(posed, supports, balanced=not shot.has_joint_policy), planted, supports


def _under_gravity(laid: _Laid, model: Model) -> tuple[_Laid, Array]:
    """With its flights refitted, and the tick of the source that each new tick plays."""
    airborne = ~laid.planted.any(axis=1) & ~laid.supports.resting.any(axis=1)
    clocks, com_m = refitted_flights(laid.com_m, airborne, model.gravity_m_s2)
    held = np.minimum(np.arange(max(len(clocks), len(airborne))), len(clocks) - 1)
    clocks, ticks = clocks[held], clocks[held].round().astype(int)
    rotations = signals.rotations_at(laid.rotations, clocks)
    rests = laid.planted[ticks], laid.supports.at(ticks), laid.source_m[ticks], laid.raised_m[ticks]
    return _Laid(rotations, com_m[held], *rests), clocks


def _adjusted(shot: Shot, model: Model, laid: _Laid) -> AdjustedMotion:
    rotations, com_m, planted, supports, *_ = laid
    if shot.has_joint_policy:  # It has learned for itself how to make the clip physical.
        origins_m = model.origins_m(rotations, com_m)
        balls_m = model.ball_centres_m(rotations, origins_m)
        support = zmp_filter.find_support(model, rotations, balls_m, com_m, planted, supports)
        return AdjustedMotion(rotations, origins_m, com_m, support)
    if model.feet:
        assist = shot.assist if shot.kind.tracks else _AS_IF_ASSISTED
        return adjust_motion(model, rotations, com_m, planted, supports, assist)
    return adjust_creature(model, rotations, com_m, supports)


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
