"""Says what it took to get the outcome that was asked for, and what could not be had."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from ...physics_core.diagnosis.off_mark import off_mark
from ...physics_core.shot import Shot, Take
from ..report import Aid, OffMark

_MET_M, _MET_DEG = 0.15, 25
_LIBERTIES = {
    "weakened_hit": "No person could stay up under the blow on frame {frame}, so it is weakened "
    "by {less:.0%}.",
    "held_up": "Its legs do not give way after the hit on frame {frame}, as that kind's do.",
    "collapse": "Its legs are made to give way after the blow on frame {frame}.",
    "played_down": "After the blow on frame {frame}, Seed and Intensity count {less:.0%} less, or "
    "they would change the outcome.",
}


def liberties(take: Take, frame: Callable[[float], int]) -> Iterator[Aid]:
    for each in take.liberties:
        text = _LIBERTIES[each.kind].format(frame=frame(each.time_s), less=1 - each.share)
        yield Aid(each.kind, text)


def missed_by(shot: Shot, take: Take) -> OffMark | None:
    if shot.mark is None or (miss := off_mark(shot, take)) is None:
        return None
    facing_deg = None if shot.mark.facing_rad is None else abs(math.degrees(miss.rad))
    return OffMark(abs(miss.m), facing_deg)


def shortfalls(shot: Shot, take: Take) -> Iterator[str]:
    if (shot.outcome != "any" or shot.mark) and not shot.disturbances:
        yield "Outcome and Mark direct what follows a hit or a push, and there is none; add one."
    elif shot.outcome != "any" and not shot.kind.balances:
        yield "This controller does not balance, so Outcome is not used; choose the tracker."
    elif miss := missed_by(shot, take):
        misses = [f"{miss.distance_m * 100:.0f} cm from its mark"]
        if is_askew := (miss.facing_deg or 0) > _MET_DEG:
            misses.append(f"faces {miss.facing_deg:.0f}° off")
        if is_askew or miss.distance_m > _MET_M * shot.ragdoll.size:
            yield (
                f"The nearest take ends {' and '.join(misses)}; "
                "move the mark nearer, or give it more time."
            )
