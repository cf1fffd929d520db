"""One step of a linear inverted pendulum on human legs, for many plans at once.

The foot aims for the capture point, less the offset that a steady gait has, and is then held to
what the leg can reach, the foot can travel and the other leg leaves free.

Lengths and times are an adult's, and points on the ground are complex numbers. States are columns
and choices are rows, so every result has one value for each choice from each state.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths.rotations import Array


class Limits(NamedTuple):
    """What a person's legs can do."""

    foot_m_s: float = 5.5
    foot_m_s2: float = 58.0
    past_body_m_s: float = 3.25
    """A body that is running lets its foot go this much faster than itself, if that is more."""
    unsticking_s: float = 0.025
    """From deciding to lift a foot to its being free to move."""
    transfer_s: float = 0.025
    """From a foot's landing to its taking the weight."""
    shortest_stance_s: float = 0.15
    thrust_g: float = 0.8
    """The most that a leg adds to the body's weight, to push off for a flight."""
    head_start: float = 0.7
    """The share of a flight in which the trailing foot is already on its way."""
    reach_m: float = 0.39
    """The furthest that a foot lands from under its hip."""
    trailing_m: float = 0.47
    """The furthest that the body goes from a foot that still bears."""
    beside_m: float = 0.16
    before_m: float = 0.25
    across_m: float = 0.3
    """From the stance foot: the room that the other needs to land in, and how far it may cross."""
    passing_m: float = 0.13
    crossing_m: float = 0.1
    behind_m: float = 0.08
    """The room that it needs to pass; more in a crossover; and more again behind, for its knee."""
    turn_rad: float = 0.55
    """In one step."""
    heel_strike_s: float = 0.045
    """A heel's landing checks a walk, so it lands short by so much time's travel."""
    ankle_share: float = 0.7
    """How much of the sole the centre of pressure is counted on to use."""


LIMITS = Limits()
_QUICK_S, _SHARING = 0.3, 0.55
"""A step that takes longer than the first spends this share of the rest on both feet."""
_SOONEST_S, _LEAST_THRUST_S = 0.05, 0.12
_DROPPING_M_S = 0.3
"""A flight may start this much slower than a level one, and so land lower."""
_LEAST_LEVERAGE = 0.6
"""Near a landing the ankle can change little, and is not asked to try the harder for that."""
_SOLE_AHEAD_M, _CROSSED_M, _FASTEST_RUN_M_S = 0.04, 0.1, 4.0


class SteadyGait(NamedTuple):
    """What the steps are to settle into. A stand is a gait with no velocity."""

    facing: complex
    velocity_m_s: complex
    stance_m: complex
    """From the left foot to the right, less the travel: ahead, and to the left, of `facing`."""
    step_s: float
    flight_s: float = 0.0


class Constants(NamedTuple):
    """The pendulum's, and the push that is still on it."""

    rate_per_s: float
    gravity_m_s2: float
    hip_m: float
    """From the middle to a hip."""
    sole_m: tuple[float, float, float]
    """From the middle of a sole: how far it bears behind, ahead and to each side."""
    push_m: complex = 0j
    """The shift of the centre of pressure that would balance the push."""
    push_left_s: float = 0.0
    girth_m: float = 0.0
    """The further room that stout legs and big feet need."""


class Stances(NamedTuple):
    """States at the start of a step, or in the middle of one."""

    com_m: Array
    com_m_s: Array
    rising_m_s: Array
    facing: Array
    """Of the pelvis when the stance foot landed."""
    outward: Array
    """1 where the right foot is to swing, and -1 for the left."""
    stance_m: Array
    stance_facing: Array
    swing_m: Array
    swing_m_s: Array
    is_down: Array
    """Whether the swing foot has yet to lift."""
    head_start_s: Array
    stood_s: Array
    """Since the stance foot landed."""
    time_s: Array


