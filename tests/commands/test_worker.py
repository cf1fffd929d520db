import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from poise.blender_addon import job
from poise.blender_addon.processes.simulation_client import Worker, WorkerError
from poise.blender_addon.samples.mannequin import animate
from poise.blender_addon.settings import Settings
from poise.physics_core.simulation import simulate
from scene_state import scene_state
from waiting import wait_until


@pytest.fixture
def long_shot(walker):
    animate(walker, "walk", cycles=20)
    return job.prepare(walker, Settings()).shot


def test_the_worker_gives_the_same_take_as_this_process(walker):
    shot = job.prepare(walker, Settings()).shot
    worker = Worker(shot)
    take = worker.take()
    assert worker.progress == pytest.approx(1, abs=0.05)
    worker.close()
    np.testing.assert_array_equal(take.clip.positions_m, simulate(shot).clip.positions_m)
    assert not worker.folder.exists()


def test_cancelling_leaves_the_scene_as_it_was_and_no_file(walker, long_shot):
    before = scene_state(walker)
    worker = Worker(long_shot)
    wait_until(lambda: worker.progress > 0)
    assert worker.running
    worker.close()
    assert not worker.running
    assert not worker.folder.exists()
    assert scene_state(walker) == before


def test_a_crash_is_one_sentence(long_shot):
    worker = Worker(long_shot)
    os.kill(worker.pid, signal.SIGTERM)
    with pytest.raises(WorkerError, match="stopped unexpectedly"):
        worker.take()
    worker.close()
    assert not worker.folder.exists()


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads Linux's process table")
def test_cancelling_final_effort_ends_its_helpers(walker):
    worker = Worker(job.prepare(walker, Settings(effort="final")).shot, jobs=2)

    def living():
        found = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group = stat.read_text().rpartition(")")[2].split()[:3]
                found += state != "Z" and int(group) == worker.pid
        return found

    wait_until(lambda: living() >= 3)
    worker.close()
    wait_until(lambda: living() == 0)
    assert not worker.folder.exists()


@pytest.mark.skipif(os.name != "posix", reason="uses a process group")
@pytest.mark.parametrize("crashes", [False, True])
def test_closing_ends_every_process_in_the_workers_group(long_shot, crashes):
    worker = Worker(long_shot)
    # The worker's own children inherit this group.
    member = subprocess.Popen(["sleep", "30"], process_group=worker.pid)
    if crashes:
        os.kill(worker.pid, signal.SIGKILL)
        wait_until(lambda: not worker.running)
    worker.close()
    assert member.wait(timeout=5) == -signal.SIGKILL
