"""The card of one hit or push, which the first screen and the lists both show."""

from typing import Any

import bpy

from ...properties.directing import CUSTOM_PUSH
from .layout import body_fields, card, override_row


def draw_hit(layout: Any, armature: Any, index: int) -> None:
    hit, fields = armature.poise.hits[index], card(layout, armature, "hits", index, "arrow")
    fields.prop(hit, "kind")
    fields.prop(hit, "how_hard")
    fields.prop(hit, "frame")
    if more := _details(fields):
        body_fields(more, hit, armature, "Part")
        more.prop(hit, "strength", text="Factor")
        more.prop(hit, "force_n")
        draw_outcome(more, hit)


def draw_push(layout: Any, armature: Any, index: int) -> None:
    push, fields = armature.poise.pushes[index], card(layout, armature, "pushes", index, "arrow")
    fields.prop(push, "strength")
    if push.strength == CUSTOM_PUSH:
        fields.prop(push, "impulse_ns", text="N·s")
    fields.prop(push, "frame")
    if more := _details(fields):
        body_fields(more, push, armature, "Part")
        more.prop(push, "duration_s", text="Seconds")
        more.prop(push, "force_n")
        draw_outcome(more, push)


def draw_latest(layout: Any, context: Any, armature: Any) -> None:
    """The one whose arrow is active, or else the last that was added."""
    saved, active = armature.poise, context.view_layer.objects.active
    cards = [
        (row.arrow == active, draw is draw_hit, index, draw)
        for rows, draw in ((saved.pushes, draw_push), (saved.hits, draw_hit))
        for index, row in enumerate(rows)
    ]
    if cards:
        *_, index, draw = max(cards)
        draw(layout, armature, index)


def draw_outcome(layout: Any, owner: Any) -> None:
    """Of a character, or of one of its hits or pushes."""
    layout.prop(owner, "outcome")
    if owner.outcome == "fall":
        layout.prop(owner, "fall_way")
        override_row(layout, "On Frame", owner, "use_fall_frame", "fall_frame", "Soon")


def _details(fields: Any) -> Any:
    """None while they are folded away."""
    view, row = bpy.context.scene.poise_view, fields.row()
    row.use_property_split, row.alignment = False, "LEFT"
    row.prop(view, "details", icon="DOWNARROW_HLT" if view.details else "RIGHTARROW", emboss=False)
    return fields if view.details else None
