"""Helpers for the tests of batches."""

import csv
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from poise.blender_addon.batching.tasks import TASK_FILE
from poise.blender_addon.importing.loader import load_file
from scenes import keys

POISE = [sys.executable, "-c", "from poise.blender_addon.cli import run; run()"]


def job_file(folder, text="", clips='["clips"]', out="takes"):
    path = folder / "job.toml"
    path.write_text(f'format = 1\nclips = {clips}\nout = "{out}"\n{text}', encoding="utf-8")
    return path


def put(path, text="not a clip"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen([*POISE, *map(str, arguments)], **pipes, **options)


def summary(out):
    """The CSV's rows by job."""
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["job"]: row for row in csv.DictReader(file)}


def baked_keys(path):
    (armature,) = load_file(path)
    return keys(armature, armature.animation_data.action)


def until(find, limit_s=60, pause_s=0.02):
    """Waits for something to be found, and returns it."""
    deadline = time.monotonic() + limit_s
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(pause_s)
    return found


def bakers(parent):
    """The children of this process that have loaded Blender."""
    found = []
    for child in parent.children():
        with suppress(psutil.Error, OSError):
            is_baker = "child_main" in " ".join(child.cmdline())
            if is_baker and "/bpy/" in Path(f"/proc/{child.pid}/maps").read_text():
                found.append(child)
    return found


def busy_baker(parent):
    """One of those that has taken up its task, or None."""
    for child in bakers(parent):
        with suppress(psutil.Error):
            if not Path(*child.cmdline()[-1:], TASK_FILE).exists():
                return child
    return None


def all_gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))
