"""Tries characters on the set, with no assist: stairs, walls, edges, drops, trips and get-ups.

    .venv/bin/python -m benchmarks.sets TRIAL FILE... [--controller simbicon] [--strips DIR]

A FILE has a rig and its clip, or is a saved shot. Lengths are scaled to each character. The result
is a line for each take, and the count of those that pass.
"""

import argparse
import cmath
import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.hits import read_shot
from benchmarks.strips import Strip, axes_m, draw
from poise.physics_core.capture.cycle_extension import continued
from poise.physics_core.capture.cycles import period_samples, repeated
from poise.physics_core.control.common.blows import facing_of
from poise.physics_core.dynamics.rigid_body import Model
from poise.physics_core.maths.plane import flat
from poise.physics_core.maths.rotations import Array
from poise.physics_core.reference.trajectory import prepare_reference
from poise.physics_core.scenery import Furniture, Scenery
from poise.physics_core.shot import TICK_HZ, Push, Shot, Take, ticks_for
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip

TREADS, FLIGHTS_M = 6, ((0.16, 0.3, 1.5), (0.18, 0.28, 1.85))
"""Each flight's rise and going, and the distance to it."""
WALL_M, SHOVE_M_S, SHOVE_S, KNOCK_M_S, AT_S = 0.9, 1.5, 0.2, 3.6, 1.0
DROPS_M, OBSTACLES_M, EDGES_M, NEAR_M = (0.4, 0.8, 1.2), (0.1, 0.16), (0.4, 0.6), 0.03


class Course(NamedTuple):
    """A character, with axes that start under it and run the way that it goes or faces."""

    shot: Shot
    origin_m: Array
    way: complex
    walks: bool

    @classmethod
    def of(cls, shot: Shot, seconds: float) -> "Course":
        """With its clip carried on, or cut, to this length."""
        size, count = shot.ragdoll.size, round(seconds * TICK_HZ)
        if period := period_samples(shot.clip, size):
            clip = repeated(shot.clip, period, np.arange(count) / TICK_HZ, TICK_HZ)
        else:
            clip = continued(shot.clip.resampled(TICK_HZ, ticks_for(shot.clip)), size, seconds)
        held = np.minimum(np.arange(0, count, 2), len(clip.times_s) - 1)
        clip = Clip(TICK_HZ / 2, clip.rotations[held], clip.positions_m[held])
        shot = replace(shot, clip=clip, assist=0.0, settle=False, in_place=False, keep_closed=False)
        reference = prepare_reference(shot, Model(shot.ragdoll))
        travel_m = complex(flat(reference.com[3 * TICK_HZ, 0] - reference.com[0, 0]))
        walks = abs(travel_m) > size and shot.kind.plays_clip
        way = travel_m / abs(travel_m) if walks else facing_of(clip.rotations[0, 0])
        return cls(shot, np.append(reference.com[0, 0, :2], reference.floor_m), way, walks)

    def box(self, ahead_m: tuple[float, float], top_m: float, depth_m: float) -> Furniture:
        size, middle_m = self.shot.ragdoll.size, sum(ahead_m) / 2 * self.way
        x, y, z = self.origin_m + size * np.array([middle_m.real, middle_m.imag, top_m])
        size_m = size * (ahead_m[1] - ahead_m[0]), size * 8, size * depth_m
        return Furniture("step", (x, y, z), cmath.phase(self.way), size_m, 0.0)

    def among(self, *boxes: Furniture, floor_m: float = 0.0) -> Shot:
        floor_m = self.origin_m[2] + floor_m * self.shot.ragdoll.size
        scenery = Scenery(tuple(box.collider for box in boxes))
        return replace(
            self.shot, scenery=scenery, floor_m=floor_m if self.shot.kind.plays_clip else None
        )

    def turned(self, degrees: float) -> "Course":
        return self._replace(way=self.way * cmath.rect(1, math.radians(degrees)))

    def shove(self, speed_m_s: float, lasts_s: float = SHOVE_S) -> tuple[Push]:
        ragdoll = self.shot.ragdoll
        force_n = self.way * speed_m_s * ragdoll.size**0.5 * ragdoll.mass_kg / lasts_s
        return (Push(AT_S, "chest", (force_n.real, force_n.imag, 0.0), lasts_s),)

    def along_m(self, points_m: Array) -> Array:
        return (flat(points_m - self.origin_m) / self.way).real / self.shot.ragdoll.size


class Case(NamedTuple):
    label: str
    course: Course
    shot: Shot
    fault: Callable[[Take], str]
    """Empty if the take passes."""


def _fell(take: Take) -> str:
    return "" if take.fell_at_s is None else f"fell at {take.fell_at_s:.1f} s"


def _passing(course: Course, beyond_m: float) -> Callable[[Take], str]:
    def fault(take: Take) -> str:
        reached_m = course.along_m(take.clip.positions_m[:, 0]).max()
        return _fell(take) or ("" if reached_m > beyond_m else f"got only {reached_m:.1f} m")

    return fault


def stairs(shot: Shot) -> Iterator[Case]:
    course = Course.of(shot, 10.0)
    for rise_m, going_m, first_m in FLIGHTS_M:
        edges_m, whole_m = first_m + going_m * np.arange(TREADS), TREADS * rise_m
        up = (course.box((at_m, 30), rise_m * i, rise_m) for i, at_m in enumerate(edges_m, 1))
        down = (course.box((-2, at_m), -rise_m * i, rise_m) for i, at_m in enumerate(edges_m))
        fault = _passing(course, edges_m[-1] + 1)
        yield Case(f"up {rise_m}", course, course.among(*up), fault)
        yield Case(f"down {rise_m}", course, course.among(*down, floor_m=-whole_m), fault)


