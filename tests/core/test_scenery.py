"""Colliders, props and force fields, against geometry, closed forms and conservation laws."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.scene.mesh_pieces import MeshPieces
from poise.physics_core.scenery import MOST_TRIANGLES, Collider, Field, Motion, Prop, Scenery
from poise.physics_core.simulation import simulate
from sets import ball, com_m, moved, on, pads_m, path, slab, soles_m, still, strip, velocity_m_s
from shots import captured

G = 9.81
STEPS = [(-0.9, 0), (-0.9, 0.15), (-1.55, 0.15), (-1.55, 0.3), (-9, 0.3)]


def test_a_flat_mesh_is_walked_as_the_floor_is():
    shot = captured("walk", 1)
    plain, meshed = simulate(shot), simulate(on(shot, slab()))
    apart = meshed.clip.positions_m - plain.clip.positions_m
    assert np.abs(apart[..., :2]).max() < 0.01
    assert not meshed.hits_s


def test_feet_land_on_steps_and_a_clip_that_climbs_them_does_not_climb_twice():
    shot = on(captured("walk", 2), strip(STEPS))
    take = simulate(shot)
    assert take.fell_at_s is None
    pads = pads_m(shot, take.clip)
    over_m = pads[..., 2] - 0.15 * (pads[..., 1] < -0.9) - 0.15 * (pads[..., 1] < -1.55)
    assert over_m.min() > -0.01
    assert over_m.min(axis=(1, 2)).max() < 0.03  # one foot is always down
    assert soles_m(shot, take.clip)[-1].min() == pytest.approx(0.3, abs=0.01)

    again = simulate(replace(shot, clip=take.clip))
    assert again.fell_at_s is None
    higher_m = (again.clip.positions_m - take.clip.positions_m)[:, 0, 2]
    assert higher_m.max() < 0.05 and abs(higher_m[-1]) < 0.05

    without_them = simulate(replace(captured("walk", 2), clip=take.clip))
    assert {round(piece.top_m[2], 2) for piece in without_them.furniture} == {0.15, 0.3}
    assert without_them.fell_at_s is None


def test_it_starts_with_its_soles_on_a_slope():
    shot = on(still(1), strip([(3, 0.7), (-3, -0.5)]))
    pads = pads_m(shot, (take := simulate(shot)).clip)
    assert pads[..., 2] - (0.1 + 0.2 * pads[..., 1]) == pytest.approx(0, abs=0.008)
    assert np.ptp(take.clip.positions_m[:, 0], axis=0).max() < 0.03


@pytest.mark.parametrize("parented", [False, True])
def test_it_rides_a_platform_that_travels_rises_and_turns(parented):
    shot = still(2)
    times_s = shot.clip.times_s[:, None]
    ride = path(times_s * (0.8, 0, 0.3), 0.5 * times_s * rot.UP)
    carried_m = shot.clip.positions_m @ rot.inverse(ride.rotations) + ride.positions_m[:, None]
    if parented:
        rotations = ride.rotations[:, None] @ shot.clip.rotations
        shot = replace(shot, clip=replace(shot.clip, rotations=rotations, positions_m=carried_m))
    take = simulate(on(shot, slab(motion=ride)))
    assert take.clip.positions_m[-1] == pytest.approx(carried_m[-1], abs=0.04)


def test_assist_does_not_carry_it_over_a_missing_floor():
    shot = on(captured("walk", 2, assist=1), strip([(2, 0), (-0.8, 0)]), floor=False)
    take = simulate(shot)
    assert take.fell_at_s < 1.6
    heights_m = com_m(shot, take.clip)[-9:, 2]
    assert np.diff(heights_m, 2).mean() * 30**2 == pytest.approx(-G, abs=0.3)


def test_a_wall_is_felt_and_not_passed():
    shot = on(captured("walk", 2), strip([(-1, 0), (-1, 2.5)]))
    take = simulate(shot)
    assert take.hits_s
    assert take.clip.positions_m[..., 1].min() > -1


@pytest.mark.parametrize("friction", [0.1, 1.0])
def test_a_box_slides_down_a_slope_as_coulomb_says(friction):
    corners = np.array(np.meshgrid(*[(-0.1, 0.1)] * 3)).reshape(3, -1).T * (1, 1, 0.5)
    angle = np.arctan(0.3)
    start = Motion(rot.from_vector(np.array([[angle, 0, 0]])), np.array([[1.5, 0, 1.054]]))
    box = Prop("box", corners, start, friction=1.0, bounce=0.0)
    shot = on(
        moved(still(1), (-5, 0, 0)), strip([(3, 1.9), (-3, 0.1)], friction=friction), props=(box,)
    )
    (motion,) = simulate(shot).props
    sliding_m_s2 = max(G * (np.sin(angle) - friction * np.cos(angle)), 0)
    slid_m = rot.length(motion.positions_m[-1] - motion.positions_m[0])
    assert slid_m == pytest.approx(sliding_m_s2 / 2, abs=0.04)


def test_a_dropped_ball_rebounds_by_the_square_of_its_bounce():
    prop = ball(Motion.still((3, 0, 1.1)), bounce=0.6)
    heights_m = simulate(on(still(1.1), props=(prop,))).props[0].positions_m[:, 2] - 0.1
    assert heights_m[16:].max() == pytest.approx(0.36, abs=0.04)
    assert heights_m.min() > -0.02


def test_a_thrown_ball_and_a_floating_body_share_their_momentum():
    shot = still(0.8, controller="passive", gravity_m_s2=(0, 0, 0))
    throw = path(np.array([0, -1.6, 1.2]) + np.minimum(shot.clip.times_s, 0.1)[:, None] * (0, 6, 0))
    shot = on(shot, props=(ball(throw, mass_kg=5, release_s=0.1),), floor=False)
    take = simulate(shot)
    assert take.props[0].positions_m[:3] == pytest.approx(throw.positions_m[:3])
    own = 70 * velocity_m_s(com_m(shot, take.clip), 30)[:, 1]
    thrown = 5 * velocity_m_s(take.props[0].positions_m, 30)[:, 1]
    assert own[-1] > 15
    assert own[-1] + thrown[-1] == pytest.approx(thrown[4], rel=0.03)
    assert thrown[4] == pytest.approx(30, rel=0.1)


def wind(newtons, **falloff):
    along_y = Motion(rot.from_vector(np.array([[-np.pi / 2, 0, 0]])), np.array([[0.0, -3, 1]]))
    return Field("wind", "wind", along_y, np.atleast_1d(newtons), **falloff)


def test_wind_gives_the_force_that_it_states_and_none_out_of_range():
    shot = still(0.5, controller="passive", gravity_m_s2=(0, 0, 0))
    for field, force_n in ((wind(100.0), 100), (wind(100.0, far_m=1.0), 0)):
        path_m = com_m(shot, simulate(on(shot, fields=(field,), floor=False)).clip)
        assert 70 * np.diff(path_m[:, 1], 2).mean() * 30**2 == pytest.approx(force_n, abs=2)


@pytest.mark.parametrize("by", ["wind", "gravity"])
def test_it_leans_into_a_steady_force_until_the_moments_balance(by):
    shot = still(3)
    force_n = 25.0
    if by == "wind":
        shot = on(shot, fields=(wind(force_n),))
    else:
        shot = replace(shot, gravity_m_s2=(0, force_n / 70, -G))
    take = simulate(shot)
    first, last = com_m(shot, take.clip)[[0, -1]]
    assert not take.recovery_steps_s
    assert first[1] - last[1] == pytest.approx(force_n * last[2] / (70 * G), abs=0.012)


def test_pieces_hold_every_triangle_once_and_a_box_finds_all_that_are_in_it():
    random = np.random.default_rng(1)
    corners = random.uniform(-5, 5, (3000, 1, 3)) + random.normal(0, 0.1, (3000, 3, 3))
    pieces = MeshPieces(corners.reshape(-1, 3), np.arange(9000).reshape(-1, 3))

    def found(low, high):
        parts = map(pieces.piece, pieces.within(np.full(3, low), np.full(3, high)))
        return [tuple(v) for vertices, indices in parts for v in vertices[indices[::3]]]

    assert sorted(found(-9, 9)) == sorted(map(tuple, corners[:, 0]))
    inside = ((corners > 1) & (corners < 4)).all(axis=2).any(axis=1)
    assert set(map(tuple, corners[inside, 0])) <= set(near := found(1, 4))
    assert len(near) < 2000


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: slab(friction=2), "friction"),
        (lambda: slab(np.nan), "not a number"),
        (lambda: ball(Motion.still(), mass_kg=0), "weighs"),
        (
            lambda: Scenery(
                (
                    Collider(
                        "set", np.eye(3), np.zeros((MOST_TRIANGLES + 1, 3), np.int8), Motion.still()
                    ),
                )
            ),
            "2,000,001 triangles",
        ),
    ],
)
def test_impossible_scenery_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_assist_gives_no_more_on_ice_than_on_the_floor():
    shot = captured("walk", 2, assist=1)
    floor, ice = simulate(shot), simulate(on(shot, slab(friction=0.02)))
    assert ice.trace.assist_n[2:].max() <= floor.assist.peak * 70 * G
    assert ice.pose_error_m > 3 * floor.pose_error_m
