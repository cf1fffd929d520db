"""What a walker remembers from tick to tick, and what it feels of its feet on each."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import plane
from .dynamics import Dynamics
from .hits import Brushed
from .rotations import UP, Array
from .route import Course
from .senses import Senses
from .shot import Push
from .signals import Eased
from .whole_body import FIRST_GUESS

_STILL = (0.0, 0.0, 0.0)
_LOOK_FROM, _LOOK_DOWN = 0.3, 1.5
"""In leg lengths."""


@dataclass
class Stride:
    """A copy is changed during one tick, and then left alone."""

    course: Course
    stepping: bool = False
    swing: int = 1
    """0 for the left leg and 1 for the right. Standing, the one that would step first."""
    phase: float = 0.0
    """From 0 to 1 through the step's states; beyond 1 the foot is late."""
    landed: bool = False
    """Whether the step began on this tick."""
    haste: float = 1.0
    vigour: Eased = _STILL
    """The share of the gait's rocking and swinging that this speed calls for."""
    moving: Eased = _STILL
    """From 0 in a stand to 1 in the gait's own carriage."""
    veer: Eased = _STILL
    """How far it has turned from its course, to run the way that it was pushed [rad]."""
    left_at: Array | None = None
    """The swinging sole's position and velocity as it left the ground; None until it has."""
    left_phase: float = 0.0
    left_ground_m: float = 0.0
    left_facing: complex = 1j
    landing_m: complex = 0j
    landing_height_m: float = 0.0
    landing_slope: complex = 0j
    clearing: Eased = _STILL
    """What the swing adds to its height, to pass over the ground [m]."""
    dodge: Eased = _STILL
    """And to its distance from the other leg."""
    dip_m: Eased = _STILL
    """How far under their highest the hips will be when this step ends."""
    dipped_m: float = 0.0
    """And were when it began."""
    sunk_m: Eased = _STILL
    """What they have yet to make up besides, as after a step up."""
    hips_m: float | None = None
    """Their target height on the last tick."""
    upset_m: float = 0.0
    """How far from its usual place the next foot must land."""
    aloft_s: float = 0.0
    steps: int = 0
    landings_s: tuple[float, ...] = ()
    """Of the steps that were upset."""
    hits: tuple[Push, ...] = ()
    brushed: Brushed = ()
    arms_out: Eased = _STILL
    strain: Array = field(default_factory=lambda: FIRST_GUESS)

    @property
    def stance(self) -> int:
        return 1 - self.swing

    @property
    def outward(self) -> int:
        """1 if the swinging leg is on the right, -1 on the left."""
        return 2 * self.swing - 1

    def copy(self) -> Stride:
        twin = object.__new__(Stride)
        twin.__dict__.update(self.__dict__)
        return twin


class Foot(NamedTuple):
    ankle_m: complex
    facing: complex
    pitch_rad: float
    """From the ground's slope."""
    pads_m: list[list[float]]
    """The lowest point of each: the heel's two, then the ball's two."""
    heights_m: list[float]
    """Theirs over the ground."""
    ground_m: float
    slope: complex
    """The ground's rise per metre, and the way up it."""
    friction: float
    ground_m_s: Array
    pressing: bool


def feel_feet(dynamics: Dynamics, senses: Senses, leg_m: float) -> list[Foot]:
    model, rotations = dynamics.model, dynamics.state.rotations
    pads_m = dynamics.balls[model.soles, 0] - model.ball_radii_m[model.soles, None] * UP
    under = senses.ground and senses.ground(pads_m + _LOOK_FROM * leg_m * UP, _LOOK_DOWN * leg_m)
    grounds_m = [0.0] * 8 if under is None else under.heights_m.tolist()
    feet = []
    for side, body in enumerate(model.feet):
        pads, floors = pads_m[4 * side : 4 * side + 4].tolist(), grounds_m[4 * side : 4 * side + 4]
        touches = [touch for touch in senses.touches if touch.body == body and touch.supports]
        if borne := [touch.point_m[2] for touch in touches if touch.loose]:
            floors = [max(*borne, floor) for floor in floors]  # the probe sees no props
        heights = [min(pad[2] - floor, leg_m) for pad, floor in zip(pads, floors, strict=True)]
        lowest = heights.index(min(heights))
        slope, friction, ground_m_s = 0j, 1.0, 0 * UP
        if under is not None:
            x, y, z = under.normals[4 * side + lowest].tolist()
            slope = -complex(x, y) / z if z > 0.7 else 0j
            friction = float(under.frictions[4 * side + lowest])
            ground_m_s = under.velocities_m_s[4 * side + lowest]
        (right_x, _, _), (right_y, _, _), (_, sine, cosine) = rotations[body].tolist()
        facing = complex(-right_y, right_x)
        facing /= abs(facing) + 1e-9
        pitch_rad = np.arctan2(sine, cosine) - np.arctan(plane.dot(slope, facing))
        ankle_m = complex(*dynamics.origins[body, 0, :2])
        ground_m = pads[lowest][2] - heights[lowest]
        ground_m += plane.dot(slope, ankle_m - complex(*pads[lowest][:2]))
        feet.append(
            Foot(
                ankle_m,
                facing,
                pitch_rad,
                pads,
                heights,
                ground_m,
                slope,
                friction,
                ground_m_s,
                bool(touches),
            )
        )
    return feet
