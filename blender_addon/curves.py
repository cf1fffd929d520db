"""F-curves of an action, across Blender's legacy (4.2) and slotted (4.4 on) APIs."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ..physics_core.rotations import Array

HAS_SLOTS = bpy.app.version >= (4, 4)
_LINEAR = 1
"""The value of "LINEAR" among a keyframe's interpolations."""


def curves_of(action: Any, slot: str) -> list[Any]:
    """The curves of the slot with this identifier."""
    if not HAS_SLOTS:
        return list(action.fcurves)
    return [
        curve
        for layer in action.layers
        for strip in layer.strips
        for bag in strip.channelbags
        if bag.slot.identifier == slot
        for curve in bag.fcurves
    ]


def slot_for(armature: Any, action: Any) -> str:
    """Identifier of the action's slot that is meant for this armature; "" if there is none."""
    if not HAS_SLOTS or action is None:
        return ""
    animation = armature.animation_data
    if animation and animation.action == action and animation.action_slot:
        return str(animation.action_slot.identifier)

    def fit(slot: str) -> tuple[bool, bool, bool]:
        return (
            any(curve.data_path.startswith("pose.bones") for curve in curves_of(action, slot)),
            slot[2:] == armature.name,
            bool(animation) and slot == animation.last_slot_identifier,
        )

    slots = [s.identifier for s in action.slots if s.target_id_type in ("OBJECT", "UNSPECIFIED")]
    return str(max(slots, key=fit, default=""))


def new_action(name: str, original: Any, slot: str, owner: str) -> Any:
    """An action with one slot, which starts as a copy of the original's if there is one."""
    action = bpy.data.actions.new(name) if original is None else original.copy()
    action.name = name
    if HAS_SLOTS:
        for other in [s for s in action.slots if s.identifier != slot]:
            action.slots.remove(other)
        if not action.slots:
            action.slots.new("OBJECT", owner)
    return action


def write_curves(action: Any, path: str, group: str, frames: Array, values: Array) -> None:
    """Replaces a property's curves in a one-slot action. `values` is (frames, components)."""
    holder = action
    if HAS_SLOTS:
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        holder = strip.channelbag(action.slots[0], ensure=True)
    for index, column in enumerate(values.T):
        if old := holder.fcurves.find(path, index=index):
            holder.fcurves.remove(old)
        curve = holder.fcurves.new(path, index=index)
        curve.group = holder.groups.get(group) or holder.groups.new(group)
        keys = curve.keyframe_points
        keys.add(len(frames))
        keys.foreach_set("co", np.column_stack([frames, column]).astype(np.float32).ravel())
        keys.foreach_set("interpolation", np.full(len(frames), _LINEAR, np.int32))
        curve.update()
