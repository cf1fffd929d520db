"""Takes on control rigs, judged by the deforming bones as Blender evaluates them."""

import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest

import control_rigs
import poise
from control_rigs import SWITCHES, add_leg_ik, animate_rigify, copy_controls, key
from poise.blender_addon.job import finish, prepare, show
from poise.blender_addon.properties.kinds import ref_to
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.retargeting import retarget
from poise.blender_addon.rigs.reader import read_rig
from poise.blender_addon.samples.mannequin import add_mannequin, animate
from poise.blender_addon.settings import Settings
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import dot, from_vector, length, rotate, unit
from poise.physics_core.shot import AssistUse, Take
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from rigs import BONES, HUMAN
from scenes import assign_alone, curves, keys, open_rig, played, snapshot

RANGE = (1, 40)


@pytest.fixture(scope="module")
def rigify_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rigify") / "human.blend"
    subprocess.run([sys.executable, control_rigs.__file__, path], check=True, timeout=120)
    return str(path)


@pytest.fixture
def rigify(rigify_file):
    bpy.ops.wm.open_mainfile(filepath=rigify_file, use_scripts=False)
    poise.register()
    yield bpy.data.objects["rig"]
    poise.unregister()


@pytest.fixture
def simple(tmp_path):
    rig = open_rig(tmp_path, frames=40)
    poise.register()
    yield rig
    poise.unregister()


def take_of(clip, **fields):
    planted = np.ones((len(clip.positions_m), 2), bool)
    return replace(
        Take(clip, AssistUse(0, 0, 0, 0), 0, None, (), 0, planted, (0, 0, 0), 0), **fields
    )


def tumbling(job):
    """The source stops, and a jointed body rolls over while each part turns its own way."""
    clip, bodies = job.shot.clip, job.shot.ragdoll.bodies
    share = np.linspace(0, 1, len(clip.positions_m))[:, None, None]
    own = from_vector(np.random.default_rng(1).normal(0, 0.15, (len(bodies), 3)) * share)
    rotations = from_vector(share * (4, 0, 3)) @ own @ clip.rotations
    positions = clip.positions_m + share * (0.5, -0.2, -0.5)
    for index, body in list(enumerate(bodies))[1:]:
        offset = rotate(rotations[:, body.parent], np.array(body.joint_in_parent_m))
        positions[:, index] = positions[:, body.parent] + offset
    times_s = np.minimum(clip.times_s, 0.5)
    return take_of(Clip(clip.rate_hz, rotations, positions), fell_at_s=0.5, source_times_s=times_s)


def worst_gap_m(rig, job, take):
    names = [job.source.skeleton.names[bone] for bone in job.bone_map.bones]
    assert all(rig.data.bones[name].use_deform for name in names)
    joints_m = played(rig, names, job.source.frames)[..., :3, 3] * job.source.metres_per_unit
    return length(joints_m - take.clip.positions_m).max()


def dense_bones(rig):
    dense = (c.data_path for c in curves(rig) if len(c.keyframe_points) == RANGE[1])
    return {path.split('"')[1] for path in dense if path.startswith("pose")}


