"""These files were written by the release that had format 3: a steered walk, and a batch."""

import json
import shutil

import pytest

from directed import assert_same, assert_same_as_released, shot_of
from places import DATA
from poise.blender_addon import cli
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.report_loading import load_report
from poise.blender_addon.takes import library
from poise.physics_core import storage
from poise.physics_core.gait_files import load_gait
from poise.physics_core.shot import Shot, Take
from scenes import played


def test_its_walk_gives_the_shot_that_it_gave_and_its_take_plays(walker):
    (rig,) = load_file(DATA / "format3.blend")
    shot = storage.load(Shot, DATA / "format3.shot.npz")
    take = storage.load(Take, DATA / "format3.take.npz")
    pelvis = library.report_of(library.showing(rig)).bones["pelvis"]
    assert rig.poise.format == 3
    assert played(rig, [pelvis], (1, 12))[:, 0, :3, 3] == pytest.approx(
        take.clip.positions_m[:, 0], abs=0.002
    )
    assert_same_as_released(shot_of(rig), shot)
    assert_same(load_gait(DATA / "format3.gait.json"), shot.walk.gait)


def test_the_jobs_that_it_finished_stay_finished(tmp_path, capsys):
    folder = shutil.copytree(DATA / "format3.batch", tmp_path / "batch")
    for record in folder.glob("takes/.poise/*.json"):
        for name, size in json.loads(record.read_text())["outcome"]["files"].items():
            if name.endswith(".blend"):  # The ledger goes by their sizes, so they are not kept.
                (folder / "takes" / name).write_bytes(bytes(size))
    assert cli.main(["batch", str(folder / "job.toml"), "--dry-run"]) == 0
    assert "2 jobs, 2 already baked" in capsys.readouterr().out
    assert load_report(folder / "takes" / "sway__assist0.report.json").frame_end == 8
