"""The one stepping loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from functools import partial
from itertools import islice

import numpy as np

from ..control.common.base import Carried, Controller, Phase
from ..control.common.part import Part
from ..control.common.standing import is_down
from ..control.terrain.ground_frame import Carriage
from ..control.tracker.terrain_adaptation import Terrain
from ..dynamics.rigid_body import State
from ..dynamics.self_collision import OverlapRule, Pairs
from ..engine.props import keyed_rows
from ..engine.survey import Survey
from ..errors import require
from ..maths.rotations import UP, length
from ..scene.sensors import Senses, level_floor, pack_touches
from ..shot import PHYSICS_HZ, TICK_HZ, TICK_S
from ..staging.factories import FACTORIES
from ..staging.initial_state import Placement, first_carriage, first_state, placed
from ..staging.stage import NO_ASSIST, Actor, Moment, Stage
from ..staging.treadmill import belt_pace
from .rehearsal import Player, Rehearsal
from .substepping import Pushes, RunningStage
from .transitions import next_controller

_BLEW_UP = "The simulation blew up; lower the forces, or shorten or thicken the ragdoll's chains."
_SETTLED_M = 0.025
_STEPS_PER_TICK = PHYSICS_HZ // TICK_HZ


def first_moment(stage: Stage) -> Moment:
    return _moment_in(stage, [part.prepared(_settled) for part in stage.parts])


def _moment_in(stage: Stage, states: list[State]) -> Moment:
    """The first, for characters that would start in these states on a level floor."""
    with nullcontext() if stage.setting.is_level else closing(Survey(stage.setting)) as survey:
        actors = [_first_actor(stage, who, state, survey) for who, state in enumerate(states)]
    return Moment(0, tuple(actors), keyed_rows(stage.setting.solids, 0), (None,) * len(stage.ties))


def roll_out(
    stage: Stage,
    start: Moment,
    last_tick: int,
    pushes: Pushes,
    keep_going: Callable[[Moment], bool] = lambda moment: True,
) -> list[Moment]:
    moments = []
    with closing(moments_after(stage, start, pushes)) as run:
        for moment in islice(run, max(last_tick - start.tick, 0)):
            moments.append(moment)
            if not keep_going(moment):
                break
    return moments


def moments_after(stage: Stage, start: Moment, pushes: Pushes) -> Generator[Moment, None, None]:
    """As many as are asked for. Each run has a new engine, so it owes nothing to any other."""
    moment = start
    while True:
        with closing(RunningStage(stage, moment, moment.tick / TICK_HZ, pushes)) as running:
            yield (moment := next_moment(running, moment))
            while not stage.setting.wakes_on(moment.tick):  # It then needs a body of its own.
                yield (moment := next_moment(running, moment))


def in_overtime(stage: Stage, last: Moment, pushes: Pushes) -> Generator[Moment, None, None]:
    """The moments after the clip's last, on the stage that is `longer`."""
    for who, actor in enumerate(last.actors):
        controller, longer = actor.controller.fork(), stage.longer.parts[who]
        if controller.part is stage.parts[who]:  # A get-up has a part of its own.
            controller = controller.lengthened(longer)
        if setback := controller.setback:
            controller.setback = setback._replace(fallen=setback.fallen.lengthened(longer))
        last = last.with_controller(who, controller)
    return moments_after(stage.longer, last, pushes)


def next_moment(running: RunningStage, moment: Moment) -> Moment:
    """One tick on from the moment that `running` is at."""
    running.pins.switch(moment.tick, moment.tick / TICK_HZ, running.states)
    running.tugs.switch(moment.tick)
    actors = _tick(running, moment.tick, moment.actors)
    return Moment(moment.tick + 1, actors, running.props.rows, tuple(running.pins.grips))


def stacked(actors: list[Actor]) -> State:
    """Their states as one, with a leading time axis."""
    return State(*map(np.array, zip(*(actor.state for actor in actors), strict=True)))


def _tick(running: RunningStage, tick: int, actors: tuple[Actor, ...]) -> tuple[Actor, ...]:
    belts_m_s = [treadmill.belt_m_s for treadmill in running.stage.treadmills]
    if any(map(np.count_nonzero, belts_m_s)):
        paces = (belt_pace(tick * TICK_S, actor.fell_at_s) for actor in actors)
        running.run_belts(
            [pace * belt_m_s for pace, belt_m_s in zip(paces, belts_m_s, strict=True)]
        )
    controllers = [actor.controller.fork() for actor in actors]
    for controller in controllers:
        controller.limit_assist(_need_at)
    senses = [running.senses(who, tick / TICK_HZ) for who in range(len(actors))]
    ignored, depths_m = zip(*(_overlaps(actor, tick) for actor in actors), strict=True)
    running.excuse(ignored, max(depths_m))
    flailing = [controller.may_strike for controller in controllers]
    step = tick * _STEPS_PER_TICK
    commands, due = {}, [step] * len(actors)
    while step < (tick + 1) * _STEPS_PER_TICK:
        for who, controller in enumerate(controllers):
            if due[who] == step:
                commands[who] = controller.act(step / PHYSICS_HZ, running.states[who], senses[who])
                due[who] += commands[who].steps
        running.advance(step, min(due) - step, list(commands.values()), flailing)
        step = min(due)

    after = []
    for who, touches in enumerate(running.take_touches()):
        state, felt, assist = running.states[who], senses[who], commands[who].assist
        require(math.isfinite(state.com_m.item(2)), _BLEW_UP)
        felt = felt._replace(touches=touches)
        controller = next_controller(controllers[who], step / PHYSICS_HZ, state, felt)
        fell_at_s = actors[who].fell_at_s
        if fell_at_s is None and _has_fallen(controller, step / PHYSICS_HZ, state, felt):
            fell_at_s = (tick + 1) * TICK_S
        if who in running.harnesses:
            assist = running.harnesses[who].used()
        assist = NO_ASSIST if assist is None else assist
        packed = pack_touches(touches)
        after.append(Actor(state, controller, assist, fell_at_s, packed, ignored[who]))
    return tuple(after)


