"""Assist pays for the mocap's error, and never stands in for ground that is not there."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.diagnosis.symptoms import diagnose
from poise.physics_core.maths.rotations import UP
from poise.physics_core.simulation import simulate
from sets import com_m, moved, on, ramped, soles_m, still, strip
from shots import captured


@pytest.mark.parametrize("height_m", [0.8, 2.0])
def test_a_character_that_starts_in_the_air_falls_freely_from_the_first_frame(height_m):
    shot = moved(still(0.7, assist=1.0, floor_m=0.0), height_m * UP)
    take = simulate(shot)
    heights_m, times_s = com_m(shot, take.clip)[:11, 2], shot.clip.times_s[:11]
    assert heights_m[0] - heights_m == pytest.approx(9.81 / 2 * times_s**2, abs=0.015)
    assert take.assist.peak < 0.01


@pytest.mark.parametrize("walks", [False, True])
def test_from_80_cm_it_lands_on_its_feet_and_goes_on(walks):
    shot = replace(captured("walk", 2) if walks else still(2.0), assist=1.0, floor_m=0.0)
    take = simulate(moved(shot, 0.8 * UP))
    assert take.fell_at_s is None
    assert np.abs(soles_m(shot, take.clip)[-1]).min() < 0.01
    rise_m = take.clip.positions_m[:, 0, 2] - shot.clip.positions_m[:, 0, 2]
    assert rise_m.min() < -0.15 and abs(rise_m[-1]) < 0.06  # The knees give, and straighten.


def test_off_a_ledge_nothing_holds_it_up():
    shot = on(captured("walk", 2, assist=1.0), strip([(3, 0), (-1, 0), (-1, -5)]))
    take = simulate(shot)
    over = np.flatnonzero(com_m(shot, take.clip)[:, 1] < -1.1)
    assert take.fell_at_s is not None
    assert take.trace.assist_n[over, 2].max() < 10
    (found,) = diagnose(shot, take)
    assert "the ground is 5.0 m below it" in found.sentence()


def test_a_clip_that_climbs_and_is_given_no_steps_plays_on_the_floor():
    level = captured("walk", 3, assist=1.0, keep_closed=False, furnish=False)
    shot = moved(level, ramped(level, (1, 2.5), (0, 0.4))[:, None, None] * UP)
    take = simulate(shot)
    assert (take.fell_at_s, take.assist.mean < 0.05) == (None, True)
    assert soles_m(shot, take.clip).min(axis=1).max() < 0.03
    assert "above the floor, on nothing" in diagnose(shot, take)[0].sentence()


def test_a_runner_who_leaps_off_a_ledge_is_not_carried_through_the_air():
    shot = on(captured("run", 2, assist=1.0), strip([(3, 0), (-1.3, 0), (-1.3, -3)]))
    take = simulate(shot)
    flying = np.flatnonzero(com_m(shot, take.clip)[:, 1] < -2)
    assert len(flying) > 5 and not take.trace.assist_n[flying].any()


def test_of_two_characters_on_no_scenery_the_lower_has_the_floor():
    low = moved(still(1.2), (2, 0, 0))
    shot = replace(moved(still(1.2), 0.5 * UP), others=(low,))
    take = simulate(shot)
    for each, own in ((shot, take), (low, take.others[0])):
        assert np.abs(soles_m(each, own.clip)[-1]).min() < 0.01
    assert "50 cm above the floor" in diagnose(shot, take)[0].sentence()
