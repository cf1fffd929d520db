"""Kinds of hit, and the behaviours that answer them."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from animals import animal, creature
from benchmarks import hits as trials
from poise.physics_core import storage
from poise.physics_core.control.common.blows import blow_of, classified, facing_of, loads_of
from poise.physics_core.directing import BEHAVIOURS, HIT_KINDS, Hit, Keys, Span
from poise.physics_core.dynamics.rigid_body import Model, State
from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import Push, Shot
from poise.physics_core.simulation import Simulator, simulate
from poise.physics_core.staging.cropping import cropped
from poise.physics_core.storage.presets import hit_kinds
from sets import ball, on, path
from shots import standing, track

AT_S, BACKWARD = 0.1, (0.0, 1.0, 0.0)


def hit(kind, seconds, way=BACKWARD, body=None, **options):
    return standing(seconds, hits=(Hit(AT_S, kind, way, body),), settle=False, **options)


def without(*behaviours):
    return Keys(behaviours=np.array([[float(name not in behaviours) for name in BEHAVIOURS]]))


@pytest.fixture(scope="module")
def figure():
    shot = standing(0.2)
    model, rotations = Model(shot.ragdoll), shot.clip.rotations[0]
    return model, State(rotations, np.zeros((model.count, 3)), np.array([0, 0, 1.0]), np.zeros(3))


@pytest.mark.parametrize(
    ("kind", "seconds", "assist"),
    [("jab", 1.5, 0), ("jab", 1.5, 1), ("gut", 1.5, 0), ("tackle", 1.3, 1), ("sweep", 0.5, 0)],
)
def test_a_hit_from_the_front_reads(kind, seconds, assist):
    (struck,) = trials.dealt(standing(seconds, assist=assist, settle=False), [kind], AT_S)
    assert trials.misses(struck) == {}
    assert struck.take.hits_s == (AT_S,)


def test_a_walker_that_is_shot_slows_and_steps_on_and_then_collapses():
    shot = standing(3.0, controller="simbicon", settle=False)
    take = simulate(replace(shot, hits=(Hit(0.6, "shot", (0, -1, 0)),)))
    assert 1.6 < take.fell_at_s < 2.9
    assert sum(landed_s > 0.6 for landed_s in take.recovery_steps_s) >= 2


def test_the_head_turns_to_a_blow_from_the_side_unless_its_weight_is_keyed_off():
    def turned_rad(keys):
        shot = hit("jab", 0.7, way=(-1, 0, 0), keys=keys)
        head = simulate(shot).clip.rotations[-1, shot.ragdoll.index("head")]
        return np.angle(facing_of(head) / -1j)

    assert turned_rad(Keys()) > 0.6
    assert abs(turned_rad(without("look"))) < 0.25


def test_a_wounded_arm_is_held_by_the_other_hand():
    shot = hit("gut", 0.8, body="upper_arm.L")
    take = simulate(shot)
    wound_m = (track(shot, take, "upper_arm.L") + track(shot, take, "forearm.L")) / 2
    apart_m = rot.length(track(shot, take, "hand.R") - wound_m)
    assert apart_m[-1] < 0.22 < 0.4 < apart_m[0]


def test_a_ball_in_the_belly_doubles_it_over_as_a_gut_hit_does():
    def head_drop_m(keys):
        shot = standing(0.7, keys=keys, settle=False)
        belly_m = shot.clip.positions_m[0, shot.ragdoll.index("spine")] + (0, -0.7, 0.05)
        throw = path(belly_m + np.minimum(shot.clip.times_s, AT_S)[:, None] * (0, 4, 0))
        shot = on(shot, props=(ball(throw, mass_kg=5, release_s=AT_S),))
        return np.ptp(track(shot, simulate(shot), "head")[:, 2])

    assert head_drop_m(Keys()) > 0.15
    assert head_drop_m(without("flinch", "clutch")) < 0.06


@pytest.mark.parametrize(
    ("body", "impulse_ns", "kind"),
    [
        *[("head", 1, None), ("head", 5, "jab"), ("spine", 20, "gut"), ("chest", 60, "shove")],
        *[("upper_arm.R", 30, "barge"), ("shin.L", 80, "sweep"), ("pelvis", 180, "tackle")],
        ("hand.R", 30, None),
    ],
)
def test_where_and_how_hard_a_collision_is_decide_its_kind(figure, body, impulse_ns, kind):
    felt = classified(Push(0, body, (0, 10 * impulse_ns, 0), 0.1), *figure)
    assert getattr(felt, "kind", None) == kind


@pytest.mark.parametrize("kind", HIT_KINDS)
def test_the_impulse_goes_with_mass_and_strength_and_all_of_it_is_applied(figure, kind):
    model, state = figure
    blow = blow_of(Hit(0, kind, (0, 7, 0), strength=2), model, state)
    expected_ns = 2 * model.mass_kg * hit_kinds()[kind]["kick_m_s"]
    assert math.hypot(*blow.force_n) * blow.duration_s == pytest.approx(expected_ns, rel=0.1)
    assert sum(share for _, share, _ in loads_of(blow, model, state)) == pytest.approx(1)


def test_a_barge_lands_on_the_nearer_shoulder(figure):
    struck = [blow_of(Hit(0, "barge", (x, 0, 0)), *figure).body for x in (-1, 1)]
    assert struck == ["upper_arm.L", "upper_arm.R"]


def test_a_creature_takes_a_jab_standing_and_a_sweep_fells_it():
    dog = creature(animal(), 0.5, waving=("neck", "skull"), settle=False)
    jab, sweep = trials.dealt(dog, ["jab", "sweep"], AT_S, 90)
    assert jab.take.fell_at_s is None and trials.head_snap_cm(jab) > 2
    assert sweep.take.fell_at_s is not None


def test_a_changed_hit_resumes_where_it_lands_and_gives_the_take_of_a_full_run():
    first = hit("jab", 0.5)
    second = replace(first, hits=(*first.hits, Hit(0.3, "barge", BACKWARD)))
    with closing(Simulator()) as simulator:
        before, after = simulator.simulate(first), simulator.simulate(second)
        assert simulator.resumed_at_s == pytest.approx(0.3)
    assert after.hits_s == (AT_S, 0.3)
    assert np.array_equal(after.clip.rotations, simulate(second).clip.rotations)
    assert np.array_equal(after.clip.rotations[:10], before.clip.rotations[:10])


def test_hits_and_their_weights_are_saved_and_cropped(tmp_path):
    weights = np.linspace(0, 2, 31)[:, None] * np.ones(len(BEHAVIOURS))
    hits = (Hit(0.5, "gut", BACKWARD, "chest", 0.5),)
    shot = standing(1.0, hits=hits, keys=Keys(behaviours=weights), span=Span(0.2, 0.8))
    storage.save(shot, tmp_path / "shot.npz")
    part = cropped(storage.load(Shot, tmp_path / "shot.npz"))
    assert part.hits == (replace(hits[0], start_s=0.5 - 0.2),)
    assert np.array_equal(part.keys.behaviours, weights[6:25])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((0.1, "jabb", BACKWARD), "jab"),
        ((0.1, "jab", (0, 0, 0)), "no direction"),
        ((0.1, "jab", BACKWARD, "nose"), "body to hit"),
        ((0.1, "jab", BACKWARD, None, math.nan), "strength"),
        ((5.0, "jab", BACKWARD), "A hit starts at 5 s"),
    ],
)
def test_an_impossible_hit_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        standing(0.2, hits=(Hit(*fields),))
