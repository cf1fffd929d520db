"""Fits a ragdoll to a rig and its clip."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..bone_map import BoneMap
from ..errors import InputError
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..maths.swing_twist import swing_twist
from ..ragdoll import HUMAN_LEG_M, HUMAN_MASS_KG, Body, Capsule, RagdollSpec, as_vector
from ..skeleton import Clip, Roles, Skeleton, Skin, is_humanoid
from ..storage.presets import load_preset
from . import shapes
from .body_frames import map_bones, next_joint_m
from .creature import fit_creature
from .skin_points import skin_points

_HUMAN_HIPS_TO_HEAD_M = 0.62
_THIGH_TOP = 0.34
_MARGINS_DEG = {"foot": (12, 12, 12), "shin": (4, 0.5, 4), "forearm": (4, 0.5, 4)}
"""How far a joint's limits lie beyond its clip. Planting the feet and deepening a crouch both bend
the ankle further. Knees and elbows are hinges, so sideways they get little more than the clip's."""
_USUAL_MARGINS_DEG = (4, 4, 4)
_ADDED_INERTIA_KG_M2 = 0.02
"""Given to each body of an adult, so that hands and feet survive a tick of held torque."""


def fit_ragdoll(
    skeleton: Skeleton,
    clip: Clip,
    roles: Roles,
    *,
    skin: Skin | None = None,
    mass_kg: float | None = None,
) -> tuple[RagdollSpec, BoneMap]:
    """A ragdoll with this rig's proportions and room for this clip. Mass follows size if None."""
    if mass_kg is not None and not 0 < mass_kg < math.inf:
        raise InputError(f"The mass is {mass_kg} kg; use a number above 0.")
    if not is_humanoid(roles):
        ragdoll, bone_map = fit_creature(skeleton, clip, roles, skin, mass_kg)
        return with_room_for(ragdoll, bone_map.to_bodies(clip)), bone_map
    bone_map = map_bones(skeleton, clip, roles, skin)
    figure = _Figure(skeleton, clip, bone_map, skin)
    mass_kg = mass_kg or HUMAN_MASS_KG * figure.stature**2.5
    bodies = [figure.body(name, mass_kg) for name in bone_map.bodies]
    return with_room_for(RagdollSpec(tuple(bodies)), figure.motion), bone_map


def with_room_for(ragdoll: RagdollSpec, motion: Clip) -> RagdollSpec:
    """The ragdoll with its joint limits widened to hold this motion of its bodies too."""
    bodies, turn = list(ragdoll.bodies), motion.rotations
    for i, body in enumerate(bodies[1:], 1):
        world_from_neutral = turn[:, body.parent] @ rot.from_vector(np.array(body.neutral_rad))
        used = swing_twist(rot.inverse(world_from_neutral) @ turn[:, i])
        margin = np.radians(_MARGINS_DEG.get(body.name.partition(".")[0], _USUAL_MARGINS_DEG))
        bodies[i] = replace(
            body,
            lower_rad=as_vector(np.minimum(body.lower_rad, used.min(axis=0) - margin)),
            upper_rad=as_vector(np.maximum(body.upper_rad, used.max(axis=0) + margin)),
        )
    return replace(ragdoll, bodies=tuple(bodies))


