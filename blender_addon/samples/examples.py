"""The shots of docs/first-bake.md, staged with the same functions as the panel's buttons.

The mannequin starts at the origin and faces -Y, with its left toward +X. There are 30 frames a
second, and no assist.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

from ...physics_core.errors import require
from ...physics_core.files.litter import temporary_folder
from ...physics_core.files.ownership import save_as
from .. import directing, properties
from ..host.quiet import quiet
from ..host.truncation import whole_contents
from . import example_sets as sets
from . import motions
from .mannequin import add_mannequin, perform
from .motions import Performance

_BACKWARD = (0, 1, 0)


def shove() -> None:
    rig = _actor(motions.captured("walk", 4))
    directing.add_push(rig, "chest", frame=45, direction=(1, 0, 0), strength="shove")
    sets.add_studio(eye=(4.8, -8.8, 1.9), target=(0.5, -2.6, 0.8))


def ball() -> None:
    rig = _actor(motions.idle(3.5))
    thrown = sets.add_ball("Ball", radius=0.12)
    sets.key(thrown, "location", {1: (0, -5.7, 0.85), 13: (0, -2.5, 1.4)}, "LINEAR")
    directing.add_prop(rig, thrown, mass_kg=5, release_frame=13)
    sets.add_studio(eye=(6, -2.5, 1.6), target=(0, -0.6, 0.9))


def shot_running() -> None:
    rig = _actor(motions.captured("run", 6))
    rig.location.z = 0.048  # The clip's feet sink this far.
    directing.key(rig, "strength", {36: 1, 38: 0})
    sets.add_studio(eye=(9.5, -6, 1.8), target=(0, -3.6, 0.7))


def dead_arm() -> None:
    rig = _actor(motions.captured("walk", 4))
    directing.key(rig, "strength_arm_l", {38: 1, 42: 0})
    sets.add_studio(eye=(6.5, -5, 1.6), target=(0, -2.6, 0.9))


def faint() -> None:
    rig = _actor(motions.idle(6))
    directing.key(rig, "strength", {15: 1, 105: 0})
    rig.poise.fall = "limp"
    sets.add_studio(eye=(4.5, -3.5, 1.6), target=(0, 0, 0.8))


def stairs() -> None:
    steps, rise, going, edge = 8, 0.18, 0.26, 0.2
    rig = _actor(motions.idle(6))
    rig.location.z = top = steps * rise
    treads = [
        (edge + going * step, top - rise * drop)
        for step in range(steps)
        for drop in (step, step + 1)
    ]
    directing.add_scenery(rig, [sets.add_prism("Stairs", [(-1.2, 0), (-1.2, top), *treads], 2.4)])
    directing.add_push(rig, "chest", frame=15, direction=_BACKWARD, strength="shove")
    directing.key(rig, "balance", {15: 1, 20: 0})
    sets.add_studio(eye=(8.5, 4.8, 2.8), target=(0, 1.4, 1.35))


def get_up() -> None:
    rig = _actor(motions.captured("walk", 11))
    directing.add_hit(rig, "tackle", frame=30, direction=_BACKWARD)
    rig.poise.get_up = "auto"
    sets.add_studio(eye=(7, -3, 1.6), target=(0, -0.6, 0.8))


def deck() -> None:
    rig = _actor(motions.idle(8))
    planks = sets.add_slab("Deck", ys=(-0.6, 0.6), zs=(-0.12, 0), width=2.4)
    rig.location.z = planks.location.z = 0.5
    rolls = {1 + 30 * s: (0, math.radians(8) * (-1) ** (s // 2), 0) for s in range(1, 10, 2)}
    sets.key(planks, "rotation_euler", {1: (0, 0, 0), **rolls}, "BEZIER")
    directing.add_scenery(rig, [planks])
    sets.add_studio(eye=(1, -6.5, 2), target=(0, 0, 1.2))


def ramp_and_kerb() -> None:
    rig = _actor(motions.captured("walk", 6))
    rise = 1.5 * math.tan(math.radians(10))
    ramp = sets.add_prism("Ramp", [(-0.8, 0), (-2.3, rise), (-2.9, rise), (-4.4, 0)], 1.0)
    kerb = sets.add_slab("Kerb", ys=(-8.5, -5.4), zs=(0, 0.12), width=1.0)
    directing.add_scenery(rig, [ramp, kerb])
    sets.add_studio(eye=(10, -4.5, 2), target=(0, -3.8, 0.9))


def hang() -> None:
    rig = _actor(motions.hang(4.5, let_go_s=2))
    rig.location.z = 0.35
    grip = directing.add_pin(rig, "hand.R", end=61).handle.location
    sets.add_rod("Bar", grip - Vector((1.2, 0, 0)), grip + Vector((1.2, 0, 0)), radius=0.018)
    sets.add_studio(eye=(3, -6, 1.7), target=(0, 0, 1.25))


def wire() -> None:
    rig = _actor(motions.idle(4.5))
    handle = directing.add_pin(rig, "pelvis", start=20, end=34).handle
    start, pull = handle.location.copy(), Vector((0, 2.4, 0.6))
    sets.key(handle, "location", {20: start, 46: start + pull}, "BEZIER")
    sets.add_rod("Wire", (0, 0, 0), 3 * pull, radius=0.008).parent = handle
    sets.add_studio(eye=(9, 0.5, 1.8), target=(0, 2.2, 1.1))


def shoulders() -> None:
    other = _actor(motions.captured("walk", 4), "Passer-By")
    other.location, other.rotation_euler.z = (0.41, -3.6, 0), math.pi
    other.children[0].data.materials[0].diffuse_color = (0.3, 0.48, 0.7, 1.0)
    directing.add_character(_actor(motions.captured("walk", 4)), other)
    sets.add_studio(eye=(7.5, -6, 2), target=(0.2, -2.1, 0.9))


def walk_to_mark() -> None:
    scene, rig = bpy.context.scene, add_mannequin()
    scene.render.fps, scene.frame_end = motions.RATE_HZ, 240
    directing.set_gait(rig, "walk")
    directing.add_curve(rig, [(0, 0), (0.2, -1.6), (1.6, -3.2), (3.4, -3.6)])
    directing.add_mark(rig)
    sets.add_studio(eye=(1.5, -11, 2.6), target=(1.6, -1.8, 0.8))


def punches() -> None:
    rig = _actor(motions.idle(2.5))
    directing.add_hit(rig, "jab", frame=15, direction=_BACKWARD)
    directing.add_hit(rig, "gut", frame=65, direction=_BACKWARD)
    sets.add_studio(eye=(5, -2.5, 1.5), target=(0, 0.1, 0.9))


def sit() -> None:
    rig = _actor(motions.sit(down_s=0.3, up_s=4))
    directing.add_push(rig, "chest", frame=72, direction=(1, 0, 0), strength=25)
    sets.add_studio(eye=(3.5, -4, 1.4), target=(0, 0.1, 0.8))


def brace() -> None:
    rig = _actor(motions.idle(4))
    directing.add_scenery(rig, [sets.add_slab("Wall", ys=(-1.1, -0.9), zs=(0, 2.1), width=1.6)])
    directing.add_push(rig, "chest", frame=15, direction=(0, -1, 0), strength=85)
    sets.add_studio(eye=(5.5, 1, 1.6), target=(0, -0.4, 0.9))


def climb() -> None:
    steps, rise, going, landing = 4, 0.17, 0.29, 1.6
    up = [(-1.5 - going * step, rise * (step + top)) for step in range(steps) for top in (0, 1)]
    down = [(2 * up[-1][0] - landing - y, z) for y, z in reversed(up)]
    rig = _actor(motions.captured("walk", 8))
    directing.add_scenery(rig, [sets.add_prism("Stairs", [*up, *down], 1.4)])
    sets.add_studio(eye=(10, -3.2, 2), target=(0, -3.2, 1.2))


def landing() -> None:
    rig = _actor(motions.captured("walk", 5))
    rig.location.z = height = 0.8
    directing.add_scenery(rig, [sets.add_slab("Ledge", ys=(-1.6, 0.8), zs=(0, height), width=1.4)])
    sets.add_studio(eye=(8, -2.5, 1.6), target=(0, -2, 1))


def to_the_door() -> None:
    rig = _actor(motions.idle(4.7))
    directing.add_hit(rig, "shove", frame=15, direction=_BACKWARD, strength=1.2)
    rig.poise.outcome = "stay-up"
    directing.add_end_mark(rig, (1.1, 1.7), facing=(1, 0), frame=135)
    sets.add_slab("Door", ys=(1.25, 2.15), zs=(0, 2), width=0.06).location.x = 2.2
    sets.add_studio(eye=(-2.5, -6, 1.9), target=(0.6, 0.9, 0.9))


def to_the_knees() -> None:
    rig = _actor(motions.idle(5))
    shot = directing.add_hit(rig, "shot", frame=15, direction=_BACKWARD)
    shot.outcome, shot.fall_way, shot.use_fall_frame, shot.fall_frame = "fall", "knees", True, 75
    rig.poise.intensity = 1.5
    sets.add_studio(eye=(5, -2.5, 1.5), target=(0, 0, 0.8))


EXAMPLES: dict[str, Callable[[], None]] = {
    "01-shove": shove,
    "02-ball": ball,
    "03-shot-running": shot_running,
    "04a-dead-arm": dead_arm,
    "04b-faint": faint,
    "05-stairs": stairs,
    "06-get-up": get_up,
    "07-deck": deck,
    "08-ramp-and-kerb": ramp_and_kerb,
    "09a-hang": hang,
    "09b-wire": wire,
    "10-shoulders": shoulders,
    "11-walk-to-mark": walk_to_mark,
    "12-punches": punches,
    "13-sit": sit,
    "14-brace": brace,
    "15-climb": climb,
    "16-landing": landing,
    "17-to-the-door": to_the_door,
    "18-to-the-knees": to_the_knees,
}


def write_example(name: str, folder: Path) -> Path:
    """Replaces the open scene with one of `EXAMPLES`, and saves it as FOLDER/NAME.blend.

    Returns the file, which has a free name if that one is the user's.
    """
    path = folder.absolute() / f"{name}.blend"
    existing = next(parent for parent in path.parents if parent.exists())
    require(existing.is_dir(), f'"{folder}" is not a folder; name one, or a new one.')
    properties.register()
    with temporary_folder() as scratch, quiet():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        EXAMPLES[name]()
        bpy.context.scene.frame_set(1)
        saved = scratch / path.name
        bpy.ops.wm.save_as_mainfile(filepath=str(saved), copy=True, compress=True)
        contents = whole_contents(saved)
    path.parent.mkdir(parents=True, exist_ok=True)
    return save_as(path, lambda partial: partial.write_bytes(contents))


def _actor(motion: Performance, name: str = "Mannequin") -> Any:
    bpy.ops.object.select_all(action="DESELECT")
    rig = add_mannequin(name)
    perform(rig, motion)
    rig.poise.assist = 0
    return rig
