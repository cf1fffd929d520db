"""What users install: the extension zip, and the wheel with the `poise` command."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import bpy
import pytest

from build_support.environment import ROOT
from build_support.extension import build_extension

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux is packaged")

INSTALL_AND_BAKE = """
import importlib.util, json, os, sys
import bpy

archive, scene = sys.argv[1:]
assert importlib.util.find_spec("pybullet") is None and importlib.util.find_spec("poise") is None
install = bpy.ops.extensions.package_install_files
install(filepath=archive, repo="user_default", enable_on_install=True)
bpy.ops.wm.open_mainfile(filepath=scene)
status = bpy.ops.poise.simulate()
take = bpy.context.object.animation_data.action
print("RESULT", json.dumps([list(status), list(take.frame_range), take.name]), flush=True)
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.poise")
os._exit(hasattr(bpy.types.Object, "poise"))
"""


def bare_python(folder, *packages):
    """A Python that has only these of the installed packages, and so not this checkout."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    for pattern in packages:
        for found in Path(sysconfig.get_path("platlib")).glob(pattern):
            (site / found.name).symlink_to(found)
    return folder / "bin" / "python"


def run(command, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def walk_file(walker, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"), copy=True)
    return tmp_path / "walk.blend"


def test_the_manifest_and_the_project_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text(encoding="utf-8"))
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_the_zip_installs_into_a_clean_profile_and_bakes(walk_file, tmp_path):
    archive = build_extension(tmp_path / "dist")
    assert archive.stat().st_size < 10_000_000
    with zipfile.ZipFile(archive) as contents:
        wheels = [name for name in contents.namelist() if name.endswith(".whl")]
        assert len(wheels) == 2
        for name in wheels:
            with zipfile.ZipFile(contents.open(name)) as wheel:
                assert any(file.endswith("LICENSE.txt") for file in wheel.namelist())

    python = bare_python(tmp_path / "python", "bpy", "numpy*")
    (profile := tmp_path / "clean profile").mkdir()
    command = [python, "-c", INSTALL_AND_BAKE, archive, walk_file]
    output = run(command, tmp_path, BLENDER_USER_RESOURCES=str(profile))
    status, frames, name = json.loads(output.partition("RESULT")[2].splitlines()[0])
    assert (status, frames) == (["FINISHED"], [1, 39])
    assert name != "Walk"


def test_pip_gives_a_command_that_works_outside_the_checkout(walk_file, tmp_path):
    # A copy, because setuptools builds inside the source folder.
    checkout = tmp_path / "any name"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "dist", "out"))
    pip = [sys.executable, "-m", "pip"]
    run([*pip, "wheel", "--no-deps", "--no-index", "--no-build-isolation", checkout], tmp_path)
    shutil.rmtree(checkout)
    python = bare_python(tmp_path / "python", "bpy", "numpy*", "pybullet.*")
    wheel = next(tmp_path.glob("poise-*.whl"))
    run([*pip, "--python", python, "install", "--no-deps", "--no-index", wheel], tmp_path)

    run([python.with_name("poise"), "bake", walk_file, "--out", "baked"], tmp_path)
    report = json.loads((tmp_path / "baked" / "walk.report.json").read_text(encoding="utf-8"))
    assert (report["source_action"], report["fell_at"]) == ("Walk", None)
