"""Finds the rate at which a clip was made, when it plays in slow motion.

Blender's BVH importer lays 120 Hz capture out on a 24 fps scene, one key a frame, and keeps no
record of the rate. The motion has three clues to it: how it falls in a jump, how long its steps
take, and how soon its limbs turn back. Each gives a slowness, which is 1 at a natural pace.
"""

import math
from typing import NamedTuple

import numpy as np

from ..maths import signals
from ..maths.rotations import UP, Array, cross, length, unit
from ..ragdoll import HUMAN_LEG_M
from ..shot import GRAVITY_M_S2
from ..skeleton import Clip, Roles, is_humanoid
from .scale import leg_length

_RATES_HZ = {120.0: 0.0, 60.0: 1.0, 30.0: 1.5, 24.0: 3.0, 100.0: 3.0, 240.0: 8.0}
"""Those of capture systems, each with the misfit that it starts with for being less common."""
_LEAST_SPEED_UP = 1.9
_PROOF, _PROOF_IF_SUSPECT = 16.0, 5.5
"""How much less misfit another rate must have, in squared standard deviations."""
_STROLLING = 2.5
"""More for a small speed-up, since a real stroll is nearly that slow."""

_PASSING_S = 0.15
"""A step's length over the speed at which the feet pass, for an adult."""
_SHORTEST_STEP_LEGS = 0.25
_TURNING_BACK_S = 0.19
_FEWEST_SAMPLES = 100
_AIRBORNE_LEGS, _LOWEST_ARC_LEGS = 0.12, 0.03
_BALLISTIC = 0.035
"""A flight is within this share of its height of a parabola."""
_CAPTURE_NOISE_LEGS = 1.5e-4
_BULK = ("pelvis", "pelvis", "chest", "chest", "head", "thigh.L", "thigh.R", "shin.L", "shin.R")
"""Joints whose mean is near the centre of mass."""


class _Clue(NamedTuple):
    slowness: float
    spread: float
    """The standard deviation of its logarithm among natural clips."""

    def misfit(self, speed_up: float) -> float:
        """A speed-up's misfit in squared deviations. People hurry more readily than float."""
        deviations = math.log(self.slowness / speed_up) / self.spread
        return (deviations if deviations > 0 else deviations / 1.5) ** 2


def natural_rate_hz(
    clip: Clip,
    roles: Roles,
    suspect: bool = False,
    gravity_m_s2: float = GRAVITY_M_S2,
    likely_hz: float | None = None,
) -> float:
    """The clip's own rate, unless a faster one fits its motion far better.

    A `suspect` rate is one that nobody chose. A clip may have been animated for a weaker gravity
    than Earth's. `likely_hz` is a further rate to try.
    """
    clues = [_flights(clip, roles), _steps(clip, roles)] if is_humanoid(roles) else []
    manner = [_turning_back(clip, roles)] if len(clip.times_s) >= _FEWEST_SAMPLES else []
    tried_hz = _RATES_HZ | ({likely_hz: -1.0} if likely_hz else {})
    faster_hz = [hz for hz in tried_hz if hz > _LEAST_SPEED_UP * clip.rate_hz] or [clip.rate_hz]

    def misfit(among: list[_Clue | None], rate_hz: float) -> float:
        return sum(clue.misfit(rate_hz / clip.rate_hz) for clue in among if clue)

    best_hz = min(faster_hz, key=lambda hz: misfit(clues + manner, hz) + tried_hz.get(hz, 0))
    proof = _PROOF
    if suspect and _is_captured(clip, roles):  # Only a performer keeps to a human pace.
        clues, proof = clues + manner, _PROOF_IF_SUSPECT
    floating = math.sqrt(max(GRAVITY_M_S2 / max(gravity_m_s2, 0.1), 1))
    as_it_is = min(misfit(clues, clip.rate_hz), misfit(clues, floating * clip.rate_hz))
    proof += _STROLLING * (best_hz < 3 * clip.rate_hz)
    is_proven = as_it_is - misfit(clues, best_hz) - tried_hz.get(best_hz, 0) > proof
    return best_hz if is_proven else clip.rate_hz


