# mypy: disable-error-code="valid-type"
"""The Policy panel's buttons."""

from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy.props import StringProperty

from ....physics_core.errors import InputError
from ....physics_core.training.plan import curve_path
from ...host.typed_paths import typed_path
from ...learning.output import has_curve
from ...properties.policy_path import set_policy
from . import training_monitor
from .base import ArmatureEdit, active_armature, redraw_panels, refuse


class POISE_OT_train(bpy.types.Operator):
    """Learn this character's clip, in the background, and then choose the policy"""

    bl_idname = "poise.train"
    bl_label = "Train"
    filepath: StringProperty(
        description="The policy's file; by default a new one, or with Resume the chosen one",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def execute(self, context: Any) -> set[str]:
        if (run := self._start(context)) is None:
            return {"CANCELLED"}
        ending = training_monitor.wait(run)
        if ending.failed:
            return refuse(self, ending.text)
        active_armature(context).poise.controller = "learned"
        self.report({"INFO"}, ending.text)
        return {"FINISHED"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        if (run := self._start(context)) is None:
            return {"CANCELLED"}
        training_monitor.watch(run)
        redraw_panels()
        return {"FINISHED"}

    def _start(self, context: Any) -> training_monitor.Watched | None:
        out = typed_path(bpy.path.abspath(self.filepath)).absolute() if self.filepath else None
        try:
            return training_monitor.start(active_armature(context), out)
        except InputError as fault:
            refuse(self, str(fault))
        except OSError as fault:
            refuse(self, f"The training could not start ({fault}); check the disk's free space.")
        return None


class POISE_OT_stop_training(bpy.types.Operator):
    """Stop, and keep the policy so far with its checkpoint. A second click does not wait to save"""

    bl_idname = "poise.stop_training"
    bl_label = "Stop Training"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        if run := training_monitor.state.run:
            run.training.stop()
        redraw_panels()
        return {"FINISHED"}


class POISE_OT_dismiss_training(bpy.types.Operator):
    """Hide this message"""

    bl_idname = "poise.dismiss_training"
    bl_label = "Dismiss"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        training_monitor.state.ending = None
        redraw_panels()
        return {"FINISHED"}


class POISE_OT_open_learning_curve(bpy.types.Operator):
    """Open the plot of how the training went, in the system's picture viewer"""

    bl_idname = "poise.open_learning_curve"
    bl_label = "Learning Curve"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}
    policy: StringProperty(description="The policy's file")

    def execute(self, context: Any) -> set[str]:
        policy = Path(self.policy)
        # The system runs some kinds of file, and the path may come from a .blend.
        if not (policy.name and has_curve(policy)):
            return refuse(self, f'"{policy.name}" has no learning curve beside it; train it first.')
        bpy.ops.wm.path_open(filepath=str(curve_path(policy)))
        return {"FINISHED"}


class POISE_OT_use_demo_policy(ArmatureEdit, bpy.types.Operator):
    """Choose the walk that comes with Poise. It fits only the demo character"""

    bl_idname = "poise.use_demo_policy"
    bl_label = "Use Demo Policy"

    def edit(self, context: Any, armature: Any) -> None:
        set_policy(armature)
