"""A Gymnasium environment over the ragdoll, the servos and the stepping loop of a bake."""

import cmath
import math
from contextlib import closing
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ..capture.cycle_extension import continued
from ..control.learned import reward
from ..control.learned.controller import Performer, is_due
from ..control.learned.observation import LARGEST
from ..control.terrain.ground_frame import Carriage
from ..control.tracker.situation import Situation
from ..control.tracker.terrain_adaptation import Terrain
from ..dynamics.rigid_body import State
from ..engine.props import keyed_rows
from ..engine.survey import Survey
from ..errors import require
from ..maths import signals
from ..maths.rotations import Array
from ..policy_spaces import ACTION, OBSERVATION, Mirror
from ..rollout.loop import next_moment
from ..rollout.substepping import RunningStage
from ..shot import TICK_HZ, TICK_S, Push, Shot, ticks_in
from ..skeleton import is_humanoid
from ..staging.initial_state import first_state, placed
from ..staging.stage import Actor, Moment, Stage
from .episodes import Conditions, draw_course, draw_pushes, on_hills
from .teacher import advice

FORESIGHT = Mirror(np.arange(3), np.array([-1.0, 1.0, 1.0]))
"""What a mirror does to the info of that name."""
_FORESEEN_S = 0.5
_IMAGINED_M_S = (0.6, 0.6, 0.1)
"""The largest spread of the kicks that the tracker is asked about."""
_SHORTEST_EPISODE_S = 0.5
_CYCLES_S = 2.0
"""A cycle is repeated until there is this much more of it than one episode takes."""


def rehearsal_stage(shot: Shot, seconds: float) -> Stage:
    """The shot's first character, alone and unassisted on a level floor."""
    require(
        is_humanoid(shot.ragdoll.names),
        "A policy is trained for a humanoid, and this skeleton is none; use a humanoid rig, "
        "or choose its bones under Setup > Bone Map.",
    )
    clip = shot.clip
    if (lacking_s := seconds + _CYCLES_S - clip.duration_s) > 0:
        clip = continued(clip, shot.ragdoll.size, lacking_s)
    require(
        clip.duration_s >= _SHORTEST_EPISODE_S,
        f"The clip lasts {clip.duration_s:.2f} s, too short to learn; "
        f"use at least {_SHORTEST_EPISODE_S:g} s.",
    )
    return Stage.of(
        Shot(
            shot.ragdoll,
            clip,
            muscles=replace(shot.muscles, sway=0.0),
            assist=0.0,
            floor_m=None if shot.scenery.colliders else shot.floor_m,
            contacts=shot.contacts,
            gravity_m_s2=(0.0, 0.0, shot.gravity_m_s2[2]),
            keep_closed=False,
        )
    )


