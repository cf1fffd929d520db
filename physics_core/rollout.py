"""The one stepping loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .controllers import Controller, Passive
from .dynamics import Model, State
from .reference import Reference, prepare_reference
from .rotations import Array
from .shot import TICK_HZ, Push, Shot
from .world import PHYSICS_HZ, World

_STEPS_PER_TICK = PHYSICS_HZ // TICK_HZ
_FALLEN_BELOW_M = 0.27
"""A centre of mass this far under the clip's has fallen."""
_FALLEN_TILT_RAD = 1.1
_NO_ASSIST = np.zeros((2, 3))


@dataclass(frozen=True)
class Stage:
    """What stays the same in every run of a shot."""

    shot: Shot
    model: Model
    reference: Reference

    @classmethod
    def of(cls, shot: Shot) -> Stage:
        model = Model(shot.ragdoll)
        return cls(shot, model, prepare_reference(shot, model))


class Moment(NamedTuple):
    """One tick of a run, with all that it takes to go on from there."""

    tick: int
    state: State
    controller: Controller
    assist: Array = _NO_ASSIST
    """The force and torque that the tick before had."""
    fallen: bool = False


def roll_out(
    stage: Stage,
    start: Moment,
    last_tick: int,
    pushes: tuple[Push, ...],
    keep_going: Callable[[Moment], bool] = lambda moment: True,
) -> list[Moment]:
    """The moments after `start`. Each run has a new world, so it owes nothing to any other."""
    model, reference = stage.model, stage.reference
    state, controller, fallen = start.state, start.controller.fork(), start.fallen
    moments: list[Moment] = []
    with World(model, state) as world:
        for tick in range(start.tick, last_tick):
            if not fallen:
                world.ignore_collisions(reference.overlaps[_clip_tick(stage, controller)])
            step = tick * _STEPS_PER_TICK
            while step < (tick + 1) * _STEPS_PER_TICK:
                command = controller.act(step / PHYSICS_HZ, state)
                _apply_pushes(world, model, state, pushes, step, command.steps)
                if command.assist is not None:
                    world.push(0, command.assist[0], model.centre_m(state, 0), command.assist[1])
                world.step(state, command.torques_nm, command.toes_nm, command.steps)
                state, step = world.state(), step + command.steps
            if not fallen and _has_fallen(stage, state, controller):
                fallen = True
                if stage.shot.controller == "tracker":
                    controller = Passive(model, state, step / PHYSICS_HZ, stage.shot.muscles)
            assist = _NO_ASSIST if command.assist is None else command.assist
            moments.append(Moment(tick + 1, state, controller.fork(), assist, fallen))
            if not keep_going(moments[-1]):
                break
    return moments


def stacked(moments: list[Moment]) -> State:
    """Their states as one, with a leading time axis."""
    return State(*map(np.array, zip(*(moment.state for moment in moments), strict=True)))


def _clip_tick(stage: Stage, controller: Controller) -> int:
    return min(int(controller.clock), stage.reference.ticks - 1)


def _apply_pushes(
    world: World, model: Model, state: State, pushes: tuple[Push, ...], step: int, steps: int
) -> None:
    """A push that covers part of a step gives that part of its impulse."""
    begins_s, ends_s = step / PHYSICS_HZ, (step + steps) / PHYSICS_HZ
    for push in pushes:
        within_s = min(ends_s, push.start_s + push.duration_s) - max(begins_s, push.start_s)
        if within_s > 1e-9:
            body = model.spec.index(push.body)
            force_n = np.array(push.force_n) * within_s / (ends_s - begins_s)
            world.push(body, force_n, model.centre_m(state, body))


def _has_fallen(stage: Stage, state: State, controller: Controller) -> bool:
    if controller.overwhelmed:
        return True
    reference, tick = stage.reference, _clip_tick(stage, controller)
    if reference.com[tick, 0, 2] - state.com_m[2] > _FALLEN_BELOW_M * stage.model.size:
        return True
    # Up as the pelvis sees it, so that facing another way is no fall.
    return bool(reference.rotations[tick, 0, 2] @ state.rotations[0, 2] < np.cos(_FALLEN_TILT_RAD))
