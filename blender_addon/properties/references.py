"""Finds what the settings point to, and names whatever is deleted or unfit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError
from ..animation.fcurves import curves_of, slot_for
from ..animation.playback import require_switchable, source_playback
from ..host.policy_cache import read_policy
from ..scene.cast import in_scene
from ..settings import ArrowHit, Ref, Settings


def find(blocks: Any, ref: Ref | None) -> Any:
    """The data-block in one of `bpy.data`'s lists, or None."""
    if ref is None or ref.uid is None:
        return None
    named = blocks.get(ref.name)
    if named is not None and named.session_uid == ref.uid:
        return named
    return next((block for block in blocks if block.session_uid == ref.uid), None)


def object_of(ref: Ref | str | None) -> Any:
    """The object, which may be given by name; None unless it is in the scene."""
    objects = bpy.data.objects
    found = objects.get(ref) if isinstance(ref, str) else find(objects, ref)
    return found if in_scene(found) else None


def moves_bones(action: Any, armature: Any) -> bool:
    bones = {bone.path_from_id() for bone in armature.pose.bones}
    curves = curves_of(action, slot_for(armature, action))
    return any(curve.data_path.rpartition(".")[0] in bones for curve in curves)


def problems(armature: Any, settings: Settings, leads: bool = True) -> Iterator[str]:
    """One sentence for each target that would stop a bake. Quick enough for every redraw."""
    for aimed in settings.arrows:
        if not object_of(aimed.arrow):
            what, panel = aimed.called, "Hits" if isinstance(aimed, ArrowHit) else "Pushes"
            remedy = f"remove its {what} under Direct > {panel}"
            yield f'The {what} arrow "{aimed.arrow.name}" was deleted; {remedy}.'
    yield from _pin_problems(armature, settings)
    yield from _policy_problems(settings)
    yield from walk_problems(settings)
    if kind_of(settings.controller).tracks:
        yield from _guide_problems(None, settings.mark, "Direct > Outcome")
    if settings.controls and not object_of(settings.controls):
        yield (
            f'The controls "{settings.controls.name}" were deleted; '
            "remove them under Direct > Strength and Balance."
        )
    for ref in settings.others:
        other = object_of(ref)
        if other is None or other.type != "ARMATURE" or other == armature:
            fault = "is not another armature" if other else "was deleted"
            yield (
                f'The character "{ref.name}" {fault}; '
                "replace or remove it under Scene > Characters."
            )
    for ref in settings.get_ups:
        action = find(bpy.data.actions, ref)
        if action is None or not moves_bones(action, armature):
            fault = f'moves no bone of "{armature.name}"' if action else "was deleted"
            yield f'The get-up "{ref.name}" {fault}; replace or remove it under Direct > Falls.'
    chosen = bpy.data.actions.get(settings.action or "")
    if chosen and not moves_bones(chosen, armature) and not _plays(armature, chosen):
        yield (
            f'The action "{chosen.name}" moves no bone of "{armature.name}"; '
            "choose one made for this rig."
        )
    if leads and settings.scenery:
        yield from _scenery_problems(armature, settings.scenery)


def walk_problems(settings: Settings) -> Iterator[str]:
    if kind_of(settings.controller).runs_policy:
        yield from _guide_problems(settings.walk.curve, None, "Policy")
    if kind_of(settings.controller).plays_clip:
        return
    walk = settings.walk
    if walk.gait_fault:
        yield walk.gait_fault
    yield from _guide_problems(walk.curve, walk.mark, "Walk")
    for what, is_on in (("Loop", settings.loop), ("Simulate Only Part", settings.span)):
        if is_on:
            yield f"A walk has no clip to return to; turn off {what} under Scene > Time."
    if any(region.startswith("leg") for region in settings.animated):
        yield "A walk needs both legs; leave neither animated under Direct > Strength and Balance."


def _guide_problems(
    curve: Ref | str | None, mark: Ref | str | tuple[float, ...] | None, panel: str
) -> Iterator[str]:
    for what, ref in (("curve", curve), ("mark", mark)):
        if ref is None or isinstance(ref, tuple) or object_of(ref):
            continue
        if isinstance(ref, str):
            yield f'The scene has no object "{ref}" to be the {what}; check its name.'
        else:
            yield f'The {what} "{ref.name}" was deleted; replace or remove it under {panel}.'
    if (found := object_of(curve)) and found.type != "CURVE":
        yield f'"{found.name}" is not a curve; choose a Bézier, NURBS or poly curve.'


def _policy_problems(settings: Settings) -> Iterator[str]:
    try:
        if kind_of(settings.controller).runs_policy:
            read_policy(settings.policy)
    except InputError as refusal:
        yield str(refusal)


def _plays(armature: Any, action: Any) -> bool:
    return bool(source_playback(armature, None).action == action)


def _pin_problems(armature: Any, settings: Settings) -> Iterator[str]:
    for pin in settings.pins:
        name, remedy = pin.handle.name, "choose another, or remove the pin, under Direct > Pins"
        if not object_of(pin.handle):
            yield f'The pin handle "{name}" was deleted; remove its pin under Direct > Pins.'
        elif pin.target is None:
            yield f'The pin "{name}" has no target; choose one, or remove it, under Direct > Pins.'
        elif not (target := object_of(pin.target)):
            yield f'The target "{pin.target.name}" of the pin "{name}" was deleted; {remedy}.'
        elif target == armature:
            yield f'The target of the pin "{name}" is "{armature.name}" itself; {remedy}.'


def _scenery_problems(armature: Any, ref: Ref) -> Iterator[str]:
    collection = find(bpy.data.collections, ref)
    if collection not in bpy.context.scene.collection.children_recursive:
        fault = "is not in this scene" if collection else "was deleted"
        yield f'The collection "{ref.name}" {fault}; replace or remove it under Scene > Scenery.'
        return
    for member in collection.all_objects:
        try:
            if member != armature and member.poise_solid.loose:
                require_switchable(member)
        except InputError as refusal:
            yield str(refusal)
