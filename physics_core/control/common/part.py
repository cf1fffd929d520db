"""A character's part in a shot: its model, reference and keyed inputs, which no run changes."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from ...dynamics.muscles import JOINT_FRICTION_S, Muscles
from ...dynamics.rigid_body import Model
from ...maths.rotations import Array
from ...reference.step_sequence import Footfalls
from ...reference.trajectory import Reference, prepare_reference
from ...reference.zmp_filter import divergence_rates
from ...shot import Shot, ticks_in
from ...skeleton import Clip
from ..whole_body.tasks import LimitTasks
from .keyed_inputs import Cue, cues_of, sway_of, weaving_of
from .posture import Posture

Setup = TypeVar("Setup")
_HELD_S = 2.0
"""A get-up holds its last pose for this long, in case the body is late."""


class Part:
    """One character's fixed data. Controllers add only a small memory, so they copy cheaply."""

    def __init__(
        self,
        shot: Shot,
        model: Model,
        reference: Reference,
        character: int = 0,
        lead_in: Reference | None = None,
        notices: tuple[str, ...] = (),
    ) -> None:
        self.shot, self.model, self.reference, self.character = shot, model, reference, character
        self.lead_in = lead_in
        """For a cycle: its last moments, repeated before its start."""
        self.notices = notices
        """What the user is to be told of how its controller takes the shot."""
        self.ticks = max(reference.ticks, reference.last_tick + 1)
        self._lead: Part | None = None
        self.get_up: Clip | None = None
        """The clip, if this is the part of a get-up."""
        self.muscles = Muscles(model)
        self.inertias_kg_m2 = model.moved_inertias_kg_m2(reference.rotations[0])
        loose = np.array([body.strength == 0 for body in shot.ragdoll.bodies[1:]])
        self.friction_nms_rad = JOINT_FRICTION_S * self.inertias_kg_m2 * np.where(loose, 1 / 3, 1)
        """Of a limp joint. One that never has a muscle, as in a ponytail, swings more freely."""
        self.limits = LimitTasks(model)
        height_m = max(reference.com[-1, 0, 2], 0.3 * model.size)
        self.rates = divergence_rates(reference.loading.fall_rate_s2, model.gravity_m_s2 / height_m)
        """Of the capture point's divergence [1/s], per tick."""
        self.sway = sway_of(shot, self.ticks, character)
        self.weaving_m = weaving_of(shot, reference.ticks, character)
        self._prepared: dict[object, Any] = {}

    def prepared(self, build: Callable[[Part], Setup]) -> Setup:
        """Data that follows from this part alone, built on first use and then kept."""
        if build not in self._prepared:
            self._prepared[build] = build(self)
        return self._prepared[build]

    def ending_on(self, last_tick: int) -> Self:
        """A copy whose take is over sooner."""
        twin = copy(self)
        twin.reference, twin._prepared = replace(self.reference, last_tick=last_tick), {}
        vars(twin).pop("footfalls", None)
        return twin

    @cached_property
    def footfalls(self) -> Footfalls:
        """Of a humanoid, as is `posture`."""
        return Footfalls(self.model, self.reference, self.rates)

    @cached_property
    def posture(self) -> Posture:
        return Posture(self.model)

    @property
    def lead(self) -> Part:
        """The part with the character's own clip. Stored, it would be a cycle and outlast a run."""
        return self._lead or self

    def cue(self, time_s: float) -> Cue:
        """Past the clip's end the keys hold."""
        return self.lead._cues[min(ticks_in(time_s), self.lead.ticks)]

    def sway_at(self, time_s: float) -> Array:
        return self.sway[min(ticks_in(time_s), self.ticks - 1)]

    def getting_up(self, clip: Clip) -> Part:
        """The part that plays a get-up. A humanoid's own has no assist."""
        own = self.lead.shot
        is_users = any(np.array_equal(each.rotations, clip.rotations) for each in own.get_ups)
        is_helped = own.kind.takes_assist and (is_users or not self.model.feet)
        held = np.minimum(
            np.arange(len(clip.times_s) + round(_HELD_S * clip.rate_hz)), len(clip.times_s) - 1
        )
        shot = Shot(
            own.ragdoll, Clip(clip.rate_hz, clip.rotations[held], clip.positions_m[held]),
            muscles=own.muscles, assist=own.assist * is_helped,
            fall=own.fall, floor_m=None if is_users else 0.0,
        )  # fmt: skip
        part = Part(shot, self.model, prepare_reference(shot, self.model), self.character)
        part._lead, part.get_up = self.lead, clip
        return part

    @cached_property
    def _cues(self) -> list[Cue]:
        return cues_of(self.shot, self.ticks + 1, self.character)
