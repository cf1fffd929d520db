"""Fits a ragdoll to a creature: a capsule along each body, and legs wherever it stands on them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..bone_map import BoneMap
from ..capture.scale import leg_length
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..ragdoll import HUMAN_LEG_M, Body, Capsule, RagdollSpec, as_vector
from ..shot import GRAVITY_M_S2
from ..skeleton import Clip, Roles, Skeleton, Skin
from . import shapes
from .skin_points import skin_points

_DENSITY_KG_M3 = 900.0
_LIGHTEST_SHARE = 0.008
_GIRTHS = {"trunk": 0.18, "head": 0.1, "limb": 0.05}
"""Radii in leg lengths, where there is no skin. Tails and wings are as thin as legs."""
_ADDED_INERTIA = 3e-4
"""Of each body, over the whole mass and the square of the size: a humanoid's proportion."""
_LEG_TORQUE, _CARRYING_TORQUE = 0.45, 10.0
"""Caps: over weight times leg length; and over the moment of what the joint holds out."""
_LIMB_RAD, _TRUNK_RAD = np.radians([55, 30, 15]), np.radians([30, 30, 20])
_GROUNDED = 0.25
"""A limb is a leg if its tip comes this near the ground, as a share of the limb's length."""


def fit_creature(
    skeleton: Skeleton, clip: Clip, roles: Roles, skin: Skin | None, mass_kg: float | None
) -> tuple[RagdollSpec, BoneMap]:
    """The ragdoll and bone map of a non-humanoid, with limits not yet widened for the clip."""
    names, bones = tuple(roles), tuple(roles.values())
    parents = [
        next((bones.index(b) for b in skeleton.ancestors(bone) if b in bones), -1) for bone in bones
    ]
    leg_m, origins_m = leg_length(clip, roles), clip.positions_m[:, list(bones)]
    as_bones = BoneMap(names, bones, np.tile(rot.IDENTITY, (len(bones), 1, 1)))
    points_m = [skin_points(skeleton, clip, as_bones, skin, body) for body in range(len(bones))]
    ends_m = [_end_m(skeleton, clip, bones, parents, i, each) for i, each in enumerate(points_m)]
    right = _right(names, origins_m[0])
    turns = clip.rotations[0, list(bones)]
    axes = [_axes(turn @ end_m, right) for turn, end_m in zip(turns, ends_m, strict=True)]
    bone_map = BoneMap(
        names, bones, rot.inverse(turns) @ np.array([rot.frame(UP, right), *axes[1:]])
    )
    motion = bone_map.to_bodies(clip)

    regions = _regions(names, parents, motion, ends_m, clip.rotations[:, list(bones)], right)
    ends_m = _down_to_the_ground(ends_m, regions, parents, motion, bone_map, points_m)
    stands = [region != "spine" for region in regions]
    for body in range(len(bones) - 1, 0, -1):
        stands[parents[body]] |= stands[body]
    girths = [
        _GIRTHS["head" if region == "head" else "trunk" if region == "spine" and bears else "limb"]
        for region, bears in zip(regions, stands, strict=True)
    ]
    capsules = [
        _capsule(end_m @ turn, each @ turn, leg_m, girth)
        for end_m, each, turn, girth in zip(
            ends_m, points_m, bone_map.bone_from_body, girths, strict=True
        )
    ]
    volumes = np.array([_volume_m3(capsule) for capsule in capsules])
    mass_kg = mass_kg or _DENSITY_KG_M3 * float(volumes.sum())
    shares = np.maximum(volumes / volumes.sum(), _LIGHTEST_SHARE)
    added_kg_m2 = _ADDED_INERTIA * mass_kg * (leg_m / HUMAN_LEG_M) ** 2
    bodies = []
    for i, (parent, capsule, share) in enumerate(zip(parents, capsules, shares, strict=True)):
        own_kg, (joint_m, neutral_rad) = mass_kg * share / shares.sum(), _joint(motion, i, parent)
        limits = _TRUNK_RAD if regions[i] == "spine" else _LIMB_RAD
        bodies.append(
            Body(
                names[i],
                parent,
                as_vector(joint_m),
                float(own_kg),
                as_vector(np.add(capsule.start_m, capsule.end_m) / 2),
                as_vector(shapes.inertia_kg_m2(own_kg, capsule) + added_kg_m2),
                (capsule,),
                as_vector(neutral_rad),
                as_vector(-limits),
                as_vector(limits),
                max_torque_nm=0.0,
                region=regions[i],
            )
        )
    return RagdollSpec(_with_caps(bodies, leg_m), stated_leg_m=leg_m), bone_map


