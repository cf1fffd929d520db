"""What every balanced tracker has: muscles that follow the clip, a sense of hits, and assist."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import Dynamics, State
from ...maths.rotations import Array
from ...ragdoll import as_vector
from ...reference.trajectory import Target
from ...scene.sensors import Senses, Touch
from ...shot import GRAVITY_M_S2, TICK_S, Push, ticks_for, ticks_in
from ..behaviours.registry import cue_at
from ..common.base import Command, Controller, Ending, Errand, Events, Need
from ..common.carried_pose import CarriedPose
from ..common.hit_reaction import Startle
from ..common.impacts import Brushed, brushed, with_touches
from ..common.keyed_inputs import Cue
from ..common.part import Part
from ..common.standing import (
    HOPELESS_M,
    LEAST_TO_STAND,
    LEAST_TO_STEP,
    LIFTED_S,
    is_down,
    is_over_drop,
)
from ..footsteps.manners import MANNERS, Manner
from ..footsteps.stagger import Stagger
from ..footsteps.upper_body import Balancing
from ..whole_body.assist import Allowance, full_ceilings
from ..whole_body.solver import FIRST_GUESS
from .creature_steps import Paw
from .gait import Gait
from .leg_reach import LegReach
from .terrain_adaptation import Terrain

_LEG_TONE = 0.14
"""The legs answer mostly to balance, which a full pull toward the clip would fight."""
_SPIN_AS_SPEED = 0.9
"""How much of any turning that the clip does not have will end up as speed."""
_BALANCED_M, _STAGGERING_M = 0.15, 0.35
_ASSIST_GONE_AT_M = 0.4
"""After a hit, assist has faded out when the capture point is this far from the feet."""
_LANDING_S = 1.0
"""From touching down after a drop to having risen again."""
_LANDING_CROUCH_M = 0.25
_BREEZE = 0.005
"""A steady force below this share of the body's weight is no disturbance."""


class Memory(NamedTuple):
    """All that one tick leaves for the next."""

    gait: Gait
    terrain: Terrain
    began_s: float
    """When the clip would have begun, to be where it is."""
    reach: LegReach = LegReach()
    stagger: Stagger | None = None
    """While the footstep planner has the feet."""
    manner: Manner = MANNERS[0]
    """Of its next stagger."""
    errand: Errand | None = None
    """Until it sets out."""
    balancing: Balancing = Balancing()
    capture_error_m: complex = 0j
    strain: Array = FIRST_GUESS
    off_balance_m: complex = 0j
    """The capture point, from where the feet would have it."""
    hits: tuple[Push, ...] = ()
    """The collisions that it has felt."""
    brushed: Brushed = ()
    aloft_s: float = 0.0
    """How long nothing has borne its weight."""
    landed_s: float = -math.inf
    """When it last came down on its feet from a drop."""
    carried_over: CarriedPose | None = None
    paws: tuple[Paw, ...] = ()
    """A creature's, in place of the gait's feet."""

    def is_landing(self, time_s: float) -> bool:
        return time_s < self.landed_s + _LANDING_S


def com_errors(state: State, target: Target) -> tuple[complex, complex]:
    """The centre of mass's place and velocity, less the target's."""
    (x, y, _), (x_s, y_s, _), *_ = target.com.tolist()
    (at_x, at_y, _), (going_x, going_y, _) = state.com_m.tolist(), state.com_m_s.tolist()
    return complex(at_x - x, at_y - y), complex(going_x - x_s, going_y - y_s)


