"""The built zip in a real Blender window. `window_driver.py` does the clicking.

It runs when POISE_BLENDER is the command of a Blender 4.2 or later, which `build.py window` sets
up. It leaves its screenshots and Blender's output in out/window.
"""

import json
import math
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import bpy
import numpy as np
import pytest
from PIL import ImageGrab

from build_support.extension import build_extension
from places import ROOT
from poise.blender_addon import directing
from poise.blender_addon.samples.example_sets import GROUND
from poise.blender_addon.samples.examples import write_example
from window_pointer import PREFIX

BLENDER = shlex.split(os.environ.get("POISE_BLENDER", ""))
OUT = ROOT / "out" / "window"
WIDTH, HEIGHT = 1280, 1000
LONGEST_S = 600
PUSH_FRAME = 45

pytestmark = [
    pytest.mark.skipif(not BLENDER, reason="needs a real Blender; run `python3 build.py window`"),
    pytest.mark.skipif(
        not (os.environ.get("DISPLAY") or shutil.which("Xvfb")),
        reason="there is neither a display nor Xvfb",
    ),
]


@contextmanager
def display():
    if os.environ.get("DISPLAY"):
        yield os.environ["DISPLAY"]
        return
    screen = ["-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-nolisten", "tcp"]
    with subprocess.Popen(["Xvfb", "-displayfd", "1", *screen], stdout=subprocess.PIPE) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def plain_walk(folder):
    """The first example without its push, seen from close by."""
    path = write_example("01-shove", folder)
    directing.remove(bpy.data.objects["Mannequin"], "pushes")
    bpy.data.objects.remove(bpy.data.objects[GROUND])  # It hides the grid.
    bpy.context.scene.frame_set(PUSH_FRAME)
    for space in (a.spaces[0] for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D"):
        view = space.region_3d
        view.view_perspective, view.view_distance = "PERSP", 2.7
        view.view_location, space.show_gizmo = (0.15, -1.2, 0.8), False
        space.overlay.show_cursor = space.overlay.show_text = False
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """The facts and the picture of each stage of one session, and Blender's output."""
    folder = tmp_path_factory.mktemp("window")
    (folder / "profile").mkdir()
    environment = os.environ | {
        "BLENDER_USER_RESOURCES": str(folder / "profile"),
        "TMPDIR": str(folder),
        "PYTHONHOME": str(folder / "stray"),
    }
    install = ["-c", "extension", "install-file", "-r", "user_default", "-e"]
    archive = build_extension(folder)
    subprocess.run([*BLENDER, *install, archive], env=environment, check=True, timeout=LONGEST_S)
    shutil.copy(ROOT / "tests" / "support" / "window_pointer.py", folder)
    driver = shutil.copy(ROOT / "tests" / "support" / "window_driver.py", folder)
    flags = ["--enable-event-simulate", "--window-geometry", "0", "0", str(WIDTH), str(HEIGHT)]
    command = ["timeout", str(LONGEST_S), *BLENDER, *flags, plain_walk(folder), "--python", driver]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    OUT.mkdir(parents=True, exist_ok=True)
    stages, log = {}, ""
    with (
        display() as name,
        subprocess.Popen(command, env=environment | {"DISPLAY": name}, text=True, **pipes) as run,
    ):
        for line in run.stdout:
            log += line
            if line.startswith(PREFIX):
                facts = json.loads(line.removeprefix(PREFIX))
                facts["picture"] = photograph(name, *facts["view"])
                stages[facts["stage"]] = facts
                facts["picture"].save(OUT / f"{len(stages)}-{facts['stage'].replace(' ', '-')}.png")
                print(file=run.stdin, flush=True)
    (OUT / "blender.log").write_text(log)
    assert run.returncode == 0, log[-3000:]
    return stages | {"log": log}


def photograph(display_name, left, bottom, width, height):
    """Blender's own screenshots are black under Xvfb."""
    screen = ImageGrab.grab(xdisplay=display_name)
    top = screen.height - bottom - height
    return screen.crop((left, top, left + width, top + height))


def text(stage, panel):
    return " ".join(stage["panels"].get(f"POISE_PT_{panel}", ()))


def changed_pixels(before, after):
    """In the left two thirds, which the sidebar does not cover."""
    a, b = (np.asarray(stage["picture"], int) for stage in (before, after))
    return (np.abs(a - b).max(axis=-1) > 30)[:, : a.shape[1] * 2 // 3].sum()


def test_the_first_screen_is_simulate_with_every_sub_panel_closed(seen):
    assert list(seen["opened"]["panels"]) == ["POISE_PT_main"]
    assert "Simulate" in text(seen["opened"], "main")


def test_a_group_opens_with_its_sub_panels_closed(seen):
    opened = {name.removeprefix("POISE_PT_") for name in seen["groups"]["panels"]}
    assert opened == {"main", "problems", "scene", "setup"}


def test_add_push_makes_an_arrow_on_the_current_frame(seen):
    ((arrow, frame),) = seen["pushed"]["pushes"]
    assert frame == PUSH_FRAME
    assert set(seen["pushed"]["objects"]) - set(seen["opened"]["objects"]) == {arrow}
    assert arrow in text(seen["pushed"], "pushes")


def test_simulate_leaves_blender_running_and_then_shows_a_stagger(seen):
    assert (seen["running"]["busy"], seen["take"]["busy"]) == (True, False)
    assert set(seen["take"]["actions"]) - set(seen["pushed"]["actions"]) == {
        seen["take"]["playing"]
    }
    assert "to keep its balance, with no assist." in text(seen["take"], "main")
    assert any(name.startswith("Step") for name in seen["take"]["markers"])


def test_source_and_take_switch_what_the_view_shows(seen):
    take, source, again = (seen[stage] for stage in ("take", "source", "take again"))
    assert source["playing"] == "Walk"
    assert take["hips"][1] - source["hips"][1] > 0.1  # It walks along -Y, and was pushed back.
    assert (again["playing"], again["hips"]) == (take["playing"], take["hips"])
    assert changed_pixels(take, source) > 5000
    assert changed_pixels(take, again) < 500


def test_overlays_are_drawn(seen):
    assert (seen["take"]["overlays"], seen["overlays"]["overlays"]) == ([], ["shapes", "ghost"])
    assert changed_pixels(seen["take again"], seen["overlays"]) > 2000


def test_a_deleted_arrow_is_named_and_stops_the_next_bake(seen):
    ((arrow, _),), deleted, refused = seen["pushed"]["pushes"], seen["deleted"], seen["refused"]
    assert arrow not in deleted["objects"]
    assert f'"{arrow}"' in text(deleted, "problems")
    assert f"{arrow} (deleted)" in text(deleted, "pushes")
    assert (refused["busy"], refused["actions"]) == (False, deleted["actions"])


def test_blender_autosaves_during_a_long_simulation(seen):
    assert (seen["long"]["busy"], seen["long"]["autosaved"]) == (True, True)


def test_escape_and_opening_a_file_cancel_a_simulation(seen):
    for stage in ("escaped", "reopened"):
        assert (seen[stage]["busy"], seen[stage]["folder"]) == (False, False)
    assert seen["escaped"]["actions"] == seen["long"]["actions"]


def test_the_bake_waits_for_a_duplicate_to_be_placed_and_is_one_step_to_undo(seen):
    during, after, undone = (seen[stage] for stage in ("duplicating", "duplicated", "undone"))
    assert (during["modal"], during["playing"]) == (["OBJECT_OT_duplicate_move"], "Walk")
    assert after["playing"] != "Walk"
    assert (undone["playing"], undone["objects"]) == ("Walk", after["objects"])


def test_five_clicks_lead_from_an_empty_scene_to_a_baked_hit(seen):
    first = seen["first hit"]
    assert first["clicks"] <= 5
    assert [hit[:2] for hit in first["hits"]] == [["chest", 40]]
    assert "Poise" in first["playing"]


def test_the_take_follows_a_hits_knob_and_its_marker(seen):
    first, aimed, retimed = (seen[stage] for stage in ("first hit", "aimed", "retimed"))
    assert aimed["hits"][0][2] > 1.3 * first["hits"][0][2]
    assert retimed["hits"][0][1] > 42
    assert math.dist(first["hips"], aimed["hips"]) > 0.02
    assert math.dist(aimed["hips"], retimed["hips"]) > 0.02
    assert len(retimed["actions"]) == len(aimed["actions"])


def test_a_live_pull_and_flick_are_recorded_and_replayed(seen):
    before, pulled, recorded = (seen[stage] for stage in ("before live", "pulled", "recorded"))
    assert pulled["live"] and math.dist(before["arm"], pulled["arm"]) > 0.3
    assert changed_pixels(before, pulled) > 5000
    assert (recorded["live"], len(recorded["pins"]), len(recorded["hits"])) == (False, 1, 1)
    assert math.dist(recorded["seen"], recorded["baked"]) < 0.01


def test_nothing_is_lost_when_live_is_left_or_cut_short(seen):
    def kept(stage):
        return [seen[stage][fact] for fact in ("objects", "actions", "playing", "hits", "pins")]

    assert kept("left") == kept("recorded")
    assert seen["left"]["hips"] == pytest.approx(seen["recorded"]["hips"])
    assert seen["undone in live"]["live"]
    assert kept("undone in live") == kept("killed") == kept("rig back")
    assert not any(seen[stage]["live"] for stage in ("killed", "rig deleted", "other file"))
    assert "stopped" in text(seen["killed"], "main")
    assert "deleted" in text(seen["rig deleted"], "main")


def test_nothing_raises(seen):
    assert "Traceback" not in seen["log"]
