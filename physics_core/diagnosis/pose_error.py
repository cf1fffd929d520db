"""How far a take is from its source."""

import numpy as np

from ..maths import rotations as rot
from ..maths.plane import flat
from ..maths.rotations import Array
from ..shot import Shot
from ..skeleton import Clip


def pose_error_m(shot: Shot, clip: Clip, samples: slice = slice(None)) -> float:
    """The mean distance of a clip's joints from the source's, relative to the pelvis.

    Passive chains are left out, since they are not meant to follow it.
    """
    if not shot.kind.plays_clip:
        return 0.0
    count = len(shot.clip.times_s)  # A take that settles has more.
    clip = Clip(clip.rate_hz, clip.rotations[:count], clip.positions_m[:count])
    apart_m = (_unturned_m(clip, shot) - shot.clip.positions_m)[samples]
    driven = [body.strength > 0 for body in shot.ragdoll.bodies]
    return float(rot.length(apart_m[:, driven] - apart_m[:, :1]).mean())


def _unturned_m(clip: Clip, shot: Shot) -> Array:
    """The take's joints. A steered one is first turned to face as its source does."""
    if not shot.is_steered:
        return clip.positions_m
    turns = flat(clip.rotations[:, 0, :, 0]) * flat(shot.clip.rotations[:, 0, :, 0]).conj()
    return clip.positions_m @ rot.from_vector(np.angle(turns)[:, None] * rot.UP)
