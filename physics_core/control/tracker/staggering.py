"""The tracker off its clip: the footstep planner has the feet, and the clip only the upper body."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model, State
from ...maths.rotations import UP, Array
from ...maths.signals import STILL
from ...scene.sensors import Senses, Touch
from ...shot import TICK_S, ticks_in
from ..behaviours.registry import cue_at
from ..common import goal_offsets
from ..common.blows import facing_of
from ..common.carried_pose import CarriedPose
from ..common.hit_reaction import Startle, startle
from ..common.impacts import caught_bodies
from ..common.part import Part
from ..common.plan import TickPlan
from ..footsteps import stagger as staggers
from ..footsteps.climbing import stairs_ahead
from ..footsteps.manners import SETTING_OFF, Manner
from ..footsteps.stagger import Stagger
from ..footsteps.upper_body import turned
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation, feel_feet, feel_pendulum
from ..legs.tick_plan import Legs, UpperBodyPlan
from ..terrain.foothold_search import level_between_m
from .base import Memory
from .gait import Foot
from .homing import homeward, is_far_from_home
from .leg_reach import LegReach
from .rejoining import ClipGaits
from .situation import Situation
from .terrain_adaptation import Terrain, Tread

_TRIPPING_M_S, _UNSEEN_M = 0.02, 0.075
"""The least change of the whole body's speed that is a trip, and how high an unseen thing is."""
_PACE_FOLLOWING, _LOOKING_TICKS, _COMING_S = 0.3, 12, 2.5


class Sensed(NamedTuple):
    """In the carriage's frame, which the hips' level does not move."""

    now: LegSituation
    felt: Startle


def _legs_of(part: Part) -> Legs:
    return Legs(part, part.prepared(ClipGaits).body, staggers.PRIORITIES)


def has_tripped(model: Model, now: Situation, touches: tuple[Touch, ...]) -> bool:
    """Whether a foot has been caught in its swing, or has come down on something unseen."""
    impulse_ns = 0.0
    for body, foot, height_m in zip(model.feet, now.gait.feet, now.footing.lowest_m, strict=True):
        for touch in (touch for touch in touches if touch.body == body):
            is_perched = not touch.obstructs and height_m > _UNSEEN_M * model.size
            impulse_ns += touch.impulse_ns * (is_perched or (touch.stubs and foot.swinging))
    return impulse_ns > _TRIPPING_M_S * model.mass_kg


def meets_stairs(part: Part, memory: Memory, time_s: float, state: State, senses: Senses) -> bool:
    """Whether its level walk is coming to a flight or a ledge, and does not stop or turn first."""
    tick, nudge = memory.gait.tick, goal_offsets.no_nudges(1)[0]
    if not senses.ground or tick % _LOOKING_TICKS or part.reference.at_furniture[tick]:
        return False
    gaits, stance = part.prepared(ClipGaits), int(memory.gait.feet[0].swinging)
    if (goal := gaits.goal(tick)).stands or not part.footfalls.on_feet[tick]:
        return False
    now, _ = _sense(part, memory, time_s, state, senses, memory.terrain.level[0], nudge)
    stairs, coming = stairs_ahead(gaits.body, now, goal.gait, stance), tick + ticks_in(_COMING_S)
    path_m = np.array(part.footfalls.com[tick:coming]) + memory.gait.base_m(part.footfalls)
    return stairs is not None and stairs.is_reached_by(path_m)


def with_stagger(
    part: Part, memory: Memory, time_s: float, state: State, senses: Senses, manner: Manner
) -> Memory:
    """With one begun from the clip's own step, if a foot is in the air."""
    gaits, gait, level_m = part.prepared(ClipGaits), memory.gait, memory.terrain.level[0]
    now, _ = _sense(part, memory, time_s, state, senses, level_m, goal_offsets.no_nudges(1)[0])
    side = next((side for side, foot in enumerate(gait.feet) if foot.swinging), None)
    lifted_s = 0.0 if side is None else (gait.clock - part.footfalls.lift[side][gait.tick]) * TICK_S
    heading_rad, turning_rad_s, _ = gaits.heading(gait.tick, gait.pace)
    heading = heading_rad + gait.twist[0], turning_rad_s, 0.0
    stagger = Stagger.begun(gaits.body, now, manner, heading, side, max(lifted_s, 0))
    return memory._replace(stagger=stagger)


