"""A blow: a hit or a collision as one body takes it, with the reactions that it sets off."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...directing import MOST_HIT_STRENGTH, Hit
from ...dynamics.rigid_body import Model, State
from ...maths import plane
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...ragdoll import RagdollSpec, Vector, as_vector
from ...shot import Push
from ...skeleton import is_humanoid
from ...storage.presets import HitKind, hit_kinds

_HUMAN_STATURE_M = 1.52
"""From the ankles to the middle of the head."""
_YIELDING_M_S = 0.6
"""A body that gives way this much faster than another takes 1/e of the other's force."""
_LIMBS_ENDS, _MOST_ON_A_LIMBS_END_M_S = ("hand", "forearm", "foot"), 0.3
"""They would only be flung aside by more."""
_MOST_FOR_A_KIND, _UNSAID_M_S = 3.0, 0.5
_MOST_VIGOUR = 1.3
"""A blow that is harder than its kind asks at most this much more of each behaviour."""


class Reaction(NamedTuple):
    """One of `BEHAVIOURS`, over a span of the shot's time."""

    behaviour: str
    start_s: float
    end_s: float
    weight: float


class Spot(NamedTuple):
    """A point on a body."""

    body: int
    from_centre_m: Vector = (0.0, 0.0, 0.0)
    """In the body's frame."""


class Downfall(NamedTuple):
    """A fall that is asked for. The legs weaken over a span, and give way at its end."""

    start_s: float
    end_s: float
    way: str
    """One of `FALL_WAYS`."""
    reeling: complex
    """Which way it reels and how hard, as a factor on the level direction of the blow."""


@dataclass(frozen=True, kw_only=True)
class Dealt(Push):
    """One of the shot's own hits and pushes, as it is played."""

    licence: float = 1.0
    """The share of the character's acting that it gets."""
    downfall: Downfall | None = None


@dataclass(frozen=True)
class Blow(Dealt):
    """A push that has a kind. Balance, assist and the search meet it as they do any other."""

    kind: str
    reactions: tuple[Reaction, ...]
    pace: float
    """How many times as long as an adult's its times are."""
    side: Vector
    """The side of `body` that was struck: a unit vector in its own frame."""
    bearing_rad: float
    """Where it came from, to the left of the way that the pelvis faced."""
    spots: tuple[Spot, ...] = ()
    """Where its force acts. A collision has none, for the engine applies that."""
    spread: float = 0.0
    """The share of the force that goes to every body by its mass instead."""


def loads_of(push: Push, model: Model, state: State) -> Iterator[tuple[int, float, Array]]:
    """Each body that a push acts on now, its share of the force, and the world point."""
    if not isinstance(push, Blow):
        body = model.spec.index(push.body)
        yield body, 1.0, model.centre_m(state, body)
        return
    centres_m = state.com_m + model.offsets(state.rotations)[1]
    # As a bar across both legs does, it bears hardest on the one that gives way least.
    velocities_m_s = model.offsets(rot.skew(state.spins_rad_s) @ state.rotations)[1]
    giving_m_s = velocities_m_s[[spot.body for spot in push.spots]] @ rot.unit(
        np.array(push.force_n)
    )
    shares = np.exp((giving_m_s.min() - giving_m_s) / _YIELDING_M_S)
    shares *= (1 - push.spread) / shares.sum()
    for (body, from_centre_m), share in zip(push.spots, shares, strict=True):
        yield body, share, centres_m[body] + state.rotations[body] @ from_centre_m
    for body, mass_kg in enumerate(model.masses_kg) if push.spread else ():
        yield body, push.spread * mass_kg / model.mass_kg, centres_m[body]


def pace_of(ragdoll: RagdollSpec) -> float:
    """Times go with the root of the height, which the legs alone do not tell in a cartoon."""
    if not is_humanoid(ragdoll.names):
        return math.sqrt(ragdoll.size)
    body = ragdoll.bodies[ragdoll.index("head")]
    stature_m = ragdoll.leg_m + math.hypot(*body.centre_m)
    while body.parent >= 0:
        stature_m, body = (
            stature_m + math.hypot(*body.joint_in_parent_m),
            ragdoll.bodies[body.parent],
        )
    return math.sqrt(stature_m / _HUMAN_STATURE_M)


def _speed_scale(kind: HitKind, ragdoll: RagdollSpec | None) -> float:
    """One that throws a body goes with its height; one that it steps from, with its legs' speed."""
    if ragdoll is None:
        return 1.0
    return pace_of(ragdoll) if kind.get("throws") else ragdoll.size / pace_of(ragdoll)


def usual_kick_m_s(kind: str, ragdoll: RagdollSpec | None = None) -> float:
    """What a hit of strength 1 adds to the whole body's speed; by default, to an adult's."""
    return hit_kinds()[kind]["kick_m_s"] * _speed_scale(hit_kinds()[kind], ragdoll)


