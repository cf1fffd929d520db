"""Layers and reduced keys, judged by what Blender plays."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import poise
from made_takes import FLIGHT, FRAMES, NAMES, add_object, falling, take_of, with_props
from poise.blender_addon.animation import nla
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show, shows_take
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes import library
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import length
from scenes import curves, keys, open_rig, played, snapshot

SPAN = (1, 40)


@pytest.fixture
def armature(tmp_path):
    rig = open_rig(tmp_path, frames=40)
    poise.register()
    yield rig
    poise.unregister()


def fall(armature, *things, **settings):
    job = with_props(prepare(armature, Settings(frames=SPAN, **settings)), *things)
    return finish(job, replace(falling(job), props=(FLIGHT,) * len(things)), 0)


def motion(armature, influence=None):
    if influence is not None:
        nla.physics_strip(armature).influence = influence
    return played(armature, NAMES, SPAN)


def path_of(thing):
    places = []
    for frame in FRAMES.tolist():
        bpy.context.scene.frame_set(frame)
        places.append(np.array(thing.matrix_world))
    return np.array(places)


def push_down(armature):
    animation = armature.animation_data
    animation.nla_tracks.new().strips.new("Own", 1, animation.action)
    animation.action = None


def idle_track(armature):
    action = armature.animation_data.action
    armature.animation_data.nla_tracks.new().strips.new("Own", 9, action)
    armature.animation_data.use_nla = False


def unkeyed_pose(armature):
    """The take keys these bones and the source does not."""
    for curve in curves(armature):
        curve.mute = "Arm" in curve.data_path
    for bone in armature.pose.bones:
        bone.rotation_euler = (0.3, 0.2, -0.1)


@pytest.mark.parametrize("arrange", [lambda _: None, push_down, idle_track, unkeyed_pose])
def test_a_layer_runs_from_the_source_to_the_take(armature, arrange):
    arrange(armature)
    source, tracks = motion(armature), [t.mute for t in armature.animation_data.nla_tracks]
    clip = prepare(armature, Settings(frames=SPAN)).shot.clip
    fall(armature)
    take = motion(armature)
    assert np.abs(take - source).max() > 0.5
    assert fall(armature, output="layer").output == "layer"
    assert shows_take(armature)
    assert motion(armature) == pytest.approx(take, abs=1e-4)
    assert motion(armature, 0) == pytest.approx(source, abs=1e-5)

    nla.physics_strip(armature).influence = 0.5
    again = prepare(armature, Settings(frames=SPAN)).shot.clip
    assert again.positions_m == pytest.approx(clip.positions_m, abs=1e-6)
    show(armature, take=False)
    assert motion(armature) == pytest.approx(source, abs=1e-5)
    assert [track.mute for track in armature.animation_data.nla_tracks] == tracks
    assert not [action for action in bpy.data.actions if action.name.endswith("Pose")]


@pytest.mark.parametrize("reduce_mm", [None, 1])
def test_half_a_layer_lies_between_though_the_source_changes_sign(armature, reduce_mm):
    bone, source = armature.pose.bones[NAMES[0]], armature.animation_data.action
    turns = []
    for frame in FRAMES.tolist():
        bpy.context.scene.frame_set(frame)
        turns.append(np.array(bone.matrix_basis.to_quaternion()) * (-1) ** (frame // 7))
    bone.rotation_mode = "QUATERNION"
    write_curves(source, bone.path_from_id("rotation_quaternion"), "", FRAMES, np.array(turns))
    fall(armature, output="layer", reduce_mm=reduce_mm)
    none, half, full = (motion(armature, x)[:, 0, :3, :3] for x in (0, 0.5, 1))

    def angles(a, b):
        return np.arccos(np.clip((np.sum(a * b, axis=(1, 2)) - 1) / 2, -1, 1))

    assert angles(none, full).max() > 1
    assert angles(none, half) == pytest.approx(angles(none, full) / 2, abs=5e-3)
    assert angles(half, full) == pytest.approx(angles(none, full) / 2, abs=5e-3)


def test_influence_keys_outlive_switching_baking_and_saving(armature, tmp_path):
    source = motion(armature)
    fall(armature, output="layer")
    take, strip = motion(armature), nla.physics_strip(armature)
    for frame, strip.influence in ((25, 0), (30, 1)):
        strip.keyframe_insert("influence", frame=frame)
    dialled = motion(armature)
    assert dialled[:25] == pytest.approx(source[:25], abs=1e-5)
    assert dialled[29:] == pytest.approx(take[29:], abs=1e-5)
    show(armature, take=False)
    show(armature, take=True)
    fall(armature, output="layer")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "layer.blend"))
    (armature,) = load_file(tmp_path / "layer.blend")
    assert motion(armature) == pytest.approx(dialled, abs=1e-5)
    for each in library.takes_of(armature):
        library.delete(armature, each)
    assert not armature.animation_data.nla_tracks
    assert motion(armature) == pytest.approx(source, abs=1e-5)


def test_a_prop_s_layer_follows_the_character_s_dial(armature):
    ball = add_object()
    ball.location = (1, 2, 3)
    resting = path_of(ball)
    fall(armature, ball, output="layer")
    assert length(path_of(ball)[-1, :3, 3] - resting[-1, :3, 3]) > 1
    nla.physics_strip(armature).influence = 0
    bpy.ops.poise.share_influence()
    assert path_of(ball) == pytest.approx(resting)
    show(armature, take=False)
    assert path_of(ball) == pytest.approx(resting)


def test_a_refused_bake_leaves_a_layer_up(armature):
    ball = add_object()
    fall(armature, output="layer")
    dialled = motion(armature, 0.3)
    ball.driver_add("location", 0).driver.expression = "7"
    before = snapshot()
    with pytest.raises(InputError, match="does not follow"):
        fall(armature, ball, output="layer")
    assert motion(armature) == pytest.approx(dialled, abs=1e-5)
    assert snapshot()[0] == before[0]


@pytest.mark.parametrize("tolerance_mm", [0.5, 5])
def test_reduced_keys_keep_joints_and_tips_within_the_tolerance(armature, tolerance_mm):
    def points_mm():
        matrices = motion(armature)[..., :3, :] * report.inferred.metres_per_unit * 1000
        lengths = np.array([armature.data.bones[name].length for name in NAMES])[:, None]
        return np.stack([matrices[..., 3], matrices[..., 3] + matrices[..., 1] * lengths])

    source, ball = armature.animation_data.action, add_object()
    source_keys = keys(armature, source)
    report = fall(armature, ball)
    dense, flight = points_mm(), path_of(ball)
    report = fall(armature, ball, reduce_mm=tolerance_mm)
    error_mm = length(points_mm() - dense).max()
    assert tolerance_mm / 10 < error_mm <= tolerance_mm
    assert report.keys.error_mm == pytest.approx(error_mm, abs=0.01)
    left = [key for curve in curves(armature) for key in curve.keyframe_points]
    assert len(left) == report.keys.after < report.keys.before / 2
    assert {(key.interpolation, key.handle_left_type) for key in left} == {("BEZIER", "ALIGNED")}
    assert keys(armature, source) == source_keys
    assert report.props[0].keys.after < report.props[0].keys.before
    strays = length((path_of(ball) - flight)[:, :3, 3]) * report.inferred.metres_per_unit
    assert strays.max() < tolerance_mm / 1000


def test_the_panel_s_settings_choose_the_output(armature):
    armature.poise.output, armature.poise.use_reduce = "layer", True
    job = prepare(armature, settings_of(armature))
    report = finish(job, take_of(job), 0)
    assert (report.output, report.keys.tolerance_mm) == ("layer", 2)
    assert library.report_of(library.showing(armature)) == report


def test_a_prop_s_constraint_comes_back_after_two_bakes(armature):
    ball = add_object()
    ball.constraints.new("COPY_LOCATION").target = add_object("Hook")
    fall(armature, ball)
    fall(armature, ball, output="layer")
    show(armature, take=False)
    assert ball.constraints[0].influence == 1
