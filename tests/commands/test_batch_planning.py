"""From folders, globs and job files to a list of named jobs. Nothing here is baked."""

import json
import shutil
from pathlib import Path

import pytest

from batches import job_file, put
from poise.blender_addon.batching.job_file import load_batch
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse_bake
from poise.blender_addon.commands.bake_file import plan
from poise.blender_addon.importing.discovery import find_clips, is_reported
from poise.physics_core.gait_files import preset_gait, save_gait

HITS = """
[vary.push]
directions = 4
newtons = { from = 100, to = 500, count = 5 }
at = [0.5, 1]
"""


def found(folder, *entries, out="takes"):
    clips, faults = find_clips(map(Path, entries), lambda p: is_reported(p, folder / out), folder)
    return [clip.relative_to(folder).as_posix() for clip in clips], faults


def names(path):
    return {job.name: job.shown_clip for job in load_batch(path).jobs}


def requests(path):
    return [parse_bake(["--out=.", *job.variation.arguments]) for job in load_batch(path).jobs]


def test_folders_and_globs_give_each_clip_once_in_order(tmp_path):
    folder = tmp_path / "lib [2]"
    for name in ("b.BVH", "a.fbx", "deep/c.glb", "notes.txt", "._a.fbx", ".old/d.bvh", "t[1].bvh"):
        put(folder / name)
    (folder / "deep" / "up").symlink_to(folder)
    everything = ["a.fbx", "b.BVH", "deep/c.glb", "t[1].bvh"]
    assert found(folder, ".") == found(folder, "*", "a.*") == (everything, [])
    assert found(folder, "t[1].bvh", "d*/?.glb") == (["t[1].bvh", "deep/c.glb"], [])
    clips, (fault,) = found(folder, "*.gltf", "a.fbx")
    assert clips == ["a.fbx"]
    assert "no clip" in fault


def test_a_search_passes_over_earlier_results_and_nothing_else(tmp_path):
    for name in ("a.bvh", "a.blend", "a.fbx", "mine.blend"):
        put(tmp_path / "takes" / name)
    put(tmp_path / "takes/a.report.json", json.dumps({"baked_action": "a", "exports": ["fbx"]}))
    assert found(tmp_path, ".")[0] == ["takes/a.bvh", "takes/mine.blend"]
    assert len(found(tmp_path, ".", out="elsewhere")[0]) == 4


def test_no_result_takes_the_place_of_an_input_or_of_a_link_to_one(tmp_path):
    real, out = put(tmp_path / "store/real.blend"), tmp_path / "out"
    put(out / "WALK.blend")
    (out / "run.blend").symlink_to(real)
    (tmp_path / "run.blend").symlink_to(out / "run.blend")
    (tmp_path / "alias").symlink_to(out)
    inputs = ["walk.bvh", "alias/WALK.blend", "run.blend", "jump.fbx", "out/jump.2.bvh"]
    flags = ["--out", str(tmp_path / "alias"), "--export", "bvh"]
    outputs = plan(parse_bake([*(str(tmp_path / name) for name in inputs), *flags]))
    assert [stem.name for _, stem in outputs] == ["walk-2", "WALK-3", "run-2", "jump-2", "jump.2-2"]


def test_five_clips_and_a_short_sweep_make_200_hits(tmp_path):
    for number in range(5):
        put(tmp_path / f"clips/{number}.bvh")
    path = job_file(tmp_path, HITS)
    assert len(names(path)) == 200
    assert "3__chest-090deg-200N-at0_5s" in names(path)
    pushes = {request.flags["pushes"][0] for request in requests(path)[:40]}
    ways = ((1, 0), (0, 1), (-1, 0), (0, -1))
    forces = {(x * n, y * n, 0) for x, y in ways for n in (100, 200, 300, 400, 500)}
    assert {(p.start_s, p.force_n) for p in pushes} == {(t, f) for t in (0.5, 1) for f in forces}


