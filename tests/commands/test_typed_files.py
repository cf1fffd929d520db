"""BVH, job, gait and ragdoll files as Windows, editors and people save them."""

import json
import locale
import re

import bpy
import pytest

from batches import job_file, put
from places import ROOT
from poise.blender_addon import properties, ragdoll_editing
from poise.blender_addon.batching.job_file import load_batch
from poise.blender_addon.cli import main
from poise.blender_addon.importing.loader import load_file
from poise.physics_core.errors import InputError
from poise.physics_core.gait_files import load_gait
from poise.physics_core.ragdoll_edits import load_edits
from rigs import bvh_text, write_bvh
from scenes import keys

CLEAN = bvh_text(frames=4)
FRENCH = {"Head": "Tête", "LeftArm": "Épaule_G"}
JAPANESE = {"Hips": "センター", "Head": "頭", "LeftArm": "左腕", "RightArm": "右腕"}


def opened(folder, content):
    """The keys of a BVH file, and the scene's rate."""
    path = folder / "clip.bvh"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (armature,) = load_file(path)
    render = bpy.context.scene.render
    return keys(armature, armature.animation_data.action), render.fps / render.fps_base


def renamed(text, names):
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)


def refusal(capfd, *arguments):
    assert main(list(map(str, arguments))) == 2
    (line,) = capfd.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize("frames", [2, 150])
@pytest.mark.parametrize(
    ("names", "encoding"),
    [(FRENCH, "cp1252"), (JAPANESE, "shift_jis"), (FRENCH, "utf-8"), (JAPANESE, "utf-16")],
)
def test_joint_names_are_kept_and_keep_their_keys(tmp_path, names, encoding, frames):
    text = bvh_text(frames=frames)
    expected = renamed(repr(opened(tmp_path, text)), names)
    assert repr(opened(tmp_path, renamed(text, names).encode(encoding))) == expected
    assert set(names.values()) <= set(bpy.context.object.animation_data.action.groups.keys())


def test_joint_names_are_kept_in_a_locale_that_cannot_write_them(tmp_path):
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, "C")
    try:
        opened(tmp_path, renamed(CLEAN, JAPANESE | FRENCH))
    finally:
        locale.setlocale(locale.LC_CTYPE, before)
    assert {"Tête", "センター"} <= set(bpy.context.object.data.bones.keys())


