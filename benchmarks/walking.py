"""Measures SIMBICON on real rigs: endurance, pushes, ground, speed, a path and a mark.

    .venv/bin/python -m benchmarks.walking RIG... [--only pushes] [--jobs 2]

Endurance and the curve are run on every rig, and the rest on the first. The result is Markdown.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from poise.physics_core.gait_files import GAITS, preset_gait
from poise.physics_core.maths.plane import flat
from poise.physics_core.scenery import Collider, Motion, Scenery
from poise.physics_core.shot import Push, Shot, Take
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from poise.physics_core.walk import Walk

from .balance import PUSH_KG, PUSH_S, SIMBICON_N, STEP_NS, WATCH_S, print_row

RATE_HZ = 60
SETTLED_S = 3.5
PAPER_PHASE = 0.1
PHASES = (0.1, 0.3, 0.5, 0.7, 0.9)
Map = Callable[..., Iterable]


def walking(rig: Shot, seconds: float, gait: str = "walk", speed_m_s=None, **walk) -> Shot:
    """The rig, turned to face +X from the origin on a floor at height 0."""
    turn, origins_m = rig.clip.rotations[0], rig.clip.positions_m[0]
    right = flat(turn[0, :, 0]) / abs(flat(turn[0, :, 0]))
    back = np.array([[-right.imag, right.real, 0], [-right.real, -right.imag, 0], [0, 0, 1]])
    origins_m = (origins_m - origins_m[rig.ragdoll.pair("foot")].mean(axis=0)) @ back.T
    samples = round(seconds * RATE_HZ) + 1
    clip = Clip(
        RATE_HZ, np.tile(back @ turn, (samples, 1, 1, 1)), np.tile(origins_m, (samples, 1, 1))
    )
    speeds_m_s = None if speed_m_s is None else np.array([speed_m_s])
    walk = Walk(preset_gait(gait), speeds_m_s, **walk)
    return Shot(rig.ragdoll, clip, controller="simbicon", floor_m=0.0, walk=walk)


def over(shot: Shot, profile_m: list[tuple[float, float]]) -> Shot:
    """On ground whose height along X is this line, and on nothing else."""
    vertices_m = np.array([(x, y, z) for x, z in profile_m for y in (-10, 10)], float)
    firsts = 2 * np.arange(len(profile_m) - 1)[:, None, None]
    triangles = (firsts + np.array([(0, 2, 1), (1, 2, 3)])).reshape(-1, 3)
    ground = Collider("Ground", vertices_m, triangles, Motion.still())
    return replace(shot, scenery=Scenery((ground,), floor=False))


def slope(degrees: float) -> list[tuple[float, float]]:
    return [(-2, 0), (2, 0), (42, 40 * math.tan(math.radians(degrees)))]


def step_down(at_m: float, height_m: float = 0.15) -> list[tuple[float, float]]:
    return [(-2, 0), (at_m, 0), (at_m, -height_m), (40, -height_m)]


def figure_of_eight(radius_m: float = 2.0) -> np.ndarray:
    circle = radius_m * 1j * (1 - np.exp(np.linspace(0, 2j * np.pi, 400, endpoint=False)))
    points = np.append(circle, circle.conj())
    return np.stack([points.real, points.imag, 0 * points.real], axis=1)


def pelvis_m(take: Take) -> np.ndarray:
    return flat(take.clip.positions_m[:, 0])


def speed_m_s(take: Take, after_s: float) -> float:
    """Of the pelvis, from then to the end."""
    track_m = pelvis_m(take)[round(after_s * RATE_HZ) :]
    return abs(track_m[-1] - track_m[0]) * RATE_HZ / (len(track_m) - 1)


def astray_m(take: Take, path_m: np.ndarray) -> float:
    """The pelvis's furthest from a path whose points are close together."""
    return float(np.abs(pelvis_m(take)[:, None] - flat(path_m)).min(axis=1).max())


def time_of_phase_s(take: Take, phase: float) -> float:
    """So far into a step of the right foot, once the gait has settled."""
    landed = np.diff(take.planted.astype(int), axis=0) > 0
    left_s, right_s = ((np.flatnonzero(foot) + 1) / RATE_HZ for foot in landed.T)
    start_s = left_s[left_s > SETTLED_S][0]
    return float(start_s + phase * (right_s[right_s > start_s][0] - start_s))


def pushed(shot: Shot, start_s: float, way: tuple[float, float], impulse_ns: float) -> Shot:
    """`way` is (right, forward), for a walk along X."""
    right_n, forward_n = np.array(way) * impulse_ns / PUSH_S / math.hypot(*way)
    return replace(shot, pushes=(Push(start_s, "chest", (forward_n, -right_n, 0.0), PUSH_S),))


def paper_ns(way: tuple[float, float]) -> float:
    return math.hypot(*way) * PUSH_S


def survives(shot: Shot) -> bool:
    return simulate(shot).fell_at_s is None


def largest_survived_ns(shot: Shot, start_s: float, way: tuple[float, float]) -> float:
    """From the paper's, up in steps until the first fall, or down until there is none."""
    impulse_ns = paper_ns(way)
    if not survives(pushed(shot, start_s, way, impulse_ns)):
        while (impulse_ns := impulse_ns - STEP_NS) > 0:
            if survives(pushed(shot, start_s, way, impulse_ns)):
                return impulse_ns
        return 0
    while survives(pushed(shot, start_s, way, impulse_ns + STEP_NS)):
        impulse_ns += STEP_NS
    return impulse_ns


