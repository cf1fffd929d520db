"""What each leg is to do on one tick of a pendulum gait."""

from __future__ import annotations

import cmath
import math

import numpy as np

from . import plane
from .cycle import Curves
from .dynamics import Dynamics
from .leg_tasks import Leg
from .pendulum import Step
from .physique import STANDING_KNEE_RAD
from .rotations import UP, Array
from .senses import Probe
from .shot import TICK_S
from .signals import ease
from .stride import Foot, Stride
from .walking import Walking

# Lengths are in leg lengths.
_DIPS = 1.0
_TOE_OUT_RAD = 0.08
_COMMITTED = 0.93
_FORGETTING = 0.45
"""The share of a step in which a swing forgets how it left the ground."""
_SEEKING = 0.4
"""How fast a late foot goes on down, per step."""
_SHUFFLE_LIFT, _UPSET_LIFT = 0.025, 0.04
_REACHING_KNEE_RAD = -0.08
_TRAILING_KNEE_RAD = -0.2
_HIGHEST_HEEL_RAD, _BENT_ANKLE_RAD = -1.15, 0.45
_DEEPEST_VAULT, _DIP_RATE, _RISING_RATE = 0.06, 18.0, 8.0
_SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3])
_FLAT = [0.0, 0.0, 0.0]


def standing_legs(feet: list[Foot]) -> list[Leg]:
    return [Leg(foot.facing, foot.slope, _FLAT, 1.0) for foot in feet]


def standing_rise_m(walking: Walking, dynamics: Dynamics) -> float:
    """How far the hips can rise before one knee is as straight as in a stand."""
    model, origins = dynamics.model, dynamics.origins[:, 0]
    lengths_m = (walking.body.leg_length_m(side, STANDING_KNEE_RAD) for side in range(2))
    legs_m = (origins[model.thighs] - origins[model.feet]).tolist()
    return min(
        math.sqrt(max(length_m**2 - x * x - y * y, 0)) - z
        for (x, y, z), length_m in zip(legs_m, lengths_m, strict=True)
    )


