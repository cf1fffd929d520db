"""A cycle is recognised, and an in-place cycle stays in place."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.capture.cycles import period_samples
from poise.physics_core.maths.rotations import UP, length
from poise.physics_core.scenery import Motion
from poise.physics_core.simulation import simulate
from sets import ball, moved, on, path, slab, still, strip
from shots import captured, shove


def treadmill(cycles=2, **options):
    shot = captured("walk", cycles, assist=1.0, **options)
    pelvis_m, times_s = shot.clip.positions_m[:, 0], shot.clip.times_s
    travel_m = np.outer(times_s / times_s[-1], (pelvis_m[-1] - pelvis_m[0]) * (1 - UP))
    return moved(shot, -travel_m[:, None])


def astray_m(shot, take):
    return length((take.clip.positions_m - shot.clip.positions_m)[:, 0])


def test_a_body_that_is_knocked_off_a_treadmill_lies_still():
    take = simulate(treadmill(3, pushes=shove(300, 0, 0.3)))
    assert take.fell_at_s < 1
    assert length(take.clip.positions_m[-1, 0] - take.clip.positions_m[-30, 0]) < 0.02


def test_it_stays_in_place_on_a_floor_with_a_wall_ahead():
    shot = on(treadmill(), strip([(3, 0), (-1.5, 0), (-1.5, 2)]))
    take = simulate(shot)
    assert (take.in_place, take.fell_at_s, take.hits_s) == (True, None, ())
    assert astray_m(shot, take).max() < 0.08


def test_a_ball_hits_it_where_it_is_seen_and_one_on_the_floor_is_not_carried_off():
    shot = treadmill()
    thrown = path(np.add((1, 0, 1.35), np.outer(np.minimum(shot.clip.times_s - 1, 0), (-8, 0, 0))))
    props = ball(thrown, mass_kg=2, release_s=0.9), ball(Motion.still((-2, 1, 0.1)))
    take = simulate(on(shot, props=props))
    assert take.in_place and take.hits_s[0] == pytest.approx(1.1, abs=0.06)
    assert length(take.props[1].positions_m[-1] - (-2, 1, 0.1)) < 0.005


def test_it_stays_in_place_beside_someone_who_stands():
    walking = treadmill()
    standing = moved(still(walking.clip.duration_s), (1.5, 0, 0))
    take = simulate(replace(walking, others=(standing,)))
    assert astray_m(walking, take).max() < 0.08
    assert astray_m(standing, take.others[0]).max() < 0.05


def test_only_uneven_ground_ahead_makes_it_travel():
    shot = on(treadmill(), slab(), strip([(-1, 0), (-4, 0.3)]))
    take = simulate(shot)
    assert not take.in_place and take.clip.positions_m[-1, 0, 1] < -2


@pytest.mark.parametrize("short", [0, 0.4, 1])
def test_a_cycle_is_known_even_if_it_stops_short_of_its_first_pose(short):
    shot = captured("walk", 2)
    step = len(shot.clip.times_s) // 2 / (30 + short)
    clip = shot.clip.sampled(10 + step * np.arange(31), 30 / step)
    assert period_samples(clip, 1.0) == pytest.approx(30 + short, abs=0.15)
    assert period_samples(shot.clip.sampled(np.arange(25.0), 30), 1.0) is None


def test_it_keeps_its_spot_on_a_pedestal_that_rises():
    shot = treadmill(1)
    lift = path(np.outer(shot.clip.times_s**2, (0, 0, 0.2)))
    take = simulate(on(shot, strip([(1, 0), (-0.9, 0)], lift), slab(-0.2)))
    apart_m = (take.clip.positions_m - shot.clip.positions_m)[-1, 0]
    assert apart_m == pytest.approx(lift.positions_m[-1], abs=0.06)
