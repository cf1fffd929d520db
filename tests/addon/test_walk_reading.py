"""What SIMBICON is given: the held source, the curve, the mark, the keys and the gait."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest

from directed import assert_same, assert_same_as_released, delete, keyed, shot_of
from places import DATA
from poise.blender_addon import directing
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import animate, perform
from poise.physics_core import storage
from poise.physics_core.errors import InputError
from poise.physics_core.gait_files import GAITS, preset_gait
from poise.physics_core.shot import Shot
from scenes import open_rig, snapshot


@pytest.fixture
def rig(walker):
    directing.set_gait(walker)
    bpy.context.scene.frame_end = 20
    return walker


def start_of(shot):
    """The hips' place, and the level direction that the pelvis faces."""
    ahead = shot.clip.rotations[0, 0, :2, 1]
    return shot.clip.positions_m[0, 0], ahead / np.linalg.norm(ahead)


def add_spline(curve, kind, points, closed=False):
    spline = curve.data.splines.new(kind)
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = (*place, 0, 1)
    spline.use_cyclic_u, spline.use_endpoint_u = closed, True


def test_a_file_and_a_shot_of_the_second_release_open_as_they_were(walker):
    """Both files were written by that release."""
    (armature,) = load_file(DATA / "format2.blend")
    assert (armature.poise.format, armature.poise.controller) == (2, "pd")
    assert armature.poise.result.take_action
    assert_same_as_released(shot_of(armature), storage.load(Shot, DATA / "format2.shot.npz"))


def test_the_source_is_one_pose_where_the_first_frame_stands_and_faces(rig):
    animate(rig, "walk", 3)
    rig.location, rig.rotation_euler.z = (3, 4, 0.5), math.pi / 2
    rig.poise.use_range, rig.poise.frame_start, rig.poise.frame_end = True, 77, 300
    bpy.context.scene.frame_set(77)
    hips = rig.matrix_world @ rig.pose.bones["Hips"].head
    assert saved_problems(rig) == []
    before = snapshot()
    job = prepare_saved(rig)
    assert snapshot() == before
    assert job.source.frames == (77, 300)
    assert np.ptp(job.source.clip.positions_m, axis=0).max() < 1e-6
    place, ahead = start_of(job.shot)
    assert hips.x > 5 and place == pytest.approx(hips[:], abs=0.06)
    assert ahead == pytest.approx((1, 0), abs=0.15)


def test_an_action_that_starts_lying_is_held_where_it_stands(rig):
    perform(rig, motions.get_up("up"))
    hips = rig.matrix_world @ rig.pose.bones["Hips"].head
    place, _ = start_of(shot_of(rig))
    assert hips.z < 0.3 and place[2] > 0.75
    assert place[:2] == pytest.approx(hips[:2], abs=0.02)


def test_an_action_that_never_stands_gives_way_to_the_rest_pose(rig):
    perform(rig, motions.get_up("up").picked(slice(0, 5)))
    job = prepare_saved(rig)
    assert start_of(job.shot)[0][2] == pytest.approx(motions.HIP_HEIGHT_M, abs=1e-4)
    assert "rest pose" in job.source.notices[0]


def test_a_run_that_sinks_leaves_the_soles_and_the_floor_to_the_skin(rig):
    animate(rig, "run", 2)
    shot = shot_of(rig)
    feet = shot.ragdoll.pair("foot")
    assert shot.clip.rotations[0, feet, 2, 2] == pytest.approx(1, abs=1e-4)
    assert shot.clip.positions_m[0, feet, 2] == pytest.approx(motions.ANKLE_HEIGHT_M, abs=1e-4)


def test_only_a_region_that_is_left_animated_plays_on(rig):
    rig.poise.animated_arm_l = True
    shot = shot_of(rig)
    swings = np.ptp(shot.clip.rotations, axis=0).max(axis=(1, 2))
    moving = {name for name, swing in zip(shot.ragdoll.names, swings, strict=True) if swing > 1e-4}
    assert moving == {"upper_arm.L", "forearm.L", "hand.L"}


