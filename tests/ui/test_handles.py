"""Directing without a form: strengths in words, timeline markers, Auto Update and advice."""

import bpy
import numpy as np
import pytest

from poise.blender_addon import advice, directing
from poise.blender_addon.figure import figure_of, picked
from poise.blender_addon.live import head_start
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.settings import PUSH_SPEEDS_M_S
from poise.blender_addon.takes import library
from poise.blender_addon.takes.hit_markers import follow_hits
from poise.blender_addon.ui.operators.following import FOLLOWER
from poise.blender_addon.ui.panels.result import sentence
from poise.physics_core.diagnosis.findings import Remedy
from scenes import keys, played


def report_of(armature):
    return library.report_of(armature.poise.result.take_action)


def test_a_ray_picks_the_nearest_part_and_every_part_can_be_hit(walker):
    figure = figure_of(walker, 1)
    head = figure.place("head").centre
    assert picked([figure], np.add(head, (0, 0, 2)), np.array([0, 0, -1.0]))[1].body == "head"
    assert picked([figure], np.add(head, (1, 0, 2)), np.array([0, 0, -1.0])) is None
    for body in figure.ragdoll.names:
        assert directing.add_hit_at(walker, figure.place(body), (1, 0, 0)).body == body


def test_a_strength_reads_back_as_its_word_and_as_newtons_and_sizes_the_arrow(walker):
    hit, lengths, forces_n = directing.add_hit(walker, "shove", 10), [], []
    for word in PUSH_SPEEDS_M_S:
        hit.how_hard = word
        assert hit.how_hard == word
        lengths.append(hit.arrow.scale.z)
        forces_n.append(hit.force_n)
    assert np.all(np.diff([lengths, forces_n]) > 0)
    hit.force_n = forces_n[0]
    assert hit.how_hard == "nudge"


def test_a_hit_and_its_marker_follow_each_other_and_the_users_markers_stay(walker):
    scene, markers = bpy.context.scene, bpy.context.scene.timeline_markers
    markers.new("Mine", frame=3)
    hit = directing.add_hit(walker, "jab", 10)
    follow_hits(scene)
    markers[hit.arrow.name].frame = 14
    follow_hits(scene)
    assert hit.frame == 14
    hit.frame = 20
    follow_hits(scene)
    assert markers[hit.arrow.name].frame == 20
    directing.remove(walker, "hits")
    follow_hits(scene)
    assert markers.keys() == ["Mine"]


def test_auto_update_resumes_from_the_hit_and_replaces_only_its_own_takes(walker):
    def update(strength):
        hit.strength = strength
        for _ in range(3):
            FOLLOWER.look()
        return walker.poise.result.take_action

    hit = directing.add_hit(walker, "jab", 30)
    bpy.ops.poise.simulate()
    by_hand, walker.poise.auto_update = walker.poise.result.take_action, True
    first = keys(walker, update(0.5))
    latest = update(0.8)
    assert keys(walker, latest) != first
    assert report_of(walker).resumed_at > 20
    assert set(library.takes_of(walker)) == {by_hand, latest}
    assert update(0.8) == latest

    head_start.forget()
    bpy.ops.poise.simulate()
    assert keys(walker, walker.poise.result.take_action) == keys(walker, latest)


def test_the_result_is_a_sentence_and_its_advice_mends_the_fall(walker):
    animate(walker, "walk", 2)
    directing.add_hit(walker, "shove", 12, direction=(1, 0, 0)).strength = 3.0
    bpy.ops.poise.simulate()
    report = report_of(walker)
    assert sentence(report).startswith(f"It falls on frame {report.fell_at}, with")
    labels = list(map(advice.label_of, report.diagnosis[0].remedies))
    bpy.ops.poise.take_advice(diagnosis=0, remedy=labels.index("Stay Up"))
    bpy.ops.poise.simulate()
    assert report_of(walker).fell_at is None


@pytest.mark.parametrize(
    ("remedy", "setting", "value"),
    [
        (Remedy("damping", (1.2,)), "damping_ratio", 1.2),
        (Remedy("stiffness", (2.0,)), "stiffness", 2.0),
        (Remedy("assist", (0.8,)), "assist", 0.8),
        (Remedy("final"), "effort", "final"),
        (Remedy("weaken_hit"), "hits[0].strength", 0.7),
        (Remedy("later"), "hits[0].frame", 16),
        (Remedy("watch_step"), "walk.watch_step", True),
        (Remedy("slower"), "walk.use_speed", True),
        (Remedy("earths_gravity"), "use_scene_gravity", False),
    ],
)
def test_advice_sets_what_its_button_says(walker, remedy, setting, value):
    directing.add_hit(walker, "shove", 10)
    advice.apply(walker, remedy, 10)
    assert walker.poise.path_resolve(setting) == pytest.approx(value)


def test_advice_widens_a_joint_and_puts_a_platform_under_the_feet(walker):
    walker.location.z, walker.poise.use_floor, walker.poise.floor_z = 0.6, True, 0.0
    bpy.ops.poise.simulate()
    assert played(walker, ["Hips"], (35, 35))[0, 0, 2, 3] < 1.1
    advice.apply(walker, Remedy("platform"), 1)
    advice.apply(walker, Remedy("limits", (-1.0, 1.0) * 3, "head"), 1)
    bpy.ops.poise.simulate()
    assert played(walker, ["Hips"], (35, 35))[0, 0, 2, 3] > 1.3
    ragdoll = prepare_saved(walker).shot.ragdoll
    head = ragdoll.bodies[ragdoll.index("head")]
    assert np.subtract(head.upper_rad, head.lower_rad) == pytest.approx(2)
