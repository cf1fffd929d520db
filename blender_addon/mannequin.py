"""A skinned mannequin that plays the motion-capture clips in PyBullet's data package."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path

import bpy
import numpy as np

from ..physics_core import rotations
from ..physics_core.errors import InputError
from ..physics_core.rotations import IDENTITY, Array
from .curves import new_action, write_curves
from .figure import Mount, add_figure
from .playback import alone, play

_HIP_HEIGHT_M = 0.897
_ANKLE_HEIGHT_M = 0.065

# Rows are (bone, role, parent, head, tail) in metres from between the hips, facing -Y.
# The limbs have the lengths of the humanoid that the clips were made for.
_TRUNK = (
    ("Hips", "pelvis", None, (0, 0, 0), (0, 0, 0.1)),
    ("Spine", None, "Hips", (0, 0, 0.1), (0, 0, 0.236)),
    ("Spine1", "chest", "Spine", (0, 0, 0.236), (0, 0.01, 0.52)),
    ("Neck", None, "Spine1", (0, 0.01, 0.52), (0, 0, 0.6)),
    ("Head", "head", "Neck", (0, 0, 0.6), (0, 0, 0.79)),
)
_LEFT = (
    ("{}UpLeg", "thigh", "Hips", (0.085, 0, 0), (0.085, 0, -0.422)),
    ("{}Leg", "shin", "{}UpLeg", (0.085, 0, -0.422), (0.085, 0, -0.832)),
    ("{}Foot", "foot", "{}Leg", (0.085, 0, -0.832), (0.085, -0.125, -0.88)),
    ("{}ToeBase", None, "{}Foot", (0.085, -0.125, -0.88), (0.085, -0.18, -0.88)),
    ("{}Shoulder", None, "Spine1", (0.03, 0.01, 0.48), (0.19, 0.024, 0.47)),
    ("{}Arm", "upper_arm", "{}Shoulder", (0.19, 0.024, 0.47), (0.19, 0.024, 0.195)),
    ("{}ForeArm", "forearm", "{}Arm", (0.19, 0.024, 0.195), (0.19, 0.024, -0.05)),
    ("{}Hand", "hand", "{}ForeArm", (0.19, 0.024, -0.05), (0.19, 0.024, -0.22)),
)
_ARMATURE_FROM_BODY = np.diag([-1.0, -1.0, 1.0])

_LIMB_COLUMNS = (("UpLeg", 4), ("Leg", 1), ("Foot", 4), ("Arm", 4), ("ForeArm", 1))
_COLUMNS = (
    *((bone, 4) for bone in ("Hips", "Spine1", "Neck")),
    *((side + bone, width) for side in ("Right", "Left") for bone, width in _LIMB_COLUMNS),
)
"""After its duration and position, a clip's row has a quaternion or a hinge angle per joint."""
_ARMATURE_FROM_CLIP = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def add_mannequin(name: str = "Mannequin") -> bpy.types.Object:
    """Adds a 1.7 m figure standing on Z = 0, and returns its armature, active and selected."""
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    armature.select_set(True)
    roles = {}
    bpy.ops.object.mode_set(mode="EDIT")
    for side, rows, mirror in (("", _TRUNK, 1), ("Left", _LEFT, 1), ("Right", _LEFT, -1)):
        for bone_name, role, parent, *ends in rows:
            bone = armature.data.edit_bones.new(bone_name.format(side))
            bone.head, bone.tail = np.multiply(ends, (mirror, 1, 1)) + _HIP_HEIGHT_M * rotations.UP
            if parent:
                bone.parent = armature.data.edit_bones[parent.format(side)]
            if role:
                roles[f"{role}.{side[0]}" if side else role] = bone.name
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.data.display_type = "STICK"
    mounts = {
        role: Mount(bone, _bone_from_armature(armature, bone) @ _ARMATURE_FROM_BODY)
        for role, bone in roles.items()
    }
    bpy.context.scene.collection.objects.link(add_figure(armature, mounts, _ANKLE_HEIGHT_M))
    return armature


def animate(armature: bpy.types.Object, clip: str = "walk", cycles: int = 1) -> bpy.types.Action:
    """Keys a clip from frame 1, repeated with its travel. The scene gets its rate and range."""
    rate_hz, travel_m, turns = _read_clip(clip)
    cycle, sample = np.divmod(np.arange(cycles * (len(travel_m) - 1) + 1), len(travel_m) - 1)
    stride_m = (travel_m[-1] - travel_m[0]) * (1, 1, 0)
    # The clips plant the ankles 57 mm above their floor.
    lift_m = (_ANKLE_HEIGHT_M - 0.057 - _HIP_HEIGHT_M) * rotations.UP
    offsets_m = travel_m[sample] + cycle[:, None] * stride_m + lift_m

    action = new_action(clip.capitalize(), None, "", armature.name)
    frames = np.arange(len(sample)) + 1
    locations = offsets_m @ _bone_from_armature(armature, "Hips").T
    write_curves(action, 'pose.bones["Hips"].location', "Hips", frames, locations)
    for bone, turn in turns.items():
        bone_from_armature = _bone_from_armature(armature, bone)
        local = bone_from_armature @ turn[sample] @ bone_from_armature.T
        wxyz = np.roll(rotations.to_quaternion(local), 1, axis=-1)
        flips = np.where(np.sum(wxyz[1:] * wxyz[:-1], axis=-1) < 0, -1, 1)
        wxyz[1:] *= np.cumprod(flips)[:, None]
        write_curves(action, f'pose.bones["{bone}"].rotation_quaternion', bone, frames, wxyz)
    play(armature, alone(armature, action))
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = round(rate_hz), 1.0
    scene.frame_start, scene.frame_end = 1, len(sample)
    scene.frame_set(1)
    return action


def _read_clip(clip: str) -> tuple[float, Array, dict[str, Array]]:
    """The rate [Hz], the hips' positions [m], and each bone's turn from rest in armature axes."""
    package = find_spec("pybullet_data")
    if package is None or package.origin is None:
        raise InputError("PyBullet's clips are missing; install the full pybullet package.")
    path = Path(package.origin).parent / "data" / "motions" / f"humanoid3d_{clip}.txt"
    if not path.is_file():
        raise InputError(f'PyBullet has no clip "{clip}"; use one such as walk, run or punch.')
    motion = json.loads(path.read_text(encoding="utf-8"))
    rows = np.array(motion["Frames"])
    turns, column = {}, 4
    for bone, width in _COLUMNS:
        values = rows[:, column : column + width]
        column += width
        if width == 1:
            turn = rotations.from_vector(values * IDENTITY[2])
        else:
            turn = rotations.from_quaternion(rotations.unit(np.roll(values, -1, axis=-1)))
        if motion["Loop"] == "wrap":
            # A cycle's last pose is not quite its first; spread the difference over the cycle.
            gap = rotations.to_vector(turn[0] @ turn[-1].T)
            turn = rotations.from_vector(np.linspace(0 * gap, gap, len(turn))) @ turn
        turns[bone] = _ARMATURE_FROM_CLIP @ turn @ _ARMATURE_FROM_CLIP.T
    return 1 / rows[0, 0], rows[:, 1:4] @ _ARMATURE_FROM_CLIP.T, turns


def _bone_from_armature(armature: bpy.types.Object, bone: str) -> Array:
    return np.array(armature.data.bones[bone].matrix_local)[:3, :3].T
