"""A body that has landed, or gone limp: it rolls or slides on, slumps, and comes to rest."""

from __future__ import annotations

import math

import numpy as np

from ...dynamics.rigid_body import Dynamics, State
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...scene.sensors import Senses
from ...shot import PHYSICS_HZ, TICK_HZ, TICK_S, Push
from ..common.base import Command, Ending, Muscular, Phase
from ..common.blows import Blow
from ..common.part import Part
from ..common.plan import Fall
from ..common.standing import can_protect
from .falling import ground_velocity_m_s, is_on_trunk
from .posing import posed_plan
from .protective_pose import Poses, leading_side, per_joint

_LAST_TONE = 0.3
"""What a body that goes limp starts with."""
_GOING_LIMP_S = 0.35
_BRACED_TONES = {"spine": 0.8, "chest": 1.0, "head": 3.0, "upper_arm": 1.0, "forearm": 1.5}
_BRACED_LIMB_TONE, _RELAXING_S = 0.15, 0.15
_SPRAWLING_TONE, _SAGGING_TONE, _SPRAWLING_S = 0.22, 0.033, 1.1
_UNPROPPING_TONES = {"upper_arm": 0.5, "forearm": 0.2}
_TUMBLING_M_S, _LONGEST_DESCENT_S = 1.0, 0.8
_COVERING_BELOW_M, _COVERING_S = 0.3, 0.12
"""A body that tumbles this far below where it landed curls up, with this time constant."""
_DROPPING_S = 0.3
"""This long in the air is a fall of its own."""
_DRY_FRICTION_S2 = 2.0
"""A resting joint's friction over the inertia that it moves [rad/s²]."""
_SETTLING_AFTER_S, _SETTLING_S, _SETTLED = 1.0, 0.05, 10.0
"""Once the trunk has stopped, that friction grows, as joints take up their slack."""
_STILL_RAD_S, _INERT_RAD_S = 0.35, 0.005
_SHORTEST_REST_S = 0.1
_STEPS_PER_TICK = PHYSICS_HZ // TICK_HZ


