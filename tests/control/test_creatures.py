"""Skeletons that are no humanoid's, built here from a few numbers."""

from dataclasses import replace

import numpy as np
import pytest

from animals import animal, creature
from poise.physics_core.capture.scale import infer_metres_per_unit
from poise.physics_core.directing import Keys, regions_of
from poise.physics_core.dynamics.rigid_body import Model
from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from sets import com_m, on, strip
from shots import speeds_m_s

SNAKE = [(f"b{i}", f"b{i - 1}" if i else None, (0, -0.05 * i, 0.05)) for i in range(40)]


def test_a_quadruped_has_a_trunk_a_head_and_four_legs_that_can_be_keyed_apart():
    ragdoll = creature(animal(), 0.1).ragdoll
    regions = dict(zip(ragdoll.names, regions_of(ragdoll), strict=True))
    assert {"pelvis", "chest", "head"} <= set(regions) and "+root" not in regions
    # It faces -Y, so its left is +X.
    paws = [regions[f"+leg{pair}{side}2"] for pair in (0, 1) for side in (1, -1)]
    assert paws == ["leg.L", "leg.R", "arm.L", "arm.R"]
    assert (regions["+tail1"], regions["head"]) == ("spine", "head")
    assert ragdoll.mass_kg == pytest.approx(30)


@pytest.mark.parametrize("rows", [animal(), animal(3, 0.15, 0.3)], ids=["four legs", "six legs"])
def test_it_stands_unassisted_and_steps_to_catch_a_shove(rows):
    shot = creature(rows, 3.5, pushes=(Push(1.0, "pelvis", (0, 180, 0), 0.2),))
    take = simulate(shot)
    moved_m = take.clip.positions_m - shot.clip.positions_m
    assert rot.length(moved_m[:30]).max() < 0.04
    assert take.fell_at_s is None and take.recovery_steps_s
    assert moved_m[-1, 0, 1] > 0.1
    assert rot.length(moved_m[-1] - moved_m[-1, 0]).mean() < 0.05


def test_it_stands_on_a_slope_with_its_back_along_it():
    shot = on(creature(animal(), 1.5), strip([(3, -0.5), (-3, 0.7)]))
    take = simulate(shot)
    back = np.diff(take.clip.positions_m[-1, [0, shot.ragdoll.index("chest")]], axis=0)[0]
    assert take.fell_at_s is None
    assert back[2] / -back[1] == pytest.approx(0.2, abs=0.06)


def test_it_goes_limp_and_comes_to_rest():
    shot = creature(animal(), 2.8, keys=Keys(np.zeros((1, 6))))
    take = simulate(shot)
    assert com_m(shot, take.clip)[-1, 2] < 0.5 * com_m(shot, shot.clip)[-1, 2]
    assert speeds_m_s(take)[-3:].max() < 0.02


def test_with_no_legs_it_cannot_balance_but_its_muscles_follow_the_clip():
    shot = creature(SNAKE, 1.0, waving=[f"b{i}" for i in range(30, 36)], gravity_m_s2=(0, 0, 0))
    assert 8 < len(shot.ragdoll.bodies) < 20
    with pytest.raises(InputError, match="no legs"):
        simulate(shot)
    bends = Model(shot.ragdoll).local_rotations
    wanted = bends(shot.clip.rotations[-1])
    followed, limp = (
        np.abs(bends(simulate(replace(shot, controller=each)).clip.rotations[-1]) - wanted).max()
        for each in ("pd", "passive")
    )
    assert followed < 0.05 < 0.3 < limp


@pytest.mark.parametrize(("leg_units", "metres"), [(0.2, 1), (2.0, 1), (48, 0.01), (0.004, 100)])
def test_a_creature_keeps_its_size_unless_that_is_off_by_a_power_of_ten(leg_units, metres):
    assert infer_metres_per_unit(leg_units, 1.0, humanoid=False) == pytest.approx(metres)


def test_knocked_down_it_gets_up_with_assist_and_says_so_without():
    blow = tuple(Push(0.2, body, (330, 0, 0), 0.2) for body in ("pelvis", "chest"))
    shot = creature(animal(), 0.8, pushes=blow, get_up="auto", settle=True, assist=1.0)
    take = simulate(shot)
    assert take.falls_s and take.get_ups_s and take.assist.peak > 0
    assert take.clip.positions_m[-1, 0, 2] == pytest.approx(0.5, abs=0.05)
    (notice,) = simulate(replace(shot, assist=0.0)).notices
    assert "needs assist" in notice


def test_a_paw_that_its_skeleton_leaves_short_of_the_floor_still_bears():
    rows = [(n, p, (*at[:2], 0.15) if n in ("leg1-12", "leg112") else at) for n, p, at in animal()]
    take = simulate(shot := creature(rows, 1.0))
    assert take.fell_at_s is None
    assert rot.length(take.clip.positions_m - shot.clip.positions_m).max() < 0.04
