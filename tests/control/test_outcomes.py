"""Directing how a hit ends: outcomes, marks, intensity, seeds, loops and trims, with no assist."""

from contextlib import closing
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from poise.physics_core import storage
from poise.physics_core.diagnosis.symptoms import diagnose
from poise.physics_core.directing import Hit, Keys, Mark, Outcome
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import length
from poise.physics_core.shot import Shot
from poise.physics_core.simulation import Simulator, simulate
from shots import captured, shove, standing, track

BACKWARD = (0.0, 1.0, 0.0)


def hit(kind, seconds=2.5, strength=1.0, **options):
    return standing(seconds, hits=(Hit(0.1, kind, BACKWARD, strength=strength),), **options)


def kinds(take):
    return [each.kind for each in take.liberties]


def face_up(take):
    """From -1 on its front to 1 on its back."""
    return take.clip.rotations[-1, 0, 2, 1]


def skid_m(shot, take):
    """Of whichever ankle is the slower, beyond what the roll of a foot moves it."""
    ankles_m = take.clip.positions_m[:, shot.ragdoll.pair("foot"), :2]
    slower_m = length(np.diff(ankles_m, axis=0)).min(axis=1)
    return np.maximum(slower_m - 0.2 / take.clip.rate_hz, 0).sum()


def test_a_blow_that_nobody_could_stand_is_weakened_and_takes_no_outside_force():
    shot = hit("tackle", 2.0, 1.5, outcome="stay-up")
    take = simulate(shot)
    assert (take.fell_at_s, take.assist.peak, kinds(take)) == (None, 0, ["held_up", "weakened_hit"])
    (force,), share = take.forces, take.liberties[1].share
    assert length(np.array(force.force_n)) * force.duration_s == pytest.approx(
        share * 1.5 * 2.4 * 70, rel=0.05
    )
    assert 0.15 < share < 0.7


def test_a_blow_that_it_stands_anyway_is_left_as_it_is():
    asked, plain = (simulate(hit("jab", 1.0, outcome=each)) for each in ("stay-up", "any"))
    assert not asked.liberties and np.array_equal(asked.clip.rotations, plain.clip.rotations)


@pytest.mark.parametrize(("way", "sign"), [("forward", -1), ("back", 1), ("knees", -1)])
def test_it_goes_down_the_chosen_way_at_the_chosen_time(way, sign):
    shot = standing(3.2, pushes=shove(30, 0, 0.1), outcome="fall", fall_way=way, down_s=1.5)
    take = simulate(shot)
    assert sign * face_up(take) > 0.7 and kinds(take) == ["collapse"] and not take.assist.peak
    heights_m = take.clip.positions_m[..., 2] - take.floor_m
    knees_m = heights_m[:, shot.ragdoll.pair("shin")].min(axis=1)
    down = (knees_m < 0.1) | (heights_m[:, 0] < 0.2)
    assert take.clip.times_s[down.argmax()] == pytest.approx(1.5, abs=0.15)
    assert not list(diagnose(shot, take, shot)) and not take.notices
    if way == "knees":
        is_upright = take.clip.rotations[:, shot.ragdoll.index("chest"), 2, 2] > 0.85
        assert (down & is_upright).sum() / take.clip.rate_hz > 0.3


def test_each_blow_may_have_its_own_outcome_and_a_change_resumes_from_it():
    first = Hit(0.1, "shot", BACKWARD, outcome=Outcome("stay-up"))
    shot = standing(1.0, hits=(first, Hit(0.5, "jab", BACKWARD)), settle=True)
    felling = replace(shot, hits=(first, replace(shot.hits[1], outcome=Outcome("fall"))))
    with closing(Simulator()) as simulator:
        up, down = simulator.simulate(shot), simulator.simulate(felling)
        assert simulator.resumed_at_s == pytest.approx(0.5)
    assert (up.fell_at_s, kinds(up)) == (None, ["held_up"])
    assert 0.5 < down.fell_at_s < 2 and kinds(down) == ["held_up", "collapse"]


def test_a_stagger_ends_on_its_mark_facing_as_asked():
    mark = Mark((0.9, 0.8, 0.0), facing_rad=0.0, by_s=4.0)
    shot = hit("shove", 4.0, mark=mark)
    take = simulate(shot)
    assert length(track(shot, take, "pelvis")[-1, :2] - (0.9, 0.8)) < 0.15
    assert take.fell_at_s is None and take.clip.rotations[-1, 0, 0, 1] > 0.95


