"""Joins rendered tiles into the contents of a video, a contact sheet or a strip."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from ..animation.timeline import set_rate
from ..host.truncation import whole_contents
from .studio import OVERSAMPLING, TILE_PIXELS, render_scene

_SHEET_BANDS, _SHEET_COLUMNS = 2, 6
_SHEET_TILE_PIXELS = (320, 360)

Reel = Sequence[Path]
"""One view's pictures, in order and in one folder."""


def video(reels: Sequence[Reel], rate_hz: float) -> bytes:
    """H.264, with the reels side by side. Leaves a scene in `bpy.data` for the caller to remove."""
    scene = bpy.data.scenes.new("Film")
    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences  # Renamed in 4.4.
    width, height = TILE_PIXELS
    for index, reel in enumerate(reels):
        strip = strips.new_image("Reel", str(reel[0]), index + 1, 1, fit_method="ORIGINAL")
        strip.transform.scale_x = strip.transform.scale_y = 1 / OVERSAMPLING
        for picture in reel:
            whole_contents(picture)
        for picture in reel[1:]:
            strip.elements.append(picture.name)
        strip.blend_type = "ALPHA_OVER"
        strip.transform.offset_x = (index - (len(reels) - 1) / 2) * width
    scene.frame_end = len(reels[0])
    scene.view_settings.view_transform = "Standard"
    render = scene.render
    render.resolution_x, render.resolution_y = width * len(reels), height
    set_rate(scene, rate_hz)
    if hasattr(render.image_settings, "media_type"):  # From 5.0.
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format = "FFMPEG"
    render.ffmpeg.format, render.ffmpeg.codec = "MPEG4", "H264"
    render.ffmpeg.constant_rate_factor = "HIGH"
    render.filepath = str(path := reels[0][0].with_name("film.mp4"))
    render_scene(scene, animation=True)
    return whole_contents(path)


def sheet(reels: Sequence[Reel]) -> bytes:
    """A PNG of evenly spaced moments, left to right, with the reels one above the other."""
    moments = np.linspace(0, len(reels[0]) - 1, _SHEET_BANDS * _SHEET_COLUMNS).round().astype(int)
    rows = [
        np.hstack([_tile(reel[moment]) for moment in band])
        for band in moments.reshape(_SHEET_BANDS, -1)
        for reel in reels
    ]
    # Blender's pictures start at the bottom.
    return _encoded(np.vstack(rows[::-1]), "PNG", reels[0][0].parent)


def strip(reel: Reel, as_jpeg: bool) -> bytes:
    """The pictures left to right, as a JPEG or a PNG."""
    pixels = np.hstack([_tile(picture) for picture in reel])
    return _encoded(pixels, "JPEG" if as_jpeg else "PNG", reel[0].parent)


def _encoded(pixels: Array, file_format: str, folder: Path) -> bytes:
    image = bpy.data.images.new("Sheet", pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(pixels.ravel())
    image.filepath_raw = str(path := folder / f"sheet.{file_format.lower()}")
    image.file_format = file_format
    image.save()
    bpy.data.images.remove(image)
    return whole_contents(path)


def _tile(path: Path) -> Array:
    width, height = _SHEET_TILE_PIXELS
    whole_contents(path)
    picture = bpy.data.images.load(str(path))
    picture.scale(width, height)
    pixels = np.empty((height, width, 4), np.float32)
    picture.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(picture)
    pixels[0] = pixels[:, -1] = 1.0  # A white rule between tiles.
    return pixels
