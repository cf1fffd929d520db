"""Decides which bone plays which role: by choice, then by name, then by shape."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from ..errors import InputError, require_known
from ..files.spelling import hint, spelled
from ..maths.rotations import length
from ..ragdoll import EXTRA
from ..skeleton import OPTIONAL_ROLES, ROLES, SIDES, Clip, Roles, Skeleton
from .by_name import LIMBS, broken_link, named_roles
from .limbs import paws, shaped_limbs
from .trunk import trunk_roles

HUMAN_BODIES = (*ROLES, "spine")
_LIMB_ROOTS = ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R")


class NotHumanoidError(InputError):
    """The skeleton lacks a part that every humanoid has."""


def find_roles(
    skeleton: Skeleton, clip: Clip, overrides: Mapping[str, str] = MappingProxyType({})
) -> Roles:
    """The bone of every role. The clip may be in any unit; `overrides` maps roles to names."""
    chosen = {role: chosen_bone(skeleton, role, name) for role, name in overrides.items()}
    roles, clip = named_roles(skeleton) | chosen, clip.glanced()
    if any(role not in ("pelvis", "chest", "head") for role in _missing(roles)):
        roles = shaped_limbs(skeleton, clip) | roles
    if all(role in roles for role in _LIMB_ROOTS):
        roles = trunk_roles(skeleton, clip, roles) | roles
    _require_complete(roles)
    roles |= paws(skeleton, clip, roles) | chosen
    _require_consistent(skeleton, clip, roles)
    return {role: roles[role] for role in ROLES if role in roles}


def chosen_bone(skeleton: Skeleton, role: str, name: str) -> int:
    require_known("role", role, ROLES)
    if (found := spelled(name, skeleton.names)) not in skeleton.names:
        raise InputError(
            f'There is no bone "{name}" for {role}{hint(name, skeleton.names)}; choose another.'
        )
    return skeleton.names.index(found)


def body_named(typed: str) -> str | None:
    """A body's name as a ragdoll would spell it, or None if no ragdoll has such a body."""
    if typed.lstrip().startswith(EXTRA):
        return typed.lstrip()
    return body if (body := spelled(typed, HUMAN_BODIES)) in HUMAN_BODIES else None


def _missing(roles: Roles) -> list[str]:
    return [role for role in ROLES if role not in roles and role not in OPTIONAL_ROLES]


def _require_complete(roles: Roles) -> None:
    missing = _missing(roles)
    if not missing:
        return
    limbs = [
        f"{limb}s"
        for limb, parts in LIMBS.items()
        if all(f"{parts[0]}.{side}" in missing for side in SIDES)
    ]
    raise NotHumanoidError(
        f"The skeleton is not recognised as a humanoid (no {' or '.join(limbs or missing)} found); "
        "use a two-legged rig, or choose its bones under Setup > Bone Map or with --bone."
    )


def _require_consistent(skeleton: Skeleton, clip: Clip, roles: Roles) -> None:
    owners: dict[int, str] = {}
    for role, bone in roles.items():
        if owners.setdefault(bone, role) != role:
            raise InputError(
                f'The bone "{skeleton.names[bone]}" is both {owners[bone]} and {role}; '
                "choose another bone for one of them."
            )
    if link := broken_link(skeleton, roles):
        upper, lower = (f'"{skeleton.names[roles[role]]}" ({role})' for role in link)
        raise InputError(f"The bone {lower} does not hang from {upper}; choose bones of one limb.")
    for side in SIDES:
        leg = [roles[f"{part}.{side}"] for part in LIMBS["leg"]]
        segments = np.median(length(np.diff(clip.positions_m[:, leg], axis=1)), axis=0)
        if segments.min() <= 0.01 * segments.max():
            raise InputError(
                f'The leg bone "{skeleton.names[leg[segments.argmin()]]}" has no length; '
                "check the rig's scale, or choose another bone."
            )