@pytest.mark.slow
def test_a_fall_comes_to_rest_near_its_mark():
    shot = hit("jab", 5.0, outcome="fall", mark=Mark((0.8, 0.3, 0.0)))
    take = simulate(shot)
    assert take.fell_at_s and length(track(shot, take, "pelvis")[-1, :2] - (0.8, 0.3)) < 0.3


def test_a_walk_regains_its_path_and_its_timing():
    shot = captured("walk", 4, pushes=shove(65, 0), resume="path")
    take = simulate(shot)
    astray_m = length(track(shot, take, "pelvis") - shot.clip.positions_m[:, 0])
    assert astray_m.max() > 0.3 and astray_m[-1] < 0.15
    assert take.source_times_s[-1] == pytest.approx(shot.clip.duration_s, abs=0.2)


def test_a_looped_hit_steps_back_and_closes_with_no_skid():
    shot = hit("shove", 4.0, 0.8, loop=True)
    take = simulate(shot)
    places_m = take.clip.positions_m
    assert length(places_m[:, 0] - places_m[0, 0]).max() > 0.3
    assert length(places_m[-1] - places_m[0]).max() < 0.01 and skid_m(shot, take) < 0.1


def test_a_trimmed_hit_starts_and_ends_in_the_first_pose_where_it_has_got_to():
    shot = hit("shove", 1.5, trim=True)
    take, base_m = simulate(shot), shot.clip.positions_m[0]
    first_m, last_m = take.clip.positions_m[[0, -1]]
    np.testing.assert_allclose(first_m, base_m, atol=1e-3)
    np.testing.assert_allclose(last_m - last_m[0], base_m - base_m[0], atol=2e-3)
    assert last_m[0, 1] - base_m[0, 1] > 0.2 and take.clip.duration_s < 3.5
    assert skid_m(shot, take) < 0.1


def test_intensity_changes_how_much_it_shows_and_can_be_keyed():
    shot, hands = hit("jab", 1.0), standing().ragdoll.pair("hand")
    takes = [simulate(replace(shot, intensity=each)) for each in (0.0, 1.0, 2.0)]
    thrown_m = [length(t.clip.positions_m - shot.clip.positions_m)[:, hands].max() for t in takes]
    assert np.diff(thrown_m).min() > 0.05 and {take.fell_at_s for take in takes} == {None}
    keyed = simulate(replace(shot, keys=Keys(intensity=np.full(31, 2.0))))
    assert np.array_equal(keyed.clip.rotations, takes[2].clip.rotations)


@pytest.mark.parametrize("kind", ["jab", "tackle"])
def test_seeds_are_other_performances_with_the_same_outcome(kind):
    shot = hit(kind, 1.0)
    ends = shot.ragdoll.pair("hand") + shot.ragdoll.pair("foot")
    takes = [simulate(replace(shot, seed=seed)) for seed in range(5)]
    for one, other in combinations(takes, 2):
        assert length(one.clip.positions_m - other.clip.positions_m)[:, ends].max() > 0.1
    assert {take.fell_at_s is None for take in takes} == {kind == "jab"}
    again = simulate(replace(shot, seed=4), jobs=2)
    assert np.array_equal(again.clip.rotations, takes[4].clip.rotations)


def test_directions_are_saved(tmp_path):
    blow = Hit(0.1, "jab", BACKWARD, outcome=Outcome("fall", "knees", 0.9), is_relative=True)
    shot = standing(1.0, hits=(blow,), mark=Mark((1.0, 2.0, 0.0), 0.5, 0.8), intensity=0.5)
    storage.save(shot, tmp_path / "shot.npz")
    loaded = storage.load(Shot, tmp_path / "shot.npz")
    assert (loaded.hits, loaded.mark, loaded.intensity) == (shot.hits, shot.mark, 0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Outcome("win"), "stay-up"),
        (lambda: Outcome("fall", "sideways"), "knees"),
        (lambda: Mark((np.nan, 0, 0)), "finite"),
        (lambda: standing(1.0, intensity=3), "0 to 2"),
    ],
)
def test_impossible_directions_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
