"""Sets up a shot: what the Add buttons do, as plain functions for scripts too.

Each `add_` function returns its new row, whose properties can be set further.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ..physics_core.directing import Hit
from ..physics_core.errors import InputError, require, require_known
from ..physics_core.ragdoll import EXTRA
from ..physics_core.skeleton import ROLES
from ..physics_core.storage.presets import hit_kinds
from .animation.playback import is_take
from .animation.timeline import Timeline
from .figure import Place, figure_of
from .properties.directing import BODIES, CUSTOM_PUSH, PUSH_DURATION_S, USUAL_PART, choose_body
from .properties.key_holders import (
    ASSIST,
    add_beside,
    add_empty,
    assist_holder,
    controls_of,
    intensity_holder,
    walk_holder,
)
from .properties.kinds import add_row
from .properties.policy_path import set_policy
from .properties.references import moves_bones
from .properties.strengths import ARROW_LEGS
from .properties.to_settings import settings_of
from .rigs.reader import read_rig, require_rig
from .scene.cast import cast_of
from .scene.furniture import mesh_object
from .settings import PUSH_SPEEDS_M_S
from .takes import library
from .walk_directing import add_curve, add_mark, copy_gait, gait_of, load_gait, save_gait, set_gait

__all__ = [
    "add_character", "add_curve", "add_end_mark", "add_furniture", "add_get_up", "add_hit",
    "add_mark", "add_pin", "add_prop", "add_push", "add_scenery", "controls_of", "copy_gait",
    "gait_of", "key", "load_gait", "remove", "save_gait", "set_gait", "set_policy",
]  # fmt: skip
_GET_UP_NAME = re.compile(r"(get|getting|stand|standing)[\W_]?up", re.IGNORECASE)
_OWN_OBJECT = {"pushes": "arrow", "hits": "arrow", "pins": "handle"}


def add_push(
    armature: Any,
    body: str = "chest",
    frame: int | None = None,
    direction: Iterable[float] | None = None,
    strength: str | float = "shove",
    duration_s: float | None = None,
) -> Any:
    """An arrow at the body part: by default on the current frame, and pushing it backward.

    `direction` is in world axes; `strength` is a word from "nudge" to "car", or an impulse [N·s].
    """
    frame = bpy.context.scene.frame_current if frame is None else frame
    if isinstance(strength, str):
        require_known("strength of push", strength, tuple(PUSH_SPEEDS_M_S))
    place = _place_of(armature, body, frame)
    arrow = _add_arrow(armature, "push", place, direction)
    row = add_row(armature.poise.pushes, arrow.name)
    row.arrow, row.frame = arrow, frame
    choose_body(row, place.body)
    row.duration_s = PUSH_DURATION_S / _second_s(armature) if duration_s is None else duration_s
    if isinstance(strength, str):
        row.strength = strength
    else:
        row.strength, row.impulse_ns = CUSTOM_PUSH, strength
    return row


def add_hit(
    armature: Any,
    kind: str = "jab",
    frame: int | None = None,
    direction: Iterable[float] | None = None,
    body: str | None = None,
    strength: float = 1.0,
) -> Any:
    """An arrow where this kind of hit lands: by default on the current frame, and from the front.

    `direction` is the way that it travels, in world axes. `strength` scales the kind's impulse.
    """
    frame = bpy.context.scene.frame_current if frame is None else frame
    Hit(0.0, kind, (0.0, 1.0, 0.0), strength=strength)  # Refuses a wrong kind or strength.
    row = add_hit_at(armature, _place_of(armature, body or _usual_role(kind), frame), direction)
    row.frame, row.kind, row.strength = frame, kind, strength
    if body is None:
        row.body = USUAL_PART
    return row


def add_hit_at(armature: Any, place: Place, direction: Iterable[float] | None) -> Any:
    arrow = _add_arrow(armature, "hit", place, direction)
    row = add_row(armature.poise.hits, arrow.name)
    row.arrow = arrow
    choose_body(row, place.body)
    return row


def add_end_mark(
    armature: Any,
    location: Iterable[float] | None = None,
    facing: Iterable[float] | None = None,
    frame: int | None = None,
) -> Any:
    """An arrow on the floor, where a stagger ends or a fall comes to rest. Returns that object.

    `location` and `facing` are in the world. By default it is put where the hips now end.
    """
    place, saved = _place_of(armature, "pelvis", _last_frame(armature, frame)), armature.poise
    under = place.centre[:2] if location is None else tuple(location)[:2]
    floor_z = saved.result.floor_z if saved.result.take_action else armature.location.z
    way = place.forward * (1, 1, 0) if facing is None else (*tuple(facing)[:2], 0)
    mark = _add_arrow(armature, "mark", place._replace(centre=np.array([*under, floor_z])), way)
    saved.mark, saved.mark_facing = mark, facing is not None
    saved.use_mark_frame, saved.mark_frame = frame is not None, _last_frame(armature, frame)
    return mark


def add_pin(
    armature: Any,
    body: str = "hand.R",
    target: Any = None,
    target_body: str = "hand.L",
    start: int | None = None,
    end: int | None = None,
    snap: bool = True,
) -> Any:
    """A pin that takes hold on frame `start` and lets go on `end`; None leaves that side open.

    Its handle is put at the body part, and is also the target unless another is given.
    """
    require(
        start is None or end is None or start < end,
        f"A pin lets go on frame {end}, before it takes hold; end it later.",
    )
    _require_body_name(target_body)
    place = _place_of(armature, body, bpy.context.scene.frame_current if start is None else start)
    row = add_pin_at(armature, place, "Pin")
    for frame, held in ((start, True), (end, False)):
        if frame is not None:
            _key(row.handle, "poise_keys", "held", {frame - 1: not held, frame: held})
    row.target, row.snap = target or row.handle, snap
    choose_body(row, target_body, "target_")
    return row


def add_pin_at(armature: Any, place: Place, name: str) -> Any:
    handle = add_empty(armature, name, "SPHERE", 0.08 * place.leg)
    handle.location, handle.show_in_front = place.centre, True
    row = add_row(armature.poise.pins, handle.name)
    row.handle = row.target = handle
    choose_body(row, place.body)
    return row


def key(armature: Any, name: str, values: dict[int, float] | None = None) -> None:
    """Keys "assist", "balance", "get_up", "intensity" or "strength", by frame.

    A region's strength is named like "strength_arm_l", and a behaviour's weight like "flinch". A
    walker also has "speed_m_s" and "heading_rad". With no values, it keys the present one on the
    current frame.
    """
    group = "poise" if f"poise.{name}" == ASSIST else "poise_keys"
    controls = controls_of(armature)
    if not values:
        values = {bpy.context.scene.frame_current: _present(armature, name)}
    _key(controls, group, name, values)


def add_scenery(armature: Any, objects: Iterable[Any] = ()) -> Any:
    """Links objects into the scenery collection, which is made if need be, and returns that."""
    saved, root = cast_of(armature)[0].poise, bpy.context.scene.collection
    if saved.scenery not in root.children_recursive:
        saved.scenery = bpy.data.collections.new("Scenery")
        root.children.link(saved.scenery)
    collection = saved.scenery
    new = [found for found in objects if collection.all_objects.get(found.name) != found]
    require(
        not new or not (collection.library or collection.override_library),
        f'"{collection.name}" is linked from another file; choose a local one that holds it.',
    )
    for found in new:
        collection.objects.link(found)
    return collection


def add_furniture(armature: Any) -> list[Any]:
    """Makes solid objects of the furniture that the current take inferred, and returns them."""
    boxes = library.missing_furniture(armature)
    require(
        bool(boxes),
        "The take has no inferred furniture; simulate a clip that sits, leans or climbs.",
    )
    made = [add_beside(armature, mesh_object(box)) for box in boxes]
    make_solid(armature, made)
    return made


def make_solid(armature: Any, objects: list[Any]) -> None:
    """Whether the character's scenery is automatic or chosen."""
    for each in objects:
        each.poise_solid.solid = "always"
    if not cast_of(armature)[0].poise.auto_scenery:
        add_scenery(armature, objects)


