"""Measures a walker's take against what it was asked to do."""

from __future__ import annotations

import numpy as np

from ...physics_core.gait_files import GAITS, preset_gait
from ...physics_core.maths import plane, signals
from ...physics_core.maths.rotations import Array
from ...physics_core.shot import Shot, Take
from ...physics_core.walk import Walk
from ..report import Walked

_SWAY_S = 0.3
_SHORTEST_SWING_S = 0.1
_MOST_SAMPLES = 1000


def walked(shot: Shot, take: Take) -> Walked | None:
    if shot.kind.plays_clip:
        return None
    walk, rate_hz = shot.walk or Walk(preset_gait(GAITS[0])), take.clip.rate_hz
    hips_m = take.clip.positions_m[:, shot.ragdoll.pair("thigh")].mean(axis=1)
    hips, steady = plane.flat(hips_m), plane.flat(signals.smooth(hips_m, _SWAY_S * rate_hz))
    speeds_m_s = np.array([walk.gait.speed_m_s]) if walk.speed_m_s is None else walk.speed_m_s
    standing = take.clip.times_s < (np.inf if take.fell_at_s is None else take.fell_at_s)
    swings = (span for foot in take.planted[standing].T for span in signals.spans(foot == 0))
    return Walked(
        gait=walk.gait.name,
        method=walk.gait.method,
        speed_m_s=None if np.ptp(speeds_m_s) else float(speeds_m_s[0]),
        blind=walk.blind,
        steps=sum(int(end - start >= _SHORTEST_SWING_S * rate_hz) for start, end in swings),
        distance_m=float(np.abs(np.diff(steady)).sum()),
        off_path_m=None if walk.path_m is None else _furthest_m(hips, walk.path_m, walk.closed),
        off_mark_m=None
        if walk.mark_m is None
        else float(abs(hips[-1] - complex(*walk.mark_m[:2]))),
    )


def _furthest_m(places: Array, path_m: Array, closed: bool) -> float:
    corners = plane.flat(np.vstack([path_m, path_m[:1]]) if closed else path_m)
    starts, spans = corners[:-1], np.diff(corners)

    def gap_m(place: complex) -> float:
        shares = ((place - starts) * spans.conjugate()).real / (np.abs(spans) ** 2 + 1e-12)
        return float(np.abs(starts + shares.clip(0, 1) * spans - place).min())

    return max(map(gap_m, places[:: len(places) // _MOST_SAMPLES + 1]))
