"""Exported files, judged by importing them again."""

import json
import struct

import bpy
import numpy as np
import pytest

from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.cli import main
from poise.blender_addon.exporting import export
from poise.blender_addon.importing.loader import load_file
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import length
from rigs import write_bvh
from scenes import played, snapshot

SPAN = (3, 14)
FRAMES = np.arange(1, 20)


def joints(armature, names, first, count, step=1.0):
    places = []
    for frame in first + step * np.arange(count):
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        places.append([armature.matrix_world @ armature.pose.bones[n].head for n in names])
    return np.array(places)


def reimported(path, names, count, rate_hz):
    """The joints at the source's instants, counted from the file's first key."""
    armature = load_file(path)[0]
    render, (first, last) = bpy.context.scene.render, armature.animation_data.action.frame_range
    # Blender's FBX importer lays keys out at the rounded rate.
    step = render.fps / (1 if path.suffix == ".fbx" else render.fps_base) / rate_hz
    assert last - first == pytest.approx(step * (count - 1), abs=2e-3)
    return joints(armature, names, first, count, step)


def make_awkward(armature):
    """A small, turned object that travels; a bone that slides and one that is constrained."""
    action, ramp = armature.animation_data.action, (FRAMES / 20)[:, None]
    armature.scale, armature.rotation_mode = (0.5, 0.5, 0.5), "XYZ"
    write_curves(action, "location", "", FRAMES, ramp * (2, 1, 0.2))
    write_curves(action, "rotation_euler", "", FRAMES, ramp * (0, 0.2, 2) + (0.3, 0, 0))
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    chains = [b for b in armature.data.edit_bones if b.parent and len(b.parent.children) == 1]
    chains[-1].parent.tail, chains[-1].use_connect = chains[-1].head, False
    sliding, held = chains[-1].name, chains[0].name
    bpy.ops.object.mode_set(mode="POSE")
    path = armature.pose.bones[sliding].path_from_id("location")
    write_curves(action, path, "", FRAMES, ramp * (0.05, 0.1, 0))
    target = bpy.data.objects.new("Target", None)
    bpy.context.scene.collection.objects.link(target)
    armature.pose.bones[held].constraints.new("STRETCH_TO").target = target
    armature.pose.bones[held].constraints[0].influence = 0.2
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1.001


@pytest.mark.parametrize("kind", ["fbx", "glb", "bvh"])
@pytest.mark.parametrize("awkward", [False, True])
def test_a_file_imports_to_the_same_motion(walker, tmp_path, kind, awkward):
    if awkward:
        make_awkward(walker)
    names = [bone.name for bone in walker.data.bones if bone.use_deform]
    render = bpy.context.scene.render
    rate_hz = render.fps / render.fps_base
    wanted = played(walker, names, SPAN)[..., :3, 3]
    before = snapshot(), bpy.context.scene, bpy.context.mode
    (path,) = export([walker], SPAN, tmp_path / f"out.{kind}")
    assert (snapshot(), bpy.context.scene, bpy.context.mode) == before
    assert [each for each in tmp_path.iterdir() if each.is_file()] == [path]
    assert length(reimported(path, names, len(wanted), rate_hz) - wanted).max() < 1e-3
    if kind != "bvh":
        assert [o for o in bpy.data.objects if o.find_armature() == bpy.data.objects["Armature"]]


def test_an_fbx_with_no_skin_keeps_its_rest_pose(walker, tmp_path):
    bpy.data.batch_remove([each for each in bpy.data.objects if each != walker])
    rest = {bone.name: bone.head_local[:] for bone in walker.data.bones}
    (armature,) = load_file(export([walker], SPAN, tmp_path / "out.fbx")[0])
    for bone in armature.data.bones:
        head = armature.matrix_world @ bone.head_local
        assert head[:] == pytest.approx(rest[bone.name], abs=1e-3)


def test_a_cast_goes_into_one_file_with_its_props(walker, tmp_path):
    twin, ball = walker.copy(), bpy.data.objects.new("Ball", None)
    for each in (twin, ball):
        bpy.context.scene.collection.objects.link(each)
    ball.parent, ball.parent_type, ball.parent_bone = walker, "BONE", walker.data.bones[-1].name
    bpy.context.scene.frame_set(9)
    wanted, names = ball.matrix_world.translation[:], {walker.name, twin.name}
    assert len(export([walker, twin, ball], SPAN, tmp_path / "out.bvh")) == 2
    (path,) = export([walker, twin, ball], SPAN, tmp_path / "out.fbx")
    assert {armature.name for armature in load_file(path)} == names
    bpy.context.scene.frame_set(9 - SPAN[0] + 1)  # The importer starts on frame 1.
    assert bpy.data.objects["Ball"].matrix_world.translation[:] == pytest.approx(wanted, abs=1e-3)


def test_a_glb_s_keys_are_in_true_seconds(walker, tmp_path):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 25, 2
    data = export([walker], SPAN, tmp_path / "out.glb")[0].read_bytes()
    total, size = struct.unpack_from("<II", data, 8)
    document = json.loads(data[20 : 20 + size])
    (animation,) = document["animations"]
    times = document["accessors"][animation["samplers"][0]["input"]]
    assert total == len(data)
    assert times["min"] + times["max"] == pytest.approx([0, (SPAN[1] - SPAN[0]) / 12.5])


def test_the_command_exports_beside_its_input_and_spares_it(tmp_path):
    source = write_bvh(tmp_path)
    original = source.read_bytes()
    flags = ["--export", "bvh,fbx", "--output", "layer", "--reduce", "2", "--controller", "pd"]
    assert main(["bake", str(source), "--out", str(tmp_path), "--frames", "1:12", *flags]) == 0
    assert source.read_bytes() == original
    report = json.loads((tmp_path / "sway-2.report.json").read_text())
    (armature,) = load_file(tmp_path / "sway-2.blend")
    names, rate_hz = list(report["bones"].values()), bpy.context.scene.render.fps
    wanted = joints(armature, names, 1, 12)
    metres_per_unit = report["inferred"]["metres_per_unit"]
    for kind, unit_m in (("bvh", metres_per_unit), ("fbx", 1)):
        got = reimported(tmp_path / f"sway-2.{kind}", names, 12, rate_hz)
        assert length(got * unit_m - wanted * metres_per_unit).max() < 1e-3


@pytest.mark.parametrize(("name", "words"), [("a.obj", "unknown kind"), ("no/a.fbx", "no folder")])
def test_a_bad_path_is_refused(walker, tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        export([walker], SPAN, tmp_path / name)


def test_the_button_exports_the_take(walker, tmp_path):
    path = tmp_path / "take.bvh"
    with pytest.raises(RuntimeError, match="has no take"):
        bpy.ops.poise.export(filepath=str(path))
    walker.poise.use_range, walker.poise.frame_end, walker.poise.controller = True, 6, "passive"
    bpy.ops.poise.simulate()
    bpy.ops.poise.export(filepath=str(path))
    names, rate_hz = walker.data.bones.keys(), bpy.context.scene.render.fps
    wanted = joints(walker, names, 1, 6)
    assert length(reimported(path, names, 6, rate_hz) - wanted).max() < 1e-3


@pytest.mark.parametrize("kind", ["glb", "BVH"])
def test_a_script_replaces_only_its_own_export(walker, tmp_path, kind):
    (mine := tmp_path / f"walk.{kind}").write_text("mine")
    for _ in range(2):
        assert export([walker], (1, 2), mine) == [tmp_path / f"walk-2.{kind}"]
    assert mine.read_text() == "mine"
    assert export([walker], (1, 2), mine, overwrite=True) == [mine]