def test_a_curve_is_read_in_the_world_and_in_metres_whatever_its_bevel(walker, tmp_path):
    rig = open_rig(tmp_path, scale=100)
    bpy.ops.curve.primitive_bezier_circle_add(radius=100, location=(500, 0, 0))
    circle = directing.set_gait(rig).curve = bpy.context.object
    circle.scale, circle.data.bevel_depth, circle.data.resolution_u = (2, 2, 2), 10, 1
    circle.data.dimensions, circle.hide_viewport = "2D", True
    job, before = prepare_saved(rig), set(bpy.data.curves)
    walk, unit_m = job.shot.walk, job.source.metres_per_unit
    assert unit_m == pytest.approx(0.01, rel=0.02) and walk.closed
    radii = np.linalg.norm(walk.path_m / unit_m - (500, 0, 0), axis=1)
    assert len(radii) > 60 and radii == pytest.approx(200, rel=0.01)
    first = np.add(2 * circle.data.splines[0].bezier_points[0].co, (500, 0, 0))
    assert walk.path_m[0] / unit_m == pytest.approx(first, abs=0.01)
    assert before == {circle.data} and circle.data.bevel_depth == 10


@pytest.mark.parametrize("kind", ["POLY", "NURBS"])
def test_the_longest_spline_is_followed_from_its_first_point(rig, kind):
    curve = directing.add_curve(rig, [(0, 0), (0, -1)])
    add_spline(curve, kind, [(1, 0), (1, -2), (3, -2), (3, -5)])
    job = prepare_saved(rig)
    path_m = job.shot.walk.path_m
    assert path_m[[0, -1], :2] == pytest.approx(np.array([(1, 0), (3, -5)]), abs=1e-3)
    assert not job.shot.walk.closed and "2 splines" in job.notices[0]


def test_a_hook_moves_the_path(rig):
    curve, handle = directing.add_curve(rig, [(0, 0), (0, -3)]), directing.add_mark(rig, (0, 0))
    hook = curve.modifiers.new("Hook", "HOOK")
    hook.object = handle
    hook.vertex_indices_set([3, 4, 5])
    handle.location.x, handle.rotation_euler.x = 2, 0
    hook.matrix_inverse.identity()
    assert shot_of(rig).walk.path_m[-1] == pytest.approx((2, -3, 0), abs=1e-4)


def test_a_shape_key_moves_the_path_and_leaves_nothing_behind(rig):
    curve = directing.add_curve(rig, [(0, 0), (0, -3)])
    _, longer = curve.shape_key_add(), curve.shape_key_add()
    longer.data[1].co, longer.value = (0, -5, 0), 0.5
    assert shot_of(rig).walk.path_m[-1] == pytest.approx((0, -4, 0), abs=1e-4)
    assert len(bpy.data.shape_keys) == len(bpy.data.curves) == 1


def test_the_buttons_put_a_curve_and_a_mark_ahead_and_keep_the_panel(rig):
    rig.location, rig.rotation_euler.z = (2, 1, 0), math.pi
    bpy.ops.poise.add_mark()
    assert shot_of(rig).walk.mark_m == pytest.approx((2, 5.2, 0), abs=0.15)
    bpy.ops.poise.add_curve()  # The mark is active by now.
    directing.remove(rig, "mark")
    bpy.ops.poise.add_mark()
    walk = shot_of(rig).walk
    assert walk.path_m[0] == pytest.approx((2, 1, 0), abs=0.1)
    assert walk.path_m[-1, 1] > 5 and walk.mark_m == pytest.approx(walk.path_m[-1], abs=1e-4)


def test_speed_and_heading_are_the_gaits_own_or_set_or_keyed(rig):
    walk = shot_of(rig).walk
    assert (walk.gait, walk.speed_m_s, walk.heading_rad) == (preset_gait("walk"), None, None)
    rig.poise.walk.use_speed, rig.poise.walk.speed_m_s, rig.poise.time_scale = True, 0.7, 0.5
    shot = shot_of(rig)
    assert (shot.walk.speed_m_s.tolist(), shot.clip.rate_hz) == ([0.7], 60)

    bpy.ops.poise.key_walk(name="speed_m_s")
    keyed(rig.poise.controls, "poise_keys.speed_m_s", {11: 1.2})
    keyed(rig.poise.controls, "poise_keys.heading_rad", {1: 0, 20: 1.9})
    walk = shot_of(rig).walk
    assert walk.speed_m_s[[0, 5, 19]] == pytest.approx((0.7, 0.95, 1.2))
    assert walk.heading_rad == pytest.approx(np.arange(20) / 10, abs=1e-5)
    directing.add_mark(rig)
    assert "Heading is not used" in prepare_saved(rig).notices[0]


