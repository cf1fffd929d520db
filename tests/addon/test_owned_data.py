"""Poise deletes or replaces no action, strip or track that the user has changed or is using."""

import bpy
import numpy as np
import pytest

import poise
from places import DATA
from poise.blender_addon import directing, ragdoll_editing
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes import library
from poise.physics_core.shot import AssistUse, Take
from poise.physics_core.skeleton import Clip
from scenes import curves, keys, open_rig, played

SPAN = (1, 6)
JOINTS = ["Hips", "Head", "LeftHand", "RightFoot"]


@pytest.fixture
def rig(tmp_path):
    armature = open_rig(tmp_path, frames=6)
    bpy.context.view_layer.objects.active = armature
    poise.register()
    yield armature
    poise.unregister()


def bake(rig, **settings):
    """A take that is the source, a metre to one side."""
    job = prepare(rig, Settings(frames=SPAN, **settings))
    clip = job.shot.clip
    aside = Clip(clip.rate_hz, clip.rotations, np.add(clip.positions_m, (1, 0, 0)))
    take = Take(aside, AssistUse(0, 0, 0, 0), 0, None, (), 0, np.ones((6, 2), bool), (0, 0, 0), 0)
    return bpy.data.actions[finish(job, take, 0).baked_action]


def motion(rig, joints=JOINTS):
    return played(rig, joints, SPAN)


def reopened(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "saved.blend"))
    return load_file(folder / "saved.blend")[0]


def strips(rig):
    return [
        (t.name, t.mute, s.name, s.mute, s.action.name, s.frame_start, s.frame_end, s.repeat)
        for t in rig.animation_data.nla_tracks
        for s in t.strips
    ]


def strip_named(rig, name):
    return rig.animation_data.nla_tracks[name].strips[0]


@pytest.mark.parametrize("output", ["action", "layer"])
@pytest.mark.parametrize("saved_between", [False, True])
def test_the_source_outlives_a_deleted_take_and_is_used(rig, tmp_path, output, saved_between):
    curves(rig)[0].mute = True  # so that the take keys a channel that the source leaves alone
    name, source = rig.animation_data.action.name, motion(rig)
    take = bake(rig, output=output)
    first = motion(rig)
    bpy.data.actions.remove(take)
    rig = reopened(tmp_path) if saved_between else rig
    bake(rig, output=output)
    rig = reopened(tmp_path)
    assert motion(rig) == pytest.approx(first, abs=1e-3)
    show(rig, take=False)
    assert (rig.animation_data.action.name, strips(rig)) == (name, [])
    assert motion(rig) == pytest.approx(source, abs=1e-4)


def test_the_source_comes_back_as_soon_as_its_take_is_deleted(rig):
    source = rig.animation_data.action
    bpy.data.actions.remove(bake(rig))
    bpy.context.view_layer.update()
    assert rig.animation_data.action == source


def test_an_earlier_source_outlives_its_takes(rig, tmp_path):
    source = rig.animation_data.action
    name, other, take = source.name, source.copy(), bake(rig)
    rig.animation_data.action = other
    bake(rig)
    bpy.data.actions.remove(take)
    reopened(tmp_path)
    assert name in bpy.data.actions


def empty():
    return bpy.data.objects.new("Other", None)


def as_the_action(rig, take):
    rig.poise.action = take


def in_a_constraint(rig, take):
    rig.pose.bones["Head"].constraints.new("ACTION").action = take


def in_another_object_s_constraint(rig, take):
    empty().constraints.new("ACTION").action = take


def in_a_driver(rig, take):
    rig["dial"] = 0.0
    target = rig.driver_add('["dial"]').driver.variables.new().targets[0]
    target.id_type, target.id = "ACTION", take


def in_a_custom_property(rig, take):
    bpy.context.scene["favourite"] = take


def played_by_another(rig, take):
    empty().animation_data_create().action = take


def with_a_key_moved(rig, take):
    curves(rig, take)[4].keyframe_points[2].co.y += 0.01


def with_a_modifier(rig, take):
    curves(rig, take)[0].modifiers.new("NOISE")


def as_an_asset(rig, take):
    take.asset_mark()


USES = [as_the_action, in_a_constraint, in_another_object_s_constraint, in_a_driver]
USES += [in_a_custom_property, played_by_another]
EDITS = [with_a_key_moved, with_a_modifier, as_an_asset]


