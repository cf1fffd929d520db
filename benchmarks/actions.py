"""Bakes every action of some files at the defaults, and says how each went, as Markdown.

    .venv/bin/python -m benchmarks.actions FILE... [--only PATTERN...]

The measures are of the baked bones as Blender evaluates them, at an adult's size. A take has
exploded if a joint is faster than both 30 m/s and twice the source's fastest. The exit status is 1
if an action is refused, crashes, is not finite or explodes. A fall is a result, not a failure.
"""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import bpy
import numpy as np

from poise.blender_addon import properties
from poise.blender_addon.animation.fcurves import curves_of, slot_for
from poise.blender_addon.animation.playback import alone
from poise.blender_addon.animation.pose_sampling import Poses, sample, staged
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare, show
from poise.blender_addon.settings import Settings
from poise.physics_core.capture.scale import leg_length
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import length
from poise.physics_core.ragdoll import HUMAN_LEG_M
from poise.physics_core.simulation import simulate

EXPLODED_M_S = 30.0
_GOOD = ("stood", "fell")


def bake_action(armature: Any, name: str) -> tuple[str, str]:
    """The outcome in a word, and the rest of the action's row."""
    job = prepare(armature, Settings(action=name, settle=False))
    take = simulate(job.shot)
    report = finish(job, take, 0.0)
    source = job.source
    with staged(armature, alone(armature, bpy.data.actions[report.baked_action])) as stage:
        baked = sample(stage, source.poses.frames.tolist())
    show(armature, take=False)
    adult_m_per_unit = source.metres_per_unit * HUMAN_LEG_M / leg_length(source.clip, source.roles)

    def fastest_m_s(poses: Poses) -> float:
        joints_m = poses.world_from_bone()[..., :3, 3][:, job.bone_map.bones] * adult_m_per_unit
        return float(length(np.diff(joints_m, axis=0)).max() * source.clip.rate_hz)

    before_m_s, after_m_s = fastest_m_s(source.poses), fastest_m_s(baked)
    if not np.isfinite(baked.world_from_bone()).all():
        outcome = "not finite"
    elif after_m_s > max(EXPLODED_M_S, 2 * before_m_s):
        outcome = "exploded"
    else:
        outcome = "stood" if report.fell_at is None else "fell"
    fell = "" if take.fell_at_s is None else f"{take.fell_at_s:.2f}"
    return outcome, (
        f"{source.clip.duration_s:.2f} | {fell} | {before_m_s:.1f} | {after_m_s:.1f} | "
        f"{take.pose_error_m * 1000:.0f}"
    )


def bone_actions(armature: Any) -> list[str]:
    return [
        action.name
        for action in bpy.data.actions
        if any(
            curve.data_path.startswith("pose.bones")
            for curve in curves_of(action, slot_for(armature, action))
        )
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help='action names, such as "Death*"')
    options = parser.parse_args()
    properties.register()
    print(
        "| File | Action | Outcome | Lasts [s] | Falls at [s] | Source's fastest [m/s] "
        "| Take's fastest [m/s] | Pose error [mm] |\n" + "|---" * 8 + "|"
    )
    outcomes: Counter[str] = Counter()
    for path in options.files:
        armature = load_file(path)[0]
        for name in bone_actions(armature):
            if not any(fnmatch(name, pattern) for pattern in options.only):
                continue
            try:
                outcome, row = bake_action(armature, name)
            except InputError as fault:
                outcome, row = "refused", str(fault)
            except Exception as fault:  # One action's failure must not hide the others'.
                traceback.print_exc()
                outcome, row = "crashed", repr(fault)
            outcomes[outcome] += 1
            print(f"| {path.name} | {name} | {outcome} | {row} |", flush=True)
    print("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(not outcomes or any(outcome not in _GOOD for outcome in outcomes))


if __name__ == "__main__":
    status = 1
    try:
        status = main()
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)  # The bpy module can hang in a normal exit.
