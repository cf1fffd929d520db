"""Rigs and scenes of the kinds that break such tools, each taken through a whole bake."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import poise
from baked import (
    FRAMES,
    RANGE,
    assert_plays,
    edit_bones,
    every_rotation_mode,
    key_travel,
    root_motion_on_a_bone,
    tumbling,
)
from poise.blender_addon.animation import rotation_channels
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.rigs.validation import LyingDownError
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import length
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from rigs import BONES, HIPS_HEIGHT_M, HUMAN
from scenes import curves, keys, open_rig, played

HEIGHT_M = 1.7
NUDGED = Settings(assist=0, pushes=(Push(0.1, "chest", (0, 60, 0), 0.2),))


def baked(armature, settings=NUDGED):
    """The report, and the main joints as Blender plays them, in its units."""
    job = prepare(armature, replace(settings, settle=False))
    report = finish(job, take := simulate(job.shot), 0)
    assert_plays(armature, job, take)
    return report, played(armature, BONES.values(), job.source.frames)[..., :3, 3]


@pytest.fixture(scope="module")
def plain_m(tmp_path_factory):
    """The nudged bake of the figure in metres, with nothing odd about it."""
    return baked(open_rig(tmp_path_factory.mktemp("plain"), scale=1))[1]


def test_a_bake_plays_without_the_add_on(walker, tmp_path):
    report, joints = baked(walker, Settings())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    poise.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
        armature, frames = bpy.data.objects[report.armature], (1, report.frame_end)
        assert not hasattr(armature, "poise")
        replayed = played(armature, BONES.values(), frames)[..., :3, 3]
    finally:
        poise.register()
    np.testing.assert_allclose(replayed, joints, atol=1e-5)


@pytest.mark.parametrize("rate_hz", [24, 29.97, 60, 120])
def test_one_motion_gives_one_result_at_any_rate(tmp_path, plain_m, rate_hz):
    _, joints_m = baked(open_rig(tmp_path, scale=1, rate_hz=rate_hz, frames=round(0.7 * rate_hz)))
    times_s = np.arange(len(joints_m)) / rate_hz
    columns = joints_m.reshape(len(joints_m), -1).T
    resampled = [np.interp(np.arange(len(plain_m)) / 30, times_s, column) for column in columns]
    np.testing.assert_allclose(np.transpose(resampled).reshape(plain_m.shape), plain_m, atol=0.005)


@pytest.mark.parametrize(
    ("units_tall", "object_scale", "turn_rad"),
    [(4, 1, 0), (25, 1, 0), (390, 1, 0), (170, 0.01, 0), (1.7, 100, 0), (1.7, 1, np.pi / 2)],
)
def test_size_is_inferred_and_the_bake_is_in_the_rig_s_units(
    tmp_path, plain_m, units_tall, object_scale, turn_rad
):
    armature = open_rig(tmp_path, scale=units_tall / HEIGHT_M, z_up=bool(turn_rad))
    armature.scale, armature.rotation_euler.x = (object_scale,) * 3, -turn_rad
    report, joints = baked(armature)
    metres_per_unit = HEIGHT_M / units_tall / object_scale
    assert report.inferred.metres_per_unit == pytest.approx(metres_per_unit, rel=1e-3)
    np.testing.assert_allclose(joints * metres_per_unit, plain_m, atol=0.002)


def test_a_given_size_changes_the_body_but_not_the_units(tmp_path):
    armature = open_rig(tmp_path)
    source = played(armature, BONES.values(), RANGE.frames)[..., :3, 3]
    report, joints = baked(armature, Settings(leg_m=0.425))
    assert (report.inferred.leg_m, report.inferred.metres_per_unit) == pytest.approx((0.425, 0.005))
    assert report.mass_kg < 20
    np.testing.assert_allclose(joints, source, atol=2)


def test_a_leading_t_pose_is_not_simulated_and_the_report_says_so(tmp_path):
    report, joints_m = baked(open_rig(tmp_path, scale=1, t_pose_frames=2), Settings())
    assert report.frame_start == 3
    assert "T-pose" in report.notices[0]
    assert length(np.diff(joints_m, axis=0)).max() * 30 < 1


def test_joints_with_no_distance_between_them_change_nothing(tmp_path, plain_m):
    rows = []
    for name, parent, offset in HUMAN:
        if name in ("Spine", "LeftUpLeg", "RightShoulder"):
            rows.append((f"Link{len(rows)}", parent, (0, 0, 0)))
            parent = rows[-1][0]
        rows.append((name, parent, offset))
    np.testing.assert_allclose(
        baked(open_rig(tmp_path, scale=1, rows=rows))[1], plain_m, atol=0.002
    )


def test_travel_on_both_the_object_and_a_root_bone_stays_on_each(tmp_path):
    armature = open_rig(tmp_path)
    root_motion_on_a_bone(armature)
    key_travel(armature, "location")
    job = prepare(armature, RANGE)
    finish(job, take := tumbling(job), 0)
    assert_plays(armature, job, take)
    after = keys(armature, armature.animation_data.action)
    spans = {key: np.ptp(values, axis=0)[1] for key, values in after.items()}
    assert spans["location", 0] == pytest.approx(38)
    assert spans['pose.bones["Root"].location', 0] > 38
    assert [spans['pose.bones["Hips"].location', axis] for axis in range(3)] == [0, 0, 0]


def test_a_walk_in_place_is_baked_in_place(walker):
    animate(walker, "walk", cycles=2)
    frames = np.arange(1, int(walker.animation_data.action.frame_range[1]) + 1)
    hips = played(walker, ["Hips"], frames[[0, -1]])[:, 0, :3, 3]
    travel = np.linspace(hips[0], hips[-1], len(frames)) - hips[0]
    write_curves(walker.animation_data.action, "location", "Back", frames, -travel)
    report, joints_m = baked(walker, Settings())
    speed_m_s = length(travel[-1]) / (len(frames) - 1) * bpy.context.scene.render.fps
    assert length(np.array(report.inferred.travel_m_s)) == pytest.approx(speed_m_s, abs=0.15)
    assert report.fell_at is None
    assert np.ptp(joints_m[:, 0], axis=0).max() < 0.25


def test_a_swimmer_is_not_mistaken_for_a_file_that_lies_down(tmp_path):
    armature = open_rig(tmp_path, scale=1)
    action, hips = armature.animation_data.action, armature.pose.bones["Hips"]
    rest = np.array(hips.bone.matrix_local)[:3, :3]
    prone = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])

    def lay_down(hips_at_m):
        turn = rotation_channels.to_values(
            (rest.T @ prone @ rest)[None], hips.rotation_mode, np.zeros(3)
        )
        place = (rest.T @ np.subtract(hips_at_m, hips.bone.head_local))[None]
        write_curves(action, hips.path_from_id("rotation_euler"), "Hips", FRAMES[:1], turn)
        write_curves(action, hips.path_from_id("location"), "Hips", FRAMES[:1], place)

    lay_down((0, 0, 1))
    assert prepare(armature, RANGE).source.frames == RANGE.frames
    lay_down((0, -HIPS_HEIGHT_M, -1))  # It stands on the plane Y = 0.
    with pytest.raises(LyingDownError, match="-Y"):
        prepare(armature, RANGE)


def test_a_double_spin_is_baked_with_no_flip_in_any_rotation_mode(tmp_path):
    armature = open_rig(tmp_path, frames=81)
    every_rotation_mode(armature)
    for mode in ("XYZ", "QUATERNION", "AXIS_ANGLE"):
        armature.pose.bones["Hips"].rotation_mode = mode
        job = prepare(armature, Settings())
        finish(job, take := tumbling(job), 0)
        assert_plays(armature, job, take)
        assert armature.pose.bones["Hips"].rotation_mode == mode
        for curve in curves(armature):
            bone = armature.path_resolve(curve.data_path.rpartition(".")[0])
            in_use = curve.data_path.endswith(
                rotation_channels.rotation_channel(bone.rotation_mode)
            )
            if in_use and bone.name in BONES.values():
                assert curve.group.name == bone.name
                steps = np.diff([key.co[1] for key in curve.keyframe_points])
                assert np.abs(steps).max(initial=0) < 1, curve.data_path


def test_an_appended_rig_is_baked_apart_from_one_with_the_same_names(tmp_path, plain_m):
    first = open_rig(tmp_path, scale=1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend")) as (_, wanted):
        wanted.objects = [first.name]
    (second,) = wanted.objects
    bpy.context.scene.collection.objects.link(second)
    _, fallen_m = baked(first, Settings(controller="passive"))
    np.testing.assert_allclose(baked(second)[1], plain_m, atol=1e-4)
    np.testing.assert_array_equal(played(first, BONES.values(), (1, 20))[..., :3, 3], fallen_m)


def hide_and_lock(armature):
    for bone in armature.pose.bones:
        bone.lock_location = bone.lock_rotation = bone.lock_scale = (True,) * 3
        bone.bone.hide = True
    for curve in curves(armature):
        curve.lock = curve.group.lock = True
    armature.hide_set(True)
    armature.hide_viewport = armature.hide_select = True


def exclude_its_collection(armature):
    collection = bpy.data.collections.new("Cast")
    bpy.context.scene.collection.children.link(collection)
    bpy.context.scene.collection.objects.unlink(armature)
    collection.objects.link(armature)
    bpy.context.view_layer.layer_collection.children["Cast"].exclude = True


def grow_to_700_bones(armature):
    def add(bones):
        for at in range(700 - len(HUMAN)):
            root = bones[("Head", "Hips", "Spine1", "LeftHand", "RightHand")[at // 3 % 5]]
            parent = bones[f"Extra{at - 1}"] if at % 3 else root
            bone = bones.new(f"Extra{at}")
            bone.parent, bone.head = parent, np.add(parent.head, (0, 0.01, -0.01))
            bone.tail = np.add(bone.head, (0, 0.01, -0.01))

    edit_bones(armature, add)


@pytest.mark.parametrize("change", [hide_and_lock, exclude_its_collection, grow_to_700_bones])
def test_a_hidden_locked_or_huge_rig_gives_the_same_bake(tmp_path, plain_m, change):
    change(armature := open_rig(tmp_path, scale=1))
    job = prepare(armature, NUDGED)
    finish(job, simulate(job.shot), 0)
    assert armature.hide_viewport == (change is hide_and_lock)
    viewer = armature.copy()
    viewer.hide_viewport = False
    bpy.context.scene.collection.objects.link(viewer)
    joints_m = played(viewer, BONES.values(), RANGE.frames)[..., :3, 3]
    np.testing.assert_allclose(joints_m, plain_m, atol=0.002)


@pytest.mark.parametrize("controller", ["tracker", "pd", "passive"])
@pytest.mark.parametrize("floor_z", [None, 0.15])
def test_feet_that_start_below_the_floor_are_not_thrown_out(tmp_path, controller, floor_z):
    armature = open_rig(tmp_path, scale=1)
    rising = np.outer(np.minimum(FRAMES - 6, 0) / 50, (0, 0, 1))
    if floor_z is None:
        write_curves(armature.animation_data.action, "location", "Rise", FRAMES, rising)
    _, joints_m = baked(armature, Settings(controller=controller, floor_z=floor_z))
    assert np.diff(joints_m[..., 2], axis=0).max() * 30 < 2
    assert joints_m[:, 0, 2].max() < HIPS_HEIGHT_M + 0.2


def test_an_earlier_bake_in_a_saved_file_does_not_change_the_next(tmp_path, plain_m):
    baked(open_rig(tmp_path, scale=1), Settings(controller="passive"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    (armature,) = load_file(tmp_path / "baked.blend")
    np.testing.assert_array_equal(baked(armature)[1], plain_m)