@pytest.mark.parametrize(("mode", "limbs"), [("ik", "fk"), ("fk", "ik"), ("switching", "fk")])
def test_rigify_plays_a_fall_from_its_controls_alone(rigify, mode, limbs):
    animate_rigify(rigify, mode)
    key(rigify, "root", "location", (0, 0, 0), (0, -0.4, 0))
    rigify.pose.bones["thigh_parent.L"]["IK_Stretch"] = 0.0
    rigify.rotation_euler.z, rigify.scale = 0.7, (1.1,) * 3
    deforming = [bone.name for bone in rigify.data.bones if bone.use_deform]
    source = rigify.animation_data.action
    before = keys(rigify, source), played(rigify, deforming, RANGE)
    job = prepare(rigify, Settings(limbs=limbs))
    report = finish(job, take := tumbling(job), 0)

    assert report.bones["shin.L"] == "DEF-shin.L"
    assert worst_gap_m(rigify, job, take) < 0.001
    assert {rigify.pose.bones[name]["IK_FK"] for name in SWITCHES} == {float(limbs == "fk")}
    assert {f"foot_{limbs}.L", f"hand_{limbs}.R", "torso"} <= dense_bones(rigify)
    assert not any(name.startswith(("DEF", "ORG", "MCH")) for name in dense_bones(rigify))
    # Fingers and toes hang from these, so tweaks must not be what holds the joints in place.
    ends = ["ORG-hand.L", "ORG-foot.R", "DEF-hand.L", "DEF-foot.R"]
    heads = played(rigify, ends, RANGE)[..., :3, 3]
    assert length(heads[:, :2] - heads[:, 2:]).max() < 0.01

    baked = rigify.animation_data.action
    show(rigify, take=False)
    assert keys(rigify, source) == before[0]
    assert played(rigify, deforming, RANGE) == pytest.approx(before[1], abs=1e-4)
    assign_alone(rigify, baked)
    assert worst_gap_m(rigify, job, take) < 0.001


@pytest.mark.parametrize("limbs", ["fk", "ik"])
def test_rigify_with_physics_off_deforms_as_its_source(rigify, limbs):
    animate_rigify(rigify, "ik")
    key(rigify, "toe_ik.L", "turn", (0, 0, 0), (0.4, 0, 0))
    deforming = [bone.name for bone in rigify.data.bones if bone.use_deform]
    source, job = played(rigify, deforming, RANGE), prepare(rigify, Settings(limbs=limbs))
    finish(job, take_of(job.shot.clip), 0)
    baked = played(rigify, deforming, RANGE)
    assert baked[..., :3, 3] == pytest.approx(source[..., :3, 3], abs=0.002)
    assert baked[..., :3, :3] == pytest.approx(source[..., :3, :3], abs=0.08)


def test_a_simulated_rigify_stands_and_its_ik_feet_can_be_edited(rigify):
    animate_rigify(rigify, "ik")
    rigify.poise_controls.limbs = "ik"
    job = prepare(rigify, settings_of(rigify))
    report = finish(job, take := simulate(job.shot), 0)
    assert report.fell_at is None
    assert worst_gap_m(rigify, job, take) < 0.001
    ankle = played(rigify, ["DEF-foot.L"], (20, 20))[0, 0, :3, 3]
    (height,) = (
        c for c in curves(rigify) if c.array_index == 2 and 'foot_ik.L"].loc' in c.data_path
    )
    height.keyframe_points[19].co.y += 0.1
    lifted = played(rigify, ["DEF-foot.L"], (20, 20))[0, 0, :3, 3]
    assert lifted - ankle == pytest.approx((0, 0, 0.1), abs=0.005)

    for _ in range(2):  # The second time, the rig shows a take with the switches thrown.
        finish(prepare(rigify, Settings(limbs="fk")), take, 0)
        assert worst_gap_m(rigify, job, take) < 0.001
    show(rigify, take=False)
    assert {rigify.pose.bones[name]["IK_FK"] for name in SWITCHES} == {0}


def test_rigifys_skin_goes_to_the_joints(rigify):
    groups = {"DEF-thigh.L.001": "DEF-thigh.L", "DEF-pelvis.R": "DEF-pelvis.R"}
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata([rigify.data.bones[name].head_local for name in groups], [], [])
    skin = bpy.data.objects.new("Skin", mesh)
    bpy.context.scene.collection.objects.link(skin)
    skin.modifiers.new("Armature", "ARMATURE").object = rigify
    for vertex, name in enumerate(groups):
        skin.vertex_groups.new(name=name).add([vertex], 1, "REPLACE")
    before = snapshot()
    source = read_rig(rigify, Settings(frames=(1, 2)))
    assert snapshot() == before
    assert [source.skeleton.names[bone] for bone in source.skin.bones] == list(groups.values())
    half_m = rigify.data.bones["DEF-thigh.L"].length
    assert source.skin.points_in_bone_m[0] == pytest.approx((0, half_m, 0), abs=1e-4)


