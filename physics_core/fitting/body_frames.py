"""Finds each body's anatomical axes in its bone, from the animated pose alone.

Rest poses cannot be trusted: a third of real mocap files have one that is no standing pose.
"""

from __future__ import annotations

import numpy as np

from ..bone_map import BoneMap
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..ragdoll import HUMAN_LEG_M
from ..skeleton import SIDES, Clip, Roles, Skeleton, Skin
from .skin_points import skin_points

_FLAT_SPREAD_RAD = 0.1
_MAX_TOE_DROP_RAD = 0.9
"""A toe further below the ankle than this means tiptoe, not a flat foot."""
_SOLE_M, _HEEL_AHEAD_M = 0.015, 0.02


def map_bones(skeleton: Skeleton, clip: Clip, roles: Roles, skin: Skin | None = None) -> BoneMap:
    """Chooses the bodies, in depth-first order, and their axes."""
    bones = {"pelvis": roles["pelvis"]}
    if (spine := _spine_bone(skeleton, clip, roles)) is not None:
        bones["spine"] = spine
    limbs = (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
    order = ["chest", "head", *(f"{p}.{side}" for limb in limbs for side in SIDES for p in limb)]
    bones |= {role: roles[role] for role in order if role in roles}

    pose = _Pose(skeleton, clip, bones)
    axes = pose.trunk_axes()
    for side in SIDES:
        axes |= pose.arm_axes(side, axes["chest"]) | pose.leg_axes(side, skin)
    return BoneMap(tuple(bones), tuple(bones.values()), np.array([axes[name] for name in bones]))


def next_joint_m(skeleton: Skeleton, clip: Clip, bone: int, shortest_m: float) -> Array:
    """Where an end bone leads, in its own frame: the nearest real child joints, or its tail."""
    children = skeleton.children(bone)
    while children:
        offsets = clip.positions_m[:, children].mean(axis=1) - clip.positions_m[:, bone]
        offset = rot.rotate(rot.inverse(clip.rotations[:, bone]), offsets).mean(axis=0)
        if rot.length(offset) > shortest_m:
            return offset
        children = [grandchild for child in children for grandchild in skeleton.children(child)]
    return skeleton.tail_in_bone_m[bone]


def _spine_bone(skeleton: Skeleton, clip: Clip, roles: Roles) -> int | None:
    """The trunk bone nearest the waist, if there is one that does not carry the legs."""
    carrying_legs = {*skeleton.ancestors(roles["thigh.L"]), *skeleton.ancestors(roles["pelvis"])}
    between = [
        bone
        for bone in skeleton.ancestors(roles["chest"])
        if bone not in carrying_legs and bone != roles["pelvis"]
    ]
    heads = clip.positions_m[0]
    waist = 0.55 * heads[[roles["thigh.L"], roles["thigh.R"]]].mean(axis=0)
    waist += 0.45 * heads[roles["chest"]]
    return min(between, key=lambda bone: rot.length(heads[bone] - waist), default=None)


class _Pose:
    """The clip by body name, with the averages that reveal each bone's axes."""

    def __init__(self, skeleton: Skeleton, clip: Clip, bones: dict[str, int]) -> None:
        self.skeleton, self.clip, self.bones = skeleton, clip, bones
        self.at = {name: clip.positions_m[:, bone] for name, bone in bones.items()}
        self.turn = {name: clip.rotations[:, bone] for name, bone in bones.items()}
        self.hip_line = rot.unit(self.at["thigh.R"] - self.at["thigh.L"])
        leg = self.at["thigh.L"] - self.at["shin.L"], self.at["shin.L"] - self.at["foot.L"]
        self.size = float(rot.length(np.array(leg)).sum(axis=0).mean()) / HUMAN_LEG_M

    def local(self, name: str, vectors: Array, weights: Array | None = None) -> Array:
        """The mean of world vectors as the bone sees them."""
        return np.average(rot.rotate(rot.inverse(self.turn[name]), vectors), 0, weights)

    def trunk_axes(self) -> dict[str, Array]:
        hips = (self.at["thigh.L"] + self.at["thigh.R"]) / 2
        shoulders = (self.at["upper_arm.L"] + self.at["upper_arm.R"]) / 2
        shoulder_line = rot.unit(self.at["upper_arm.R"] - self.at["upper_arm.L"])
        up = rot.unit(shoulders - hips)
        upright = np.exp(8 * (up[:, 2] - 1))
        axes: dict[str, Array] = {}
        for name in ("pelvis", "spine", "chest", "head"):
            if name in self.bones:
                right = self.hip_line if name in ("pelvis", "spine") else shoulder_line
                axes[name] = rot.frame(
                    self.local(name, up, upright), self.local(name, right, upright)
                )
        return axes

    def arm_axes(self, side: str, chest_axes: Array) -> dict[str, Array]:
        upper, lower, hand = (f"{part}.{side}" for part in ("upper_arm", "forearm", "hand"))
        if hand in self.bones:
            wrist = self.at[hand]
        else:
            reach = next_joint_m(self.skeleton, self.clip, self.bones[lower], 0.05 * self.size)
            wrist = self.at[lower] + self.turn[lower] @ reach
        # An arm that never bends shows no hinge: assume it was raised without twisting.
        chest = self.turn["chest"] @ chest_axes
        raised = rot.between(chest[..., 2], self.at[upper] - self.at[lower])
        axes = self._hinge_axes(upper, lower, wrist, rot.rotate(raised, chest[..., 0]), 1.0)
        if hand in self.bones:
            axes[hand] = rot.nearest(
                (rot.inverse(self.turn[hand]) @ self.turn[lower] @ axes[lower]).sum(axis=0)
            )
        return axes

    def leg_axes(self, side: str, skin: Skin | None) -> dict[str, Array]:
        thigh, shin, foot = (f"{part}.{side}" for part in ("thigh", "shin", "foot"))
        axes = self._hinge_axes(thigh, shin, self.at[foot], self.hip_line, -1.0)
        shin_axes = self.turn[shin] @ axes[shin]
        up = self._sole_normal(foot, shin_axes[..., 2])
        right = self.local(foot, shin_axes[..., 0])
        toe = rot.unit(next_joint_m(self.skeleton, self.clip, self.bones[foot], 0.03 * self.size))
        if toe @ rot.unit(rot.cross(up, right)) > 0.3:
            right = rot.cross(toe, up)
            too_steep = np.arcsin(-toe @ up) - _MAX_TOE_DROP_RAD
            if too_steep > 0 and not self._has_heel(foot, rot.frame(up, right), skin):
                up = rot.from_vector(-rot.unit(right) * (too_steep + 0.3)) @ up
        return axes | {foot: rot.frame(up, right)}

    def _has_heel(self, foot: str, axes: Array, skin: Skin | None) -> bool:
        """Whether a shoe reaches from under the ankle to the ground that the toes are on."""
        alone = BoneMap((foot,), (self.bones[foot],), axes[None])
        _, ahead_m, up_m = skin_points(self.skeleton, self.clip, alone, skin, 0).T / self.size
        return bool((ahead_m[up_m < up_m.min(initial=0) + _SOLE_M] < _HEEL_AHEAD_M).any())

    def _hinge_axes(
        self, upper: str, lower: str, end: Array, guess: Array, sign: float
    ) -> dict[str, Array]:
        """Z runs up each segment, and X along the hinge that the bent frames show."""
        first, second = rot.unit(self.at[upper] - self.at[lower]), rot.unit(self.at[lower] - end)
        hinge = sign * rot.cross(first, second)
        hinge = hinge * rot.length(hinge)[:, None] ** 2 + 0.01 * guess
        return {
            name: rot.frame(self.local(name, along), self.local(name, hinge))
            for name, along in ((upper, first), (lower, second))
        }

    def _sole_normal(self, foot: str, shin_up: Array) -> Array:
        """World up in the foot's bone, at its commonest while the foot is low, still and loaded."""
        rate_hz = self.clip.rate_hz
        lower_ankle = np.minimum(self.at["foot.L"][:, 2], self.at["foot.R"][:, 2])
        lowest_nearby = -signals.running_max(-lower_ankle, round(rate_hz))
        height = self.at[foot][:, 2] - 0.7 * lowest_nearby - 0.3 * lower_ankle.min()
        spin = np.zeros(len(height))
        if len(height) > 1:
            steady = signals.smooth_rotations(self.turn[foot], 0.02 * rate_hz)
            spin = rot.length(signals.angular_velocity(steady, rate_hz))
        under_body = rot.unit(self.at["pelvis"] - self.at[foot])[:, 2] > 0.7
        weights = under_body * np.exp(-(((height - height.min()) / (0.03 * self.size)) ** 2))
        weights *= np.clip(shin_up[:, 2], 0, 1) ** 2 / (1 + spin**2)
        if weights.max() < 1e-3:
            return rot.unit(self.local(foot, shin_up))
        ups = rot.inverse(self.turn[foot]) @ UP
        normal = rot.unit(weights @ ups)
        for _ in range(8):
            closeness = (ups @ normal - 1) / _FLAT_SPREAD_RAD**2
            normal = rot.unit((weights * np.exp(np.maximum(closeness, -30))) @ ups)
        return normal
