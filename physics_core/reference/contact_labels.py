"""Reads the ground from a clip: in-place travel, the floor and its drift, and foot contacts."""

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import GRAVITY_M_S2, TICK_HZ, ticks_for, ticks_in
from ..skeleton import Clip

LARGEST_DRIFT_M = 0.12
"""A support further than this from the floor is something that the shot does not have."""
NEAR_FLOOR_M = 0.2
"""A captured limb that bears weight may float this far over the floor."""
_STAND_S = 0.25
"""Feet that are at rest for this long stand on something."""
_PLANTED_BELOW_M = 0.035
_TIPTOE_M = 0.06
_SQUAT_M, _SITTING_M, _STOOL_M, _SHIFTING_M_S = 0.5, 0.65, 0.85, 0.25
_SHORTEST_STEP_M = 0.08
_HANDS_SLACK = 2.4
"""A retargeted hand is at the end of a long chain, and slips the most."""
_GRAZING_BELOW_M = 0.015
_PAW_FLOATS_M, _STOPPED_M_S = 0.11, 0.45
"""A paw that is this slow stands, even if the capture has it so high."""


def travel_m_s(model: Model, balls_m: Array, com_m: Array) -> Array:
    """The velocity that would keep an in-place cycle's planted feet still; zero if they are."""
    if not model.paws:
        return np.zeros(3)
    belt, steady = (_belt_of_soles if model.feet else _belt_of_paws)(model, balls_m)
    speed = rot.length(belt)
    own_speed = rot.length(com_m[-1, :2] - com_m[0, :2]) * TICK_HZ / len(com_m)
    return -belt if speed > 0.15 * model.size and steady and own_speed < 0.4 * speed else 0 * belt


def _belt_of_soles(model: Model, balls_m: Array) -> tuple[Array, bool]:
    """The velocity of whatever bears, and whether it is steady."""
    pads = balls_m[:, model.soles]
    ticks, lowest = np.arange(len(pads)), pads[..., 2].argmin(axis=1)
    heights = pads[ticks, lowest, 2]
    low = heights < np.percentile(heights, 20) + 0.04 * model.size
    velocities = signals.rate_of_change(pads, TICK_HZ)[ticks, lowest][low] * (1, 1, 0)
    belt = np.median(velocities, axis=0)
    return belt, bool(np.median(rot.length(velocities - belt)) < 0.7 * rot.length(belt))


def _belt_of_paws(model: Model, balls_m: Array) -> tuple[Array, bool]:
    """The same for a creature. Hand-keyed paws ease in and out, so each has only a mean."""
    means = []
    for paw in model.paws:
        own_m = balls_m[:, model.ball_bodies == paw]
        sole_m = own_m[..., 2].min(axis=1)
        low = sole_m <= np.percentile(sole_m, 15) + min(
            _GRAZING_BELOW_M * model.size, 0.2 * np.ptp(sole_m)
        )
        means.append(
            signals.rate_of_change(own_m.mean(axis=1), TICK_HZ)[low].mean(axis=0) * (1, 1, 0)
        )
    belt = np.mean(means, axis=0)
    return belt, bool(rot.length(means - belt).max() < 0.7 * rot.length(belt))


def clip_travel_m_s(model: Model, clip: Clip) -> Array:
    """`travel_m_s` of a clip that has not been prepared."""
    ticked = clip.resampled(TICK_HZ, ticks_for(clip))
    balls_m = model.ball_centres_m(ticked.rotations, ticked.positions_m)
    return travel_m_s(model, balls_m, ticked.positions_m[:, 0])