class Footwork:
    """Lasts one tick, and changes the stride."""

    def __init__(
        self,
        walking: Walking,
        stride: Stride,
        dynamics: Dynamics,
        feet: list[Foot],
        step: Step,
        curves: Curves,
        facing: complex,
    ) -> None:
        self._walking, self._body, self._stride = walking, walking.body, stride
        self._dynamics, self._feet, self._step, self._curves = dynamics, feet, step, curves
        self._facing = facing
        self._rocking = min(max(stride.vigour[0], 0.0), 1.15)
        self._share = (stride.phase - walking.cycle.lift_off) / (1 - walking.cycle.lift_off)
        """Of the swing."""

    def legs(self, ground: Probe | None) -> list[Leg]:
        stride = self._stride
        swinging = self._trailing() if self._share < 0 else self._swinging(ground)
        flying = stride.phase > 1 - self._walking.gait.flight * stride.moving[0] < 1
        standing = self._pushed_off() if flying else self._standing()
        return [standing, swinging] if stride.swing else [swinging, standing]

    def _standing(self) -> Leg:
        stride, foot, body = self._stride, self._feet[self._stride.stance], self._body
        pitch = self._scaled(self._curves.stance_pitch)
        if stride.phase > 0.4:
            # A foot rocks off the ground only if the body has passed over it.
            com_m = complex(*self._dynamics.state.com_m[:2])
            past_m = plane.dot(com_m - foot.ankle_m, foot.facing) * -math.copysign(1, pitch[0])
            share = min(max(past_m / (0.2 * body.leg_m), 0), 1)
            pitch = self._heel_up(stride.stance, [share * each for each in pitch])
        load = min(0.3 + max(stride.phase, 0) / (self._walking.cycle.lift_off + 1e-6), 1)
        return Leg(foot.facing, foot.slope, pitch, load)

    def _trailing(self) -> Leg:
        foot = self._feet[self._stride.swing]
        left = 1 - max(self._stride.phase, 0) / self._walking.cycle.lift_off
        pitch = self._heel_up(self._stride.swing, self._scaled(self._curves.swing_pitch))
        return Leg(foot.facing, foot.slope, pitch, max(left, 0.02))

    def _heel_up(self, side: int, pitch: list[float]) -> list[float]:
        """The heel rises further if the leg would be too short, or the ankle too bent."""
        body, foot, dynamics = self._body, self._feet[side], self._dynamics
        thigh = dynamics.model.thighs[side]
        (x, y, z), (x_s, y_s, z_s), _ = dynamics.origins[thigh].tolist()
        ball_x, ball_y, ball_z = ((a + b) / 2 for a, b in zip(*foot.pads_m[2:], strict=True))
        hip_m = complex(x - ball_x, y - ball_y) / foot.facing
        onward_m_s = plane.dot(
            complex(*(dynamics.state.com_m_s - foot.ground_m_s)[:2]), foot.facing
        )
        length_m = math.sqrt(
            max(body.leg_length_m(side, _TRAILING_KNEE_RAD) ** 2 - hip_m.imag**2, 1e-6)
        )
        slope_rad = math.atan(plane.dot(foot.slope, foot.facing))
        now, soon = (
            body.pitch_to_reach_rad(hip_m.real + onward_m_s * t, z - ball_z + z_s * t, length_m)
            - slope_rad
            for t in (0, 0.03)
        )
        if hip_m.real > 0 and soon < pitch[0]:
            rate = max((soon - now) / 0.03, -8.0)
            pitch = [max(min(now, pitch[0]), _HIGHEST_HEEL_RAD), min(rate, pitch[1]), 0.0]
        _, sine, cosine = dynamics.state.rotations[thigh + 1, 2].tolist()
        pitch[0] = min(pitch[0], math.atan2(sine, cosine) + _BENT_ANKLE_RAD - slope_rad)
        return pitch

    def hips_m(self, weakness_m: float) -> list[float]:
        """Their height, with two rates: it vaults over the stance leg and dips for the next."""
        stride, body, cycle, step = self._stride, self._body, self._walking.cycle, self._step
        foot, dynamics = self._feet[stride.stance], self._dynamics
        ankle_m = foot.ground_m + body.ankles_m[stride.stance]
        top_m = (
            ankle_m + body.leg_length_m(stride.stance, self._walking.straightest_rad) - weakness_m
        )
        turn = math.tau * min(stride.phase - cycle.lift_off / 2, 1)
        speed = math.tau * step.rate * (turn < math.tau)
        dipping = (
            (1 + math.cos(turn)) / 2,
            -speed * math.sin(turn) / 2,
            -(speed**2) * math.cos(turn) / 2,
        )
        if stride.landed:
            was_m = stride.hips_m or float(dynamics.origins[dynamics.model.thighs, 0, 2].mean())
            stride.dipped_m = min(max(top_m - was_m, 0), _DEEPEST_VAULT * body.leg_m)
            stride.sunk_m = top_m - was_m - stride.dipped_m * dipping[0], 0.0, 0.0
            stride.dip_m = stride.dipped_m, 0.0, 0.0
        if stride.left_at is not None:
            hip_m = complex(
                *(dynamics.origins[dynamics.model.thighs[stride.swing], 0] - dynamics.state.com_m)[
                    :2
                ]
            )
            hip_m += step.com_m - step.handing_m
            longest_m = body.leg_length_m(stride.swing, self._curves_end + 0.05)
            low_m = (
                stride.landing_height_m
                - self._sought_m()
                + body.ankles_m[stride.swing]
                + self._rocking * self._walking.rocked_m
            )
            low_m += math.sqrt(
                max(longest_m**2 - abs(stride.landing_m - hip_m) ** 2, 0.45 * longest_m**2)
            )
            dip_m = max(top_m - low_m + weakness_m, 0) / math.cos(math.pi * cycle.lift_off / 2) ** 2
            stride.dip_m = ease(
                stride.dip_m,
                min(_DIPS * dip_m, 0.45 * body.leg_m),
                _DIP_RATE / body.time_scale,
                TICK_S,
            )
        stride.sunk_m = ease(stride.sunk_m, 0.0, _RISING_RATE / body.time_scale, TICK_S)
        dip_m, dip_m_s, _ = stride.dip_m if turn > math.pi else (stride.dipped_m, 0.0, 0.0)
        hips_m = [-dip_m * a - b for a, b in zip(dipping, stride.sunk_m, strict=True)]
        hips_m[0] += top_m
        hips_m[1] += foot.ground_m_s[2] - dip_m_s * dipping[0]
        stride.hips_m = hips_m[0]
        return hips_m

    @property
    def _curves_end(self):
        return self._walking.gait.states[-1].stance_knee_rad

    def _pushed_off(self) -> Leg:
        """The stance leg in flight, whose heel rises behind."""
        side, state = self._stride.stance, self._dynamics.state
        sole = self._sole(side)
        sole[1] += 0.3 * (0.55 * state.com_m_s + 1.2 * self._body.speed_scale * UP - sole[1])
        sole[2] = 0
        pitch = self._scaled(self._curves.stance_pitch)
        return Leg(self._feet[side].facing, 0j, pitch, 0.0, sole)

    def _swinging(self, ground: Probe | None) -> Leg:
        stride, body, curves = self._stride, self._body, self._curves
        foot = self._feet[stride.swing]
        facing = self._facing * cmath.rect(1, -_TOE_OUT_RAD * stride.outward)
        if (
            stride.left_at is None
            or not _COMMITTED < stride.phase < 1.08
            or stride.upset_m > 0.1 * body.leg_m
        ):
            self._aim(facing, ground)
        reach, lift = curves.reach, curves.lift_m
        bell = _bell(self._share, self._step.rate / (1 - self._walking.cycle.lift_off))
        extra_m = _SHUFFLE_LIFT * max(1 - self._rocking, 0) * body.leg_m
        extra_m += _UPSET_LIFT * min(stride.upset_m / 0.3, body.leg_m)
        lift = [
            a + self._rocking * b + extra_m * c
            for a, b, c in zip(lift, curves.rock_m, bell, strict=True)
        ]
        if stride.left_at is None:
            stride.left_at, stride.left_phase = self._sole(stride.swing)[:2], stride.phase
            stride.left_ground_m = max(
                foot.ground_m, self._feet[stride.stance].ground_m - 0.5 * body.leg_m
            )
            stride.left_facing, stride.clearing, stride.dodge = (
                foot.facing,
                (0.0, 0.0, 0.0),
                (0.0, 0.0, 0.0),
            )
            stride.left_at[0, 2] -= stride.left_ground_m + lift[0] + self._walking.tasks.radius_m
            stride.left_at[1, 2] -= lift[1]
        (x, y, above_m), leaving_m_s = stride.left_at.tolist()
        from_m, to_m = complex(x, y), stride.landing_m + self._walking.pendulum.middle_m * facing
        climb_m = stride.landing_height_m - stride.left_ground_m
        sole = np.outer(reach, ((to_m - from_m).real, (to_m - from_m).imag, climb_m))
        sole[0] += x, y, stride.left_ground_m + self._walking.tasks.radius_m - self._sought_m()
        sole[:, 2] += lift
        if stride.phase > 1:
            sole[1, 2] -= _SEEKING * body.leg_m * self._step.rate
        sole += self._forgetting(above_m, leaving_m_s)
        self._avoid(sole, from_m, to_m, ground)
        self._within_reach(sole)
        share = min(max(reach[0], 0), 1)
        facing = stride.left_facing * (facing / stride.left_facing) ** share
        pitch = self._scaled(curves.swing_pitch)
        # A foot that is feeling for the ground points down at it.
        pitch[0] -= min(4 * max(stride.phase - 1.05, 0), 1) * (pitch[0] + 0.2)
        return Leg(facing, share * stride.landing_slope, pitch, 0.0, sole)

    def _aim(self, facing: complex, ground: Probe | None) -> None:
        stride, body, stance = self._stride, self._body, self._feet[self._stride.stance]
        landing_m = self._step.landing_m
        # It lands beside, before or behind the other foot, but not on it.
        local_m = (landing_m - stance.ankle_m) / self._facing
        long_m = body.ball_m + body.toes_m - body.heel_m
        room_m = body.narrowest_m * math.sqrt(max(1 - (local_m.real / long_m) ** 4, 0))
        if abs(local_m.imag) < room_m:
            landing_m += 1j * self._facing * (-stride.outward * room_m - local_m.imag)
        height_m = stance.ground_m + plane.dot(stance.slope, landing_m - stance.ankle_m)
        slope = stance.slope
        if ground is not None and not self._walking.blind:
            landing_m, height_m, slope = _foothold(ground, landing_m, facing, height_m, slope, body)
        stride.landing_m, stride.landing_height_m, stride.landing_slope = landing_m, height_m, slope

    def _avoid(self, sole: Array, from_m: complex, to_m: complex, ground: Probe | None) -> None:
        """Bends the path around the stance leg, and over whatever ground is ahead."""
        stride, body, step = self._stride, self._body, self._step
        outward = -1j * self._facing * stride.outward
        soon = sole[0] + 0.09 * body.time_scale * sole[1]
        other_m = self._feet[stride.stance].ankle_m + self._walking.pendulum.middle_m * self._facing
        local_m = (complex(*soon[:2]) - other_m) / outward
        long_m = 1.3 * (body.ball_m + body.toes_m - body.heel_m)
        room_m = body.narrowest_m * math.sqrt(max(1 - (local_m.imag / long_m) ** 4, 0))
        wanted_m = min(max(room_m - local_m.real, 0), room_m) * (self._share < 0.7)
        rate = 13 * step.rate
        stride.dodge = ease(stride.dodge, wanted_m, min(rate, 35), TICK_S)
        sole += np.outer(stride.dodge, (outward.real, outward.imag, 0))
        if ground is None or self._walking.blind:
            return
        way = (to_m - from_m) / (abs(to_m - from_m) + 1e-9)
        here_m = complex(*sole[0, :2])
        far_m = min(abs(to_m - here_m), 0.6 * body.leg_m) + 0.4 * long_m
        points = here_m + way * np.linspace(-0.3 * long_m, far_m, 5)
        top_m = max(stride.left_ground_m, stride.landing_height_m) + 0.4 * body.leg_m
        found = ground(np.stack([points.real, points.imag, np.full(5, top_m)], 1), 2 * body.leg_m)
        line_m = stride.left_ground_m + self._curves.reach[0] * (
            stride.landing_height_m - stride.left_ground_m
        )
        rises_m = (
            found.heights_m
            - line_m
            - plane.dot(stride.landing_slope, way) * np.linspace(-0.3 * long_m, far_m, 5)
        )
        wanted_m = 1.2 * max(float(rises_m.max()), 0) * (self._share < 0.85)
        stride.clearing = ease(stride.clearing, wanted_m, min(rate, 35), TICK_S)
        sole[:, 2] += stride.clearing

    def _forgetting(self, above_m: float, leaving_m_s: list[float]) -> Array:
        """A cubic from how the sole left the ground to nothing."""
        x = (self._stride.phase - self._stride.left_phase) / _FORGETTING
        if x >= 1:
            return np.zeros((3, 3))
        rate = self._step.rate / _FORGETTING
        held = (1 + x * x * (2 * x - 3), 6 * x * (x - 1) * rate, (12 * x - 6) * rate**2)
        flung = (x * (1 - x) ** 2 / rate, (1 - x) * (1 - 3 * x), (6 * x - 4) * rate)
        return np.outer(held, above_m * UP) + np.outer(flung, leaving_m_s)

    def _within_reach(self, sole: Array) -> None:
        model, side, origins = self._dynamics.model, self._stride.swing, self._dynamics.origins
        hip = origins[model.thighs[side]]
        leg_m = sole[0] - self._sole(side)[0] + origins[model.feet[side], 0] - hip[0]
        length_m, longest_m = math.hypot(*leg_m), self._body.leg_length_m(side, _REACHING_KNEE_RAD)
        if length_m <= longest_m:
            return
        way = leg_m / length_m
        # Near the landing it gives up its length of step sooner than its time.
        level = max(math.hypot(*way[:2]), 1e-6)
        back = way * (
            1,
            1,
            min(max(1 - (self._share - 0.6) / 0.25, 0.0), 1.0) + 0.3 * (level < 0.25) + 0.05,
        )
        back /= max(back @ way, 0.3 * math.hypot(*back))
        sole[0] -= (length_m - longest_m) * back
        sole[1] -= max((sole[1] - hip[1]) @ way, 0) * back
        sole[2] -= max(sole[2] @ way, 0) * way

    def _sole(self, side: int) -> Array:
        return 0.25 * self._dynamics.balls[self._dynamics.model.pads[side]].sum(axis=0)

    def _sought_m(self) -> float:
        return (0.004 + _SEEKING * max(self._stride.phase - 1, 0)) * self._body.leg_m

    def _scaled(self, curve: list[float]) -> list[float]:
        return [self._rocking * each for each in curve]


