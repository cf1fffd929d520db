"""Turns the ticks of a run into a take on the source's samples."""

from __future__ import annotations

from array import array
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from ..control.common.base import Phase
from ..control.common.part import Part
from ..control.rising.choosing import hindrance
from ..diagnosis.pose_error import pose_error_m
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..ragdoll import as_vector
from ..rollout.loop import stacked
from ..scenery import Motion
from ..shot import GRAVITY_M_S2, TICK_HZ, TICK_S, AssistUse, Push, Take, Trace
from ..skeleton import Clip
from ..staging.endless_floor import own_floor_m
from ..staging.stage import Actor, Stage
from .branching import Branch
from .hazards import hazards
from .parting import overlap_notices
from .toe_clearance import toe_lifts_rad

_WINDING_DOWN_S = 0.15
"""After a fall, the bones that are not simulated stop with this time constant."""


def take_of(stage: Stage, branches: list[Branch]) -> Take:
    first, *others = (_take(stage, part, branches) for part in stage.parts)
    return replace(first, others=tuple(others), props=_props(stage, branches))


def _take(stage: Stage, part: Part, branches: list[Branch]) -> Take:
    shot, reference, who = stage.shot.characters[part.character], part.reference, part.character
    actors = [moment.actors[who] for moment in branches[-1].moments]
    fell_at_s, in_place = actors[-1].fell_at_s, stage.treadmills[who].in_place
    offsets_m = stage.offsets_m(who, shot.clip.times_s, fell_at_s)

    def ticked(branch: Branch) -> Clip:
        states = stacked([moment.actors[who] for moment in branch.moments])
        return Clip(TICK_HZ, states.rotations, part.model.origins_m(states.rotations, states.com_m))

    clip = _sampled(shot.clip, branches, list(map(ticked, branches)))
    ticks = np.minimum(np.round(shot.clip.times_s * TICK_HZ).astype(int), len(actors) - 1)
    toes_rad = None
    if part.model.feet:
        hinges_rad = np.array([actors[tick].state.toes[:, 0] for tick in ticks])
        toes_rad = toe_lifts_rad(part.model, clip, hinges_rad, stage.setting)
    clip = replace(clip, positions_m=clip.positions_m + offsets_m[:, None])
    force, torque = rot.length(np.array([actor.assist for actor in actors[1:]])).T
    force = force / (part.model.mass_kg * GRAVITY_M_S2)
    falls_s = _beginnings_s(actors, Phase.FALLING) if shot.kind.balances else ()
    falls_s = falls_s or (() if fell_at_s is None else (fell_at_s,))
    steps_s, hits_s = _steps_and_hits_s(actors)
    readings = branches[-1].readings[who]
    walks = not shot.kind.plays_clip
    planted = np.array([each.controller.planted for each in actors]) if walks else reference.planted
    return Take(
        clip=clip,
        assist=AssistUse(*map(float, (force.mean(), force.max(), torque.mean(), torque.max()))),
        pose_error_m=pose_error_m(shot, clip),
        fell_at_s=fell_at_s,
        recovery_steps_s=steps_s,
        floor_m=own_floor_m(part) if shot.floor_m is None else shot.floor_m,
        planted=planted[ticks],
        travel_m_s=as_vector(reference.travel_m_s),
        cpu_s=0.0,
        in_place=in_place,
        source_times_s=None if walks else _source_times_s(actors, shot.clip, part),
        falls_s=falls_s,
        get_ups_s=_beginnings_s(actors, Phase.GATHERING),
        hits_s=tuple(sorted(hits_s | {each.start_s for each in shot.disturbances})),
        forces=tuple(
            Push(each.start_s, each.body, each.force_n, each.duration_s)
            for each in branches[-1].pushes[who]
        ),
        liberties=tuple(liberty for each in readings for liberty in each.liberties),
        toes_rad=toes_rad,
        furniture=stage.furniture[who],
        hazards=tuple(hazards(stage, part, actors, falls_s)),
        trace=_trace([actors[tick] for tick in ticks], offsets_m),
        notices=(
            *part.notices,
            *(each.shortfall for each in readings if each.shortfall),
            *overlap_notices(stage, branches[0].moments[0], who),
            *filter(None, [hindrance(actors[-1].controller, shot.clip.duration_s)]),
        ),
    )


