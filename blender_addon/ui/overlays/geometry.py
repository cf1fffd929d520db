"""The lines and triangles of each overlay, from a recording. Nothing here touches Blender."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....physics_core.diagnosis.falls import support_m
from ....physics_core.maths import plane
from ....physics_core.maths import rotations as rot
from ....physics_core.maths.rotations import UP, Array
from ....physics_core.skeleton import Clip
from ...takes.overlay_data import Recording

ARROW_M_PER_WEIGHT = 2.0
"""The length of the assist's arrow at one body weight, on an adult."""
_FAINTEST_ASSIST = 0.005
_BLOW_M, _BLOW_SHOWS_S = 0.5, 0.25
_APART_M, _NAME_OVER_M = 1.4, 0.12
_AROUND = 16
_CIRCLE = np.exp(2j * np.pi * np.arange(_AROUND + 1) / _AROUND)
_LIGHT = rot.unit(np.array([0.3, -0.4, 0.85]))

Colour = tuple[float, float, float, float]
SHAPES: Colour = (0.25, 0.85, 1.0, 0.8)
GHOST: Colour = (0.55, 0.75, 1.0, 0.3)
COMPARED: Colour = (0.85, 0.5, 1.0, 0.35)
IN_LINE: Colour = (0.85, 0.65, 1.0, 1.0)
CENTRE: Colour = (1.0, 0.85, 0.1, 1.0)
SUPPORT: Colour = (0.2, 0.95, 0.4, 1.0)
CONTACTS: Colour = (1.0, 0.25, 0.2, 1.0)
ASSIST: Colour = (1.0, 0.35, 0.75, 1.0)
FURNITURE: Colour = (1.0, 0.75, 0.35, 0.55)
BLOW: Colour = (1.0, 0.55, 0.1, 1.0)


class Drawing(NamedTuple):
    points_m: Array
    """Lines, shape (n, 2, 3), or triangles, shape (n, 3, 3)."""
    colour: Colour
    in_front: bool = True
    """Whether it shows through the scene's surfaces."""
    width: float = 2.0
    """Of lines, in pixels."""

    def shaded(self) -> Array:
        """A colour for each corner of its triangles, lit from above."""
        a, b, c = self.points_m.swapaxes(0, 1)
        lit = rot.unit(rot.cross(b - a, c - a)) @ _LIGHT
        colours = np.tile(self.colour, (len(lit), 1))
        colours[:, :3] *= 0.7 + 0.3 * lit[:, None]
        return colours.repeat(3, axis=0)


def shapes(recording: Recording, sample: int) -> list[Drawing]:
    return [Drawing(outlines(*_capsules_m(recording, recording.take, sample)), SHAPES, width=1.0)]


