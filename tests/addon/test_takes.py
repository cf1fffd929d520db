"""Casts, props, falls and the list of takes, judged by what Blender plays."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

import poise
from made_takes import FLIGHT, FRAMES, NAMES, add_object, falling, take_of, with_props
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show, shows_take
from poise.blender_addon.report import report_file
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import perform
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes import library
from poise.physics_core.directing import Span
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import from_vector, length
from scenes import keys, open_rig, played, snapshot

RANGE = Settings(frames=(1, 40))


@pytest.fixture
def armature(tmp_path):
    rig = open_rig(tmp_path, frames=40)
    poise.register()
    yield rig
    poise.unregister()


def bake_cast(armature, twin, *things):
    job, other = with_props(prepare(armature, RANGE), *things), prepare(twin, RANGE)
    take = replace(falling(job), others=(take_of(other),), props=(FLIGHT,) * len(things))
    return finish(replace(job, others=(other,)), take, 0)


def add_twin(armature):
    twin = armature.copy()
    bpy.context.scene.collection.objects.link(twin)
    return twin


def path_of(thing):
    matrices = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        matrices.append(np.array(thing.matrix_world))
    return np.array(matrices)


def markers():
    return sorted((marker.frame, marker.name) for marker in bpy.context.scene.timeline_markers)


def unanimated(ball, armature):
    ball.location, ball.scale, ball.rotation_mode = (1, 2, 3), (2, -3, 4), "QUATERNION"


def keyed_with_deltas(ball, armature):
    ball.delta_location, ball.delta_rotation_euler, ball.rotation_mode = (5, 0, 1), (1, 0, 2), "ZXY"
    for frame in (1, 40):
        ball.location.x = frame
        ball.keyframe_insert("location", index=0, frame=frame)


def in_a_hand(ball, armature):
    ball.parent, ball.parent_type, ball.parent_bone = armature, "BONE", "LeftHand"


def constrained(ball, armature):
    target = add_object("Carrier")
    target.location, target.scale = (9, 9, 9), (2, 2, 2)
    ball.constraints.new("CHILD_OF").target = target
    ball.constraints[0].set_inverse_pending = False


@pytest.mark.parametrize("rig_up", [unanimated, keyed_with_deltas, in_a_hand, constrained])
def test_a_prop_flies_as_simulated_and_its_source_comes_back(armature, rig_up):
    rig_up(ball := add_object(), armature)
    source, job = path_of(ball), with_props(prepare(armature, RANGE), ball)
    report = finish(job, replace(falling(job), props=(FLIGHT,)), 0)

    flown = path_of(ball)
    assert flown[:, :3, 3] * job.source.metres_per_unit == pytest.approx(
        FLIGHT.positions_m, abs=1e-4
    )
    stretch = FLIGHT.rotations.swapaxes(1, 2) @ flown[:, :3, :3]
    assert np.ptp(stretch, axis=0).max() < 1e-3
    assert np.abs(np.diag(stretch[0])) == pytest.approx(length(source[0, :3, :3].T), abs=1e-3)
    assert np.linalg.det(flown[20]) == pytest.approx(np.linalg.det(source[20]), rel=1e-3)
    assert report.props[0].baked_action == ball.animation_data.action.name
    show(armature, take=False)
    np.testing.assert_array_equal(path_of(ball), source)


def test_a_prop_that_is_moved_between_looks_at_a_take_stays_moved(armature):
    bake_cast(armature, add_twin(armature), ball := add_object())
    show(armature, take=False)
    ball.location = (7, 8, 9)
    for take in (True, True, False):
        show(armature, take)
        bpy.context.scene.frame_set(30)
    assert ball.location[:] == (7, 8, 9)


def test_a_cast_switches_together_even_when_renamed_and_reloaded(armature, tmp_path):
    twin, ball = add_twin(armature), add_object()
    written = report_file([bake_cast(armature, twin, ball)])
    assert [other["armature"] for other in json.loads(json.dumps(written))["others"]] == [twin.name]
    assert (written["falls"], written["props"][0]["object"]) == ((13,), "Ball")
    twin.name, ball.name = "Second", "Rock"
    add_twin(armature).name = "Duplicate"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cast.blend"))
    load_file(tmp_path / "cast.blend")
    cast = [bpy.data.objects[name] for name in ("sway", "Second", "Rock", "Duplicate")]
    show(cast[1], take=False)
    assert list(map(shows_take, cast)) == [False, False, False, True]
    show(cast[0], take=True)
    show(cast[3], take=False)
    assert list(map(shows_take, cast)) == [True, True, True, False]


def test_a_prop_that_leaves_the_shot_goes_back_to_its_source(armature):
    twin, ball = add_twin(armature), add_object()
    bake_cast(armature, twin, ball)
    bake_cast(armature, twin)
    assert not shows_take(ball)


@pytest.mark.parametrize("earlier", [False, True])
def test_one_prop_that_cannot_be_baked_undoes_the_whole_bake(armature, earlier):
    twin, ball, driven = add_twin(armature), add_object(), add_object("Driven")
    driven.driver_add("location", 0).driver.expression = "3"
    if earlier:
        bake_cast(armature, twin, ball)
    before, flight = snapshot(), path_of(ball)
    bpy.context.scene.frame_set(before[1])
    with pytest.raises(InputError, match='"Driven" does not follow its keys'):
        bake_cast(armature, twin, ball, driven)
    after = snapshot()
    for state in (before, after):
        for rig in state[2]:
            rig[2].sort()
    assert after == before
    np.testing.assert_array_equal(path_of(ball), flight)


def test_unsimulated_bones_play_the_source_at_the_takes_pace(armature):
    finger = next(bone for bone in armature.pose.bones if "Finger" in bone.name)
    finger.rotation_mode = "XYZ"
    turns = np.outer((FRAMES * 0.2 + np.pi) % (2 * np.pi) - np.pi, (0, 1, 0))  # It wraps once.
    source = armature.animation_data.action
    write_curves(source, finger.path_from_id("rotation_euler"), finger.name, FRAMES, turns)
    before, job = keys(armature, source), prepare(armature, RANGE)
    at = np.minimum(np.arange(40) * 0.75, 20)
    finish(job, take_of(job, source_times_s=at / job.shot.clip.rate_hz), 0)
    for frame, sample in zip(FRAMES, at, strict=True):
        bpy.context.scene.frame_set(frame)
        wanted = from_vector(np.array([0, 0.2 * (sample + 1), 0]))
        np.testing.assert_allclose(finger.matrix_basis.to_3x3(), wanted, atol=1e-4)
    assert keys(armature, source) == before


def shrug(armature):
    bone = armature.pose.bones["LeftShoulder"]
    bone.rotation_mode = "XYZ"
    turns = np.outer(np.linspace(0.5, -0.5, 40), (1, 0, 0.5))
    write_curves(
        armature.animation_data.action, bone.path_from_id("rotation_euler"), "", FRAMES, turns
    )


def test_in_a_fall_every_joint_is_at_its_body_and_before_it_the_source_plays(armature):
    shrug(armature)
    source, job = played(armature, NAMES, RANGE.frames), prepare(armature, RANGE)
    take = falling(job)
    bones = [job.source.skeleton.names[bone] for bone in job.bone_map.bones]

    def worst_gap_m(take):
        finish(job, take, 0)
        joints_m = played(armature, bones, RANGE.frames)[..., :3, 3] * job.source.metres_per_unit
        return length(joints_m - take.clip.positions_m)[20:].max()

    assert worst_gap_m(replace(take, fell_at_s=None)) > 0.03
    assert worst_gap_m(take) < 0.005
    assert played(armature, NAMES, (1, 9)) == pytest.approx(source[:9], abs=2e-3)


def test_a_collarbone_that_cannot_be_turned_does_not_stop_a_fall(armature):
    shrug(armature)
    limit = armature.pose.bones["LeftShoulder"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x = limit.use_limit_y = limit.use_limit_z = True
    limit.owner_space, limit.min_x, limit.max_x = "LOCAL", -0.2, 0.2
    job = prepare(armature, RANGE)
    report = finish(job, falling(job), 0)
    assert report.fell_at == 13
    assert ['constraint on "LeftShoulder"' in text for text in report.notices].count(True) == 1
    assert not any("constraint" in text for text in finish(job, take_of(job), 0).notices)


@pytest.mark.parametrize("roll_rad", [0, 2.2])
def test_toes_are_raised_by_only_what_their_own_keys_lack(walker, roll_rad):
    bpy.ops.object.mode_set(mode="EDIT")
    for side in ("Left", "Right"):
        walker.data.edit_bones[f"{side}ToeBase"].roll = roll_rad
    bpy.ops.object.mode_set(mode="OBJECT")
    source = perform(walker, motions.idle(2))
    own_rad = np.interp(FRAMES, (28, 32, 36, 40), (0, 0.5, 0.5, -0.3))
    toes = [walker.pose.bones[f"{side}ToeBase"] for side in ("Left", "Right")]
    for toe in toes:
        toe.rotation_mode, right = "AXIS_ANGLE", -np.array(toe.bone.matrix_local)[0, :3]
        turns = np.column_stack([own_rad, np.tile(right, (40, 1))])
        write_curves(source, toe.path_from_id("rotation_axis_angle"), toe.name, FRAMES, turns)
    # The left toe needs much, then less than it has. The right one never lacks more than 2°.
    left_rad = np.interp(FRAMES, (10, 12, 30, 33, 36), (0, 0.7, 0.7, 0.3, 0))
    needed_rad = np.column_stack([left_rad, np.where(own_rad > 0, own_rad + 0.03, 0)])
    before, job = keys(walker, source), prepare(walker, RANGE)
    finish(job, take_of(job, toes_rad=needed_rad), 0)

    along = played(walker, [toes[0].name], RANGE.frames)[:, 0, :3, 1]
    wanted_rad = np.where(left_rad > 0, np.maximum(left_rad, own_rad), own_rad)
    assert np.arcsin(along[:, 2]) == pytest.approx(wanted_rad, abs=0.06)
    after = keys(walker, None)
    assert all(after[curve] == before[curve] for curve in before if "RightToe" in curve[0])
    assert keys(walker, source) == before


def test_a_linked_rig_keeps_its_list_of_takes(armature, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["sway"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    rig, ball = wanted.objects[0].override_create(remap_local_usages=True), add_object()
    job = with_props(prepare(rig, RANGE), ball)
    names = [finish(job, take_of(job, props=(FLIGHT,)), 0).baked_action for _ in range(2)]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (rig,) = load_file(tmp_path / "shot.blend")
    assert [take.name for take in library.takes_of(rig)] == names
    assert [take.name for take in library.spare_takes(rig)] == names[:1]
    show(rig, take=False)
    assert not shows_take(bpy.data.objects["Ball"])


def test_in_a_fall_root_motion_follows_along_the_ground_and_stops(armature):
    travel = np.outer(FRAMES, (0, -3, 0))
    write_curves(armature.animation_data.action, "location", "Travel", FRAMES, travel)
    job = prepare(armature, RANGE)
    finish(job, take := falling(job), 0)
    root_m = path_of(armature)[:, :3, 3] * job.source.metres_per_unit
    hips_m = played(armature, ["Hips"], RANGE.frames)[:, 0, :3, 3] * job.source.metres_per_unit
    assert hips_m == pytest.approx(take.clip.positions_m[:, 0], abs=1e-4)
    assert root_m[-1] - root_m[9] == pytest.approx((0, -0.6, 0), abs=0.02)
    assert np.ptp(root_m[29:], axis=0).max() < 1e-5


def test_a_blended_bake_says_so(armature):
    job = prepare(armature, RANGE)
    rate_hz = job.shot.clip.rate_hz
    shot = replace(job.shot, span=Span(5 / rate_hz, 30 / rate_hz, 10 / rate_hz), animated=("head",))
    report = finish(replace(job, shot=shot, notices=("Mind.",)), take_of(job), 0)
    assert [aid.kind for aid in report.aids] == ["span", "animated"]
    assert "6 to 31" in report.aids[0].text
    assert "not pure simulation" in report.summary()
    assert report.notices == ("Mind.",)

    astray = replace(job.shot.clip, positions_m=np.add(job.shot.clip.positions_m, (0.4, 0, 0)))
    (notice,) = finish(replace(job, shot=shot), take_of(job, astray), 0).notices
    assert "40 cm" in notice and "frame 21" in notice


def test_markers_follow_the_take_and_leave_the_users_alone(armature):
    scene, job = bpy.context.scene, prepare(armature, RANGE)
    scene.timeline_markers.new("Fall", frame=13)
    source, times_s = armature.animation_data.action, job.shot.clip.times_s
    steps_s = (times_s[4], times_s[8])
    finish(job, replace(falling(job), recovery_steps_s=steps_s, get_ups_s=(times_s[30],)), 0)
    assert markers() == [(5, "Step"), (9, "Step"), (13, "Fall"), (31, "Get up")]
    scene.timeline_markers["Get up"].name = "Mine now"
    show(armature, take=False)
    assert markers() == [(13, "Fall"), (31, "Mine now")]
    show(armature, take=True)
    assert len(markers()) == 5
    scene.poise_view.markers = False
    assert len(markers()) == 2
    scene.poise_view.markers = True
    armature.animation_data.action = source
    bpy.context.view_layer.update()
    assert len(markers()) == 2


def test_takes_are_chosen_kept_and_deleted_with_their_cast(armature, tmp_path):
    bpy.context.view_layer.objects.active = armature
    twin, ball = add_twin(armature), add_object()
    first, second, third, fourth = (bake_cast(armature, twin, ball).baked_action for _ in range(4))
    job = prepare(armature, RANGE)
    last = finish(job, take_of(job), 0).baked_action
    assert not armature.poise.result.fell

    bpy.ops.poise.show_take(take=first)
    assert (armature.poise.result.fell, shows_take(ball)) == (True, True)
    bpy.ops.poise.keep_take(take=second)
    bpy.data.actions[second].name = "Good"
    strips = twin.animation_data.nla_tracks.new().strips
    strips.new("Used", 1, bpy.data.actions[third]).mute = True
    bpy.ops.poise.delete_unkept()
    assert [take.name for take in library.takes_of(armature)] == [first, "Good", third]
    assert not {fourth, last} & set(bpy.data.actions.keys())
    with pytest.raises(RuntimeError, match="NLA strip"):
        bpy.ops.poise.delete_take(take=third)

    bpy.ops.poise.delete_take(take=first)
    assert not any(map(shows_take, (armature, twin, ball)))
    assert armature.poise.result.take_action.name == third
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "takes.blend"))
    load_file(tmp_path / "takes.blend")
    assert len(bpy.data.actions) == 1 + 2 * 3


def test_a_take_from_before_there_were_lists_is_listed_and_kept(armature):
    job = prepare(armature, RANGE)
    old = bpy.data.actions[finish(job, take_of(job), 0).baked_action]
    for owner in (old, armature):
        for key in [key for key in list(owner.keys()) if key.startswith("_poise")]:
            del owner[key]
    new = bpy.data.actions[finish(job, falling(job), 0).baked_action]
    assert library.takes_of(armature) == [old, new]
    assert library.spare_takes(armature) == []
