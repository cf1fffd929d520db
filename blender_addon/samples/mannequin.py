"""A skinned mannequin, and actions for it."""

import bpy
import numpy as np

from ...physics_core.maths import rotations
from ...physics_core.maths.rotations import Array
from ..animation.fcurves import new_action, write_curves
from ..animation.playback import AT_REST, alone, play
from ..animation.rotation_channels import to_values
from ..preview.mannequin_mesh import Mount, add_figure
from ..scene.meshes import read_vertices
from .motions import ANKLE_HEIGHT_M, HIP_HEIGHT_M, Performance, captured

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
            bone.head, bone.tail = np.multiply(ends, (mirror, 1, 1)) + HIP_HEIGHT_M * rotations.UP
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
    figure = add_figure(armature, mounts, ANKLE_HEIGHT_M)
    for side in ("Left", "Right"):
        _skin_toes(figure, armature.data.bones[f"{side}ToeBase"])
    bpy.context.scene.collection.objects.link(figure)
    return armature


def animate(armature: bpy.types.Object, clip: str = "walk", cycles: int = 1) -> bpy.types.Action:
    """Performs one of PyBullet's clips, repeated with its travel."""
    return perform(armature, captured(clip, cycles))


def perform(armature: bpy.types.Object, motion: Performance) -> bpy.types.Action:
    """Plays a motion from frame 1. The scene gets its rate and range."""
    action = action_for(armature, motion)
    play(armature, alone(armature, action))
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = round(motion.rate_hz), 1.0
    scene.frame_start, scene.frame_end = 1, len(motion.hips_m)
    scene.frame_set(1)
    return action


def action_for(armature: bpy.types.Object, motion: Performance) -> bpy.types.Action:
    """A new action, with a key on every frame from 1."""
    action = new_action(motion.name, None, "", armature.name)
    frames = np.arange(len(motion.hips_m)) + 1
    offsets_m = motion.hips_m - HIP_HEIGHT_M * rotations.UP
    locations = offsets_m @ _bone_from_armature(armature, "Hips").T
    write_curves(action, 'pose.bones["Hips"].location', "Hips", frames, locations)
    for bone, turn in motion.turns.items():
        bone_from_armature = _bone_from_armature(armature, bone)
        local = bone_from_armature @ turn @ bone_from_armature.T
        wxyz = to_values(local, "QUATERNION", np.array(AT_REST["rotation_quaternion"]))
        write_curves(action, f'pose.bones["{bone}"].rotation_quaternion', bone, frames, wxyz)
    return action


def _skin_toes(figure: bpy.types.Object, toe: bpy.types.Bone) -> None:
    """Gives the toe bone the part of its foot that is in front of it."""
    foot, vertices = figure.vertex_groups[toe.parent.name], figure.data.vertices
    ahead = np.flatnonzero(read_vertices(figure.data)[:, 1] < toe.head_local.y).tolist()
    front = [index for index in ahead if vertices[index].groups[0].group == foot.index]
    foot.remove(front)
    figure.vertex_groups.new(name=toe.name).add(front, 1.0, "REPLACE")


def _bone_from_armature(armature: bpy.types.Object, bone: str) -> Array:
    return np.array(armature.data.bones[bone].matrix_local)[:3, :3].T
