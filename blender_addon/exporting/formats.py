"""Writes what characters and props play to FBX, glTF or BVH, and leaves the scene as it was."""

import math
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import InputError, require
from ...physics_core.files.litter import temporary_folder
from ...physics_core.files.ownership import Results
from ...physics_core.maths.rotations import Array
from .. import properties
from ..animation.playback import playing_now
from ..animation.timeline import Timeline
from ..host.quiet import quiet
from ..report import Report
from ..settings import EXPORT_FORMATS
from ..takes import library
from . import fbx, gltf
from .bvh import write_bvh
from .followers import with_followers
from .meshes import rest_geometry
from .recordings import record
from .scene import ExportScene, empty_scene
from .skeletons import skeletons_of

_ADD_ONS = {"fbx": ("fbx", "FBX format"), "glb": ("gltf", "glTF 2.0 format")}
_WRITERS = {"fbx": (fbx.write_fbx, fbx.CONVENTIONS), "glb": (gltf.write_glb, gltf.CONVENTIONS)}


def export_take(armature: Any, path: Path, overwrite: bool = False) -> list[Path]:
    """Exports the current take's cast over the take's frames, as it plays now."""
    if (take := library.current(armature)) is None:
        raise InputError(f'"{armature.name}" has no take; simulate it first.')
    first, last = map(round, take.frame_range)
    owners = [part.owner for part in library.cast_of(armature, take)]
    return _export_as(path, overwrite, owners, (first, last))


def export(
    owners: Sequence[Any], frames: tuple[int, int], path: Path, overwrite: bool = False
) -> list[Path]:
    """Exports these objects, with all that follows them, between two frames of the timeline.

    The suffix gives the format. Returns the files, of which BVH needs one for each character. They
    take a free name unless what is in the way is Poise's own, or `overwrite` allows it.
    """
    return _export_as(path, overwrite, owners, Timeline.of_scene().key_range(frames))


def export_ends(owners: Sequence[Any], suffix: str) -> list[str]:
    """What follows the stem in the name of each file."""
    count = len(_armatures(owners)) if suffix.lower() == "bvh" else 1
    return [suffix, *(f"{number}.{suffix}" for number in range(2, count + 1))]


def export_into(
    results: Results, owners: Sequence[Any], frames: tuple[int, int], suffix: str
) -> None:
    """The same as `export`, to results that have the `export_ends`."""
    _write(results, owners, Timeline.of_scene().key_range(frames), suffix)


def _export_as(
    path: Path, overwrite: bool, owners: Sequence[Any], key_range: tuple[int, int]
) -> list[Path]:
    suffix = path.suffix[1:]
    require(
        suffix.lower() in EXPORT_FORMATS,
        f'"{path.name}" is of an unknown kind; end it with .{" or .".join(EXPORT_FORMATS)}.',
    )
    require(path.parent.is_dir(), f'There is no folder "{path.parent}"; choose one that exists.')
    require(not path.is_dir(), f'"{path.name}" is a folder; choose another name.')
    results = Results(path.with_suffix(""), export_ends(owners, suffix), overwrite)
    _write(results, owners, key_range, suffix)
    results.tell()
    return results.written


def _write(
    results: Results, owners: Sequence[Any], key_range: tuple[int, int], suffix: str
) -> None:
    kind, armatures = suffix.lower(), _armatures(owners)
    _require_ready(kind, owners)
    frames, rate_hz = _samples(*key_range)
    reports = {each: report for each in armatures if (report := _report_of(each))}
    anchors = with_followers(owners)
    played = record(_armatures(anchors) if kind == "bvh" else anchors, frames)
    skeletons = skeletons_of(anchors, played, {o: report.bones for o, report in reports.items()})
    if kind == "bvh":
        for armature, end in zip(armatures, export_ends(owners, suffix), strict=True):
            with results.writing(end) as partial:
                write_bvh(skeletons[armature], rate_hz, partial)
        return

    sizes = (report.inferred.metres_per_unit for report in reports.values())
    metres_per_unit = next(sizes, bpy.context.scene.unit_settings.scale_length)
    write, conventions = _WRITERS[kind]
    with ExitStack() as undo:
        geometry = rest_geometry(anchors, frames[0], undo)
        name = _clip_name(owners[0])
        scene, contents = undo.enter_context(empty_scene(name, len(frames), rate_hz))
        stage = ExportScene(scene, conventions, metres_per_unit, contents)
        stage.fill(anchors, played, skeletons, geometry)
        # Under a plain name, because the exporters cannot take every one that a disk can.
        draft = undo.enter_context(temporary_folder()) / f"take.{kind}"
        try:
            with quiet():
                write(stage, draft)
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


def _samples(first: int, last: int) -> tuple[Array, float]:
    """The key frames to write, and their rate [Hz] at the pace of the timeline.

    Where Time Stretching slows the keys down, there are samples between them too.
    """
    fps, stretch = Timeline.of_scene()
    per_key = math.ceil(stretch)
    frames = first + np.arange((last - first) * per_key + 1) / per_key
    return frames, fps * per_key / stretch


def _report_of(armature: Any) -> Report | None:
    # Merely reading the settings of an object that has none would store some on it.
    has_settings = properties.is_registered() and armature.is_property_set("poise")
    return library.report_of(
        library.current(armature) if has_settings else library.showing(armature)
    )


def _clip_name(owner: Any) -> str:
    return str((library.showing(owner) or playing_now(owner).action or owner).name)
