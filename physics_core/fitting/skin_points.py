"""Gathers the part of a skin that moves with one body."""

from __future__ import annotations

import numpy as np

from ..bone_map import BoneMap
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..skeleton import Clip, Skeleton, Skin


def skin_points(
    skeleton: Skeleton, clip: Clip, bone_map: BoneMap, skin: Skin | None, body: int
) -> Array:
    """The vertices of the body's bone, and of the unsimulated bones that hang from it."""
    points, own = [np.empty((0, 3))], bone_map.bones[body]
    if skin is None:
        return points[0]
    body_from_world = rot.inverse(clip.rotations[:, own] @ bone_map.bone_from_body[body])
    for bone in np.unique(skin.bones).tolist():
        chain = (bone, *skeleton.ancestors(bone))
        if next((link for link in chain if link in bone_map.bones), None) != own:
            continue
        turn = rot.nearest((body_from_world @ clip.rotations[:, bone]).sum(axis=0))
        offsets = clip.positions_m[:, bone] - clip.positions_m[:, own]
        shift = rot.rotate(body_from_world, offsets).mean(axis=0)
        points.append(skin.points_in_bone_m[skin.bones == bone] @ turn.T + shift)
    return np.concatenate(points)
