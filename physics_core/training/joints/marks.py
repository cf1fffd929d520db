"""Marks a period of rehearsal: by the paper's reward, and by what that lets pass."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...control.common.part import Part
from ...control.joint_policy.observation import Observer, straying_m_s
from ...control.joint_policy.servos import PERIOD_S, PERIOD_TICKS
from ...control.learned.reward import imitation
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array

_SUNK_M, _TURNED_RAD = 0.22, 0.95
"""An episode is terminated this far off the clip, which is short of where a bake has fallen."""
_STRAYING_M_S, _ASTRAY_M, _MISSHAPEN_M, _SLIP_M_S = 0.5, 0.15, 0.15, 0.5
_GRIP, _FIDGETING = 0.2, 0.3


class Weights(NamedTuple):
    """Beside the paper's reward, which has 1."""

    balance: float
    place: float
    shape: float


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
    grip: Array
    """1 unless a foot that the clip has planted slides."""
    fidgeting: Array
    """The mean square change of the action, by which a policy buzzes."""

    @classmethod
    def of(cls, part: Part, ticks: Array, states: State, moved_m: Array, change: Array) -> Marks:
        """At the period's end, with how the ankles moved and the action changed in it.

        All is in the clip's frame.
        """
        observer, size, before = part.prepared(Observer), part.model.size, ticks - PERIOD_TICKS
        wanted, now = observer.clip.state_on(ticks), observer.clip.within(ticks)
        turns = rot.to_vector(states.rotations[:, 0] @ rot.inverse(wanted.rotations[:, 0]))
        off_m = (states.com_m - wanted.com_m) / size
        straying = straying_m_s(states, wanted, size) * (1 - UP) / (_STRAYING_M_S * size**0.5)
        lost = np.array([rot.length(turns) / _TURNED_RAD, np.abs(off_m[:, 2]) / _SUNK_M])
        joints_m = part.model.offsets(states.rotations - wanted.rotations)[0] / size
        slips_m = rot.length(moved_m - observer.ankles_m[now] + observer.ankles_m[before])
        slips_m *= part.reference.planted[now] & part.reference.planted[before]
        return cls(
            lost.max(axis=0) < 1,
            imitation(part.model, states, wanted).total,
            1 - lost.mean(axis=0),
            (3 - np.hypot(rot.length(straying), 1) - rot.length(off_m[:, :2]) / _ASTRAY_M) / 2,
            1 - rot.length(joints_m - joints_m[:, :1]).mean(axis=1) / _MISSHAPEN_M,
            np.exp(-slips_m.sum(axis=1) / (_SLIP_M_S * size**0.5 * PERIOD_S)),
            np.square(change).mean(axis=1),
        )

    def rewards(self, weights: Weights) -> Array:
        """From 0 to 1."""
        marks = self.imitation, self.balance, self.place, self.shape, self.grip
        earned = np.average(marks, 0, (1, *weights, _GRIP))
        return np.maximum(earned - _FIDGETING * self.fidgeting, 0) * self.is_up