class Choices(NamedTuple):
    lasts_s: Array
    """From the last landing to this one."""
    flight_s: Array
    way: Array
    """0 for the foot's own side of the other, 1 for across in front of it, and -1 for behind."""
    turn_rad: Array


class Steps(NamedTuple):
    after: Stances
    wait_s: Array
    """On both feet, before the swing."""
    flight_s: Array
    pressure_m: Array
    """Until the foot lifts, or else until it lands."""
    miss_m: Array
    """From the landing to where the gait would be steady at once: ahead, and to the left."""
    stride_m: Array
    """How far the landing is from the steady gait's own."""
    reach_m: Array
    trailing_m: Array
    crossing_m: Array
    """How far it lands across the other foot, plus the detour around that leg."""
    overreach_m: Array
    clash: Array
    """From 0 to 1, how much it lands on the other leg."""


class _Timing(NamedTuple):
    left_s: Array
    wait_s: Array
    flight_s: Array


class _Vault(NamedTuple):
    """The body's passage over the stance foot."""

    pressure_m: Array
    lift_off_m: Array
    com_m: Array
    com_m_s: Array
    capture_m: Array
    """When the next foot takes the weight."""


def step(now: Stances, choices: Choices, body: Constants, gait: SteadyGait) -> Steps:
    timing, facing = (
        _timing(now, choices, body.gravity_m_s2),
        now.facing * np.exp(1j * choices.turn_rad),
    )
    growth, travel_m = np.exp(body.rate_per_s * gait.step_s), gait.velocity_m_s * gait.step_s
    width_m = gait.stance_m * facing * now.outward
    steady_m = now.stance_m + travel_m + width_m
    offset_m = travel_m / (growth - 1) + gait.velocity_m_s * gait.flight_s / 2
    offset_m = offset_m - width_m / (growth + 1)
    forward_m_s = max((gait.velocity_m_s / gait.facing).real, 0.0) * (not gait.flight_s)
    offset_m = offset_m + LIMITS.heel_strike_s * forward_m_s * gait.facing
    vault = _vault(now, timing, body, steady_m + offset_m)

    def seen(points_m: Array) -> Array:
        """From the stance foot: ahead, and toward the swing leg's own side."""
        local = (points_m - now.stance_m) * facing.conj()
        return local.real - 1j * now.outward * local.imag

    wanted_m, from_m = seen(vault.capture_m - offset_m), seen(now.swing_m)
    hip_m = seen(vault.com_m) + complex(_SOLE_AHEAD_M, body.hip_m)
    landing_m = hip_m + _clamped(
        _in_lane(wanted_m, choices.way, body.girth_m) - hip_m, LIMITS.reach_m
    )
    detour_m = _detour_m(from_m, landing_m, body.girth_m)
    free_s = timing.left_s - timing.wait_s - LIMITS.unsticking_s * now.is_down + now.head_start_s
    free_s = np.maximum(free_s, 0)
    coasts_m = seen(now.swing_m + now.swing_m_s * (free_s / 2))
    range_m = _range_m(np.abs(now.swing_m_s), free_s, fastest_m_s(np.abs(vault.com_m_s))) - detour_m
    landing_m = coasts_m + _clamped(landing_m - coasts_m, np.maximum(range_m, 0))

    reach_m, ahead_m, wide_m = np.abs(landing_m - hip_m), landing_m.real, landing_m.imag
    overreach_m = np.maximum(reach_m - LIMITS.reach_m, 0) + np.maximum(-range_m, 0)
    trailing_m = np.abs(vault.lift_off_m - now.stance_m)
    overreach_m += np.maximum(trailing_m - LIMITS.trailing_m, 0)
    beside_m, before_m = LIMITS.beside_m + body.girth_m, LIMITS.before_m + body.girth_m
    room = np.hypot(np.maximum(wide_m, 0) / beside_m, ahead_m / before_m)
    placed_m, none = now.stance_m + (ahead_m - 1j * now.outward * wide_m) * facing, 0 * now.time_s
    after = Stances(
        com_m=vault.com_m,
        com_m_s=vault.com_m_s,
        rising_m_s=-body.gravity_m_s2 / 2 * timing.flight_s,
        facing=facing,
        outward=-now.outward,
        stance_m=placed_m,
        stance_facing=facing,
        swing_m=now.stance_m,
        swing_m_s=none,
        is_down=timing.flight_s == 0,
        head_start_s=LIMITS.head_start * timing.flight_s,
        stood_s=none,
        time_s=now.time_s + timing.left_s,
    )
    return Steps(
        after,
        timing.wait_s,
        timing.flight_s,
        vault.pressure_m,
        miss_m=wanted_m - landing_m,
        stride_m=np.abs(placed_m - steady_m),
        reach_m=reach_m,
        trailing_m=trailing_m,
        crossing_m=np.maximum(-wide_m, 0) + detour_m,
        overreach_m=overreach_m,
        clash=np.maximum(1 - room, 0),
    )


