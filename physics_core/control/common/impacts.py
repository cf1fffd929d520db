"""Turns the collisions that a character feels into hits, to be met as pushes are."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...ragdoll import as_vector
from ...scene.sensors import Senses, Touch
from ...shot import TICK_S, Push
from .blows import classified

_FAINTEST_M_S = 0.006
"""The least change of the whole body's speed, in one tick, that is felt."""
_ONE_HIT_S = 0.15
"""Contacts with less than this between them are one hit."""
_JUDGED_S = 0.15
"""What a hit has given in this time decides its kind."""
_FROM_THE_START_S = 0.05
"""What touches it this early was put there, and has not struck it."""
_BRUSHED_S = 0.35


Brushed = tuple[tuple[int, float], ...]
"""The bodies that something has just been in the way of, and until when each minds it."""


def brushed(before: Brushed, touches: tuple[Touch, ...], time_s: float) -> Brushed:
    now = {touch.body: time_s + _BRUSHED_S for touch in touches if touch.obstructs}
    return tuple(({body: until_s for body, until_s in before if until_s > time_s} | now).items())


def caught_bodies(senses: Senses, brushed: Brushed) -> tuple[int, ...]:
    """Those that a pin holds or an obstacle blocks."""
    return senses.pinned + tuple(body for body, _ in brushed)


def with_touches(
    hits: tuple[Push, ...], touches: tuple[Touch, ...], time_s: float, model: Model, state: State
) -> tuple[Push, ...]:
    """A prop or a character that strikes it, and does not only bear it, deals a `Blow`."""
    felt = [touch for touch in touches if touch.obstructs]
    if not felt:
        return hits
    impulse_ns = np.array([touch.impulse_ns for touch in felt]) @ [touch.normal for touch in felt]
    if np.linalg.norm(impulse_ns) < _FAINTEST_M_S * model.mass_kg:
        return hits
    hardest = max(felt, key=lambda touch: touch.impulse_ns)
    if hits and time_s - hits[-1].start_s - hits[-1].duration_s < _ONE_HIT_S:
        hits, last = hits[:-1], hits[-1]
        impulse_ns += np.array(last.force_n) * last.duration_s
        lasted_s = time_s - last.start_s
        hit = replace(last, force_n=as_vector(impulse_ns / lasted_s), duration_s=lasted_s)
    else:
        body = model.spec.names[hardest.body]
        hit = Push(max(time_s - TICK_S, 0), body, as_vector(impulse_ns / TICK_S), TICK_S)
    struck = hit.start_s > _FROM_THE_START_S and hit.duration_s < _JUDGED_S
    if hardest.loose and not hardest.supports and struck:
        hit = classified(hit, model, state)
    return (*hits, hit)
