"""Batches in real processes, which really crash, hang and are killed."""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from batches import all_gone, baked_keys, bakers, busy_baker, job_file, put, start, summary, until
from poise.blender_addon.batching.job_file import load_batch
from poise.blender_addon.cli import main
from rigs import bvh_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /proc")
CLIP = bvh_text(frames=10)
PUSHES = "[vary.push]\ndirections = 2\nnewtons = [100, 200]\nat = 0.1\n"
PUSHES += "[bake]\nsettle = false\n"
ENDLESS = 'controller = "simbicon"\nseconds = 300\n'


def batch(path, *flags):
    return main(["batch", str(path), *flags])


def hidden(out):
    return sorted(path.name for path in out.rglob("*") if "partial" in path.name)


def written(out):
    return {path.stem: path.stat().st_mtime_ns for path in out.glob("*.blend")}


def test_bake_takes_a_folder_that_holds_its_results_and_a_glob(tmp_path, capfd):
    for name in ("a/sway.bvh", "b/sway.bvh"):
        put(tmp_path / name, CLIP)
    put(tmp_path / "b/torn.bvh", CLIP[:-200])
    out = tmp_path / "a/out"
    for inputs in ([tmp_path], [tmp_path / "**" / "*"]):
        assert main(["bake", *map(str, inputs), "--out", str(out), "--export", "bvh"]) == 2
        (line,) = capfd.readouterr().err.splitlines()
        assert "torn.bvh" in line
        ends = ("blend", "bvh", "report.json")
        expected = {f"{stem}.{end}" for stem in ("sway", "sway-2") for end in ends}
        assert {path.name for path in out.glob("[!.]*")} == expected


def test_a_bad_a_crashing_and_a_hanging_job_each_fail_alone(tmp_path):
    put(tmp_path / "clips/a.bvh", CLIP)
    put(tmp_path / "clips/b.bvh")
    text = f"[variant.crashes]\n{ENDLESS}[variant.hangs]\n{ENDLESS}[variant.good]\n"
    run = start("batch", job_file(tmp_path, text), "--jobs", 1, "--time-limit", 4)
    until(lambda: busy_baker(run)).send_signal(signal.SIGSEGV)
    assert "a__crashes: Blender crashed or was killed (SIGSEGV)" in run.stderr.readline()
    stuck = until(lambda: busy_baker(run))
    stuck.suspend()
    run.communicate(timeout=60)
    assert run.returncode == 1
    assert all_gone([stuck])
    rows = summary(tmp_path / "takes")
    assert [row["status"] for row in rows.values()] == [
        *["failed"] * 2,
        "baked",
        *["bad input"] * 3,
    ]
    assert "time limit of 4 s" in rows["a__hangs"]["reason"]
    assert "not a BVH" in rows["b__good"]["reason"]
    assert list(written(tmp_path / "takes")) == ["a__good"]


def test_a_run_killed_as_it_writes_leaves_nothing_and_resumes(tmp_path):
    put(tmp_path / "clips/a.bvh", CLIP)
    out, scratch = tmp_path / "clips", tmp_path / "tmp"
    scratch.mkdir()
    path = job_file(tmp_path, f'{PUSHES}export = "fbx"\n', out="clips")
    run = start("batch", path, "--jobs", 1, env=os.environ | {"TMPDIR": str(scratch)})
    baker = until(lambda: busy_baker(run))
    assert [run.stdout.readline()[:5] for _ in range(2)] == ["4 job", "[1/4]"]
    first = min(written(out).items(), key=lambda item: item[1])

    def caught_writing():
        baker.resume()
        until(lambda: any(out.glob(".*.partial.*")), pause_s=0.001)
        baker.suspend()  # Now it cannot tidy up, or even notice that it is an orphan.
        until(lambda: baker.status() == psutil.STATUS_STOPPED)
        return any(out.glob(".*.partial.*"))

    until(caught_writing)
    family = run.children(recursive=True)
    run.kill()
    run.communicate()
    until(lambda: all_gone(family), 10)
    assert (hidden(out), list(scratch.iterdir())) == ([], [])

    put(out / ".a__chest-180deg-200N-at0_1s.77.partial.blend@")  # As after a power cut.
    assert batch(path, "--jobs", "1") == 0
    assert first in written(out).items()
    assert (len(written(out)), hidden(out)) == (4, [])
    assert [row["status"] for row in summary(out).values()] == ["baked"] * 4
    put(out / f"{first[0]}.edited.blend")
    assert {job.clip.name for job in load_batch(path).jobs} == {"a.bvh", f"{first[0]}.edited.blend"}


