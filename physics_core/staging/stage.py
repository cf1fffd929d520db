"""What stays the same in every run of a shot, and what one tick of a run leaves behind."""

from __future__ import annotations

from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..control.common.base import Controller
from ..control.common.part import Part
from ..dynamics.rigid_body import Model, State
from ..dynamics.self_collision import Pairs
from ..engine.pins import Grips, Tie
from ..engine.survey import Survey
from ..errors import require
from ..maths.rotations import UP, Array
from ..reference.trajectory import Reference
from ..scene.force_fields import Fields
from ..scene.keyed_motion import on_ticks
from ..scene.prepared import PreparedScenery
from ..scene.sensors import Touch, unpack_touches
from ..scenery import Furniture, Scenery
from ..shot import Shot, ticks_in
from .endless_floor import inferred_floor_m
from .factories import FACTORIES
from .furnishing import missing_rests, missing_steps
from .lengthening import longer_part
from .treadmill import Treadmill, belt_run_s, lay_belts

NO_ASSIST = np.zeros((2, 3))
_UNDERLAY_M = 0.003
"""The floor lies this far under a collider at its own height, so that the collider bears."""


class Actor(NamedTuple):
    """One character on one tick."""

    state: State
    controller: Controller
    assist: Array = NO_ASSIST
    """The force and torque that the tick before had."""
    fell_at_s: float | None = None
    """When it first fell."""
    packed_touches: bytes = b""
    ignored: Pairs = frozenset()
    """The pairs of its own bodies that may overlap."""

    @property
    def fallen(self) -> bool:
        return self.fell_at_s is not None

    @property
    def touches(self) -> tuple[Touch, ...]:
        return unpack_touches(self.packed_touches)


class Moment(NamedTuple):
    """One tick of a run, with all that it takes to go on from there."""

    tick: int
    actors: tuple[Actor, ...]
    props: Array
    """A row for each, as `RunningProps` has them."""
    grips: Grips

    def with_controller(self, who: int, controller: Controller) -> Moment:
        actors = list(self.actors)
        actors[who] = actors[who]._replace(controller=controller)
        return self._replace(actors=tuple(actors))


