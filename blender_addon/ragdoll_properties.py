"""The ragdoll's edits as they are saved in a .blend."""

from typing import Any

from ..physics_core.ragdoll_edits import RagdollEdits


def saved_edits(armature: Any) -> RagdollEdits:
    return RagdollEdits()


def register() -> None:
    pass


def unregister() -> None:
    pass
