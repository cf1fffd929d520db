"""Opens an input file as the whole scene, for the command line and for scripts."""

import gc
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import bpy
import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.files.litter import temporary_folder
from ...physics_core.maths.rotations import UP, Array, between, to_quaternion
from ..animation.fcurves import HAS_SLOTS
from ..animation.timeline import note_rate_of_file, set_rate
from ..host.quiet import quiet
from ..host.typed_paths import typed_path
from ..rigs.validation import LyingDownError
from .bvh_cleaning import clean_bvh
from .clips import start_on_motion
from .size_check import FBX_MAGIC, require_openable, require_within_limits
from .skinless import with_skin

_OLDEST_FBX = 7100

Read = TypeVar("Read")


def load_file(path: Path | str) -> list[Any]:
    """Replaces the scene with the file's and returns its armatures. Runs no script from it."""
    path = typed_path(path).absolute()
    suffix = path.suffix.lower()
    _require_readable(path)
    try:
        with quiet():
            if suffix == ".blend":
                bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
            elif suffix == ".bvh":
                _import_bvh(path)
            elif suffix == ".fbx":
                _import_fbx(path)
            else:
                _import_gltf(path)
    except RuntimeError as fault:
        if "RecursionError" in str(fault):
            raise InputError(
                f'"{path.name}" nests its joints too deeply for Blender\'s importer; '
                "shorten its longest chain."
            ) from fault
        lines = [line for line in str(fault).splitlines() if line.strip()]
        cause = next((line for line in reversed(lines) if "Error" in line), "unknown cause")
        cause = cause.removeprefix("Error:").strip(" .")[:120]
        raise InputError(
            f'Blender cannot read "{path.name}" ({cause}); export or save it again.'
        ) from fault
    gc.collect()  # The importers' trees of joints are cycles, and hold every key as Python floats.
    armatures = scene_armatures(path.name)
    if suffix != ".blend":
        start_on_motion(path, armatures)
        note_rate_of_file(bpy.context.scene)
    return armatures


def scene_armatures(file_name: str) -> list[Any]:
    """The scene's armatures: the active one, then the others by name."""
    active = bpy.context.view_layer.objects.active
    armatures = [found for found in bpy.context.scene.objects if found.type == "ARMATURE"]
    if not armatures:
        raise InputError(f'"{file_name}" has no armature; use a file with a rigged character.')
    return sorted(armatures, key=lambda armature: (armature != active, armature.name))


def stood_up(path: Path, read: Callable[[], Read], notices: list[str]) -> Read:
    """What `read` gives, once an imported figure that lies along another axis is upright."""
    try:
        return read()
    except LyingDownError as fault:
        if path.suffix.lower() == ".blend":
            raise
        _stand_up(fault.up)
        notices.insert(0, f"The file's up axis is {fault.axis}, so the scene was turned upright.")
        return read()


def _stand_up(up: Array) -> None:
    """Turns the whole scene until this world axis is +Z, by a parent so that no key changes."""
    scene = bpy.context.scene
    roots = [found for found in scene.objects if found.parent is None]
    turntable = bpy.data.objects.new("Upright", None)
    turntable.rotation_mode = "QUATERNION"
    turntable.rotation_quaternion = np.roll(to_quaternion(between(up, UP)), 1)
    scene.collection.objects.link(turntable)
    for root in roots:
        root.parent = turntable
    bpy.context.view_layer.update()


def _require_readable(path: Path) -> None:
    require_openable(path)
    try:
        require_within_limits(path)
    except OSError as fault:
        raise InputError(
            f'"{path.name}" cannot be opened ({fault.strerror}); check its permissions.'
        ) from fault


def _empty_scene() -> None:
    # Unlike read_factory_settings, this keeps the preferences, and so this add-on, loaded.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def _import_gltf(path: Path) -> None:
    _empty_scene()
    bpy.ops.import_scene.gltf(filepath=str(path))
    if any(each.type == "ARMATURE" for each in bpy.data.objects) or not bpy.data.actions:
        return
    _empty_scene()
    with temporary_folder() as folder:
        bpy.ops.import_scene.gltf(filepath=str(with_skin(path, folder)))


def _import_bvh(path: Path) -> None:
    bvh = clean_bvh(path.read_bytes(), path.name)
    _empty_scene()
    with temporary_folder() as folder:
        clean = folder / "clip.bvh"
        clean.write_text(bvh.text, encoding="ascii")
        bpy.ops.import_anim.bvh(filepath=str(clean), frame_start=1, use_fps_scale=False)
    armature = bpy.context.object
    for stand_in, name in bvh.names.items():
        armature.data.bones[stand_in].name = name
    # Blender's names are UTF-8, and a file's need not be.
    name = bpy.path.display_name_from_filepath(path.name)
    animation = armature.animation_data
    armature.name = armature.data.name = animation.action.name = name
    if HAS_SLOTS:
        animation.action_slot.name_display = name
    set_rate(bpy.context.scene, bvh.rate_hz)


def _import_fbx(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(len(FBX_MAGIC) + 4)
    if len(header) < len(FBX_MAGIC) + 4 or not header.startswith(FBX_MAGIC):
        raise InputError(
            f'"{path.name}" is not a binary FBX; export it as binary FBX 2013 or later.'
        )
    (version,) = struct.unpack("<I", header[-4:])
    if version < _OLDEST_FBX:
        raise InputError(
            f'"{path.name}" is FBX {version}, too old for Blender; export it as FBX 2013 or later.'
        )
    _empty_scene()
    try:
        bpy.ops.import_scene.fbx(filepath=str(path))
    except RuntimeError:
        if bpy.app.version < (5, 0):
            raise
        # The Python importer of 5.0 fails on any file with a light.
        _empty_scene()
        bpy.ops.wm.fbx_import(filepath=str(path))
