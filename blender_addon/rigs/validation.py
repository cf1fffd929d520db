"""Refuses a source that no simulation could start from, naming what is wrong with it."""

from typing import Any

import numpy as np

from ...physics_core.capture.scale import leg_length, mistaken_up
from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError
from ...physics_core.maths.rotations import Array, length, unit
from ...physics_core.roles.assignment import NotHumanoidError
from ...physics_core.skeleton import SIDES, Clip, Roles, Skeleton, is_humanoid
from ..animation.fcurves import curves_of, keys_of
from ..animation.playback import Playback
from ..animation.pose_sampling import Poses

_UPRIGHT = 0.85
_ON_A_FLOOR = (-0.1, 0.25)
"""The lower ankle's height, in leg lengths."""


class LyingDownError(InputError):
    """The figure stands along another axis than +Z."""

    def __init__(self, armature: str, up: Array) -> None:
        index = int(np.abs(up).argmax())
        self.up = up
        self.axis = ("+" if up[index] > 0 else "-") + "XYZ"[index]
        super().__init__(
            f'"{armature}" stands along {self.axis}, not +Z; rotate it upright, '
            "or set the floor's height if it is meant to lie there."
        )


def require_upright(armature: Any, poses: Poses, clip: Clip, roles: Roles) -> None:
    """A swimmer lies too, but its rest pose stands and its feet are on no sideways floor."""
    if (up := mistaken_up(clip, roles)) is None:
        return
    if is_humanoid(roles):
        head, *feet = (roles[role] for role in ("head", *(f"foot.{side}" for side in SIDES)))
        rest = np.array(
            [armature.data.bones[poses.bones[b].name].head_local for b in (head, *feet)]
        )
        rest_up = unit(poses.world_from_object[0, :3, :3] @ (rest[0] - rest[1:].mean(axis=0)))
        ankle = np.median((clip.positions_m[:, feet] @ up).min(axis=1)) / leg_length(clip, roles)
        if rest_up[2] > _UPRIGHT and not _ON_A_FLOOR[0] < ankle < _ON_A_FLOOR[1]:
            return
    raise LyingDownError(armature.name, up)


def require_limbs(skeleton: Skeleton, roles: Roles) -> None:
    """Refuses a skeleton that is one chain, which gives the tracker no legs to balance on."""
    last = max(roles.values(), key=lambda bone: len(skeleton.ancestors(bone)))
    if set(roles.values()) <= {last, *skeleton.ancestors(last)}:
        raise NotHumanoidError(
            "The skeleton is not recognised as a humanoid, and has no legs to balance on; use a "
            "rig with legs, or set Controller to Muscles Only or Limp (pd or passive)."
        )


def require_two_legs(armature: Any, roles: Roles, controller: str) -> None:
    if (reason := kind_of(controller).humanoids_only) and not is_humanoid(roles):
        raise NotHumanoidError(
            f'{reason}, and "{armature.name}" is not recognised as a humanoid; '
            "use a humanoid rig, or choose its bones under Setup > Bone Map or with --bone."
        )


def require_finite_keys(playback: Playback) -> None:
    """Blender clamps some broken keys to huge numbers, so they are caught before it can."""
    for curve in curves_of(playback.action, playback.slot):
        keys = keys_of(curve)
        if not np.abs(keys).max(initial=0) < 1e30:
            broken = ~(np.abs(keys) < 1e30).all(axis=1)
            raise InputError(
                f"{curve.data_path} has a key that is not a number on frame "
                f"{keys[broken.argmax(), 0]:g}; repair or delete that key."
            )


def require_finite_poses(poses: Poses) -> None:
    finite = np.isfinite(poses.object_from_bone).all(axis=(2, 3))
    finite &= np.isfinite(poses.world_from_object).all(axis=(1, 2))[:, None]
    if not finite.all():
        at, bone = np.argwhere(~finite)[0]
        raise InputError(
            f'The pose of "{poses.bones[bone].name}" is not a number on frame {poses.frames[at]}; '
            "repair its keys, drivers or constraints."
        )


def require_unflattened(poses: Poses, clip: Clip, roles: Roles) -> None:
    for bone in roles.values():
        if (flat := length(clip.rotations[:, bone, :, 0]) < 0.5).any():
            raise InputError(
                f'The bone "{poses.bones[bone].name}" is scaled to zero on frame '
                f"{poses.frames[flat.argmax()]}; give it a size, or choose another bone."
            )