def outlines(starts_m: Array, ends_m: Array, radii_m: Array) -> Array:
    """Each capsule as the lines of two rings and two profiles."""
    grids = _capsule_grids(starts_m, ends_m, radii_m)
    equator = grids.shape[1] // 2
    rings, meridians = grids[:, equator - 1 : equator + 1], grids[:, :, : -1 : _AROUND // 4]
    return np.concatenate([segments(rings), segments(meridians.swapaxes(1, 2))])


def ghost(recording: Recording, sample: int) -> list[Drawing]:
    return [Drawing(solid(*_capsules_m(recording, recording.source, sample)), GHOST, False)]


def compared(recording: Recording, sample: int) -> list[Drawing]:
    return [Drawing(solid(*_capsules_m(recording, recording.take, sample)), COMPARED, False)]


def in_line(recording: Recording, sample: int, place: int) -> tuple[Drawing, Array]:
    """The take, so many places to the side of where it is; and a point over it for its name."""
    right = rot.unit(recording.take.rotations[0, 0, :, 0] * (1 - UP))
    aside_m = -place * _APART_M * recording.size * right
    points_m = solid(*_capsules_m(recording, recording.take, sample)) + aside_m
    over_m = recording.take.positions_m[sample, 0] + aside_m
    over_m[2] = points_m[..., 2].max() + _NAME_OVER_M * recording.size
    return Drawing(points_m, IN_LINE, False), over_m


def centre(recording: Recording, sample: int) -> list[Drawing]:
    """The centre of mass, its drop to the ground, and a ring where that lands."""
    if (trace := recording.trace) is None:
        return []
    com_m, size = trace.com_m[sample], recording.size
    below_m = np.array([*com_m[:2], min(_ground_m(recording, sample), com_m[2])])
    ring_m = below_m + 0.03 * size * np.column_stack([_CIRCLE.real, _CIRCLE.imag, 0 * _CIRCLE.real])
    lines = np.concatenate([[[com_m, below_m]], segments(ring_m)])
    return [Drawing(lines, CENTRE), Drawing(balls(com_m[None], 0.03 * size), CENTRE)]


def support(recording: Recording, sample: int) -> list[Drawing]:
    """Each corner is at the height of its own contact."""
    if (trace := recording.trace) is None or not (outline := support_m(trace, sample)):
        return []
    points_m = trace.contacts_m[(trace.contact_samples == sample) & trace.supporting]
    corners_m = points_m[np.abs(plane.flat(points_m) - np.array(outline)[:, None]).argmin(axis=1)]
    edges = np.stack([corners_m, np.roll(corners_m, -1, axis=0)], axis=1)
    fan = np.concatenate([np.broadcast_to(corners_m[0], (len(edges), 1, 3)), edges], axis=1)
    return [Drawing(fan[1:-1], (*SUPPORT[:3], 0.3)), Drawing(edges, SUPPORT)]


def contacts(recording: Recording, sample: int) -> list[Drawing]:
    if (trace := recording.trace) is None:
        return []
    points_m = trace.contacts_m[trace.contact_samples == sample]
    return [Drawing(balls(points_m, 0.013 * recording.size), CONTACTS)]


def assist(recording: Recording, sample: int) -> list[Drawing]:
    """An arrow from the pelvis."""
    if (trace := recording.trace) is None:
        return []
    share = trace.assist_n[sample] / recording.weight_n
    if rot.length(share) < _FAINTEST_ASSIST:
        return []
    arrow_m = share * ARROW_M_PER_WEIGHT * recording.size
    return _arrow(recording.take.positions_m[sample, 0], arrow_m, recording.size, ASSIST)


def blows(recording: Recording, sample: int) -> list[Drawing]:
    """An arrow into each body that is being hit or pushed, which lingers to be seen."""
    time_s, size, drawings = (sample + 0.5) / recording.take.rate_hz, recording.size, []
    for start_s, duration_s, body, *direction in recording.blows.tolist():
        if 0 <= time_s - start_s < max(duration_s, _BLOW_SHOWS_S):
            starts_m, ends_m, radii_m = _capsules_m(recording, recording.take, sample)
            shape, way = np.argmax(recording.shape_bodies == body), np.array(direction)
            tip_m = (starts_m[shape] + ends_m[shape]) / 2 - radii_m[shape] * way
            drawings += _arrow(tip_m - _BLOW_M * size * way, _BLOW_M * size * way, size, BLOW)
    return drawings


def furniture(recording: Recording, sample: int) -> list[Drawing]:
    return [Drawing(recording.furniture_m, FURNITURE, False)] if len(recording.furniture_m) else []


def _arrow(start_m: Array, arrow_m: Array, size: float, colour: Colour) -> list[Drawing]:
    head_m = min(0.09 * size, 0.5 * float(rot.length(arrow_m)))
    x, y, z = _axes(arrow_m[None])[0].T
    tip_m = start_m + arrow_m
    rim_m = tip_m + head_m * (0.35 * (np.outer(_CIRCLE.real, x) + np.outer(_CIRCLE.imag, y)) - z)
    cone = _triangles(np.stack([0 * rim_m + tip_m - head_m * z, rim_m, 0 * rim_m + tip_m]))
    shaft = np.array([[start_m, tip_m - head_m * z]])
    return [Drawing(shaft, colour, width=3.0), Drawing(cone, colour)]


BUILDERS = {
    builder.__name__: builder
    for builder in (furniture, ghost, shapes, support, contacts, centre, assist, blows)
}
"""By the name of each one's switch, in the order of drawing."""


def _ground_m(recording: Recording, sample: int) -> float:
    """The height of what supports the body; in flight, of what last did."""
    trace = recording.trace
    if trace is None or not (so_far := trace.supporting & (trace.contact_samples <= sample)).any():
        return recording.floor_m
    latest = so_far & (trace.contact_samples == trace.contact_samples[so_far][-1])
    return float(trace.contacts_m[latest, 2].min())


def _capsules_m(recording: Recording, clip: Clip, sample: int) -> tuple[Array, Array, Array]:
    """Starts, ends and radii, in the world."""
    bodies, capsules = recording.shape_bodies, recording.shapes_m
    turns, origins_m = clip.rotations[sample, bodies], clip.positions_m[sample, bodies]
    starts_m, ends_m = (origins_m + rot.rotate(turns, capsules[:, i : i + 3]) for i in (0, 3))
    return starts_m, ends_m, capsules[:, 6]


def _capsule_grids(starts_m: Array, ends_m: Array, radii_m: Array) -> Array:
    """Surface points, shape (capsules, rings from start to end, `_AROUND` + 1, 3)."""
    latitudes = np.concatenate([np.linspace(-np.pi / 2, 0, 5), np.linspace(0, np.pi / 2, 5)])
    rings = np.cos(latitudes)[:, None] * _CIRCLE
    sphere = np.stack([rings.real, rings.imag, np.sin(latitudes)[:, None] + 0 * rings.real], -1)
    centres_m = np.stack([starts_m, ends_m], axis=1).repeat(5, axis=1)[:, :, None]
    scaled = _axes(ends_m - starts_m) * radii_m[:, None, None]
    return centres_m + np.einsum("cij,rsj->crsi", scaled, sphere)


def _axes(directions: Array) -> Array:
    """Frames with Z along these; upright for a zero vector."""
    return rot.between(UP, np.where(rot.length(directions)[:, None] > 1e-9, directions, UP))


def solid(starts_m: Array, ends_m: Array, radii_m: Array) -> Array:
    return _triangles(_capsule_grids(starts_m, ends_m, radii_m))


def balls(centres_m: Array, radius_m: float) -> Array:
    ball = solid(np.zeros((1, 3)), np.zeros((1, 3)), np.array([radius_m]))
    return (centres_m[:, None, None] + ball).reshape(-1, 3, 3)


def _triangles(grids: Array) -> Array:
    """Facing outward, from points of shape (..., rings, around, 3)."""
    low, high = grids[..., :-1, :, :], grids[..., 1:, :, :]
    a, b, c, d = low[..., :-1, :], low[..., 1:, :], high[..., 1:, :], high[..., :-1, :]
    return np.stack([a, b, c, a, c, d], axis=-2).reshape(-1, 3, 3)


def segments(paths: Array) -> Array:
    return np.stack([paths[..., :-1, :], paths[..., 1:, :]], axis=-2).reshape(-1, 2, 3)
