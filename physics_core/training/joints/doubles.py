"""Hundreds of doubles, each with physics and ground of its own, stepped together on all cores."""

from __future__ import annotations

from itertools import compress

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from ...control.common.part import Part
from ...control.joint_policy.servos import ServedClip
from ...dynamics.rigid_body import State
from ...dynamics.self_collision import Capsules, Pairs
from ...maths.rotations import UP, Array
from .double import CONTROLS, Double, Physics
from .hills import Hills

_KINDS = 16
"""Of physics."""
_CROSSING_M = 0.035


def _crossing(part: Part) -> Pairs:
    """The bodies that the clip puts well inside each other. Those that only brush must collide, as
    they do in a bake as soon as they are off the clip."""
    model, states, capsules = part.model, part.prepared(ServedClip).states, Capsules(part.model)
    gaps_m = capsules.gaps_m(states.rotations, model.origins_m(states.rotations, states.com_m))
    return frozenset(compress(capsules.pairs, gaps_m.min(axis=0) < -_CROSSING_M * model.size))


class Doubles:
    def __init__(self, part: Part, count: int, threads: int, random: np.random.Generator) -> None:
        self._model, self._threads, self._random = part.model, threads, random
        self._double = Double(part.model, part.prepared(ServedClip).servos, _crossing(part))
        self._rollout = Rollout(nthread=threads if threads > 1 else 0)
        self._rows, self.steps = np.zeros((count, self._double.row_size)), 0
        self._hills = Hills(count, part.model.size)
        self._com_m = np.zeros((count, 1, 3))
        self.joints_m = np.zeros((count, part.model.count, 3))

    @property
    def ground_m(self) -> Array:
        """The height under each one's centre of mass."""
        return self._hills.under(self._com_m)[0][:, 0, 2]

    def take_steps(self, steps: int) -> None:
        """From now on, so many in a period."""
        if steps != self.steps:
            count, self.steps = len(self._rows), steps
            kinds = [self._double.build(Physics.drawn(self._random), steps) for _ in range(_KINDS)]
            self._models = [kinds[index * _KINDS // count] for index in range(count)]
            self._datas = [mujoco.MjData(kinds[0]) for _ in range(self._threads)]
            self._path = np.empty((count, steps, self._double.row_size))

    def place(self, which: Array, states: State, hills_m: Array) -> State:
        """On new hills with these spreads of height. Returns the states as lifted onto them."""
        self._hills.redraw(which, hills_m, self._random)
        self._locate(which, states)
        lifts_m = self._hills.under(self._points_m[which], which)[0].max(axis=1) * UP
        states = states._replace(com_m=states.com_m + lifts_m)
        self._rows[which] = self._double.rows_of(states)
        self._locate(which, states)
        return states

    def advance(self, targets_rad: Array, pushes_n: Array) -> State:
        """By one period."""
        self._rollout.rollout(
            self._models,
            self._datas,
            self._rows,
            self._double.controls(targets_rad, pushes_n, self._hills.under(self._points_m)),
            control_spec=CONTROLS,
            skip_checks=True,
            nstep=self.steps,
            state=self._path,
        )
        self._rows[:] = self._path[:, -1]
        states = self._double.states_of(self._rows)
        self._locate(slice(None), states)
        return states

    def close(self) -> None:
        self._rollout.close()

    @property
    def _points_m(self) -> Array:
        """Those that have a plane of ground under them: the centre of mass, and the ankles."""
        return np.concatenate([self._com_m, self.joints_m[:, self._model.feet]], axis=1)

    def _locate(self, which: Array | slice, states: State) -> None:
        self._com_m[which, 0] = states.com_m
        self.joints_m[which] = self._model.origins_m(states.rotations, states.com_m)
