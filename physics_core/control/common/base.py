"""What a controller is, and those that do not balance."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, Self

import numpy as np

from ...dynamics.muscles import Actuator, Errors, Gains
from ...dynamics.rigid_body import Dynamics, State
from ...dynamics.self_collision import Pairs
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...reference.trajectory import Target
from ...scene.keyed_motion import Pose
from ...scene.sensors import Senses
from ...shot import PHYSICS_HZ, TICK_HZ
from .keyed_inputs import Cue
from .part import Part

Need = Callable[[Part, int], tuple[float, float]]
"""The assist's force [N] and torque [N·m] that a part's undisturbed clip uses on a tick."""


class Command(NamedTuple):
    """What to apply until the controller is asked again."""

    torques_nm: Array
    """On each joint's child, in world axes, shape (joints, 3)."""
    steps: int = 1
    """How many physics steps to hold it: one, or a whole tick's."""
    assist: Array | None = None
    """Force [N] and torque [N·m] on the pelvis's centre, shape (2, 3)."""
    toes_nm: tuple[float, ...] = (0.0, 0.0)
    """How hard each foot's toes resist being bent."""
    friction_nm: Array | None = None
    """Dry friction at each joint, which is what lets a limp body stop completely."""
    pelvis: Pose | None = None
    """Where the pelvis's centre is to be carried. Whatever force that takes counts as assist."""
    coarse: bool = False
    """Whether two steps of the engine will do for a tick, where there is only a level floor."""
    inert: bool = False
    """Whether the body lies still and slack, so that only something else could move it."""


class Phase(Enum):
    """What a controller is doing with its character."""

    PERFORMING = auto()
    ADRIFT = auto()
    FALLING = auto()
    GATHERING = auto()


class Ending(Enum):
    """Why a controller gives its character up. `rollout.transitions` has what follows each."""

    FELL = auto()
    CANNOT_STAND = auto()
    """For now: it hangs, drops or is weak at the knees."""
    LANDED = auto()
    GROUNDED = auto()
    """Its fall is over, or out of its hands."""
    RESTED = auto()
    READY_TO_RISE = auto()
    """By a clip of the user's."""
    ON_ALL_FOURS = auto()
    RISEN = auto()
    ROLLED_AWAY = auto()
    """From the pose that its get-up starts in."""


class Events(NamedTuple):
    """When things have happened to a controller, in the shot's time."""

    recovery_steps_s: tuple[float, ...] = ()
    hits_s: tuple[float, ...] = ()


class Errand(NamedTuple):
    """Where a character is sent after a blow, in the stage's frame."""

    place_m: complex
    facing: complex | None
    by_s: float
    from_s: float
    """Until then it only keeps its balance."""
    halts: bool = False
    """Whether it stops there, whatever its clip does."""


class Setback(NamedTuple):
    fallen: Controller
    """The one that was performing, as it was when it fell."""
    tries: int = 0
    """To get up."""


class Controller(ABC):
    """Drives one character. The stepping loop and the recorder ask it what is here."""

    part: Part
    phase = Phase.PERFORMING
    setback: Setback | None = None
    """From a fall until it is up again."""
    is_at_ease = False
    """Whether, as it last acted, it only stood or walked as its clip does."""

    @abstractmethod
    def act(self, time_s: float, state: State, senses: Senses) -> Command: ...

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        """Asked after every tick. None to go on."""
        return None

    def fork(self) -> Self:
        """A copy that goes on independently, for rewinding. Extend it for mutable state."""
        twin = object.__new__(type(self))  # a quarter of the time of `copy.copy`, on every tick
        twin.__dict__.update(self.__dict__)
        return twin

    def limit_assist(self, need_at: Need) -> None:  # noqa: B027 (most take none)
        """Called before every tick. Once disturbed, it takes no more than its clip needs."""

    def lengthened(self, part: Part) -> Self:
        """A copy that goes on with this version of its part, whose reference is longer."""
        twin = self.fork()
        twin.part = part
        return twin

    def risen(self, time_s: float, state: State, senses: Senses) -> Controller | None:
        """A copy of one that fell, which goes on from a stand wherever the body is; if it can."""
        return None

    def in_manner(self, manner: Any) -> Self:
        """Itself; or, if it can stagger, a copy that does so in this `footsteps.manners.Manner`."""
        return self

    def sent(self, errand: Errand) -> Self:
        """Itself; or, if it can be sent to a mark, a copy that will go there."""
        return self

    @property
    def awkwardness(self) -> float | None:
        """Of a stagger that it hopes to come out of, where 1 is the most that people show."""
        return None

    @property
    def is_balanced(self) -> bool:
        """Whether it could go on as it is, with no step to save itself."""
        return self.keeps_to_clip

    @property
    def clock(self) -> float | None:
        """The tick of its part's reference that it is following, if it is following any."""
        return None

    @property
    def keeps_to_clip(self) -> bool:
        """Whether its limbs are placed as the clip's are, and so may overlap where those do."""
        return self.clock is not None

    @property
    def is_disturbed(self) -> bool | None:
        """Whether anything has put it off its clip's timing. None if it cannot tell."""
        return None

    @property
    def may_strike(self) -> bool:
        """Whether more than its soles may come down hard, so that it needs shorter steps."""
        return True

    @property
    def passing(self) -> Pairs | None:
        """The pairs of its own bodies that may overlap, if it has a gait of its own."""
        return None

    @property
    def planted(self) -> tuple[bool, ...]:
        """Whether each foot bears weight, if it has a gait of its own."""
        return False, False

    @property
    def events(self) -> Events:
        return Events()


