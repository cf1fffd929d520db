"""What a character plays, as a plain tree of bones that any file format can hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..physics_core.rotations import Array
from .playback import playing_now
from .sampling import sample, staged


@dataclass(frozen=True)
class RigMotion:
    """In Blender units, with every constraint and layer applied. Parents come before children."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    lengths: Array
    object_from_rest: Array
    """Shape (bones, 4, 4)."""
    world_from_object: Array
    """Shape (frames, 4, 4)."""
    world_from_bone: Array
    """Shape (frames, bones, 4, 4)."""


def rig_motion(armature: Any, frames: Sequence[int]) -> RigMotion:
    with staged(armature, playing_now(armature)) as stage:
        poses = sample(stage, frames)
    parent_of = _tree(armature)

    def depth(name: str | None) -> int:
        return 0 if name is None else 1 + depth(parent_of[name])

    names = sorted(parent_of, key=depth)
    bones = [armature.data.bones[name] for name in names]
    sampled = {info.name: at for at, info in enumerate(poses.bones)}
    index = {None: -1} | {name: at for at, name in enumerate(names)}
    return RigMotion(
        tuple(names),
        tuple(index[parent_of[name]] for name in names),
        np.array([bone.length for bone in bones]),
        np.array([bone.matrix_local for bone in bones]),
        poses.world_from_object,
        poses.world_from_object[:, None] @ poses.object_from_bone[:, [sampled[n] for n in names]],
    )


def _tree(armature: Any) -> dict[str, str | None]:
    """Each exported bone's parent. Of a control rig, only what deforms or carries is exported."""
    bones = armature.data.bones
    kept = {bone.name for bone in bones if bone.use_deform}
    if not kept or not any(bone.constraints for bone in armature.pose.bones):
        return {bone.name: bone.parent.name if bone.parent else None for bone in bones}
    kept |= {child.parent_bone for child in armature.children if child.parent_bone in bones}
    tops = {above.name for name in kept for above in bones[name].parent_recursive[-1:]} - kept
    kept |= tops
    parent_of: dict[str, str | None] = {}

    def descends(name: str | None, ancestor: str) -> bool:
        while name not in (None, ancestor):
            name = parent_of.get(name or "")
        return name is not None

    for bone in (bone for bone in bones if bone.name in kept):
        # Rigify hangs a limb's deforming bones from the original of the one that they belong under.
        above = (n for b in bone.parent_recursive for n in (b.name, b.name.replace("ORG-", "DEF-")))
        fitting = (name for name in above if name in kept and not descends(name, bone.name))
        parent_of[bone.name] = next(fitting, None)
    unused = tops - set(parent_of.values())
    return {name: parent for name, parent in parent_of.items() if name not in unused}
