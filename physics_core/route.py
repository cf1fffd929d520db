"""Turns a speed, a heading, a path and a mark into the velocity and facing to aim for."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from . import plane, signals
from .physique import Physique
from .rotations import Array
from .shot import TICK_HZ, TICK_S
from .tracks import on_ticks
from .walk import Walk

# Lengths, times and speeds are an adult's.
_SPACING_M = 0.025
_CORNER_M = 0.15
"""A path's corners are rounded over about this."""
_FASTEST_TURN_RAD_S = 1.3
_HARDEST_TURN_M_S2 = 2.5
_CREEPING_M_S = 0.3
_SPEEDING_M_S2, _BRAKING_M_S2 = 0.95, 0.6
_ARRIVING_S = 0.75
_ARRIVED_M, _DISPLACED_M = 0.06, 0.3
_LEAD_S = 0.5
"""A foot that is placed now sets the velocity of this much later."""
_CLOSING_S, _FASTEST_CLOSING_M_S = 1.0, 0.35
_TRIMMING_S, _MOST_TRIM = 2.5, 0.45
_FACING_RATE = 7.0


class Course(NamedTuple):
    """What the walker is aiming for on one tick."""

    facing_rad: float
    """The direction of its Y axis."""
    turning_rad_s: float = 0.0
    speed_m_s: float = 0.0
    velocity_m_s: complex = 0j
    """To steer for, so with the trim."""
    trim: complex = 0j
    """What experience says must be added to a velocity, as a share of it, to get that velocity."""
    point: int = 0
    """The nearest of the path's."""
    resting: bool = True
    """Whether it would rather stand."""

    @property
    def facing(self) -> complex:
        return cmath.rect(1, self.facing_rad)


