"""Seeded properties of the rotation, signal and plane maths."""

import numpy as np
import pytest

from poise.physics_core.control.common.goal_offsets import CHANNELS, no_nudges, with_knots
from poise.physics_core.maths import plane, signals
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.swing_twist import swing_twist
from poise.physics_core.shot import TICK_HZ
from poise.physics_core.skeleton import Clip


@pytest.fixture
def random():
    return np.random.default_rng(7)


def rotation_vectors(random, longest=np.pi):
    lengths = np.append(random.uniform(0, longest, 200), [0, 1e-9, longest - 1e-7])
    return rot.unit(random.normal(size=(len(lengths), 3))) * lengths[:, None]


def test_a_rotation_vector_gives_the_matrix_exponential(random):
    vectors = rotation_vectors(random)
    term = total = np.eye(3)
    for n in range(1, 40):
        term = term @ rot.skew(vectors) / n
        total = total + term
    assert rot.from_vector(vectors) == pytest.approx(total, abs=1e-12)


def test_rotations_survive_each_conversion(random):
    vectors = rotation_vectors(random)
    matrices = rot.from_vector(vectors)
    assert rot.to_vector(matrices) == pytest.approx(vectors, abs=1e-9)
    assert rot.from_quaternion(rot.to_quaternion(matrices)) == pytest.approx(matrices, abs=1e-12)
    chords = rot.unit(vectors) * 2 * np.sin(rot.length(vectors) / 2)[:, None]
    assert rot.to_chord(matrices)[:-1] == pytest.approx(chords[:-1], abs=1e-9)


def test_between_turns_one_direction_into_another_even_its_opposite(random):
    start, end = rot.unit(random.normal(size=(2, 50, 3)))
    end[0], end[1] = -start[0], start[1]
    assert rot.rotate(rot.between(start, end), start) == pytest.approx(end, abs=1e-9)


def test_swing_and_twist_come_back_out_of_their_product(random):
    angles = random.uniform(-1, 1, (100, 3)) * (2, 2, 3)
    turn = rot.from_vector(angles * (1, 1, 0)) @ rot.from_vector(angles * (0, 0, 1))
    assert swing_twist(turn) == pytest.approx(angles, abs=1e-9)


def test_fit_curve_is_the_dense_least_squares_solution(random):
    count = 40
    value, bend = random.normal(size=(2, count, 2))
    value_weight, bend_weight, spring = random.uniform(0.1, 3, (3, count))
    second = np.diff(np.eye(count), 2, axis=0) - np.diag(spring)[1:-1]
    scale = np.sqrt(np.concatenate([value_weight, bend_weight[1:-1]]))[:, None]
    rows, wanted = np.vstack([np.eye(count), second]), np.vstack([value, bend[1:-1]])
    dense = np.linalg.lstsq(scale * rows, scale * wanted, rcond=None)[0]
    assert signals.fit_curve(value, value_weight, bend, bend_weight, spring) == pytest.approx(dense)


@pytest.mark.parametrize("samples", [2, 5, 60])
def test_smoothing_leaves_a_steady_motion_alone_to_its_very_ends(samples):
    line = np.outer(np.arange(samples), (1.0, -2.0))
    assert signals.smooth(line, 2.4) == pytest.approx(line)


def test_resampling_follows_a_spin_through_whole_turns():
    def spinning(rate_hz, samples):
        times_s = np.arange(samples)[:, None, None] / rate_hz
        return Clip(rate_hz, rot.from_vector(times_s * (0, 3, 6)), times_s * (1, 2, 3))

    resampled, truth = spinning(29.97, 61).resampled(120, 240), spinning(120, 240)
    assert resampled.rotations == pytest.approx(truth.rotations, abs=1e-3)
    assert resampled.positions_m == pytest.approx(truth.positions_m)


def test_the_nearest_point_of_a_hull_has_every_point_behind_it(random):
    for count in random.integers(1, 9, 200):
        points = (random.normal(size=count) + 1j * random.normal(size=count)).tolist()
        query = complex(*random.normal(size=2) * 2)
        nearest = plane.nearest_in_hull(query, plane.hull(points))
        assert max(plane.dot(query - nearest, point - nearest) for point in points) < 1e-9
        way = np.exp(1j * np.linspace(0, 2 * np.pi, 60))
        furthest = plane.dot(way, np.array(points)[:, None]).max(axis=0)
        assert (plane.dot(way, nearest) <= furthest + 1e-9).all()


def test_nudges_start_from_rest_and_carry_their_own_velocity(random):
    nudges = with_knots(no_nudges(200), 30, random.normal(size=(4, CHANNELS)), 1.0, hit=False)
    assert not nudges[:30].any()
    assert nudges[30, :2] == pytest.approx(0)
    assert np.abs(nudges[:, 1]).max() > 0.5
    assert nudges[:, 1].cumsum(axis=0) / TICK_HZ == pytest.approx(nudges[:, 0], abs=0.03)
