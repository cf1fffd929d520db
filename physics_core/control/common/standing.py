"""Whether a character is still up, and whether its legs could hold it."""

from __future__ import annotations

import math

from ...dynamics.rigid_body import State
from ...scene.sensors import Senses
from .part import Part

LEAST_TO_STAND, ENOUGH_TO_STAND = 0.15, 0.3
"""Of the legs' strength."""
LEAST_TO_STEP = 0.5
"""The keyed balance above which it takes recovery steps."""
LIFTED_S = 0.1
"""This long with no weight on its feet is more than a stumble."""
FALLEN_TILT_RAD = 1.1
_FALLEN_BELOW_M = 0.27
"""A centre of mass this far under the clip's has fallen."""
_DEEPEST_STEP_M = 0.4
_STAGGERING_SLACK = 1.2
"""A stagger may go this much lower and further over, for it often comes back from there."""
HOPELESS_M = 1.35
"""No steps can catch a capture point that is this far off."""


def is_down(
    part: Part, clock: float, state: State, height_m: float, *, staggering: bool = False
) -> bool:
    """Whether a body, with its centre of mass this high over the ground, has left its clip."""
    tick = min(int(clock), part.reference.ticks - 1)
    low = (part.reference.com.item(tick, 0, 2) - height_m) / (_FALLEN_BELOW_M * part.model.size)
    tipped = tilt_rad(part, tick, state) / FALLEN_TILT_RAD
    return max(low, tipped) > (_STAGGERING_SLACK if staggering else 1)


def is_over_drop(part: Part, state: State, senses: Senses, level_m: float) -> bool:
    """Whether the body is over ground that is more than a step under this level."""
    depth_m = state.com_m.item(2) - level_m + _DEEPEST_STEP_M * part.model.size
    return bool(
        senses.ground and senses.ground(state.com_m[None], depth_m).heights_m[0] == -math.inf
    )


def can_protect(part: Part, time_s: float) -> bool:
    """Whether it would use its body to break a fall."""
    willing = part.shot.fall == "protect" and bool(part.model.feet)
    return willing and part.cue(time_s).spine >= ENOUGH_TO_STAND


def tilt_rad(part: Part, tick: int, state: State) -> float:
    """Between up as the pelvis sees it and as the clip's does: facing another way is no tilt."""
    cosine = float(part.reference.rotations[tick, 0, 2].dot(state.rotations[0, 2]))
    return math.acos(min(max(cosine, -1), 1))