def add_prop(
    armature: Any, prop: Any, mass_kg: float = 1.0, release_frame: int | None = None
) -> Any:
    """Makes an object loose scenery, and returns its `poise_solid`."""
    add_scenery(armature, [prop])
    solid = prop.poise_solid
    solid.loose, solid.mass_kg = True, mass_kg
    solid.release_frame = bpy.context.scene.frame_start if release_frame is None else release_frame
    return solid


def add_character(armature: Any, other: Any = None) -> Any:
    """Joins another armature to this one's cast: by default a selected one, or else the nearest."""
    cast = cast_of(armature)
    if other is None:
        free = [o for o in bpy.context.scene.objects if o.type == "ARMATURE" and o not in cast]
        require(bool(free), "There is no other armature in the scene; add a second character.")
        here = armature.matrix_world.translation
        other = min(
            free, key=lambda o: (not o.select_get(), (o.matrix_world.translation - here).length)
        )
    lead = cast[0] if cast[0] != other else armature
    row = add_row(lead.poise.others, other.name)
    row.armature = other
    return row


def add_get_up(armature: Any, action: Any = None) -> Any:
    """Adds a get-up clip: by default an unlisted action named like one, or else an empty row."""
    rows = armature.poise.get_ups
    if action is None:
        listed = [row.action for row in rows]
        named = (a for a in bpy.data.actions if _GET_UP_NAME.search(a.name) and a not in listed)
        action = next((a for a in named if not is_take(a) and moves_bones(a, armature)), None)
    row = add_row(rows, "Get-Up")
    row.action = action
    return row


