"""A rig whose deforming bones follow controls, described as plain data.

Its joints are read as a simple skeleton, which is simulated and posed like any other. Links then
say which control brings each joint there.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...physics_core.maths.rotations import IDENTITY, Array
from ..animation.playback import AT_REST
from ..animation.pose_sampling import BoneInfo, Poses, inverted, rotation_part


class Joint(NamedTuple):
    """A bone of the simple skeleton. It has the head of the rig's bone of that name."""

    name: str
    parent: str | None
    turned_by: str
    """The bone whose axes it has."""
    connected: bool = False


@dataclass(frozen=True)
class ControlLink:
    """`control` is keyed so that the bone `watched` follows `joint`."""

    control: str
    watched: str
    joint: str
    joint_from_watched: Array | None
    """None keeps it on each frame as the source has it."""
    turns: bool = True
    places: bool = True
    after_ik: bool = False
    spans_to: ControlLink | None = None
    """If given, the control is scaled along itself until it reaches that link's."""


class Switch(NamedTuple):
    """A property that chooses between IK and FK."""

    in_source: float
    in_take: float


class Hinge(NamedTuple):
    joint: str
    rest: Array
    """It and the chain's end at rest, in the frame of the limb's first joint, shape (2, 3)."""


@dataclass(frozen=True)
class Limb:
    """A chain that an IK solver bends, and what decides the direction of the bend."""

    upper: str
    """Its first joint."""
    tip: tuple[str, Array]
    """A joint, and the chain's end in that joint's frame."""
    root: str
    """The first bone of the solver's chain."""
    upper_from_root: Array
    pole: str | None
    pole_angle_rad: float
    hinge: Hinge | None = None
    """Given where the middle of the chain has no keys, so only `root` and `pole` can aim it."""


@dataclass(frozen=True)
class ControlRig:
    joints: tuple[Joint, ...]
    """Parents before children."""
    roles: dict[str, str]
    links: tuple[ControlLink, ...]
    """Each before those that its control carries."""
    limbs: tuple[Limb, ...]
    switches: dict[str, Switch]
    """By the property's path."""
    solvers: tuple[tuple[str, str], ...]
    """(bone, IK constraint)."""
    parents: dict[str, str | None]
    carriers: dict[str, str | None]
    """What each bone mainly moves with. It only speeds up the solving, so it may be wrong."""
    sampled: frozenset[str]
    """The bones that may be animated, and those that joints and links refer to."""
    owners: dict[str, str]
    """The joint of each deforming bone."""
    always_posed: tuple[str, ...] = ()
    """Joints outside the ragdoll that a switch would leave behind."""
    refusals: dict[str, str] = field(default_factory=dict)
    """Why each of these joints cannot be keyed, which matters only if it is simulated."""
    notices: tuple[str, ...] = ()

    def joint_poses(self, rig: Poses) -> Poses:
        """The simple skeleton's motion, free of the stretch and shear of the rig's bones."""
        column = {info.name: at for at, info in enumerate(rig.bones)}
        index = {joint.name: at for at, joint in enumerate(self.joints)}
        count = len(rig.frames), len(self.joints)
        matrices = rig.object_from_bone[:, [column[joint.name] for joint in self.joints]]
        size = np.cbrt(np.abs(np.linalg.det(matrices[:, 0, :3, :3])))[:, None, None]
        location = np.empty((count[0], count[1] + 1, 3), np.float32)
        location[:, -1] = rig.channels["location"][:, -1]
        bones, axes = [], tuple(map(tuple, IDENTITY))
        for at, joint in enumerate(self.joints):
            turn = rotation_part(rig.object_from_bone[:, column[joint.turned_by]])
            matrices[:, at, :3, :3] = turn * size
            parent = -1 if joint.parent is None else index[joint.parent]
            above = matrices[:, parent] if parent >= 0 else np.eye(4)
            location[:, at] = (inverted(above) @ matrices[:, at])[:, :3, 3]
            bones.append(BoneInfo(joint.name, parent, "QUATERNION", joint.connected, True, axes))
        channels = {
            name: np.broadcast_to(rest, (count[0], count[1] + 1, len(rest)))
            for name, rest in AT_REST.items()
        }
        world, own = rig.world_from_object, rig.parent_from_object
        channels["location"] = location
        return Poses(tuple(bones), rig.frames, world, own, matrices, channels)


def line_of(bone: str | None, above: Mapping[str, str | None]) -> Iterator[str]:
    """The bone and those above it. Constraints can form a cycle, which ends the line."""
    seen = set()
    while bone is not None and bone not in seen:
        seen.add(bone)
        yield bone
        bone = above[bone]


def parents_of(rig: Any) -> dict[str, str | None]:
    return {bone.name: bone.parent.name if bone.parent else None for bone in rig.data.bones}


def carriers_of(rig: Any) -> dict[str, str | None]:
    carriers = parents_of(rig)
    for bone in rig.pose.bones:
        for constraint in reversed(bone.constraints):
            follows = constraint.type == "COPY_TRANSFORMS" and constraint.owner_space == "WORLD"
            sources = [constraint] if follows and constraint.influence == 1 else []
            if constraint.type == "ARMATURE":
                sources = [target for target in constraint.targets if target.weight > 0.5]
            for source in sources:
                if source.target == rig and source.subtarget in carriers:
                    carriers[bone.name] = source.subtarget
    return carriers


def switches_of(rig: Any, in_take: Mapping[str, float]) -> dict[str, Switch]:
    return {path: Switch(rig.path_resolve(path), value) for path, value in in_take.items()}


def rest_offset(rig: Any, origin: str, other: str) -> Array:
    """origin_from_other in the rest pose."""
    bones = rig.data.bones
    return np.array(bones[origin].matrix_local.inverted() @ bones[other].matrix_local)
