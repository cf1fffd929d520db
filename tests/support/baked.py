"""Bakes made-up takes onto rigs, and checks that they play."""

import bpy
import numpy as np

from poise.blender_addon.animation import rotation_channels
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.animation.pose_sampling import rotation_part
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import from_vector, rotate
from poise.physics_core.shot import AssistUse, Take
from poise.physics_core.skeleton import Clip
from scenes import played

FRAMES = np.arange(1, 21)
RANGE = Settings(frames=(1, 20))
MODES = ("QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def take_of(clip):
    """A take with physics off."""
    planted = np.ones((len(clip.positions_m), 2), bool)
    return Take(clip, AssistUse(0, 0, 0, 0), 0, None, (), 0, planted, (0, 0, 0), 0)


def tumbling(job):
    """A jointed motion far from the source's: it spins twice while every body turns its own way."""
    clip, bodies = job.shot.clip, job.shot.ragdoll.bodies
    share = np.linspace(0, 1, len(clip.positions_m))[:, None, None]
    own = from_vector(np.random.default_rng(1).normal(0, 0.4, (len(bodies), 3)) * (1 + share))
    rotations = from_vector(share * (0, 0, 4 * np.pi)) @ own @ clip.rotations
    positions = clip.positions_m + share * (0.5, -0.2, -0.3)
    for index, body in list(enumerate(bodies))[1:]:
        offset = rotate(rotations[:, body.parent], np.array(body.joint_in_parent_m))
        positions[:, index] = positions[:, body.parent] + offset
    return take_of(Clip(clip.rate_hz, rotations, positions))


def assert_plays(armature, job, take):
    names = [job.source.skeleton.names[bone] for bone in job.bone_map.bones]
    world, wanted = played(armature, names, job.source.frames), job.bone_map.to_bones(take.clip)
    np.testing.assert_allclose(rotation_part(world), wanted.rotations, atol=1e-3)
    placed = np.char.startswith(job.bone_map.bodies, [["pelvis"], ["thigh"], ["shin"], ["foot"]])
    gaps_m = world[..., :3, 3] * job.source.metres_per_unit - wanted.positions_m
    assert np.abs(gaps_m[:, placed.any(axis=0)]).max() < 1e-3


def edit_bones(armature, edit):
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    edit(armature.data.edit_bones)
    bpy.ops.object.mode_set(mode="OBJECT")


def key_travel(armature, path):
    travel = np.outer(FRAMES, (2, 0, 0))
    write_curves(armature.animation_data.action, path, "Travel", FRAMES, travel)


def root_motion_on_a_bone(armature):
    def add_root(bones):
        root = bones.new("Root")
        root.head, root.tail = (0, 0, -96), (0, 20, -96)
        bones["Hips"].parent = root

    edit_bones(armature, add_root)
    key_travel(armature, 'pose.bones["Root"].location')


def every_rotation_mode(armature):
    for index, bone in enumerate(armature.pose.bones):
        mode, turns = MODES[index % len(MODES)], []
        for frame in FRAMES:
            bpy.context.scene.frame_set(frame)
            turns.append(np.array(bone.matrix_basis)[:3, :3])
        bone.rotation_mode, name = mode, rotation_channels.rotation_channel(mode)
        values = rotation_channels.to_values(np.array(turns), mode, np.array(getattr(bone, name)))
        write_curves(armature.animation_data.action, bone.path_from_id(name), "", FRAMES, values)
