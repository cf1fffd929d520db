"""Spells a take's rotations as its source does, so that blending the two goes the short way.

The NLA blends channel by channel, and one rotation has many spellings: q and -q, or angles that
are whole turns apart.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...physics_core.maths.rotations import Array
from ..animation.dense_fcurves import dense_transforms, jumps_in
from ..animation.evaluation_scene import backdrop_of
from ..animation.fcurves import write_curves
from ..animation.playback import source_of


def align_to_source(owner: Any, take: Any, frames: Array) -> None:
    """Changes no pose on any frame."""
    turning = [c for c in dense_transforms(owner, take, frames) if c.name.startswith("rotation")]
    sources: list[list[Any]] = [[] for _ in turning]
    with backdrop_of([owner], {owner: source_of(take)}) as backdrop:
        for frame in frames.tolist():
            evaluated = backdrop.evaluated(owner, backdrop.at(frame))
            for curves, rows in zip(turning, sources, strict=True):
                rows.append(evaluated.path_resolve(curves.path)[:])
    for curves, rows in zip(turning, sources, strict=True):
        own, order = curves.values(frames), (curves.bone or owner).rotation_mode
        values = _nearest_spelling(own, np.array(rows), curves.name, order)
        if not np.allclose(values, own, atol=1e-5):
            holds = np.append(jumps_in(values, curves.name), False)
            write_curves(take, curves.path, curves.group, frames, values, holds=holds)


def _nearest_spelling(values: Array, source: Array, name: str, order: str) -> Array:
    spellings = np.stack([values, -values])
    if name == "rotation_euler":
        middle = np.array([axis == order[1] for axis in "XYZ"])
        spellings[1] = np.where(middle, -values, values) + np.pi
    angles = slice({"rotation_quaternion": 0, "rotation_axis_angle": 1}.get(name, 3))
    spellings[..., angles] += 2 * np.pi * np.round((source - spellings)[..., angles] / (2 * np.pi))
    nearest = np.linalg.norm(spellings - source, axis=2).argmin(axis=0)
    return spellings[nearest, np.arange(len(values))]
