"""Steering: from a speed, a heading, a path and a mark to the velocity and facing to aim for."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...maths import plane
from ...maths.rotations import Array
from ...scene.keyed_motion import on_ticks
from ...shot import TICK_HZ, TICK_S, ticks_for
from ...skeleton import Clip
from ...walk import Walk
from ..legs.dimensions import Physique
from .path import Limits, Path

# Lengths, times and speeds are an adult's.
_SPEEDING_M_S2, _SLOWING_M_S2 = 0.95, 1.5
_ARRIVED_M, _DISPLACED_M, _FACED_RAD = 0.07, 0.15, 0.15
_LEAD_S = 0.5
"""A foot that is placed now sets the velocity of this much later."""
_WAY_LEAD, _FACING_LEAD = 0.2, 0.7
"""Shares of that. It aims and faces a little way on, or it would run wide at every bend."""
_CLOSING_S, _PATH_CLOSING_S, _FASTEST_CLOSING_M_S, _LEASH_M = 1.0, 0.8, 0.35, 0.15
_TRIMMING_S, _MOST_TRIM, _MOST_URGE = 2.5, 0.45, 0.12
"""The urge is the forward trim that a pendulum gait may learn on a bend, without overstriding."""
_BEND_DIVISOR, _SLOW_DIVISOR = 5, 3
"""Of the fastest turn, to where a bend starts; and of its own speed, to the least trimmed by."""
_FACING_RATE_PER_S, _CORNERING_LEEWAY, _SETTING_OFF_COSINE = 7.0, 1.2, 0.3
_TOO_FAST, _TOO_SLOW, _TOO_TIGHT, _TOO_SHARP = 1.001, 0.999, 0.9, 1.05
"""Shares of a limit, past which the user is told of it."""


class CourseState(NamedTuple):
    """What the walker is aiming for on one tick."""

    facing_rad: float
    facing: complex
    """The direction of its Y axis."""
    turning_rad_s: float = 0.0
    speed_m_s: float = 0.0
    asked_m_s: float = 0.0
    """The speed that it is making for."""
    velocity_m_s: complex = 0j
    """To steer for, so with the trim."""
    trim: complex = 0j
    """What experience says must be added to a velocity, as a share of it, to get that velocity."""
    point: int = 0
    """The nearest of the path's."""
    aside_m: float = 0.0
    """With no path: how far it has strayed to the left of its line."""
    arrived: bool = False
    resting: bool = True
    """Whether it would rather stand."""

    @property
    def steady(self) -> bool:
        return self.speed_m_s == self.asked_m_s > 0


class Guidance(NamedTuple):
    """What a heading or a path asks for on one tick, before any limit on acceleration."""

    asked_m_s: float
    way_rad: float
    """The direction of travel."""
    off_rad: float
    """The turn that is left to make."""
    closing_m_s: complex
    """The velocity that takes it back to its line."""
    done: bool
    point: int = 0
    aside_m: float = 0.0
    arrived: bool = False


