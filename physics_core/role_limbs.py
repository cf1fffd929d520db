"""Finds arms and legs from a skeleton's shape and motion alone, in any unit."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from .role_names import LIMBS
from .rotations import Array, cross, length, rotate, unit
from .skeleton import SIDES, Clip, Roles, Skeleton

_MOST_LIMBS = 16
_MOST_STRETCH = 0.2
_MOST_ASYMMETRY = 0.2
_TAIL_TRUST = 0.85
"""Importers invent tails, so a limb that ends on one counts for less."""
_SPLIT_TRUST = 0.62
"""Enough to prefer a limb split by twist bones to its halves, but not a whole T-posed arm."""


@dataclass(frozen=True)
class _Limb:
    bones: tuple[int, ...]
    """Upper, lower and end bone; an arm may lack the last."""
    joints: Array
    """Shape (samples, 3, 3)."""

    @property
    def segments(self) -> Array:
        return np.median(length(np.diff(self.joints, axis=1)), axis=0)


_Pair = tuple[_Limb, _Limb]


def shaped_limbs(skeleton: Skeleton, clip: Clip) -> Roles:
    """The roles of all four limbs, or nothing when the skeleton is no biped's."""
    tails = clip.positions_m + rotate(clip.rotations, skeleton.tail_in_bone_m)
    found = (_best_limb(chain, clip.positions_m, tails) for chain in _chains(skeleton, clip))
    limbs = {limb.bones: limb for limb in found if limb is not None}
    longest = sorted(limbs.values(), key=lambda limb: -limb.segments.sum())[:_MOST_LIMBS]
    pairs = [pair for pair in combinations(longest, 2) if _are_twins(skeleton, *pair)]
    figures = [figure for figure in permutations(pairs, 2) if _is_figure(skeleton, *figure)]
    if not figures:
        return {}
    legs, arms = max(figures, key=lambda f: 2 * _pair_length(f[0]) + _pair_length(f[1]))
    if _is_quadruped(legs, arms):
        return {}
    if _leftness(skeleton, clip, tails, legs) < 0:
        legs = legs[::-1]
    if np.sum(_across(legs) * _across(arms)) < 0:
        arms = arms[::-1]
    return {
        f"{part}.{side}": bone
        for parts, pair in ((LIMBS["leg"], legs), (LIMBS["arm"], arms))
        for side, limb in zip(SIDES, pair, strict=True)
        for part, bone in zip(parts, limb.bones, strict=False)
    }


def fork(skeleton: Skeleton, first: int, second: int) -> int:
    """The lowest bone that carries both, or -1."""
    above = {first, *skeleton.ancestors(first)}
    return next((bone for bone in (second, *skeleton.ancestors(second)) if bone in above), -1)


def _chains(skeleton: Skeleton, clip: Clip) -> list[list[int]]:
    """From every branch of the tree, the longest way to a tip."""
    heads = clip.positions_m
    offsets = np.median(length(heads - heads[:, list(skeleton.parents)]), axis=0)
    chains = [[bone] for bone in range(len(offsets))]
    reach = np.zeros(len(offsets))
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0 and reach[bone] + offsets[bone] > reach[parent]:
            reach[parent] = reach[bone] + offsets[bone]
            chains[parent] = [parent, *chains[bone]]
    starts = (b for b, p in enumerate(skeleton.parents) if p < 0 or skeleton.parents.count(p) > 1)
    # Of bones that share a joint, the last one is rigid with the next segment.
    return [
        [bone for bone, child in zip(chain, chain[1:], strict=False) if offsets[child] > 0.01 * far]
        + chain[-1:]
        for chain, far in ((chains[start], reach[start]) for start in starts)
    ]


def _best_limb(chain: list[int], heads: Array, tails: Array) -> _Limb | None:
    """The chain's two long, rigid segments."""
    points = np.concatenate([heads[:, chain], tails[:, chain[-1:]]], axis=1)
    best, best_score = None, 0.0
    for stride in (1, 2):
        for first in range(len(chain) + 1 - 2 * stride):
            picked = range(first, first + 2 * stride + 1, stride)
            spans = length(np.diff(points[:, picked], axis=1))
            if (np.ptp(spans, axis=0) >= _MOST_STRETCH * spans.max(axis=0)).any():
                continue
            score = np.sqrt(spans.mean(axis=0).prod())
            if stride == 2:
                halves = length(np.diff(points[:, first : first + 5], axis=1)).reshape(-1, 2, 2)
                shares = halves / spans[..., None]
                if shares.sum(axis=-1).max() > 1.02 or shares.min() < 0.3:
                    continue
                score *= _SPLIT_TRUST
            if picked[-1] == len(chain):
                score *= _TAIL_TRUST
            if score > best_score:
                bones = tuple(chain[at] for at in picked if at < len(chain))
                best, best_score = _Limb(bones, points[:, picked]), score
    return best


def _pair_length(pair: _Pair) -> float:
    return float(sum(limb.segments.sum() for limb in pair))


def _across(pair: _Pair) -> Array:
    """From the second limb's root toward the first's, per sample."""
    return unit(pair[0].joints[:, 0] - pair[1].joints[:, 0])


def _are_apart(skeleton: Skeleton, first: _Limb, second: _Limb) -> bool:
    roots = first.bones[0], second.bones[0]
    return fork(skeleton, *roots) not in roots


def _are_twins(skeleton: Skeleton, first: _Limb, second: _Limb) -> bool:
    alike = np.abs(first.segments - second.segments) < _MOST_ASYMMETRY * first.segments
    return bool(alike.all()) and _are_apart(skeleton, first, second)


def _is_figure(skeleton: Skeleton, legs: _Pair, arms: _Pair) -> bool:
    """Whether the arms fork from a trunk that leads away from the legs' fork."""
    hips, shoulders = (fork(skeleton, a.bones[0], b.bones[0]) for a, b in (legs, arms))
    return (
        all(len(leg.bones) == 3 for leg in legs)
        and shoulders >= 0
        and fork(skeleton, hips, shoulders) != shoulders
        and all(_are_apart(skeleton, leg, arm) for leg in legs for arm in arms)
    )


def _is_quadruped(legs: _Pair, arms: _Pair) -> bool:
    """Whether all four limbs always point the same way, square to the trunk."""
    hind, fore = ((a.joints + b.joints) / 2 for a, b in (legs, arms))
    trunk = unit(fore[:, 0] - hind[:, 0])
    hind_way, fore_way = (unit(limb[:, 2] - limb[:, 0]) for limb in (hind, fore))
    square = np.abs(np.sum(trunk * hind_way, axis=-1)) < 0.7
    level = np.abs(trunk[:, 2]) < 0.5
    return bool(np.mean(square & level & (np.sum(hind_way * fore_way, axis=-1) > 0.5)) > 0.7)


def _leftness(skeleton: Skeleton, clip: Clip, tails: Array, legs: _Pair) -> float:
    """Positive when the first leg is the left one: knees bend backward and toes point forward."""
    left = np.zeros_like(legs[0].joints[:, 0])
    for leg in legs:
        thigh, shin = unit(np.diff(leg.joints, axis=1)).swapaxes(0, 1)
        toes = skeleton.children(leg.bones[2])
        tip = clip.positions_m[:, toes].mean(axis=1) if toes else tails[:, leg.bones[2]]
        trust = 1.0 if toes else 0.3
        left += cross(thigh, shin) + trust * cross(unit(tip - leg.joints[:, 2]), shin)
    return float(np.sum(left * _across(legs)))
