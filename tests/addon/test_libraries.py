"""Root motion, libraries of takes and engine presets, judged by Blender, three.js and assimp."""

import json

import bpy
import numpy as np
import pytest

from baked import edit_bones, tumbling
from exported import InThree, in_assimp, needs_readers, seconds
from poise.blender_addon.cli import main
from poise.blender_addon.exporting import export_library, export_take
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.pipeline.finishing import show_take
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes import library
from poise.physics_core.maths.rotations import length
from scenes import curves, open_rig, played

RANGE = (1, 20)


@pytest.fixture
def rig(tmp_path):
    return open_rig(tmp_path, scale=1.0)


def tumbled(rig, **settings):
    job = prepare(rig, Settings(**settings))
    return finish(job, tumbling(job), 0.0)


def add_root(bones):
    for name, parent in (("Root", None), ("IKRoot", "Root"), ("Camera", "Root")):
        bone = bones.new(name)
        bone.head, bone.tail = (0, 2 * (name == "Camera"), -0.96), (0, 3, -0.96)
        bone.parent = parent and bones[parent]
    bones["Hips"].parent = bones["Root"]


def test_the_root_takes_the_travel_and_the_heading_and_no_joint_moves(rig):
    edit_bones(rig, add_root)
    body = [name for name in rig.data.bones.keys() if not name.endswith("Root")]  # noqa: SIM118
    tumbled(rig)
    before = played(rig, body, RANGE)
    assert tumbled(rig, root_motion="root").root_bone == "Root"
    np.testing.assert_allclose(played(rig, body, RANGE), before, atol=1e-4)
    root, marker, hips = played(rig, ["Root", "IKRoot", "Hips"], RANGE).swapaxes(0, 1)
    np.testing.assert_allclose(marker, root, atol=1e-4)
    assert length((root - hips)[:, :2, 3]).max() < 0.25 < length(root[-1, :2, 3])
    assert np.ptp(root[:, 2], axis=0).max() < 1e-4
    turned_rad = np.unwrap(np.arctan2(root[:, 1, 0], root[:, 0, 0]))
    assert turned_rad[-1] - turned_rad[0] == pytest.approx(4 * np.pi, abs=0.8)


@needs_readers
@pytest.mark.parametrize(("engine", "root_motion"), [("unreal", "keep"), ("unity", "root")])
def test_a_rig_with_no_root_gets_one_in_the_export(rig, tmp_path, engine, root_motion):
    tumbled(rig, root_motion=root_motion)
    (path,) = export_take(rig, tmp_path / "take.fbx", engine=engine)
    read = InThree(path, seconds(range(1, 21)), joints_only=True)
    root, hips, hand = read.joints(["Root", "Hips", "LeftHand"]).swapaxes(0, 1)
    assert read.nodes[read.bones["Hips"]["parent"]]["name"] == "Root"
    assert read.unit_m == pytest.approx(1 if engine == "unity" else 0.01)
    assert length(hand - played(rig, ["LeftHand"], RANGE)[:, 0, :3, 3]).max() < 1e-3
    assert length(root[:, :2] - hips[:, :2] * (root_motion == "root")).max() < 0.2
    assert np.ptp(root[:, 2]) < 1e-3


def add_clips(rig, count):
    """Each is a frame longer than the last, and sways further."""
    original = rig.animation_data.action
    for number in range(count):
        action = original.copy()
        action.name, action.use_fake_user = f"Clip: {number}", True
        for curve in curves(rig, action):
            for key in reversed(curve.keyframe_points[5 + number :]):
                curve.keyframe_points.remove(key)
            for key in curve.keyframe_points if "Spine" in curve.data_path else ():
                key.co.y *= 1 + number / 3


@needs_readers
def test_ten_takes_are_read_back_with_their_names_lengths_and_size(rig, tmp_path):
    add_clips(rig, 10)
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "clips.blend"))
    flags = ["--actions", "clip*", "--controller", "pd", "--no-settle", "--export", "fbx,glb"]
    assert main(["bake", str(source), "--out", str(tmp_path / "out"), *flags]) == 0
    report = json.loads((tmp_path / "out" / "clips.report.json").read_text())
    names, rig = [f"Clip: {number}" for number in range(10)], bpy.data.objects[report["armature"]]
    assert [each["source_action"] for each in (report, *report["others"])] == names
    show_take(rig, library.takes_of(rig)[7])
    wanted = played(rig, ["Head", "LeftFoot"], (1, 12))[..., :3, 3]
    for path in (tmp_path / "out" / f"clips.{kind}" for kind in ("fbx", "glb")):
        read = InThree(path, seconds(range(1, 13)), joints_only=True, clip=7)
        assert [clip["name"] for clip in read.clips] == names
        assert [clip["end_s"] for clip in read.clips] == pytest.approx((4 + np.arange(10)) / 30)
        assert length(read.joints(["Head", "LeftFoot"]) - wanted).max() < 1e-3
        clips = list(in_assimp(path).iter("Animation"))
        assert [clip.get("name") for clip in clips] == names
        lengths_s = [float(clip.get("duration")) / float(clip.get("tick_cnt")) for clip in clips]
        assert lengths_s == pytest.approx((4 + np.arange(10)) / 30, abs=1e-3)


@needs_readers
def test_godot_gets_names_that_it_allows_and_its_hint_for_a_loop(rig, tmp_path):
    add_clips(rig, 2)
    tumbled(rig, action="Clip: 0")
    tumbled(rig, action="Clip: 1", loop=True)
    showing = library.showing(rig)
    (path,) = export_library(rig, library.takes_of(rig), tmp_path / "all.glb", engine="godot")
    assert [clip["name"] for clip in InThree(path).clips] == ["Clip_ 0", "Clip_ 1-loop"]
    assert library.showing(rig) == showing
