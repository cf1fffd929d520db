"""The user's changes to a fitted ragdoll, stated relative to the fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .bone_map import BoneMap
from .errors import InputError
from .ragdoll import RagdollSpec
from .skeleton import Clip, Skeleton, Skin


@dataclass(frozen=True)
class RagdollEdits:
    bones: tuple[tuple[str, str], ...] = ()
    """(role, bone)."""

    def bones_on(self, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
        """`bones`, as a rig with these bone names spells them."""
        return self.bones


def load_edits(path: Path) -> RagdollEdits:
    raise InputError(f'"{path.name}" cannot be read yet; leave it out.')


def edited(
    ragdoll: RagdollSpec,
    bone_map: BoneMap,
    skeleton: Skeleton,
    clip: Clip,
    skin: Skin | None,
    edits: RagdollEdits,
) -> tuple[RagdollSpec, BoneMap]:
    return ragdoll, bone_map
