"""Deals every kind of hit to some rigs, measures how each reads, and draws it.

    .venv/bin/python -m benchmarks.hits FILE... [--action Idle] [--assist 0] [--strips DIR]

A FILE has a rig and its clip, or is a saved shot. The result is Markdown. Lengths and times are
scaled to an adult's, and moves are counted from the take with no hit. The exit status is 1 if a
figure is out of range; the ranges are for a character that stands and is hit from the front.
"""

import argparse
import cmath
import math
import os
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.strips import Strip, axes_m, draw
from poise.physics_core import storage
from poise.physics_core.control.common.blows import facing_of, pace_of
from poise.physics_core.directing import HIT_KINDS, Hit
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths import signals
from poise.physics_core.maths.rotations import Array
from poise.physics_core.shot import Shot, Take
from poise.physics_core.simulation import Simulator
from poise.physics_core.skeleton import Clip

FEET, BELLY = ("foot.L", "foot.R"), ("spine", "pelvis")
STILL_M, HOLDING_M, SWEPT_M = 0.02, 0.05, 0.2
"""A head this near its place is back; a palm this near the skin holds; a foot this far is out."""
COLUMNS_S = (0, 0.07, 0.13, 0.2, 0.3, 0.4, 0.53, 0.67, 0.83, 1, 1.25, 1.5, 1.8, 2.1, 2.5, 3)


class Struck(NamedTuple):
    """A take with one hit, beside the same take without it."""

    shot: Shot
    take: Take
    calm: Take

    @property
    def since_s(self) -> Array:
        """On each sample."""
        times_s = self.take.clip.times_s - self.shot.hits[0].start_s
        return times_s / pace_of(self.shot.ragdoll)

    def moved_m(self, body: str) -> Array:
        ragdoll, samples = self.shot.ragdoll, len(self.take.clip.times_s)
        calm_m = self.calm.clip.positions_m
        calm_m = calm_m[np.minimum(np.arange(samples), len(calm_m) - 1)]
        return (self.take.clip.positions_m - calm_m)[:, ragdoll.index(body)] / ragdoll.size


def head_snap_cm(struck: Struck) -> float:
    return 100 * rot.length(struck.moved_m("head"))[struck.since_s <= 0.25].max()


def feet_cm(struck: Struck) -> float:
    return 100 * max(rot.length(struck.moved_m(foot)).max() for foot in FEET)


def over_s(struck: Struck) -> float:
    """By the body's height and not by its legs, which in a cartoon are short."""
    ragdoll = struck.shot.ragdoll
    off_m = rot.length(struck.moved_m("head")) * ragdoll.size / pace_of(ragdoll) ** 2
    return struck.since_s[off_m > STILL_M].max(initial=0)


def head_drop_cm(struck: Struck) -> float:
    return -100 * struck.moved_m("head")[:, 2].min()


def held_s(struck: Struck) -> float:
    """The longest that either hand stays on the belly."""
    ragdoll, longest = struck.shot.ragdoll, 0
    points_m = axes_m(ragdoll, struck.take.clip)
    belly = next(ragdoll.index(name) for name in BELLY if name in ragdoll.names)
    for hand in ragdoll.pair("hand") or ragdoll.pair("forearm"):
        apart_m = rot.length(points_m[:, hand, None] - points_m[:, belly, :, None])
        radii_m = sum(ragdoll.bodies[body].shapes[0].radius_m for body in (hand, belly))
        holding = apart_m.min(axis=(1, 2)) - radii_m < HOLDING_M * ragdoll.size
        spans = signals.spans(holding & (struck.since_s > 0))
        longest = max([longest, *(end - start for start, end in spans)])
    return longest / struck.take.clip.rate_hz / pace_of(ragdoll)


def falls(struck: Struck) -> float:
    return len(struck.take.falls_s)


def tipped_deg(struck: Struck) -> float:
    """The furthest that the trunk gets from upright. Lying is 90, and a somersault passes 180."""
    pelvis, head = map(struck.shot.ragdoll.index, ("pelvis", "head"))
    at_m = struck.take.clip.positions_m
    return math.degrees(math.acos(rot.unit(at_m[:, head] - at_m[:, pelvis])[:, 2].min()))


def chest_when_swept_cm(struck: Struck) -> float:
    """How far the chest has moved when both feet are out."""
    feet_m = np.minimum(*(rot.length(struck.moved_m(foot)) for foot in FEET))
    if not (out := np.flatnonzero(feet_m > SWEPT_M)).size:
        return math.inf
    around = slice(out[0] - 1, out[0] + 1)
    chest_m = rot.length(struck.moved_m("chest"))
    return 100 * float(np.interp(SWEPT_M, feet_m[around], chest_m[around]))


def steps(struck: Struck) -> float:
    return len(struck.take.recovery_steps_s)


