"""A blow: a hit or a collision as one body takes it, with the reactions that it sets off."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...directing import Hit
from ...dynamics.rigid_body import Model, State
from ...maths import plane
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...ragdoll import Vector, as_vector
from ...shot import Push
from ...storage.presets import HitKind, hit_kinds

_MOST_VIGOUR = 1.3
"""A blow that is harder than its kind asks at most this much more of each behaviour."""


class Reaction(NamedTuple):
    """One of `BEHAVIOURS`, over a span of the shot's time."""

    behaviour: str
    start_s: float
    end_s: float
    weight: float


class Load(NamedTuple):
    """A share of a push's force, at a point."""

    body: int
    share: float
    from_centre_m: Vector = (0.0, 0.0, 0.0)
    """In the body's frame."""


@dataclass(frozen=True)
class Blow(Push):
    """A push that has a kind. Balance, assist and the search meet it as they do any other."""

    kind: str
    reactions: tuple[Reaction, ...]
    side: Vector
    """The side of `body` that was struck: a unit vector in its own frame."""
    bearing_rad: float
    """Where it came from, to the left of the way that the pelvis faced."""
    loads: tuple[Load, ...] = ()
    """A collision has none, for the engine applies its force."""


def loads_of(push: Push, model: Model) -> tuple[Load, ...]:
    return push.loads if isinstance(push, Blow) else (Load(model.spec.index(push.body), 1.0),)


def blow_of(hit: Hit, model: Model, state: State) -> Blow:
    """`state` is the one that the hit finds. Speeds and times go with the root of the size."""
    kind, pace = hit_kinds()[hit.kind], math.sqrt(model.size)
    way = np.array(hit.direction) / math.hypot(*hit.direction)
    rise_rad, spread = math.radians(kind.get("rise_deg", 0)), kind.get("spread", 0.0)
    way = rot.unit(way + math.tan(rise_rad) * math.hypot(*way[:2]) * UP)
    if hit.body is None:
        bodies = _aimed_at(kind, way, model, state)
        along = kind.get("along", 1.0) if model.feet else 1.0
    else:
        bodies, along = [model.spec.index(hit.body)], 1.0
    share = (1 - spread) / len(bodies)
    loads = [Load(body, share, as_vector((along - 1) * model.centres_m[body])) for body in bodies]
    if spread:
        loads += map(Load, range(model.count), spread * model.masses_kg / model.mass_kg)
    force_n = way * hit.strength * model.mass_kg * kind["kick_m_s"] / kind["duration_s"]
    push = Push(
        hit.start_s, model.spec.names[bodies[0]], as_vector(force_n), kind["duration_s"] * pace
    )
    return _as_blow(push, hit.kind, hit.strength, model, state, tuple(loads))


def classified(collision: Push, model: Model, state: State) -> Push:
    """A blow of the kind that suits where and how hard it is; or itself, if none does."""
    body, kinds = model.spec.index(collision.body), hit_kinds()
    impulse_ns = math.hypot(*collision.force_n) * collision.duration_s
    kick_m_s = impulse_ns / (model.mass_kg * math.sqrt(model.size))
    part = model.parts[body] if model.feet else model.regions[body]
    fitting = [
        (kind.get("struck_from_m_s", 0.0), name)
        for name, kind in kinds.items()
        if part in kind.get("struck_on", ()) and kick_m_s >= kind.get("struck_from_m_s", 0.0)
    ]
    if not fitting:
        return collision
    _, name = max(fitting)
    return _as_blow(collision, name, kick_m_s / kinds[name]["kick_m_s"], model, state)


def facing_of(world_from_body: Array) -> complex:
    """The level way that a body faces, however far it is bent forward."""
    return 1j * complex(*world_from_body[:2, 0].tolist())


def _as_blow(
    push: Push, name: str, strength: float, model: Model, state: State, loads: tuple[Load, ...] = ()
) -> Blow:
    pace, vigour = math.sqrt(model.size), min(math.sqrt(strength), _MOST_VIGOUR)
    reactions = tuple(
        Reaction(each, push.start_s + pace * start_s, push.start_s + pace * end_s, vigour * weight)
        for each, (start_s, end_s, weight) in hit_kinds()[name]["behaviours"].items()
    )
    source = -rot.unit(np.array(push.force_n))
    side = source @ state.rotations[model.spec.index(push.body)]
    bearing_rad = cmath.phase(complex(*source[:2]) * facing_of(state.rotations[0]).conjugate())
    return Blow(
        *(push.start_s, push.body, push.force_n, push.duration_s),
        *(name, reactions, as_vector(side), bearing_rad, loads),
    )


def _aimed_at(kind: HitKind, way: Array, model: Model, state: State) -> list[int]:
    """The bodies that a kind lands on, the one that it reaches first in front."""
    bodies = _candidates(kind["body"], model)
    reached = plane.flat(model.offsets(state.rotations)[0]) * complex(*way[:2]).conjugate()
    bodies.sort(key=lambda body: reached[body].real)
    return bodies if kind.get("both") else bodies[:1]


def _candidates(part: str, model: Model) -> list[int]:
    """Those of this part of a humanoid, or the nearest thing that this ragdoll has."""
    if not model.feet and part == "shin" and model.paws:
        return list(model.paws)
    wanted = (part, "chest") if part in ("head", "upper_arm") else (part,)
    found = ([body for body, each in enumerate(model.parts) if each == name] for name in wanted)
    return next(filter(None, found), [0])
