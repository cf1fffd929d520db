"""Baked actions, judged by what Blender plays."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from baked import (
    MODES,
    RANGE,
    assert_plays,
    every_rotation_mode,
    key_travel,
    root_motion_on_a_bone,
    take_of,
    tumbling,
)
from poise.blender_addon.animation import rotation_channels
from poise.blender_addon.animation.fcurves import HAS_SLOTS
from poise.blender_addon.animation.playback import AT_REST
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show, shows_take
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.settings import ContactSpan
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import from_vector
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from rigs import HUMAN
from scenes import assign_alone, curves, keys, open_rig, played, snapshot

NAMES = [row[0] for row in HUMAN]


def as_imported(armature):
    """Changes nothing."""


def transformed(armature):
    armature.parent = bpy.data.objects.new("Carrier", None)
    bpy.context.scene.collection.objects.link(armature.parent)
    armature.parent.rotation_euler, armature.parent.scale = (0, 0, 1.57), (0.01,) * 3
    armature.location = (30, 40, 0)


def mirrored(armature):
    armature.scale = (-1, 1, 1)


def root_motion_on_the_object(armature):
    transformed(armature)
    key_travel(armature, "location")


def odd_inheritance(armature):
    bones = armature.data.bones
    bones["Hips"].use_local_location = bones["LeftButtock"].use_local_location = False
    bones["Head"].use_inherit_rotation = bones["RightShoulder"].use_inherit_rotation = False
    armature.pose.bones["LeftUpLeg"].lock_rotation = (True,) * 3


def scaled_bones(armature):
    armature.pose.bones["Spine1"].scale = (1.1, 0.95, 1)
    armature.pose.bones["Hips"].scale = (1.05,) * 3


def stretched(armature):
    armature.scale = (1, 1.3, 0.8)


def nla_only(armature):
    animation = armature.animation_data
    animation.nla_tracks.new().strips.new("Strip", 1, animation.action).scale = 2
    animation.action = None


def held_pose(armature):
    bpy.context.scene.frame_set(9)
    armature.animation_data_clear()


def second_slot(armature):
    if not HAS_SLOTS:
        pytest.skip("needs action slots")
    action = armature.animation_data.action
    bag = action.layers[0].strips[0].channelbag(action.slots.new("OBJECT", "Other"), ensure=True)
    bag.fcurves.new('pose.bones["Head"].scale').keyframe_points.insert(1, 3)


RIGS = (
    as_imported,
    transformed,
    mirrored,
    root_motion_on_the_object,
    root_motion_on_a_bone,
    every_rotation_mode,
    odd_inheritance,
    scaled_bones,
    stretched,
    nla_only,
    held_pose,
    second_slot,
)


@pytest.fixture
def armature(tmp_path):
    return open_rig(tmp_path)


@pytest.mark.parametrize("change", RIGS)
def test_with_physics_off_every_bone_returns_within_a_tenth_of_a_millimetre(armature, change):
    change(armature)
    source = played(armature, NAMES, RANGE.frames)
    job = prepare(armature, RANGE)
    assign_alone(armature, bpy.data.actions[finish(job, take_of(job.shot.clip), 0).baked_action])
    gaps = played(armature, NAMES, RANGE.frames) - source
    assert np.abs(gaps[..., :3, 3]).max() * job.source.metres_per_unit < 1e-4


@pytest.mark.parametrize("change", RIGS)
def test_bones_follow_their_bodies_and_the_source_comes_back(armature, change):
    change(armature)
    source, modes = (
        played(armature, NAMES, RANGE.frames),
        [b.rotation_mode for b in armature.pose.bones],
    )
    job = prepare(armature, RANGE)
    report = finish(job, take := tumbling(job), 0)
    assert_plays(armature, job, take)
    assert [bone.rotation_mode for bone in armature.pose.bones] == modes

    show(armature, take=False)
    assert not shows_take(armature)
    np.testing.assert_array_equal(played(armature, NAMES, RANGE.frames), source)
    show(armature, take=True)
    assert_plays(armature, job, take)
    assign_alone(armature, bpy.data.actions[report.baked_action])
    assert_plays(armature, job, take)


@pytest.mark.parametrize("mode", MODES)
def test_channels_agree_with_blender_and_never_flip(armature, mode):
    bone, name = armature.pose.bones["Head"], rotation_channels.rotation_channel(mode)
    bone.rotation_mode = mode
    for axis in (*np.eye(3), np.array([0.6, 0.64, 0.48])):
        spin = from_vector(np.outer(np.linspace(0, 4 * np.pi, 161), axis))
        values = rotation_channels.to_values(spin, mode, np.array(AT_REST[name]))
        assert np.abs(np.diff(values[1:], axis=0)).max() < np.pi / 2 + 0.1
        np.testing.assert_allclose(rotation_channels.to_matrices(values, mode), spin, atol=1e-6)
        for value, rotation in zip(values[::7], spin[::7], strict=True):
            setattr(bone, name, value)
            np.testing.assert_allclose(bone.matrix_basis.to_3x3(), rotation, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "carrier"),
    [
        (root_motion_on_the_object, "location"),
        (root_motion_on_a_bone, 'pose.bones["Root"].location'),
    ],
)
def test_travel_stays_on_the_channel_that_carried_it(armature, change, carrier):
    change(armature)
    job = prepare(armature, RANGE)
    finish(job, tumbling(job), 0)
    baked = keys(armature, armature.animation_data.action)
    assert np.ptp(baked[carrier, 0], axis=0)[1] > 10
    assert all(np.ptp(baked['pose.bones["Hips"].location', i], axis=0)[1] == 0 for i in range(3))


def test_the_source_and_the_unsimulated_bones_keep_their_keys(armature):
    source = armature.animation_data.action
    before = keys(armature, source)
    job = prepare(armature, RANGE)
    finish(job, tumbling(job), 0)
    assert keys(armature, source) == before
    baked = keys(armature, armature.animation_data.action)
    kept = [key for key in before if any(f'{name}"' in key[0] for name in ("Finger", "Neck"))]
    assert len(kept) == 9
    assert all(baked[key] == before[key] for key in kept)
    assert all(f'["{curve.group.name}"]' in curve.data_path for curve in curves(armature))


@pytest.mark.parametrize("back_by_hand", [False, True])
def test_a_then_b_then_a_gives_the_same_simulated_a(armature, back_by_hand):
    source, results = armature.animation_data.action, []
    for settings in (RANGE, replace(RANGE, pushes=(Push(0.1, "chest", (300, 0, 0), 0.2),)), RANGE):
        job = prepare(armature, settings)
        report = finish(job, take := simulate(job.shot), 0)
        assert_plays(armature, job, take)
        assert report.source_action == source.name
        results.append(keys(armature, bpy.data.actions[report.baked_action]))
        if back_by_hand:
            armature.animation_data.action = source
    assert results[0] == results[2] != results[1]


def test_a_saved_file_keeps_both_actions_and_the_result(armature, tmp_path):
    source = played(armature, NAMES, RANGE.frames)
    job = prepare(armature, RANGE)
    finish(job, take := tumbling(job), 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    armature = load_file(tmp_path / "saved.blend")[0]
    assert_plays(armature, job, take)
    assert armature.poise.result.source_action.name == "sway"
    assert armature.poise.result.leg_m == pytest.approx(0.85)
    show(armature, take=False)
    np.testing.assert_array_equal(played(armature, NAMES, RANGE.frames), source)


def test_a_duplicate_is_baked_on_its_own(armature):
    twin = armature.copy()
    bpy.context.scene.collection.objects.link(twin)
    original = played(armature, NAMES, RANGE.frames)
    job = prepare(twin, RANGE)
    finish(job, take := tumbling(job), 0)
    assert_plays(twin, job, take)
    np.testing.assert_array_equal(played(armature, NAMES, RANGE.frames), original)


def test_a_linked_rig_is_baked_through_an_override_that_survives_saving(armature, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["sway"]
    (linked,) = wanted.objects
    bpy.context.scene.collection.objects.link(linked)
    with pytest.raises(InputError, match="library override"):
        prepare(linked, RANGE)
    armature = linked.override_create(remap_local_usages=True)
    armature.poise.assist = 0.25
    for _ in range(2):
        job = prepare(armature, RANGE)
        finish(job, take := tumbling(job), 0)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
        (armature,) = load_file(tmp_path / "shot.blend")
        assert_plays(armature, job, take)
        if bpy.app.version < (5, 0):  # Later ones keep only the settings that the library has.
            assert (armature.poise.assist, len(armature.poise.result.bones)) == (0.25, 15)


def test_a_job_survives_renaming_and_undo(armature):
    bpy.ops.ed.undo_push()
    job = prepare(armature, RANGE)
    armature.name = "Renamed"
    bpy.ops.ed.undo_push()
    armature.location.x = 5
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    report = finish(job, take := tumbling(job), 0)
    assert report.armature == "Renamed"
    assert_plays(bpy.data.objects["Renamed"], job, take)


def limit_the_knee(armature):
    armature.pose.bones["LeftLeg"].constraints.new("LIMIT_ROTATION").use_limit_x = True


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda rig: bpy.data.objects.remove(rig), "armature was deleted"),
        (lambda rig: bpy.data.actions.remove(rig.animation_data.action), "action was deleted"),
        (lambda rig: setattr(rig.data.bones["Neck"], "name", "Nape"), "changed meanwhile"),
        (limit_the_knee, '"Limit Rotation" on the bone "LeftLeg"'),
    ],
)
def test_a_job_that_cannot_finish_says_why_and_changes_nothing(armature, meanwhile, words):
    job = prepare(armature, RANGE)
    meanwhile(armature)
    before = snapshot()
    with pytest.raises(InputError, match=words):
        finish(job, tumbling(job), 0)
    assert snapshot() == before


def test_a_constraint_in_the_way_is_named_before_simulating(armature):
    constraint = armature.pose.bones["Head"].constraints.new("COPY_ROTATION")
    constraint.target, constraint.subtarget = armature, "Hips"
    with pytest.raises(InputError, match='"Copy Rotation" on the bone "Head"'):
        prepare(armature, RANGE)


def test_saved_overrides_reach_the_shot(armature):
    saved = armature.poise
    saved.use_range, saved.frame_start, saved.frame_end = True, 5, 15
    saved.use_mass, saved.mass_kg, saved.use_floor, saved.floor_z = True, 55, True, -4
    saved.muscles, saved.stiffness = "custom", 123
    span = saved.contacts.add()
    span.foot, span.frame_start, span.frame_end, span.planted = "foot.R", 8, 11, False
    assert settings_of(armature).contacts == (ContactSpan("foot.R", 8, 11, False),)
    shot = prepare(armature, settings_of(armature)).shot
    assert (shot.ragdoll.mass_kg, shot.floor_m) == pytest.approx((55, -0.04))
    assert shot.muscles.stiffness == 123
    times_s, (contact,) = shot.clip.times_s, shot.contacts
    assert np.flatnonzero((times_s >= contact.start_s) & (times_s <= contact.end_s)).tolist() == [
        3,
        4,
        5,
        6,
    ]
