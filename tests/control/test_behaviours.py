"""A behaviour is a class and an entry in one list, and acts on its region for its time."""

import numpy as np
import pytest

from animals import animal, creature
from poise.physics_core.control.behaviours.base import Addition, Behaviour, bend
from poise.physics_core.control.behaviours.registry import BEHAVIOURS
from poise.physics_core.control.whole_body.solver import Tasks
from poise.physics_core.maths import rotations as rot
from poise.physics_core.simulation import simulate
from rigs import swaying
from shots import learned, shove, standing, track

START_S, END_S, LIFT_RAD = 0.5, 1.3, 0.7
CROUCH_M = 0.05
SHOTS = {
    "tracker": lambda: standing(2.4),
    "simbicon": lambda: standing(2.4, controller="simbicon"),
    "learned": lambda: learned(2.4),
}


class LiftingAnArm(Behaviour):
    """It asks to bend every body, so that only its region can confine it."""

    regions = ("arm.L",)

    def is_active(self, plan):
        return START_S <= plan.time_s < END_S

    def addition(self, plan):
        forward = plan.target.rotations[0, :, 1]
        return Addition(bend(np.ones(plan.part.model.count), np.outer((LIFT_RAD, 0, 0), forward)))


class Crouching(LiftingAnArm):
    humanoids_only = False

    def addition(self, plan):
        model, state = plan.part.model, plan.dynamics.state
        high_m = state.com_m[2] - (plan.target.com[0, 2] - CROUCH_M)
        wanted = np.array([-100 * high_m - 20 * state.com_m_s[2]])
        upward = Tasks(np.eye(3, model.width)[2:], wanted, np.array([100 * model.mass_kg]))
        return Addition(tasks=(upward,))


class Slackening(LiftingAnArm):
    def addition(self, plan):
        return Addition(strength=0.0)


@pytest.fixture
def add():
    before = BEHAVIOURS.copy()
    yield BEHAVIOURS.append
    BEHAVIOURS[:] = before


@pytest.mark.parametrize("controller", SHOTS)
def test_a_new_behaviour_moves_its_region_for_its_time(controller, add):
    shot = SHOTS[controller]()
    plain = simulate(shot).clip
    add(LiftingAnArm)
    take = simulate(shot)
    apart_rad = rot.length(rot.to_vector(take.clip.rotations @ rot.inverse(plain.rotations)))
    left, right, chest = map(shot.ragdoll.index, ("upper_arm.L", "upper_arm.R", "chest"))
    before, during = plain.times_s < START_S, int(END_S * plain.rate_hz)

    assert take.fell_at_s is None
    assert np.array_equal(take.clip.rotations[before], plain.rotations[before])
    assert apart_rad[during, left] == pytest.approx(LIFT_RAD, abs=0.2)
    assert apart_rad[during, [right, chest]].max() < 0.15
    assert apart_rad[-1, left] < 0.15


def test_a_task_is_solved_for_and_a_creature_has_only_the_behaviours_meant_for_it(add):
    shot = creature(animal(), END_S)
    plain = simulate(shot)
    add(LiftingAnArm)
    assert np.array_equal(simulate(shot).clip.rotations, plain.clip.rotations)
    add(Crouching)
    sunk_m = plain.trace.com_m[-1, 2] - simulate(shot).trace.com_m[-1, 2]
    assert sunk_m == pytest.approx(CROUCH_M, abs=0.015)


def test_strength_is_taken_from_the_region_alone(add):
    shot = standing(END_S)
    plain = simulate(shot).clip
    add(Slackening)
    take = simulate(shot)
    apart_m = rot.length(take.clip.positions_m - plain.positions_m).max(axis=0)
    assert take.fell_at_s is None
    assert apart_m[shot.ragdoll.index("hand.L")] > 0.05
    assert apart_m[shot.ragdoll.index("hand.R")] < 0.02


def test_hands_that_hold_one_thing_keep_hold_in_a_stagger_and_others_swing_out():
    def holding(name, times_s):
        mirror, still = -1 if name.startswith("Right") else 1, swaying(name, 0 * times_s)
        turns = {"Arm": (0, 0.7, -1.2), "ForeArm": (0, 0, -0.9)}
        turn = turns.get(name.removeprefix("Left").removeprefix("Right"))
        return still if turn is None else 0 * still + np.multiply(turn, mirror)

    changes_m = []
    for angles in (holding, swaying):
        take = simulate(shot := standing(1.8, angles, pushes=shove(70, 0, 0.2)))
        apart_m = np.linalg.norm(track(shot, take, "hand.L") - track(shot, take, "hand.R"), axis=1)
        assert take.recovery_steps_s
        changes_m.append(np.ptp(apart_m))
    assert changes_m[0] < 0.02 < 0.1 < changes_m[1]
