"""The look of a preview: Workbench, a checkered floor, shadows and a camera."""

from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...physics_core.maths import rotations
from ...physics_core.maths.rotations import UP, Array

TILE_PIXELS = (480, 540)
OVERSAMPLING = 1.5
"""Pictures are this much larger than a tile. Without a GPU, that is cheaper than antialiasing."""
_SQUARE_M = 0.5
_FLOOR_MARGIN_M = 24.0
_MOST_SQUARES = 160
_FLOOR_COLOURS = ((0.74, 0.80, 0.90, 1.0), (0.90, 0.94, 1.0, 1.0))
_SHADOW_COLOUR = (0.33, 0.37, 0.45, 1.0)
_SHADOW_SLANT = 0.35
_SKY_COLOUR = (0.22, 0.24, 0.27)
DISTANCE_M = 5.2
_ELEVATION_RAD = 0.3
_LENS_MM = 85.0
VIEW_M = DISTANCE_M * 36 / _LENS_MM * np.array(TILE_PIXELS) / max(TILE_PIXELS)
"""The width and height that the camera sees at its target."""


def dress(studio: bpy.types.Scene) -> None:
    """Sets a scratch scene up to render."""
    studio.camera = bpy.data.objects.new("Preview", bpy.data.cameras.new("Preview"))
    studio.collection.objects.link(studio.camera)
    studio.world = bpy.data.worlds.new("Preview")
    studio.world.color = _SKY_COLOUR
    studio.view_settings.view_transform = "Standard"
    studio.view_settings.exposure = 0.9
    studio.display.render_aa = "OFF"
    # Workbench paints a missing texture magenta, and FBX files often come without theirs.
    textured = all(image.size[0] for image in bpy.data.images if image.source == "FILE")
    studio.display.shading.color_type = "TEXTURE" if textured else "MATERIAL"
    render = studio.render
    render.engine = "BLENDER_WORKBENCH"
    render.resolution_x, render.resolution_y = TILE_PIXELS
    render.resolution_percentage = round(100 * OVERSAMPLING)
    render.use_simplify, render.simplify_subdivision_render = True, 0
    render.dither_intensity = 0
    render.image_settings.file_format, render.image_settings.quality = "JPEG", 97
    for name in dir(render):
        if name.startswith("use_stamp"):
            setattr(render, name, name in ("use_stamp", "use_stamp_note"))
    render.stamp_font_size = 28
    render.stamp_background = (0.0, 0.0, 0.0, 0.6)
    render.stamp_foreground = (1.0, 1.0, 1.0, 1.0)


def add_floor(studio: bpy.types.Scene, path: Array, height: float, unit: float) -> None:
    """A floor around the points of `path`. `unit` is Blender units per metre of an adult."""
    low = path[:, :2].min(axis=0) - _FLOOR_MARGIN_M * unit
    high = path[:, :2].max(axis=0) + _FLOOR_MARGIN_M * unit
    square = max(_SQUARE_M * unit, float(np.max(high - low)) / _MOST_SQUARES)
    xs, ys = (np.arange(start, end, square) for start, end in zip(low, high, strict=True))
    points = [(x, y, height) for x in xs for y in ys]
    grid = np.arange(len(points)).reshape(len(xs), len(ys))
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1)
    mesh = bpy.data.meshes.new("Floor")
    mesh.from_pydata(points, [], quads.reshape(-1, 4).tolist())
    for colour in _FLOOR_COLOURS:
        mesh.materials.append(_matte(colour))
    mesh.polygons.foreach_set("material_index", (np.indices(quads.shape[:2]).sum(0) % 2).ravel())
    studio.collection.objects.link(bpy.data.objects.new("Floor", mesh))


def add_shadows(
    studio: bpy.types.Scene, meshes: Iterable[bpy.types.Object], height: float, unit: float
) -> None:
    """Dark copies, flattened onto the floor. Workbench's own shadows double the render time."""
    shadow, origin = (bpy.data.objects.new("Shadow", None) for _ in range(2))
    shadow.instance_type = "COLLECTION"
    shadow.instance_collection = bpy.data.collections.new("Shadow")
    for mesh in meshes:
        copy = mesh.copy()
        copy.data = mesh.data.copy()
        for slot in copy.material_slots:
            slot.link = "DATA"
        copy.data.shade_flat()
        copy.data.materials.clear()
        copy.data.materials.append(_matte(_SHADOW_COLOUR))
        shadow.instance_collection.objects.link(copy)
    projection = np.eye(4)
    projection[:3, 2] = (_SHADOW_SLANT, _SHADOW_SLANT / 2, 2e-3)
    projection[:3, 3] = (UP - projection[:3, 2]) * height + 0.001 * unit * UP
    shadow.parent = origin  # Only the parent inverse can hold a shear.
    shadow.matrix_parent_inverse = Matrix(projection)
    studio.collection.objects.link(shadow)


def cast_shadows(studio: bpy.types.Scene) -> None:
    """Real shadows and drawn edges, without which steps and slopes do not read."""
    display, shading = studio.display, studio.display.shading
    shading.show_shadows, shading.shadow_intensity = True, 0.45
    # Toward the light, with Y up.
    display.light_direction = tuple(rotations.unit(np.array([_SHADOW_SLANT, 1.0, 0.2])))
    shading.show_object_outline = shading.show_cavity = True
    shading.cavity_type = "SCREEN"


def paint(copy: bpy.types.Object, colour: tuple[float, ...]) -> None:
    """Colours a mesh that has no material."""
    if copy.type == "MESH" and not copy.material_slots:
        copy.data = copy.data.copy()
        copy.data.materials.append(_matte(colour))


def _matte(colour: tuple[float, ...]) -> bpy.types.Material:
    material = bpy.data.materials.new("Preview")
    material.diffuse_color, material.roughness = colour, 1.0
    return material


def camera_offset(toward_camera: Array, unit: float) -> Array:
    """The vector from the camera's target to it, a little above the level `toward_camera`."""
    back = np.cos(_ELEVATION_RAD) * toward_camera + np.sin(_ELEVATION_RAD) * UP
    return DISTANCE_M * unit * back


def aim(studio: bpy.types.Scene, target: Array, toward_camera: Array, unit: float) -> None:
    back = camera_offset(toward_camera, unit)
    world_from_camera = rotations.frame(back, np.cross(UP, back))
    camera = studio.camera
    camera.location = target + back
    camera.rotation_mode = "QUATERNION"
    camera.rotation_quaternion = np.roll(rotations.to_quaternion(world_from_camera), 1)
    camera.data.lens = _LENS_MM
    camera.data.clip_start, camera.data.clip_end = 1.5 * unit, 60 * unit


def photograph(studio: bpy.types.Scene, frame: int, caption: str, path: Path) -> None:
    studio.frame_set(frame)
    studio.render.stamp_note_text = caption
    studio.render.filepath = str(path)
    render_scene(studio, animation=False)


def render_scene(scene: bpy.types.Scene, *, animation: bool) -> None:
    # The operator's own `scene` argument still takes the frame from the context's scene.
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        bpy.ops.render.render(animation=animation, write_still=not animation)
