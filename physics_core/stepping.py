"""Keeps the capture point over the feet: by the ankles, by moving the clip's steps, by new steps.

Each foot follows the clip at an offset, which only changes while the foot swings. The clip's
clock may also run fast or slow, to land a step earlier or later.
"""

from __future__ import annotations

import copy
import math
from typing import NamedTuple, Self

from . import plane
from .footfalls import Footfalls
from .footholds import StanceLeg
from .plane import clamp
from .shot import TICK_HZ, TICK_S

T = dict(k=2.5, ankle=0.03, transfer=0.04, reach=0.44, home=0.03, fast=0.27, freeze=0.05, lift=0.07, hurry=0.25, pacecost=0.25, margin=0.04, cross=0.1, over=1.0, twist=1.2, hipw=0.06, speed=3.5, dodge=6.0, push=90.0, pacerate=0.2, slift=0.15, lag=0.04, far=5.0)


class Feeling(NamedTuple):
    """The body as the stepper needs it. Errors are against the reference at the clock."""

    capture_error_m: complex
    com_error_m: complex
    com_error_m_s: complex
    sole_errors_m: list[complex]
    touching: list[bool]
    helped: float
    """The assist at hand, in body weights."""
    support_m: list[complex]
    """Convex outline of what bears on the floor."""


