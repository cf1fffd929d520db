"""Overlays and tuning help, against the rig that Blender plays and against PyBullet."""

import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest

from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.takes.overlay_data import record, recording_of
from poise.blender_addon.ui.overlays import drawing as overlays
from poise.blender_addon.ui.overlays import geometry
from poise.blender_addon.ui.panels import response_plot
from poise.blender_addon.ui.panels.review import selected_body
from poise.physics_core.diagnosis.step_response import STEP_RAD, step_response
from poise.physics_core.dynamics.muscles import Gains
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import PHYSICS_HZ, AssistUse, MuscleStyle, Take, Trace
from shots import hinge_angles, standing


@pytest.fixture(scope="module")
def recording():
    """On a square metre of step for one sample, with a hand on a wall; then in the air."""
    shot = standing(1 / 30)
    square = [(0, 0, 0.2), (1, 0, 0.2), (0.5, 0.5, 0.2), (1, 1, 0.2), (0, 1, 0.2)]
    trace = Trace(
        com_m=np.array([(0.3, 0.4, 1.1), (0.5, 0.4, 1.5)]),
        assist_n=np.array([(0, 0.25 * 70 * 9.81, 0), (0, 0, 0)]),
        contacts_m=np.array([*square, (3, 3, 1.5)]),
        contact_samples=np.zeros(6, int),
        supporting=np.arange(6) < 5,
    )
    take = Take(shot.clip, AssistUse(0, 0, 0, 0), 0, None, (), 0, np.ones((2, 2)), (0, 0, 0), 0)
    return record(shot, replace(take, trace=trace), shot.ragdoll.names, 1, 1.0)


def test_a_ghost_is_closed_outward_and_has_the_volume_of_its_capsules(recording):
    a, b, c = geometry.ghost(recording, 0)[0].points_m.swapaxes(0, 1)
    capsules = recording.shapes_m
    radii, lengths = capsules[:, 6], rot.length(capsules[:, 3:6] - capsules[:, :3])
    volume = np.pi * radii**2 @ (lengths + 4 / 3 * radii)
    assert rot.dot(a, rot.cross(b, c)).sum() / 6 == pytest.approx(volume, rel=0.06)


def test_the_support_is_the_hull_of_the_contacts_that_carry(recording):
    fill, outline = geometry.support(recording, 0)
    a, b, c = fill.points_m.swapaxes(0, 1)
    assert rot.cross(b - a, c - a).sum(axis=0) / 2 == pytest.approx((0, 0, 1))
    assert outline.points_m[..., 2] == pytest.approx(np.full((4, 2), 0.2))
    assert geometry.contacts(recording, 0)[0].points_m.max() == pytest.approx(3, abs=0.02)
    assert geometry.support(recording, 1) == []
    assert len(geometry.contacts(recording, 1)[0].points_m) == 0


def test_the_centre_of_mass_drops_to_the_ground_that_last_carried_it(recording):
    drop = geometry.centre(recording, 1)[0].points_m[0]
    assert drop == pytest.approx(np.array([(0.5, 0.4, 1.5), (0.5, 0.4, 0.2)]))


def test_the_assist_arrow_is_two_metres_for_each_body_weight(recording):
    points = np.concatenate([d.points_m.reshape(-1, 3) for d in geometry.assist(recording, 0)])
    arrow = points[points[:, 1].argmax()] - recording.take.positions_m[0, 0]
    assert arrow == pytest.approx((0, 0.5 * recording.size, 0), abs=1e-6)
    assert geometry.assist(recording, 1) == []


def test_overlays_survive_saving_and_sit_on_the_rig(walker, tmp_path):
    walker.scale = (10, 10, 10)
    bpy.ops.poise.simulate()
    view = bpy.context.scene.poise_view
    assert list(overlays.drawings(bpy.context)) == []
    for name in geometry.BUILDERS:
        setattr(view, name, True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "seen.blend"))
    (rig,) = load_file(tmp_path / "seen.blend")
    take = rig.animation_data.action
    saved = recording_of(take)
    assert len(take["_poise_recording"]) < 800 * len(saved.take.positions_m)

    bpy.context.scene.frame_set(20)
    drawn = {
        d.colour: d.points_m.reshape(-1, 3) / unit for d, unit in overlays.drawings(bpy.context)
    }
    skin = rig.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
    corners = np.array([skin.matrix_world @ vertex.co for vertex in skin.data.vertices])
    for colour in (geometry.SHAPES, geometry.GHOST):
        assert drawn[colour].min(axis=0) == pytest.approx(corners.min(axis=0), abs=0.9)
        assert drawn[colour].max(axis=0) == pytest.approx(corners.max(axis=0), abs=0.9)
    assert np.abs(drawn[geometry.CONTACTS][:, 2]).max() < 0.3

    rig.data.bones.active = rig.data.bones[saved.bones[saved.bodies.index("shin.L")]]
    assert saved.bodies[selected_body(rig, saved)] == "shin.L"
    bpy.ops.poise.compare_take(take=take.name)
    bpy.ops.poise.show(take=False)
    assert [drawing.colour for drawing, _ in overlays.drawings(bpy.context)] == [geometry.COMPARED]


@pytest.mark.parametrize(
    ("style", "cap_nm"),
    [(MuscleStyle(400, 1), 1e4), (MuscleStyle(120, 0.2), 1e4), (MuscleStyle(400, 0.7), 15)],
)
def test_the_step_response_is_pybullets(style, cap_nm):
    response = step_response(style, "pd", 0.5, cap_nm)
    truth = hinge_angles(0.5, Gains.of(style, 0.5), 1.5, STEP_RAD, cap_nm=cap_nm) / STEP_RAD
    assert response.shares[1 : len(truth) + 1] == pytest.approx(truth, abs=0.015)
    assert response.overshoot == pytest.approx(max(truth.max() - 1, 0), abs=0.01)
    settled_s = (np.flatnonzero(np.abs(truth - 1) > 0.05)[-1] + 2) / PHYSICS_HZ
    assert response.settling_s == pytest.approx(settled_s, abs=0.02)
    assert response.capped == (cap_nm < 100)


def test_a_limp_joint_never_settles():
    response = step_response(MuscleStyle(0, 1))
    assert (response.settling_s, response.overshoot) == (None, 0)
    assert np.isfinite(response_plot.plot(response)).all()


def test_the_plot_peaks_when_a_spring_does():
    response = step_response(MuscleStyle(100, 0.3))
    pixels = response_plot.plot(response)
    ink = pixels[..., 0] - pixels[..., 2] > 0.5
    assert ink.any(axis=0).all()
    peak = np.flatnonzero(ink[np.flatnonzero(ink.any(axis=1))[-1]]).mean()
    peak_s = peak / response_plot.PIXELS * response_plot.span_s(response)
    assert peak_s == pytest.approx(np.pi / (10 * (1 - 0.3**2) ** 0.5), abs=0.02)


def test_tuning_help_needs_no_engine():
    modules = "poise.physics_core.diagnosis.step_response, poise.physics_core.diagnosis.symptoms"
    script = f"import sys, {modules}; sys.exit('pybullet' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
