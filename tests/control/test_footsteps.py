"""The footstep planner against the pendulum's own equation, and staggers against human bounds."""

import cmath
import math

import numpy as np
import pytest

from poise.physics_core.control.footsteps.pendulum import (
    LIMITS,
    Choices,
    Constants,
    Stances,
    SteadyGait,
    step,
)
from poise.physics_core.control.footsteps.planner import plan_footsteps
from poise.physics_core.maths import rotations as rot
from poise.physics_core.simulation import simulate
from shots import captured, shove, standing, track

RATE = 3.2
BODY = Constants(RATE, 9.81, hip_m=0.09, sole_m=(0.07, 0.1, 0.03))
STAND = SteadyGait(facing=1, velocity_m_s=0j, stance_m=-0.2j, step_s=0.42)


def stances(com_m, com_m_s, left_m=0.1j, right_m=-0.1j, facing=1 + 0j, sides=(0, 1)):
    """On both feet."""
    body, soles_m = (com_m, com_m_s, 0.0, facing), (left_m, right_m)
    rows = [
        (*body, 2.0 * side - 1, soles_m[1 - side], facing, soles_m[side], 0j, True, 0.0, 0.0, 0.0)
        for side in sides
    ]
    return Stances(*(np.array(each)[:, None] for each in zip(*rows, strict=True)))


def random_velocities(count, fastest_m_s):
    random = np.random.default_rng(5)
    return random.uniform(0.3, fastest_m_s, count) * np.exp(2j * np.pi * random.random(count))


@pytest.mark.parametrize("push_left_s", [0.0, 0.15, 0.6])
def test_a_step_follows_the_pendulums_equation(push_left_s):
    body = BODY._replace(sole_m=(0, 0, 0), push_m=0.2 - 0.1j, push_left_s=push_left_s)
    now = stances(0.02 + 0j, 0.6 - 0.3j, sides=[1])
    after = step(now, Choices(*np.array([[0.28], [0], [0], [0]])), body, STAND).after
    at_m, going_m_s, step_s = 0.02 + 0j, 0.6 - 0.3j, 1e-5
    for time_s in np.arange(0, 0.28 + LIMITS.transfer_s, step_s):
        going_m_s += RATE**2 * (at_m - 0.1j + body.push_m * (time_s < push_left_s)) * step_s
        at_m += going_m_s * step_s
    assert after.com_m_s.item() == pytest.approx(going_m_s, abs=1e-3)
    assert after.com_m.item() == pytest.approx(at_m - going_m_s * LIMITS.transfer_s, abs=1e-3)


def test_no_plan_asks_more_of_a_foot_than_it_can_do():
    for velocity_m_s in random_velocities(40, 1.8):
        first, second = plan_footsteps(stances(0j, velocity_m_s), BODY, STAND)
        way_m = abs(first.landing_m - (0.1j, -0.1j)[first.side])
        swing_s = first.lands_in_s - first.lifts_in_s
        assert way_m <= LIMITS.foot_m_s2 * swing_s**2 / 4  # Flat out, and then braking flat out.
        assert way_m <= 6.5 * swing_s
        assert abs(first.landing_m - (-0.1j, 0.1j)[first.side]) > 0.1
        assert second.side != first.side


def test_a_plan_turns_with_the_world_and_mirrors_with_the_body():
    turn = cmath.rect(1, 2.0)
    for velocity_m_s in random_velocities(12, 1.5):
        plain = plan_footsteps(stances(0j, velocity_m_s), BODY, STAND)[0]
        now = stances(0j, velocity_m_s * turn, 0.1j * turn, -0.1j * turn, turn)
        turned = plan_footsteps(now, BODY, STAND._replace(facing=turn))[0]
        mirrored = plan_footsteps(stances(0j, velocity_m_s.conjugate()), BODY, STAND)[0]
        assert turned.landing_m == pytest.approx(plain.landing_m * turn, abs=1e-6)
        assert mirrored.landing_m == pytest.approx(plain.landing_m.conjugate(), abs=1e-6)
        assert mirrored.side == 1 - plain.side


def test_a_small_fall_is_caught_by_one_step_past_the_capture_point():
    first = plan_footsteps(stances(0j, 0.55 + 0j), BODY, STAND)[0]
    assert first.landing_m.real > 0.55 / RATE
    assert first.miss_m < 0.05
    assert first.flight_s == 0


def test_a_hard_fall_to_the_side_turns_the_body():
    steps = plan_footsteps(stances(0j, 1.7j), BODY, STAND)
    assert max(abs(cmath.phase(each.facing)) for each in steps) > 0.3


@pytest.mark.parametrize(
    "shot",
    [
        *(standing(3.4, pushes=shove(100, degrees, 0.2)) for degrees in (0, 90, 270)),
        captured("walk", 4, pushes=shove(80, 270, 1.3)),
    ],
    ids=["aside", "back", "forward", "walking"],
)
def test_a_hard_shove_is_caught_with_human_steps(shot):
    take = simulate(shot)
    assert take.fell_at_s is None
    every = round(shot.clip.rate_hz / 30)
    ankles_m = take.clip.positions_m[::every, shot.ragdoll.pair("foot")] / shot.ragdoll.size
    assert rot.length(np.diff(ankles_m, axis=0)).max() * 30 < 6.5
    assert rot.length(np.diff(ankles_m, 2, axis=0)).max() * 30**2 < 85
    hips_m = track(shot, take, "pelvis")[:, 2]
    assert hips_m.min() > hips_m[0] - 0.23
    # The arms go out, and the clip is rejoined facing its own way.
    hands_m = track(shot, take, "hand.L") - track(shot, take, "chest")
    assert hands_m[:, 2].max() > hands_m[0, 2] + 0.1
    facing = take.clip.rotations[-1, 0, :, 1] @ shot.clip.rotations[-1, 0, :, 1]
    assert facing > math.cos(0.35)
