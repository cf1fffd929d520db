"""`poise bake`, from arguments to files."""

import json
import subprocess
import sys

import bpy
import pytest

from poise.blender_addon.cli import main
from poise.blender_addon.importing.loader import load_file
from rigs import BONES, TRUNK, write_bvh
from scenes import open_rig


def bake(out, *arguments):
    return main(["bake", *map(str, arguments), "--out", str(out)])


def report_in(out, stem="sway"):
    return json.loads((out / f"{stem}.report.json").read_text())


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def test_the_command_writes_the_contract_s_files_and_exits(tmp_path):
    command = [sys.executable, "-c", "from poise.blender_addon.cli import run; run()", "bake"]
    flags = ["--frames", "1.5:18.9", "--mass", "61", "--assist", "0.5", "--out", tmp_path / "out"]
    done = subprocess.run(
        [*command, write_bvh(tmp_path), *flags], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) < 6
    assert sorted(p.name for p in (tmp_path / "out").glob("[!.]*")) == [
        "sway.blend",
        "sway.report.json",
    ]
    report = report_in(tmp_path / "out")
    assert (report["format"], report["frame_start"], report["frame_end"]) == (1, 2, 18)
    assert (report["bones"], report["fell_at"], report["others"]) == (BONES, None, [])
    assert report["mass_kg"] == pytest.approx(61)
    assert set(report["assist"]) == {"mean", "peak", "mean_torque", "peak_torque"}
    assert set(report["seconds"]) == {"read", "simulate", "bake", "cpu"}
    (armature,) = load_file(tmp_path / "out" / "sway.blend")
    assert armature.name == report["armature"]
    assert armature.animation_data.action.name == report["baked_action"]
    assert report["source_action"] in bpy.data.actions


def test_a_fall_is_a_result(tmp_path):
    assert bake(tmp_path, write_bvh(tmp_path, frames=45), "--controller", "passive") == 0
    report = report_in(tmp_path)
    assert 1 < report["fell_at"] <= 45 == report["frame_end"] - report["settled_frames"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--frames", "9:3"], "range 9:3"),
        (["--frames", "nan:inf"], "like 1:120"),
        (["--push", "1:chest"], "like 1.5:chest"),
        (["--push", "0:tail:1,0,0:1"], 'no body to push "tail"'),
        (["--push", "9:chest:1,0,0:1"], "after the clip"),
        (["--assist", "-1"], "Assist is -1"),
        (["--mass", "nan"], "mass is nan"),
        (["--controller", "magic"], "invalid choice"),
        (["--jobs", "0"], "1 or more"),
        (["--armature", "Rig"], 'use one of "sway"'),
        (["--action", "run"], 'no action "run"'),
        (["--bone", "head=Hed"], 'closest is "Head"'),
    ],
)
def test_a_bad_flag_gets_one_line_and_writes_nothing(tmp_path, capfd, flags, words):
    assert bake(tmp_path / "out", write_bvh(tmp_path), *flags) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "out").exists()


def test_bad_inputs_do_not_lose_the_good_one(tmp_path, capfd):
    armature = open_rig(tmp_path)
    bpy.data.objects.remove(armature)
    inputs = (
        tmp_path / "gone.bvh",
        save(tmp_path / "bare.blend"),
        write_bvh(tmp_path, "t.bvh", rows=TRUNK),
    )
    assert bake(tmp_path / "out", *inputs, tmp_path / "sway.bvh") == 2
    missing, bare, trunk = capfd.readouterr().err.splitlines()
    assert "no file" in missing
    assert "no armature" in bare
    assert "t.bvh: The skeleton is not recognised" in trunk
    assert sorted(p.name for p in (tmp_path / "out").glob("[!.]*")) == [
        "sway.blend",
        "sway.report.json",
    ]


def test_outputs_avoid_each_other_and_the_inputs(tmp_path):
    open_rig(tmp_path)
    content = save(tmp_path / "sway.blend").read_bytes()
    assert bake(tmp_path, tmp_path / "sway.bvh", tmp_path / "sway.blend") == 0
    assert (tmp_path / "sway.blend").read_bytes() == content
    assert sorted(path.stem for path in tmp_path.glob("*.blend")) == ["sway", "sway-2", "sway-3"]


def test_an_output_that_cannot_be_written_fails_cleanly(tmp_path, capfd):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".poise").touch()
    assert bake(tmp_path / "out", write_bvh(tmp_path)) == 1
    assert len(capfd.readouterr().err.splitlines()) == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".poise"]


def test_saved_settings_apply_and_flags_replace_them(tmp_path):
    saved = open_rig(tmp_path).poise
    saved.use_range, saved.frame_start, saved.frame_end, saved.controller = True, 3, 12, "passive"
    assert bake(tmp_path / "out", save(tmp_path / "sway.blend"), "--controller", "pd") == 0
    report = report_in(tmp_path / "out")
    assert (report["frame_start"], report["frame_end"], report["controller"]) == (3, 12, "pd")


def test_every_character_is_baked(tmp_path):
    twin = open_rig(tmp_path).copy()
    twin.name = "Twin"
    bpy.context.scene.collection.objects.link(twin)
    assert bake(tmp_path / "out", save(tmp_path / "sway.blend")) == 0
    report = report_in(tmp_path / "out")
    (other,) = report["others"]
    assert (report["armature"], other["armature"]) == ("sway", "Twin")
    assert report["baked_action"] != other["baked_action"]


def test_a_file_that_imports_lying_down_is_stood_up(tmp_path):
    assert bake(tmp_path, write_bvh(tmp_path, z_up=True)) == 0
    report = report_in(tmp_path)
    assert "up axis is -Y" in report["notices"][0]
    assert report["fell_at"] is None
