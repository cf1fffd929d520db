"""The scene's time and gravity count, and a slow capture gets its own rate."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from capturing import capture
from directed import cube, shot_of
from places import MOCAP
from poise.blender_addon import directing
from poise.blender_addon.job import finish
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.rigs.reader import read_rig
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.settings import Settings
from poise.physics_core.reference.flights import refitted_flights
from poise.physics_core.simulation import simulate
from scenes import played
from sets import com_m


def test_slow_motion_is_inferred_shown_and_can_be_overridden(walker):
    animate(walker, "run", cycles=4)
    bpy.context.scene.render.fps = 6
    job = prepare_saved(walker)
    scale = 6 / job.shot.clip.rate_hz
    assert scale == pytest.approx(6 / 30, rel=0.3)
    report = finish(job, simulate(job.shot), 0)
    assert (report.inferred.time_scale, walker.poise.result.time_scale) == pytest.approx(
        (scale,) * 2
    )
    assert f"Time Scale of {scale:g}" in report.notices[0]
    assert directing.add_push(walker).duration_s == pytest.approx(0.2 / scale)

    walker.poise.use_time_scale = True
    assert walker.poise.time_scale == pytest.approx(scale)
    walker.poise.time_scale = 1
    assert shot_of(walker).clip.rate_hz == 6
    walker.poise.use_time_scale = False
    assert shot_of(walker).clip.rate_hz == 6 / scale


@pytest.mark.skipif(not MOCAP.exists(), reason="needs the shared clips")
@pytest.mark.parametrize(
    "name", ["cmu_02_04_jump", "cmu_10_03_kick", "cmu_daz_run", "accad_Male1_A3_SwingArms"]
)
def test_capture_imported_with_blender_s_defaults_gets_its_rate(walker, name):
    entries = json.loads((MOCAP / "manifest.json").read_text())
    entry = next(each for each in entries if name in each["file"])
    bpy.context.scene.render.fps = 24
    bpy.ops.import_anim.bvh(filepath=str(MOCAP / entry["file"]))
    for frames in (None, (20, 60)):
        source = read_rig(bpy.context.object, Settings(frames=frames))
        # Nothing tells 30 from 24.
        assert source.clip.rate_hz == (120 if entry["fps"] == 120 else 24)


def test_under_time_stretching_everything_is_on_the_frame_that_the_user_saw(walker):
    animate(walker, "walk", cycles=2)
    render = bpy.context.scene.render
    render.frame_map_old, render.frame_map_new = 100, 200
    calm = played(walker, ["Spine1"], (2, 100))[:, 0, :3, 3]
    directing.add_push(walker, frame=60, direction=(1, 0, 0))
    directing.add_prop(walker, cube("Ball", 0.2, location=(3, 0, 1)), release_frame=32)
    walker.poise.use_range, walker.poise.frame_start, walker.poise.frame_end = True, 2, 100
    job = prepare_saved(walker)
    assert job.shot.pushes[0].duration_s == pytest.approx(0.2)
    assert job.shot.scenery.props[0].release_s == pytest.approx(0.5)
    report = finish(job, simulate(job.shot), 0)
    assert (report.frame_start, report.frame_end, report.hits) == (2, 100, (60,))
    aside_m = np.abs(played(walker, ["Spine1"], (2, 100))[:, 0, 0, 3] - calm[:, 0])
    assert aside_m[:58].max() < 0.04 and aside_m[78] > 0.1


@pytest.mark.parametrize("share", [0.16, 0.5, 2])
def test_a_flight_keeps_its_launch_and_follows_the_closed_form(share):
    times_s = np.arange(41) / 80
    arc_m = np.c_[2 * times_s, 0 * times_s, 1 + 2.4525 * times_s - 9.81 / 2 * times_s**2]
    airborne = np.r_[False, [True] * 39, False]
    clocks, centres_m = refitted_flights(arc_m, airborne, 9.81 * share)
    assert (len(clocks) - 1) / 80 == pytest.approx(0.5 / share, abs=0.01)
    assert centres_m[:, 2].max() - 1 == pytest.approx(2.4525**2 / (2 * 9.81 * share), rel=0.02)
    assert centres_m[-1] == pytest.approx((1 / share, 0, 1), abs=0.02)
    assert (np.diff(clocks) > 0).all() and clocks[-1] == 40


def test_a_leap_is_higher_on_the_moon():
    shot = replace(capture("jump", 1), assist=1.0)
    heights_m = [
        com_m(shot, simulate(replace(shot, gravity_m_s2=(0, 0, -g))).clip)[:, 2]
        for g in (9.81, 1.62)
    ]
    assert heights_m[1].max() > heights_m[0].max() + 0.3
