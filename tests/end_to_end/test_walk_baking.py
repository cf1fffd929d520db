"""A SIMBICON walk from the panel and the command line to keyframes, and the demo character."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import control_rigs
from directed import shot_of, twin_of
from poise.blender_addon import directing
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, show
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.report_loading import load_report
from poise.blender_addon.samples.motions import ANKLE_HEIGHT_M
from poise.physics_core.gait_files import preset_gait, save_gait
from poise.physics_core.simulation import simulate
from rigs import TRUNK, write_bvh
from scenes import assign_alone, curves, keys, open_rig, played

WALK = ("--controller", "simbicon")


def bake(out, *arguments):
    return main(["bake", *map(str, arguments), "--out", str(out)])


def baked(rig):
    """The report, after checking that Blender plays the legs and the hips as simulated."""
    job = prepare_saved(rig)
    take = simulate(job.shot)
    report = finish(job, take, 0.0)
    bodies = ("pelvis", "shin.L", "foot.L", "foot.R")
    heads = played(rig, [report.bones[body] for body in bodies], job.source.frames)[..., :3, 3]
    simulated_m = take.clip.positions_m[:, [job.shot.ragdoll.index(body) for body in bodies]]
    assert heads * job.source.metres_per_unit == pytest.approx(simulated_m, abs=0.005)
    return report


def test_the_command_walks_a_capture_for_longer_than_it_lasts(tmp_path, capsys):
    source = write_bvh(tmp_path, frames=40, t_pose_frames=2)
    flags = ("--speed", 1, "--seconds", 4, "--mark", "0,-200", "--export", "glb,bvh")
    assert bake(tmp_path / "out", source, *WALK, *flags) == 0
    report = load_report(tmp_path / "out" / "sway.report.json")
    assert (report.frame_start, report.frame_end, report.fell_at) == (1, 121, None)
    assert (report.walk.gait, report.walk.speed_m_s, report.assist.peak) == ("walk", 1, 0)
    assert report.notices == () and "error" not in capsys.readouterr().out

    (rig,) = load_file(tmp_path / "out" / "sway.blend")
    assert bpy.context.scene.frame_end == 121
    hips, hand, finger = played(rig, ["Hips", "LeftHand", "LeftFinger"], (1, 121)).swapaxes(0, 1)
    off_mark_m = np.linalg.norm(hips[-1, :2, 3] - (0, -200)) * report.inferred.metres_per_unit
    assert off_mark_m < 0.3 and report.walk.off_mark_m == pytest.approx(off_mark_m, abs=0.02)
    assert report.walk.distance_m == pytest.approx(2, abs=0.4) and report.walk.steps >= 3
    assert np.ptp(np.linalg.inv(hand) @ finger, axis=0).max() < 1e-3, "the source's finger waves"
    (exported,) = load_file(tmp_path / "out" / "sway.bvh")
    assert exported.animation_data.action.frame_range[1] == 121


@pytest.mark.parametrize("output", ["action", "layer"])
def test_a_take_leaves_the_source_and_its_root_motion_alone(walker, output):
    directing.set_gait(walker)
    for frame, x in ((1, 1), (30, 4)):
        walker.location.x = x
        walker.keyframe_insert("location", frame=frame)
    walker.poise.output, source = output, walker.animation_data.action
    before, as_played = keys(walker, source), played(walker, ["LeftFoot"], (1, 39))
    assert baked(walker).fell_at is None
    assert walker.location.x == pytest.approx(1) and keys(walker, source) == before
    show(walker, take=False)
    assert played(walker, ["LeftFoot"], (1, 39)) == pytest.approx(as_played, abs=1e-5)


def test_a_rig_with_no_action_walks_in_its_pose_beside_a_tracked_one(walker):
    idle = twin_of(walker, "Idle", x=2)
    idle.pose.bones["LeftShoulder"].rotation_quaternion = shrug = (0.995, 0.0998, 0, 0)
    directing.set_gait(idle)
    directing.add_character(walker, idle)
    job = prepare_saved(idle)
    (report,) = finish(job, simulate(job.shot), 0.0).others
    assert (report.source_action, report.frame_end, report.fell_at) == (None, 39, None)
    assign_alone(idle, bpy.data.actions[report.baked_action])
    assert played(idle, ["Hips"], (39, 39))[0, 0, 1, 3] < -0.2
    assert idle.pose.bones["LeftShoulder"].rotation_quaternion[:] == pytest.approx(shrug)


def test_a_control_rig_walks_from_its_controls(walker, tmp_path):
    rig = open_rig(tmp_path, frames=20)
    control_rigs.copy_controls(rig, curves(rig))
    directing.set_gait(rig)
    bpy.context.scene.frame_end = 40
    assert prepare_saved(rig).source.controls and baked(rig).fell_at is None


def test_a_walkers_fall_is_explained_in_a_walkers_terms(walker):
    limp = replace(preset_gait("walk"), position_gain=0, velocity_gain=0)
    directing.set_gait(walker, limp)
    bpy.context.scene.frame_end = 150
    (found,) = baked(walker).diagnosis
    assert "edits of the gait" in found.text
    assert not any(word in found.text for word in ("Assist", "Tracker", "source"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--speed", 1), "add --controller simbicon"),
        (("--blind", "--controller", "pd"), "add --controller simbicon"),
        ((*WALK, "--gait", "strut"), '"strut"'),
        ((*WALK, "--gait", "missing.json"), "cannot be opened"),
        ((*WALK, "--speed", -1), "from 0 up"),
        ((*WALK, "--seconds", "nan"), "above 0"),
        ((*WALK, "--seconds", 1e9), "limit"),
        ((*WALK, "--seconds", 1, "--frames", "1:9"), "one of them"),
        ((*WALK, "--curve", "Road"), 'no object "Road"'),
        ((*WALK, "--curve", "sway"), "not a curve"),
        ((*WALK, "--mark", "inf,0"), "finite"),
        ((*WALK, "--loop"), "Loop"),
    ],
)
def test_a_bad_walk_gets_one_sentence_and_no_file(tmp_path, capsys, flags, words):
    assert bake(tmp_path / "out", write_bvh(tmp_path), *flags) == 2
    (sentence,) = capsys.readouterr().err.splitlines()
    assert words in sentence and not (tmp_path / "out").exists()


def test_a_rig_without_legs_is_refused(tmp_path, capsys):
    assert bake(tmp_path / "out", write_bvh(tmp_path, rows=TRUNK), *WALK) == 2
    assert "two legs" in capsys.readouterr().err


def test_flags_replace_a_saved_walk(walker, tmp_path):
    def applied(*flags):
        return parse(["bake", "--out", "out", *map(str, flags)]).applied_to(settings_of(walker))

    assert applied(*WALK).walk.seconds == 10
    directing.set_gait(walker, "sneak")
    directing.add_curve(walker)
    assert applied() == replace(settings_of(walker), settle=True)
    save_gait(mine := replace(preset_gait("run"), name="mine"), tmp_path / "mine.json")
    walk = applied("--gait", tmp_path / "mine.json", "--speed", 3, "--heading", 90).walk
    assert (walk.gait, walk.speed_m_s, walk.use_speed_keys, walk.curve) == (mine, 3, False, None)
    assert walk.heading_rad == pytest.approx(np.pi / 2)


def test_the_demo_character_gives_a_result_in_two_clicks(walker):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert bpy.ops.poise.add_demo() == {"FINISHED"}
    rig, scene = bpy.context.object, bpy.context.scene
    assert (rig.select_get(), scene.render.fps) == (True, 24)
    frames = scene.frame_start, scene.frame_end
    source = played(rig, ["Hips", "LeftFoot"], frames)[..., :3, 3]
    assert source[-1, 0, 1] < -4 and np.abs(source[:, 0, 0]).max() < 0.1
    assert np.abs(np.diff(source[:, 0], 2, axis=0)).max() < 0.02, "the strides do not join"
    assert source[:, 1, 2].min() == pytest.approx(ANKLE_HEIGHT_M, abs=0.01)

    assert len(shot_of(rig).pushes) == 1 and bpy.ops.poise.simulate() == {"FINISHED"}
    assert not rig.poise.result.fell
    assert played(rig, ["Hips"], frames)[:, 0, 0, 3].max() > 0.15
