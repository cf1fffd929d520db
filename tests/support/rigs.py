"""Generated skeletons, motions and files, so that tests need no captured data."""

from pathlib import Path

import numpy as np

from poise.physics_core.maths.rotations import from_vector
from poise.physics_core.skeleton import Clip, Skeleton

# Rows are (name, parent, offset from the parent in metres), for a T-pose that faces -Y.
TRUNK = (
    ("Hips", None, (0, 0, 0)),
    ("Spine", "Hips", (0, 0, 0.1)),
    ("Spine1", "Spine", (0, 0, 0.17)),
    ("Neck", "Spine1", (0, 0, 0.23)),
    ("Head", "Neck", (0, 0, 0.1)),
)
LEFT = (
    ("{}Buttock", "Hips", (0.05, 0, 0)),
    ("{}UpLeg", "{}Buttock", (0.04, 0, -0.05)),
    ("{}Leg", "{}UpLeg", (0, 0, -0.43)),
    ("{}Foot", "{}Leg", (0, 0, -0.42)),
    ("{}ToeBase", "{}Foot", (0, -0.13, -0.06)),
    ("{}Shoulder", "Spine1", (0.03, 0, 0.18)),
    ("{}Arm", "{}Shoulder", (0.16, 0, 0)),
    ("{}ForeArm", "{}Arm", (0.29, 0, 0)),
    ("{}Hand", "{}ForeArm", (0.25, 0, 0)),
    ("{}Finger", "{}Hand", (0.09, 0, 0)),
)
HUMAN = TRUNK + tuple(
    (name.format(side), parent.format(side), (mirror * x, y, z))
    for side, mirror in (("Left", 1), ("Right", -1))
    for name, parent, (x, y, z) in LEFT
)
HIPS_HEIGHT_M = 0.96
_LIMB_BONES = {
    "thigh": "UpLeg",
    "shin": "Leg",
    "foot": "Foot",
    "upper_arm": "Arm",
    "forearm": "ForeArm",
    "hand": "Hand",
}
BONES = {"pelvis": "Hips", "chest": "Spine1", "head": "Head"} | {
    f"{part}.{side[0]}": side + bone
    for side in ("Left", "Right")
    for part, bone in _LIMB_BONES.items()
}


def swaying(name, times_s):
    """A bone's X, Y and Z Euler angles [rad], standing with soft knees and lowered arms."""
    mirror = -1 if name.startswith("Right") else 1
    wave = np.sin(3 * times_s)[:, None]
    still, sway = {
        "Spine": ((0, 0, 0), (0.03, 0, 0.1)),
        "Spine1": ((0, 0, 0), (0.03, 0, 0.1)),
        "Neck": ((0, 0, 0), (0.05, 0, 0)),
        "Head": ((0, 0, 0), (0, 0, 0.2)),
        "Buttock": ((0, 0, 0), (0, 0, 0.04)),
        "UpLeg": ((-0.15, 0, 0), (0, 0, -0.04)),
        "Leg": ((0.3, 0, 0), (0, 0, 0)),
        "Foot": ((-0.15, 0, 0), (0, 0, 0)),
        "Arm": ((0, 1.2 * mirror, 0), (0, 0.1, 0)),
        "ForeArm": ((0, 0, -0.5 * mirror), (0, 0, 0.2)),
        "Finger": ((0, 0.3 * mirror, 0), (0, 0.3, 0)),
    }.get(name.removeprefix("Left").removeprefix("Right"), ((0, 0, 0), (0, 0, 0)))
    return np.add(still, wave * sway)


def posed(rows=HUMAN, samples=40, angles=swaying, rate_hz=30.0):
    """The skeleton of these rows and its clip."""
    names = tuple(row[0] for row in rows)
    parents = tuple(-1 if row[1] is None else names.index(row[1]) for row in rows)
    rotations = np.empty((samples, len(rows), 3, 3))
    positions = np.empty((samples, len(rows), 3))
    for bone, (name, _, offset) in enumerate(rows):
        euler = angles(name, np.arange(samples) / rate_hz)
        x, y, z = (from_vector(euler * axis) for axis in np.eye(3))
        if (parent := parents[bone]) < 0:
            rotations[:, bone], positions[:, bone] = z @ y @ x, (0, 0, HIPS_HEIGHT_M)
        else:
            rotations[:, bone] = rotations[:, parent] @ z @ y @ x
            positions[:, bone] = positions[:, parent] + rotations[:, parent] @ offset
    tails = np.array([row[2] for row in rows], float)  # as importers invent them
    return Skeleton(names, parents, tails), Clip(rate_hz, rotations, positions)


def bvh_text(rows=HUMAN, frames=20, rate_hz=30.0, scale=100.0, t_pose_frames=0, z_up=False):
    """The swaying figure as a BVH file, in centimetres and Y up unless told otherwise."""
    channels = "Zrotation Yrotation Xrotation" if z_up else "Yrotation Zrotation Xrotation"
    columns = []

    def place(x, y, z):
        return np.multiply((x, y, z) if z_up else (x, z, -y), scale)

    def joint(name, parent, offset):
        angles = np.degrees(swaying(name, np.arange(frames) / rate_hz))[:, ::-1]
        angles[:t_pose_frames] = 0
        if parent is None:
            columns.append(np.tile(place(0, 0, HIPS_HEIGHT_M), (frames, 1)))
        columns.append(angles * (1, 1 if z_up else -1, 1))
        children = [joint(*row) for row in rows if row[1] == name]
        end = "End Site\n{{\nOFFSET {} {} {}\n}}".format(*place(*offset) / 2)
        lines = (
            f"{'JOINT' if parent else 'ROOT'} {name}\n{{",
            "OFFSET {} {} {}".format(*place(*offset)),
            f"CHANNELS {'3' if parent else '6 Xposition Yposition Zposition'} {channels}",
            *(children or [end]),
            "}",
        )
        return "\n".join(lines)

    hierarchy = joint(*rows[0])
    motion = "".join(" ".join(f"{x:.5f}" for x in row) + "\n" for row in np.hstack(columns))
    header = f"MOTION\nFrames: {frames}\nFrame Time: {1 / rate_hz:.7f}"
    return f"HIERARCHY\n{hierarchy}\n{header}\n{motion}"


def write_bvh(folder: Path, name="sway.bvh", **options) -> Path:
    path = folder / name
    path.write_text(bvh_text(**options), encoding="utf-8")
    return path
