"""Control rigs with some animation. As a script, saves a generated Rigify human to a path."""

import os
import sys

import bpy
import numpy as np

FRAMES = np.arange(1, 41)
SWITCHES = [f"{limb}_parent.{side}" for limb in ("thigh", "upper_arm") for side in "LR"]
SIDES = ("Left", "Right")


def generate_rigify(path, metarig="basic_human"):
    import addon_utils

    bpy.ops.wm.read_factory_settings(use_empty=True)
    addon_utils.enable("rigify", default_set=True)
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(bpy.data.objects["metarig"])
    bpy.ops.wm.save_as_mainfile(filepath=path)


def key(rig, bone, channel, *values):
    """Sparse keys, spread over the frames. "turn" takes Euler angles, for any rotation mode."""
    from mathutils import Euler

    bone = rig.pose.bones[bone]
    for frame, value in zip(np.linspace(1, 40, len(values)), values, strict=True):
        if channel == "turn" and bone.rotation_mode == "QUATERNION":
            path, bone.rotation_quaternion = "rotation_quaternion", Euler(value).to_quaternion()
        elif channel == "turn":
            path, bone.rotation_euler = "rotation_euler", value
        elif channel in bone:
            path, bone[channel] = f'["{channel}"]', value
        else:
            path = channel
            setattr(bone, channel, value)
        bone.keyframe_insert(path, frame=frame)


def animate_rigify(rig, mode):
    """A crouch with a twist and a wave, in "ik", in "fk", or "switching" from one to the other."""
    key(rig, "torso", "location", (0, 0, -0.03), (0.03, 0.03, -0.12), (0, 0, -0.04))
    key(rig, "chest", "turn", (0, 0, 0), (0.2, 0, 0.3), (0, 0, -0.1))
    key(rig, "hips", "turn", (0, 0, 0), (0, 0.05, -0.1))
    key(rig, "head", "turn", (0, 0, 0), (0.1, 0.4, 0))
    key(rig, "shoulder.L", "turn", (0, 0, 0), (0.2, 0, 0))
    key(rig, "forearm_tweak.R", "location", (0, 0, 0), (0.01, 0, 0.01))
    key(rig, "foot_heel_ik.L", "turn", (0, 0, 0), (0.2, 0, 0), (0, 0, 0))
    for side, mirror in (("L", 1), ("R", -1)):
        reach = (-0.3 * mirror, -0.15, -0.2), (-0.3 * mirror, -0.3, 0.05)
        key(rig, f"hand_ik.{side}", "location", *reach)
        key(rig, f"upper_arm_fk.{side}", "turn", (0, 0, -0.6 * mirror), (0.4, 0, -0.5 * mirror))
        key(rig, f"forearm_fk.{side}", "turn", (0.3, 0, 0), (0.9, 0, 0))
        for part, bend in (("thigh", -0.3), ("shin", 0.6), ("foot", -0.3)):
            key(rig, f"{part}_fk.{side}", "turn", *((bend * s, 0, 0) for s in (0.8, 1.6, 0.9)))
    for name in SWITCHES:
        if mode == "switching":
            key(rig, name, "IK_FK", 0.0, 0.0, 1.0, 1.0)
        else:
            rig.pose.bones[name]["IK_FK"] = float(mode == "fk")
    rig.pose.bones["thigh_parent.R"]["pole_vector"] = True
    rig.pose.bones["upper_arm_parent.L"]["pole_vector"] = True


def add_bones(rig, copies):
    """`copies` has (name, bone to copy, parent). They do not deform."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for name, original, _ in copies:
        new, old = bones.new(name), bones[original]
        new.head, new.tail, new.roll, new.use_deform = old.head, old.tail, old.roll, False
    for name, _, parent in copies:
        bones[name].parent = bones[parent] if parent else None
    bpy.ops.object.mode_set(mode="OBJECT")


def constrain(rig, bone, kind, target, **settings):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    constraint.target, constraint.subtarget = rig, target
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def copy_controls(rig, curves, kind="COPY_TRANSFORMS", **settings):
    """Moves the animation to a second skeleton, "c_...", which the first one follows."""
    bones = [(bone.name, bone.parent and f"c_{bone.parent.name}") for bone in rig.data.bones]
    add_bones(rig, [(f"c_{name}", name, parent) for name, parent in bones])
    for name, _ in bones:
        rig.pose.bones[f"c_{name}"].rotation_mode = rig.pose.bones[name].rotation_mode
        rig.pose.bones[name].matrix_basis.identity()
        constrain(rig, name, kind, f"c_{name}", **settings)
    for curve in curves:
        curve.data_path = curve.data_path.replace('bones["', 'bones["c_')


def add_leg_ik(rig, prefix=""):
    """Pins the feet to new controls, with poles, on the bones that have this prefix."""
    add_bones(rig, [(f"{side}{part}", f"{side}{at}", None) for side in SIDES
                    for part, at in (("Goal", "Foot"), ("Pole", "ToeBase"))])  # fmt: skip
    for side in SIDES:
        key(rig, f"{side}Pole", "location", (0, 60, 0), (0, 70, 0))
        key(rig, f"{side}Goal", "turn", (0, 0, 0), (0, 0.1, 0))
        constrain(
            rig, f"{prefix}{side}Leg", "IK", f"{side}Goal", chain_count=2, use_stretch=False,
            pole_target=rig, pole_subtarget=f"{side}Pole", pole_angle=np.pi / 2,
        )  # fmt: skip
        constrain(rig, f"{prefix}{side}Foot", "COPY_ROTATION", f"{side}Goal")


if __name__ == "__main__":
    generate_rigify(*sys.argv[1:])
    os._exit(0)  # Blender can hang at exit after Rigify has run.
