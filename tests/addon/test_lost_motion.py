"""A source that Blender does not play gives its motion, or a refusal that names the cause."""

import bpy
import numpy as np
import pytest

from directed import keyed
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.settings import Settings
from poise.physics_core.errors import InputError
from poise.physics_core.simulation import simulate
from scenes import assign_alone, curves, played


def baked(armature, **settings):
    job = prepare(armature, Settings(**settings))
    return finish(job, simulate(job.shot), 0)


def reopened(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return load_file(path)[0]


@pytest.mark.parametrize("on_parent", [False, True])
def test_a_blocked_python_driver_is_named(walker, tmp_path, on_parent):
    driven = walker.pose.bones["Hips"]
    if on_parent:
        driven = walker.parent = bpy.data.objects.new("Carrier", None)
        bpy.context.scene.collection.objects.link(driven)
    driven.driver_add("location", 0).driver.expression = "bpy.context.scene.frame_current / 100"
    with pytest.raises(InputError, match=r"Python driver on .*location of .* is blocked"):
        prepare(reopened(tmp_path / "driven.blend"), Settings())


def test_a_blocked_driver_that_cannot_move_the_body_is_no_obstacle(walker, tmp_path):
    walker.pose.bones["LeftToeBase"].driver_add("scale", 0).driver.expression = "wiggle(frame)"
    walker.driver_add("location", 0).driver.expression = "frame / 100"
    pelvis_m = prepare(reopened(tmp_path / "driven.blend"), Settings()).shot.clip.positions_m[:, 0]
    assert pelvis_m[-1, 0] - pelvis_m[0, 0] == pytest.approx(0.38, abs=0.01)


def test_an_action_whose_library_is_missing_is_named(walker, tmp_path):
    library = tmp_path / "clips.blend"
    bpy.data.libraries.write(str(library), {walker.animation_data.action}, fake_user=True)
    bpy.data.actions.remove(walker.animation_data.action)
    with bpy.data.libraries.load(str(library), link=True) as (stored, linked):
        linked.actions = stored.actions
    assign_alone(walker, linked.actions[0])
    library.unlink()
    with pytest.raises(InputError, match=r'"Walk" is missing from the library "clips\.blend"'):
        prepare(reopened(tmp_path / "shot.blend"), Settings())


def test_a_rig_left_in_rest_position_plays_its_take(walker):
    walker.data.pose_position = "REST"
    report = baked(walker)
    assert np.ptp(played(walker, ["Hips"], (1, 30))[:, 0, 1, 3]) > 0.5
    assert any("Rest Position" in notice for notice in report.notices)


def test_keys_of_another_rotation_mode_are_named(walker):
    walker.pose.bones["LeftForeArm"].rotation_mode = "XYZ"
    (notice,) = prepare(walker, Settings()).source.notices
    assert '"LeftForeArm"' in notice
    for bone in walker.pose.bones:
        bone.rotation_mode = "XYZ"
    with pytest.raises(InputError, match="set their Rotation Mode to Quaternion"):
        prepare(walker, Settings())


def test_a_range_outside_the_clip_is_refused_unless_something_plays_there(walker):
    with pytest.raises(InputError, match="100:140 is outside the clip's frames 1:39"):
        prepare(walker, Settings(frames=(100, 140)))
    assert "holds its pose" in prepare(walker, Settings(frames=(20, 60))).source.notices[0]
    for curve in curves(walker):
        curve.modifiers.new("CYCLES")
    assert prepare(walker, Settings(frames=(100, 110))).source.notices == ()


def test_the_reported_error_is_that_of_the_keys_of_a_stretched_spine(walker):
    keyed(walker, 'pose.bones["Spine"].scale', {1: (1, 0.6, 1), 20: (1, 1.6, 1), 39: (1, 0.6, 1)})
    names = list(baked(walker).bones.values())
    bpy.ops.poise.show(take=False)
    source = played(walker, names, (1, 39))[..., :3, 3]
    report = baked(walker)
    apart = played(walker, names, (1, 39))[..., :3, 3] - source
    measured_mm = 1000 * np.linalg.norm(apart - apart[:, :1], axis=2).mean()
    assert report.pose_error_mm == pytest.approx(measured_mm, rel=0.1)
