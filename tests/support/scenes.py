"""Looks at Blender's scene from the outside, as a user's script would."""

import bpy
import numpy as np

from poise.blender_addon import properties
from poise.blender_addon.animation.fcurves import curves_of, slot_for
from poise.blender_addon.importing.loader import load_file
from rigs import write_bvh


def open_rig(folder, **options):
    """A fresh scene with the swaying figure in it."""
    properties.register()
    return load_file(write_bvh(folder, **options))[0]


def curves(armature, action=None):
    action = action or armature.animation_data.action
    return curves_of(action, slot_for(armature, action))


def keys(armature, action):
    return {
        (curve.data_path, curve.array_index): [key.co[:] for key in curve.keyframe_points]
        for curve in curves(armature, action)
    }


def played(armature, names, frames):
    """World matrices of bones as Blender evaluates them, shape (frames, bones, 4, 4)."""
    matrices = []
    for frame in range(frames[0], frames[1] + 1):
        bpy.context.scene.frame_set(frame)
        matrices.append([armature.matrix_world @ armature.pose.bones[n].matrix for n in names])
    return np.array(matrices)


def assign_alone(armature, action):
    """Assigns an action to a rig at rest, with no help from the add-on."""
    for bone in armature.pose.bones:
        bone.matrix_basis.identity()
    animation = armature.animation_data_create()
    animation.use_nla, animation.action = False, action
    if getattr(animation, "action_slot", True) is None:
        animation.action_slot = animation.action_suitable_slots[0]


def snapshot():
    """What a refused or read-only operation must leave as it was."""
    bpy.context.view_layer.update()
    kinds = ("objects", "armatures", "meshes", "actions", "scenes")
    return (
        [sorted((block.name, block.users) for block in getattr(bpy.data, kind)) for kind in kinds],
        bpy.context.scene.frame_current,
        [
            (
                rig.animation_data and rig.animation_data.action,
                rig.hide_viewport,
                list(rig.keys()),
                [np.array(bone.matrix_basis).tolist() for bone in rig.pose.bones],
            )
            for rig in bpy.data.objects
            if rig.type == "ARMATURE"
        ],
    )
