"""Flags and paths as people type them, and dry runs that agree with bakes."""

import os
import sys

import pytest

from batches import job_file, put
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse, parse_bake
from poise.blender_addon.settings import Settings
from rigs import write_bvh

WALK = ["--controller", "simbicon"]


def request(*flags):
    return parse_bake(["--out=.", *flags])


@pytest.mark.parametrize(
    ("flag", "typed", "tidy"),
    [
        ("--muscles", "Drunk", "drunk"),
        ("--controller", " PD ", "pd"),
        ("--fall", "LIMP", "limp"),
        ("--limbs", "IK", "ik"),
        ("--gait", "Run", "run"),
        ("--policy", "Demo", "demo"),
        ("--bone", "hand.l = LeftHand", "hand.L=LeftHand"),
        ("--control", "Upper Arm.R=arm", "upper_arm.R=arm"),
        ("--push", "1: Chest: 9, 0, 0: 0.1", "1:chest:9,0,0:0.1"),
    ],
)
def test_case_and_spaces_make_no_difference(flag, typed, tidy):
    assert request(flag, typed) == request(flag, tidy)


def test_a_push_may_name_a_bone_with_a_colon():
    (push,) = request("--push", "1:+rig:Tail:9,0,0:0.1").flags["pushes"]
    assert (push.body, push.force_n) == ("+rig:Tail", (9, 0, 0))


def test_switches_turn_off_what_is_on_by_default():
    given = request("--no-loop", "--no-scene-gravity", "--no-auto-scenery")
    saved = Settings(loop=True, use_scene_gravity=True)
    for used in (given.applied_to(saved), given.applied_to(saved, chosen=False)):
        assert not (used.loop or used.keep_closed or used.use_scene_gravity or used.auto_scenery)


def test_a_saved_time_scale_can_be_inferred_again():
    assert request("--time-scale", "Auto").applied_to(Settings(time_scale=2)).time_scale is None


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    put(tmp_path / "body.json", '{"format": 1}')
    bake = parse(["bake", "~/a.bvh", "--out=~/takes", "--ragdoll=~/body.json"])
    assert (bake.inputs, bake.out) == ((tmp_path / "a.bvh",), tmp_path / "takes")
    assert parse(["batch", "~/a.toml"]).job_file == tmp_path / "a.toml"
    assert parse(["train", "a.bvh", "--out=~/a.npz"]).out == tmp_path / "a.npz"
    assert parse(["examples", "~"]).out == tmp_path


@pytest.mark.parametrize(
    "flags",
    [
        *([*WALK, "--mark", point] for point in ("1e300,0", "nan,0")),
        *([*WALK, flag, "1e300"] for flag in ("--speed", "--seconds", "--heading")),
        *([flag, "1e300"] for flag in ("--floor", "--assist", "--time-limit")),
        *([flag, "9" * 30] for flag in ("--seed", "--jobs")),
        ["--push", "0:chest:1e300,0,0:0.1"],
        ["--simulate", "1:1e300"],
    ],
    ids=" ".join,
)
def test_an_absurd_number_gets_one_sentence_that_names_its_flag(tmp_path, capfd, flags):
    assert main(["bake", str(write_bvh(tmp_path)), "--out", str(tmp_path / "out"), *flags]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert flags[-2] in line


@pytest.mark.parametrize(
    ("text", "clip", "words"),
    [
        ("push = '0:tail:1,0,0:1'", "a.bvh", 'no body to push "tail"'),
        ("bone = 'skull=Head'", "a.bvh", 'no role "skull"'),
        ("assist = -1", "a.bvh", "Assist is -1"),
        ("seed = -1", "a.bvh", "--seed"),
        ("controller = 'simbicon'\nloop = true", "a.bvh", "no clip to return to"),
        ("speed = 1", "a.bvh", "--speed is for a walk"),
        ("controller = 'learned'", "a.bvh", "no policy"),
        ("", "gone.bvh", "no file"),
        ("", "a.txt", "unknown kind"),
    ],
)
def test_a_dry_run_refuses_what_the_bake_would(tmp_path, capfd, text, clip, words):
    put(tmp_path / "a.bvh")
    put(tmp_path / "a.txt")
    path = job_file(tmp_path, f"[bake]\n{text}", f'"{clip}"')
    assert main(["batch", str(path), "--dry-run"]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line


def test_a_dry_run_passes_flags_that_a_blend_s_settings_may_complete(tmp_path):
    put(tmp_path / "a.blend")
    path = job_file(tmp_path, "[bake]\nspeed = 1", '"a.blend"')
    assert main(["batch", str(path), "--dry-run"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_names_that_are_not_utf_8_are_baked_and_exported(tmp_path, capfd):
    stem = os.fsdecode("tête".encode("latin-1"))
    clip, out = write_bvh(tmp_path, f"{stem}.bvh", frames=4), tmp_path / stem
    assert main(["bake", str(clip), "--out", str(out), "--export", "fbx,glb,bvh"]) == 0
    assert {".blend", ".json", ".fbx", ".glb", ".bvh"} <= {path.suffix for path in out.iterdir()}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("flag", ["--action", "--mark", "--curve"])
def test_a_name_that_blender_cannot_hold_gets_one_sentence(tmp_path, capfd, flag):
    clip = write_bvh(tmp_path, frames=4)
    assert main(["bake", str(clip), "--out", str(tmp_path), *WALK, flag, "t\udceate"]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "not UTF-8" in line
