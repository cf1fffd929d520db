"""Plants a clip's feet, then moves the body over them until its contacts can carry it."""

from typing import NamedTuple

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import GRAVITY_M_S2, TICK_HZ, ticks_in
from . import foot_planting, zmp_filter
from .supports import Supports
from .zmp_filter import Leeway

_FURTHEST_M, _FURTHEST_ASSISTED_M, _FURTHEST_CREATURE_M = 0.15, 0.06, 0.22
"""How far the centre of mass may be moved."""
_ASSIST_PLANNED = 0.7
"""The share of the assist that the adjustment may count on. Feedback needs the rest."""


class AdjustedMotion(NamedTuple):
    rotations: Array
    origins_m: Array
    com_m: Array
    """Exactly what the contacts can do, so a little off the pose's own."""
    support: zmp_filter.Support


def adjust_motion(
    model: Model, rotations: Array, com_m: Array, planted: Array, rests: Supports, assist: float
) -> AdjustedMotion:
    poser = _Poser(model, rotations, com_m, planted)
    start, shift = com_m, np.zeros_like(com_m)
    lacking = signals.running_max(np.maximum(-poser.headroom_m(shift), 0), ticks_in(0.05))
    shift[:, 2] = -signals.smooth(lacking, 0.06 * TICK_HZ, keep_slope=False)
    rotations, com_m = poser.posed(shift)
    balls = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    support = zmp_filter.find_support(model, rotations, balls, com_m, planted, rests)
    grounded = support.readiness.any(axis=1)
    # Someone lying or kneeling cannot shift their weight by bending their knees.
    free = 1 - signals.smooth(rests.resting.any(axis=1), 0.15 * TICK_HZ, keep_slope=False)[:, None]

    rounds = [(_FURTHEST_M, 0.0)] * 3
    if assist > 0:  # stays nearer the clip, and goes further only for what assist cannot pay
        slack = _ASSIST_PLANNED * assist * GRAVITY_M_S2
        rounds = [(_FURTHEST_ASSISTED_M, 0.0)] * 2 + [(_FURTHEST_M, slack)] * 2
    more = np.zeros_like(com_m)
    for furthest_m, slack_m_s2 in rounds:
        if more.any():
            shift += 1.15 * more * free  # the legs lag, so the pelvis goes further than the whole
            rotations, com_m = poser.posed(shift)
        leeway = Leeway(com_m - start, furthest_m * model.size, slack_m_s2)
        headroom_m = 0.85 * poser.headroom_m(shift)
        more = UP * zmp_filter.vertical_shift_m(model, com_m, grounded, leeway, headroom_m)
        loading = zmp_filter.find_loading(model, rotations, com_m + more, support)
        more[:, :2] = zmp_filter.horizontal_shift_m(com_m, loading, leeway)
    return AdjustedMotion(rotations, model.origins_m(rotations, com_m), com_m + more, support)


def adjust_creature(
    model: Model, rotations: Array, com_m: Array, rests: Supports
) -> AdjustedMotion:
    """Its pose stays as it is, and the tracker finds how to bend the legs."""
    origins_m = model.origins_m(rotations, com_m)
    places_m = model.ball_centres_m(rotations, origins_m)[..., :2]
    support = zmp_filter.Support(places_m, rests.resting.astype(float))
    loading = zmp_filter.find_loading(model, rotations, com_m, support)
    leeway, shift_m = Leeway(0 * com_m, _FURTHEST_CREATURE_M * model.size, 0.0), 0 * com_m
    shift_m[:, :2] = zmp_filter.horizontal_shift_m(com_m, loading, leeway)
    return AdjustedMotion(rotations, origins_m, com_m + shift_m, support)


class _Poser:
    """The clip with its feet planted, ready to have its pelvis moved over them."""

    def __init__(self, model: Model, rotations: Array, com_m: Array, planted: Array) -> None:
        origins = model.origins_m(rotations, com_m)
        pose, ankles = rotations.copy(), origins[:, model.feet]
        for side, foot in enumerate(model.feet):
            pose[:, foot], ankles[:, side] = foot_planting.plant_foot(
                model, side, pose[:, foot], ankles[:, side], planted[:, side]
            )
        self._model, self._pelvis_m, self._ankles_m = model, origins[:, 0], ankles
        self._legs = foot_planting.Legs(model, pose)
        self._nearly_planted = signals.running_max(planted, ticks_in(0.04))
        flying = signals.smooth(~planted.any(axis=1), 0.08 * TICK_HZ, keep_slope=False)
        self._airborne = (np.clip(2 * flying - 1, 0, 1) ** 2)[:, None, None] * ~planted[..., None]

    def posed(self, shift_m: Array) -> tuple[Array, Array]:
        """Rotations and centres of mass. In flight the feet rise with the body."""
        pelvis_m = self._pelvis_m + shift_m
        carried = self._airborne * np.maximum(shift_m * UP, 0)[:, None]
        rotations = self._legs.reaching(pelvis_m, self._ankles_m + carried)
        return rotations, pelvis_m - self._model.offsets(rotations)[0][:, 0]

    def headroom_m(self, shift_m: Array) -> Array:
        room = self._legs.headroom_m(self._pelvis_m + shift_m, self._ankles_m)
        return np.where(self._nearly_planted, room, self._model.size).min(axis=1)
