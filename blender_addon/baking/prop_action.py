"""Writes a loose prop's simulated motion as a new action on its object."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.maths.rotations import Array, inverse, length, nearest
from ...physics_core.scenery import Motion
from ..animation.evaluation_scene import backdrop_of
from ..animation.fcurves import write_curves
from ..animation.object_sampling import rigid_part
from ..animation.playback import Playback, alone, mark_take, source_playback, value_without_take
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from .action import TOLERANCE_M, copy_for_take, removed_on_failure

_CHECKED_FRAMES = 16
_GROUP = "Object Transforms"


def bake_prop(prop: Any, motion: Motion, frames: Array, metres_per_unit: float) -> Any:
    """An unassigned action that puts the prop at `motion`, under its parent as that plays now."""
    playback = source_playback(prop, None)
    sampled = _sample(prop, playback, frames, free=True)
    seen = (_sample(prop, playback, frames) if prop.constraints else sampled)["matrix_world"]
    wanted = seen.copy()
    # What is left of a matrix without its rotation is its scale, which stays.
    wanted[:, :3, :3] = motion.rotations @ inverse(rigid_part(seen)) @ seen[:, :3, :3]
    wanted[:, :3, 3] = motion.positions_m / metres_per_unit
    values = _channels(wanted, sampled, prop.rotation_mode)

    overrides = _overrides(prop)
    action = copy_for_take(prop, playback, (int(frames[0]), int(frames[-1])))
    with removed_on_failure(action):
        for name, keys in values.items():
            write_curves(action, name, _GROUP, frames, keys)
        for path, (_, value) in overrides.items():
            write_curves(action, path, _GROUP, frames[:1], np.array([[value]]))
        held = {name: sampled[name][0].tolist() for name in values}
        mark_take(action, playback, held | {path: was for path, (was, _) in overrides.items()})
        _require_faithful(prop, action, frames, wanted, metres_per_unit)
    return action


def _overrides(prop: Any) -> dict[str, tuple[float, float]]:
    """What else would move the prop: each data path, its value, and the value that stops it."""
    stops = {c.path_from_id("influence"): 0.0 for c in prop.constraints if c.enabled}
    if prop.rigid_body:
        stops["rigid_body.kinematic"] = 1.0
    return {path: (value_without_take(prop, path), stop) for path, stop in stops.items()}


def _channels(wanted: Array, source: dict[str, Array], mode: str) -> dict[str, Array]:
    """The values that give these world matrices, from the source's without its constraints."""
    name, basis = rotation_channel(mode), source["matrix_basis"]
    local = basis @ np.linalg.pinv(source["matrix_world"]) @ wanted
    signs = np.where(source["scale"] * source["delta_scale"] < 0, -1, 1)[:, None]
    new, old = local[:, :3, :3] * signs, basis[:, :3, :3] * signs
    # As a change to the source's own values, so that delta transforms need no model.
    turns = to_matrices(source[name], mode) @ inverse(nearest(old)) @ nearest(new)
    values = {
        "location": source["location"] + (local - basis)[:, :3, 3],
        name: to_values(turns, mode, source[name][0]),
    }
    growth = (length(inverse(new)) + 1e-12) / (length(inverse(old)) + 1e-12)
    if np.abs(growth - 1).max() > 1e-4 or np.ptp(source["scale"], axis=0).any():
        values["scale"] = source["scale"] * growth
    return values


def _require_faithful(
    prop: Any, action: Any, frames: Array, wanted: Array, metres_per_unit: float
) -> None:
    picks = np.unique(np.linspace(0, len(frames) - 1, _CHECKED_FRAMES).astype(int))
    played = _sample(prop, alone(prop, action), frames[picks])["matrix_world"]
    if length((played - wanted[picks])[:, :3, 3]).max() * metres_per_unit > TOLERANCE_M:
        raise InputError(
            f'The prop "{prop.name}" does not follow its keys; remove any driver that moves it, '
            "and simulate again."
        )


def _sample(prop: Any, playback: Playback, frames: Array, free: bool = False) -> dict[str, Array]:
    """The matrices and channels of a copy of the prop; if `free`, without its constraints."""
    channels = ("location", rotation_channel(prop.rotation_mode), "scale", "delta_scale")
    rows: dict[str, list[Array]] = {n: [] for n in ("matrix_world", "matrix_basis", *channels)}
    with backdrop_of([prop], {prop: playback}) as backdrop:
        (copy,) = backdrop.originals
        copy.modifiers.clear()
        if free:
            copy.constraints.clear()
        for frame in frames.tolist():
            evaluated = backdrop.evaluated(prop, backdrop.at(frame))
            for name, values in rows.items():
                values.append(np.array(getattr(evaluated, name), float))
    return {name: np.array(values) for name, values in rows.items()}
