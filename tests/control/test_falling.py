"""Falls, the behaviours of a body that is off its feet, and retakes of a stagger."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.control.footsteps.manners import MANNERS, Manner
from poise.physics_core.directing import BEHAVIOURS, Hit, Keys
from poise.physics_core.maths import rotations as rot
from poise.physics_core.outcomes import retakes
from poise.physics_core.simulation import Simulator, simulate
from sets import moved, on, slab, still
from shots import shove, track


def weighted(**weights):
    return Keys(behaviours=np.array([[weights.get(name, 1.0) for name in BEHAVIOURS]]))


def travel_m(shot, take, limb, carrier, samples=slice(None)):
    """How far a limb's joint goes, as the body that carries it sees it."""
    turns = take.clip.rotations[samples, shot.ragdoll.index(carrier)]
    apart_m = (track(shot, take, limb) - track(shot, take, carrier))[samples]
    return rot.length(np.diff(rot.rotate(rot.inverse(turns), apart_m), axis=0)).sum()


def test_the_arms_windmill_in_a_long_fall_unless_that_is_keyed_off():
    shot = on(moved(still(1.3), 14 * rot.UP), slab())
    circling_m, quiet_m = (
        travel_m(shot, simulate(replace(shot, keys=keys)), "hand.L", "chest", slice(15, None))
        for keys in (Keys(), weighted(windmill=0.0))
    )
    assert circling_m > 1.2 > 2 * quiet_m


def test_a_blasted_body_writhes_unless_that_is_keyed_off():
    shot = still(3.6, hits=(Hit(0.1, "blast", (0, 1, 0), strength=0.6),))
    writhing_m, lying_m = (
        travel_m(shot, simulate(replace(shot, keys=keys)), "shin.L", "pelvis", slice(75, None))
        for keys in (Keys(), weighted(writhe=0.0))
    )
    assert writhing_m > 0.15 > 3 * lying_m


@pytest.mark.parametrize("degrees", [0, 90, 270])
def test_a_knock_down_lands_no_harder_than_a_stunt_does(degrees):
    shot = still(1.8, pushes=shove(250, degrees, 0.1))
    take = simulate(shot)
    hips_m, head_m = (track(shot, take, body)[:, 2] for body in ("pelvis", "head"))
    hands_m = np.minimum(*(track(shot, take, f"hand.{side}")[:, 2] for side in "LR"))
    assert take.fell_at_s is not None
    assert -30 * np.diff(hips_m).min() < 3.5
    assert 0 < (hands_m < 0.13).argmax() <= (hips_m < 0.25).argmax() + 3
    assert (hips_m - head_m).max() < 0.25  # No heels over head.


def test_a_harder_push_goes_from_a_sway_to_steps_to_a_fall():
    simulator, shot = Simulator(), still(2.0)
    takes = [simulator.simulate(replace(shot, pushes=shove(ns, 180, 0.1))) for ns in (10, 70, 240)]
    assert [bool(take.recovery_steps_s) for take in takes[:2]] == [False, True]
    assert [take.fell_at_s is None for take in takes] == [True, True, False]


def test_a_stagger_that_goes_badly_is_taken_again_in_another_manner(monkeypatch):
    shot = still(2.2, pushes=shove(90, 90, 0.1))
    usual = simulate(shot)
    squatting = Manner(crouch_m=0.4)
    monkeypatch.setattr(retakes, "MANNERS", (squatting, *MANNERS[:2]))
    assert np.array_equal(simulate(shot).clip.positions_m, usual.clip.positions_m)
    monkeypatch.setattr(retakes, "MANNERS", (squatting,) * 3)
    lowest_m = track(shot, simulate(shot), "pelvis")[:, 2].min()
    assert lowest_m < track(shot, usual, "pelvis")[:, 2].min() - 0.1
