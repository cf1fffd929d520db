"""The forces of wind and other fields."""

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths.rotations import Array
from .prepared import Blower, PreparedScenery

_ADULT_M2 = 0.47
"""The area, by `areas_m2`, on which a field's strength is the force."""
_GUST_M_S = 2.0
_WAVES = 6


def areas_m2(model: Model) -> Array:
    """What each body's main capsule shows to the wind from its side."""
    capsules = [body.shapes[0] for body in model.spec.bodies]
    radii = np.array([capsule.radius_m for capsule in capsules])
    lengths = rot.length(np.array([np.subtract(c.end_m, c.start_m) for c in capsules]))
    return radii * (2 * lengths + np.pi * radii)


class Fields:
    def __init__(self, setting: PreparedScenery, seed: int) -> None:
        self._blowers, self._rate_hz = setting.blowers, setting.rate_hz
        random = np.random.default_rng(seed)
        self._waves, self._ways = rot.unit(random.standard_normal((2, _WAVES, 3)))
        self._paces, self._phases = random.uniform(0.5, 2, _WAVES), random.uniform(0, 7, _WAVES)

    def forces_n(
        self, time_s: float, points_m: Array, velocities_m_s: Array, areas: Array
    ) -> Array:
        total = np.zeros_like(points_m)
        for blower in self._blowers:
            total += self._on_adults_n(blower, time_s, points_m, velocities_m_s)
        return total * (areas / _ADULT_M2)[:, None]

    def _on_adults_n(
        self, blower: Blower, time_s: float, points_m: Array, velocities_m_s: Array
    ) -> Array:
        field, pose = blower.field, blower.track.at(time_s)
        axis, away = pose.rotation[:, 2], points_m - pose.position_m
        distances = rot.length(away)[:, None]
        if field.kind == "wind":
            ways = axis
        elif field.kind == "force":
            ways = rot.unit(away)
        elif field.kind == "vortex":
            ways = rot.unit(rot.cross(axis, away))
        elif field.kind == "drag":
            ways = -velocities_m_s
        else:
            phases = away @ self._waves.T + _GUST_M_S * self._paces * time_s
            ways = np.sin(phases / max(field.gust_m, 0.05) + self._phases) @ self._ways
            ways *= (2 / _WAVES) ** 0.5
        keys = field.strength_n
        strength_n = np.interp(time_s * self._rate_hz, np.arange(len(keys)), keys)
        falloff = (1 + np.maximum(distances - field.near_m, 0)) ** -field.power
        if field.far_m is not None:
            falloff *= distances <= field.far_m
        return strength_n * falloff * ways
