"""Whether a clip is the one that a policy learned, whichever part or how many cycles of it."""

from __future__ import annotations

import numpy as np

from ...maths import rotations as rot
from ...maths.rotations import Array
from ...shot import Shot
from ...skeleton import Clip

_MOST_POSES = 120
_ALIKE_M = 0.04
"""The mean distance of an adult's joints from those of the nearest pose that it learned."""


def poses_m(clip: Clip) -> Array:
    """Those of its poses that differ most: the joints from the pelvis, in the pelvis's axes."""
    poses = _own(clip)
    picks, apart_m = [0], _apart_m(poses, poses[0])
    while len(picks) < _MOST_POSES and apart_m.max() > _ALIKE_M / 4:
        picks.append(int(apart_m.argmax()))
        apart_m = np.minimum(apart_m, _apart_m(poses, poses[picks[-1]]))
    return poses[picks].astype(np.float32)


def notices(shot: Shot) -> tuple[str, ...]:
    if not shot.kind.runs_policy or shot.policy is None:
        return ()
    order = [shot.ragdoll.index(name) for name in shot.policy.ragdoll.names]
    poses = _own(shot.clip)[:: len(shot.clip.positions_m) // _MOST_POSES + 1, order]
    nearest_m = _apart_m(poses[:, None], shot.policy.poses_m).min(axis=1)
    if np.median(nearest_m) < _ALIKE_M * shot.ragdoll.size:
        return ()
    return (
        "The policy learned another clip, so it may fall more easily; train one for this clip.",
    )


def _own(clip: Clip) -> Array:
    return (clip.positions_m - clip.positions_m[:, :1]) @ clip.rotations[:, 0]


def _apart_m(poses: Array, others: Array) -> Array:
    return rot.length(poses - others).mean(axis=-1)
