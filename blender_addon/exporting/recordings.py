"""Samples what objects play: their places, bones, shape keys and animated custom properties."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from ..animation.fcurves import curves_for

_CUSTOM_PATH = re.compile(r'(?:pose\.bones\["((?:[^"\\]|\\.)*)"\])?\["((?:[^"\\]|\\.)*)"\]')


class Custom(NamedTuple):
    """One number of an animated custom property."""

    bone: str
    """Empty for a property of the object, or of its data."""
    name: str
    of_data: bool
    path: str


@dataclass(frozen=True)
class Samples:
    """One object, in Blender units, with every constraint, driver and layer applied."""

    world_from_object: Array
    """Shape (samples, 4, 4)."""
    object_from_bone: dict[str, Array]
    """Each of shape (samples, 4, 4)."""
    shape_values: dict[str, Array]
    curves: dict[Custom, Array]

    def world_from(self, bone: str) -> Array:
        """A bone's matrices; with no such bone, the object's."""
        return self.world_from_object @ self.object_from_bone.get(bone, np.eye(4))

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        """One after another. A property that a part does not animate is 0 there."""
        counts = [len(part.world_from_object) for part in parts]

        def end_to_end(tables: list[dict[Any, Array]]) -> dict[Any, Array]:
            pairs = list(zip(tables, counts, strict=True))
            keys = dict.fromkeys(key for table in tables for key in table)
            return {k: np.concatenate([t.get(k, np.zeros(n)) for t, n in pairs]) for k in keys}

        return cls(
            np.concatenate([part.world_from_object for part in parts]),
            end_to_end([part.object_from_bone for part in parts]),
            end_to_end([part.shape_values for part in parts]),
            end_to_end([part.curves for part in parts]),
        )


class Bench:
    """A scene in which to evaluate copies, so that hidden objects work and the user's stay put."""

    def __init__(self, undo: ExitStack) -> None:
        self._scene, self._undo = bpy.data.scenes.new("Poise bench"), undo
        undo.callback(bpy.data.scenes.remove, self._scene)
        render, home = self._scene.render, bpy.context.scene.render
        render.fps, render.fps_base = home.fps, home.fps_base

    def copy(self, original: Any) -> Any:
        copy = original.copy()
        self._undo.callback(bpy.data.objects.remove, copy)
        copy.hide_viewport = False
        self._scene.collection.objects.link(copy)
        return copy

    def at(self, frame: float) -> Any:
        """The dependency graph, evaluated at a time on the keys' own axis."""
        self._scene.frame_set(int(frame // 1), subframe=frame % 1)
        return self._scene.view_layers[0].depsgraph


@contextmanager
def posed(objects: Iterable[Any], position: str) -> Iterator[None]:
    """Holds the armatures among these in the "POSE" or the "REST" position."""
    with ExitStack() as undo:
        for data in (each.data for each in objects if each.type == "ARMATURE"):
            if data.pose_position != position:
                undo.callback(setattr, data, "pose_position", data.pose_position)
                data.pose_position = position
        yield


def record(objects: Collection[Any], frames: Array) -> dict[Any, Samples]:
    with ExitStack() as undo:
        undo.enter_context(posed(objects, "POSE"))
        bench = Bench(undo)
        recorders = {each: _Recorder(each, bench.copy(each), len(frames)) for each in objects}
        for at, frame in enumerate(frames):
            graph = bench.at(frame)
            for recorder in recorders.values():
                recorder.sample(graph, at)
        return {each: recorder.finish() for each, recorder in recorders.items()}


class _Recorder:
    def __init__(self, original: Any, copy: Any, count: int) -> None:
        copy.modifiers.clear()  # Deforming a mesh on every frame would cost the most by far.
        self._copy, self._keys = copy, getattr(original.data, "shape_keys", None)
        self._bones = copy.pose.bones.keys() if copy.pose else []
        self._shapes = self._keys.key_blocks.keys() if self._keys else []
        self._world = np.empty((count, 4, 4))
        self._matrices = np.empty((count, len(self._bones), 4, 4), np.float32)
        self._values = np.empty((count, len(self._shapes)), np.float32)
        self._curves = {custom: np.empty(count) for custom in _animated_customs(original)}

    def sample(self, graph: Any, at: int) -> None:
        now = self._copy.evaluated_get(graph)
        self._world[at] = now.matrix_world
        if self._bones:
            now.pose.bones.foreach_get("matrix", self._matrices[at].reshape(-1))
        if self._keys:
            self._values[at] = _shape_values(self._keys.evaluated_get(graph))
        for custom, values in self._curves.items():
            holder = self._copy.data.evaluated_get(graph) if custom.of_data else now
            values[at] = holder.path_resolve(custom.path)

    def finish(self) -> Samples:
        bones = zip(self._bones, self._matrices.transpose(1, 0, 3, 2), strict=True)
        shapes = zip(self._shapes, self._values.T, strict=True)
        return Samples(self._world, dict(bones), dict(shapes), self._curves)


def _shape_values(keys: Any) -> list[float]:
    if keys.use_relative:
        return [0.0 if block.mute else block.value for block in keys.key_blocks]
    times = [block.frame for block in keys.key_blocks]  # Absolute keys play one after another.
    return [float(np.interp(keys.eval_time, times, row)) for row in np.eye(len(times))]


def _animated_customs(owner: Any) -> Iterator[Custom]:
    for holder in filter(None, (owner, owner.data)):
        for path in dict.fromkeys(curve.data_path for curve in _curves(holder)):
            if not (match := _CUSTOM_PATH.fullmatch(path)):
                continue
            try:
                value = holder.path_resolve(path)
            except ValueError:  # The property or its bone is gone.
                continue
            bone, name = (bpy.utils.unescape_identifier(part) for part in match.groups(""))
            if isinstance(value, int | float):
                yield Custom(bone, name, holder != owner, path)
            elif isinstance(value, bpy.types.bpy_prop_array):
                for index in range(len(value)):
                    yield Custom(bone, f"{name}_{index}", holder != owner, f"{path}[{index}]")


def _curves(holder: Any) -> Iterator[Any]:
    """The F-curves of its drivers, its action and its NLA strips."""
    if (animation := holder.animation_data) is None:
        return
    yield from animation.drivers
    strips = (s for track in animation.nla_tracks if not track.mute for s in track.strips)
    for action in (animation.action, *(strip.action for strip in strips)):
        yield from curves_for(holder, action)
