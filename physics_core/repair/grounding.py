"""Pinned hips, a tilted floor and drifting height, which the feet give away."""

import numpy as np

from ..capture.scale import leg_length
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..ragdoll import HUMAN_LEG_M
from ..skeleton import SIDES, Clip, Roles, Skeleton

# Lengths and speeds are an adult's.
_PINNED_M, _LIFTED_M, _BEARING_M, _TREADMILL_M_S = 0.002, 0.04, 0.01, 0.2
_STILL_M_S, _STANCE_S, _BLUR_S = 0.3, 0.12, 0.04
_LEAST_DRIFT_M, _EVEN_M, _DRIFT_S = 0.1, 0.035, 0.3
"""Ground that strays further than `_EVEN_M` from a slow curve has real steps in it."""
_LEAST_TILT_RAD, _LEAST_LEAN_RAD, _LEAN_DOUBT_M = 0.035, 0.16, 0.3
"""A tilt is told by the ground, or by the body's lean where the feet cover less than that."""
_KEYED_HOP_S = 1.0
"""A shorter clip on the spot is a game's jump or flinch, which its engine moves."""
_MOSTLY, _TALL = 0.6, 0.88
_MASS_SHARES = {"pelvis": 0.3, "chest": 0.27, "head": 0.13, "shin.L": 0.15, "shin.R": 0.15}


class Feet:
    """A humanoid's lowest joints. Each method gives None if it finds nothing wrong."""

    def __init__(self, skeleton: Skeleton, clip: Clip, roles: Roles) -> None:
        self._clip, self._size = clip, leg_length(clip, roles) / HUMAN_LEG_M
        self._at_m = {role: clip.positions_m[:, bone] for role, bone in roles.items()}
        ankles = [roles[f"foot.{side}"] for side in SIDES]
        bones = [bone for ankle in ankles for bone in (ankle, *skeleton.children(ankle))]
        self._points_m = points_m = clip.positions_m[:, bones]
        self._ankles_m = clip.positions_m[:, ankles].mean(axis=1)
        calm_m = signals.smooth(points_m, _BLUR_S * clip.rate_hz)
        still = (
            rot.length(signals.rate_of_change(calm_m, clip.rate_hz)) < _STILL_M_S * self._size**0.5
        )
        lowest = np.arange(len(points_m)), np.where(still, points_m[..., 2], np.inf).argmin(axis=1)
        self._lowest_m = points_m[lowest]
        hips_m = (self._at_m["thigh.L"] + self._at_m["thigh.R"]) / 2
        self._tall = rot.length(hips_m - self._ankles_m) > _TALL * HUMAN_LEG_M * self._size
        self._upright = rot.unit(self._at_m["chest"] - self._ankles_m)[:, 2] > _MOSTLY
        stands = still[lowest] & self._upright
        stands &= self._lowest_m[:, 2] < points_m[..., 2].min(axis=1) + _EVEN_M * self._size
        self._stands = signals.without_flicker(stands, round(_STANCE_S * clip.rate_hz), 0)

    def lost_path_m(self) -> Array | None:
        """The motion that hips which never move must have had, for the feet to stand still."""
        size, heights_m = self._size, self._points_m[..., 2]
        lowest_m = heights_m.min(axis=1)
        is_pinned = np.ptp(self._at_m["pelvis"], axis=0).max() < _PINNED_M * size
        is_pinned &= self._clip.duration_s > _KEYED_HOP_S
        if not (is_pinned and np.ptp(lowest_m) > _LIFTED_M * size and self._upright.all()):
            return None
        bearing = np.exp((lowest_m[:, None] - heights_m) / (_BEARING_M * size))
        bearing /= bearing.sum(axis=1, keepdims=True)
        steps_m = (
            np.einsum("tp,tpa->ta", bearing[1:] + bearing[:-1], np.diff(self._points_m, axis=0)) / 2
        )
        belt_m = steps_m.mean(axis=0)
        if rot.length(belt_m[:2]) * self._clip.rate_hz > _TREADMILL_M_S * size**0.5:
            steps_m -= belt_m  # A walk on the spot stays one.
        path_m = np.concatenate([np.zeros((1, 3)), -steps_m.cumsum(axis=0)])
        path_m[:, 2] = lowest_m.min() - lowest_m
        return signals.smooth(path_m, _BLUR_S * self._clip.rate_hz)

    def levelled(self) -> tuple[Clip, float] | None:
        """With the tilt that was taken out [rad]. On a real slope the body would stay upright."""
        if min(self._stands.mean(), self._tall.mean()) < 1 - _MOSTLY:
            return None
        prints_m, lean = self._lowest_m[self._stands], self._lean(_MASS_SHARES)
        spread_m = prints_m - prints_m.mean(axis=0)
        moments, doubt = spread_m.T @ spread_m / len(spread_m), (_LEAN_DOUBT_M * self._size) ** 2
        evidence = moments[:2, :2] + doubt * np.eye(2)
        ground = np.linalg.solve(evidence, moments[:2, 2])
        climbs = np.ptp(spread_m[:, :2] @ ground) > 1.5 * _LEAST_DRIFT_M * self._size
        climbs &= -lean @ ground > _MOSTLY * ground @ ground
        # Or else legs and trunk lean alike, as nobody can for long.
        bow = self._lean({"head": 1.0}) - self._lean({"pelvis": 1.0})
        leans = rot.length(lean) > max(_LEAST_LEAN_RAD, rot.length(bow) / (1 - _MOSTLY))
        slope = ground - doubt * np.linalg.solve(evidence, lean)
        misses_m = np.abs(spread_m[:, 2] - spread_m[:, :2] @ slope)
        if not (climbs or leans) or np.percentile(misses_m, 95) > _EVEN_M * self._size:
            return None
        if (tilt_rad := float(np.arctan(rot.length(slope)))) < _LEAST_TILT_RAD:
            return None
        turn = rot.between(np.append(-slope, 1), UP)
        return self._clip.shifted(-prints_m[0]).turned(turn).shifted(prints_m[0]), tilt_rad

    def drift_m(self) -> Array | None:
        """How far the ground has risen on each sample."""
        if self._stands.mean() < 1 - _MOSTLY:
            return None
        heights_m, stiffness = self._lowest_m[:, 2:], (_DRIFT_S * self._clip.rate_hz) ** 4
        bends = np.full(len(heights_m), stiffness)
        ground_m = signals.fit_curve(heights_m, self._stands + 1e-6, 0 * heights_m, bends)
        misses_m = np.abs(heights_m - ground_m)[self._stands]
        drifts = np.ptp(ground_m[self._stands]) > _LEAST_DRIFT_M * self._size
        if not drifts or np.percentile(misses_m, 98) > _EVEN_M * self._size:
            return None
        return (ground_m - ground_m[self._stands][0]) * UP

    def _lean(self, shares: dict[str, float]) -> Array:
        """The mean slope of the line from the feet up to this blend of joints."""
        over_m = sum(share * self._at_m[role] for role, share in shares.items())
        rise_m = (over_m - self._points_m.mean(axis=1))[self._tall].mean(axis=0)
        return rise_m[:2] / rise_m[2]
