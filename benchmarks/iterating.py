"""Measures the time from a click to keyframes, and final effort on two cores. Prints Markdown.

    .venv/bin/python -m benchmarks.iterating [clicks|cores] [--repeats 3] [--rate 30]

Times are wall times, the best of the repeats, so run it on a quiet machine. The exit status is 1
if a warm click takes over 2.5 s, or if two cores are in all under 1.7 times as fast as one.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
import traceback
from contextlib import closing
from typing import Any

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import bpy
import numpy as np

import poise
from poise.blender_addon import directing
from poise.blender_addon.animation.fcurves import write_curves
from poise.blender_addon.job import prepare
from poise.blender_addon.processes import simulation_client
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import add_mannequin, animate, perform
from poise.blender_addon.settings import Settings
from poise.blender_addon.takes import library
from poise.physics_core.shot import Push, Shot

BONES, VERTICES, CLIP_S, PUSH_S = 65, 50_000, 10.0, 8.0
MOST_CLICK_S, LEAST_SPEEDUP = 2.5, 1.7
_FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")


def add_character(rate_hz: int = 30) -> Any:
    """The mannequin with fingers and a dense skin, walking, with every channel keyed."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    armature = add_mannequin()
    _add_bones(armature)
    _thicken(armature.children[0])
    motion = motions.generated_walk(CLIP_S, rate_hz)
    action, frames = perform(armature, motion), np.arange(len(motion.hips_m)) + 1
    curl = 0.1 * np.sin(frames / 9)
    turns = np.stack([np.cos(curl), np.sin(curl), 0 * curl, 0 * curl], axis=1)
    for name in armature.pose.bones.keys():  # noqa: SIM118 (it iterates over bones, not names)
        channels = {"scale": np.ones((len(frames), 3))}
        if name != "Hips":
            channels["location"] = np.zeros((len(frames), 3))
        if name not in motion.turns:
            channels["rotation_quaternion"] = turns
        for channel, values in channels.items():
            write_curves(action, f'pose.bones["{name}"].{channel}', name, frames, values)
    return armature


def _add_bones(armature: Any) -> None:
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones

    def extend(parent: Any, name: str, aside_m: float = 0.0) -> Any:
        bone = bones.new(name)
        bone.parent, bone.head = parent, np.add(parent.tail, (0, aside_m, 0))
        bone.tail = bone.head + parent.vector.normalized() * 0.015
        return bone

    for side in ("Left", "Right"):
        extend(bones[f"{side}ToeBase"], f"{side}Toe_End")
        for at, finger in enumerate(_FINGERS):
            bone = extend(bones[f"{side}Hand"], f"{side}Hand{finger}1", 0.015 * (at - 2))
            for joint in (2, 3, 4):
                bone = extend(bone, f"{side}Hand{finger}{joint}")
    extend(extend(bones["Head"], "HeadTop"), "HeadTop_End")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(armature.data.bones) == BONES


def _thicken(figure: Any) -> None:
    """Subdivides the skin, and gives each vertex four weights as a painted skin has."""
    import bmesh

    mesh = bmesh.new()
    mesh.from_mesh(figure.data)
    while (missing := VERTICES - len(mesh.verts)) > 0:
        fourfold = missing > 3 * len(mesh.verts)
        edges = mesh.edges[:] if fourfold else mesh.edges[:missing]
        bmesh.ops.subdivide_edges(mesh, edges=edges, cuts=1, use_grid_fill=fourfold)
    weights, groups = mesh.verts.layers.deform.active, len(figure.vertex_groups)
    for vertex in mesh.verts:
        own = vertex[weights]
        for group in [(own.keys()[0] + step) % groups for step in (1, 2, 3)]:
            own[group] = own.get(group, 0.001)
    mesh.to_mesh(figure.data)
    mesh.free()


def click(armature: Any) -> dict[str, float]:
    began_s = time.perf_counter()
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    bpy.context.view_layer.update()
    total_s = time.perf_counter() - began_s
    report = library.report_of(armature.poise.result.take_action)
    assert report is not None
    stages = report.seconds
    return {"Read": stages.read, "Simulate": stages.simulate, "Bake": stages.bake, "All": total_s}


def clicks(repeats: int, rate_hz: int) -> bool:
    armature = add_character(rate_hz)
    rows: dict[str, list[dict[str, float]]] = {}

    def measure(row: str) -> None:
        rows.setdefault(row, []).append(click(armature))

    for _ in range(repeats):
        simulation_client.rest()
        measure("Cold")
        armature.poise.seed += 1  # Any change but a push's makes it a full run.
        measure("Warm")
    push = directing.add_push(armature, "chest", round(PUSH_S * rate_hz) + 1, direction=(1, 0, 0))
    for _ in range(repeats):
        armature.poise.seed += 1
        measure(f"Warm, with a push at {PUSH_S:g} s")
        push.arrow.rotation_euler.z += 0.5
        measure("After turning that push")
    best = {row: min(runs, key=lambda run: run["All"]) for row, runs in rows.items()}
    print("\n| Click | Read [s] | Simulate [s] | Bake [s] | All [s] |\n|---|---|---|---|---|")
    for row, run in best.items():
        print(f"| {row} | {' | '.join(f'{seconds:.2f}' for seconds in run.values())} |")
    return best["Warm"]["All"] <= MOST_CLICK_S


def final_shots() -> dict[str, Shot]:
    def shot(clip: str, cycles: int, **settings: Any) -> Shot:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        armature = add_mannequin()
        animate(armature, clip, cycles)
        return prepare(armature, Settings(effort="final", **settings)).shot

    shove = Push(1.0, "chest", (350.0, 0.0, 0.0), 0.2)
    return {
        "A run: a short search": shot("run", 4, assist=0),
        "A shoved walk: a long search": shot("walk", 3, assist=0, pushes=(shove,)),
    }


def cores(repeats: int) -> bool:
    """Each run has a new worker, so the start of every process is counted."""
    print("\n| Final effort | One core [s] | Two cores [s] | Faster |\n|---|---|---|---|")
    rows = {}
    for name, shot in final_shots().items():
        rows[name], poses = np.full(2, np.inf), []
        for jobs in (1, 2) * repeats:
            with closing(simulation_client.Worker(shot, jobs)) as running:
                poses.append(running.take().clip.rotations)
                rows[name][jobs - 1] = min(rows[name][jobs - 1], running.elapsed_s)
        assert all(np.array_equal(poses[0], each) for each in poses)
    rows["Both"] = np.sum(list(rows.values()), axis=0)
    for name, (one_s, two_s) in rows.items():
        print(f"| {name} | {one_s:.1f} | {two_s:.1f} | {one_s / two_s:.2f}× |")
    return bool(rows["Both"][0] >= LEAST_SPEEDUP * rows["Both"][1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("clicks", "cores"), help="default: both")
    parser.add_argument("--repeats", type=int, help="default: 3 for clicks, 1 for cores")
    parser.add_argument("--rate", type=int, default=30, help="of the clicks' clip, in fps")
    options, passed = parser.parse_args(), []
    poise.register()
    if options.part != "cores":
        passed.append(clicks(options.repeats or 3, options.rate))
    if options.part != "clicks":
        passed.append(cores(options.repeats or 1))
    poise.unregister()
    return int(not all(passed))


if __name__ == "__main__":
    status = 1
    try:
        status = main()
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # The bpy module can hang in a normal exit.
