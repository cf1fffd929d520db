"""The control law of SIMBICON as published (Yin, Loken and van de Panne, 2007)."""

from __future__ import annotations

import bisect

import numpy as np

from . import rotations as rot
from .cues import Cue
from .dynamics import Dynamics
from .muscles import Errors, Gains, Muscles, Pull, Wiring
from .physique import Physique, facing_turn
from .reference import Target
from .rotations import Array
from .shot import PHYSICS_HZ
from .stride import Stride
from .walk import GaitStyle

_STIFFNESS_NM_RAD, _WAIST_NM_RAD, _DAMPING_S = 300.0, 1000.0, 0.1
_PAPER_WEIGHT_N = 70 * 9.81
_TORSO = 1000 / 300
_STEERING = 0.6
"""The share of a change of speed that is taken off v in the feedback."""


class PaperServos:
    def __init__(self, gait: GaitStyle, body: Physique, ends: list[float], upper: Gains) -> None:
        self._gait, self._body, self._ends = gait, body, ends
        model = self._model = body.model
        waist = np.isin(model.parts[1:], ("spine", "chest"))
        loading = model.mass_kg * body.gravity_m_s2 * body.scale / _PAPER_WEIGHT_N
        stiffness = loading * np.where(waist, _WAIST_NM_RAD, _STIFFNESS_NM_RAD)
        own, damping = waist | model.in_leg, _DAMPING_S * body.time_scale * stiffness
        self._torso = loading * _WAIST_NM_RAD
        self._gains = Gains(np.where(own, stiffness, upper[0]), np.where(own, damping, upper[1]))
        self.wirings = [self._wiring(swing) for swing in range(2)]

    def pull(
        self,
        muscles: Muscles,
        stride: Stride,
        dynamics: Dynamics,
        upper: Target,
        ground_m_s: Array,
        cue: Cue,
    ) -> Pull:
        """Of every servo. The torso's has the stance hip's place, as `wirings` expect."""
        model, gait, body, state = self._model, self._gait, self._body, dynamics.state
        pose = gait.states[min(bisect.bisect(self._ends, stride.phase), len(gait.states) - 1)]
        swing, stance = model.thighs[stride.swing], model.thighs[stride.stance]
        course = stride.course

        # The swing hip's target moves by c_d·d + c_v·v, both forward and sideways.
        d_m = complex(*(state.com_m - dynamics.origins[stance + 2, 0])[:2])
        own_m_s = gait.speed_m_s * body.speed_scale * (1 - 2 * gait.backward) * course.facing
        v_m_s = complex(*(state.com_m_s - ground_m_s)[:2]) - _STEERING * (
            course.velocity_m_s - own_m_s
        )
        feedback = (
            gait.position_gain * d_m / body.scale + gait.velocity_gain * v_m_s / body.speed_scale
        )
        feedback *= cue.balance / course.facing

        turns = np.zeros((5, 3))
        turns[:, 0] = (
            pose.swing_hip_rad + feedback.real,
            pose.swing_knee_rad,
            pose.swing_ankle_rad,
            pose.stance_knee_rad,
            pose.stance_ankle_rad,
        )
        turns[0, 1] = feedback.imag
        turns = rot.from_vector(turns)
        rotations, spins = upper.rotations.copy(), upper.spins_rad_s.copy()
        rotations[swing] = facing_turn(course.facing) @ turns[0]
        rotations[stance] = state.rotations[stance]
        for child, turn in zip(
            (swing + 1, swing + 2, stance + 1, stance + 2), turns[1:], strict=True
        ):
            rotations[child] = rotations[child - 1] @ turn
        errors = Errors.between(
            model, state, state._replace(rotations=rotations, spins_rad_s=spins)
        )
        for joint, which in ((swing - 1, swing), (stance - 1, 0)):
            errors.joints_rad[joint] = errors.bodies_rad[which]
            errors.joints_rad_s[joint] = errors.bodies_rad_s[which]
        tone = cue.stiffness
        stiffness, damping = self._gains[0] * tone, self._gains[1] * np.sqrt(tone)
        stiffness[stance - 1] *= _TORSO
        damping[stance - 1] *= _TORSO
        stiffness = np.minimum(stiffness, muscles.stiffest_nm_rad)
        return muscles.springs(errors, Gains(stiffness, damping), 1 / PHYSICS_HZ)

    def _wiring(self, side: int) -> Wiring:
        """Swing thigh and torso are sensed in the world, and the stance hip takes the remainder."""
        model = self._model
        swing, stance = model.thighs[side], model.thighs[1 - side]
        sensed, routed = model.across_joints.copy(), np.eye(model.count - 1)
        sensed[[swing - 1, stance - 1]] = np.eye(model.count)[[swing, 0]]
        routed[stance - 1, [swing - 1, stance - 1]] = -1
        return Wiring(sensed, routed)
