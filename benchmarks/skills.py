"""Measures a joint policy on one of PyBullet's copies of DeepMimic's clips, on a 70 kg mannequin.

    .venv/bin/python -m benchmarks.skills backflip FOLDER [--minutes 30]

With `--minutes` it trains first. It also draws the bake under its source, in FOLDER.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from poise.blender_addon.job import prepare
from poise.blender_addon.samples.mannequin import add_mannequin, animate
from poise.blender_addon.settings import Settings
from poise.physics_core.policy_files import load_policy
from poise.physics_core.simulation import simulate
from poise.physics_core.training.environment import rehearsal_stage
from poise.physics_core.training.joints.audition import episodes
from poise.physics_core.training.joints.course import stage_for
from poise.physics_core.training.plan import Plan
from poise.physics_core.training.trainer import train

from .strips import Strip, draw

EPISODES, POSES = 32, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--jobs", type=int, default=0)
    args = parser.parse_args()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    animate(armature := add_mannequin(), args.skill)
    shot, out = prepare(armature, Settings(mass_kg=70)).shot, args.folder / f"{args.skill}.npz"
    if args.minutes:
        args.folder.mkdir(parents=True, exist_ok=True)
        plan = Plan(args.minutes, jobs=args.jobs, clip_name=args.skill, method="joints")
        train(shot, out, plan, print)

    policy, seconds = load_policy(out), shot.clip.duration_s
    stage = stage_for(rehearsal_stage(shot, seconds), policy)
    up, returns = zip(*episodes(stage, policy.layers, EPISODES, seconds, seed=1), strict=True)
    take = simulate(replace(shot, controller="learned", policy=policy))
    bake = "falls" if take.fell_at_s else f"{1e3 * take.pose_error_m:.0f} mm"
    print("| Skill | Samples | Minutes | Episodes | Return | Bake |\n" + "|---" * 6 + "|")
    print(
        f"| {args.skill} | {policy.samples:,} | {policy.seconds / 60:.1f} "
        f"| {sum(up)} of {EPISODES} | {np.mean(returns):.2f} | {bake} |"
    )
    times_s, side = np.linspace(0, seconds, POSES), np.array([0.0, -1, 0])
    clips = {"Source": shot.clip, "Policy": take.clip}
    rows = [Strip(name, shot.ragdoll, clip, times_s, side) for name, clip in clips.items()]
    draw(rows, out.with_suffix(".png"))


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
