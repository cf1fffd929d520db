"""A strip of the simulated body's poses, drawn from its capsules with no renderer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ..report import Report
    from ..takes.overlay_data import Recording

_POSES = 5
_WIDTH, _HEIGHT, _FLOOR = 720, 200, 192
_COLUMNS, _GUTTER = 4, 56
_SHEET_STYLE = (
    "text{font:28px sans-serif}path{stroke-linecap:round}"
    ".floor{stroke:#bbb}.up{stroke:#3d6fa8}.down{stroke:#c4552d}"
)


def sketch(recording: Recording, report: Report) -> list[Any]:
    """Stick figures: per pose, whether it is down, and each capsule's x0, y0, x1, y1, width.

    In a take that starts with a hit, they crowd toward that.
    """
    hits, falls, get_ups = list(report.hits), report.falls, report.get_ups
    take, bodies, shapes_m = recording.take, recording.shape_bodies, recording.shapes_m
    shares = np.linspace(0, 1, _POSES) ** (2 if hits[:1] == [recording.first_frame] else 1)
    samples = (shares * (len(take.positions_m) - 1)).round().astype(int)
    world_from_body = take.rotations[samples][:, bodies]
    ends_m = np.einsum("psij,sej->psei", world_from_body, shapes_m[:, :6].reshape(-1, 2, 3))
    ends_m += take.positions_m[samples][:, bodies, None]
    level_m = ends_m[..., :2]
    level_m -= (level_m.min((1, 2), keepdims=True) + level_m.max((1, 2), keepdims=True)) / 2
    spread_m = level_m.reshape(-1, 2)
    widest = np.linalg.eigh(spread_m.T @ spread_m)[1][:, -1]
    across_m = level_m @ (widest * np.sign(widest[np.abs(widest).argmax()]))
    up_m = ends_m[..., 2] - min(recording.floor_m, ends_m[..., 2].min())

    cell, radii_m = _WIDTH / _POSES, shapes_m[:, 6]
    scale = min(
        (_FLOOR - 4) / (up_m + radii_m[:, None]).max(),
        0.49 * cell / (np.abs(across_m) + radii_m[:, None]).max(),
    )
    poses = []
    for index, frame in enumerate(samples + recording.first_frame):
        x = (index + 0.5) * cell + scale * across_m[index]
        y = _FLOOR - scale * up_m[index]
        lines = np.column_stack([x[:, 0], y[:, 0], x[:, 1], y[:, 1], 2 * scale * radii_m + 0.5])
        down = sum(fall <= frame for fall in falls) > sum(up <= frame for up in get_ups)
        poses.append([bool(down), lines.round().astype(int).tolist()])
    return poses


def as_svg(poses: Sequence[Any]) -> str:
    """The markup of a sketch. Only whole numbers get into it."""
    if not poses:
        return ""
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Poses from start to end">'
        f"{_strokes(poses)}</svg>"
    )


def contact_sheet(sketches: Mapping[str, Sequence[Any]]) -> str:
    """A picture of them all, each under its name."""
    cells, pitch = [], (_WIDTH + _GUTTER, _HEIGHT + _GUTTER)
    for index, (name, poses) in enumerate(sketches.items()):
        row, column = divmod(index, _COLUMNS)
        cells.append(
            f'<g transform="translate({column * pitch[0] + _GUTTER} {row * pitch[1] + _GUTTER})">'
            f'<text y="-12">{escape(name)}</text>{_strokes(poses)}</g>'
        )
    width, height = _COLUMNS * pitch[0] + _GUTTER, -(-len(cells) // _COLUMNS) * pitch[1] + _GUTTER
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">'
        f'<style>{_SHEET_STYLE}</style><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(cells)}</svg>\n"
    )


def _strokes(poses: Sequence[Any]) -> str:
    parts = [f'<path class="floor" d="M0 {_FLOOR}H{_WIDTH}"/>']
    for down, lines in poses:
        strokes: dict[int, str] = defaultdict(str)
        for *ends, thickness in lines:
            strokes[int(thickness)] += "M{} {}L{} {}".format(*map(int, ends))
        paths = "".join(f'<path stroke-width="{width}" d="{d}"/>' for width, d in strokes.items())
        parts.append(f'<g class="{"down" if down else "up"}">{paths}</g>')
    return "".join(parts)
