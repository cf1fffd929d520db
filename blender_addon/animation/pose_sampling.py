"""Evaluates an armature's motion on a stand-in, so the user's scene is never touched.

The stand-in is alone in a scene of its own, which also makes hidden armatures work and spares
the cost of deforming meshes on every frame.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array, cross, unit
from .playback import AT_REST, Playback, play

_FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class RigStage:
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
        return self.at(slice(count, None))

    def at(self, rows: slice) -> Poses:
        return Poses(
            self.bones,
            self.frames[rows],
            self.world_from_object[rows],
            self.parent_from_object[rows],
            self.object_from_bone[rows],
            {name: values[rows] for name, values in self.channels.items()},
        )

    def followed_by(self, later: Poses) -> Poses:
        return Poses(
            self.bones,
            np.concatenate([self.frames, later.frames]),
            np.concatenate([self.world_from_object, later.world_from_object]),
            np.concatenate([self.parent_from_object, later.parent_from_object]),
            np.concatenate([self.object_from_bone, later.object_from_bone]),
            {name: np.concatenate([v, later.channels[name]]) for name, v in self.channels.items()},
        )

    def of(self, bone: str) -> Array:
        """object_from_bone by name, shape (frames, 4, 4)."""
        return self.object_from_bone[:, [info.name for info in self.bones].index(bone)].astype(
            float
        )

    def world_from_bone(self, samples: slice = slice(None)) -> Array:
        return self.world_from_object[samples, None] @ self.object_from_bone[samples]


def new_stage_scene() -> Any:
    """An empty scene with the current one's rate. The caller removes it."""
    scene, render = bpy.data.scenes.new("Poise stage"), bpy.context.scene.render
    scene.render.fps, scene.render.fps_base = render.fps, render.fps_base
    return scene


@contextmanager
def staged(armature: Any, playback: Playback) -> Iterator[RigStage]:
    """A stage on which a copy of the armature plays this playback."""
    scene = new_stage_scene()
    data, rig = armature.data.copy(), armature.copy()
    try:
        data.pose_position = "POSE"
        rig.data, rig.hide_viewport = data, False
        if hasattr(rig, "poise"):  # Blender would evaluate all the scenery that it points to.
            rig.property_unset("poise")
        # Left alone, the data's drivers would have the user's armature evaluated as well.
        for curve in data.animation_data.drivers if data.animation_data else ():
            for target in (t for variable in curve.driver.variables for t in variable.targets):
                if target.id == armature:
                    target.id = rig
        scene.collection.objects.link(rig)
        play(rig, playback)
        yield RigStage(scene, rig)
    finally:
        bpy.data.scenes.remove(scene)
        bpy.data.objects.remove(rig)
        bpy.data.armatures.remove(data)


def describe_bones(armature: Any, only: Collection[str] | None = None) -> tuple[BoneInfo, ...]:
    """The bones, or only those named, each with its nearest ancestor among them as parent."""
    depths: dict[str, int] = {}
    for bone in armature.data.bones:  # Blender lists these after their parents.
        depths[bone.name] = depths[bone.parent.name] + 1 if bone.parent else 0
    ordered = sorted(armature.pose.bones, key=lambda bone: depths[bone.name])
    nearest: dict[str, int] = {}
    infos: list[BoneInfo] = []
    for bone in ordered:
        nearest[bone.name] = parent = nearest[bone.parent.name] if bone.parent else -1
        if only is None or bone.name in only:
            nearest[bone.name], rest = len(infos), bone.bone
            axes = tuple(map(tuple, rest.matrix if rest.use_local_location else np.eye(3)))
            connected, inherits = bool(bone.parent and rest.use_connect), rest.use_inherit_rotation
            infos.append(BoneInfo(bone.name, parent, bone.rotation_mode, connected, inherits, axes))
    return tuple(infos)


def sample(stage: RigStage, frames: Sequence[int], only: Collection[str] | None = None) -> Poses:
    """The evaluated pose on each frame, of all the bones or only of those named."""
    bones = describe_bones(stage.rig, only)
    order = _places(stage, [info.name for info in bones])
    matrices = np.empty((len(frames), len(bones), 4, 4), np.float32)
    world, basis = np.empty((2, len(frames), 4, 4))
    channels: dict[str, Array] = {}
    then_object, owners = np.append(order, -1), len(stage.rig.pose.bones) + 1
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        some = frames[first : first + _FRAMES_AT_ONCE]
        raw = np.empty((len(some), owners - 1, 4, 4), np.float32)
        rows = {n: np.empty((len(some), owners, len(AT_REST[n])), np.float32) for n in AT_REST}
        for at, frame in enumerate(some):
            rig = stage.rig.evaluated_get(stage.at(frame))
            world[first + at], basis[first + at] = rig.matrix_world, rig.matrix_basis
            get = rig.pose.bones.foreach_get
            get("matrix", raw[at].reshape(-1))
            for name, values in rows.items():
                get(name, values[at, :-1].reshape(-1))
                values[at, -1] = getattr(rig, name)[:]
        matrices[first : first + len(some)] = raw[:, order].swapaxes(2, 3)
        for name, values in rows.items():
            channels[name] = _with_rows(
                channels.get(name), len(frames), first, values[:, then_object]
            )
    return Poses(bones, np.array(frames), world, basis, matrices, channels)


def sample_matrices(
    stage: RigStage, frames: Sequence[int], names: Sequence[str]
) -> dict[str, Array]:
    """object_from_bone of each of these bones, shape (frames, 4, 4)."""
    order, matrices = _places(stage, names), np.empty((len(names), len(frames), 4, 4))
    for at, frame in enumerate(frames):
        matrices[:, at] = _matrices(stage.rig.evaluated_get(stage.at(frame)))[order]
    return dict(zip(names, matrices, strict=True))


def _places(stage: RigStage, names: Sequence[str]) -> Array:
    place = {bone.name: at for at, bone in enumerate(stage.rig.pose.bones)}
    return np.array([place[name] for name in names], int)


def _matrices(rig: Any) -> Array:
    raw = np.empty((len(rig.pose.bones), 4, 4), np.float32)
    rig.pose.bones.foreach_get("matrix", raw.reshape(-1))
    return raw.swapaxes(1, 2)  # They come column by column.


def _with_rows(values: Array | None, count: int, first: int, rows: Array) -> Array:
    """Most channels never change, and until one does it is a single row, seen `count` times."""
    if values is None:
        values = np.broadcast_to(rows[0].copy(), (count, *rows.shape[1:]))
    if not values.flags.writeable:
        if (values[0] == rows).all():
            return values
        values = values.copy(order="C")
    values[first : first + len(rows)] = rows
    return values


def inverted(matrices: Array) -> Array:
    """The inverses; slower pseudo-inverses if anything is scaled to nearly zero."""
    flat = np.abs(np.linalg.det(matrices)).min() < 1e-12
    return np.linalg.pinv(matrices) if flat else np.linalg.inv(matrices)


def rotation_part(matrices: Array) -> Array:
    """Rotations free of scale, shear and mirroring, with each bone's own axis (Y) kept."""
    y_axis = unit(matrices[..., :3, 1])
    x_axis = unit(cross(y_axis, matrices[..., :3, 2]))
    return np.stack([x_axis, y_axis, cross(x_axis, y_axis)], axis=-1)
