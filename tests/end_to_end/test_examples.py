"""The example shots from end to end, judged on the saved bake as Blender evaluates it."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from benchmarks.footage import watch
from benchmarks.rules import rules
from benchmarks.shots import STRIPS, bake_example
from benchmarks.stories import STORIES
from poise.blender_addon.cli import main
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import show
from poise.blender_addon.properties import saved_problems
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.examples import EXAMPLES, write_example
from poise.blender_addon.samples.mannequin import animate, perform


def broken(checks):
    return [f"{check.name} {check}" for check in checks if not check.holds]


SLOW = ("03", "06", "10", "15", "17", "18")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name[:2] in SLOW)) for name in EXAMPLES]
)
def test_the_shot_tells_its_story_within_the_rules(name, tmp_path):
    bake_example(name, tmp_path)
    footage = watch()
    assert broken([*rules(footage), *STORIES[name](footage)]) == []

    report = json.loads((tmp_path / "baked" / f"{name}.report.json").read_text())
    assert {each["assist"]["peak"] for each in (report, *report["others"])} == {0}
    # No clip here walks on the spot, and a floor that is set is the one reported.
    assert report["in_place"] and not any("in-place" in text for text in report["notices"])
    if name == "09a-hang":
        assert report["inferred"]["floor_z"] == 0

    show(bpy.data.objects["Mannequin"], take=False)
    assert broken(STORIES[name](watch())), "the source alone tells the story"


def test_the_command_writes_every_example_ready_to_simulate(tmp_path, capsys):
    assert main(["examples", str(tmp_path / "new")]) == 0
    paths = sorted((tmp_path / "new").glob("[!.]*"))
    assert [path.stem for path in paths] == list(EXAMPLES) == list(STORIES) == list(STRIPS)
    assert capsys.readouterr().out.splitlines() == [f"wrote {path}" for path in paths]
    for path in paths:
        rig = load_file(path)[0]
        assert rig == bpy.context.view_layer.objects.active
        assert (saved_problems(rig), rig.poise.result.take_action) == ([], None)
        assert bpy.context.scene.camera and not bpy.data.libraries and not bpy.data.texts


def test_the_command_refuses_a_file_or_no_folder(tmp_path, capsys):
    (taken := tmp_path / "taken").write_text("mine")
    assert (main(["examples", str(taken)]), main(["examples"])) == (2, 2)
    not_folder, missing = capsys.readouterr().err.splitlines()
    assert "is not a folder" in not_folder and "poise examples --help" in missing
    assert taken.read_text() == "mine"


@pytest.fixture(scope="module")
def standing(tmp_path_factory):
    """The source of the stairs, cut short: at ease on the landing."""
    write_example("05-stairs", tmp_path_factory.mktemp("standing"))
    bpy.context.scene.frame_end = 20
    return watch()


def measured(footage, bodies, frames, before=None, after=None):
    """The rules' values when these bodies are moved, in the world or in their own frames."""
    (hero,) = footage.characters
    poses = hero.bodies.copy()
    for index in map(hero.ragdoll.index, bodies or hero.ragdoll.names):
        poses[frames, index] = np.array(before or Matrix()) @ poses[frames, index]
        poses[frames, index] = poses[frames, index] @ np.array(after or Matrix())
    checks = rules(replace(footage, characters=(replace(hero, bodies=poses),)))
    return {check.name: check.value for check in checks if not check.holds}


def test_each_rule_measures_a_known_fault_and_nothing_else(standing):
    always, late = slice(None), slice(10, None)
    assert measured(standing, (), always) == {}
    for depth_m in (0.03, 0.2):  # Partly in the landing, and with the feet wholly inside it.
        sunk = measured(standing, (), always, Matrix.Translation((0, 0, -depth_m)))
        assert sunk == {"Sinks": pytest.approx(100 * depth_m, abs=0.5)}
    off_the_set = Matrix.Translation((5, 0, -1.44 - 0.03))
    assert measured(standing, (), always, off_the_set) == {"Sinks": pytest.approx(3, abs=0.5)}

    (hero,) = standing.characters
    twist_rad = hero.ragdoll.bodies[hero.ragdoll.index("hand.L")].upper_rad[2] + np.radians(7)
    twisted = measured(standing, ["hand.L"], always, after=Matrix.Rotation(twist_rad, 4, "Z"))
    assert twisted == {"Past a limit": pytest.approx(7, abs=0.5)}

    aside = Matrix.Translation((0.06, 0, 0))
    assert measured(standing, (), late, aside) == {"Body pops": pytest.approx(6, abs=0.2)}
    assert measured(standing, ["hand.L"], late, aside) == {"Limb pops": pytest.approx(6, abs=0.2)}
    assert list(measured(standing, ["hand.L"], 10, aside @ aside)) == ["Limb pops"]
    turned = measured(standing, ["head"], late, after=Matrix.Rotation(0.6, 4, "Z"))
    assert list(turned) == ["Limb pops"]


def world_heads(rig, frame):
    bpy.context.scene.frame_set(frame)
    return {bone.name: rig.matrix_world @ bone.head for bone in rig.pose.bones}


@pytest.mark.parametrize("face", ["up", "down"])
def test_a_get_up_ends_standing(walker, face):
    animate(walker, f"getup_face{face}")
    assert world_heads(walker, 1)["Head"].z < 0.4
    assert world_heads(walker, bpy.context.scene.frame_end)["Head"].z > 1.3


def test_the_idle_moves_over_planted_feet(walker):
    perform(walker, motions.idle(4))
    first, later = world_heads(walker, 1), world_heads(walker, 50)
    assert (later["Hips"] - first["Hips"]).length > 0.01
    for bone in ("LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase"):
        assert (later[bone] - first[bone]).length < 1e-4
    assert first["LeftFoot"].z == pytest.approx(motions.ANKLE_HEIGHT_M, abs=1e-4)