class Route:
    def __init__(
        self,
        walk: Walk,
        body: Physique,
        start_m: complex,
        facing: complex,
        rate_hz: float,
        ticks: int,
    ) -> None:
        gait, self._body = walk.gait, body
        self.notices: list[str] = []
        self._about_rad = math.pi * gait.backward
        """From the way that it goes to the way that it faces."""
        self._own_m_s = gait.speed_m_s * body.speed_scale
        self._turn_rad_s = _FASTEST_TURN_RAD_S / body.time_scale
        self._speeds = self._clamped_speeds(walk, rate_hz, ticks).tolist()
        self._closed = walk.closed and walk.path_m is not None and walk.mark_m is None
        points = self._points(walk, start_m)
        self._path = points.tolist()
        self.start_m, start_rad = start_m, cmath.phase(facing)
        self._headings = [start_rad] * ticks
        if self._path:
            self._survey(points)
            if walk.path_m is not None:
                self.start_m, start_rad = self._path[0], self._ways[0] + self._about_rad
        elif walk.heading_rad is not None:
            self._headings = (start_rad + on_ticks(walk.heading_rad, rate_hz, ticks)).tolist()
            self._notice_turns(np.array(self._headings))
        self.first = Course(start_rad)

    def steer(
        self, course: Course, tick: int, com_m: complex, com_m_s: complex, calm: bool
    ) -> Course:
        """The next tick's. The trim learns only while it is `calm`."""
        body, tick = self._body, min(tick, len(self._speeds) - 1)
        asked_m_s, point, closing_m_s, arrived = self._speeds[tick], course.point, 0j, False
        facing_rad = self._headings[tick]
        way_rad = (
            course.facing_rad + self._about_rad + _LEAD_S * body.time_scale * course.turning_rad_s
        )
        if self._path:
            point = self._nearest(point, com_m)
            lead = round(_LEAD_S * body.time_scale * course.speed_m_s / self._spacing_m)
            way_rad = self._ways[self._index(point + lead)]
            facing_rad = self._ways[self._index(point + lead // 2)] + self._about_rad
            facing_rad = course.facing_rad + math.remainder(
                facing_rad - course.facing_rad, math.tau
            )
            closing_m_s = (self._path[point] - com_m) / (_CLOSING_S * body.time_scale)
            closing_m_s = plane.clamp(closing_m_s, _FASTEST_CLOSING_M_S * body.speed_scale)
            closing_m_s *= asked_m_s > 0
            asked_m_s = min(asked_m_s, self._fastest[point])
            asked_m_s *= min(max(2 * math.cos(facing_rad - course.facing_rad) - 0.6, 0), 1)
            if not self._closed and point > len(self._path) * 0.5:
                within_m = (_DISPLACED_M if course.resting else _ARRIVED_M) * body.scale
                left_m = (len(self._path) - 1 - point) * self._spacing_m
                arrived = max(abs(self._path[-1] - com_m), left_m) < within_m
        else:
            asked_m_s = min(asked_m_s, self._cornering_m_s(abs(course.turning_rad_s)))

        rate = _FACING_RATE / body.time_scale
        most_rad_s = self._turn_rad_s
        if course.speed_m_s > 0:
            most_rad_s = min(most_rad_s, 1.2 * self._hardest_m_s2 / course.speed_m_s)
        wanted_rad_s = min(
            max(rate / 2 * (facing_rad - course.facing_rad), -most_rad_s), most_rad_s
        )
        turning_rad_s = course.turning_rad_s + 2 * rate * TICK_S * (
            wanted_rad_s - course.turning_rad_s
        )
        change = _SPEEDING_M_S2 * body.speed_scale / body.time_scale * TICK_S
        asked_m_s *= not arrived
        speed_m_s = course.speed_m_s + min(max(asked_m_s - course.speed_m_s, -change), change)

        way, trim = cmath.rect(1, way_rad), course.trim
        velocity_m_s = speed_m_s * way + closing_m_s * (not arrived)
        if calm and speed_m_s == asked_m_s > 0:
            now = cmath.rect(1, course.facing_rad + self._about_rad)
            missing = (speed_m_s + (closing_m_s - com_m_s) / now) / max(
                speed_m_s, self._own_m_s / 3
            )
            trim = plane.clamp(
                trim + missing * TICK_S / (_TRIMMING_S * body.time_scale), _MOST_TRIM
            )
        turned = abs(facing_rad - course.facing_rad) < 0.15
        return Course(
            course.facing_rad + turning_rad_s * TICK_S,
            turning_rad_s,
            speed_m_s,
            velocity_m_s + trim * speed_m_s * way,
            trim,
            point,
            speed_m_s == 0 and turned and (arrived or self._speeds[tick] == 0),
        )

    @property
    def _hardest_m_s2(self) -> float:
        return _HARDEST_TURN_M_S2 * self._body.speed_scale / self._body.time_scale

    def _cornering_m_s(self, turning_rad_s: float) -> float:
        return self._hardest_m_s2 / max(turning_rad_s, 1e-6)

    def _clamped_speeds(self, walk: Walk, rate_hz: float, ticks: int) -> Array:
        if walk.speed_m_s is None:
            return np.full(ticks, self._own_m_s)
        gait, asked, scale = walk.gait, walk.speed_m_s, self._body.speed_scale
        least, most = gait.slowest_m_s * scale, gait.fastest_m_s * scale
        if asked.max() > 1.001 * most:
            self.notices.append(
                f"This gait takes this character up to {most:.2f} m/s, so {asked.max():.2f} m/s "
                "was clamped to that; choose a faster gait."
            )
        # Keys that ease from a stand pass through the low speeds, which is no fault of theirs.
        held = (asked > 0) & (asked < 0.999 * least) & (np.diff(asked, append=asked[-1]) == 0)
        if held.any():
            self.notices.append(
                f"This gait takes this character no slower than {least:.2f} m/s, so "
                f"{asked[held].min():.2f} m/s was raised to that; choose a slower gait."
            )
        return on_ticks(np.where(held, least, np.minimum(asked, most)), rate_hz, ticks)

    def _points(self, walk: Walk, start_m: complex) -> Array:
        """Evenly spaced, from where it starts to where it stops; none if it has nowhere to go."""
        if walk.path_m is None and walk.mark_m is None:
            return np.zeros(0)
        points = np.array([start_m]) if walk.path_m is None else plane.flat(walk.path_m)
        if walk.closed:
            points = np.append(points, points[0])
        points = _evenly(points, _SPACING_M * self._body.scale)
        if walk.mark_m is not None:
            mark_m = complex(*walk.mark_m[:2])
            apart_m = np.abs(points - mark_m)
            # Where a circuit passes the mark twice, as at its start, it goes round first.
            nearest = np.flatnonzero(apart_m < apart_m.min() + _SPACING_M * self._body.scale)[-1]
            back = int(max(apart_m[nearest] / _SPACING_M / self._body.scale, 1))
            points = np.append(points[: max(nearest + 1 - back, 1)], mark_m)
            points = _evenly(points, _SPACING_M * self._body.scale)
        return points[:-1] if self._closed else points

    def _survey(self, points: Array) -> None:
        """Finds the path's direction at each point, and how fast it can be taken there."""
        body, count = self._body, len(points)
        laps = np.tile(points, 3) if self._closed else points
        own = slice(count, 2 * count) if self._closed else slice(None)
        self._spacing_m = spacing_m = max(float(np.abs(np.diff(points)).mean()), 1e-6)
        steps = np.gradient(laps) if np.ptp(np.abs(laps - laps[0])) > 1e-4 else np.ones(len(laps))
        ways = np.unwrap(np.angle(steps))
        ways = signals.smooth(ways, _CORNER_M / _SPACING_M, keep_slope=False)
        curvatures = np.abs(np.gradient(ways)) / spacing_m + 1e-9
        fastest = np.minimum(
            0.9 * self._turn_rad_s / curvatures, np.sqrt(self._hardest_m_s2 / curvatures)
        )
        if fastest[own].min() < 0.9 * max(self._speeds):
            tightest = int(fastest[own].argmin())
            self.notices.append(
                f"The turn {tightest * spacing_m:.1f} m along the path is too tight for "
                f"{max(self._speeds):.2f} m/s, so the character slows for it and may cut it; "
                "widen the turn."
            )
        fastest = np.maximum(fastest, _CREEPING_M_S * body.speed_scale)
        along_m = np.arange(len(laps)) * spacing_m
        if not self._closed:
            fastest = np.minimum(fastest, along_m[::-1] / (_ARRIVING_S * body.time_scale))
        gained = 2 * along_m * _BRAKING_M_S2 * body.speed_scale / body.time_scale
        fastest = np.sqrt(
            np.maximum(np.minimum.accumulate((fastest**2 + gained)[::-1])[::-1] - gained, 0)
        )
        self._ways: list[float] = ways[own].tolist()
        self._fastest: list[float] = fastest[own].tolist()

    def _notice_turns(self, headings_rad: Array) -> None:
        turning_rad_s = np.abs(np.diff(headings_rad)) * TICK_HZ
        most_rad_s = np.minimum(
            self._turn_rad_s, self._hardest_m_s2 / (np.array(self._speeds[1:]) + 1e-9)
        )
        if (over := np.flatnonzero(turning_rad_s > 1.05 * most_rad_s)).size:
            self.notices.append(
                f"The heading turns too fast at {over[0] * TICK_S:.1f} s, so the turn was clamped "
                f"to {math.degrees(most_rad_s[over[0]]):.0f}° a second; spread its keys out."
            )

    def _index(self, point: int) -> int:
        count = len(self._path)
        return point % count if self._closed else min(max(point, 0), count - 1)

    def _nearest(self, point: int, com_m: complex) -> int:
        """Close to the last, so that a path may cross itself. Looking ahead cuts a corner."""
        near = (self._index(point + step) for step in (0, 1, -1, 2, 3, 4, 6, 9, 13))
        return min(near, key=lambda index: abs(self._path[index] - com_m))


def _evenly(points: Array, spacing_m: float) -> Array:
    along_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(points)))])
    at_m = np.linspace(0, along_m[-1], max(round(along_m[-1] / spacing_m), 3) + 1)
    return np.interp(at_m, along_m, points)
