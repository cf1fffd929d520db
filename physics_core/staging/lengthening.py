"""Carries a shot on past its clip's end. A cycle or a walk goes on, and all else stops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..capture.cycle_extension import ADDED_S, continued
from ..capture.cycles import period_samples, repeated
from ..control.common.part import Part
from ..control.legs.dimensions import Physique
from ..directing import Keys
from ..maths import rotations as rot
from ..maths.plane import flat
from ..maths.rotations import UP, Array
from ..maths.signals import smoothstep
from ..reference.trajectory import Reference, prepare_longer
from ..shot import TICK_HZ, Shot, ticks_for, ticks_in
from ..skeleton import Clip
from .cropping import cropped

_STOOD_S = 0.4
"""A clip that has both feet down for this long before its end has stopped stepping."""
_COASTING_S = 0.06
"""The time constant with which a held pose loses its last speed."""
_HALTING_S, _BRAKING_S = 0.5, 0.25
"""How long a stepping clip takes to become a stand, and the time constant of its travel."""


def padded(shot: Shot, samples: int) -> Shot:
    """The shot with so many samples. Its clips, keys and pins hold their last values."""

    def held(values: Array) -> Array:
        return values[np.minimum(np.arange(samples), len(values) - 1)]

    def keyed(values: Array | None) -> Array | None:
        return values if values is None or len(values) == 1 else held(values)

    clip, walk = shot.clip, shot.walk
    return replace(
        shot,
        clip=Clip(clip.rate_hz, held(clip.rotations), held(clip.positions_m)),
        keys=Keys(*map(keyed, vars(shot.keys).values())),
        pins=tuple(replace(pin, held=held(pin.held)) for pin in shot.pins),
        walk=walk
        and replace(walk, speed_m_s=keyed(walk.speed_m_s), heading_rad=keyed(walk.heading_rad)),
        others=tuple(padded(other, samples) for other in shot.others),
        span=shot.span and replace(shot.span, end_s=(samples - 1) / clip.rate_hz),
    )


def longer_part(part: Part, added_s: float) -> Part:
    """The part with a reference that is so much longer. A walker needs none."""
    if not part.shot.kind.plays_clip:
        return part
    shot, reference = part.shot, part.reference
    clip, halts = _onward_clip(shot.clip, part, added_s)
    longer = prepare_longer(shot, part.model, clip, reference)
    last_tick = reference.last_tick + ticks_in(added_s)
    halting = halting_ticks(reference) if halts else range(0)
    longer = replace(longer, last_tick=last_tick, halting=halting)
    return Part(shot, part.model, longer, part.character, notices=part.notices)


def halting_ticks(reference: Reference) -> range:
    return range(reference.last_tick, reference.last_tick + ticks_in(_HALTING_S) // 2)


def played_on(shot: Shot, parts: Sequence[Part], added: int) -> tuple[Shot, list[bool]]:
    """The shot with more samples, on which each clip goes on; and which halt in mid-stride."""
    count, halting = len(shot.clip.times_s), [False] * len(parts)
    longer = padded(shot, count + added)
    for each, own, part in zip(longer.characters, cropped(shot).characters, parts, strict=True):
        if each.kind.plays_clip and added:
            clip, added_s = own.clip, max(added / own.clip.rate_hz, shot.longest_settling_s)
            onward, halting[part.character] = _onward_clip(clip, part, added_s)
            onward = onward.resampled(clip.rate_hz, len(clip.times_s) + added)
            each.clip.rotations[count:] = onward.rotations[-added:]
            each.clip.positions_m[count:] = onward.positions_m[-added:]
    return longer, halting


def _onward_clip(clip: Clip, part: Part, added_s: float) -> tuple[Clip, bool]:
    """The part's clip and what follows it, on every tick; and whether it halts in mid-stride."""
    reference, size, count = part.reference, part.model.size, ticks_for(clip)
    added = ticks_in(added_s + ADDED_S)
    if (period := period_samples(clip, size)) is not None:
        return repeated(clip, period, np.arange(count + added) / TICK_HZ, TICK_HZ), False
    ticked = clip.resampled(TICK_HZ, count)
    ending = slice(max(count - ticks_in(_STOOD_S), 0), count)
    if part.model.feet and (reference.planted[ending].all() or reference.resting[ending].any()):
        return _joined(ticked, _coasting(ticked, added)), False
    stepping = continued(ticked, size, added / TICK_HZ)
    if stepping is not ticked:
        return stepping, False
    if not part.model.feet:
        return _joined(ticked, _coasting(ticked, added)), False
    return _joined(ticked, _halting(ticked, part, added)), True


def _coasting(clip: Clip, added: int) -> Clip:
    """The ticks after a clip, on which its last pose is held."""
    ticks = _run_out_ticks(_COASTING_S, added)[:, None, None]
    turn = rot.to_vector(clip.rotations[-1] @ rot.inverse(clip.rotations[-2]))
    positions_m = clip.positions_m[-1] + ticks * (clip.positions_m[-1] - clip.positions_m[-2])
    return Clip(TICK_HZ, rot.from_vector(ticks * turn) @ clip.rotations[-1], positions_m)


def _halting(clip: Clip, part: Part, added: int) -> Clip:
    """The ticks after a clip, on which it comes to a stand. A stagger will find the steps."""
    pelvis_m, held = clip.positions_m[:, 0] * (1 - UP), _coasting(clip, added)
    right = complex(flat(clip.rotations[-1, 0, :, 0])) or 1
    ground_m = part.reference.floor_m + part.reference.raised_m[part.reference.last_tick]
    stand = Physique(part.model).standing(pelvis_m[-1] + ground_m * UP, 1j * right / abs(right))
    step_m = pelvis_m[-1] - pelvis_m[-2]
    braking_m, coasting_m = (
        _run_out_ticks(s, added)[:, None] * step_m for s in (_BRAKING_S, _COASTING_S)
    )
    share = smoothstep(np.arange(1, added + 1) / ticks_in(_HALTING_S))[:, None, None]
    turn = rot.to_vector(stand.rotations[0] @ rot.inverse(held.rotations))
    on_the_spot_m = held.positions_m - coasting_m[:, None]
    positions_m = on_the_spot_m + share * (stand.positions_m[0] - on_the_spot_m)
    rotations = rot.from_vector(share * turn) @ held.rotations
    return Clip(TICK_HZ, rotations, positions_m + braking_m[:, None])


def _run_out_ticks(time_constant_s: float, added: int) -> Array:
    """On each added tick, how many ticks' worth of its last motion a slowing thing has made."""
    lasting = time_constant_s * TICK_HZ
    return lasting * -np.expm1(-np.arange(1, added + 1) / lasting)


def _joined(first: Clip, then: Clip) -> Clip:
    rotations = np.concatenate([first.rotations, then.rotations])
    return Clip(first.rate_hz, rotations, np.concatenate([first.positions_m, then.positions_m]))
