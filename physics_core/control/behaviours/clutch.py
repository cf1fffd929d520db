"""A hand goes to the wound and holds it, and the body curls around it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...shot import Push
from ..common.blows import Blow
from ..common.keyed_inputs import Cue
from ..common.plan import TickPlan
from .base import Addition, Behaviour, Response, bend, responses, toward


class _Hold(NamedTuple):
    """How a wound on one part of the body is held."""

    curl_rad: float
    """Of the chest, forward."""
    crouch_m: float
    around_rad: float = math.pi
    """How far round from the front a hand reaches."""
    both_hands: bool = False


_HOLDS = {
    "head": _Hold(0.3, 0.02, around_rad=1.2),
    "chest": _Hold(0.4, 0.03, around_rad=0.5),
    **dict.fromkeys(("spine", "pelvis"), _Hold(1.05, 0.11, around_rad=1.3, both_hands=True)),
    **dict.fromkeys(("upper_arm", "forearm", "hand"), _Hold(0.25, 0.02, around_rad=0.3)),
    "thigh": _Hold(0.65, 0.07, around_rad=1.3),
    **dict.fromkeys(("shin", "foot"), _Hold(1.1, 0.13, around_rad=1.3)),
}
_CURL_SHARES = {"pelvis": 0.45, "spine": 0.75, "chest": 1.0, "head": 1.15}
_KNEES_RAD_M = {"thigh": 3.0, "shin": -2.2}
"""Their pitch for each metre of an adult's crouch."""
_ELBOW_WAY = np.array([0.6, 0.1, -1.0])
"""Where the right elbow points, in the chest's frame."""
_BOTH_HANDS_RAD, _HANDS_APART_M = 0.8, 0.06
"""Both hands hold a wound that is this near the front, each so far from its middle."""
_STRAIGHTEST, _ONSET_S, _RELEASE, _FIRMEST = 0.97, 0.07, 0.42, 4.0


class _Arm(NamedTuple):
    bodies: list[int]
    outward: int
    """1 for the right and -1 for the left."""
    upper_m: float
    lower_m: float
    """From the elbow to the palm."""
    palm_m: float
    """Half its thickness."""

    @classmethod
    def of(cls, model: Model, side: str) -> _Arm:
        names = (f"{part}.{side}" for part in ("upper_arm", "forearm", "hand"))
        bodies = [model.spec.index(name) for name in names if name in model.spec.names]
        upper_m, *forearm_m = rot.length(model.joints_in_parent_m[bodies[1:]]).tolist()
        to_centre_m = float(rot.length(model.centres_m[bodies[-1]]))
        lower_m = to_centre_m + (forearm_m[0] if forearm_m else to_centre_m)
        palm_m = model.spec.bodies[bodies[-1]].shapes[0].radius_m
        return cls(bodies, 1 if side == "R" else -1, upper_m, lower_m, palm_m)

    def reaching(self, goal_m: Array) -> Array:
        """chest_from_body for each, with the palm at this point from the shoulder, or toward it."""
        upper_m, lower_m, way = self.upper_m, self.lower_m, rot.unit(goal_m)
        far_m = min(float(rot.length(goal_m)), _STRAIGHTEST * (upper_m + lower_m))
        far_m = max(far_m, abs(upper_m - lower_m) / _STRAIGHTEST, 1e-3)
        cosine = min(max((upper_m**2 + far_m**2 - lower_m**2) / (2 * upper_m * far_m), -1), 1)
        hinge = rot.unit(rot.cross(_ELBOW_WAY * (self.outward, 1, 1), way))
        elbow_m = upper_m * (cosine * way + math.sqrt(1 - cosine**2) * rot.cross(way, hinge))
        upward = [-elbow_m, *[elbow_m - far_m * way] * (len(self.bodies) - 1)]
        return rot.frame(np.array(upward), hinge)


