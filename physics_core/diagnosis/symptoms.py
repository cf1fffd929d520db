"""Finds buzzing, sagging and toppling in a take's motion, and names the cause and the remedy.

The settings only word the remedy, and excuse what the director asked for: a limb keyed limp, a
hand that is pinned, a fall after a hit.
"""

import math

import numpy as np

from ..directing import REGIONS, regions_of
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import Array
from ..maths.swing_twist import swing_twist
from ..shot import MuscleStyle, Shot, Take
from ..skeleton import Clip
from .falls import explain_falls, stiffer
from .findings import Finding, Remedy, spoken

_SMOOTHING_S = 0.02
"""The simulation follows a source that is smoothed this much, so its noise is no error."""
_BUZZ_RAD = math.radians(3)
_BUZZ_SWINGS = 6
_SLOWEST_SWING_S = 0.35
_SAG_RAD = math.radians(10)
_SAG_S = 0.7
_SHAKEN_S = 1.5
"""For this long after a hit or a recovery step, the character leaves the pose on purpose."""
_FALLING_S = 0.4
_DOWN_M = 0.15
_WEAK = 0.9


def diagnose(shot: Shot, take: Take, scene: Shot | None = None) -> tuple[Finding, ...]:
    """One character's faults. `scene` is the first character's shot, if this is another."""
    if not shot.kind.has_muscles:
        return ()
    # A walker has no source for a joint to stray from, and a policy strays on purpose.
    if not shot.kind.copies_clip:
        return *_unsupported(take), *explain_falls(shot, take)
    errors_rad, judged = _joint_errors_rad(shot, take), _judged(shot, take, scene or shot)
    past_rad = _past_limits_rad(shot)
    stopped = signals.running_max(past_rad > 0, round(_FALLING_S * shot.clip.rate_hz))
    found = (
        _stopped(shot, past_rad * judged),
        _buzzing(shot, errors_rad, judged),
        _sagging(shot, errors_rad, judged & ~stopped & ~_disturbed(shot, take)[:, None]),
    )
    return *filter(None, found), *_unsupported(take), *explain_falls(shot, take)


def _unsupported(take: Take) -> list[Finding]:
    """The first time that the clip stands on nothing."""
    return [
        Finding(
            "scene",
            hazard.time_s,
            f"From {{0}} the clip stands up to {hazard.amount * 100:.0f} cm above the floor, on "
            "nothing, so the take plays on the floor; put scenery under its feet.",
            remedies=(Remedy("platform"),),
        )
        for hazard in take.hazards
        if hazard.kind == "unsupported"
    ][:1]


def _past_limits_rad(shot: Shot) -> Array:
    """How far the source takes each joint beyond its limits, shape (samples, joints)."""
    past_rad = []
    for child, body in enumerate(shot.ragdoll.bodies[1:], 1):
        angles_rad = _angles_rad(shot, child)
        past_rad.append(rot.length(angles_rad - angles_rad.clip(body.lower_rad, body.upper_rad)))
    return np.transpose(past_rad)


def _angles_rad(shot: Shot, child: int) -> Array:
    turns, body = shot.clip.rotations, shot.ragdoll.bodies[child]
    world_from_neutral = turns[:, body.parent] @ rot.from_vector(np.array(body.neutral_rad))
    return swing_twist(rot.inverse(world_from_neutral) @ turns[:, child])


def _stopped(shot: Shot, past_rad: Array) -> Finding | None:
    """The joint that the source takes furthest past its limits."""
    joint = int(past_rad.max(axis=0).argmax())
    if (most_rad := past_rad[:, joint].max()) < _SAG_RAD:
        return None
    body, angles_rad = shot.ragdoll.bodies[joint + 1], _angles_rad(shot, joint + 1)
    lower_rad = np.minimum(angles_rad.min(axis=0), body.lower_rad)
    limits_rad = np.column_stack([lower_rad, np.maximum(angles_rad.max(axis=0), body.upper_rad)])
    return Finding(
        "limit",
        int(np.argmax(past_rad[:, joint] > 0)) / shot.clip.rate_hz,
        f"The {spoken(shot.ragdoll.names[joint + 1])} stops at its limit from {{0}}, up to "
        f"{math.degrees(most_rad):.0f}° short of the source; widen its limits by that much under "
        "Setup > Ragdoll.",
        remedies=(Remedy("limits", tuple(limits_rad.ravel().tolist()), body.name),),
    )


def _joint_errors_rad(shot: Shot, take: Take) -> Array:
    """Each joint's turn from source to take, in its parent, shape (samples, joints, 3)."""
    # Joint by joint, because the temporaries of them all would be a long bake's peak of memory.
    pairs = [[body.parent, child] for child, body in enumerate(shot.ragdoll.bodies)][1:]
    return np.stack([_joint_error_rad(shot.clip, take, pair) for pair in pairs], axis=1)


def _joint_error_rad(clip: Clip, take: Take, parent_and_child: list[int]) -> Array:
    sigma = _SMOOTHING_S * clip.rate_hz
    source = signals.smooth_rotations(clip.rotations[:, parent_and_child], sigma)
    if take.source_times_s is not None:
        at = np.clip(take.source_times_s * clip.rate_hz, 0, len(source) - 1)
        before = np.minimum(at.astype(int), len(source) - 2)
        steps = rot.to_vector(source[before + 1] @ rot.inverse(source[before]))
        source = rot.from_vector(steps * (at - before)[:, None, None]) @ source[before]
    played = take.clip.rotations[:, parent_and_child]
    wanted, got = (rot.inverse(pair[:, 0]) @ pair[:, 1] for pair in (source, played))
    return signals.smooth(rot.to_vector(got @ rot.inverse(wanted)), sigma / 2)


