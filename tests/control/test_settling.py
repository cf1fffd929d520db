"""A late hit plays out past the clip's end."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.directing import Keys, Span
from poise.physics_core.scenery import Collider, Motion, Scenery
from poise.physics_core.simulation import simulate
from shots import captured, shove, speeds_m_s, standing, track


def added_s(shot, take):
    return take.clip.duration_s - shot.clip.duration_s


def test_a_late_fall_comes_to_rest_and_leaves_the_clips_frames_as_they_were():
    shot = standing(0.6, pushes=shove(300, 90, 0.4))
    cut, take = simulate(shot), simulate(replace(shot, settle=True))
    count = len(shot.clip.times_s)
    assert len(cut.clip.times_s) == count and track(shot, cut, "head")[-1, 2] > 1
    np.testing.assert_array_equal(take.clip.positions_m[: count - 1], cut.clip.positions_m[:-1])
    assert track(shot, take, "head")[-1, 2] < 0.5 and speeds_m_s(take)[-5:].max() < 0.2
    assert take.notices == () and take.source_times_s.max() <= shot.clip.duration_s
    assert len(take.planted) == len(take.trace.com_m) == len(take.clip.times_s)


@pytest.mark.parametrize(
    "options",
    [
        {"seconds": 1.7, "pushes": shove(5, 90, 0.0)},
        {"seconds": 0.5, "pushes": shove(30, 90, 0.3), "loop": True},
        {"seconds": 0.7, "pushes": shove(30, 90, 0.3), "span": Span(0, 0.5)},
    ],
    ids=["calm again", "loop", "span that returns"],
)
def test_a_take_with_nothing_to_settle_is_unchanged(options):
    shot = standing(**options)
    settled = simulate(replace(shot, settle=True))
    np.testing.assert_array_equal(settled.clip.positions_m, simulate(shot).clip.positions_m)


def test_a_cycle_walks_on():
    shot = captured("walk", 1, pushes=shove(20, 0, 1.1), settle=True)
    take = simulate(shot)
    assert take.fell_at_s is None and 1 < added_s(shot, take) < 4
    hips_m = track(shot, take, "pelvis")
    assert np.linalg.norm(hips_m[-1] - hips_m[-16]) > 0.35
    assert np.diff(take.source_times_s).min() < -1, "the source comes round again"


def test_a_span_that_breaks_off_in_mid_stride_comes_to_a_stand():
    shot = captured("walk", 1, pushes=shove(10, 0, 1.1), span=Span(0.9, 9), settle=True)
    take = simulate(shot)
    assert take.fell_at_s is None and take.notices == ()
    assert speeds_m_s(take)[-1].max() < 0.3
    assert abs(np.diff([track(shot, take, f"foot.{side}")[-1, 2] for side in "LR"])) < 0.01


def test_keys_and_moving_ground_hold_until_the_cap_stops_it(monkeypatch):
    monkeypatch.setattr("poise.physics_core.shot.LONGEST_SETTLING_S", 0.8)
    times_s = np.arange(13) / 30
    lift = Motion(np.tile(np.eye(3), (13, 1, 1)), np.outer(times_s, (0, 0, 0.1)))
    corners_m = np.array([(-4.0, -4, 0), (4, -4, 0), (0, 5, 0)])
    scenery = Scenery(colliders=(Collider("Lift", corners_m, np.array([[0, 1, 2]]), lift),))
    keys = Keys(strength=np.outer(times_s < 0.3, np.ones(6)))
    take = simulate(shot := standing(0.4, keys=keys, scenery=scenery, settle=True))
    assert added_s(shot, take) == pytest.approx(0.8) and take.fell_at_s is not None
    assert "The reaction is not over" in take.notices[-1]
    late = take.trace.contact_samples > 25
    assert np.median(take.trace.contacts_m[late, 2]) == pytest.approx(0.04, abs=0.01)
