"""Trains the demo character's policy, and puts it among the presets: `python3 build.py policy`."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import bpy

import poise
from poise.blender_addon.samples.demo_character import add_demo_character
from poise.physics_core.files.atomic import replacing

from .environment import ROOT

MINUTES = 8
_RATE_HZ = 30
_PRESET = ROOT / "presets" / "policies" / "demo_walk.npz"


def save_character(path: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    poise.register()
    try:
        bpy.context.scene.render.fps = _RATE_HZ
        add_demo_character()
        path.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    finally:
        poise.unregister()


def remake_policy(folder: Path, preset: Path) -> int:
    """Returns the status of `poise train`. The preset is replaced only if that succeeds."""
    character, policy = folder / "demo_character.blend", folder / preset.name
    save_character(character)
    train = [str(Path(sys.executable).with_name("poise")), "train", str(character)]
    train += ["--out", str(policy), "--heading", "--minutes", str(MINUTES)]
    # On Ctrl-C, `subprocess.run` would kill the command while it saves its checkpoint.
    if status := subprocess.Popen(train).wait():
        return status
    preset.parent.mkdir(exist_ok=True)
    with replacing(preset) as partial:
        shutil.copyfile(policy, partial)
    print(f"wrote {preset}")
    return 0


if __name__ == "__main__":
    status = 1
    try:
        status = remake_policy(ROOT / "out", _PRESET)
    except KeyboardInterrupt:
        status = 130
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # The bpy module can hang as Python shuts down.
