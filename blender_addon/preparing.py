"""Reads the scene into a shot."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import bpy

from ..physics_core.capture.calibration_pose import lead_in_samples
from ..physics_core.directing import Span
from ..physics_core.errors import InputError, require
from ..physics_core.scenery import Scenery
from .animation.evaluation_scene import ancestors, backdrop_of
from .animation.object_sampling import Tracks, follow
from .animation.playback import source_playback
from .animation.timeline import Clock
from .pipeline import directions
from .pipeline.character import Job, as_live_allows, character_job, further_job, read_source
from .pipeline.directions import Member, simulated_frames
from .pipeline.walk import walk_channels, walk_objects, with_pace, with_route
from .properties.key_holders import adopt_assist_keys
from .properties.references import find, object_of, problems
from .properties.to_settings import settings_of
from .retargeting import adopt_saved_motion
from .rigs.reader import require_rig
from .scene import forces
from .scene.cast import cast_of
from .scene.gravity import scene_gravity
from .scene.scenery import SceneryReader
from .scene.solids import Solids, sort_solids, with_unlisted
from .settings import Settings
from .takes.library import co_stars, takes_of
from .takes.upkeep import catch_up

SettingsFor = Callable[[Any], Settings]
_LIVE_DRAFT = (
    "A live take is a draft of the whole clip, so Trim, Simulate Only Part and final effort are "
    "not used; to use them, untick As Played Live under Scene > Time."
)
_TRIMMED_S = 1.5
"""Long enough for the lightest reaction, and for a walk to show its stride."""


def prepare_saved(armature: Any, settings_for: SettingsFor = settings_of) -> Job:
    """The job that Simulate runs, which is the same for every member of a cast.

    It changes the scene only by retargeting a chosen motion, and by moving assist keys that were
    put into a take to the controls.
    """
    require_rig(armature)
    cast = cast_of(armature)
    notices: list[str] = []
    for member in cast:
        adopt_assist_keys(member, takes_of(member))
        notices += adopt_saved_motion(member)
    job = prepare(cast[0], settings_for(cast[0]), settings_for)
    return replace(job, notices=(*notices, *job.notices))


def prepare(armature: Any, settings: Settings, settings_for: SettingsFor = settings_of) -> Job:
    """Reads the armature, and whatever the settings join to it, into a shot. Changes no motion."""
    started = time.perf_counter()
    catch_up(bpy.context.scene.objects)
    asked, settings = settings, as_live_allows(settings)
    members = _members(Member(armature, settings), settings_for)
    cast = [member.armature for member in members]
    things = _solids(members)
    _require_independent(cast, things)
    acting = forces.acting_fields(settings)
    channels = forces.field_channels(acting) + [
        c for m in members for c in directions.cue_channels(m)
    ]
    channels += [channel for m in members for channel in walk_channels(m).values()]
    # Whatever was simulated with these last time goes back to its source in this bake.
    simulated = [*cast, *things.props]
    sources = {o: source_playback(o, None) for o in (*simulated, *co_stars(simulated))}
    sources |= {member.armature: member.playback for member in members}

    with backdrop_of([*_guides(members), *(o for o, _ in channels)], sources) as backdrop:
        source = read_source(members[0], things)
        clock = directions.shot_clock(settings, source)
        jobs = [character_job(members[0], source, backdrop)]
        jobs += [further_job(member, settings, source, backdrop, things) for member in members[1:]]
        if settings.frames is None and (start := _after_t_poses(jobs)):
            later = replace(
                settings, frames=(start, source.clock.frames[1]), settle=settings.settles
            )
            job = prepare(armature, later, settings_for)
            notice = f"A character starts with a T-pose, so the take starts on frame {start}."
            return replace(job, notices=(notice, *job.notices))
        if settings.trim and (end := _end_of_reactions(jobs)) < clock.frames[1]:
            sooner = replace(settings, frames=(clock.frames[0], end))
            job = prepare(armature, sooner, settings_for)
            return replace(job, source=replace(job.source, notices=source.notices))
        jobs = [with_route(*pair, backdrop) for pair in zip(members, jobs, strict=True)]
        tracks = Tracks(follow(backdrop, set(channels), clock.key_frames), source.metres_per_unit)

    first, *others = _directed(members, jobs, things, tracks, simulated_frames(settings, clock))
    shot = replace(
        first.shot,
        others=tuple(other.shot for other in others),
        scenery=Scenery(fields=tuple(forces.fields(acting, tracks)), floor=settings.endless_floor),
        span=_span(settings, clock),
        settle=settings.settles,
        live_s=max((j.shot.live_s for j in jobs if j.shot.live_s is not None), default=None),
    )
    if settings.use_scene_gravity:
        shot = replace(shot, gravity_m_s2=scene_gravity(source.frames[0]))
        require(
            shot.gravity_m_s2[2] <= 0 or not any(each.kind.balances for each in shot.characters),
            "The scene's gravity points up, so nobody can stand; point it down, or turn off "
            "Scene > Scenery > Scene Gravity.",
        )
    shot, notices = SceneryReader(things, sources, clock, source.metres_per_unit).dressed(shot)
    is_overruled = (asked.span, asked.trim, asked.effort) != (None, False, "draft")
    notices += [_LIVE_DRAFT] * (is_overruled and shot.live_s is not None)
    return replace(
        first,
        shot=shot,
        read_s=time.perf_counter() - started,
        others=tuple(others),
        prop_uids=tuple(prop.session_uid for prop in things.props),
        notices=(*first.notices, *notices, *forces.force_notices(settings)),
    )


def _after_t_poses(jobs: Sequence[Job]) -> int | None:
    """The frame by which the further characters have left theirs. The lead's is already cut."""
    acted = (job.source for job in jobs[1:] if job.source.held_frame is None)
    skipped = max((lead_in_samples(each.clip, each.roles) for each in acted), default=0)
    clock = jobs[0].source.clock
    return clock.frame(skipped / clock.rate_hz) if skipped else None


