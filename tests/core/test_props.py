"""Props that slide, spin, fly and start inside things, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.engine.props import ROLLING_RESISTANCE
from poise.physics_core.maths import rotations as rot
from poise.physics_core.scene.keyed_motion import Track
from poise.physics_core.scenery import Prop
from poise.physics_core.simulation import simulate
from sets import ball, block, corners, grid, moved, on, path, still, strip, velocity_m_s

G = 9.81


def thrown(start_m, velocity_m_s, spin_rad_s=(0, 0, 0)):
    times_s = np.arange(8)[:, None] / 30
    return path(start_m + times_s * velocity_m_s, times_s * spin_rad_s)


def motion_of(prop, seconds, *colliders, gravity_m_s2=G, **more):
    """With a character that stands well out of the way."""
    shot = moved(still(seconds, gravity_m_s2=(0, 0, -gravity_m_s2)), (0, 40, 0))
    (motion,) = simulate(on(shot, *colliders, props=(prop,), **more)).props
    return motion


FLATS = {
    "two triangles": [grid(1)],
    "subdivided": [grid(90)],
    "facing down": [replace(grid(30), triangles=grid(30).triangles[:, ::-1])],
    "separate tiles": [grid(1, 0.5, (x, 0, 0)) for x in range(-2, 3)],
    "the tops of cubes": [block((x, 0, -0.5), 0.5) for x in range(-2, 3)],
}


@pytest.mark.parametrize("flat", FLATS)
def test_a_box_slides_over_inner_edges_as_coulomb_says(flat):
    slide = thrown((-2, 0.1, 0.052), (5, 0, 0))
    box = Prop("box", corners((0.1, 0.08, 0.05)), slide, friction=0.4)
    positions_m = motion_of(box, 1.4, *FLATS[flat], floor=True).positions_m
    assert positions_m[:, 2] == pytest.approx(0.051, abs=0.003)
    assert positions_m[-1, :2] == pytest.approx((-2 + 5**2 / (2 * 0.4 * G), 0.1), abs=0.03)


def test_a_box_slides_off_a_table_without_catching_on_its_rim():
    box = Prop("box", corners(0.05), thrown((-0.4, 0, 1.052), (3, 0, 0)), friction=0.0)
    positions_m = motion_of(box, 0.6, block((0, 0, 0.5), 0.5)).positions_m
    assert velocity_m_s(positions_m, 30)[:, 0] == pytest.approx(3, abs=0.1)
    assert positions_m[:, 2].max() < 1.055 and positions_m[-1, 2] < 0.8


def test_a_tumbling_prop_keeps_its_angular_momentum_and_its_parabola():
    half_m, spin_rad_s = np.array([0.3, 0.15, 0.05]), np.array([3.0, 9.0, 2.0])
    prop = Prop("plank", corners(half_m), thrown((0, 0, 5), (2, 0, 6), spin_rad_s))
    shot = moved(still(1.5, rate_hz=80), (0, 40, 0))
    times_s = shot.clip.times_s[:, None]
    keys = path((0, 0, 5) + times_s * (2, 0, 6), times_s * spin_rad_s)
    (motion,) = simulate(on(shot, props=(replace(prop, motion=keys),))).props
    parabola_m = keys.positions_m - G / 2 * times_s**2 * rot.UP
    assert motion.positions_m == pytest.approx(parabola_m, abs=1e-3)

    turn, inertias = motion.rotations, (half_m**2).sum() - half_m**2
    own_spins = rot.to_vector(rot.inverse(turn[:-2]) @ turn[2:]) * 40
    momenta = rot.rotate(turn[1:-1], inertias * own_spins)
    assert rot.length(momenta - inertias * spin_rad_s).max() < 0.03 * rot.length(momenta[0])
    assert (inertias * own_spins**2).sum(axis=1) == pytest.approx(inertias @ spin_rad_s**2, 0.03)


@pytest.mark.parametrize("speed_m_s", [61, 150])
def test_a_shot_flies_on_and_stops_at_a_sheet(speed_m_s):
    prop = ball(thrown((0, 0, 1), (0, -speed_m_s, 0)), radius_m=0.01, bounce=0.0)
    wall = strip([(-0.11 * speed_m_s, -5), (-0.11 * speed_m_s, 5)])
    ys_m = motion_of(prop, 0.2, wall).positions_m[:, 1]
    assert ys_m[3] == pytest.approx(-0.1 * speed_m_s, rel=1e-3)
    assert ys_m[4:].min() > -0.11 * speed_m_s


def test_a_shot_gives_a_body_its_momentum():
    prop = ball(thrown((0, -5, 1.2), (0, 70, 0)), radius_m=0.03, mass_kg=0.2)
    take = simulate(on(still(0.2), props=(prop,)))
    assert take.hits_s[0] == pytest.approx(0.07, abs=0.02)
    assert take.props[0].positions_m[:, 1].max() < 0


def test_an_object_that_is_moved_between_two_frames_has_no_speed():
    track = Track(path((np.arange(10)[:, None] > 4) * (9.0, 0, 0)), 30, np.zeros(3))
    assert not track.at(4.5 / 30).velocity_m_s.any()


def test_a_rolling_ball_slows_steadily_and_stays_at_rest():
    prop = ball(thrown((0, 0, 0.1), (0.5, 0, 0), (0, 5, 0)))
    xs_m = motion_of(prop, 2).positions_m[:, 0]
    assert xs_m[-1] == pytest.approx(0.5**2 / (2 * ROLLING_RESISTANCE * G / 1.4), rel=0.1)
    assert np.ptp(xs_m[-8:]) < 1e-4
