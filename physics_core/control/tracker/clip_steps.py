"""Keeps the capture point over the feet while on the clip: by the ankles, and by its own steps."""

from __future__ import annotations

import math

from ...maths import plane
from ...maths.signals import ease
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S
from .gait import Feeling, Foot, Gait
from .step_adjustment import follow_clip_steps

CAPTURE_GAIN = 2.5
"""Centre of pressure per capture-point error. Above 1, the error shrinks."""
_WAIT_FOR_CLIP_S = 0.25
"""When the clip is to step sooner than this, its step is used rather than a new one."""
_OUTSIDE_M, _OFF_CENTRE_M = 0.01, 0.07
_CATCHING_UP, _HURRYING = 0.1, 0.3
_WAITING_PACE, _ABSORBING_PACE = 0.4, 0.1
_PACE_FOLLOWING = 0.27
_TWIST_RATE = 12.0
_TWIST_RAD_M = 1.5


def plan_steps(gait: Gait, footfalls: Footfalls, feeling: Feeling, time_s: float) -> complex:
    """Updates the feet. Returns the centre of pressure to aim for, less the reference's."""
    keep_time(gait, footfalls, time_s)
    lift_and_land(gait, footfalls, feeling, time_s)
    stance = follow_clip_steps(gait, footfalls, feeling, time_s)
    gait.wanted_pace *= math.exp(feeling.haste)
    if gait.absorbing:
        gait.pace = gait.wanted_pace = _ABSORBING_PACE
    if gait.shaken and sum(feeling.touching) == 1 and gait.stood_s > 0:
        gait.wanted_pace = min(gait.wanted_pace, _WAITING_PACE)  # for a late foot to land
    if gait.shaken or gait.landings_s:
        gait.twist = ease(gait.twist, crossover_twist_rad(gait, footfalls), _TWIST_RATE, TICK_S)
    return stance.pressure_m + CAPTURE_GAIN * (feeling.capture_error_m - stance.capture_m)


def may_step(gait: Gait, footfalls: Footfalls) -> bool:
    """Whether there is room for a step that the clip does not have."""
    tick = gait.tick
    ready = gait.stood_s > 0 and not gait.absorbing
    return ready and footfalls.on_feet[tick] and footfalls.both_down_s(tick) > _WAIT_FOR_CLIP_S


def has_lost_its_feet(gait: Gait, footfalls: Footfalls, feeling: Feeling) -> bool:
    """Whether the ankles would need a centre of pressure that is outside the soles."""
    needed_m = footfalls.pressure[gait.tick] + feeling.capture_error_m
    outside_m = abs(needed_m - plane.nearest_in_hull(needed_m, feeling.support_m))
    off_m = abs(feeling.capture_error_m - gait.base_m(footfalls))
    return outside_m > _OUTSIDE_M * footfalls.size and off_m > _OFF_CENTRE_M * footfalls.size


def keep_time(gait: Gait, footfalls: Footfalls, time_s: float) -> None:
    """Wants the pace that brings the clock back to the source's."""
    behind_s, most = time_s - gait.clock * TICK_S, _HURRYING if gait.is_homing else _CATCHING_UP
    gait.due, gait.wanted_pace = time_s / TICK_S, 1 + min(max(behind_s, -most), most)
    # A hurried clip that cannot go on past its end slows in time not to run out.
    ticks_left = max(footfalls.end - time_s / TICK_S, 1.0)
    gait.wanted_pace = min(
        gait.wanted_pace, max(1.1 * (footfalls.last - gait.clock) / ticks_left, 0.7)
    )


def advance_clock(gait: Gait, footfalls: Footfalls) -> None:
    wanted = gait.wanted_pace
    if abs(wanted - 1) + abs(gait.pace - 1) > 1e-6:
        gait.pace += _PACE_FOLLOWING * (wanted - gait.pace)
    latest = float(footfalls.last)
    if gait.step is not None:  # the clip's own next step waits for this one
        latest = min(latest, gait.tick + footfalls.both_down_s(gait.tick) / TICK_S - 0.01)
    gait.clock = min(gait.clock + gait.pace, latest)


def lift_and_land(gait: Gait, footfalls: Footfalls, feeling: Feeling, time_s: float) -> None:
    step = gait.step
    if step is not None and step.elapsed_s >= step.duration_s + 0.1 * (
        not feeling.touching[step.side]
    ):
        gait.landings_s += (time_s,)
        gait.step, gait.last_side = None, step.side
    for side, foot in enumerate(gait.feet):
        if not footfalls.planted[side][gait.tick] or (gait.step and gait.step.side == side):
            if not foot.swinging:
                gait.feet[side] = foot._replace(swinging=True, left_m=gait.sole_m(footfalls, side))
            continue
        moved = abs(foot.offset_m - gait.feet[1 - side].offset_m) > 0.1 * footfalls.size
        if foot.swinging and moved and gait.shaken and time_s not in gait.landings_s:
            gait.landings_s += (time_s,)
        # A planted foot is where it is: pulling it to where it should be would only skid it.
        offset = feeling.sole_errors_m[side]
        if not feeling.touching[side]:  # it may be out of reach, so it gives way where it lags
            offset = foot.offset_m + 0.4 * (offset - foot.offset_m)
        gait.feet[side] = Foot(offset_m=offset, landing_m=offset)
    gait.stood_s = 0.0 if any(foot.swinging for foot in gait.feet) else gait.stood_s + TICK_S


def crossover_twist_rad(gait: Gait, footfalls: Footfalls) -> float:
    """The hips turn into a crossover, so that the thighs can pass."""
    tick = then = gait.tick
    for side, foot in enumerate(gait.feet):
        if foot.swinging and gait.step is None:
            then = max(then, min(footfalls.land[side][tick], footfalls.last))
    to_local = 1 / (footfalls.right[tick] * footfalls.size)
    in_clip = (footfalls.sole[1][then] - footfalls.sole[0][then]) * to_local
    apart = in_clip + (gait.feet[1].landing_m - gait.feet[0].landing_m) * to_local
    crossed_m = max(min(in_clip.real, 0.1) - apart.real, 0)
    return min(_TWIST_RAD_M * crossed_m, 0.7) * math.tanh(apart.imag / 0.15)
