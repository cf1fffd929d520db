"""The balanced tracker: muscles that follow the clip, and tasks that keep the body up."""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from . import nudges
from .assist import Allowance, full_ceilings
from .controllers import Command
from .dynamics import Dynamics, Model, State
from .footfalls import Footfalls
from .gait import Feeling, Gait
from .leg_reach import LegReach
from .muscles import Errors, Gains, Muscles
from .posture import Posture
from .reference import Reference, Target
from .rotations import Array
from .shot import GRAVITY_M_S2, TICK_HZ, TICK_S, Push, Shot, ticks_in
from .signals import Eased
from .soles import Footing, Soles
from .startle import Startle, startle
from .stepping import advance_clock, plan_steps
from .tasks import TaskMaker
from .whole_body import FIRST_GUESS, Solution, Tasks, WholeBody
from .world import PHYSICS_HZ

_LEG_TONE = 0.14
"""The legs answer mostly to balance, which a full pull toward the clip would fight."""
_SPIN_AS_SPEED = 0.9
"""How much of any turning that the clip does not have will end up as speed."""
_HOPELESS_M = 1.35
_ASSIST_GONE_AT_M = 0.4
"""After a hit, assist has faded out when the capture point is this far from the feet."""


class Direction(NamedTuple):
    """What a run is told beyond the clip."""

    pushes: tuple[Push, ...]
    ceilings: Array
    """Of the assist's force [N] and torque [N·m], per tick of the clip."""
    nudges: Array


class Memory(NamedTuple):
    """All that one tick leaves for the next."""

    gait: Gait
    reach: LegReach = LegReach()
    arms_out: Eased = (0.0, 0.0, 0.0)
    capture_error_m: complex = 0j
    strain: Array = FIRST_GUESS
    off_balance_m: complex = 0j
    """The capture point, from where the feet would have it."""


