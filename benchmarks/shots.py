"""Bakes the example shots and measures them. The result is Markdown.

    .venv/bin/python -m benchmarks.shots [NAME...] [--out DIR] [--strips docs/images/shots]

A NAME is the start of an example's, such as 05. The exit status is 1 if a measure is out of range.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import bpy
from PIL import Image

from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.preview import write_strip
from poise.blender_addon.samples.example_sets import GROUND
from poise.blender_addon.samples.examples import EXAMPLES, write_example

from .footage import watch
from .rules import rules
from .stories import STORIES

STRIP_PIXELS = 1140
STRIPS = {
    "01-shove": ((40, 52, 60, 70, 90, 140), (0.35, -1)),
    "02-ball": ((20, 22, 28, 34, 44, 100), (1, -0.3)),
    "03-shot-running": ((32, 42, 47, 53, 62, 128), (1, -0.3)),
    "04a-dead-arm": ((1, 20, 77, 96, 115, 134), (1, -0.3)),
    "04b-faint": ((15, 80, 95, 105, 115, 180), (1, -0.8)),
    "05-stairs": ((14, 28, 38, 50, 70, 170), (1, 0.3), (), 0.85),
    "06-get-up": ((40, 95, 140, 185, 225, 320), (1, -0.3)),
    "07-deck": ((31, 61, 91, 121, 151, 211), (0, -1), (), 0.75),
    "08-ramp-and-kerb": ((58, 77, 115, 153, 172, 210), (1, -0.1), (), 0.8),
    "09a-hang": ((20, 58, 67, 74, 84, 130), (0.5, -1)),
    "09b-wire": ((18, 26, 33, 42, 54, 130), (1, -0.2)),
    "10-shoulders": ((46, 52, 57, 62, 68, 78), (0.3, -1)),
    "11-walk-to-mark": ((1, 52, 86, 118, 150, 235), (-0.8, -1)),
    "12-punches": ((12, 19, 60, 73, 90, 125), (1, -0.45)),
    "13-sit": ((8, 34, 68, 84, 142, 190), (0.8, -1)),
    "14-brace": ((14, 24, 30, 38, 60, 118), (1, 0.15)),
    "15-climb": ((45, 70, 100, 150, 180, 230), (1, -0.1), (), 0.8),
    "16-landing": ((40, 54, 62, 70, 84, 130), (1, -0.1), (), 0.8),
    "17-to-the-door": ((14, 24, 38, 62, 95, 140), (-0.5, -1)),
    "18-to-the-knees": ((14, 24, 52, 80, 104, 148), (1, -0.4)),
}
"""For each picture in the manual, what `write_strip` takes after the path."""


def bake_example(name: str, folder: Path) -> None:
    """Writes the example, runs `poise bake` on it, and opens the file that that saves."""
    source, baked = write_example(name, folder), folder / "baked"
    with contextlib.redirect_stdout(io.StringIO()):
        status = cli.main(["bake", str(source), "--out", str(baked)])
    if status != cli.BAKED:
        raise RuntimeError(f"Baking {name} ended with status {status}.")
    load_file(baked / source.name)


def picture(name: str, folder: Path) -> None:
    bpy.data.objects[GROUND].hide_render = True  # A strip has its own floor.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_strip(full := Path(scratch, "strip.png"), *STRIPS[name])
        strip = Image.open(full).convert("RGB")
    strip.thumbnail((STRIP_PIXELS, STRIP_PIXELS), Image.Resampling.LANCZOS)
    strip.save(folder / f"{name}.jpg", quality=76, optimize=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every example")
    parser.add_argument("--out", type=Path, default=Path("out/examples"), help="for the .blends")
    parser.add_argument("--strips", type=Path, metavar="DIR", help="also render the pictures")
    args = parser.parse_args()
    names = [name for name in EXAMPLES if name.startswith(tuple(args.names) or "")]
    if not names:
        parser.error(f"no such example; use one of {', '.join(EXAMPLES)}")

    print("| Shot | Sinks | Past a limit | Body pops | Limb pops | Story | Bake |")
    print("|---" * 7 + "|")
    all_hold = True
    for name in names:
        started = time.perf_counter()
        bake_example(name, args.out)
        took = f"{time.perf_counter() - started:.1f} s"
        footage = watch()
        ruled, story = rules(footage), list(STORIES[name](footage))
        told = "; ".join(f"{check.name} {check}" for check in story)
        print("|", " | ".join([name, *map(str, ruled), told, took]), "|", flush=True)
        all_hold &= all(check.holds for check in (*ruled, *story))
        if args.strips:
            picture(name, args.strips)
    return 0 if all_hold else 1


if __name__ == "__main__":
    status = 1
    try:
        status = main()
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # The bpy module can hang as Python shuts down.
