"""Measures a joint policy on one of PyBullet's copies of DeepMimic's clips, on a 70 kg mannequin.

    .venv/bin/python -m benchmarks.skills backflip FOLDER [--minutes 30]

With `--minutes` it trains first. It also draws the bake under its source, in FOLDER.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import bpy
import numpy as np

from poise.blender_addon.job import prepare
from poise.blender_addon.samples.mannequin import add_mannequin, animate
from poise.blender_addon.settings import Settings
from poise.physics_core.capture.cycle_extension import continued
from poise.physics_core.maths import rotations as rot
from poise.physics_core.policy_files import load_policy
from poise.physics_core.shot import Push, Shot
from poise.physics_core.simulation import simulate
from poise.physics_core.training.environment import rehearsal_stage
from poise.physics_core.training.joints.audition import episodes
from poise.physics_core.training.joints.course import stage_for
from poise.physics_core.training.plan import Plan
from poise.physics_core.training.trainer import train

from .learning import PUSH_S, STEP_M_S, cut, first_fall
from .strips import Strip, draw

EPISODES, POSES = 32, 12
WATCH_S = 2.0


def largest_push_m_s(shot: Shot, axis: int) -> float:
    """As the paper found its own: on the pelvis, halfway, harder until the first fall.

    It is along this axis of the first pose's pelvis. A clip that is a cycle goes on for a while.
    """
    start_s, clip = shot.clip.duration_s / 2, continued(shot.clip, shot.ragdoll.size, WATCH_S)
    shot = cut(replace(shot, clip=clip), 0, max(start_s + WATCH_S, shot.clip.duration_s))
    way = rot.unit(clip.rotations[0, 0, :, axis] * (1 - rot.UP))
    step_n = STEP_M_S * shot.ragdoll.mass_kg / PUSH_S * way
    pushes = (Push(start_s, "pelvis", tuple(steps * step_n), PUSH_S) for steps in range(1, 61))
    return STEP_M_S * first_fall([replace(shot, pushes=(push,)) for push in pushes])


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
    up, returns, *_ = zip(*episodes(stage, policy.layers, EPISODES, seconds, seed=1), strict=True)
    take = simulate(learned := replace(shot, controller="learned", policy=policy))
    forward, right = (largest_push_m_s(learned, axis) for axis in (1, 0))
    bake = "falls" if take.fell_at_s else f"{1e3 * take.pose_error_m:.0f} mm"
    print("| Skill | Samples | Minutes | Episodes | Return | Bake | Pushes, m/s |")
    print("|---" * 7 + "|")
    print(
        f"| {args.skill} | {policy.samples:,} | {policy.seconds / 60:.1f} "
        f"| {sum(up)} of {EPISODES} | {np.mean(returns):.2f} | {bake} "
        f"| {forward:.1f} forward, {right:.1f} right |"
    )
    times_s, side = np.linspace(0, seconds, POSES), np.ptp(shot.clip.positions_m[:, 0], axis=0)
    clips = {"Source": shot.clip, "Policy": take.clip}
    rows = [Strip(name, shot.ragdoll, clip, times_s, side) for name, clip in clips.items()]
    draw(rows, out.with_suffix(".png"))


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
