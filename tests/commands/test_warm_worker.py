"""The process that stays alive between clicks."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest

import poise
from poise.blender_addon import directing
from poise.blender_addon.processes import simulation_client
from poise.blender_addon.processes.simulation_client import Worker, WorkerError, rest
from poise.blender_addon.takes import library
from poise.physics_core import storage
from poise.physics_core.directing import Span
from poise.physics_core.errors import InputError
from poise.physics_core.simulation import simulate
from scenes import keys
from shots import shove, standing
from waiting import wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's process table")


@pytest.fixture(autouse=True)
def no_process_left():
    yield
    rest()


def run(shot):
    with closing(Worker(shot, warm=True)) as worker:
        return worker, worker.take(), worker.resumed_at_s


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_one_process_serves_takes_and_refusals_and_never_an_earlier_answer():
    shot = standing(0.3)
    first, _, _ = run(shot)
    pushed = replace(shot, pushes=shove(30, 0, 0.1))
    with pytest.raises(InputError, match="outside the part"):
        run(replace(pushed, span=Span(0.2, 0.3)))
    for each, from_s in ((shot, None), (pushed, 0.1), (standing(0.2), None)):
        worker, take, resumed_at_s = run(each)
        assert (worker.pid, resumed_at_s) == (first.pid, from_s)
        np.testing.assert_array_equal(take.clip.rotations, simulate(each).clip.rotations)
    rest()
    assert not first.folder.exists()


def test_a_cancel_or_a_crash_is_followed_by_a_new_process():
    cancelled = Worker(standing(30), warm=True)
    cancelled.close()
    with closing(Worker(standing(30), warm=True)) as crashed:
        os.kill(crashed.pid, signal.SIGTERM)
        with pytest.raises(WorkerError):
            crashed.take()
    last, _, _ = run(standing(0.1))
    assert len({cancelled.pid, crashed.pid, last.pid}) == 3
    assert [each.folder.exists() for each in (cancelled, crashed, last)] == [False, False, True]


def test_changed_code_or_a_changed_environment_needs_a_new_process(tmp_path, monkeypatch):
    monkeypatch.setattr(simulation_client, "_WATCHED", (tmp_path,))
    (source := tmp_path / "a.py").write_text("a = 1")
    process = simulation_client.WorkerProcess()
    assert process.is_sound
    with monkeypatch.context() as patch:
        patch.setenv("POISE_KERNEL", "changed")
        assert not process.is_sound
    assert process.is_sound
    source.write_text("a = 12")
    assert not process.is_sound
    process.close()


@linux_only
def test_it_ends_when_left_idle_and_the_next_shot_starts_another(monkeypatch):
    monkeypatch.setattr(simulation_client, "IDLE_S", 0.2)
    first, _, _ = run(standing(0.1))
    wait_until(lambda: has_ended(first.pid))
    assert run(standing(0.1))[0].pid != first.pid
    assert not first.folder.exists()


@linux_only
@pytest.mark.parametrize("seconds", [0.1, 60])
def test_it_ends_and_tidies_up_when_its_parent_is_killed_idle_or_busy(tmp_path, seconds):
    storage.save(standing(seconds), tmp_path / "shot.npz")
    script = """if True:
        import os, pathlib, sys, time
        from poise.blender_addon.processes.simulation_client import Shot, Worker, storage
        worker = Worker(storage.load(Shot, pathlib.Path(sys.argv[1])), warm=True)
        while worker.running and not 0 < worker.progress < 0.01:
            time.sleep(0.005)
        print(worker.pid, worker.folder, sep="\\n", flush=True)
        os.kill(os.getpid(), 9)"""
    parent = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "shot.npz"], stdout=subprocess.PIPE
    )
    pid, folder = parent.stdout.decode().splitlines()
    wait_until(lambda: has_ended(pid), limit_s=3)
    assert not Path(folder).exists()


def test_simulate_bakes_a_changed_push_as_a_full_run_would_and_says_from_when(walker):
    def click():
        assert bpy.ops.poise.simulate() == {"FINISHED"}
        action = walker.poise.result.take_action
        return library.report_of(action), keys(walker, action)

    walker.poise.settle = False
    arrow = directing.add_push(walker, "chest", 25, direction=(1, 0, 0)).arrow
    first, before = click()
    arrow.rotation_euler.z += 2
    resumed, after = click()
    poise.unregister()
    poise.register()
    full, full_keys = click()
    assert (first.resumed_at, resumed.resumed_at, full.resumed_at) == (None, 25, None)
    assert "frame 25" in resumed.summary()
    assert before != after == full_keys
