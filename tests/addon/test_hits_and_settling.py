"""Hits from flags, job files and the panel, and the baking of a take that outlasts its source."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest

import poise
from baked import root_motion_on_a_bone
from made_takes import falling, take_of
from poise.blender_addon import directing
from poise.blender_addon.animation.fcurves import all_curves
from poise.blender_addon.batching.variations import variations
from poise.blender_addon.commands.arguments import parse_bake
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes.overlay_data import recording_of
from poise.blender_addon.ui.overlays import geometry
from poise.physics_core.directing import BEHAVIOURS, Hit
from poise.physics_core.errors import InputError
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from scenes import open_rig, played


@pytest.fixture
def armature(tmp_path):
    rig = open_rig(tmp_path, frames=40)
    poise.register()
    yield rig
    poise.unregister()


def given(*flags, saved=None):
    return parse_bake(["--out=.", *flags]).applied_to(saved or Settings())


def test_hits_are_typed_tolerantly():
    assert given("--hit", "1:JAB:0, 1, 0", "--hit", " 2 : shot : -1,0,0 : Thigh_l").hits == (
        Hit(1, "jab", (0, 1, 0)),
        Hit(2, "shot", (-1, 0, 0), "thigh.L"),
    )
    assert given("--hit=1:gut:0,1,0:+rig:Tail").hits[0].body == "+rig:Tail"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1:slap:0,1,0", 'no kind of hit "slap"; use one of jab, gut'),
        ("1:jab:0,1,0:nose", 'no body to hit "nose"; use one of'),
        ("1:jab:0,0,0", "has no direction"),
        ("1:jab:0,1", "is not like 1.5:jab:0,1,0"),
        ("jab", "is not like 1.5:jab:0,1,0"),
    ],
)
def test_a_wrong_hit_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        given("--hit", text)


def test_a_job_file_lists_and_sweeps_hits():
    sweep = {"kind": ["Jab", "gut"], "directions": 4, "at": 1}
    jobs = variations({"bake": {"hit": ["0.2:shove:1,0,0"]}, "vary": {"hit": sweep}}, Path())
    assert len(jobs) == 8 and jobs[1].labels == {"hit": "jab-090deg-at1s"}
    assert jobs[1].arguments == ["--hit=0.2:shove:1,0,0", "--hit=1:jab:0,1,0"]
    with pytest.raises(InputError, match="a sweep needs kind, directions and at"):
        variations({"vary": {"hit": {"kind": "jab", "at": 1}}}, Path())


@pytest.mark.parametrize(
    ("flags", "settles"),
    [
        ("", True),
        ("--no-settle", False),
        ("--frames=1:9", False),
        ("--simulate=1:9", False),
        ("--frames=1:9 --settle", True),
        ("--controller=simbicon", True),
        ("--controller=simbicon --seconds=3", False),
    ],
)
def test_it_settles_unless_a_range_is_given(flags, settles):
    assert given(*flags.split()).settles == settles


def test_the_panels_tick_follows_the_range_until_it_is_clicked(armature):
    saved = armature.poise
    assert saved.settles
    saved.use_range = True
    assert not saved.settles and not settings_of(armature).settles
    saved.settles = True
    assert saved.settles and settings_of(armature).settles


def test_an_arrow_and_keyed_weights_reach_the_shot(armature):
    row = directing.add_hit(armature, "sweep", frame=16, direction=(1, 0, 0), strength=0.5)
    directing.add_push(armature, frame=5)
    directing.key(armature, "look", {1: 1, 40: 0})
    shot = prepare_saved(armature).shot
    (hit,) = shot.hits
    assert (hit.start_s, hit.kind, hit.body, hit.strength) == (0.5, "sweep", None, 0.5)
    assert hit.direction == pytest.approx((1, 0, 0), abs=1e-6)
    assert shot.keys.behaviours[-1].tolist() == [name != "look" for name in BEHAVIOURS]

    flagged = given("--hit=1:jab:0,1,0", saved=settings_of(armature))
    assert [arrow.called for arrow in flagged.arrows] == ["push"]
    bpy.data.objects.remove(row.arrow)
    assert "remove its hit under Direct > Hits" in saved_problems(armature)[0]


def test_a_late_hit_is_baked_reported_marked_and_drawn(walker):
    scene = bpy.context.scene
    end = scene.frame_end
    scene.frame_set(end - 2)
    bpy.ops.poise.add_hit(kind="jab")
    job = prepare_saved(walker)
    report = finish(job, take := simulate(job.shot), 0)
    assert report.settled_frames > 20
    assert scene.frame_end == report.frame_end == end + report.settled_frames
    assert [(b.frame, b.kind, b.body) for b in report.blows] == [(end - 2, "jab", "head")]
    assert scene.timeline_markers["Jab"].frame == end - 2
    hips = played(walker, ["Hips"], (1, report.frame_end))[:, 0, :3, 3]
    np.testing.assert_allclose(hips, job.bone_map.to_bones(take.clip).positions_m[:, 0], atol=1e-3)
    recording = recording_of(bpy.data.actions[report.baked_action])
    assert geometry.blows(recording, end - 2) and not geometry.blows(recording, end - 5)


def outlasting(take, added, step_m):
    """The take with more samples, on which its last pose drifts."""
    index = np.arange(len(take.planted) + added)
    held = np.minimum(index, len(take.planted) - 1)
    positions_m = take.clip.positions_m[held] + np.outer(index - held, step_m)[:, None]
    times_s = take.clip.times_s if take.source_times_s is None else take.source_times_s
    clip = Clip(take.clip.rate_hz, take.clip.rotations[held], positions_m)
    return replace(take, clip=clip, planted=take.planted[held], source_times_s=times_s[held])


def test_a_travelling_root_goes_along_past_the_end(armature):
    root_motion_on_a_bone(armature)
    job = prepare(armature, Settings())
    finish(job, outlasting(take_of(job), 10, (0.05, 0, 0)), 0)
    root = played(armature, ["Root"], (40, 50))[:, 0, :3, 3] * job.source.metres_per_unit
    np.testing.assert_allclose(np.diff(root, axis=0), [(0.05, 0, 0)] * 10, atol=1e-4)


@pytest.mark.parametrize("output", ["action", "layer"])
def test_no_bone_plays_on_over_a_body_that_is_down(armature, output):
    for curve in all_curves(armature.animation_data.action):
        curve.modifiers.new("CYCLES")
    job = prepare(armature, Settings(output=output, frames=(1, 40)))
    names = job.source.skeleton.names
    assert len(names) > len(job.bone_map.bones)
    finish(job, outlasting(falling(job), 10, (0, 0, 0)), 0)
    assert np.ptp(played(armature, names, (31, 50)), axis=0).max() < 1e-3
