"""Turns one character's arrows, keys and pins into the core's pushes, hits, keys and pins."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...physics_core.controllers import kind_of
from ...physics_core.directing import (
    BEHAVIOURS,
    FASTEST_GET_UP,
    REGIONS,
    Hit,
    Keys,
    Mark,
    Outcome,
    Pin,
)
from ...physics_core.errors import require, require_known
from ...physics_core.maths.rotations import Array, length, unit
from ...physics_core.ragdoll import RagdollSpec, as_vector
from ...physics_core.shot import Push, Shot, lap_samples
from ..animation.evaluation_scene import Backdrop, ancestors
from ..animation.object_sampling import MATRIX, Channel, Tracks
from ..animation.playback import Playback, source_playback
from ..animation.timeline import Clock
from ..properties.key_holders import ASSIST, INTENSITY, is_keyed
from ..properties.kinds import region_property
from ..properties.references import object_of
from ..rigs.reader import Source
from ..scene.solids import Solids
from ..settings import PUSH_SPEEDS_M_S, Aimed, ArrowHit, ArrowPush, Settings

_STRENGTH, _BALANCE, _HELD = "poise_keys.strength", "poise_keys.balance", "poise_keys.held"
_GET_UP, _LEAST_LEVEL, _LANDING_S = "poise_keys.get_up", 0.05, 0.5
_REGION_STRENGTHS = tuple(region_property(_STRENGTH, region) for region in REGIONS)
_WEIGHTS = tuple(f"poise_keys.{name}" for name in BEHAVIOURS)


@dataclass(frozen=True)
class Member:
    """A character of the cast, while the scene is being read."""

    armature: Any
    settings: Settings

    @property
    def playback(self) -> Playback:
        return source_playback(self.armature, self.settings.action)

    @property
    def assist_holders(self) -> list[Any]:
        """The objects on which assist is keyed. The first counts."""
        holders = (object_of(self.settings.controls), None), (self.armature, self.playback)
        keyed = [o for o, playback in holders if o and is_keyed(o, ASSIST, playback)]
        return keyed if self.settings.use_assist_keys else []


def cue_channels(member: Member) -> list[Channel]:
    channels: list[Channel] = [(holder, ASSIST) for holder in member.assist_holders[:1]]
    if controls := object_of(member.settings.controls):
        channels += [(controls, path) for path in (_STRENGTH, _BALANCE, *_REGION_STRENGTHS)]
        channels += [(controls, path) for path in (*_WEIGHTS, _GET_UP, INTENSITY)]
    for pin in member.settings.pins:
        channels.append((object_of(pin.handle), _HELD))
        if (target := object_of(pin.target)).type != "ARMATURE":
            channels.append((target, MATRIX))
    return channels


def pushes(member: Member, ragdoll: RagdollSpec, backdrop: Backdrop, clock: Clock) -> list[Push]:
    typed = [
        replace(
            push, start_s=clock.lasting(push.start_s), duration_s=clock.lasting(push.duration_s)
        )
        for push in member.settings.pushes
    ]
    aimed = (each for each in _landing(member, clock) if isinstance(each, ArrowPush))
    return [*typed, *(_push(push, ragdoll, backdrop, clock) for push in aimed)]


def hits(member: Member, ragdoll: RagdollSpec, backdrop: Backdrop, clock: Clock) -> Iterator[Hit]:
    for typed in member.settings.hits:
        yield replace(typed, start_s=clock.lasting(typed.start_s))
    for hit in _landing(member, clock):
        if isinstance(hit, ArrowHit):
            if hit.body is not None:
                _require_body(hit.arrow.name, hit.body, ragdoll)
            direction = as_vector(_direction(hit, backdrop, clock))
            start_s, outcome = clock.at(hit.frame), _outcome(hit, clock)
            yield Hit(start_s, hit.kind, direction, hit.body, hit.strength, outcome=outcome)


def mark(settings: Settings, backdrop: Backdrop, clock: Clock, unit_m: float) -> Mark | None:
    """An object is where it is on the mark's frame, or else on the last."""
    frame, asked = settings.mark_frame, settings.mark
    if asked is None or not kind_of(settings.controller).tracks:
        return None
    by_s = time_s(frame, clock)
    if isinstance(asked, tuple):
        x, y, *degrees = asked
        return Mark((x * unit_m, y * unit_m, 0.0), next(map(math.radians, degrees), None), by_s)
    key_frame = clock.key_frames[1] if frame is None else round(clock.timeline.key_frame(frame))
    matrix = np.array(backdrop.evaluated(object_of(asked), backdrop.at(key_frame)).matrix_world)
    x, y, _ = unit(matrix[:3, 2])
    require(
        not settings.mark_facing or math.hypot(x, y) > _LEAST_LEVEL,
        f'The mark "{object_of(asked).name}" points straight up or down; lay its Z axis level, '
        "or untick Face Its Arrow.",
    )
    facing_rad = math.atan2(y, x) if settings.mark_facing else None
    return Mark(as_vector(matrix[:3, 3] * unit_m), facing_rad, by_s)


