# mypy: disable-error-code="valid-type"
"""Places a hit with a click on the body, and aims one by the knob at its arrow's tip."""

from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import StringProperty
from mathutils import Matrix, Vector

from ....physics_core.control.common.blows import hit_for
from ....physics_core.errors import InputError
from ... import directing
from ...figure import Place, figure_of, picked
from ...live.session import Session
from ...properties.strengths import ARROW_LEGS, kick_of_arrow_m_s
from ...scene.cast import cast_of, in_scene
from ...takes.hit_markers import follow_hits
from ..gestures import Gesture, Pointer
from ..overlays.geometry import BLOW
from .base import active_armature, refuse
from .directing import select_only

_NAVIGATING = ("MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM")
_CANCELLING = ("ESC", "RIGHTMOUSE")
_KNOB = 0.05


def blows_of(armature: Any) -> dict[str, Any]:
    """Its hits and pushes that are in use, by the names of their arrows."""
    rows = (*armature.poise.pushes, *armature.poise.hits)
    return {row.arrow.name: row for row in rows if row.enabled and in_scene(row.arrow)}


class POISE_OT_place_hit(bpy.types.Operator):
    """Click on the body to hit it on the current frame. Drag for the direction and the strength"""

    bl_idname = "poise.place_hit"
    bl_label = "Add Hit"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return Session.current is None and active_armature(context) is not None

    def invoke(self, context: Any, event: Any) -> set[str]:
        self._cast, frame = cast_of(active_armature(context)), context.scene.frame_current
        try:
            self._figures = [figure_of(member, frame) for member in self._cast]
        except InputError as fault:
            return refuse(self, str(fault))
        self._placed: tuple[Any, Place, Gesture] | None = None
        context.window.cursor_modal_set("CROSSHAIR")
        context.workspace.status_text_set("Click on the body, or drag from it    Esc: cancel")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type in _CANCELLING:
            self.cancel(context)
            return {"CANCELLED"}
        if self._placed is None:
            is_press = (event.type, event.value, event.alt) == ("LEFTMOUSE", "PRESS", False)
            if is_press and (pointer := Pointer.of(context, event)):
                self._place(context, pointer)
            return {"PASS_THROUGH" if event.type in _NAVIGATING or event.alt else "RUNNING_MODAL"}
        row, place, gesture = self._placed
        gesture.move_to(Pointer.of(context, event, gesture.start.view))
        _shape(row, place, gesture)
        if event.type != "LEFTMOUSE":
            return {"RUNNING_MODAL"}
        self._placed = None
        self.cancel(context)
        select_only(context, row.arrow)
        follow_hits(context.scene)
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        if self._placed:
            armature = self._placed[0].id_data
            directing.remove(armature, "hits", len(armature.poise.hits) - 1)
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def _place(self, context: Any, pointer: Pointer) -> None:
        if met := picked(self._figures, pointer.origin, pointer.way):
            (who, place), gesture = met, Gesture(pointer, met[1].centre)
            row = directing.add_hit_at(self._cast[who], place, gesture.way)
            row.frame, self._placed = context.scene.frame_current, (row, place, gesture)
            _shape(row, place, gesture)


def _shape(row: Any, place: Place, gesture: Gesture) -> None:
    _point(row.arrow, Vector(gesture.way))
    row.kind, row.strength = hit_for(place.body, gesture.kick_m_s(place.leg))


def _point(arrow: Any, way: Vector) -> None:
    bpy.context.view_layer.update()
    place, _, scale = arrow.matrix_world.decompose()
    arrow.matrix_world = Matrix.LocRotScale(place, way.to_track_quat("Z", "Y"), scale)


def _tip(arrow: Any) -> Vector:
    return arrow.matrix_world @ Vector((0, 0, arrow.empty_display_size))


class POISE_OT_aim(bpy.types.Operator):
    """Drag to aim it. A longer arrow is stronger"""

    bl_idname = "poise.aim"
    bl_label = "Aim Hit"
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL", "BLOCKING"}
    arrow: StringProperty()

    def invoke(self, context: Any, event: Any) -> set[str]:
        self._row = row = blows_of(active_armature(context))[self.arrow]
        self._before = row.arrow.matrix_world.copy(), row.strength
        self._shaft = _tip(row.arrow) - row.arrow.matrix_world.translation
        self._gesture = Gesture(
            Pointer.of(context, event, context.region), np.array(_tip(row.arrow))
        )
        select_only(context, row.arrow)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        row, gesture = self._row, self._gesture
        if event.type in _CANCELLING:
            row.strength, row.arrow.matrix_world = self._before[::-1]
            return {"CANCELLED"}
        gesture.move_to(Pointer.of(context, event, gesture.start.view))
        if not gesture.is_click:
            shaft = self._shaft + Vector(gesture.gone)
            _point(row.arrow, shaft)
            row.set_kick(
                kick_of_arrow_m_s(ARROW_LEGS * shaft.length / row.arrow.empty_display_size)
            )
            context.area.tag_redraw()
        is_released = (event.type, event.value) == ("LEFTMOUSE", "RELEASE")
        return {"FINISHED" if is_released else "RUNNING_MODAL"}


class POISE_GGT_knobs(bpy.types.GizmoGroup):
    bl_label = "Hits"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options: ClassVar[set[str]] = {"3D", "PERSISTENT", "SCALE", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        is_shown = Session.current is None and context.space_data.overlay.show_overlays
        return is_shown and (armature := active_armature(context)) and bool(blows_of(armature))

    def setup(self, context: Any) -> None:
        self._operators: list[Any] = []

    def draw_prepare(self, context: Any) -> None:
        arrows = [row.arrow for row in blows_of(active_armature(context)).values()]
        arrows = [arrow for arrow in arrows if arrow.visible_get() and not arrow.library]
        while len(self.gizmos) < len(arrows):
            knob = self.gizmos.new("GIZMO_GT_button_2d")
            knob.icon = "BLANK1"  # With none, Blender crashes as it draws.
            knob.draw_options, knob.scale_basis = {"BACKDROP", "OUTLINE"}, _KNOB
            knob.color, knob.alpha, knob.color_highlight = BLOW[:3], 0.9, (1, 1, 1)
            self._operators.append(knob.target_set_operator(POISE_OT_aim.bl_idname))
        for index, (knob, operator) in enumerate(zip(self.gizmos, self._operators, strict=True)):
            knob.hide = index >= len(arrows)
            if not knob.hide:
                knob.matrix_basis = Matrix.Translation(_tip(arrows[index]))
                operator.arrow = arrows[index].name
