"""F-curves of an action, across Blender's legacy (4.2) and slotted (4.4 on) APIs."""

from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array

HAS_SLOTS = bpy.app.version >= (4, 4)
_CONSTANT, _LINEAR, _BEZIER = 0, 1, 2
"""The values of a keyframe's interpolations."""
_ALIGNED = 3
"""The value of that type of handle."""


def curves_of(action: Any, slot: str) -> list[Any]:
    """The curves of the slot with this identifier; none if the action is None."""
    holders = (h for h in _holders(action) if not HAS_SLOTS or h.slot.identifier == slot)
    return [curve for holder in holders for curve in holder.fcurves.values()]


def curves_for(owner: Any, action: Any) -> list[Any]:
    """The curves of the slot that is meant for this owner."""
    return curves_of(action, slot_for(owner, action))


def all_curves(action: Any) -> list[Any]:
    """The F-curves of every slot of the action."""
    return [curve for holder in _holders(action) for curve in holder.fcurves.values()]


def active_action(owner: Any) -> Any:
    return owner.animation_data.action if owner.animation_data else None


def keys_of(curve: Any) -> Array:
    """Frames and values in single precision, shape (keys, 2)."""
    keys = np.empty((len(curve.keyframe_points), 2), np.float32)
    curve.keyframe_points.foreach_get("co", keys.reshape(-1))
    return keys


def remove_curve(action: Any, curve: Any) -> None:
    next(h for h in _holders(action) if curve in h.fcurves[:]).fcurves.remove(curve)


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
    return str(slots[0] if len(slots) == 1 else max(slots, key=fit, default=""))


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


def freeze_curves(action: Any, slot: str, frame: int, key_frame: int) -> None:
    """Leaves each curve one key, with the value that it has on `frame`."""
    for curve in curves_of(action, slot):
        if not curve.is_empty and not curve.data_path.startswith("poise."):
            value = curve.evaluate(frame)
            for modifier in curve.modifiers[:]:
                curve.modifiers.remove(modifier)
            curve.keyframe_points.clear()
            curve.keyframe_points.insert(key_frame, value)


def write_curves(
    action: Any,
    path: str,
    group: str,
    frames: Array,
    values: Array,
    first_index: int = 0,
    holds: Array | None = None,
) -> None:
    """Replaces a property's curves in a one-slot action. `values` is (frames, components).

    The keys are linear, except that those flagged in `holds` last until the next.
    """
    kinds = np.full(len(frames), _LINEAR) if holds is None else np.where(holds, _CONSTANT, _LINEAR)
    for index, column in enumerate(values.T, first_index):
        _new_curve(action, path, index, group, np.column_stack([frames, column]), kinds).update()


def write_handled_curves(
    action: Any, path: str, group: str, frames: Array, values: Array, slopes: Array, holds: Array
) -> None:
    """The same with Bézier keys, whose aligned handles have these slopes per frame."""
    thirds = np.pad(np.diff(frames), 1, "edge")[:, None] / 3
    for index, (column, slope) in enumerate(zip(values.T, slopes.T, strict=True)):
        points = np.column_stack([frames, column])
        curve = _new_curve(action, path, index, group, points, np.where(holds, _CONSTANT, _BEZIER))
        along = np.column_stack([np.ones(len(frames)), slope])
        for side, reach in (("handle_left", -thirds[:-1]), ("handle_right", thirds[1:])):
            keys = curve.keyframe_points
            keys.foreach_set(f"{side}_type", np.full(len(frames), _ALIGNED, np.int32))
            keys.foreach_set(side, (points + reach * along).astype(np.float32).ravel())
        curve.update()


def _holders(action: Any) -> list[Any]:
    if action is None:
        return []
    if not HAS_SLOTS:
        return [action]
    return [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]


def _new_curve(action: Any, path: str, index: int, group: str, points: Array, kinds: Array) -> Any:
    holder = action
    if HAS_SLOTS:
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        holder = strip.channelbag(action.slots[0], ensure=True)
    if old := holder.fcurves.find(path, index=index):
        holder.fcurves.remove(old)
    curve = holder.fcurves.new(path, index=index)
    curve.group = holder.groups.get(group) or holder.groups.new(group)
    curve.keyframe_points.add(len(points))
    curve.keyframe_points.foreach_set("co", points.astype(np.float32).ravel())
    curve.keyframe_points.foreach_set("interpolation", kinds.astype(np.int32))
    return curve