def time_s(frame: int | None, clock: Clock) -> float | None:
    return None if frame is None else clock.at(frame)


def shot_clock(settings: Settings, source: Source) -> Clock:
    """Over all the frames that the shot's keys are read on: for a live shot, those of a lap."""
    clock = source.clock
    if (until_s := time_s(settings.live_until, clock)) is None:
        return clock
    first = clock.key_frames[0]
    return clock._replace(key_frames=(first, first + lap_samples(source.clip, until_s) - 1))


def live_s(settings: Settings, clock: Clock) -> float | None:
    """A hit that is moved later still gets time to land."""
    if settings.live_until is None:
        return None
    frames = simulated_frames(settings, clock)
    landing_s = (clock.at(each.frame) for each in settings.arrows if _lands(each, frames))
    ends_s = [0.0, clock.at(settings.live_until), *(each + _LANDING_S for each in landing_s)]
    return min(max(ends_s), clock.at(frames[1]))


def simulated_frames(settings: Settings, clock: Clock) -> tuple[int, int]:
    first, last = clock.frames
    start, end = settings.span or clock.frames
    require(
        start < last and end > first,
        f"The part to simulate, {start}:{end}, is outside the clip's frames {first}:{last}; "
        "move it inside them.",
    )
    return max(start, first), min(end, last)


def with_keys(shot: Shot, member: Member, tracks: Tracks) -> Shot:
    """Its keys are None wherever they would change nothing, and its assist is their peak."""
    peak, share, strength, balance, weights, get_up = member.settings.assist, *[None] * 5
    usual, intensity = shot.intensity, None
    for holder in member.assist_holders[:1]:
        assist = tracks.values[holder, ASSIST]
        peak = float(assist.max())
        share = _unless_ones(assist / peak) if peak else None
    if controls := object_of(member.settings.controls):
        whole = tracks.values[controls, _STRENGTH]
        regions = (whole * tracks.values[controls, path] for path in _REGION_STRENGTHS)
        strength = _unless_ones(np.stack(np.broadcast_arrays(*regions), axis=1))
        balance = _unless_ones(tracks.values[controls, _BALANCE])
        keyed = (tracks.values[controls, path] for path in _WEIGHTS)
        weights = _unless_ones(np.stack(np.broadcast_arrays(*keyed), axis=1))
        get_up = _unless_ones(np.minimum(tracks.values[controls, _GET_UP], FASTEST_GET_UP))
        if member.settings.use_intensity_keys and is_keyed(controls, INTENSITY):
            usual, intensity = 1.0, _unless_ones(tracks.values[controls, INTENSITY])
    keys = Keys(strength, share, balance, weights, get_up, intensity)
    return replace(shot, assist=peak, intensity=usual, keys=keys)


