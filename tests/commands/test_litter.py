"""Nothing temporary outlasts a run, or the run after a killed one; and nothing else is removed."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest

from batches import all_gone, put, start, until
from poise.blender_addon.processes import janitor
from poise.physics_core.files.atomic import replacing
from rigs import bvh_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it suspends and kills processes")

_WRITER = """if True:
    import pathlib, sys
    from poise.physics_core.files.litter import partial_file, temporary_folder
    with temporary_folder() as folder, partial_file(pathlib.Path(sys.argv[1])) as partial:
        for path in (folder / "frame.png", partial, pathlib.Path(f"{partial}@")):
            path.write_text("half")
        print(flush=True)
        input()"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def bake(tmp_path):
    clip = put(tmp_path / "walk.bvh", bvh_text(frames=8))
    return lambda *flags: start("bake", clip, "--out", tmp_path / "out", *flags)


def litter(tmp_path):
    return [*(tmp_path / "tmp").iterdir(), *tmp_path.rglob("*partial*")]


def descendant(run, words):
    with suppress(psutil.Error):
        return next((c for c in run.children(True) if words in " ".join(c.cmdline())), None)


def writer(path):
    """A process in the middle of writing this result."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", _WRITER, path], **pipes)
    assert process.stdout.readline()
    return process


def test_a_bake_leaves_nothing_of_its_own_or_of_one_that_was_killed(tmp_path, temporary, bake):
    run = bake()
    until(lambda: any(temporary.rglob("blender_*")))
    family = [*run.children(recursive=True), run]  # The janitor too, as in a power cut.
    for process in family:
        process.kill()
    run.communicate()
    until(lambda: all_gone(family))
    put(tmp_path / "out" / f".walk.{run.pid}.partial.blend@")
    assert len(litter(tmp_path)) == 2
    rerun = bake("--export", "glb")
    assert (rerun.communicate()[1], rerun.returncode) == ("", 0)
    assert litter(tmp_path) == []


def test_a_bake_that_is_killed_alone_needs_no_second_run(tmp_path, temporary, bake):
    run = bake()
    until(lambda: any(temporary.rglob("blender_*")))
    run.kill()
    run.communicate()
    until(lambda: litter(tmp_path) == [], 10)


def test_a_killed_search_is_one_sentence_and_leaves_nothing(tmp_path, temporary, bake):
    run = bake("--effort", "final", "--jobs", 2)
    until(lambda: descendant(run, "physics_core.worker")).send_signal(signal.SIGKILL)
    (sentence,) = run.communicate()[1].splitlines()
    assert run.returncode == 1 and "stopped unexpectedly (SIGKILL)" in sentence
    assert litter(tmp_path) == []


def test_only_what_is_abandoned_and_poises_own_is_removed(tmp_path, temporary):
    from poise.physics_core.files.litter import temporary_folder

    def run_again():
        with temporary_folder(), replacing(tmp_path / "walk.blend") as partial:
            partial.write_text("whole")
        return set(tmp_path.rglob("*"))

    for name in ("walk.partial", ".notes.9999999.partial.txt", "tmp/poise-ideas/a.txt"):
        put(tmp_path / name)
    put(tmp_path / f".walk.{os.getppid()}.partial.fbx")  # Its process is alive.
    put(tmp_path / ".run.9999999.partial.blend")
    put(tmp_path / ".run.9999999.partial.blend~", "another machine")
    others = set(tmp_path.rglob("*")) | {tmp_path / "walk.blend"}
    writers = [writer(tmp_path / name) for name in ("walk.blend", "jump.glb")]
    busy = set(tmp_path.rglob("*")) | others
    janitor.sweep(janitor.partial_files(tmp_path / "jump"))  # As a batch does around each job.
    assert run_again() == busy != others
    for process in writers:
        process.kill()
        process.communicate()
    assert run_again() == others


def test_a_folder_stays_while_an_orphan_uses_one_inside_it(tmp_path, temporary, monkeypatch):
    from poise.physics_core.files.litter import temporary_folder

    with temporary_folder() as outer:
        monkeypatch.setenv("TMPDIR", str(outer))
        orphan = writer(tmp_path / "walk.blend")
    with temporary_folder():
        assert any(outer.rglob("frame.png"))
    orphan.communicate(b"\n")
    with temporary_folder():
        assert not outer.exists()