def impulse_ns(hit: Hit, ragdoll: RagdollSpec) -> float:
    return hit.strength * ragdoll.mass_kg * usual_kick_m_s(hit.kind, ragdoll)


def hit_for(body: str, kick_m_s: float | None) -> tuple[str, float]:
    """The kind and the strength of a hit that is given only a place, or also an adult's kick."""
    part = body.partition(".")[0]
    if kick_m_s is None:
        aimed = (name for name, kind in hit_kinds().items() if kind["body"] == part)
        usual = next((name for name in aimed if "struck_on" in hit_kinds()[name]), None)
        kick_m_s = usual_kick_m_s(usual) if usual else _UNSAID_M_S
    kick_m_s = min(kick_m_s, _MOST_ON_A_LIMBS_END_M_S) if part in _LIMBS_ENDS else kick_m_s
    kind = kind_suiting(part, kick_m_s) or "shove"
    if kick_m_s > _MOST_FOR_A_KIND * usual_kick_m_s(kind):
        kind = kind_suiting("chest", max(kick_m_s, usual_kick_m_s("shove"))) or kind
    return kind, round(min(kick_m_s / usual_kick_m_s(kind), MOST_HIT_STRENGTH), 3)


def dealt(push: Push | Hit, model: Model, state: State) -> Dealt:
    """`state` is the one that it finds."""
    if isinstance(push, Hit):
        return blow_of(push, model, state)
    return Dealt(push.start_s, push.body, push.force_n, push.duration_s)


def blow_of(hit: Hit, model: Model, state: State) -> Blow:
    kind = hit_kinds()[hit.kind]
    way = np.array(hit.direction) / math.hypot(*hit.direction)
    if hit.is_relative:
        way = rot.frame(UP, state.rotations[0, :, 0]) @ way
    rise_rad = math.radians(kind.get("rise_deg", 0))
    way = rot.unit(way + math.tan(rise_rad) * math.hypot(*way[:2]) * UP)
    if hit.body is None:
        bodies = _aimed_at(kind, way, model, state)
        along = kind.get("along", 1.0) if model.feet else 1.0
    else:
        bodies, along = [model.spec.index(hit.body)], 1.0
    lasts_s = kind["duration_s"] * pace_of(model.spec)
    force_n = as_vector(way * impulse_ns(hit, model.spec) / lasts_s)
    push = Push(hit.start_s, model.spec.names[bodies[0]], force_n, lasts_s)
    spots = tuple(Spot(body, as_vector((along - 1) * model.centres_m[body])) for body in bodies)
    blow = _as_blow(push, hit.kind, hit.strength, model, state)
    return replace(blow, spots=spots, spread=kind.get("spread", 0.0))


def classified(collision: Push, model: Model, state: State) -> Push:
    """A blow of the kind that suits where and how hard it is; or itself, if none does."""
    body = model.spec.index(collision.body)
    kick_m_s = math.hypot(*collision.force_n) * collision.duration_s / model.mass_kg
    kind = kind_suiting(
        model.parts[body] if model.feet else model.regions[body], kick_m_s, model.spec
    )
    if kind is None:
        return collision
    return _as_blow(collision, kind, kick_m_s / usual_kick_m_s(kind, model.spec), model, state)


def kind_suiting(part: str, kick_m_s: float, ragdoll: RagdollSpec | None = None) -> str | None:
    """For a blow on a part that changes the whole body's speed so much; by default, an adult's."""
    kinds = sorted(hit_kinds().items(), key=lambda pair: -pair[1].get("struck_from_m_s", 0))
    for name, kind in kinds:
        adult_m_s = kick_m_s / _speed_scale(kind, ragdoll)
        if part in kind.get("struck_on", ()) and adult_m_s >= kind.get("struck_from_m_s", 0):
            return name
    return None


def facing_of(world_from_body: Array) -> complex:
    """The level way that a body faces, however far it is bent forward."""
    return 1j * complex(*world_from_body[:2, 0].tolist())


def _as_blow(push: Push, name: str, strength: float, model: Model, state: State) -> Blow:
    pace, vigour = pace_of(model.spec), min(math.sqrt(strength), _MOST_VIGOUR)
    reactions = tuple(
        Reaction(each, push.start_s + pace * start_s, push.start_s + pace * end_s, vigour * weight)
        for each, (start_s, end_s, weight) in hit_kinds()[name]["behaviours"].items()
    )
    source = -rot.unit(np.array(push.force_n))
    side = source @ state.rotations[model.spec.index(push.body)]
    bearing_rad = cmath.phase(complex(*source[:2]) * facing_of(state.rotations[0]).conjugate())
    force = push.start_s, push.body, push.force_n, push.duration_s
    return Blow(*force, name, reactions, pace, as_vector(side), bearing_rad)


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
