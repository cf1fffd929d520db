import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import bpy
import pytest

from poise.blender_addon.samples.mannequin import animate
from scene_state import scene_state


def test_simulate_returns_with_a_take_and_one_click_switches(walker):
    source = walker.animation_data.action
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    result = walker.poise.result
    assert walker.animation_data.action == result.take_action != source
    assert (result.frame_start, result.frame_end, result.fell) == (1, 39, False)
    assert 0 < result.pose_error_mm < 60

    bpy.ops.poise.show(take=False)
    assert walker.animation_data.action == source
    bpy.ops.poise.show(take=True)
    assert walker.animation_data.action == result.take_action


def test_the_panels_settings_reach_the_bake(walker):
    settings = walker.poise
    settings.controller = "passive"
    settings.use_range, settings.frame_start, settings.frame_end = True, 3, 36
    settings.use_mass, settings.mass_kg = True, 55
    bpy.ops.poise.choose_bone(role="head", bone="Neck")
    bpy.ops.poise.set_contact(foot="foot.R", frame_start=3, frame_end=36)
    assert bpy.ops.poise.simulate("INVOKE_DEFAULT") == {"FINISHED"}
    result = settings.result
    assert (result.frame_start, result.frame_end, result.fell) == (3, 36, True)
    assert result.mass_kg == pytest.approx(55)
    assert {row.role: row.bone for row in result.bones}["head"] == "Neck"
    assert ("foot.R", 3, 36) in [(s.foot, s.frame_start, s.frame_end) for s in result.contacts]

    bpy.ops.poise.remove_override(collection="bones", index=0)
    assert (len(settings.bones), len(settings.contacts)) == (0, 1)


def test_without_an_armature_there_is_one_sentence(walker):
    bpy.context.view_layer.objects.active = walker.children[0]
    before = scene_state(walker)
    with pytest.raises(RuntimeError, match=r"^Error: No armature is active; [^.]*\.\s*$"):
        bpy.ops.poise.simulate()
    assert scene_state(walker) == before


def test_bad_input_leaves_the_scene_as_it_was(walker):
    bpy.ops.poise.choose_bone(role="pelvis", bone="Hip")
    before = scene_state(walker)
    with pytest.raises(RuntimeError, match='"Hip"') as raised:
        bpy.ops.poise.simulate()
    assert "Traceback" not in str(raised.value)
    assert scene_state(walker) == before


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker in /proc")
def test_a_crashed_worker_leaves_the_scene_as_it_was(walker, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    animate(walker, "walk", cycles=20)
    before = scene_state(walker)

    def crash():
        deadline = time.monotonic() + 30
        while not any(tmp_path.glob("*/progress")) and time.monotonic() < deadline:
            time.sleep(0.01)
        for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            if bytes(tmp_path) in Path(f"/proc/{child}/cmdline").read_bytes():
                os.kill(int(child), signal.SIGKILL)

    saboteur = threading.Thread(target=crash)
    saboteur.start()
    with pytest.raises(RuntimeError, match="stopped unexpectedly"):
        bpy.ops.poise.simulate()
    saboteur.join()
    assert scene_state(walker) == before
    assert list(tmp_path.iterdir()) == []
