"""Exports, judged by three.js, gltf-validator and assimp."""

import json
import os

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from exported import InThree, drawn_vertices, gap, in_assimp, needs_readers, seconds
from poise.blender_addon.cli import main
from poise.blender_addon.exporting import export
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.takes import library
from poise.physics_core.maths.rotations import length
from rigs import HUMAN, write_bvh
from scenes import assign_alone, open_rig, played, snapshot

pytestmark = needs_readers
KINDS = ("fbx", "glb", "bvh")
LEFT_THIGH = ("LeftUpLeg", "LeftLeg")
SPAN, FRAMES = (3, 9), range(3, 10)


def bake(source, out, *flags):
    """Exports every format from the command line, opens the result, and returns the report."""
    flags = ("--out", out, "--controller", "pd", "--export", ",".join(KINDS), *flags)
    assert main(["bake", str(source), *map(str, flags)]) == 0
    load_file(out / f"{source.stem}.blend")
    return json.loads((out / f"{source.stem}.report.json").read_text(encoding="utf-8"))


def joint_error_m(armature, path, frames, metres_per_unit=1.0):
    """The furthest that any joint is in three.js from where Blender plays it."""
    names = armature.data.bones.keys()
    wanted = played(armature, names, (frames[0], frames[-1]))[..., :3, 3] * metres_per_unit
    read = InThree(path, seconds(frames), joints_only=True)
    assert (read.clip["start_s"], read.clip["end_s"]) == pytest.approx((0, seconds(frames)[-1]))
    got = read.joints(names) * (metres_per_unit if path.suffix == ".bvh" else 1)
    return length(got - wanted).max()


def edit(armature, change):
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    change(armature.data.edit_bones)
    bpy.ops.object.mode_set(mode="OBJECT")


def add_root(bones):
    root = bones.new("root")
    root.head, root.tail = (0, 0, -0.96), (0, 0.3, -0.96)
    bones["Hips"].parent = root


def key(holder, path, *values):
    """Keys a property evenly over the span."""
    for frame, value in zip(np.linspace(*SPAN, len(values)), values, strict=True):
        if path.startswith("["):
            holder[path[2:-2]] = value
        else:
            setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)


def link(name, data=None, **fields):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    for field, value in fields.items():
        setattr(added, field, value)
    return added


def box(name, centre=(0, 0, 0), rig=None, bone=None, **fields):
    """A 10 cm cube. With a rig, it is skinned to the bone."""
    mesh, ends = bpy.data.meshes.new(name), (-0.05, 0.05)
    corners = np.add(centre, [(x, y, z) for x in ends for y in ends for z in ends])
    sides = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
    mesh.from_pydata(corners.tolist(), [], sides)
    added = link(name, mesh, **fields)
    if rig:
        added.parent = rig
        added.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
        added.modifiers.new("Armature", "ARMATURE").object = rig
    return added


def before_skin(mesh, kind):
    modifier = mesh.modifiers.new(kind, kind)
    mesh.modifiers.move(len(mesh.modifiers) - 1, len(mesh.modifiers) - 2)
    return modifier


def add_shape(mesh, name, vertex, offset):
    if not mesh.data.shape_keys:
        mesh.shape_key_add(name="Basis")
    block = mesh.shape_key_add(name=name, from_mix=False)
    block.data[vertex].co = np.add(block.data[vertex].co, offset)
    return block


def assert_whole(owners, folder, leave=()):
    """Every vertex that Blender draws is in both files, and no other."""
    frames = (SPAN[0], 6, SPAN[1])
    wanted, before = [drawn_vertices(frame, leave) for frame in frames], snapshot()
    for kind in ("fbx", "glb"):
        (path,) = export(owners, SPAN, folder / f"whole.{kind}")
        assert snapshot() == before
        read = InThree(path, seconds(frames))
        assert max(gap(read.vertices(at), each) for at, each in enumerate(wanted)) < 1e-3, kind
        assert in_assimp(path).find(".//Mesh") is not None
    return read


