"""The manners in which a character may catch itself. A bake tries the next if one goes badly."""

from __future__ import annotations

from typing import NamedTuple

from .planner import COSTS, Costs


class Manner(NamedTuple):
    """Lengths are an adult's."""

    costs: Costs = COSTS
    crouch_m: float = 0.0
    """How much lower the hips are while it is off balance."""
    least_tone: float = 0.6
    """Someone who is fighting for balance does not stay slack."""
    give: float = 0.6
    """The share of the trunk's yielding to a push that is left, for the same reason."""
    turns_first: bool = False
    """Whether it comes round to face its way before it goes there."""
    overstep: float = 0.0
    """How much further than planned it steps, as a share of its upset."""
    homing_m_s: float = 0.0
    veering_m_s: float = 0.5
    """Toward a mark or its path: its greatest hurry, and what it leaves to its clip's steps."""
    gives_up: bool = True
    """Whether it only softens the fall, when its first plan shows no hope."""


MANNERS = (
    Manner(),
    Manner(COSTS._replace(crossing=3.0), least_tone=0.9, give=0.2),
    Manner(COSTS._replace(flight=5.0), crouch_m=0.05),
)
SETTING_OFF = Manner(COSTS._replace(askew=2.0, flight=6.0), turns_first=True)
"""After getting up."""
GOING_DOWN = Manner(COSTS._replace(flight=1e4), crouch_m=0.1, least_tone=0.9, give=0.2)
"""For a step that only softens a fall. A leap would keep the spin that rolls it heels over head."""
