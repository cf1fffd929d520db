"""Writes a skeleton's motion as BVH: Y up and, as the format has no unit, in Blender units.

Readers disagree about position channels: Blender's replace a joint's offset, and three.js adds
them to it. So only a joint with no offset gets them.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array, inverse, length, rotate
from ..animation.fcurves import curves_for, keys_of
from ..animation.pose_sampling import rotation_part
from ..animation.rotation_channels import to_values
from .skeletons import JointTree, free_name

_FILE_FROM_WORLD = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_STILL = 5e-5
"""As a share of the figure's size: a joint that slides less gets no position channels."""


class _Joint(NamedTuple):
    name: str
    offset: Array
    places: Array | None
    turns: Array
    tip: Array
    children: list[_Joint]


def write_bvh(skeleton: JointTree, rate_hz: float, path: Path) -> None:
    lines, columns = ["HIERARCHY"], []
    pending: list[tuple[_Joint | None, str]] = [(_hierarchy(skeleton), "")]
    while pending:
        node, indent = pending.pop()
        if node is None:
            lines.append(f"{indent}}}")
            continue
        channels = "3 Zrotation Xrotation Yrotation"
        if node.places is not None:
            channels = f"6 Xposition Yposition Zposition {channels[2:]}"
            columns.append(node.places)
        columns.append(np.degrees(to_values(node.turns, "YXZ", np.zeros(3)))[:, [2, 0, 1]])
        block = [f"{'JOINT' if indent else 'ROOT'} {node.name}", "{"]
        block += [f"\tOFFSET {_numbers(node.offset)}", f"\tCHANNELS {channels}"]
        if not node.children:
            block += ["\tEnd Site", "\t{", f"\t\tOFFSET {_numbers(node.tip)}", "\t}"]
        lines += (indent + line for line in block)
        pending += [(None, indent), *((child, indent + "\t") for child in reversed(node.children))]
    lines += ["MOTION", f"Frames: {len(columns[0])}", f"Frame Time: {1 / rate_hz:.9f}"]
    with path.open("w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
        np.savetxt(file, np.hstack(columns), fmt="%.6f")


def _hierarchy(skeleton: JointTree) -> _Joint:
    joints = skeleton.joints
    rests = np.array([joint.rest for joint in joints])
    world = np.array([joint.world_from_joint for joint in joints])
    heads = rotate(_FILE_FROM_WORLD, rests[:, :3, 3])
    places = rotate(_FILE_FROM_WORLD, world[..., :3, 3])
    turns = rotation_part(world) @ inverse(rests[:, None, :3, :3])
    turns = _FILE_FROM_WORLD @ turns @ _FILE_FROM_WORLD.T
    # A bone that is scaled to nothing has no rotation to speak of.
    turns[np.linalg.det(turns) < 0.5] = np.eye(3)

    names: list[str] = []
    for joint in joints:
        names.append(free_name(re.sub(r"[\s{}]", "_", joint.name), names))
    nodes: list[_Joint] = []
    travelling, sliding, zero = _travelling(skeleton), _keyed_to_slide(skeleton), np.zeros(3)
    for at, joint in enumerate(joints):
        name, tip = names[at], _FILE_FROM_WORLD @ rests[at, :3, 1] * joint.length
        if (parent := joint.parent) < 0:
            nodes.append(_Joint(name, zero, places[at], turns[at], tip, []))
            continue
        offset, back = heads[at] - heads[parent], inverse(turns[parent])
        place, turn = rotate(back, places[at] - places[parent]), back @ turns[at]
        top = node = _Joint(name, offset, None, turn, tip, [])
        if at in travelling:
            top = node = node._replace(offset=zero, places=place)
        elif at in sliding or length(place - offset).max() > _STILL * skeleton.size:
            # It keeps its place in the rest pose, and a joint above it does the sliding.
            names.append(free_name(f"{name}_slide", names))
            unturned = np.broadcast_to(np.eye(3), turn.shape)
            top = _Joint(names[-1], zero, place - offset, unturned, tip, [node])
        nodes[parent].children.append(top)
        nodes.append(node)
    return nodes[0]


def _travelling(skeleton: JointTree) -> set[int]:
    """The hips and the joints above them, which have position channels in every clip."""
    at, found = skeleton.index.get((skeleton.armature, skeleton.roles.get("pelvis", "")), 0), set()
    while at >= 0:
        found.add(at)
        at = skeleton.joints[at].parent
    return found


def _keyed_to_slide(skeleton: JointTree) -> set[int]:
    """The joints that any action in the file moves, so that all its clips get one hierarchy."""
    armature, found = skeleton.armature, set()
    least = _STILL * skeleton.size / length(skeleton.rest_from_object[armature][:3, 0])
    joints = {
        armature.pose.bones[name].path_from_id("location"): at
        for (owner, name), at in skeleton.index.items()
        if owner == armature and not skeleton.joints[at].connected
    }
    for action in bpy.data.actions:
        for curve in curves_for(armature, action):
            if curve.data_path in joints and np.abs(keys_of(curve)[:, 1]).max(initial=0) > least:
                found.add(joints[curve.data_path])
    return found


def _numbers(values: Array) -> str:
    return " ".join(f"{value:.6f}" for value in values)
