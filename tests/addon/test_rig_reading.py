"""Importing files and reading rigs, in real Blender."""

import json
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest

from places import MOCAP
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.rigs.reader import read_rig
from poise.blender_addon.settings import Settings
from poise.physics_core.errors import InputError
from poise.physics_core.roles import find_roles
from rigs import BONES, TRUNK, bvh_text, posed, write_bvh
from scenes import curves, open_rig, snapshot

CLEAN = bvh_text()


def joints_m(armature, **settings):
    source = read_rig(armature, Settings(**settings))
    return source.clip.positions_m[:, list(source.roles.values())]


@pytest.mark.parametrize("scale", [1, 2.3, 14, 225])
def test_the_clip_is_the_file_s_motion_in_metres(tmp_path, scale):
    skeleton, truth = posed(samples=20)
    expected = truth.positions_m[:, [skeleton.names.index(name) for name in BONES.values()]]
    np.testing.assert_allclose(joints_m(open_rig(tmp_path, scale=scale)), expected, atol=1e-4)


@pytest.mark.parametrize("rate_hz", [24, 29.97, 60, 119.88, 120])
def test_a_bvh_sets_the_rate_and_has_one_key_a_frame(tmp_path, rate_hz):
    source = read_rig(open_rig(tmp_path, rate_hz=rate_hz), Settings())
    assert source.clip.rate_hz == pytest.approx(rate_hz, rel=1e-5)
    assert source.frames == (1, 20)


def test_size_can_be_overridden(tmp_path):
    armature = open_rig(tmp_path)
    np.testing.assert_allclose(joints_m(armature, leg_m=1.7), 2 * joints_m(armature), atol=1e-4)


def test_a_messy_bvh_reads_as_the_clean_one(tmp_path):
    expected = joints_m(open_rig(tmp_path))
    messy = tmp_path / "prise répétée.BVH"
    messy.write_text(CLEAN.replace(" ", "\t") + "\n\n", encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(joints_m(load_file(messy)[0]), expected)


def test_a_t_pose_is_left_out_unless_a_range_is_given(tmp_path):
    armature = open_rig(tmp_path, t_pose_frames=2)
    source = read_rig(armature, Settings())
    assert source.frames == (3, 20)
    assert "T-pose" in source.notices[0]
    assert read_rig(armature, Settings(frames=(1, 9))).frames == (1, 9)


def test_a_fractional_range_rounds_inward(tmp_path):
    armature = open_rig(tmp_path)
    action = armature.animation_data.action
    action.use_frame_range, action.frame_range = True, (1.2, 9.8)
    assert read_rig(armature, Settings()).frames == (2, 9)


def test_a_hidden_rig_in_rest_position_reads_the_same_and_stays_so(tmp_path):
    armature = open_rig(tmp_path)
    expected = joints_m(armature)
    bpy.context.scene.frame_set(7)
    armature.hide_viewport, armature.data.pose_position = True, "REST"
    before = snapshot()
    np.testing.assert_array_equal(joints_m(armature), expected)
    assert snapshot() == before
    assert armature.data.pose_position == "REST"


def test_skin_goes_to_the_strongest_bone_with_modifiers_applied(tmp_path):
    armature = open_rig(tmp_path)
    mesh = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    mesh.data.from_pydata([(15, 0, -20)], [], [])
    for name, weight in (("LeftLeg", 0.3), ("LeftUpLeg", 0.7), ("RightLeg", 0), ("RightUpLeg", 0)):
        group = mesh.vertex_groups.new(name=name)
        if weight:
            group.add([0], weight, "REPLACE")
    mesh.modifiers.new("Mirror", "MIRROR")
    mesh.modifiers.new("Armature", "ARMATURE").object = armature
    mesh.parent = armature
    bpy.context.scene.collection.objects.link(mesh)
    before = snapshot()
    source = read_rig(armature, Settings())
    assert snapshot() == before
    assert source.skin.bones.tolist() == [source.roles["thigh.L"], source.roles["thigh.R"]]
    for x, along, z in source.skin.points_in_bone_m:
        assert (along, np.hypot(x, z)) == pytest.approx((0.15, 0.06), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("missing.bvh", None, "no file"),
        ("empty.bvh", b"", "is empty"),
        ("notes.txt", b"text", "unknown kind"),
        ("text.bvh", b"text", "not a BVH"),
        ("head.bvh", CLEAN[:500].encode(), "cut short"),
        ("cut.bvh", CLEAN[:-900].encode(), "cut short"),
        ("nan.bvh", CLEAN.replace(" 96.00000 ", " nan ").encode(), "not a number on frame 1"),
        ("old.fbx", b"Kaydara FBX Binary  \x00\x1a\x00" + struct.pack("<I", 6100), "FBX 6100"),
        ("ascii.fbx", b"; FBX 7.4.0 project file, as text", "not a binary FBX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_before_the_scene_is_replaced(tmp_path, name, content, words):
    open_rig(tmp_path)
    before = snapshot()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        load_file(tmp_path / name)
    assert snapshot() == before


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".gltf", ".fbx"])
def test_a_file_that_blender_refuses_gets_one_sentence(tmp_path, suffix):
    path = tmp_path / f"junk{suffix}"
    path.write_bytes(b"Kaydara FBX Binary  \x00\x1a\x00" + struct.pack("<I", 7400) + b"junk")
    with pytest.raises(InputError, match=r"^Blender cannot read [^\n]*again\.$"):
        load_file(path)


def hide_a_hand(armature):
    armature.pose.bones["LeftHand"].scale = (0, 0, 0)


def spoil_a_key(armature):
    curves(armature)[4].keyframe_points[5].co[1] = float("nan")


@pytest.mark.parametrize(
    ("options", "edit", "settings", "words"),
    [
        ({"rows": TRUNK}, None, {}, "not recognised as a humanoid"),
        ({"z_up": True}, None, {}, "stands along -Y"),
        ({}, None, {"action": "swey"}, 'try "sway"'),
        ({}, None, {"frames": (1, 1_000_000)}, "shorter range"),
        ({}, hide_a_hand, {}, '"LeftHand" is scaled to zero'),
        ({}, spoil_a_key, {}, "not a number on frame 6"),
    ],
)
def test_a_bad_rig_is_refused_and_left_as_it_was(tmp_path, options, edit, settings, words):
    armature = open_rig(tmp_path, **options)
    if edit:
        edit(armature)
    before = snapshot()
    with pytest.raises(InputError, match=words):
        read_rig(armature, Settings(**settings))
    assert snapshot() == before


def test_scripts_in_a_blend_file_do_not_run(tmp_path):
    load_file(write_bvh(tmp_path))
    script = bpy.data.texts.new("startup.py")
    script.write("import bpy; bpy.context.scene['ran'] = True")
    script.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scripted.blend"))
    load_file(tmp_path / "scripted.blend")
    assert "ran" not in bpy.context.scene


@pytest.mark.skipif(not MOCAP.exists(), reason="needs the captured clips")
@pytest.mark.parametrize(
    "stem", ["Male1_A1_", "daz_run", "jacks", "crossarms", "mannequiny", "viverse"]
)
def test_real_skeletons_get_the_same_roles_without_their_names(stem):
    entry = next(e for e in json.loads((MOCAP / "manifest.json").read_text()) if stem in e["file"])
    source = read_rig(load_file(MOCAP / entry["file"])[0], Settings(action=entry.get("action")))
    nameless = replace(source.skeleton, names=tuple(map(str, range(len(source.skeleton.names)))))
    assert find_roles(nameless, source.clip) == source.roles