def _end_m(
    skeleton: Skeleton,
    clip: Clip,
    bones: tuple[int, ...],
    parents: list[int],
    body: int,
    skin_m: Array,
) -> Array:
    """Where a body leads, in its bone: to its next joints, its skin's far end, or its tail."""
    bone, joints_m = bones[body], clip.positions_m[0]
    onward = [bones[child] for child, parent in enumerate(parents) if parent == body]
    onward = onward or skeleton.children(bone)
    if len(skin_m) >= shapes.FEWEST_VERTICES and body not in parents:
        way = rot.unit(skin_m.mean(axis=0))
        return way * np.percentile(skin_m @ way, 98)
    if onward:
        return (joints_m[onward].mean(axis=0) - joints_m[bone]) @ clip.rotations[0, bone]
    above = skeleton.parents[bone]
    came_m = joints_m[bone] - joints_m[above]
    if rot.unit(clip.rotations[0, above] @ skeleton.tail_in_bone_m[above]) @ rot.unit(came_m) > 0.9:
        return rot.capped(skeleton.tail_in_bone_m[bone], 1.5 * rot.length(came_m))
    # The bone before does not point at this one, so tails are an importer's invention.
    room_m = joints_m[bone, 2] - joints_m[list(bones), 2].min()
    onward_m = min(0.4, max(room_m / max(-came_m[2], 1e-9), 0.05)) * came_m
    return onward_m @ clip.rotations[0, bone]


def _right(names: tuple[str, ...], origins_m: Array) -> Array:
    """Square to the way from the pelvis to the head; or to the way in which it is longest."""
    spread = (origins_m - origins_m[0]) * (1 - UP)
    front = next((names.index(role) for role in ("head", "chest") if role in names), None)
    forward = spread[rot.length(spread).argmax() if front is None else front]
    return rot.unit(rot.cross(forward - 1e-6 * rot.IDENTITY[1], UP))


def _axes(way: Array, right: Array) -> Array:
    """Z runs back up the body, as in a human limb."""
    back = -rot.unit(way) if way.any() else UP
    # A wing's X is chosen so that the two sides are mirror images, as a limb's are.
    return rot.frame(
        back, rot.cross(rot.cross(UP, right), back) if abs(back @ right) > 0.9 else right
    )


def _regions(
    names: tuple[str, ...],
    parents: list[int],
    motion: Clip,
    ends_m: list[Array],
    bone_turns: Array,
    right: Array,
) -> list[str]:
    """Legs on the chest count as arms, so that each can be keyed apart."""
    regions, origins_m = ["spine"] * len(names), motion.positions_m
    tips_m = origins_m + rot.rotate(bone_turns, np.array(ends_m))
    ground_m = np.median(origins_m[..., 2].min(axis=1))
    for tip in (body for body in range(len(names)) if body not in parents):
        limb = [tip]
        while parents[limb[-1]] > 0 and parents.count(parents[limb[-1]]) == 1:
            limb.append(parents[limb[-1]])
        joints_m = np.array([tips_m[0, tip], *origins_m[0, limb]])
        long_m, top_m = rot.length(np.diff(joints_m, axis=0)).sum(), origins_m[:, limb[-1]]
        aside_m = (top_m[0] - origins_m[0, parents[limb[-1]]]) @ right
        lowest_m = np.percentile(np.minimum(tips_m, origins_m)[:, tip, 2], 20) - ground_m
        raised = min(np.median(top_m[:, 2]), np.median(origins_m[:, 0, 2])) - ground_m
        # A tail may drag, but it hangs from the middle.
        is_leg = len(limb) > 1 and lowest_m < _GROUNDED * long_m < raised > 0
        if is_leg and abs(aside_m) > 0.03 * long_m:
            kind = "arm" if names[parents[limb[-1]]] == "chest" else "leg"
            region = f"{kind}.{'R' if aside_m > 0 else 'L'}"
        else:
            region = "head" if "head" in (names[body] for body in limb) else "spine"
        for body in limb:
            regions[body] = region
    return regions


