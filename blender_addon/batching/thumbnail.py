"""A strip of the simulated body's poses, drawn from its capsules with no renderer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ..takes.overlay_data import Recording

_POSES = 5
_WIDTH, _HEIGHT, _FLOOR = 720, 200, 192


def sketch(recording: Recording, falls: Sequence[int], get_ups: Sequence[int]) -> list[Any]:
    """Stick figures: per pose, whether it is down, and each capsule's x0, y0, x1, y1, width."""
    take, bodies, shapes_m = recording.take, recording.shape_bodies, recording.shapes_m
    samples = np.linspace(0, len(take.positions_m) - 1, _POSES).round().astype(int)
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
    parts = [f'<path class="floor" d="M0 {_FLOOR}H{_WIDTH}"/>']
    for down, lines in poses:
        strokes: dict[int, str] = defaultdict(str)
        for *ends, thickness in lines:
            strokes[int(thickness)] += "M{} {}L{} {}".format(*map(int, ends))
        paths = "".join(f'<path stroke-width="{width}" d="{d}"/>' for width, d in strokes.items())
        parts.append(f'<g class="{"down" if down else "up"}">{paths}</g>')
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Poses from start to end">'
        f"{''.join(parts)}</svg>"
    )