def setting_off(part: Part, memory: Memory, time_s: float, state: State, senses: Senses) -> Memory:
    """With a stagger that takes it from any stand to its clip's heading, gait and pose."""
    gait = memory.gait.copy()
    heading_rad, _, _ = part.prepared(ClipGaits).heading(gait.tick, 0)
    turn_rad = cmath.phase(facing_of(state.rotations[0]) / cmath.rect(1, heading_rad))
    gait.twist = turn_rad, 0.0, 0.0
    carried = CarriedPose.between(turned(part.reference.at(gait.clock), gait.twist), state, time_s)
    memory = memory._replace(gait=gait, carried_over=carried)
    return with_stagger(part, memory, time_s, state, senses, SETTING_OFF)


def staggered(
    part: Part, memory: Memory, time_s: float, state: State, senses: Senses, nudge: Array
) -> tuple[TickPlan, Memory]:
    """One tick's plan, and the memory after it. `state` and `senses` are the tracker's."""
    assert memory.stagger is not None
    gaits, stagger, gait = part.prepared(ClipGaits), memory.stagger.copy(), memory.gait.copy()
    body, clip_goal = gaits.body, gaits.goal(gait.tick)
    now, felt = _sense(part, memory, time_s, state, senses, stagger.ground_m, nudge)
    gait.due = (time_s - memory.began_s) / TICK_S
    goal = homeward(part, gait, stagger, now, clip_goal)
    goal = goal._replace(
        hips_m=clip_goal.hips_m + nudge.item(0, goal_offsets.RISE_M),
        aim_m=goal.aim_m + complex(*nudge[0, goal_offsets.AIM_M]),
    )
    work = stagger.leg_plan(body, now, goal, felt)
    if work.rise:
        lifting_m_s2 = work.rise.acceleration_m_s2 + memory.terrain.carriage.acceleration_m_s2[2]
        work = work._replace(rise=work.rise._replace(acceleration_m_s2=lifting_m_s2))
    gait.landings_s += (time_s - memory.began_s,) * stagger.has_recovered
    gait.shaken |= bool(stagger.around.stairs)
    pace = gaits.pace(stagger, clip_goal, gait.clock, gait.due if gait.is_homing else None)
    gait.pace += _PACE_FOLLOWING * (pace - gait.pace)

    heading = gaits.heading(gait.tick, gait.pace)
    gait.twist = (
        stagger.heading[0] - heading[0],
        stagger.heading[1] - heading[1],
        stagger.heading[2],
    )
    balancing = memory.balancing.next(
        now.cue.acting.emphasis * stagger.reeling_m / body.scale, stagger.facing, stagger.lean_rad
    )
    lean = nudge[:, goal_offsets.LEAN_RAD]
    target = turned(part.reference.at(gait.clock, gait.pace), gait.twist)
    if memory.carried_over:
        target = memory.carried_over.added_to(target, time_s)
    target = balancing.posed(part, target, lean, now.stride_m(stagger.facing) / body.scale)
    tone = max(felt.tone, stagger.manner.least_tone) * np.exp(nudge.item(0, goal_offsets.BRACE))
    caught = caught_bodies(senses, memory.brushed)
    upper = UpperBodyPlan(
        target, min(tone, 1.3), caught, senses.pushes, stagger.manner.give, gait.tick
    )
    ground = now.feet[stagger.stance]._replace(ground_m=stagger.ground_m)
    plan = part.prepared(_legs_of).tick_plan(part, time_s, now, work, upper, ground)

    is_busy = felt.to_come_m or is_far_from_home(part, gait, stagger, now, clip_goal)
    clock = None if is_busy else gaits.rejoining_clock(stagger, clip_goal, now, gait.clock)
    gait.clock = min((gait.clock if clock is None else clock) + gait.pace, part.footfalls.last)
    memory = memory._replace(
        gait=gait,
        terrain=_terrain(memory.terrain, stagger, now, body),
        stagger=stagger,
        balancing=balancing,
        capture_error_m=0j,
        off_balance_m=stagger.upset_m,
    )
    return plan, memory if clock is None else _rejoined(part, memory, now)


