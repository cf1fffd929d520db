"""What a large set that is never neared adds to a bake: `python -m benchmarks.far_set`."""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

import poise
from poise.blender_addon import directing
from poise.blender_addon.samples.mannequin import add_mannequin, animate

TRIANGLES = 5_000_000
RUNS = 9


def ring(name: str, triangles: int, inner_m: float, outer_m: float) -> Any:
    """A level band of quads around the origin."""
    side = round((triangles / 2) ** 0.5)
    places = np.outer(
        np.linspace(inner_m, outer_m, side + 1), np.exp(np.linspace(0, 6.28j, side + 1))
    )
    vertices = np.stack([places.real, places.imag, 0 * places.real], axis=-1).reshape(-1, 3)
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).ravel()
    quads = first[:, None] + (0, side + 1, side + 2, 1)
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.vertices.foreach_set("co", vertices.astype(np.float32).ravel())
    mesh.loops.add(quads.size)
    mesh.loops.foreach_set("vertex_index", quads.astype(np.int32).ravel())
    mesh.polygons.add(len(quads))
    mesh.polygons.foreach_set("loop_start", np.arange(0, quads.size, 4, dtype=np.int32))
    mesh.update(calc_edges=True)
    return mesh


def placed(mesh: Any, place: complex = 0j) -> Any:
    made = bpy.data.objects.new(mesh.name, mesh)
    made.location = place.real, place.imag, 0
    bpy.context.scene.collection.objects.link(made)
    return made


def scattered(count: int) -> list[Any]:
    mesh = ring("House", TRIANGLES // count, 1, 3)
    return [placed(mesh, (30 + at / 10) * np.exp(2.4j * at)) for at in range(count)]


SETS: dict[str, Callable[[], list[Any]]] = {
    "One mesh, to one side": lambda: [placed(ring("Town", TRIANGLES, 1, 30), 60)],
    "One mesh, all around": lambda: [placed(ring("Hills", TRIANGLES, 20, 200))],
    "1,000 objects": lambda: scattered(1000),
}


def click_to_keys_s(rig: Any, seed: int) -> float:
    rig.poise.seed = seed  # or the warm process would answer from its last run
    bpy.context.view_layer.update()
    started = time.perf_counter()
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    return time.perf_counter() - started


def compare(name: str, listed: bool) -> None:
    """Alternates between the scene without the set and with it, so that both see the same load."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig = bpy.context.view_layer.objects.active = add_mannequin()
    animate(rig, "walk", cycles=5)
    objects, scene = SETS[name](), bpy.context.scene.collection
    home = directing.add_scenery(rig) if listed else scene
    for each in objects:
        scene.objects.unlink(each)
    click_to_keys_s(rig, 0)
    bare_s, dressed_s = [], []
    for run in range(RUNS):
        bare_s.append(click_to_keys_s(rig, 2 * run + 1))
        for each in objects:
            home.objects.link(each)
        dressed_s.append(click_to_keys_s(rig, 2 * run + 2))
        for each in objects:
            home.objects.unlink(each)
    bare, dressed = map(statistics.median, (bare_s, dressed_s))
    how = "in the Scenery" if listed else "rendered"
    print(f"| {name}, {how} | {bare:.2f} s | {dressed:.2f} s | {dressed / bare - 1:+.0%} |")


if __name__ == "__main__":
    poise.register()
    for name in SETS:
        for listed in (False, True):
            compare(name, listed)
    poise.unregister()
    sys.stdout.flush()
    os._exit(0)
