"""Tracks every clip in a folder, and finds the largest pushes that a clip survives.

    .venv/bin/python benchmarks/balance.py FOLDER [--assist 0] [--effort final]
    .venv/bin/python benchmarks/balance.py FOLDER --only walk --push-at 1.5

A `manifest.json` in the folder may give a file's `frames` and `action`. The result is Markdown.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import EFFORTS, Push, Shot
from poise.physics_core.simulation import simulate

SUFFIXES = (".blend", ".bvh", ".fbx", ".glb", ".gltf")
PUSH_S, PUSH_KG, WATCH_S = 0.4, 70.0, 4.0
STEP_NS, LARGEST_NS = 10, 250
SIMBICON_N = {
    "forward": (0, 340),
    "forward right": (230, 230),
    "right": (330, 0),
    "back right": (220, -220),
    "back": (0, -270),
    "back left": (-190, -190),
    "left": (-240, 0),
    "forward left": (-190, 190),
}
"""Yin, Loken and van de Panne (2007): the pushes their 3D walk survived, as (sideways, forward)."""


def read_shots(args: argparse.Namespace) -> Iterator[tuple[str, Shot]]:
    # Imported here so that the processes that only simulate never load Blender.
    from poise.blender_addon.importing.loader import load_file
    from poise.blender_addon.job import prepare
    from poise.blender_addon.settings import Settings

    manifest = args.folder / "manifest.json"
    listed = json.loads(manifest.read_text(encoding="utf-8")) if manifest.exists() else []
    entries = {args.folder / entry["file"]: entry for entry in listed}
    for path in sorted(args.folder.rglob("*")):
        name, entry = path.relative_to(args.folder).as_posix(), entries.get(path, {})
        if path.suffix.lower() not in SUFFIXES or args.only not in name:
            continue
        settings = Settings(
            action=entry.get("action"),
            frames=tuple(entry["frames"]) if "frames" in entry else None,
            assist=args.assist,
            effort=args.effort,
            settle=False,
            mass_kg=None if args.push_at is None else PUSH_KG,
        )
        try:
            yield name, prepare(load_file(path)[0], settings).shot
        except InputError as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)


def track(shot: Shot) -> list[str]:
    take = simulate(shot)
    strayed_m = rot.length(take.clip.positions_m - shot.clip.positions_m)[:, 0].max()
    return [
        "stays up" if take.fell_at_s is None else f"falls at {take.fell_at_s:.1f} s",
        f"{take.pose_error_m * 1000:.0f}",
        f"{strayed_m * 100:.0f}",
        f"{take.assist.mean * 100:.1f}",
        f"{take.cpu_s / shot.clip.duration_s:.2f}",
    ]


def largest_survived_ns(shot: Shot, start_s: float, way: tuple[float, float]) -> int:
    """The impulse is raised in steps until the first fall, so luck beyond it does not count."""
    clip, samples = shot.clip, round((start_s + WATCH_S) * shot.clip.rate_hz)
    clip = replace(clip, rotations=clip.rotations[:samples], positions_m=clip.positions_m[:samples])
    right = rot.unit(clip.rotations[round(start_s * clip.rate_hz), 0, :, 0] * (1, 1, 0))
    direction = rot.unit(way[0] * right + way[1] * np.cross(rot.UP, right))
    for impulse_ns in range(STEP_NS, LARGEST_NS + 1, STEP_NS):
        x, y, _ = (direction * impulse_ns / PUSH_S).tolist()
        pushed = replace(shot, clip=clip, pushes=(Push(start_s, "chest", (x, y, 0.0), PUSH_S),))
        if simulate(pushed).fell_at_s is not None:
            return impulse_ns - STEP_NS
    return LARGEST_NS


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="files whose path contains this")
    parser.add_argument("--assist", type=float, default=1.0)
    parser.add_argument("--effort", choices=EFFORTS, default="draft")
    parser.add_argument("--push-at", type=float, metavar="SECONDS")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the processes that simulate
    shots = dict(read_shots(args))
    if not shots:
        print(f"There is no clip in {args.folder}; name a folder of mocap files.", file=sys.stderr)
        return 2
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        if args.push_at is None:
            print_row("Clip", "Outcome", "Pose mm", "Path cm", "Assist %", "CPU s per s")
            print_row(*["---"] * 6)
            for name, cells in zip(shots, pool.map(track, shots.values()), strict=True):
                print_row(name, *cells)
            return 0
        ways = list(SIMBICON_N.values())
        print_row("N·s", *SIMBICON_N)
        print_row(*["---"] * (len(ways) + 1))
        print_row("SIMBICON", *(round(np.hypot(*way) * PUSH_S) for way in ways))
        for name, shot in shots.items():
            if shot.clip.duration_s < args.push_at + 2:
                print(f"Skipped {name}: it ends too soon after the push.", file=sys.stderr)
                continue
            repeated = [shot] * len(ways), [args.push_at] * len(ways)
            print_row(name, *pool.map(largest_survived_ns, *repeated, ways))
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # The bpy module can hang as Python shuts down.
