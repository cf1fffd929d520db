"""Shots for the physics tests: a generated standing figure, and PyBullet's captured clips."""

from dataclasses import replace
from functools import cache

import numpy as np

from places import SHOTS
from poise.physics_core import storage
from poise.physics_core.dynamics.muscles import Actuator, Errors, Gains, Muscles
from poise.physics_core.dynamics.rigid_body import Dynamics, Model, State
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.maths import rotations as rot
from poise.physics_core.policy_files import DEMO_POLICY, load_policy
from poise.physics_core.ragdoll import RagdollSpec
from poise.physics_core.shot import PHYSICS_HZ, Push, Shot
from poise.physics_core.skeleton import Clip
from rigs import BONES, posed, swaying
from world import World

ZERO = (0.0, 0.0, 0.0)


def shot_of(skeleton, clip, **options):
    roles = {role: skeleton.names.index(bone) for role, bone in BONES.items()}
    ragdoll, bone_map = fit_ragdoll(skeleton, clip, roles, mass_kg=70)
    return Shot(ragdoll, bone_map.to_bodies(clip), **{"assist": 0.0, **options})


def standing(seconds=3.0, angles=swaying, rate_hz=30.0, **options):
    """70 kg, facing -Y, unassisted unless told otherwise."""
    samples = round(seconds * rate_hz) + 1
    return shot_of(*posed(samples=samples, angles=angles, rate_hz=rate_hz), **options)


@cache
def _stored(name):
    """`capturing.py` lists the shots and writes them."""
    return storage.load(Shot, SHOTS / f"{name}.npz", "run tests/support/capturing.py")


def captured(clip="walk", cycles=3, **options):
    """The same, on the skinned mannequin."""
    return replace(_stored(f"{clip}-{cycles}"), **options)


@cache
def _demo():
    return replace(_stored("demo"), controller="learned", policy=load_policy(DEMO_POLICY))


def learned(seconds=3.0, **options):
    """The demo character's walk, toward -Y, with the policy that ships for it."""
    shot, samples = _demo(), round(30 * seconds) + 1
    clip = Clip(30.0, shot.clip.rotations[:samples], shot.clip.positions_m[:samples])
    return replace(shot, **{"clip": clip, **options})


def shove(impulse_ns, degrees, start_s=0.5):
    """On the chest for 0.4 s, as a shot's pushes."""
    angle, force_n = np.radians(degrees), impulse_ns / 0.4
    return (Push(start_s, "chest", (force_n * np.cos(angle), force_n * np.sin(angle), 0.0), 0.4),)


def track(shot, take, body):
    return take.clip.positions_m[:, shot.ragdoll.index(body)]


def speeds_m_s(take):
    return rot.length(np.diff(take.clip.positions_m, axis=0)) * take.clip.rate_hz


def hinge_angles(inertia, gains, seconds, target_rad=0.0, load_nm=0.0, limit_rad=3.0, cap_nm=1e4):
    """A head that turns about its own centre, on a body too heavy to move, without gravity."""
    bodies = standing(0.1).ragdoll.bodies
    head = [body.name for body in bodies].index("head")
    heavy = [replace(body, mass_kg=1e5, inertia_kg_m2=(1e5,) * 3) for body in bodies]
    heavy[head] = replace(
        bodies[head],
        centre_m=ZERO,
        inertia_kg_m2=(inertia,) * 3,
        lower_rad=(-limit_rad,) * 3,
        upper_rad=(limit_rad,) * 3,
        max_torque_nm=cap_nm,
    )
    model = Model(RagdollSpec(tuple(heavy)))
    upright = np.tile(np.eye(3), (model.count, 1, 1))
    state = State(upright, np.zeros((model.count, 3)), 5 * rot.UP, np.zeros(3))
    target = state._replace(rotations=upright.copy())
    target.rotations[head] = rot.from_vector(target_rad * rot.UP)
    gains = Gains(*np.outer(gains, np.arange(1, model.count) == head))
    muscles, actuator, angles = Muscles(model), Actuator(model), []
    with World(model, state, gravity_m_s2=0) as world:
        world.ignore_collisions(frozenset((a, b) for b in range(model.count) for a in range(b)))
        for _ in range(round(seconds * PHYSICS_HZ)):
            pull = muscles.pull(state, Errors.between(model, state, target), gains, 1 / PHYSICS_HZ)
            torques = actuator.torques_nm(Dynamics(model, state), pull, 0 * pull.torques_nm)
            world.push(head, np.zeros(3), state.com_m, load_nm * rot.UP)
            world.step(state, torques, (0, 0), 1)
            state = world.state()
            angles.append(rot.to_vector(state.rotations[head])[2])
    return np.array(angles)
