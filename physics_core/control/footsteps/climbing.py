"""One step of a climb, up or down. Treads fix where the feet go, so the pressure keeps the balance.

The capture point follows the path that the next few footholds leave it, found backward from the
last (Englsberger, Ott and Albu-Schäffer, 2015). The hips keep to a ramp over the treads.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...maths import plane, signals
from ...maths.rotations import Array
from ...maths.signals import smoothstep
from ...shot import TICK_S
from ..legs.dimensions import Physique
from ..legs.foothold_search import Foothold
from ..legs.sensing import LegSituation
from ..legs.targets import Rise, within_reach
from ..legs.tasks import LegTarget
from .climbing_styles import ALONG, CLIMB, DOWN_A_STEP, UP_A_STEP, Span, Style
from .pendulum import SteadyGait
from .planner import Footstep
from .stairs import Stairs, stairs_at
from .swing_foot import Landing, Swing

_SLOWING_PER_S = 0.22
_USUAL_ERROR_M = 0.05
_STEPS_AHEAD, _SHARES = 4, np.linspace(0, 1, 13)
_NARROWEST_M, _WIDEST_M, _COMMITTED, _FORWARD = 0.11, 0.38, 0.8, 0.8
_PRESSING_M, _SEEKING_M_S, _STRAIGHTEST_RAD, _LEVEL_M = 0.004, 0.5, -0.15, 0.03


class Tread(NamedTuple):
    """Where the middle of a sole is, or is to be, and how the step onto it goes."""

    sole_m: complex
    height_m: float
    style: Style = ALONG


class Climb(NamedTuple):
    stairs: Stairs
    side: int
    """That steps."""
    treads: tuple[Tread, ...]
    """That foot's, the other's, and the next few."""
    hips_m: float
    """Their height when it began."""
    elapsed_s: float = 0.0
    pace: float = 1.0
    shift_m: complex = 0j
    """Of the landing, to catch what the stance foot cannot."""
    error_m: complex = 0j
    lifted: tuple[complex, Array] | None = None
    """Where the sole left the ground, and its heights on the way."""

    @classmethod
    def begun(
        cls, body: Physique, now: LegSituation, stairs: Stairs, gait: SteadyGait, side: int
    ) -> Climb:
        """On both feet, the other of which has just landed."""
        soles_m = [now.feet[each].ahead_m(body.middle_m) for each in (side, 1 - side)]
        treads = [Tread(sole_m, stairs.height_m(sole_m)) for sole_m in soles_m]
        heading = (gait.velocity_m_s or stairs.way) / stairs.way
        width_m = (CLIMB.width_m + body.girth_m) * body.scale * (1 - 2 * side)
        for _ in range(_STEPS_AHEAD):
            ahead_m = stairs.next_step_m(treads[-1].sole_m, body.scale)
            aside_m = width_m + ahead_m * heading.imag / max(heading.real, abs(heading.imag))
            sole_m, width_m = treads[-1].sole_m + complex(ahead_m, aside_m) * stairs.way, -width_m
            rise_m = (stairs.height_m(sole_m) - treads[-1].height_m) / body.scale
            style = ALONG if abs(rise_m) < _LEVEL_M else UP_A_STEP if rise_m > 0 else DOWN_A_STEP
            treads.append(Tread(sole_m, stairs.height_m(sole_m), style))
        hips_m = float(now.dynamics.origins[body.model.thighs, 0, 2].mean())
        return cls(stairs, side, tuple(treads), hips_m)

    @property
    def style(self) -> Style:
        return self.treads[2].style

    @property
    def landing(self) -> Tread:
        return self.treads[2]._replace(sole_m=self.treads[2].sole_m + self.shift_m)

    @property
    def goes_up(self) -> bool:
        return self.style == UP_A_STEP

    def is_stepping_off(self, body: Physique, com_m: complex) -> bool:
        """Whether it is time to let go of a ledge."""
        is_over_it = self.stairs.is_ledge and self.stairs.is_behind(self.landing.sole_m)
        passed_m = plane.dot(com_m - self.treads[1].sole_m, self.stairs.way)
        return is_over_it and passed_m > CLIMB.letting_go_m * body.scale

    def upset_m(self, body: Physique) -> complex:
        """The error, less what every step has."""
        return self.error_m - plane.clamp(self.error_m, _USUAL_ERROR_M * body.scale)

    def footstep(self, body: Physique, now: LegSituation, facing: complex) -> Landing:
        """As the planner would have it."""
        sole_m, height_m, _ = self.landing
        times_s = self.lifts_in_s(body), self.lands_in_s(body)
        step = Footstep(
            self.side, sole_m, facing, *times_s, 0.0, self.treads[1].sole_m, now.com.at_m, 0.0
        )
        return Landing(step, Foothold(sole_m, height_m, 0j), facing)

    def lifts_in_s(self, body: Physique) -> float:
        return self.style.both_feet_s * body.time_scale - self.elapsed_s

    def lands_in_s(self, body: Physique) -> float:
        return self.lifts_in_s(body) + self.style.swing_s * body.time_scale

    def balanced(self, body: Physique, now: LegSituation, pushed_m: complex) -> tuple[Climb, Tread]:
        """With the landing moved if need be; and the centre of pressure, with its height."""
        rate, left_s = now.com.rate, max(self.lands_in_s(body), 0.0) / self.pace
        capture_m, planned = self._planned(body, rate)
        moving_m_s = complex(*now.dynamics.state.com_m_s.tolist()[:2])
        swung_m = (1 - CLIMB.spin) * (now.com.velocity_m_s - moving_m_s) / rate
        error_m = now.com.capture_m - swung_m + pushed_m - capture_m
        pressure_m = planned.sole_m + CLIMB.capture * error_m
        shift_m = self.shift_m
        if self._share(body) < _COMMITTED:
            local_m, way = error_m / self.stairs.way, self.stairs.way
            ahead_m = plane.clamp(local_m.real, CLIMB.ankles_ahead_m * body.scale)
            excess_m = error_m - way * (
                ahead_m + 1j * plane.clamp(local_m.imag, CLIMB.ankles_aside_m * body.scale)
            )
            shift_m = self._allowed_m(body, CLIMB.stepping * excess_m * math.exp(rate * left_s))
        return self._replace(shift_m=shift_m, error_m=error_m), planned._replace(sole_m=pressure_m)

    def aged(self, body: Physique) -> Climb:
        """A tick later. It hurries for a body ahead of the plan, and waits for one behind."""
        least = CLIMB.slowest if self.lifted else CLIMB.waiting
        most = CLIMB.fastest * (1 if self.lifted else 2)
        ahead_m = plane.dot(self.error_m, self.stairs.way) / body.scale
        wanted = min(max(1 + CLIMB.hurrying_per_m * ahead_m, least), most)
        pace = min(max(self.pace + 0.3 * (wanted - self.pace), least), most)
        return self._replace(elapsed_s=self.elapsed_s + pace * TICK_S, pace=pace)

    def _planned(self, body: Physique, rate: float) -> tuple[complex, Tread]:
        """The capture point and the centre of pressure that the footholds ask for now."""
        inward = 1 - 2 * self.side
        treads = [
            tread._replace(
                sole_m=tread.sole_m
                + complex(self.style.ahead_m, CLIMB.inward_m * inward * (-1) ** (i + 1))
                * body.scale
                * self.stairs.way
            )
            for i, tread in enumerate(self.treads)
        ]
        capture_m, pressure = treads[-1].sole_m, treads[1]
        for step in range(len(treads) - 1, 1, -1):
            before, stance, (_, _, style) = treads[step - 2 : step + 1]
            both_s, swing_s = style.both_feet_s * body.time_scale, style.swing_s * body.time_scale
            before = before._replace(
                sole_m=before.sole_m
                + (CLIMB.ball_m - self.style.ahead_m) * body.scale * self.stairs.way
            )
            left_s = both_s + swing_s
            if step == 2:
                left_s = max(left_s - self.elapsed_s, 0.0) / self.pace
                both_s, swing_s = both_s / self.pace, swing_s / self.pace
            capture_m = stance.sole_m + (capture_m - stance.sole_m) * math.exp(
                -rate * min(left_s, swing_s)
            )
            if (left_s := left_s - swing_s) > 0:  # The pressure passes steadily from foot to foot.
                lead_m, share = (stance.sole_m - before.sole_m) / both_s / rate, left_s / both_s
                at_m = stance.sole_m + share * (before.sole_m - stance.sole_m)
                capture_m = (
                    at_m + lead_m + (capture_m - stance.sole_m - lead_m) * math.exp(-rate * left_s)
                )
                pressure = Tread(
                    at_m, stance.height_m + share * (before.height_m - stance.height_m)
                )
            else:
                pressure = stance
        return capture_m, pressure

    def _allowed_m(self, body: Physique, shift_m: complex) -> complex:
        """As much of a shift as keeps the foot on its tread, and on its own side of the other."""
        (_, stance, planned, *_), way, leftward = self.treads, self.stairs.way, 1 - 2 * self.side
        sole_m = self.stairs.on_tread_m(planned.sole_m + shift_m, planned.sole_m)
        step_m = (sole_m - stance.sole_m) / way
        aside_m = min(
            max(leftward * step_m.imag / body.scale, _NARROWEST_M + body.girth_m), _WIDEST_M
        )
        return (
            stance.sole_m
            + complex(step_m.real, leftward * aside_m * body.scale) * way
            - planned.sole_m
        )

    def rise(self, body: Physique, now: LegSituation) -> Rise:
        """Steadily, to the height from which both legs reach when the foot lands."""
        lasts_s, (_, stance, landing, *_) = self.elapsed_s + self.lands_in_s(body), self.treads
        to_m = (
            min(stance.height_m, landing.height_m) + self.style.hips_m * body.scale - now.sagging_m
        )
        x, early = min(self.elapsed_s / lasts_s, 1.2), self.style.rising_early
        rising_m_s = (to_m - self.hips_m) / lasts_s * (1 + early * math.cos(math.pi * x))
        wanted_m = self.hips_m + (to_m - self.hips_m) * (
            x + early * math.sin(math.pi * x) / math.pi
        )
        hips_m = float(now.dynamics.origins[body.model.thighs, 0, 2].mean())
        further_m = wanted_m - hips_m
        rate = CLIMB.rising_per_s / body.time_scale
        spring = rate * (rate * further_m + 2 * (rising_m_s - now.dynamics.state.com_m_s.item(2)))
        return Rise(
            further_m, rising_m_s, min(max(spring, -body.gravity_m_s2 / 2), body.gravity_m_s2 / 2)
        )

    def lifting(self, body: Physique, swing: Swing) -> Climb:
        """With a way for the foot that passes over every edge."""
        style, landing, half_m = self.style, self.landing, body.ball_m - body.middle_m
        soles_m = swing.at_m + (landing.sole_m - swing.at_m) * _eased(_SHARES, style.travel)
        pitches_rad = self._pitches_rad(body, swing.pitch[0], _SHARES)
        to_m = landing.height_m + body.pad_m + abs(math.sin(pitches_rad[-1])) * half_m
        to_m -= _PRESSING_M * body.scale
        arch = np.sin(np.pi * _SHARES)
        heights_m = swing.from_m + (to_m - swing.from_m) * _eased(_SHARES, style.rising)
        heights_m += CLIMB.arch_m * body.scale * arch
        spare_m = CLIMB.clearance_m * body.scale * np.minimum(2 * arch, 1)
        for along_m in (-half_m - body.pad_m, half_m + body.toes_m):
            reach_m = along_m * np.cos(pitches_rad) + math.copysign(1, along_m) * spare_m
            under_m = self.stairs.heights_at_m(soles_m + reach_m * self.stairs.way)
            lever_m = math.copysign(half_m + body.toes_m / 2 * (along_m > 0), along_m)
            clear_m = under_m + body.pad_m - lever_m * np.sin(pitches_rad) + spare_m
            heights_m[1:-1] = np.maximum(heights_m, clear_m)[1:-1]
        heights_m[1:-1] = np.maximum(heights_m, signals.smooth(heights_m, 1.0))[1:-1]
        return self._replace(lifted=(swing.at_m, heights_m))

    def swung(
        self, body: Physique, now: LegSituation, swing: Swing, facing: complex
    ) -> tuple[Swing, LegTarget]:
        assert self.lifted is not None
        (from_m, heights_m), swing_s = self.lifted, self.style.swing_s * body.time_scale
        share = self._share(body)
        shares = share + np.array([-2, 0, 2]) * self.pace * TICK_S / swing_s
        soles_m = from_m + (self.landing.sole_m - from_m) * _eased(shares, self.style.travel)
        path_m = plane.raised(soles_m, 0.0)
        path_m[:, 2] = signals.through(_SHARES, heights_m, shares)
        path_m[:, 2] -= _SEEKING_M_S * np.clip(shares - 1, 0, 0.5) * swing_s
        pitch = _with_rates(self._pitches_rad(body, swing.pitch[0], shares)).tolist()
        # A bent knee points the foot further down than is asked, and its toes must still clear.
        drooping = max(math.sin(pitch[0]) - math.sin(now.feet[self.side].pitch_rad), 0)
        path_m[:, 2] += (
            CLIMB.droop * drooping * (body.foot_m + body.toes_m) / 2 * min(max(4 - 4 * share, 0), 1)
        )
        sole, knee = within_reach(
            body, now, self.side, _with_rates(path_m), share, _STRAIGHTEST_RAD
        )
        facing = swing.facing * (facing / swing.facing) ** min(3 * TICK_S / swing_s, 1)
        velocity_m_s = complex(*sole[1, :2].tolist())
        after = swing._replace(
            at_m=complex(soles_m[1]),
            velocity_m_s=velocity_m_s,
            facing=facing,
            share=min(share, 1.0),
            lifted_s=share * swing_s,
        )
        return after, LegTarget(facing, 0j, pitch, 0.0, sole, knee, CLIMB.heed)

    def _share(self, body: Physique) -> float:
        """Of the swing that is over."""
        return -self.lifts_in_s(body) / (self.style.swing_s * body.time_scale)

    def _pitches_rad(self, body: Physique, first_rad: float, shares: Array) -> Array:
        keys_rad = (
            first_rad,
            body.rocking * self.style.hanging_rad,
            body.rocking * self.style.landing_rad,
        )
        return signals.through(np.array([0, 0.3, 0.8]), np.array(keys_rad), shares)


def stairs_ahead(body: Physique, now: LegSituation, gait: SteadyGait, stance: int) -> Stairs | None:
    """The flight that a forward walk is on or coming to."""
    speed_m_s, foot = abs(gait.velocity_m_s), now.feet[stance]
    goes_forward = plane.dot(gait.velocity_m_s, gait.facing) > _FORWARD * speed_m_s
    if not (now.sight and goes_forward) or gait.flight_s:
        return None
    at_m = foot.ahead_m(body.middle_m)
    stairs = stairs_at(now.sight, body, at_m, gait.velocity_m_s / speed_m_s, foot.ground_m)
    other_m = now.feet[1 - stance].ahead_m(body.middle_m)
    return stairs if stairs and not stairs.is_behind(other_m) else None


def slowed_for(stairs: Stairs, body: Physique, gait: SteadyGait, at_m: complex) -> SteadyGait:
    """To a tread a step, by the time that it gets there."""
    step_s = (UP_A_STEP.both_feet_s + UP_A_STEP.swing_s) * body.time_scale
    most_m_s = stairs.going_m / step_s + _SLOWING_PER_S / body.time_scale * stairs.distance_m(at_m)
    return gait._replace(velocity_m_s=plane.clamp(gait.velocity_m_s, most_m_s))


def _eased(shares: Array, between: Span) -> Array:
    return smoothstep((shares - between[0]) / (between[1] - between[0]))


def _with_rates(samples: Array) -> Array:
    """A value and its two rates, from samples two ticks before it and after."""
    (before, now, after), step_s = samples, 2 * TICK_S
    return np.array([now, (after - before) / (2 * step_s), (after - 2 * now + before) / step_s**2])