class Tracker:
    def __init__(self, shot: Shot, model: Model, reference: Reference) -> None:
        ceilings = full_ceilings(shot.assist, model.mass_kg, reference.ticks)
        self.direction = Direction((), ceilings, nudges.no_nudges(reference.ticks))
        self.memory = Memory(Gait(back_to_path=shot.resume == "path"))
        self._model, self._reference = model, reference
        self._falls = Footfalls(model, reference)
        self._soles = Soles(model, reference)
        self._tasks = TaskMaker(model, self._falls)
        self._muscles = Muscles(model)
        inertias = model.moved_inertias_kg_m2(reference.rotations[0])
        in_leg = model.subtree[model.thighs].any(axis=0)[1:]
        self._gains = Gains.of(shot.muscles, inertias * np.where(in_leg, _LEG_TONE, 1))
        self._posture = Posture(model)

    @property
    def clock(self) -> float:
        return self.memory.gait.clock

    @property
    def overwhelmed(self) -> bool:
        memory = self.memory
        return memory.gait.shaken and abs(memory.off_balance_m) > _HOPELESS_M * self._model.size

    def fork(self) -> Self:
        twin = object.__new__(type(self))  # a quarter of the time of `copy.copy`, on every tick
        twin.__dict__.update(self.__dict__)
        return twin

    def resumed(self, memory: Memory, direction: Direction) -> Self:
        twin = self.fork()
        twin.memory, twin.direction = memory, direction
        return twin

    def act(self, time_s: float, state: State) -> Command:
        model, falls, tasks = self._model, self._falls, self._tasks
        gait, reach = self.memory.gait.copy(), self.memory.reach
        nudge = self.direction.nudges[ticks_in(time_s)]
        target, dynamics = self._reference.at(gait.clock, gait.pace), Dynamics(model, state)
        felt = startle(time_s, self.direction.pushes, dynamics, falls.rate[gait.tick])
        gait.shaken |= felt.hit
        if brace := nudge[0, nudges.BRACE]:
            felt = felt._replace(tone=min(felt.tone * math.exp(brace), 1.3))

        capture_error_m = self._capture_error_m(dynamics, target, felt)
        off_balance_m = capture_error_m - gait.base_m(falls)
        unsteadiness_m = abs(off_balance_m) if gait.shaken else 0.0
        allowance = self._allowance(felt, unsteadiness_m)
        footing = self._soles.feel(dynamics, target, gait.tick, reach)
        bearing = self._soles.bearing(dynamics, footing, gait)
        feeling = self._feeling(state, target, capture_error_m, footing, allowance, nudge[0])
        feeling = feeling._replace(support_m=bearing.outline_m)

        swinging = [foot.swinging for foot in gait.feet]
        pressure_m = plan_steps(gait, falls, feeling, time_s)
        if swinging != [foot.swinging for foot in gait.feet]:
            bearing = self._soles.bearing(dynamics, footing, gait)
            feeling = feeling._replace(support_m=bearing.outline_m)
        if falls.on_feet[gait.tick]:
            reach = reach.next(dynamics, target, gait.feet, unsteadiness_m)

        arms_out = self._posture.arms_out(self.memory.arms_out, unsteadiness_m)
        lean = nudge[:, nudges.LEAN_RAD] + felt.give
        target = self._posture.bent(target, lean, gait.twist, arms_out)
        errors = Errors.between(model, state, target.state)
        stiffness, damping = self._gains
        # Damping falls further than a critical spring's would, so that slack limbs swing on.
        gains = Gains(stiffness * felt.tone, damping * felt.tone**0.65)
        pull = self._muscles.pull(state, errors, gains, TICK_S)
        hinges, knee_stops = tasks.knees(state, target, errors)
        rise = nudge[:, nudges.RISE_M] + reach.rise
        wishes = [
            tasks.centre_of_mass(state, target, gait, feeling, pressure_m, rise),
            tasks.soles(dynamics, footing, gait),
            tasks.orientations(target, errors, reach, felt.tone, bool(bearing.outline_m)),
            hinges,
        ]
        if not falls.on_feet[gait.tick]:
            resting = self._reference.resting[gait.tick]
            wishes.append(tasks.resting(dynamics, footing, resting, self._soles.touching_m))
        problem = WholeBody(dynamics, pull, target.turning, bearing.contacts, allowance)
        solution = self._solve(problem, Tasks.join(*wishes), knee_stops)

        advance_clock(gait, falls)
        self.memory = Memory(gait, reach, arms_out, capture_error_m, solution.strain, off_balance_m)
        toes_nm = tuple((bearing.toe_levers_m @ solution.forces_n[:, 2]).tolist())
        return Command(solution.torques_nm, PHYSICS_HZ // TICK_HZ, solution.assist, toes_nm)

    def _capture_error_m(self, dynamics: Dynamics, target: Target, felt: Startle) -> complex:
        """As far as the character has noticed it."""
        model, state, noticed = self._model, dynamics.state, self.memory.capture_error_m
        spin = (dynamics.mass @ state.spins_rad_s.ravel()).reshape(-1, 3).sum(axis=0)
        spin = complex(*(spin - target.com[3])[:2])
        rolling = -1j * spin / (model.mass_kg * max(state.com_m[2], 0.3 * model.size))
        velocity = complex(*(state.com_m_s - target.com[1])[:2]) + _SPIN_AS_SPEED * rolling
        error = complex(*(state.com_m - target.com[0])[:2])
        error += velocity / self._falls.rate[self.memory.gait.tick] + felt.to_come_m
        return complex(noticed + felt.alertness * (error - noticed))

    def _allowance(self, felt: Startle, unsteadiness_m: float) -> Allowance | None:
        left = min(2 - 2 * unsteadiness_m / (_ASSIST_GONE_AT_M * self._model.size), 1.0)
        force_n, torque_nm = self.direction.ceilings[self.memory.gait.tick].tolist()
        if left <= 0 or force_n == 0:
            return None
        return Allowance(left * force_n, left * torque_nm, felt.directions)

    def _feeling(
        self,
        state: State,
        target: Target,
        capture_error_m: complex,
        footing: Footing,
        allowance: Allowance | None,
        nudge: Array,
    ) -> Feeling:
        weight_n = self._model.mass_kg * GRAVITY_M_S2
        return Feeling(
            capture_error_m=capture_error_m + complex(*nudge[nudges.CAPTURE_M]),
            com_error_m=complex(*(state.com_m - target.com[0])[:2]),
            com_error_m_s=complex(*(state.com_m_s - target.com[1])[:2]),
            sole_errors_m=[-complex(x, y) for x, y, _ in footing.behind[:, 0].tolist()],
            touching=footing.touching,
            support_m=[],
            helped=min(allowance.force_n / weight_n, 1.0) if allowance else 0.0,
            aim_m=complex(*nudge[nudges.AIM_M]),
            haste=float(nudge[nudges.HASTE]),
        )

    def _solve(self, problem: WholeBody, wishes: Tasks, knee_stops: Tasks) -> Solution:
        problem.add(wishes)
        solution = problem.solve(self.memory.strain)
        locking = knee_stops.rows @ solution.accelerations > knee_stops.wanted
        if not locking.any():
            return solution
        problem.add(knee_stops._replace(weights=knee_stops.weights * locking))
        return problem.solve(solution.strain)
