# mypy: disable-error-code="valid-type"
"""`Object.poise.training`: what the Train button is asked."""

import bpy

from ...physics_core.training.plan import Plan
from .kinds import BoolProperty, FloatProperty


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
    heading: BoolProperty(
        name="Heading Goal", description="Also learn to turn, and so to follow a curve or a heading"
    )
    resume: BoolProperty(
        name="Resume",
        description="Train the chosen policy further, from its checkpoint. When off, a new one",
    )
