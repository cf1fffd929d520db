"""From saved pushes, keys, pins, casts and times to the shot."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest

from directed import (
    activate,
    assert_same,
    assert_same_as_released,
    cube,
    delete,
    keyed,
    shot_of,
    twin_of,
)
from places import DATA
from poise.blender_addon import directing
from poise.blender_addon.animation.playback import alone, play
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.settings import Settings
from poise.physics_core import storage
from poise.physics_core.errors import InputError
from poise.physics_core.shot import Shot
from poise.physics_core.simulation import simulate
from scenes import keys, snapshot


def flagged(armature, *flags):
    request = parse(["bake", "--out", "unused", *flags])
    return prepare_saved(armature, lambda rig: request.applied_to(settings_of(rig))).shot


def bake(armature):
    job = prepare_saved(armature)
    finish(job, simulate(replace(job.shot, controller="pd")), 0.0)


def test_a_file_saved_by_the_first_release_gives_the_shot_that_it_gave(walker):
    """Both files were written by that release, from a scene with wind and odd gravity."""
    (armature,) = load_file(DATA / "format1.blend")
    assert armature.poise.format == 1
    assert shot_of(armature).gravity_m_s2 == pytest.approx(bpy.context.scene.gravity[:])
    armature.poise.use_scene_gravity = False
    job = prepare_saved(armature)
    assert_same_as_released(job.shot, storage.load(Shot, DATA / "format1.shot.npz"))
    assert ['"Wind"' in notice for notice in job.notices] == [True]


def test_controls_and_switches_that_say_nothing_leave_the_shot_plain(walker):
    plain = prepare(walker, Settings()).shot
    directing.controls_of(walker)
    directing.key(walker, "assist", {1: 1, 20: 1})
    walker.poise.use_scene_gravity = walker.poise.use_fields = True
    shot = shot_of(walker)
    assert_same(shot, plain)
    assert shot.gravity_m_s2 == Shot.gravity_m_s2


def test_add_push_puts_an_arrow_on_the_body_and_keeps_the_panel(walker):
    bpy.context.scene.frame_set(16)
    assert bpy.ops.poise.add_push(body="head") == {"FINISHED"}
    arrow, head = bpy.context.object, walker.pose.bones["Head"]
    assert arrow.empty_display_type == "SINGLE_ARROW"
    assert (arrow.location - head.center).length < 0.06
    shot = shot_of(walker)
    (push,) = shot.pushes
    assert (push.start_s, push.body) == (0.5, "head")
    speed_m_s = np.multiply(push.force_n, push.duration_s / shot.ragdoll.mass_kg)
    assert np.linalg.norm(speed_m_s) == pytest.approx(0.8)
    assert speed_m_s[1] > 0.75  # The mannequin walks along -Y.

    bpy.ops.poise.remove(setting="pushes", index=0)
    assert bpy.context.object == walker
    assert "Push" not in bpy.data.objects


def test_a_push_follows_its_arrow_on_its_own_frame(walker):
    push = directing.add_push(walker, frame=11, strength=60, duration_s=0.1)
    keyed(push.arrow, "rotation_euler", {1: (0, 0, 0), 21: (0, math.pi, 0)})
    push.arrow.scale, push.arrow.hide_viewport = (3, 3, 3), True
    directing.add_push(walker, frame=5).enabled = False
    directing.add_push(walker, frame=90)
    job = prepare_saved(walker)
    (landing,) = job.shot.pushes
    assert landing.force_n == pytest.approx((600, 0, 0), abs=0.01)
    assert ["frame 90" in notice for notice in job.notices] == [True]
    (typed,) = flagged(walker, "--push", "0.1:head:1,2,3:0.5").pushes
    assert typed.force_n == (1, 2, 3)


def test_time_scale_converts_every_time(walker):
    saved = walker.poise
    directing.add_push(walker, frame=16, strength=60, duration_s=0.4)
    directing.add_prop(walker, cube("Ball"), release_frame=7)
    saved.use_span, saved.span_start, saved.span_end = True, 4, 500
    saved.time_scale, saved.blend_s, saved.lie_s = 0.5, 0.2, 3
    shot = shot_of(walker)
    assert (shot.clip.rate_hz, len(shot.clip.times_s), shot.lie_s) == (60, 39, 1.5)
    assert vars(shot.span) == pytest.approx({"start_s": 0.05, "end_s": 38 / 60, "blend_s": 0.1})
    (push,) = shot.pushes
    assert (push.start_s, push.duration_s) == pytest.approx((0.25, 0.2))
    assert math.hypot(*push.force_n) == pytest.approx(300)
    assert shot.scenery.props[0].release_s == pytest.approx(0.1)

    flags = "--time-scale 2 --push 1:head:9,0,0:0.1 --simulate 16:31 --loop --fall limp"
    shot = flagged(walker, *flags.split(), "--no-in-place")
    assert (shot.pushes[0].start_s, shot.pushes[0].duration_s) == (2, 0.2)
    assert (shot.span.start_s, shot.span.end_s) == (1, 2)
    assert (shot.loop, shot.fall, shot.in_place) == (True, "limp", False)
    with pytest.raises(InputError, match="outside the clip's frames 1:39"):
        flagged(walker, "--simulate", "39:60")


def test_a_push_outside_the_simulated_part_is_left_out_with_a_notice(walker):
    other = twin_of(walker, "Other")
    directing.add_character(walker, other)
    for rig in (walker, other):
        directing.add_push(rig, frame=5)
    directing.add_push(walker, frame=22)
    walker.poise.use_span, walker.poise.span_start, walker.poise.span_end = True, 20, 26
    job = prepare_saved(walker)
    assert [len(each.pushes) for each in job.shot.characters] == [1, 0]
    assert all("frame 5, outside" in each.notices[0] for each in (job, *job.others))
    assert simulate(job.shot).hits_s == pytest.approx((21 / 30,), abs=0.02)


def test_keys_made_while_a_take_shows_outlast_every_switch(walker):
    source = walker.animation_data.action
    before = keys(walker, source)
    bake(walker)
    controls = directing.controls_of(walker)
    keyed(controls, "poise_keys.strength", {1: 1, 21: 0.5, 300: 0.5})
    keyed(controls, "poise_keys.balance", {1: 1, 11: 0})
    controls.poise_keys.strength_arm_l = 0.5
    keyed(walker, "poise.assist", {1: 0.8, 21: 0})  # These land in the take.
    walker.poise.animated_head = True
    show(walker, take=False)
    show(walker, take=True)
    first = shot_of(walker)
    assert first.keys.strength.shape == (39, 6)
    assert first.keys.strength[10] == pytest.approx([0.75, 0.75, 0.375, 0.75, 0.75, 0.75])
    assert first.keys.balance[[0, 5, 38]] == pytest.approx([1, 0.5, 0])
    assert (first.assist, *first.keys.assist[[0, 5, 38]]) == pytest.approx((0.8, 1, 0.75, 0))
    assert first.animated == ("head",)

    bake(walker)
    assert_same(shot_of(walker), first)
    show(walker, take=False)
    assert_same(shot_of(walker), first)
    assert keys(walker, source) == before
    replaced = flagged(walker, "--assist", "0.3")
    assert (replaced.assist, replaced.keys.assist) == (0.3, None)


def test_assist_keyed_into_a_take_survives_a_look_at_another(walker):
    bake(walker)
    older = walker.animation_data.action
    bake(walker)
    newer = walker.animation_data.action
    keyed(walker, "poise.assist", {1: 0.8, 21: 0})
    for take in (older, newer):
        bpy.ops.poise.show_take(take=take.name)
    shot = shot_of(walker)
    assert (shot.assist, shot.keys.assist[10]) == pytest.approx((0.8, 0.5))


def test_a_pin_that_snaps_to_the_child_of_a_prop_says_where_it_holds(walker):
    bat, grip = cube("Bat"), cube("Grip", 0.1, location=(0, 0, 0.5))
    grip.parent = bat
    directing.add_prop(walker, bat)
    pin = directing.add_pin(walker, "hand.R", grip)
    assert ['middle of "Bat"' in text for text in prepare_saved(walker).notices] == [True]
    pin.snap = False
    assert prepare_saved(walker).notices == ()


def test_assist_that_a_script_keys_or_drives_on_the_armature_is_honoured(walker):
    keyed(walker, "poise.assist", {1: 2, 101: 0})
    bake(walker)
    show(walker, take=False)
    keyed(walker, "poise.assist", {1: 1})
    shot = shot_of(walker)
    assert (shot.assist, len(shot.clip.times_s), walker.poise.controls) == (1, 39, None)
    assert shot.keys.assist[30] == pytest.approx(0.7)
    walker.driver_add("poise.assist").driver.expression = "frame / 78"
    assert shot_of(walker).assist == pytest.approx(0.5)


def test_pins_reach_objects_props_and_characters(walker):
    other, ball, hook = twin_of(walker, "Other"), cube("Ball"), cube("Hook")
    keyed(hook, "location", {1: (0, 0, 2), 11: (1, 0, 2)})
    directing.add_prop(walker, ball)
    bpy.context.scene.frame_set(10)
    activate(walker)
    bpy.ops.poise.add_pin()
    directing.add_pin(walker, "chest", hook, start=5, end=8, snap=False)
    directing.add_pin(walker, "hand.L", ball)
    directing.add_pin(other, "hand.L", walker, "head")
    shot = shot_of(other)
    here, hooked, holding = shot.pins
    assert here.held.tolist() == [False] * 9 + [True] * 30
    hand = walker.pose.bones["RightHand"].center
    assert here.to_object.positions_m == pytest.approx(np.array([hand]), abs=0.04)
    assert (np.flatnonzero(hooked.held).tolist(), hooked.snap) == ([4, 5, 6], False)
    assert hooked.to_object.positions_m[5] == pytest.approx((0.5, 0, 2))
    assert (holding.to_prop, holding.held.tolist()) == (0, [True])
    assert shot.others[0].pins[0].to_character == (0, "head")


def test_every_member_of_a_cast_gives_the_same_job(walker):
    child = twin_of(walker, "A child")
    child.scale = (0.2, 0.2, 0.2)
    child.poise.muscles, child.poise.time_scale = "drunk", 3
    bpy.ops.poise.add_character()
    directing.add_push(child, frame=4)
    job = prepare_saved(child)
    assert_same(job.shot, shot_of(walker))
    (other,) = job.others
    assert (job.armature_uid, other.armature_uid) == (walker.session_uid, child.session_uid)
    assert other.shot.ragdoll.leg_m == pytest.approx(0.2 * job.shot.ragdoll.leg_m)
    assert (other.shot.muscles.sway, len(other.shot.pushes), job.shot.pushes) == (1, 1, ())
    assert ["time scale" in notice for notice in other.notices] == [True]
    assert flagged(child, "--time-scale", "0.5").others[0].clip.rate_hz == 60
    walker.poise.others[0].enabled = False
    assert shot_of(walker).others == ()


def test_a_get_up_is_read_over_its_own_frames_and_widens_the_limits(walker):
    walk, plain = walker.animation_data.action, shot_of(walker)
    rise = animate(walker, "getup_faceup")
    rise.name, bpy.context.scene.render.fps = "Get up", 30
    as_source = prepare(walker, Settings(floor_z=0))
    play(walker, alone(walker, walk))
    bpy.ops.poise.add_get_up()
    job = prepare_saved(walker)
    (clip,) = job.shot.get_ups
    assert_same(clip, job.bone_map.to_bodies(as_source.source.clip))
    room = np.array(
        [
            [np.subtract(b.upper_rad, b.lower_rad) for b in s.ragdoll.bodies]
            for s in (plain, job.shot)
        ]
    )
    assert (room[1] - room[0]).min() >= 0
    assert (room[1] - room[0]).max() > 0.05


def spoil(walker, case):
    if case in ("arrow", "removed arrow"):
        doomed = directing.add_push(walker).arrow
    elif case in ("target", "removed target"):
        doomed = directing.add_pin(walker, target=cube("Bar")).target
    elif case == "handle":
        doomed = directing.add_pin(walker, target=cube("Bar")).handle
    elif case == "controls":
        doomed = directing.controls_of(walker)
    elif case in ("character", "removed character"):
        doomed = directing.add_character(walker, twin_of(walker, "Other")).armature
    elif case == "removed collection":
        doomed = directing.add_scenery(walker)
    elif case == "unlinked collection":
        bpy.context.scene.collection.children.unlink(directing.add_scenery(walker))
        return "Scenery"
    else:
        doomed = directing.add_get_up(walker, bpy.data.actions.new("Rise")).action
    name = doomed.name
    if case.startswith("removed"):
        bpy.data.batch_remove([doomed])
    elif case != "foreign action":
        delete(doomed)
    return name


@pytest.mark.parametrize(
    "case",
    [
        *("arrow", "target", "handle", "controls", "character"),
        *(f"removed {what}" for what in ("arrow", "target", "character", "collection", "action")),
        *("unlinked collection", "foreign action"),
    ],
)
def test_a_deleted_or_unfit_target_is_named_before_and_at_the_bake(walker, case):
    name = spoil(walker, case)
    activate(walker)
    (problem,) = saved_problems(walker)
    assert f'"{name}"' in problem
    before = snapshot()
    with pytest.raises(RuntimeError) as raised:
        bpy.ops.poise.simulate()
    assert problem in str(raised.value)
    assert snapshot() == before

    lists = ("pushes", "pins", "others", "get_ups", "controls")
    used = next((name for name in lists if getattr(walker.poise, name)), "scenery")
    bpy.ops.poise.remove(setting=used)
    assert saved_problems(walker) == []


def test_the_button_and_the_command_bake_the_same_saved_push(walker, tmp_path):
    directing.add_push(walker, frame=20, direction=(1, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.poise.simulate()
    pressed = keys(walker, walker.animation_data.action)
    hips = [pressed['pose.bones["Hips"].location', 0][at][1] for at in (18, -1)]
    assert hips[1] - hips[0] > 0.1
    assert main(["bake", str(tmp_path / "shot.blend"), "--out", str(tmp_path / "out")]) == 0
    (baked,) = load_file(tmp_path / "out" / "shot.blend")
    assert keys(baked, baked.animation_data.action) == pressed


def test_characters_baked_apart_cannot_share_a_prop(walker, tmp_path, capfd):
    other = twin_of(walker, "Other")
    play(other, alone(other, walker.animation_data.action))
    directing.add_prop(walker, cube("Ball"))
    other.poise.scenery = walker.poise.scenery
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert main(["bake", str(tmp_path / "shot.blend"), "--out", str(tmp_path / "out")]) == 2
    assert "share a loose prop" in capfd.readouterr().err


def test_rows_added_to_a_library_override_survive_saving(walker, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Mannequin"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    armature = wanted.objects[0].override_create(remap_local_usages=True)
    activate(armature)
    for frame, role, bone in ((3, "head", "Neck"), (9, "chest", "Spine1")):
        bpy.ops.poise.choose_bone(role=role, bone=bone)
        bpy.ops.poise.set_contact(frame_start=frame, frame_end=frame + 2)
        directing.add_push(armature, frame=frame)
        directing.add_pin(armature, start=frame)
    directing.key(armature, "balance", {1: 1, 9: 0})
    directing.add_scenery(armature, [cube("Step")])
    before = shot_of(armature)
    armature.override_library.operations_update()  # As every undo step does.
    assert (len(before.contacts), len(before.pushes), len(before.pins)) == (2, 2, 2)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (armature,) = load_file(tmp_path / "shot.blend")
    assert len(armature.poise.bones) == 2
    assert_same(shot_of(armature), before)