class Tracker(Controller):
    def __init__(self, part: Part, terrain: Terrain, began_s: float) -> None:
        shot, model, self.part = part.shot, part.model, part
        self.nudges = part.sway
        """Of its goals, on each tick: its sway, and whatever final effort has added."""
        self._rehearsed, self._need = part, (0.0, 0.0)
        """The assist that the undisturbed clip of that part needs just now."""
        self.memory = Memory(Gait(back_to_path=shot.homeward), terrain, began_s)
        inertias = part.inertias_kg_m2 * np.where(model.in_leg, _LEG_TONE, 1)
        self._gains = Gains.of(shot.muscles, inertias)

    @property
    def clock(self) -> float:
        return self.memory.gait.clock

    @property
    def is_disturbed(self) -> bool:
        return self.memory.gait.shaken

    @property
    def keeps_to_clip(self) -> bool:
        return self.memory.stagger is None

    def in_manner(self, manner: Manner) -> Self:
        twin, stagger = self.fork(), self.memory.stagger
        twin.memory = self.memory._replace(
            manner=manner, stagger=stagger and stagger.afresh(manner)
        )
        return twin

    @property
    def awkwardness(self) -> float | None:
        return self.memory.stagger.struggle if self.memory.stagger else None

    @property
    def is_balanced(self) -> bool:
        off_m = abs(self.memory.off_balance_m) / self.part.model.size
        return self.keeps_to_clip and off_m < _BALANCED_M

    @property
    def events(self) -> Events:
        memory = self.memory
        steps_s = tuple(memory.began_s + time_s for time_s in memory.gait.landings_s)
        return Events(steps_s, tuple(hit.start_s for hit in memory.hits))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        part, memory = self.part, self.memory
        lifted = senses.pinned and memory.aloft_s > LIFTED_S
        # A foot left on a ledge would pitch it over, so it lets go once the other finds nothing.
        is_off = memory.aloft_s > 0 or memory.stagger is not None
        dropping = memory.terrain.missing and (
            is_off or is_over_drop(part, state, senses, memory.terrain.height_m)
        )
        if cue_at(part, time_s, senses.pushes + memory.hits).is_felled:
            return Ending.FELL
        if part.cue(time_s).legs < LEAST_TO_STAND or lifted or dropping:
            return Ending.CANNOT_STAND
        height_m = state.com_m.item(2) - memory.terrain.height_m
        if memory.is_landing(time_s):
            height_m += _LANDING_CROUCH_M * part.model.size
        down = is_down(part, self.clock, state, height_m, staggering=memory.stagger is not None)
        if down or self._is_overwhelmed(time_s):
            return Ending.FELL
        return Ending.RISEN if self._has_risen else None

    @property
    def _has_risen(self) -> bool:
        """A humanoid's get-up that does not end standing holds its last pose."""
        part, tick = self.part, self.memory.gait.tick
        if part.get_up is None or tick < ticks_for(part.get_up):
            return False
        return not part.model.feet or part.footfalls.on_feet[tick]

    def _is_overwhelmed(self, time_s: float) -> bool:
        """Whether to give up: struggling against a hopeless hit would only look wild."""
        part, memory = self.part, self.memory
        off_m = abs(memory.off_balance_m) / part.model.size * memory.gait.shaken
        if not part.model.feet:
            return off_m > HOPELESS_M
        if part.cue(time_s).balance <= LEAST_TO_STEP:
            return off_m > HOPELESS_M / 2
        if memory.stagger and memory.stagger.is_hopeless(part.model.size):
            return True
        # Only a hit that throws it off its feet, or is twice too hard, gets no first step.
        return off_m > HOPELESS_M * (1 if memory.aloft_s > LIFTED_S else 2)

    @property
    def may_strike(self) -> bool:
        """Whether it is doing more than put its soles down on even ground, as the clip does."""
        memory, size = self.memory, self.part.model.size
        left, right = (tread.height[0] for tread in memory.terrain.treads)
        staggering = memory.gait.shaken and abs(memory.off_balance_m) > _STAGGERING_M * size
        uneven = abs(left - right) > 0.02 * size
        on_feet = self.part.model.feet and self.part.footfalls.on_feet[memory.gait.tick]
        return bool(staggering or uneven or memory.brushed or not on_feet)

    def nudged(self, nudges: Array) -> Self:
        twin = self.fork()
        twin.nudges = nudges
        return twin

    def limit_assist(self, need_at: Need) -> None:
        if self.is_disturbed and self.part.shot.assist:
            self._need = need_at(self._rehearsed, self.memory.gait.tick)

    def lengthened(self, part: Part) -> Self:
        twin = super().lengthened(part)
        twin.nudges = np.concatenate([self.nudges, part.sway[len(self.nudges) :]])
        return twin

    def landed(self, clock: float, time_s: float, terrain: Terrain) -> Self:
        """Back on its feet somewhere else, at this tick of the clip."""
        twin, before = self.fork(), self.memory
        gait = Gait(back_to_path=False, clock=clock, shaken=True, absorbing=True)
        began_s = time_s - clock * TICK_S
        twin.memory = Memory(gait, terrain, began_s, hits=before.hits, landed_s=time_s)
        return twin

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        """Works in the terrain's frame, where the clip's floor is at height 0."""
        touches = self._unmeant(senses.touches)
        hits = with_touches(self.memory.hits, touches, time_s, self.part.model, state)
        blocked = brushed(self.memory.brushed, touches, time_s)
        borne = any(touch.supports for touch in senses.touches)
        aloft_s = 0.0 if borne else self.memory.aloft_s + TICK_S
        self.memory = self.memory._replace(hits=hits, brushed=blocked, aloft_s=aloft_s)
        turn = self.memory.terrain.carriage.world_from_local
        local, senses = self._localised(state, senses)
        command = self._act(time_s, local, senses)
        if local is state:
            return command
        assist = None if command.assist is None else command.assist @ turn.T
        return command._replace(torques_nm=command.torques_nm @ turn.T, assist=assist)

    def _unmeant(self, touches: tuple[Touch, ...]) -> tuple[Touch, ...]:
        """One that sits, leans, braces or climbs rubs against the scenery, and is not struck."""
        stagger = self.memory.stagger
        if self.part.reference.at_furniture[self.memory.gait.tick] or (
            stagger and stagger.around.are_in_use
        ):
            return tuple(touch for touch in touches if touch.loose)
        return touches

    def _localised(self, state: State, senses: Senses) -> tuple[State, Senses]:
        """In the terrain's frame, with the collisions that it has felt among the pushes."""
        memory, carriage = self.memory, self.memory.terrain.carriage
        turn = carriage.world_from_local
        pushes = tuple(p for p in senses.pushes if p.start_s + p.duration_s > memory.began_s)
        pushes += memory.hits
        if senses.ground is None and not any(carriage.origin_m.tolist()) and turn.item(0) == 1:
            return state, senses._replace(pushes=pushes)
        pushes = tuple(replace(push, force_n=as_vector(push.force_n @ turn)) for push in pushes)
        steady_n = senses.steady_n - self.part.model.mass_kg * carriage.acceleration_m_s2
        senses = senses._replace(pushes=pushes, steady_n=steady_n @ turn)
        return memory.terrain.frame.to_local(state), senses

    @abstractmethod
    def _act(self, time_s: float, state: State, senses: Senses) -> Command:
        """One tick in the terrain's frame, which also leaves the next `memory`."""

    def _nudge(self, time_s: float) -> Array:
        return self.nudges[min(ticks_in(time_s - self.memory.began_s), len(self.nudges) - 1)]

    def _is_unsettled(self, cue: Cue, senses: Senses) -> bool:
        """Whether anything but a hit has made this other than the undisturbed clip."""
        part = self.part
        carriage = self.memory.terrain.carriage  # a jolt of the ground has a threshold of its own
        steady_n = senses.steady_n
        if any(carriage.acceleration_m_s2.tolist()):
            steady_n = (
                steady_n
                + part.model.mass_kg * carriage.acceleration_m_s2 @ carriage.world_from_local
            )
        blown = math.hypot(*steady_n.tolist()) > _BREEZE * part.model.mass_kg * GRAVITY_M_S2
        impaired = min(cue.legs, cue.spine, cue.balance) < 1 or part.shot.muscles.sway > 0
        terrain = self.memory.terrain
        return bool(impaired or blown or senses.holding or terrain.upsetting or terrain.missing)

    def _capture_error_m(
        self,
        dynamics: Dynamics,
        target: Target,
        astray: tuple[complex, complex],
        felt: Startle,
        steady_n: Array,
    ) -> complex:
        """As far as the character has noticed it. `astray` is from `com_errors`."""
        model, state, noticed = self.part.model, dynamics.state, self.memory.capture_error_m
        rate = self.part.rates[self.memory.gait.tick]
        spin = complex(*(dynamics.angular_momentum - target.com[3])[:2].tolist())
        rolling = -1j * spin / (model.mass_kg * max(state.com_m.item(2), 0.3 * model.size))
        error = astray[0] + (astray[1] + _SPIN_AS_SPEED * rolling) / rate + felt.to_come_m
        error += complex(*steady_n.tolist()[:2]) / (model.mass_kg * rate**2)
        return complex(noticed + felt.alertness * (error - noticed))

    def _allowance(
        self, gait: Gait, felt: Startle, cue: Cue, unsteadiness_m: float
    ) -> Allowance | None:
        part = self.part
        force_n, torque_nm = full_ceilings(cue.assist * part.shot.assist, part.model.mass_kg)
        if gait.shaken:
            force_n, torque_nm = min(force_n, self._need[0]), min(torque_nm, self._need[1])
        left = min(2 - 2 * unsteadiness_m / (_ASSIST_GONE_AT_M * part.model.size), 1.0)
        left *= cue.legs * cue.balance * (not self.memory.terrain.missing)
        if left <= 0 or force_n == 0:
            return None
        return Allowance(left * force_n, left * torque_nm, felt.directions)
