"""Decides how high the endless floor lies, when the user has not said."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..control.common.part import Part
from ..control.terrain.foothold_search import DEEPEST_STEP_M, HIGHEST_STEP_M
from ..engine.survey import Survey
from ..reference.contact_labels import LARGEST_DRIFT_M

_SAME_FLOOR_M = 0.05
"""An inferred floor this near the scene's height 0 is that height, which sets are built on."""
_BACKDROP_M = 10.0
"""What lies further under a character at height 0 is a backdrop, and not its ground."""


def inferred_floor_m(parts: Sequence[Part], survey: Survey | None) -> float:
    """The first character's, unless another starts clearly lower."""
    floors_m = [_under_scenery_m(part, survey) if survey else own_floor_m(part) for part in parts]
    is_lower = min(floors_m) < floors_m[0] - LARGEST_DRIFT_M * parts[0].model.size
    return min(floors_m) if is_lower else floors_m[0]


def own_floor_m(part: Part) -> float:
    """The clip's; or the scene's height 0, if it starts hanging above that from a pin overhead."""
    shot, floor_m = part.shot, part.reference.floor_m
    heights_m = dict(zip(shot.ragdoll.names, shot.clip.positions_m[0, :, 2], strict=True))
    held = (pin for pin in shot.pins if pin.held[0] and pin.to_object is not None)
    hangs = any(heights_m[pin.body] > heights_m.get("head", math.inf) for pin in held)
    return 0.0 if hangs and floor_m > LARGEST_DRIFT_M * part.model.size else floor_m


def _under_scenery_m(part: Part, survey: Survey) -> float:
    """Under the scenery that the character starts over, and all that it can step down to."""
    model, ground_m, floor_m = part.model, part.reference.first_ground_m, own_floor_m(part)
    floor_m = 0.0 if abs(floor_m) < _SAME_FLOOR_M else floor_m
    feet_m = part.reference.balls_m[0, model.soles if model.paws else slice(None)].copy()
    feet_m[:, 2] = ground_m + HIGHEST_STEP_M * model.size
    lows_m, highs_m = np.array([each.bounds_m for each in survey.setting.fixtures]).swapaxes(0, 1)
    depth_m = feet_m[0, 2] - lows_m[:, 2].min() + 1
    # The median, since a pebble under one corner of a sole is not what it stands on.
    under_m = np.sort(survey.probe(feet_m, max(depth_m, 1)).heights_m)[len(feet_m) // 2]
    place_m = feet_m[:, :2].mean(axis=0)
    beneath = ((lows_m[:, :2] <= place_m) & (place_m <= highs_m[:, :2])).all(axis=1)
    beneath &= lows_m[:, 2] < feet_m[0, 2]

    drop_m, step_m = ground_m - under_m, DEEPEST_STEP_M * model.size
    is_inside = (highs_m[beneath, 2] > ground_m + 2 * model.size).all()  # such as a sky dome
    if drop_m == np.inf or (floor_m == 0 and drop_m > (step_m if is_inside else _BACKDROP_M)):
        return floor_m
    sunken = highs_m[:, 2] < ground_m + _SAME_FLOOR_M
    if floor_m != 0 or (highs_m[sunken & ~beneath, 2] > ground_m - step_m).any():
        beneath |= sunken
    return float(lows_m[beneath, 2].min(initial=floor_m))