class Muscular(Controller):
    """A controller that drives the muscles alone, once a physics step."""

    clock: float | None = None

    def __init__(self, part: Part) -> None:
        self.part = part
        self._actuator = Actuator(part.model)

    def fork(self) -> Self:
        twin = super().fork()
        twin._actuator = copy.copy(self._actuator)
        return twin

    def _gains(self, tone: Array | float, inertias_kg_m2: Array | None = None) -> Gains:
        """The style's at this share of its stiffness, and never less damped than a limp joint."""
        part = self.part
        inertias = part.inertias_kg_m2 if inertias_kg_m2 is None else inertias_kg_m2
        stiffness, damping = Gains.of(part.shot.muscles, inertias)
        slack = np.maximum(1 - tone, 0) * part.friction_nms_rad
        stiffness = np.minimum(stiffness * tone, part.muscles.stiffest_nm_rad)
        return Gains(stiffness, damping * np.minimum(tone, np.sqrt(tone)) + slack)

    def _drive(
        self, state: State, errors: Errors, gains: Gains, feed_forward_nm: Array | None = None
    ) -> Command:
        pull = self.part.muscles.pull(state, errors, gains, 1 / PHYSICS_HZ)
        dynamics = Dynamics(self.part.model, state)
        return Command(self._actuator.torques_nm(dynamics, pull, feed_forward_nm))


class PoseFollower(Muscular):
    """PD muscles and the clip's own torques. It has no sense of balance, so it can topple."""

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        self.clock = 0.0

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, self.clock = self.part, time_s * TICK_HZ
        model, reference, stiffness = part.model, part.reference, part.shot.muscles.stiffness
        tick, target = int(self.clock), reference.at(self.clock)
        # The joints of a planted leg move the body, not the foot.
        standing_kg_m2 = model.mass_kg * (0.25 * model.size) ** 2
        planted = model.subtree[1:, model.ball_bodies] @ reference.resting[tick] * model.in_leg > 0
        if model.feet:
            planted = model.subtree[1:, model.feet] @ reference.planted[tick]
        inertias = part.inertias_kg_m2 + standing_kg_m2 * planted
        if stiffness > 0:
            inertias = np.minimum(inertias, part.muscles.stiffest_nm_rad / stiffness)

        support_n = model.mass_kg * (target.com[2] + model.gravity_m_s2 * UP)
        feed_forward = Dynamics(model, target.state).joint_torques_nm(
            target.accelerations,
            model.ball_bodies,
            np.pad(reference.support_m[tick], ((0, 0), (0, 1))),
            reference.loading.shares[tick][:, None] * support_n,
        )
        command = self._follow(state, target, part.cue(time_s), feed_forward, inertias)
        on_forefoot = reference.loading.shares[tick, model.pads[:, 2:]].sum(axis=1)
        return command._replace(toes_nm=tuple(0.5 * model.toes_m * on_forefoot * support_n[2]))

    def _follow(
        self, state: State, target: Target, cue: Cue, torques_nm: Array, inertias_kg_m2: Array
    ) -> Command:
        carried = state.rotations[1:] @ rot.inverse(target.rotations[1:])
        feed_forward = rot.rotate(carried, torques_nm) * np.minimum(cue.strength, 1)[:, None]
        errors = Errors.between(self.part.model, state, target.state)
        errors = errors.slackened(self.part.model, state, cue.authority)
        return self._drive(state, errors, self._gains(cue.stiffness, inertias_kg_m2), feed_forward)


class Carried(PoseFollower):
    """A follower for legs left animated: assist with no ceiling keeps the pelvis on its path."""

    def __init__(self, part: Part, origin_m: Array, belt_m_s: Array) -> None:
        super().__init__(part)
        self._origin_m, self._belt_m_s = origin_m, belt_m_s

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, self.clock = self.part, time_s * TICK_HZ
        model, target = part.model, part.reference.at(self.clock)
        torques_nm = Dynamics(model, target.state).free_torques_nm(target.accelerations)
        command = self._follow(state, target, part.cue(time_s), torques_nm, part.inertias_kg_m2)
        centre_m = self._origin_m + time_s * self._belt_m_s + model.centre_m(target.state, 0)
        turning = target.state._replace(rotations=rot.skew(target.spins_rad_s) @ target.rotations)
        velocity_m_s = model.centre_m(turning._replace(com_m=target.com[1] + self._belt_m_s), 0)
        pelvis = Pose(target.rotations[0], centre_m, velocity_m_s, target.spins_rad_s[0])
        return command._replace(pelvis=pelvis)
