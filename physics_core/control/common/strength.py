"""Muscles and torque caps as a character's strength allows, for those who solve the whole body."""

from __future__ import annotations

import numpy as np

from ...dynamics.muscles import Errors, Gains, Pull
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...reference.trajectory import Target
from ...shot import TICK_S
from ..whole_body.solver import Problem, Solution, solve
from .keyed_inputs import Cue
from .part import Part


def pull_of(part: Part, gains: Gains, state: State, errors: Errors, tone: float, cue: Cue) -> Pull:
    if tone == 1 and cue.is_usual:
        return part.muscles.pull(state, errors, gains, TICK_S)
    tones = tone * cue.stiffness
    # Damping falls further than a critical spring's would, so that slack limbs swing on.
    stiffness, damping = gains[0] * tones, gains[1] * tones**0.65
    if cue.weakened:
        damping += (1 - cue.authority) * part.friction_nms_rad / 3
        errors = errors.slackened(part.model, state, cue.authority)
    return part.muscles.pull(state, errors, Gains(stiffness, damping), TICK_S)


def yielding_to(part: Part, cue: Cue, caught: tuple[int, ...]) -> Cue:
    """With the arms that are held or blocked giving way."""
    if not caught:
        return cue
    return cue._replace(
        strength=cue.strength * part.muscles.yielding(caught), weakened=True, is_usual=False
    )


def exert(problem: Problem, target: Target, cue: Cue, guess: Array) -> Solution:
    """Weak legs have lower caps. Other weak joints stop carrying their own weight."""
    dynamics, pull, model = problem.dynamics, problem.pull, problem.dynamics.model
    if not cue.weakened:
        return solve(problem, model.max_torques_nm, guess)
    strength = np.minimum(cue.strength, 1)
    lost = np.where(model.in_leg, 0, 1 - strength)[:, None]
    withheld_nm = lost * dynamics.free_torques_nm(target.accelerations)
    problem = problem._replace(pull=pull._replace(torques_nm=pull.torques_nm - withheld_nm))
    solution = solve(problem, model.max_torques_nm * np.where(model.in_leg, strength, 1), guess)
    turning = model.across_joints @ solution.accelerations[3:].reshape(-1, 3)
    passive_nm = pull.torques_nm - pull.yielding_kg_m2[:, None] * turning
    authority = np.where(model.in_leg, 1, cue.authority)[:, None]
    torques_nm = passive_nm + authority * (solution.torques_nm - passive_nm)
    return solution._replace(torques_nm=rot.capped(torques_nm, model.max_torques_nm))
