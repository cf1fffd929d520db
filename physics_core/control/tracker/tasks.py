"""What the tracker asks of the body, beyond its muscles' pull toward the clip.

Units are as in `whole_body.tasks`.
"""

from __future__ import annotations

import math

import numpy as np

from ...dynamics.muscles import Errors
from ...dynamics.rigid_body import Dynamics, Model, State
from ...kernel import twinned
from ...maths import plane
from ...maths.rotations import Array
from ...reference.step_sequence import Footfalls
from ...reference.trajectory import Target
from ..whole_body.solver import Tasks
from ..whole_body.tasks import (
    BRAKING_PER_S,
    FURTHEST_TURN_RAD,
    TRUNK_TONE_POWER,
    Servo,
    knee_frames,
    sole_tasks,
    turn_springs,
)
from .gait import Feeling, Gait
from .leg_reach import LegReach
from .support_contacts import Footing

_SIDEWAYS_WEIGHT, _SHARE_IN_FLIGHT = 2.1, 0.01
_UPWARD, _HARDEST_SINK_G = Servo(weight=3.8, rate_per_s=11.0, hardest_m_s2=10), 0.61
_LEAST_SUPPORT_M_S2, _LOWEST_COM_M = 0.5, 0.1
_DROP_M_S, _LANDING_RATE_PER_S = 1, 8.0
"""The legs push harder than usual only against a drop that the clip does not have."""
_HIPS_AND_ARMS_M = 0.02
"""Hip strategy: the centre of pressure may be asked for this far beyond the feet, and the trunk
and arms rotate to supply the missing moment."""
_FLIGHT_DAMPING_PER_S, _FLIGHT_CLOSING_PER_S = 6.0, 2
"""How the assist steers a body in the air."""

_SOLE = Servo(weight=4.7, rate_per_s=25.0, hardest_m_s2=80.0)
_LANDING_WEIGHT, _SWINGING_WEIGHT = 3.8, 1.2
"""Of a sole that does not bear."""
_GIVING_UP_M, _MOST_GIVEN_UP = 0.06, 2.5
_CLEAR_M, _SEEKING_M = 0.002, 0.004
"""A stance foot that is clear of the ground aims this much lower."""

_TRUNK, _CHEST_WEIGHT = Servo(weight=0.36, rate_per_s=17.0), 0.12
_TRUNK_IN_FLIGHT = 0.17
"""In the air the trunk can only be turned against the legs, which have a landing to make."""
_FOOT = Servo(weight=0.027, rate_per_s=24.0)

_HINGE = Servo(weight=0.042, rate_per_s=25.0)
_STOP = Servo(weight=0.33, rate_per_s=15.0)
_STRAIGHTEST_RAD = 0.06
_KNEE_BRAKING_RAD_S2 = 500.0
_KNEES = _HINGE.rate_per_s, _STRAIGHTEST_RAD, _STOP.rate_per_s, _KNEE_BRAKING_RAD_S2, BRAKING_PER_S


@twinned(lambda model, *_: ((4, model.width), (4,), (2, model.width), (2,)))
def _knee_tasks(
    model: Model,
    turn: Array,
    spins: Array,
    turning: Array,
    off: Array,
    lag: Array,
    shins: list[int],
    settings: tuple[float, float, float, float, float],
) -> list[Array]:
    """The rows and accelerations that take each knee's tilt and twist to the target's; and those
    that keep it from locking. The settings are as in `_KNEES`."""
    rate, straightest_rad, nearing_per_s, braking_rad_s2, braking_per_s = settings
    rows, readings = knee_frames(model, turn, spins, shins)
    knees = [shin - 1 for shin in shins]  # A knee's joint has its thigh's index.
    wanted = model.across_joints @ turning + rate * (rate * off + 2 * lag)
    wanted = (wanted[knees, None] @ turn[knees])[:, 0, 1:].ravel()
    room = -readings[:, 0] - straightest_rad
    fastest = np.minimum(nearing_per_s * room, np.sqrt(2 * braking_rad_s2 * np.abs(room)))
    stops = braking_per_s * (fastest - readings[:, 3])
    return [rows[:, 1:].reshape(4, -1), wanted, rows[:, 0], stops]


@twinned(lambda *_: ((12,),))
def _held_turns(
    turn: Array,
    spins: Array,
    turning: Array,
    off: Array,
    lag: Array,
    bodies: list[int],
    heels: tuple[float, ...],
    settings: tuple[float, float, float],
) -> list[Array]:
    """`sprung_turning` for pelvis, chest and feet, whose heels are as `LegReach` has them.

    The settings are the trunk's rate, the feet's, and the furthest turn that is pulled against.
    """
    off, lag, turning = off[bodies], lag[bodies], turning[bodies]
    for row, (heel_rad, heel_rad_s, flat) in enumerate(np.reshape(heels, (3, 2)).T, 2):
        if heel_rad + flat > 1e-4:
            hinge, (_, sine, cosine) = turn[bodies[row], :, 0], turn[bodies[row], 2]
            flat *= sine < 0
            off[row] -= hinge * (heel_rad + flat * math.atan2(sine, cosine))
            lag[row] -= hinge * (heel_rad_s + flat * hinge @ spins[bodies[row]])
            turning[row] *= 1 - flat
    return turn_springs(off, lag, turning, np.repeat(settings[:2], 2).tolist(), (4, settings[2]))


