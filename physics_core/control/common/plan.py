"""What a balancing controller wants of one tick, and the one function that finds the torques.

A controller drafts a `TickPlan`, lets the behaviours add to it, adds its own tasks toward the pose
that results, and calls `solve_plan`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Errors, Gains, Pull
from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...reference.trajectory import Target
from ...shot import PHYSICS_HZ, TICK_HZ, TICK_S, Push
from ..whole_body.assist import Allowance
from ..whole_body.solver import Contacts, Problem, Solution, Tasks, solve
from .base import Command
from .keyed_inputs import Cue
from .part import Part

_SLACKEST_TRUNK = 0.05


class Fall(NamedTuple):
    """How far along a body that is off its feet is."""

    aloft_s: float = 0.0
    """How long nothing has borne or held it."""
    lands_in_s: float = 0.0
    lain_s: float = 0.0
    """Since it stopped tumbling."""


@dataclass(kw_only=True)
class TickPlan:
    """One tick's target pose, contacts, tasks and tone, in the frame of `dynamics` (Z up)."""

    part: Part
    time_s: float
    dynamics: Dynamics
    target: Target
    """The pose that the muscles pull toward."""
    gains: Gains
    tone: float
    """The share of their stiffness that all muscles have. A hit lowers it."""
    cue: Cue
    """The keyed inputs, with each joint's strength."""
    contacts: Contacts
    toe_levers_m: Array | None = None
    """Maps the contacts' upward forces to each foot's toe torque, if there are toes."""
    allowance: Allowance | None = None
    caught: tuple[int, ...] = ()
    """The bodies that a pin holds or an obstacle blocks."""
    fall: Fall | None = None
    """None for a character on its feet."""
    pushes: tuple[Push, ...] = ()
    """Those of the run and the collisions so far. Some are blows, and some are yet to come."""
    give: float = 0.0
    """The share of its usual lean that the trunk takes under a plain push."""
    teetering: float = 0.0
    """From 0 to 1: how far off balance it is at an edge."""
    clip_tick: int | None = None
    """Of the reference, while its arms are free to do as that does."""
    tasks: list[Tasks] = field(default_factory=list)
    """The paths of the feet and of the centre of mass, the trunk's attitude, and any others."""
    stops: list[Tasks] = field(default_factory=list)
    """Upper bounds on accelerations, besides those of the joints' limits."""

    @cached_property
    def errors(self) -> Errors:
        """Of the body from the target. For another target, make another plan."""
        return Errors.between(self.part.model, self.dynamics.state, self.target.state)

    @property
    def trunk_tone(self) -> float:
        return max(self.tone * self.cue.spine**2, _SLACKEST_TRUNK)


def solve_plan(plan: TickPlan, guess: Array) -> tuple[Command, Array]:
    """The command for the whole tick, and the next tick's `guess`."""
    dynamics, levers_m = plan.dynamics, plan.toe_levers_m
    stops = [*plan.stops, plan.part.limits.tasks(dynamics.state)]
    problem = Problem(
        dynamics, _pull(plan), plan.target.turning, plan.contacts, plan.allowance, plan.tasks, stops
    )
    if plan.cue.weakened:
        solution = _solve_weakened(problem, plan, guess)
    else:
        solution = solve(problem, dynamics.model.max_torques_nm, guess)
    toes_nm = () if levers_m is None else tuple((levers_m @ solution.forces_n[:, 2]).tolist())
    command = Command(solution.torques_nm, PHYSICS_HZ // TICK_HZ, solution.assist, toes_nm)
    return command, solution.strain


def _pull(plan: TickPlan) -> Pull:
    part, state, errors, cue = plan.part, plan.dynamics.state, plan.errors, plan.cue
    if plan.tone == 1 and cue.is_usual:
        return part.muscles.pull(state, errors, plan.gains, TICK_S)
    tones = plan.tone * cue.stiffness
    # Damping falls further than a critical spring's would, so that slack limbs swing on.
    stiffness, damping = plan.gains[0] * tones, plan.gains[1] * tones**0.65
    if cue.weakened:
        damping += (1 - cue.authority) * part.friction_nms_rad / 3
        errors = errors.slackened(part.model, state, cue.authority)
    return part.muscles.pull(state, errors, Gains(stiffness, damping), TICK_S)


def _solve_weakened(problem: Problem, plan: TickPlan, guess: Array) -> Solution:
    """Weak legs have lower caps. Other weak joints stop carrying their own weight."""
    pull, model, cue = problem.pull, plan.part.model, plan.cue
    strength = np.minimum(cue.strength, 1)
    lost = np.where(model.in_leg, 0, 1 - strength)[:, None]
    withheld_nm = lost * plan.dynamics.free_torques_nm(plan.target.accelerations)
    problem = problem._replace(pull=pull._replace(torques_nm=pull.torques_nm - withheld_nm))
    solution = solve(problem, model.max_torques_nm * np.where(model.in_leg, strength, 1), guess)
    turning = model.across_joints @ solution.accelerations[3:].reshape(-1, 3)
    passive_nm = pull.torques_nm - pull.yielding_kg_m2[:, None] * turning
    authority = np.where(model.in_leg, 1, cue.authority)[:, None]
    torques_nm = passive_nm + authority * (solution.torques_nm - passive_nm)
    return solution._replace(torques_nm=rot.capped(torques_nm, model.max_torques_nm))