def copied(rig):
    copy_controls(rig, curves(rig))


def copied_locally(rig):
    copy_controls(rig, curves(rig), owner_space="LOCAL", target_space="LOCAL")


def copied_from_ik(rig):
    copied(rig)
    add_leg_ik(rig, "c_")


def switched_chains(rig):
    """The left leg copies an FK chain, and over that an IK chain whose influence is keyed."""
    copied(rig)
    parts = ("LeftUpLeg", "LeftLeg", "LeftFoot")
    parents = ("c_LeftButtock", "ik_LeftUpLeg", "ik_LeftLeg")
    chain = [(f"ik_{part}", part, parent) for part, parent in zip(parts, parents, strict=True)]
    control_rigs.add_bones(rig, [*chain, ("LeftGoal", "LeftFoot", None)])
    control_rigs.constrain(rig, "ik_LeftLeg", "IK", "LeftGoal", chain_count=2)
    control_rigs.constrain(rig, "ik_LeftFoot", "COPY_ROTATION", "LeftGoal")
    for part in parts:
        over = control_rigs.constrain(rig, part, "COPY_TRANSFORMS", f"ik_{part}")
        for frame, over.influence in ((1, 0), (40, 1)):
            over.keyframe_insert("influence", frame=frame)


@pytest.mark.parametrize(
    ("rig_up", "limbs", "control"),
    [
        (copied, "fk", "c_LeftLeg"),
        (copied_locally, "fk", "c_LeftLeg"),
        (add_leg_ik, "ik", "LeftPole"),
        (add_leg_ik, "fk", "LeftLeg"),
        (copied_from_ik, "ik", "RightGoal"),
        (switched_chains, "ik", "LeftGoal"),
        (switched_chains, "fk", "c_LeftLeg"),
    ],
)
def test_plain_constraints_lead_to_the_controls(simple, rig_up, limbs, control):
    rig_up(simple)
    names = [row[0] for row in HUMAN]
    source, job = played(simple, names, RANGE), prepare(simple, Settings(frames=RANGE, limbs=limbs))
    report = finish(job, take := tumbling(job), 0)
    assert report.bones.items() >= BONES.items()
    assert worst_gap_m(simple, job, take) < 0.005
    assert control in dense_bones(simple)
    solvers = [c for bone in simple.pose.bones for c in bone.constraints if c.type == "IK"]
    assert rig_up is switched_chains or all(c.influence == (limbs == "ik") for c in solvers)
    show(simple, take=False)
    assert played(simple, names, RANGE) == pytest.approx(source, abs=1e-3)


def test_a_property_that_drives_the_ik_is_switched(simple):
    add_leg_ik(simple)
    simple.pose.bones["Hips"]["FK"] = 0.0
    driver = simple.pose.bones["LeftLeg"].constraints[0].driver_add("influence").driver
    variable = driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = simple, 'pose.bones["Hips"]["FK"]'
    driver.expression = f"1 - {variable.name}"
    job = prepare(simple, Settings(frames=RANGE))
    finish(job, take := tumbling(job), 0)
    assert worst_gap_m(simple, job, take) < 0.005
    assert simple.pose.bones["Hips"]["FK"] == 1
    show(simple, take=False)
    assert simple.pose.bones["Hips"]["FK"] == 0