@pytest.fixture
def rig(tmp_path):
    """The swaying figure in metres, with a box for a body, on an object that travels and turns."""
    armature = open_rig(tmp_path, scale=1.0)
    box("Body", (0, 0, 0.1), armature, "Spine")
    key(armature, "location", (1, 0, 0), (1.5, 1, 0))
    key(armature, "rotation_euler", (0, 0, 0.5), (0, 0, 1.5))
    return armature


@pytest.mark.parametrize("source", KINDS)
def test_import_simulate_export_and_read_in_three_js(tmp_path, source):
    path = write_bvh(tmp_path, frames=10)  # In centimetres.
    if source != "bvh":
        armature = open_rig(tmp_path, frames=10, scale=100.0 if source == "fbx" else 1.0)
        box("Body", rig=armature, bone="Hips")
        path, bpy.context.scene.frame_end = path.with_suffix(f".{source}"), 10
        if source == "fbx":
            armature.scale = (0.01,) * 3
            bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False)
        else:
            edit(armature, add_root)
            bpy.ops.export_scene.gltf(filepath=str(path))
    report = bake(path, tmp_path / "out")
    armature, size = bpy.data.objects[report["armature"]], report["inferred"]["metres_per_unit"]
    frames = range(report["frame_start"], report["frame_end"] + 1)
    for kind in KINDS:
        written = tmp_path / "out" / f"sway.{kind}"
        assert joint_error_m(armature, written, frames, size) < 1e-3, kind
        (animation,) = in_assimp(written).iter("Animation")
        duration_s = float(animation.get("duration")) / float(animation.get("tick_cnt"))
        assert duration_s == pytest.approx(seconds(frames)[-1], abs=1e-3)
        assert kind == "bvh" or animation.get("name") == report["baked_action"]


@pytest.mark.parametrize("unit_m", [1, 0.01])
def test_a_thigh_in_centimetres_has_its_true_size(tmp_path, unit_m):
    open_rig(tmp_path, frames=6)
    bpy.context.scene.unit_settings.scale_length = unit_m
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bake(tmp_path / "scene.blend", tmp_path / "out")
    for kind in ("fbx", "glb"):
        read = InThree(tmp_path / "out" / f"scene.{kind}", [0])
        hip, knee = (np.array(n["places"][0]) for n in read.nodes if n["name"] in LEFT_THIGH)
        assert length(hip - knee) * read.unit_m == pytest.approx(0.43, abs=0.01)
        assert np.linalg.det(read.rests()) == pytest.approx(1, abs=1e-3)


def test_the_button_writes_a_clip_from_0_s_under_the_take_s_name(walker, tmp_path):
    settings = walker.poise
    settings.use_range, settings.frame_start, settings.frame_end = True, 11, 16
    settings.controller = "passive"
    bpy.ops.poise.simulate()
    library.current(walker).name = bpy.context.scene.name = "Trip über"
    for kind in ("fbx", "glb"):
        latin_1 = tmp_path / os.fsdecode(b"t\xeate." + kind.encode())
        bpy.ops.poise.export(filepath=str(latin_1))
        path = latin_1.rename(tmp_path / f"file.{kind}")
        assert InThree(path).clip["name"] == "Trip über"
        assert joint_error_m(walker, path, range(11, 17)) < 1e-3
    assert bpy.data.scenes.keys() == ["Trip über"]


@pytest.mark.parametrize("stretched_to", [200, 50])
def test_an_export_plays_at_the_pace_of_the_timeline(rig, tmp_path, stretched_to):
    bpy.context.scene.render.frame_map_new = stretched_to
    for kind in KINDS:
        (path,) = export([rig], (2, 8), tmp_path / f"out.{kind}")
        assert joint_error_m(rig, path, range(2, 9)) < 1e-3


