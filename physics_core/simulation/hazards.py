"""Finds what in the scene led up to each fall, for the diagnosis to name."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from ..control.common.base import Phase
from ..control.common.part import Part
from ..control.terrain.foothold_search import DEEPEST_STEP_M
from ..engine.survey import Survey
from ..maths import signals
from ..maths.rotations import UP, length
from ..reference.trajectory import has_earths_gravity
from ..scene.force_fields import areas_m2
from ..shot import GRAVITY_M_S2, TICK_HZ, TICK_S, Hazard, ticks_in
from ..staging.stage import Actor, Stage

_BEFORE_S, _AFTER_S = 2.0, 0.2
_EVERY_TICKS = 4
_SLIPPERY = 0.5
_STRONG_WIND = 0.02
"""Of the body's weight."""
_MOVING_M_S = 0.1
_UNEVEN_M = 0.04
_DEEPEST_M = 1000.0


def hazards(
    stage: Stage, part: Part, actors: Sequence[Actor], falls_s: Sequence[float]
) -> Iterator[Hazard]:
    """The likeliest for each fall that has one, and each stand of the clip on what is not there."""
    hangs = any(pin.held[0] for pin in part.shot.pins)
    if actors[0].controller.phase is Phase.ADRIFT and not hangs:
        with closing(Survey(stage.setting)) as survey:
            gap_m = _feet_m(part, actors[0]) - _ground_m(survey, actors[0])
        if gap_m < _DEEPEST_M:
            yield Hazard("unsupported", 0.0, gap_m)
    raised_m = part.reference.raised_m[: len(actors)]
    for start, end in signals.spans(raised_m > 0):
        if start > 0:
            yield Hazard("unsupported", start * TICK_S, float(raised_m[start:end].max()))
    for fall in map(ticks_in, falls_s):
        ticks = range(max(fall - ticks_in(_BEFORE_S), 0), fall + 1, _EVERY_TICKS)
        with closing(Survey(stage.setting, ticks[-1] * TICK_S)) as survey:
            survey.move(0.0)
            found = (
                _drop(survey, part, actors, ticks)
                or _field(stage, part, actors, ticks)
                or _footing(survey, part, actors, ticks)
            )
        gravity_m_s2 = stage.shot.gravity_m_s2
        if found is None and (any(gravity_m_s2[:2]) or not has_earths_gravity(part.model)):
            found = Hazard("gravity", ticks[-1] * TICK_S, math.hypot(*gravity_m_s2))
        if found:
            yield found


def _drop(survey: Survey, part: Part, actors: Sequence[Actor], ticks: range) -> Hazard | None:
    """A drop under the body while the feet are on their ground, or where they start."""
    feet_m = -_DEEPEST_M
    for tick in (*ticks, min(ticks[-1] + ticks_in(_AFTER_S), len(actors) - 1)):
        if tick == 0 or any(touch.supports for touch in actors[tick].touches):
            feet_m = _feet_m(part, actors[tick])
        depth_m = min(feet_m - _ground_m(survey, actors[tick]), _DEEPEST_M)
        if feet_m > -_DEEPEST_M and depth_m > DEEPEST_STEP_M * part.model.size:
            return Hazard("drop", min(tick, ticks[-1]) * TICK_S, depth_m)
    return None


def _feet_m(part: Part, actor: Actor) -> float:
    """The height of the lowest point of its body."""
    model, state = part.model, actor.state
    balls_m = model.ball_centres_m(state.rotations, model.origins_m(state.rotations, state.com_m))
    return float((balls_m[:, 2] - model.ball_radii_m).min())


def _ground_m(survey: Survey, actor: Actor) -> float:
    return float(survey.probe(actor.state.com_m[None], _DEEPEST_M).heights_m[0])


def _field(stage: Stage, part: Part, actors: Sequence[Actor], ticks: range) -> Hazard | None:
    if not stage.setting.blowers:
        return None
    area_m2 = areas_m2(part.model).sum(keepdims=True)
    states = ((tick * TICK_S, actors[tick].state) for tick in ticks)
    forces_n = length(
        np.concatenate(
            [
                stage.fields.forces_n(s, at.com_m[None], at.com_m_s[None], area_m2)
                for s, at in states
            ]
        )
    )
    strong = forces_n > _STRONG_WIND * part.model.mass_kg * GRAVITY_M_S2
    strongest = max(stage.shot.scenery.fields, key=lambda field: np.abs(field.strength_n).max())
    found = Hazard("field", ticks[strong.argmax()] * TICK_S, float(forces_n.max()), strongest.name)
    return found if strong.any() else None


def _footing(survey: Survey, part: Part, actors: Sequence[Actor], ticks: range) -> Hazard | None:
    """What it stood on was slippery, or moving, or uneven."""
    found: dict[str, Hazard] = {}
    heights_m: list[float] = []
    for tick in ticks:
        time_s, touches = tick / TICK_HZ, actors[tick].touches
        if not (points_m := [each.point_m for each in touches if not each.obstructs]):
            continue
        survey.move(time_s)
        under = survey.probe(np.add(points_m, 0.02 * UP), 0.05)
        heights_m += (point_m[2] for point_m in points_m)
        friction, speed_m_s = float(under.frictions.min()), length(under.velocities_m_s).max()
        if friction < _SLIPPERY:
            colliders = (fixture.collider for fixture in survey.setting.fixtures)
            name = next(each.name for each in colliders if each.friction == friction)
            found.setdefault("slip", Hazard("slip", time_s, friction, name))
        if speed_m_s > _MOVING_M_S:
            found.setdefault("jolt", Hazard("jolt", time_s))
        if np.ptp(heights_m) > _UNEVEN_M * part.model.size:
            found.setdefault("uneven", Hazard("uneven", time_s))
    return found.get("slip") or found.get("jolt") or found.get("uneven")
