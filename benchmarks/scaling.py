"""Measures how time and memory grow with a clip's length. The result is Markdown.

    .venv/bin/python -m benchmarks.scaling [--frames 600] [--bones 2000] [--rate 24] [--no-physics]

A generated BVH is baked at that many frames and at ten times as many, each in a new process.
With --no-physics the source stands in for the take, which makes far longer clips affordable.
The exit status is 1 if the total time or the peak memory grows more than eleven times.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import numpy as np

from tests.support.rigs import HUMAN, write_bvh

MOST_GROWTH = 11.0


def measure(path: Path, physics: bool) -> dict[str, float]:
    """Processor time of each stage of `poise bake` [s], and the memory that they add [MB]."""
    import bpy

    from poise.blender_addon import properties
    from poise.blender_addon.importing.loader import load_file
    from poise.blender_addon.job import finish, prepare
    from poise.blender_addon.settings import Settings
    from poise.physics_core.shot import AssistUse, Take
    from poise.physics_core.simulation import simulate

    properties.register()
    idle_mb, clock = _peak_mb(), [time.process_time()]
    (armature,) = load_file(path)
    clock.append(time.process_time())
    job = prepare(armature, Settings())
    clock.append(time.process_time())
    if physics:
        take = simulate(job.shot)
    else:
        planted = np.ones((len(job.shot.clip.positions_m), 2), bool)
        take = Take(job.shot.clip, AssistUse(0, 0, 0, 0), 0, None, (), 0, planted, (0, 0, 0), 0)
    clock.append(time.process_time())
    finish(job, take, 0.0)
    clock.append(time.process_time())
    bpy.ops.wm.save_as_mainfile(filepath=str(path.with_suffix(".blend")))
    clock.append(time.process_time())
    stages = ("Import [s]", "Read [s]", "Simulate [s]", "Bake [s]", "Save [s]")
    return dict(zip(stages, np.diff(clock), strict=True)) | {
        "Total [s]": clock[-1] - clock[0],
        "Memory [MB]": _peak_mb() - idle_mb,
    }


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def _measure_apart(frames: int, bones: int, rate_hz: int, physics: bool) -> dict[str, float]:
    hair = tuple(
        (f"Hair{at}", f"Hair{at - 1}" if at % 5 else "Head", (0, 0.01, 0.005))
        for at in range(bones - len(HUMAN))
    )
    with tempfile.TemporaryDirectory() as folder:
        path = write_bvh(Path(folder), rows=HUMAN + hair, frames=frames, rate_hz=rate_hz)
        command = [sys.executable, "-m", __spec__.name, "--measure", str(path)]
        subprocess.run(
            command + ["--no-physics"] * (not physics), check=True, stdout=subprocess.DEVNULL
        )
        return json.loads(path.with_suffix(".json").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--bones", type=int, default=len(HUMAN))
    parser.add_argument("--rate", type=int, default=120, help="frames per second")
    parser.add_argument("--no-physics", dest="physics", action="store_false")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if path := options.measure:
        path.with_suffix(".json").write_text(json.dumps(measure(path, options.physics)))
        os._exit(0)  # The bpy module can hang in a normal exit.

    sizes = options.frames, 10 * options.frames
    short, long = (
        _measure_apart(frames, options.bones, options.rate, options.physics) for frames in sizes
    )
    print("| | {:,} frames | {:,} frames | Growth |\n|---|---|---|---|".format(*sizes))
    for row in (row for row in short if options.physics or not row.startswith("Simulate")):
        print(f"| {row} | {short[row]:.2f} | {long[row]:.2f} | {long[row] / short[row]:.1f}× |")
    return int(any(long[row] > MOST_GROWTH * short[row] for row in ("Total [s]", "Memory [MB]")))


if __name__ == "__main__":
    sys.exit(main())
