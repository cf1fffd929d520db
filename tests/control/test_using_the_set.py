"""Seats, walls, edges, stairs, drops and getting up, all with no assist."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import sets as trials
from poise.physics_core.directing import Keys
from poise.physics_core.maths import rotations as rot
from poise.physics_core.simulation import simulate
from poise.physics_core.staging.stage import Stage
from sets import on, pads_m, soles_m, still, velocity_m_s
from shots import captured, shove, standing, track

SEATED_S = 2.0


def case_of(trial, shot, label):
    return next(case for case in trial(shot) if case.label == label)


def hips_off_m(shot, take):
    source = shot.clip.resampled(take.clip.rate_hz, len(take.clip.times_s))
    return rot.length(track(shot, take, "pelvis") - source.positions_m[:, 0])


@pytest.fixture(scope="module")
def sitting():
    shot = captured("sit", 1)
    return shot, simulate(shot)


def test_a_clip_that_sits_gets_a_seat_under_its_pelvis(sitting):
    shot, take = sitting
    (seat,) = take.furniture
    hips_m = shot.clip.positions_m[round(SEATED_S * shot.clip.rate_hz), 0]
    assert seat.kind == "seat" and rot.length(hips_m[:2] - seat.top_m[:2]) < 0.15
    assert 0.05 < hips_m[2] - seat.top_m[2] < 0.15
    assert take.fell_at_s is None and hips_off_m(shot, take).max() < 0.06


def test_a_real_seat_is_used_in_its_place_and_with_neither_it_cannot_sit(sitting):
    shot, inferred = sitting
    take = simulate(on(shot, inferred.furniture[0].collider))
    assert not take.furniture and take.fell_at_s is None and hips_off_m(shot, take).max() < 0.06
    assert hips_off_m(shot, simulate(replace(shot, furnish=False))).max() > 0.12


def test_shoved_hard_it_falls_off_its_seat_and_takes_no_step(sitting):
    take = simulate(replace(sitting[0], pushes=shove(120, 0, SEATED_S - 0.4)))
    assert SEATED_S - 0.4 < take.fell_at_s < SEATED_S + 1 and not take.recovery_steps_s


def test_a_clip_that_only_walks_gets_no_furniture():
    assert not simulate(captured("walk", 1)).furniture


def test_shoved_at_a_table_it_stops_on_its_palms():
    case = case_of(trials.walls, standing(), "table")
    assert case.fault(simulate(case.shot)) == ""


def test_at_an_edge_its_feet_stay_on_the_ground_that_there_is():
    case = case_of(trials.edges, standing(), "edge 0 at 0.6")
    take = simulate(case.shot)
    heels_m = case.course.along_m(pads_m(case.shot, take.clip)).min(axis=2)
    assert take.fell_at_s is None and heels_m.max() < 0.6
    assert soles_m(case.shot, take.clip).min() > case.course.origin_m[2] - 0.05


@pytest.mark.parametrize("label", ["up 0.16", "down 0.16"])
def test_a_walker_takes_stairs_a_tread_at_a_time(label):
    case = case_of(trials.stairs, captured("walk", 3, controller="simbicon"), label)
    take = simulate(case.shot)
    assert case.fault(take) == ""
    pads = pads_m(case.shot, take.clip)
    is_planted = rot.length(velocity_m_s(pads, take.clip.rate_hz)).max(axis=2) < 0.05
    heights = (pads[1:, ..., 2] - case.course.origin_m[2]) / (0.16 * case.shot.ragdoll.size)
    is_flat = np.ptp(heights, axis=2) < 0.1
    treads = [np.abs(heights[(is_planted & is_flat)[:, side], side, 0]) for side in range(2)]
    assert np.abs(np.concatenate(treads) - np.concatenate(treads).round()).max() < 0.15
    left, right = (set(each.round()) - {0, trials.TREADS} for each in treads)
    assert left | right == set(range(1, trials.TREADS)) and not left & right


def test_a_level_walk_that_passes_through_stairs_is_not_taken_to_sit_on_them():
    case = case_of(trials.stairs, captured("walk", 6), "up 0.16")
    assert not Stage.of(case.shot).reference.resting.any()


def test_tripped_it_steps_over_the_bar_and_walks_on():
    case = case_of(trials.trips, captured("walk", 3), "bar 0.1 at 1.7")
    take = simulate(case.shot)
    assert case.fault(take) == "" and take.recovery_steps_s


def test_its_knees_take_a_drop_of_1_2_m_but_not_one_of_3_m():
    low, high = (still(2.5, floor_m=-height_m, settle=False) for height_m in (1.2, 3.0))
    take = simulate(low)
    hips_m = track(low, take, "pelvis")[:, 2]
    assert take.fell_at_s is None and hips_m[-1] == pytest.approx(hips_m[0] - 1.2, abs=0.05)
    assert hips_m[-1] - hips_m.min() > 0.15
    assert simulate(high).fell_at_s is not None


def floored(seconds, degrees=270, **options):
    return standing(seconds, get_up="auto", pushes=shove(260, degrees, 0.1), **options)


def test_it_rises_from_its_front_when_it_is_keyed_to_and_stands_as_its_clip_does():
    shot = floored(9.0, settle=False)
    shot = replace(shot, keys=Keys(get_up=1.0 * (shot.clip.times_s > 4)))
    take = simulate(shot)
    assert len(take.falls_s) == 1 and take.get_ups_s == pytest.approx((4,), abs=0.1)
    heads_m = track(shot, take, "head")[:, 2]
    assert heads_m[round(3.9 * take.clip.rate_hz)] < heads_m[0] - 1
    assert heads_m[-1] == pytest.approx(heads_m[0], abs=0.05)


def test_with_no_hands_it_stays_down_and_says_why():
    shot = floored(4.0, animated=("arm.L",))
    take = simulate(shot)
    assert take.falls_s and not take.get_ups_s
    assert sum("no hands" in text for text in take.notices) == 1