def test_any_flag_can_be_set_or_varied_with_paths_from_the_file(tmp_path):
    put(tmp_path / "clips/a.bvh")
    save_gait(preset_gait("sneak"), tmp_path / "creep.json")
    text = """
    [bake]
    controller = "simbicon"
    in_place = false
    heading = -30
    export = ["fbx", "glb"]
    [vary]
    gait = ["run", "creep.json"]
    seed = { from = 1, to = 2 }
    push = [[], ["1:head:9,0,0:0.1", "2:head:0,9,0:0.1"]]
    [variant.giant]
    mass = 200
    muscles = "heavy"
    """
    path = job_file(tmp_path, text)
    first, *_, last = made = requests(path)
    assert len(made) == 8
    assert next(iter(names(path))) == "a__giant__run__seed1__no-push"
    assert (first.walk_flags["gait"], "pushes" in first.flags) == ("run", False)
    assert last.walk_flags["gait"] == preset_gait("sneak")
    assert last.walk_flags["heading_rad"] == pytest.approx(-0.5236, abs=1e-4)
    assert (last.flags["seed"], last.flags["mass_kg"], last.flags["in_place"]) == (2, 200, False)
    assert (len(last.flags["pushes"]), last.export) == (2, ("fbx", "glb"))


def test_names_differ_in_any_case_and_depend_only_on_the_jobs(tmp_path):
    home = tmp_path / "one"
    clips = ("a/walk.bvh", "b/Walk.bvh", "b/run.bvh", "b/run.fbx", "x y.bvh", "x.y.bvh")
    for name in (*clips, "é" * 100 + "1.bvh", "é" * 100 + "2.bvh"):
        put(home / "clips" / name)
    named = names(job_file(home))
    assert len({name.casefold() for name in named}) == 8
    assert list(named)[:6] == ["a-walk", "b-Walk", "run_bvh", "run_fbx", "x_y", "x_y-2"]
    assert max(len(name.encode()) for name in named) <= 120
    put(home / "takes/a-walk.blend")
    assert names(shutil.move(home, tmp_path / "two") / "job.toml") == named


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("clips = 1", "not TOML"),
        ("time_limit = 0", '"time_limit"'),
        ("[very]", 'closest is "vary"'),
        ("bake = 3", "not a table"),
        ("[bake]\nmusles = 'drunk'", 'closest is "muscles"'),
        ("[bake]\nmuscles = 'limp'", "invalid choice"),
        ("[bake]\nseed = [1, 2]", "under [vary]"),
        ("[bake]\nloop = 1", "true or false"),
        ("[bake]\njobs = 2", "whole batch"),
        ("[bake]\nragdoll = 'gone.json'", "gone.json"),
        ("[bake]\nseed = 1\n[vary]\nseed = [2]", "in both"),
        ("[vary]\nseed = []", "empty"),
        ("[vary]\nmass = [70, -1]", "mass is -1"),
        ("[vary]\nassist = {from = 0, to = 0.5}", "vary.assist.count"),
        ("[vary]\nseed = {from = 1, to = 999}\nmass = {from = 1, to = 999}", "100,000"),
        ("[vary.push]\nat = 1\nnewtons = 9", 'no "directions"'),
        ("[vary.push]\nat = 1\nnewtons = nan\ndirections = 1", "vary.push.newtons"),
        ("[vary.push]\nat = -1\nnewtons = 9\ndirections = 1", "impossible time"),
    ],
)
def test_a_bad_job_file_gets_one_line_and_writes_nothing(tmp_path, capfd, text, words):
    put(tmp_path / "clips/a.bvh")
    assert main(["batch", str(job_file(tmp_path, text))]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line
    assert "job.toml" in line
    assert not (tmp_path / "takes").exists()


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("", [], "format = 2"),
        ("format = 3", [], "update Poise"),
        ("format = 1\nclips = ['*.bvh']", [], "give --out"),
        ("format = 1\nclips = ['*.bvh']\nout = 'x'", [], "no clip"),
        ("format = 1\nclips = []\nout = 'x'", [], '"clips"'),
        ("", ["--shard", "0/2"], "like 2/8"),
        ("", ["--time-limit", "nan"], "seconds above 0"),
    ],
)
def test_what_a_batch_lacks_is_named(tmp_path, capfd, text, flags, words):
    assert main(["batch", str(put(tmp_path / "job.toml", text)), *flags]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line


def test_dry_runs_of_the_shards_list_each_job_once_and_write_nothing(tmp_path, capfd):
    put(tmp_path / "clips/a.bvh")
    path, listed = job_file(tmp_path, HITS), []
    for shard in ("1/3", "2/3", "3/3"):
        assert main(["batch", str(path), "--dry-run", "--shard", shard]) == 0
        *lines, _ = capfd.readouterr().out.splitlines()
        assert len(lines) in (13, 14)
        listed += (line.split()[1] for line in lines)
    assert sorted(listed) == sorted(names(path))
    assert not (tmp_path / "takes").exists()
