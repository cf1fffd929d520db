"""Ragdolls that are too large for one of PyBullet's multibodies, and the seams between several."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from animals import animal, creature
from edited_ragdolls import built, chain
from poise.physics_core.dynamics.joint_stops import JointStops
from poise.physics_core.dynamics.rigid_body import Model, State
from poise.physics_core.dynamics.seams import sections
from poise.physics_core.errors import InputError
from poise.physics_core.fitting.chains import Chain
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.swing_twist import swing_twist
from poise.physics_core.shot import PHYSICS_HZ, Shot
from poise.physics_core.simulation import Simulator, simulate
from rigs import HUMAN, posed
from sets import com_m
from shots import hinge_angles, shove, speeds_m_s, standing
from world import World

TAIL = (chain("Tail", "Hips", (0, 0.2, 0), (0, 0.055, -0.01), 16),)
ROPE = (chain("Rope", "Hips", (0, 0.2, 0), (0, 0.03, 0), 60),)
HAIR = tuple(
    chain(f"Hair{strand}.", "Head", (0.11 * x, 0.11 * y, 0.12), (0.012 * x, 0.012 * y, -0.045), 6)
    for strand, angle in enumerate(np.linspace(0.2, 2.9, 10))
    for x, y in [(np.cos(angle), np.sin(angle))]
)
MANY_LEGGED = [
    *animal(5, 0.15),
    *((f"tail{i}", f"tail{i - 1}", (0, 0.15 * i + 0.15, 0.5)) for i in (2, 3)),
]


def with_chains(chains, seconds, driven=False, **options):
    skeleton, clip = posed(sum(chains, HUMAN), round(30 * seconds) + 1)
    roots = tuple(Chain(rows[0][0], driven) for rows in chains)
    ragdoll, bone_map = built(skeleton, clip, chains=roots)
    return Shot(ragdoll, bone_map.to_bodies(clip), **{"assist": 0.0, **options})


def cut_off(monkeypatch, body):
    """Puts a seam at the joint of a body that carries no other."""

    def cut(model):
        return [[each for each in range(model.count) if each != body], [body]]

    monkeypatch.setattr("poise.physics_core.engine.puppet.sections", cut)


@pytest.mark.parametrize("chains", [TAIL, ROPE, HAIR], ids=["tail", "rope", "hair"])
def test_the_engine_gives_back_the_state_that_it_was_given(chains):
    model = Model(with_chains(chains, 0.1).ragdoll)
    assert set(np.flatnonzero(model.human)) <= set(sections(model)[0])
    turns, spins = np.random.default_rng(0).normal(size=(2, model.count, 3))
    given = State(rot.from_vector(turns), spins, 5 * rot.UP, np.ones(3))
    with World(model, given) as world:
        for read, expected in zip(world.state(), given, strict=True):
            assert read == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("chains", "error_m"),
    [(TAIL, 0.003), (ROPE, 0.015), (HAIR, 0.003)],
    ids=["tail", "rope", "hair"],
)
def test_a_humanoid_with_driven_chains_stands_and_follows_its_clip(chains, error_m):
    take = simulate(with_chains(chains, 0.7, driven=True))
    assert take.fell_at_s is None and take.pose_error_m < error_m


def test_a_creature_of_forty_bodies_stands():
    shot = creature(MANY_LEGGED, 0.7)
    assert len(shot.ragdoll.bodies) == 40
    take = simulate(shot)
    assert rot.length(take.clip.positions_m - shot.clip.positions_m).max() < 0.04


def test_muscles_across_seams_change_no_momentum_in_flight():
    model = Model(with_chains(TAIL, 0.1, driven=True).ragdoll)
    random, still = np.random.default_rng(0), np.zeros((model.count, 3))
    state = State(
        rot.from_vector(0.2 * random.normal(size=still.shape)), still, 9 * rot.UP, still[0]
    )
    torques_nm = np.zeros((model.count - 1, 3))
    torques_nm[sections(model)[1][0] - 1] = (0.2, 0.1, -0.2)
    with World(model, state, gravity_m_s2=0) as world:
        for _ in range(24):
            world.step(state, torques_nm, (0, 0), 1)
            state = world.state()
    assert rot.length(state.spins_rad_s).max() > 1
    given_nms = 0.3 * 24 / PHYSICS_HZ
    assert rot.length(model.angular_momentum(state.rotations, state.spins_rad_s)) < 0.1 * given_nms
    assert rot.length(state.com_m_s) < 1e-4


def test_a_seam_is_as_stiff_under_load_as_a_joint(monkeypatch):
    ordinary = hinge_angles(0.05, (400, 9), seconds=0.5, load_nm=20)
    cut_off(monkeypatch, standing(0.1).ragdoll.index("head"))
    seamed = hinge_angles(0.05, (400, 9), seconds=0.5, load_nm=20)
    assert seamed[-1] == pytest.approx(20 / 400, rel=0.02)
    assert seamed == pytest.approx(ordinary, abs=5e-4)


@pytest.mark.parametrize("way", [(1, 0, 0), (0, 0, -1), (0.6, 0.6, 0.5)])
def test_a_seam_stops_where_a_joint_does(way, monkeypatch):
    model = Model(standing(0.1).ragdoll)
    head, stops = model.spec.index("head"), JointStops(model)

    def angles_rad():
        upright = np.tile(np.eye(3), (model.count, 1, 1))
        state = State(upright, np.zeros((model.count, 3)), 9 * rot.UP, np.zeros(3))
        torques_nm = np.outer(np.arange(1, model.count) == head, way) * 5.0
        with World(model, state, gravity_m_s2=0) as world:
            for _ in range(60):
                world.step(state, torques_nm, (0, 0), 1, stops.in_reach(state, 1 / PHYSICS_HZ))
                state = world.state()
                yield swing_twist(
                    rot.inverse(model.neutrals) @ model.local_rotations(state.rotations)
                )[head - 1]

    ordinary = np.array(list(angles_rad()))
    cut_off(monkeypatch, head)
    seamed = np.array(list(angles_rad()))
    past_rad = np.maximum(seamed - model.upper_rad[head - 1], model.lower_rad[head - 1] - seamed)
    assert 0 < np.degrees(past_rad.max()) < 5
    assert seamed == pytest.approx(ordinary, abs=0.03)


def test_bodies_collide_across_a_seam_unless_they_are_joined_or_excused(monkeypatch):
    model = Model(standing(0.1).ragdoll)
    head = model.spec.index("head")
    cut_off(monkeypatch, head)
    turns = np.outer(np.arange(model.count) == head, (np.pi, 0, 0))  # down into the trunk
    turns[model.spec.index("upper_arm.L")] = (0, -np.pi / 2, 0)  # across it
    state = State(rot.from_vector(turns), 0 * turns, 9 * rot.UP, np.zeros(3))

    def touching(ignored):
        with World(model, state) as world:
            world.ignore_collisions(frozenset(tuple(sorted((head, each))) for each in ignored))
            world.engine.performCollisionDetection()
            return {world.body_of_link[c[2], c[4]] for c in world.engine.contacts(world.ids[1:])}

    touched = touching(())
    assert touched and model.parents[head - 1] not in touched
    assert not touching(touched)


def test_seams_at_the_hips_and_waist_leave_a_shoved_stand_as_it_was(monkeypatch):
    shot = standing(1, pushes=shove(20, 90, 0.1))
    whole = simulate(shot)
    monkeypatch.setattr("poise.physics_core.dynamics.seams.MOST_COORDINATES", 40)
    assert len(sections(Model(shot.ragdoll))) > 1
    assert simulate(shot).clip.positions_m == pytest.approx(whole.clip.positions_m, abs=0.01)


def test_a_long_tail_comes_down_with_a_fall_and_does_not_crack():
    shot = with_chains(TAIL, 1.4, pushes=shove(250, 90, 0.1))
    take = simulate(shot)
    assert com_m(shot, take.clip)[-1, 2] < 0.4
    assert speeds_m_s(take).max() < 13 and take.clip.positions_m[..., 2].min() > -0.02


def test_simbicon_walks_off_with_a_rope_that_is_longer_than_its_legs():
    take = simulate(with_chains(ROPE, 0.7, controller="simbicon"))
    assert take.fell_at_s is None and speeds_m_s(take).max() < 5
    assert take.clip.positions_m[..., 2].min() > -0.01


def test_a_resumed_take_is_the_full_one():
    shot = with_chains(TAIL, 0.6, pushes=shove(20, 0, 0.4))
    harder = replace(shot, pushes=shove(40, 0, 0.4))
    with closing(Simulator()) as simulator:
        simulator.simulate(shot)
        resumed = simulator.simulate(harder)
        assert simulator.resumed_at_s > 0.3
    assert np.array_equal(resumed.clip.positions_m, simulate(harder).clip.positions_m)


def test_too_many_bodies_are_refused():
    with pytest.raises(InputError, match=r"have 300 bones.*limit of 100"):
        with_chains((chain("Rope", "Hips", (0, 0.2, 0), (0, 0.03, 0), 300),), 0.1)
    ragdoll = standing(0.1).ragdoll
    with pytest.raises(InputError, match=r"112 bodies.*limit of 100"):
        Model(replace(ragdoll, bodies=7 * ragdoll.bodies))
