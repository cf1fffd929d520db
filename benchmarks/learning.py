"""Trains policies on PyBullet's copies of DeepMimic's clips, and measures them.

    .venv/bin/python -m benchmarks.learning train walk FOLDER --minutes 40 --heading
    .venv/bin/python -m benchmarks.learning score walk FOLDER [--only pushes] [--jobs 2]

`train` also keeps the policy as it stood after imitation. `score` bakes unassisted takes with both,
with a policy that answers zero, and with the tracker. The result is Markdown.
"""

from __future__ import annotations

import argparse
import cmath
import math
import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from timeit import repeat

import numpy as np

from poise.physics_core.control.learned.reward import imitation
from poise.physics_core.dynamics.rigid_body import Model, State
from poise.physics_core.gait_files import preset_gait
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths import signals
from poise.physics_core.maths.plane import flat
from poise.physics_core.policy import Layer
from poise.physics_core.policy_files import load_policy
from poise.physics_core.shot import Push, Shot, Take
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from poise.physics_core.training.plan import METHODS, Plan, Status
from poise.physics_core.walk import Walk

from .balance import print_row
from .walking import Map, astray_m, outcome, over, table

EPISODES, EPISODE_S = 32, 20.0
PUSH_S, SETTLED_S, WATCH_S = 0.2, 0.5, 3.0
PAPER_KG, PAPER_N = 45.0, {"walk": (240, 300), "run": (720, 300)}
"""Peng, Abbeel, Levine and van de Panne (2018): the pushes survived, forward and sideways."""
WAYS = {"forward": 1, "left": 1j, "right": -1j}
MOMENTS, STEP_M_S = 8, 0.1
RANDOM_PUSHES, RANDOM_M_S = 128, (0.5, 1.7)
CURVE_RADIUS_M = 2.0
SLOPES_DEG, WAVELENGTHS_M = (4, 8, 12), (3, 4, 5, 6, 7, 8)


class Skill:
    """One clip on the mannequin, repeated for longer than an episode."""

    def __init__(self, name: str) -> None:
        # Imported here so that the processes that only simulate never load Blender.
        import bpy

        from poise.blender_addon.job import prepare
        from poise.blender_addon.samples.mannequin import add_mannequin, animate
        from poise.blender_addon.samples.motions import captured
        from poise.blender_addon.settings import Settings

        once = captured(name)
        self.name, self.cycle_s = name, (len(once.hips_m) - 1) / once.rate_hz
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        armature = add_mannequin()
        animate(armature, name, math.ceil(EPISODE_S / self.cycle_s) + 2)
        self.shot = prepare(armature, Settings(assist=0)).shot
        travel_m = flat(self.shot.clip.positions_m[-1, 0] - self.shot.clip.positions_m[0, 0])
        self.forward = complex(travel_m / abs(travel_m))

    def pushed(self, shot: Shot, phase: float, kick_m_s: complex) -> Shot:
        """On the pelvis, at this share of the cycle. A real kick is forward."""
        start_s = (math.ceil(SETTLED_S / self.cycle_s - phase) + phase) * self.cycle_s
        force_n = kick_m_s * self.forward * shot.ragdoll.mass_kg / PUSH_S
        push = Push(start_s, "pelvis", (force_n.real, force_n.imag, 0.0), PUSH_S)
        return replace(cut(shot, 0, start_s + WATCH_S), pushes=(push,))

    def on_waves(self, shot: Shot, slope_deg: float, length_m: float) -> Shot:
        """They begin a metre ahead."""
        rate, along_m = math.tau / length_m, np.arange(-3, 45, 0.2)
        swell = 1 - np.cos(rate * np.maximum(along_m - 1, 0))
        profile_m = zip(along_m, math.tan(math.radians(slope_deg)) / rate * swell, strict=True)
        hilly, turn = over(shot, list(profile_m)), rot.from_vector(np.angle(self.forward) * rot.UP)
        (ground,) = hilly.scenery.colliders
        ground = replace(ground, vertices_m=ground.vertices_m @ turn.T)
        return replace(hilly, scenery=replace(hilly.scenery, colliders=(ground,)))


def cut(shot: Shot, first: int, seconds: float) -> Shot:
    clip = shot.clip
    samples = slice(first, first + round(seconds * clip.rate_hz) + 1)
    return replace(
        shot, clip=Clip(clip.rate_hz, clip.rotations[samples], clip.positions_m[samples])
    )


