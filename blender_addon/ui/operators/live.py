"""Starts, follows and ends live mode."""

import sys
import time
from typing import Any, ClassVar

import bpy

from ....physics_core.errors import InputError
from ...figure import Place, picked
from ...live.session import Session
from ...processes.simulation_client import WorkerError
from ...ragdoll_view import redraw_views
from ..gestures import Gesture, Pointer
from .base import active_armature, edits_under_way, refuse
from .simulate import POISE_OT_simulate

_POLL_S = 0.004
_LISTENING_S, _BREAK_S = 30.0, 0.05
"""Blender autosaves only while no modal operator runs, so the listener takes short breaks."""
_HINT = "Drag: pull    Click or flick: hit    Enter: record    Backspace: start again    Esc: leave"


class POISE_OT_live(bpy.types.Operator):
    """Have the character perform in the viewport, to be pulled, hit and knocked about"""

    bl_idname = "poise.live"
    bl_label = "Live"

    last_words: ClassVar[str] = ""
    """Why the latest session stopped by itself."""
    bystanders: ClassVar[set[str]] = set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        is_idle = not (Session.current or POISE_OT_simulate.running)
        return is_idle and active_armature(context) is not None

    def execute(self, context: Any) -> set[str]:
        if bpy.app.background:
            return refuse(self, "Live needs a window; use Simulate here.")
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        try:
            Session.current = Session(active_armature(context))
        except (InputError, OSError) as fault:
            return refuse(self, str(fault))
        POISE_OT_live.last_words, POISE_OT_live.bystanders = "", edits_under_way()
        POISE_OT_live_pointer.resting_until_s = 0.0
        bpy.app.timers.register(_tick)
        _hint(_HINT)
        return {"FINISHED"}


class _WhileLive:
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return Session.current is not None


class POISE_OT_leave_live(_WhileLive, bpy.types.Operator):
    """Stop, and leave the scene as it was (Esc)"""

    bl_idname = "poise.leave_live"
    bl_label = "Leave"

    def execute(self, context: Any) -> set[str]:
        stop()
        return {"FINISHED"}


class POISE_OT_record(_WhileLive, bpy.types.Operator):
    """Keep what has just happened as hits, pins and keys, and bake that take (Enter)"""

    bl_idname = "poise.record"
    bl_label = "Record"

    def execute(self, context: Any) -> set[str]:
        assert Session.current
        try:
            armature = Session.current.record()
        except InputError as fault:
            return refuse(self, str(fault))
        stop()
        if active_armature(context) is None:  # The user may have picked up a wall.
            context.view_layer.objects.active = armature
        try:
            bpy.ops.poise.simulate("INVOKE_DEFAULT")
        except RuntimeError as refusal:
            self.report({"WARNING"}, str(refusal))
        return {"FINISHED"}


class POISE_OT_live_pointer(bpy.types.Operator):
    """Pull and hit the characters. Every other event goes its usual way"""

    bl_idname = "poise.live_pointer"
    bl_label = "Live"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    resting_until_s: ClassVar[float] = 0.0

    def invoke(self, context: Any, event: Any) -> set[str]:
        self._began_s, self._session = time.perf_counter(), Session.current
        self._held: tuple[int, Place, Gesture] | None = None
        self._timer = context.window_manager.event_timer_add(0.03, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        session, now_s = self._session, time.perf_counter()
        if session is None or session is not Session.current:
            if POISE_OT_live.last_words:
                self.report({"WARNING"}, POISE_OT_live.last_words)
        elif self._held:
            return self._drag(session, context, event, now_s)
        elif event.type != "TIMER" or now_s < self._began_s + _LISTENING_S:
            return self._listen(session, context, event, now_s)
        POISE_OT_live_pointer.resting_until_s = now_s + _BREAK_S
        self.cancel(context)
        return {"CANCELLED", "PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)

    def _listen(self, session: Session, context: Any, event: Any, now_s: float) -> set[str]:
        if event.value != "PRESS" or event.alt or event.ctrl or event.shift:
            return {"PASS_THROUGH"}
        if event.type == "ESC":
            bpy.ops.poise.leave_live("EXEC_DEFAULT", True)
        elif (pointer := Pointer.of(context, event)) is None:
            return {"PASS_THROUGH"}
        elif event.type in ("RET", "NUMPAD_ENTER") and session.to_keep:
            bpy.ops.poise.record("EXEC_DEFAULT", True)
        elif event.type == "BACK_SPACE":
            session.start_again()
        elif event.type == "LEFTMOUSE" and (
            met := picked(session.figures, pointer.origin, pointer.way)
        ):
            self._held = *met, Gesture(pointer, met[1].centre, now_s)
        else:
            return {"PASS_THROUGH"}
        return {"RUNNING_MODAL"}

    def _drag(self, session: Session, context: Any, event: Any, now_s: float) -> set[str]:
        assert self._held
        (who, place, gesture), is_released = self._held, event.type == "LEFTMOUSE"
        was_pull = gesture.is_pull
        gesture.move_to(Pointer.of(context, event, gesture.start.view), now_s)
        if is_released and not was_pull:
            session.hit(who, place, gesture.way, gesture.kick_m_s(place.leg))
        is_over = is_released or event.type in ("ESC", "RIGHTMOUSE", "WINDOW_DEACTIVATE")
        if is_over or (was_pull and session.hand is None):  # A new lap takes it out of the hand.
            self._held, session.hand = None, None
        elif gesture.is_pull:
            session.hand = who, place, gesture.gone
        return {"PASS_THROUGH" if event.type == "TIMER" else "RUNNING_MODAL"}


def register() -> None:
    bpy.app.handlers.load_pre.append(_forget)
    for handlers in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post):
        handlers.append(_start_again)


def unregister() -> None:
    stop()
    bpy.app.handlers.load_pre.remove(_forget)
    for handlers in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post):
        handlers.remove(_start_again)


def stop(*, in_scene: bool = True) -> None:
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    session, Session.current = Session.current, None
    if session:
        session.close(in_scene=in_scene)
        _hint(None)
        redraw_views()


def _tick() -> float | None:
    session, now_s = Session.current, time.perf_counter()
    is_editing = bool(edits_under_way() - POISE_OT_live.bystanders)
    assert session
    try:
        if any(each.screen.is_animation_playing for each in bpy.context.window_manager.windows):
            raise InputError("Live has stopped, as the timeline is playing.")
        if session.tick(now_s, is_editing):
            redraw_views("WINDOW")
    except (InputError, OSError) as fault:
        if isinstance(fault, WorkerError):
            print(fault.log, file=sys.stderr)
        POISE_OT_live.last_words = str(fault)
        stop()
        return None
    except BaseException:  # The timer ends, and must not leave the pose behind.
        stop()
        raise
    if now_s > POISE_OT_live_pointer.resting_until_s and not is_editing:
        _listen_everywhere()
    return _POLL_S


def _listen_everywhere() -> None:
    for window in bpy.context.window_manager.windows:
        if all(each.bl_idname != POISE_OT_live_pointer.__name__ for each in window.modal_operators):
            with bpy.context.temp_override(window=window):
                bpy.ops.poise.live_pointer("INVOKE_DEFAULT")


def _hint(text: str | None) -> None:
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(text)


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    stop(in_scene=False)


@bpy.app.handlers.persistent
def _start_again(*_: Any) -> None:
    """Undo may have moved anything anywhere."""
    if Session.current:
        Session.current.start_again()
