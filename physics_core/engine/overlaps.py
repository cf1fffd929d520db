"""Eases apart what starts inside something else.

The engine removes a share of an overlap in each step, which throws a deep one. So that share is
lowered until the overlap has gone. Contacts stay hard meanwhile, and nothing sinks any further.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from .bullet import Engine, Link
from .props import RunningProps
from .puppet import Puppet

_ERROR_REDUCTION = 0.08
"""The engine's own, for contacts."""
_PARTING_M_S, _PARTED_M = 0.2, 0.002
_TANGLED_M, _NEAR_M = 0.03, 0.05
_AGREEING = 0.3
"""The least cosine between a contact's normal and the way out, for the contact to help."""


class Thing(NamedTuple):
    """A character or a prop."""

    ids: list[int]
    links: list[Link]
    middle_m: Array


class Tangle:
    """Two things whose contacts push in rival directions, and would lock them together.

    They part along the level line between them: links that would hinder that pass through.
    """

    def __init__(self, engine: Engine, one: Thing, other: Thing) -> None:
        self._engine, self._one, self._other = engine, one, other
        self._way = rot.unit((one.middle_m - other.middle_m) * (1 - UP) + (1e-3, 0, 0))
        self._passing: set[tuple[Link, Link]] = set()

    def ease(self) -> bool:
        """Returns whether they still overlap. Once they do not, all their links collide again."""
        near = [
            (pair, point[7], point[8])
            for a in self._one.ids
            for b in self._other.ids
            for point in self._engine.getClosestPoints(a, b, _NEAR_M)
            if (pair := (Link(a, point[3]), Link(b, point[4])))[0] in self._one.links
            and pair[1] in self._other.links
        ]
        inside = any(gap_m < -_PARTED_M for *_, gap_m in near)
        passing = {pair for pair, normal, _ in near if inside and self._way @ normal < _AGREEING}
        for pair in sorted(passing ^ self._passing):
            self._engine.let_collide(*pair, pair not in passing)
        self._passing = passing
        return inside


class RunningOverlaps:
    def __init__(self, engine: Engine, puppets: list[Puppet], props: RunningProps) -> None:
        self._engine, self._puppets, self._props = engine, puppets, props
        self._tangles: list[Tangle] = []
        self.depth_m = 0.0
        """Of the deepest that is being eased."""
        self.own_depth_m = 0.0
        """Of the deepest between two of one character's bodies that collide."""
        self._share = _ERROR_REDUCTION

    def look(self, *, untangle: bool) -> None:
        """For new ones. `untangle` is not for things that a pin holds together."""
        self._engine.performCollisionDetection()
        if untangle and not self._tangles:
            pairs = combinations(self._things(), 2)
            self._tangles = [Tangle(self._engine, *pair) for pair in pairs if self._lock(*pair)]
        self._measure()

    def follow(self) -> None:
        """Before each step, for those that have been found."""
        if self.depth_m or self._tangles:
            self._measure()

    def pace(self, step_s: float) -> None:
        share = _ERROR_REDUCTION
        if (depth_m := max(self.depth_m, self.own_depth_m)) > _PARTED_M:
            share = min(_PARTING_M_S * step_s / depth_m, share)
        if share != self._share:
            self._share = share
            self._engine.setPhysicsEngineParameter(contactERP=share)

    def _measure(self) -> None:
        engine = self._engine
        self._tangles = [tangle for tangle in self._tangles if tangle.ease()]
        engine.performCollisionDetection()
        gaps_m = [each[8] for thing in self._things() for each in engine.contacts(thing.ids)]
        depth_m = -min(gaps_m, default=0.0)
        self.depth_m = depth_m if depth_m > _PARTED_M else 0.0

    def _things(self) -> list[Thing]:
        props = zip(self._props.ids, self._props.rows, strict=True)
        return [Thing(each.ids, each.links, each.centres[0, 0]) for each in self._puppets] + [
            Thing([body], [Link(body, -1)], row[:3]) for body, row in props
        ]

    def _lock(self, one: Thing, other: Thing) -> bool:
        inside = [c for c in self._engine.contacts(one.ids) if c[2] in other.ids and c[8] < 0]
        if min((each[8] for each in inside), default=0.0) > -_TANGLED_M:
            return False
        normals = np.array([each[7] for each in inside])
        return bool((normals @ normals.T).min() < _AGREEING)
