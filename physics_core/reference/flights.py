"""Refits a clip's jumps to another gravity: they start as fast, and last as long as it lets."""

import numpy as np

from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import GRAVITY_M_S2, TICK_HZ, ticks_in

_SHORTEST_S = 0.08
_MEASURABLE_S = 0.25
"""A longer flight shows what gravity it was made for."""
_OWN_PACE_S = 0.06
"""The limbs keep their pace for about this long at either end, so that the feet do not skid."""
_MOST_STRETCH = 10.0


def refitted_flights(com_m: Array, airborne: Array, gravity_m_s2: float) -> tuple[Array, Array]:
    """For each new tick: the tick of the clip whose pose it has, and the centre of mass."""
    clocks, centres_m, done, gained_m = [], [], 0, np.zeros(3)
    for start, end in signals.spans(airborne):
        if start == 0 or end == len(airborne) or end - start < ticks_in(_SHORTEST_S):
            continue
        own_m = com_m[start - 1 : end + 1]
        ticks = max(round((len(own_m) - 1) * _stretch(own_m, gravity_m_s2)), 2)
        share = np.arange(1, ticks)[:, None] / ticks
        across_m = (own_m[-1] - own_m[0]) * np.where(UP, 1, ticks / (len(own_m) - 1))
        arc_m = gravity_m_s2 / 2 * (ticks / TICK_HZ) ** 2 * share * (1 - share) * UP
        clocks += [np.arange(done, start), start - 1 + _eased(len(own_m) - 1, ticks)]
        centres_m += [com_m[done:start] + gained_m, own_m[0] + gained_m + share * across_m + arc_m]
        done, gained_m = end, gained_m + across_m - (own_m[-1] - own_m[0])
    clocks.append(np.arange(done, len(com_m)))
    centres_m.append(com_m[done:] + gained_m)
    return np.concatenate(clocks), np.concatenate(centres_m)


def _stretch(com_m: Array, gravity_m_s2: float) -> float:
    """How many times longer a flight lasts. One that was animated for this gravity is left."""
    times_s, made_for_m_s2 = np.arange(len(com_m)) / TICK_HZ, GRAVITY_M_S2
    if times_s[-1] > _MEASURABLE_S:
        falling_m_s2 = -2 * np.polyfit(times_s, com_m[:, 2], 2)[0]
        made_for_m_s2 = float(np.median([falling_m_s2, gravity_m_s2, GRAVITY_M_S2]))
    return float(made_for_m_s2 / max(gravity_m_s2, made_for_m_s2 / _MOST_STRETCH, 1e-6))


def _eased(own_ticks: int, ticks: int) -> Array:
    """The clip's clock inside a flight of so many ticks."""
    from_ends = np.minimum(np.arange(ticks), np.arange(ticks)[::-1]) + 0.5
    ends = np.exp(-from_ends / min(_OWN_PACE_S * TICK_HZ, own_ticks / 4))
    paces = ends + (1 - ends) * (own_ticks - ends.sum()) / (1 - ends).sum()
    return np.cumsum(paces)[:-1]
