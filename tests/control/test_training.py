"""The environment and the trainer. They need the learn extra."""

import math
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import gymnasium
import torch
from gymnasium.utils.env_checker import check_env

from poise.physics_core.control.learned.network import evaluate
from poise.physics_core.engine.bullet import Engine
from poise.physics_core.errors import InputError
from poise.physics_core.policy_files import load_policy
from poise.physics_core.policy_spaces import ACTION, OBSERVATION, Mirror
from poise.physics_core.shot import TICK_S, Push
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from poise.physics_core.training.environment import ClipEnv
from poise.physics_core.training.episodes import CALM, Conditions
from poise.physics_core.training.learner import Learner
from poise.physics_core.training.networks import Mirrors
from poise.physics_core.training.plan import Plan, checkpoint_path, curve_path
from poise.physics_core.training.rehearsal import NoisyActor, Scene, rehearse
from poise.physics_core.training.task_course import MIRRORS, Recipe
from poise.physics_core.training.trainer import train
from shots import captured, learned


class OneJoint(gymnasium.Env):
    """A weight on a hinge in PyBullet. Its soft PD muscle sags unless it is aimed past the clip."""

    MIRROR = Mirror(np.arange(3), -np.ones(3))
    STEPS = 20

    def __init__(self):
        self.engine = engine = Engine((0, 0, -9.81))
        zero, level = (0, 0, 0), (0, 0, 0, 1)
        self.body = engine.createMultiBody(
            *(0, -1, -1, zero, level, zero, level, [1], [-1], [-1], [zero], [level]),
            *([(0, 0, -0.3)], [level], [0], [engine.JOINT_REVOLUTE], [(1, 0, 0)]),
        )
        engine.setJointMotorControl2(self.body, 0, engine.VELOCITY_CONTROL, force=0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count, self.clip_rad = 0, self.np_random.uniform(-1, 1)
        self.engine.resetJointState(self.body, 0, self.clip_rad, 0)
        return np.array([self.clip_rad, 0, 0]), {}

    def step(self, action):
        engine, target_rad = self.engine, self.clip_rad + action[0]
        for _ in range(8):
            angle, rate = engine.getJointState(self.body, 0)[:2]
            torque_nm = 4 * (target_rad - angle) - 0.8 * rate
            engine.setJointMotorControl2(self.body, 0, engine.TORQUE_CONTROL, force=torque_nm)
            engine.stepSimulation()
        self.step_count += 1
        error = angle - self.clip_rad
        seen = np.array([self.clip_rad, error, rate / 5])
        return seen, math.exp(-40 * error**2), False, self.step_count == self.STEPS, {}


def mean_return(environment, actor):
    calm = actor._replace(exploration=0 * actor.exploration)
    return np.mean([rehearse(environment, calm, Scene(seed)).rewards.mean() for seed in range(16)])


def test_the_return_rises_on_a_one_joint_task():
    torch.set_num_threads(1)
    joint, action = OneJoint(), Mirror(np.arange(1), -np.ones(1))
    learner = Learner(Mirrors(joint.MIRROR, action, joint.MIRROR), seed=0)
    spread = np.array([0.2])
    before = mean_return(joint, learner.actor(spread))
    for rollout in range(10):
        seeds = range(100 + 16 * rollout, 116 + 16 * rollout)
        learner.reinforce(
            [rehearse(joint, learner.actor(spread), Scene(seed)) for seed in seeds], 5e-4
        )
    after = mean_return(joint, learner.actor(spread))
    joint.engine.disconnect()
    assert after > before + 0.2


def test_numpy_gives_the_actions_that_pytorch_does():
    learner = Learner(MIRRORS, seed=0)
    for values in learner.policy.mlp_extractor.parameters():
        torch.nn.init.normal_(values, std=0.15)
    seen = np.random.default_rng(0).normal(size=(20, len(MIRRORS.critic.order))).astype("float32")
    expected, _ = learner.policy.predict(seen, deterministic=True)
    found = [evaluate(learner.layers, each[: OBSERVATION.size]) for each in seen]
    assert np.abs(expected).mean() > 0.05
    np.testing.assert_allclose(np.clip(found, -1, 1), expected, atol=1e-5)


@pytest.mark.parametrize("conditions", [Conditions(), Conditions(pushed=1, uneven=1, steered=1)])
def test_the_environment_passes_gymnasiums_checker(conditions):
    environment = ClipEnv(learned(1.5), conditions)
    check_env(environment, skip_render_check=True)
    environment.close()


def test_an_episode_is_the_bake_of_the_same_policy():
    shot = learned(4)
    environment = ClipEnv(shot, replace(CALM, seconds=1))
    actor = NoisyActor(shot.policy.layers, MIRRORS[:2], np.zeros(ACTION.size))
    seen, _ = environment.reset(seed=0, options={"start_s": 0})
    for _ in range(30):
        seen, _, fell, over, _ = environment.step(evaluate(actor.layers, seen))
    assert (fell, over, environment.moment.tick * TICK_S) == (False, True, 1)
    baked = simulate(shot).clip.rotations[30]
    np.testing.assert_allclose(environment.moment.actors[0].state.rotations, baked, atol=1e-6)


def test_episodes_start_all_over_the_clip_and_a_fall_ends_one():
    environment = ClipEnv(captured("walk", 1))
    starts = {(environment.reset(seed=seed), environment.moment.tick)[1] for seed in range(12)}
    assert len(starts) > 8 and np.ptp(list(starts)) * TICK_S > 1
    environment.reset(
        seed=0, options={"start_s": 0, "pushes": (Push(0, "chest", (900, 0, 0), 0.4),)}
    )
    steps = []
    while not steps or not any(steps[-1][2:4]):
        steps.append(environment.step(np.zeros(ACTION.size)))
    assert len(steps) < 30 and steps[-1][1:4] == (0, True, False)


def test_the_mirror_image_of_an_episode_is_seen_and_taught_as_one():
    shot, flip = learned(5), np.diag([-1.0, 1.0, 1.0])
    names = shot.ragdoll.names
    other = [names.index(name.translate(str.maketrans("LR", "RL"))) for name in names]
    clip = Clip(
        30, flip @ shot.clip.rotations[:, other] @ flip, shot.clip.positions_m[:, other] @ flip
    )
    lessons = []
    for each, side in ((shot, 1), (replace(shot, clip=clip), -1)):
        environment = ClipEnv(each, CALM)
        environment.lessons, push = 1, Push(0.5, "chest", (150 * side, -60, 0), 0.2)
        environment.reset(seed=0, options={"start_s": 0.5, "pushes": (push,)})
        action = np.linspace(-0.1, 0.1, ACTION.size)
        for _ in range(5):
            *_, info = environment.step(action if side > 0 else ACTION.mirror.of(action))
        lessons += info["lessons"]
        environment.close()
    (seen, advice), (seen_mirrored, advice_mirrored) = lessons
    np.testing.assert_allclose(OBSERVATION.mirror.of(seen), seen_mirrored, atol=0.1)
    np.testing.assert_allclose(ACTION.mirror.of(advice), advice_mirrored, atol=0.05)


def test_a_training_goes_through_both_stages_and_resumes(tmp_path):
    shot, out, told = learned(1.5), tmp_path / "walk.npz", []
    recipe = Recipe(Conditions(seconds=0.4), imitated_samples=1)
    with pytest.raises(InputError, match="no checkpoint"):
        train(shot, out, Plan(resume=True))
    plan = Plan(1, heading=True, jobs=1, clip_name="Walk")
    first = train(shot, out, plan, told.append, lambda: len(told) == 2, recipe)
    assert [status.stage for status in told] == ["imitation", "reinforcement", "reinforcement"]
    assert {*tmp_path.glob("[!.]*")} == {out, checkpoint_path(out), curve_path(out)}

    # Stopped at once, it learns nothing, so it must end with just what it was given.
    train(shot, out, Plan(1, resume=True, jobs=1), told.append, lambda: True, recipe)
    second = load_policy(out)
    assert second.steers and second.samples > first.samples and second.seconds > first.seconds
    np.testing.assert_array_equal(second.layers[-1].weights, first.layers[-1].weights)
    assert first.layers[-1].weights.any()
    with pytest.raises(InputError, match="another ragdoll"):
        train(captured(), out, Plan(resume=True))

    # A budget that is spent before the first episode still gives one.
    assert train(shot, out, Plan(1e-6, resume=True, jobs=1), recipe=recipe).samples > second.samples