def test_delete_unkept_leaves_whatever_is_used_or_edited(rig):
    changed = {change: bake(rig) for change in (*USES, *EDITS)}
    bake(rig)
    ghost, current = bake(rig), bake(rig)
    bpy.ops.poise.compare_take(take=ghost.name)
    for change, take in changed.items():
        change(rig, take)
    names = [take.name for take in (*changed.values(), current)]
    bpy.ops.poise.delete_unkept()
    assert [take.name for take in library.takes_of(rig)] == names
    for use in USES:
        with pytest.raises(RuntimeError, match="is used by"):
            bpy.ops.poise.delete_take(take=changed[use].name)
    bpy.ops.poise.delete_take(take=changed[with_a_key_moved].name)
    assert len(library.takes_of(rig)) == len(names) - 1


@pytest.mark.parametrize("output", ["action", "layer"])
def test_an_untouched_take_is_still_spare_after_saving(rig, tmp_path, output):
    bake(rig, output=output, reduce_mm=2)
    last = bake(rig, output=output).name
    rig = reopened(tmp_path)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.poise.delete_unkept()
    assert [take.name for take in library.takes_of(rig)] == [last]
    bpy.ops.poise.delete_take(take=last)
    assert (strips(rig), len(bpy.data.actions)) == ([], 1)


def copied(rig):
    track = rig.animation_data.nla_tracks.new()
    strip = track.strips.new("", 3, strip_named(rig, "Poise Physics").action)
    strip.name = "Poise Physics.001"
    return strip.name


def moved(rig):
    strip_named(rig, "Poise Physics").frame_start_ui += 2
    return "Poise Physics"


def repeated(rig):
    strip_named(rig, "Poise Physics").repeat = 3
    return "Poise Physics"


def swapped(rig):
    strip = strip_named(rig, "Poise Source")
    strip.action = strip.action.copy()
    return "Poise Source"


def joined_by_another(rig):
    track = rig.animation_data.nla_tracks["Poise Source"]
    strip = track.strips.new("", 50, track.strips[0].action.copy())
    strip.name = "Wave"
    return strip.name


@pytest.mark.parametrize("edit", [copied, moved, repeated, swapped, joined_by_another])
def test_a_strip_that_the_user_touched_stays_as_it_is(rig, tmp_path, edit):
    source = motion(rig)
    bake(rig, output="layer")
    name = edit(rig)
    (theirs,) = (strip for strip in strips(rig) if strip[2] == name)
    for _ in range(2):
        show(rig, take=False)
        assert strips(rig) == [theirs]
        assert motion(rig) == pytest.approx(source, abs=1e-4)
        show(rig, take=True)
        assert theirs in strips(rig)
    bake(rig, output="layer")
    rig = reopened(tmp_path)
    show(rig, take=False)
    assert strips(rig) == [theirs]


def test_a_swapped_source_strip_is_what_is_simulated_next(rig):
    other = rig.animation_data.action.copy()
    for key in curves(rig, other)[0].keyframe_points:
        key.co.y += 40
    bake(rig, output="layer")
    strip_named(rig, "Poise Source").action = other
    strip_named(rig, "Poise Physics").influence = 0
    seen = motion(rig)
    job = prepare(rig, Settings(frames=SPAN))
    hips_m = seen[:, 0, :3, 3] * job.source.metres_per_unit
    assert job.shot.clip.positions_m[:, 0] == pytest.approx(hips_m, abs=1e-4)


def test_a_moved_physics_strip_does_not_show_through_a_sparse_source(rig):
    for curve in curves(rig)[:3]:
        curve.mute = True
    source = motion(rig)
    bake(rig, output="layer")
    moved(rig)
    show(rig, take=False)
    assert motion(rig) == pytest.approx(source, abs=1e-4)


def test_the_source_comes_back_after_the_physics_strip_is_deleted(rig):
    source = rig.animation_data.action
    bake(rig, output="layer")
    tracks = rig.animation_data.nla_tracks
    tracks.remove(tracks["Poise Physics"])
    show(rig, take=False)
    assert (rig.animation_data.action, strips(rig)) == (source, [])


