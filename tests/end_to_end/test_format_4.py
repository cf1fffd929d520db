"""The three files were written by release 0.1.0, from one directed scene with its take."""

import bpy
import pytest

from directed import assert_same_as_released, shot_of
from places import DATA
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.takes import library
from poise.physics_core import storage
from poise.physics_core.shot import Shot, Take
from scenes import played


@pytest.fixture
def rig(walker):
    return load_file(DATA / "format4.blend")[0]


def test_its_settings_give_the_shot_that_they_gave(rig):
    assert (rig.poise.format, rig.poise.use_time_scale, rig.poise.time_scale) == (4, True, 0.5)
    assert_same_as_released(shot_of(rig), storage.load(Shot, DATA / "format4.shot.npz"))


def test_its_take_plays_with_its_report_and_prop_and_outlasts_another(rig):
    shot, take = (storage.load(k, DATA / f"format4.{k.__name__.lower()}.npz") for k in (Shot, Take))
    old = library.showing(rig)
    report = library.report_of(old)
    bones = [report.bones[role] for role in ("pelvis", "foot.L")]
    wanted_m = take.clip.positions_m[:, [0, shot.ragdoll.index("foot.L")]]
    assert (report.hits, [prop.object for prop in report.props]) == ((5,), ["Ball"])
    assert played(rig, bones, (1, 12))[..., :3, 3] == pytest.approx(wanted_m, abs=0.002)
    assert bpy.data.objects["Ball"].matrix_world.translation[:] == pytest.approx(
        take.props[0].positions_m[-1], abs=0.002
    )
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    bpy.ops.poise.show_take(take=old.name)
    assert played(rig, bones, (1, 12))[..., :3, 3] == pytest.approx(wanted_m, abs=0.002)
