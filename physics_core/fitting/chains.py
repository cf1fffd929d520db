"""Adds bodies to a fitted ragdoll for tails, ponytails and the like."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..bone_map import BoneMap
from ..dynamics.seams import has_seams
from ..errors import require
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..ragdoll import EXTRA, HUMAN_MASS_KG, MOST_BODIES, Body, RagdollSpec, as_vector
from ..shot import GRAVITY_M_S2
from ..skeleton import Clip, Skeleton, Skin
from . import shapes
from .body_frames import next_joint_m
from .humanoid import with_room_for

_SHORTEST_M = 0.015
_RADIUS_M = 0.025
_LIMITS_RAD = np.radians([90.0, 90.0, 30.0])
_ADDED_INERTIA_KG_M2 = 0.02
"""As on an adult's bodies, for a link as heavy as a hand; a lighter one has its share."""
_HAND_SHARE = 0.006
_PASSIVE_SHARE = 0.1
"""Of the added inertia. A passive link has no muscle to steady, and more would slow its swing."""
_LEAST_GYRATION = 0.2
"""In a large ragdoll, a link's radius of gyration over its whole chain's length. With less, a long
chain cracks like a whip, faster than the steps can follow. This slows its swing by about 7%."""
_LOAD_G = 10.0
"""A joint can hold its chain out level under this many times gravity."""
_WAIST_NM = 300.0


@dataclass(frozen=True)
class Chain:
    """A bone and all the bones that hang from it."""

    bone: str
    driven: bool = False
    """Whether muscles make it follow its own animation. If not, it dangles."""


def chain_bones(skeleton: Skeleton, bone_map: BoneMap, chains: Sequence[Chain]) -> dict[int, bool]:
    """Each bone of the chains, parents first, and whether it is driven. An inner chain wins."""
    roots = {_root(skeleton, bone_map, chain.bone): chain.driven for chain in chains}
    driven: dict[int, bool] = {}
    for bone in sorted(range(len(skeleton.names)), key=lambda bone: len(skeleton.ancestors(bone))):
        if bone in roots or (parent := skeleton.parents[bone]) in driven:
            driven[bone] = roots[bone] if bone in roots else driven[parent]
    return driven


def with_chains(
    ragdoll: RagdollSpec,
    bone_map: BoneMap,
    skeleton: Skeleton,
    clip: Clip,
    skin: Skin | None,
    driven: dict[int, bool],
) -> tuple[RagdollSpec, BoneMap]:
    """The ragdoll with a body for each chain bone. One that has a body only changes strength."""
    links = _Links(ragdoll, bone_map, skeleton, clip, skin)
    for bone, is_driven in driven.items():
        links.add(bone, is_driven)
        require(
            len(links.bodies) <= MOST_BODIES,
            f"The chains have {len(driven)} bones, which take the ragdoll over the limit of "
            f"{MOST_BODIES} bodies; use fewer or shorter chains.",
        )
    if has_seams(replace(ragdoll, bodies=tuple(links.bodies))):
        links.steady()
    order = list(links.depth_first(0))
    bodies = (links.bodies[old] for old in order)
    renumbered = (replace(b, parent=order.index(b.parent)) if b.parent >= 0 else b for b in bodies)
    grown = replace(ragdoll, bodies=tuple(renumbered))
    grown_map = BoneMap(
        grown.names, tuple(links.bones[old] for old in order), np.array(links.axes)[order]
    )
    return with_room_for(grown, grown_map.to_bodies(clip)), grown_map


def with_chain_torques(ragdoll: RagdollSpec, names: Collection[str]) -> RagdollSpec:
    """Caps these bodies' torques by the load that each carries, and never above the waist's."""
    bodies = list(ragdoll.bodies)
    carried_kg = [body.mass_kg for body in bodies]
    moments_kg_m = [body.mass_kg * math.hypot(*body.centre_m) for body in bodies]
    most_nm = _WAIST_NM * ragdoll.mass_kg / HUMAN_MASS_KG
    for i, body in reversed(list(enumerate(bodies))[1:]):
        lever_m = math.hypot(*body.joint_in_parent_m)
        carried_kg[body.parent] += carried_kg[i]
        moments_kg_m[body.parent] += moments_kg_m[i] + carried_kg[i] * lever_m
        if body.name in names:
            torque_nm = min(_LOAD_G * GRAVITY_M_S2 * moments_kg_m[i], most_nm)
            bodies[i] = replace(body, max_torque_nm=torque_nm)
    return replace(ragdoll, bodies=tuple(bodies))


def _root(skeleton: Skeleton, bone_map: BoneMap, name: str) -> int:
    require(
        name in skeleton.names,
        f'There is no bone "{name}" to start a chain on; choose another or remove the chain.',
    )
    root = skeleton.names.index(name)
    for body, bone in zip(bone_map.bodies, bone_map.bones, strict=True):
        require(
            body.startswith(EXTRA) or root not in (bone, *skeleton.ancestors(bone)),
            f'A chain from "{name}" would take in the body {body}; '
            "start it on the first bone of the tail or the hair.",
        )
    require(
        not set(skeleton.ancestors(root)).isdisjoint(bone_map.bones),
        f'"{name}" hangs from no simulated bone; parent it to one, or remove its chain.',
    )
    return root


