"""Seeded random skeletons through fit, simulate and bake, judged by the motion they were given."""

import bpy
import numpy as np
import pytest

from baked import MODES, assert_plays, edit_bones
from poise.blender_addon import properties
from poise.blender_addon.animation import rotation_channels
from poise.blender_addon.animation.fcurves import new_action, write_curves
from poise.blender_addon.animation.playback import alone, play
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import from_vector, length
from poise.physics_core.simulation import simulate
from rigs import BONES, HUMAN, posed
from scenes import played

SAMPLES = 24


def random_proportions(rng):
    """Rows like `HUMAN`, alike on both sides, with each part from 0.6 to 1.5 times its size."""
    factors = {}

    def resized(name, offset):
        part = name.removeprefix("Left").removeprefix("Right")
        return np.multiply(offset, factors.setdefault(part, rng.uniform(0.6, 1.5)))

    return [(name, parent, resized(name, offset)) for name, parent, offset in HUMAN]


def matrices(clip, bone_axes, scale):
    found = np.tile(np.eye(4), (*clip.positions_m.shape[:2], 1, 1))
    found[..., :3, :3], found[..., :3, 3] = clip.rotations @ bone_axes, clip.positions_m * scale
    return found


def random_rig(rows, rng):
    """The swaying figure with any size, heading, rest pose, bone axes and rotation modes."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    properties.register()
    bpy.context.scene.render.fps = 30
    skeleton, clip = posed(rows, SAMPLES)
    _, slumped = posed(rows, 1, lambda name, times_s: rng.uniform(-1, 1, (1, 3)))
    bone_axes, scale = from_vector(rng.normal(0, 2, (len(rows), 3))), 10 ** rng.uniform(-1, 2)
    (rest,), moving = matrices(slumped, bone_axes, scale), matrices(clip, bone_axes, scale)

    armature = bpy.data.objects.new("Random", bpy.data.armatures.new("Random"))
    bpy.context.scene.collection.objects.link(armature)
    armature.scale = (10 ** rng.uniform(-2, 1),) * 3
    armature.rotation_euler.z = rng.uniform(-np.pi, np.pi)

    def add(bones):
        for (name, parent, _), matrix in zip(rows, rest, strict=True):
            bone = bones.new(name)
            bone.tail = (0, scale * 10 ** rng.uniform(-2.5, -0.7), 0)
            bone.matrix, bone.parent = matrix.T.tolist(), bones.get(parent or "")

    edit_bones(armature, add)
    action, frames = new_action("Sway", None, "", armature.name), np.arange(1, SAMPLES + 1)
    changes = moving @ np.linalg.inv(rest)
    for at, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        carried = rest[at] if parent < 0 else changes[:, parent] @ rest[at]
        basis, bone = np.linalg.inv(carried) @ moving[:, at], armature.pose.bones[name]
        bone.rotation_mode = mode = str(rng.choice(MODES))
        channel = rotation_channels.rotation_channel(mode)
        turns = rotation_channels.to_values(
            basis[:, :3, :3], mode, np.array(getattr(bone, channel))
        )
        write_curves(action, bone.path_from_id(channel), name, frames, turns)
        if parent < 0:
            write_curves(action, bone.path_from_id("location"), name, frames, basis[:, :3, 3])
    play(armature, alone(armature, action))
    bpy.context.view_layer.update()
    joints = moving[:, [skeleton.names.index(name) for name in BONES.values()]]
    return armature, (np.array(armature.matrix_world) @ joints)[..., :3, 3]


@pytest.mark.parametrize("seed", range(10))
def test_any_skeleton_is_fitted_followed_and_baked(seed):
    rng = np.random.default_rng(seed)
    armature, wanted = random_rig(random_proportions(rng), rng)
    job = prepare(armature, Settings())
    report = finish(job, take := simulate(job.shot), 0)
    assert report.bones.items() >= BONES.items()
    assert all(0 < body.mass_kg < report.mass_kg / 2 for body in job.shot.ragdoll.bodies)
    assert report.fell_at is None
    assert_plays(armature, job, take)
    gaps = length(played(armature, BONES.values(), job.source.frames)[..., :3, 3] - wanted)
    assert gaps.max() * report.inferred.metres_per_unit < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_how_a_figure_is_rigged_does_not_change_its_body(seed):
    rng = np.random.default_rng(seed)
    rows = random_proportions(rng)
    first, second = (
        prepare(random_rig(rows, rng)[0], Settings(leg_m=0.85)).shot.ragdoll for _ in range(2)
    )
    for one, other in zip(first.bodies, second.bodies, strict=True):
        assert one.mass_kg == pytest.approx(other.mass_kg, rel=0.01), one.name
        assert one.joint_in_parent_m == pytest.approx(other.joint_in_parent_m, abs=0.002), one.name
