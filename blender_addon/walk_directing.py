"""Sets up a walk: what the Walk panel's buttons do. `directing` offers these to scripts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..physics_core import gait_files
from ..physics_core.capture.scale import leg_length
from ..physics_core.errors import require, require_known
from ..physics_core.files.ownership import save_as
from ..physics_core.gait_files import GAITS, preset_gait
from ..physics_core.maths import plane
from ..physics_core.maths.rotations import Array
from ..physics_core.ragdoll_edits import writing_preset
from ..physics_core.walk import MOST_STATES, GaitStyle
from .pipeline.walker_source import read_character, walk_frames
from .properties.key_holders import add_beside, add_empty
from .properties.to_settings import settings_of
from .properties.walk import CUSTOM_GAIT, store_gait, store_states, stored_gait, stored_states
from .rigs import stand_pose
from .rigs.reader import require_rig

_CURVE_LEGS = (0, 2j, 1.2 + 4.5j, 1.2 + 7j)
"""A gentle bend. The real part is to the character's right and the imaginary part ahead."""
_MARK_LEGS = 5j
_ANKLE_LEGS = 0.1


def set_gait(armature: Any, gait: str | GaitStyle = GAITS[0]) -> Any:
    """Makes the character a walker with a preset or a gait of its own. Returns `poise.walk`."""
    walk = armature.poise.walk
    if isinstance(gait, str):
        require_known("gait", gait, GAITS)
        walk.gait = gait
    else:
        store_gait(walk.custom, gait)
        walk.gait, walk.custom.copied_from = CUSTOM_GAIT, ""
    armature.poise.controller = "simbicon"
    return walk


def gait_of(armature: Any) -> GaitStyle:
    walk = armature.poise.walk
    return stored_gait(walk.custom) if walk.gait == CUSTOM_GAIT else preset_gait(walk.gait)


def copy_gait(armature: Any) -> None:
    """Makes the custom gait a copy of the chosen preset, or again of the one that it came from."""
    walk = armature.poise.walk
    preset = (walk.custom.copied_from or GAITS[0]) if walk.gait == CUSTOM_GAIT else walk.gait
    set_gait(armature, replace(preset_gait(preset), name=f"edited {preset}"))
    walk.custom.copied_from = preset


def load_gait(armature: Any, path: Path) -> None:
    """The file's values are stored on the armature, so the .blend does not need it again."""
    set_gait(armature, gait_files.load_gait(Path(path)))


def save_gait(armature: Any, path: Path, overwrite: bool = False) -> Path:
    """Returns the file, which has a free name if the user's is in the way, unless `overwrite`."""
    write = partial(gait_files.save_gait, gait_of(armature))
    with writing_preset(path):
        return save_as(path, write, overwrite)


def add_state(armature: Any) -> None:
    """Repeats the custom gait's active state."""
    saved = armature.poise.walk.custom
    states = stored_states(saved)
    require(bool(states), "The custom gait is empty; copy or load one first.")
    require(len(states) < MOST_STATES, f"A gait has at most {MOST_STATES} states; remove one.")
    at = min(saved.active_state, len(states) - 1)
    states.insert(at, replace(states[at], until_contact=False))
    store_states(saved, states)


def remove_state(armature: Any) -> None:
    """Removes the custom gait's active state."""
    saved = armature.poise.walk.custom
    states = stored_states(saved)
    require(len(states) > 1, "A gait needs a state; add another before removing this one.")
    del states[min(saved.active_state, len(states) - 1)]
    store_states(saved, states)


def add_curve(
    armature: Any, points: Iterable[Sequence[float]] | None = None, closed: bool = False
) -> Any:
    """A smooth curve for it to follow, through world points or else from where it stands."""
    places = _ahead(armature, _CURVE_LEGS)[0] if points is None else _places(points)
    require(len(places) > 1, "A curve needs two points; give it more.")
    data = bpy.data.curves.new("Path", "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new("BEZIER")
    spline.bezier_points.add(len(places) - 1)
    spline.use_cyclic_u = closed
    for point, place in zip(spline.bezier_points, places - places[0], strict=True):
        point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
    curve = add_beside(armature, bpy.data.objects.new("Path", data))
    curve.location, curve.show_in_front = places[0], True
    armature.poise.walk.curve = curve
    return curve


def add_mark(armature: Any, location: Sequence[float] | None = None) -> Any:
    """An empty for it to stop on: at a world point, or else at its curve's end, or ahead of it."""
    (place,), leg = _ahead(armature, [_MARK_LEGS])
    curve = armature.poise.walk.curve
    if location is not None:
        (place,) = _places([location])
    elif curve is not None and curve.type == "CURVE" and curve.data.splines:
        bpy.context.view_layer.update()
        spline = curve.data.splines[0]
        place = curve.matrix_world @ (spline.bezier_points or spline.points)[-1].co.xyz
    mark = add_empty(armature, "Mark", "CIRCLE", 0.3 * leg)
    mark.location, mark.rotation_euler.x, mark.show_in_front = place, np.pi / 2, True
    armature.poise.walk.mark = mark
    return mark


def _places(points: Iterable[Sequence[float]]) -> Array:
    """The points in three dimensions, with a height of 0 where none is given."""
    return np.array([(*point, 0.0)[:3] for point in points], float)


def _ahead(armature: Any, offsets_legs: Sequence[complex]) -> tuple[Array, float]:
    """Places on the floor about where the walk starts, and the leg's length, in Blender units."""
    require_rig(armature)
    saved = settings_of(armature)
    first, _ = walk_frames(saved)
    source = read_character(
        armature, replace(saved, controller="simbicon", frames=(first, first + 1))
    )
    clip, roles, unit_m = source.clip, source.roles, source.metres_per_unit
    leg_m, right = leg_length(clip, roles), stand_pose.rightward(clip, roles, ("thigh",))
    hips_m = plane.flat(stand_pose.pair_m(clip, roles, "thigh")[0]).mean()
    places_m = hips_m + np.array(offsets_legs) * leg_m * right / abs(right)
    floor_m = stand_pose.pair_m(clip, roles, "foot")[0, :, 2].min() - _ANKLE_LEGS * leg_m
    floor_m = 0.0 if abs(floor_m) < _ANKLE_LEGS * leg_m else floor_m
    places = np.column_stack([places_m.real, places_m.imag, np.full(len(places_m), floor_m)])
    return places / unit_m, leg_m / unit_m