class Clutch(Behaviour):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._chest, self._arms = model.spec.index("chest"), [_Arm.of(model, s) for s in "LR"]
        self._curls, self._knees = self._shares(_CURL_SHARES), self._shares(_KNEES_RAD_M)

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        asked = self._responses(time_s, pushes, cue)
        crouch_m = sum(_hold(blow).crouch_m * min(weight[0], 1) for blow, weight in asked)
        return cue._replace(crouch_m=cue.crouch_m + crouch_m)

    def is_active(self, plan: TickPlan) -> bool:
        return bool(plan.pushes and self._responses(plan.time_s, plan.pushes, plan.cue))

    def addition(self, plan: TickPlan) -> Addition:
        model, target = self._model, plan.target
        turns, firmness = np.zeros((3, model.count, 3)), np.ones(model.count)
        asked = self._responses(plan.time_s, plan.pushes, plan.cue)
        for blow, weight in asked:
            pitches_rad = self._knees * _hold(blow).crouch_m - self._curls * _hold(blow).curl_rad
            turns += bend(pitches_rad, np.outer(_at_most_1(weight), target.rotations[0, :, 0]))
        curled = target.turned_by(turns)
        for blow, weight in asked:
            # Even a light wound is held, and not only reached toward.
            reach = _at_most_1(weight * 1.25)
            for arm, goal_m in self._goals_m(blow, plan.dynamics):
                rotations = curled.rotations[self._chest] @ arm.reaching(goal_m)
                turns += toward(curled, arm.bodies, rotations, reach, self._chest)
                firmness[arm.bodies] += reach[0] * max(min(1 / plan.tone, _FIRMEST) - 1, 0)
        return Addition(turns, strength=firmness[1:])

    def _responses(self, time_s: float, pushes: tuple[Push, ...], cue: Cue) -> list[Response]:
        onset_s = _ONSET_S * math.sqrt(self._model.size)
        asked = responses("clutch", time_s, pushes, cue, onset_s, _RELEASE)
        return [each for each in asked if each.blow.body.partition(".")[0] in _HOLDS]

    def _goals_m(self, blow: Blow, dynamics: Dynamics) -> list[tuple[_Arm, Array]]:
        """The arms that hold it, each with its palm's place from its shoulder, in chest axes."""
        model, hold, rotations = self._model, _hold(blow), dynamics.state.rotations
        body = model.spec.index(blow.body)
        around_rad = math.atan2(blow.side[0], blow.side[1])
        around_rad = min(max(around_rad, -hold.around_rad), hold.around_rad)
        outward = np.array([math.sin(around_rad), math.cos(around_rad), 0.0])
        both = hold.both_hands and abs(around_rad) < _BOTH_HANDS_RAD
        goals = []
        for arm in self._arms if both else [self._arms[_is_right_handed(blow.body, around_rad)]]:
            palm_m = surface_m(model, body, outward) + arm.palm_m * outward
            palm_m += both * arm.outward * _HANDS_APART_M * model.size * rot.cross(outward, UP)
            palm_m = dynamics.origins[body, 0] + rotations[body] @ palm_m
            goals.append(
                (arm, (palm_m - dynamics.origins[arm.bodies[0], 0]) @ rotations[self._chest])
            )
        return goals


def surface_m(model: Model, body: int, outward: Array) -> Array:
    """The point of a body's skin that lies this way from its middle, in its own frame."""
    capsule = model.spec.bodies[body].shapes[0]
    start_m, end_m = np.array(capsule.start_m), np.array(capsule.end_m)
    half_m = (end_m - start_m) / 2
    return start_m + half_m * (1 + rot.unit(half_m) @ outward) + capsule.radius_m * outward


def _hold(blow: Blow) -> _Hold:
    return _HOLDS[blow.body.partition(".")[0]]


def _is_right_handed(body: str, around_rad: float) -> bool:
    """An arm or the chest is held across the body, and anything else from its own side."""
    part, _, side = body.partition(".")
    on_the_right = side == "R" if side else around_rad > 0
    return on_the_right != (part in ("chest", "upper_arm", "forearm", "hand"))


def _at_most_1(weight: Array) -> Array:
    return weight if weight[0] < 1 else np.array([1.0, 0.0, 0.0])
