"""Draws what happens in an episode: its start, its pushes, its ground and its heading."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..control.learned.steering import Course
from ..dynamics.rigid_body import Model
from ..maths import signals
from ..maths.rotations import UP
from ..scene.force_fields import Fields
from ..scene.prepared import PreparedScenery
from ..scenery import Collider, Motion, Scenery
from ..shot import TICK_HZ, TICK_S, Push, ticks_in
from ..staging.stage import Stage

_FIRST_PUSH_S, _BETWEEN_PUSHES_S = (0.0, 0.2), (1.2, 8.0)
_PUSH_S = (0.1, 0.4)
_CELL_M, _MARGIN_M, _MOST_CELLS = 0.5, 4.0, 200
_BETWEEN_TURNS_S = (1.5, 3.0)
_SHARPEST_TURN_RAD, _FASTEST_CURVE_RAD_S = 1.2, 0.8


@dataclass(frozen=True)
class Conditions:
    """Sizes are an adult's. The shares are of episodes."""

    seconds: float = 2.0
    """The longest episode. The clip's end ends one too."""
    pushed: float = 0.85
    kicks_m_s: tuple[float, float] = (0.4, 1.8)
    """A push's impulse over the body's mass."""
    uneven: float = 0.05
    hills_m: float = 0.03
    """The spread of uneven ground's height."""
    steered: float = 0.0

    def softened(self, vigour: float) -> Conditions:
        """With pushes and hills of this share of the size."""
        low, high = self.kicks_m_s
        return replace(self, kicks_m_s=(vigour * low, vigour * high), hills_m=vigour * self.hills_m)


CALM = Conditions(pushed=0.0, uneven=0.0)


def draw_pushes(
    random: np.random.Generator, conditions: Conditions, model: Model, span_s: tuple[float, float]
) -> tuple[Push, ...]:
    if random.random() >= conditions.pushed:
        return ()
    pushes, time_s = [], span_s[0] + random.uniform(*_FIRST_PUSH_S)
    while time_s < span_s[1]:
        seconds, angle = random.uniform(*_PUSH_S), random.uniform(0, math.tau)
        force_n = model.mass_kg * model.size**0.5 * random.uniform(*conditions.kicks_m_s) / seconds
        forces_n = force_n * math.cos(angle), force_n * math.sin(angle), 0.0
        pushes.append(Push(time_s, ("pelvis", "chest")[random.integers(2)], forces_n, seconds))
        time_s += random.uniform(*_BETWEEN_PUSHES_S)
    return tuple(pushes)


def draw_course(random: np.random.Generator, first_tick: int, last_tick: int) -> Course:
    """Sudden changes of heading and steady curves, in turn."""
    turns_rad = [0.0] * (first_tick + 1)
    while len(turns_rad) <= last_tick:
        times_s = np.arange(ticks_in(random.uniform(*_BETWEEN_TURNS_S))) * TICK_S
        if random.random() < 0.5:
            added_rad = 0 * times_s + random.uniform(-1, 1) * _SHARPEST_TURN_RAD
        else:
            added_rad = times_s * random.uniform(-1, 1) * _FASTEST_CURVE_RAD_S
        turns_rad += (turns_rad[-1] + added_rad).tolist()
    return Course(turns_rad)


def on_hills(stage: Stage, random: np.random.Generator, spread_m: float) -> Stage:
    """The same character over rolling ground, which reaches well beyond its clip's path."""
    size, path_m = stage.model.size, stage.reference.com[:, 0, :2]
    ends_m = zip(
        path_m.min(axis=0) - _MARGIN_M * size, path_m.max(axis=0) + _MARGIN_M * size, strict=True
    )
    xs, ys = (
        np.linspace(low, high, min(round((high - low) / (_CELL_M * size)), _MOST_CELLS))
        for low, high in ends_m
    )
    heights_m = random.standard_normal((len(xs), len(ys)))
    for _ in range(2):
        heights_m = signals.smooth(heights_m, 1.0, keep_slope=False).T
    heights_m *= spread_m * size / heights_m.std()
    vertices_m = np.stack([*np.meshgrid(xs, ys, indexing="ij"), heights_m], axis=-1).reshape(-1, 3)
    corners = np.arange(heights_m.size).reshape(heights_m.shape)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + [0, len(ys), 1, 1, len(ys), len(ys) + 1]).reshape(-1, 3)  # noqa: RUF005
    hills = Collider("Hills", vertices_m, triangles, Motion.still())
    setting = PreparedScenery(Scenery((hills,)), TICK_HZ, 0 * UP)
    setting.floor_m = float(heights_m.min())
    return replace(stage, setting=setting, fields=Fields(setting, 0))
