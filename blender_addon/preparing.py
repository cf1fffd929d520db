"""Reads the scene into a shot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..physics_core.bone_map import BoneMap
from ..physics_core.directing import Span
from ..physics_core.errors import InputError, require
from ..physics_core.fitting import fit_ragdoll, with_room_for
from ..physics_core.lead_in import lead_in_samples
from ..physics_core.scenery import Scenery, require_triangles
from ..physics_core.shot import ContactOverride, Shot
from . import cues, forces, solids
from .backdrop import Backdrop, ancestors, backdrop_of
from .baking import require_unconstrained
from .cast import cast_of
from .cues import Member
from .keying import adopt_assist_keys
from .meshes import count_triangles, read_meshes
from .playback import source_playback
from .properties import settings_of
from .reading import Source, read_action, read_rig, require_rig
from .settings import Settings
from .takes import co_stars, takes_of
from .targets import find, object_of, problems
from .tracks import Clock, Tracks, follow

SettingsFor = Callable[[Any], Settings]
_LEAD_ONLY = {
    "frames": "range",
    "leg_m": "size",
    "span": "part to simulate",
    "time_scale": "time scale",
    "scenery": "scenery",
    "endless_floor": "floor",
    "use_scene_gravity": "gravity",
    "use_fields": "force fields",
}


@dataclass(frozen=True)
class Job:
    """A shot, and the way back into the scene. Undo frees Blender's data, so none is held."""

    shot: Shot
    source: Source
    bone_map: BoneMap
    armature_uid: int
    action_uid: int | None
    slot: str
    use_nla: bool
    read_s: float
    others: tuple[Job, ...] = ()
    """One for each of `shot.others`."""
    prop_uids: tuple[int, ...] = ()
    """The object of each of `shot.scenery.props`."""
    notices: tuple[str, ...] = ()
    """About the scene and the settings. Those about the rig are in `source`."""


def prepare_saved(armature: Any, settings_for: SettingsFor = settings_of) -> Job:
    """The job that Simulate runs, which is the same for every member of a cast.

    Its one change to the scene is to move assist keys that were put into a take to the controls.
    """
    require_rig(armature)
    cast = cast_of(armature)
    for member in cast:
        adopt_assist_keys(member, takes_of(member))
    return prepare(cast[0], settings_for(cast[0]), settings_for)


def prepare(armature: Any, settings: Settings, settings_for: SettingsFor = settings_of) -> Job:
    """Reads the armature, and whatever the settings join to it, into a shot. Changes nothing."""
    started = time.perf_counter()
    members = _members(Member(armature, settings), settings_for)
    cast = [member.armature for member in members]
    things = solids.sort_solids(find(bpy.data.collections, settings.scenery), cast)
    _require_independent(cast, things)
    acting = forces.acting_fields(settings)
    channels = forces.field_channels(acting) + [c for m in members for c in cues.cue_channels(m)]
    arrows = [object_of(push.arrow) for member in members for push in member.settings.arrows]
    # Whatever was simulated with these last time goes back to its source in this bake.
    simulated = [*cast, *things.props]
    sources = {o: source_playback(o, None) for o in (*simulated, *co_stars(simulated))}
    sources |= {member.armature: member.playback for member in members}

    with backdrop_of([*things.objects, *arrows, *(o for o, _ in channels)], sources) as backdrop:
        shaped = set(things.objects)
        require_triangles(count_triangles(backdrop, shaped, bpy.context.scene.frame_current))
        source = read_rig(armature, settings)
        clock = Clock(source.frames, source.clip.rate_hz, settings.time_scale)
        jobs = [_character(members[0], source, backdrop, clock)]
        jobs += [_follower(member, settings, source, backdrop, clock) for member in members[1:]]
        meshes = read_meshes(backdrop, shaped, clock.frames[0])
        probes = solids.probe_meshes(backdrop, things, clock.frames)
        channels += solids.solid_channels(things, meshes)
        tracks = Tracks(follow(backdrop, set(channels), clock.frames), source.metres_per_unit)

    first, *others = _directed(members, jobs, things, tracks, _simulated(settings, clock))
    scenery = Scenery(
        tuple(solids.colliders(things, meshes, tracks)),
        tuple(solids.props(things, meshes, tracks, clock)),
        tuple(forces.fields(acting, tracks)),
        settings.endless_floor,
    )
    shot = replace(
        first.shot,
        others=tuple(other.shot for other in others),
        scenery=scenery,
        span=_span(settings, clock),
    )
    if settings.use_scene_gravity:
        shot = replace(shot, gravity_m_s2=forces.scene_gravity(clock.frames[0]))
    return replace(
        first,
        shot=shot,
        read_s=time.perf_counter() - started,
        others=tuple(others),
        prop_uids=tuple(prop.session_uid for prop in things.props),
        notices=(
            *first.notices,
            *solids.solid_notices(things, meshes, probes, tracks),
            *forces.force_notices(settings, clock.frames[0]),
        ),
    )


