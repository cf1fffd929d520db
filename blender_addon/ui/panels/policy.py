"""Sub-panels for the learned controller: its policy and steering, and training."""

from pathlib import Path
from typing import Any, ClassVar

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.errors import InputError
from ....physics_core.policy import Policy
from ...host.policy_cache import read_policy
from ...learning.output import has_curve
from ...learning.preferences import preferences
from ...learning.process import Training
from ...properties.key_holders import walk_holder
from ...properties.kinds import ref_in
from ...properties.policy_path import saved_policy
from ..operators import training_monitor
from ..operators.base import active_armature
from .layout import SubPanel, figure, form, paragraph
from .walk import draw_steering


class POISE_PT_policy(SubPanel, bpy.types.Panel):
    bl_label = "Policy"
    bl_options: ClassVar[set[str]] = set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        armature = active_armature(context)
        return armature is not None and kind_of(armature.poise.controller).runs_policy

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        layout.prop(armature.poise, "policy", text="", placeholder="Choose a file")
        path = saved_policy(armature)
        policy = _sound_policy(path)
        if path and policy:
            _draw_record(layout.column(align=True), policy)
            _curve_button(layout, path)
        else:
            layout.operator("poise.use_demo_policy")
        # Steering that is left over stops the bake, so it has to stay within reach.
        if (policy and policy.steers) or _has_steering(armature):
            draw_steering(form(layout), armature, {"curve": "As the clip"})


class POISE_PT_train(SubPanel, bpy.types.Panel):
    bl_label = "Train"
    bl_parent_id = "POISE_PT_policy"

    def draw(self, context: Any) -> None:
        layout, asked = form(self.layout), active_armature(context).poise.training
        layout.enabled = training_monitor.state.run is None
        for name in ("minutes", "method", "heading", "resume"):
            layout.prop(asked, name)
        if saved := preferences():
            layout.prop(saved, "python", text="Python", placeholder="Blender's own")
        layout.operator("poise.train", icon="PLAY")


class POISE_PT_training(SubPanel, bpy.types.Panel):
    """There whatever is active and whichever file is open, while there is something to tell."""

    bl_label = "Training Status"
    bl_options: ClassVar[set[str]] = set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(training_monitor.state.run or training_monitor.state.ending)

    def draw(self, context: Any) -> None:
        layout, run, ending = self.layout, training_monitor.state.run, training_monitor.state.ending
        if run:
            _draw_progress(layout, context, run.training)
        elif ending:
            text = layout.column()
            text.alert = ending.failed
            paragraph(text, context, ending.text, "ERROR" if ending.failed else "INFO")
            layout.operator("poise.dismiss_training")


def _sound_policy(path: Path | None) -> Policy | None:
    """The Problems panel says what is wrong with any other."""
    try:
        return read_policy(path)
    except InputError:
        return None


def _has_steering(armature: Any) -> bool:
    walk = armature.poise.walk
    is_keyed = walk_holder(armature, "heading_rad") != walk
    return bool(is_keyed or walk.heading_rad or ref_in(walk, "curve"))


def _draw_record(layout: Any, policy: Policy) -> None:
    figure(layout, "Clip", policy.clip_name or "Unnamed")
    figure(layout, "Body", f"{policy.ragdoll.mass_kg:.0f} kg")
    figure(layout, "Method", policy.method.capitalize())
    figure(layout, "Trained", f"{policy.seconds / 60:.1f} min")
    figure(layout, "Samples", f"{policy.samples:,}")
    figure(layout, "Steers", "Yes" if policy.steers else "No")


def _draw_progress(layout: Any, context: Any, training: Training) -> None:
    status = training.statuses[-1] if training.statuses else None
    share = min(status.share, 1) if status else 0
    text = f"{share:.0%}   {status.stage.capitalize()}" if status else "Starting"
    row = layout.row(align=True)
    row.progress(factor=share, text="Saving" if training.is_stopping else text)
    row.operator("poise.stop_training", text="", icon="X")
    figures = layout.column(align=True)
    figure(figures, "Into", training.out.name)
    if status:
        figure(figures, "Samples", f"{status.samples:,}")
        figure(figures, "Reward", f"{status.reward:.3f}")
        figure(figures, "Stays Up", f"{status.stayed_up:.0%}")
    if notes := [each.note for each in training.statuses if each.note]:
        paragraph(layout, context, notes[-1], "INFO")
    _curve_button(layout, training.out)


def _curve_button(layout: Any, policy: Path) -> None:
    if has_curve(policy):
        layout.operator("poise.open_learning_curve", icon="GRAPH").policy = str(policy)
