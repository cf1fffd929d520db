"""Outcomes, marks, intensity and variations, from the panel and the flags to the report."""

import json
import math

import bpy
import pytest

from baked import take_of
from poise.blender_addon import directing
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse_bake
from poise.blender_addon.job import finish
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.takes import library, lineup
from poise.blender_addon.ui.overlays import drawing
from poise.physics_core.directing import Hit, Outcome
from poise.physics_core.errors import InputError


def flagged(rig, *flags):
    request = parse_bake(["--out=.", *flags])
    return prepare_saved(rig, lambda each: request.applied_to(settings_of(each)))


def test_the_panel_s_frames_and_arrows_become_the_shot_s_times_and_places(walker):
    row = directing.add_hit(walker, "jab", frame=4)
    directing.add_push(walker, frame=7)
    row.outcome, row.fall_way, row.use_fall_frame, row.fall_frame = "fall", "back", True, 31
    walker.poise.outcome = "stay-up"
    directing.add_end_mark(walker, (1, 2), facing=(0, 1), frame=16)
    directing.key(walker, "intensity", {1: 0, 31: 2})
    shot = prepare_saved(walker).shot
    rate_hz = shot.clip.rate_hz
    assert shot.hits[0].outcome == Outcome("fall", "back", 30 / rate_hz)
    assert (shot.outcome, shot.pushes[0].outcome) == ("stay-up", None)
    assert (*shot.mark.place_m[:2], shot.mark.facing_rad, shot.mark.by_s) == pytest.approx(
        (1, 2, math.pi / 2, 15 / rate_hz)
    )
    assert shot.keys.intensity[[0, 15, 30]] == pytest.approx([0, 1, 2])

    plain = flagged(walker, "--intensity=0.5", "--no-arrows").shot
    assert (plain.intensity, plain.keys.intensity, plain.mark) == (0.5, None, None)
    assert not plain.disturbances


def test_a_deleted_mark_is_named_and_can_be_removed(walker):
    bpy.data.objects.remove(directing.add_end_mark(walker))
    assert 'The mark "Mark" was deleted' in saved_problems(walker)[0]
    directing.remove(walker, "end_mark")
    assert not saved_problems(walker)


def test_a_mark_that_is_missed_gets_a_sentence_with_the_miss(walker):
    job = flagged(walker, "--hit=0.1:jab:front", "--mark=3,0,90", "--mark-frame=1")
    report = finish(job, take_of(job.shot.clip), 0.0)
    assert report.off_mark.distance_m == pytest.approx(3, abs=0.1)
    assert report.off_mark.facing_deg == pytest.approx(180, abs=15)
    assert any("cm from its mark and faces" in each for each in report.notices)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1:jab:0,1,0@1.5", Hit(1, "jab", (0, 1, 0), strength=1.5)),
        (
            "1:jab:0,1,0:head @ Stay-Up",
            Hit(1, "jab", (0, 1, 0), "head", outcome=Outcome("stay-up")),
        ),
        ("1:jab:0,1,0@fall@knees", Hit(1, "jab", (0, 1, 0), outcome=Outcome("fall", "knees"))),
        ("1:jab:Left", Hit(1, "jab", (1, 0, 0), is_relative=True)),
        ("1:jab:0,1,0:+tail@end", Hit(1, "jab", (0, 1, 0), "+tail@end")),
    ],
)
def test_a_typed_hit_may_have_a_side_a_strength_and_an_outcome(text, wanted):
    assert parse_bake(["--out=.", "--hit", text]).flags["hits"] == (wanted,)


@pytest.mark.parametrize(
    "flag", ["--hit=1:jab:0,1,0@win", "--push=1:chest:9,0,0:1@2", "--outcome=win", "--intensity=3"]
)
def test_a_mistyped_direction_is_refused(flag):
    with pytest.raises(InputError):
        parse_bake(["--out=.", flag])


def test_one_click_makes_variations_that_stand_side_by_side(walker):
    directing.add_hit(walker, "jab", frame=2)
    walker.poise.settle = False
    for seeds in ([0, 1], [2, 3]):
        assert bpy.ops.poise.simulate(variations=2) == {"FINISHED"}
        assert [library.report_of(take).seed for take in lineup.lined_up(walker)] == seeds
    shown = list(drawing.variations(bpy.context))
    assert [name for name, *_ in shown] == [take.name for take in library.takes_of(walker)[2:]]
    assert abs(shown[0][2][0] - shown[1][2][0]) > 1
    library.delete(walker, lineup.lined_up(walker)[0])
    assert len(list(drawing.variations(bpy.context))) == 1


def test_the_report_lists_what_was_changed_for_each_variation(walker, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(clip := tmp_path / "walk.blend"))
    flags = ["--hit=0.1:jab:front@fall", "--variations=2", "--seed=3", "--no-settle"]
    assert main(["bake", str(clip), "--out", str(tmp_path / "out"), *flags]) == 0
    report = json.loads((tmp_path / "out" / "walk.report.json").read_text())
    takes = report, *report["others"]
    assert [(each["seed"], each["aids"][0]["kind"]) for each in takes] == [
        (3, "collapse"),
        (4, "collapse"),
    ]
