"""Builds a character's part and its first controller, for each row of `CONTROLLERS`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from ..capture.cycles import period_samples
from ..control.common.base import Controller, PoseFollower
from ..control.common.part import Part
from ..control.falls.airborne import Adrift
from ..control.falls.slumping import Slumping
from ..control.joint_policy.controller import JointPerformer
from ..control.learned import clip_match
from ..control.learned.controller import Performer
from ..control.simbicon.controller import Walker
from ..control.simbicon.setup import WalkerPart
from ..control.terrain.clip_levelling import levelled
from ..control.tracker.base import Tracker
from ..control.tracker.biped import BipedTracker
from ..control.tracker.creature import CreatureTracker
from ..control.tracker.terrain_adaptation import Terrain
from ..dynamics.rigid_body import Model
from ..engine.survey import Survey, cast_once
from ..reference.supports import Sight
from ..reference.trajectory import has_earths_gravity, prepare_cycle, prepare_reference
from ..shot import Shot
from .initial_state import Placement

OwnPart = TypeVar("OwnPart", bound=Part)


class Factory(NamedTuple, Generic[OwnPart]):
    part: Callable[[Shot, Model, int, Survey | None], OwnPart]
    controller: Callable[[OwnPart, Placement], Controller]


def _clip_part(shot: Shot, model: Model, character: int, ground: Survey | None) -> Part:
    notices, kind = clip_match.notices(shot), shot.kind
    sight = None
    if ground:
        shot, climb_m = levelled(shot, model, ground)
        sight = Sight(partial(cast_once, ground.setting), shot.clip.times_s, climb_m)
    if kind.tracks and not kind.takes_assist:
        shot = replace(shot, assist=0.0)
    settles = kind.tracks and kind.copies_clip and shot.keep_closed
    settles = settles and not shot.is_carried and has_earths_gravity(model)
    period = period_samples(shot.clip, model.size) if settles else None
    if period is None:
        return Part(shot, model, prepare_reference(shot, model, sight), character, notices=notices)
    lead_in, reference = prepare_cycle(shot, model, period, sight)
    if reference.supports.off_floor.any():  # A lead-in is run on a bare floor.
        return Part(shot, model, reference, character, notices=notices)
    return Part(shot, model, reference, character, lead_in, notices)


def tracker_for(part: Part, terrain: Terrain, began_s: float = 0.0) -> Tracker:
    return (BipedTracker if part.model.feet else CreatureTracker)(part, terrain, began_s)


def _on_its_feet_or_dropping(tracker: Tracker, start: Placement) -> Controller:
    return Adrift(tracker, 0.0) if start.aloft else tracker


def _tracking(part: Part, start: Placement) -> Controller:
    return _on_its_feet_or_dropping(tracker_for(part, start.terrain), start)


def _performing(part: Part, start: Placement) -> Controller:
    if part.shot.policy and part.shot.has_joint_policy:
        return JointPerformer(part, part.shot.policy.layers, start.terrain)
    return _on_its_feet_or_dropping(Performer(part, start.terrain, 0.0), start)


def _limp(part: Part, start: Placement) -> Controller:
    return Slumping(part, start.state, 0.0, protecting=False, tone=0.0)


FACTORIES: dict[str, Factory[Any]] = {
    "tracker": Factory(_clip_part, _tracking),
    "pd": Factory(_clip_part, lambda part, start: PoseFollower(part)),
    "passive": Factory(_clip_part, _limp),
    "simbicon": Factory(WalkerPart, lambda part, start: Walker(part, part.walking, start.state)),
    "learned": Factory(_clip_part, _performing),
}
