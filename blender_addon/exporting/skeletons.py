"""A character as one plain tree of joints, which any file format can hold.

The tree and its rest pose come from the rig alone, so that every clip gets the same skeleton:
upright at the origin, with the object's scale applied. The object's motion goes into the root.
"""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from ...physics_core.maths.rotations import UP, Array, between, length, unit
from ..animation.pose_sampling import inverted, rotation_part
from .followers import Anchor
from .recordings import Samples

_SAME = 1e-4
"""As a share of the figure's size: two bones that stay this close are one joint."""
_UPRIGHT_COSINE = 0.85
_TOP_JOINT = re.compile(r"(.*:)?(root|hips?|pelvis|reference|bip\d+)", re.IGNORECASE)
"""Blender's FBX importer can make the armature object out of a top joint. It goes back as one."""


@dataclass(frozen=True)
class TreeJoint:
    """A joint of an exported skeleton, in Blender units."""

    name: str
    parent: int
    length: float
    rest: Array
    """Rigid, shape (4, 4)."""
    world_from_joint: Array
    """Shape (samples, 4, 4)."""
    connected: bool = False
    """Whether the rig holds it to its parent's tip."""
    curves: dict[str, Array] = field(default_factory=dict)


class JointTree:
    """An armature, joined by those that follow it. The root is first, and parents come first."""

    def __init__(self, armature: Any, played: Samples, roles: Mapping[str, str]) -> None:
        self.armature, self.roles = armature, roles
        rest_from_object = _upright(armature, played, roles)
        self.joints: list[TreeJoint] = []
        self.rest_from_object = {armature: rest_from_object}
        """Where each armature stands in the rest pose."""
        self.index: dict[tuple[Any, str], int] = {}
        """The joint of each armature's bone."""
        ends = [(*end, 1) for b in armature.data.bones for end in (b.head_local, b.tail_local)]
        self.size = float(length(np.ptp(ends @ rest_from_object[:3].T, axis=0)))

    def add_bones(self, armature: Any, played: Samples, carrying: set[str], above: int) -> None:
        """`carrying` names the bones that something follows. The top bones go under `above`."""
        parent_of = _tree(armature, carrying)
        is_root = _TOP_JOINT.fullmatch(armature.name) and armature.name not in parent_of
        if not self.joints and (is_root or list(parent_of.values()).count(None) > 1):
            name = armature.name if is_root else free_name("Root", parent_of)
            rest, world = refitted(self.rest_from_object[armature], played.world_from_object)
            self.joints.append(TreeJoint(name, -1, self.size / 10, rest, world))
            above = 0
        taken = {joint.name: at for at, joint in enumerate(self.joints)}
        for name in _parents_first(parent_of):
            bone, parent = armature.data.bones[name], parent_of[name]
            placed = self.rest_from_object[armature] @ np.array(bone.matrix_local)
            rest, world = refitted(placed, played.world_from(name))
            if name in taken and self._is_same(self.joints[taken[name]], rest, world):
                self.index[armature, name] = taken[name]
                continue
            self.index[armature, name] = len(self.joints)
            clashing = {*taken, *parent_of} if name in taken else ()
            self.joints.append(
                TreeJoint(
                    free_name(f"{armature.name}_{name}", clashing) if clashing else name,
                    above if parent is None else self.index[armature, parent],
                    bone.length * float(length(placed[:3, 1])),
                    rest,
                    world,
                    bool(bone.use_connect and bone.parent and bone.parent.name == parent),
                )
            )
        for custom, values in played.curves.items():
            # Engines read curves from joints only, so any other goes on the root.
            curves = self.joints[self.index.get((armature, custom.bone), 0)].curves
            curves[free_name(custom.name, curves)] = values

    def add_root(self) -> None:
        """Puts a still one at the origin, above the hips."""
        name, count = (
            free_name("Root", {j.name for j in self.joints}),
            len(self.joints[0].world_from_joint),
        )
        root = TreeJoint(name, -1, self.size / 10, np.eye(4), np.tile(np.eye(4), (count, 1, 1)))
        self.joints = [root, *(replace(joint, parent=joint.parent + 1) for joint in self.joints)]
        self.index = {bone: at + 1 for bone, at in self.index.items()}

    def _is_same(self, joint: TreeJoint, rest: Array, world: Array) -> bool:
        gaps = np.abs([*(joint.world_from_joint - world), joint.rest - rest])
        return bool(gaps[:, :3, :3].max() < _SAME and gaps[:, :3, 3].max() < _SAME * self.size)