class Steering:
    """Follows a route's guidance, within the limits of acceleration and of turning."""

    def __init__(self, walk: Walk, body: Physique) -> None:
        self._body, self.limits = body, Limits.of(body)
        self.about_rad = math.pi * walk.gait.backward
        """From the way that it goes to the way that it faces."""
        self.own_m_s = walk.gait.speed_m_s * body.speed_scale
        self._unhurried = walk.gait.method == "paper" and walk.speed_m_s is None
        """Whether it is left to go as fast as its poses take it."""
        self._most_urge = _MOST_TRIM if walk.gait.method == "paper" else _MOST_URGE

    def follow(
        self, course: CourseState, guidance: Guidance, moving_m_s: complex, *, calm: bool
    ) -> CourseState:
        """The next tick's course. The trim learns only while the walker is `calm`."""
        turning_rad_s = self._turning_rad_s(course, guidance.off_rad)
        speed_m_s, trim = self._speed_m_s(course, guidance.asked_m_s), course.trim
        if calm and course.steady:
            trim = self._trim(course, speed_m_s, guidance.closing_m_s - moving_m_s, turning_rad_s)
        facing_rad = course.facing_rad + turning_rad_s * TICK_S
        return CourseState(
            facing_rad,
            cmath.rect(1, facing_rad),
            turning_rad_s,
            speed_m_s,
            guidance.asked_m_s,
            (1 + trim) * cmath.rect(speed_m_s, guidance.way_rad) + guidance.closing_m_s,
            trim,
            guidance.point,
            guidance.aside_m,
            guidance.arrived,
            resting=guidance.done and speed_m_s == 0 and abs(guidance.off_rad) < _FACED_RAD,
        )

    def _speed_m_s(self, course: CourseState, asked_m_s: float) -> float:
        change_m_s = self._body.speed_scale / self._body.time_scale * TICK_S
        speed_m_s = min(asked_m_s, course.speed_m_s + _SPEEDING_M_S2 * change_m_s)
        return max(speed_m_s, course.speed_m_s - _SLOWING_M_S2 * change_m_s)

    def _trim(
        self, course: CourseState, speed_m_s: float, rest_m_s: complex, turning_rad_s: float
    ) -> complex:
        """Integrates the velocity's error. `rest_m_s` is the closing velocity less the real one."""
        missing_m_s = speed_m_s + rest_m_s / cmath.rect(1, course.facing_rad + self.about_rad)
        missing_m_s -= missing_m_s.real * self._unhurried
        missing = missing_m_s / max(speed_m_s, self.own_m_s / _SLOW_DIVISOR)
        trimming_s = _TRIMMING_S * self._body.time_scale
        trim = plane.clamp(course.trim + missing * TICK_S / trimming_s, _MOST_TRIM)
        if abs(turning_rad_s) > self.limits.turning_rad_s / _BEND_DIVISOR:
            return complex(min(trim.real, max(course.trim.real, self._most_urge)), trim.imag)
        return trim

    def _turning_rad_s(self, course: CourseState, off_rad: float) -> float:
        rate, limits = _FACING_RATE_PER_S / self._body.time_scale, self.limits
        cornering_rad_s = _CORNERING_LEEWAY * limits.cornering_m_s2 / (course.speed_m_s + 1e-6)
        most = min(limits.turning_rad_s, cornering_rad_s)
        wanted = min(max(rate / 2 * off_rad, -most), most)
        return course.turning_rad_s + 2 * rate * TICK_S * (wanted - course.turning_rad_s)


