# mypy: disable-error-code="valid-type"
"""Simulate and Cancel, and the buttons that show a take or override what was inferred."""

import sys
from typing import Any, ClassVar, NamedTuple

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ....physics_core.cores import all_cores
from ....physics_core.errors import InputError
from ... import advice, job
from ...live import head_start
from ...live.changes import direction_state
from ...live.session import Session
from ...pipeline.character import reseeded
from ...preparing import prepare_saved
from ...processes.simulation_client import Worker, WorkerError, rest, warm_up
from ...properties.kinds import add_row
from ...retargeting import adopt_saved_motion
from ...takes import library, lineup
from ...takes.hit_markers import follow_hits
from .base import ArmatureEdit, active_armature, edits_under_way, redraw_panels, refuse

_POLL_S = 0.04
_REDRAW_S = 0.2
_NO_START = "The simulation could not start ({}); check the disk's free space."
_shortcuts: list[tuple[Any, Any]] = []


class Simulation(NamedTuple):
    job: job.Job
    worker: Worker
    window: int
    """The address of the one that it was started in."""
    bystanders: frozenset[str]
    """Add-ons' modal operators that ran as it started. Some run for the whole session."""
    later_seeds: tuple[int, ...] | None = None
    """Those of the variations that are still to come, if it is one."""
    is_update: bool = False