def _sampled(source: Clip, branches: list[Branch], ticked: list[Clip]) -> Clip:
    """Each branch's own ticks, from its start until the next one's."""
    clips = [each.resampled(source.rate_hz, len(source.times_s)) for each in ticked]
    rotations, positions_m = clips[0].rotations, clips[0].positions_m
    for branch, clip in zip(branches[1:], clips[1:], strict=True):
        after = source.times_s > branch.start_s + 1e-9
        rotations[after], positions_m[after] = clip.rotations[after], clip.positions_m[after]
    return Clip(source.rate_hz, rotations, positions_m)


def _props(stage: Stage, branches: list[Branch]) -> tuple[Motion, ...]:
    if not (solids := stage.setting.solids):
        return ()
    ticked = []
    for branch in branches:
        rows = np.array([moment.props for moment in branch.moments])
        rotations = rot.from_quaternion(rows[..., 3:7])
        centres_m = rot.rotate(rotations, np.array([solid.centre_m for solid in solids]))
        ticked.append(Clip(TICK_HZ, rotations, rows[..., :3] - centres_m + stage.setting.origin_m))
    clip = _sampled(stage.shot.clip, branches, ticked)
    for index, solid in enumerate(solids):
        keyed = np.flatnonzero(clip.times_s <= solid.release_s + 1e-9)
        own = np.minimum(keyed, len(solid.prop.motion.positions_m) - 1)
        clip.rotations[keyed, index] = solid.prop.motion.rotations[own]
        clip.positions_m[keyed, index] = solid.prop.motion.positions_m[own]
    return tuple(map(Motion, clip.rotations.swapaxes(0, 1), clip.positions_m.swapaxes(0, 1)))


def _beginnings_s(actors: list[Actor], phase: Phase) -> tuple[float, ...]:
    """When the character entered this phase. To lie down again from gathering is no new fall."""
    phases = pairwise(actor.controller.phase for actor in actors)
    return tuple(
        tick * TICK_S
        for tick, (before, now) in enumerate(phases, 1)
        if now is phase and before not in (phase, Phase.GATHERING)
    )


def _steps_and_hits_s(actors: list[Actor]) -> tuple[tuple[float, ...], set[float]]:
    steps_s: list[float] = []
    hits_s: set[float] = set()
    for _, run in groupby((actor.controller for actor in actors), type):
        *_, last = run
        steps_s += last.events.recovery_steps_s
        hits_s.update(last.events.hits_s)
    return tuple(steps_s), hits_s


def _source_times_s(actors: list[Actor], source: Clip, part: Part) -> Array | None:
    controllers = [actor.controller for actor in actors]
    shaken = any(controller.is_disturbed for controller in controllers)
    retimed = part.reference.source_ticks
    if not shaken and not actors[-1].fallen and retimed is None:
        return None
    clocks, pace = [0.0], 1.0
    for tick, (actor, controller) in enumerate(zip(actors[1:], controllers[1:], strict=True), 1):
        if actor.fallen and (controller.setback or not part.shot.kind.balances):
            pace *= 1 - TICK_S / _WINDING_DOWN_S
            clocks.append(clocks[-1] + pace)
        elif controller.is_disturbed is False or controller.clock is None:
            clocks.append(tick)  # as in a take with no hit, to which this part must be equal
        else:
            pace = 1.0
            clocks.append(clocks[-1] + 1 + 0.2 * (controller.clock - clocks[-1] - 1))
    ticks = np.interp(source.times_s * TICK_HZ, np.arange(len(clocks)), clocks)
    if retimed is not None:
        ticks = np.interp(ticks, np.arange(len(retimed)), retimed)
    return np.minimum(ticks * TICK_S, source.duration_s)


def _trace(actors: list[Actor], offsets_m: Array) -> Trace:
    values = array("d")
    for sample, actor in enumerate(actors):
        # A tick may have several steps, each of which felt the same contacts.
        places = {tuple(round(x * 50) for x in touch.point_m): touch for touch in actor.touches}
        for touch in places.values():
            values.extend((sample, *touch.point_m, touch.supports))
    table = np.frombuffer(values).reshape(-1, 5)
    samples = table[:, 0].astype(int)
    return Trace(
        com_m=np.array([actor.state.com_m for actor in actors]) + offsets_m,
        assist_n=np.array([actor.assist[0] for actor in actors]),
        contacts_m=table[:, 1:4] + offsets_m[samples],
        contact_samples=samples,
        supporting=table[:, 4] > 0,
    )
