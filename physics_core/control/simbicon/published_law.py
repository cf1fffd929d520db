"""The control law of SIMBICON as published (Yin, Loken and van de Panne, 2007)."""

from __future__ import annotations

import bisect

import numpy as np

from ...dynamics.muscles import Errors, Gains, Muscles, Pull, Wiring
from ...maths import rotations as rot
from ...reference.trajectory import Target
from ...shot import GRAVITY_M_S2, PHYSICS_HZ
from ..legs.dimensions import Physique, facing_turn
from ..legs.sensing import LegSituation
from .gait_cycle import Cycle
from .state import Stride

_STIFFNESS_NM_RAD, _WAIST_NM_RAD, _DAMPING_S = 300.0, 1000.0, 0.1
"""The torso's own servo has the waist's stiffness."""
_PAPER_WEIGHT_N = 70 * GRAVITY_M_S2
_YAW = 0.2
"""About the vertical the servos are this much looser, and the stance hip also keeps its own thigh
facing forward. Otherwise the stance foot would spin."""
_TWIST_DAMPING = 0.03
_STEERING = 0.6
"""The share of a change of velocity that is taken off v in the feedback."""


class PaperServos:
    def __init__(self, cycle: Cycle, body: Physique, upper: Gains) -> None:
        self._cycle, self._body, model = cycle, body, body.model
        waist = np.isin(model.parts[1:], ("spine", "chest"))
        loading = model.mass_kg * body.gravity_m_s2 * body.leg_scale / _PAPER_WEIGHT_N
        self._gains, self.wirings = [], []
        for swing, stance in (model.thighs, model.thighs[::-1]):
            stiffness = loading * np.where(waist, _WAIST_NM_RAD, _STIFFNESS_NM_RAD)
            stiffness[stance - 1] = loading * _WAIST_NM_RAD
            own = Gains(stiffness, _DAMPING_S * body.time_scale * stiffness)
            self._gains.append(Gains(*np.where(waist | model.in_leg, own, upper)))
            # Swing thigh and torso are sensed in the world, and the stance hip takes the remainder.
            sensed, routed = model.across_joints.copy(), np.eye(model.count - 1)
            sensed[[swing - 1, stance - 1]] = np.eye(model.count)[[swing, 0]]
            routed[stance - 1, [swing - 1, stance - 1]] = -1
            self.wirings.append(Wiring(sensed, routed))

    def pull(self, muscles: Muscles, stride: Stride, now: LegSituation, upper: Target) -> Pull:
        """Of every servo. The torso's has the stance hip's place, as `wirings` expect."""
        model, state, states = self._body.model, now.dynamics.state, self._cycle.gait.states
        pose = states[min(bisect.bisect(self._cycle.ends, stride.phase), len(states) - 1)]
        swing, stance = model.thighs[stride.swing], model.thighs[stride.stance]
        feedback_rad = self._feedback_rad(stride, now)
        turns = np.zeros((5, 3))
        turns[0, :2] = pose.swing_hip_rad + feedback_rad.real, feedback_rad.imag
        turns[1:3, 0] = pose.swing_knee_rad, pose.swing_ankle_rad
        turns[3:, 0] = pose.stance_knee_rad, pose.stance_ankle_rad
        thigh, *joints = rot.from_vector(turns)
        rotations = upper.rotations.copy()
        rotations[swing] = facing_turn(stride.course.facing) @ thigh
        rotations[stance] = state.rotations[stance]
        for child, turn in zip((swing + 1, swing + 2, stance + 1, stance + 2), joints, strict=True):
            rotations[child] = rotations[child - 1] @ turn
        errors = Errors.between(model, state, upper.state._replace(rotations=rotations))
        for own, world in zip(errors[2:], errors[:2], strict=True):
            own[swing - 1], own[stance - 1] = world[swing] * (1, 1, _YAW), world[0] * (1, 1, _YAW)
        right_x, right_y, _ = state.rotations[stance, :, 0].tolist()
        facing = stride.course.facing
        errors.joints_rad[stance - 1, 2] += _YAW * (right_x * facing.real + right_y * facing.imag)
        errors.joints_rad_s[stance - 1, 2] += _TWIST_DAMPING * state.spins_rad_s[stance, 2]
        (stiffness, damping), tone = self._gains[stride.swing], now.cue.stiffness
        gains = Gains(np.minimum(stiffness * tone, muscles.stiffest_nm_rad), damping * tone**0.5)
        return muscles.pull(state, errors, gains, 1 / PHYSICS_HZ, ligaments=False)

    def _feedback_rad(self, stride: Stride, now: LegSituation) -> complex:
        """c_d·d + c_v·v, forward and to the left."""
        gait, body, dynamics, course = self._cycle.gait, self._body, now.dynamics, stride.course
        ankle_m = dynamics.origins[body.model.feet[stride.stance], 0]
        d_m = complex(*(dynamics.state.com_m - ankle_m)[:2])
        v_m_s = complex(*(dynamics.state.com_m_s - now.feet[stride.stance].ground_m_s)[:2])
        own_m_s = self._cycle.speed_m_s * (1 - 2 * gait.backward) * course.facing
        v_m_s -= _STEERING * (course.velocity_m_s - own_m_s)
        swing_rad = gait.position_gain * d_m / body.scale
        swing_rad += gait.velocity_gain * v_m_s / body.speed_scale
        return now.cue.balance * swing_rad / course.facing
