"""Keys, pins, falls, casts and handovers in the physics."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.directing import REGIONS, Keys, Pin, Span
from poise.physics_core.dynamics.rigid_body import Model
from poise.physics_core.errors import InputError
from poise.physics_core.fitting.humanoid import with_room_for
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.swing_twist import from_swing_twist, swing_twist
from poise.physics_core.scenery import Motion
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from poise.physics_core.storage.presets import muscle_styles
from sets import ball, centres_m, com_m, moved, on, path, ramped, soles_m, still, velocity_m_s
from shots import captured, shove, speeds_m_s, standing, track

G = 9.81


def past_limits_deg(shot, take):
    joints = shot.ragdoll.bodies[1:]
    neutral = rot.from_vector(np.array([joint.neutral_rad for joint in joints]))
    local = Model(shot.ragdoll).local_rotations(take.clip.rotations)
    angles = swing_twist(rot.inverse(neutral) @ local)
    lower, upper = np.array([(joint.lower_rad, joint.upper_rad) for joint in joints]).swapaxes(0, 1)
    return np.degrees(np.maximum(angles - upper, lower - angles).max())


def test_swing_and_twist_round_trip():
    angles = np.random.default_rng(0).uniform(-2, 2, (200, 3))
    assert swing_twist(from_swing_twist(angles)) == pytest.approx(angles)


def test_a_dead_arm_hangs_while_the_other_stays_raised():
    shot = still(2.5)
    left, right = shot.ragdoll.pair("forearm")
    pose = shot.clip
    pose.rotations[:, [left, left + 1, right, right + 1]] = (
        rot.from_vector(np.array([-1.5, 0, 0])) @ pose.rotations[:, [left]]
    )
    ragdoll = with_room_for(shot.ragdoll, pose)
    strength = np.array([[region != "arm.R" for region in REGIONS]], float)
    take = simulate(replace(shot, ragdoll=ragdoll, clip=pose, keys=Keys(strength)))
    assert take.fell_at_s is None
    assert pose.rotations[0, right, 2, 2] < 0.5
    assert take.clip.rotations[-1, right, 2, 2] > 0.9
    assert take.clip.rotations[-1, left, 2, 2] == pytest.approx(
        pose.rotations[0, left, 2, 2], abs=0.1
    )


def test_keys_of_one_change_nothing_and_a_key_of_no_assist_gives_none():
    shot = captured("run", 1, assist=1)
    plain, ones = simulate(shot), np.ones(len(shot.clip.times_s))
    keyed = simulate(replace(shot, keys=Keys(np.ones((1, 6)), ones, ones)))
    np.testing.assert_array_equal(keyed.clip.positions_m, plain.clip.positions_m)
    half = simulate(replace(shot, keys=Keys(assist=ramped(shot, (0.3, 0.35), (1, 0)))))
    late = shot.clip.times_s > 0.4
    assert plain.trace.assist_n[late].any() and half.trace.assist_n.any()
    assert not half.trace.assist_n[late].any()


def test_with_no_balance_a_nudge_topples_it_whatever_the_assist():
    shot = still(2.5, assist=1, pushes=shove(15, 90, 0.1))
    assert simulate(shot).fell_at_s is None
    take = simulate(replace(shot, keys=Keys(balance=np.zeros(1))))
    assert take.fell_at_s and not take.recovery_steps_s


def test_knees_that_buckle_for_a_moment_straighten_again():
    shot = still(2)
    strength = ramped(shot, (0.3, 0.33, 0.45, 0.48), (1, 0, 0, 1))[:, None] * np.ones(6)
    take = simulate(replace(shot, keys=Keys(strength)))
    sunk_m = track(shot, shot, "pelvis")[:, 2] - track(shot, take, "pelvis")[:, 2]
    assert take.fell_at_s is None
    assert sunk_m.max() > 0.06 and abs(sunk_m[-1]) < 0.02


def test_a_drunk_sways_differently_with_each_seed():
    sober, *drunks = (
        track(shot := still(2.5, muscles=muscle_styles()[style], seed=seed), simulate(shot), "head")
        for style, seed in (("natural", 0), ("drunk", 0), ("drunk", 1))
    )
    assert np.ptp(sober, axis=0).max() < 0.02 < 0.05 < np.ptp(drunks[0], axis=0).max()
    assert np.abs(drunks[0] - drunks[1]).max() > 0.03


@pytest.mark.parametrize("degrees", [0, 90, 270])
def test_a_fall_spares_the_head_keeps_the_limits_and_comes_to_rest(degrees):
    shot = still(3.4, rate_hz=80, pushes=shove(90, degrees, 0.05), keys=Keys(balance=np.zeros(1)))
    head, blows = shot.ragdoll.index("head"), []
    for fall in ("protect", "limp"):
        take = simulate(replace(shot, fall=fall))
        heights_m = centres_m(shot, take.clip)[:, head, 2]
        blows.append(-80 * np.diff(heights_m)[heights_m[1:] < 0.3].min())
        assert past_limits_deg(shot, take) < 5
        assert speeds_m_s(take)[-20:].max() < 0.01
        assert take.clip.positions_m[-1, :, 2].max() < 0.45
        assert np.diff(take.source_times_s)[-1] < 1e-4
    assert blows[0] < min(1.5, blows[1])


def test_a_pin_holds_a_hand_to_a_moving_object_and_letting_go_keeps_momentum():
    shot = still(1.8)
    hand, times_s = shot.ragdoll.index("hand.R"), shot.clip.times_s
    hook = path(centres_m(shot, shot.clip)[0, hand] + np.outer(times_s**2, (0.3, 0, 1.2)))
    take = simulate(replace(shot, pins=(Pin("wire", "hand.R", times_s < 1.4, hook),)))
    held = times_s < 1.37
    assert rot.length(centres_m(shot, take.clip)[:, hand] - hook.positions_m)[held].max() < 0.02
    velocity = velocity_m_s(com_m(shot, take.clip), 30)
    assert velocity[42, 2] > 2
    assert np.diff(velocity[42:], axis=0) * 30 == pytest.approx(
        np.tile((0, 0, -G), (11, 1)), abs=0.6
    )
    assert rot.length(velocity[42] - velocity[40]) < 0.7
    assert past_limits_deg(shot, take) < 5


def test_a_pinned_prop_is_carried_and_then_dropped():
    shot = captured("walk", 2)
    hand, times_s = shot.ragdoll.index("hand.L"), shot.clip.times_s
    prop = ball(Motion.still(tuple(centres_m(shot, shot.clip)[0, hand])), 0.06)
    pin = Pin("grip", "hand.L", times_s < 1.5, to_prop=0)
    take = simulate(replace(on(shot, props=(prop,)), pins=(pin,)))
    apart_m = rot.length(take.props[0].positions_m - centres_m(shot, take.clip)[:, hand])
    assert apart_m[(times_s > 0.4) & (times_s < 1.45)].max() < 0.02
    assert take.props[0].positions_m[-5:, 2].max() < 0.25
    assert take.fell_at_s is None


def test_two_characters_join_hands():
    first = still(1.5)
    second = moved(first, (0, -0.75, 0), np.diag([-1.0, -1, 1]))
    pin = Pin("handshake", "hand.R", first.clip.times_s > 0.2, to_character=(1, "hand.L"))
    take = simulate(replace(first, pins=(pin,), others=(second,)))
    right, left = first.ragdoll.index("hand.R"), first.ragdoll.index("hand.L")
    hands = centres_m(first, take.clip)[:, right], centres_m(second, take.others[0].clip)[:, left]
    apart_m = rot.length(hands[0] - hands[1])
    assert apart_m[0] > 0.4 and apart_m[-1] < 0.01
    assert take.fell_at_s is take.others[0].fell_at_s is None


def test_one_character_knocks_into_another_and_momentum_is_shared():
    floating = {"controller": "passive", "gravity_m_s2": (0, 0, 0)}
    first = on(still(1.2, pushes=(Push(0, "pelvis", (0, -700, 0), 0.1),), **floating), floor=False)
    second = moved(still(1.2, **floating), (0, -0.6, 0))
    take = simulate(replace(first, others=(second,)))
    own, other = (
        70 * velocity_m_s(com_m(first, each.clip), 30)[-1, 1] for each in (take, *take.others)
    )
    assert other < -20
    assert own + other == pytest.approx(-70, rel=0.03)


def test_a_span_is_the_source_outside_it_and_never_pops():
    shot = captured("walk", 4, span=Span(1.0, 4.0), pushes=shove(30, 0, 1.2))
    take = simulate(shot)
    apart = take.clip.positions_m - shot.clip.positions_m
    outside = (shot.clip.times_s < 1.01) | (shot.clip.times_s > 3.99)
    assert np.abs(apart[outside]).max() < 1e-9
    assert rot.length(apart).max() > 0.1
    assert take.hits_s == pytest.approx([1.2])
    usual_m = rot.length(np.diff(shot.clip.positions_m[:60], 2, axis=0)).max()
    for edge in (30, 120):
        assert rot.length(np.diff(apart[edge - 2 : edge + 3], 2, axis=0)).max() < usual_m / 2
    with pytest.raises(InputError, match="outside the part"):
        simulate(replace(shot, pushes=shove(30, 0, 0.2)))


def test_a_loop_ends_as_it_starts_at_the_same_speed():
    shot = captured("walk", 2, loop=True, pushes=shove(20, 0, 0.5))
    stride_m = (shot.clip.positions_m[-1, 0] - shot.clip.positions_m[0, 0]) * (1, 1, 0)
    clip = simulate(shot).clip
    assert clip.rotations[-1] == pytest.approx(clip.rotations[0], abs=1e-6)
    assert clip.positions_m[-1] == pytest.approx(clip.positions_m[0] + stride_m, abs=1e-6)
    twice = np.concatenate([clip.positions_m, clip.positions_m[1:] + stride_m])
    jolts = rot.length(np.diff(twice, 2, axis=0)).mean(axis=1)
    seam = len(clip.positions_m) - 2
    assert jolts[seam] < 1.5 * max(jolts[seam - 1], jolts[seam + 1])


def test_animated_regions_keep_the_clip_and_carried_legs_count_as_assist():
    shot = captured("walk", 1, assist=1, pushes=shove(60, 0, 0.2), animated=("leg.L", "leg.R"))
    take, feet = simulate(shot), shot.ragdoll.pair("foot")
    assert take.clip.positions_m[:, feet] == pytest.approx(shot.clip.positions_m[:, feet])
    assert (track(shot, take, "head") - track(shot, shot, "head"))[:, 0].max() > 0.02
    assert take.assist.mean == pytest.approx(1, abs=0.15)
    with pytest.raises(InputError, match="only assist can carry"):
        replace(shot, assist=0)


def test_it_stands_and_falls_under_another_gravity():
    shot = standing(1, gravity_m_s2=(0, 0, -3.7))
    assert np.ptp(soles_m(shot, simulate(shot).clip)) < 0.005
    dropped = com_m(shot, simulate(replace(shot, floor_m=-50)).clip)
    assert np.diff(dropped[:, 2], 2).mean() * 30**2 == pytest.approx(-3.7, abs=0.05)


@pytest.mark.slow
def test_final_effort_with_a_cast_and_props_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("poise.physics_core.search.optimiser.EFFORT", 15)
    first = on(still(0.35, effort="final"), props=(ball(Motion.still((1, 0, 1))),))
    shot = replace(first, others=(moved(still(0.35, controller="passive"), (2, 0, 0)),))
    one, two = simulate(shot), simulate(shot, jobs=2)
    for a, b in ((one, two), (one.others[0], two.others[0])):
        np.testing.assert_array_equal(a.clip.positions_m, b.clip.positions_m)


def test_a_touch_from_a_prop_does_not_fell_a_hanging_character():
    shot = replace(moved(still(1.2), (0, 0, 0.8)), floor_m=0.0)
    hook = Motion.still(tuple(centres_m(shot, shot.clip)[0, shot.ragdoll.index("chest")]))
    toss = path(np.array([0.09, 0, 0.15]) + np.minimum(shot.clip.times_s, 0.1)[:, None] * (0, 0, 4))
    shot = on(shot, props=(ball(toss, mass_kg=0.3, release_s=0.1),))
    take = simulate(replace(shot, pins=(Pin("hook", "chest", np.ones(1, bool), hook),)))
    assert take.props[0].positions_m[:, 2].max() < 1  # it would have flown to 1.37 m
    assert take.fell_at_s is None


def test_a_prop_that_is_let_go_after_the_span_keeps_its_own_keys():
    shot = still(1, span=Span(0, 0.3))
    keys = path(np.array([2.0, 0, 1]) + shot.clip.times_s[:, None] * (1, 0, 0))
    (motion,) = simulate(on(shot, props=(ball(keys, release_s=0.8),))).props
    assert motion.positions_m == pytest.approx(keys.positions_m)


@pytest.mark.slow
def test_final_effort_does_not_see_a_thrown_ball_coming(monkeypatch):
    monkeypatch.setattr("poise.physics_core.search.optimiser.EFFORT", 4)
    shot = still(1.3)
    throw = path(np.array([0, -2, 1.2]) + np.minimum(shot.clip.times_s, 0.5)[:, None] * (0, 3, 0))
    shot = on(shot, props=(ball(throw, mass_kg=35, release_s=0.5),))
    draft, final = simulate(shot), simulate(replace(shot, effort="final"))
    apart_m = rot.length(final.clip.positions_m - draft.clip.positions_m).max(axis=1)
    assert apart_m[shot.clip.times_s < draft.hits_s[0] - 0.05].max() < 1e-9 < apart_m.max()
