"""What the biped tracker senses on one tick, and what it then decides."""

from __future__ import annotations

from typing import NamedTuple

from ...dynamics.rigid_body import Dynamics
from ...maths.rotations import Array
from ...reference.trajectory import Target
from ...scene.sensors import Surface
from ..common.hit_reaction import Startle
from ..common.keyed_inputs import Cue
from ..footsteps.upper_body import Balancing
from ..whole_body.assist import Allowance
from .gait import Feeling, Gait
from .leg_reach import LegReach
from .support_contacts import Bearing, Footing


class Situation(NamedTuple):
    """All that is sensed on one tick, in the terrain's frame."""

    gait: Gait
    """A copy, for this tick to change."""
    cue: Cue
    nudge: Array
    target: Target
    dynamics: Dynamics
    under: Surface | None
    felt: Startle
    capture_error_m: complex
    off_balance_m: complex
    allowance: Allowance | None
    footing: Footing
    bearing: Bearing
    feeling: Feeling


class Intent(NamedTuple):
    """What is decided on one tick, beside the feet and the pace, which are in the gait."""

    target: Target
    pressure_m: complex
    """The centre of pressure, less the reference's."""
    rise: Array
    """The centre of mass's added height, with its rates."""
    reach: LegReach
    balancing: Balancing = Balancing()
