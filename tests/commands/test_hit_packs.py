"""Hit packs, as three.js reads them."""

import tomllib
from xml.etree import ElementTree

import bpy
import numpy as np
import pytest

from batches import job_file, put
from exported import InThree, needs_readers
from poise.blender_addon import directing
from poise.blender_addon.cli import main
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import perform

BONES = ("Hips", "Head", "LeftHand", "RightFoot")


@needs_readers
def test_the_button_makes_named_clips_that_meet_the_base_pose_and_each_other(
    walker, tmp_path, capsys
):
    perform(walker, motions.idle(4))
    directing.add_push(walker, frame=10, strength="tackle")  # A pack leaves this out.
    walker.poise.assist = 0
    folder = tmp_path / 'pa"ck é'
    chosen = {"kinds": {"jab", "tackle"}, "sides": {"back"}, "strengths": "1.1"}
    assert bpy.ops.poise.hit_pack(directory=str(folder), **chosen) == {"FINISHED"}

    def ends(clip):
        seconds = clips[clip]["end_s"]
        played = InThree(folder / "Mannequin_pack.glb", [0, seconds], joints_only=True, clip=clip)
        return seconds, played.joints(BONES)

    names = ["jab_back_110", "tackle_back_110", "tackle_back_110_get_up"]
    clips = InThree(folder / "Mannequin_pack.glb").clips
    assert [clip["name"] for clip in clips] == names
    (jab_s, jab_m), (_, fall_m), (_, rise_m) = map(ends, range(3))
    assert jab_s < 2 and fall_m[1, 1, 2] < 0.4 and fall_m[1, 0, 1] < -0.5
    np.testing.assert_allclose(rise_m[0], fall_m[1], atol=1e-3)
    for pose_m in (jab_m[1], fall_m[0], rise_m[1]):
        np.testing.assert_allclose(pose_m - pose_m[0], jab_m[0] - jab_m[0, 0], atol=5e-3)
    sheet = ElementTree.parse(folder / "Mannequin_pack.svg")
    assert [each.text for each in sheet.iterfind(".//{*}text")] == names[:2]

    # It is a job file underneath, so a second run bakes nothing, and still gathers the takes.
    (folder / "Mannequin_pack.glb").unlink()
    assert tomllib.loads((folder / "Mannequin_pack.toml").read_text("utf-8"))["bake"]["trim"]
    assert main(["batch", str(folder / "Mannequin_pack.toml")]) == 0
    assert "2 already baked" in capsys.readouterr().out
    assert (folder / "Mannequin_pack.glb").exists()


def test_a_shard_waits_for_the_others(tmp_path, capsys):
    put(tmp_path / "clips" / "a.bvh")
    sweep = '[pack]\n[vary.hit]\nkind = "jab"\ndirections = ["left", 90]\nstrength = 2\nat = 0'
    path = job_file(tmp_path, sweep)
    assert main(["batch", str(path), "--dry-run"]) == 0
    assert main(["batch", str(path), "--summary"]) == 0
    printed = capsys.readouterr().out
    assert "--hit=0:jab:left@2" in printed and "once its other 2 jobs are baked" in printed


@pytest.mark.parametrize(
    ("flag", "remedy"),
    [("--kinds=kick", "jab"), ("--directions=up", "front"), ("--strengths=11", "0 to 10")],
)
def test_a_mistyped_pack_is_refused_and_writes_nothing(tmp_path, capsys, flag, remedy):
    clip = put(tmp_path / "a.bvh")
    assert main(["pack", str(clip), "--out", str(tmp_path / "pack"), flag]) == 2
    assert remedy in capsys.readouterr().err and not (tmp_path / "pack").exists()
