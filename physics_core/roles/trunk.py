"""Finds the pelvis, the chest and the head, once the limbs are known."""

import numpy as np

from ..maths.rotations import Array, inverse, length, unit
from ..skeleton import Clip, Roles, Skeleton
from .by_name import is_named
from .limbs import fork

_NECK_HEIGHT = 0.95
"""A bone that starts this far up from the hips to the shoulders is a neck."""
_CROWN_HEIGHT = 1.55
"""And one that starts this far up is above the skull's joint."""


def trunk_roles(skeleton: Skeleton, clip: Clip, limbs: Roles) -> Roles:
    """The bones of "pelvis", "chest" and "head", as far as they can be found."""
    thighs, arms = ([limbs[f"{part}.L"], limbs[f"{part}.R"]] for part in ("thigh", "upper_arm"))
    hips, shoulders = (clip.positions_m[:, pair].mean(axis=1) for pair in (thighs, arms))
    trunk = shoulders - hips
    offsets = clip.positions_m - hips[:, None]
    heights = np.median(np.sum(offsets * unit(trunk)[:, None], axis=-1), axis=0)
    heights /= max(np.median(length(trunk)), 1e-12)

    pelvis = _pelvis(skeleton, fork(skeleton, *thighs), np.median(length(offsets), axis=0), heights)
    chest = fork(skeleton, *arms)
    while chest >= 0 and skeleton.parents[chest] not in (pelvis, -1):
        if not is_named(skeleton, chest, "neck") and heights[chest] < _NECK_HEIGHT:
            break
        chest = skeleton.parents[chest]
    head = _head(skeleton, clip, chest, limbs, heights) if chest >= 0 else -1
    found = {"pelvis": pelvis, "chest": chest, "head": head}
    return {role: bone for role, bone in found.items() if bone >= 0}


def _pelvis(skeleton: Skeleton, legs_fork: int, distances: Array, heights: Array) -> int:
    """The legs' fork, or its parent where thighs hang from the lowest spine bone (a Biped)."""
    if legs_fork < 0 or is_named(skeleton, legs_fork, "pelvis"):
        return legs_fork
    parent = skeleton.parents[legs_fork]
    if parent < 0:
        return legs_fork
    nearer = heights[legs_fork] > 0.15 and distances[parent] < distances[legs_fork] / 2
    return parent if nearer or is_named(skeleton, parent, "pelvis") else legs_fork


def _head(skeleton: Skeleton, clip: Clip, chest: int, limbs: Roles, heights: Array) -> int:
    roots = {bone for role, bone in limbs.items() if role.startswith(("thigh", "upper_arm"))}
    carriers = {bone for root in roots for bone in skeleton.ancestors(root)}
    lines = {bone: [bone, *skeleton.ancestors(bone)] for bone in range(len(skeleton.names))}
    free = [
        bone
        for bone, line in lines.items()
        if chest in line[1:] and bone not in carriers and roots.isdisjoint(line)
    ]
    named = [bone for bone in free if is_named(skeleton, bone, "head")]
    if named or not free:
        return named[0] if named else -1

    top = max(free, key=lambda bone: heights[bone])
    neck = [bone for bone in reversed(lines[top]) if bone in free]
    for bone in neck:
        if len(skeleton.children(bone)) > 1:  # eyes, jaw or hair
            return bone
    marker = len(neck) > 1 and _is_end_marker(clip, neck, heights[top])
    return neck[-2] if marker else neck[-1]


def _is_end_marker(clip: Clip, neck: list[int], height: float) -> bool:
    """Whether the chain's last bone only marks the top of the skull."""
    rotations = clip.rotations[:, neck]
    local = inverse(rotations[:, :-1]) @ rotations[:, 1:]
    *below_turn, turns = np.ptp(local, axis=0).max(axis=(2, 1)) > 1e-3
    return not turns and (height > _CROWN_HEIGHT or any(below_turn))
