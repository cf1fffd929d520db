"""Writes what characters and props play to FBX, glTF or BVH, and leaves the scene as it was."""

from __future__ import annotations

import json
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..physics_core.errors import InputError, require
from ..physics_core.storage import replacing
from . import takes
from .backdrop import backdrop_of
from .export_bvh import write_bvh
from .export_motion import rig_motion
from .export_scene import export_scene
from .quiet import quiet
from .settings import EXPORT_FORMATS

_EXPORTERS = {"fbx": ("fbx", "FBX format"), "glb": ("gltf", "glTF 2.0 format")}
_GLB_JSON_AT = 20


def export_take(armature: Any, path: Path) -> list[Path]:
    """Exports the current take's cast over the take's frames, as it plays now."""
    if (take := takes.current(armature)) is None:
        raise InputError(f'"{armature.name}" has no take; simulate it first.')
    first, last = map(round, take.frame_range)
    return export([part.owner for part in takes.cast_of(armature, take)], (first, last), path)


def export(owners: Sequence[Any], frames: tuple[int, int], path: Path) -> list[Path]:
    """The suffix gives the format. Returns the files, of which BVH needs one for each armature."""
    kind = path.suffix.lower()[1:]
    require(
        kind in EXPORT_FORMATS,
        f'"{path.name}" is of an unknown kind; end it with .{" or .".join(EXPORT_FORMATS)}.',
    )
    require(path.parent.is_dir(), f'There is no folder "{path.parent}"; choose one that exists.')
    require(not path.is_dir(), f'"{path.name}" is a folder; choose another name.')
    require(
        bpy.context.mode in ("OBJECT", "POSE"),
        "An object is being edited; switch to Object Mode or Pose Mode to export.",
    )
    played = range(frames[0], frames[1] + 1)
    if kind == "bvh":
        return _export_bvh([owner for owner in owners if owner.type == "ARMATURE"], played, path)
    operator, add_on = _EXPORTERS[kind]
    require(
        operator in dir(bpy.ops.export_scene),
        f'The add-on "{add_on}" is off; turn it on in Preferences > Add-ons.',
    )
    with replacing(path) as partial:
        _export_scene(owners, played, partial, path.stem)
    return [path]


def _rate_hz() -> float:
    render = bpy.context.scene.render
    return float(render.fps / render.fps_base)


def _export_bvh(armatures: list[Any], frames: range, path: Path) -> list[Path]:
    paths = [path, *(path.with_suffix(f".{n + 1}.bvh") for n in range(1, len(armatures)))]
    with ExitStack() as files:
        for armature, each in zip(armatures, paths, strict=True):
            partial = files.enter_context(replacing(each))
            write_bvh(rig_motion(armature, frames), _rate_hz(), partial)
    return paths


def _export_scene(owners: Sequence[Any], frames: range, path: Path, name: str) -> None:
    rate_hz, props = _rate_hz(), [owner for owner in owners if owner.type != "ARMATURE"]
    characters = [
        (owner, rig_motion(owner, frames), [mesh for mesh in _worn(owner) if mesh not in props])
        for owner in owners
        if owner not in props
    ]
    places: dict[Any, list[Any]] = {prop: [] for prop in props}
    with backdrop_of(props, {}) as backdrop:
        for graph in map(backdrop.at, frames if props else ()):
            for prop, rows in places.items():
                rows.append(np.array(backdrop.evaluated(prop, graph).matrix_world))

    with export_scene(name, np.array(frames) - min(frames[0], 0)) as stage:
        for character in characters:
            stage.add_character(*character)
        for prop, rows in places.items():
            stage.add_prop(prop, np.array(rows))
        stage.scene.frame_set(stage.scene.frame_start)
        try:
            with quiet():
                if path.suffix.lower() == ".fbx":
                    stage.show_rest()  # With no skin, the current pose becomes the file's rest.
                    _write_fbx(path)
                else:
                    _write_glb(path, stage.scene, rate_hz)
        except RuntimeError as fault:
            lines = [line for line in str(fault).splitlines() if "Error" in line]
            cause = (lines or ["unknown cause"])[-1].removeprefix("Error:").strip(" .")
            raise OSError(f'Blender cannot export "{name}{path.suffix}" ({cause}).') from fault


def _worn(armature: Any) -> list[Any]:
    """The meshes that it deforms or carries."""
    meshes = (o for o in bpy.context.scene.objects if o.type == "MESH" and not o.hide_render)
    return [m for m in meshes if m.parent == armature or m.find_armature() == armature]


def _write_fbx(path: Path) -> None:
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
    )


def _write_glb(path: Path, scene: Any, rate_hz: float) -> None:
    # The exporter gets a fractional rate wrong, so it is given a whole one and corrected after.
    scene.render.fps_base = 1
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=scene.name,
        export_frame_range=True,
        export_optimize_animation_size=False,
    )
    if scene.render.fps != rate_hz:
        path.write_bytes(_stretched(path.read_bytes(), scene.render.fps / rate_hz))


def _stretched(glb: bytes, factor: float) -> bytes:
    """A .glb with the time of every key multiplied."""
    (json_size,) = struct.unpack_from("<I", glb, 12)
    document = json.loads(glb[_GLB_JSON_AT : _GLB_JSON_AT + json_size])
    chunk = bytearray(glb[_GLB_JSON_AT + json_size :])
    for index in {s["input"] for each in document["animations"] for s in each["samplers"]}:
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        start = 8 + view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        times_s = np.frombuffer(chunk, "<f4", accessor["count"], start)
        times_s *= factor
        accessor["min"], accessor["max"] = [float(times_s[0])], [float(times_s[-1])]
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    sizes = struct.pack("<II", _GLB_JSON_AT + len(text) + len(chunk), len(text))
    return glb[:8] + sizes + b"JSON" + text + bytes(chunk)
