"""Times a draft of every clip in a folder, beside PyBullet stepping the same ragdoll alone.

    .venv/bin/python -m benchmarks.speed FOLDER [--only walk]

The bare ragdoll has its contacts on and its motors off. It is put back on the clip ten times a
second, outside the timing, because a heap on the floor would be slower and so flatter Poise.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

from poise.physics_core import kernel
from poise.physics_core.engine.bullet import Engine
from poise.physics_core.engine.puppet import Puppet
from poise.physics_core.rollout.loop import first_moment, roll_out
from poise.physics_core.shot import PHYSICS_HZ, TICK_HZ, Shot
from poise.physics_core.simulation import simulate
from poise.physics_core.staging.stage import Stage

from .balance import print_row, read_shots

LOOSE_TICKS = TICK_HZ // 10
REPEATS = 2


def draft_s(shot: Shot) -> float:
    """Wall time of all of `simulate`: the reference, the run and the take."""
    began_s = time.perf_counter()
    simulate(shot)
    return time.perf_counter() - began_s


def bare_s(shot: Shot) -> float:
    stage = Stage.of(shot)
    moments = roll_out(stage, first_moment(stage), stage.reference.last_tick, ((),))
    engine = Engine(shot.gravity_m_s2)
    engine.add_floor()
    engine.pace(1 / TICK_HZ, PHYSICS_HZ // TICK_HZ)
    puppet, spent_s = Puppet(engine, stage.model, moments[0].actors[0].state), 0.0
    for tick, moment in enumerate(moments):
        if tick % LOOSE_TICKS == 0:
            puppet.place(moment.actors[0].state)
            puppet.ignore_collisions(moment.actors[0].ignored)
            puppet.drive(moment.actors[0].state, 0 * stage.model.lower_rad, (0, 0), 1)
        began_s = time.perf_counter()
        engine.stepSimulation()
        spent_s += time.perf_counter() - began_s
    engine.disconnect()
    return spent_s


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="files whose path contains this")
    parser.set_defaults(assist=1.0, effort="draft", push_at=None)
    shots = dict(read_shots(parser.parse_args()))
    print(f"With {'the compiled kernel' if kernel.LIBRARY else 'the NumPy twin'}.\n")
    print_row("Clip", "Seconds", "× real time", "× bare PyBullet")
    print_row(*["---"] * 4)
    rows = []
    for name, shot in shots.items():
        spent_s = min(draft_s(shot) for _ in range(REPEATS))
        rows.append((shot.clip.duration_s, shot.clip.duration_s / spent_s, spent_s / bare_s(shot)))
        print_row(name, *(f"{value:.1f}" for value in rows[-1]))
    for summary in (min, statistics.median, max):
        print_row(
            summary.__name__, *(f"{summary(column):.1f}" for column in zip(*rows, strict=True))
        )


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
