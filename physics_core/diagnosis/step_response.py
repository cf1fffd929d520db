"""How one muscle answers a sudden change of its target, by the law that the simulation steps."""

import math
from dataclasses import dataclass

import numpy as np

from ..controllers import kind_of
from ..dynamics.muscles import Gains
from ..maths.rotations import Array
from ..shot import PHYSICS_HZ, TICK_HZ, MuscleStyle

STEP_RAD = math.radians(30)
SETTLED = 0.05
"""It has settled once it stays within this share of the step."""
LONGEST_S = 8.0


@dataclass(frozen=True)
class StepResponse:
    shares: Array
    """The joint's angle over the step's, at the start and after each physics step."""
    capped: bool
    """Whether the torque cap slowed it."""

    @property
    def overshoot(self) -> float:
        return max(float(self.shares.max()) - 1, 0.0)

    @property
    def settling_s(self) -> float | None:
        """The settling time, or None if it is longer than `LONGEST_S`."""
        last = int(np.flatnonzero(np.abs(self.shares - 1) > SETTLED)[-1]) + 1
        return last / PHYSICS_HZ if last <= LONGEST_S * PHYSICS_HZ else None


def step_response(
    style: MuscleStyle,
    controller: str = "tracker",
    inertia_kg_m2: float = 1.0,
    max_torque_nm: float = math.inf,
) -> StepResponse:
    """The step response of an unloaded joint with this inertia, as `Muscles.pull` drives it."""
    stiffness, damping = map(float, Gains.of(style, np.array(inertia_kg_m2)))
    # The tracker decides once a tick, and holds its torques in between.
    steps = PHYSICS_HZ // TICK_HZ if kind_of(controller).tracks else 1
    hold_s = steps / PHYSICS_HZ
    damping += hold_s * stiffness
    angles_rad, spin_rad_s, capped = [0.0], 0.0, False
    # Twice as long, so that a swing through the target is not taken for settling.
    for _ in range(round(2 * LONGEST_S / hold_s)):
        pull_nm = stiffness * (STEP_RAD - angles_rad[-1]) - damping * spin_rad_s
        torque_nm = pull_nm * inertia_kg_m2 / (inertia_kg_m2 + hold_s * damping)
        capped |= abs(torque_nm) > max_torque_nm
        turning = min(max(torque_nm, -max_torque_nm), max_torque_nm) / inertia_kg_m2
        for _ in range(steps):
            spin_rad_s += turning / PHYSICS_HZ
            angles_rad.append(angles_rad[-1] + spin_rad_s / PHYSICS_HZ)
    return StepResponse(np.array(angles_rad) / STEP_RAD, capped)