def _judged(shot: Shot, take: Take, scene: Shot) -> Array:
    """Per sample and joint, whether its muscle alone was meant to hold the source's pose."""
    times_s = shot.clip.times_s
    named = regions_of(shot.ragdoll)[1:]
    regions = [REGIONS.index(region) for region in named]
    legs = np.array([region.startswith("leg") for region in named])
    excused = np.tile(
        [body.strength < _WEAK for body in shot.ragdoll.bodies[1:]], (len(times_s), 1)
    )
    if shot.keys.strength is not None:
        weak = np.broadcast_to(shot.keys.strength, (len(times_s), len(REGIONS))) < _WEAK
        excused |= signals.running_max(weak, round(_SHAKEN_S * shot.clip.rate_hz))[:, regions]
    for pin in shot.pins:
        held = np.broadcast_to(pin.held, times_s.shape).astype(bool)
        excused |= signals.running_max(held, round(_SHAKEN_S * shot.clip.rate_hz))[:, None]
    # With its hands or trunk on the ground, the ground decides their pose.
    heights_m = take.clip.positions_m[:, 1:, 2]
    down = heights_m[:, ~legs].min(axis=1) < heights_m.min(axis=1) + _DOWN_M * shot.ragdoll.size
    excused |= signals.running_max(down, round(_FALLING_S * shot.clip.rate_hz))[:, None]
    if take.fell_at_s is not None:
        excused[times_s > take.fell_at_s - _FALLING_S] = True
    if scene.span:
        excused[times_s > scene.span.end_s - scene.span.blend_s] = True
    if shot.kind.balances:  # Its legs answer to balance and to the ground
        excused[:, legs] = True
    return ~excused


def _disturbed(shot: Shot, take: Take) -> Array:
    """Per sample, whether it is staggering, or something presses on it above the hips."""
    times_s = shot.clip.times_s
    # Firm muscles that leave the pose in a struggle for balance do so on purpose.
    struggling = take.source_times_s is not None and shot.muscles.stiffness >= MuscleStyle.stiffness
    disturbed = np.full(len(times_s), struggling)
    events = [(s, s) for s in (*take.hits_s, *take.recovery_steps_s)]
    for start_s, end_s in (*events, *((p.start_s, p.start_s + p.duration_s) for p in shot.pushes)):
        disturbed |= (times_s > start_s - _FALLING_S) & (times_s < end_s + _SHAKEN_S)
    if trace := take.trace:
        knees_m = take.clip.positions_m[:, shot.ragdoll.pair("shin") or [0], 2].max(axis=1)
        high = trace.contacts_m[:, 2] > knees_m[trace.contact_samples]
        disturbed[trace.contact_samples[high]] = True
    return disturbed


def _buzzing(shot: Shot, errors_rad: Array, judged: Array) -> Finding | None:
    """The joint that swings about its target most often in a row."""
    rate_hz, best = shot.clip.rate_hz, (0, 0, 0, 0)
    for joint in range(errors_rad.shape[1]):
        for start, end in signals.spans(judged[:, joint]):
            error = errors_rad[start:end, joint]
            axis = np.linalg.eigh((error - error.mean(axis=0)).T @ error)[1][:, -1]
            turns = start + _turning_points(error @ axis, _BUZZ_RAD)
            for first, last in signals.spans(np.diff(turns) < _SLOWEST_SWING_S * rate_hz):
                best = max(best, (last - first, joint, int(turns[first]), int(turns[last])))
    swings, joint, start, end = best
    # A critically damped joint cannot ring, so then it is being swung, as an arm is for balance.
    if swings < _BUZZ_SWINGS or shot.muscles.damping_ratio >= 1:
        return None
    return Finding(
        "buzzing",
        start / rate_hz,
        f"The {spoken(shot.ragdoll.names[joint + 1])} buzzes from {{0}}, swinging {swings} times "
        f"at {swings / 2 / (end - start) * rate_hz:.1f} Hz: the muscles have too little damping; "
        "raise Damping to 1.",
        remedies=(Remedy("damping", (1.0,)),),
    )


def _turning_points(signal: Array, least: float) -> Array:
    """The samples on which it turns round, having come and then going at least this far."""
    turns, low, high, rising = [], 0, 0, None
    values = signal.tolist()
    for at, value in enumerate(values):
        low, high = (at if value < values[low] else low), (at if value > values[high] else high)
        if rising is not True and value - values[low] > least:
            turns += [low] * (rising is False)
            rising, high = True, at
        elif rising is not False and values[high] - value > least:
            turns += [high] * (rising is True)
            rising, low = False, at
    return np.array(turns, int)


def _sagging(shot: Shot, errors_rad: Array, judged: Array) -> Finding | None:
    """The joint that stays furthest from its target, for long enough that it is no mere lag."""
    rate_hz, sizes_rad = shot.clip.rate_hz, rot.length(errors_rad)
    sags = [
        (float(rot.length(errors_rad[start:end, joint].mean(axis=0))), joint, start)
        for joint in range(errors_rad.shape[1])
        for start, end in signals.spans(judged[:, joint] & (sizes_rad[:, joint] > _SAG_RAD))
        if end - start >= _SAG_S * rate_hz
    ]
    angle_rad, joint, start = max(sags, default=(0.0, 0, 0))
    if angle_rad < _SAG_RAD:
        return None
    remedy = stiffer(shot)
    return Finding(
        "sagging",
        start / rate_hz,
        f"The {spoken(shot.ragdoll.names[joint + 1])} sags {math.degrees(angle_rad):.0f}° from the "
        f"source from {{0}}: the muscles have too little stiffness; raise Stiffness to "
        f"{remedy.values[0]:g}.",
        remedies=(remedy,),
    )