def _end_of_reactions(jobs: Sequence[Job]) -> int:
    """The last frame that a trimmed take needs of its clip. From there it settles."""
    shots, clock = [job.shot for job in jobs], jobs[0].source.clock
    starts_s = [start_s for shot in shots for _, start_s in shot.disturbances_s]
    require(bool(starts_s), "There is no reaction to trim to; add a hit, or turn off Trim.")
    return clock.frame(max(starts_s) + _TRIMMED_S)


def _solids(members: Sequence[Member]) -> Solids:
    settings, cast = members[0].settings, [member.armature for member in members]
    collection = find(bpy.data.collections, settings.scenery)
    listed = sort_solids(collection, cast)
    if not settings.auto_scenery:
        return listed
    # A pin that snaps draws the hand into the middle of its target.
    grips = [object_of(pin.target) for m in members for pin in m.settings.pins if pin.snap]
    return with_unlisted(listed, collection, cast, [*_guides(members), *grips])


def _guides(members: Sequence[Member]) -> list[Any]:
    """The objects that only point the way."""
    arrows = [object_of(each.arrow) for member in members for each in member.settings.arrows]
    marks = (m.settings.mark for m in members if not isinstance(m.settings.mark, tuple))
    arrows += filter(None, map(object_of, marks))
    return arrows + [guide for member in members for guide in walk_objects(member)]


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


def _require_independent(cast: Sequence[Any], things: Solids) -> None:
    for armature in cast:
        for parent in ancestors(armature):
            require(
                parent not in cast and parent not in things.props,
                f'"{armature.name}" is parented to "{parent.name}", which is simulated too; '
                "clear its parent and use a pin.",
            )


def _directed(
    members: Sequence[Member],
    jobs: Sequence[Job],
    things: Solids,
    tracks: Tracks,
    simulated: tuple[int, int],
) -> Iterator[Job]:
    """The jobs with their keys, pins and pace."""
    ragdolls = {m.armature: job.shot.ragdoll for m, job in zip(members, jobs, strict=True)}
    for member, job in zip(members, jobs, strict=True):
        pins = tuple(directions.pins(member, ragdolls, things, tracks))
        job = with_pace(member, job, tracks)
        yield replace(
            job,
            shot=replace(directions.with_keys(job.shot, member, tracks), pins=pins),
            notices=(
                *job.notices,
                *directions.cue_notices(member, list(ragdolls), things, simulated),
            ),
        )


def _span(settings: Settings, clock: Clock) -> Span | None:
    if settings.span is None:
        return None
    start, end = simulated_frames(settings, clock)
    return Span(clock.at(start), clock.at(end), clock.lasting(settings.blend_s))