def remove(armature: Any, name: str, index: int = 0) -> None:
    """Removes a row of a list, such as "pushes", or lets go of "controls" or "scenery".

    An arrow, a handle, controls or an "end_mark" go too, unless something else uses them. A
    walker's "curve" or "mark" stays in the scene.
    """
    saved = armature.poise
    if name == "end_mark":
        own, saved.mark = saved.mark, None
    elif name in ("controls", "scenery", "curve", "mark"):
        own = saved.controls if name == "controls" else None
        setattr(saved.walk if name in ("curve", "mark") else saved, name, None)
    else:
        rows = getattr(saved, name)
        own = getattr(rows[index], _OWN_OBJECT[name]) if name in _OWN_OBJECT else None
        try:
            rows.remove(index)
        except TypeError as fault:
            raise InputError(
                f'"{rows[index].name}" comes from a linked file; turn it off, or remove it there.'
            ) from fault
    if own and own.type == "EMPTY" and not (own.library or own.override_library):
        users = bpy.data.user_map(subset=[own], value_types={"OBJECT"})[own]
        if not users and not own.instance_collection:
            bpy.data.objects.remove(own)


def _add_arrow(armature: Any, what: str, place: Place, direction: Iterable[float] | None) -> Any:
    way = Vector(-place.forward * (1, 1, 0) if direction is None else tuple(direction))
    require(direction is None or way.length > 0, f"A {what} has no direction; give it one.")
    arrow = add_empty(armature, what.title(), "SINGLE_ARROW", ARROW_LEGS * place.leg)
    arrow.location, arrow.rotation_euler = place.centre, way.to_track_quat("Z", "Y").to_euler()
    arrow.show_in_front = True
    return arrow


def _last_frame(armature: Any, chosen: int | None) -> int:
    report = library.report_of(library.showing(armature))
    usual = report.frame_end if report else bpy.context.scene.frame_end
    return usual if chosen is None else chosen


def _usual_role(kind: str) -> str:
    """One that is at or near where this kind of hit lands, to put its arrow at."""
    part = hit_kinds()[kind]["body"]
    return next((role for role in ROLES if role.partition(".")[0] == part), "pelvis")


def _present(armature: Any, name: str) -> float:
    """The value that the panel shows."""
    walk, holder = armature.poise.walk, controls_of(armature).poise_keys
    if f"poise.{name}" == ASSIST:
        holder = assist_holder(armature).poise
    elif name == "intensity":
        holder = intensity_holder(armature)
    elif name in ("speed_m_s", "heading_rad"):
        holder = walk_holder(armature, name)
    if name == "speed_m_s" and holder == walk and not walk.use_speed:
        holder = gait_of(armature)
    return float(getattr(holder, name))


def _key(owner: Any, group: str, name: str, values: dict[int, Any]) -> None:
    for frame, value in values.items():
        setattr(getattr(owner, group), name, value)
        owner.keyframe_insert(f"{group}.{name}", frame=Timeline.of_scene().key_frame(frame))


def _second_s(armature: Any) -> float:
    """How long a second of the timeline lasts in the simulation."""
    lead = cast_of(armature)[0]
    frame = bpy.context.scene.frame_current
    glance = replace(settings_of(lead), frames=(frame, frame + 1), floor_z=0.0)
    if glance.time_scale is None and lead.poise.result.take_action:
        glance = replace(glance, time_scale=lead.poise.result.time_scale)
    return read_rig(lead, glance).clock.lasting(1.0)


def _require_body_name(body: str) -> None:
    if not body.startswith(EXTRA):
        require_known("body part", body, BODIES)


def _place_of(armature: Any, body: str, frame: int) -> Place:
    require_rig(armature)
    _require_body_name(body)
    return figure_of(armature, frame).place(body)
