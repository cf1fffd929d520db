"""Bends retargeted limbs so that planted feet stay planted, and hands meet where they met."""

import numpy as np

from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..skeleton import LIMB_PARTS, SIDES, Clip
from .anatomy import Anatomy
from .marionette import Marionette

# Lengths and speeds are an adult's.
_BEARING_M, _DOWN_M, _STILL_M_S = 0.01, 0.03, 0.3
_HIPS_M = 0.45, 0.85
"""Their heights in a squat and in a stand."""
_STRAIGHTEST, _SINKING_S = 0.75, 0.08
"""A knee may straighten to this share of its bend before the hips sink."""
_PALM_M, _MEETING_M, _PROPPING_M = 0.07, (0.15, 0.35), (0.12, 0.3)
"""A hand keeps all of its contact within the first of two distances, and none beyond the second."""
_FULL_REACH = 0.97


def keep_feet(puppet: Marionette, source: Anatomy, target: Anatomy, clip: Clip) -> None:
    """Places the hips too. Travel is scaled by the legs."""
    scale, rate_hz = target.size / source.size, clip.rate_hz
    hips_m, wanted_m = scale * source.hips_m(clip), scale * source.pads_m(clip)
    # Standing, the hips are higher by the ankle's difference; on the floor, by the seat's.
    standing_m = target.ankle_height_m - scale * source.ankle_height_m
    sitting_m = max(target.seat_m - scale * source.seat_m, 0)
    over_m = (hips_m[:, 2] - wanted_m[..., 2].min(axis=(1, 2))) / target.size
    puppet.hips_m = hips_m + np.outer(np.interp(over_m, _HIPS_M, (sitting_m, standing_m)), UP)
    pose, goals_m, lacking_m = puppet.posed(), [], np.zeros(len(hips_m))
    soles_m = target.pads_m(pose)
    for index, side in enumerate(SIDES):
        (hip, _, ankle), own = (_limb(each, LIMB_PARTS[:3], side) for each in (source, target))
        hip_m, sole_m = pose.positions_m[:, own[0]], soles_m[:, index]
        goal_m = hip_m + scale * (clip.positions_m[:, ankle] - clip.positions_m[:, hip])
        sole_m = sole_m + (goal_m - pose.positions_m[:, own[2]])[:, None]
        shift_m, planted = _footing(sole_m, wanted_m[:, index], rate_hz, target.size)
        goals_m.append(goal_m + shift_m)
        leg = puppet.limb(pose, own, target.turned(pose, own[0])[..., 0])
        room_m = leg.headroom_m(goals_m[-1] - hip_m, _STRAIGHTEST * leg.bend_rad)
        lacking_m = np.maximum(lacking_m, np.where(planted, -room_m, 0))
    blur = _SINKING_S * rate_hz
    lacking_m = signals.smooth(signals.running_max(lacking_m, round(blur)), blur, keep_slope=False)
    puppet.hips_m -= lacking_m[:, None] * UP
    pose = puppet.posed()
    for side, goal_m in zip(SIDES, goals_m, strict=True):
        own = _limb(target, LIMB_PARTS[:3], side)
        puppet.reach(pose, own, target.turned(pose, own[0])[..., 0], goal_m)


def _footing(sole_m: Array, wanted_m: Array, rate_hz: float, size: float) -> tuple[Array, Array]:
    """The shift that has a sole lift and slip as the wanted one does, and when that is planted."""
    heights_m = wanted_m[..., 2]
    lowest_m = heights_m.min(axis=1)
    bearing = np.exp((lowest_m[:, None] - heights_m) / (_BEARING_M * size))
    bearing /= bearing.sum(axis=1, keepdims=True)
    slips_m = np.einsum(
        "tp,tpa->ta", bearing[1:] + bearing[:-1], np.diff(sole_m - wanted_m, axis=0)
    )
    slipped_m = np.concatenate([np.zeros((1, 3)), slips_m.cumsum(axis=0) / 2])
    speeds = rot.length(signals.rate_of_change(wanted_m, rate_hz)).min(axis=1)
    planted = (speeds < _STILL_M_S * size) | (
        lowest_m < np.percentile(lowest_m, 10) + _DOWN_M * size
    )
    shift_m = np.zeros_like(slipped_m)
    for start, end in signals.spans(planted):
        shift_m[start:end] = slipped_m[start:end].mean(axis=0) - slipped_m[start:end]
    shift_m = signals.bridged(shift_m, planted, rate_hz)
    shift_m[:, 2] = lowest_m - sole_m[..., 2].min(axis=1)
    return shift_m, planted


def keep_hands(puppet: Marionette, source: Anatomy, target: Anatomy, clip: Clip) -> None:
    """Hands that are near each other, or near the floor, stay as near."""
    if not all(f"hand.{side}" in each.roles for side in SIDES for each in (source, target)):
        return
    pose, scale = puppet.posed(), target.size / source.size
    arms = [_limb(target, LIMB_PARTS[3:], side) for side in SIDES]
    acted_m, palms_m = _palms_m(source, clip), _palms_m(target, pose)
    floor_m = np.percentile(source.pads_m(clip)[..., 2].min(axis=(1, 2)), 10)
    apart_m = acted_m[:, 1] - acted_m[:, 0]
    meeting = _nearness(rot.length(apart_m) / source.size, _MEETING_M)[:, None, None]
    propping = _nearness((acted_m[..., 2] - floor_m) / source.size, _PROPPING_M)
    if not (meeting.any() or propping.any()):
        return
    goals_m = palms_m + (propping * (scale * acted_m - palms_m)[..., 2])[..., None] * UP
    met_m = goals_m.mean(axis=1, keepdims=True) + scale * apart_m[:, None] * [[-0.5], [0.5]]
    joints_m = pose.positions_m[:, arms]
    longest_m = _FULL_REACH * rot.length(np.diff(joints_m, axis=2)).sum(axis=2)
    to_wrists_m = joints_m[:, :, 2] - palms_m
    for _ in range(4):  # Short arms on a broad chest meet nearer to it.
        reaching_m = met_m + to_wrists_m - joints_m[:, :, 0]
        met_m += (rot.capped(reaching_m, longest_m) - reaching_m).sum(axis=1, keepdims=True)
    goals_m += meeting * (met_m - goals_m)
    for side, arm in enumerate(arms):
        hinge = -target.turned(pose, arm[0])[..., 0]
        puppet.reach(pose, arm, hinge, (goals_m + to_wrists_m)[:, side])


def _palms_m(figure: Anatomy, clip: Clip) -> Array:
    hands = [figure.roles[f"hand.{side}"] for side in SIDES]
    backs = np.stack([figure.turned(clip, hand)[..., 2] for hand in hands], axis=1)
    return clip.positions_m[:, hands] - _PALM_M * figure.size * backs


def _nearness(distances_m: Array, within_m: tuple[float, float]) -> Array:
    near: Array = signals.smoothstep((within_m[1] - distances_m) / (within_m[1] - within_m[0]))
    return near


def _limb(figure: Anatomy, parts: tuple[str, ...], side: str) -> list[int]:
    return [figure.roles[f"{part}.{side}"] for part in parts]
