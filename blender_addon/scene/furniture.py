"""Meshes for the seats, steps and ledges that a bake has inferred."""

import math
from typing import Any

import bmesh
import bpy
from mathutils import Matrix

from ..report import InferredBox


def mesh_object(box: InferredBox) -> Any:
    """In no scene yet, with its origin in the middle of its top."""
    name, shape = box.kind.title(), bmesh.new()
    hanging = Matrix.Diagonal((*box.size, 1)) @ Matrix.Translation((0, 0, -0.5))
    bmesh.ops.create_cube(shape, size=1, matrix=hanging)
    made = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(made.data)
    shape.free()
    made.location, made.rotation_euler.z = box.top, math.radians(box.heading_deg)
    return made
