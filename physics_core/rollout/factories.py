"""Builds the controller that a character starts with, for each row of `CONTROLLERS`."""

from __future__ import annotations

from collections.abc import Callable

from ..control.common.base import Controller, PoseFollower
from ..control.common.part import Part
from ..control.falls.airborne import Adrift
from ..control.falls.falling import Falling
from ..control.learned.controller import Performer
from ..control.simbicon.controller import Walker
from ..control.simbicon.setup import WalkerPart
from ..control.tracker.base import Tracker
from ..control.tracker.biped import BipedTracker
from ..control.tracker.creature import CreatureTracker
from ..control.tracker.terrain_adaptation import Terrain
from ..staging.initial_state import Placement


def tracker_for(part: Part, terrain: Terrain, began_s: float = 0.0) -> Tracker:
    return (BipedTracker if part.model.feet else CreatureTracker)(part, terrain, began_s)


def _on_its_feet_or_dropping(tracker: Tracker, start: Placement) -> Controller:
    return Adrift(tracker, 0.0) if start.aloft else tracker


def _tracking(part: Part, start: Placement) -> Controller:
    return _on_its_feet_or_dropping(tracker_for(part, start.terrain), start)


def _performing(part: Part, start: Placement) -> Controller:
    return _on_its_feet_or_dropping(Performer(part, start.terrain, 0.0), start)


def _walking(part: Part, start: Placement) -> Controller:
    assert isinstance(part, WalkerPart)
    return Walker(part, part.walking, start.state)


FACTORIES: dict[str, Callable[[Part, Placement], Controller]] = {
    "tracker": _tracking,
    "pd": lambda part, start: PoseFollower(part),
    "passive": lambda part, start: Falling(part, start.state, 0.0, protecting=False, tone=0.0),
    "simbicon": _walking,
    "learned": _performing,
}
