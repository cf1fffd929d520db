"""Finds when a clip puts one body through another, so that self-collision does not fight it."""

from __future__ import annotations

from itertools import compress

import numpy as np

from ..kernel import twinned
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import Array, dot
from .rigid_body import Model, State

Pairs = frozenset[tuple[int, int]]
_EVERY_TICKS = 2
_MARGIN_M = 0.025


def overlapping_pairs(model: Model, rotations: Array, origins_m: Array) -> list[Pairs]:
    """Per tick, the pairs of bodies that touch or are about to."""
    bodies = model.spec.bodies
    pairs = [(a, b) for b in range(model.count) for a in range(b) if bodies[b].parent != a]
    gaps = _gaps_m(model, rotations[::_EVERY_TICKS], origins_m[::_EVERY_TICKS], pairs)
    # A limb that flies past may be nearer between two samples, and is tracked less exactly.
    gaps -= np.abs(np.gradient(gaps, axis=0))
    close = signals.running_max(gaps < _MARGIN_M * model.size, 2)
    rows = [row.tobytes() for row in close]
    distinct = {row: frozenset(compress(pairs, row)) for row in set(rows)}
    sampled = [distinct[row] for row in rows]
    return [sampled[tick // _EVERY_TICKS] for tick in range(len(rotations))]


def still_overlapping(model: Model, state: State, pairs: Pairs) -> Pairs:
    """Those of the pairs that are inside each other, and would spring apart if they collided."""
    if not pairs:
        return pairs
    listed = sorted(pairs)
    origins_m = model.origins_m(state.rotations, state.com_m)
    gaps_m = _gaps_m(model, state.rotations[None], origins_m[None], listed)[0]
    return frozenset(pair for pair, gap_m in zip(listed, gaps_m, strict=True) if gap_m < 0)


def _gaps_m(model: Model, turn: Array, origins: Array, pairs: list[tuple[int, int]]) -> Array:
    capsules = [body.shapes[0] for body in model.spec.bodies]
    radii = np.array([capsule.radius_m for capsule in capsules])
    radii[model.feet] *= 1.6  # the pads stand out from a foot's capsule
    starts = origins + rot.rotate(turn, np.array([capsule.start_m for capsule in capsules]))
    spans = rot.rotate(turn, np.array([np.subtract(each.end_m, each.start_m) for each in capsules]))
    ends = np.array(pairs)
    (apart_m,) = _segment_distances(starts, spans, ends, (*starts.shape[:2], len(pairs)))
    return apart_m - radii[ends].sum(axis=1)


@twinned(lambda starts, spans, pairs, sizes: ((len(starts), len(pairs)),))
def _segment_distances(
    starts: Array, spans: Array, pairs: Array, sizes: tuple[int, ...]
) -> list[Array]:
    """Per sample and pair: between `apart + s·first` and `t·second`, for s and t from 0 to 1."""
    apart = starts[:, pairs[:, 0]] - starts[:, pairs[:, 1]]
    first, second = spans[:, pairs[:, 0]], spans[:, pairs[:, 1]]
    aa, bb, ab = dot(first, first) + 1e-12, dot(second, second) + 1e-12, dot(first, second)
    ac, bc = dot(first, apart), dot(second, apart)
    s = np.clip((ab * bc - ac * bb) / (aa * bb - ab * ab + 1e-15), 0, 1)
    t = np.clip((ab * s + bc) / bb, 0, 1)
    s = np.clip((ab * t - ac) / aa, 0, 1)
    return [rot.length(apart + s[..., None] * first - t[..., None] * second)]
