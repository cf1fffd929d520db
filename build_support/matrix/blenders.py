"""The Blenders of the matrix. Each has NumPy, and neither PyBullet nor Poise."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from ..environment import LOCK, ROOT, conda_python, find_python, install_missing, python_in

PYTHONS = {"4.2": "3.11", "4.5": "3.11", "5.2": "3.13"}
"""The Python that each release of the bpy module is built for."""
_FOLDER = ROOT / "build" / "matrix"
_PACKAGES = (
    "bpy", "numpy", "attrs", "cattrs", "certifi", "charset-normalizer", "idna", "requests",
    "typing-extensions", "urllib3", "zstandard",
)  # fmt: skip
_OLDEST_LOCK = Path(__file__).with_name("oldest.lock")


class Blender(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    is_program: bool = False
    """Otherwise the command is a Python that has the bpy module."""
    drive: str = ""
    """The one on which wine shows this machine's files."""

    def running(self, script: Path) -> list[str]:
        """The command for a script. Its arguments go last."""
        options = ["-b", "--python-exit-code", "1", "--python"] if self.is_program else []
        return [*self.command, *options, self.path(script), "--"]

    def path(self, path: Path) -> str:
        return self.drive + str(path).replace("/", "\\") if self.drive else str(path)


def module(version: str) -> Blender:
    """The bpy module for this system."""
    pins = _pins(version, sys.platform)
    folder = _folder_for(version, pins)
    if not (stamp := folder / "poise.stamp").exists():
        python = find_python(PYTHONS[version])
        subprocess.run([python, "-m", "venv", "--clear", "--without-pip", folder], check=True)
        packages = next(folder.rglob("site-packages"))
        if sys.platform != "win32" and f"bpy=={distribution('bpy').version} " in pins:
            for pattern in ("bpy", "numpy*"):  # This environment has them, and they weigh 1 GB.
                for found in Path(str(distribution("bpy").locate_file(""))).glob(pattern):
                    (packages / found.name).symlink_to(found)
        else:
            _install(pins, packages, "--python-version", PYTHONS[version])
        stamp.touch()
    return Blender([str(python_in(folder))], {})


def under_wine(version: str) -> Blender:
    """The bpy module for Windows, in conda-forge's Python for Windows, laid out as Blender is.

    Like a new Windows, it has no C++ runtime but the one in `blender.crt`.
    """
    install_missing("" if shutil.which("wine") else "wine wine64")
    pins = _pins(version, "win32")
    folder = _folder_for(f"wine-{version}", pins)
    python = folder / version / "python" / "bin"
    conda_python(PYTHONS[version], python, "--platform", "win-64")
    variables = {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        # No offer to download .NET or a browser, and Microsoft's own C library, from conda-forge.
        # No WMI either: wine 8's crashes Python 3.13's `platform` module.
        "WINEDLLOVERRIDES": "mscoree,mshtml,wbemprox=;ucrtbase=n,b;msvcp140,vcruntime140_1=n",
        "WINEPATH": f"Z:{python / 'Library' / 'bin'}",
    }
    if not (stamp := folder / version / "poise.stamp").exists():
        target = "--python-version", PYTHONS[version], "--platform", "win_amd64"
        _install(pins, python / "Lib" / "site-packages", *target)
        _move_runtime(python, folder / "blender.crt")
        windows_10 = ["wine", "winecfg", "/v", "win10"]
        subprocess.run(windows_10, env=os.environ | variables, check=True, capture_output=True)
        stamp.touch()
    return Blender(["wine", str(python / "python.exe")], variables, drive="Z:")


def _move_runtime(python: Path, runtime: Path) -> None:
    """Out of Python's sight. The bpy module gets a copy, as Blender's program finds its own."""
    runtime.mkdir(exist_ok=True)
    for folder in (python, python / "Library" / "bin"):
        for library in (*folder.glob("msvcp140*.dll"), *folder.glob("vcruntime140_1.dll")):
            library.replace(runtime / library.name)
    shutil.copytree(runtime, python / "Lib" / "site-packages" / "bpy", dirs_exist_ok=True)


def _pins(version: str, platform: str) -> str:
    """The locked requirements for bpy and what it imports, without the markers that chose them."""
    python = PYTHONS[version]
    place = {"python_version": python, "python_full_version": python, "sys_platform": platform}
    pins = {}
    for lock in [LOCK, _OLDEST_LOCK] if version == "4.2" else [LOCK]:
        for line, hashes in re.findall(r"(?m)^(\w.*) \\\n((?: +--hash.*\n)+)", lock.read_text()):
            pin = Requirement(line)
            if pin.marker is None or pin.marker.evaluate(place):
                pins[pin.name] = f"{pin.name}{pin.specifier} \\\n{hashes}"
    return "".join(pins[name] for name in _PACKAGES if name in pins)


def _folder_for(name: str, pins: str) -> Path:
    """Named after the pins too, so that changing them gives a new one."""
    folder = _FOLDER / name / hashlib.sha256(pins.encode()).hexdigest()[:8]
    if not folder.exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
    return folder


def _install(pins: str, packages: Path, *options: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    pip += ["--require-hashes", "--only-binary=:all:", "--upgrade", "--root-user-action=ignore"]
    pip += ["--ignore-requires-python"]  # It would judge by the Python that runs pip.
    with tempfile.TemporaryDirectory() as folder:
        (requirements := Path(folder, "requirements.txt")).write_text(pins)
        subprocess.run([*pip, *options, "--target", packages, "-r", requirements], check=True)
