"""Which of a ragdoll's own bodies may overlap, so that self-collision does not fight its clip."""

from __future__ import annotations

import math
from itertools import compress

import numpy as np

from ..kernel import twinned
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import Array, dot
from .rigid_body import Model

Pairs = frozenset[tuple[int, int]]
_EVERY_TICKS = 2
_MARGIN_M = 0.025
_AS_IN_CLIP_M = 0.04
"""Two bodies are placed as in the clip while the way between them is within this of the clip's."""
_SINKING_M = 0.01
"""How much deeper than in any pose of the clip an overlap may go."""
_STOUT = 0.8
"""Thighs whose radii add up to this share of the hips' width give way to each other, as flesh
does. Their knees still collide."""


def overlapping_pairs(model: Model, rotations: Array, origins_m: Array) -> list[Pairs]:
    """Per tick, the pairs of bodies that touch or are about to."""
    capsules = Capsules(model)
    pairs, gaps = (
        capsules.pairs,
        capsules.gaps_m(rotations[::_EVERY_TICKS], origins_m[::_EVERY_TICKS]),
    )
    # A limb that flies past may be nearer between two samples, and is tracked less exactly.
    gaps -= np.abs(np.gradient(gaps, axis=0))
    close = signals.running_max(gaps < _MARGIN_M * model.size, 2)
    rows = [row.tobytes() for row in close]
    distinct = {row: frozenset(compress(pairs, row)) for row in set(rows)}
    sampled = [distinct[row] for row in rows]
    return [sampled[tick // _EVERY_TICKS] for tick in range(len(rotations))]


class Capsules:
    """The shape that spans each body, for every pair of bodies but parent and child."""

    def __init__(self, model: Model) -> None:
        bodies = model.spec.bodies
        self.pairs = [(a, b) for b in range(model.count) for a in range(b) if bodies[b].parent != a]
        self.ends = np.array(self.pairs, int).reshape(-1, 2)
        shapes = [body.shapes[0] for body in bodies]
        radii_m = np.array([shape.radius_m for shape in shapes])
        radii_m[model.feet] *= 1.6  # the pads stand out from a foot's capsule
        self._touching_m = radii_m[self.ends].sum(axis=1)
        self._starts_m = np.array([shape.start_m for shape in shapes])
        self._spans_m = np.array([shape.end_m for shape in shapes]) - self._starts_m

    def gaps_m(self, rotations: Array, origins_m: Array) -> Array:
        """Per sample and pair. An overlap's is negative."""
        starts = origins_m + rot.rotate(rotations, self._starts_m)
        spans, sizes = rot.rotate(rotations, self._spans_m), (*starts.shape[:2], len(self.pairs))
        return _segment_distances(starts, spans, self.ends, sizes)[0] - self._touching_m


class OverlapRule:
    """Judges by the real pose which pairs may overlap, for a ragdoll that plays these rotations."""

    def __init__(self, model: Model, rotations: Array) -> None:
        self._model, self._capsules = model, Capsules(model)
        self._numbers = {pair: number for number, pair in enumerate(self._capsules.pairs)}
        self._in_clip_m = -self._gaps_m(rotations[::_EVERY_TICKS]).min(axis=0, initial=0)
        spread = [rot.IDENTITY]
        for parent, neutral in zip(model.parents, model.neutrals, strict=True):
            spread.append(spread[parent] @ neutral)
        # Bodies that overlap with every joint in mid-range, as on a stubby figure, cannot part.
        fused = self._gaps_m(np.array([spread]))[0] < 0
        self._deepest_m = np.where(fused, np.inf, self._in_clip_m + _SINKING_M * model.size)
        self._rubbing = _rubbing_thighs(model)

    def as_in_clip(self, pairs: Pairs, rotations: Array, in_clip: Array) -> Pairs:
        """Those of the pairs whose bodies are placed toward each other as in this pose."""
        if not pairs:
            return pairs
        both = np.array([rotations, in_clip])
        now_m, wanted_m = self._model.offsets(both)[1] @ both[:, 0]
        off_m = (now_m - wanted_m)[self._capsules.ends]
        # A pair that has parted cannot get nearer to the clip's place than touching.
        misses_m = rot.length(off_m[:, 0] - off_m[:, 1]) - self._in_clip_m
        near = misses_m < _AS_IN_CLIP_M * self._model.size
        return frozenset(pair for pair in pairs if near[self._numbers[pair]])

    def judge(self, rotations: Array, excused: Pairs, before: Pairs) -> tuple[Pairs, float]:
        """The pairs that may overlap, and how deep the worst of the others is [m].

        Besides the excused, they are those of the tick before that have yet to part, unless they
        are sinking further in.
        """
        depths_m, numbers = -self._gaps_m(rotations[None])[0], self._numbers
        lingering = (depths_m > 0) & (depths_m < self._deepest_m)
        pairs = excused | self._rubbing
        pairs |= {pair for pair in before if pair in numbers and lingering[numbers[pair]]}
        depths_m[[numbers[pair] for pair in pairs if pair in numbers]] = 0
        return pairs, float(depths_m.max(initial=0))

    def _gaps_m(self, rotations: Array) -> Array:
        return self._capsules.gaps_m(rotations, self._model.offsets(rotations)[0])


def _rubbing_thighs(model: Model) -> Pairs:
    if not model.feet:
        return frozenset()
    left, right = (model.spec.bodies[thigh] for thigh in model.thighs)
    hips_m = math.dist(left.joint_in_parent_m, right.joint_in_parent_m)
    stout = left.shapes[0].radius_m + right.shapes[0].radius_m > _STOUT * hips_m
    return frozenset([(min(model.thighs), max(model.thighs))] * stout)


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