def skeletons_of(
    anchors: Mapping[Any, Anchor | None],
    played: Mapping[Any, Samples],
    roles: Mapping[Any, Mapping[str, str]],
) -> dict[Any, JointTree]:
    """The skeleton that each armature is in. `roles` names the bones of those that have a take."""
    skeletons: dict[Any, JointTree] = {}
    for armature in (each for each in anchors if each.type == "ARMATURE" and each.data.bones):
        own = anchor = anchors[armature]
        while anchor and anchor.leader not in skeletons:
            anchor = anchors[anchor.leader]
        if own and anchor:
            skeleton, (leader, bone, _) = skeletons[anchor.leader], anchor
            rest_from_world = (
                skeleton.rest_from_object[leader]
                @ _object_from_rest(leader, bone)
                @ inverted(played[leader].world_from(bone)[0])
            )
            skeleton.rest_from_object[armature] = (
                rest_from_world
                @ played[armature].world_from(own.own_bone)[0]
                @ inverted(_object_from_rest(armature, own.own_bone))
            )
            above = skeleton.index.get((leader, bone), 0)
        else:
            skeleton, above = JointTree(armature, played[armature], roles.get(armature, {})), -1
        carrying = {a.bone for a in anchors.values() if a and a.leader == armature}
        skeleton.add_bones(armature, played[armature], carrying, above)
        skeletons[armature] = skeleton
    return skeletons


def refitted(placed: Array, played: Array) -> tuple[Array, Array]:
    """A frame without its scale, shear and mirroring, and the same motion of that rigid frame."""
    rigid = placed.copy()
    rigid[:3, :3] = rotation_part(placed)
    return rigid, played @ (inverted(placed) @ rigid)


def free_name(wanted: str, taken: Container[str]) -> str:
    names = (wanted if n == 1 else f"{wanted}_{n}" for n in count(1))
    return next(name for name in names if name not in taken)


def _object_from_rest(armature: Any, bone: str) -> Array:
    bones = armature.data.bones
    return np.array(bones[bone].matrix_local) if bone in bones else np.eye(4)


def _upright(armature: Any, played: Samples, roles: Mapping[str, str]) -> Array:
    """The object's scale, then the quarter turn that stands the rest pose up."""
    axes = played.world_from_object[:, :3, :3]
    scale = np.median(np.linalg.norm(axes, axis=1), axis=0)
    up = axes[0, 2] / scale
    ends = [armature.data.bones.get(roles.get(role, "")) for role in ("head", "foot.L", "foot.R")]
    if all(ends):  # The figure says which way is up even if its object starts lying down.
        head, left, right = (np.array(bone.head_local) for bone in ends)
        rise = unit(head - (left + right) / 2)
        up = rise if np.abs(rise).max() > _UPRIGHT_COSINE else up
    axis = np.abs(up).argmax()
    upright = np.eye(4)
    upright[:3, :3] = between(np.eye(3)[axis] * np.sign(up[axis]), UP) * scale
    upright[0] *= -1 if np.linalg.det(axes[0]) < 0 else 1
    return upright


def _parents_first(parent_of: Mapping[str, str | None]) -> Iterator[str]:
    level = [name for name, parent in parent_of.items() if parent is None]
    while level:
        yield from level
        level = [name for name, parent in parent_of.items() if parent in level]


def _tree(armature: Any, carrying: set[str]) -> dict[str, str | None]:
    """Each exported bone's parent. Of a control rig, only what deforms or carries is exported."""
    bones = armature.data.bones
    kept = {bone.name for bone in bones if bone.use_deform}
    if not kept or not any(bone.constraints for bone in armature.pose.bones):
        return {bone.name: bone.parent.name if bone.parent else None for bone in bones}
    kept |= carrying & set(bones.keys())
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
