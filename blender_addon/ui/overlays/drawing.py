# mypy: disable-error-code="valid-type"
"""The overlays' switches, at `Scene.poise_view`, and drawing them in the 3D view."""

from collections.abc import Iterator
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy.props import BoolProperty
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ...live.session import Session
from ...ragdoll_view import View, redraw_views, view_of
from ...takes import library, lineup
from ...takes.markers import update_markers
from ...takes.overlay_data import recording_of
from . import geometry, live, ragdoll
from .geometry import Drawing

_NAME_POINTS, _STATUS_PIXELS = 11, 20


def _switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(
        name=name,
        description=description,
        default=default,
        update=lambda view, context: redraw_views(),
        options=set(),
    )


class PoiseView(bpy.types.PropertyGroup):
    shapes: _switch("Collision Shapes", "The capsules that were simulated")
    ghost: _switch("Source Ghost", "Where the source has the body")
    centre: _switch("Centre of Mass", "The centre of mass, and its drop to the ground")
    support: _switch("Support Polygon", "The area between the points that carry the body")
    contacts: _switch("Contacts", "Where anything presses on the body")
    assist: _switch("Assist", "The outside force on the pelvis; 2 m is one body weight")
    blows: _switch("Hits and Pushes", "Where each lands and the way that it travels")
    furniture: _switch("Inferred Furniture", "What it rests on and the scene lacks", default=True)
    lineup: _switch("Side by Side", "The latest variations, beside the character")
    details: _switch("Details", "Show the part, the newtons and the outcome of each hit")
    markers: BoolProperty(
        name="Timeline Markers",
        description="Mark the hits, and the steps, falls and get-ups of the take that shows",
        default=True,
        update=lambda view, context: update_markers(view.id_data),
        options=set(),
    )


def drawings(context: Any) -> Iterator[tuple[Drawing, float]]:
    """What to draw on the current frame, each with its rig's metres per unit."""
    if session := Session.current:  # A take's overlays would be of another moment.
        unit_m = session.job.source.metres_per_unit
        yield from ((drawing, unit_m) for drawing in live.drawings(session))
        return
    view, frame = context.scene.poise_view, context.scene.frame_current_final
    chosen = [build for name, build in geometry.BUILDERS.items() if getattr(view, name)]
    for armature in context.view_layer.objects:
        if armature.type != "ARMATURE" or not _is_seen(armature):
            continue
        if isinstance(edited := view_of(armature), View):
            for drawing in ragdoll.drawings(armature, edited):
                yield drawing, edited.metres_per_unit
        shown, other = library.showing(armature), library.compared(armature)
        ghosts = [geometry.compared] if other != shown else []
        for take, builders in ((other, ghosts), (shown, chosen)):
            if builders and (recording := recording_of(take)):
                for build in builders:
                    for drawing in build(recording, recording.sample_at(frame)):
                        yield drawing, recording.metres_per_unit
    for _, drawing, _, metres_per_unit in variations(context):
        yield drawing, metres_per_unit


def variations(context: Any) -> Iterator[tuple[str, Drawing, Any, float]]:
    """Those that are side by side: the name, the body, the name's place, and the scale of each."""
    scene, rigs = context.scene, (o for o in context.view_layer.objects if o.type == "ARMATURE")
    for armature in filter(_is_seen, rigs) if scene.poise_view.lineup else ():
        for place, take in enumerate(lineup.lined_up(armature), 1):
            if recording := recording_of(take):
                sample = recording.sample_at(scene.frame_current_final)
                drawing, over_m = geometry.in_line(recording, sample, place)
                yield take.name, drawing, over_m, recording.metres_per_unit


def draw_names() -> None:
    context = bpy.context
    scale = context.preferences.system.ui_scale
    blf.size(0, _NAME_POINTS * scale)
    if Session.current:
        text = live.status(Session.current)
        blf.color(0, *geometry.BLOW)
        blf.position(
            0, (context.region.width - blf.dimensions(0, text)[0]) / 2, _STATUS_PIXELS * scale, 0
        )
        blf.draw(0, text)
    if Session.current or not context.space_data.overlay.show_overlays:
        return
    blf.color(0, *geometry.IN_LINE)
    for name, _, over_m, metres_per_unit in variations(context):
        place = Vector(over_m / metres_per_unit)
        if at := location_3d_to_region_2d(context.region, context.region_data, place):
            blf.position(0, at.x - blf.dimensions(0, name)[0] / 2, at.y, 0)
            blf.draw(0, name)


def draw() -> None:
    context = bpy.context
    if not (Session.current or context.space_data.overlay.show_overlays):
        return
    gpu.state.blend_set("ALPHA")
    try:
        for drawing, metres_per_unit in drawings(context):
            if len(drawing.points_m):
                _draw(drawing, metres_per_unit, context.preferences.system.ui_scale)
    finally:
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")
        gpu.state.face_culling_set("NONE")


def _is_seen(armature: Any) -> bool:
    """Animators often hide the bones and leave the skin."""
    return bool(armature.visible_get() or any(c.visible_get() for c in armature.children))


def _draw(drawing: Drawing, metres_per_unit: float, ui_scale: float) -> None:
    points = np.ascontiguousarray(drawing.points_m.reshape(-1, 3) / metres_per_unit, np.float32)
    gpu.state.depth_test_set("NONE" if drawing.in_front else "LESS_EQUAL")
    if drawing.points_m.shape[1] == 2:
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        batch = batch_for_shader(shader, "LINES", {"pos": points})
        shader.bind()
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", drawing.width * ui_scale)
        shader.uniform_float("color", drawing.colour)
        gpu.state.face_culling_set("NONE")
    else:
        shader = gpu.shader.from_builtin("SMOOTH_COLOR")
        colours = drawing.shaded().astype(np.float32)
        batch = batch_for_shader(shader, "TRIS", {"pos": points, "color": colours})
        gpu.state.face_culling_set("BACK")
    batch.draw(shader)
