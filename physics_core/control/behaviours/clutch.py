"""A hand goes to the wound and holds it, and the body curls around it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...ragdoll import Capsule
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
    droop: float = 0.0
    """How far under the middle the hand lies, as a slope."""


_HOLDS = {
    "head": _Hold(0.3, 0.02, around_rad=1.2),
    "chest": _Hold(0.4, 0.03, around_rad=0.5, droop=0.6),
    **dict.fromkeys(("spine", "pelvis"), _Hold(0.95, 0.1, around_rad=1.3, both_hands=True)),
    **dict.fromkeys(("upper_arm", "forearm", "hand"), _Hold(0.25, 0.02, around_rad=0.3)),
    "thigh": _Hold(0.65, 0.07, around_rad=1.3),
    **dict.fromkeys(("shin", "foot"), _Hold(1.1, 0.13, around_rad=1.3)),
}
_CURL_SHARES = {"pelvis": 0.45, "spine": 0.75, "chest": 1.0, "head": 1.15}
_KNEES_RAD_M = {"thigh": 3.0, "shin": -2.2}
"""Their pitch for each metre of an adult's crouch."""
_ELBOW_OUT, _ELBOW_DOWN = 0.6, 1.4
"""Where an elbow points. It also comes forward as its hand crosses the body, or else goes back."""
_ELBOW_BACK, _ELBOW_ACROSS, _ELBOW_ROUND = 0.6, 2.0, 60.0
_BOTH_HANDS_RAD, _HANDS_APART_M = 0.8, 0.06
"""Both hands hold a wound that is this near the front, each so far from its middle."""
_SLOWING = 0.7
"""The share of its speed that a walk loses."""
_ELBOW_BENT_AT, _REACHED_AT = 0.5, 0.8
"""The weights at which forearm and upper arm are in place. The first leads, or the arm would swing
out straight; both are under 1, so that a light wound is held too."""
_STRAIGHTEST, _ONSET_S, _RELEASE, _FIRMEST = 0.97, 0.08, 0.55, 4.0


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

    def reaching(self, goal_m: Array, core_m: Array) -> Array:
        """chest_from_body for each, with the palm on the goal, or toward it.

        `core_m` is the middle of the body that is held. Both are from the shoulder, in chest axes.
        """
        upper_m, lower_m, way = self.upper_m, self.lower_m, rot.unit(goal_m)
        far_m = min(float(rot.length(goal_m)), _STRAIGHTEST * (upper_m + lower_m))
        far_m = max(far_m, abs(upper_m - lower_m) / _STRAIGHTEST, 1e-3)
        cosine = min(max((upper_m**2 + far_m**2 - lower_m**2) / (2 * upper_m * far_m), -1), 1)
        forward = -_ELBOW_ACROSS * self.outward * way[0] - _ELBOW_BACK
        pointing = np.array([_ELBOW_OUT * self.outward, forward, -_ELBOW_DOWN])
        # An arm that reaches down must go round a stout belly.
        clear_m = goal_m / 2 - core_m
        blocked = max(1 - float(rot.length(clear_m) / rot.length(goal_m - core_m)), 0)
        pointing += _ELBOW_ROUND * blocked * way[2] ** 2 * rot.unit(clear_m)
        hinge = rot.unit(rot.cross(pointing, way))
        elbow_m = upper_m * (cosine * way + math.sqrt(1 - cosine**2) * rot.cross(way, hinge))
        upward = [-elbow_m, *[elbow_m - far_m * way] * (len(self.bodies) - 1)]
        return rot.frame(np.array(upward), hinge)


