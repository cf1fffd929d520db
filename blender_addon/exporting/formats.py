"""Writes what characters and props play to FBX, glTF or BVH, and leaves the scene as it was."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...physics_core.errors import InputError, require, require_known
from ...physics_core.files.litter import temporary_folder
from ...physics_core.files.ownership import Results
from ..engines import ANY_ENGINE, ENGINES, Engine
from ..host.quiet import quiet
from ..settings import EXPORT_FORMATS
from ..takes import library
from . import fbx, gltf
from .bvh import write_bvh
from .film import Film, Reel, key_range_of, reels_of
from .followers import with_followers
from .meshes import rest_geometry
from .scene import ExportScene, empty_scene
from .skeletons import skeletons_of

_ADD_ONS = {"fbx": ("fbx", "FBX format"), "glb": ("gltf", "glTF 2.0 format")}


def export_take(
    armature: Any, path: Path, overwrite: bool = False, engine: str | None = None
) -> list[Path]:
    """Exports the current take's cast over the take's frames, as it plays now."""
    if (take := library.current(armature)) is None:
        raise InputError(f'"{armature.name}" has no take; simulate it first.')
    owners = [part.owner for part in library.cast_of(armature, take)]
    reel = Reel.playing(owners, (0, 0))._replace(key_range=key_range_of(take))
    return _export_as(path, overwrite, owners, [reel], engine)


def export_library(
    armature: Any,
    takes: Sequence[Any],
    path: Path,
    overwrite: bool = False,
    engine: str | None = None,
) -> list[Path]:
    """Exports these takes of the armature as the clips of one file, named after their sources."""
    require(bool(takes), f'"{armature.name}" has no take; simulate it first.')
    owners = (part.owner for take in takes for part in library.cast_of(armature, take))
    return _export_as(path, overwrite, list(dict.fromkeys(owners)), reels_of(takes), engine)


def export(
    owners: Sequence[Any], frames: tuple[int, int], path: Path, overwrite: bool = False
) -> list[Path]:
    """Exports these objects, with all that follows them, between two frames of the timeline.

    The suffix gives the format. Returns the files, of which BVH needs one for each character. They
    take a free name unless what is in the way is Poise's own, or `overwrite` allows it.
    """
    return _export_as(path, overwrite, owners, [Reel.playing(owners, frames)], None)


def export_ends(owners: Sequence[Any], suffix: str) -> list[str]:
    """What follows the stem in the name of each file."""
    count = len(_armatures(owners)) if suffix.lower() == "bvh" else 1
    return [suffix, *(f"{number}.{suffix}" for number in range(2, count + 1))]


def _export_as(
    path: Path, overwrite: bool, owners: Sequence[Any], reels: Sequence[Reel], engine: str | None
) -> list[Path]:
    suffix = path.suffix[1:]
    require(
        suffix.lower() in EXPORT_FORMATS,
        f'"{path.name}" is of an unknown kind; end it with .{" or .".join(EXPORT_FORMATS)}.',
    )
    require(path.parent.is_dir(), f'There is no folder "{path.parent}"; choose one that exists.')
    require(not path.is_dir(), f'"{path.name}" is a folder; choose another name.')
    if engine is not None:
        require_known("engine", engine, ENGINES)
    results = Results(path.with_suffix(""), export_ends(owners, suffix), overwrite)
    export_into(results, owners, reels, suffix, ENGINES.get(engine or "", ANY_ENGINE))
    results.tell()
    return results.written


def export_into(
    results: Results, owners: Sequence[Any], reels: Sequence[Reel], suffix: str, engine: Engine
) -> None:
    """To results that have the `export_ends`."""
    kind, armatures = suffix.lower(), _armatures(owners)
    _require_ready(kind, owners)
    require(
        kind != "bvh" or len(reels) == 1,
        "A BVH file holds one clip; export several takes as FBX or glTF.",
    )
    anchors = with_followers(owners)
    film = Film.of(reels, owners, _armatures(anchors) if kind == "bvh" else anchors, engine)
    skeletons = skeletons_of(anchors, film.played, film.roles)
    for armature in film.roles:
        film.root(skeletons[armature], engine)
    if kind == "bvh":
        for armature, end in zip(armatures, export_ends(owners, suffix), strict=True):
            with results.writing(end) as partial:
                write_bvh(skeletons[armature], film.rate_hz, partial)
        return

    is_fbx, name = kind == "fbx", film.cuts[0].name
    conventions = fbx.conventions(engine.fbx_metres_per_unit) if is_fbx else gltf.CONVENTIONS
    with ExitStack() as undo:
        geometry = rest_geometry(anchors, reels[0].key_range[0], undo)
        samples = film.cuts[-1].samples.stop
        scene, contents = undo.enter_context(empty_scene(name, samples, film.rate_hz))
        stage = ExportScene(scene, conventions, film.metres_per_unit, contents)
        stage.fill(anchors, film.played, skeletons, geometry)
        # Under a plain name, because the exporters cannot take every one that a disk can.
        draft = undo.enter_context(temporary_folder()) / f"take.{kind}"
        try:
            with quiet():
                (fbx.write_fbx if is_fbx else gltf.write_glb)(stage, film.cuts, draft)
        except RuntimeError as fault:
            lines = [line for line in str(fault).splitlines() if "Error" in line]
            cause = (lines or ["unknown cause"])[-1].removeprefix("Error:").strip(" .")
            raise OSError(f'Blender cannot export "{name}" as {kind} ({cause}).') from fault
        with results.writing(suffix) as partial:
            shutil.copyfile(draft, partial)


def _armatures(objects: Iterable[Any]) -> list[Any]:
    return [each for each in objects if each.type == "ARMATURE" and each.data.bones]


def _require_ready(kind: str, owners: Sequence[Any]) -> None:
    require(
        bool(_armatures(owners) if kind == "bvh" else owners),
        f"There is nothing that a .{kind} file can hold; choose a character to export.",
    )
    require(
        bpy.context.mode in ("OBJECT", "POSE"),
        "An object is being edited; switch to Object Mode or Pose Mode to export.",
    )
    if kind in _ADD_ONS:
        operator, add_on = _ADD_ONS[kind]
        require(
            operator in dir(bpy.ops.export_scene),
            f'The add-on "{add_on}" is off; turn it on in Preferences > Add-ons.',
        )
