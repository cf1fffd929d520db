"""Applies an object's modifiers at rest, keeping its skin weights and its shape keys.

Blender's exporters can do only one or the other.
"""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils.kdtree import KDTree

from ...physics_core.maths.rotations import Array
from .followers import GEOMETRY, cage_of, skinning_rigs
from .recordings import Bench, posed

_SIMULATED = ("CLOTH", "SOFT_BODY")
_TRIAL_VALUES = (1.0, 1 / 128)
"""A shape key that changes a modifier's topology, as by opening a seam, may not at a low value."""


class Geometry(NamedTuple):
    """Temporary meshes, in the object's space."""

    mesh: Any
    """None if it has no faces."""
    offsets: dict[str, Array]
    """How each shape key moves the vertices, shape (vertices, 3)."""
    instances: list[tuple[Any, Array]]
    """The meshes that it instances, each with its object_from_instance."""


def rest_geometry(objects: Collection[Any], frame: float, undo: ExitStack) -> dict[Any, Geometry]:
    """Each object's geometry with the armatures at rest. `undo` removes the meshes."""
    with posed(objects, "REST"):
        return {each: _geometry(each, frame, undo) for each in objects if each.type != "ARMATURE"}


def _geometry(original: Any, frame: float, undo: ExitStack) -> Geometry:
    with ExitStack() as local:
        bench = Bench(local)
        stack = _Stack(bench.copy(original), bench, frame, undo)
        instances = stack.instances()
        if original.type not in GEOMETRY:
            return Geometry(None, {}, instances)
        mesh, offsets = stack.applied() if original.type == "MESH" else (stack.evaluated(), {})
    for at, slot in enumerate(original.material_slots[: len(mesh.materials)]):
        if slot.link == "OBJECT":
            mesh.materials[at] = slot.material
    return Geometry(mesh if mesh.polygons else None, offsets, instances)


def points_of(points: Any) -> Array:
    """The positions of a mesh's vertices or a shape key's data, shape (vertices, 3)."""
    values = np.empty((len(points), 3), np.float32)
    points.foreach_get("co", values.ravel())
    return values


def set_points(points: Any, values: Array) -> None:
    points.foreach_set("co", values.astype(np.float32).ravel())


class _Stack:
    """The modifiers of a copy on a bench."""

    def __init__(self, copy: Any, bench: Bench, frame: float, undo: ExitStack) -> None:
        self._copy, self._bench, self._frame, self._undo = copy, bench, frame, undo
        if copy.type == "MESH":
            copy.data = self._owned(copy.data.copy())
            if skinning_rigs(copy) and (cage := cage_of(copy)):
                _borrow_weights(copy, cage)
        for modifier in copy.modifiers[:]:
            modifier.show_viewport = True
            rig = modifier.object if modifier.type == "ARMATURE" else None
            rests = rig is not None and rig.data.pose_position == "REST"
            if rests or not modifier.show_render or modifier.type in _SIMULATED:
                copy.modifiers.remove(modifier)

    def instances(self) -> list[tuple[Any, Array]]:
        if self._copy.type not in ("MESH", "EMPTY"):  # A curve is listed as its own instance.
            return []
        found, meshes = [], {}
        for each in self._bench.at(self._frame).object_instances:
            if each.is_instance and each.parent.original == self._copy:
                if each.object.type != "MESH":
                    continue
                if (key := each.object.data.as_pointer()) not in meshes:
                    meshes[key] = self._owned(bpy.data.meshes.new_from_object(each.object))
                place = each.parent.matrix_world.inverted_safe() @ each.matrix_world
                found.append((meshes[key], np.array(place)))
        return found

    def evaluated(self) -> Any:
        graph = self._bench.at(self._frame)
        now = self._copy.evaluated_get(graph)
        return self._owned(
            bpy.data.meshes.new_from_object(now, preserve_all_data_layers=True, depsgraph=graph)
        )

    def applied(self) -> tuple[Any, dict[str, Array]]:
        copy, offsets = self._copy, self._take_shape_keys()
        if not offsets:
            return self.evaluated() if copy.modifiers else copy.data, {}
        for modifier in copy.modifiers:
            modifier.show_viewport = False
        # One at a time, so that a Decimate, which no key survives exactly, spoils no Mirror.
        for modifier in copy.modifiers[:]:
            modifier.show_viewport = True
            mesh, basis = self.evaluated(), points_of(copy.data.vertices)
            offsets = {name: self._carried(basis, moved, mesh) for name, moved in offsets.items()}
            copy.modifiers.remove(modifier)
            copy.data = mesh
        return copy.data, offsets

    def _take_shape_keys(self) -> dict[str, Array]:
        copy = self._copy
        if (keys := copy.data.shape_keys) is None:
            return {}
        basis, offsets, uid = points_of(keys.reference_key.data), {}, keys.session_uid
        for block in keys.key_blocks[1:]:
            start = points_of(block.relative_key.data) if keys.use_relative else basis
            offsets[block.name] = points_of(block.data) - start
            if mask := copy.vertex_groups.get(block.vertex_group):
                weights = (
                    sum(each.weight for each in vertex.groups if each.group == mask.index)
                    for vertex in copy.data.vertices
                )
                offsets[block.name] *= np.fromiter(weights, np.float32)[:, None]
        copy.shape_key_clear()
        # Some releases leave the cleared keys in the file.
        bpy.data.batch_remove([k for k in bpy.data.shape_keys if k.session_uid == uid])
        set_points(copy.data.vertices, basis)
        return offsets

    def _carried(self, basis: Array, offsets: Array, result: Any) -> Array:
        """A shape key's offsets after the modifier that made `result` of the basis."""
        copy, points = self._copy, points_of(result.vertices)
        for value in _TRIAL_VALUES:
            set_points(copy.data.vertices, basis + value * offsets)
            copy.data.update()
            shaped = copy.evaluated_get(self._bench.at(self._frame)).data
            if len(shaped.vertices) == len(points) and _corners(shaped) == _corners(result):
                return (points_of(shaped.vertices) - points) / value
        tree = KDTree(len(basis))
        for index, point in enumerate(basis):
            tree.insert(point, index)
        tree.balance()
        return offsets[[tree.find(point)[1] for point in points]]

    def _owned(self, mesh: Any) -> Any:
        self._undo.callback(bpy.data.meshes.remove, mesh)
        return mesh


def _corners(mesh: Any) -> bytes:
    vertices = np.empty(len(mesh.loops), np.int32)
    mesh.loops.foreach_get("vertex_index", vertices)
    return vertices.tobytes()


def _borrow_weights(copy: Any, cage: Any) -> None:
    """Gives a mesh its cage's skin weights, since no file format binds one mesh to another."""
    for group in cage.vertex_groups:
        if group.name not in copy.vertex_groups:
            copy.vertex_groups.new(name=group.name)
    transfer = copy.modifiers.new("Weights", "DATA_TRANSFER")
    transfer.object, transfer.use_vert_data = cage, True
    transfer.data_types_verts, transfer.vert_mapping = {"VGROUP_WEIGHTS"}, "POLYINTERP_NEAREST"