def _flights(clip: Clip, roles: Roles) -> _Clue | None:
    """The slowness suggested by the parabolas that the body follows off the ground."""
    leg_m, heights_m = leg_length(clip, roles), clip.positions_m[..., 2]
    lowest_m = heights_m[:, list(roles.values())].min(axis=1)
    bulk_m = heights_m[:, [roles[role] for role in _BULK]].mean(axis=1)
    falls_m_s2 = []
    for start, end in signals.spans(
        lowest_m > np.percentile(lowest_m, 20) + _AIRBORNE_LEGS * leg_m
    ):
        arc_m, times_s = bulk_m[start:end], clip.times_s[: end - start]
        if len(arc_m) < 5 or arc_m.max() - arc_m[[0, -1]].max() < _LOWEST_ARC_LEGS * leg_m:
            continue
        parabola = np.polyfit(times_s, arc_m, 2)
        if np.std(arc_m - np.polyval(parabola, times_s)) < _BALLISTIC * np.ptp(arc_m):
            falls_m_s2.append(-2 * parabola[0])
    return _Clue(math.sqrt(GRAVITY_M_S2 / np.median(falls_m_s2)), 0.2) if falls_m_s2 else None


def _steps(clip: Clip, roles: Roles) -> _Clue | None:
    """The slowness suggested by how quickly one foot passes the other, as a pendulum would."""

    def left_less_right(part: str) -> Array:
        return clip.positions_m[:, roles[f"{part}.L"]] - clip.positions_m[:, roles[f"{part}.R"]]

    leg_m = leg_length(clip, roles)
    lead_m = np.sum(left_less_right("foot") * unit(cross(UP, left_less_right("thigh"))), axis=1)
    passes = np.flatnonzero(np.diff(lead_m > 0)) + 1
    reach_m = np.array([np.abs(part).max() for part in np.split(lead_m, passes)])
    step_m = np.minimum(reach_m[:-1], reach_m[1:])
    speed_m_s = np.abs(lead_m[passes] - lead_m[passes - 1]) * clip.rate_hz
    passing_s = (step_m / speed_m_s)[step_m > _SHORTEST_STEP_LEGS * leg_m]
    if not len(passing_s):
        return None
    slowness = float(np.median(passing_s)) / _for_size(_PASSING_S, leg_m)
    return _Clue(slowness, 0.3 if len(passing_s) > 2 else 0.6)


def _turning_back(clip: Clip, roles: Roles) -> _Clue | None:
    """The slowness suggested by how soon the limbs' velocity changes by its own size."""
    joints_m = clip.positions_m[:, list(roles.values())] - clip.positions_m[:, [roles["pelvis"]]]
    lags = np.unique(np.geomspace(1, len(joints_m) // 3, 40).astype(int))
    changes = []
    for lag in lags:
        moves_m = joints_m[lag:] - joints_m[:-lag]
        changes.append(np.mean((moves_m[lag:] - moves_m[:-lag]) ** 2) / np.mean(moves_m**2 + 1e-18))
    if min(changes) > 1:
        return None
    steady = int(np.argmax(np.less(changes, 1)))  # Over shorter lags, noise is all that moves.
    rising = np.maximum.accumulate(changes[steady:])
    seconds = float(np.interp(1, rising, lags[steady:])) / clip.rate_hz
    return _Clue(seconds / _for_size(_TURNING_BACK_S, leg_length(clip, roles)), 0.48)


def _is_captured(clip: Clip, roles: Roles) -> bool:
    """Whether its joints tremble from one sample to the next, which keyed curves do not."""
    trembles_m = length(np.diff(clip.positions_m[:, list(roles.values())], 4, axis=0))
    return len(trembles_m) > 0 and bool(
        np.median(trembles_m) > _CAPTURE_NOISE_LEGS * leg_length(clip, roles)
    )


def _for_size(adult_s: float, leg_m: float) -> float:
    return adult_s * math.sqrt(leg_m / HUMAN_LEG_M)
