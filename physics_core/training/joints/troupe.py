"""The doubles' episodes, as one vectorised environment."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from ...control.common.part import Part
from ...control.joint_policy.leash import Placings
from ...control.joint_policy.observation import Observer
from ...control.joint_policy.servos import PERIOD_S, PERIOD_TICKS
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...policy_spaces import MOST_JOINT_ACTION, joint_sizes
from ...shot import ticks_in
from .doubles import Doubles
from .marks import Marks, Weights
from .starts import Troubles, astray, noisy_starts

_EPISODE_TICKS = ticks_in(3.0)
_PUSH_PERIODS, _HARDEST_M_S = 5, 2.2
"""The length of a push, and the most that it adds to the speed."""
_UNEVEN, _HILLS_M = 0.5, 0.06
"""The episodes on hills for each one with a push, and the largest spread of their height."""
_DRAG_M_S2 = 0.15
"""The spread of a steady pull on each double. A small difference between the engines adds up over
many strides, so a policy must learn to hold its speed against one."""
_TURNING, _SHARPEST_RAD_S = 0.6, 1.0
"""The share in which a heading goal turns, and how fast."""


class Troupe(VecEnv):
    def __init__(self, part: Part, count: int, threads: int, seed: int, *, steered: bool) -> None:
        self._part, self._observer, self._steered = part, part.prepared(Observer), steered
        self._clip, self._random = self._observer.clip, np.random.default_rng(seed)
        inputs, outputs = joint_sizes(part.model.spec)
        actions = Box(-MOST_JOINT_ACTION, MOST_JOINT_ACTION, (outputs,))
        super().__init__(count, Box(-np.inf, np.inf, (inputs,)), actions)

        self.doubles = Doubles(part, count, threads, self._random)
        self.vigour = self.pushed = 0.0
        """The size of the pushes and hills as a share of the largest, and the share pushed."""
        self.weights = Weights(0, 0, 0, 0)
        self._rewards, self._stayed_up = list[float](), list[bool]()
        self._troubles = Troubles(part.reference.last_tick)
        self._placings, self._goals = Placings.plain(count), Placings.plain(count)
        self._ticks, self._last_ticks, self._push_ticks = np.zeros((3, count), int)
        self._pushes_n, self._drags_n = np.zeros((2, count, 3))
        self._before, self._turning_rad_s = np.zeros((count, outputs)), np.zeros(count)

    def reset(self) -> Array:
        return self._begin(np.arange(self.num_envs))

    def step_async(self, actions: Array) -> None:
        self._actions = actions.astype(float)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        joints_m, states = self.doubles.joints_m.copy(), self._advanced()
        moved_m = (self.doubles.joints_m - joints_m) @ self._placings.turns
        marks = Marks.of(self._part, self._ticks, states, moved_m, self._actions - self._before)
        self._before, is_up = self._actions, marks.is_up
        observations = self._observer(self._ticks, states, self._before)

        ended = np.flatnonzero(dones := ~is_up | (self._ticks >= self._last_ticks))
        self._troubles.note(self._ticks[~is_up])
        self._rewards.append(float(marks.imitation.mean()))
        self._stayed_up += is_up[ended].tolist()
        infos: list[dict[str, Any]] = [{} for _ in dones]
        for index, last in zip(ended, observations[ended], strict=True):
            infos[index] = {"terminal_observation": last, "TimeLimit.truncated": is_up[index]}
        if ended.size:
            observations[ended] = self._begin(ended)
        return observations, marks.rewards(self.weights), dones, infos

    def take_record(self) -> tuple[float, float]:
        """Since last asked: the paper's reward for each step, and the share that stayed up."""
        record = float(np.mean(self._rewards)), float(np.mean(self._stayed_up or [True]))
        self._rewards, self._stayed_up = [], []
        return record

    def close(self) -> None:
        self.doubles.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name, None)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("Its doubles are no environments of their own.")

    env_method = set_attr

    def _advanced(self) -> State:
        """By one period, and in the frame of each one's clip."""
        doubles, since = self.doubles, self._ticks - self._push_ticks
        is_pushed = (since >= 0) & (since < _PUSH_PERIODS * PERIOD_TICKS)
        targets_rad = self._clip.targets_rad(
            self._ticks, self._before, self._actions, doubles.steps
        )
        states = doubles.advance(targets_rad, self._drags_n + self._pushes_n * is_pushed[:, None])
        self._ticks += PERIOD_TICKS
        self._goals.headings_rad[:] += self._turning_rad_s * PERIOD_S
        clip, size = self._clip.state_on(self._ticks), self._part.model.size
        self._placings = self._placings.following(
            states, clip, self._goals, size, steered=self._steered
        )
        self._placings.origins_m[:, 2] = doubles.ground_m
        return self._placings.to_local(states)

    def _begin(self, which: Array) -> Array:
        """Starts new episodes, and returns their first observations."""
        random, part, size, count = self._random, self._part, self._part.model.size, len(which)
        ticks = self._troubles.drawn(count, random)
        hills_m = self.vigour * _HILLS_M * size * (random.random(count) < _UNEVEN * self.pushed)
        states = self.doubles.place(which, noisy_starts(part, ticks, random), hills_m)
        placings = astray(states, size, random)
        placings.origins_m[:, 2] = self.doubles.ground_m[which]
        for placed, goals, new in zip(self._placings, self._goals, placings, strict=True):
            placed[which] = goals[which] = new
        is_turning = random.random(count) < _TURNING * self._steered
        self._turning_rad_s[which] = _SHARPEST_RAD_S * random.uniform(-1, 1, count) * is_turning
        self._ticks[which], self._before[which] = ticks, 0
        self._last_ticks[which] = np.minimum(ticks + _EPISODE_TICKS, part.reference.last_tick)
        self._draw_pushes(which)
        return self._observer(ticks, placings.to_local(states), self._before[which])

    def _draw_pushes(self, which: Array) -> None:
        random, model, count = self._random, self._part.model, len(which)
        kicks_m_s = self.vigour * _HARDEST_M_S * model.size**0.5 * random.random(count)
        kicks_m_s *= random.random(count) < self.pushed
        ways = rot.unit(random.normal(size=(count, 3)) * (1 - UP))
        forces_n = kicks_m_s * model.mass_kg / (_PUSH_PERIODS * PERIOD_S)
        self._pushes_n[which] = forces_n[:, None] * ways
        self._drags_n[which] = random.normal(0, _DRAG_M_S2 * model.mass_kg, (count, 3)) * (1 - UP)
        waits = random.integers(_EPISODE_TICKS // 3, size=count)
        self._push_ticks[which] = self._ticks[which] + waits
