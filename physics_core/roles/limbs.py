"""Finds arms and legs from a skeleton's shape and motion alone, in any unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ..maths.rotations import Array, cross, length, rotate, unit
from ..skeleton import SIDES, Clip, Roles, Skeleton
from .by_name import LIMBS

_MOST_LIMBS = 32
_MOST_STRETCH = 0.2
_MOST_ASYMMETRY = 0.25
_LEVEL, _STOOPED = 0.5, 0.9
"""The most that a level trunk and a stooped one rise, over their length."""
_LONG_TAIL, _ON_THE_GROUND = 1.2, 0.15
"""In leg lengths."""
_HOCK_HEIGHT, _STEEP, _BENT_COSINE = 0.2, 0.82, 0.9
"""A hock is so many leg lengths over its paw, and so steeply even at its lowest, which a cartoon's
high ankle is not. Its knee is never near straight."""
_TAIL_TRUST = 0.75
"""Importers invent tails, so a limb that ends on one counts for less."""
_SPLIT_TRUST = 0.62
"""Enough to prefer a limb split by twist bones to its halves, but not a whole T-posed arm."""
_HIP_WIDTH, _SHOULDER_WIDTH = 0.1, 0.35
"""Limbs that start closer together, as a share of their length, start too early in the chain."""


@dataclass(frozen=True)
class _Limb:
    bones: tuple[int, ...]
    """Upper, lower and end bone; an arm may lack the last."""
    joints: Array
    """Shape (samples, 3, 3)."""
    segments: Array
    score: float
    """Higher for two long segments."""


_Pair = tuple[_Limb, _Limb]


def shaped_limbs(skeleton: Skeleton, clip: Clip) -> Roles:
    """The roles of all four limbs, or nothing when the skeleton is no biped's."""
    tails = clip.positions_m + rotate(clip.rotations, skeleton.tail_in_bone_m)
    limbs = {
        limb.bones: limb
        for chain in _chains(skeleton, clip)
        for limb in _limbs_along(chain, clip.positions_m, tails)
    }
    longest = sorted(limbs.values(), key=lambda limb: -limb.score)[:_MOST_LIMBS]
    pairs = [pair for pair in combinations(longest, 2) if _are_twins(skeleton, clip, *pair)]
    as_legs = [(2 * _score(pair, _HIP_WIDTH), pair) for pair in pairs]
    as_arms = [(_score(pair, _SHOULDER_WIDTH), pair) for pair in pairs]
    ranked = sorted(product(as_legs, as_arms), key=lambda both: -both[0][0] - both[1][0])
    figures = ((legs, arms) for (_, legs), (_, arms) in ranked if _is_figure(skeleton, legs, arms))
    figure = next(figures, None)
    if figure is None or _is_beast(skeleton, clip, *figure):
        return {}
    legs, arms = figure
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


def paws(skeleton: Skeleton, clip: Clip, roles: Roles) -> Roles:
    """The real feet, if those in `roles` are the hocks of legs that stand on their toes."""
    found = {}
    for side in SIDES:
        leg = [roles[f"{part}.{side}"] for part in LIMBS["leg"]]
        thigh, shin = np.diff(clip.positions_m[:, leg], axis=1).swapaxes(0, 1)
        is_bent = np.sum(unit(thigh) * unit(shin), axis=-1).max() < _BENT_COSINE
        for bone in skeleton.children(leg[2]):
            down = clip.positions_m[:, leg[2]] - clip.positions_m[:, bone]
            is_long = np.median(down[:, 2] / (length(thigh) + length(shin))) > _HOCK_HEIGHT
            lowest = clip.positions_m[:, leg[2], 2].argmin()
            if is_bent and is_long and unit(down[lowest])[2] > _STEEP:
                found[f"foot.{side}"] = bone
    return found if len(found) == 2 else {}


def fork(skeleton: Skeleton, first: int, second: int) -> int:
    """The lowest bone that carries both, or -1."""
    above = {first, *skeleton.ancestors(first)}
    return next((bone for bone in (second, *skeleton.ancestors(second)) if bone in above), -1)


def _chains(skeleton: Skeleton, clip: Clip) -> Iterator[list[list[int]]]:
    """The longest way from each branch of the tree to a tip, as the bones at each joint."""
    heads = clip.positions_m
    offsets = np.median(length(heads - heads[:, list(skeleton.parents)]), axis=0)
    ways = [[bone] for bone in range(len(offsets))]
    reach = np.zeros(len(offsets))
    for bone in reversed(skeleton.descendants(-1)):
        if (parent := skeleton.parents[bone]) >= 0 and reach[bone] + offsets[bone] > reach[parent]:
            reach[parent] = reach[bone] + offsets[bone]
            ways[parent] = [parent, *ways[bone]]
    for start, parent in enumerate(skeleton.parents):
        if parent < 0 or skeleton.parents.count(parent) > 1:
            joints = [[start]]
            for bone in ways[start][1:]:
                if offsets[bone] > 0.01 * reach[start]:
                    joints.append([])
                joints[-1].append(bone)
            yield joints


