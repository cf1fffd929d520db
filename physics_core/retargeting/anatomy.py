"""Gives a rig's bones the axes of the body, so that any two rigs can be compared.

X is to the right and Z is up a limb or the trunk, whether the rig rests in a T-pose or an A-pose.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..bone_map import BoneMap
from ..capture.scale import leg_length
from ..fitting import shapes
from ..fitting.body_frames import map_bones, next_joint_m
from ..fitting.skin_points import skin_points
from ..maths import rotations as rot
from ..maths.rotations import IDENTITY, UP, Array
from ..ragdoll import HUMAN_LEG_M
from ..skeleton import SIDES, TRUNK_ROLES, Clip, Roles, Skeleton, Skin
from .fingers import digits_of, palm_axes

_STRAIGHT_COSINE, _SQUARE_COSINE = 0.8, 0.97
_TOE_AHEAD_M, _SEAT_M, _SAME_FLOOR = 0.05, 0.13, 0.3


@dataclass(frozen=True)
class Performer:
    """A rig, in metres and in the world."""

    skeleton: Skeleton
    roles: Roles
    rest: Clip
    """One sample."""
    clip: Clip
    """What it plays. That of a character who is to be given another shows how its joints hinge."""
    skin: Skin | None = None


class Anatomy:
    """A humanoid's measurements."""

    def __init__(self, performer: Performer) -> None:
        skeleton, roles = self.skeleton, self.roles = performer.skeleton, performer.roles
        standing, skin = _stood_up(performer.rest, roles), performer.skin
        self.size = leg_length(performer.rest, roles) / HUMAN_LEG_M
        self.neutral = standing or performer.clip.glanced()
        """A third of mocap files rest in no human pose. Their clips must do, on average."""
        is_modelled = standing is not None and skin is not None
        self.home = performer.rest if _is_on_the_spot(performer, standing) else performer.clip
        """Where it stands."""
        self.axes = np.zeros((len(skeleton.names), 3, 3))
        """bone_from_body, for the bones that take part."""
        seen = performer.clip if standing is None else standing.followed_by(performer.clip)
        self._adopt(map_bones(skeleton, seen, roles, skin), roles)
        if standing:
            resting = map_bones(skeleton, standing, roles, skin)
            self._adopt(resting, [r for r in roles if r.startswith("hand")])
            self._adopt(resting, ["foot.L", "foot.R"] * is_modelled)
            # The trunk keeps the posture that it was modelled in.
            upright = rot.frame(UP, _hip_line(standing, roles))
            for bone in (roles[role] for role in TRUNK_ROLES):
                self.axes[bone] = standing.rotations[0, bone].T @ upright
        self.digits = {side: self._digits(side) for side in SIDES}
        self.toes = {side: self._toe(roles[f"foot.{side}"]) for side in SIDES}
        self._pads_m = [self._sole_m(roles[f"foot.{side}"], skin) for side in SIDES]
        self.seat_m = self._seat_m(skin)
        """How far its bottom reaches below its hips."""

    def between(self, start: str, end: str) -> list[int]:
        """The bones on the way from one role to the other, with the axes of the first."""
        first, above = self.roles[start], self.skeleton.ancestors
        bones = [b for b in above(self.roles[end])[::-1] if b not in (first, *above(first))]
        for bone in bones:
            self.align(bone, first)
        return bones

    def align(self, bone: int, to: int) -> None:
        """Gives a bone the other's axes, as the neutral pose has the two."""
        turns = self.neutral.rotations
        seen = rot.inverse(turns[:, bone]) @ turns[:, to] @ self.axes[to]
        self.axes[bone] = rot.nearest(seen.sum(axis=0))

    def turned(self, clip: Clip, bone: int) -> Array:
        """world_from_body on each sample."""
        return clip.rotations[:, bone] @ self.axes[bone]

    def pads_m(self, clip: Clip) -> Array:
        """The corners of both soles, shape (samples, 2, 4, 3)."""
        feet = [self.roles[f"foot.{side}"] for side in SIDES]
        turns = clip.rotations[:, feet] @ self.axes[feet]
        return clip.positions_m[:, feet, None] + np.array(self._pads_m) @ rot.inverse(turns)

    @property
    def ankle_height_m(self) -> float:
        return float(-np.mean(self._pads_m, axis=(0, 1))[2])

    @property
    def trunk_m(self) -> float:
        head_m = self.neutral.positions_m[:, self.roles["head"]]
        return float(rot.length(head_m - self.hips_m(self.neutral)).max())

    def with_descendants(self, bone: int) -> list[int]:
        return [bone, *self.skeleton.descendants(bone)]

    def hips_m(self, clip: Clip) -> Array:
        return clip.positions_m[:, [self.roles["thigh.L"], self.roles["thigh.R"]]].mean(axis=1)

    def _adopt(self, found: BoneMap, roles: Roles | list[str]) -> None:
        for role in roles:
            self.axes[self.roles[role]] = found.bone_from_body[found.bodies.index(role)]

    def _digits(self, side: str) -> list[list[int]]:
        if (hand := self.roles.get(f"hand.{side}")) is None:
            return []
        if digits := digits_of(self.skeleton, self.neutral, hand):
            self.axes[hand] = palm_axes(self.neutral, hand, digits)
        return digits

    def _toe(self, foot: int) -> int | None:
        ahead = self.turned(self.neutral, foot)[0, :, 1]
        places_m = self.neutral.positions_m[0] - self.neutral.positions_m[0, foot]
        for bone in self.skeleton.descendants(foot):
            if places_m[bone] @ ahead > _TOE_AHEAD_M * self.size:
                self.align(bone, foot)
                return bone
        return None

    def _seat_m(self, skin: Skin | None) -> float:
        roles, pose = self.roles, self.neutral
        bones = tuple(roles[role] for role in ("pelvis", "chest", "thigh.L", "thigh.R"))
        trunk = BoneMap((), bones, self.axes[list(bones)])
        points_m = skin_points(self.skeleton, pose, trunk, skin, 0)
        hips_m = (self.hips_m(pose) - pose.positions_m[:, bones[0]])[0] @ self.turned(
            pose, bones[0]
        )[0]
        seat = shapes.box_capsule(hips_m, np.full(3, _SEAT_M * self.size), points_m)
        bottom_m = min(seat.start_m[2], seat.end_m[2]) - seat.radius_m
        return max(float(hips_m[2] - bottom_m), _SEAT_M * self.size)

    def _sole_m(self, foot: int, skin: Skin | None) -> Array:
        skeleton, axes = self.skeleton, self.axes[foot]
        toe_m = next_joint_m(skeleton, self.neutral, foot, 0.03 * self.size) @ axes
        alone = BoneMap(("foot",), (foot,), axes[None])
        points_m = skin_points(skeleton, self.neutral, alone, skin, 0)
        _, *pads = shapes.foot_shapes(toe_m, self.size, points_m)
        return np.array([pad.start_m - pad.radius_m * UP for pad in pads])