def _first_actor(stage: Stage, who: int, state: State, survey: Survey | None) -> Actor:
    part, belt_m_s = stage.parts[who], stage.treadmills[who].belt_m_s
    shot, floor_m = part.shot, part.reference.first_ground_m - stage.setting.origin_m[2]
    if shot.is_carried:
        state = Carriage(origin_m=floor_m * UP, velocity_m_s=belt_m_s).to_world(state)
        return Actor(state, Carried(part, floor_m * UP, belt_m_s))
    start = Placement(state, Terrain())
    if survey or abs(floor_m) > 1e-9 or shot.is_steered:
        ground = partial(survey.probe, belt_m_s=belt_m_s) if survey else level_floor
        start = placed(part, state, first_carriage(part, floor_m, belt_m_s, ground), ground)
    controller = FACTORIES[shot.controller].controller(part, start)
    return Actor(start.state, controller, ignored=part.reference.overlaps[0])


def _overlaps(actor: Actor, tick: int) -> tuple[Pairs, float]:
    """The pairs of its own bodies that may overlap, and how deep the worst of the others is [m].

    Undisturbed, they are its gait's or its clip's. Otherwise its real pose decides.
    """
    controller, rotations = actor.controller, actor.state.rotations
    part, clock, excused = controller.part, controller.clock, controller.passing
    reference, is_calm = part.reference, excused is not None
    if excused is not None:
        excused |= reference.overlaps[0]
    elif clock is None or not controller.keeps_to_clip:
        excused = frozenset()
    else:
        at = min(int(clock), reference.ticks - 1)
        excused = reference.overlaps[at]
        is_calm = controller.is_disturbed is False and not part.cue(tick * TICK_S).weakened
        is_calm |= controller.is_at_ease
        if not is_calm:
            rule = part.prepared(_overlap_rule)
            excused = rule.as_in_clip(excused, rotations, reference.rotations[at])
    if is_calm and actor.ignored <= excused:
        return excused, 0.0
    return part.prepared(_overlap_rule).judge(rotations, excused, actor.ignored)


def _overlap_rule(part: Part) -> OverlapRule:
    return OverlapRule(part.model, part.reference.rotations)


def _has_fallen(controller: Controller, time_s: float, state: State, senses: Senses) -> bool:
    part = controller.part
    if part.shot.kind.balances:
        return controller.phase is Phase.FALLING
    under = (senses.ground or level_floor)(state.com_m[None], 3 * part.model.size)
    height_m = state.com_m[2] - under.heights_m[0]
    return is_down(part, time_s * TICK_HZ, state, height_m)


def rehearsal_of(part: Part) -> Rehearsal:
    return Rehearsal(part, Player(partial(_first_in_rehearsal, part), _alone))


def _first_in_rehearsal(part: Part, stage: Stage) -> Moment:
    return _moment_in(stage, [part.prepared(_settled)])


def _need_at(part: Part, tick: int) -> tuple[float, float]:
    return part.prepared(rehearsal_of).need_at(tick)


def _settled(part: Part) -> State:
    """The state to start in: where a cycle's lead-in ends, if that is near the clip's own."""
    model, wanted = part.model, first_state(part)
    if part.lead_in is None:
        return wanted
    stage = Stage.bare(part, part.lead_in)
    start = _moment_in(stage, [first_state(stage.parts[0])])
    last = _alone(stage, start, stage.reference.last_tick)[-1].actors[0]
    state = last.state
    apart_m = model.offsets(state.rotations)[0] - model.offsets(wanted.rotations)[0]
    astray_m = max(length(apart_m).mean(), length(state.com_m - wanted.com_m) / 2)
    if last.fallen or astray_m > _SETTLED_M * model.size:
        return wanted
    return state._replace(
        com_m=np.where(UP, state.com_m, wanted.com_m),
        com_m_s=np.where(UP, state.com_m_s, wanted.com_m_s),
    )


def _alone(stage: Stage, start: Moment, last_tick: int) -> list[Moment]:
    """Of a stage's only character, until it falls."""
    return roll_out(stage, start, last_tick, ((),), lambda now: not now.actors[0].fallen)
