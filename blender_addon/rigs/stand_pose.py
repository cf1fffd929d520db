"""Finds where a clip comes nearest to standing at ease, and moves a clip to another start."""

import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.capture.scale import leg_length
from ...physics_core.maths import plane, signals
from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import UP, Array
from ...physics_core.skeleton import SIDES, Clip, Roles

_UPRIGHT = 0.75
_HIPS_UP_LEGS = 0.6
"""A seated figure's hips are about half a leg above its ankles."""
_TALL_UPRIGHT, _TALL_HIPS_UP_LEGS = 0.98, 0.9
_FLAT_RAD = 0.15
_NEARBY_S = 1.0
_SAME_FLOOR_LEGS = 0.1


def pair_m(clip: Clip, roles: Roles, part: str) -> Array:
    """The left and the right joint, shape (samples, 2, 3)."""
    return clip.positions_m[:, [roles[f"{part}.{side}"] for side in SIDES]]


def stands(clip: Clip, roles: Roles) -> Array:
    """Whether the trunk is upright and the legs are under it, per sample."""
    upright, hips_up = _posture(clip, roles)
    return (upright > _UPRIGHT) & (hips_up > _HIPS_UP_LEGS)


def on_its_feet(clip: Clip, roles: Roles) -> Clip:
    """The clip without the samples on which it is down, unless that leaves no motion."""
    up = stands(clip, roles)
    if up.all() or up.sum() < 2:
        return clip
    return Clip(clip.rate_hz, clip.rotations[up], clip.positions_m[up])


def is_at_ease(clip: Clip, roles: Roles, bone_map: BoneMap, sample: int) -> bool:
    """Whether it stands tall, with both feet flat on one floor."""
    upright, hips_up = (measure[sample] for measure in _posture(clip, roles))
    flat = _unplanted(clip, roles, bone_map)[sample].max() < _FLAT_RAD
    return bool(flat and upright > _TALL_UPRIGHT and hips_up > _TALL_HIPS_UP_LEGS)


def calmest_sample(clip: Clip, roles: Roles, bone_map: BoneMap) -> int:
    """The most upright, still and flat-footed one, with its arms low."""
    leg_m, bodies = leg_length(clip, roles), bone_map.to_bodies(clip)
    upright, hips_up = _posture(clip, roles)
    speeds = rot.length(signals.rate_of_change(bodies.positions_m, clip.rate_hz)).mean(axis=1)
    arms = rot.unit(pair_m(clip, roles, "upper_arm") - pair_m(clip, roles, "forearm"))
    costs = 4 * (1 - upright) + 2 * (1 - hips_up) + 0.1 * speeds / leg_m
    costs += 0.3 * (1 - arms[..., 2]).mean(axis=1) + _unplanted(clip, roles, bone_map).mean(axis=1)
    return int(np.where(stands(clip, roles), costs, costs + 100).argmin())


def flattest_samples(clip: Clip, roles: Roles, bone_map: BoneMap) -> list[int]:
    """The sample on which each foot lies flattest on the floor."""
    return [int(sample) for sample in _unplanted(clip, roles, bone_map).argmin(axis=0)]


def rise_m(clip: Clip, roles: Roles, sample: int, start: int) -> float:
    """How much higher the floor is at `start` than at `sample`; 0 unless it is another floor."""
    floors_m = _lowest_nearby_m(clip, roles)
    rise = float(floors_m[start] - floors_m[sample])
    return rise if abs(rise) > _SAME_FLOOR_LEGS * leg_length(clip, roles) else 0.0


def rightward(clip: Clip, roles: Roles, parts: tuple[str, ...] = ("thigh", "upper_arm")) -> complex:
    """The first sample's right-hand direction: the mean of hips and shoulders, which twist."""
    lines = (rot.unit(np.diff(pair_m(clip, roles, part)[0], axis=0)) for part in parts)
    return complex(plane.flat(sum(lines, np.zeros(3)))[0]) / len(parts)


def moved(clip: Clip, roles: Roles, hips: complex, right: complex, up_m: float) -> Clip:
    """The clip, turned and shifted so that it starts with its hips here and this way round."""
    turn = rot.from_vector(np.angle(right * rightward(clip, roles, ("thigh",)).conjugate()) * UP)
    pivot_m = pair_m(clip, roles, "thigh")[0].mean(axis=0) * (1 - UP)
    positions_m = (clip.positions_m - pivot_m) @ turn.T + (hips.real, hips.imag, up_m)
    return Clip(clip.rate_hz, turn @ clip.rotations, positions_m)


def _posture(clip: Clip, roles: Roles) -> tuple[Array, Array]:
    """The cosine of the trunk's lean, and the hips' height above the ankles in leg lengths."""
    shoulders, hips, ankles = (
        pair_m(clip, roles, part).mean(axis=1) for part in ("upper_arm", "thigh", "foot")
    )
    return rot.unit(shoulders - hips)[:, 2], (hips - ankles)[:, 2] / leg_length(clip, roles)


def _lowest_nearby_m(clip: Clip, roles: Roles) -> Array:
    lower_ankle_m = pair_m(clip, roles, "foot")[..., 2].min(axis=1)
    return -signals.running_max(-lower_ankle_m, round(_NEARBY_S * clip.rate_hz))


def _unplanted(clip: Clip, roles: Roles, bone_map: BoneMap) -> Array:
    """How unplanted each foot is, per sample: tilt [rad] plus 5 × height in leg lengths."""
    feet = [bone_map.bodies.index(f"foot.{side}") for side in SIDES]
    level = bone_map.to_bodies(clip).rotations[:, feet, 2, 2]
    heights_m = pair_m(clip, roles, "foot")[..., 2] - _lowest_nearby_m(clip, roles)[:, None]
    return np.arccos(np.clip(level, -1, 1)) + 5 * heights_m / leg_length(clip, roles)