def _bell(x: float, rate: float) -> tuple[float, float, float]:
    if x >= 1:
        return 0.0, 0.0, 0.0
    angle, rate = math.tau * x, math.tau * rate
    return (1 - math.cos(angle)) / 2, rate * math.sin(angle) / 2, rate**2 * math.cos(angle) / 2


def _foothold(
    ground: Probe, ankle_m: complex, facing: complex, height_m: float, slope: complex, body
) -> tuple[complex, float, complex]:
    """The nearest place, a little before or beyond this one, where the whole sole is on one tread."""
    spacing_m = (body.ball_m + body.toes_m - body.heel_m) / 4
    along_m = body.heel_m + spacing_m * np.arange(-4, 9)
    points = ankle_m + facing * along_m
    top_m = height_m + 0.45 * body.leg_m
    found = ground(np.stack([points.real, points.imag, np.full(13, top_m)], 1), 1.1 * body.leg_m)
    heights_m = np.maximum(found.heights_m, top_m - 2 * body.leg_m)
    windows = np.lib.stride_tricks.sliding_window_view(heights_m, 7)[3 + _SHIFTS]
    uneven_m = np.abs(np.diff(windows, 2)).max(axis=1)
    best = int(
        (np.minimum(uneven_m, 0.05 * body.leg_m) + 0.004 * body.leg_m * np.abs(_SHIFTS)).argmin()
    )
    highest = 4 + _SHIFTS[best] + int(windows[best, 1:5].argmax())
    if not np.isfinite(found.heights_m[highest]):
        return ankle_m, height_m, slope
    x, y, z = found.normals[highest].tolist()
    slope, ankle_m = (
        -complex(x, y) / z if z > 0.7 else 0j,
        ankle_m + facing * spacing_m * _SHIFTS[best],
    )
    middle_m = ankle_m + facing * (body.heel_m + body.ball_m) / 2
    return ankle_m, heights_m[highest] + plane.dot(slope, middle_m - points[highest]), slope
