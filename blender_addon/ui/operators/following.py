"""Follows the user's direction: hits that are dragged in the timeline, and Auto Update."""

from typing import Any

import bpy

from ...live.changes import direction_state
from ...live.session import Session
from ...properties import saved_problems
from ...takes.hit_markers import follow_hits
from .base import active_armature, edits_under_way, redraw_panels
from .simulate import POISE_OT_simulate

_LOOKING_S = 0.12
_FRESH_STARTS = (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post, bpy.app.handlers.load_post)


class Follower:
    """Blender tells nobody when a marker is moved, so this looks."""

    def __init__(self) -> None:
        self.last_words = ""
        """Why the latest update was refused."""
        self.forget()

    def forget(self) -> None:
        """What an undo brings back is no change, or its update could never be undone."""
        self._uid: int | None = None
        self._seen: object = None
        self._bystanders = edits_under_way() if hasattr(bpy.context, "scene") else set()

    def look(self) -> None:
        follow_hits(bpy.context.scene)
        armature = active_armature(bpy.context)
        if armature is None or Session.current:
            return
        state = direction_state(armature) if armature.poise.auto_update else None
        if armature.session_uid != self._uid:
            self._uid, POISE_OT_simulate.direction = armature.session_uid, state
        is_steady, self._seen = state == self._seen, state
        is_new = state is not None and state != POISE_OT_simulate.direction
        if is_new and is_steady and self._may_start(armature):
            self._update(state)

    def _may_start(self, armature: Any) -> bool:
        is_busy = POISE_OT_simulate.running or edits_under_way() - self._bystanders
        return not (is_busy or saved_problems(armature))

    def _update(self, state: object) -> None:
        POISE_OT_simulate.direction, self.last_words = state, ""
        try:
            with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
                bpy.ops.poise.simulate("INVOKE_DEFAULT", is_update=True)
        except RuntimeError as refusal:
            self.last_words = str(refusal).removeprefix("Error: ").strip()
        redraw_panels()


FOLLOWER = Follower()


def register() -> None:
    if not bpy.app.background:
        bpy.app.timers.register(_look, first_interval=_LOOKING_S, persistent=True)
    for handlers in _FRESH_STARTS:
        handlers.append(_forget)


def unregister() -> None:
    if bpy.app.timers.is_registered(_look):
        bpy.app.timers.unregister(_look)
    for handlers in _FRESH_STARTS:
        handlers.remove(_forget)


def _look() -> float:
    FOLLOWER.look()
    return _LOOKING_S


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    FOLLOWER.forget()