def fastest_m_s(body_m_s: Array | float) -> Array:
    """Of a foot, whose body is going so fast."""
    return np.maximum(
        LIMITS.foot_m_s, np.minimum(body_m_s, _FASTEST_RUN_M_S) + LIMITS.past_body_m_s
    )


def passing_room_m(from_m: Array | complex, to_m: Array | complex, girth_m: float) -> Array:
    """How far from the stance foot the other must pass. Its ends are ahead of that, and wide."""
    inner_m = np.where(from_m.imag < to_m.imag, from_m, to_m)
    crossed = np.minimum(np.maximum(-inner_m.imag / _CROSSED_M, 0), 1)
    crossing_m = LIMITS.crossing_m + LIMITS.behind_m * (inner_m.real < 0)
    return LIMITS.passing_m + girth_m + crossed * crossing_m


def _timing(now: Stances, choices: Choices, gravity_m_s2: float) -> _Timing:
    left_s = np.maximum(choices.lasts_s - now.stood_s, _SOONEST_S)
    wait_s = now.is_down * np.maximum(_SHARING * (choices.lasts_s - _QUICK_S) - now.stood_s, 0)
    room_s = left_s + np.minimum(now.stood_s - LIMITS.shortest_stance_s, 0) - _SOONEST_S / 2
    # The longest flight that the rest of the stance can push off for.
    rising_s = (now.rising_m_s + _DROPPING_M_S) / gravity_m_s2
    room_s = np.minimum(room_s, (LIMITS.thrust_g * left_s + rising_s) / (0.5 + LIMITS.thrust_g))
    return _Timing(left_s, wait_s, np.minimum(choices.flight_s, np.maximum(room_s, 0)))


