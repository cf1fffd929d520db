"""Chooses the bodies of a skeleton that is no humanoid's, from its shape and motion alone."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from .capture.scale import extent
from .errors import InputError
from .maths.rotations import Array, inverse, length
from .ragdoll import EXTRA
from .roles import find_roles
from .roles.assignment import NotHumanoidError, chosen_bone
from .roles.by_name import is_named
from .skeleton import TRUNK_ROLES, Clip, Roles, Skeleton

_MOST_BODIES = 40
_SHORTEST_BODY, _SHORTEST_TIP = 0.06, 0.035
"""As shares of the whole creature's extent."""
_MOST_STRETCH = 0.1
"""A bone that moves further than this from its parent is a control, or a root."""
_POLE = 2.0
"""So is a last bone that lies this many times as far out as any other, as an IK pole does."""


def find_any_roles(
    skeleton: Skeleton, clip: Clip, overrides: Mapping[str, str] = MappingProxyType({})
) -> Roles:
    """A humanoid's roles if it is one; else a creature's, with every body, depth first."""
    try:
        return find_roles(skeleton, clip, overrides)
    except NotHumanoidError:
        if not set(overrides) <= set(TRUNK_ROLES):  # it is meant to be a humanoid
            raise
    chosen = {role: chosen_bone(skeleton, role, name) for role, name in overrides.items()}
    tree = _Tree(skeleton, clip)
    root, coarseness = chosen.get("pelvis", tree.root()), 1.0
    while len(bones := tree.bodies(root, coarseness, set(chosen.values()))) > _MOST_BODIES:
        coarseness *= 1.25
    if len(bones) < 2:
        raise InputError(
            "The skeleton has no legs, nor any two bones of a size to simulate; "
            "use a rigged character, or choose its pelvis under Setup > Bone Map."
        )
    roles = tree.trunk(bones) | chosen | {"pelvis": root}
    names = {bone: role for role, bone in sorted(roles.items())}
    return {names.get(bone, EXTRA + skeleton.names[bone]): bone for bone in bones}


class _Tree:
    def __init__(self, skeleton: Skeleton, clip: Clip) -> None:
        self._skeleton, parents = skeleton, skeleton.parents
        self._heads: Array = clip.glanced().positions_m
        offsets = length(self._heads - self._heads[:, list(parents)])
        self._offsets = np.median(offsets, axis=0)
        is_tip = ~np.isin(np.arange(len(parents)), parents)
        inner = self._offsets[~is_tip & np.greater_equal(parents, 0)]
        far_off = is_tip & (self._offsets > _POLE * inner.max(initial=0)) & (len(inner) > 2)
        self._extent = extent(self._heads[0, ~far_off])
        rigid = (np.ptp(offsets, axis=0) <= _MOST_STRETCH * self._extent) & ~far_off
        self._children: list[list[int]] = [[] for _ in parents]
        self._counts = np.ones(len(parents), int)
        # Importers invent tails, so one counts only within reason of the bone before it.
        self._reach = np.clip(length(skeleton.tail_in_bone_m), 0.3 * self._offsets, self._offsets)
        for bone in reversed(skeleton.descendants(-1)):
            if (parent := parents[bone]) >= 0:
                self._counts[parent] += self._counts[bone]
                further = self._reach[bone] + self._offsets[bone]
                self._reach[parent] = max(self._reach[parent], further)
                self._children[parent].insert(0, bone)
        self._rigid = rigid
        turns = clip.glanced().rotations
        moves = np.ptp(inverse(turns[:, list(parents)]) @ turns, axis=0).max(axis=(1, 2)) > 1e-3
        self._is_marker = is_tip & ~moves & moves[list(parents)] & np.greater_equal(parents, 0)
        """Whether it only shows where a bone ends."""

    def root(self) -> int:
        """The first bone of the body itself, past any that only carry it about."""
        tops = [bone for bone, parent in enumerate(self._skeleton.parents) if parent < 0]
        bone, heights = max(tops, key=self._counts.__getitem__), self._heads[0, :, 2]
        while self._children[bone]:
            heir = max(self._children[bone], key=self._counts.__getitem__)
            apart = not self._rigid[heir] or self._offsets[heir] < 0.01 * self._extent
            rise = heights[heir] - heights[bone]
            on_ground = heights[bone] - heights.min() < 0.25 * rise > 0.01 * self._extent
            if 2 * self._counts[heir] < self._counts[bone] or not (apart or on_ground):
                break
            bone = heir
        return bone

    def bodies(self, root: int, coarseness: float, chosen: set[int]) -> list[int]:
        shortest = coarseness * self._extent
        bodies, pending = [], [(root, np.inf)]
        while pending:
            bone, since = pending.pop()
            limbs = [
                child
                for child in self._children[bone]
                if child in chosen
                or (self._rigid[child] and self._reach[child] > _SHORTEST_TIP * shortest)
                if child in chosen or not self._is_marker[child]
            ]
            hinge = len(limbs) == 1 and self._is_stub(limbs[0], since == np.inf, shortest)
            if bone in (root, *chosen) or (since > _SHORTEST_BODY * shortest and not hinge):
                bodies.append(bone)
                since = 0.0
            # Each branch of a fork moves by itself, however near it starts.
            since = np.inf if len(limbs) > 1 else since
            pending += [(child, since + self._offsets[child]) for child in reversed(limbs)]
        return bodies

    def _is_stub(self, child: int, starts_limb: bool, shortest: float) -> bool:
        """Whether the way to this bone is no segment of its own, as a short collarbone is none."""
        own, onward = self._offsets[child], self._offsets[self._children[child]].max(initial=0)
        leads_in = starts_limb and own < min(_SHORTEST_BODY * shortest, onward / 2)
        return bool(leads_in or own < 0.01 * self._extent)

    def trunk(self, bodies: list[int]) -> Roles:
        """The chest is the fork with most on it, and the head is at its highest tip."""
        skeleton, heights = self._skeleton, self._heads[0, :, 2]
        lines = {bone: [b for b in skeleton.ancestors(bone) if b in bodies] for bone in bodies}
        parents = [line[0] for line in lines.values() if line]
        forks = [bone for bone in bodies[1:] if parents.count(bone) > 1]
        roles = {"chest": max(forks, key=self._counts.__getitem__)} if forks else {}
        heads = [bone for bone in bodies[1:] if is_named(skeleton, bone, "head")]
        if not heads and roles:
            tips = [b for b in bodies if b not in parents and roles["chest"] in lines[b]]
            top = max(tips, key=heights.__getitem__)
            neck = lines[top][: lines[top].index(roles["chest"])]
            heads = [next((bone for bone in neck[:2] if bone in forks), top)]  # not its ear
        return roles | ({"head": heads[0]} if heads else {})
