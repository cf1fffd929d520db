"""Standing, walking and recovering, with real PyBullet and no outside force unless stated."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.control.whole_body.assist import Allowance
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from rigs import swaying
from shots import captured, shove, speeds_m_s, standing, track


def leaning(degrees):
    """Tips forward from the ankles over the first second, and stays there."""
    shot = standing(4, lambda name, times_s: swaying(name, 0 * times_s))
    ramp = (1 - np.cos(np.pi * np.minimum(shot.clip.times_s, 1))) / 2
    tip = rot.from_vector(np.outer(ramp, (np.radians(degrees), 0, 0)))[:, None]
    feet = shot.ragdoll.pair("foot")
    ankles = shot.clip.positions_m[:, feet].mean(axis=1, keepdims=True)
    rotations = tip @ shot.clip.rotations
    rotations[:, feet] = shot.clip.rotations[:, feet]
    positions = ankles + rot.rotate(tip, shot.clip.positions_m - ankles)
    return replace(shot, clip=replace(shot.clip, rotations=rotations, positions_m=positions))


def test_a_leaning_clip_topples_under_pd_and_stands_under_the_tracker():
    assert simulate(replace(leaning(0), controller="pd")).fell_at_s is None
    shot = leaning(14)
    toppled, tracked = simulate(replace(shot, controller="pd", assist=1)), simulate(shot)
    assert toppled.fell_at_s is not None
    assert toppled.assist.peak == tracked.assist.peak == 0
    assert tracked.fell_at_s is None
    assert track(shot, tracked, "head")[-1, 2] > 1.4 > track(shot, toppled, "head")[-1, 2] + 1


def test_a_passive_body_falls_and_comes_to_rest_on_the_floor():
    take = simulate(standing(4, controller="passive"))
    assert take.fell_at_s < 1
    assert -0.01 < take.clip.positions_m[-1, :, 2].min() - take.floor_m < 0.1
    assert speeds_m_s(take)[-10:].max() < 0.05


@pytest.mark.parametrize(("clip", "cycles"), [("walk", 4), ("run", 4), ("punch", 1)])
def test_captured_motion_is_tracked_unassisted(clip, cycles):
    shot = captured(clip, cycles)
    take = simulate(shot)
    assert take.fell_at_s is None
    assert 0.001 < take.pose_error_m < 0.05
    assert rot.length(track(shot, take, "pelvis") - shot.clip.positions_m[:, 0]).max() < 0.4


def test_the_frame_rate_does_not_change_the_physics():
    pushes = shove(15, 270, 0.25)
    slow, fast = (simulate(standing(2, rate_hz=rate, pushes=pushes)) for rate in (24, 120))
    assert slow.clip.positions_m == pytest.approx(fast.clip.positions_m[::5], abs=0.003)


def test_assist_stays_under_its_ceiling():
    take = simulate(captured("backflip", 1, assist=0.2))
    assert 0.19 < take.assist.peak <= 0.2 + 1e-9
    assert 0 < take.assist.peak_torque_nm <= 0.2 * 70 * 9.81 * 0.3 + 1e-6


def test_a_nudge_is_taken_without_a_step():
    shot = standing(pushes=shove(15, 270))
    take = simulate(shot)
    assert take.recovery_steps_s == ()
    assert np.ptp(track(shot, take, "chest")[:, 1]) > 0.01
    assert np.ptp(track(shot, take, "foot.L"), axis=0).max() < 0.01


@pytest.mark.parametrize("degrees", (0, 90, 135, 270, 315))
def test_a_shove_is_caught_by_steps_and_the_clip_resumes_there(degrees):
    shot = standing(4.5, pushes=shove(60, degrees))
    take = simulate(shot)
    assert take.fell_at_s is None
    assert len(take.recovery_steps_s) >= 2
    offsets = take.clip.positions_m[-1] - shot.clip.positions_m[-1]
    assert offsets[0] @ rot.unit(np.array(shot.pushes[0].force_n)) > 0.2
    assert rot.length(offsets - offsets[0]).mean() < 0.04
    # No skating or hopping: one foot is always nearly still.
    assert np.percentile(speeds_m_s(take)[:, shot.ragdoll.pair("foot")].min(axis=1), 90) < 0.3
    assert closest_shins_m(shot, take) > 0.07


def closest_shins_m(shot, take):
    along = np.linspace(0, 1, 12)[:, None, None]
    left, right = (
        track(shot, take, f"shin.{side}") * along + track(shot, take, f"foot.{side}") * (1 - along)
        for side in "LR"
    )
    return rot.length(left[:, None] - right).min()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_walker_stumbles_and_walks_on(degrees):
    shot = captured("walk", 4, pushes=shove(50, degrees, 1.3))
    take = simulate(shot)
    assert take.fell_at_s is None
    assert take.recovery_steps_s
    last_second = [np.ptp(clip.positions_m[-30:, 0, 1]) for clip in (take.clip, shot.clip)]
    assert last_second[0] == pytest.approx(last_second[1], rel=0.3)
    assert closest_shins_m(shot, take) > 0.06


@pytest.mark.parametrize("body", ["chest", "head", "forearm.L"])
def test_the_struck_part_gives_first(body):
    calm = standing(1, rate_hz=120)
    hit = replace(calm, pushes=(Push(0.5, body, (0, 200, 0), 0.1),))
    moved = simulate(hit).clip.positions_m[72] - simulate(calm).clip.positions_m[72]
    tip = {"chest": "head", "head": "head", "forearm.L": "hand.L"}[body]
    index = calm.ragdoll.index
    assert moved[index(tip), 1] > max(2 * moved[index("pelvis"), 1], 0.02)
    assert rot.length(moved[calm.ragdoll.pair("foot")]).max() < 0.02


def test_assist_does_not_resist_a_hit():
    shot = standing(4, assist=1.0, pushes=shove(400, 90))
    take, calm = simulate(shot), simulate(replace(shot, pushes=()))
    assert take.fell_at_s is not None
    assert take.assist.peak <= calm.assist.peak + 1e-9
    assert speeds_m_s(take).max() < 20
    assert take.clip.positions_m[-1, :, 2].max() < 0.6


def test_assist_does_not_resist_either_of_two_hits():
    allowance = Allowance(700, 200, (np.array([0.0, 200, 0]), np.array([0.01, 0, 0])))
    willing = allowance.willingness(shortfall=1e4, mass_kg=70)
    assert willing[[0, 1, 3, 4]] == pytest.approx(0, abs=1e-9)
    assert min(willing[2, 2], willing[5, 5]) > 0


def test_a_touch_uses_no_more_assist_than_the_clip_and_no_force_is_no_push():
    calm = captured("run", 3, assist=1)
    plain, untouched, touched = (
        simulate(replace(calm, pushes=pushes)) for pushes in ((), shove(0, 0), shove(5, 0))
    )
    assert np.array_equal(plain.clip.rotations, untouched.clip.rotations)
    assert 0 < touched.assist.mean <= 1.02 * plain.assist.mean


def test_a_second_hit_changes_nothing_before_it():
    once = standing(5, pushes=shove(40, 90))
    twice = replace(once, pushes=once.pushes + shove(40, 270, start_s=2.5))
    first, second = simulate(once), simulate(twice)
    assert np.array_equal(first.clip.positions_m[:76], second.clip.positions_m[:76])
    assert second.fell_at_s is None
    assert second.clip.positions_m[-1, 0, 1] < first.clip.positions_m[-1, 0, 1] - 0.1


@pytest.mark.parametrize(
    "options", [{"assist": 0}, {"assist": 1}, {"effort": "final"}, {"controller": "pd"}], ids=str
)
def test_frames_before_a_hit_are_those_of_the_unpushed_bake(options, monkeypatch):
    monkeypatch.setattr("poise.physics_core.search.optimiser.EFFORT", 4)
    monkeypatch.setattr("poise.physics_core.search.optimiser._LEAST_EFFORT", 2)
    calm = captured("walk", 1, keep_closed=False, **options)
    hit = replace(calm, pushes=shove(40, 0, start_s=0.8))
    before, after = (simulate(shot).clip.positions_m for shot in (calm, hit))
    assert np.array_equal(before[:25], after[:25])
    assert np.abs(before[-1] - after[-1]).max() > 0.05
