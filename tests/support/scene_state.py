"""A summary of the open file, to show that something left it as it was."""

import bpy

_KINDS = ("scenes", "objects", "armatures", "meshes", "materials", "actions", "cameras", "worlds")


def scene_state(armature):
    bpy.context.view_layer.update()
    return {
        **{
            kind: sorted(getattr(bpy.data, kind).keys())
            for kind in (*_KINDS, "images", "collections")
        },
        "action": armature.animation_data.action.name,
        "pose": [[tuple(row) for row in bone.matrix] for bone in armature.pose.bones],
        "frame": bpy.context.scene.frame_current,
        "active": bpy.context.view_layer.objects.active.name,
        "take": armature.poise.result.take_action,
    }
