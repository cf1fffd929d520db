"""Bad frames and jitter, which are mended joint by joint so that every bone keeps its length."""

import numpy as np

from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import Array
from ..skeleton import Clip, Roles, Skeleton

_LEAST_JUMP_RAD, _FASTEST_RAD_S, _RAD_PER_M = 0.5, 20.0, 6.0
"""A glitch is at least this far and this fast. A shift counts as a turn, at an adult's size."""
_LONGEST_S, _SUDDEN, _RETURNS = 0.13, 4.0, 0.5
"""It is this many times the steps around it, and ends within this share of where it began."""
_FLICKER_S = 0.04
_FLIP_RAD = 2.0
"""No joint turns so far between two samples, wherever it ends."""
_LEAST_END_JUMP_M, _FASTEST_END_M_S = 0.03, 3.0
"""Of the mean joint."""
_WHITE = 0.9
"""How nearly each higher difference must grow as that of white noise does."""
_BLUR_S, _USUAL_JITTER_M = 0.055, 0.02


def without_glitches(
    skeleton: Skeleton, clip: Clip, roles: Roles, size: float
) -> tuple[Clip, tuple[tuple[int, int], ...]]:
    """And the first and last sample of each. Fingers and faces may snap about as they like."""
    bones = sorted({up for bone in roles.values() for up in (bone, *skeleton.ancestors(bone))})
    turns, offsets_m = _local(skeleton, clip, bones)
    bad = np.zeros(turns.shape[:2], bool)
    least_rad = max(_LEAST_JUMP_RAD, _FASTEST_RAD_S / clip.rate_hz)

    def gap_rad(a: int | slice, b: int | slice) -> Array:
        cosine = ((turns[a] * turns[b]).sum(axis=(-1, -2)) - 1) / 2
        moved_m = rot.length(offsets_m[a] - offsets_m[b]) / size
        return np.hypot(np.arccos(cosine.clip(-1, 1)), _RAD_PER_M * moved_m)

    steps_rad = gap_rad(slice(1, None), slice(-1))
    around_rad = np.pad(steps_rad, ((1, 1), (0, 0)))
    for out, bone in np.argwhere(steps_rad > least_rad).tolist():
        for back in range(out + 1, min(out + 1 + round(_LONGEST_S * clip.rate_hz), len(steps_rad))):
            jump_rad = steps_rad[[out, back], bone].min()
            usual_rad = around_rad[[out, back + 2], bone].mean()
            returns = gap_rad(out, back + 1)[bone] < _RETURNS * jump_rad + (back - out) * usual_rad
            is_held = back - out > max(_FLICKER_S * clip.rate_hz, 1)  # as a keyed pose may be
            is_sudden = jump_rad > max(least_rad * (1 + is_held), _SUDDEN * usual_rad)
            if is_sudden and (returns or jump_rad > _FLIP_RAD):
                bad[out + 1 : back + 1, bone] = True
                break
    if not bad.any():
        return clip, ()
    turns, offsets_m = _local(skeleton, clip, list(range(len(skeleton.names))))
    for bone, flags in zip(bones, bad.T, strict=True):
        for start, end in signals.spans(flags):
            shares = np.linspace(0, 1, end - start + 2)[1:-1, None]
            first, last = turns[[start - 1, end], bone]
            turns[start:end, bone] = first @ rot.from_vector(shares * rot.to_vector(first.T @ last))
            first, last = offsets_m[[start - 1, end], bone]
            offsets_m[start:end, bone] = first + shares * (last - first)
    spans = tuple((start, end - 1) for start, end in signals.spans(bad.any(axis=1)))
    return _world(skeleton, clip.rate_hz, turns, offsets_m), spans


def without_bad_ends(
    clip: Clip, roles: Roles, size: float
) -> tuple[Clip, tuple[tuple[int, int], ...]]:
    """A first or last sample that is far from its neighbour goes on as the motion does."""
    joints_m, spans = clip.positions_m[:, list(roles.values())], []
    steps_m = rot.length(np.diff(joints_m, axis=0)).mean(axis=1) / size
    least_m = max(_LEAST_END_JUMP_M, _FASTEST_END_M_S / clip.rate_hz)
    rotations, positions_m = clip.rotations, clip.positions_m
    for end, inward in ((0, 1), (len(steps_m), -1)):
        jump_m, *next_m = steps_m[::inward][:4]
        if jump_m > max(least_m, _SUDDEN * max(next_m)):
            rotations, positions_m = rotations.copy(), positions_m.copy()
            near, far = end + inward, end + 2 * inward
            rotations[end] = rotations[near] @ rot.inverse(rotations[far]) @ rotations[near]
            positions_m[end] = 2 * positions_m[near] - positions_m[far]
            spans.append((end, end))
    return Clip(clip.rate_hz, rotations, positions_m) if spans else clip, tuple(spans)


def jitter_m(clip: Clip, roles: Roles) -> float:
    """The spread of the noise that changes afresh on every sample; 0 if the motion is smooth."""
    joints_m = clip.positions_m[:, list(roles.values())]
    # A difference of order n has the noise times the root of (2n choose n).
    second, fourth = (
        float(np.median(rot.length(np.diff(joints_m, order, axis=0)))) / gain**0.5
        for order, gain in ((2, 6), (4, 70))
    )
    return fourth if fourth > _WHITE * second else 0.0


def smoothed(skeleton: Skeleton, clip: Clip, noise_m: float) -> Clip:
    """A blur, with what it took of the real motion blurred and put back."""
    turns, offsets_m = _local(skeleton, clip, list(range(len(skeleton.names))))
    sigma = _BLUR_S * clip.rate_hz * min(noise_m / _USUAL_JITTER_M, 2) ** 0.25

    def blurred(values: Array) -> Array:
        once = signals.smooth(values, sigma, keep_slope=False)
        return once + signals.smooth(values - once, sigma, keep_slope=False)

    return _world(skeleton, clip.rate_hz, rot.nearest(blurred(turns)), blurred(offsets_m))


def _local(skeleton: Skeleton, clip: Clip, bones: list[int]) -> tuple[Array, Array]:
    """parent_from_bone, and the bone's place in its parent. A top bone's parent is the world."""
    parents = np.take(skeleton.parents, bones)
    above, origins_m = clip.rotations[:, parents], clip.positions_m[:, parents]
    above[:, parents < 0], origins_m[:, parents < 0] = rot.IDENTITY, 0
    back = rot.inverse(above)
    return back @ clip.rotations[:, bones], rot.rotate(back, clip.positions_m[:, bones] - origins_m)


def _world(skeleton: Skeleton, rate_hz: float, turns: Array, offsets_m: Array) -> Clip:
    """Undoes `_local` for all the bones, in place."""
    for bone in skeleton.descendants(-1):
        if (parent := skeleton.parents[bone]) >= 0:
            offsets_m[:, bone] = offsets_m[:, parent] + rot.rotate(
                turns[:, parent], offsets_m[:, bone]
            )
            turns[:, bone] = turns[:, parent] @ turns[:, bone]
    return Clip(rate_hz, turns, offsets_m)
