"""A temporary scene of plainly keyed copies, for Blender's FBX and glTF exporters to read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..physics_core.rotations import Array, dot, inverse, length, rotate
from .channels import to_values
from .curves import curves_of, new_action, slot_for, write_curves
from .export_motion import RigMotion
from .playback import AT_REST, Playback, play
from .sampling import rotation_part

_ASIDE = 2e-5
"""As a share of the figure's size."""


class ExportScene:
    def __init__(self, scene: Any, frames: Array, undo: ExitStack) -> None:
        self.scene, self._frames, self._undo = scene, frames, undo

    def add_character(self, armature: Any, motion: RigMotion, meshes: list[Any]) -> None:
        data = bpy.data.armatures.new(armature.data.name)
        self._undo.callback(bpy.data.armatures.remove, data)
        rig = self._add(bpy.data.objects.new(armature.name, data), armature)
        self._add_bones(rig, motion)
        action = self._add_action(rig)
        # Each bone is solved under its parent as keyed, so no shear that is lost can move a joint.
        reached = {-1: self._key(action, rig, motion.world_from_object)}
        rests = {-1: np.eye(4)}
        for at, (name, parent) in enumerate(zip(motion.names, motion.parents, strict=True)):
            rests[at] = np.array(data.bones[name].matrix_local)
            data.bones[name].use_deform = armature.data.bones[name].use_deform
            at_rest = reached[parent] @ np.linalg.inv(rests[parent]) @ rests[at]
            basis = np.linalg.pinv(at_rest) @ motion.world_from_bone[:, at]
            reached[at] = at_rest @ self._key(action, rig.pose.bones[name], basis)
        play(rig, Playback(action, slot_for(rig, action), True))
        for mesh in meshes:
            self._add_mesh(mesh, armature, rig)

    def add_prop(self, prop: Any, world_from_object: Array) -> None:
        copy = self._add(bpy.data.objects.new(prop.name, prop.data), prop)
        action = self._add_action(copy)
        self._key(action, copy, world_from_object)
        play(copy, Playback(action, slot_for(copy, action), True))

    def show_rest(self) -> None:
        """Goes to a frame before the range, on which every bone is at rest."""
        frame = self.scene.frame_start - 1
        for rig in (each for each in self.scene.objects if each.pose):
            action = rig.animation_data.action
            for curve in curves_of(action, slot_for(rig, action)):
                bone, _, name = curve.data_path.rpartition(".")
                if bone:
                    curve.keyframe_points.insert(frame, AT_REST[name][curve.array_index])
        self.scene.frame_set(frame)

    def _add(self, copy: Any, original: Any) -> Any:
        """Links a copy, which borrows the original's name."""
        name = original.name
        if original.library is None and original.override_library is None:
            self._undo.callback(setattr, original, "name", name)
            original.name = "Poise export"
            copy.name = name
        self._undo.callback(bpy.data.objects.remove, copy)
        self.scene.collection.objects.link(copy)
        return copy

    def _add_action(self, owner: Any) -> Any:
        action = new_action(f"{owner.name} Take", None, "", owner.name)
        self._undo.callback(bpy.data.actions.remove, action)
        return action

    def _add_bones(self, rig: Any, motion: RigMotion) -> None:
        rests = motion.object_from_rest.copy()
        size, shifts = float(length(np.ptp(rests[:, :3, 3], axis=0))), np.zeros((len(rests), 3))
        for at, parent in enumerate(motion.parents):
            if parent >= 0 and _slides(motion, at, _ASIDE * size):
                # An importer connects a bone that rests in line with its parent, which locks it.
                aside = _ASIDE * size * rests[parent, :3, 0]
                shifts[at] = shifts[parent] + (-aside if dot(aside, shifts[parent]) > 0 else aside)
        rests[:, :3, 3] += shifts
        self.scene.view_layers[0].objects.active = rig
        with bpy.context.temp_override(active_object=rig, object=rig):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                bones = [rig.data.edit_bones.new(name) for name in motion.names]
                for at, (bone, parent) in enumerate(zip(bones, motion.parents, strict=True)):
                    bone.tail = (0, motion.lengths[at], 0)
                    bone.matrix = Matrix(rests[at].tolist())
                    bone.parent = bones[parent] if parent >= 0 else None
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")

    def _add_mesh(self, mesh: Any, armature: Any, rig: Any) -> None:
        copy = self._add(mesh.copy(), mesh)
        copy.animation_data_clear()
        copy.constraints.clear()
        copy.hide_viewport, copy.parent = False, rig
        for modifier in copy.modifiers:
            if modifier.type == "ARMATURE" and modifier.object == armature:
                modifier.object = rig
        if mesh.parent == armature:
            copy.parent_type, copy.parent_bone = mesh.parent_type, mesh.parent_bone
            copy.matrix_parent_inverse = mesh.matrix_parent_inverse
        else:
            copy.matrix_basis = armature.matrix_world.inverted_safe() @ mesh.matrix_world

    def _key(self, action: Any, holder: Any, matrices: Array) -> Array:
        """Keys the nearest matrices without shear that have the same Y axis, and returns them."""
        turns = rotation_part(matrices)
        turns[np.linalg.det(turns) < 0.5] = np.eye(3)  # It is scaled to nothing.
        scales = dot(inverse(turns), inverse(matrices[:, :3, :3]))
        start = np.array(AT_REST["rotation_quaternion"])
        holder.rotation_mode = "QUATERNION"
        for name, values in (
            ("location", matrices[:, :3, 3]),
            ("rotation_quaternion", to_values(turns, "QUATERNION", start)),
            ("scale", scales),
        ):
            setattr(holder, name, values[0])
            if isinstance(holder, bpy.types.PoseBone) or np.ptp(values, axis=0).any():
                write_curves(action, holder.path_from_id(name), holder.name, self._frames, values)
        keyed = matrices.copy()
        keyed[:, :3, :3] = turns * scales[:, None]
        return keyed


@contextmanager
def export_scene(name: str, frames: Array) -> Iterator[ExportScene]:
    """An empty scene that is current meanwhile, as the exporters need. `frames` start from 0 up."""
    home, window = bpy.context.scene, bpy.context.window
    with ExitStack() as undo:
        scene = bpy.data.scenes.new(name)
        undo.callback(bpy.data.scenes.remove, scene)
        scene.render.fps, scene.render.fps_base = home.render.fps, home.render.fps_base
        scene.unit_settings.scale_length = home.unit_settings.scale_length
        scene.frame_end, scene.frame_start = int(frames[-1]), int(frames[0])
        scene.frame_current = scene.frame_start
        contents = undo.enter_context(ExitStack())
        if window is not None:
            undo.callback(setattr, window, "view_layer", window.view_layer)
            undo.callback(setattr, window, "scene", window.scene)
            window.scene = scene
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield ExportScene(scene, frames, contents)


def _slides(motion: RigMotion, bone: int, least: float) -> bool:
    """Whether a bone's head leaves its resting place on its parent."""
    parent = motion.parents[bone]
    rest = np.linalg.inv(motion.object_from_rest[parent]) @ motion.object_from_rest[bone]
    posed = motion.world_from_bone[:, [parent, bone], :3]
    heads = rotate(np.linalg.pinv(posed[:, 0, :, :3]), posed[:, 1, :, 3] - posed[:, 0, :, 3])
    return bool(length(heads - rest[:3, 3]).max() > least)
