"""The compiled kernel against its NumPy twin, on the arguments that real runs give it."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import walking
from poise.physics_core import kernel, storage
from poise.physics_core.control.common import plan
from poise.physics_core.control.whole_body import solver
from poise.physics_core.directing import Keys
from poise.physics_core.gait_files import preset_gait
from poise.physics_core.kernel import building
from poise.physics_core.shot import Take
from poise.physics_core.simulation import simulate
from poise.physics_core.walk import Walk
from shots import captured, learned, shove, standing

pytestmark = pytest.mark.skipif(not building.host_target(), reason="no kernel for this platform")


def shots():
    """Between them: assist, hits, torque caps, stops, slopes, weak muscles, flight and a fall."""
    weak = Keys(strength=np.array([[0.5, 1, 0, 1, 0.6, 1]]))
    return [
        captured("run", 1, assist=1, pushes=shove(90, 0, 0.1)),
        standing(1.5, pushes=shove(260, 90, 0.1)),
        walking.over(captured("walk", 1, keys=weak), [(-9, -0.5), (9, 0.5)]),
        walking.walking(captured(), 0.8, "published"),
        walking.walking(captured(), 0.8),
        learned(1, pushes=shove(60, 0, 0.1), walk=Walk(preset_gait("walk"), None, np.ones(1))),
    ]


@pytest.fixture(scope="module")
def recorded():
    """By name, the arguments of the calls."""
    calls = {name: [] for name in (*kernel.TWINS, "solve")}
    call, solve, made = kernel.call, plan.solve, shots()

    def recording(name, shapes, *arguments):
        calls.get(name, []).append([np.copy(a) if type(a) is np.ndarray else a for a in arguments])
        return call(name, shapes, *arguments)

    def solving(*arguments):
        calls["solve"].append(arguments)
        return solve(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "call", recording)
        patch.setattr(plan, "solve", solving)
        for shot in made:
            simulate(shot)
        dynamics = calls["solve"][0][0].dynamics
        dynamics.ball_rows(np.random.default_rng(0).random((3, len(dynamics.balls))))
    return calls


def assert_close(found, expected, tolerance):
    assert np.shape(found) == np.shape(expected)
    assert np.abs(found - expected).max(initial=0) <= tolerance * (
        1 + np.abs(expected).max(initial=0)
    )


def test_the_library_is_built_from_these_sources():
    assert kernel.LIBRARY, "run python3 build.py setup"


def test_every_function_agrees_with_its_twin(recorded):
    exported = {
        line.split()[2].partition("(")[0]
        for source in building.SOURCES.glob("*.c")
        for line in source.read_text().splitlines()
        if line.startswith("EXPORT")
    }
    assert exported == {*kernel.TWINS, "solve_whole_body"}
    for name, (twin, compiled) in kernel.TWINS.items():
        assert recorded[name], f"nothing calls {name}"
        # On a first tick a joint may be midway between its stops, where rounding picks the nearer.
        calls = recorded[name][1:] or recorded[name]
        for arguments in calls[:: max(len(calls) // 60, 1)]:
            for found, expected in zip(compiled(*arguments), twin(*arguments), strict=True):
                assert_close(found, expected, 1e-8)


def test_the_whole_body_solve_agrees_with_its_twin(recorded):
    assisted = capped = aloft = 0
    for problem, caps_nm, guess in recorded["solve"]:
        found = solver.solve_in_kernel(problem, caps_nm, guess)
        expected = solver.solve_in_numpy(problem, caps_nm, guess)
        assert (found.assist is None) == (expected.assist is None)
        for part, twin in zip(found, expected, strict=True):
            if twin is not None:
                assert_close(part, twin, 1e-6)
        assisted += found.assist is not None
        capped += bool((np.linalg.norm(found.torques_nm, axis=1) > 0.999 * caps_nm).any())
        aloft += not len(problem.contacts.bodies)
    assert min(assisted, capped, aloft) > 3


@pytest.mark.parametrize(("clip", "tolerance"), [("run", 1e-6), ("walk", 2e-3)])
def test_a_take_is_the_same_without_the_library(tmp_path, clip, tolerance):
    """At ease the feet are anchored, and round-off can decide on which step an anchor slips."""
    shot = replace(captured(clip, 1), assist=1)
    storage.save(shot, tmp_path / "shot.npz")
    script = (
        "import json, pathlib, sys\n"
        "from poise.physics_core import kernel, shot, simulation, storage\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "take = simulation.simulate(storage.load(shot.Shot, folder / 'shot.npz'))\n"
        "storage.save(take, folder / 'take.npz')\n"
        "print(json.dumps(bool(kernel.LIBRARY)))"
    )
    command, without = [sys.executable, "-c", script, tmp_path], os.environ | {"POISE_KERNEL": "0"}
    assert not json.loads(subprocess.check_output(command, env=without, timeout=120))
    twin = storage.load(Take, tmp_path / "take.npz")
    assert_close(simulate(shot).clip.positions_m, twin.clip.positions_m, tolerance)


def test_a_library_from_other_sources_is_never_loaded(tmp_path, monkeypatch):
    name = building.library_name("linux-x64")
    for source in building.SOURCES.glob("*.[ch]"):
        (tmp_path / source.name).write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setattr(building, "SOURCES", tmp_path)
    assert building.library_name("linux-x64") == name  # as a checkout on Windows has them
    (tmp_path / "kernel.h").write_text("")
    assert building.library_name("linux-x64") != name
