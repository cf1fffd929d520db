"""Skeletons that are no humanoid's, built here from a few numbers."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core import rotations as rot
from poise.physics_core.creatures import find_any_roles
from poise.physics_core.directing import Keys, regions_of
from poise.physics_core.dynamics import Model
from poise.physics_core.errors import InputError
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.scale import infer_metres_per_unit
from poise.physics_core.shot import Push, Shot
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip, Skeleton, is_humanoid
from sets import com_m, on, strip
from shots import speeds_m_s


def animal(pairs=2, splay_m=0.0, height_m=0.5):
    """Rows of (name, parent, place): a spine along -Y with a pair of legs on each of its bones."""
    rows = [("root", None, (0, 0, 0))]
    for pair in range(pairs):
        y, spine = -0.6 * pair / (pairs - 1), f"spine{pair}"
        rows.append((spine, rows[0][0] if pair == 0 else f"spine{pair - 1}", (0, y, height_m)))
        for side in (-1, 1):
            knee = (side * (0.1 + splay_m), y + 0.08, height_m / 2 + 0.7 * splay_m)
            places = [(side * 0.1, y, height_m), knee, (side * (0.1 + 2 * splay_m), y, 0.06)]
            names = [spine, *(f"leg{pair}{side}{joint}" for joint in range(3))]
            rows += zip(names[1:], names, places, strict=False)
    rows += [
        ("neck", spine, (0, -0.7, height_m + 0.05)),
        ("skull", "neck", (0, -0.8, height_m + 0.15)),
    ]
    return [*rows, ("tail0", "spine0", (0, 0.1, height_m)), ("tail1", "tail0", (0, 0.3, height_m))]


SNAKE = [(f"b{i}", f"b{i - 1}" if i else None, (0, -0.05 * i, 0.05)) for i in range(40)]


def creature(rows, seconds=2.0, waving=("neck",), **options):
    """Still, but for the `waving` bones. Every bone's axes and tail are random."""
    names, times_s = tuple(row[0] for row in rows), np.arange(round(seconds * 30) + 1) / 30
    parents = tuple(names.index(row[1]) if row[1] else -1 for row in rows)
    places, random = np.array([row[2] for row in rows], float), np.random.default_rng(0)
    turns = np.tile(np.eye(3), (len(times_s), len(rows), 1, 1))
    positions = np.tile(places, (len(times_s), 1, 1))
    for bone, parent in enumerate(parents[1:], 1):
        wave = 0.3 * (names[bone] in waving) * np.sin(np.pi * times_s / 2) ** 2
        turns[:, bone] = turns[:, parent] @ rot.from_vector(np.outer(wave, rot.UP))
        positions[:, bone] = positions[:, parent] + turns[:, parent] @ (
            places[bone] - places[parent]
        )
    skeleton = Skeleton(names, parents, random.normal(0, 0.05, places.shape))
    clip = Clip(30.0, turns @ rot.from_vector(random.normal(size=places.shape)), positions)
    roles = find_any_roles(skeleton, clip)
    assert not is_humanoid(roles)
    ragdoll, bone_map = fit_ragdoll(skeleton, clip, roles, mass_kg=30)
    return Shot(ragdoll, bone_map.to_bodies(clip), **{"assist": 0.0, **options})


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
