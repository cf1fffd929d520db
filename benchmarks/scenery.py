"""What a large set costs: `python -m benchmarks.scenery`."""

from __future__ import annotations

import os
import statistics
import sys
from dataclasses import replace

from poise.blender_addon.host.console import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy starts

import numpy as np

from poise.blender_addon.job import prepare
from poise.blender_addon.samples.mannequin import add_mannequin, animate
from poise.blender_addon.settings import Settings
from poise.physics_core.scenery import Collider, Motion, Scenery
from poise.physics_core.shot import Push, Shot
from poise.physics_core.simulation import simulate

RUNS = 3
SETS = {"2 triangles": (1, 40), "250,000 over 40 m": (354, 40), "250,000 over 15 m": (354, 15)}
"""Squares along a side, and that side's length [m]."""


def rolling_ground(squares: int, side_m: float) -> Scenery:
    x, y = np.meshgrid(*[np.linspace(-side_m / 2, side_m / 2, squares + 1)] * 2)
    z = 0.1 * np.sin(1.3 * x) * np.sin(1.1 * y) * (squares > 1)
    first = (np.arange(squares)[:, None] * (squares + 1) + np.arange(squares)).reshape(-1, 1)
    corners = np.array([(0, 1, squares + 1), (1, squares + 2, squares + 1)])
    triangles = np.concatenate([first + each for each in corners])
    vertices_m = np.stack([x, y, z], axis=-1).reshape(-1, 3)
    return Scenery((Collider("ground", vertices_m, triangles, Motion.still()),))


def cpu_s(shots: list[Shot]) -> list[float]:
    """Medians of runs that take turns, so that a busy moment costs them all alike."""
    runs = [[simulate(shot).cpu_s for shot in shots] for _ in range(RUNS)]
    return [statistics.median(each) for each in zip(*runs, strict=True)]


def main() -> None:
    armature = add_mannequin()
    animate(armature, "walk", 5)
    walk = prepare(armature, Settings(settle=False)).shot
    shots = {
        "A 6 s walk": walk,
        "Shoved at 2 s": replace(walk, pushes=(Push(2, "chest", (200, 0, 0), 0.2),)),
        "Knocked down at 2 s": replace(walk, pushes=(Push(2, "chest", (1000, 0, 0), 0.2),)),
    }
    sets = [rolling_ground(*each) for each in SETS.values()]
    print("| Shot | No scenery |", " | ".join(SETS), "|\n" + "|---" * (len(SETS) + 2) + "|")
    for name, shot in shots.items():
        bare_s, *others_s = cpu_s([shot, *(replace(shot, scenery=each) for each in sets)])
        ratios = " | ".join(f"{each / bare_s:.1f}×" for each in others_s)
        print(f"| {name} | {bare_s:.1f} s | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
