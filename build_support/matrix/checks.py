"""One row of the matrix: an installation, and bakes with it. Each returns what it found."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..environment import ROOT, find_python, python_in
from .blenders import Blender

_LONGEST_S = 900
# Users' folders have spaces and accents in their names.
_PREFIX = "poise é "
_DEMO = """
import os, sys, bpy, poise
poise.register()
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.poise.add_demo()
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("shove.blend"))
import json, platform, numpy, poise.physics_core.kernel as kernel
found = dict(blender=".".join(map(str, bpy.app.version)), system=platform.system(),
    python=platform.python_version(), numpy=numpy.__version__, kernel=kernel.LIBRARY is not None)
with open("found.json", "w") as file:
    json.dump(found, file)
os._exit(0)
"""


class CheckError(Exception):
    """The message has the output of the step that failed."""


def check_zip(archive: Path, blender: Blender) -> dict[str, Any]:
    """In a new profile. Everything that the Blender needs is in one temporary folder."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name)
        (profile := folder / "profile").mkdir()
        variables = blender.variables | {"BLENDER_USER_RESOURCES": blender.path(profile)}
        script = Path(shutil.copy(Path(__file__).with_name("inside.py"), folder))
        arguments = map(blender.path, [Path(shutil.copy(archive, folder)), folder])
        _run([*blender.running(script), *arguments], folder, variables)
        if blender.is_program:  # A new session, which has only the saved preferences to go by.
            bake = ["-b", str(folder / "shove.blend"), "-c", "poise"]
            _bake([*blender.command, *bake], [], folder, variables)
        return json.loads((folder / "found.json").read_text())


def check_pip(version: str) -> dict[str, Any]:
    """The last commit from a git URL, with its dependencies; then a wheel of the working tree."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name)
        _run([find_python(version), "-m", "venv", "venv"], folder)
        python = python_in(folder / "venv")
        pip: list[str | Path] = [python, "-m", "pip"]
        _run([*pip, "wheel", "--no-deps", ROOT], folder)
        for source in (f"git+{ROOT.as_uri()}", next(folder.glob("poise-*.whl"))):
            _run([*pip, "uninstall", "--yes", "poise"], folder)
            _run([*pip, "install", "--only-binary=pybullet,pybullet-arm64", source], folder)
            _run([python, "-c", _DEMO], folder)
            _bake([python.with_name("poise")], ["shove.blend"], folder, {})
            if not (found := json.loads((folder / "found.json").read_text()))["kernel"]:
                break
        return found


def _bake(
    poise: Sequence[str | Path], inputs: list[str], folder: Path, variables: dict[str, str]
) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as out:
        _run([*poise, "bake", *inputs, "--frames", "1:24", "--out", out], folder, variables)
        report = json.loads(Path(out, "shove.report.json").read_text(encoding="utf-8"))
    if (report["frame_end"], report["fell_at"]) != (24, None):
        raise CheckError(f"The command did not bake the walk: {report}")


def _run(
    command: Sequence[str | Path], folder: Path, variables: dict[str, str] | None = None
) -> None:
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        subprocess.run(
            command,
            cwd=folder,
            env=inherited | (variables or {}),
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_LONGEST_S,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as fault:
        raise CheckError(f"{(fault.output or b'').decode(errors='replace')}{fault}") from None