def outcome(take: Take) -> str:
    return "stays up" if take.fell_at_s is None else f"falls at {take.fell_at_s:.1f} s"


def table(*heads: str) -> None:
    print()
    print_row(*heads)
    print_row(*["---"] * len(heads))


def endurance(rigs: dict[str, Shot], run: Map) -> None:
    table("Rig", "Leg m", "Gait", "Seconds", "Outcome", "m/s", "In the air", "× real time")
    cases = list(product(rigs, (("walk", 60), ("run", 20))))
    cases += [(next(iter(rigs)), (gait, 20)) for gait in GAITS if gait not in ("walk", "run")]
    takes = run(simulate, [walking(rigs[name], seconds, gait) for name, (gait, seconds) in cases])
    for (name, (gait, seconds)), take in zip(cases, takes, strict=True):
        touching = np.isin(np.arange(len(take.planted)), take.trace.contact_samples)
        aloft = 1 - touching[5 * RATE_HZ :].mean()
        cells = f"{speed_m_s(take, 5):.2f}", f"{aloft:.0%}", f"{seconds / take.cpu_s:.1f}"
        print_row(name, f"{rigs[name].ragdoll.leg_m:.2f}", gait, seconds, outcome(take), *cells)


def pushes(rig: Shot, run: Map) -> None:
    ways = list(SIMBICON_N.values())
    table("N·s", *SIMBICON_N)
    print_row("The paper", *(round(paper_ns(way)) for way in ways))
    for gait in ("published", "walk"):
        shot = walking(rig, SETTLED_S + 1.5 + WATCH_S, gait)
        calm = simulate(shot)
        repeated = [shot] * len(ways), [time_of_phase_s(calm, PAPER_PHASE)] * len(ways)
        print_row(f"Largest, {gait}", *map(round, run(largest_survived_ns, *repeated, ways)))
        starts_s = [time_of_phase_s(calm, at) for at in PHASES]
        shots = [pushed(shot, start_s, way, paper_ns(way)) for way in ways for start_s in starts_s]
        survived = np.reshape(list(run(survives, shots)), (len(ways), -1)).sum(axis=1)
        print_row(f"The paper's, at {len(PHASES)} phases of {gait}", *survived)


def ground(rig: Shot, run: Map) -> None:
    table("Unseen ground", "Stays up")
    blind = walking(rig, 15, blind=True)
    edges_m = np.linspace(3, 4.2, 10)
    for name, shots in (
        ("6° up", [over(blind, slope(6))]),
        ("6° down", [over(blind, slope(-6))]),
        (
            "15 cm down, across a stride",
            [over(walking(rig, 8, blind=True), step_down(x)) for x in edges_m],
        ),
    ):
        print_row(name, f"{sum(run(survives, shots))} of {len(shots)}")


def steering(rig: Shot, run: Map) -> None:
    asked = (0.5, 0.8, 1.0, 1.2, 1.4, 1.6)
    table("Asked m/s", *map(str, asked))
    takes = run(simulate, [walking(rig, 15, speed_m_s=speed) for speed in asked])
    print_row("From 5 s to 15 s", *(f"{speed_m_s(take, 5):.2f}" for take in takes))
    marks_m = [(3, 0, 0), (5.3, 0, 0), (2, 3, 0), (-3, -1, 0), (0.5, 0, 0)]
    stops = run(simulate, [walking(rig, 13, mark_m=mark) for mark in marks_m])
    misses_m = [
        abs(pelvis_m(take)[-1] - complex(*m[:2])) for take, m in zip(stops, marks_m, strict=True)
    ]
    table("Pelvis", "Furthest, cm")
    print_row(f"From its mark, in {len(marks_m)} stops", round(100 * max(misses_m)))


def curve(rigs: dict[str, Shot], run: Map) -> None:
    table("Rig", "45 s on a figure of eight", "Furthest, cm")
    path_m = figure_of_eight()
    takes = run(simulate, [walking(rig, 45, path_m=path_m, closed=True) for rig in rigs.values()])
    for name, take in zip(rigs, takes, strict=True):
        print_row(name, outcome(take), round(100 * astray_m(take, path_m)))


def read_rig(path: Path, mass_kg: float | None) -> Shot:
    # Imported here so that the processes that only simulate never load Blender.
    from poise.blender_addon.importing.loader import load_file
    from poise.blender_addon.job import prepare
    from poise.blender_addon.settings import Settings, WalkSettings

    settings = Settings(controller="simbicon", mass_kg=mass_kg, walk=WalkSettings(seconds=1))
    return prepare(load_file(path)[0], settings).shot


def main() -> None:
    trials = {each.__name__: each for each in (endurance, curve, pushes, ground, steering)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rigs", type=Path, nargs="+")
    parser.add_argument("--only", choices=trials)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the processes that simulate
    first = read_rig(args.rigs[0], PUSH_KG)
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for name, trial in trials.items():
            if args.only in (None, name) and trial in (endurance, curve):
                trial({path.stem: read_rig(path, None) for path in args.rigs}, pool.map)
            elif args.only in (None, name):
                trial(first, pool.map)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