class Slumping(Muscular):
    """One that is `protecting` itself stays braced until it stops. Any other loses its `tone`."""

    phase = Phase.FALLING

    def __init__(
        self,
        part: Part,
        state: State,
        time_s: float,
        collisions: tuple[Push, ...] = (),
        *,
        protecting: bool,
        tone: float = _LAST_TONE,
    ) -> None:
        super().__init__(part)
        model, self.collisions = part.model, collisions
        self._protecting, self._leading = protecting, leading_side(model, state)
        self._pose = part.muscles.angles_rad(model.local_rotations(state.rotations))
        self._tones = np.full(len(self._pose), tone)
        if protecting:
            self._tones = per_joint(model, _BRACED_TONES, _BRACED_LIMB_TONE)
        self._sprawling = np.where(model.in_leg, _SPRAWLING_TONE, _SAGGING_TONE)
        if protecting:  # or it would stay propped on its elbows
            face_up = max(state.rotations.item(0, 2, 1), 0.0)
            self._sprawling += face_up * per_joint(model, _UNPROPPING_TONES)
        self._sprawling *= model.human[1:] * (tone > 0)
        self._began_at_m = state.com_m.item(2)
        self._since_s = self._tumbled_s = self._borne_s = self._stirred_s = time_s
        """When it began; and last tumbled, touched anything, and was moved by a behaviour."""
        self._has_landed = protecting
        self._still_s = 0.0
        """How long it has lain still."""

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        if round(time_s * PHYSICS_HZ) % _STEPS_PER_TICK == 0:
            self._notice(time_s, state, senses)
            self._decide(time_s, state, senses)
        command = self._drive(state, self.part.muscles.toward(state, self._aim), self._aim_gains)
        if self._is_inert:
            command = command._replace(steps=_STEPS_PER_TICK, inert=True)
        return command._replace(friction_nm=self._friction_nm)

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        part, shot = self.part, self.part.lead.shot
        dropping = time_s - self._borne_s > _DROPPING_S and time_s - self._tumbled_s < 2 * TICK_S
        if dropping and self._protecting and can_protect(part, time_s):
            return Ending.FELL
        rested = self._still_s > max(shot.lie_s, _SHORTEST_REST_S)
        return Ending.RESTED if rested else None

    def _notice(self, time_s: float, state: State, senses: Senses) -> None:
        model = self.part.model
        if senses.touches or senses.pinned:
            self._borne_s = time_s
        self._has_landed = self._has_landed or is_on_trunk(model, senses)
        # It may stop on its knees, or hang from something, without its trunk ever landing.
        going_down = not self._has_landed and time_s < self._since_s + _LONGEST_DESCENT_S
        speed_m_s = rot.length(state.com_m_s - ground_velocity_m_s(self.part, state, senses))
        if going_down or speed_m_s > _TUMBLING_M_S * model.size**0.5:
            self._tumbled_s = time_s
        quiet = np.abs(state.spins_rad_s).max() < _STILL_RAD_S
        quiet &= time_s > max(self._tumbled_s, self._stirred_s + TICK_S)
        self._still_s = self._still_s + TICK_S if quiet and not senses.pinned else 0.0

    def _decide(self, time_s: float, state: State, senses: Senses) -> None:
        """This tick's pose, gains and friction."""
        part, calm_s = self.part, time_s - self._tumbled_s
        sprawled = part.prepared(Poses).sprawled[self._leading]
        # Without this it could stay as it stopped: kneeling, sitting, or with a shin in the air.
        sprawl = self._sprawling * math.sin(math.pi * min(calm_s / _SPRAWLING_S, 1.0)) ** 2
        tone = self._guard(time_s, state) * part.cue(time_s).stiffness + sprawl
        sunk = sprawl / (tone + 1e-9) if calm_s < _SPRAWLING_S else np.ones_like(tone)
        self._aim = self._pose + sunk[:, None] * (sprawled - self._pose)
        self._aim_gains = self._gains(tone)
        if calm_s == 0:
            self._friction_nm, self._is_inert = None, False
            return
        self._behave(time_s, state, senses, tone)
        settling_s = time_s - max(self._tumbled_s, self._stirred_s) - _SETTLING_AFTER_S
        settled = min(max(settling_s, 0) / _SETTLING_S, _SETTLED)
        self._friction_nm = (1 + settled) * _DRY_FRICTION_S2 * part.inertias_kg_m2
        self._is_inert = settled == _SETTLED and np.abs(state.spins_rad_s).max() < _INERT_RAD_S

    def _guard(self, time_s: float, state: State) -> Array:
        """The tone that is left from the fall. One that protects itself also moves its pose on."""
        model, poses = self.part.model, self.part.prepared(Poses)
        if not self._protecting:
            return self._tones * math.exp(-(time_s - self._since_s) / _GOING_LIMP_S)
        if self._began_at_m - state.com_m.item(2) > _COVERING_BELOW_M * model.size:
            change_rad = poses.covered[self._leading] - self._pose
        else:  # legs that stayed drawn up would roll it over
            change_rad = (poses.sprawled[self._leading] - self._pose) * model.in_leg[:, None]
        if time_s == self._tumbled_s:
            self._pose = self._pose + TICK_S / _COVERING_S * change_rad
        return self._tones * math.exp(-(time_s - self._tumbled_s) / _RELAXING_S)

    def _behave(self, time_s: float, state: State, senses: Senses, tone: Array) -> None:
        """Lets behaviours move the aim. The stiffness that they add is all that a slack joint has.

        A body that is limp answers no hits, only keys.
        """
        part, model, cue = self.part, self.part.model, self.part.cue(time_s)
        pushes = senses.pushes + self.collisions if self._protecting else ()
        if not any(isinstance(push, Blow) for push in pushes) and max(cue.weights) <= 1:
            return
        dynamics, fall = Dynamics(model, state), Fall(lain_s=time_s - self._tumbled_s)
        plan = posed_plan(part, time_s, dynamics, self._aim, self._aim_gains, fall, pushes=pushes)
        if (effort := np.maximum(plan.cue.stiffness - cue.stiffness, 0)).any():
            self._aim = part.muscles.angles_rad(model.local_rotations(plan.target.rotations))
            self._aim_gains, self._stirred_s = self._gains(tone + effort), time_s