def _members(lead: Member, settings_for: SettingsFor) -> list[Member]:
    """The lead and all whom it lists or is pinned to, each with sound targets."""
    require_rig(lead.armature)
    members = [lead]
    for member in members:  # It grows meanwhile.
        settings = member.settings
        for sentence in problems(member.armature, settings, leads=member is lead):
            raise InputError(sentence)
        for joined in map(object_of, (*settings.others, *(pin.target for pin in settings.pins))):
            if joined.type == "ARMATURE" and all(joined != m.armature for m in members):
                members.append(Member(joined, settings_for(joined)))
    return members


def _require_independent(cast: Sequence[Any], things: solids.Solids) -> None:
    for armature in cast:
        for parent in ancestors(armature):
            require(
                parent not in cast and parent not in things.props,
                f'"{armature.name}" is parented to "{parent.name}", which is simulated too; '
                "clear its parent and use a pin.",
            )


def _character(member: Member, source: Source, backdrop: Backdrop, clock: Clock) -> Job:
    """One character's job, less what needs a pass over the frames."""
    armature, settings, playback = member.armature, member.settings, member.playback
    ragdoll, bone_map = fit_ragdoll(
        source.skeleton, source.clip, source.roles, skin=source.skin, mass_kg=settings.mass_kg
    )
    require_unconstrained(armature, (source.skeleton.names[bone] for bone in bone_map.bones))
    actions = (find(bpy.data.actions, ref) for ref in settings.get_ups)
    get_ups = tuple(bone_map.to_bodies(read_action(armature, a, source)) for a in actions)
    for get_up in get_ups:
        ragdoll = with_room_for(ragdoll, get_up)
    shot = Shot(
        ragdoll,
        bone_map.to_bodies(source.clip),
        controller=settings.controller,
        muscles=settings.muscles,
        assist=settings.assist,
        pushes=tuple(cues.pushes(member, ragdoll, backdrop, clock)),
        effort=settings.effort,
        seed=settings.seed,
        resume=settings.resume,
        floor_m=None if settings.floor_z is None else settings.floor_z * source.metres_per_unit,
        contacts=tuple(
            # A frame lasts half a frame either side, so no rounding can drop an end.
            ContactOverride(
                span.foot,
                clock.at(span.frame_start - 0.5),
                clock.at(span.frame_end + 0.5),
                span.planted,
            )
            for span in settings.contacts
        ),
        animated=settings.animated,
        fall=settings.fall,
        get_ups=get_ups,
        lie_s=clock.lasting(settings.lie_s),
        loop=settings.loop,
        in_place=settings.in_place,
    )
    return Job(
        shot,
        source,
        bone_map,
        armature_uid=armature.session_uid,
        action_uid=playback.action.session_uid if playback.action else None,
        slot=playback.slot,
        use_nla=playback.use_nla,
        read_s=0.0,
    )


def _follower(
    member: Member, lead: Settings, first: Source, backdrop: Backdrop, clock: Clock
) -> Job:
    """A further character's job, on the lead's frames and scale."""
    own, name = member.settings, member.armature.name
    floor_z = lead.floor_z if own.floor_z is None else own.floor_z
    shared = replace(own, frames=clock.frames, time_scale=lead.time_scale, floor_z=floor_z)
    try:
        source = read_rig(member.armature, shared, first.metres_per_unit)
        job = _character(Member(member.armature, shared), source, backdrop, clock)
    except InputError as fault:
        raise InputError(str(fault) if f'"{name}"' in str(fault) else f"{name}: {fault}") from fault
    notices = [
        f"The setting for {label} is the first character's, so this one's is not used."
        for field, label in _LEAD_ONLY.items()
        if getattr(own, field) not in (getattr(Settings, field), getattr(lead, field))
    ]
    if skipped := lead_in_samples(source.clip, source.roles):
        notices.append(
            "The clip starts with a T-pose; to leave it out, start the first character's range "
            f"on frame {clock.frames[0] + skipped}."
        )
    return replace(job, notices=tuple(notices))


def _directed(
    members: Sequence[Member],
    jobs: Sequence[Job],
    things: solids.Solids,
    tracks: Tracks,
    simulated: tuple[int, int],
) -> Iterator[Job]:
    """The jobs with their keys and pins."""
    ragdolls = {m.armature: job.shot.ragdoll for m, job in zip(members, jobs, strict=True)}
    for member, job in zip(members, jobs, strict=True):
        assist, keys = cues.assist_and_keys(member, tracks)
        pins = tuple(cues.pins(member, ragdolls, things, tracks))
        yield replace(
            job,
            shot=replace(job.shot, assist=assist, keys=keys, pins=pins),
            notices=(*job.notices, *cues.cue_notices(member, list(ragdolls), things, simulated)),
        )


def _simulated(settings: Settings, clock: Clock) -> tuple[int, int]:
    first, last = clock.frames
    start, end = settings.span or clock.frames
    require(
        start < last and end > first,
        f"The part to simulate, {start}:{end}, is outside the clip's frames {first}:{last}; "
        "move it inside them.",
    )
    return max(start, first), min(end, last)


def _span(settings: Settings, clock: Clock) -> Span | None:
    if settings.span is None:
        return None
    start, end = _simulated(settings, clock)
    return Span(clock.at(start), clock.at(end), clock.lasting(settings.blend_s))