class Foot(NamedTuple):
    """How a foot departs from the clip."""

    swinging: bool = False
    offset_m: complex = 0j
    offset_m_s: complex = 0j
    offset_m_s2: complex = 0j
    landing_m: complex = 0j
    """The offset it is to land with."""
    lift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Added height [m], with its velocity and acceleration."""


class NewStep(NamedTuple):
    """A step that the clip does not have."""

    side: int
    duration_s: float
    elapsed_s: float = 0.0


class Stepper:
    def __init__(self, falls: Footfalls, back_to_path: bool) -> None:
        self.clock = 0.0
        self.pace = 1.0
        self.feet = [Foot(), Foot()]
        self.landings_s: tuple[float, ...] = ()
        self.shaken = False
        """Set once a hit has been felt."""
        self.twist = (0.0, 0.0, 0.0)
        """The pelvis's added heading [rad] and its rates: hips turn into a crossover."""
        self.aim_m = 0j
        """An addition to every landing, for the search to steer by."""
        self._falls = falls
        self._back_to_path = back_to_path
        self._step: NewStep | None = None
        self._last_side = -1
        self._stood_s = 0.0
        self._behind_s = 0.0
        self._wanted_pace = 1.0

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.feet = list(self.feet)
        return twin

    @property
    def tick(self) -> int:
        return min(int(self.clock), self._falls.last)

    def plan(self, time_s: float, feeling: Feeling) -> complex:
        """Updates the feet. Returns the centre of pressure to aim for, less the reference's."""
        falls, tick = self._falls, self.tick
        self._behind_s = time_s - self.clock * TICK_S
        self._wanted_pace = 1 + min(max(0.5 * self._behind_s, -0.1), 0.1)
        self._settle_feet(time_s, feeling)
        if self._step is None and not any(foot.swinging for foot in self.feet):
            self._stood_s += TICK_S
            standing = min(falls.lift[0][tick], falls.lift[1][tick]) - tick > T["hurry"] * TICK_HZ
            goal = self._stand(feeling) if standing and falls.on_feet[tick] else None
        else:
            self._stood_s, goal = 0.0, None
        if self._step is not None:
            goal = self._take_new_step(self._step, feeling)
        elif goal is None:
            goal = self._follow_clip_steps(feeling)
        if self.shaken or self.landings_s:
            self._turn_hips()
        base, aim = goal
        return base + T["k"] * (feeling.capture_error_m - aim)

    def unsteadiness_m(self, feeling: Feeling) -> float:
        return abs(feeling.capture_error_m - self._base_m()) if self.shaken else 0.0

    def advance(self, time_s: float) -> None:
        falls, tick = self._falls, self.tick
        left_s = max(falls.last * TICK_S - time_s, TICK_S)
        wanted = min(self._wanted_pace, 1.6 * (falls.last - self.clock) * TICK_S / left_s + 1e-9)
        if abs(wanted - 1) + abs(self.pace - 1) > 1e-6:
            self.pace += T["pacerate"] * (wanted - self.pace)
        self.clock += self.pace
        if self._step is not None:  # the clip waits with its own next step
            self.clock = min(self.clock, min(falls.lift[0][tick], falls.lift[1][tick]) - 0.01)

    def _turn_hips(self) -> None:
        falls, tick = self._falls, self.tick
        ticks = [min(falls.land[side][tick], falls.last) if foot.swinging and self._step is None else tick for side, foot in enumerate(self.feet)]
        left, right = (falls.sole[side][max(ticks)] for side in range(2))
        in_clip = (right - left) / falls.right[tick] / falls.size
        apart = in_clip + (self.feet[1].landing_m - self.feet[0].landing_m) / falls.right[tick] / falls.size
        crossed = max(min(in_clip.real, 0.1) - apart.real, 0)
        wanted = min(T["twist"] * crossed, 0.7) * math.tanh(apart.imag / 0.15)
        angle, velocity, _ = self.twist
        acceleration = 12 * (12 * (wanted - angle) - 2 * velocity)
        velocity += acceleration * TICK_S
        self.twist = angle + velocity * TICK_S, velocity, acceleration

    def _settle_feet(self, time_s: float, feeling: Feeling) -> None:
        step = self._step
        if step is not None and step.elapsed_s >= step.duration_s:
            if feeling.touching[step.side] or step.elapsed_s > step.duration_s + 0.1:
                self.landings_s += (time_s,)
                self._step, self._last_side, step = None, step.side, None
        for side, foot in enumerate(self.feet):
            swinging = not self._falls.planted[side][self.tick]
            if swinging or (step is not None and step.side == side):
                if not foot.swinging:
                    self.feet[side] = foot._replace(swinging=True, landing_m=foot.offset_m)
                continue
            moved_m = abs(foot.offset_m - self.feet[1 - side].offset_m)
            if foot.swinging and self.shaken and moved_m > 0.1 * self._falls.size:
                if self.landings_s[-1:] != (time_s,):
                    self.landings_s += (time_s,)
            offset = feeling.sole_errors_m[side] if feeling.touching[side] else foot.offset_m
            self.feet[side] = Foot(False, offset, landing_m=offset)

    def _base_m(self) -> complex:
        """The offset of the support: each foot's, by how much it has still to carry."""
        falls, tick = self._falls, self.tick
        total, weights = 0j, 0.0
        for side, foot in enumerate(self.feet):
            left_s = (falls.lift[side][tick] - tick) * TICK_S
            if left_s > 0:
                staying = 1 - math.exp(-2 * left_s)
                weight = staying * (1 - staying**2 + staying**2 * falls.share[side][tick] + 0.02)
                total, weights = total + weight * foot.offset_m, weights + weight
        if weights == 0:
            return self.feet[int(falls.land[1][tick] < falls.land[0][tick])].landing_m
        return total / weights

    def _homeward_m(self, base_m: complex, stride_m: float) -> complex:
        if self.shaken and not self._back_to_path:
            return 0j
        return clamp(-base_m, stride_m * self._falls.size)

    def _stance_leg(self, side: int, tick: int) -> StanceLeg:
        """The other leg, as it will be on this tick."""
        falls = self._falls
        sole = falls.sole[1 - side][tick] + self.feet[1 - side].landing_m
        return StanceLeg(sole, falls.right[tick] * (2 * side - 1), falls.size)

    # The clip's own steps

    def _follow_clip_steps(self, feeling: Feeling) -> tuple[complex, complex]:
        falls, tick = self._falls, self.tick
        base = aim = self._base_m()
        first, second = sorted(range(2), key=lambda side: falls.land[side][tick])
        lands = [falls.land[side][tick] for side in (first, second)]
        if lands[0] - tick < TICK_HZ and falls.on_feet[tick]:
            landing, towards = self._place_clip_step(first, base, feeling)
            aim += towards
            together = lands[1] - lands[0] < 0.1 * TICK_HZ
            for side in (first, second) if together else (first,):
                if self.feet[side].swinging and lands[0] - tick > T["freeze"] * TICK_HZ:
                    self.feet[side] = self.feet[side]._replace(landing_m=landing)
            if self.feet[second].swinging and not together:
                later = landing if falls.lift[first][tick] < lands[1] else base
                self.feet[second] = self.feet[second]._replace(landing_m=later)
        for side, foot in enumerate(self.feet):
            if foot.swinging and not (falls.on_feet[tick] and lands[0] - tick < TICK_HZ):
                self.feet[side] = foot = foot._replace(landing_m=feeling.com_error_m)
            if foot.swinging:
                lift, land = falls.lift[side][tick], falls.land[side][tick]
                if land > falls.last:  # the clip ends in mid-swing
                    land = max(land, lift + round(0.4 * TICK_HZ))
                pace = max(self._wanted_pace, self.pace)
                swing_s, left_s = (land - lift) * TICK_S / pace, (land - self.clock) * TICK_S / pace
                height = min(T["slift"] * abs(foot.landing_m - self.feet[1 - side].offset_m), 0.04)
                self._swing(side, swing_s - left_s, swing_s, height, pace)
        return base, aim

    def _place_clip_step(self, side: int, base: complex, feeling: Feeling) -> tuple[complex, complex]:
        """The offset to land with, and the capture-point error that would make for home."""
        falls, tick, foot = self._falls, self.tick, self.feet[side]
        land = min(falls.land[side][tick], falls.last)
        loaded = min(land + round(T["transfer"] * TICK_HZ), falls.last)
        growth = math.exp(falls.growth[loaded] - falls.growth[tick])
        trust = min(T["far"] / growth, 1.0) ** 2
        homeward = self._homeward_m(base, 0.12 if self.shaken else T["home"])
        error = feeling.capture_error_m - base
        ankle = clamp((error * growth - homeward) / max(growth - 1, 1e-3), (T["ankle"] + 0.1 * feeling.helped) * falls.size)

        stance = self._stance_leg(side, land)
        in_clip = falls.sole[side][land]
        own = stance._replace(sole_m=falls.sole[1 - side][land])
        allowance = abs(own.clearing_m(in_clip))
        reach = max(T["reach"] * falls.size, abs(in_clip - falls.com[land]) + 0.08 * falls.size)
        walking = falls.planted[1 - side][tick] and falls.lift[1 - side][tick] >= land
        here = falls.sole[side][tick] + foot.offset_m
        left_s = (land - self.clock) * TICK_S
        paces = [self._wanted_pace]
        may_hurry = self.shaken or abs(self._behind_s) < T["lag"]
        if walking and may_hurry and abs(error) > 0.06 * falls.size and left_s > 0.03:
            paces += [0.8, 1.2, 1.4, 1.6, 1.8]
        pivot = (growth * falls.capture[tick] - falls.capture[loaded]) / max(growth - 1, 1e-3)

        options = []
        for pace in paces:
            grown = growth ** (1 / pace) if walking else growth
            wanted = base + ankle + (error - ankle) * grown
            wanted += (falls.capture[tick] - pivot) * (grown - growth)
            wanted = base + T["over"] * (wanted - base) + self.aim_m
            com = falls.com[land] + feeling.com_error_m + feeling.com_error_m_s * left_s / pace
            com += (feeling.com_error_m_s / falls.rate[tick] - ankle) * (grown - 1) ** 2 / (2 * grown)
            com += T["hipw"] * falls.size * stance.outward
            landing = com + clamp(in_clip + wanted - com, reach)
            if walking:
                clear = stance.foothold_m(landing, com, reach, in_clip + foot.landing_m - stance.sole_m) - landing
                landing += clear - clamp(clear, allowance)
            speed = abs(landing - here) * pace / (left_s + 0.04)
            cost = 3 * abs(in_clip + wanted - landing) + abs(wanted - base)
            cost += falls.size * T["pacecost"] * abs(pace - paces[0]) + 0.5 * max(speed - T["speed"], 0)
            options.append((cost, pace, landing - in_clip))
        _, self._wanted_pace, offset = min(options, key=lambda option: option[0])
        nearby = feeling.com_error_m + clamp(offset - feeling.com_error_m, 0.6 * falls.size)
        return base + trust * (nearby - base), homeward / growth

    # New steps

    def _stand(self, feeling: Feeling) -> tuple[complex, complex] | None:
        """Starts a new step if one is needed, or shifts the weight to prepare for one."""
        falls, tick = self._falls, self.tick
        base = self._base_m()
        needed = falls.pressure[tick] + feeling.capture_error_m
        outside = abs(needed - plane.nearest_in_hull(needed, feeling.support_m or [needed]))
        if outside > 0.01 * falls.size and abs(feeling.capture_error_m - base) > 0.07 * falls.size:
            if self._stood_s > (0.02 if self.shaken or self.landings_s else 0.2):
                steps = (NewStep(side, s) for side in range(2) for s in (T["fast"], T["fast"] + 0.08))
                self._step = min(steps, key=lambda step: self._price(step, feeling))
            return None

        offsets = [foot.offset_m for foot in self.feet]
        free_s = (min(falls.lift[0][tick], falls.lift[1][tick], falls.last + 40) - tick) * TICK_S
        astray = self.shaken and self._back_to_path and abs(base) > 0.08 * falls.size
        awkward = abs(offsets[0] - offsets[1]) > 0.09 * falls.size
        if not (awkward or astray) or free_s < 1.0 or not (self.shaken or self.landings_s):
            return None
        capture = falls.capture[tick] + feeling.capture_error_m
        if astray:
            side = int(abs(offsets[1]) > abs(offsets[0]))
        else:
            soles = [falls.sole[side][tick] + offsets[side] for side in range(2)]
            side = int(abs(soles[1] - capture) > abs(soles[0] - capture))
        step = NewStep(side, 0.42)
        landing, _, urgency, _ = self._place_new_step(step, feeling)
        closer = abs(landing - falls.sole[side][tick] - offsets[1 - side]) < 0.4 * abs(offsets[0] - offsets[1])
        if (urgency == 0 or closer) and self._stood_s > 0.1:
            self._step = step
            return None
        over = self._stance_leg(side, tick).sole_m - falls.capture[tick]
        return feeling.capture_error_m, feeling.capture_error_m + 0.6 * (over - feeling.capture_error_m)

    def _price(self, step: NewStep, feeling: Feeling) -> float:
        falls, side = self._falls, step.side
        landing, miss, _, _ = self._place_new_step(step, feeling)
        travel = abs(landing - falls.sole[side][self.tick] - self.feet[side].offset_m)
        crossing = self._stance_leg(side, self.tick).across_m(landing) > 0
        habits = T["cross"] * crossing + 0.15 * (side == self._last_side and self._stood_s < 0.3)
        return 3 * miss + 0.5 * travel + falls.size * habits + max(travel / step.duration_s - 2.8, 0)

    def _place_new_step(self, step: NewStep, feeling: Feeling) -> tuple[complex, float, float, complex]:
        """The foothold, how far that is short, the urgency from 0 to 1, and the pressure point."""
        falls, tick, side = self._falls, self.tick, step.side
        stance, size, rate = self._stance_leg(side, tick), falls.size, falls.rate[tick]
        left_s = max(step.duration_s - step.elapsed_s, 0)
        growth = math.exp(rate * (left_s + T["transfer"]))
        capture = falls.capture[tick] + feeling.capture_error_m
        base = self.feet[1 - side].offset_m
        natural = falls.sole[side][tick] + base + self._homeward_m(base, 0.3)
        calm = (stance.sole_m + natural) / 2
        pressure = (capture * growth - calm) / (growth - 1)
        pressure = stance.sole_m + clamp(pressure - stance.sole_m, (T["ankle"] + 0.01) * size)
        arrives = pressure + (capture - pressure) * growth
        beyond = abs(arrives - plane.nearest_on_segment(arrives, stance.sole_m, natural))
        urgency = min(max(beyond / (0.08 * size) - 0.3, 0.0), 1.0)
        catching = arrives + T["margin"] * size * stance.outward + self.aim_m
        wanted = natural + urgency * (catching - natural)

        com = falls.com[tick] + feeling.com_error_m
        com += (capture - com) * math.sinh(rate * left_s)
        com += (falls.com[tick] + feeling.com_error_m - pressure) * (math.cosh(rate * left_s) - 1)
        lean = falls.sole[side][tick] + self.feet[side].landing_m - stance.sole_m + 0.02j * falls.right[tick]
        com += T["hipw"] * size * stance.outward
        landing = stance.foothold_m(wanted, com, T["reach"] * size, lean) if urgency else wanted
        return landing, abs(wanted - landing), urgency, calm + (1 - 1 / growth) * (stance.sole_m - calm)

    def _take_new_step(self, step: NewStep, feeling: Feeling) -> tuple[complex, complex]:
        falls, tick, side = self._falls, self.tick, step.side
        landing, _, _, aim = self._place_new_step(step, feeling)
        foot = self.feet[side]._replace(swinging=True)
        if step.duration_s - step.elapsed_s > T["freeze"]:
            foot = foot._replace(landing_m=landing - falls.sole[side][tick])
        self.feet[side] = foot
        self._swing(side, step.elapsed_s, step.duration_s, T["lift"] * falls.size, 0.0)
        self._step = step._replace(elapsed_s=step.elapsed_s + TICK_S)
        free_s = (min(falls.lift[0][tick], falls.lift[1][tick]) - tick) * TICK_S
        self._wanted_pace = min(self._wanted_pace, free_s / (step.duration_s - step.elapsed_s + 0.25))
        return self._stance_leg(side, tick).sole_m - falls.pressure[tick], aim - falls.capture[tick]

    def _swing(self, side: int, elapsed_s: float, duration_s: float, height_m: float, pace: float) -> None:
        """Moves a foot's offset a tick along the cubic to its landing, around the other leg."""
        falls, tick, foot = self._falls, self.tick, self.feet[side]
        left_s = max(duration_s - elapsed_s, 0.04)
        to_go, velocity = foot.landing_m - foot.offset_m, foot.offset_m_s
        push = (6 * to_go / left_s - 4 * velocity) / left_s
        other = self.feet[1 - side]
        apart = abs(foot.landing_m - other.offset_m) + abs(foot.offset_m - other.offset_m)
        if apart > 0.04 * falls.size and not other.swinging:
            dodge = 0j
            for s in (0.25, 0.5, 0.75):
                then = min(tick + round(s * left_s * pace * TICK_HZ), falls.last)
                in_clip, stance = falls.sole[side][then], self._stance_leg(side, then)
                offset = foot.offset_m + to_go * s * s * (3 - 2 * s) + velocity * left_s * s * (1 - s) ** 2
                clear = stance.clearing_m(in_clip + offset)
                own = stance._replace(sole_m=falls.sole[1 - side][then]).clearing_m(in_clip)
                dodge = max(dodge, (clear - clamp(clear, abs(own))) / (s * (1 - s)), key=abs)
            push += T["dodge"] * dodge / max(left_s, 0.12) ** 2
        push = clamp(push, T["push"] * min(elapsed_s / 0.05, 1.0))
        velocity += push * TICK_S
        rate = math.pi / duration_s
        angle = min(elapsed_s * rate, math.pi)
        rise = height_m * math.sin(angle)
        lift = rise, height_m * rate * math.cos(angle), -rise * rate * rate
        self.feet[side] = Foot(True, foot.offset_m + velocity * TICK_S, velocity, push, foot.landing_m, lift)
