"""Runs in a Blender that has never seen Poise: `inside.py -- ZIP FOLDER`.

It installs the zip and does what an animator does first. It judges each take by where Blender puts
the bones, and leaves what it found in FOLDER/found.json.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import sys
import time
import traceback
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.poise"
LAST_FRAME = 48
PUSH_FRAME = 12


def poise(module: str) -> Any:
    return import_module(f"{PACKAGE}.{module}")


def install(archive: str) -> None:
    assert not find_spec("pybullet") and not find_spec("poise"), "this Blender is not clean"
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    assert PACKAGE in bpy.context.preferences.addons, "Blender did not enable the extension"
    bpy.ops.wm.save_userpref()


def hips_m(rig: Any, take: bool) -> Any:
    """Where they are on the last frame."""
    bpy.ops.poise.show(take=take)
    bpy.context.scene.frame_set(LAST_FRAME)
    takes = poise("blender_addon.takes.library")
    pelvis = takes.report_of(takes.current(rig)).bones["pelvis"]
    return np.array(rig.matrix_world @ rig.pose.bones[pelvis].head)


def stage_a_push() -> Any:
    bpy.ops.poise.add_demo()
    rig, directing = bpy.context.object, poise("blender_addon.directing")
    rig.poise.use_range, rig.poise.frame_start, rig.poise.frame_end = True, 1, LAST_FRAME
    directing.remove(rig, "pushes")
    directing.add_push(rig, "chest", PUSH_FRAME, direction=(1, 0, 0))
    bpy.context.view_layer.objects.active = rig
    return rig


def cancel(rig: Any) -> None:
    shot = poise("blender_addon.preparing").prepare_saved(rig).shot
    worker = poise("blender_addon.processes.simulation_client").Worker(shot)
    while worker.running and not worker.progress:
        time.sleep(0.005)
    worker.close()
    assert not worker.running and not worker.folder.exists(), "cancelling left something behind"


def track(rig: Any) -> float:
    """How far the push moves the character."""
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    source, take = hips_m(rig, take=False), hips_m(rig, take=True)
    assert 0.1 < take[0] - source[0] < 2 and abs(take[2] - source[2]) < 0.25, (source, take)
    return float(take[0] - source[0])


def walk(rig: Any) -> float:
    """How far the character gets with no clip."""
    directing = poise("blender_addon.directing")
    directing.remove(rig, "pushes")
    directing.set_gait(rig, "walk")
    assert bpy.ops.poise.simulate() == {"FINISHED"}
    end = hips_m(rig, take=True)
    assert 0.5 < -end[1] < 3 and end[2] > 0.7, end
    return float(-end[1])


def command(scene: Path, out: Path) -> None:
    """A folder, because that is baked in a child process."""
    (clips := scene.with_name("clips")).mkdir()
    shutil.copy(scene, clips)
    flags = ["--out", str(out), "--frames", "1:18", "--export", "fbx,glb,bvh"]
    assert poise("blender_addon.cli").main(["bake", str(clips), *flags]) == 0
    (path,) = out.rglob("*.report.json")
    report = json.loads(path.read_text(encoding="utf-8"))
    assert (report["frame_end"], report["fell_at"]) == (18, None), report
    assert {each.suffix for each in path.parent.iterdir()} >= {".blend", ".fbx", ".glb", ".bvh"}
    with path.with_name("shove.glb").open("rb"):  # As a viewer would.
        assert poise("blender_addon.cli").main(["bake", str(clips), *flags]) == 0
    assert not list(out.rglob("*.partial*")), "a bake left unfinished files"


def main(archive: str, folder: Path) -> None:
    install(archive)
    rig = stage_a_push()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shove.blend"), copy=True)
    cancel(rig)
    found = {
        "blender": ".".join(map(str, bpy.app.version)),
        "system": platform.system(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "pushed_m": track(rig),
        "walked_m": walk(rig),
    }
    command(folder / "shove.blend", folder / "baked")
    kernel = poise("physics_core.kernel")
    found["kernel"], kernels = kernel.LIBRARY is not None, kernel.BUILT
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    assert not hasattr(bpy.types.Object, "poise"), "disabling left properties behind"
    for library in kernels.glob("*.dll"):
        library.open("r+b").close()  # An update must write it, and cannot while it is loaded.
    (folder / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    status = 1
    try:
        main(sys.argv[-2], Path(sys.argv[-1]))
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)  # The bpy module can hang or crash in a normal exit.