def _hip_line(pose: Clip, roles: Roles) -> Array:
    return rot.unit(pose.positions_m[0, roles["thigh.R"]] - pose.positions_m[0, roles["thigh.L"]])


def _is_on_the_spot(performer: Performer, standing: Clip | None) -> bool:
    """Whether the rest pose stands on the floor that its clip uses."""
    rest, feet = performer.rest, [performer.roles["foot.L"], performer.roles["foot.R"]]
    if standing is None or not np.allclose(standing.rotations, rest.rotations, atol=1e-3):
        return False
    resting_m, playing_m = (each.positions_m[:, feet, 2].min() for each in (rest, performer.clip))
    return bool(abs(resting_m - playing_m) < _SAME_FLOOR * leg_length(rest, performer.roles))


def _stood_up(rest: Clip, roles: Roles) -> Clip | None:
    """The rest pose, turned upright; None if it is no standing pose."""
    at = {role: rest.positions_m[0, bone] for role, bone in roles.items()}
    hips, shoulders, ankles = (
        (at[f"{p}.L"] + at[f"{p}.R"]) / 2 for p in ("thigh", "upper_arm", "foot")
    )
    up = rot.unit(hips - ankles)
    rising = [shoulders - hips, at["head"] - hips]
    rising += [
        at[f"{a}.{s}"] - at[f"{b}.{s}"]
        for a, b in (("thigh", "shin"), ("shin", "foot"))
        for s in SIDES
    ]
    square = rot.unit(at["upper_arm.R"] - at["upper_arm.L"]) @ _hip_line(rest, roles)
    if (rot.unit(np.array(rising)) @ up).min() < _STRAIGHT_COSINE or square < _SQUARE_COSINE:
        return None
    axis = IDENTITY[np.abs(up).argmax()] * np.sign(up[np.abs(up).argmax()])
    return rest.turned(rot.between(axis if axis @ up > _SQUARE_COSINE else up, UP))
