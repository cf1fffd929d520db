"""Hands a character from one controller to the next. No handover touches the body's state.

tracker ⇄ adrift;  either → falling → gathering → tracker (on a get-up)
walker → falling
"""

from __future__ import annotations

import math

import numpy as np

from ..control.common.base import Carried, Controller
from ..control.common.part import Part
from ..control.falls.airborne import Adrift
from ..control.falls.falling import Falling
from ..control.falls.get_up_start import Gathering, aligned, fitting_get_up, likeness
from ..control.simbicon.controller import Walker
from ..control.terrain.ground_frame import Carriage
from ..control.tracker.base import Tracker
from ..dynamics.rigid_body import State
from ..maths import signals
from ..maths.plane import flat
from ..maths.rotations import UP
from ..scene.sensors import Senses, level_floor
from ..shot import ticks_in
from ..staging.initial_state import terrain_under
from .factories import tracker_for

_FALLEN_BELOW_M = 0.27
"""A centre of mass this far under the clip's has fallen."""
_FALLEN_TILT_RAD = 1.1
_STANDING_TILT_RAD = 0.6
_LEAST_TO_STAND, _ENOUGH_TO_STAND = 0.15, 0.3
"""Of the legs' strength."""
_LIFTED_S = 0.1
_LANDING_CROUCH_M = 0.25
_HIGHEST_LANDING_M = 3.5
"""Of the centre of mass over the ground. From higher, it does not try to land on its feet."""
_LYING_AS_ASKED = 0.6


def next_controller(
    controller: Controller, time_s: float, state: State, senses: Senses
) -> Controller:
    """The one for the coming tick, which is usually the same."""
    part = controller.part
    if isinstance(controller, Walker):
        down = controller.has_fallen(state) or part.cue(time_s).legs < _LEAST_TO_STAND
        return _falling(part, state, time_s) if down else controller
    if not part.shot.kind.tracks or isinstance(controller, Carried):
        return controller
    legs = part.cue(time_s).legs
    if isinstance(controller, Tracker):
        memory = controller.memory
        lifted = senses.pinned and memory.aloft_s > _LIFTED_S
        if legs < _LEAST_TO_STAND or lifted or (memory.terrain.missing and memory.aloft_s > 0):
            return Adrift(controller, time_s)
        height_m = state.com_m.item(2) - memory.terrain.height_m
        if memory.is_landing(time_s):
            height_m += _LANDING_CROUCH_M * part.model.size
        if controller.is_overwhelmed(state) or is_down(part, controller.clock, state, height_m):
            return _falling(part, state, time_s)
    elif isinstance(controller, Adrift):
        return _after_adrift(controller, time_s, state, senses)
    elif isinstance(controller, Falling):
        rested = controller.still_s > max(part.shot.lie_s, 0.1) and legs >= _ENOUGH_TO_STAND
        if rested and (get_up := fitting_get_up(part, state)):
            return Gathering(get_up, state, time_s)
    elif isinstance(controller, Gathering) and time_s >= controller.done_s:
        if likeness(part, state, part.get_up or 0) < _LYING_AS_ASKED:
            return Falling(part, state, time_s, protecting=False)
        terrain = terrain_under(part, state, aligned(part, state), senses.ground)
        return tracker_for(part, terrain, time_s)
    return controller


def is_down(part: Part, clock: float, state: State, height_m: float) -> bool:
    """Whether a body, with its centre of mass this high over the ground, has left its clip."""
    tick = min(int(clock), part.reference.ticks - 1)
    low = part.reference.com.item(tick, 0, 2) - height_m > _FALLEN_BELOW_M * part.model.size
    return bool(low or _tilt_rad(part, tick, state) > _FALLEN_TILT_RAD)


def _after_adrift(adrift: Adrift, time_s: float, state: State, senses: Senses) -> Controller:
    part, model, clock = adrift.part, adrift.part.model, adrift.clock or 0.0
    standing_on = [touch for touch in senses.touches if touch.supports]
    tilt_rad, strong = _tilt_rad(part, int(clock), state), part.cue(time_s).legs >= _ENOUGH_TO_STAND
    if not standing_on:
        dropping = not senses.pinned and state.com_m_s[2] < 0
        below = (senses.ground or level_floor)(state.com_m[None], _HIGHEST_LANDING_M * model.size)
        hopeless = tilt_rad > _FALLEN_TILT_RAD or below.heights_m[0] == -np.inf
        return _falling(part, state, time_s) if dropping and hopeless else adrift
    height_m = state.com_m[2] - min(touch.point_m[2] for touch in standing_on)
    on_feet = all(touch.body in model.paws for touch in standing_on)
    if not on_feet or is_down(part, clock, state, height_m):
        held_up = senses.pinned and tilt_rad < _FALLEN_TILT_RAD
        return adrift if held_up else _falling(part, state, time_s)
    if not strong or tilt_rad > _STANDING_TILT_RAD or time_s - adrift.since_s < _LIFTED_S:
        return adrift
    clock = _both_feet_down(part, clock)
    target = part.reference.at(clock)
    turned = flat(state.rotations[0, :, 0]) * flat(target.rotations[0, :, 0]).conj()
    feet_m, own_m = (
        model.origins_m(each.rotations, each.com_m)[model.paws].mean(axis=0) * (1 - UP)
        for each in (target.state, state)
    )
    carriage = Carriage.matching(feet_m, own_m, float(np.angle(turned)))
    return adrift.tracker.landed(clock, time_s, terrain_under(part, state, carriage, senses.ground))


def _both_feet_down(part: Part, clock: float) -> float:
    """The nearest tick from which the clip stands on both feet for a while."""
    stands = signals.spans(part.reference.planted.all(axis=1))
    ticks = (min(max(clock, start), max(end - ticks_in(0.15), start)) for start, end in stands)
    near = (tick for tick in ticks if abs(tick - clock) < ticks_in(0.6))
    return min(near, key=lambda tick: abs(tick - clock), default=clock)


def _falling(part: Part, state: State, time_s: float) -> Falling:
    return Falling(part, state, time_s, protecting=part.shot.fall == "protect")


def _tilt_rad(part: Part, tick: int, state: State) -> float:
    """Between up as the pelvis sees it and as the clip's does: facing another way is no tilt."""
    cosine = float(part.reference.rotations[tick, 0, 2].dot(state.rotations[0, 2]))
    return math.acos(min(max(cosine, -1), 1))