HIERARCHY, MOTION = CLEAN.split("MOTION")
LAYOUTS = {
    "brace on the name": CLEAN.replace("\n{", "{"),
    "a joint a line": re.sub(r"\n(?=[{}OC])", " ", CLEAN),
    "one line": HIERARCHY.replace("\n", " ").replace(" {", "{") + f"MOTION{MOTION}",
    "comments": f"# JOINT list\n{HIERARCHY}// 4 frames\nMOTION{MOTION}",
    "decimal commas": CLEAN.replace(".", ","),
    "lower case": renamed(CLEAN, {w: w.lower() for w in ("JOINT", "OFFSET", "End", "Xrotation")}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bvh_is_read_however_it_is_laid_out(tmp_path, layout):
    assert opened(tmp_path, LAYOUTS[layout]) == opened(tmp_path, CLEAN)


def test_a_joint_may_be_named_like_a_keyword(tmp_path):
    opened(tmp_path, renamed(CLEAN, {"Hips": "Root", "Head": "End", "Neck": "Joint 1"}))
    assert {"Root", "End", "Joint_1"} <= set(bpy.context.object.data.bones.keys())


@pytest.mark.parametrize(
    ("frame_time", "rate_hz"),
    [
        *(("0.033", 30), ("0.033000", 30), ("0.008", 120), ("0.016", 60), ("0.017", 60)),
        *(("0.042", 24), ("0.04", 25), ("0.01", 100), ("0.0125", 80), ("0.008000", 125)),
        ("0.033367", 29.97),
    ],
)
def test_a_rounded_frame_time_gives_the_rate_that_was_meant(tmp_path, frame_time, rate_hz):
    _, found_hz = opened(tmp_path, CLEAN.replace("0.0333333", frame_time))
    assert found_hz == pytest.approx(rate_hz, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (re.sub(r"(?m)^0\.00000 ", "7 0 ", CLEAN), r"values for its \d+ channels on frame 1"),
        (CLEAN.replace("OFFSET", "OFSET", 1), "incomplete joint or a stray brace on line 2"),
        (CLEAN.replace("Zrotation", "Yrotation", 1), "same channel twice"),
    ],
    ids=["extra column", "no offset", "repeated channel"],
)
def test_a_bvh_that_would_be_misread_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        opened(tmp_path, text)


TIDY_JOB = """
time_limit = 60
[bake]
export = ["fbx"]
bone = ["hand.L=LeftHand"]
push = ["1:upper_arm.L:9,0,0:0.1"]
[vary]
muscles = ["drunk"]
[vary.push]
directions = 2
newtons = { from = 1, to = 2 }
at = 0.1
body = "chest"
"""
UNTIDY_JOB = """
"Time Limit" = 60
[Bake]
Export = [" FBX"]
bone = ["hand.l = LeftHand"]
push = ["1: Upper Arm.l: 9, 0, 0: 0.1"]
[VARY]
Muscles = ["Drunk "]
[VARY.Push]
Directions = 2
newtons = { From = 1, To = 2 }
at = 0.1
body = "Chest"
"""


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_job_file_gives_the_same_jobs_in_any_case_and_encoding(tmp_path, encoding, line_end):
    put(tmp_path / "clips/a.bvh")
    expected = load_batch(job_file(tmp_path, TIDY_JOB, out="répétées"))
    path = job_file(tmp_path, UNTIDY_JOB, out="répétées")
    path.write_text(path.read_text("utf-8"), encoding, newline=line_end)
    assert load_batch(path) == expected


def test_a_job_s_paths_may_have_backslashes_and_start_at_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    clips = [put(tmp_path / "mocap/walk.bvh"), put(tmp_path / "home/more/run.bvh")]
    preset = put(tmp_path / "home/body.json", '{"format": 1}')
    text = "[bake]\nragdoll = '~\\body.json'"
    batch = load_batch(job_file(tmp_path, text, r"['mocap\walk.bvh', '~/more']", "~/takes"))
    assert [job.clip for job in batch.jobs] == clips
    assert batch.out == tmp_path / "home/takes"
    assert batch.jobs[0].variation.flags == (("ragdoll", preset),)


@pytest.mark.parametrize(
    ("clips", "out"), [(r'["C:\Users\me"]', "o"), ('["clips"]', r"renders\takes\new")]
)
def test_a_backslash_that_toml_swallows_is_named(tmp_path, capfd, clips, out):
    put(tmp_path / "clips/a.bvh")
    assert "backslash" in refusal(capfd, "batch", job_file(tmp_path, "", clips, out))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clips", "job.toml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_presets_are_the_same_in_any_case_and_encoding(tmp_path, encoding):
    def saved(contents, encoding="utf-8"):
        path = tmp_path / "preset.json"
        path.write_text(json.dumps(contents, indent=2, ensure_ascii=False), encoding)
        return path

    tidy = {"bones": {"head": "Tête"}, "chains": {"Mass": "driven"}}
    untidy = {"Bones": {"HEAD": "Tête"}, "chains ": {"Mass": " Driven"}}
    tidy |= {"format": 1, "bodies": {"hand.L": {"mass": 2, "twist_deg": [0, 9]}}}
    untidy |= {"Format": 1, "bodies": {"hand.l": {"Mass": 2, "twist deg": [0, 9]}}}
    assert load_edits(saved(untidy, encoding)) == load_edits(saved(tidy))

    tidy = json.loads((ROOT / "presets/gaits/march.json").read_text())
    tidy["name"] = "Défilé"
    untidy = {key.upper(): value for key, value in tidy.items()}
    untidy["STATES"] = [{key.title(): x for key, x in state.items()} for state in tidy["states"]]
    assert load_gait(saved(untidy, encoding)) == load_gait(saved(tidy))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format": 1, "bodies": {"+LeftFrigner": {"mass": 3}}}', 'closest is "LeftFinger"'),
        ('{"format": 1, "bodies": {"chets": {"mass": 3}}}', 'closest is "chest"'),
        ('{"format": 1, "bodys": {}}', 'closest is "bodies"'),
        ('{"format": 1, "bodies": {"head": {}, "Head": {}}}', "given twice"),
        ('{"format": 1,}', "comma follows the last item"),
        ('// mine\n{"format": 1}', "has a comment"),
    ],
)
def test_a_slip_in_a_ragdoll_preset_is_named(tmp_path, capfd, text, words):
    preset = put(tmp_path / "body.json", text)
    clip = write_bvh(tmp_path, frames=4)
    assert words in refusal(capfd, "bake", clip, "--out", tmp_path, "--ragdoll", preset)


def test_the_edit_of_a_bone_that_is_no_body_gets_a_notice(tmp_path, capfd):
    preset = put(tmp_path / "body.json", '{"format": 1, "bodies": {"+LeftFinger": {"mass": 3}}}')
    clip = write_bvh(tmp_path, frames=4)
    assert main(["bake", str(clip), "--out", str(tmp_path), "--ragdoll", str(preset)]) == 0
    assert 'no body "+LeftFinger"' in capfd.readouterr().out


def test_the_panel_names_and_leaves_out_the_edit_of_a_missing_bone(tmp_path):
    properties.register()
    (armature,) = load_file(write_bvh(tmp_path, frames=4))
    text = '{"format": 1, "bodies": {"+Tial2": {"mass": 3}, "head": {"mass": 2}}}'
    assert ragdoll_editing.load_preset(armature, put(tmp_path / "body.json", text)) == ["Tial2"]
    assert [edit.body for edit in ragdoll_editing.edits_of(armature).bodies] == ["head"]