class POISE_OT_simulate(bpy.types.Operator):
    """Replay the motion, or walk, with a physical body, and bake the result to a new action"""

    bl_idname = "poise.simulate"
    bl_label = "Simulate"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    running: ClassVar[Simulation | None] = None
    """The simulation that the panel started."""
    direction: ClassVar[object] = None
    """The `direction_state` that was last simulated, for Auto Update."""
    is_update: BoolProperty(
        description="Replace the take of the update before", options={"SKIP_SAVE", "HIDDEN"}
    )
    variations: IntProperty(
        name="Variations", description="How many takes", default=1, min=1, options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return Session.current is None

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        several = "Simulate several takes with new seeds, and show them side by side"
        return several if properties.variations > 1 else ""

    def execute(self, context: Any) -> set[str]:
        run = self._start(context)
        while run:
            if (status := _finish(self, run)) != {"FINISHED"} or not run.later_seeds:
                return status
            run = _next_variation(self, run)
        return {"CANCELLED"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        if POISE_OT_simulate.running:
            return refuse(self, "A simulation is running; wait for it, or cancel it with Esc.")
        if (run := self._start(context)) is None:
            return {"CANCELLED"}
        _follow(run)
        return {"INTERFACE"}  # Nothing has changed yet, so there is no step to undo.

    def _start(self, context: Any) -> Simulation | None:
        if (armature := active_armature(context)) is None:
            refuse(self, "No armature is active; select the character's armature.")
            return None
        try:
            follow_hits(context.scene)
            seeds = None
            if self.variations > 1:
                warm_up()
                prepared = prepare_saved(armature)
                first, *later = lineup.begin(armature, prepared.shot.seed, self.variations)
                prepared, seeds = reseeded(prepared, first - prepared.shot.seed), tuple(later)
                worker = Worker(prepared.shot, all_cores(), warm=True)
            else:
                prepared, worker = head_start.prepared_and_running(armature)
            POISE_OT_simulate.direction = direction_state(armature)
            window = context.window.as_pointer() if context.window else 0
            bystanders = frozenset(name for name in edits_under_way() if hasattr(bpy.types, name))
            return Simulation(prepared, worker, window, bystanders, seeds, self.is_update)
        except InputError as fault:
            refuse(self, str(fault))
        except OSError as fault:
            refuse(self, _NO_START.format(fault))
        return None


class POISE_OT_bake_simulation(bpy.types.Operator):
    """Bake the simulation that has just ended"""

    bl_idname = "poise.bake_simulation"
    bl_label = "Simulate"
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        """Modal for a moment, since what a timer calls directly gets no report and no undo step."""
        self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        self.cancel(context)
        run = POISE_OT_simulate.running
        if not (run and _can_bake(run, type(self).__name__)):
            return {"CANCELLED"}
        try:
            status = _finish(self, run)
        finally:
            _let_go()
        if status == {"FINISHED"} and run.later_seeds and (run := _next_variation(self, run)):
            _follow(run)
        return status

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)


class POISE_OT_cancel(bpy.types.Operator):
    """Stop the simulation and change nothing (Esc)"""

    bl_idname = "poise.cancel"
    bl_label = "Cancel Simulation"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return POISE_OT_simulate.running is not None

    def execute(self, context: Any) -> set[str]:
        _let_go()
        self.report({"INFO"}, "Simulation cancelled")
        return {"FINISHED"}


class POISE_OT_retarget(ArmatureEdit, bpy.types.Operator):
    """Put the chosen motion on this character as a new action, without simulating it"""

    bl_idname = "poise.retarget"
    bl_label = "Retarget"

    def edit(self, context: Any, armature: Any) -> None:
        try:
            notices = adopt_saved_motion(armature)
        except OSError as fault:
            raise InputError(str(fault)) from fault
        for notice in notices:
            self.report({"INFO"}, notice)


class POISE_OT_show(ArmatureEdit, bpy.types.Operator):
    """Play the source motion, or the simulated take"""

    bl_idname = "poise.show"
    bl_label = "Show Source or Take"
    take: BoolProperty(name="Take", default=True)

    def edit(self, context: Any, armature: Any) -> None:
        job.show(armature, self.take)


class POISE_OT_take_advice(ArmatureEdit, bpy.types.Operator):
    """Do what this diagnosis advises"""

    bl_idname = "poise.take_advice"
    bl_label = "Take Advice"
    diagnosis: IntProperty()
    remedy: IntProperty()

    def edit(self, context: Any, armature: Any) -> None:
        if report := library.report_of(armature.poise.result.take_action):
            found = report.diagnosis[self.diagnosis]
            advice.apply(armature, found.remedies[self.remedy], found.frame)
            self.report({"INFO"}, "Done; simulate again to see it")


class POISE_OT_choose_bone(ArmatureEdit, bpy.types.Operator):
    """Choose this role's bone yourself"""

    bl_idname = "poise.choose_bone"
    bl_label = "Choose Bone"
    role: StringProperty()
    bone: StringProperty()

    def edit(self, context: Any, armature: Any) -> None:
        row = add_row(armature.poise.bones, self.role)
        row.role, row.bone = self.role, self.bone


class POISE_OT_set_contact(ArmatureEdit, bpy.types.Operator):
    """Say yourself whether this foot is planted, over a span of frames"""

    bl_idname = "poise.set_contact"
    bl_label = "Set Contact"
    foot: StringProperty(default="foot.L")
    frame_start: IntProperty()
    frame_end: IntProperty()

    def edit(self, context: Any, armature: Any) -> None:
        row = add_row(armature.poise.contacts, self.foot)
        row.foot, row.frame_start, row.frame_end = self.foot, self.frame_start, self.frame_end


class POISE_OT_remove_override(ArmatureEdit, bpy.types.Operator):
    """Go back to what Poise infers"""

    bl_idname = "poise.remove_override"
    bl_label = "Remove Override"
    collection: StringProperty(description='"bones" or "contacts"')
    index: IntProperty()

    def edit(self, context: Any, armature: Any) -> None:
        getattr(armature.poise, self.collection).remove(self.index)


def register() -> None:
    """Has Esc, and opening another file, cancel a simulation."""
    bpy.app.handlers.load_pre.append(_let_go)
    if keys := bpy.context.window_manager.keyconfigs.addon:
        keymap = keys.keymaps.new(name="Window")
        _shortcuts.append((keymap, keymap.keymap_items.new("poise.cancel", "ESC", "PRESS")))


def unregister() -> None:
    """Undoes `register`, and ends the panel's simulation and the warm process."""
    bpy.app.handlers.load_pre.remove(_let_go)
    while _shortcuts:
        keymap, item = _shortcuts.pop()
        keymap.keymap_items.remove(item)
    _let_go()
    head_start.forget()
    rest()


def _follow(run: Simulation) -> None:
    """By a timer, because Blender does not autosave while a modal operator runs."""
    POISE_OT_simulate.running = run
    bpy.app.timers.register(_watch, first_interval=_POLL_S)
    redraw_panels()


def _next_variation(operator: Any, run: Simulation) -> Simulation | None:
    assert run.later_seeds
    varied = reseeded(run.job, run.later_seeds[0] - run.job.shot.seed)
    try:
        worker = Worker(varied.shot, all_cores(), warm=True)
    except OSError as fault:
        refuse(operator, _NO_START.format(fault))
        return None
    return run._replace(job=varied, worker=worker, later_seeds=run.later_seeds[1:])


def _watch() -> float:
    run, windows = POISE_OT_simulate.running, bpy.context.window_manager.windows
    assert run
    if run.worker.elapsed_s % _REDRAW_S < _POLL_S:
        redraw_panels()
    if _can_bake(run):
        window = next((each for each in windows if each.as_pointer() == run.window), windows[0])
        with bpy.context.temp_override(window=window):
            bpy.ops.poise.bake_simulation("INVOKE_DEFAULT")
    return _POLL_S


def _can_bake(run: Simulation, *besides: str) -> bool:
    """Whether the simulation is over, and no drag or render holds data that a bake swaps."""
    is_editing = edits_under_way().difference(run.bystanders, besides)
    return not (run.worker.running or is_editing or bpy.app.is_job_running("RENDER"))


@bpy.app.handlers.persistent
def _let_go(*_: Any) -> None:
    """Ends the simulation that the panel started, if there is one."""
    if bpy.app.timers.is_registered(_watch):
        bpy.app.timers.unregister(_watch)
    if run := POISE_OT_simulate.running:
        POISE_OT_simulate.running = None
        run.worker.close()
        redraw_panels()


def _finish(operator: Any, run: Simulation) -> set[str]:
    try:
        take = run.worker.take()
        report = job.finish(run.job, take, run.worker.elapsed_s, run.worker.resumed_at_s)
    except InputError as fault:
        return refuse(operator, str(fault))
    except WorkerError as fault:
        print(fault.log, file=sys.stderr)
        return refuse(operator, str(fault))
    finally:
        run.worker.close()
    if run.later_seeds is not None:
        lineup.join(bpy.data.actions[report.baked_action])
        bpy.context.scene.poise_view.lineup = True
    if run.is_update:
        library.supersede(bpy.data.objects[report.armature], bpy.data.actions[report.baked_action])
    operator.report({"INFO"}, f"Baked {report.baked_action}: {report.summary()}")
    return {"FINISHED"}