@dataclass(frozen=True)
class Stage:
    """What every run of a shot shares."""

    shot: Shot
    parts: tuple[Part, ...]
    treadmills: list[Treadmill]
    """One of each for each character."""
    setting: PreparedScenery
    fields: Fields
    ties: list[Tie]
    furniture: tuple[tuple[Furniture, ...], ...] = ((),)
    """What has been inferred for each character."""
    tugs: list[Tie] = field(default_factory=list)
    """The elastic pins, which `ties` leaves out."""

    @classmethod
    def of(cls, shot: Shot) -> Stage:
        _require_targets(shot)
        scenery, rate_hz = shot.scenery, shot.clip.rate_hz
        setting, parts, floor_m = _set_with(shot, scenery)
        furniture: list[tuple[Furniture, ...]] = [()] * len(parts)
        for missing in (
            missing_steps,
            missing_rests,
        ):  # Balance is known once it stands on something.
            if not any(lacking := list(map(missing, parts))):
                continue
            furniture = [(*had, *more) for had, more in zip(furniture, lacking, strict=True)]
            added = (piece.collider for more in lacking for piece in more)
            scenery = replace(scenery, colliders=(*scenery.colliders, *added))
            setting, parts, _ = _set_with(shot, scenery)
        if scenery.floor:
            setting.floor_m = floor_m - _UNDERLAY_M if scenery.colliders else 0.0
        ticks = parts[0].ticks
        ties = [
            Tie(
                pin,
                character,
                on_ticks(pin.held.astype(float), rate_hz, ticks) > 0.5,
                None if pin.to_object is None else setting.track(pin.to_object),
            )
            for character, each in enumerate(shot.characters)
            for pin in each.pins
        ]
        met = scenery.colliders or scenery.props or scenery.fields or ties or shot.others
        treadmills = lay_belts(setting, parts, alone=not met and shot.live_s is None)
        firm, tugs = ([tie for tie in ties if tie.pin.elastic == it] for it in (False, True))
        fields = Fields(setting, shot.seed)
        return cls(shot, parts, treadmills, setting, fields, firm, tuple(furniture), tugs)

    @classmethod
    def bare(cls, part: Part, reference: Reference | None = None) -> Stage:
        """The part alone on a level floor, with no keys: the undisturbed clip, or its lead-in."""
        shot, reference = part.shot, reference or part.reference
        plain = Shot(shot.ragdoll, shot.clip, muscles=replace(shot.muscles, sway=0.0))
        plain = replace(plain, assist=shot.assist, gravity_m_s2=(0, 0, -part.model.gravity_m_s2))
        setting = PreparedScenery(plain.scenery, shot.clip.rate_hz, reference.first_ground_m * UP)
        setting.floor_m = 0.0
        alone = Part(plain, part.model, reference)
        return cls(plain, (alone,), [Treadmill()], setting, Fields(setting, 0), [])

    @cached_property
    def longer(self) -> Stage:
        """For a run that goes on past the clip's end."""
        added_s = self.shot.longest_settling_s
        more = (0, ticks_in(added_s))
        ties, tugs = (
            [tie._replace(held=np.pad(tie.held, more, "edge")) for tie in each]
            for each in (self.ties, self.tugs)
        )
        parts = tuple(longer_part(part, added_s) for part in self.parts)
        return replace(self, parts=parts, ties=ties, tugs=tugs)

    def offsets_m(self, who: int, times_s: Array | float, fell_at_s: float | None) -> Array:
        """From where a character is simulated to where its take has it."""
        in_place, belt_m_s = self.treadmills[who]
        unrun_m_s = (self.parts[who].reference.travel_m_s + belt_m_s) * in_place
        run_s = belt_run_s(np.asarray(times_s), fell_at_s)
        return self.setting.origin_m - np.multiply.outer(run_s, unrun_m_s)

    @property
    def all_ties(self) -> list[Tie]:
        return self.ties + self.tugs

    @property
    def model(self) -> Model:
        """The first character's, as is `reference`."""
        return self.parts[0].model

    @property
    def reference(self) -> Reference:
        return self.parts[0].reference


def _set_with(shot: Shot, scenery: Scenery) -> tuple[PreparedScenery, tuple[Part, ...], float]:
    """The setting, the parts on it, and the height of the endless floor in the clip's world."""
    prepared = partial(PreparedScenery, scenery, shot.clip.rate_hz, is_live=shot.live_s is not None)
    setting = prepared(np.zeros(3))
    with closing(Survey(setting)) if scenery.colliders else nullcontext() as survey:
        parts = _parts(shot, survey)
        floor_m = inferred_floor_m(parts, survey) if shot.floor_m is None else shot.floor_m
    if not scenery.colliders:
        setting = prepared(floor_m * UP)
    return setting, parts, floor_m


def _require_targets(shot: Shot) -> None:
    bodies = [(i, name) for i, each in enumerate(shot.characters) for name in each.ragdoll.names]
    for pin in (pin for each in shot.characters for pin in each.pins):
        require(
            pin.to_character in (None, *bodies)
            and pin.to_prop in (None, *range(len(shot.scenery.props))),
            f'The target of the pin "{pin.name}" is not in the shot; choose another.',
        )


def _parts(shot: Shot, survey: Survey | None) -> tuple[Part, ...]:
    parts = []
    for character, own in enumerate(shot.characters):
        model = Model(own.ragdoll, max(-shot.gravity_m_s2[2], 0.0))
        require(
            len(model.paws) > 1 or not own.kind.tracks,
            "The skeleton has no legs to balance on; use a rig with legs, choose its bones under "
            "Setup > Bone Map, or set Controller to Muscles Only or Limp (pd or passive).",
        )
        parts.append(FACTORIES[own.controller].part(own, model, character, survey))
    return tuple(parts)
