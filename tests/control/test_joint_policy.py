"""Policies for every joint: their training in MuJoCo, and their bakes in PyBullet."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import mujoco
import torch
from mujoco.rollout import rollout

from poise.physics_core.control.joint_policy.controller import evaluate
from poise.physics_core.control.joint_policy.leash import Placings
from poise.physics_core.control.joint_policy.observation import Observer, overshoots
from poise.physics_core.control.joint_policy.servos import (
    ACTION_RAD,
    PERIOD_S,
    PERIOD_STEPS,
    PERIOD_TICKS,
    ServedClip,
)
from poise.physics_core.control.learned.clip_match import poses_m
from poise.physics_core.dynamics.rigid_body import State
from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths import signals
from poise.physics_core.policy import FORMATS, Layer, Policy
from poise.physics_core.policy_files import load_policy
from poise.physics_core.policy_spaces import joint_sizes
from poise.physics_core.reference.ground_poses import lay_on_supports
from poise.physics_core.reference.supports import Posed
from poise.physics_core.rollout.loop import first_moment, roll_out
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip
from poise.physics_core.staging.stage import Stage
from poise.physics_core.training.choosing import choose_method
from poise.physics_core.training.environment import rehearsal_stage
from poise.physics_core.training.joints.audition import perform
from poise.physics_core.training.joints.course import JointCourse
from poise.physics_core.training.joints.double import CONTROLS, Double, Physics
from poise.physics_core.training.joints.doubles import Doubles
from poise.physics_core.training.joints.hills import Hills
from poise.physics_core.training.joints.hindsight import amended
from poise.physics_core.training.joints.marks import Marks
from poise.physics_core.training.joints.soap import Soap
from poise.physics_core.training.joints.starts import noisy_starts
from poise.physics_core.training.plan import Plan
from poise.physics_core.training.trainer import train
from shots import captured


def unlearned(clip, **options):
    """With a policy that answers zero, and so only plays the clip on its servos."""
    shot = captured(clip, 1, **options)
    inputs, actions = joint_sizes(shot.ragdoll)
    silent = Layer(np.zeros((inputs, actions)), np.zeros(actions))
    policy = Policy(FORMATS["joints"], (silent,), shot.ragdoll, poses_m(shot.clip))
    return Stage.of(replace(shot, controller="learned", policy=policy))


@pytest.fixture(scope="module")
def flip():
    return unlearned("backflip")


def double_of(stage):
    clip = stage.parts[0].prepared(ServedClip)
    return clip, Double(stage.model, clip.servos)


def doubles_at(stage, moment, count, hills_m):
    doubles = Doubles(stage.parts[0], count, 1, np.random.default_rng(0))
    doubles.take_steps(PERIOD_STEPS)
    states = State(*(np.array([values] * count) for values in moment.actors[0].state))
    doubles.place(np.arange(count), states, np.full(count, hills_m))
    return doubles


def test_a_doubles_state_is_the_one_that_mujoco_itself_computes(flip):
    (_, double), random = double_of(flip), np.random.default_rng(0)
    rows = double.rows_of(noisy_starts(flip.parts[0], np.arange(0, 130, 10), random))
    states, built = double.states_of(rows), double.build(Physics())
    np.testing.assert_allclose(double.rows_of(states), rows, atol=1e-9)
    data, origins_m = mujoco.MjData(built), flip.model.origins_m(states.rotations, states.com_m)
    momenta = flip.model.angular_momentum(states.rotations, states.spins_rad_s)
    for index, row in enumerate(rows):
        data.qpos, data.qvel = np.split(row[1:], [built.nq])
        mujoco.mj_forward(built, data)
        mujoco.mj_subtreeVel(built, data)
        np.testing.assert_allclose(data.xpos[1 : 1 + flip.model.count], origins_m[index], atol=1e-9)
        np.testing.assert_allclose(data.subtree_linvel[1], states.com_m_s[index], atol=1e-9)
        np.testing.assert_allclose(data.subtree_angmom[1], momenta[index], atol=0.01)


def open_loop(stage, periods):
    """The first state, and the last in PyBullet and in MuJoCo."""
    (clip, double), start = double_of(stage), first_moment(stage)
    rows = double.rows_of(State(*(values[None] for values in start.actors[0].state)))
    built, still = double.build(Physics()), np.zeros((1, clip.servos.acted.sum()))
    floor = Hills(1, 1.0).under(np.zeros((1, 3, 3)))
    for tick in range(0, periods * PERIOD_TICKS, PERIOD_TICKS):
        targets_rad = clip.targets_rad(np.array([tick]), still, still)
        controls = double.controls(targets_rad, np.zeros((1, 3)), floor)
        path, _ = rollout(built, mujoco.MjData(built), rows, controls, control_spec=CONTROLS)
        rows = path[:, -1]
    ended = roll_out(stage, start, periods * PERIOD_TICKS, ((),))[-1]
    return start.actors[0].state, ended.actors[0].state, double.states_of(rows)


def test_both_engines_agree_on_a_crouch_in_open_loop(flip):
    states = open_loop(flip, 10)
    first_m, own_m, doubles_m = (flip.model.origins_m(s.rotations, s.com_m) for s in states)
    assert rot.length(own_m - first_m).mean() > 0.1
    assert rot.length(own_m - doubles_m).mean() < 0.018


def test_both_engines_push_off_into_a_stride_at_the_same_speed():
    first, own, doubles = open_loop(unlearned("run"), 4)
    assert rot.length(own.com_m_s - first.com_m_s) > 0.5
    assert rot.length(own.com_m_s - doubles.com_m_s) < 0.08


def test_both_engines_agree_on_ankles_that_are_twisted_far_from_their_neutral():
    ragdoll, wide = captured("run", 1).ragdoll, {"lower_rad": (-1.5,) * 3, "upper_rad": (1.5,) * 3}
    bodies = list(ragdoll.bodies)
    for foot in map(ragdoll.index, ("foot.L", "foot.R")):
        twisted = rot.from_vector(np.array(bodies[foot].neutral_rad)) @ rot.from_vector(rot.UP)
        bodies[foot] = replace(bodies[foot], neutral_rad=tuple(rot.to_vector(twisted)), **wide)
    stage = unlearned("run", ragdoll=replace(ragdoll, bodies=tuple(bodies)))
    _, own, doubles = open_loop(stage, 3)
    off_rad = rot.to_vector(own.rotations @ rot.inverse(doubles.rotations[0]))[stage.model.feet]
    assert rot.length(off_rad).max() < 0.03


def test_each_double_stands_on_its_own_hills(flip):
    (clip, _), start, count = double_of(flip), first_moment(flip), 16
    level, hilly = (doubles_at(flip, start, count, hills_m) for hills_m in (0.0, 0.06))
    still = np.zeros((count, clip.servos.acted.sum()))
    for tick, doubles in product(range(0, 8 * PERIOD_TICKS, PERIOD_TICKS), (level, hilly)):
        doubles.advance(clip.targets_rad(np.full(count, tick), still, still), np.zeros((count, 3)))
    risen_m = (hilly.joints_m - level.joints_m)[:, flip.model.feet, 2].mean(axis=1)
    assert np.ptp(hilly.ground_m) > 0.1
    assert np.abs(risen_m - hilly.ground_m).mean() < 0.015


def test_a_clip_keeps_near_its_body_and_leads_it_home(flip):
    clip = double_of(flip)[0].state_on(np.zeros(1, int))
    home = placings = Placings.plain(1)
    body = clip._replace(com_m=clip.com_m + np.array([1.0, 0, 0]))
    for _ in range(400):
        placings = placings.following(body, clip, home, 1.0, steered=False)
        off_m = body.com_m - placings.to_world_m(clip.com_m)
        assert rot.length(off_m) < 0.151
        body = body._replace(com_m=body.com_m - 0.2 * off_m)
    np.testing.assert_allclose(body.com_m, clip.com_m, atol=1e-3)


def test_a_steered_clip_leads_its_body_round_on_the_spot(flip):
    clip = double_of(flip)[0].state_on(np.zeros(1, int))
    placings, goal, body = Placings.plain(1), Placings(np.array([2.0]), np.ones((1, 3))), clip
    for _ in range(60):
        placings = placings.following(body, clip, goal, 1.0, steered=True)
        body = body._replace(rotations=placings.turns[:, None] @ clip.rotations)
    assert placings.headings_rad == pytest.approx(2.0)
    np.testing.assert_allclose(placings.to_world_m(clip.com_m), clip.com_m, atol=1e-9)


def test_soap_solves_least_squares_whose_inputs_are_too_alike_for_adam():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(200, 1)) + 0.03 * random.normal(size=(200, 8))
    outputs = inputs @ random.normal(size=(8, 3))
    best = np.linalg.lstsq(inputs, outputs, rcond=None)[0]

    def miss(kind):
        weights = torch.zeros(3, 8, dtype=torch.float64, requires_grad=True)
        optimiser = kind([weights], lr=0.03)
        for _ in range(250):
            optimiser.zero_grad()
            (torch.tensor(inputs) @ weights.T - torch.tensor(outputs)).square().mean().backward()
            optimiser.step()
        return np.abs(weights.detach().numpy().T - best).max()

    assert miss(Soap) < 0.05 < 0.5 < miss(torch.optim.Adam)


def test_hindsight_learns_to_cancel_most_of_what_puts_a_lagging_servo_off():
    upsets = np.cos(np.arange(96)[:, None, None] * np.array([0, 0.25]))
    actions, misses = np.zeros_like(upsets), []
    for _ in range(40):
        overshot = np.zeros_like(upsets)
        for now in range(95):
            overshot[now + 1] = 0.6 * overshot[now] + 0.4 * (actions + upsets)[now]
        actions += (amended(actions, overshot, np.zeros((96, 1))) - actions) / 2
        misses.append(np.abs(overshot[24:-24, 0]).mean(axis=0))
    steady, swinging = misses[-1] / misses[0]
    assert steady == pytest.approx(0.08 / 1.08, abs=0.005)  # What an action's leak leaves.
    assert swinging < 0.5


def test_hindsight_does_not_blame_an_action_for_the_next_episode():
    actions, overshot = np.random.default_rng(0).normal(size=(2, 12, 1, 3))
    is_first = (np.arange(12) == 6)[:, None]
    alone = amended(actions[:6], overshot[:6], is_first[:6])
    np.testing.assert_allclose(amended(actions, overshot, is_first)[:6], alone)


def test_a_knee_that_is_bent_past_the_clip_is_seen_as_that_much_action(flip):
    observer, model, ticks = flip.parts[0].prepared(Observer), flip.model, np.zeros(1, int)
    states, acted, shin = observer.clip.state_on(ticks), observer.clip.servos.acted, model.shins[0]
    hinge = states.rotations[0, model.parents[shin - 1]] @ model.neutrals[shin - 1, :, 0]
    leg = states.rotations[0, shin : shin + 2]
    leg[:], bent_rad = rot.from_vector(0.1 * hinge) @ leg, np.zeros(acted.shape)
    (seen,) = observer(ticks, states, bent_rad[None, acted])
    bent_rad[acted] = ACTION_RAD * overshoots(seen, acted.sum())
    assert bent_rad[shin - 1, 0] == pytest.approx(0.1) == np.abs(bent_rad).sum()


def test_a_start_in_flight_has_the_spin_and_the_speed_that_land_it(flip):
    clip, _ = double_of(flip)
    take_off, landing = signals.spans(clip.is_aloft)[0]
    ticks = np.repeat(landing - PERIOD_TICKS * np.arange(4, (landing - take_off) // 3), 8)
    starts = noisy_starts(flip.parts[0], ticks, np.random.default_rng(0))
    left_s = (landing - ticks) / 80
    landing_m = starts.com_m[:, 2] + starts.com_m_s[:, 2] * left_s - 9.81 / 2 * left_s**2
    assert landing_m.mean() == pytest.approx(clip.states.com_m[landing, 2], abs=0.01)
    doubles, which = doubles_at(flip, first_moment(flip), len(ticks), 0.0), np.arange(len(ticks))
    doubles.place(which, starts._replace(com_m=starts.com_m + rot.UP), 0 * which)  # Never to touch.
    wanted, still = clip.state_on(landing), np.zeros((len(ticks), clip.servos.acted.sum()))
    while ticks.min() < landing:
        states = doubles.advance(clip.targets_rad(ticks, still, still), 0 * starts.com_m)
        if (due := (ticks := ticks + PERIOD_TICKS) == landing).any():
            off_rad = rot.to_vector(states.rotations[due, 0] @ wanted.rotations[0].T)
            assert abs(off_rad[:, 0].mean()) < 0.3  # of a turn of up to 4 rad
            assert states.com_m[due, 2].mean() - 1 == pytest.approx(wanted.com_m[2], abs=0.04)


def test_a_run_that_is_cut_at_a_footfall_starts_at_its_own_speed():
    shot = unlearned("run").shot
    clip = shot.clip
    speed_m_s = rot.length((clip.positions_m[-1, 0] - clip.positions_m[0, 0])[:2]) / clip.duration_s
    for first in range(len(clip.times_s) // 3, 2 * len(clip.times_s) // 3):
        cut = Clip(clip.rate_hz, clip.rotations[first:], clip.positions_m[first:])
        start = first_moment(Stage.of(replace(shot, clip=cut))).actors[0].state
        assert rot.length(start.com_m_s[:2]) == pytest.approx(speed_m_s, rel=0.1)


def test_a_cartwheel_is_laid_on_its_hands_with_no_sway_added():
    reference = unlearned("cartwheel").reference
    laid, own = (np.diff(each, 2, axis=0) for each in (reference.com[:, 0], reference.unplanned[1]))
    assert np.linalg.norm(laid) < 1.1 * np.linalg.norm(own)


def test_a_cartwheel_that_is_balanced_for_the_tracker_comes_back_to_its_clip_with_no_jump():
    stage = unlearned("cartwheel")
    model, reference, (rotations, com_m) = stage.model, stage.reference, stage.reference.unplanned
    balls_m = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    posed = Posed(model, rotations, com_m, balls_m, reference.planted)
    moved_m = lay_on_supports(posed, reference.supports, balanced=True)[1] - com_m
    assert rot.length(moved_m).max() > 0.1 and not moved_m[[0, -1]].any()
    assert rot.length(np.diff(moved_m, 2, axis=0)).max() < 0.005


def test_a_jolt_is_marked_down_by_its_size_and_the_clips_own_motion_is_not():
    stage, ticks = unlearned("cartwheel"), np.full(3, 20)
    clip, jolts_m_s2 = stage.parts[0].prepared(ServedClip), np.outer([0, 100, 200], rot.UP)
    states, before = clip.state_on(ticks), clip.state_on(ticks - PERIOD_TICKS)
    now_m, before_m = (stage.model.origins_m(s.rotations, s.com_m) for s in (states, before))
    moved_m = now_m - before_m + jolts_m_s2[:, None] * PERIOD_S**2 / 2
    states = states._replace(com_m_s=states.com_m_s + jolts_m_s2 * PERIOD_S)
    none, once, twice = 1 - Marks.of(stage.parts[0], ticks, states, moved_m, np.zeros((3, 1))).calm
    assert none == pytest.approx(0, abs=1e-9)
    assert twice / once == pytest.approx(2, rel=0.05)


def test_an_audition_marks_down_a_bake_that_keeps_off_its_path(flip):
    start, layers = first_moment(flip).actors[0].state, flip.shot.policy.layers
    aside = start._replace(com_m=start.com_m + np.array([0.8, 0, 0]))
    near, far = (perform(flip, layers, 0, state, 0.3) for state in (start, aside))
    assert far.astray_m * flip.model.size == pytest.approx(0.8, abs=0.05)
    assert far.jitter == pytest.approx(near.jitter, rel=0.01)
    assert far.score - 0.5 < (near.score - 0.5) / 3


def test_a_fall_is_handed_to_the_usual_one_with_no_assist(flip):
    take = simulate(flip.shot)
    assert 0.6 < take.fell_at_s < 1.5
    assert not take.trace.assist_n.any()
    assert take.clip.positions_m[-1, 0, 2] < 0.5


def test_numpy_runs_the_network_as_pytorch_does(flip):
    course = JointCourse(flip, Plan(jobs=1))
    torch.nn.init.normal_(course.network.action_net.weight, std=0.1)
    seen = np.random.default_rng(0).normal(size=(8, course.layers[0].weights.shape[0]))
    actions, _ = course.network.predict(seen.astype(np.float32), deterministic=True)
    course.close()
    np.testing.assert_allclose(evaluate(course.layers, seen), actions, atol=1e-4)


def test_auto_trains_the_joints_for_a_flip_and_the_checkpoint_keeps_its_method(tmp_path):
    shot, out, told = captured("backflip", 1), tmp_path / "flip.npz", []
    train(shot, out, Plan(1e-3, jobs=1), told.append)
    assert "every joint, because the tracker falls" in told[0].note
    assert "In PyBullet" in told[0].note
    policy = load_policy(out)
    assert (policy.method, policy.samples) == ("joints", told[-1].samples)
    with pytest.raises(InputError, match='the method "joints"'):
        train(shot, out, Plan(resume=True, method="tasks"))
    resumed = train(shot, out, Plan(1e-3, heading=True, resume=True, jobs=1))
    assert resumed.steers and resumed.samples > policy.samples


@pytest.mark.parametrize(("clip", "method"), [("walk", "tasks"), ("run", "joints")])
def test_auto_trains_the_tasks_only_for_what_the_tracker_does_well(clip, method):
    assert choose_method(rehearsal_stage(captured(clip, 1), 2), Plan(), None)[0] == method