@pytest.mark.parametrize("name", GAITS)
def test_a_copy_of_a_preset_is_the_preset(rig, name):
    directing.set_gait(rig, name)
    bpy.ops.poise.copy_gait()
    assert rig.poise.walk.gait == "custom"
    assert replace(directing.gait_of(rig), name="") == replace(preset_gait(name), name="")


def test_an_edited_gait_lives_in_the_file_and_goes_through_json(rig, tmp_path):
    bpy.ops.poise.copy_gait()
    custom, states = rig.poise.walk.custom, len(preset_gait("walk").states)
    bpy.ops.poise.remove_state()
    for _ in range(2):
        bpy.ops.poise.add_state()
    custom.velocity_gain, custom.states[0].seconds = 0.31, 0.11
    edited = directing.gait_of(rig)
    assert (len(edited.states), edited.velocity_gain) == (states + 1, 0.31)
    bpy.ops.poise.save_gait(filepath=str(tmp_path / "mine.json"))
    bpy.ops.poise.copy_gait()
    assert directing.gait_of(rig).states == preset_gait("walk").states

    bpy.ops.poise.load_gait(filepath=str(tmp_path / "mine.json"))
    (tmp_path / "mine.json").write_text('{"format": 1, "states": []}')
    with pytest.raises(RuntimeError, match='"states"'):
        bpy.ops.poise.load_gait(filepath=str(tmp_path / "mine.json"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert shot_of(load_file(tmp_path / "saved.blend")[0]).walk.gait == edited


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rig: delete(directing.add_curve(rig)), 'curve "Path" was deleted'),
        (lambda rig: delete(directing.add_mark(rig)), 'mark "Mark" was deleted'),
        (lambda rig: setattr(rig.poise.walk, "gait", "custom"), "custom gait is empty"),
        (lambda rig: setattr(rig.poise, "loop", True), "turn off Loop"),
        (lambda rig: setattr(rig.poise, "use_span", True), "turn off Simulate Only Part"),
        (lambda rig: setattr(rig.poise, "animated_leg_l", True), "needs both legs"),
    ],
)
def test_what_stops_a_walk_is_named_in_the_panel_and_stops_no_other_controller(rig, spoil, words):
    spoil(rig)
    (problem,) = saved_problems(rig)
    with pytest.raises(InputError, match=words) as refusal:
        prepare_saved(rig)
    assert str(refusal.value) == problem
    rig.poise.controller = "pd"
    assert shot_of(rig).walk is None


def test_a_curve_that_goes_nowhere_is_refused(rig):
    curve = directing.add_curve(rig, [(0, 0, 0), (0, 0, 2)])
    with pytest.raises(InputError, match=r'"Path".*goes nowhere'):
        prepare_saved(rig)
    curve.data.splines.clear()
    with pytest.raises(InputError, match="no spline"):
        prepare_saved(rig)


def test_a_saved_walk_comes_back_and_its_keys_must_fit_its_clip(rig, tmp_path):
    directing.add_curve(rig)
    directing.key(rig, "speed_m_s", {1: 0, 10: 1})
    shot, path = shot_of(rig), tmp_path / "shot.npz"
    storage.save(shot, path)
    assert_same(storage.load(Shot, path), shot)
    for speeds, words in ((np.ones(3), ".*differ in length"), (-np.ones(1), ".*is below 0")):
        object.__setattr__(shot.walk, "speed_m_s", speeds)
        storage.save(shot, path)
        with pytest.raises(InputError, match=f'"walk.speed_m_s" {words}'):
            storage.load(Shot, path)
