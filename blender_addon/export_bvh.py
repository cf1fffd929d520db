"""Writes a character's motion as BVH: Y up, in Blender units, with the object's motion included.

Blender's own exporter leaves out the object's transform, and a connected bone's translation.
"""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

import numpy as np

from ..physics_core.rotations import Array, inverse, length, rotate
from .channels import to_values
from .export_motion import RigMotion
from .sampling import rotation_part

_FILE_FROM_WORLD = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_STILL = 1e-5
"""As a share of the figure's size: a joint that slides less gets no position channels."""


def write_bvh(motion: RigMotion, rate_hz: float, path: Path) -> None:
    rest = motion.world_from_object[0] @ motion.object_from_rest
    heads = rotate(_FILE_FROM_WORLD, rest[:, :3, 3])
    tips = rotate(_FILE_FROM_WORLD, rest[:, :3, 1] * motion.lengths[:, None])
    places = rotate(_FILE_FROM_WORLD, motion.world_from_bone[..., :3, 3])
    turns = rotation_part(motion.world_from_bone) @ inverse(rotation_part(rest))
    turns = _FILE_FROM_WORLD @ turns @ _FILE_FROM_WORLD.T
    # A bone that is scaled to nothing has no rotation to speak of.
    turns[np.linalg.det(turns) < 0.5] = np.eye(3)
    names, parents = list(motion.names), list(motion.parents)
    if parents.count(-1) > 1:  # A file has one root.
        parents = [len(names) if parent < 0 else parent for parent in parents] + [-1]
        names.append("Root")
        heads = np.vstack([heads, motion.world_from_object[0, :3, 3] @ _FILE_FROM_WORLD.T])
        places = np.concatenate([places, np.zeros_like(places[:, :1])], axis=1)
        turns = np.concatenate([turns, np.tile(np.eye(3), (len(turns), 1, 1, 1))], axis=1)
    names, still = _single_words(names), _STILL * length(np.ptp(heads, axis=0))

    lines, columns = ["HIERARCHY"], []
    pending: list[tuple[int | None, str]] = [(parents.index(-1), "")]
    while pending:
        bone, indent = pending.pop()
        if bone is None:
            lines.append(f"{indent}}}")
            continue
        offset, place, turn = np.zeros(3), places[:, bone], turns[:, bone]
        if (parent := parents[bone]) >= 0:
            offset, back = heads[bone] - heads[parent], inverse(turns[:, parent])
            place, turn = rotate(back, place - places[:, parent]), back @ turn
        channels = "3 Zrotation Xrotation Yrotation"
        if parent < 0 or length(place - offset).max() > still:
            channels = f"6 Xposition Yposition Zposition {channels[2:]}"
            columns.append(place)
        columns.append(np.degrees(to_values(turn, "YXZ", np.zeros(3)))[:, [2, 0, 1]])
        block = [f"{'JOINT' if parent >= 0 else 'ROOT'} {names[bone]}", "{"]
        block += [f"\tOFFSET {_numbers(offset)}", f"\tCHANNELS {channels}"]
        children = [child for child, above in enumerate(parents) if above == bone]
        if not children:
            block += ["\tEnd Site", "\t{", f"\t\tOFFSET {_numbers(tips[bone])}", "\t}"]
        lines += (indent + line for line in block)
        pending += [(None, indent), *((child, indent + "\t") for child in reversed(children))]
    lines += ["MOTION", f"Frames: {len(places)}", f"Frame Time: {1 / rate_hz:.9f}"]
    with path.open("w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
        np.savetxt(file, np.hstack(columns), fmt="%.6f")


def _numbers(values: Array) -> str:
    return " ".join(f"{value:.6f}" for value in values)


def _single_words(names: list[str]) -> list[str]:
    words: dict[str, None] = {}
    for name in names:
        stem = re.sub(r"[\s{}]", "_", name)
        options = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
        words[next(word for word in options if word not in words)] = None
    return list(words)
