"""Rigs with odd hierarchies, constraints and ranges, given takes that are far from the source."""

import bpy
import numpy as np
import pytest

from baked import edit_bones, take_of, tumbling
from control_rigs import add_bones, add_leg_ik, constrain
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import length
from rigs import BONES, HUMAN
from scenes import curves, keys, open_rig, played

RANGE = (1, 20)


@pytest.fixture
def rig(tmp_path):
    return open_rig(tmp_path, scale=1.0)


def tumbled(rig, **settings):
    job = prepare(rig, Settings(**settings))
    return finish(job, tumbling(job), 0.0)


def seen_from(rig, leader, bone, other=None):
    """Where a bone is in another's frame, on each frame."""
    own = played(other or rig, [bone], RANGE)[:, 0]
    return (np.linalg.inv(played(rig, [leader], RANGE)[:, 0]) @ own)[:, :3]


def hang_from_a_root(rig, *names):
    """Gives them a still root for a parent, and keys that keep them where they were."""
    frames, before = np.arange(1, 21), played(rig, names, RANGE)

    def rehang(bones):
        root = bones.new("Root")
        root.head, root.tail = (0, 0, -0.96), (0, 0.2, -0.96)
        for name in ("Hips", *names):
            bones[name].use_connect, bones[name].parent = False, root

    edit_bones(rig, rehang)
    for name, matrices in zip(names, before.swapaxes(0, 1), strict=True):
        bone = rig.pose.bones[name]
        bone.rotation_mode = "QUATERNION"
        bases = [bone.bone.matrix_local.inverted() @ type(bone.matrix)(m) for m in matrices]
        places, turns, _ = zip(*(basis.decompose() for basis in bases), strict=True)
        for channel, values in (("location", places), ("rotation_quaternion", turns)):
            path = bone.path_from_id(channel)
            write_curves(rig.animation_data.action, path, name, frames, np.array(values))
    for curve in curves(rig):
        curve.mute = any(curve.data_path == f'pose.bones["{n}"].rotation_euler' for n in names)


def test_feet_and_a_spine_and_helpers_under_the_root_stay_with_the_body(rig):
    add_bones(rig, [("Weapon", "RightFinger", "RightHand"), ("FootIK", "LeftFoot", "LeftFoot")])
    hang_from_a_root(rig, "LeftFoot", "RightFoot", "Spine", "Weapon", "FootIK")
    pairs = [("RightHand", "Weapon"), ("LeftFoot", "FootIK")]
    before = [seen_from(rig, *pair) for pair in pairs]
    assert BONES.items() <= tumbled(rig).bones.items()
    np.testing.assert_allclose([seen_from(rig, *pair) for pair in pairs], before, atol=1e-3)
    for pair in (("RightLeg", "RightFoot"), ("Hips", "Spine")):
        assert np.ptp(seen_from(rig, *pair)[..., 3], axis=0).max() < 1e-3


def test_a_face_rig_that_is_keyed_like_the_body_stays_on_it(rig):
    face = rig.copy()
    face.data, face.name = rig.data.copy(), "Face"
    face.animation_data.action = rig.animation_data.action.copy()
    bpy.context.scene.collection.objects.link(face)
    kept = {row[0] for row in HUMAN[:5]}
    edit_bones(face, lambda bones: [bones.remove(b) for b in bones[:] if b.name not in kept])
    source = face.animation_data.action
    assert tumbled(rig).followers == ("Face",)
    np.testing.assert_allclose(seen_from(rig, "Head", "Head", face), [np.eye(3, 4)] * 20, atol=1e-3)
    show(rig, False)
    assert face.animation_data.action == source


