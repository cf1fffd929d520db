"""Finds a rig's toe bones, and how much of a take's toe bend their own animation lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.capture.scale import leg_length
from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import Array
from ...physics_core.skeleton import SIDES
from ..rigs.reader import Source

_AHEAD = (0.06, 0.6)
"""How far in front of the ankle a toe's joint can be, in leg lengths."""
_LEVEL_SHARE = 0.25
_AS_LEVEL = 1 - np.cos(np.radians(3))
_FORGIVEN_RAD = np.radians(3)


class Toe(NamedTuple):
    bone: int
    side: int
    foot_body: int
    forward_in_bone: Array
    """Along the sole, while the toe lies flat."""

    def lacking_rad(self, foot_from_bone: Array, needed_rad: Array) -> Array:
        """The further lift about the foot's X axis. Each frame's depends on that frame alone."""
        _, forward, up = (foot_from_bone @ self.forward_in_bone).T
        # Off the ground nothing is needed, and toes may curl down.
        pressed = np.clip(needed_rad / (2 * _FORGIVEN_RAD), 0, 1)
        lack_rad = pressed * (needed_rad - np.arctan2(up, forward))
        share = np.clip(lack_rad / _FORGIVEN_RAD / 2 - 0.5, 0, 1)
        return lack_rad * share * share * (3 - 2 * share)


def find_toes(source: Source, bone_map: BoneMap) -> Iterator[Toe]:
    """Rest poses and tails say little, so a toe counts as flat when its foot is most level."""
    clip = source.fitting_clip
    for side, letter in enumerate(SIDES):
        body = bone_map.bodies.index(f"foot.{letter}")
        foot = bone_map.bones[body]
        foot_from_world = rot.inverse(clip.rotations[:, foot] @ bone_map.bone_from_body[body])
        upright = foot_from_world[:, 2, 2]
        level = upright >= np.quantile(upright, 1 - _LEVEL_SHARE) - _AS_LEVEL
        offsets_m = clip.positions_m[level] - clip.positions_m[level, foot, None]
        ahead_m = rot.dot(foot_from_world[level, None, 1], offsets_m).mean(axis=0)
        for bone in _first_ahead(source, foot, ahead_m / leg_length(clip, source.roles)):
            forward = (foot_from_world[level] @ clip.rotations[level, bone])[:, 1]
            yield Toe(bone, side, body, rot.unit(np.median(forward, axis=0)))


def _first_ahead(source: Source, parent: int, ahead: Array) -> Iterator[int]:
    """The first bone of each branch that is far enough forward, past any metatarsal or heel."""
    for bone in source.skeleton.children(parent):
        if ahead[bone] < _AHEAD[0]:
            yield from _first_ahead(source, bone, ahead)
        elif ahead[bone] < _AHEAD[1]:
            yield bone
