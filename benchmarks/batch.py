"""Measures a batch on two cores against one, and its memory over 200 jobs. The result is Markdown.

    .venv/bin/python -m benchmarks.batch cores [--jobs 32] [--seconds 6]
    .venv/bin/python -m benchmarks.batch memory [--jobs 200] [--seconds 0.2]

Each times or watches the whole `poise batch` command, on generated clips with a sweep of pushes.
It needs Linux, and `cores` a quiet machine. The exit status is 1 if two cores are less than 1.7
times as fast, or if memory grows by more than 5% after the first tenth of the jobs.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.rigs import write_bvh

LEAST_SPEEDUP, MOST_GROWTH = 1.7, 1.05
_CLIPS = 4
_POISE = [sys.executable, "-c", "from poise.blender_addon.cli import run; run()"]


def write_batch(folder: Path, jobs: int, seconds: float) -> Path:
    for number in range(_CLIPS):
        write_bvh(folder, f"sway{number}.bvh", frames=round(30 * seconds) + number)
    path = folder / "job.toml"
    sweep = f"directions = {jobs // _CLIPS}\nnewtons = 150\nat = {seconds / 4}"
    path.write_text(
        f'format = 1\nclips = ["*.bvh"]\n[bake]\nsettle = false\n[vary.push]\n{sweep}\n'
    )
    return path


def start(path: Path, cores: int) -> psutil.Popen:
    """Confined to that many cores, so that one process cannot borrow a second."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    return psutil.Popen(
        [*_POISE, "batch", path, "--jobs", str(cores), "--out", path.parent / f"on{cores}"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )


def compare_cores(path: Path, jobs: int) -> bool:
    walls_s = []
    print("| Cores | Wall time [s] | Jobs a minute | Speed |\n|---|---|---|---|")
    for cores in (1, 2):
        started_s = time.perf_counter()
        run = start(path, cores)
        run.communicate()
        if run.returncode:
            sys.exit("The batch failed.")
        walls_s.append(wall_s := time.perf_counter() - started_s)
        print(f"| {cores} | {wall_s:.1f} | {60 * jobs / wall_s:.0f} | {walls_s[0] / wall_s:.2f}× |")
    return walls_s[0] / walls_s[1] >= LEAST_SPEEDUP


def watch_memory(path: Path, jobs: int) -> bool:
    run, totals_mb = start(path, 1), []
    for line in run.stdout:
        if line.startswith("["):
            totals_mb.append(sum(map(_resident_mb, (run, *run.children(recursive=True)))))
    if run.wait():
        sys.exit("The batch failed.")
    tenth = max(jobs // 10, 1)
    peaks_mb = [max(totals_mb[at : at + tenth]) for at in range(0, jobs, tenth)]
    print("| Jobs | Most memory of all processes as a job ends [MB] |\n|---|---|")
    for at, peak_mb in zip(range(0, jobs, tenth), peaks_mb, strict=True):
        print(f"| {at + 1} to {min(at + tenth, jobs)} | {peak_mb:.0f} |")
    return max(peaks_mb) <= MOST_GROWTH * peaks_mb[0]


def _resident_mb(process: psutil.Process) -> float:
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss / 1e6
    return 0.0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("cores", "memory"))
    parser.add_argument("--jobs", type=int, help=f"a multiple of {_CLIPS}")
    parser.add_argument("--seconds", type=float, help="the length of each clip")
    options = parser.parse_args()
    measure, jobs, seconds = {
        "cores": (compare_cores, 32, 6.0),
        "memory": (watch_memory, 200, 0.2),
    }[options.what]
    jobs = max((options.jobs or jobs) // _CLIPS, 1) * _CLIPS
    with tempfile.TemporaryDirectory() as folder:
        return int(not measure(write_batch(Path(folder), jobs, options.seconds or seconds), jobs))


if __name__ == "__main__":
    sys.exit(main())
