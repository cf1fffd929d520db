"""One character's share of a shot: its ragdoll, its clip and its own settings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.controllers import kind_of
from ...physics_core.declaring import declared
from ...physics_core.errors import InputError
from ...physics_core.fitting import fit_ragdoll, hocks
from ...physics_core.fitting.humanoid import with_room_for
from ...physics_core.ragdoll_edits import edited, idle_edits
from ...physics_core.shot import ContactOverride, Shot, ShotSettings
from ..animation.evaluation_scene import Backdrop
from ..baking.action import require_keyable
from ..host.policy_cache import read_policy
from ..properties.references import find, walk_problems
from ..rigs.lost_motion import motion_notices, require_playable, require_running_drivers
from ..rigs.reader import Source, read_action
from ..scene.solids import Solids
from ..settings import Settings
from . import directions
from .directions import Member
from .followers import followers_of
from .repairing import with_repairs
from .walker_source import read_character

_LEAD_ONLY = {"frames": "range", "span": "part to simulate", "scenery": "scenery"} | {
    name: each.lead_only for name, each in declared(Settings).items() if each.lead_only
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
    output: str = "action"
    reduce_mm: float | None = None
    policy_file: str = ""
    """The name of the file that `shot.policy` came from."""
    root_motion: str = "keep"
    follower_uids: tuple[int, ...] = ()
    """The armatures that are keyed to stay with this one."""


def reseeded(job: Job, later: int) -> Job:
    """With a seed that is so much later, for each of its characters."""
    others = tuple(reseeded(other, later) for other in job.others)
    shot = replace(job.shot, seed=job.shot.seed + later, others=tuple(o.shot for o in others))
    return replace(job, shot=shot, others=others)


def as_live_allows(settings: Settings) -> Settings:
    """A live shot is a draft of its whole clip."""
    if settings.live_until is None:
        return settings
    return replace(settings, span=None, trim=False, effort="draft", settle=settings.settles)


def read_source(member: Member, solids: Solids, first: Source | None = None) -> Source:
    """What a character is to perform; for a further one, on the first's frames and scale."""
    armature, settings = member.armature, member.settings
    require_playable(armature, member.playback)
    shared = (first.metres_per_unit, first.frames) if first else ()
    source = read_character(armature, settings, *shared)
    require_running_drivers(armature, source)
    if source.held_frame is not None:
        return source
    notices = motion_notices(armature, member.playback, source, leads=first is None)
    return with_repairs(replace(source, notices=(*source.notices, *notices)), settings, solids)


def character_job(member: Member, source: Source, backdrop: Backdrop) -> Job:
    """One character's job, less what needs a pass over the frames."""
    armature, settings, playback = member.armature, member.settings, member.playback
    skeleton, clip, skin = source.skeleton, source.fitting_clip, source.skin
    clock = directions.shot_clock(settings, source)
    ragdoll, bone_map = fit_ragdoll(
        skeleton, clip, source.roles, skin=skin, mass_kg=settings.mass_kg
    )
    ragdoll, bone_map = edited(ragdoll, bone_map, skeleton, clip, skin, settings.ragdoll)
    require_keyable(armature, source, bone_map.bones)
    actions = (find(bpy.data.actions, ref) for ref in settings.get_ups)
    clips = [source.clip, *(read_action(armature, action, source) for action in actions)]
    bodies, *get_ups = map(bone_map.to_bodies, clips)
    if hocks.has_hocks(skeleton, bone_map, bone_map.to_bodies(clip)):
        ankles_m = np.array([ragdoll.bodies[i].joint_in_parent_m for i in ragdoll.pair("foot")])
        bodies, *get_ups = (hocks.with_ankles_at(bone_map, c, ankles_m) for c in (bodies, *get_ups))
        ragdoll = with_room_for(ragdoll, bodies)
    for get_up in get_ups:
        ragdoll = with_room_for(ragdoll, get_up)
    learned = kind_of(settings.controller).runs_policy
    plain: dict[str, Any] = {}
    for name, each in declared(ShotSettings).items():
        value = getattr(settings, name)
        plain[name] = clock.lasting(value) if each.unit == "s" and value else value
    shot = Shot(
        ragdoll,
        bodies,
        **plain,
        muscles=settings.muscles,
        pushes=tuple(directions.pushes(member, ragdoll, backdrop, clock)),
        hits=tuple(directions.hits(member, ragdoll, backdrop, clock)),
        down_s=directions.time_s(settings.fall_frame, clock),
        mark=directions.mark(settings, backdrop, clock, source.metres_per_unit),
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
        get_ups=tuple(get_ups),
        policy=read_policy(settings.policy) if learned else None,
        name=armature.name,
        live_s=directions.live_s(settings, clock),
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
        notices=tuple(idle_edits(ragdoll, settings.ragdoll, skeleton.names)),
        output=settings.output,
        reduce_mm=settings.reduce_mm,
        policy_file=settings.policy.name if learned and settings.policy else "",
        root_motion=settings.root_motion,
        follower_uids=tuple(each.session_uid for each in followers_of(armature, source)),
    )


def further_job(
    member: Member, lead: Settings, first: Source, backdrop: Backdrop, solids: Solids
) -> Job:
    """A further character's job, on the lead's frames and scale."""
    own, name = member.settings, member.armature.name
    floor_z = lead.floor_z if own.floor_z is None else own.floor_z
    shared = replace(own, span=lead.span, time_scale=first.time_scale, floor_z=floor_z)
    shared = as_live_allows(replace(shared, live_until=lead.live_until))
    try:
        for sentence in walk_problems(shared):
            raise InputError(sentence)
        source = read_source(Member(member.armature, shared), solids, first)
        job = character_job(Member(member.armature, shared), source, backdrop)
    except InputError as fault:
        raise InputError(str(fault) if f'"{name}"' in str(fault) else f"{name}: {fault}") from fault
    notices = [
        f"The setting for {label} is the first character's, so this one's is not used."
        for field, label in _LEAD_ONLY.items()
        if getattr(own, field) not in (getattr(Settings, field), getattr(lead, field))
    ]
    return replace(job, notices=(*job.notices, *notices))
