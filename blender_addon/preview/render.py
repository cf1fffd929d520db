"""Pictures of a shot: a video and a contact sheet of a source beside its take, or a strip."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import require
from ...physics_core.files.litter import temporary_folder
from ...physics_core.files.ownership import Results, save_as
from ...physics_core.maths import rotations, signals
from ..animation.playback import alone, source_of, source_playback
from ..animation.timeline import Timeline
from ..host.quiet import quiet
from ..host.truncation import cut_short
from ..scene.cast import cast_of
from ..takes import library
from . import camera, encoding
from .scene import Filmed, filming

PREVIEW_ENDS = ("preview.mp4", "sheet.png")
_MOST_FRAMES_PER_S = 30
_CAMERA_LAG_S = 0.35
_WRITE_FAULT = re.compile(r"sav(e|ing)|writ(e|ing)", re.IGNORECASE)
_DRAWN_TYPES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_DATA_KINDS = (
    "scenes",
    "objects",
    "armatures",
    "meshes",
    "materials",
    "cameras",
    "worlds",
    "images",
    "collections",
)


def write_preview(
    armature: bpy.types.Object,
    source_action: bpy.types.Action | None,
    baked_action: bpy.types.Action,
    frames: tuple[int, int],
    results: Results,
) -> None:
    """Writes both `PREVIEW_ENDS`, or neither. Renders copies, so the scene is untouched.

    It shows the take's whole cast and its scenery. The floor and the bone maps are those of each
    armature's last bake.
    """
    timeline = Timeline.of_scene()
    frames = timeline.key_range(frames)
    cast = library.cast_of(armature, baked_action)
    sources = {owner: source_of(action) for owner, action in cast[1:]}
    sources[armature] = source_playback(armature, source_action.name if source_action else None)
    playbacks = {"Take": {owner: alone(owner, action) for owner, action in cast}, "Source": sources}
    rigs = [owner for owner, take in cast if owner == armature or library.report_of(take)]
    actors = [Filmed.of(rig, frames, sources[rig].action) for rig in rigs]
    targets = (pin.target for rig in rigs for pin in rig.poise.pins if pin.enabled and pin.target)
    extras = [thing for thing in (*sources, *targets) if thing not in rigs]
    step = math.ceil(timeline.fps / _MOST_FRAMES_PER_S - 1e-3)
    shown, rate_hz = range(frames[0], frames[1] + 1, step), timeline.fps / step

    with _darkroom() as folder:
        reels, toward_camera = {}, None
        for label, playing in playbacks.items():
            with filming(actors, playing, shown) as stage:
                if toward_camera is None:
                    toward_camera = camera.clearest_direction(stage)
                stage.dress(extras)
                aims, distances = camera.aims(stage), camera.distances(stage, toward_camera)
                lag = _CAMERA_LAG_S * rate_hz
                distances = signals.running_max(distances, round(lag))
                aims, distances = signals.smooth(aims, lag), signals.smooth(distances, lag)
                reels[label] = stage.shoot(aims, distances, toward_camera, f"{label}   ", folder)
        both = [reels["Source"], reels["Take"]]
        video, sheet = encoding.video(both, rate_hz), encoding.sheet(both)
    _save(results, dict(zip(PREVIEW_ENDS, (video, sheet), strict=True)))


def write_strip(
    path: Path,
    frames: Sequence[int],
    toward_camera: Sequence[float] | None = None,
    armatures: Sequence[Any] = (),
    zoom: float = 1.0,
    overwrite: bool = False,
) -> Path:
    """Renders these frames of the open scene, as it plays now, side by side into a PNG or JPEG.

    `toward_camera` is a horizontal world direction, such as (0, -1) for Blender's front view; by
    default it is a three-quarter view. The camera follows `armatures`, by default all that have a
    take, or else the active one. A `zoom` under 1 shows more. The scene is left untouched.
    Returns the file, which has a free name if the user's is in the way, unless `overwrite`.
    """
    scene, active = bpy.context.scene, bpy.context.view_layer.objects.active
    rigs = [rig for rig in scene.objects if rig.type == "ARMATURE"]
    rigs = (
        list(armatures) or list(filter(library.current, rigs)) or [r for r in rigs if r == active]
    )
    require(bool(rigs), "There is no character to show; select an armature, or simulate one.")
    require(len(frames) > 0 and zoom > 0, "The strip is empty; name frames, and a zoom above 0.")
    require(
        toward_camera is None or any(toward_camera[:2]),
        "The strip's direction is vertical or zero; give one such as (0, -1).",
    )
    rigs.sort(key=lambda rig: cast_of(rig)[0] != rig)  # The view and the floor are the leader's.
    actors = [Filmed.of(rig, (min(frames), max(frames) + 1), None) for rig in rigs]
    extras = [
        thing
        for thing in scene.objects
        if (thing.type in _DRAWN_TYPES or thing.instance_collection)
        and not any(part.hide_render for part in (thing, *thing.users_collection))
    ]
    with _darkroom() as folder:
        with filming(actors, {}, frames) as stage:
            if toward_camera is None:
                toward = camera.clearest_direction(stage)
            else:
                toward = rotations.unit(np.array([*toward_camera[:2], 0.0]))
            stage.dress(extras)
            distances = np.full(len(frames), camera.distances(stage, toward).max() / zoom)
            reel = stage.shoot(camera.aims(stage), distances, toward, "", folder)
        picture = encoding.strip(reel, as_jpeg=Path(path).suffix.lower() in (".jpg", ".jpeg"))
    return save_as(path, lambda partial: partial.write_bytes(picture), overwrite)


def _save(results: Results, contents: dict[str, bytes]) -> None:
    try:
        with ExitStack() as files:
            for end, data in reversed(contents.items()):
                files.enter_context(results.writing(end)).write_bytes(data)
    except OSError as fault:
        raise OSError(
            f'Cannot write to "{results.stem.parent}" ({fault.strerror}); '
            "check that it exists, and its free space."
        ) from fault


@contextmanager
def _darkroom() -> Iterator[Path]:
    """Gives a folder to render into. It goes afterwards, with the data-blocks that were made."""

    def blocks() -> set[bpy.types.ID]:
        return {block for kind in _DATA_KINDS for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        with temporary_folder() as folder, quiet():
            try:
                yield folder
            except RuntimeError as fault:
                if not _WRITE_FAULT.search(str(fault)):
                    raise
                raise cut_short(folder) from fault
    finally:
        bpy.data.batch_remove(blocks() - before)
