"""Baking with a policy, which needs NumPy alone."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.learning import normalised_return, quarter_turn_m
from benchmarks.walking import astray_m
from poise.physics_core import storage
from poise.physics_core.control.learned import reward
from poise.physics_core.control.learned.controller import is_due
from poise.physics_core.control.learned.network import evaluate
from poise.physics_core.directing import Span
from poise.physics_core.dynamics.rigid_body import Model, State
from poise.physics_core.errors import InputError
from poise.physics_core.gait_files import preset_gait
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.plane import flat
from poise.physics_core.policy import Layer
from poise.physics_core.policy_files import DEMO_POLICY, load_policy, save_policy
from poise.physics_core.policy_spaces import ACTION, OBSERVATION, Targets
from poise.physics_core.shot import TICK_HZ, Shot
from poise.physics_core.simulation import Simulator, simulate
from poise.physics_core.walk import Walk
from sets import com_m, on, slab, soles_m, strip
from shots import captured, learned, shove, standing


def steered(shot, **walk):
    return replace(shot, walk=Walk(preset_gait("walk"), **walk))


def untrained(shot):
    layers = tuple(Layer(0 * each.weights, 0 * each.biases) for each in shot.policy.layers)
    return replace(shot, policy=replace(shot.policy, layers=layers))


def facing_rad(take, sample):
    return np.angle(flat(take.clip.rotations[sample, 0, :, 1]))


def test_it_walks_its_clip_with_no_assist_whatever_is_allowed():
    shot = learned(4, assist=5, effort="final")
    take = simulate(shot)
    assert (take.fell_at_s, take.assist.peak, take.assist.peak_torque_nm) == (None, 0, 0)
    assert normalised_return(shot, take) > 0.8
    assert take.notices == ()


@pytest.mark.parametrize("degrees", [-90, 90])
def test_it_is_the_policy_that_survives_a_shove(degrees):
    shot = learned(pushes=shove(50, degrees))
    take = simulate(shot)
    assert take.fell_at_s is None and take.recovery_steps_s
    assert simulate(untrained(shot)).fell_at_s is not None


def test_it_is_knocked_down_by_what_nobody_could_stand():
    take = simulate(learned(2, pushes=shove(400, 0)))
    assert take.fell_at_s is not None and take.clip.positions_m[-1, 0, 2] < 0.4


def test_a_changed_push_and_a_saved_shot_give_the_take_of_a_full_run(tmp_path):
    shot = learned(1.5, pushes=shove(30, 0, 0.8))
    storage.save(shot, tmp_path / "shot.npz")
    with closing(Simulator()) as simulator:
        simulator.simulate(replace(shot, pushes=shove(40, 180, 0.8)))
        resumed = simulator.simulate(shot)
        assert simulator.resumed_at_s == pytest.approx(0.8)
    fresh = simulate(storage.load(Shot, tmp_path / "shot.npz"))
    np.testing.assert_array_equal(resumed.clip.positions_m, fresh.clip.positions_m)


def test_it_climbs_a_ramp():
    shot = on(learned(3.5), strip([(3, 0), (-1, 0), (-9, 0.8)]))
    take = simulate(shot)
    ground_m = 0.1 * (-1 - take.clip.positions_m[-1, 0, 1])
    assert take.fell_at_s is None and ground_m > 0.2
    assert soles_m(shot, take.clip)[-1].min() == pytest.approx(ground_m, abs=0.06)


@pytest.mark.parametrize("side", [1, -1])
def test_it_follows_a_curve_through_a_right_angle(side):
    path_m = quarter_turn_m(side) + np.array([5, 3, 0])
    take = simulate(steered(learned(7), path_m=path_m))
    assert take.fell_at_s is None and astray_m(take, path_m) < 0.25
    assert facing_rad(take, -1) == pytest.approx(side * math.pi / 2, abs=0.3)
    assert take.pose_error_m < 0.05


def test_heading_keys_turn_it_and_a_curve_starts_on_the_ground_under_it():
    take = simulate(steered(learned(3), heading_rad=np.array([0.8])))
    assert facing_rad(take, -1) - facing_rad(take, 0) == pytest.approx(0.8, abs=0.3)
    shot = steered(on(learned(1), slab(2.0)), path_m=np.array([(0, 0, 3), (0, -5, 3.0)]))
    assert soles_m(shot, simulate(shot).clip).min(axis=1) == pytest.approx(2.0, abs=0.02)


def test_another_clip_gets_a_notice():
    run = captured("run", 1)
    (notice,) = simulate(learned(clip=run.clip)).notices
    assert "another clip" in notice


def test_what_a_policy_cannot_do_is_refused():
    shot = learned(1)
    straight, turn = replace(shot.policy, steers=False), steered(shot, heading_rad=np.ones(1))
    for words, make in {
        "has no policy": lambda: replace(shot, policy=None),
        "another ragdoll": lambda: standing(controller="learned", policy=shot.policy),
        "without a heading goal": lambda: replace(turn, policy=straight),
        "switch off Loop": lambda: replace(shot, others=(turn,), span=Span(0.2, 0.8)),
    }.items():
        with pytest.raises(InputError, match=words):
            make()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda body: replace(body, name="other"), 'no "hand.L"'),
        (lambda body: replace(body, mass_kg=2 * body.mass_kg), '"hand.L" weighed'),
        (lambda body: replace(body, joint_in_parent_m=(0, 0, -0.4)), "from its parent"),
    ],
)
def test_a_ragdoll_that_differs_in_one_body_is_refused_by_name(change, words):
    policy = load_policy(DEMO_POLICY)
    bodies = tuple(change(b) if b.name == "hand.L" else b for b in policy.ragdoll.bodies)
    with pytest.raises(InputError, match=words):
        policy.require_fit(replace(policy.ragdoll, bodies=bodies))


def test_a_damaged_policy_is_refused_with_the_reason(tmp_path):
    policy, path = load_policy(DEMO_POLICY), tmp_path / "policy.npz"
    first, *rest = policy.layers
    for words, damaged in {
        "not a number": replace(
            policy, layers=(replace(first, biases=first.biases * np.nan), *rest)
        ),
        "rows": replace(policy, layers=tuple(rest)),
        "actions": replace(policy, layers=(first,)),
        "format": replace(policy, format=3),
        "poses": replace(policy, poses_m=policy.poses_m[:, 1:]),
    }.items():
        save_policy(damaged, path)
        with pytest.raises(InputError, match=f"{words}.*train it again"):
            load_policy(path)
    whole = DEMO_POLICY.read_bytes()
    for place in np.random.default_rng(0).integers(1000, len(whole) // 2, 10):
        path.write_bytes(
            whole[:place]
            + bytes(~byte & 255 for byte in whole[place : place + 200])
            + whole[place + 200 :]
        )
        with pytest.raises(InputError, match="train it again"):
            load_policy(path)


def test_it_acts_thirty_times_a_second():
    assert sum(map(is_due, range(7, 7 + TICK_HZ))) == 30


def test_a_mirrored_state_gets_the_mirrored_action():
    layers, random = load_policy(DEMO_POLICY).layers, np.random.default_rng(0)
    for seen in random.normal(size=(10, OBSERVATION.size)):
        np.testing.assert_array_equal(OBSERVATION.mirror.of(OBSERVATION.mirror.of(seen)), seen)
        mirrored = evaluate(layers, OBSERVATION.mirror.of(seen))
        assert mirrored == pytest.approx(ACTION.mirror.of(evaluate(layers, seen)), abs=1e-5)


def test_an_action_survives_its_round_trip_through_targets():
    for action in np.random.default_rng(0).uniform(-1, 1, (10, ACTION.size)):
        right = np.exp(3j * action[0])
        assert Targets.of(action, right, 0.7).action(right, 0.7) == pytest.approx(action)


def test_the_reward_is_the_papers():
    shot = learned(1)
    model, turns = Model(shot.ragdoll), shot.clip.rotations[0]
    clip = State(turns, np.zeros((model.count, 3)), com_m(shot, shot.clip)[0], np.zeros(3))
    assert reward.imitation(model, clip, clip).total == pytest.approx(1)
    assert {model.parts[body] for body in model.extremities} == {"hand", "foot"}

    moved = clip._replace(com_m=clip.com_m + np.array([0.1 * model.size, 0, 0]))
    expected = 0.75 + 0.15 * math.exp(-40 * 4 * 0.01) + 0.1 * math.exp(-10 * 0.01)
    assert reward.imitation(model, moved, clip).total == pytest.approx(expected)

    head, turns, spins = shot.ragdoll.index("head"), turns.copy(), clip.spins_rad_s.copy()
    turns[head], spins[head] = turns[head] @ rot.from_vector(0.5 * rot.UP), (0, 3, 0)
    looking = reward.imitation(model, State(turns, spins, *clip[2:]), clip)
    assert looking[:2] == pytest.approx((math.exp(-2 * 0.5**2), math.exp(-0.1 * 3**2)))
    assert (reward.heading(3j, 1j), reward.heading(1, 1j)) == pytest.approx((1, math.exp(-2.5)))
