"""Hundreds of doubles that rehearse a clip side by side, as one vectorised environment."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np
from gymnasium.spaces import Box
from mujoco.rollout import Rollout
from stable_baselines3.common.vec_env import VecEnv

from ...control.common.part import Part
from ...control.joint_policy.observation import Observer
from ...control.joint_policy.servos import PERIOD_STEPS, PERIOD_TICKS
from ...control.learned.reward import imitation
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import UP, Array
from ...policy_spaces import MOST_JOINT_ACTION, joint_sizes
from ...shot import TICK_HZ, ticks_in
from .double import Double, Physics
from .starts import noisy_starts

_KINDS = 16
"""Of physics."""
_EPISODE_TICKS, _SHORTEST_TICKS = ticks_in(3.0), ticks_in(0.4)
_SUNK_M, _TURNED_RAD = 0.22, 0.95
"""An episode is terminated this far off the clip, which is short of where a bake has fallen."""
_FIDGETING = 0.3
"""The cost of the mean square change of the action, which keeps a policy from buzzing."""
_PUSHED, _PUSH_PERIODS, _HARDEST_M_S = 0.6, 5, 2.2
"""The share of episodes with a push, its length, and the most that it adds to the speed."""
_TROUBLE_S, _FORGETTING = 1.0, 0.995
"""Half the episodes start within so long before a recent failure. The latter is for each step."""


class Troupe(VecEnv):
    def __init__(self, part: Part, count: int, threads: int, seed: int) -> None:
        self._part, self._observer = part, part.prepared(Observer)
        self._clip, self._random = self._observer.clip, np.random.default_rng(seed)
        overlapping = frozenset().union(*part.reference.overlaps)
        self._double = Double(part.model, self._clip.servos, overlapping)
        kinds = [self._double.build(Physics.drawn(self._random)) for _ in range(_KINDS)]
        self._models = [kinds[index * _KINDS // count] for index in range(count)]
        self._datas = [mujoco.MjData(kinds[0]) for _ in range(threads)]
        self._rollout = Rollout(nthread=threads if threads > 1 else 0)
        inputs, outputs = joint_sizes(part.model.spec)
        spaces = (
            Box(-np.inf, np.inf, (inputs,)),
            Box(-MOST_JOINT_ACTION, MOST_JOINT_ACTION, (outputs,)),
        )
        super().__init__(count, *spaces)

        self.vigour = 0.0
        """Of the pushes, as a share of the hardest."""
        self._rewards, self._stayed_up = list[float](), list[bool]()
        self._rows = np.zeros((count, 1 + kinds[0].nq + kinds[0].nv))
        self._path = np.empty((count, PERIOD_STEPS, self._rows.shape[1]))
        self._ticks, self._last_ticks, self._push_ticks = np.zeros((3, count), int)
        self._pushes_n, self._before = np.zeros((count, 3)), np.zeros((count, outputs))
        self._failures = np.zeros(part.reference.last_tick + PERIOD_TICKS + 1)

    def reset(self) -> Array:
        return self._begin(np.arange(self.num_envs))

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        states = self._advanced()
        wanted, size = self._clip.state_on(self._ticks), self._part.model.size
        rewards = imitation(self._part.model, states, wanted).total
        self._rewards.append(float(rewards.mean()))
        rewards -= _FIDGETING * np.square(self._actions - self._before).mean(axis=1)
        self._before = self._actions.astype(float)
        observations = self._observer(self._ticks, states, self._before)

        turned = rot.to_vector(states.rotations[:, 0] @ rot.inverse(wanted.rotations[:, 0]))
        is_up = np.abs(states.com_m - wanted.com_m)[:, 2] < _SUNK_M * size
        is_up &= rot.length(turned) < _TURNED_RAD
        ended = np.flatnonzero(dones := ~is_up | (self._ticks >= self._last_ticks))
        self._failures *= _FORGETTING
        np.add.at(self._failures, self._ticks[~is_up], 1)
        self._stayed_up += is_up[ended].tolist()
        infos: list[dict[str, Any]] = [{} for _ in dones]
        for index, last in zip(ended, observations[ended], strict=True):
            infos[index] = {"terminal_observation": last, "TimeLimit.truncated": is_up[index]}
        if ended.size:
            observations[ended] = self._begin(ended)
        return observations, np.maximum(rewards, 0) * is_up, dones, infos

    def take_record(self) -> tuple[float, float]:
        """Since last asked: the paper's reward for each step, and the share that stayed up."""
        record = float(np.mean(self._rewards)), float(np.mean(self._stayed_up or [True]))
        self._rewards, self._stayed_up = [], []
        return record

    def close(self) -> None:
        self._rollout.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name, None)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("Its doubles are no environments of their own.")

    env_method = set_attr

    def _advanced(self) -> State:
        """By one period, and in the frame of each one's clip."""
        since = self._ticks - self._push_ticks
        is_pushed = (since >= 0) & (since < _PUSH_PERIODS * PERIOD_TICKS)
        targets_rad = self._clip.targets_rad(self._ticks, self._before, self._actions)
        controls = self._double.controls(targets_rad, self._pushes_n * is_pushed[:, None])
        self._rollout.rollout(
            self._models,
            self._datas,
            self._rows,
            np.ascontiguousarray(controls),
            skip_checks=True,
            nstep=PERIOD_STEPS,
            state=self._path,
        )
        self._rows[:], self._ticks = self._path[:, -1], self._ticks + PERIOD_TICKS
        states = self._double.states_of(self._rows)
        dragged_m = self._observer.dragged_m(self._ticks, states.com_m)
        self._rows[:, 1:4] -= dragged_m
        return states._replace(com_m=states.com_m - dragged_m)

    def _begin(self, which: Array) -> Array:
        """Starts new episodes anywhere in the clip, and returns their first observations."""
        random, model, count = self._random, self._part.model, len(which)
        last_tick, reach = self._part.reference.last_tick, ticks_in(_TROUBLE_S / 2)
        trouble = signals.smooth(self._failures, reach / 2, keep_slope=False)
        trouble = np.maximum(np.pad(trouble[reach:], (0, reach))[: last_tick - _SHORTEST_TICKS], 0)
        chances = trouble + trouble.mean() + 1e-9
        chances[0] += 0.03 * chances.sum()  # Where a bake starts.
        ticks = random.choice(len(chances), count, p=chances / chances.sum())
        states = noisy_starts(self._part, ticks, random)
        self._rows[which], self._before[which] = self._double.rows_of(states), 0
        self._ticks[which] = ticks
        self._last_ticks[which] = np.minimum(ticks + _EPISODE_TICKS, last_tick)

        kicks_m_s = self.vigour * _HARDEST_M_S * model.size**0.5 * random.random(count)
        kicks_m_s *= random.random(count) < _PUSHED
        forces_n = kicks_m_s * model.mass_kg * TICK_HZ / (_PUSH_PERIODS * PERIOD_TICKS)
        self._pushes_n[which] = forces_n[:, None] * rot.unit(
            random.normal(size=(count, 3)) * (1 - UP)
        )
        self._push_ticks[which] = ticks + random.integers(_EPISODE_TICKS // 3, size=count)
        return self._observer(ticks, states, self._before[which])