def test_every_clip_of_a_rig_has_the_same_skeleton(tmp_path):
    for name in ("walk", "run"):
        armature = open_rig(tmp_path, name=f"{name}.bvh", scale=1.0)
        if name == "run":
            key(armature, "location", (3, 0, 0), (4, 1, 0))
            key(armature, "rotation_euler", (0, 0, 2), (0, 0.3, 3))
        for kind in KINDS:
            export([armature], SPAN if name == "run" else (1, 5), tmp_path / f"{name}-out.{kind}")
    for kind in KINDS:
        walk, run = (InThree(tmp_path / f"{name}-out.{kind}") for name in ("walk", "run"))
        assert walk.tree() == run.tree()
        assert walk.rests() == pytest.approx(run.rests(), abs=1e-4)
        assert walk.tree()[0] == ("Hips" if kind == "bvh" else "Armature", -1)
        assert walk.rests()[0] == pytest.approx(np.eye(4), abs=1e-5)


def test_a_bone_that_slides_in_one_action_has_the_same_bvh_joints_in_another(rig, tmp_path):
    edit(rig, lambda bones: setattr(bones["LeftHand"], "use_connect", False))
    still = rig.animation_data.action.copy()
    key(rig.pose.bones["LeftHand"], "location", (0.1, 0, 0), (0, 0, 0))
    sliding = InThree(export([rig], SPAN, tmp_path / "sliding.bvh")[0]).tree()
    assign_alone(rig, still)
    assert InThree(export([rig], SPAN, tmp_path / "still.bvh")[0]).tree() == sliding


def test_a_top_joint_that_became_the_object_is_a_joint_again(rig, tmp_path):
    rig.name = "Bip01"
    read = InThree(export([rig], SPAN, tmp_path / "out.fbx")[0], seconds(SPAN))
    assert read.joints(["Bip01"])[:, 0] == pytest.approx(
        np.array([(1, 0, 0), (1.5, 1, 0)]), abs=1e-4
    )


def test_a_bvh_with_a_root_and_a_sliding_bone_is_right_in_both_readers(rig, tmp_path):
    edit(rig, add_root)
    edit(rig, lambda bones: setattr(bones["LeftHand"], "use_connect", False))
    key(rig.pose.bones["LeftHand"], "location", (0, 0, 0), (0.1, 0.05, 0))
    (path,) = export([rig], SPAN, tmp_path / "out.bvh")
    assert joint_error_m(rig, path, FRAMES) < 1e-3
    names = rig.data.bones.keys()
    wanted = played(rig, names, SPAN)[..., :3, 3]
    (again,) = load_file(path)
    assert length(played(again, names, (1, len(FRAMES)))[..., :3, 3] - wanted).max() < 1e-3
    forearm = again.data.bones["LeftHand"].head_local - again.data.bones["LeftForeArm"].head_local
    assert forearm.length == pytest.approx(0.25, abs=1e-4)


def test_modified_meshes_keep_their_weights_and_shape_keys(rig, tmp_path):
    glove = box("LeftHand", (0.7, 0, 0.45), rig, "LeftHand")  # It shares a bone's name.
    glove.vertex_groups.new(name="RightHand")
    before_skin(glove, "MIRROR")
    before_skin(glove, "SUBSURF").levels = 1
    key(add_shape(glove, "Fist", 0, (0, 0.2, 0.1)), "value", 0, 1, 0.3)
    driven = add_shape(glove, "Bulge", 7, (0.1, 0, 0)).driver_add("value").driver
    driven.type, (target,) = "SUM", driven.variables.new().targets
    target.id, target.data_path = rig, "location[1]"
    vest = box("Vest", (0.05, 0, 0.3), rig, "Spine1")
    before_skin(vest, "MIRROR")
    before_skin(vest, "TRIANGULATE")
    key(add_shape(vest, "Breathe", 6, (0.1, 0.2, 0)), "value", 1, 0)
    box("Widget", parent=rig, hide_render=True)
    assert_whole([rig], tmp_path, leave=["Widget"])
    assert len(bpy.data.shape_keys) == 2


