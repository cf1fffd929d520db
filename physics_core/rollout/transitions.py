"""Hands a character from one controller to the next. No handover touches the body's state.

tracker ⇄ adrift;  either → falling ⇄ slumping
walker → falling
slumping → gathering or floor work → tracker on a get-up → the controller that fell

A creature, and a character that is limp or pinned, goes straight to slumping.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..control.common.base import Controller, Ending, Setback
from ..control.common.part import Part
from ..control.common.standing import can_protect
from ..control.falls.airborne import Adrift
from ..control.falls.falling import Falling
from ..control.falls.slumping import Slumping
from ..control.rising.choosing import fitting_clip, means_to_rise
from ..control.rising.floor_work import FloorWork, lower_side
from ..control.rising.gathering import Gathering, aligned
from ..control.rising.righting import righting
from ..control.rising.standing_up import standing_up
from ..control.terrain.ground_frame import Carriage
from ..control.tracker.base import Tracker
from ..control.tracker.terrain_adaptation import terrain_under
from ..dynamics.rigid_body import State
from ..maths import signals
from ..maths.plane import flat
from ..maths.rotations import UP
from ..scene.sensors import Senses
from ..shot import Push, ticks_in
from ..staging.factories import tracker_for

_TWISTED_RAD = 0.9
"""A body that lands turned by less than this keeps to the heading that it had."""


def next_controller(
    controller: Controller, time_s: float, state: State, senses: Senses
) -> Controller:
    """The one for the coming tick, which is usually the same."""
    ending = controller.ending(time_s, state, senses)
    if ending is None:
        return controller
    successor = _SUCCESSORS[ending](controller, time_s, state, senses)
    if ending is not Ending.RISEN and successor.setback is None:
        successor.setback = controller.setback or _setback(controller, ending)
    return successor


def _setback(ended: Controller, ending: Ending) -> Setback | None:
    performer = ended.tracker if isinstance(ended, Adrift) else ended
    return Setback(performer) if ending is Ending.FELL else None


def _falling(ended: Controller, time_s: float, state: State, senses: Senses) -> Controller:
    if can_protect(ended.part, time_s) and not senses.pinned:
        return Falling(ended.part, state, time_s, _collisions(ended))
    return _slumping(ended, time_s, state, senses)


def _slumping(ended: Controller, time_s: float, state: State, senses: Senses) -> Slumping:
    protecting = can_protect(ended.part, time_s)
    return Slumping(ended.part, state, time_s, _collisions(ended), protecting=protecting)


def _collisions(ended: Controller) -> tuple[Push, ...]:
    """Those that it has felt, whose behaviours go on after a fall."""
    if isinstance(ended, Tracker):
        return ended.memory.hits
    return ended.collisions if isinstance(ended, (Falling, Slumping)) else ()


def _lying(ended: Controller, time_s: float, state: State, senses: Senses) -> Slumping:
    return Slumping(ended.part, state, time_s, protecting=False)


def _adrift(ended: Tracker, time_s: float, state: State, senses: Senses) -> Adrift:
    return Adrift(ended, time_s)


def _gathering(ended: Controller, time_s: float, state: State, senses: Senses) -> Controller:
    part, setback = ended.part.lead, ended.setback
    if setback is None or not means_to_rise(ended, time_s, state):
        return ended
    successor: Controller
    if clip := fitting_clip(part, state):
        successor = Gathering(part.getting_up(clip), state, time_s)
    elif not part.model.feet:
        clip = righting(part, state, part.cue(time_s).rising_pace)
        successor = Gathering(part.getting_up(clip), state, time_s)
    else:  # Each try rolls the other way.
        successor = FloorWork(part, state, (lower_side(part, state) + setback.tries) % 2)
    successor.setback = setback._replace(tries=setback.tries + 1)
    return successor


def _standing_up(ended: FloorWork, time_s: float, state: State, senses: Senses) -> Tracker:
    part = ended.part
    terrain = terrain_under(part.model, state, Carriage(), senses.ground)
    clip = standing_up(
        part.model, state, terrain.height_m, 1 - ended.near, part.cue(time_s).rising_pace
    )
    return tracker_for(part.getting_up(clip), terrain, time_s)


def _risen(ended: Tracker, time_s: float, state: State, senses: Senses) -> Controller:
    assert ended.setback is not None
    return ended.setback.fallen.risen(time_s, state, senses) or ended


def _rising(ended: Controller, time_s: float, state: State, senses: Senses) -> Tracker:
    terrain = terrain_under(ended.part.model, state, aligned(ended.part, state), senses.ground)
    return tracker_for(ended.part, terrain, time_s)


def _back_on_its_clip(ended: Adrift, time_s: float, state: State, senses: Senses) -> Tracker:
    part, model = ended.part, ended.part.model
    clock = _both_feet_down(part, ended.clock or 0.0)
    target = part.reference.at(clock)
    heading_rad = ended.tracker.memory.terrain.carriage.heading_rad
    turned = flat(state.rotations[0, :, 0]) * flat(target.rotations[0, :, 0]).conj()
    if abs(math.remainder(np.angle(turned) - heading_rad, math.tau)) > _TWISTED_RAD:
        heading_rad = float(np.angle(turned))
    feet_m, own_m = (
        model.origins_m(each.rotations, each.com_m)[model.paws].mean(axis=0) * (1 - UP)
        for each in (target.state, state)
    )
    carriage = Carriage.matching(feet_m, own_m, heading_rad)
    return ended.tracker.landed(
        clock, time_s, terrain_under(part.model, state, carriage, senses.ground)
    )


def _both_feet_down(part: Part, clock: float) -> float:
    """The nearest tick from which the clip stands on both feet for a while."""
    stands = signals.spans(part.reference.planted.all(axis=1))
    ticks = (min(max(clock, start), max(end - ticks_in(0.15), start)) for start, end in stands)
    near = (tick for tick in ticks if abs(tick - clock) < ticks_in(0.6))
    return min(near, key=lambda tick: abs(tick - clock), default=clock)


_SUCCESSORS: dict[Ending, Callable[[Any, float, State, Senses], Controller]] = {
    Ending.FELL: _falling,
    Ending.CANNOT_STAND: _adrift,
    Ending.LANDED: _back_on_its_clip,
    Ending.GROUNDED: _slumping,
    Ending.RESTED: _gathering,
    Ending.READY_TO_RISE: _rising,
    Ending.ON_ALL_FOURS: _standing_up,
    Ending.RISEN: _risen,
    Ending.ROLLED_AWAY: _lying,
}