def floor_heights_m(
    model: Model, balls_m: Array, com_m: Array, floor_m: float | None
) -> tuple[float, Array]:
    """The floor's height, unless it is given, and where the clip has its ground on each tick.

    That ground drifts as the capture does. It also rises under feet that stand on something which
    the shot lacks, so that the clip is laid on the floor there too, and never held in the air.
    """
    heights = balls_m[..., 2] - model.ball_radii_m
    lowest, drift_m = heights.min(axis=1), LARGEST_DRIFT_M * model.size
    resting = _speeds(balls_m) < _still_below_m_s(model, com_m)[:, None]
    resting &= (heights < lowest[:, None] + 0.03 * model.size) & ~falling(com_m)[:, None]
    borne, support = resting.any(axis=1), np.where(resting, heights, np.inf).min(axis=1)
    standing = signals.without_flicker(resting[:, model.soles].any(axis=1), ticks_in(_STAND_S), 0)
    own_m = float(np.percentile(lowest, 10))
    if borne.any():
        bottom_m = np.percentile(support[standing], 5) if standing.any() else np.inf
        own_m = float(np.percentile(support[borne & (support < bottom_m + 2 * drift_m)], 40))
    floor_m = own_m if floor_m is None else floor_m
    standing &= ~_perched(model, balls_m, support, own_m)
    level_m = own_m if own_m > floor_m + drift_m else floor_m
    known = (np.abs(support - level_m) < drift_m) | (standing & (support > level_m))
    if not known.any():
        return floor_m, np.full(len(lowest), level_m)
    ground_m = np.interp(np.arange(len(lowest)), np.flatnonzero(known), support[known])
    return floor_m, signals.smooth(ground_m, 0.2 * TICK_HZ, keep_slope=False)


def _perched(model: Model, balls_m: Array, feet_m: Array, floor_m: float) -> Array:
    """Whether it sits with its feet off the floor, as on a stool's rung."""
    hips_m, size = balls_m[:, 0], model.size
    sitting = (hips_m[:, 2] - feet_m < _SITTING_M * size) & (
        hips_m[:, 2] - floor_m < _STOOL_M * size
    )
    sitting &= (_speeds(hips_m) < _SHIFTING_M_S * size**0.5) & bool(model.feet)
    return signals.running_max(
        signals.without_flicker(sitting, ticks_in(1), ticks_in(0.5)), ticks_in(0.5)
    )


def planted_feet(model: Model, balls_m: Array, com_m: Array, resting: Array) -> Array:
    """Which feet bear on a floor at height 0, shape (ticks, 2)."""
    heights = (balls_m[..., 2] - model.ball_radii_m)[:, model.pads] / model.size
    speeds = _speeds(balls_m)[:, model.pads]
    still = _still_below_m_s(model, com_m)[:, None, None]
    for foot in range(2):  # captures often have one foot lower than the other
        sole = heights[:, foot].min(axis=1)
        standing = (speeds[:, foot] < still[:, 0]).any(axis=1) & (sole < 1.5 * _PLANTED_BELOW_M)
        heights[:, foot] -= np.median(sole[standing]) if standing.any() else 0
    # In a squat or on all fours a foot may stand on the tips of its toes, its ball in the air.
    lying = np.clip(2 - com_m[:, 2] / (0.25 * model.size), 0, 1)
    tiptoe = signals.running_max(
        resting.any(axis=1) * (1 + lying) + (com_m[:, 2] < _SQUAT_M * model.size), ticks_in(0.2)
    )
    heights -= _TIPTOE_M * np.minimum(tiptoe, 1 + lying)[:, None, None]
    low = heights < np.minimum(heights.min(axis=2, keepdims=True) + 0.03, _PLANTED_BELOW_M)
    planted = (low & (speeds < still)).any(axis=2)

    # A body that is not falling stands on something, even if the capture lets it slide.
    soles = heights.min(axis=2)
    carried = ~planted.any(axis=1) & ~resting.any(axis=1)
    carried &= _vertical_acceleration(com_m) > -0.3 * GRAVITY_M_S2
    slowest = np.where(low, speeds, np.inf).min(axis=2)
    unlikely = speeds.min(axis=2) / still[..., 0] + soles / _PLANTED_BELOW_M
    planted |= (
        carried[:, None]
        & (unlikely == unlikely.min(axis=1)[:, None])
        & (unlikely < 5)
        & (soles < 1.3 * _PLANTED_BELOW_M)
    )

    # A foot lands while it still moves, and pushes off after it has begun to.
    grazing = (soles < _GRAZING_BELOW_M) & (slowest < 2.5 * still[..., 0])
    for foot in range(2):
        steady = signals.without_flicker(planted[:, foot], ticks_in(0.05), ticks_in(0.1))
        for _ in range(ticks_in(0.035)):
            steady |= signals.running_max(steady, 1) & grazing[:, foot]
        steady = signals.without_flicker(steady, ticks_in(0.06), ticks_in(0.12))
        path = balls_m[:, model.pads[foot], :2].mean(axis=1) / model.size
        for start, end in signals.spans(~steady):  # a step that goes neither up nor along is noise
            low = soles[start:end, foot].max() < _PLANTED_BELOW_M
            steady[start:end] = low and rot.length(path[end - 1] - path[start]) < _SHORTEST_STEP_M
        planted[:, foot] = steady
    return planted