class Clutch(Behaviour):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._chest, self._arms = model.spec.index("chest"), [_Arm.of(model, s) for s in "LR"]
        self._curls, self._knees = self._shares(_CURL_SHARES), self._shares(_KNEES_RAD_M)

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        asked = _responses(time_s, pushes, cue)
        crouch_m = sum(_hold(blow).crouch_m * min(weight[0], 1) for blow, weight in asked)
        drive = max(cue.drive - sum(_SLOWING * weight[0] for _, weight in asked), 1 - _SLOWING)
        return cue._replace(crouch_m=cue.crouch_m + crouch_m, drive=min(drive, cue.drive))

    def is_active(self, plan: TickPlan) -> bool:
        return bool(plan.pushes and _responses(plan.time_s, plan.pushes, plan.cue))

    def addition(self, plan: TickPlan) -> Addition:
        model, target = self._model, plan.target
        turns, firmness = np.zeros((3, model.count, 3)), np.ones(model.count)
        asked = _responses(plan.time_s, plan.pushes, plan.cue)
        for blow, weight in asked:
            pitches_rad = self._knees * _hold(blow).crouch_m - self._curls * _hold(blow).curl_rad
            turns += bend(pitches_rad, np.outer(_at_most_1(weight), target.rotations[0, :, 0]))
        curled = target.turned_by(turns)
        for blow, weight in asked:
            reach, flex = _at_most_1(weight / _REACHED_AT), _at_most_1(weight / _ELBOW_BENT_AT)
            for arm, pose in self._holding(blow, plan.dynamics):
                rotations = curled.rotations[self._chest] @ pose
                turns += toward(curled, arm.bodies[:1], rotations[:1], reach, self._chest)
                turns += toward(curled, arm.bodies[1:], rotations[1:], flex, self._chest)
                firmness[arm.bodies] += reach[0] * max(min(1 / plan.tone, _FIRMEST) - 1, 0)
        return Addition(turns, strength=firmness[1:])

    def _holding(self, blow: Blow, dynamics: Dynamics) -> list[tuple[_Arm, Array]]:
        """The arms that hold it, each with its bodies' rotations in the chest's frame."""
        model, hold, rotations = self._model, _hold(blow), dynamics.state.rotations
        body = model.spec.index(blow.body)
        around_rad = math.atan2(blow.side[0], blow.side[1])
        around_rad = min(max(around_rad, -hold.around_rad), hold.around_rad)
        outward = rot.unit(np.array([math.sin(around_rad), math.cos(around_rad), -hold.droop]))
        both = hold.both_hands and abs(around_rad) < _BOTH_HANDS_RAD
        core_m, skin_m = _core_and_skin_m(model.spec.bodies[body].shapes[0], outward)
        poses = []
        for arm in self._arms if both else [self._arms[_is_right_handed(blow.body, around_rad)]]:
            aside_m = both * arm.outward * _HANDS_APART_M * model.size * rot.cross(outward, UP)
            points_m = (
                np.array([skin_m + arm.palm_m * outward + aside_m, core_m]) @ rotations[body].T
            )
            points_m += dynamics.origins[body, 0] - dynamics.origins[arm.bodies[0], 0]
            poses.append((arm, arm.reaching(*points_m @ rotations[self._chest])))
        return poses


def _core_and_skin_m(capsule: Capsule, outward: Array) -> tuple[Array, Array]:
    """Its middle, and the point of its surface that lies this way from there."""
    half_m = np.subtract(capsule.end_m, capsule.start_m) / 2
    core_m = capsule.start_m + half_m
    return core_m, core_m + half_m * (rot.unit(half_m) @ outward) + capsule.radius_m * outward


def _responses(time_s: float, pushes: tuple[Push, ...], cue: Cue) -> list[Response]:
    asked = responses("clutch", time_s, pushes, cue, _ONSET_S, _RELEASE)
    return [each for each in asked if each.blow.body.partition(".")[0] in _HOLDS]


def _hold(blow: Blow) -> _Hold:
    return _HOLDS[blow.body.partition(".")[0]]


def _is_right_handed(body: str, around_rad: float) -> bool:
    """An arm or the chest is held across the body, and anything else from its own side."""
    part, _, side = body.partition(".")
    on_the_right = side == "R" if side else around_rad > 0
    return on_the_right != (part in ("chest", "upper_arm", "forearm", "hand"))


def _at_most_1(weight: Array) -> Array:
    return weight if weight[0] < 1 else np.array([1.0, 0.0, 0.0])
