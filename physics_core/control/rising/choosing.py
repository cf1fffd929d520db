"""Whether a character that is down gets up, and how; or else why it cannot."""

from __future__ import annotations

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...skeleton import Clip
from ..common.base import Controller, Phase
from ..common.part import Part
from ..common.standing import ENOUGH_TO_STAND

_LEAST_LIKENESS = -0.3
"""On its side, a body can roll to either get-up. It cannot turn right over."""
LYING_AS_ASKED = 0.6
_MOST_TRIES = 3


def likeness(part: Part, state: State, get_up: Clip) -> float:
    """From -1 to 1: how nearly the trunk lies the same way up as at the start of this get-up."""
    trunk = [body for body, name in enumerate(part.model.parts) if name in ("pelvis", "chest")]
    return float(rot.dot(get_up.rotations[0, trunk, 2], state.rotations[trunk, 2]).mean())


def fitting_clip(part: Part, state: State) -> Clip | None:
    """The user's that starts most as it lies. It is choosier if it can also rise with none."""
    shot = part.lead.shot
    clips = shot.get_ups if shot.kind.tracks else ()
    best = max(clips, key=lambda clip: likeness(part, state, clip), default=None)
    least = LYING_AS_ASKED if shot.get_up == "auto" else _LEAST_LIKENESS
    return best if best and likeness(part, state, best) > least else None


def means_to_rise(down: Controller, time_s: float, state: State) -> bool:
    """Whether it will, once it has rested."""
    part, cue = down.part.lead, down.part.cue(time_s)
    if not (down.setback and cue.get_up > 0 and cue.legs >= ENOUGH_TO_STAND):
        return False
    is_able = part.shot.get_up == "auto" and not hindrance(down, time_s)
    return is_able or fitting_clip(part, state) is not None


def hindrance(down: Controller, time_s: float) -> str:
    """Why one that lies and should get up by itself cannot, with the remedy; otherwise empty."""
    part, cue = down.part.lead, down.part.cue(time_s)
    is_asked = part.shot.get_up == "auto" and cue.get_up > 0 and cue.legs >= ENOUGH_TO_STAND
    if not (is_asked and down.setback and down.phase is Phase.FALLING):
        return ""
    if not (part.model.feet or part.shot.assist):
        return "A creature needs assist to get up by itself, so it stays down; allow some."
    is_animated = any(region.startswith("arm") for region in part.shot.animated)
    if is_animated or cue.strength[part.model.in_arm].min(initial=1) < ENOUGH_TO_STAND:
        return (
            "It has no hands to push on, so it stays down; "
            "simulate both arms and give them strength, or give it a get-up clip."
        )
    if down.setback.tries >= _MOST_TRIES:
        return (
            f"It tried {down.setback.tries} times to get up and found no room, so it stays down; "
            "clear a level place around it, or give it a get-up clip."
        )
    return ""
