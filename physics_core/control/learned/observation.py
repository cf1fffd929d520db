"""The state and the phase, as a network sees them. `OBSERVATION` names the numbers in order."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Errors
from ...maths.plane import clamp
from ...maths.rotations import Array
from ...policy_spaces import OBSERVATION
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S
from ..common.part import Part
from ..tracker.situation import Situation
from .servos import Bend

LARGEST = 6.0
_SOON_S = 0.3


class PathError(NamedTuple):
    """How far the character is from where and when it should be."""

    astray_m: complex
    late_s: float
    heading_error_rad: float


def observe(part: Part, now: Situation, bend: Bend, off: PathError) -> Array:
    model, gait, feeling, target = part.model, now.gait, now.feeling, now.target
    state, size, right = now.dynamics.state, model.size, part.footfalls.right[gait.tick]
    own = 1 / (right * size)
    base_m = now.capture_error_m - now.off_balance_m
    values: list[float] = []
    for offset_m in (feeling.capture_error_m - base_m, feeling.com_error_m - base_m, off.astray_m):
        offset_m *= own
        values += offset_m.real, offset_m.imag
    values.append((target.com.item(0, 2) - state.com_m.item(2)) / size)

    errors = Errors.between(model, state, target.state)
    velocity, _, momentum = target.com[1:].tolist()
    off_rad, speed = errors.bodies_rad.tolist(), size**0.5
    for (x, y, z), unit in (
        (map(operator.sub, state.com_m_s.tolist(), velocity), speed),
        (
            map(operator.sub, now.dynamics.angular_momentum.tolist(), momentum),
            model.mass_kg * size * speed,
        ),
        (off_rad[0], 1),
        (errors.bodies_rad_s[0].tolist(), 1),
        (off_rad[model.spec.index("chest")], 1),
        (velocity, speed),
    ):
        flat = complex(x, y) / (right * unit)
        values += flat.real, flat.imag, z / unit

    lean = complex(bend.pitch[0], bend.roll[0]) / right
    values += gait.pace - 1, min(max(off.late_s, -_SOON_S), _SOON_S)
    values += min(max(off.heading_error_rad, -1), 1), bend.turning_rad_s
    values += bend.rise[0] / size, lean.real, lean.imag, bend.twist[0], bend.arms_out[0]
    for side in range(2):
        values += _foot(part.footfalls, now, side, own)
    return (np.array(values) / OBSERVATION.scales).astype(np.float32).clip(-LARGEST, LARGEST)


def _foot(footfalls: Footfalls, now: Situation, side: int, own: complex) -> list[float]:
    gait, feeling, size = now.gait, now.feeling, footfalls.size
    foot, tick, sole_m = gait.feet[side], gait.tick, feeling.sole_errors_m[side]
    angle = math.pi * gait.swing_share(footfalls, side, 0.0)
    lands = gait.landing_tick(footfalls, side)
    astray, going, lagging, placed, landing = (
        vector * own
        for vector in (
            sole_m - feeling.com_error_m,
            foot.offset_m_s,
            (sole_m - foot.offset_m) * foot.swinging,
            footfalls.sole[side][tick] - footfalls.com[tick],
            clamp(footfalls.sole[side][lands] - footfalls.com[lands], size) * foot.swinging,
        )
    )
    return [
        *(foot.swinging, min(now.footing.lowest_m[side] / size, 0.15)),
        *(astray.real, astray.imag, going.real, going.imag, lagging.real, lagging.imag),
        *(foot.lift[0] / size, math.sin(angle), math.cos(angle) * foot.swinging),
        math.exp(-max(footfalls.lift[side][tick] - gait.clock, 0) * TICK_S / _SOON_S),
        math.exp(-max(gait.swing_left_s(footfalls, side), 0) / _SOON_S),
        *(footfalls.share[side][tick], placed.real, placed.imag, landing.real, landing.imag),
    ]