class _Links:
    """A ragdoll's bodies while more are appended, out of order."""

    def __init__(
        self,
        ragdoll: RagdollSpec,
        bone_map: BoneMap,
        skeleton: Skeleton,
        clip: Clip,
        skin: Skin | None,
    ) -> None:
        self.fitted, self.skeleton, self.clip, self.skin = ragdoll, skeleton, clip, skin
        self.bodies, self.bones = list(ragdoll.bodies), list(bone_map.bones)
        self.axes = list(bone_map.bone_from_body)
        self._between = {above for bone in self.bones for above in skeleton.ancestors(bone)}

    def depth_first(self, start: int) -> Iterator[int]:
        yield start
        for index, body in enumerate(self.bodies):
            if body.parent == start:
                yield from self.depth_first(index)

    def steady(self) -> None:
        """Gives each link the inertia that the longest chain through it calls for."""
        bodies, first = self.bodies, len(self.fitted.bodies)
        above_m, longest_m = np.zeros((2, len(bodies)))
        for index, body in enumerate(bodies[first:], first):
            above_m[index] = above_m[body.parent] + 2 * math.hypot(*body.centre_m)
        for index in reversed(range(first, len(bodies))):
            body, length_m = bodies[index], max(above_m[index], longest_m[index])
            longest_m[body.parent] = max(longest_m[body.parent], length_m)
            least_kg_m2 = body.mass_kg * (_LEAST_GYRATION * length_m) ** 2
            inertia_kg_m2 = as_vector(np.maximum(body.inertia_kg_m2, least_kg_m2))
            bodies[index] = replace(body, inertia_kg_m2=inertia_kg_m2)

    def add(self, bone: int, driven: bool) -> None:
        if bone in self.bones:
            index = self.bones.index(bone)
            self.bodies[index] = replace(self.bodies[index], strength=float(driven))
            return
        if bone in self._between:
            return
        clip, shortest_m = self.clip, _SHORTEST_M * self.fitted.size
        holder = next(above for above in self.skeleton.ancestors(bone) if above in self.bones)
        parent = self.bones.index(holder)
        parent_from_world = rot.inverse(clip.rotations[:, holder] @ self.axes[parent])
        offsets_m = clip.positions_m[:, bone] - clip.positions_m[:, holder]
        joint_m = rot.rotate(parent_from_world, offsets_m).mean(axis=0)
        reach_m = next_joint_m(self.skeleton, clip, bone, shortest_m)
        if parent >= len(self.fitted.bodies):
            if min(rot.length(joint_m), rot.length(reach_m)) < shortest_m:
                return  # It rides on the link above.
            if not self.skeleton.children(bone):  # Importers invent the last bone's length.
                reach_m = rot.capped(reach_m, 2 * rot.length(joint_m))
        if not reach_m.any():
            reach_m = np.array([0.0, shortest_m, 0.0])
        parent_from_bone = rot.nearest((parent_from_world @ clip.rotations[:, bone]).sum(axis=0))
        neutral = _frame(-parent_from_bone @ reach_m)
        bone_from_body = rot.inverse(parent_from_bone) @ neutral
        length_m = max(float(rot.length(reach_m)), shortest_m)
        body = self._link(bone, bone_from_body, length_m, driven)
        self.bodies.append(
            replace(
                body,
                parent=parent,
                joint_in_parent_m=as_vector(joint_m),
                neutral_rad=as_vector(rot.to_vector(neutral)),
            )
        )
        self.bones.append(bone)
        self.axes.append(bone_from_body)

    def _link(self, bone: int, bone_from_body: Array, length_m: float, driven: bool) -> Body:
        fitted, skin = self.fitted, self.skin
        skin_m = np.empty((0, 3)) if skin is None else skin.points_in_bone_m[skin.bones == bone]
        radius_m = min(_RADIUS_M * fitted.size, 0.3 * length_m)
        capsule = shapes.limb_capsule(length_m, radius_m, skin_m @ bone_from_body)
        mass_kg = _density_kg_m3(fitted) * math.pi * capsule.radius_m**2 * length_m
        heaviness = min(mass_kg / _HAND_SHARE, fitted.mass_kg) / HUMAN_MASS_KG
        added = _ADDED_INERTIA_KG_M2 * heaviness * fitted.size**2 * (driven or _PASSIVE_SHARE)
        zero = (0.0, 0.0, 0.0)
        return Body(
            EXTRA + self.skeleton.names[bone],
            parent=0,
            joint_in_parent_m=zero,
            mass_kg=mass_kg,
            centre_m=(0.0, 0.0, -length_m / 2),
            inertia_kg_m2=as_vector(shapes.inertia_kg_m2(mass_kg, capsule) + added),
            shapes=(capsule,),
            neutral_rad=zero,
            lower_rad=as_vector(-_LIMITS_RAD),
            upper_rad=as_vector(_LIMITS_RAD),
            max_torque_nm=0.0,
            strength=float(driven),
        )


def _frame(back_up_the_bone: Array) -> Array:
    """Axes as near the parent's as can be, so that neither roll nor side changes their meaning."""
    z_axis = rot.unit(back_up_the_bone)
    right, forward, _ = rot.IDENTITY
    return rot.frame(z_axis, right if abs(z_axis[0]) < 0.8 else rot.cross(forward, z_axis))


def _density_kg_m3(ragdoll: RagdollSpec) -> float:
    """The ragdoll's own, so that chains follow its mass."""
    capsules = (body.shapes[0] for body in ragdoll.bodies)
    return ragdoll.mass_kg / sum(
        math.pi * c.radius_m**2 * (math.dist(c.start_m, c.end_m) + 4 / 3 * c.radius_m)
        for c in capsules
    )
