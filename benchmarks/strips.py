"""Draws takes as strips of capsule figures, with the scenery that is near them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poise.physics_core.maths import plane
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.rotations import UP, Array
from poise.physics_core.ragdoll import RagdollSpec
from poise.physics_core.scenery import Collider
from poise.physics_core.skeleton import Clip

CELL_PIXELS, PIXELS_PER_LEG = (128, 190), 75
COLOURS = {"L": "steelblue", "R": "tomato"}


class Strip(NamedTuple):
    label: str
    ragdoll: RagdollSpec
    clip: Clip
    times_s: Sequence[float]
    way: Array
    """What goes to the right."""
    colliders: Sequence[Collider] = ()
    floor_m: float | None = None
    """By default, the lowest that the body gets."""


def axes_m(ragdoll: RagdollSpec, clip: Clip) -> Array:
    """Points along each body's first capsule, shape (samples, bodies, points, 3)."""
    capsules = [body.shapes[0] for body in ragdoll.bodies]
    points_m = np.array([np.linspace(each.start_m, each.end_m, 7) for each in capsules])
    return clip.positions_m[:, :, None] + points_m @ rot.inverse(clip.rotations)


def draw(rows: list[Strip], path: Path, turned_deg: float = 0.0) -> None:
    from PIL import Image

    width, height = CELL_PIXELS
    sheet = Image.new("RGB", (width * max(len(row.times_s) for row in rows), height * len(rows)))
    for down, row in enumerate(rows):
        right = rot.from_vector(math.radians(turned_deg) * UP) @ rot.unit(row.way * (1 - UP))
        points_m = axes_m(row.ragdoll, row.clip)
        radii_m = np.array([body.shapes[0].radius_m for body in row.ragdoll.bodies])
        bottoms_m = (points_m[..., 2].min(axis=2) - radii_m).min(axis=1)
        floor_m = bottoms_m.min() if row.floor_m is None else row.floor_m
        for across, time_s in enumerate(row.times_s):
            sample = np.abs(row.clip.times_s - time_s).argmin()
            cell = Image.new("RGB", CELL_PIXELS, "white")
            _draw_cell(cell, row, points_m[sample], right, floor_m, f"{row.label} {time_s:.2f} s")
            sheet.paste(cell, (width * across, height * down))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def _draw_cell(cell, row: Strip, pose_m: Array, right: Array, floor_m: float, label: str) -> None:
    from PIL import ImageDraw

    pen, (width, height), bodies = ImageDraw.Draw(cell), CELL_PIXELS, row.ragdoll.bodies
    upright_m = sum(rot.length(np.array(each.joint_in_parent_m)) for each in bodies[:4])
    zoom = PIXELS_PER_LEG / max(row.ragdoll.leg_m, upright_m)
    middle_m = pose_m[:, 3].mean(axis=0)
    bottom_m = max(floor_m, pose_m[..., 2].max() + 0.3 * row.ragdoll.size - height / zoom)

    def seen(points_m: Array) -> Array:
        xs = width / 2 + zoom * (points_m - middle_m) @ right
        return xs + 1j * (height - 10 - zoom * (points_m[..., 2] - bottom_m))

    ground = seen(floor_m * UP).imag
    pen.line([0, ground, width, ground], "gray")
    for collider in row.colliders:
        placed_m = collider.vertices_m @ collider.motion.rotations[0].T
        for corners in seen(placed_m + collider.motion.positions_m[0])[collider.triangles]:
            if len(outline := plane.hull(corners.tolist())) > 1:
                pen.polygon([(each.real, each.imag) for each in outline], "lightgray", "darkgray")
    for body in np.argsort(pose_m[:, 3] @ rot.cross(right, UP)):
        ends = [(each.real, each.imag) for each in seen(pose_m[body, [0, -1]])]
        radius, colour = zoom * bodies[body].shapes[0].radius_m, COLOURS.get(bodies[body].name[-1])
        for r, fill in ((radius + 1, "black"), (radius, colour or "tan")):
            pen.line(ends, fill, round(2 * r))
            for x, y in ends:
                pen.ellipse([x - r, y - r, x + r, y + r], fill)
    pen.text((2, 0), label, "black")
