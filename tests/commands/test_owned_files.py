"""Poise replaces only files that it wrote and that nobody has changed or is using."""

import hashlib
import shutil

import bpy
import pytest

from batches import job_file, put, summary
from poise.blender_addon import cli, directing
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.samples.examples import write_example
from rigs import write_bvh

MINE = "the user's own"


def run(*arguments):
    return cli.main(list(map(str, arguments)))


def bake(clip, out, *flags):
    return run("bake", clip, "--out", out, "--controller", "passive", "--no-settle", *flags)


def listed(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".poise")


def contents(*paths):
    return [hashlib.sha256(path.read_bytes()).digest() for path in paths]


def edit(blend):
    load_file(blend)
    bpy.context.scene["note"] = MINE
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))


@pytest.fixture
def clip(tmp_path):
    return write_bvh(tmp_path, frames=4)


@pytest.mark.parametrize("end", ["blend", "report.json", "bvh"])
def test_a_bake_moves_aside_as_one_and_then_replaces_its_own(clip, tmp_path, capfd, end):
    mine = put(tmp_path / "out" / f"sway.{end}", MINE)
    for _ in range(2):
        assert bake(clip, mine.parent, "--export", "bvh") == 0
        assert f'Kept "{mine.name}"' in capfd.readouterr().out
    assert mine.read_text() == MINE
    assert listed(mine.parent) == ["sway-2.blend", "sway-2.bvh", "sway-2.report.json", mine.name]


def test_an_edited_result_is_kept_and_an_unedited_one_replaced_wherever_it_goes(clip, tmp_path):
    assert bake(clip, tmp_path / "out") == 0
    out = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copy)
    before = contents(out / "sway.report.json")
    assert bake(clip, out, "--mass", 50) == 0
    assert listed(out) == ["sway.blend", "sway.report.json"]
    assert contents(out / "sway.report.json") != before

    edit(out / "sway.blend")
    before = contents(out / "sway.blend", out / "sway.report.json")
    assert bake(clip, out) == 0
    assert contents(out / "sway.blend", out / "sway.report.json") == before
    assert listed(out)[:2] == ["sway-2.blend", "sway-2.report.json"]


def test_a_file_that_appears_during_the_save_is_kept(clip, tmp_path):
    @bpy.app.handlers.persistent
    def intrude(*_):
        put(tmp_path / "out/sway.blend", MINE)

    bpy.app.handlers.save_post.append(intrude)
    try:
        assert bake(clip, tmp_path / "out") == 0
    finally:
        bpy.app.handlers.save_post.remove(intrude)
    assert (tmp_path / "out/sway.blend").read_text() == MINE
    assert listed(tmp_path / "out") == ["sway-2.blend", "sway-2.report.json", "sway.blend"]


def test_a_batch_keeps_the_user_s_summary_and_an_edited_result(clip, tmp_path):
    job = job_file(
        tmp_path, '[bake]\ncontroller = "passive"\nsettle = false', clips=f'["{clip.name}"]'
    )
    assert run("batch", job) == 0
    out = tmp_path / "takes"
    edit(out / "sway.blend")
    before = contents(out / "sway.blend")
    assert run("batch", job, "--redo") == 0
    assert contents(out / "sway.blend") == before
    row = summary(out)["sway"]
    assert row["file"] == "sway-2.blend" and 'Kept "sway.blend"' in row["notices"]

    # As from before there were records: a summary that is just what Poise would write is its own.
    for record in (out / ".poise").glob("*.made"):
        record.unlink()
    assert run("batch", job) == 0
    assert not (out / "summary-2.csv").exists()

    put(out / "summary.csv", MINE)
    for _ in range(2):
        assert run("batch", job) == 0
    assert (out / "summary.csv").read_text() == MINE
    assert [name for name in listed(out) if "summary-" in name] == [
        "summary-2.csv",
        "summary-2.html",
    ]


def test_an_example_that_was_worked_on_is_kept(tmp_path):
    path = write_example("04b-faint", tmp_path)
    assert write_example("04b-faint", tmp_path) == path
    edit(path)
    before = contents(path)
    assert write_example("04b-faint", tmp_path).name == "04b-faint-2.blend"
    assert contents(path) == before


def test_a_script_s_save_needs_consent_to_replace_the_user_s_file(walker, tmp_path):
    mine = put(tmp_path / "gait.json", MINE)
    bpy.ops.poise.save_gait(filepath=str(mine))
    assert directing.save_gait(walker, mine).name == "gait-2.json"
    assert mine.read_text() == MINE
    assert directing.save_gait(walker, mine, overwrite=True) == mine
    assert mine.read_text() == (tmp_path / "gait-2.json").read_text()


@pytest.mark.parametrize(("stage", "limit"), [("tile", 4_000), ("video", 4_000), ("sheet", 60_000)])
def test_a_full_disk_gives_an_error_and_no_preview(clip, tmp_path, capfd, stage, limit):
    """The disk fills as the first picture, the video or the sheet is about to be written."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    @bpy.app.handlers.persistent
    def fill(scene, *_):
        if stage == "tile" or (scene.sequence_editor and scene.render.is_movie_format):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))

    handlers = (
        bpy.app.handlers.render_complete if stage == "sheet" else bpy.app.handlers.render_init
    )
    handlers.append(fill)
    try:
        status = bake(clip, tmp_path / "out", "--preview", "--frames", "1:3")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        handlers.remove(fill)
    (line,) = capfd.readouterr().err.splitlines()
    assert (status, "free space" in line) == (1, True)
    assert listed(tmp_path / "out") == ["sway.blend", "sway.report.json"]