def _limbs_along(chain: list[list[int]], heads: Array, tails: Array) -> Iterator[_Limb]:
    """Every two rigid segments in a row, each one bone or two in a straight line."""
    points = np.concatenate([heads[:, [at[0] for at in chain]], tails[:, chain[-1][-1:]]], axis=1)
    for stride in (1, 2):
        for first in range(len(chain) + 1 - 2 * stride):
            middle, last = first + stride, first + 2 * stride
            joints = points[:, [first, middle, last]]
            spans = length(np.diff(joints, axis=1))
            if not _is_rigid(spans):
                continue
            score = np.sqrt(spans.mean(axis=0).prod())
            if stride == 2:
                halves = length(np.diff(points[:, first : last + 1], axis=1)).reshape(-1, 2, 2)
                shares = halves / spans[..., None]
                if shares.sum(axis=-1).max() > 1.02 or shares.min() < 0.3:
                    continue
                score *= _SPLIT_TRUST
            # Of bones that share a joint, only the last is rigid with the next segment.
            bones = chain[first][-1], chain[middle][-1]
            if last < len(chain):
                yield _Limb((*bones, chain[last][0]), joints, spans.mean(axis=0), score)
            else:
                yield _Limb(bones, joints, spans.mean(axis=0), score * _TAIL_TRUST)


def _is_rigid(spans: Array) -> bool:
    return bool((np.ptp(spans, axis=0) < _MOST_STRETCH * spans.max(axis=0)).all())


def _widths(first: _Limb, second: _Limb) -> Array:
    return length(first.joints[:, 0] - second.joints[:, 0])


def _score(pair: _Pair, least_width: float) -> float:
    width = _widths(*pair).mean() / pair[0].segments.sum()
    return float((pair[0].score + pair[1].score) * min(width / least_width, 1))


def _across(pair: _Pair) -> Array:
    """The direction from the second limb's root toward the first's, per sample."""
    return unit(pair[0].joints[:, 0] - pair[1].joints[:, 0])


def _are_apart(skeleton: Skeleton, first: _Limb, second: _Limb) -> bool:
    roots = first.bones[0], second.bones[0]
    return fork(skeleton, *roots) not in roots


def _are_twins(skeleton: Skeleton, clip: Clip, first: _Limb, second: _Limb) -> bool:
    alike = np.abs(first.segments - second.segments) < _MOST_ASYMMETRY * first.segments
    # Controls for feet and hands can look like limbs, but they roam apart.
    held = np.ptp(_widths(first, second)) < 0.3 * first.segments.sum()
    depths = {len(skeleton.ancestors(limb.bones[0])) for limb in (first, second)}
    if not (alike.all() and held and len(depths) == 1 and _are_apart(skeleton, first, second)):
        return False
    # A tail can pass for a leg by its bones, but not by where it starts.
    hub = clip.positions_m[:, fork(skeleton, first.bones[0], second.bones[0])]
    near, far = sorted(length(limb.joints[:, 0] - hub).mean() for limb in (first, second))
    return bool(far - near < _MOST_ASYMMETRY * far)


def _is_figure(skeleton: Skeleton, legs: _Pair, arms: _Pair) -> bool:
    """Whether the arms fork from a trunk that leads away from the legs' fork."""
    hips, shoulders = (fork(skeleton, a.bones[0], b.bones[0]) for a, b in (legs, arms))
    return (
        all(len(leg.bones) == 3 for leg in legs)
        and shoulders >= 0
        and fork(skeleton, hips, shoulders) != shoulders
        and all(_are_apart(skeleton, leg, arm) for leg in legs for arm in arms)
    )


def _is_beast(skeleton: Skeleton, clip: Clip, legs: _Pair, arms: _Pair) -> bool:
    """Whether its trunk is level, or balanced by a long tail, or on more legs than these."""
    hind, fore = ((a.joints + b.joints) / 2 for a, b in (legs, arms))
    trunk, leg = unit(fore[:, 0] - hind[:, 0]), legs[0].segments.sum()
    # In a gallop they swing far apart, so only how they hang on average counts.
    hanging = unit(unit(hind[:, 2] - hind[:, 0]).mean(axis=0))
    if hanging[2] > -_LEVEL:  # It lies or crawls.
        return False
    if np.mean((np.abs(trunk @ hanging) < 0.7) & (np.abs(trunk[:, 2]) < _LEVEL)) > 0.7:
        return True
    hips = fork(skeleton, legs[0].bones[0], legs[1].bones[0])
    tops = [limb.bones[0] for limb in (*legs, *arms)]
    limbs = {bone for top in tops for bone in (top, *skeleton.descendants(top))}
    others = [bone for bone in skeleton.descendants(hips) if bone not in limbs] if hips >= 0 else []
    heads = clip.positions_m
    offsets = length(heads[:, others] - heads[:, [skeleton.parents[bone] for bone in others]])
    # A control roams, and one that is far from its parent is no part of a limb.
    flesh = (np.ptp(offsets, axis=0) < _MOST_STRETCH * leg) & (offsets.mean(axis=0) < 0.8 * leg)
    lines = ([bone, *skeleton.ancestors(bone)] for bone in others)
    stray = {bone for bone, is_flesh in zip(others, flesh, strict=True) if not is_flesh}
    others = [line[0] for line in lines if stray.isdisjoint(line)]
    away = heads[:, others] - hind[:, :1]
    behind = np.median(np.sum(away * -unit(trunk * (1, 1, 0))[:, None], axis=-1), axis=0)
    if np.median(trunk[:, 2]) < _STOOPED and behind.max(initial=0) > _LONG_TAIL * leg:
        return True
    ankles = np.minimum(*(limb.joints[:, 2, 2] for limb in legs))
    low = np.median(heads[:, others, 2] - ankles[:, None], axis=0) < _ON_THE_GROUND * leg
    grounded = {bone for bone, is_low in zip(others, low, strict=True) if is_low}
    feet = [bone for bone in grounded if skeleton.parents[bone] not in grounded]
    return len(feet) > 3 or (len(feet) > 1 and bool(np.median(trunk[:, 2]) < _STOOPED))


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