def prefixed(rig):
    for bone in list(rig.data.bones):
        bone.name = f'rig:"{bone.name}'
    return [f'rig:"{name}' for name in JOINTS]


def exchanged(rig):
    bones = rig.data.bones
    for old, new in (("LeftArm", "Spare"), ("RightArm", "LeftArm"), ("Spare", "RightArm")):
        bones[old].name = new
    return JOINTS


def in_edit_mode(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Hips"].name = "Pelvis"
    rig.data.edit_bones.new("Extra").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    return ["Pelvis", *JOINTS[1:]]


@pytest.mark.parametrize(
    ("rename", "output", "take_shows"),
    [
        (prefixed, "action", True),
        (prefixed, "action", False),
        (exchanged, "action", True),
        (exchanged, "layer", True),
        (in_edit_mode, "action", True),
    ],
)
def test_the_source_and_every_take_follow_renamed_bones(rig, tmp_path, rename, output, take_shows):
    source, earlier = motion(rig), bake(rig, output=output).name
    bake(rig, output=output)
    take = motion(rig)
    show(rig, take_shows)
    joints = rename(rig)
    rig = reopened(tmp_path)
    bpy.context.view_layer.objects.active = rig
    assert [spare.name for spare in library.spare_takes(rig)] == [earlier]
    show(rig, take=False)
    assert motion(rig, joints) == pytest.approx(source, abs=1e-4)
    bpy.ops.poise.show_take(take=earlier)
    assert motion(rig, joints) == pytest.approx(take, abs=1e-4)
    assert rig.poise.result.bones["pelvis"].bone == joints[0]


def test_get_ups_and_settings_follow_a_renamed_bone(rig):
    get_up = directing.add_get_up(rig, rig.animation_data.action.copy()).action
    ragdoll_editing.edit_body(rig, "+Hips", mass=2)
    rig.poise_controls.head = directing.add_pin(rig).bone = "Hips"
    bake(rig)
    rig.data.bones["Hips"].name = "Pelvis"
    bpy.context.view_layer.update()
    assert 'pose.bones["Pelvis"].location' in {path for path, _ in keys(rig, get_up)}
    assert [edit.body for edit in ragdoll_editing.edits_of(rig).bodies] == ["+Pelvis"]
    assert rig.poise_controls.head == rig.poise.pins[0].bone == "Pelvis"


def test_simulate_straight_after_a_renaming_reads_the_source(rig):
    rig.poise.controller, rig.poise.settle = "passive", False
    bpy.ops.poise.simulate()
    before = motion(rig)
    rig.data.bones["Hips"].name = "Pelvis"
    bpy.ops.poise.simulate()
    assert motion(rig, ["Pelvis", *JOINTS[1:]]) == pytest.approx(before, abs=1e-3)


def test_a_source_that_another_rig_plays_keeps_its_names_for_that_rig(rig):
    twin = rig.copy()
    twin.data = rig.data.copy()
    bpy.context.scene.collection.objects.link(twin)
    source, before = motion(rig), keys(twin, None)
    bake(rig)
    joints = prefixed(rig)
    bpy.context.view_layer.update()
    show(rig, take=False)
    assert motion(rig, joints) == pytest.approx(source, abs=1e-4)
    assert keys(twin, None) == before


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_an_older_file_keeps_its_source_when_its_take_is_deleted(rig, name):
    if name == "format2" and bpy.app.version < (4, 4):
        pytest.skip("a later Blender saved it, and this one crashes on it")
    rig = load_file(DATA / f"{name}.blend")[0]
    source = rig.poise.result.source_action
    bpy.data.actions.remove(library.showing(rig))
    bpy.context.view_layer.update()
    assert rig.animation_data.action == source


def test_a_layer_with_no_note_is_known_by_its_names(rig):
    """Files from before there were notes and seals have only the names."""
    source, spare = rig.animation_data.action, bake(rig)
    bake(rig, output="layer")
    for holder in (rig, *bpy.data.actions):
        for key in ("_poise_laid", "_poise_stand_in", "_poise_bones", "_poise_seal"):
            holder.pop(key, None)
    repeated(rig)
    show(rig, take=False)
    assert [strip[2] for strip in strips(rig)] == ["Poise Physics"]
    assert rig.animation_data.action == source
    bpy.ops.poise.delete_unkept()
    assert spare in library.takes_of(rig)
