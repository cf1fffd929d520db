"""Marks a period of rehearsal: by the paper's reward, and by what that lets pass."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...control.common.part import Part
from ...control.joint_policy.observation import straying_m_s
from ...control.joint_policy.servos import PERIOD_S, PERIOD_TICKS, ServedClip
from ...control.learned.reward import imitation
from ...dynamics.rigid_body import Model, State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array

_SUNK_M, _TURNED_RAD = 0.22, 0.95
"""An episode is terminated this far off the clip, which is short of where a bake has fallen."""
_STRAYING_M_S, _ASTRAY_M, _MISSHAPEN_M, _SLIP_M_S = 0.5, 0.15, 0.15, 0.5
_JOLTING, _CALMEST_M_S2 = 2.0, 3.0
"""A jolt, as a multiple of the clip's usual acceleration, and the least that is taken for that."""
_GRIP, _FIDGETING = 0.2, 0.3


class Weights(NamedTuple):
    """Beside the paper's reward, which has 1."""

    balance: float
    place: float
    shape: float
    calm: float


class Marks(NamedTuple):
    is_up: Array
    imitation: Array
    """The paper's reward."""
    balance: Array
    """How far it is from being terminated. The paper's reward hardly tells until it is too late."""
    place: Array
    """How near it is to the clip's centre of mass, and how well it closes on that."""
    shape: Array
    """How near its joints are to the clip's, about the pelvis. The paper's term for hands and feet
    tells nothing once the whole body is a few centimetres out of place."""
    calm: Array
    """1 unless its joints are jolted harder than the clip's, as by a stamp or a hop."""
    grip: Array
    """1 unless a foot that the clip has planted slides."""
    fidgeting: Array
    """The mean square change of the action, by which a policy buzzes."""

    @classmethod
    def of(cls, part: Part, ticks: Array, states: State, moved_m: Array, change: Array) -> Marks:
        """At the period's end, with how the joints moved and the action changed in it.

        All is in the clip's frame.
        """
        model, clip, periods = part.model, part.prepared(ServedClip), part.prepared(_Periods)
        size, wanted, now = model.size, clip.state_on(ticks), clip.within(ticks)
        turns = rot.to_vector(states.rotations[:, 0] @ rot.inverse(wanted.rotations[:, 0]))
        off_m = (states.com_m - wanted.com_m) / size
        straying = straying_m_s(states, wanted, size) * (1 - UP) / (_STRAYING_M_S * size**0.5)
        lost = np.array([rot.length(turns) / _TURNED_RAD, np.abs(off_m[:, 2]) / _SUNK_M])
        joints_m = model.offsets(states.rotations - wanted.rotations)[0] / size
        excess_m_s2 = _accelerations_m_s2(model, states, moved_m) - periods.accelerations_m_s2[now]
        jolts_m_s2 = np.sqrt(np.square(np.maximum(excess_m_s2, 0)).mean(axis=1))
        slips_m = rot.length(moved_m - periods.moved_m[now])[:, model.feet] * periods.planted[now]
        return cls(
            lost.max(axis=0) < 1,
            imitation(model, states, wanted).total,
            1 - lost.mean(axis=0),
            (3 - np.hypot(rot.length(straying), 1) - rot.length(off_m[:, :2]) / _ASTRAY_M) / 2,
            1 - rot.length(joints_m - joints_m[:, :1]).mean(axis=1) / _MISSHAPEN_M,
            1 - jolts_m_s2 / (_JOLTING * periods.usual_m_s2),
            np.exp(-slips_m.sum(axis=1) / (_SLIP_M_S * size**0.5 * PERIOD_S)),
            np.square(change).mean(axis=1),
        )

    def rewards(self, weights: Weights) -> Array:
        """From 0 to 1."""
        marks = self.imitation, self.balance, self.place, self.shape, self.calm, self.grip
        earned = np.average(marks, 0, (1, *weights, _GRIP))
        return np.maximum(earned - _FIDGETING * self.fidgeting, 0) * self.is_up


class _Periods:
    """What the clip does in the period that ends on each tick."""

    def __init__(self, part: Part) -> None:
        model, states, reference = part.model, part.prepared(ServedClip).states, part.reference
        joints_m = model.origins_m(states.rotations, states.com_m)
        before = np.maximum(np.arange(len(joints_m)) - PERIOD_TICKS, 0)
        self.moved_m = joints_m - joints_m[before]
        self.planted = reference.planted & reference.planted[before]
        self.accelerations_m_s2 = _accelerations_m_s2(model, states, self.moved_m)
        whole = self.accelerations_m_s2[PERIOD_TICKS : reference.last_tick]
        self.usual_m_s2 = max(float(np.sqrt(np.square(whole).mean())), _CALMEST_M_S2)


def _accelerations_m_s2(model: Model, states: State, moved_m: Array) -> Array:
    """Of each joint: the steady one that would move it so far in a period, to end at its speed."""
    speeds_m_s = model.origins_m(rot.skew(states.spins_rad_s) @ states.rotations, states.com_m_s)
    return 2 * rot.length(speeds_m_s - moved_m / PERIOD_S) / PERIOD_S
