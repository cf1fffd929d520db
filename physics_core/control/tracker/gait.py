"""How the legs depart from the clip.

Each foot follows the clip at an offset, which only changes while the foot swings. The clip's
clock may also run fast or slow, to land a step earlier or later.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ...maths.plane import clamp
from ...maths.signals import Eased
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S
from ..terrain.foothold_search import Finder
from .leg_clearance import StanceLeg

ANKLE_M = 0.033
"""How far a stance foot is counted on to move its centre of pressure."""
TRANSFER_S = 0.027
"""From a foot's landing to its taking the weight."""
REACH_M = 0.48
"""The furthest a foot lands from under its hip."""
HIP_M = 0.074
COMMITTED_S = 0.041
"""This near its landing, a foot no longer changes its aim."""


class Feeling(NamedTuple):
    """The body as stepping needs it. Errors are against the reference at the gait's clock."""

    capture_error_m: complex
    com_error_m: complex
    com_error_m_s: complex
    sole_errors_m: list[complex]
    touching: list[bool]
    support_m: list[complex]
    """Convex outline of what bears on the floor."""
    helped: float
    """The assist at hand, in body weights, up to 1."""
    aim_m: complex
    """An addition to every landing, from final effort's search."""
    haste: float
    """The search's addition to the pace."""
    weaving_m: complex
    """How far a swaying character means its next step to stray."""
    footprint: Finder | None = None
    """None over a level floor."""
    paces: tuple[float, ...] = (0.8, 1.2, 1.4, 1.6, 1.8)
    """Those that the clip may play at, to land a step in time."""


class Stance(NamedTuple):
    """What the feet on the floor are asked for. Both are offsets from the reference's."""

    pressure_m: complex
    """The centre of pressure, if the capture point is where it should be."""
    capture_m: complex
    """Where it should be."""


class Foot(NamedTuple):
    swinging: bool = False
    offset_m: complex = 0j
    offset_m_s: complex = 0j
    offset_m_s2: complex = 0j
    landing_m: complex = 0j
    """The offset it is to land with, or has."""
    lift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Added height [m], with its velocity and acceleration."""
    left_m: complex = 0j
    """Where it left the floor, in the world."""


class NewStep(NamedTuple):
    """A step that the clip does not have."""

    side: int
    duration_s: float
    elapsed_s: float = 0.0


@dataclass
class Gait:
    """Updated in place once a tick. Sides are 0 for left and 1 for right."""

    back_to_path: bool
    clock: float = 0.0
    """In ticks of the reference."""
    pace: float = 1.0
    wanted_pace: float = 1.0
    feet: list[Foot] = field(default_factory=lambda: [Foot(), Foot()])
    step: NewStep | None = None
    last_side: int = -1
    stood_s: float = 0.0
    """How long both feet have been down."""
    shaken: bool = False
    """Set by the first hit."""
    sidestepped: bool = False
    """Set by the first landing that the ground has moved."""
    absorbing: bool = False
    """Whether the knees are still taking the blow of a drop, for which the clip waits."""
    twist: Eased = (0.0, 0.0, 0.0)
    """The pelvis's added heading [rad], with its rates."""
    landings_s: tuple[float, ...] = ()
    """When each recovery step landed."""
    due: float = 0.0
    """What the clock would be, had nothing held it up."""
    home_by: float = math.inf
    """The tick by which it is to be back on the clip's path."""
    halts: bool = False
    """Whether it is to stop where the clip is then."""
    homings: int = 0
    """How many times it has left the clip only to get there."""

    def copy(self) -> Gait:
        return Gait(**{**vars(self), "feet": list(self.feet)})

    @property
    def tick(self) -> int:
        return int(self.clock)

    @property
    def is_homing(self) -> bool:
        """Whether it is to regain the clip's path and timing, after a hit."""
        return self.shaken and self.back_to_path

    def due_m(self, footfalls: Footfalls) -> complex:
        """Where the clip would be by now, or where it is to halt."""
        return footfalls.com[min(int(self.home_by if self.halts else self.due), footfalls.last)]

    def aim(self, footfalls: Footfalls, feeling: Feeling, side: int, landing_m: complex) -> None:
        if feeling.footprint:
            landing_m += feeling.footprint(
                side, self.landing_tick(footfalls, side), landing_m
            ).shift_m
        self.feet[side] = self.feet[side]._replace(landing_m=landing_m)

    def sole_m(self, footfalls: Footfalls, side: int) -> complex:
        return footfalls.sole[side][self.tick] + self.feet[side].offset_m

    def landing_tick(self, footfalls: Footfalls, side: int) -> int:
        """The tick of the clip whose foot this side's next landing is an offset from."""
        if self.step and self.step.side == side:
            return self.tick
        return min(footfalls.land[side][self.tick], footfalls.last)

    def swing_left_s(self, footfalls: Footfalls, side: int) -> float:
        if self.step and self.step.side == side:
            return self.step.duration_s - self.step.elapsed_s
        return (footfalls.land[side][self.tick] - self.clock) * TICK_S / self.pace

    def swing_share(self, footfalls: Footfalls, side: int, after_s: float) -> float:
        """How far through its present or next swing a foot will be, from 0 to 1."""
        if self.step and self.step.side == side:
            return min((self.step.elapsed_s + after_s) / self.step.duration_s, 1.0)
        lift, land = footfalls.lift[side][self.tick], footfalls.land[side][self.tick]
        share = (self.clock + after_s * self.pace / TICK_S - lift) / max(land - lift, 1)
        return min(max(share, 0.0), 1.0)

    def stance_leg(self, footfalls: Footfalls, side: int, tick: int) -> StanceLeg:
        """The leg that this side swings around, as it will be on that tick."""
        sole_m = footfalls.sole[1 - side][tick] + self.feet[1 - side].landing_m
        return StanceLeg(sole_m, footfalls.right[tick] * (2 * side - 1), footfalls.size)

    def base_m(self, footfalls: Footfalls) -> complex:
        """The offset of the support: each foot's, by how much it has still to carry."""
        tick, total, weights = self.tick, 0j, 0.0
        for side, foot in enumerate(self.feet):
            left_s = (footfalls.lift[side][tick] - tick) * TICK_S
            if left_s > 0:
                staying = 1 - math.exp(-2 * left_s)
                weight = staying * (1.02 - staying**2 * (1 - footfalls.share[side][tick]))
                total, weights = total + weight * foot.offset_m, weights + weight
        if weights == 0:
            return self.feet[footfalls.next_to_land(tick)].landing_m
        return total / weights

    def homeward_m(self, footfalls: Footfalls, offset_m: complex, stride_m: float) -> complex:
        """One step's worth of the way back to the clip's path, if that is where it is going."""
        if self.is_homing:
            return clamp(self.due_m(footfalls) - footfalls.com[self.tick] - offset_m, stride_m)
        return 0j if self.shaken else clamp(-offset_m, stride_m)
