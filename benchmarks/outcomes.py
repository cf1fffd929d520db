"""Directs pushes of 60 N·s at 70 kg, and measures how near each take comes. The result is Markdown.

    .venv/bin/python -m benchmarks.outcomes TRIAL FILE[@SECONDS]... [--assist 0] [--sides 8]
    .venv/bin/python -m benchmarks.outcomes pack FILE [--action NAME]

A clip is pushed at SECONDS, by default 1.5, and cut 5 s later. Lengths are scaled to an adult's.
"""

import argparse
import cmath
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import numpy as np

from poise.physics_core.diagnosis.off_mark import off_mark
from poise.physics_core.directing import Mark
from poise.physics_core.maths.rotations import length
from poise.physics_core.shot import Push, Shot
from poise.physics_core.simulation import simulate

from .hits import lasting, read_shot

KICK_M_S, PUSH_S, WATCHED_S, FURTHEST_MARK_M = 60 / 70, 0.4, 5.0, 1.5
PACK = "--kinds=jab,gut,shove,barge,tackle,sweep", "--strengths=0.7,1.2", "--jobs=2"


def path(shot: Shot, case: int) -> float:
    """From the clip's own end [cm]."""
    take = simulate(replace(shot, resume="path"))
    off_m = take.clip.positions_m[-1, 0, :2] - shot.clip.positions_m[-1, 0, :2]
    return math.inf if take.falls_s else 100 * length(off_m) / shot.ragdoll.size


def marks(shot: Shot, case: int) -> float:
    """From a mark that is 0.75 to 1.5 m from where the take would have ended [cm]."""
    random, plain = np.random.default_rng(case), simulate(shot)
    away_m = cmath.rect(random.uniform(0.5, 1) * FURTHEST_MARK_M, random.uniform(0, math.tau))
    x, y, z = plain.clip.positions_m[-1, 0].tolist()
    away_m *= shot.ragdoll.size
    shot = replace(shot, mark=Mark((x + away_m.real, y + away_m.imag, z)))
    return 100 * abs(off_mark(shot, simulate(shot)).m) / shot.ragdoll.size


def rests(shot: Shot, case: int) -> float:
    """The same, for where a fall comes to rest."""
    return marks(replace(shot, outcome="fall", settle=True), case)


def falls(shot: Shot, case: int) -> float:
    """From the push until the hips are 30 cm under the clip's [s]."""
    take = simulate(replace(shot, outcome="fall"))
    sunk_m = shot.clip.positions_m[:, 0, 2] - take.clip.positions_m[:, 0, 2]
    down_s = shot.clip.times_s[sunk_m > 0.3 * shot.ragdoll.size].min(initial=math.inf)
    return down_s - shot.pushes[0].start_s


def seeds(shot: Shot, case: int) -> float:
    """The least that two of five seeds differ at a hand or foot [cm]; 0 if their outcomes do."""
    takes = [simulate(replace(shot, seed=seed)) for seed in range(5)]
    ends = shot.ragdoll.pair("hand") + shot.ragdoll.pair("foot")
    pairs = combinations((take.clip.positions_m[:, ends] for take in takes), 2)
    least_m = min(length(one - other).max() for one, other in pairs)
    return 100 * least_m / shot.ragdoll.size * (len({bool(take.falls_s) for take in takes}) == 1)


TRIALS: dict[str, tuple[Callable[[Shot, int], float], float, float]] = {
    "path": (path, 0, 15),
    "marks": (marks, 0, 15),
    "rests": (rests, 0, 15),
    "falls": (falls, 0, 1.5),
    "seeds": (seeds, 10, math.inf),
}
"""Each with the least and the most that pass."""


def pushed(shot: Shot, at_s: float, turn_rad: float) -> Shot:
    force_n = cmath.rect(KICK_M_S * shot.ragdoll.mass_kg / PUSH_S, turn_rad)
    push = Push(at_s, "chest", (force_n.real, force_n.imag, 0.0), PUSH_S)
    return replace(shot, clip=lasting(shot.clip, at_s + WATCHED_S), pushes=(push,), settle=False)


def time_pack(file: str, action: str | None) -> int:
    with tempfile.TemporaryDirectory() as out:
        started_s = time.perf_counter()
        status = cli.main(
            ["pack", file, "--out", out, *PACK, *[f"--action={action}"] * bool(action)]
        )
        print(f"\nThe pack of 48 hits took {time.perf_counter() - started_s:.0f} s")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=(*TRIALS, "pack"))
    parser.add_argument("files", nargs="+", metavar="FILE[@SECONDS]")
    parser.add_argument("--action")
    parser.add_argument("--assist", type=float, default=1.0)
    parser.add_argument("--sides", type=int, default=8)
    args, passed = parser.parse_args(), []
    if args.trial == "pack":
        return time_pack(args.files[0], args.action)
    trial, least, most = TRIALS[args.trial]
    print(f"| Clip | {trial.__doc__} |\n|---|---|")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for file, _, at_s in (each.partition("@") for each in args.files):
            shot = replace(read_shot(Path(file), args.action), assist=args.assist)
            turns_rad = np.arange(args.sides) * math.tau / args.sides
            shots = [pushed(shot, float(at_s or 1.5), turn_rad) for turn_rad in turns_rad]
            figures = list(pool.map(trial, shots, len(passed) + np.arange(args.sides)))
            print(f"| {Path(file).stem} | {', '.join(f'{x:.3g}' for x in figures)} |", flush=True)
            passed += (least <= figure <= most for figure in figures)
    print(f"\n{sum(passed)} of {len(passed)} pass")
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender's module can hang at exit.