def test_deforming_doubles_of_ik_legs_follow_the_take(rig):
    """As MMD's D bones do."""
    legs = [f"{side}{part}" for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")]
    parents = {name: rig.data.bones[name].parent.name for name in legs}
    add_bones(rig, [(f"{n}D", n, f"{p}D" if p in legs else p) for n, p in parents.items()])
    for name in legs:
        rig.data.bones[f"{name}D"].use_deform = True
        constrain(rig, f"{name}D", "COPY_ROTATION", name, owner_space="LOCAL", target_space="LOCAL")
    add_leg_ik(rig)
    assert BONES.items() <= tumbled(rig).bones.items()
    assert np.abs(seen_from(rig, "LeftFoot", "LeftFootD")[..., 3]).max() < 0.005


@pytest.mark.parametrize("by", ["armature", "empties"])
def test_a_rig_that_follows_other_objects_is_baked_and_goes_back_to_them(rig, by):
    hero = bpy.data.objects.new("Hero", rig.data.copy())
    bpy.context.scene.collection.objects.link(hero)
    bpy.context.scene.frame_end = 20
    bpy.context.view_layer.update()
    for bone in hero.pose.bones:
        follow = bone.constraints.new("COPY_TRANSFORMS")
        if by == "empties":
            follow.target = bpy.data.objects.new(bone.name, None)
            bpy.context.scene.collection.objects.link(follow.target)
            follow = follow.target.constraints.new("COPY_TRANSFORMS")
        follow.target, follow.subtarget = rig, bone.name
    before, source_keys = played(hero, ["Head"], RANGE), keys(rig, None)
    job = prepare(hero, Settings())
    finish(job, take := tumbling(job), 0.0)
    feet_m = played(hero, ["LeftFoot"], RANGE)[:, 0, :3, 3]
    assert length(feet_m - take.clip.positions_m[:, job.shot.ragdoll.index("foot.L")]).max() < 0.002
    assert np.ptp(length(seen_from(hero, "LeftHand", "LeftFinger")[..., 3])) < 0.002
    show(hero, False)
    np.testing.assert_allclose(played(hero, ["Head"], RANGE), before, atol=1e-5)
    assert keys(rig, None) == source_keys


def test_a_cycle_that_repeats_has_the_scene_s_range_unless_it_is_to_loop(rig):
    for curve in curves(rig):
        curve.modifiers.new("CYCLES")
    bpy.context.scene.frame_end = 50
    assert prepare(rig, Settings()).source.frames == (1, 50)
    assert prepare(rig, Settings(loop=True)).source.frames == RANGE


def test_a_hock_bends_as_in_the_source_and_stays_on_its_paw(tmp_path):
    rows = [row for row in HUMAN if not row[0].endswith(("tLeg", "Foot", "ToeBase"))]
    for side in ("Left", "Right"):
        rows += [(f"{side}Leg", f"{side}UpLeg", (0, -0.18, -0.33))]
        rows += [(f"{side}Hock", f"{side}Leg", (0, 0.26, -0.28))]
        rows += [(f"{side}Foot", f"{side}Hock", (0, -0.08, -0.25))]
        rows += [(f"{side}ToeBase", f"{side}Foot", (0, -0.09, -0.03))]
    rig = open_rig(tmp_path, rows=rows, scale=1.0)
    hock, bend = rig.pose.bones["LeftHock"], np.outer(np.linspace(0, 0.4, 20), (1, 0, 0))
    write_curves(
        rig.animation_data.action, hock.path_from_id("rotation_euler"), "", np.arange(1, 21), bend
    )
    leg = ["LeftUpLeg", "LeftLeg", "LeftHock", "LeftFoot"]
    before, job = played(rig, leg, RANGE)[..., :3, 3], prepare(rig, Settings(repair=False))
    bodies = [job.shot.ragdoll.index(name) for name in ("shin.L", "foot.L")]
    assert np.ptp(length(np.diff(job.shot.clip.positions_m[:, bodies], axis=1))) < 1e-3
    finish(job, take_of(job.shot.clip), 0.0)
    np.testing.assert_allclose(played(rig, leg, RANGE)[..., :3, 3], before, atol=1e-3)


def test_a_bad_frame_is_mended_in_the_take_and_left_in_the_source(rig):
    good = played(rig, ["LeftHand"], RANGE)[..., :3, 3]
    for curve in curves(rig):
        if curve.data_path == 'pose.bones["LeftShoulder"].rotation_euler' and not curve.array_index:
            curve.keyframe_points[9].co.y += 2.5
    source, spoilt = rig.animation_data.action, keys(rig, None)
    job = prepare(rig, Settings())
    (notice,) = finish(job, take_of(job.shot.clip), 0.0).notices
    assert notice.startswith("Repaired a bad pose on frame 10:")
    assert length(played(rig, ["LeftHand"], RANGE)[..., :3, 3] - good).max() < 0.005
    assert keys(rig, source) == spoilt


@pytest.mark.parametrize("name", ["nodes.gltf", "nodes.vrma"])
def test_keyed_nodes_with_no_skin_are_a_skeleton(rig, tmp_path, name):
    names = [row[0] for row in HUMAN]
    world, nodes = dict(zip(names, played(rig, names, RANGE).swapaxes(0, 1), strict=True)), {}
    bpy.data.objects.remove(rig)
    for bone, parent, _ in HUMAN:
        node = nodes[bone] = bpy.data.objects.new(bone, None)
        bpy.context.scene.collection.objects.link(node)
        node.parent = nodes.get(parent)
        for frame in RANGE:
            local = np.linalg.inv(world[parent][frame - 1]) if parent else np.eye(4)
            node.matrix_basis = (local @ world[bone][frame - 1]).T.tolist()
            for channel in ("location", "rotation_euler"):
                node.keyframe_insert(channel, frame=frame)
    (folder := tmp_path / "a folder").mkdir()
    kind = "GLB" if name.endswith("vrma") else "GLTF_SEPARATE"
    path = folder / f"nodes.{'glb' if kind == 'GLB' else 'gltf'}"
    bpy.ops.export_scene.gltf(
        filepath=str(path), export_format=kind, export_animation_mode="ACTIVE_ACTIONS"
    )
    (read,) = load_file(path.rename(folder / name))
    source = prepare(read, Settings()).source
    hand_m = source.clip.positions_m[[0, -1], source.roles["hand.L"]]
    np.testing.assert_allclose(hand_m, world["LeftHand"][[0, -1], :3, 3], atol=1e-3)