def _vault(now: Stances, timing: _Timing, body: Constants, aim_m: Array) -> _Vault:
    """With the centre of pressure that best brings the capture point to the aim."""
    (left_s, wait_s, flight_s), rate, gravity = timing, body.rate_per_s, body.gravity_m_s2
    whole_s = left_s + LIMITS.transfer_s
    # Before a flight the leg pushes harder, which tips the body faster.
    borne_s = whole_s - flight_s
    thrust = (flight_s / 2 - now.rising_m_s / gravity) / np.maximum(borne_s, _LEAST_THRUST_S)
    quick = rate * np.sqrt(np.minimum(np.maximum(1 + thrust, 0.7), 1.8))
    cosh, sinh, growth = np.cosh(quick * borne_s), np.sinh(quick * borne_s), np.exp(rate * whole_s)
    from_m = now.com_m - now.stance_m
    lift_off_m = now.stance_m + from_m * cosh + now.com_m_s * (sinh / quick)
    com_m_s, to_come_m = from_m * (quick * sinh) + now.com_m_s * cosh, 0j
    if body.push_left_s:
        lasts_s = np.maximum(body.push_left_s - now.time_s, 0)
        felt = np.exp(rate * np.minimum(lasts_s, whole_s))
        diverging_m = body.push_m * (growth - growth / felt)
        converging_m = body.push_m * ((1 - felt) / growth)
        lift_off_m = lift_off_m + (diverging_m + converging_m) / 2
        com_m_s = com_m_s + (diverging_m - converging_m) * (rate / 2)
        to_come_m = body.push_m * (1 - felt * np.exp(-rate * lasts_s))

    coasting_s = flight_s + 1 / rate
    leverage = np.maximum(cosh - 1 + quick * sinh * coasting_s, _LEAST_LEVERAGE)
    ideal_m = (lift_off_m + com_m_s * coasting_s + to_come_m - aim_m) / leverage
    local, (back_m, front_m, side_m) = ideal_m * now.stance_facing.conj(), body.sole_m
    along_m = np.minimum(np.maximum(local.real, -back_m), front_m)
    shift_m = (along_m + 1j * np.minimum(np.maximum(local.imag, -side_m), side_m)) * (
        now.stance_facing
    )
    # While it waits, the pressure can also go most of the way to the other foot.
    other_m = now.swing_m - now.stance_m
    waiting = (1 - np.exp(-rate * wait_s)) / (1 - 1 / growth)
    toward = ((ideal_m - shift_m) * other_m.conj()).real / (np.abs(other_m) ** 2 + 1e-6)
    toward = np.minimum(np.maximum(toward, 0), 0.85 * waiting)
    pressure_m = now.stance_m + shift_m + other_m * (toward / (waiting + 1e-9))

    shift_m = LIMITS.ankle_share * shift_m + toward * other_m
    lift_off_m, com_m_s = lift_off_m - shift_m * (cosh - 1), com_m_s - shift_m * (quick * sinh)
    com_m = lift_off_m + com_m_s * (flight_s - LIMITS.transfer_s)
    capture_m = lift_off_m + com_m_s * coasting_s + to_come_m
    return _Vault(pressure_m, lift_off_m, com_m, com_m_s, capture_m)


def _in_lane(wanted_m: Array, way: Array, girth_m: float) -> Array:
    """The nearest point on this side of the stance foot."""
    ahead_m, before_m = wanted_m.real, LIMITS.before_m + girth_m
    narrowing = np.minimum(np.maximum(1.8 - np.abs(ahead_m) / before_m, 0.2), 1)
    narrowest_m = np.where(way == 0, LIMITS.beside_m * narrowing + girth_m, -LIMITS.across_m)
    ahead_m = np.where(way == 0, ahead_m, way * np.maximum(way * ahead_m, before_m))
    return ahead_m + 1j * np.maximum(wanted_m.imag, narrowest_m)


def _detour_m(from_m: Array, to_m: Array, girth_m: float) -> Array:
    """How far a straight swing must bulge to go round the stance leg, and not through it."""
    around = np.sign(np.angle(-1j * to_m) - np.angle(-1j * from_m))
    way_m = to_m - from_m
    length_m, seen_m2 = np.abs(way_m) + 1e-6, from_m.conj() * way_m
    nearest = -seen_m2.real / length_m**2
    lacking_m = passing_room_m(from_m, to_m, girth_m) - around * seen_m2.imag / length_m
    return np.maximum(lacking_m, 0) * np.minimum(np.maximum(8 * nearest * (1 - nearest), 0), 1)


def _range_m(speed_m_s: Array, free_s: Array, top_m_s: Array) -> Array:
    """How far a foot can stop from where an even slowing would leave it."""
    hardest_m_s2 = LIMITS.foot_m_s2
    too_fast_m_s = np.maximum((hardest_m_s2 * free_s + speed_m_s) / 2 - top_m_s, 0)
    return hardest_m_s2 * free_s**2 / 4 - (speed_m_s**2 / 4 + too_fast_m_s**2) / hardest_m_s2


def _clamped(vectors: Array, longest: Array | float) -> Array:
    return vectors * np.minimum(longest / (np.abs(vectors) + 1e-9), 1)