def test_a_prop_keeps_its_modifiers_children_and_instances(rig, tmp_path):
    crate = box("Crate", scale=(1, 2, 3))
    crate.modifiers.new("Array", "ARRAY").count = 3
    key(crate, "location", (0, 0, 1), (1, 0, 0))
    key(crate, "rotation_euler", (0, 0, 0), (1, 0.5, 0))
    hinge = link("Hinge", parent=crate, location=(0, 0, 0.1), rotation_euler=(0.4, 0, 0))
    key(box("Lid", parent=hinge, scale=(-1, 1, 1)), "location", (0, 0, 0), (0, 0.1, 0))
    label = link("Label", bpy.data.curves.new("Label", "FONT"), parent=crate)
    label.data.body = "L"
    bolts = bpy.data.collections.new("Bolts")
    bolts.objects.link(bolt := box("Bolt", (0.3, 0, 0)))
    bpy.context.scene.collection.objects.unlink(bolt)
    link("Bolts", parent=box("Tag"), instance_type="COLLECTION", instance_collection=bolts)
    bpy.data.objects["Tag"].constraints.new("COPY_LOCATION").target = crate
    assert_whole([rig, crate], tmp_path)


def test_what_follows_a_bone_goes_with_it(rig, tmp_path):
    staff = box("Staff", scale=(0.3, 9, 0.3))
    held = staff.constraints.new("CHILD_OF")
    held.target, held.subtarget = rig, "RightHand"
    box("Gem", (0, 0.1, 0), parent=staff)
    socket = link("Socket", parent=rig, parent_type="BONE", parent_bone="Head")
    key(box("Hat", parent=socket), "location", (0, 0, 0), (0, 0.3, 0))
    picked = box("Apple", location=(1, 0, 1)).constraints.new("COPY_TRANSFORMS")
    picked.target, picked.subtarget = rig, "LeftHand"
    key(picked, "influence", 0, 1)
    badge = box("Badge", (0, -0.1, 0.1), parent=rig)
    badge.modifiers.new("Bound", "SURFACE_DEFORM").target = bpy.data.objects["Body"]
    rig.data.pose_position = "REST"
    with bpy.context.temp_override(object=badge):
        bpy.ops.object.surfacedeform_bind(modifier="Bound")
    bpy.context.view_layer.update()
    rig.data.pose_position = "POSE"
    box("Turret").constraints.new("TRACK_TO").target = rig
    read = assert_whole([rig], tmp_path, leave=["Turret"])
    parents = {name: read.nodes[parent]["name"] for name, parent in read.tree()}
    assert (parents["Staff"], parents["Socket"]) == ("RightHand", "Head")


@pytest.mark.parametrize("by_bones", [True, False])
def test_an_armature_that_follows_joins_the_skeleton(rig, tmp_path, by_bones):
    face = link("Face Rig", rig.data.copy())

    def keep_head(bones):
        for bone in (bone for bone in bones[:] if bone.name not in ("Neck", "Head")):
            bones.remove(bone)
        jaw = bones.new("Jaw")
        jaw.head, jaw.tail, jaw.parent = (0, 0, 0.62), (0, -0.1, 0.6), bones["Head"]

    edit(face, keep_head)
    if by_bones:
        for name in ("Neck", "Head"):
            follows = face.pose.bones[name].constraints.new("COPY_TRANSFORMS")
            follows.target, follows.subtarget = rig, name
    else:
        face.parent, face.parent_type, face.parent_bone = rig, "BONE", "Neck"
        face.matrix_parent_inverse = Matrix.Translation((0, -0.6, 0))
    key(face.pose.bones["Jaw"], "rotation_quaternion", (1, 0, 0, 0), (0.9, 0.4, 0, 0))
    box("Skull", (0, 0, 0.7), face, "Head")
    box("Chin", (0, -0.1, 0.6), face, "Jaw")
    read = assert_whole([rig], tmp_path)
    added = {"Jaw"} if by_bones else {"Jaw", "Face Rig_Neck", "Face Rig_Head"}
    assert read.bones.keys() == {row[0] for row in HUMAN} | added


