"""Finds what a bone is attached to from how it moves, which need not be its parent.

Rigs hang feet from a root for the sake of IK, and game rigs carry helpers that mimic a hand.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..maths.rotations import Array, inverse, length, rotate, unit
from ..skeleton import Clip, Skeleton
from .limbs import fork

_AT_THE_TIP, _ALONG_COSINE = 0.15, 0.9
"""How far a limb's end may stray from its place, as a share of the last bone's length."""
_LENGTH_RATIOS = 0.25, 3.0
"""Of that length to the one before it."""
_SLIGHTLY, _SHORTEST_LIMB = 0.01, 0.02
"""The second is a share of the whole rig, and spares a look at each bone of a face."""
_STAYS, _COINCIDES, _NEARNESS = 0.025, 0.05, 0.02
"""The first two are in leg lengths. The last is what distance counts for, beside wander."""


def with_limbs_joined(skeleton: Skeleton, clip: Clip) -> Skeleton:
    """Each foot or hand that stays at the end of a limb hangs from it. The clip's unit is free."""
    clip, parents = clip.glanced(), list(skeleton.parents)
    heads, count = clip.positions_m, len(parents)
    offsets = np.median(length(heads - heads[:, parents]), axis=0)
    has_child = np.isin(np.arange(count), parents)
    is_long = offsets > _SHORTEST_LIMB * np.ptp(heads[0], axis=0).max()
    for tip in np.flatnonzero(is_long & ~has_child & np.greater_equal(parents, 0)).tolist():
        seen = _seen_from(clip, tip)
        places = np.median(seen, axis=0)
        far, wander = length(places), np.median(length(seen - places), axis=0)
        low, high = np.multiply(_LENGTH_RATIOS, offsets[tip])
        near = (low < far) & (far < high) & (wander < _AT_THE_TIP * far)
        near &= unit(places) @ unit(skeleton.tail_in_bone_m[tip]) > _ALONG_COSINE
        for end in sorted(np.flatnonzero(near).tolist(), key=lambda bone: wander[bone]):
            if _is_loose_end(replace(skeleton, parents=tuple(parents)), clip, end, tip):
                parents[end] = tip
                break
    return replace(skeleton, parents=tuple(parents))


def _is_loose_end(skeleton: Skeleton, clip: Clip, end: int, tip: int) -> bool:
    """Whether it hangs, alone or by controls, from something that the whole limb hangs from."""
    hub, line = fork(skeleton, end, tip), [tip, *skeleton.ancestors(tip), -1]
    way = [end, *skeleton.ancestors(end), -1]
    if hub == end or line.index(hub) < 3 or way.index(hub) > 3:
        return False
    parent, heads = skeleton.parents[end], clip.positions_m
    long = np.median(length(heads[:, end] - heads[:, tip]))
    if parent < 0 or np.median(length(heads[:, end] - heads[:, parent])) > 3 * long:
        return True
    seen = _seen_from(clip, parent)[:, end]
    lowest = heads[:, [end, *line[: line.index(hub)]], 2].min()
    is_on_the_floor = heads[:, parent, 2].max() < lowest + _SLIGHTLY * long
    return bool(_wander(seen) > _AT_THE_TIP * long or is_on_the_floor)


def leaders(
    parents: Sequence[int], clip: Clip, bodies: Collection[int], pelvis: int, leg: float
) -> dict[int, int]:
    """The bones that stay with a body which does not carry them, each with that body's bone.

    The clip is in the armature's own space, and `leg` is in its unit.
    """
    clip, rig = clip.glanced(), Skeleton((), tuple(parents), np.zeros(0))
    listed, roots = list(bodies), rig.ancestors(pelvis)
    seen = np.stack([_seen_from(clip, body) for body in listed], axis=2) / leg
    wanders, fars = _wander(seen), length(seen.mean(axis=0))
    carriers = {above for body in listed for above in rig.ancestors(body)}
    found = {}
    for bone, parent in enumerate(parents):
        if bone in listed or bone in roots:
            continue
        offsets = clip.positions_m[:, bone]
        if parent >= 0:
            offsets = rotate(
                inverse(clip.rotations[:, parent]), offsets - clip.positions_m[:, parent]
            )
        loose = _wander(offsets) / leg
        adrift = set(listed).isdisjoint(rig.ancestors(bone))
        best = int((wanders[bone] + _NEARNESS * fars[bone]).argmin())
        wander, far = wanders[bone, best], fars[bone, best]
        moves_with_it = loose > 3 * wander + _STAYS * (0.1 if adrift else 1)
        stays = wander < _STAYS and (moves_with_it or (adrift and far < _COINCIDES))
        if stays or (adrift and bone in carriers):
            found[bone] = listed[best]
    return found


def _seen_from(clip: Clip, bone: int) -> Array:
    """Every bone's head in this one's frame, shape (samples, bones, 3)."""
    return (clip.positions_m - clip.positions_m[:, bone, None]) @ clip.rotations[:, bone]


def _wander(paths: Array) -> Array:
    """The furthest that each gets from its mean."""
    return length(paths - paths.mean(axis=0)).max(axis=0)
