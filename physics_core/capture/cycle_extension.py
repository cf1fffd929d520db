"""Carries a cyclic clip on past its end, for a character that a stagger has hurried through it."""

import math

import numpy as np

from ..maths import rotations as rot
from ..maths.plane import flat
from ..maths.rotations import UP
from ..skeleton import Clip

_SHORTEST_S, _LONGEST_S = 0.5, 2.0
ADDED_S = 1.2
_MATCH_M = 0.06
_MATCHED_OVER_S = 0.1
_SEAM_S = 0.4


def continued(clip: Clip, size: float, added_s: float = ADDED_S) -> Clip:
    """The clip with its last cycle repeated; as it is if its last moment is like no other."""
    last, back = len(clip.positions_m) - 1, round(_MATCHED_OVER_S * clip.rate_hz)
    starts = last - np.arange(round(_SHORTEST_S * clip.rate_hz), round(_LONGEST_S * clip.rate_hz))
    starts = starts[starts >= 0]
    if not len(starts):
        return clip
    right = flat(clip.rotations[:, 0, :, 0])
    turns = rot.from_vector(np.angle(right[last] * right[starts].conj())[:, None] * UP)
    pelvis = clip.positions_m[:, :1] * (1, 1, 0)
    shifts = pelvis[last] - pelvis[starts] @ rot.inverse(turns)

    def miss_m(earlier: int) -> rot.Array:
        moved = clip.positions_m[np.maximum(starts - earlier, 0)] @ rot.inverse(turns) + shifts
        misses = rot.length(moved - clip.positions_m[last - earlier]).mean(axis=1)
        return misses * (starts >= earlier)

    # A moment before must match too, or the cycle might be going the other way.
    misses = np.maximum(miss_m(0), miss_m(back))
    best = int(misses.argmin())
    if misses[best] > _MATCH_M * size:
        return clip
    start, turn, shift = int(starts[best]), turns[best], shifts[best]
    rotations, positions = [clip.rotations], [clip.positions_m]
    cycle_turns, cycle_m = clip.rotations[start:], clip.positions_m[start:]
    seam = np.minimum(np.arange(1, len(cycle_m)) / (_SEAM_S * clip.rate_hz), 1)[:, None, None]
    fading = (1 + np.cos(np.pi * seam)) / 2
    for _ in range(math.ceil(added_s * clip.rate_hz / (last - start))):
        cycle_turns, cycle_m = turn @ cycle_turns, cycle_m @ turn.T + shift
        gap = rot.to_vector(rotations[-1][-1] @ rot.inverse(cycle_turns[0]))
        rotations.append(rot.from_vector(fading * gap) @ cycle_turns[1:])
        positions.append(cycle_m[1:] + fading * (positions[-1][-1] - cycle_m[0]))
    return Clip(clip.rate_hz, np.concatenate(rotations), np.concatenate(positions))
