"""Times three drafts of a clip on one core, beside PyBullet stepping its own humanoid for as long.

    .venv/bin/python -m benchmarks.speed FILE [--action NAME] [--repeats 7]

The character weighs 70 kg, and is pushed on the chest at 1.5 s for 0.4 s. The humanoid is dropped
on a plane at a quarter of its size, with its motors off, at 240 Hz. The result is Markdown.
"""

import argparse
import os
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import pybullet
import pybullet_data

from poise.blender_addon.host.quiet import quiet
from poise.physics_core import kernel
from poise.physics_core.shot import PHYSICS_HZ, Push, Shot
from poise.physics_core.simulation import simulate

from .hits import read_shot

MASS_KG, PUSHED_AT_S, PUSH_S = 70.0, 1.5, 0.4
FORCES_N = {"Calm": 0.0, "Shoved, 150 N": 150.0, "Knocked down, 700 N": 700.0}


def pushed(shot: Shot, force_n: float) -> Shot:
    push = Push(PUSHED_AT_S, "chest", (force_n, 0.0, 0.0), PUSH_S)
    return replace(shot, pushes=(push,) * bool(force_n))


def humanoid_s(seconds: float) -> float:
    """Of the stepping alone, without loading."""
    client = pybullet.connect(pybullet.DIRECT)
    own, data = {"physicsClientId": client}, Path(pybullet_data.getDataPath())
    pybullet.setGravity(0, 0, -9.81, **own)
    pybullet.setTimeStep(1 / PHYSICS_HZ, **own)
    pybullet.loadURDF(str(data / "plane.urdf"), **own)
    upright = pybullet.getQuaternionFromEuler((1.5708, 0, 0))  # Its file has Y up.
    path = str(data / "humanoid/humanoid.urdf")
    with quiet():
        body = pybullet.loadURDF(path, (0, 0, 1), upright, globalScaling=0.25, **own)
    for joint in range(pybullet.getNumJoints(body, **own)):
        kind = pybullet.getJointInfo(body, joint, **own)[2]
        if kind == pybullet.JOINT_SPHERICAL:
            off = {"targetPosition": (0, 0, 0, 1), "force": (0, 0, 0), **own}
            pybullet.setJointMotorControlMultiDof(body, joint, pybullet.POSITION_CONTROL, **off)
        elif kind == pybullet.JOINT_REVOLUTE:
            pybullet.setJointMotorControl2(body, joint, pybullet.VELOCITY_CONTROL, force=0, **own)
    began_s = time.perf_counter()
    for _ in range(round(seconds * PHYSICS_HZ)):
        pybullet.stepSimulation(client)
    spent_s = time.perf_counter() - began_s
    pybullet.disconnect(client)
    return spent_s


def timed(shot: Shot) -> tuple[float, float, float]:
    """How long the take lasts, how long all of `simulate` takes, and how long the humanoid does."""
    began_s = time.perf_counter()
    lasts_s = simulate(shot).clip.duration_s
    return lasts_s, time.perf_counter() - began_s, humanoid_s(lasts_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path, help="a rig with its clip, or a saved shot")
    parser.add_argument("--action")
    parser.add_argument("--repeats", type=int, default=7, help="each figure is their median")
    args = parser.parse_args()
    shot = read_shot(args.file, args.action, mass_kg=MASS_KG)
    print(f"With {'the compiled kernel' if kernel.LIBRARY else 'the NumPy twins'}.\n")
    print("| Case | Take [s] | Poise [s] | Humanoid [s] | Ratio |\n|---|---|---|---|---|")
    for case, force_n in FORCES_N.items():
        runs = [timed(pushed(shot, force_n)) for _ in range(args.repeats)]
        runs = [(*run, run[1] / run[2]) for run in runs]
        figures = (f"{statistics.median(column):.2f}" for column in zip(*runs, strict=True))
        print(f"| {case} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender's module can hang at exit.