def states(model: Model, clip: Clip) -> list[State]:
    spins_rad_s = signals.angular_velocity(clip.rotations, clip.rate_hz)
    com_m = clip.positions_m[:, 0] - model.offsets(clip.rotations)[0][:, 0]
    return list(map(State, clip.rotations, spins_rad_s, com_m, 0 * com_m))


def normalised_return(shot: Shot, take: Take) -> float:
    """Of the take against its source, sample for sample and never re-aligned. A fall ends it."""
    model = Model(shot.ragdoll)
    pairs = zip(states(model, take.clip), states(model, shot.clip), strict=True)
    rewards = np.array([imitation(model, *pair).total for pair in pairs])
    return float((rewards * (shot.clip.times_s < (take.fell_at_s or math.inf))).mean())


def episode(shot: Shot) -> tuple[bool, float]:
    take = simulate(shot)
    return take.fell_at_s is None, normalised_return(shot, take)


def stays_up(shot: Shot) -> bool:
    return simulate(shot).fell_at_s is None


def first_fall(shots: list[Shot]) -> int:
    return next((index for index, shot in enumerate(shots) if not stays_up(shot)), len(shots))


def episodes(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """Each starts on a sample of its own."""
    table("Controller", f"{EPISODE_S:g} s without a fall", "Normalised return")
    for name, shot in rivals.items():
        shots = [cut(shot, first, EPISODE_S) for first in range(EPISODES)]
        up, returns = zip(*run(episode, shots), strict=True)
        print_row(name, f"{sum(up)}/{EPISODES}", f"{np.mean(returns):.3f}")


def pushes(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """The paper's, for this mass, at moments all through the cycle."""
    ahead, aside = (force_n * PUSH_S / PAPER_KG for force_n in PAPER_N[skill.name])
    kicks = {name: way * (aside if way.imag else ahead) for name, way in WAYS.items()}
    table("Controller", *(f"{abs(kick):.2f} m/s {name}" for name, kick in kicks.items()))
    for name, shot in rivals.items():
        cases = product(kicks.values(), np.arange(MOMENTS) / MOMENTS)
        up = np.reshape(list(run(stays_up, [skill.pushed(shot, p, k) for k, p in cases])), (3, -1))
        halfway = ("" if row[MOMENTS // 2] else ", not halfway" for row in up)
        print_row(name, *map(f"{{}}/{MOMENTS}{{}}".format, up.sum(axis=1), halfway))


def largest(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """As the paper found its own: halfway through the cycle, harder until the first fall."""
    table("Controller", *(f"Largest {name}, m/s" for name in WAYS))
    kicks_m_s = STEP_M_S * np.arange(1, 41)
    for name, shot in rivals.items():
        ladders = [[skill.pushed(shot, 0.5, way * k) for k in kicks_m_s] for way in WAYS.values()]
        print_row(name, *(f"{STEP_M_S * count:.1f}" for count in run(first_fall, ladders)))


def random(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """The same pushes for all, at any moment and from any side."""
    table("Controller", "Random pushes of {} to {} m/s survived".format(*RANDOM_M_S))
    low, high = (0, RANDOM_M_S[0], 0), (1, RANDOM_M_S[1], math.tau)
    draws = np.random.default_rng(0).uniform(low, high, (RANDOM_PUSHES, 3))
    for name, shot in rivals.items():
        shots = [skill.pushed(shot, phase, cmath.rect(*kick)) for phase, *kick in draws]
        print_row(name, f"{sum(run(stays_up, shots))}/{RANDOM_PUSHES}")


def hills(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """10 s over ground that rolls along the way, which a policy for joints does not see."""
    table("Controller", *(f"Slopes of up to {degrees}°" for degrees in SLOPES_DEG))
    for name, shot in rivals.items():
        cases = product(SLOPES_DEG, WAVELENGTHS_M)
        up = list(run(stays_up, [skill.on_waves(cut(shot, 0, 10), *case) for case in cases]))
        counts = np.reshape(up, (len(SLOPES_DEG), -1)).sum(axis=1)
        print_row(name, *(f"{count}/{len(WAVELENGTHS_M)}" for count in counts))


def quarter_turn_m(side: int, radius_m: float = CURVE_RADIUS_M) -> np.ndarray:
    """From the origin along X, then to the left (1) or the right (-1), and straight on."""
    arc = 2 + radius_m * 1j * (1 - np.exp(1j * np.linspace(0, math.pi / 2, 90)))
    points = np.concatenate([np.arange(40) / 20, arc, arc[-1] + 1j * np.arange(1, 800) / 20])
    return np.column_stack([points.real, side * points.imag, 0 * points.real])


def curve(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    table("Controller", "Turn", "10 s on the curve", "Furthest, cm", "Course at the end")
    steering = [(name, shot) for name, shot in rivals.items() if shot.policy and shot.policy.steers]
    for (name, shot), side in product(steering, (1, -1)):
        path_m = quarter_turn_m(side)
        take = simulate(replace(cut(shot, 0, 10), walk=Walk(preset_gait("walk"), path_m=path_m)))
        pelvis_m = flat(take.clip.positions_m[:, 0])
        course = np.angle(pelvis_m[-1] - pelvis_m[-1 - round(skill.cycle_s * take.clip.rate_hz)])
        astray_cm = round(100 * astray_m(take, path_m))
        print_row(name, f"{90 * side}°", outcome(take), astray_cm, f"{math.degrees(course):.0f}°")


def speed(skill: Skill, rivals: dict[str, Shot], run: Map) -> None:
    """All of `simulate` on one core, with the other idle: the median of five."""
    table("Controller", "× real time", "With a push")
    for name in ("Trained", "Tracker"):
        calm = cut(rivals[name], 0, 10)
        pushed = replace(calm, pushes=skill.pushed(calm, 0.5, 1.0).pushes)
        costs_s = (np.median(repeat(partial(simulate, shot), number=1)) for shot in (calm, pushed))
        print_row(name, *(f"{10 / cost_s:.1f}" for cost_s in costs_s))


def read_rivals(skill: Skill, folder: Path) -> dict[str, Shot]:
    trained, early = (
        load_policy(folder / f"{skill.name}.npz"),
        folder / f"{skill.name}.imitated.npz",
    )
    silent = tuple(Layer(0 * layer.weights, 0 * layer.biases) for layer in trained.layers)
    policies = {
        "Untrained": replace(trained, layers=silent, steers=False, samples=0, seconds=0.0),
        **({"Imitation": load_policy(early)} if early.exists() else {}),
        "Trained": trained,
    }
    table("Policy", "Samples", "Minutes")
    for name, policy in policies.items():
        print_row(name, f"{policy.samples:,}", f"{policy.seconds / 60:.1f}")
    learned = {n: replace(skill.shot, controller="learned", policy=p) for n, p in policies.items()}
    return learned | {"Tracker": skill.shot}


def train(skill: Skill, args: argparse.Namespace) -> None:
    from poise.physics_core.training import task_course, trainer

    out, recipe = args.folder / f"{skill.name}.npz", task_course.Recipe()
    if args.no_teacher:
        recipe = replace(recipe, imitated_samples=0)

    def tell(status: Status) -> None:
        print(status, flush=True)
        if status.stage == "imitation":
            shutil.copy(out, out.with_suffix(".imitated.npz"))

    args.folder.mkdir(parents=True, exist_ok=True)
    plan = Plan(args.minutes, args.heading, args.resume, args.jobs, clip_name=skill.name)
    trainer.train(skill.shot, out, replace(plan, method=args.method), tell, recipe=recipe)


def main() -> None:
    every = episodes, pushes, largest, random, hills, curve, speed
    trials = {each.__name__: each for each in every}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=("train", "score"))
    parser.add_argument("skill", choices=PAPER_N)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--minutes", type=float, default=Plan.minutes)
    parser.add_argument("--method", choices=METHODS, default="tasks")
    parser.add_argument("--heading", action="store_true")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--no-teacher", action="store_true")
    parser.add_argument("--only", choices=trials, nargs="+", default=trials)
    parser.add_argument("--of", nargs="+", help="controllers, by their names in the tables")
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the processes that simulate
    skill = Skill(args.skill)
    if args.job == "train":
        return train(skill, args)
    rivals = read_rivals(skill, args.folder)
    rivals = {name: rivals[name] for name in args.of or rivals}
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for name in args.only:
            trials[name](skill, rivals, pool.map)
    return None


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
