"""Makes .venv from the lock files, and gets the Pythons and system libraries that Blender needs."""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.lock"
LEARN_LOCK = ROOT / "learn.lock"
TORCH = "torch==2.13.0"
"""In no lock file: its CPU and CUDA builds have different hashes and dependencies."""
_VENV = ROOT / ".venv"
_READERS = ROOT / "tests" / "readers"
_READER_PACKAGES = {"assimp": "assimp-utils", "node": "nodejs", "npm": "npm"}
"""The Debian package of each program with which the tests read exports."""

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
    """Something only the user can put right. The message is one sentence."""


def run_command(main: Callable[[], int]) -> NoReturn:
    """Exits with the function's status, and with a sentence in place of a traceback."""
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Failed with status {error.returncode}: {' '.join(map(str, error.cmd))}")


def set_up(*, learn: bool = False) -> Path:
    """Returns the Python of a ready environment. Does nothing when it is up to date.

    `learn` adds the extra of that name.
    """
    if sys.platform == "linux":
        install_missing(" ".join(_DEBIAN_PACKAGES[lib] for lib in _DEBIAN_PACKAGES if _lacks(lib)))
    python = python_in(_VENV)
    inputs = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    _once(_install, python, "poise.stamp", inputs)
    if learn:
        inputs += LEARN_LOCK.read_bytes() + _torch().encode()
        try:
            _once(_install_learn, python, "learn.stamp", inputs)
        except subprocess.CalledProcessError:
            if _torch() == TORCH:
                raise
            print(
                f"pip could not install {_torch()}, so the tests of training will be skipped; "
                "install PyTorch's CPU build with .venv/bin/pip, or set POISE_CUDA=1.",
                flush=True,
            )
    # It compiles only if the sources have changed.
    building = ROOT / "physics_core" / "kernel" / "building.py"
    subprocess.run([python, "-P", building], check=True, stdout=subprocess.DEVNULL)
    return python


def set_up_readers() -> None:
    """Installs assimp, three.js and gltf-validator. Call it after `set_up`."""
    missing = [package for name, package in _READER_PACKAGES.items() if not shutil.which(name)]
    install_missing(" ".join(missing))
    if not (_READERS / "node_modules").is_dir():
        (_VENV / "readers.stamp").unlink(missing_ok=True)
    lock = (_READERS / "package-lock.json").read_bytes()
    _once(_install_readers, python_in(_VENV), "readers.stamp", lock)


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def find_python(version: str) -> Path:
    """One that is installed, or else conda-forge's."""
    probe = f"import ensurepip, sys; assert sys.version.startswith('{version}.')"
    for command in ([sys.executable], [f"python{version}"], ["py", f"-{version}"]):
        if path := _output([*command, "-c", f"{probe}; print(sys.executable)"]):
            return Path(path)
    folder = conda_python(version, ROOT / "build" / f"python-{version}")
    return folder / ("python.exe" if sys.platform == "win32" else "bin/python")


def conda_python(version: str, folder: Path, *options: str) -> Path:
    """Installs conda-forge's Python into the folder, unless it is there. Returns the folder."""
    if not (stamp := folder / "poise.stamp").exists():
        if not shutil.which("micromamba"):
            raise SetupError(
                f"This needs Python {version}; install it with its venv module (on Debian, "
                f"python{version}-venv), or install micromamba to fetch it, and run this again."
            )
        shutil.rmtree(folder, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder), *options]
        source = ["--override-channels", "--channel", "conda-forge", f"python={version}"]
        subprocess.run([*create, *source], check=True)
        stamp.touch()
    return folder


def install_missing(packages: str) -> None:
    """Debian's packages, if that needs no password."""
    if not packages:
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if sys.platform != "win32" and os.geteuid() != 0:
        apt = ["sudo", "--non-interactive", *apt]
    if not (shutil.which("apt-get") and _output([*apt, "--version"])):
        raise SetupError(
            f"System packages are missing; run `sudo apt-get install {packages}`"
            " or your distribution's equivalent, then run this again."
        )
    print(f"Installing {packages}.", flush=True)
    subprocess.run([*apt, "update"], check=True)
    install = [*apt, "install", "-y", "--no-install-recommends"]
    subprocess.run([*install, *packages.split()], check=True)


def _once(install: Callable[[Path], None], python: Path, stamp_name: str, inputs: bytes) -> None:
    """Installs unless the stamp shows that it was done for these inputs."""
    stamp, digest = _VENV / stamp_name, hashlib.sha256(inputs).hexdigest()
    if not (python.exists() and stamp.exists() and stamp.read_text() == digest):
        install(python)
        stamp.write_text(digest)


def _install(python: Path) -> None:
    if not _output([str(python), "-m", "pip", "--version"]):
        subprocess.run([find_python("3.11"), "-m", "venv", _VENV], check=True)
    print("Installing the pinned dependencies into .venv (about 600 MB to fetch once).", flush=True)
    install = [str(python), "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*install, "--require-hashes", "-r", str(LOCK)], check=True)
    subprocess.run([*install, "--no-build-isolation", "--editable", str(ROOT)], check=True)


def _install_learn(python: Path) -> None:
    print("Installing the learn extra into .venv.", flush=True)
    install = [str(python), "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, "--no-deps", "--require-hashes", "-r", str(LEARN_LOCK)], check=True)
    # Last, so that only what a CUDA build needs is left for pip to choose.
    subprocess.run([*install, _torch()], check=True)


def _torch() -> str:
    """On Linux, the plain version number would bring several GB of CUDA libraries."""
    is_cpu = sys.platform == "linux" and os.environ.get("POISE_CUDA") != "1"
    return f"{TORCH}+cpu" if is_cpu else TORCH


def _install_readers(_python: Path) -> None:
    print("Installing three.js and gltf-validator into tests/readers.", flush=True)
    npm = shutil.which("npm") or "npm"
    subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=_READERS, check=True)


def _lacks(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def _output(command: list[str]) -> str:
    """Empty if the command fails."""
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
