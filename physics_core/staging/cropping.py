"""Cuts a shot down to its span, with every time and key counted from the span's start."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ..directing import Hit, Keys
from ..errors import require
from ..maths.rotations import Array
from ..scenery import Motion
from ..shot import Push, Shot
from ..skeleton import Clip

Blow = TypeVar("Blow", Hit, Push)


def span_samples(shot: Shot) -> slice:
    rate_hz, count = shot.clip.rate_hz, len(shot.clip.times_s)
    if shot.span is None:
        return slice(0, count)
    first, last = round(shot.span.start_s * rate_hz), round(shot.span.end_s * rate_hz)
    require(
        first < min(last, count - 1),
        "The part to simulate is outside the clip; choose at least two of its frames.",
    )
    return slice(first, min(last + 1, count))


def cropped(shot: Shot) -> Shot:
    if shot.span is None:
        return shot
    samples, scenery = span_samples(shot), shot.scenery
    start_s = samples.start / shot.clip.rate_hz
    scenery = replace(
        scenery,
        colliders=tuple(replace(c, motion=_motion(c.motion, samples)) for c in scenery.colliders),
        props=tuple(
            replace(prop, motion=_motion(prop.motion, samples), release_s=prop.release_s - start_s)
            for prop in scenery.props
        ),
        fields=tuple(
            replace(f, motion=_motion(f.motion, samples), strength_n=_keys(f.strength_n, samples))
            for f in scenery.fields
        ),
    )
    others = tuple(_character(each, samples) for each in shot.others)
    alone = _character(replace(shot, others=()), samples)
    return replace(alone, others=others, scenery=scenery, span=None)


def _character(shot: Shot, samples: slice) -> Shot:
    source, keys = shot.clip, shot.keys
    clip = Clip(source.rate_hz, source.rotations[samples], source.positions_m[samples])
    start_s = samples.start / source.rate_hz
    for called, at_s in shot.disturbances_s:
        require(
            -1e-9 <= at_s - start_s < clip.duration_s,
            f"A {called} at {at_s:.2f} s is outside the part to simulate; "
            "move it, switch it off, or simulate more.",
        )
    returns = samples.stop < len(source.times_s)

    def since(time_s: float | None) -> float | None:
        return None if time_s is None else time_s - start_s

    def moved(blow: Blow) -> Blow:
        outcome = blow.outcome and replace(blow.outcome, down_s=since(blow.outcome.down_s))
        return replace(blow, start_s=max(blow.start_s - start_s, 0), outcome=outcome)

    return replace(
        shot,
        clip=clip,
        resume="path" if returns else shot.resume,  # where the source will be when it takes over
        pushes=tuple(map(moved, shot.pushes)),
        hits=tuple(map(moved, shot.hits)),
        down_s=since(shot.down_s),
        mark=shot.mark and replace(shot.mark, by_s=since(shot.mark.by_s)),
        contacts=tuple(
            replace(contact, start_s=contact.start_s - start_s, end_s=contact.end_s - start_s)
            for contact in shot.contacts
            if contact.end_s >= start_s
        ),
        keys=Keys(
            *(None if each is None else _keys(each, samples) for each in vars(keys).values())
        ),
        pins=tuple(
            replace(
                pin,
                held=_keys(pin.held, samples),
                to_object=pin.to_object and _motion(pin.to_object, samples),
            )
            for pin in shot.pins
        ),
    )


def _keys(values: Array, samples: slice) -> Array:
    return values if len(values) == 1 else values[samples]


def _motion(motion: Motion, samples: slice) -> Motion:
    return Motion(_keys(motion.rotations, samples), _keys(motion.positions_m, samples))
