"""Evaluates an armature's motion on a stand-in, so the user's scene is never touched.

The stand-in is alone in a scene of its own, which also makes hidden armatures work and spares
the cost of deforming meshes on every frame.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..physics_core.rotations import Array, cross, unit
from .playback import AT_REST, Playback, play


@dataclass(frozen=True)
class Stage:
    """A temporary scene, with a copy of the armature in it."""

    scene: Any
    rig: Any

    def at(self, frame: int) -> Any:
        """The dependency graph, evaluated on a frame."""
        self.scene.frame_set(frame)
        return self.scene.view_layers[0].depsgraph


@dataclass(frozen=True)
class BoneInfo:
    """What decides how a bone's channels move it."""

    name: str
    parent: int
    rotation_mode: str
    connected: bool
    inherits_rotation: bool
    parent_from_location: tuple[tuple[float, ...], ...]
    """The axes of the location channel, in the parent's frame."""


@dataclass(frozen=True)
class Poses:
    """An armature's evaluated state on some frames, in Blender units."""

    bones: tuple[BoneInfo, ...]
    """Parents before children."""
    frames: Array
    world_from_object: Array
    """Shape (frames, 4, 4)."""
    parent_from_object: Array
    """The object's own transform, shape (frames, 4, 4)."""
    object_from_bone: Array
    """Shape (frames, bones, 4, 4)."""
    channels: dict[str, Array]
    """Per transform property, shape (frames, bones + 1, components); the object comes last."""

    def skip(self, count: int) -> Poses:
        """The same without its first frames."""
        return Poses(
            self.bones,
            self.frames[count:],
            self.world_from_object[count:],
            self.parent_from_object[count:],
            self.object_from_bone[count:],
            {name: values[count:] for name, values in self.channels.items()},
        )

    def world_from_bone(self) -> Array:
        return self.world_from_object[:, None] @ self.object_from_bone


def new_stage_scene() -> Any:
    """An empty scene with the current one's rate. The caller removes it."""
    scene, render = bpy.data.scenes.new("Poise stage"), bpy.context.scene.render
    scene.render.fps, scene.render.fps_base = render.fps, render.fps_base
    return scene


@contextmanager
def staged(armature: Any, playback: Playback) -> Iterator[Stage]:
    """A stage on which a copy of the armature plays this playback."""
    scene = new_stage_scene()
    data, rig = armature.data.copy(), armature.copy()
    try:
        data.pose_position = "POSE"
        rig.data, rig.hide_viewport = data, False
        scene.collection.objects.link(rig)
        play(rig, playback)
        yield Stage(scene, rig)
    finally:
        bpy.data.scenes.remove(scene)
        bpy.data.objects.remove(rig)
        bpy.data.armatures.remove(data)


def describe_bones(armature: Any) -> tuple[BoneInfo, ...]:
    ordered = sorted(armature.pose.bones, key=lambda bone: len(bone.parent_recursive))
    index = {bone.name: at for at, bone in enumerate(ordered)}
    return tuple(
        BoneInfo(
            bone.name,
            index[bone.parent.name] if bone.parent else -1,
            bone.rotation_mode,
            bool(bone.parent and bone.bone.use_connect),
            bone.bone.use_inherit_rotation,
            tuple(map(tuple, bone.bone.matrix if bone.bone.use_local_location else np.eye(3))),
        )
        for bone in ordered
    )


def sample(stage: Stage, frames: Sequence[int]) -> Poses:
    bones = describe_bones(stage.rig)
    widths = {name: len(rest) for name, rest in AT_REST.items()} | {"matrix": 16}
    raw = {
        name: np.empty((len(frames), len(bones) + 1, n), np.float32) for name, n in widths.items()
    }
    world, basis = np.empty((2, len(frames), 4, 4))
    for at, frame in enumerate(frames):
        rig = stage.rig.evaluated_get(stage.at(frame))
        world[at], basis[at] = rig.matrix_world, rig.matrix_basis
        for name, values in raw.items():
            rig.pose.bones.foreach_get(name, values[at, :-1].reshape(-1))
        for name in AT_REST:
            raw[name][at, -1] = getattr(rig, name)[:]
    order = [rig.pose.bones.find(bone.name) for bone in bones]
    # foreach_get gives matrices column by column.
    matrices = raw.pop("matrix")[:, order].reshape(len(frames), -1, 4, 4).swapaxes(-1, -2)
    channels = {name: values[:, [*order, -1]] for name, values in raw.items()}
    return Poses(bones, np.array(frames), world, basis, matrices, channels)


def rotation_part(matrices: Array) -> Array:
    """Rotations free of scale, shear and mirroring, with each bone's own axis (Y) kept."""
    y_axis = unit(matrices[..., :3, 1])
    x_axis = unit(cross(y_axis, matrices[..., :3, 2]))
    return np.stack([x_axis, y_axis, cross(x_axis, y_axis)], axis=-1)