class _Figure:
    """A rig's measurements, in body frames."""

    def __init__(
        self, skeleton: Skeleton, clip: Clip, bone_map: BoneMap, skin: Skin | None
    ) -> None:
        self.skeleton, self.clip, self.bone_map, self.skin = skeleton, clip, bone_map, skin
        self.names = bone_map.bodies
        self.motion = bone_map.to_bodies(clip)
        self.segments: dict[str, Any] = load_preset("human")["segments"]
        legs = (("thigh", "shin"), ("shin", "foot"))
        leg_m = sum(self.distance(f"{a}.{s}", f"{b}.{s}") for a, b in legs for s in "LR") / 2
        self.size = leg_m / HUMAN_LEG_M
        trunk_m = float(self.offset("thigh.L", "head", axes="pelvis")[2])
        self.trunk_size = max(trunk_m / _HUMAN_HIPS_TO_HEAD_M, 0.5 * self.size)
        self.stature = 0.55 * self.size + 0.45 * self.trunk_size

    def offset(self, start: str, end: str, axes: str | None = None) -> Array:
        """The mean position of one joint from another, in the first's axes unless told."""
        index = self.names.index
        offsets = self.motion.positions_m[:, index(end)] - self.motion.positions_m[:, index(start)]
        body_from_world = rot.inverse(self.motion.rotations[:, index(axes or start)])
        return rot.rotate(body_from_world, offsets).mean(axis=0)

    def distance(self, start: str, end: str) -> float:
        return float(rot.length(self.offset(start, end)))

    def parent(self, name: str) -> str:
        part, dot, side = name.partition(".")
        parent = self.segments[part]["parent"]
        if parent + dot + side in self.names:
            return str(parent + dot + side)
        return str(parent) if parent in self.names else self.parent(parent)

    def body(self, name: str, total_kg: float) -> Body:
        part = name.partition(".")[0]
        segment = self.segments[part]
        heaviness = total_kg / HUMAN_MASS_KG
        mass_kg = total_kg * self.mass_share(name)
        capsules = self.shapes(name)
        spanning = capsules[0]
        centre = np.add(spanning.start_m, spanning.end_m) / 2
        if "centre" in segment:
            centre = -UP * segment["centre"] * self.limb_length(name)
        inertia = shapes.inertia_kg_m2(mass_kg, spanning)
        inertia += _ADDED_INERTIA_KG_M2 * heaviness * self.stature**2
        if part == "thigh":  # its top is flesh, which gives way when the legs cross
            top = np.add(spanning.start_m, spanning.end_m) * _THIGH_TOP
            capsules = (replace(spanning, start_m=as_vector(top)),)
        zero = (0.0, 0.0, 0.0)
        body = Body(
            name, -1, zero, mass_kg, as_vector(centre), as_vector(inertia), capsules,
            zero, zero, zero, max_torque_nm=0.0,
        )  # fmt: skip
        if name == "pelvis":
            return body
        parent = self.parent(name)
        neutral, lower, upper = self.limits(name, segment)
        return replace(
            body,
            parent=self.names.index(parent),
            joint_in_parent_m=as_vector(self.offset(parent, name)),
            neutral_rad=as_vector(neutral),
            lower_rad=as_vector(lower),
            upper_rad=as_vector(upper),
            max_torque_nm=segment["max_torque_nm"] * heaviness * min(self.stature, 1.0),
            toes_m=shapes.toe_length_m(capsules) if part == "foot" else 0.0,
        )

    def mass_share(self, name: str) -> float:
        """A body that the rig lacks leaves its mass to its parent."""
        part, dot, side = name.partition(".")
        heirs = [
            other
            for other, segment in self.segments.items()
            if segment.get("parent") == part and other in ("spine", "hand")
            if other + dot + side not in self.names
        ]
        return float(sum(self.segments[each]["mass_share"] for each in (part, *heirs)))

    def limits(self, name: str, segment: dict[str, Any]) -> tuple[Array, Array, Array]:
        """The anatomical range, which is stated for the right side."""
        mirror = np.array([1, -1, -1] if name.endswith(".L") else [1, 1, 1])
        ends = np.radians([segment["lower_deg"], segment["upper_deg"]]) * mirror
        return np.radians(segment["neutral_deg"]) * mirror, ends.min(axis=0), ends.max(axis=0)

    def limb_length(self, name: str) -> float:
        for other in self.names[1:]:
            if self.parent(other) == name:
                return self.distance(name, other)
        return float(rot.length(self.next_joint(name)))

    def next_joint(self, name: str) -> Array:
        body = self.names.index(name)
        bone = self.bone_map.bones[body]
        in_bone = next_joint_m(self.skeleton, self.clip, bone, 0.03 * self.size)
        return in_bone @ self.bone_map.bone_from_body[body]

    def shapes(self, name: str) -> tuple[Capsule, ...]:
        part = name.partition(".")[0]
        segment, body = self.segments[part], self.names.index(name)
        skin = skin_points(self.skeleton, self.clip, self.bone_map, self.skin, body)
        if part == "foot":
            return shapes.foot_shapes(self.next_joint(name), self.size, skin)
        if "radius_m" in segment:
            radius_m = segment["radius_m"] * self.stature
            return (shapes.limb_capsule(self.limb_length(name), radius_m, skin),)
        if "height_in_trunk" in segment:
            hips, shoulders = (
                (self.offset(name, f"{limb}.L") + self.offset(name, f"{limb}.R")) / 2
                for limb in ("thigh", "upper_arm")
            )
            centre = hips + segment["height_in_trunk"] * (shoulders - hips)
        else:
            centre = np.array(segment["box_centre_m"]) * self.stature
        return (shapes.box_capsule(centre, np.array(segment["half_size_m"]) * self.stature, skin),)
