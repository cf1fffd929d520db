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

_STIFFNESS_NM_RAD = {"spine": 1000, "chest": 1000, "thigh": 1000, "shin": 600, "foot": 200}
_DAMPING_S = 0.065
"""The torso's own servo has the hip's stiffness. With the 300 and 0.1 s that the paper names for
most joints, a leg is too slow to get under a pushed body."""
_SWING_SHARE = 0.5
"""Of a hip's torque cap, for the swing hip. The stance hip bears that too, and needs the rest to
hold up the torso."""
_ANKLE_ROLL = 0.25
"""An ankle is this much looser sideways, so that a wide step's foot lies flat."""
_PAPER_WEIGHT_N = 70 * GRAVITY_M_S2
_YAW, _STANCE_YAW = 0.2, 0.3
"""About the vertical the servos are this much looser, and the stance hip also keeps its own thigh
facing forward. Otherwise the stance foot would spin."""
_TWIST_DAMPING = 0.03
_STEERING = 0.6
"""The share of a change of velocity that is taken off v in the feedback."""


class PaperServos:
    def __init__(self, cycle: Cycle, body: Physique, upper: Gains) -> None:
        self._cycle, self._body, model = cycle, body, body.model
        loading = model.mass_kg * body.gravity_m_s2 * body.leg_scale / _PAPER_WEIGHT_N
        stiffness = loading * np.array([_STIFFNESS_NM_RAD.get(part, 0) for part in model.parts[1:]])
        own = Gains(stiffness, _DAMPING_S * body.time_scale * stiffness)
        self._gains, self.wirings = Gains(*np.where(stiffness > 0, own, upper)), []
        for swing, stance in (model.thighs, model.thighs[::-1]):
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
        turns = np.zeros((6, 3))
        turns[0, 1], turns[1, 0] = feedback_rad.imag, pose.swing_hip_rad + feedback_rad.real
        turns[2:4, 0] = pose.swing_knee_rad, pose.swing_ankle_rad
        turns[4:, 0] = pose.stance_knee_rad, pose.stance_ankle_rad
        sideways, forward, *joints = rot.from_vector(turns)
        rotations = upper.rotations.copy()
        rotations[swing] = facing_turn(stride.course.facing) @ sideways @ forward
        rotations[stance] = state.rotations[stance]
        for child, turn in zip((swing + 1, swing + 2, stance + 1, stance + 2), joints, strict=True):
            rotations[child] = rotations[child - 1] @ turn
        errors = Errors.between(model, state, upper.state._replace(rotations=rotations))
        for own, world in zip(errors[2:], errors[:2], strict=True):
            own[swing - 1], own[stance - 1] = world[swing] * (1, 1, _YAW), world[0] * (1, 1, _YAW)
            for foot in model.feet:
                along = state.rotations[foot, :, 1]
                own[foot - 1] -= (1 - _ANKLE_ROLL) * (own[foot - 1] @ along) * along
        right_x, right_y, _ = state.rotations[stance, :, 0].tolist()
        facing = stride.course.facing
        twisted_rad = right_x * facing.real + right_y * facing.imag
        errors.joints_rad[stance - 1, 2] += _STANCE_YAW * twisted_rad
        errors.joints_rad_s[stance - 1, 2] += _TWIST_DAMPING * state.spins_rad_s[stance, 2]
        (stiffness, damping), tone = self._gains, now.cue.stiffness
        gains = Gains(np.minimum(stiffness * tone, muscles.stiffest_nm_rad), damping * tone**0.5)
        pull = muscles.pull(state, errors, gains, 1 / PHYSICS_HZ, ligaments=False)
        most_nm = _SWING_SHARE * model.max_torques_nm[swing - 1]
        pull.torques_nm[swing - 1] = rot.capped(pull.torques_nm[swing - 1], most_nm)
        return pull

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