def walls(shot: Shot) -> Iterator[Case]:
    """Shoved at a wall from behind, squarely and askew; and at a table."""
    for label, degrees, top_m in (("wall", 0, 3), ("askew", 30, 3), ("table", 0, 0.9)):
        course = Course.of(shot, 4.5).turned(degrees)
        walled = course.among(course.box((WALL_M, WALL_M + 1), top_m, top_m))

        def fault(take: Take, course: Course = course, top_m: float = top_m) -> str:
            ragdoll = course.shot.ragdoll
            points_m = axes_m(ragdoll, take.clip)
            outside_m = WALL_M - course.along_m(points_m)
            above_m = (points_m[..., 2] - course.origin_m[2]) / ragdoll.size - top_m
            gaps_m = np.hypot(outside_m.clip(0), above_m.clip(0)).min(axis=(0, 2))
            gaps_m -= [body.shapes[0].radius_m / ragdoll.size for body in ragdoll.bodies]
            palms = gaps_m[ragdoll.pair("hand") or ragdoll.pair("forearm")].max() < NEAR_M
            clear = gaps_m[ragdoll.index("head")] > NEAR_M
            return _fell(take) or "no palms" * (not palms) or "hit its head" * (not clear)

        yield Case(label, course, replace(walled, pushes=course.shove(SHOVE_M_S)), fault)


def edges(shot: Shot) -> Iterator[Case]:
    """Nudged toward a drop, harder than its ankles alone can bear."""
    for degrees, edge_m in product((0, 90, 180), EDGES_M):
        course = Course.of(shot, 4.0).turned(degrees)
        cliff = course.among(course.box((-4, edge_m), 0, 3), floor_m=-3)
        nudged = replace(cliff, pushes=course.shove(0.5))
        yield Case(f"edge {degrees} at {edge_m}", course, nudged, _fell)


def drops(shot: Shot) -> Iterator[Case]:
    """Let go in the air; and walking off a ledge, if it walks."""
    course = Course.of(shot, 7.0)
    for height_m in DROPS_M:
        yield Case(f"from {height_m}", course, course.among(floor_m=-height_m), _fell)
        for edge_m in (1.5, 1.85) * course.walks:
            ledge = course.among(course.box((-2, edge_m), 0, height_m), floor_m=-height_m)
            yield Case(
                f"drop {height_m} at {edge_m}", course, ledge, _passing(course, edge_m + 1.5)
            )


def trips(shot: Shot) -> Iterator[Case]:
    """Over a bar that is too thin to be seen."""
    course = Course.of(shot, 6.0)
    for height_m in OBSTACLES_M:
        for at_m in (1.5, 1.7, 1.9):
            bar = course.among(course.box((at_m, at_m + 0.012), height_m, height_m))
            yield Case(f"bar {height_m} at {at_m}", course, bar, _passing(course, at_m + 1.5))


def get_ups(shot: Shot) -> Iterator[Case]:
    """It must stand within 6 s of starting, and then go on as its clip does."""
    calm = Course.of(replace(shot, get_up="auto"), 15.0)
    hips_m = np.median(calm.shot.clip.positions_m[:, 0, 2]) - calm.origin_m[2]

    def fault(take: Take) -> str:
        if len(take.falls_s) != 1 or not take.get_ups_s:
            return f"fell {len(take.falls_s)} times, and tried {len(take.get_ups_s)}"
        low = take.clip.positions_m[:, 0, 2] - calm.origin_m[2] < 0.85 * hips_m
        if (took_s := take.clip.times_s[low][-1] - take.get_ups_s[0]) > 6:
            return f"took {took_s:.1f} s"
        played_s = np.ptp(take.source_times_s[-TICK_HZ:]) if take.source_times_s is not None else 2
        return "" if played_s > 1 else "did not go on"

    for degrees in range(0, 360, 45):
        course = calm.turned(degrees)
        knocked = replace(calm.shot, pushes=course.shove(KNOCK_M_S, 0.4))
        yield Case(f"from {degrees}", course, knocked, fault)


TRIALS = {each.__name__: each for each in (stairs, walls, edges, drops, trips, get_ups)}


def strip_of(case: Case, take: Take, times_s: Array) -> Strip:
    shot, way = case.shot, np.array([case.course.way.real, case.course.way.imag, 0])
    return Strip(
        case.label, shot.ragdoll, take.clip, times_s, way, shot.scenery.colliders, shot.floor_m
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=TRIALS)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--action")
    parser.add_argument("--controller", default="tracker")
    parser.add_argument("--strips", type=Path, help="a folder for a picture of each file")
    args, passed, count = parser.parse_args(), 0, 0
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for path in args.files:
            shot = replace(read_shot(path, args.action), controller=args.controller)
            cases, rows = list(TRIALS[args.trial](shot)), []
            for case, take in zip(
                cases, pool.map(simulate, [each.shot for each in cases]), strict=True
            ):
                print(f"{path.name}, {case.label}: {case.fault(take) or 'passes'}", flush=True)
                passed, count = passed + (not case.fault(take)), count + 1
                rows.append(strip_of(case, take, np.linspace(AT_S, take.clip.duration_s, 16)))
            if args.strips:
                draw(rows, args.strips / f"{args.trial}-{path.stem}.png", 15)
    print(f"{passed} of {count} pass")
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender's module can hang at exit.
