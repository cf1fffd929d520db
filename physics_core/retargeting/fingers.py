"""Finds a hand's digits by their shape, and pairs them with another hand's."""

from collections.abc import Iterator

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..skeleton import Clip, Skeleton

_SHORTEST, _LEAST_OWN = 0.5, 0.3
"""Of the longest digit: a digit's whole length, and the part that it shares with no other."""
_PHALANGES = 3


def digits_of(skeleton: Skeleton, pose: Clip, hand: int) -> list[list[int]]:
    """The thumb, then the fingers beside it, each from its knuckle. Stubs do not count."""
    at_m, found = pose.positions_m[0], list[list[int]]()

    def spans_m(path: list[int]) -> Array:
        return rot.length(at_m[path] - at_m[[skeleton.parents[bone] for bone in path]])

    lines = ([bone, *skeleton.ancestors(bone)] for bone in skeleton.descendants(hand))
    paths = [line[: line.index(hand)][::-1] for line in lines]
    paths.sort(key=lambda path: -spans_m(path).sum())
    for path in paths:
        own = [bone for bone in path if all(bone not in other for other in found)]
        longest_m = spans_m(paths[0]).sum()
        is_long = spans_m(path).sum() > _SHORTEST * longest_m
        if len(own) > 1 and is_long and spans_m(own).sum() > _LEAST_OWN * longest_m:
            found.append(path)
    if len(found) < 3:
        return []
    thumb = next((p for p in found if "thumb" in skeleton.names[p[-1]].lower()), found[-1])
    # The palm is a finger's longest bone, whether or not the rig splits it.
    fingers = [
        path[min(int(spans_m(path).argmax()), len(path) - 2) :] for path in found if path != thumb
    ]
    fingers.sort(key=lambda finger: rot.length(at_m[finger[0]] - at_m[thumb[-1]]))
    return [[bone for bone in thumb if all(bone not in p for p in found if p != thumb)], *fingers]


def palm_axes(pose: Clip, hand: int, digits: list[list[int]]) -> Array:
    """bone_from_body, with Z from the knuckles to the wrist and Y toward the thumb's side."""
    knuckles_m = pose.positions_m[0, [finger[0] for finger in digits[1:]]]
    back = pose.positions_m[0, hand] - knuckles_m.mean(axis=0)
    right = rot.cross(knuckles_m[0] - knuckles_m[-1], back)
    return pose.rotations[0, hand].T @ rot.frame(back, right)


def paired(own: list[list[int]], other: list[list[int]]) -> Iterator[tuple[list[int], list[int]]]:
    """Each digit with the one that it is to copy. The two hands need not have as many."""
    if own and other:
        yield own[0], other[0]
        ranks = np.linspace(1, len(other) - 1, len(own) - 1).round().astype(int)
        yield from zip(own[1:], (other[rank] for rank in ranks), strict=True)


def phalanx_axes(pose: Clip, hand: int, palm: Array, digit: list[int]) -> Iterator[Array]:
    """bone_from_body of each, with Z back along it, so that a curled rest pose does not count."""
    world_from_palm, at_m = pose.rotations[0, hand] @ palm, pose.positions_m[0, digit]
    backs = at_m[:-1] - at_m[1:]
    for bone, back in zip(digit[:_PHALANGES], [*backs, backs[-1]], strict=False):
        yield pose.rotations[0, bone].T @ rot.between(world_from_palm[:, 2], back) @ world_from_palm