STAYS_UP, FALLS, ANY = (0, 0), (1, 1), (0, math.inf)
RANGES: dict[str, dict[Callable[[Struck], float], tuple[float, float]]] = {
    "jab": {head_snap_cm: (8, math.inf), feet_cm: (0, 3), over_s: (0, 1.3), falls: STAYS_UP},
    "gut": {head_drop_cm: (15, math.inf), held_s: (0.5, math.inf), steps: ANY, falls: STAYS_UP},
    "shot": {steps: ANY, falls: FALLS},
    "shove": {steps: ANY, falls: STAYS_UP},
    "barge": {steps: ANY, falls: STAYS_UP},
    "tackle": {tipped_deg: (0, 125), falls: FALLS},
    "sweep": {chest_when_swept_cm: (0, 10), falls: FALLS},
    "blast": {tipped_deg: ANY, falls: FALLS},
}


def misses(struck: Struck) -> dict[str, float]:
    """The figures of its kind that are out of range."""
    figures = (
        (each, each(struck), *ends) for each, ends in RANGES[struck.shot.hits[0].kind].items()
    )
    return {each.__name__: value for each, value, low, high in figures if not low <= value <= high}


def dealt(
    shot: Shot, kinds: list[str], start_s: float, from_deg: float = 0, body: str | None = None
) -> list[Struck]:
    """Each kind in a take of its own, from so far to the left of the character's front."""
    with closing(Simulator()) as simulator:
        calm = simulator.simulate(shot)
        facing = facing_of(calm.clip.rotations[round(start_s * shot.clip.rate_hz), 0])
        way = -facing * cmath.rect(1, math.radians(from_deg))
        hits = (Hit(start_s, kind, (way.real, way.imag, 0.0), body) for kind in kinds)
        shots = [replace(shot, hits=(hit,)) for hit in hits]
        return [Struck(each, simulator.simulate(each), calm) for each in shots]


def strip_of(struck: Struck) -> Strip:
    (hit,), ragdoll = struck.shot.hits, struck.shot.ragdoll
    times_s = hit.start_s + np.multiply(COLUMNS_S, pace_of(ragdoll))
    return Strip(hit.kind, ragdoll, struck.take.clip, times_s, np.array(hit.direction))


def captured_strip(path: Path, start_s: float) -> Strip:
    """A clip as it is, seen from its side."""
    shot = read_shot(path, None)
    ahead = shot.clip.rotations[round(start_s * shot.clip.rate_hz), 0, :, 1]
    return Strip(path.stem[:10], shot.ragdoll, shot.clip, np.add(start_s, COLUMNS_S), ahead)


def read_shot(path: Path, action: str | None, mass_kg: float | None = None) -> Shot:
    if path.suffix == ".npz":
        return storage.load(Shot, path)
    # Imported here so that saved shots need no Blender.
    from poise.blender_addon.importing.loader import load_file
    from poise.blender_addon.job import prepare
    from poise.blender_addon.settings import Settings

    return prepare(load_file(path)[0], Settings(action=action, mass_kg=mass_kg)).shot


def lasting(clip: Clip, seconds: float) -> Clip:
    """Cut to this length; or, if it is shorter and ends as it starts, repeated."""
    samples, last = np.arange(round(seconds * clip.rate_hz) + 1), len(clip.times_s) - 1
    closed = np.abs(clip.positions_m[0] - clip.positions_m[-1]).max() < STILL_M
    samples = samples % last if closed else samples[: last + 1]
    return Clip(clip.rate_hz, clip.rotations[samples], clip.positions_m[samples])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--action")
    parser.add_argument("--assist", type=float, default=1.0)
    parser.add_argument("--controller", default="tracker")
    parser.add_argument("--kinds", nargs="+", choices=HIT_KINDS, default=HIT_KINDS)
    parser.add_argument("--body", help="hit this one, and not each kind's own")
    parser.add_argument("--at", type=float, default=0.6, help="when, in seconds")
    parser.add_argument("--from-deg", type=float, default=0.0, help="to the left of its front")
    parser.add_argument("--strips", type=Path, help="a folder for a picture of each file")
    parser.add_argument("--view-deg", type=float, default=25.0, help="0 is square to the hit")
    parser.add_argument(
        "--beside", nargs=2, action="append", default=[], metavar=("FILE", "SECONDS"),
        help="also draw this capture of a real reaction, from then on",
    )  # fmt: skip
    args, missed = parser.parse_args(), False
    real = [captured_strip(Path(file), float(start_s)) for file, start_s in args.beside]
    print("| File | Hit | Figures | Out of range |\n|---|---|---|---|")
    for path in args.files:
        shot = read_shot(path, args.action)
        clip = lasting(shot.clip, args.at + COLUMNS_S[-1] * pace_of(shot.ragdoll))
        shot = replace(shot, clip=clip, assist=args.assist, controller=args.controller)
        shot = replace(shot, settle=False, keep_closed=False, in_place=False)
        rows = dealt(shot, args.kinds, args.at, args.from_deg, args.body)
        for kind, struck in zip(args.kinds, rows, strict=True):
            figures = ", ".join(f"{each.__name__} {each(struck):.3g}" for each in RANGES[kind])
            print(f"| {path.name} | {kind} | {figures} | {', '.join(misses(struck))} |", flush=True)
            missed |= bool(misses(struck))
        if args.strips:
            draw([*map(strip_of, rows), *real], args.strips / f"{path.stem}.png", args.view_deg)
    return int(missed)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender's module can hang at exit.