def test_a_map_names_a_control_that_the_constraints_do_not(simple):
    copied(simple)
    head = simple.pose.bones["Head"]
    head.constraints.remove(head.constraints[0])
    control_rigs.add_bones(simple, [("Gaze", "Head", "c_Neck")])
    turn = control_rigs.constrain(simple, "Head", "TRANSFORM", "Gaze", name="Look")
    turn.map_from = turn.map_to = "ROTATION"
    turn.owner_space = turn.target_space = "LOCAL"
    for axis in "xyz":
        for end, angle in (("min", -3), ("max", 3)):
            setattr(turn, f"from_{end}_{axis}_rot", angle)
            setattr(turn, f"to_{end}_{axis}_rot", angle)
    before = snapshot()
    with pytest.raises(InputError, match=r'"Look" on the bone "Head".*--control'):
        prepare(simple, Settings(frames=RANGE))
    with pytest.raises(InputError, match=r'no control "Gase" for head .the closest is "Gaze"'):
        prepare(simple, Settings(frames=RANGE, control_bones=(("head", "Gase"),)))
    job = prepare(simple, Settings(frames=RANGE, control_bones=(("head", "LeftFinger"),)))
    with pytest.raises(InputError, match=r'"Head".*"LeftFinger" is keyed'):
        finish(job, tumbling(job), 0)
    assert snapshot() == before

    job = prepare(simple, Settings(frames=RANGE, control_bones=(("head", "Gaze"),)))
    finish(job, take := tumbling(job), 0)
    wanted = job.bone_map.to_bones(take.clip).rotations[:, job.bone_map.bodies.index("head")]
    assert played(simple, ["Head"], RANGE)[:, 0, :3, :3] == pytest.approx(wanted, abs=0.005)
    assert "Gaze" in dense_bones(simple)


def test_rigify_works_in_a_cast_with_a_span_and_reads_a_get_up(rigify):
    animate_rigify(rigify, "switching")
    rising = rigify.animation_data.action
    rigify.animation_data.action = None
    animate_rigify(rigify, "ik")
    double = rigify.copy()
    double.location.x = 3
    bpy.context.scene.collection.objects.link(double)
    double.poise_controls.limbs = "ik"
    names = ["DEF-foot.L", "DEF-hand.R", "DEF-spine.006"]
    source = played(rigify, names, (1, 8))[..., :3, 3]
    settings = Settings(
        frames=RANGE, span=(20, 40), controller="passive", others=(ref_to(double),),
        get_ups=(ref_to(rising),),
    )  # fmt: skip
    job = prepare(rigify, settings)
    (get_up,) = job.shot.get_ups
    finish(job, take := simulate(job.shot), 0)
    assert worst_gap_m(rigify, job, take) < 0.001
    assert worst_gap_m(double, job.others[0], take.others[0]) < 0.001
    assert [rig.pose.bones[SWITCHES[0]]["IK_FK"] for rig in (rigify, double)] == [1, 0]
    assert played(rigify, names, (1, 8))[..., :3, 3] == pytest.approx(source, abs=0.001)
    assign_alone(rigify, rising)
    knee = played(rigify, ["DEF-shin.L"], RANGE)[:, 0, :3, 3]
    assert get_up.positions_m[:, job.bone_map.bodies.index("shin.L")] == pytest.approx(
        knee, abs=1e-4
    )


def test_ik_that_aims_at_an_object_bakes_only_as_fk(simple):
    bpy.context.scene.collection.objects.link(goal := bpy.data.objects.new("Goal", None))
    goal.location = (40, -30, 120)
    solver = simple.pose.bones["LeftForeArm"].constraints.new("IK")
    solver.target, solver.chain_count = goal, 2
    with pytest.raises(InputError, match=r'"LeftForeArm" aims at another object.*as FK'):
        prepare(simple, Settings(frames=RANGE, limbs="ik"))
    job = prepare(simple, Settings(frames=RANGE))
    finish(job, take := tumbling(job), 0)
    assert worst_gap_m(simple, job, take) < 0.005


def test_a_motion_is_retargeted_onto_rigify_s_controls(rigify):
    actor = add_mannequin()
    animate(actor, "walk")
    (action,) = retarget(rigify, actor)
    frames = tuple(map(round, action.frame_range))
    own = played(rigify, ["DEF-thigh.L", "DEF-shin.L", "DEF-foot.L"], frames)[..., :3, 3]
    acted = played(actor, ["LeftUpLeg", "LeftLeg", "LeftFoot"], frames)[..., :3, 3]
    assert dot(*(unit(np.diff(each, axis=1)) for each in (own, acted))).min() > 0.95
    assert length(own[-1, 0] - own[0, 0]) > 1
