"""Each fault is provoked in a real simulation, and then cured by the remedy that is named."""

import re
from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.diagnosis.symptoms import diagnose
from poise.physics_core.directing import REGIONS, Keys
from poise.physics_core.fitting.humanoid import with_room_for
from poise.physics_core.maths.rotations import from_vector
from poise.physics_core.scenery import Field, Motion
from poise.physics_core.shot import MuscleStyle, Push
from poise.physics_core.simulation import simulate
from sets import on, slab
from shots import captured, shove, standing


def findings(shot):
    return {found.kind: found for found in diagnose(shot, simulate(shot))}


def advised(finding, setting):
    return float(re.search(rf"raise {setting} to ([\d.]+\d|\d)", finding.sentence())[1])


def test_buzzing_is_cured_by_the_damping_that_is_named():
    shot = standing(
        2.5, muscles=MuscleStyle(400, 0.03), pushes=(Push(0.2, "chest", (150, 0, 0), 0.2),)
    )
    (found,) = findings(shot).values()
    assert (found.kind, "too little damping" in found.sentence()) == ("buzzing", True)
    assert 0.2 < found.time_s < 1.2
    assert findings(replace(shot, muscles=MuscleStyle(400, advised(found, "Damping")))) == {}


def test_low_damping_that_nothing_excites_is_no_fault():
    assert findings(standing(1.5, muscles=MuscleStyle(400, 0.03))) == {}


def test_sagging_is_cured_by_the_stiffness_that_is_named():
    shot = captured(cycles=2, assist=1, muscles=MuscleStyle(1, 1))
    found = findings(shot)["sagging"]
    assert "too little stiffness" in found.sentence()
    assert findings(replace(shot, muscles=MuscleStyle(advised(found, "Stiffness"), 1))) == {}


def test_toppling_is_cured_by_the_controller_that_is_named():
    shot = captured(cycles=3, assist=1, controller="pd")
    take = simulate(shot)
    (found,) = (found for found in diagnose(shot, take) if found.kind == "toppling")
    assert found.time_s < found.also_s[0] == take.fell_at_s
    assert "outside the support" in found.sentence()
    assert "Tracker" in found.sentence()
    assert findings(replace(shot, controller="tracker")) == {}


@pytest.mark.parametrize(("degrees", "way"), [(0, "to the left"), (90, "backward")])
def test_a_topple_has_its_direction_and_a_hit_takes_the_blame(degrees, way):
    shot = standing(2.2, controller="pd", pushes=shove(70, degrees, 0.1))  # It faces -Y.
    take = simulate(shot)
    (found,) = diagnose(shot, take)
    assert (found.kind, found.time_s) == ("hit", 0.1)
    assert "70 N·s to the chest" in found.sentence()
    unexplained = diagnose(replace(shot, pushes=()), replace(take, hits_s=()))
    assert f"topples {way}" in unexplained[-1].sentence()


def test_what_the_director_keyed_is_not_blamed_on_the_muscles():
    shot = captured(cycles=2, controller="pd", muscles=MuscleStyle(5, 1))
    take = simulate(shot)
    assert take.fell_at_s is not None
    assert diagnose(shot, take) != ()
    fainting = replace(shot, keys=Keys(np.full((1, len(REGIONS)), 0.1)))
    assert diagnose(fainting, take) == ()


def test_a_limb_that_is_keyed_limp_is_not_blamed_on_the_muscles():
    strength = np.ones((1, len(REGIONS)))
    strength[0, REGIONS.index("head")] = 0
    shot = captured(cycles=2, assist=1, keys=Keys(strength))
    take = simulate(shot)
    assert diagnose(shot, take) == ()
    assert "head sags" in diagnose(replace(shot, keys=Keys()), take)[0].sentence()


def test_a_fall_on_ice_is_cured_by_the_friction_that_is_named():
    shot = captured("run", 2, assist=0.0)
    found = findings(on(shot, slab(friction=0.02)))
    assert list(found) == ["scene"]
    assert 'raise the Friction of "strip" to 1' in found["scene"].sentence()
    assert findings(on(shot, slab(friction=1.0))) == {}


def test_a_fall_in_a_wind_names_the_field():
    sideways = Motion(from_vector(np.array([[0, np.pi / 2, 0]])), np.zeros((1, 3)))

    def blown(strength_n):
        wind = Field("Gale {0}", "wind", sideways, np.array([strength_n]))
        return findings(on(standing(1.5, assist=1.0), fields=(wind,)))

    (found,) = blown(600.0).values()
    assert '"Gale {0}"' in found.sentence() and "Assist" not in found.sentence()
    assert blown(30.0) == {}


def test_a_joint_that_stops_at_its_limit_is_cured_by_the_limit_that_is_named():
    shot = standing(1.2)
    hand, rotations = shot.ragdoll.index("hand.L"), shot.clip.rotations.copy()
    bends_rad = 2.0 * np.minimum(shot.clip.times_s * 4, 1)[:, None] * (1, 0, 0)
    rotations[:, hand] = rotations[:, hand] @ from_vector(bends_rad)
    shot = replace(shot, clip=replace(shot.clip, rotations=rotations))
    (found,) = findings(shot).values()
    assert (found.kind, "left hand stops at its limit" in found.sentence()) == ("limit", True)
    assert findings(replace(shot, ragdoll=with_room_for(shot.ragdoll, shot.clip))) == {}