class TaskMaker:
    def __init__(self, model: Model, footfalls: Footfalls) -> None:
        self._model, self._footfalls = model, footfalls
        self._inertia_kg_m2 = model.mass_kg * model.size**2
        self._turned = [0, model.spec.index("chest"), *model.feet]
        self._turn_rows = model.rows[self._turned].reshape(12, -1)
        self._hinge_weights = np.full(4, _HINGE.weight * self._inertia_kg_m2)
        self._stop_weights = np.full(2, _STOP.weight * self._inertia_kg_m2)
        self._com_weights = model.mass_kg * np.array([_SIDEWAYS_WEIGHT] * 2 + [_UPWARD.weight])
        self._com_rows = np.eye(3, 3 + 3 * model.count)

    def centre_of_mass(
        self,
        state: State,
        target: Target,
        gait: Gait,
        feeling: Feeling,
        pressure_m: complex,
        added_rise: Array,
    ) -> Tasks:
        """Follows the clip's height, and falls sideways as it would from this pressure point."""
        model, footfalls = self._model, self._footfalls
        helped, outline = feeling.helped, feeling.support_m
        (x, y, z), (_, _, z_s), (x_ss, y_ss, z_ss), _ = target.com.tolist()
        (com_x, com_y, com_z), (rise, rise_s, rise_ss) = state.com_m.tolist(), added_rise.tolist()
        rate = _UPWARD.rate_per_s * (1 if outline else helped**0.5)
        low_m, slow_m_s = z + rise - com_z, z_s * gait.pace + rise_s - state.com_m_s.item(2)
        upward = z_ss * gait.pace**2 + rise_ss
        hardest = _UPWARD.hardest_m_s2 + _LANDING_RATE_PER_S * max(slow_m_s - _DROP_M_S, 0)
        spring = rate * (rate * low_m + 2 * slow_m_s)
        upward += min(max(spring, -_HARDEST_SINK_G * model.gravity_m_s2), hardest)

        in_clip, fall_rate = footfalls.pressure[gait.tick], footfalls.fall_rate[gait.tick]
        if outline and fall_rate > 0:
            inside = plane.nearest_in_hull(in_clip + pressure_m, outline)
            beyond_m = (_HIPS_AND_ARMS_M + helped) * model.size
            pressure = inside + plane.clamp(in_clip + pressure_m - inside, beyond_m)
            support_m_s2 = max(model.gravity_m_s2 + upward, _LEAST_SUPPORT_M_S2)
            falling = support_m_s2 / max(com_z, _LOWEST_COM_M * model.size)
            sideways = complex(x_ss, y_ss) - fall_rate * (complex(x, y) - in_clip)
            sideways += falling * (complex(com_x, com_y) - pressure)
        else:
            off_m = feeling.com_error_m - gait.base_m(footfalls)
            astray = feeling.com_error_m_s + _FLIGHT_CLOSING_PER_S * off_m
            sideways = helped * (complex(x_ss, y_ss) - _FLIGHT_DAMPING_PER_S * astray)
        weights = self._com_weights if outline else self._com_weights * (_SHARE_IN_FLIGHT + helped)
        return Tasks(self._com_rows, np.array([sideways.real, sideways.imag, upward]), weights)

    def soles(self, dynamics: Dynamics, footing: Footing, gait: Gait) -> Tasks:
        offsets, weights = [], []
        for foot, lowest_m, touching in zip(
            gait.feet, footing.lowest_m, footing.touching, strict=True
        ):
            seeking_m = _SEEKING_M * (not foot.swinging and lowest_m > _CLEAR_M)
            offsets += [foot.offset_m.real, foot.offset_m.imag, foot.lift[0] - seeking_m]
            offsets += [foot.offset_m_s.real, foot.offset_m_s.imag, foot.lift[1]]
            offsets += [foot.offset_m_s2.real, foot.offset_m_s2.imag, foot.lift[2]]
            planted = _SOLE.weight if touching else _LANDING_WEIGHT
            weights.append(self._model.mass_kg * (_SWINGING_WEIGHT if foot.swinging else planted))
        # A foot that cannot get there must not drag the trunk down trying.
        giving_up_m = _GIVING_UP_M * self._model.size
        settings = _SOLE.rate_per_s, _SOLE.hardest_m_s2, giving_up_m, _MOST_GIVEN_UP
        soles = dynamics.state.rotations, footing.anchors, footing.behind
        return Tasks(*sole_tasks(self._model, *soles, offsets, weights, settings))

    def orientations(
        self, target: Target, errors: Errors, reach: LegReach, tone: float, grounded: bool
    ) -> Tasks:
        """Pelvis, chest and feet keep the clip's orientation in the world."""
        trunk_rate = _TRUNK.rate_per_s * tone**TRUNK_TONE_POWER
        settings = trunk_rate, _FOOT.rate_per_s, FURTHEST_TURN_RAD
        heels = *reach.heels_rad, *reach.heels_rad_s, *reach.flats
        (wanted,) = _held_turns(*target[:3], *errors[:2], self._turned, heels, settings)
        trunk = 1 if grounded else _TRUNK_IN_FLIGHT
        shares = trunk * _TRUNK.weight, trunk * _CHEST_WEIGHT * tone**2, _FOOT.weight, _FOOT.weight
        weights = np.array([share * self._inertia_kg_m2 for share in shares]).repeat(3)
        return Tasks(self._turn_rows, wanted, weights)

    def knees(self, state: State, target: Target, errors: Errors) -> tuple[Tasks, Tasks]:
        """That they bend only as hinges; and the most that each may straighten without locking."""
        model, pose = self._model, (state.rotations, state.spins_rad_s, target.turning)
        hinges, wanted, bends, most = _knee_tasks(model, *pose, *errors[2:], model.shins, _KNEES)
        return Tasks(hinges, wanted, self._hinge_weights), Tasks(bends, most, self._stop_weights)
