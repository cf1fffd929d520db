"""The takes that an object has, and switching a bake's whole cast together.

Every object of a bake lists its own action under the bake's key. An action never points at an
object, as that would keep a deleted one in the file. These are custom properties, so they need
nothing registered; the leading underscore hides them from Blender's panels.
"""

import json
import uuid
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import bpy
from mathutils import Vector

from ...physics_core.errors import InputError
from .. import properties
from ..animation import nla, ownership
from ..animation.fcurves import active_action
from ..animation.playback import (
    POSED_BY,
    Playback,
    as_output,
    is_stranded,
    is_take,
    play,
    require_switchable,
    source_of,
    source_playback,
    take_in,
)
from ..animation.renaming import Names, note_bones
from ..properties.key_holders import stamp_assist_keys
from ..properties.result import store_result
from ..report import InferredBox, Report, as_entry, from_entry

ENTRY_FORMAT = 1
_TAKES, _ENTRY, _KEPT = "_poise_takes", "_poise_entry", "_poise_kept"
_COMPARED, _AUTOMATIC = "_poise_compared", "_poise_automatic"


class Share(NamedTuple):
    """One object's share of a bake."""

    owner: Any
    action: Any


class _Entry(NamedTuple):
    bake: str
    owner: str
    """The object's name at the time, which tells it from its duplicates."""
    report: Report | None


def enlist(parts: Sequence[Share], reports: Sequence[Report]) -> None:
    """Records a bake. The characters come first, each with its report, and then the props."""
    bake = _new_key()
    for index, (owner, action) in enumerate(parts):
        report = as_entry(reports[index]) if index < len(reports) else None
        entry = {"format": ENTRY_FORMAT, "bake": bake, "owner": owner.name, "report": report}
        action[_ENTRY], action[_KEPT] = json.dumps(entry), False
        if report:
            stamp_assist_keys(owner, action)
    for owner, action in parts:  # All have their entries by now, so none passes for an old take.
        migrate(owner)  # It may have been appended since the file was opened.
        if _TAKES not in owner:
            owner[_TAKES] = {}
        owner[_TAKES][bake] = action
        ownership.seal(action)
        if owner.type == "ARMATURE":
            note_bones(owner)


def has_history(owner: Any) -> bool:
    """Whether the object has ever had a take."""
    return _TAKES in owner or POSED_BY in owner


def takes_of(owner: Any) -> list[Any]:
    """Oldest first. A take of another object's that this one plays is among them."""
    listed = _listed(owner)
    borrowed = dict.fromkeys((showing(owner), _last_take(owner)))
    return [*(take for take in borrowed if take and take not in listed), *listed]


def migrate(owner: Any) -> None:
    """Lists the takes of format 1, which had no lists. They are known by their source."""
    sources = {source_of(take).action for take in takes_of(owner)} - {None}
    unlisted = {
        _new_key(): action
        for action in (bpy.data.actions if sources else ())
        if is_take(action)
        and _ENTRY not in action
        and source_of(action).action in sources
        and action not in _listed(owner)
    }
    if unlisted:
        owner[_TAKES] = unlisted | {k: v for k, v in owner.get(_TAKES, {}).items() if v}


def showing(owner: Any) -> Any:
    """The take that the object plays, or None."""
    return take_in(owner)


def current(armature: Any) -> Any:
    """The take that shows, or else the one that the Take button would show, or None."""
    return showing(armature) or _last_take(armature)


def named(owner: Any, name: str) -> Any:
    for take in takes_of(owner):
        if take.name == name:
            return take
    raise InputError(f'"{owner.name}" has no take "{name}"; choose one from its list of takes.')


def compared(owner: Any) -> Any:
    """The take that shows as a ghost, or None."""
    return owner.get(_COMPARED)


def compare(owner: Any, take: Any | None) -> None:
    for other, _ in cast_of(owner, compared(owner)):
        other.pop(_COMPARED, None)
    for other, action in cast_of(owner, take) if take else ():
        other[_COMPARED] = action


def report_of(take: Any) -> Report | None:
    entry = _entry(take)
    return entry.report if entry else None


def missing_furniture(armature: Any) -> list[InferredBox]:
    """That which the current take inferred, and which has not been made real."""
    report = report_of(current(armature))
    places = [each.location for each in bpy.context.scene.objects if each.type == "MESH"]
    boxes = report.furniture if report else ()
    return [
        box
        for box in boxes
        if all((at - Vector(box.top)).length > 0.01 * max(box.size) for at in places)
    ]


def rename_in_report(take: Any, names: Names) -> None:
    """Renames bones in a take's report, so that the panel shows their present names."""
    if report := report_of(take):
        entry = json.loads(take[_ENTRY])
        entry["report"]["bones"] = {role: names.get(b, b) for role, b in report.bones.items()}
        take[_ENTRY] = json.dumps(entry)


def cast_of(owner: Any, take: Any) -> list[Share]:
    """The parts of the take's bake that still exist, with this one first."""
    mine = Share(owner, take)
    if (entry := _entry(take)) is None:
        return [mine]
    parts: dict[str, Share] = {}
    for other in bpy.data.objects:
        action = _part_in(other, entry.bake) if other.library is None else None
        if (role := _entry(action)) and (role.owner not in parts or role.owner == other.name):
            parts[role.owner] = Share(other, action)
    if parts.pop(entry.owner, mine) != mine:
        return [mine]  # A duplicate of the object, or of the action, goes alone.
    return [mine, *parts.values()]


