"""What a character starts inside, and what it runs into."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.control.common.base import Command
from poise.physics_core.maths import rotations as rot
from poise.physics_core.rollout.loop import first_moment, roll_out
from poise.physics_core.rollout.substepping import RunningStage
from poise.physics_core.scenery import Motion, Prop
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from poise.physics_core.staging.stage import Stage
from sets import ball, block, com_m, corners, grid, moved, on, path, still, velocity_m_s
from shots import captured, speeds_m_s


def test_a_crate_round_the_legs_slides_out_and_is_named():
    crate = Prop("Crate", corners(0.25), Motion.still((0.25, -0.15, 0.25)), mass_kg=10)
    far = ball(Motion.still((3, 0, 0.1)))
    take = simulate(on(still(1), props=(crate, far)))
    path_m = take.props[0].positions_m
    assert rot.length(velocity_m_s(path_m, 30)).max() < 0.4 and speeds_m_s(take).max() < 1
    assert path_m[-1, 0] > 0.32
    (notice,) = take.notices
    assert 'inside "Crate"' in notice


def test_a_ball_leaves_the_chest_gently_and_is_then_solid():
    shot = still(1.3, controller="pd", gravity_m_s2=(0, 0, 0))
    prop = ball(Motion.still((0, -0.1, 1.25)), mass_kg=2)
    shot = replace(
        on(shot, props=(prop,), floor=False), pushes=(Push(0.7, "chest", (0, -700, 0), 0.1),)
    )
    speeds = -velocity_m_s(simulate(shot).props[0].positions_m, 30)[:, 1]
    assert 0.1 < speeds[:20].max() < 0.3
    assert speeds[-1] > 0.7


def test_a_character_leaves_a_wall_gently_and_the_wall_is_named():
    floor, wall = block((0, 0, -2), 2, "Floor"), block((0, 0.53, 1), (1, 0.5, 1), "Wall")
    shot = on(still(0.8), floor, wall)
    take = simulate(shot)
    path_m = com_m(shot, take.clip)
    assert rot.length(velocity_m_s(path_m, 30)).max() < 0.5
    assert path_m[-1, 1] < path_m[0, 1] - 0.04
    (notice,) = take.notices
    assert 'inside "Wall"' in notice


def test_two_characters_in_one_place_part_and_stay_up():
    shot = still(1.2, name="Ann")
    take = simulate(replace(shot, others=(replace(moved(shot, (0.02, 0.1, 0)), name="Bob"),)))
    (other,) = take.others
    trunk = [shot.ragdoll.index(name) for name in ("pelvis", "chest")]
    assert max(speeds_m_s(each)[:, trunk].max() for each in (take, other)) < 1.5
    assert take.fell_at_s is other.fell_at_s is None
    assert rot.length(take.clip.positions_m[-1, 0] - other.clip.positions_m[-1, 0]) > 0.2
    assert '"Bob"' in take.notices[0] and '"Ann"' in other.notices[0]


def test_a_prop_that_is_released_inside_the_floor_is_not_thrown():
    sinking = path(np.linspace((2, 0, 0.3), (2, 0, 0.15), 4))
    crate = Prop("Crate", corners(0.25), sinking, release_s=0.3)
    heights_m = simulate(on(still(1.5), props=(crate,))).props[0].positions_m[10:, 2]
    assert np.diff(heights_m).max() * 30 < 0.3
    assert heights_m[-1] == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("controller", ["tracker", "passive"])
def test_a_wall_is_felt_with_all_the_momentum_that_it_takes(controller):
    shot = still(0.6, controller=controller, gravity_m_s2=(0, 0, 0))
    shot = on(shot, block((0, 0.75, 1), (1, 0.5, 2)), floor=False)
    stage, push = Stage.of(shot), Push(0.0, "pelvis", (0, 1400, 0), 0.1)
    moments = roll_out(stage, first_moment(stage), 40, ((push,),))
    touches = [touch for moment in moments for touch in moment.actors[0].touches]
    taken_ns = 140 - 70 * moments[-1].actors[0].state.com_m_s[1]
    assert taken_ns > 100
    assert -sum(each.impulse_ns * each.normal[1] for each in touches) == pytest.approx(
        taken_ns, 0.05
    )


def test_a_knocked_body_slides_on_a_subdivided_floor_as_on_the_endless_one():
    shot = captured(
        "walk", 1, controller="passive", pushes=(Push(0.0, "pelvis", (2100, 0, 0), 0.1),)
    )
    plain, meshed = (com_m(shot, simulate(each).clip) for each in (shot, on(shot, grid(40))))
    assert meshed[-1] == pytest.approx(plain[-1], abs=0.12)


@pytest.mark.parametrize("colliders", [(), (grid(6),)], ids=["floor", "mesh"])
def test_a_belt_carries_only_its_own_character(colliders):
    shot = still(0.5, controller="pd")
    stage = Stage.of(on(replace(shot, others=(moved(shot, (2, 0, 0)),)), *colliders))
    setting, moment = stage.setting, first_moment(stage)
    setting.has_belts = True
    setting.fixtures = [each._replace(is_belt=True) for each in setting.fixtures]
    belts_m_s = np.array([(0, 0.1, 0), (0, 0, 0)])
    with closing(RunningStage(stage, moment, 0.0, ((), ()))) as live:
        live.run_belts(belts_m_s)
        for step in range(24):
            commands = [Command(np.zeros((15, 3)))] * 2
            live.advance(step, 1, commands, [False, False])
        for who, puppet in enumerate(live.puppets):
            foot_m, foot_m_s = puppet.centres[puppet.model.feet[0]]
            assert foot_m_s[1] == pytest.approx(belts_m_s[who, 1], abs=0.03)
            under = live.senses(who, 0.1).ground(foot_m[None], 1.0)
            assert under.velocities_m_s[0] == pytest.approx(belts_m_s[who])
