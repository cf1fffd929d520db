"""Makes a take end in its first pose: as a loop does, or wherever a reaction has left it."""

from __future__ import annotations

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.plane import flat
from ..maths.rotations import UP, Array
from ..reference.foot_planting import Legs
from ..skeleton import Clip
from .poses import Poses

_SEAM_S = 0.25
"""On either side of a loop's seam, the time in which its two speeds are brought together."""
_TURNS_RAD, _KEEPS_TURN_RAD, _CLIMBS_M = 0.1, 0.35, 0.05
"""A source, and a reaction, that end turned by less than these face as they started."""
_SWINGING_M_S, _SHORTEST_STEP_M = 0.4, 0.05


def looped(model: Model, poses: Poses, source: Poses, rate_hz: float, first: int) -> Poses:
    """Ends in the first pose, carried as far as the source travels, and at the first speed.

    What is lacking is made up from sample `first` on.
    """
    start_m, end_m = source.joints_m[[0, -1], 0]
    if abs(end_m[2] - start_m[2]) < _CLIMBS_M:
        end_m[2] = start_m[2]
    again = _carried(poses.at([0, 1]), _turn(source, _TURNS_RAD), start_m, end_m)
    return _with_smooth_seam(
        _ending_in(model, poses, again.at([0]), rate_hz, first), again, rate_hz
    )


def returned(model: Model, poses: Poses, rate_hz: float, first: int) -> Poses:
    """Ends in the first pose, on the spot where its feet are."""
    start_m, end_m = poses.at([0, -1]).clip(model, rate_hz).positions_m[:, model.paws].mean(axis=1)
    if abs(end_m[2] - start_m[2]) < 2 * _CLIMBS_M * model.size:
        end_m[2] = start_m[2]
    again = _carried(poses.at([0]), _turn(poses, _KEEPS_TURN_RAD), start_m, end_m)
    return _ending_in(model, poses, again, rate_hz, first)


def _turn(poses: Poses, least_rad: float) -> Array:
    """From the first heading to the last."""
    before, after = flat(poses.local[[0, -1], 0, :, 0])
    turned_rad = float(np.angle(after / before))
    return rot.from_vector(turned_rad * (abs(turned_rad) > least_rad) * UP)


def _carried(poses: Poses, turn: Array, from_m: Array, to_m: Array) -> Poses:
    poses.local[:, 0] = turn @ poses.local[:, 0]
    poses.joints_m[:, 0] = to_m + (poses.joints_m[:, 0] - from_m) @ turn.T
    return poses


def _ending_in(model: Model, poses: Poses, last: Poses, rate_hz: float, first: int) -> Poses:
    count = len(poses.local)
    share = signals.smoothstep((np.arange(count) - first) / (count - 1 - first))
    moved = poses.moved(share[:, None, None] * poses.at([-1]).gap_to(last))
    if not model.feet:
        return moved
    before, after = (each.clip(model, rate_hz) for each in (poses, moved))
    bent = Poses.of(model, _with_feet_kept(model, before, after, share))
    return moved._replace(local=bent.local)


def _with_feet_kept(model: Model, before: Clip, after: Clip, share: Array) -> Clip:
    """Each foot makes up its part while it swings, so that it stays where it is planted."""
    ankles_m, turns = before.positions_m[:, model.feet], before.rotations[:, model.feet]
    steps_m = rot.length(np.diff(ankles_m, axis=0, prepend=ankles_m[:1]))
    steps_m = np.maximum(steps_m - _SWINGING_M_S * model.size**0.5 / before.rate_hz, 0)
    swung_m = np.cumsum(steps_m * (share > 0)[:, None], axis=0)
    has_stepped = swung_m[-1] > _SHORTEST_STEP_M * model.size
    shares = np.where(has_stepped, swung_m / (swung_m[-1] + 1e-9), share[:, None])[..., None]

    moved_m, pelvis_m = after.positions_m[:, model.feet], after.positions_m[:, 0]
    wanted_m = ankles_m + shares * (moved_m[-1] - ankles_m[-1])
    legs = Legs(model, after.rotations)
    # As a change from its own answer, since it would bend a straight knee even with no need.
    bend = legs.reaching(pelvis_m, wanted_m) @ rot.inverse(legs.reaching(pelvis_m, moved_m))
    rotations = bend @ after.rotations
    turned = rot.to_vector(after.rotations[-1, model.feet] @ rot.inverse(turns[-1]))
    rotations[:, model.feet] = rot.from_vector(shares * turned) @ turns
    rotations[[0, -1]] = after.rotations[[0, -1]]
    return Clip(after.rate_hz, rotations, after.positions_m)


def _with_smooth_seam(poses: Poses, again: Poses, rate_hz: float) -> Poses:
    """`again` are the two poses that the next lap starts with."""
    count = len(poses.local)
    reach = min(round(_SEAM_S * rate_hz), (count - 1) // 2)
    if reach < 3:
        return poses
    # The seam's kink is its second difference, less that of the samples on either side.
    steps = poses.at([-3, -2]).gap_to(poses.at([-2, -1]))
    onward = again.at([0]).gap_to(again.at([1]))
    usual = (
        steps[1] - steps[0] + np.diff(poses.at([0, 1]).gap_to(poses.at([1, 2])), axis=0)[0]
    ) / 2
    away = np.minimum(np.arange(count), np.arange(count)[::-1])[:, None, None]
    bump = away * np.maximum(1 - away / reach, 0) ** 2 / (1 - 1 / reach) ** 2
    return poses.moved(-bump * (onward - steps[1] - usual) / 2)