def choose(owner: Any, take: Any | None) -> None:
    """Shows a take with its whole cast; with None, the sources of the cast that shows."""
    cast = [] if take is None else cast_of(owner, take)
    staying = [part.owner for part in cast]
    leaving = [other for other in co_stars(staying or [owner]) if other not in staying]
    if take is None and is_stranded(owner):
        leaving.append(owner)
    for other in (*staying, *leaving):
        require_switchable(other)
    for other in (*staying, *leaving):
        for listed in _listed(other):
            ownership.preserve(source_of(listed).action)
    for other in leaving:
        switch(other, source_playback(other, None))
    for other, action in cast:
        switch(other, as_output(other, action))
        _make_current(other, action)
    bpy.context.view_layer.update()


def co_stars(owners: Sequence[Any]) -> list[Any]:
    """The objects that show the same bake as any of these, and those of these that show one."""
    casts = (cast_of(owner, take) for owner in owners if (take := showing(owner)))
    return list({p.owner: None for cast in casts for p in cast if showing(p.owner) == p.action})


def switch(owner: Any, playback: Playback) -> None:
    outgoing = active_action(owner)
    nla.keep_dial(owner)
    play(owner, playback)
    if outgoing is not None and outgoing.users == 0:
        ownership.preserve(outgoing)


def is_kept(take: Any) -> bool:
    return bool(take.get(_KEPT, True))


def keep(owner: Any, take: Any, kept: bool) -> None:
    for part in cast_of(owner, take):
        part.action[_KEPT] = kept


def delete(owner: Any, take: Any) -> None:
    """Removes a take and those of its cast. Whatever showed them goes back to its source."""
    cast = cast_of(owner, take)
    doomed = [part.action for part in cast]
    for part in cast:
        if user := _user_of(*part):
            raise InputError(
                f'"{part.action.name}" is used by "{user.name}", as in an NLA strip, a constraint '
                "or Poise's Action; take it out of there first."
            )
    players = [o for o in bpy.data.objects if showing(o) in doomed or nla.layer_of(o) in doomed]
    for other in players:
        require_switchable(other)
    for other in players:
        switch(other, source_playback(other, None))
    for action in doomed:
        ownership.preserve(source_of(action).action)
        bpy.data.actions.remove(action)
    for other, _ in cast:
        forget_deleted(other)
    bpy.context.view_layer.update()


def unkept_takes(owner: Any) -> list[Any]:
    """The takes that have no star and are not the current one."""
    unkept = (t for t in _listed(owner) if not any(is_kept(a) for _, a in cast_of(owner, t)))
    return [take for take in unkept if take != current(owner)]


def spare_takes(owner: Any) -> list[Any]:
    """The unkept ones that are still Poise's to delete: neither edited nor in use anywhere."""
    return [take for take in unkept_takes(owner) if _is_idle(owner, take)]


def supersede(owner: Any, take: Any) -> None:
    """Marks a take as Auto Update's, and deletes the spare ones that it made before."""
    take[_AUTOMATIC] = True
    for earlier in unkept_takes(owner):
        if _AUTOMATIC in earlier and earlier != compared(owner) and _is_idle(owner, earlier):
            delete(owner, earlier)


def _is_idle(owner: Any, take: Any) -> bool:
    playing = set(map(showing, bpy.data.objects))
    return all(
        part.action not in playing and ownership.is_unedited(part.action) and not _user_of(*part)
        for part in cast_of(owner, take)
    )


def forget_deleted(owner: Any) -> None:
    """Tidies the list, and moves the Take button on to the newest take that is left."""
    listed = owner.get(_TAKES, {})
    for bake in [bake for bake, action in listed.items() if action is None]:
        del listed[bake]
    if _last_take(owner) is None and (left := _listed(owner)):
        _make_current(owner, left[-1])


def _make_current(owner: Any, take: Any) -> None:
    """Puts a character's figures in the panel, and its take behind the Take button."""
    report = report_of(take)
    if report and properties.is_registered() and _last_take(owner) != take:
        store_result(owner, report, source_of(take).action, take)


def _new_key() -> str:
    return uuid.uuid4().hex[:12]


def _listed(owner: Any) -> list[Any]:
    listed = [action for action in owner.get(_TAKES, {}).values() if is_take(action)]
    if owner.override_library is None:
        return listed
    # A library override loses its list when the file is saved, so its name has to do.
    named = (a for a in bpy.data.actions if (entry := _entry(a)) and entry.owner == owner.name)
    return [*(action for action in named if action not in listed), *listed]


def _last_take(owner: Any) -> Any:
    return owner.poise.result.take_action if properties.is_registered() else None


def _part_in(owner: Any, bake: str) -> Any:
    return next((a for a in _listed(owner) if (entry := _entry(a)) and entry.bake == bake), None)


def _user_of(owner: Any, take: Any) -> Any:
    """What uses a take, apart from Poise's listing and showing it on its object and duplicates."""

    def references(holder: Any) -> int:
        animation = holder.animation_data
        pointers = [
            *holder.get(_TAKES, {}).values(),
            *(holder.get(_COMPARED), holder.get(POSED_BY), _last_take(holder)),
            *nla.references(holder),
            animation.action if animation else None,
        ]
        return pointers.count(take)

    holders = (o for o in bpy.data.objects if o == owner or take in _listed(o))
    return ownership.user_of(take, {holder: references(holder) for holder in holders})


def _entry(take: Any) -> _Entry | None:
    return _parsed(take[_ENTRY]) if take is not None and _ENTRY in take else None


@lru_cache(maxsize=256)
def _parsed(text: str) -> _Entry | None:
    entry = json.loads(text)
    if entry["format"] > ENTRY_FORMAT:
        return None
    return _Entry(entry["bake"], entry["owner"], entry["report"] and from_entry(entry["report"]))