def test_only_what_changed_is_baked_again(tmp_path, capfd):
    for name in "abcd":
        put(tmp_path / f"clips/{name}.bvh", CLIP)
    preset = put(tmp_path / "body.json", '{"format": 1}')
    path, out = job_file(tmp_path, '[bake]\nragdoll = "body.json"\n'), tmp_path / "takes"

    def pending():
        capfd.readouterr()
        assert batch(path, "--dry-run") == 0
        lines = capfd.readouterr().out.splitlines()
        return "".join(line.split()[1] for line in lines if line.startswith("pending"))

    assert batch(path, "--jobs", "1") == 0
    before = written(out)
    (tmp_path / "clips/a.bvh").touch()
    assert pending() == ""
    put(tmp_path / "clips/b.bvh", bvh_text(frames=12))
    (out / "c.report.json").unlink()
    put(out / ".poise/d.json", '{"format": 1, "ki')
    assert pending() == "bcd"
    assert batch(path, "--jobs", "1") == 0
    assert [name for name in "abcd" if written(out)[name] != before[name]] == [*"bcd"]
    assert summary(out)["b"]["frames"] == "12"
    put(preset, '{"format": 1 }')
    assert pending() == "abcd"
    put(preset, '{"format": 1}')
    assert pending() == ""
    put(path, path.read_text() + "assist = 0.5")
    assert pending() == "abcd"


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    """A job file whose two shards ran at once into one folder."""
    folder = tmp_path_factory.mktemp("sharded")
    put(folder / "clips/a/sway.bvh", CLIP)
    put(folder / "clips/b/SWAY.bvh", bvh_text(frames=60))
    path = job_file(folder, "[vary.push]\ndirections = 2\nnewtons = 200\nat = 0.1\n")
    runs = [start("batch", path, "--shard", f"{n}/2", "--jobs", 1) for n in (1, 2)]
    assert [(run.communicate(timeout=120)[1], run.returncode) for run in runs] == [("", 0)] * 2
    return path


def test_shards_share_a_folder_and_a_summary_and_bake_what_bake_does(sharded, tmp_path):
    out = sharded.parent / "takes"
    rows = summary(out)
    assert [row["status"] for row in rows.values()] == ["baked"] * 4
    assert set(written(out)) == set(rows)
    (out / "summary.csv").unlink()
    assert batch(sharded, "--summary") == 0
    assert summary(out) == rows
    clip = sharded.parent / "clips/b/SWAY.bvh"
    assert main(["bake", str(clip), "--push=0.1:chest:-200,0,0:0.2", "--out", str(tmp_path)]) == 0
    alone = baked_keys(tmp_path / "SWAY.blend")
    assert baked_keys(out / "b-SWAY__chest-180deg-200N-at0_1s.blend") == alone
    assert baked_keys(out / "b-SWAY__chest-000deg-200N-at0_1s.blend") != alone


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_takes(sharded, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        out = tmp_path / "takes"
        run = start("batch", sharded, "--out", out, "--scheduler", cluster.scheduler_address)

        def caught_working():
            for nanny, worker in zip(cluster.workers.values(), workers, strict=True):
                if (
                    busy_baker(worker)
                    and cluster.scheduler.workers[nanny.worker_address].processing
                ):
                    return worker
            return None

        victim = until(caught_working)
        orphans = victim.children()
        victim.kill()
        assert (run.communicate(timeout=120)[1], run.returncode) == ("", 0)
        assert all_gone(orphans)
        assert not any(bakers(worker) for worker in workers if worker != victim)
    local = sharded.parent / "takes"
    assert (set(written(out)), hidden(out)) == (set(written(local)), [])
    for name in written(local):
        assert baked_keys(out / f"{name}.blend") == baked_keys(local / f"{name}.blend")


@pytest.mark.parametrize(
    ("preamble", "words"),
    [("", "No Dask scheduler answers"), ("sys.modules['distributed'] = None", "poise[farm]")],
)
def test_an_absent_scheduler_or_dask_gets_one_line(tmp_path, preamble, words):
    put(tmp_path / "clips/a.bvh")
    script = f"import sys\n{preamble}\nfrom poise.blender_addon.cli import run\nrun()"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = ["--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}"]
        done = subprocess.run(
            [sys.executable, "-c", script, "batch", job_file(tmp_path), *flags],
            env=os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"},
            capture_output=True,
            text=True,
            timeout=60,
        )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, words in line) == (2, True)
    assert not (tmp_path / "takes").exists()