def still_balls(model: Model, balls_m: Array, com_m: Array) -> Array:
    """Which balls above the ankles are slow enough to be resting, shape (ticks, balls)."""
    slack = np.where(np.isin(model.ball_bodies, model.extremities), _HANDS_SLACK, 1.5)
    still = _speeds(balls_m) < slack * _still_below_m_s(model, com_m)[:, None]
    still[:, np.isin(model.ball_bodies, model.feet)] = False
    still[:, [np.flatnonzero(model.ball_bodies == shin)[-1] for shin in model.shins]] = False
    return still


def resting_balls(model: Model, balls_m: Array, com_m: Array) -> Array:
    """Which balls other than the soles' rest on a floor at height 0, shape (ticks, balls)."""
    heights = (balls_m[..., 2] - model.ball_radii_m) / model.size
    # The lower the body, the more surely that which is near the floor lies on it.
    lying = np.clip(2 - com_m[:, 2:] / (0.25 * model.size), 0, 1)
    still = still_balls(model, balls_m, com_m)
    resting = still & (heights < 0.04 + 0.05 * lying)
    # A hand that lingers low before or after it is seen to rest is propping all that while.
    for end in np.flatnonzero(model.human & (model.subtree @ model.human == 1)):
        own = np.flatnonzero(model.ball_bodies == end)
        tip = own[0]
        for start, stop in signals.spans(still[:, tip] & (heights[:, tip] < NEAR_FLOOR_M)):
            resting[start:stop, own] = resting[start:stop, own].any()
    steady = [signals.without_flicker(ball, ticks_in(0.08), ticks_in(0.08)) for ball in resting.T]
    return np.array(steady).T


def creature_contacts(model: Model, balls_m: Array, com_m: Array) -> Array:
    """Which of a creature's balls bear on a floor at height 0, shape (ticks, balls)."""
    heights = (balls_m[..., 2] - model.ball_radii_m) / model.size
    still = _speeds(balls_m) < 2 * _still_below_m_s(model, com_m)[:, None]
    stopped = _speeds(balls_m) < _STOPPED_M_S * model.size**0.5
    down = still & (heights < _PLANTED_BELOW_M) & ~np.isin(model.ball_bodies, model.paws)
    down[:, np.append(False, model.in_leg)[model.ball_bodies]] = False
    for paw in model.paws:
        own = model.ball_bodies == paw
        sole = heights[:, own].min(axis=1)
        # Hand-keyed paws are seldom on one level, so each is judged by its own lowest.
        low = sole < min(np.percentile(sole, 15), 2 * _PLANTED_BELOW_M) + _PLANTED_BELOW_M
        planted = low & still[:, own].any(axis=1)
        planted |= (sole < _PAW_FLOATS_M) & stopped[:, own].any(axis=1)
        down[:, own] = signals.without_flicker(planted, ticks_in(0.04), ticks_in(0.06))[:, None]
    return down


def lowest_of_each(model: Model, balls_m: Array, resting: Array) -> Array:
    """Of the resting balls, those that no other of the same body is well below."""
    bottoms_m = balls_m[..., 2] - model.ball_radii_m
    same = model.ball_bodies[:, None] == model.ball_bodies
    lowest_m = np.where(same, bottoms_m[:, None], np.inf).min(axis=2)
    return resting & (bottoms_m < lowest_m + _GRAZING_BELOW_M * model.size)


def _speeds(points_m: Array) -> Array:
    return rot.length(signals.rate_of_change(points_m, TICK_HZ))


def _still_below_m_s(model: Model, com_m: Array) -> Array:
    """Captured feet slip more, the faster the body goes."""
    pace = signals.smooth(_speeds(com_m * (1, 1, 0)), 0.1 * TICK_HZ, keep_slope=False)
    return 0.25 * model.size**0.5 + 0.2 * pace


def _vertical_acceleration(com_m: Array) -> Array:
    height = signals.smooth(com_m @ UP, 0.02 * TICK_HZ)
    return signals.rate_of_change(signals.rate_of_change(height, TICK_HZ), TICK_HZ)


def falling(com_m: Array) -> Array:
    return _vertical_acceleration(com_m) < -0.6 * GRAVITY_M_S2
