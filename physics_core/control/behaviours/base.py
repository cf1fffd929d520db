"""What a behaviour is, and how one answers a blow."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from ...directing import REGIONS
from ...dynamics.rigid_body import Model
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...reference.trajectory import Target
from ...shot import Push
from ..common.blows import Blow
from ..common.keyed_inputs import Cue
from ..common.plan import TickPlan
from ..whole_body.solver import Tasks

_ONE = np.array([1.0, 0.0, 0.0])
_ONSET_S, _RELEASE = 0.08, 0.45
"""The usual lag, for an adult, and the share of its span over which a behaviour lets go."""
_LINGERING = ("look", "clutch")


class Addition(NamedTuple):
    """What a behaviour asks for on one tick. Turns and strength count only in its regions."""

    turns: Array | None = None
    """Of the target: each body's rotation vector [rad] over its two rates; shape (3, bodies, 3)."""
    strength: Array | float | None = None
    """A factor on each joint's."""
    tasks: tuple[Tasks, ...] = ()
    """These are solved for with the whole body, as the controller's own are."""


class Response(NamedTuple):
    """A blow that asks for a behaviour now."""

    blow: Blow
    weight: Array
    """How much, with the keyed weight in it; and two rates."""


class Behaviour:
    """It is built once for a part and shared by all runs, so it must not change as it acts."""

    regions: ClassVar[tuple[str, ...]] = REGIONS
    humanoids_only: ClassVar[bool] = True
    acts_off_feet: ClassVar[bool] = False
    """Whether it goes on in a fall. Once the body lies, its tasks do not count."""

    def __init__(self, model: Model) -> None:
        self._model, self._inside = model, np.isin(model.regions, self.regions)

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        """What it does to the keyed inputs, which the controller reads before it plans its feet."""
        return cue

    def is_active(self, plan: TickPlan) -> bool:
        """Whether it adds to this plan. It is asked on every tick, so it should be quick."""
        return False

    def addition(self, plan: TickPlan) -> Addition:
        return Addition()

    def added_to(self, plan: TickPlan) -> TickPlan:
        (turns, strength, tasks), target, cue = self.addition(plan), plan.target, plan.cue
        if turns is not None:
            target = target.turned_by(turns * self._inside[:, None])
        if strength is not None:
            strength = cue.strength * np.where(self._inside[1:], strength, 1)
            weakened = bool(strength.min() < 1)
            cue = cue._replace(strength=strength, weakened=weakened, is_usual=False)
        return replace(plan, target=target, cue=cue, tasks=[*plan.tasks, *tasks])

    def _shares(self, by_part: dict[str, float]) -> Array:
        """Per body. One that has no role, as a tail has none, goes with what it hangs from."""
        shares: list[float] = []
        for body, part, human in zip(
            self._model.spec.bodies, self._model.parts, self._model.human, strict=True
        ):
            carried = 0.0 if human or body.parent < 0 else shares[body.parent]
            shares.append(by_part.get(part, carried))
        return np.array(shares)


def bend(shares: Array, turn: Array) -> Array:
    """`Addition.turns` that give each body its share of a rotation vector and its two rates."""
    return shares[:, None] * turn[:, None]


def toward(
    target: Target, bodies: list[int], rotations: Array, weight: Array, carrier: int
) -> Array:
    """`Addition.turns` that take these bodies to these rotations, to move with the `carrier`."""
    away = rot.to_vector(rotations @ rot.inverse(target.rotations[bodies]))
    turns = np.zeros((3, len(target.rotations), 3))
    turns[:, bodies] = np.multiply.outer(weight, away)
    for order, rates in enumerate((target.spins_rad_s, target.turning), 1):
        turns[order, bodies] += weight[0] * (rates[carrier] - rates[bodies])
    return turns


def responses(
    behaviour: str,
    time_s: float,
    pushes: tuple[Push, ...],
    cue: Cue,
    onset_s: float = _ONSET_S,
    release: float = _RELEASE,
) -> list[Response]:
    """Each rises with a lag, and has let go by its span's end. A later blow takes over from it."""
    found: list[Response] = []
    for blow in sorted((p for p in pushes if isinstance(p, Blow)), key=lambda p: p.start_s):
        for name, start_s, end_s, weight in blow.reactions:
            if name in _LINGERING:
                end_s -= (1 - cue.acting.lingering) * (end_s - start_s)
            if name == behaviour and start_s < time_s < end_s and cue.weight(name):
                letting_go_s = release * (end_s - start_s)
                held = _ONE - _smoothstep(time_s - end_s + letting_go_s, letting_go_s)
                eased = _product(step_response(time_s - start_s, onset_s * blow.pace), held)
                left = _ONE - eased * min(weight, 1)
                found = [Response(each.blow, _product(each.weight, left)) for each in found]
                found.append(
                    Response(blow, eased * weight * cue.weight(name) * cue.acting.emphasis)
                )
    return found


def step_response(time_s: float, lag_s: float) -> Array:
    """A critically damped step from 0 to 1, with its velocity and acceleration."""
    if time_s < 0:
        return np.zeros(3)
    x = time_s / lag_s
    return _ONE + math.exp(-x) * np.array([-1 - x, x / lag_s, (1 - x) / lag_s**2])


def _smoothstep(time_s: float, lasts_s: float) -> Array:
    if (x := time_s / lasts_s) < 0:
        return np.zeros(3)
    return np.array([x * x * (3 - 2 * x), 6 * x * (1 - x) / lasts_s, (6 - 12 * x) / lasts_s**2])


def _product(a: Array, b: Array) -> Array:
    """Of two values that each have two rates."""
    return a * b[0] + [0, a[0] * b[1], a[0] * b[2] + 2 * a[1] * b[1]]
