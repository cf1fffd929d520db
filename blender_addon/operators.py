# mypy: disable-error-code="valid-type"
"""The buttons. Each one only translates between Blender and a plain function."""

import sys
from typing import Any, ClassVar, NamedTuple

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ..physics_core.cores import all_cores
from ..physics_core.errors import InputError
from . import job
from .cast import character_of
from .preparing import prepare_saved
from .property_kinds import add_row
from .worker import Worker, WorkerError, rest, warm_up

_POLL_S = 0.04
_REDRAW_S = 0.2


class Run(NamedTuple):
    job: job.Job
    worker: Worker


def active_armature(context: Any) -> Any:
    """The active armature, or the one whose arrow, pin, controls or scenery is active; or None."""
    return character_of(context.view_layer.objects.active)


class _ArmatureOperator:
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_armature(context) is not None


class POISE_OT_simulate(bpy.types.Operator):
    """Replay the motion, or walk, with a physical body, and bake the result to a new action"""

    bl_idname = "poise.simulate"
    bl_label = "Simulate"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    running: ClassVar[Run | None] = None
    """The simulation that the panel started. Clearing this cancels it."""

    def execute(self, context: Any) -> set[str]:
        run = self._start(context)
        return self._finish(run) if run else {"CANCELLED"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        if POISE_OT_simulate.running:
            return refuse(self, "A simulation is running; wait for it, or cancel it with Esc.")
        if (run := self._start(context)) is None:
            return {"CANCELLED"}
        POISE_OT_simulate.running = self._run = run
        self._drawn_s = 0.0
        self._timer = context.window_manager.event_timer_add(_POLL_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        redraw(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        escaped = (event.type, event.value) == ("ESC", "PRESS")
        if escaped or POISE_OT_simulate.running is not self._run:
            self.cancel(context)
            self.report({"INFO"}, "Simulation cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if (elapsed_s := self._run.worker.elapsed_s) > self._drawn_s + _REDRAW_S:
            self._drawn_s = elapsed_s
            redraw(context)
        if self._run.worker.running or _is_mid_edit(context):
            return {"PASS_THROUGH"}
        try:
            return self._finish(self._run)
        finally:
            self.cancel(context)

    def cancel(self, context: Any) -> None:
        """Blender also calls this when it opens another file or closes the window."""
        self._run.worker.close()
        if POISE_OT_simulate.running is self._run:
            POISE_OT_simulate.running = None
        context.window_manager.event_timer_remove(self._timer)
        redraw(context)

    def _start(self, context: Any) -> Run | None:
        if (armature := active_armature(context)) is None:
            refuse(self, "No armature is active; select the character's armature.")
            return None
        try:
            warm_up()
            prepared = prepare_saved(armature)
            return Run(prepared, Worker(prepared.shot, all_cores(), warm=True))
        except InputError as fault:
            refuse(self, str(fault))
        except OSError as fault:
            refuse(self, f"The simulation could not start ({fault}); check the disk's free space.")
        return None

    def _finish(self, run: Run) -> set[str]:
        try:
            take = run.worker.take()
            report = job.finish(run.job, take, run.worker.elapsed_s, run.worker.resumed_at_s)
        except InputError as fault:
            return refuse(self, str(fault))
        except WorkerError as fault:
            print(fault.log, file=sys.stderr)
            return refuse(self, str(fault))
        finally:
            run.worker.close()
        self.report({"INFO"}, f"Baked {report.baked_action}: {report.summary()}")
        return {"FINISHED"}


class POISE_OT_cancel(bpy.types.Operator):
    """Stop the simulation and change nothing (Esc)"""

    bl_idname = "poise.cancel"
    bl_label = "Cancel Simulation"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        _cancel()
        return {"FINISHED"}


class POISE_OT_show(_ArmatureOperator, bpy.types.Operator):
    """Play the source motion, or the simulated take"""

    bl_idname = "poise.show"
    bl_label = "Show Source or Take"
    take: BoolProperty(name="Take", default=True)

    def execute(self, context: Any) -> set[str]:
        try:
            job.show(active_armature(context), self.take)
        except InputError as fault:
            return refuse(self, str(fault))
        return {"FINISHED"}


class POISE_OT_choose_bone(_ArmatureOperator, bpy.types.Operator):
    """Choose this role's bone yourself"""

    bl_idname = "poise.choose_bone"
    bl_label = "Choose Bone"
    role: StringProperty()
    bone: StringProperty()

    def execute(self, context: Any) -> set[str]:
        row = add_row(active_armature(context).poise.bones, self.role)
        row.role, row.bone = self.role, self.bone
        return {"FINISHED"}


class POISE_OT_set_contact(_ArmatureOperator, bpy.types.Operator):
    """Say yourself whether this foot is planted, over a span of frames"""

    bl_idname = "poise.set_contact"
    bl_label = "Set Contact"
    foot: StringProperty(default="foot.L")
    frame_start: IntProperty()
    frame_end: IntProperty()

    def execute(self, context: Any) -> set[str]:
        row = add_row(active_armature(context).poise.contacts, self.foot)
        row.foot, row.frame_start, row.frame_end = self.foot, self.frame_start, self.frame_end
        return {"FINISHED"}


class POISE_OT_remove_override(_ArmatureOperator, bpy.types.Operator):
    """Go back to what Poise infers"""

    bl_idname = "poise.remove_override"
    bl_label = "Remove Override"
    collection: StringProperty(description='"bones" or "contacts"')
    index: IntProperty()

    def execute(self, context: Any) -> set[str]:
        getattr(active_armature(context).poise, self.collection).remove(self.index)
        return {"FINISHED"}


def stop() -> None:
    """Ends the simulation that the panel started, and the warm process."""
    _cancel()
    rest()


def _cancel() -> None:
    if POISE_OT_simulate.running:
        POISE_OT_simulate.running.worker.close()
        POISE_OT_simulate.running = None


def refuse(operator: Any, sentence: str) -> set[str]:
    operator.report({"ERROR"}, sentence)
    return {"CANCELLED"}


def _is_mid_edit(context: Any) -> bool:
    """Whether the user is dragging something, whose data a bake must not swap under them."""
    return any(op.bl_idname.startswith("TRANSFORM_OT") for op in context.window.modal_operators)


def redraw(context: Any) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI"):
                    region.tag_redraw()


CLASSES = (
    POISE_OT_simulate,
    POISE_OT_cancel,
    POISE_OT_show,
    POISE_OT_choose_bone,
    POISE_OT_set_contact,
    POISE_OT_remove_override,
)
