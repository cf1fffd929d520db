"""What Blender and the system do to an add-on. `build_support/matrix` tries Windows' own ways."""

import sys
import tomllib
from contextlib import closing
from pathlib import Path

import bpy
import pytest

import poise
from batches import put, until
from places import ROOT
from poise.blender_addon.cli import main
from poise.blender_addon.learning.process import Training, TrainingError
from poise.physics_core.files.atomic import replacing
from poise.physics_core.training.plan import Plan
from rigs import bvh_text
from shots import standing


@pytest.fixture
def stray_variables(monkeypatch, tmp_path):
    """Any one of these would end a child that obeyed it."""
    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "python2"))
    monkeypatch.setenv("PYTHONPLATLIBDIR", "lib32")
    monkeypatch.setenv("PYTHONIOENCODING", "no-such-codec")


def test_stray_python_variables_do_not_reach_the_worker(walker, stray_variables):
    assert bpy.ops.poise.simulate() == {"FINISHED"}


def test_stray_python_variables_do_not_reach_a_batch(tmp_path, stray_variables):
    clips = put(tmp_path / "clips" / "walk.bvh", bvh_text(frames=6)).parent
    assert main(["bake", str(clips), "--out", str(tmp_path / "out")]) == 0


def test_a_trainer_ignores_them_too_and_if_killed_gives_one_sentence(tmp_path, stray_variables):
    training = Training(standing(0.5), tmp_path / "a.npz", Plan(), Path(sys.executable))
    with closing(training):
        until(lambda: any(training.folder.glob("status*")) or not training.running)
        training.process.kill()
        with pytest.raises(TrainingError, match="stopped unexpectedly") as raised:
            training.result()
    assert raised.value.log == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's libraries in /proc")
def test_disabling_the_addon_lets_go_of_the_kernel(walker):
    def is_loaded():
        return "/kernel-linux" in Path("/proc/self/maps").read_text()

    for _ in range(2):
        assert bpy.ops.poise.simulate() == {"FINISHED"}
        assert is_loaded()
        poise.unregister()
        assert not is_loaded()
        poise.register()
        assert not is_loaded()


@pytest.mark.parametrize("refusals", [3, 1000])
def test_a_file_that_cannot_be_replaced_costs_no_work(tmp_path, monkeypatch, refusals):
    path, replace, attempts = put(tmp_path / "walk.glb", "old"), Path.replace, iter(range(refusals))
    put(tmp_path / "walk-2.glb", "mine")

    def as_on_windows(partial, target):
        if next(attempts, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    try:
        with replacing(path) as partial:
            partial.write_text("new")
        expected = {"walk.glb": "new", "walk-2.glb": "mine"}
    except OSError as fault:
        assert refusals > 3 and '"walk-3.glb"' in str(fault)
        expected = {"walk.glb": "old", "walk-2.glb": "mine", "walk-3.glb": "new"}
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == expected


def test_the_manifest_credits_the_code_that_the_zip_carries():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    for holder in ("Poise", "Erwin Coumans", "Zig"):
        assert any(holder in line for line in manifest["copyright"])
