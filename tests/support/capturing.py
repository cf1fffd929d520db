"""Makes the mannequin's shots in Blender. As a script, it rewrites tests/data/shots."""

import os
import zipfile

import bpy

from places import SHOTS
from poise.blender_addon.job import prepare
from poise.blender_addon.samples.mannequin import add_mannequin, perform
from poise.blender_addon.samples.motions import captured, generated_walk, sit
from poise.blender_addon.settings import Settings
from poise.physics_core import storage

_ONCE = dict.fromkeys(("backflip", "cartwheel", "punch"), (1,))
CYCLES = {"walk": (1, 2, 3, 4, 6), "run": (1, 2, 3, 4), **_ONCE}
"""The lengths in which the tests use each of PyBullet's clips."""
PLAIN = Settings(mass_kg=70, assist=0, settle=False)


def _performed(motion, settings):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    armature = add_mannequin()
    perform(armature, motion)
    return prepare(armature, settings).shot


def capture(clip, cycles):
    return _performed(captured(clip, cycles), PLAIN)


def shots_to_store():
    """By the name of the file."""
    shots = {f"{clip}-{n}.npz": capture(clip, n) for clip in CYCLES for n in CYCLES[clip]}
    shots["sit-1.npz"] = _performed(sit(0, 2.8), PLAIN)
    return shots | {"demo.npz": _performed(generated_walk(8, 30), Settings())}


def save_packed(shot, path):
    """LZMA finds the repeated cycles, which lie too far apart for NumPy's own compression."""
    storage.save(shot, path)
    with zipfile.ZipFile(path) as plain:
        members = {name: plain.read(name) for name in plain.namelist()}
    with zipfile.ZipFile(path, "w") as packed:
        for name, content in members.items():  # Undated, so that the same shot is the same file.
            packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_LZMA)


if __name__ == "__main__":
    for name, shot in shots_to_store().items():
        save_packed(shot, SHOTS / name)
    os._exit(0)  # The bpy module can hang as Python shuts down.
