"""The plain Blender objects that the examples are staged with. Lengths are in metres."""

from collections.abc import Mapping, Sequence
from typing import Any

import bmesh
import bpy
from mathutils import Vector

from ..animation.fcurves import active_action, curves_for

Point = Sequence[float]
Colour = tuple[float, float, float, float]
STONE, RED, DARK = (0.42, 0.5, 0.58, 1.0), (0.75, 0.12, 0.1, 1.0), (0.06, 0.06, 0.07, 1.0)
GROUND = "Ground"
"""The name of the plane that shows the camera where the endless floor is."""
_GROUND_M, _GROUND_COLOUR, _SKY_COLOUR = 60.0, (0.55, 0.58, 0.63, 1.0), (0.3, 0.33, 0.38)


def add_prism(name: str, outline: Sequence[Point], width: float) -> Any:
    """A closed solid with this (y, z) outline, which may be concave, centred on X = 0."""
    shape = bmesh.new()
    end = shape.faces.new([shape.verts.new((-width / 2, y, z)) for y, z in outline])
    made = bmesh.ops.extrude_face_region(shape, geom=[end])["geom"]
    corners = [part for part in made if isinstance(part, bmesh.types.BMVert)]
    bmesh.ops.translate(shape, verts=corners, vec=(width, 0, 0))
    bmesh.ops.recalc_face_normals(shape, faces=shape.faces)
    return _add_mesh(name, shape, STONE)


def add_slab(name: str, ys: Point, zs: Point, width: float) -> Any:
    return add_prism(name, [(ys[i], zs[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))], width)


def add_ball(name: str, radius: float) -> Any:
    shape = bmesh.new()
    bmesh.ops.create_uvsphere(shape, u_segments=24, v_segments=12, radius=radius)
    ball = _add_mesh(name, shape, RED)
    ball.data.shade_smooth()
    return ball


def add_rod(name: str, start: Point, end: Point, radius: float) -> Any:
    shape, span = bmesh.new(), Vector(end) - Vector(start)
    bmesh.ops.create_cone(
        shape, cap_ends=True, segments=12, radius1=radius, radius2=radius, depth=span.length
    )
    rod = _add_mesh(name, shape, DARK)
    rod.location = Vector(start) + span / 2
    rod.rotation_euler = span.to_track_quat("Z", "Y").to_euler()
    return rod


def key(thing: Any, channel: str, values: Mapping[int, Point], interpolation: str) -> None:
    for frame, value in values.items():
        setattr(thing, channel, value)
        thing.keyframe_insert(channel, frame=frame)
    for curve in curves_for(thing, active_action(thing)):
        for point in curve.keyframe_points if curve.data_path == channel else ():
            point.interpolation = interpolation
        curve.update()


def add_studio(eye: Point, target: Point) -> None:
    """A camera, a sun and the ground. The file opens on the camera's view."""
    scene, shape = bpy.context.scene, bmesh.new()
    bmesh.ops.create_grid(shape, x_segments=1, y_segments=1, size=_GROUND_M)
    _add_mesh(GROUND, shape, _GROUND_COLOUR).hide_select = True
    scene.camera = _add("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.data.lens = eye, 40
    scene.camera.rotation_euler = (Vector(eye) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    sun = _add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.location, sun.rotation_euler, sun.data.energy = (0, 0, 8), (0.5, 0.5, 0), 3
    scene.world = bpy.data.worlds.new("World")
    scene.world.color = _SKY_COLOUR
    for screen in bpy.data.screens:
        for space in (a.spaces[0] for a in screen.areas if a.type == "VIEW_3D"):
            space.region_3d.view_perspective, space.region_3d.view_camera_zoom = "CAMERA", 15


def _add_mesh(name: str, shape: Any, colour: Colour) -> Any:
    mesh = bpy.data.meshes.new(name)
    shape.to_mesh(mesh)
    shape.free()
    mesh.materials.append(bpy.data.materials.new(name))
    mesh.materials[0].diffuse_color, mesh.materials[0].roughness = colour, 0.9
    return _add(name, mesh)


def _add(name: str, data: Any) -> Any:
    thing = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(thing)
    return thing
