"""How big a figure is, and which way is up for it."""

import numpy as np

from ..maths.rotations import Array, length, unit
from ..ragdoll import HUMAN_LEG_M
from ..skeleton import SIDES, Clip, Roles, is_humanoid

_PLAUSIBLE_LEG_M = (0.3, 1.3)
"""From a small child or a stylised adult to a giant."""
_PLAUSIBLE_CREATURE_LEG_M, _USUAL_CREATURE_LEG_M = (0.06, 3.0), 0.5
_LEG_PER_EXTENT = 0.4
_UPRIGHT_COSINE = 0.85


def extent(points: Array) -> float:
    """The longest way across some joints, near enough."""
    end = points[length(points - points.mean(axis=0)).argmax()]
    return float(length(points - end).max())


def leg_length(clip: Clip, roles: Roles) -> float:
    """Thigh plus shin in the clip's unit, averaged over both legs; or a creature's equivalent."""
    if not is_humanoid(roles):
        return _LEG_PER_EXTENT * extent(clip.positions_m[0, list(roles.values())])
    legs = [[roles[f"{part}.{side}"] for part in ("thigh", "shin", "foot")] for side in SIDES]
    segments = length(np.diff(clip.positions_m[:, legs], axis=2))
    return float(np.median(segments, axis=0).sum() / 2)


def infer_metres_per_unit(leg_units: float, stated_m: float, humanoid: bool = True) -> float:
    """The stated unit if the figure is human-sized in it, or else the one that makes an adult.

    A creature may be any size, so one that is far off is taken to be off by a power of ten.
    """
    if not humanoid:
        low, high = _PLAUSIBLE_CREATURE_LEG_M
        tens = round(np.log10(_USUAL_CREATURE_LEG_M / (leg_units * stated_m)))
        return stated_m if low <= leg_units * stated_m <= high else float(stated_m * 10.0**tens)
    low, high = _PLAUSIBLE_LEG_M
    return stated_m if low <= leg_units * stated_m <= high else HUMAN_LEG_M / leg_units


def mistaken_up(clip: Clip, roles: Roles) -> Array | None:
    """The world axis along which the figure stands, if that is clearly not +Z.

    A figure that really lies down rests on the ground, so that one is left alone.
    """
    if not is_humanoid(roles):
        return None
    feet = clip.positions_m[:, [roles["foot.L"], roles["foot.R"]]].mean(axis=1)
    ways = unit(clip.positions_m[:, roles["head"]] - feet)
    usual = ways.mean(axis=0)
    index = np.abs(usual).argmax()
    axis: Array = np.eye(3)[index] * np.sign(usual[index])
    if axis[2] > 0 or np.mean(ways @ axis > _UPRIGHT_COSINE) < 0.8:
        return None
    joints = clip.positions_m[:, list(roles.values())] / leg_length(clip, roles)
    lowest = np.median(joints[..., 2].min(axis=1))
    return None if -0.1 < lowest < 0.25 else axis
