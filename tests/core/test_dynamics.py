"""The equations of motion against PyBullet's, and against conservation laws."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.dynamics.rigid_body import Dynamics, Model, State
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths import signals
from poise.physics_core.shot import GRAVITY_M_S2, ContactOverride, Push
from poise.physics_core.simulation import simulate
from shots import standing
from world import World

FINE_HZ = 24_000
"""So short a step that its change of velocity is an acceleration."""


@pytest.mark.parametrize("seed", range(3))
def test_inverse_dynamics_gives_the_torques_that_pybullet_was_given(seed, monkeypatch):
    monkeypatch.setattr("poise.physics_core.engine.multibody._TOES_SHARE", 1e-4)  # no toes
    monkeypatch.setattr("world.PHYSICS_HZ", FINE_HZ)
    random, model = np.random.default_rng(seed), Model(standing(0.1).ragdoll)
    turns, spins = random.normal(size=(2, model.count, 3))
    state = State(rot.from_vector(turns), spins, 5 * rot.UP, random.normal(size=3))
    torques, force = random.normal(size=(model.count - 1, 3)) * 5, random.normal(size=3) * 50
    dynamics, hand = Dynamics(model, state), model.spec.index("hand.L")
    point = dynamics.origins[hand, 0] + 0.05
    with World(model, state) as world:
        world.ignore_collisions(frozenset((a, b) for b in range(model.count) for a in range(b)))
        before = world.state()
        world.push(hand, force, point)
        world.step(state, torques, (0, 0), 1)
        after = world.state()
    assert before.rotations == pytest.approx(state.rotations, abs=1e-6)
    assert before.com_m == pytest.approx(state.com_m, abs=1e-3)
    com_m_s2 = force / model.mass_kg - GRAVITY_M_S2 * rot.UP
    assert (after.com_m_s - before.com_m_s) * FINE_HZ == pytest.approx(com_m_s2, abs=0.01)
    accelerations = np.append(com_m_s2, (after.spins_rad_s - spins) * FINE_HZ)
    found = dynamics.joint_torques_nm(accelerations, [hand], point[None], force[None])
    assert found == pytest.approx(torques, abs=0.3)


@pytest.mark.parametrize("controller", ["tracker", "passive"])
def test_a_push_gives_exactly_its_impulse(controller):
    push = Push(0.103, "chest", (70.0, 0.0, 0.0), 0.157)  # starts and ends inside ticks
    shot = standing(0.5, rate_hz=80, controller=controller, floor_m=-50, pushes=(push,))
    clip, model = simulate(shot).clip, Model(shot.ragdoll)
    centres = clip.positions_m + rot.rotate(clip.rotations, model.centres_m)
    momentum = np.diff(model.masses_kg @ centres, axis=0)[:, 0] * 80
    assert momentum[-1] - momentum[0] == pytest.approx(70 * 0.157, rel=0.03)


@pytest.mark.parametrize("controller", ["tracker", "pd", "passive"])
def test_an_unassisted_body_in_flight_conserves_momentum(controller):
    """The clip hovers, veers and speeds up its spin, none of which muscles can do."""
    aloft = tuple(ContactOverride(foot, 0, 0.5, False) for foot in ("foot.L", "foot.R"))
    shot = standing(0.5, rate_hz=120, controller=controller, floor_m=-50, contacts=aloft)
    times_s = shot.clip.times_s[:, None, None]
    spin = rot.from_vector((times_s + times_s**2) * rot.UP)
    positions = rot.rotate(spin, shot.clip.positions_m) + times_s * (2, 0, 2) + times_s**2
    clip = replace(shot.clip, rotations=spin @ shot.clip.rotations, positions_m=positions)
    take, model = simulate(replace(shot, clip=clip)), Model(shot.ragdoll)

    centres = take.clip.positions_m + rot.rotate(take.clip.rotations, model.centres_m)
    velocity = np.diff(model.masses_kg @ centres / model.mass_kg, axis=0) * 120
    velocity += GRAVITY_M_S2 * times_s[1:, 0] * rot.UP
    assert np.ptp(velocity, axis=0) == pytest.approx(0, abs=0.025)
    spins = signals.angular_velocity(take.clip.rotations, 120)
    momentum = model.angular_momentum(take.clip.rotations, spins)[2:-2]
    assert rot.length(momentum[0]) > 1
    assert rot.length(momentum - momentum[0]).max() < 0.07 * rot.length(momentum[0])
    assert take.assist.peak == take.assist.peak_torque_nm == 0


def test_an_engine_owes_nothing_to_the_one_whose_client_it_has():
    model = Model(standing(0.2).ragdoll)
    left, right = model.shins
    turns = np.zeros((model.count, 3))
    turns[[left - 1, left], 1], turns[[right - 1, right], 1] = -0.2, 0.2  # the legs cross
    crossed = State(rot.from_vector(turns), 0 * turns, np.array([0, 0, 5.0]), np.zeros(3))

    def touching(ignored):
        with World(model, crossed) as world:
            world.ignore_collisions(ignored)
            world.engine.performCollisionDetection()
            (own, one), (_, other) = world.links[left], world.links[right]
            return bool(world.engine.getContactPoints(own, own, one, other))

    assert [touching(frozenset(pairs)) for pairs in ([], [(left, right)], [])] == [
        True,
        False,
        True,
    ]
