# mypy: disable-error-code="valid-type"
"""`Object.poise.training`: what the Train button is asked."""

import bpy

from ...physics_core.training.plan import Plan
from .kinds import BoolProperty, FloatProperty, described


class PoiseTraining(bpy.types.PropertyGroup):
    minutes: FloatProperty(
        name="Minutes",
        description="How long to train for, on every core",
        default=Plan.minutes,
        min=0.1,
        soft_min=1,
        soft_max=240,
        step=100,
        precision=1,
    )
    method: described(
        "Method",
        "What the policy drives",
        {
            "auto": (
                "Automatic",
                "Tasks if the tracker can perform the clip, and otherwise joints",
            ),
            "joints": ("Joints", "Every joint, which can learn what the tracker cannot do"),
            "tasks": ("Tasks", "The tracker's balance and steps, which keeps closer to the clip"),
        },
    )
    heading: BoolProperty(
        name="Heading Goal", description="Also learn to turn, and so to follow a curve or a heading"
    )
    resume: BoolProperty(
        name="Resume",
        description="Train the chosen policy further, from its checkpoint. When off, a new one",
    )
