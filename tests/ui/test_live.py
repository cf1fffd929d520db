"""Live mode, driven as its timer drives it. `test_window.py` does so with a pointer."""

import os
import signal

import bpy
import numpy as np
import pytest

from playing import Playing, drawn
from poise.blender_addon import directing
from poise.blender_addon.live.pace import Pace
from poise.blender_addon.processes.simulation_client import WorkerError
from poise.blender_addon.samples.mannequin import perform
from poise.blender_addon.samples.motions import idle
from poise.physics_core.errors import InputError
from scene_state import scene_state


@pytest.fixture
def stander(walker):
    perform(walker, idle(3.0))
    return walker


def box(name, location, half):
    bpy.ops.mesh.primitive_cube_add(size=2, location=location)
    made = bpy.context.object
    made.name, made.scale = name, half
    return made


def replayed(live, *watched):
    """The usual gap between what was seen and what Record and then Simulate give [m].

    A frame falls between two ticks, and Live cannot look ahead, so an impact shows a tick late.
    """
    bpy.context.view_layer.objects.active = live.session.record()
    live.session.close()
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    gaps = []
    for frame, seen in live.seen.items():
        bpy.context.scene.frame_set(frame)
        gaps.append(np.abs(np.vstack(list(map(drawn, watched))) - seen).max())
    assert max(gaps) < 0.05
    return np.median(gaps[-10:])


def swing_m(live):
    return np.ptp(list(live.seen.values()), axis=0).max()


def test_a_recorded_pull_and_hit_simulate_as_they_were_seen(stander):
    with Playing(stander) as live:
        live.play(3).pull("hand.L", np.array([0.5, 0, 0.3]))
        live.session.hit(0, live.place("chest"), np.array([0, 1.0, 0]), 0.8)
        live.play(30)
        assert swing_m(live) > 0.4
        assert replayed(live, stander) < 0.003
    (hit,), (pin,) = stander.poise.hits, stander.poise.pins
    assert (hit.body, pin.body, pin.elastic) == ("chest", "hand.L", True)


def test_a_wall_moved_by_hand_shoves_the_character_and_is_recorded_as_keys(stander):
    wall = box("Wall", (0, -0.8, 1), (1, 0.1, 0.5))
    with Playing(stander, wall) as live:
        live.play(2).play(20, lambda share: setattr(wall.location, "y", share - 0.8), True)
        live.play(10)
        assert live.seen[max(live.seen)][0, 1] > 0.3
        live.seen = {frame: seen[:-1] for frame, seen in live.seen.items()}  # It leads by a frame.
        assert replayed(live, stander) < 0.003
    assert drawn(wall)[0, 1] == pytest.approx(0.2, abs=1e-3)


def test_a_prop_is_carried_and_thrown(stander):
    crate = box("Crate", (0, -1.5, 0.15), (0.15,) * 3)
    directing.add_prop(stander, crate, 8.0)
    with Playing(stander, crate) as live:
        live.play(2).play(8, lambda share: setattr(crate.location, "z", 0.15 + 1.2 * share), True)
        live.play(6, lambda share: setattr(crate.location, "y", share - 1.5), True).play(25)
        thrown = live.seen[max(live.seen)][-1]
        assert thrown[1] > -0.5 and thrown[2] < 0.6
        assert replayed(live, stander, crate) < 0.003


def test_leaving_puts_everything_back_and_a_save_meanwhile_holds_no_live_pose(stander, tmp_path):
    wall = box("Wall", (0, -2, 1), (1, 0.1, 1))
    bpy.context.view_layer.objects.active = stander
    before, bases = scene_state(stander), [b.matrix_basis.copy() for b in stander.pose.bones]
    with Playing(stander) as live:
        live.pull("head", np.array([0.4, 0, 0]))
        wall.location.x = 3
        live.play(2)
        assert swing_m(live) > 0.2
        assert [bone.matrix_basis for bone in stander.pose.bones] == bases
    assert (scene_state(stander), wall.location.x) == (before, 0)


def test_a_changed_setting_applies_and_a_walk_starts_again(walker):
    with Playing(walker) as live:
        numbers = [live.play(1).session.frame_number for _ in range(130)]
        assert min(np.diff(numbers)) < -30
        walker.poise.controller = "passive"
        live.seen.clear()
        assert min(seen[:, 2].max() for seen in live.play(50).seen.values()) < 0.6


def test_a_rig_with_no_action_stands(walker):
    walker.animation_data_clear()
    for bone in walker.pose.bones:
        bone.matrix_basis.identity()
    with Playing(walker) as live:
        live.session.hit(0, live.place("chest"), np.array([1.0, 0, 0]), 0.7)
        assert swing_m(live.play(45)) > 0.1
        assert drawn(walker)[:, 2].max() > 1.3
        assert replayed(live, walker) < 0.003


def test_with_nothing_done_there_is_nothing_to_record(stander):
    with Playing(stander) as live, pytest.raises(InputError, match="Nothing has happened"):
        live.session.record()


def test_a_killed_worker_and_a_deleted_rig_each_stop_it_with_a_sentence(stander):
    before = scene_state(stander)
    with Playing(stander) as live, pytest.raises(WorkerError):
        os.kill(live.session.worker.pid, signal.SIGTERM)
        live.play(5)
    assert scene_state(stander) == before
    with Playing(stander) as live, pytest.raises(InputError, match="was deleted"):
        bpy.data.objects.remove(stander)
        live.play(1)


@pytest.mark.parametrize(("cost_s", "speed"), [(0.01, 1.0), (1 / 15, 0.5)])
def test_a_slow_machine_plays_slower_and_knows_by_how_much(cost_s, speed):
    pace, now_s, sample = Pace(30, 0.0), 0.0, 0
    while now_s < 10:
        count = pace.due(sample, now_s)
        now_s, sample = now_s + max(count * cost_s, 0.004), sample + count
    assert sample / 30 / now_s == pytest.approx(speed, abs=0.03)
    assert pace.speed == pytest.approx(speed, abs=0.08)