def test_twins_each_play_their_own_motion(rig, tmp_path):
    twin = link("Twin", rig.data, scale=(-0.5, 0.5, 0.5), rotation_euler=(1.57, 0, 0))
    box("Twin Body", (0.1, 0, 0.2), twin, "Spine")
    bpy.context.view_layer.update()
    key(twin.pose.bones["Spine"], "rotation_quaternion", (1, 0, 0, 0), (0.9, 0.4, 0, 0))
    assert_whole([rig, twin], tmp_path)


def test_keyed_custom_properties_are_curves(rig, tmp_path):
    from io_scene_fbx.parse_fbx import parse

    key(rig.pose.bones["LeftFoot"], '["FootLock"]', 0.0, 1.0, 0.25)
    key(rig, '["Speed X"]', 2.0, 2.0)
    key(rig.data, '["Look"]', [0.5, 3.0], [0.5, 3.0])
    rig["Unkeyed"], held = 1.0, {"Speed X": 2.0, "Look_0": 0.5, "Look_1": 3.0}
    wanted = {("Hips", name): [value] * len(FRAMES) for name, value in held.items()}
    wanted["LeftFoot", "FootLock"] = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        wanted["LeftFoot", "FootLock"].append(rig.pose.bones["LeftFoot"]["FootLock"])
    assert_whole([rig], tmp_path)

    sections = {each.id: each.elems for each in parse(str(tmp_path / "whole.fbx"))[0].elems}
    things = {each.props[0]: each for each in sections[b"Objects"]}
    links = {c.props[1]: c.props[2:] for c in sections[b"Connections"] if c.props[0] == b"OP"}
    in_fbx = {}
    for curve in (each for each in things.values() if each.id == b"AnimationCurve"):
        model, name = links[links[curve.props[0]][0]]
        if not name.startswith(b"Lcl"):
            keys = {each.id: each.props[0] for each in curve.elems}
            assert np.divide(keys[b"KeyTime"], 46186158000) == pytest.approx(seconds(FRAMES))
            bone = things[model].props[1].partition(b"\0")[0]
            in_fbx[bone.decode(), name.decode()] = list(keys[b"KeyValueFloat"])
    assert in_fbx == wanted

    glb = (tmp_path / "whole.glb").read_bytes()
    end = 20 + int.from_bytes(glb[12:16], "little")
    document, in_glb = json.loads(glb[20:end]), {}
    (clip,) = document["animations"]
    for channel in (each for each in clip["channels"] if each["target"]["path"] == "pointer"):
        pointer = channel["target"]["extensions"]["KHR_animation_pointer"]["pointer"]
        _, _, node, _, name = pointer.split("/")
        values = document["accessors"][clip["samplers"][channel["sampler"]]["output"]]
        start = end + 8 + document["bufferViews"][values["bufferView"]]["byteOffset"]
        bone = document["nodes"][int(node)]["name"]
        in_glb[bone, name] = np.frombuffer(glb, "<f4", values["count"], start).tolist()
    assert in_glb == wanted
    assert load_file(tmp_path / "whole.fbx") and load_file(tmp_path / "whole.glb")


def test_a_name_that_is_not_utf_8(walker, tmp_path):
    (folder := tmp_path / os.fsdecode(b"d\xe9p\xf4t")).mkdir()
    for kind in KINDS:
        (path,) = export([walker], (1, 3), folder / os.fsdecode(b"t\xeate." + kind.encode()))
        assert in_assimp(path.rename(tmp_path / f"out.{kind}")).find(".//Animation") is not None
