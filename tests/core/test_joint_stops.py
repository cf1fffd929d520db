"""The torque that the engine applies at a joint, as its child's change of momentum shows it."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.dynamics.joint_stops import JointStops
from poise.physics_core.dynamics.rigid_body import Model, State
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.swing_twist import from_swing_twist, swing_twist
from poise.physics_core.ragdoll import RagdollSpec
from poise.physics_core.shot import PHYSICS_HZ
from shots import standing
from world import World

INERTIA_KG_M2, LIMIT_RAD, STOP_RAD = 0.05, 0.5, 0.5 + np.radians(2.5)
BODIES = standing(0.1).ragdoll.bodies
HEAD = [body.name for body in BODIES].index("head")


def turned(angles_rad, load_nm, steps=1, spin_rad_s=(0, 0, 0), friction_nm=None, substeps=1):
    """A round head under a load, on a body too heavy to move: its angles and joint torque."""
    heavy = [replace(body, mass_kg=1e6, inertia_kg_m2=(1e6,) * 3) for body in BODIES]
    heavy[HEAD] = replace(
        BODIES[HEAD],
        centre_m=(0.0, 0.0, 0.0),
        inertia_kg_m2=(INERTIA_KG_M2,) * 3,
        lower_rad=(-LIMIT_RAD,) * 3,
        upper_rad=(LIMIT_RAD,) * 3,
    )
    free = [replace(body, lower_rad=(-3,) * 3, upper_rad=(3,) * 3) for body in heavy]
    model = Model(RagdollSpec((*free[:HEAD], heavy[HEAD], *free[HEAD + 1 :])))
    rotations, spins = np.tile(np.eye(3), (model.count, 1, 1)), np.zeros((model.count, 3))
    rotations[HEAD], spins[HEAD] = from_swing_twist(np.array(angles_rad, float)), spin_rad_s
    state, step_s = State(rotations, spins, 5 * rot.UP, np.zeros(3)), substeps / PHYSICS_HZ
    friction = None if friction_nm is None else np.full(model.count - 1, friction_nm)
    with World(model, state, gravity_m_s2=0) as world:
        world.ignore_collisions(frozenset((a, b) for b in range(model.count) for a in range(b)))
        for _ in range(steps):
            before, stops = state, JointStops(model).in_reach(state, step_s)
            world.push(HEAD, np.zeros(3), state.com_m, np.array(load_nm, float))
            world.step(state, 0 * spins[1:], (0, 0), substeps, stops, friction)
            state = world.state()
    gained_nm = INERTIA_KG_M2 * (state.spins_rad_s - before.spins_rad_s)[HEAD] / step_s
    return swing_twist(state.rotations[HEAD]), gained_nm - load_nm


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("way", [-1, 1])
def test_a_stop_bears_a_load_about_its_own_axis_and_none_about_the_others(axis, way):
    along = way * np.eye(3)[axis]
    angles_rad = STOP_RAD * along
    load_nm = 600 * along + (1 - abs(along)) * 40
    _, applied_nm = turned(angles_rad, load_nm)
    assert applied_nm == pytest.approx(-600 * along, abs=2)


def test_a_twisted_joint_is_stopped_about_the_axis_of_its_swing():
    _, applied_nm = turned((STOP_RAD, 0, 0.4), (300, 30, 0))
    assert applied_nm == pytest.approx((-300, 0, 0), abs=2)


def test_a_stop_never_pulls():
    angles_rad, applied_nm = turned((STOP_RAD, 0, 0), (-50, 0, 0))
    assert applied_nm == pytest.approx((0, 0, 0), abs=0.5)
    assert angles_rad[0] < STOP_RAD - 0.01


def test_a_fast_joint_ends_at_its_stop_and_does_not_bounce():
    angles_rad, _ = turned((0, 0, 0), (0, 0, 0), steps=20, spin_rad_s=(30, 0, 0))
    assert angles_rad == pytest.approx((STOP_RAD, 0, 0), abs=0.003)


def test_a_joint_in_a_corner_is_held_about_every_axis():
    angles_rad, _ = turned((STOP_RAD, -STOP_RAD, STOP_RAD), (100, -100, 100), steps=30)
    assert np.abs(angles_rad).max() == pytest.approx(STOP_RAD, abs=0.01)


@pytest.mark.parametrize("substeps", [1, 4])
def test_friction_is_as_strong_as_asked_however_the_step_is_split(substeps):
    _, applied_nm = turned((0, 0, 0), (0, 0, 0), 2, (5, 0, 0), friction_nm=2.0, substeps=substeps)
    assert applied_nm == pytest.approx((-2, 0, 0), abs=0.02)
