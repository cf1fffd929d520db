"""The rule of ownership for files, with no Blender."""

import subprocess
import sys

import pytest

from poise.physics_core.files.ownership import Results, save_as
from poise.physics_core.training.plan import training_files


def save(path, text="result"):
    return save_as(path, lambda partial: partial.write_text(text)).name


def test_an_edit_of_the_same_size_is_seen(tmp_path):
    save(path := tmp_path / "walk.txt")
    path.write_text("RESULT")
    assert (save(path), path.read_text()) == ("walk-2.txt", "RESULT")


def test_an_earlier_result_that_the_user_put_back_is_theirs(tmp_path):
    path = tmp_path / "walk.txt"
    for text in ("first", "second"):
        assert save(path, text) == "walk.txt"
    path.write_text("first")
    assert save(path) == "walk-2.txt"


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_link_a_folder_and_a_read_only_result_are_the_user_s(tmp_path):
    save(path := tmp_path / "walk.txt")
    path.symlink_to(path.rename(tmp_path / "moved.txt"))
    (tmp_path / "walk-2.txt").symlink_to("nowhere")
    (tmp_path / "walk-3.txt").mkdir()
    assert save(path) == "walk-4.txt"
    (tmp_path / "walk-4.txt").chmod(0o444)
    assert save(path) == "walk-5.txt"


def test_a_free_name_and_another_clip_of_that_name_leave_each_other_alone(tmp_path):
    (tmp_path / "walk.txt").write_text("the user's")
    for _ in range(2):
        assert [save(tmp_path / n) for n in ("walk.txt", "walk-2.txt")] == [
            "walk-2.txt",
            "walk-2-2.txt",
        ]


def test_a_result_in_use_is_kept(tmp_path):
    save(path := tmp_path / "walk.txt")
    assert Results(tmp_path / "walk", ["txt"], in_use=[path]).path().name == "walk-2.txt"


def test_consent_covers_only_the_file_that_was_named(tmp_path):
    for name in ("walk.bvh", "walk.2.bvh", "walk-2.bvh"):
        (tmp_path / name).write_text("the user's")
    assert Results(tmp_path / "walk", ["bvh"], overwrite=True).path().name == "walk.bvh"
    assert Results(tmp_path / "walk", ["bvh", "2.bvh"], overwrite=True).path().name == "walk-3.bvh"


def test_a_training_moves_aside_for_the_user_s_picture(tmp_path):
    (tmp_path / "hero.curve.png").write_text("the user's")
    assert training_files(tmp_path / "hero.npz").path().name == "hero-2.npz"


def test_a_damaged_record_proves_nothing(tmp_path):
    save(path := tmp_path / "walk.txt")
    (tmp_path / ".poise/walk.txt.made").write_bytes(b"\xff\0{")
    assert save(path) == "walk-2.txt"


def test_processes_that_share_a_result_never_disown_it(tmp_path):
    script = (
        "import os, pathlib, sys; from poise.physics_core.files.ownership import save_as\n"
        "for n in range(150):\n"
        "    save_as(pathlib.Path(sys.argv[1]), lambda p: p.write_text(f'{os.getpid()} {n}'))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "sum.csv"]) for _ in "ab"]
    assert [writer.wait(60) for writer in writers] == [0, 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".poise", "sum.csv"]
