"""Renders the README's animation: the unassisted mannequin takes four hits, side by side.

.venv/bin/python -m benchmarks.reel docs/images/hits.gif
"""

import os
import sys
import tempfile
from pathlib import Path

from poise.blender_addon import cli

os.environ.update(cli.ONE_THREAD)

import bpy
from PIL import Image, ImageDraw

from poise.blender_addon import directing, properties
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.preview import write_strip
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import add_mannequin, perform
from poise.physics_core.simulation import simulate

HIT_FRAME, FRAMES, TILE_PIXELS = 40, range(28, 140, 2), (210, 220)
LABEL_PIXELS = 24
"""The top of a strip, which has the frame's number."""
SHOTS = {  # kind: whether it walks, the way that the blow travels, and the way to the camera
    "shove": (True, (1, 0.3, 0), (0.3, -1)),
    "gut": (False, (0, 1, 0), (1, -0.6)),
    "shot": (True, (0, 1, 0), (1, -0.8)),
    "tackle": (False, (0.3, 1, 0), (1, -0.4)),
}


def filmed(kind: str, folder: Path) -> list[Image.Image]:
    walks, way, toward_camera = SHOTS[kind]
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig = add_mannequin()
    perform(rig, motions.captured("walk", 4) if walks else motions.idle(5))
    rig.poise.assist = 0
    directing.add_hit(rig, kind, frame=HIT_FRAME, direction=way)
    job = prepare(rig, settings_of(rig))
    finish(job, simulate(job.shot), 0.0)
    strip = Image.open(write_strip(folder / f"{kind}.png", FRAMES, toward_camera)).convert("RGB")
    width = strip.width // len(FRAMES)
    boxes = (
        (left, LABEL_PIXELS, left + width - 1, strip.height - 1)
        for left in range(0, strip.width, width)
    )
    tiles = [strip.resize(TILE_PIXELS, Image.Resampling.LANCZOS, box) for box in boxes]
    for tile in tiles:
        ImageDraw.Draw(tile).text((8, 4), kind, "white", font_size=15)
    return tiles


def main(path: Path) -> None:
    properties.register()
    with tempfile.TemporaryDirectory() as folder:
        reels = [filmed(kind, Path(folder)) for kind in SHOTS]
    pictures = [Image.new("RGB", (TILE_PIXELS[0] * len(reels), TILE_PIXELS[1])) for _ in FRAMES]
    for column, reel in enumerate(reels):
        for picture, tile in zip(pictures, reel, strict=True):
            picture.paste(tile, (column * TILE_PIXELS[0], 0))
    palette = pictures[len(pictures) // 2].quantize(32)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    milliseconds = round(1000 * FRAMES.step / motions.RATE_HZ)
    first.save(path, save_all=True, append_images=rest, duration=milliseconds, loop=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # Blender's module can hang at exit.