def _down_to_the_ground(
    ends_m: list[Array],
    regions: list[str],
    parents: list[int],
    motion: Clip,
    bone_map: BoneMap,
    skins_m: list[Array],
) -> list[Array]:
    """With bare paws made long enough to stand on one floor, for skeletons stop short of it."""
    paws = [b for b, region in enumerate(regions) if region[-2] == "." and b not in parents]
    turns = bone_map.to_bones(motion).rotations[:, paws]
    tips_m = motion.positions_m[:, paws] + rot.rotate(
        turns, np.reshape([ends_m[b] for b in paws], (-1, 3))
    )
    stood_m = np.percentile(tips_m[..., 2], 30, axis=0) if paws else np.zeros(0)
    longer_m = list(ends_m)
    for at, paw in enumerate(paws):
        if len(skins_m[paw]) < shapes.FEWEST_VERTICES:
            up = turns[tips_m[:, at, 2] <= stood_m[at], at, 2].mean(axis=0)
            longer_m[paw] = ends_m[paw] - (stood_m[at] - stood_m.min()) * up
    return longer_m


def _capsule(end_m: Array, skin_m: Array, leg_m: float, girth: float) -> Capsule:
    long_m, way = float(rot.length(end_m)), rot.unit(end_m)
    beside_m: Array = np.zeros(3)
    radius_m = min(girth * leg_m, max(0.8 * long_m, 0.04 * leg_m))
    if len(skin_m) >= shapes.FEWEST_VERTICES:
        around_m: Array = skin_m - np.outer(skin_m @ way, way)
        beside_m = (around_m.min(axis=0) + around_m.max(axis=0)) / 2
        radius_m = max(0.9 * float(np.median(rot.length(around_m - beside_m))), 0.04 * leg_m)
    inset_m = min(radius_m, 0.45 * long_m) * way
    return Capsule(
        as_vector(beside_m + inset_m / 2), as_vector(beside_m + end_m - inset_m), radius_m
    )


def _volume_m3(capsule: Capsule) -> float:
    long_m = float(rot.length(np.subtract(capsule.end_m, capsule.start_m)))
    return np.pi * capsule.radius_m**2 * (long_m + capsule.radius_m)


def _joint(motion: Clip, body: int, parent: int) -> tuple[Array, Array]:
    """A joint's mean place [m] and turn [rad] in the parent."""
    if parent < 0:
        return np.zeros(3), np.zeros(3)
    back = rot.inverse(motion.rotations[:, parent])
    joint_m = rot.rotate(back, motion.positions_m[:, body] - motion.positions_m[:, parent])
    turn = rot.nearest((back @ motion.rotations[:, body]).sum(axis=0))
    return joint_m.mean(axis=0), rot.to_vector(turn)


def _with_caps(bodies: list[Body], leg_m: float) -> tuple[Body, ...]:
    carried_kg = [body.mass_kg for body in bodies]
    moments = [body.mass_kg * float(np.linalg.norm(body.centre_m)) for body in bodies]
    bears = [(body.region or "").startswith(("arm", "leg")) for body in bodies]
    for i, body in reversed(list(enumerate(bodies[1:], 1))):
        lever_m = float(np.linalg.norm(body.joint_in_parent_m))
        moments[body.parent] += moments[i] + carried_kg[i] * lever_m
        carried_kg[body.parent] += carried_kg[i]
        bears[body.parent] |= bears[i]
    least_kg_m = carried_kg[0] * leg_m * np.where(bears, _LEG_TORQUE, 0.05 * _LEG_TORQUE)
    own_kg_m = np.minimum(_CARRYING_TORQUE * np.array(moments), carried_kg[0] * leg_m)
    caps_nm = (GRAVITY_M_S2 * np.maximum(least_kg_m, own_kg_m)).tolist()
    return tuple(
        replace(body, max_torque_nm=cap) for body, cap in zip(bodies, caps_nm, strict=True)
    )
