"""`poise train` and the Train button, as far as the trainer's door and back."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import bpy
import pytest

from batches import all_gone, put, start, until
from directed import shot_of, twin_of
from places import ROOT
from poise.blender_addon import directing
from poise.blender_addon.cli import main
from poise.blender_addon.commands.arguments import parse
from poise.blender_addon.learning.lesson import read_lesson
from poise.blender_addon.learning.output import files_of, fresh_path
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.ui.operators import training_monitor
from poise.physics_core.policy_files import DEMO_POLICY, load_policy
from poise.physics_core.training.plan import LIBRARIES
from scene_state import scene_state

BRIEFLY = ("--minutes=0.69", "--jobs=1")
"""Each run is stopped at its first line of progress, which comes after three episodes."""
needs_extra = pytest.mark.skipif(
    not all(map(find_spec, LIBRARIES)), reason="the learn extra is not installed"
)
posix = pytest.mark.skipif(os.name != "posix", reason="it sends signals, or runs a shell script")


@pytest.fixture
def blend(walker, tmp_path):
    animate(walker, "walk", cycles=1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    return tmp_path / "walk.blend"


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main(["train", "--minutes=0.1", *map(str, arguments)]) == 2
    (sentence,) = capsys.readouterr().err.splitlines()
    return sentence


def test_its_own_flags_do_not_leak_into_the_settings():
    flags = (
        "--out a.npz --minutes 3 --method Tasks --heading --resume --seed 4 --mass 60 --frames 2:9"
    )
    request = parse(["train", "a.bvh", *flags.split()])
    assert request.reading.flags == {"mass_kg": 60, "frames": (2, 9)}
    plan = request.plan
    assert (plan.minutes, plan.heading, plan.resume, plan.seed) == (3, True, True, 4)
    assert plan.method == "tasks"


def test_bad_input_is_refused_before_anything_is_written(blend, tmp_path, capsys):
    mine, out = put(tmp_path / "mine.npz"), tmp_path / "new.npz"
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for flags, words in (
        (("--out", blend), "ends in .npz"),
        (("--out", mine / "inside.npz"), "cannot be written"),
        (("--out", out, "--resume"), "to resume from"),
        (("--out", out, "--minutes", "nan"), "use a number above 0"),
        (("--out", out, "--python", tmp_path / "none"), "There is no Python"),
        (("--out", out, "--action", "Dance"), '"Dance"'),
        (("--out", out, "--assist", 1), "see `poise train --help`"),
    ):
        assert words in refusal(capsys, blend, *flags)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_two_characters_need_a_choice(walker, tmp_path, capsys):
    twin_of(walker, "Twin", x=2).poise.action = walker.animation_data.action
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "two.blend"))
    assert "--armature" in refusal(capsys, tmp_path / "two.blend", "--out", tmp_path / "a.npz")


@posix
def test_a_python_without_the_extra_is_told_how_to_get_it(blend, tmp_path, capsys, monkeypatch):
    venv.create(tmp_path / "bare", symlinks=True)
    # This Python's libraries must not reach another.
    monkeypatch.setenv("PYTHONPATH", str(Path(find_spec("numpy").origin).parents[1]))
    flags = (blend, "--out", tmp_path / "a.npz", "--python")
    sentence = refusal(capsys, *flags, tmp_path / "bare")
    assert 'pip install ".[learn]"' in sentence and "numpy" in sentence
    assert "cannot run Poise" in refusal(capsys, *flags, shutil.which("false"))


def test_the_launcher_and_its_spawned_children_load_the_copy_that_holds_it(tmp_path):
    copy = tmp_path / "any name"
    launcher = put(copy / "blender_addon" / "processes" / "launcher.py")
    for name in ("__init__.py", launcher.relative_to(copy)):
        shutil.copy(ROOT / name, copy / name)
    put(
        copy / "physics_core" / "training" / "worker.py",
        "import multiprocessing\n"
        "def where():\n    print(__file__, flush=True)\n"
        "def serve(folder):\n    where()\n"
        "    multiprocessing.get_context('spawn').Process(target=where).start()\n",
    )
    for package in ("physics_core", "physics_core/training"):
        put(copy / package / "__init__.py", "")
    command = [sys.executable, "-P", launcher, "physics_core.training.worker", "."]
    printed = subprocess.check_output(command, text=True)
    assert [Path(line).parents[2] for line in printed.splitlines()] == [copy, copy]


def test_the_lesson_is_the_bakes_own_ragdoll_whatever_else_is_set_up(walker):
    twin = twin_of(walker, "Twin", x=2)
    directing.add_character(walker, twin)
    walker.poise.use_size, walker.poise.leg_m = True, 0.7  # The lead's scale is the twin's too.
    baked = shot_of(twin).others[0]
    twin.poise.controller = "learned"  # With no policy yet.
    bpy.data.objects.remove(directing.add_push(walker).arrow)
    before = scene_state(walker)
    shot = read_lesson(twin).shot
    assert (shot.ragdoll.mass_kg, shot.others) == (baked.ragdoll.mass_kg, ())
    assert (shot.clip.positions_m == baked.clip.positions_m).all()
    assert scene_state(walker) == before


def test_the_button_never_picks_a_file_that_holds_an_earlier_training(walker, tmp_path):
    put(tmp_path / "Rig_Walk.checkpoint.npz")
    assert fresh_path(tmp_path, "../Rig|Walk") == tmp_path / "Rig_Walk-2.npz"
    directing.set_policy(walker)
    walker.poise.training.resume, shipped = True, DEMO_POLICY.read_bytes()
    with pytest.raises(RuntimeError, match="Resume needs a policy that you trained"):
        bpy.ops.poise.train()
    assert DEMO_POLICY.read_bytes() == shipped


@posix
@needs_extra
def test_ctrl_c_saves_and_the_button_resumes(blend, walker, tmp_path):
    out = tmp_path / "policies" / "walk.npz"
    run = start("train", blend, "--out", out, *BRIEFLY, "--mass", 60, start_new_session=True)
    next(line for line in run.stdout if "samples" in line)
    children = run.children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)  # As a terminal does.
    printed, complaint = run.communicate(timeout=120)
    assert run.returncode == 1 and "--resume" in complaint
    assert sorted(out.parent.glob("[!.]*")) == sorted(files_of(out))
    assert children and until(lambda: all_gone(children))
    advice = parse(shlex.split(printed.partition("Bake with it: poise ")[2]))
    assert (advice.inputs, advice.flags["mass_kg"], advice.flags["policy"]) == ((blend,), 60, out)

    first, saved = load_policy(out), walker.poise
    saved.use_mass, saved.mass_kg, saved.policy = True, 60, str(out)
    saved.training.minutes, saved.training.resume = 0.1, True
    assert bpy.ops.poise.train() == {"FINISHED"}
    assert (saved.policy, settings_of(walker).policy) == ("//policies/walk.npz", out)
    policy = shot_of(walker).policy
    assert policy.samples > first.samples
    assert policy.clip_name == walker.animation_data.action.name
    assert training_monitor.state.run is None


@posix
@needs_extra
@pytest.mark.slow
def test_a_killed_command_leaves_a_checkpoint_under_a_free_name_and_nothing_else(blend, tmp_path):
    out, scratch = tmp_path / "walk.npz", tmp_path / "scratch"
    scratch.mkdir()
    mine = put(tmp_path / "walk.curve.png", "the user's")
    run = start("train", blend, "--out", out, *BRIEFLY, env=os.environ | {"TMPDIR": str(scratch)})
    next(line for line in run.stdout if "samples" in line)
    children = run.children(recursive=True)
    run.kill()
    run.communicate()
    assert children and until(lambda: all_gone(children))
    assert all(map(Path.exists, files_of(tmp_path / "walk-2.npz")))
    assert mine.read_text() == "the user's" and not list(scratch.glob("poise-*"))