class Route:
    """Where a walk is asked to go and how fast, and notices of what it cannot do as asked."""

    def __init__(
        self, walk: Walk, body: Physique, start_m: complex, facing: complex, clip: Clip
    ) -> None:
        self._body, self.steering = body, Steering(walk, body)
        self._limits, self._about_rad = self.steering.limits, self.steering.about_rad
        self.notices: list[str] = []
        if body.gravity_m_s2 > body.model.gravity_m_s2:
            self.notices.append("A gait needs at least a tenth of Earth's gravity; raise Gravity.")
        rate_hz, ticks = clip.rate_hz, ticks_for(clip)
        self._speeds_m_s: list[float] = self._clamped_speeds(walk, rate_hz, ticks).tolist()
        self.start_m, start_rad, self._path = start_m, cmath.phase(facing), None
        turns_rad = np.zeros(ticks)
        if walk.path_m is not None or walk.mark_m is not None:
            self._path = path = Path(walk, start_m, body.scale, self._limits)
            self._notice_corners(path)
            if walk.path_m is not None:
                self.start_m, start_rad = path.points_m[0], path.first_way_rad + self._about_rad
        elif walk.heading_rad is not None:
            turns_rad = on_ticks(walk.heading_rad, rate_hz, ticks)
            self._notice_turns(turns_rad)
        self._headings_rad: list[float] = (start_rad + turns_rad).tolist()
        self.first = CourseState(start_rad, cmath.rect(1, start_rad))

    def guidance(
        self, course: CourseState, tick: int, at_m: complex, moving_m_s: complex
    ) -> Guidance:
        tick = min(tick, len(self._speeds_m_s) - 1)
        if self._path is None:
            return self._along_heading(course, tick, moving_m_s)
        return self._along_path(self._path, course, tick, at_m)

    def _along_heading(self, course: CourseState, tick: int, moving_m_s: complex) -> Guidance:
        body, asked_m_s, aside_m, closing_m_s = self._body, self._speeds_m_s[tick], 0.0, 0j
        if asked_m_s:  # A line that a push has taken it far from is given up.
            aside_m = course.aside_m + TICK_S * (moving_m_s / course.facing).imag
            aside_m = min(max(aside_m, -_LEASH_M * body.scale), _LEASH_M * body.scale)
            closing_m_s = -1j * course.facing * aside_m / (_CLOSING_S * body.time_scale)
        cornering_m_s = self._limits.cornering_m_s2 / (abs(course.turning_rad_s) + 1e-6)
        asked_m_s, done = min(asked_m_s, cornering_m_s), asked_m_s == 0
        way_rad = course.facing_rad + self._about_rad
        off_rad = self._headings_rad[tick] - course.facing_rad
        return Guidance(asked_m_s, way_rad, off_rad, closing_m_s, done, aside_m=aside_m)

    def _along_path(self, path: Path, course: CourseState, tick: int, at_m: complex) -> Guidance:
        body, asked_m_s = self._body, self._speeds_m_s[tick]
        point, done = path.nearest(course.point, at_m), asked_m_s == 0
        lead_m = _LEAD_S * body.time_scale * course.speed_m_s
        way_rad = path.ways_rad[path.beyond(point, _WAY_LEAD * lead_m)]
        facing_rad = path.ways_rad[path.beyond(point, _FACING_LEAD * lead_m)] + self._about_rad
        astray_m = (path.points_m[point] - at_m) * (not done)
        closing_m_s = plane.clamp(
            astray_m / (_PATH_CLOSING_S * body.time_scale), _FASTEST_CLOSING_M_S * body.speed_scale
        )
        within_m = (_DISPLACED_M if course.arrived else _ARRIVED_M) * body.scale
        arrived = path.left_m(point, at_m) < within_m
        done = done or arrived
        off_rad = math.remainder(facing_rad - course.facing_rad, math.tau) * (not done)
        asked_m_s = min(asked_m_s, path.fastest_m_s[path.beyond(point, lead_m / 2)]) * (not done)
        # It turns on the spot before it sets off another way.
        asked_m_s *= min(max(2 * (math.cos(off_rad) - _SETTING_OFF_COSINE), 0), 1)
        return Guidance(asked_m_s, way_rad, off_rad, closing_m_s, done, point, arrived=arrived)

    def _clamped_speeds(self, walk: Walk, rate_hz: float, ticks: int) -> Array:
        if walk.speed_m_s is None:
            return np.full(ticks, self.steering.own_m_s)
        gait, asked, scale = walk.gait, walk.speed_m_s, self._body.speed_scale
        least, most = gait.slowest_m_s * scale, gait.fastest_m_s * scale
        if asked.max() > _TOO_FAST * most:
            self.notices.append(
                f"This gait takes this character up to {most:.2f} m/s, so {asked.max():.2f} m/s "
                "was clamped to that; choose a faster gait."
            )
        slow = (asked > 0) & (asked < _TOO_SLOW * least)
        # Keys that ease to or from a stand have to pass through the low speeds.
        held = slow & ~_rising_from_zero(asked) & ~_rising_from_zero(asked[::-1])[::-1]
        if held.any():
            self.notices.append(
                f"This gait takes this character no slower than {least:.2f} m/s, so "
                f"{asked[held].min():.2f} m/s was raised to that; choose a slower gait."
            )
        return on_ticks(np.where(held, least, np.minimum(asked, most)), rate_hz, ticks)

    def _notice_corners(self, path: Path) -> None:
        if path.tightest_m_s < _TOO_TIGHT * (asked_m_s := max(self._speeds_m_s)):
            self.notices.append(
                f"The turn {path.tightest * path.spacing_m:.1f} m along the path is too tight for "
                f"{asked_m_s:.2f} m/s, so the character slows and may cut it; widen the turn."
            )

    def _notice_turns(self, turns_rad: Array) -> None:
        cornering = self._limits.cornering_m_s2 / (np.array(self._speeds_m_s[1:]) + 1e-9)
        most_rad_s = np.minimum(self._limits.turning_rad_s, cornering)
        over = np.flatnonzero(np.abs(np.diff(turns_rad)) * TICK_HZ > _TOO_SHARP * most_rad_s)
        if over.size:
            self.notices.append(
                f"The heading turns too fast at {over[0] * TICK_S:.1f} s, so the turn was clamped "
                f"to {math.degrees(most_rad_s[over[0]]):.0f}° a second; spread its keys out."
            )


def _rising_from_zero(values: Array) -> Array:
    """Whether each is reached from a 0 without a pause."""
    rising = np.diff(values, prepend=np.inf) > 0
    starts = np.maximum.accumulate(np.where(rising, 0, np.arange(len(values))))
    return rising & (values[starts] == 0)
