"""Makes .venv from the lock file, and installs the system libraries that Blender links to."""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_VENV = ROOT / ".venv"
_LOCK = ROOT / "requirements.lock"

_DEBIAN_PACKAGES = {
    "libX11.so.6": "libx11-6",
    "libXrender.so.1": "libxrender1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXext.so.6": "libxext6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libICE.so.6": "libice6",
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libEGL_mesa.so.0": "libegl-mesa0 libgl1-mesa-dri",
}
"""The packages that provide each library. The last two rows are for rendering with no screen."""


class SetupError(Exception):
    """Something only the user can install. The message is one sentence."""


def set_up() -> Path:
    """Returns the Python of a ready environment. Does nothing when it is up to date."""
    if sys.platform == "linux":
        _install_libraries()
    python = _VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    stamp = _VENV / "poise.stamp"
    inputs = _LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()
    if python.exists() and stamp.exists() and stamp.read_text() == digest:
        return python
    if not (python.exists() and _succeeds([str(python), "-m", "pip", "--version"])):
        subprocess.run([*_python_3_11(), "-m", "venv", str(_VENV)], check=True)
    print("Installing the pinned dependencies into .venv (about 500 MB to fetch once).", flush=True)
    install = [str(python), "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*install, "--require-hashes", "-r", str(_LOCK)], check=True)
    subprocess.run([*install, "--no-build-isolation", "--editable", str(ROOT)], check=True)
    stamp.write_text(digest)
    return python


def _python_3_11() -> list[str]:
    probe = "import ensurepip, sys; sys.exit(sys.version_info[:2] != (3, 11))"
    for command in ([sys.executable], ["python3.11"], ["py", "-3.11"]):
        if _succeeds([*command, "-c", probe]):
            return command
    raise SetupError(
        "Blender's bpy module needs Python 3.11; "
        "install it with its venv module (on Debian, python3.11-venv) and run this again."
    )


def _install_libraries() -> None:
    missing = " ".join(names for library, names in _DEBIAN_PACKAGES.items() if not _loads(library))
    if not missing:
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        apt = ["sudo", "--non-interactive", *apt]
    if not (shutil.which("apt-get") and _succeeds([*apt, "--version"])):
        raise SetupError(
            f"Blender needs system libraries that are missing; run `sudo apt-get install {missing}`"
            " or your distribution's equivalent, then run this again."
        )
    print(f"Installing {missing}.", flush=True)
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *missing.split()], check=True)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _succeeds(command: list[str]) -> bool:
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True