def pins(
    member: Member, ragdolls: dict[Any, RagdollSpec], solids: Solids, tracks: Tracks
) -> Iterator[Pin]:
    """`ragdolls` has those of the whole cast, in its order."""
    for pin in member.settings.pins:
        name, target = pin.handle.name, object_of(pin.target)
        _require_body(name, pin.body, ragdolls[member.armature])
        to: dict[str, Any]
        if target in ragdolls:
            _require_body(name, pin.target_body, ragdolls[target])
            to = {"to_character": (list(ragdolls).index(target), pin.target_body)}
        elif prop := solids.prop_of(target):
            to = {"to_prop": list(solids.props).index(prop)}
        else:
            to = {"to_object": tracks.motion(target)}
        held = tracks.values[object_of(pin.handle), _HELD] > 0
        yield Pin(name, pin.body, held, snap=pin.snap, elastic=pin.elastic, **to)


def cue_notices(
    member: Member, cast: Sequence[Any], solids: Solids, frames: tuple[int, int]
) -> Iterator[str]:
    """`frames` are those that are simulated."""
    for each in member.settings.arrows:
        if not _lands(each, frames):
            yield (
                f'The {each.called} "{each.arrow.name}" starts on frame {each.frame}, outside the '
                f"simulated frames {frames[0]}:{frames[1]}."
            )
    if len(holders := member.assist_holders) > 1:
        yield f'Assist is keyed twice, and the keys on "{holders[0].name}" are the ones used.'
    for pin in member.settings.pins:
        target = object_of(pin.target)
        if pin.snap and (prop := solids.prop_of(target)) not in (None, target):
            yield (
                f'The pin "{pin.handle.name}" snaps to the middle of "{prop.name}", and not to '
                f'"{target.name}"; turn Snap off to hold it where the source has it.'
            )
        carrier = next((parent for parent in ancestors(target) if parent in cast), None)
        if carrier and not solids.prop_of(target):
            yield (
                f'The target "{target.name}" of the pin "{pin.handle.name}" follows the source '
                f'of "{carrier.name}", and not its simulated body.'
            )


def _lands(aimed: Aimed, frames: tuple[int, int]) -> bool:
    return frames[0] <= aimed.frame < frames[1]


def _landing(member: Member, clock: Clock) -> list[Aimed]:
    frames = simulated_frames(member.settings, clock)
    return [each for each in member.settings.arrows if _lands(each, frames)]


def _direction(aimed: Aimed, backdrop: Backdrop, clock: Clock) -> Array:
    graph = backdrop.at(round(clock.timeline.key_frame(aimed.frame)))
    arrow = backdrop.evaluated(object_of(aimed.arrow), graph)
    direction = np.array(arrow.matrix_world)[:3, 2]
    require(
        bool(length(direction) > 1e-9),
        f'The {aimed.called} arrow "{aimed.arrow.name}" has no direction on frame {aimed.frame}; '
        "give it a size.",
    )
    return unit(direction)


def _push(push: ArrowPush, ragdoll: RagdollSpec, backdrop: Backdrop, clock: Clock) -> Push:
    _require_body(push.arrow.name, push.body, ragdoll)
    direction = _direction(push, backdrop, clock)
    if isinstance(push.strength, str):
        require_known("strength of push", push.strength, tuple(PUSH_SPEEDS_M_S))
        impulse_ns = PUSH_SPEEDS_M_S[push.strength] * ragdoll.mass_kg
    else:
        impulse_ns = push.strength
    duration_s = clock.lasting(push.duration_s)
    force_n = as_vector(direction * impulse_ns / duration_s)
    return Push(clock.at(push.frame), push.body, force_n, duration_s, outcome=_outcome(push, clock))


def _outcome(aimed: Aimed, clock: Clock) -> Outcome | None:
    own = aimed.outcome
    return None if own is None else Outcome(own.kind, own.way, time_s(own.frame, clock))


def _require_body(name: str, body: str, ragdoll: RagdollSpec) -> None:
    require(
        body in ragdoll.names,
        f'"{name}" is set to {body}, which that rig lacks; choose another body part.',
    )


def _unless_ones(values: Array) -> Array | None:
    return None if (values == 1).all() else values