class ClipEnv(gymnasium.Env[Array, Array]):
    """State and phase in, PD targets out, at 30 Hz. `learned.spaces` names both.

    An episode starts anywhere in the clip, and is terminated by a fall. The options of `reset`,
    `start_s` and `pushes`, replace what it would draw, and `vigour` scales the pushes and hills
    that it does draw. The info has:

    - `imitation`: the parts of a step's reward.
    - `foresight`, for a critic: the kick that pushes are yet to give, and how far it flinches.
    - `lessons`, if that attribute is set: so many pairs of an observation and the tracker's action
      for it. The first is the new observation, and the rest are what a kick would have made of it.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}

    def __init__(self, shot: Shot, conditions: Conditions | None = None) -> None:
        self.conditions, self.lessons = conditions or Conditions(), 0
        self.stage = rehearsal_stage(shot, self.conditions.seconds)
        self.observation_space = gymnasium.spaces.Box(-LARGEST, LARGEST, (OBSERVATION.size,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (ACTION.size,))
        turns, com_m = self.stage.reference.unplanned
        self._clip = turns, signals.angular_velocity(turns, TICK_HZ), com_m
        self._running: RunningStage | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        random, stage, options = self.np_random, self.stage, options or {}
        conditions = self.conditions.softened(options.get("vigour", 1.0))
        tick = ticks_in(options["start_s"]) if "start_s" in options else self._any_start()
        self._last_tick = min(tick + ticks_in(conditions.seconds), stage.reference.last_tick)
        span_s = tick * TICK_S, self._last_tick * TICK_S
        self._pushes: tuple[Push, ...] = options.get(
            "pushes", draw_pushes(random, conditions, stage.model, span_s)
        )

        part = stage.parts[0]
        state, terrain = first_state(part, tick), Terrain()
        if random.random() < conditions.uneven:
            stage = on_hills(stage, random, conditions.hills_m)
            with closing(Survey(stage.setting)) as survey:
                state, terrain, _ = placed(part, state, Carriage(), survey.probe, tick)
        self._performer = performer = Performer(part, terrain, 0.0)
        performer.memory.gait.clock = float(tick)
        if random.random() < conditions.steered:
            performer.course = draw_course(random, tick, self._last_tick)
        actor = Actor(state, performer, ignored=part.reference.overlaps[tick])
        self.moment = Moment(tick, (actor,), keyed_rows([], 0), ())
        """The latest tick of the episode."""
        self._running = RunningStage(stage, self.moment, span_s[0], (self._pushes,))
        return self._observed(self._situation(), {})

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._running is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        self._performer.take(action)
        while True:
            self.moment = next_moment(self._running, self.moment)
            controller, over = self.moment.actors[0].controller, self.moment.tick >= self._last_tick
            if fell := not isinstance(controller, Performer):
                break
            self._performer = controller
            if over or is_due(self.moment.tick):
                break
        now = self._situation()
        imitation = self._imitation(now)
        observation, info = self._observed(now, {"imitation": imitation})
        earned = float(imitation.total)
        if self._performer.course:
            earned += reward.GOAL_WEIGHT * (self._heading(now) - earned)
        if fell or over:
            self.close()
        return observation, 0.0 if fell else earned, fell, over and not fell, info

    def close(self) -> None:
        if self._running is not None:
            self._running.close()
        self._running = None

    def _any_start(self) -> int:
        """A clip with room for whole episodes gives those; a shorter one starts anywhere."""
        last = self.stage.reference.last_tick
        latest = last - ticks_in(self.conditions.seconds)
        if latest < ticks_in(_CYCLES_S) / 2:
            latest = max(last - ticks_in(_SHORTEST_EPISODE_S), 0)
        return int(self.np_random.integers(latest + 1))

    def _situation(self, kick_m_s: Array | None = None) -> Situation:
        assert self._running is not None
        time_s, state = self.moment.tick * TICK_S, self.moment.actors[0].state
        if kick_m_s is not None:
            state = state._replace(com_m_s=state.com_m_s + kick_m_s)
        return self._performer.situation(time_s, state, self._running.senses(0, time_s))

    def _observed(self, now: Situation, info: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
        performer, time_s = self._performer, self.moment.tick * TICK_S
        info["foresight"] = self._foresight(now)
        if self.lessons:
            # Asking the tracker costs a tenth of a step, so it is also asked "what if".
            spreads = np.outer(self.np_random.random(self.lessons - 1), _IMAGINED_M_S)
            kicks_m_s = self.np_random.normal(0, spreads * self.stage.model.size**0.5)
            asked = now, *map(self._situation, kicks_m_s)
            info["lessons"] = [
                (performer.observation(time_s, s), advice(performer, s)) for s in asked
            ]
        return performer.observation(time_s, now), info

    def _foresight(self, now: Situation) -> Array:
        part, time_s, kick_m_s = self._performer.part, self.moment.tick * TICK_S, 0j
        for push in self._pushes:
            left_s = min(max(push.start_s + push.duration_s - time_s, 0), push.duration_s)
            soon = math.exp(-max(push.start_s - time_s, 0) / _FORESEEN_S)
            kick_m_s += complex(*push.force_n[:2]) * left_s * soon / part.model.mass_kg
        heading = cmath.exp(1j * self._performer.memory.terrain.carriage.heading_rad)
        kick_m_s /= heading * part.footfalls.right[now.gait.tick]
        return np.array([kick_m_s.real, kick_m_s.imag, 1 - now.felt.tone])

    def _imitation(self, now: Situation) -> reward.Imitation:
        """Against the clip itself, and not the more physical version that the servos follow."""
        tick = min(int(now.gait.clock), self.stage.reference.ticks - 2)
        share, path_m = now.gait.clock - tick, self._performer.aims.path_m
        turns, spins, com_m = (a[tick] + share * (a[tick + 1] - a[tick]) for a in self._clip)
        clip = State(turns, spins, np.add(com_m, (path_m.real, path_m.imag, 0)), now.target.com[1])
        return reward.imitation(self.stage.model, now.dynamics.state, clip)

    def _heading(self, now: Situation) -> float:
        own_m_s = complex(*now.target.com[1, :2])
        wanted_m_s = own_m_s * cmath.exp(1j * self._performer.aims.heading_error_rad)
        return reward.heading(complex(*now.dynamics.state.com_m_s[:2]), wanted_m_s)
