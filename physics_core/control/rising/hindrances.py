"""Why a character cannot get up by itself."""

from __future__ import annotations

from ..common.part import Part
from ..common.standing import ENOUGH_TO_STAND

MOST_TRIES = 3


def hindrance(part: Part, time_s: float, tries: int) -> str:
    """A sentence with the cause and the remedy; empty if nothing hinders it."""
    model, shot = part.model, part.shot
    if not model.feet:
        return "Only a humanoid gets up by itself, so it stays down; give it a get-up clip."
    arms = part.cue(time_s).strength[model.in_arm]
    if arms.min() < ENOUGH_TO_STAND or any(each.startswith("arm") for each in shot.animated):
        return (
            "It has no hands to push on, so it stays down; "
            "simulate both arms and give them strength, or give it a get-up clip."
        )
    if tries >= MOST_TRIES:
        return (
            f"It tried {tries} times to get up and found no room, so it stays down; "
            "clear a level place around it, or give it a get-up clip."
        )
    return ""
