"""What a walker remembers from one tick to the next."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ...maths.rotations import Array
from ...maths.signals import STILL, Eased
from ...shot import Push
from ..common.impacts import Brushed
from ..footsteps.manners import MANNERS, Manner
from ..footsteps.stagger import Stagger
from ..footsteps.upper_body import Balancing
from ..legs.foothold_search import Foothold
from ..whole_body.solver import FIRST_GUESS
from .steering import CourseState

_MOST_ROCKING = 1.1


class LiftOff(NamedTuple):
    """How the swinging sole left the ground."""

    phase: float
    at_m: complex
    ground_m: float
    facing: complex
    above_m: float
    """Its height, and its velocity, less those of the gait's own swing."""
    velocity_m_s: Array


_NOWHERE = Foothold(0j, 0.0, 0j)


@dataclass
class Stride:
    """The walker's state. A copy is changed during one tick, and then left alone."""

    course: CourseState
    ground_m: float
    """The height of what it last stood on."""
    stepping: bool = False
    gear: str = "own"
    """Which of `Walking.gears` it is using."""
    swing: int = 1
    """0 for the left leg and 1 for the right. Standing, the one that would step first."""
    phase: float = 0.0
    """As `Cycle` has it; beyond 1 the foot is late."""
    haste: float = 1.0
    steps: int = 0
    """Since it last stood."""
    planted: tuple[bool, ...] = (True, True)
    missed_m: complex = 0j
    """How far from its usual place the next foot must land."""
    upset_m: complex = 0j
    """The part of that which threatens a fall."""
    habit_m: complex = 0j
    """How much further ahead, and out, than the pendulum says it has learned to land."""

    lift_off: LiftOff | None = None
    landing: Foothold = _NOWHERE
    clearing_m: Eased = STILL
    """What the swing adds to its height, to pass over the ground."""
    dodge_m: Eased = STILL
    """And to its distance from the other leg."""

    hips_m: float | None = None
    """Their target height on the last tick, if they were vaulting."""
    dipped_m: float | None = None
    """How far under their highest they were when the step began; None on its first tick."""
    dip_m: Eased = STILL
    """And will be when it ends."""
    sunk_m: Eased = STILL
    """What they have yet to make up besides, as after a step up."""

    vigour: Eased = STILL
    """The share of the gait's rocking and swinging that this speed calls for."""
    moving: Eased = STILL
    """From 0 in a stand to 1 in the gait's own carriage."""
    balancing: Balancing = field(default_factory=Balancing)
    manner: Manner = MANNERS[0]
    """Of its next stagger."""
    is_bolting: bool = False
    """Whether it is running off a push that no footstep plan could catch."""
    stagger: Stagger | None = None
    """While the footstep planner has the feet."""
    aloft_s: float = 0.0
    landings_s: tuple[float, ...] = ()
    """Of the steps that were upset."""
    hits: tuple[Push, ...] = ()
    brushed: Brushed = ()
    strain: Array = field(default_factory=lambda: FIRST_GUESS)

    @property
    def stance(self) -> int:
        return 1 - self.swing

    @property
    def outward(self) -> int:
        """1 if the swinging leg is on the right, -1 on the left."""
        return 2 * self.swing - 1

    @property
    def rocking(self) -> float:
        return min(max(self.vigour[0], 0.0), _MOST_ROCKING)

    def begin_step(self, swing: int, phase: float) -> None:
        self.stepping, self.swing, self.phase, self.haste = True, swing, phase, 1.0
        self.lift_off = self.dipped_m = None

    def copy(self) -> Stride:
        twin = object.__new__(Stride)
        twin.__dict__.update(self.__dict__)
        return twin