def _sense(
    part: Part,
    memory: Memory,
    time_s: float,
    state: State,
    senses: Senses,
    ground_m: float,
    nudge: Array,
) -> Sensed:
    body, (carriage, (level_m, level_m_s, _)) = part.prepared(ClipGaits).body, memory.terrain[:2]
    raised = state._replace(
        com_m=state.com_m + level_m * UP, com_m_s=state.com_m_s + level_m_s * UP
    )
    dynamics, sight = (
        Dynamics(part.model, raised),
        senses.ground and carriage.probing(senses.ground),
    )
    touches = tuple(map(carriage.felt, senses.touches)) if sight else senses.touches
    feet = feel_feet(dynamics, senses._replace(ground=sight, touches=touches), body.leg_m)
    foot = feet[memory.stagger.stance if memory.stagger else 0]._replace(ground_m=ground_m)
    com = feel_pendulum(body, dynamics, foot, senses)
    cue = cue_at(part, time_s, senses.pushes)
    astray_m = complex(*nudge[0, goal_offsets.CAPTURE_M]) + cue.astray_m
    com = com._replace(leaning_m=com.leaning_m + astray_m)
    now = LegSituation(
        dynamics, feet, com, cue, sight, senses.ground and carriage.casting(senses.cast)
    )
    return Sensed(now, startle(time_s, senses.pushes, dynamics, com.rate, cue))


def _terrain(terrain: Terrain, stagger: Stagger, now: LegSituation, body: Physique) -> Terrain:
    if now.sight is None:
        return terrain
    slip_m_s = now.feet[stagger.stance].ground_m_s * (not all(stagger.swings))
    carriage = terrain.carriage.carried(now.dynamics.state.com_m, slip_m_s, 0.0)
    next_m = stagger.landings[0].ground.height_m if stagger.landings else stagger.ground_m
    level = min(stagger.ground_m, next_m), 0.0, 0.0
    missing = stagger.climb is not None and stagger.climb.is_stepping_off(body, now.com.at_m)
    return Terrain(carriage, level, terrain.treads, missing=missing)


def _rejoined(part: Part, memory: Memory, now: LegSituation) -> Memory:
    """With the clip's feet moved to where the real ones are."""
    gait, body, terrain = memory.gait, part.prepared(ClipGaits).body, memory.terrain
    soles_m = (complex(*body.sole(now.dynamics, side)[0, :2].tolist()) for side in range(2))
    offsets_m = (at_m - part.footfalls.sole[side][gait.tick] for side, at_m in enumerate(soles_m))
    gait.feet, gait.stood_s = [Foot(offset_m=each, landing_m=each) for each in offsets_m], 0.0
    gait.homings += gait.is_homing
    gait.twist = float(np.angle(np.exp(1j * gait.twist[0]))), gait.twist[1], 0.0
    if now.sight:
        heights_m = [foot.height_at_m(foot.ahead_m(body.middle_m)) for foot in now.feet]
        treads = (
            Tread((height_m, 0.0, 0.0), foot.slope, stood_m=height_m)
            for height_m, foot in zip(heights_m, now.feet, strict=True)
        )
        level_m = float(level_between_m(*np.array(heights_m)))
        terrain = Terrain(terrain.carriage, (level_m, 0.0, 0.0), tuple(treads))
    low_m = (
        now.dynamics.state.com_m.item(2) - terrain.level[0] - part.reference.com[gait.tick, 0, 2]
    )
    reach = LegReach(rise=(min(float(low_m), 0.0), *STILL[1:]))
    return memory._replace(stagger=None, terrain=terrain, reach=reach)
