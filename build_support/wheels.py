"""Which wheels the extension carries: msgspec's, and PyBullet's as pinned or a studio's own."""

from __future__ import annotations

import hashlib
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .environment import ROOT, SetupError

PYTHONS = ("cp311", "cp313")
PLATFORMS = {
    "linux-x64": r"(many)?linux.*_x86_64",
    "linux-arm64": r"(many)?linux.*_aarch64",
    "windows-x64": r"win_amd64",
    "windows-arm64": r"win_arm64",
    "macos-arm64": r"macosx_.*_(arm64|universal2)",
    "macos-x64": r"macosx_.*_(x86_64|universal2)",
}
"""Blender's name for each platform, and the tags of the wheels that run on it."""
MODULE = re.compile(r"pybullet(\.[\w-]+)?\.(so|pyd)")

# PyBullet publishes only the first. Despite its name, the fork builds for x86-64 too.
PINS = {
    "pybullet-3.2.7-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl":
        "5d858abf7c12a21ef3ed351cf81dac1b5e486ec25c9ab59bfc84beb89034edff",
    "pybullet_arm64-3.2.8-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl":
        "93b9b9888084a354990c709514d94565693a9e3c9ef5d534a776e54880e35bc0",
    "pybullet_arm64-3.2.8-cp311-cp311-win_amd64.whl":
        "4919cc05256cfd186fb9131b7125e66ec7a767cc632df1467b958d8e7fb5f6d5",
    "pybullet_arm64-3.2.8-cp313-cp313-win_amd64.whl":
        "6d4156d037b6f55bc8b12548af7a3b4a3ee6377421f68f534ffd839c65d8643c",
    "pybullet_arm64-3.2.8-cp311-cp311-macosx_10_9_universal2.whl":
        "a1354a8cfcea87dbdccf450fb09e1ecb7b046863eb5855b17551b36d4f6a241e",
    "pybullet_arm64-3.2.8-cp313-cp313-macosx_14_0_arm64.whl":
        "99ca404653def609b8b420fb8b486a2bf6d4685ff0ad6c0be9f782d7e5c00ae9",
}  # fmt: skip
"""The SHA-256 of each wheel on PyPI."""
MSGSPEC_PINS = {
    "msgspec-0.23.0-cp311-cp311-macosx_10_9_x86_64.whl":
        "8546e43bc64c604a9ec8b64d636429f6bb400eab1f9f746f5f3902727650037b",
    "msgspec-0.23.0-cp311-cp311-macosx_11_0_arm64.whl":
        "68adebfc001bb6bafbbfade8d922691e13ac654293435b5e61f1cb38218a1636",
    "msgspec-0.23.0-cp311-cp311-manylinux2014_aarch64."
    "manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl":
        "6ce60801cf7c8368819ca755deec31a0da02137544dc5d3ab065aac5e59e7cdb",
    "msgspec-0.23.0-cp311-cp311-manylinux2014_x86_64."
    "manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl":
        "2e514e5b2a23e376f545f4962834b7312d9400705627c53330116b46daddfbe3",
    "msgspec-0.23.0-cp311-cp311-win_amd64.whl":
        "3f7373410e34db4d186c2a2d8dbe384e059fcad824febabf983c0cd69eaf1f50",
    "msgspec-0.23.0-cp311-cp311-win_arm64.whl":
        "62508294938b64f9dda1663ca18ef16f214e963d281d8d3499fbeb668ad9cd79",
    "msgspec-0.23.0-cp313-cp313-macosx_10_13_x86_64.whl":
        "4a3a40bec3559c6fc5fad1f2641f03d59104b2a1f069b5c146ae9fbb857e7c63",
    "msgspec-0.23.0-cp313-cp313-macosx_11_0_arm64.whl":
        "2e852f554a1a8e521f6727da6faa85a6f6d0e2ed34eef29030e51d1991b636b6",
    "msgspec-0.23.0-cp313-cp313-manylinux2014_aarch64."
    "manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl":
        "ff7f32930c370d2982613dff161d6f0fa05d4e0a4a7d3cd7369411c1e44c2635",
    "msgspec-0.23.0-cp313-cp313-manylinux2014_x86_64."
    "manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl":
        "35bfe3b61fbb966610c4071c02a27ea8c81ace0effce2aa67acc3ea03b93559b",
    "msgspec-0.23.0-cp313-cp313-win_amd64.whl":
        "290624a74fe844a21f01c0b4239561aaea8a7a1fa291c1433d73a40079c4a53f",
    "msgspec-0.23.0-cp313-cp313-win_arm64.whl":
        "a7bc3d5eb017bd22e6721480022f089db5040439c4e96227a7878c2998cbb75e",
}  # fmt: skip
"""For all of `PLATFORMS`, since a studio's PyBullet may add any of them."""
_DOWNLOADS = ROOT / "build" / "published"


class Wheel(NamedTuple):
    name: str
    sha256: str
    own: Path | None = None
    """A studio's file. The others are fetched from PyPI."""

    @property
    def python(self) -> str:
        return self.name.split("-")[-3]

    @property
    def platform_tag(self) -> str:
        return self.name.removesuffix(".whl").split("-")[-1]

    @property
    def platforms(self) -> list[str]:
        return [name for name, tags in PLATFORMS.items() if re.fullmatch(tags, self.platform_tag)]


def choose_wheels(own: Sequence[Path] = ()) -> dict[str, list[Wheel]]:
    """For each platform, a PyBullet for each Python, and then the msgspec that goes with each.

    A studio's replace the pins that they cover.
    """
    chosen: dict[str, dict[str, Wheel]] = {}
    for wheel in [*(Wheel(*pin) for pin in PINS.items()), *map(_own_wheel, own)]:
        for platform in wheel.platforms:
            rival = chosen.setdefault(platform, {}).get(wheel.python)
            if rival and rival.own:
                raise SetupError(
                    f"{rival.own} and {wheel.own} are both for {wheel.python} on {platform}; "
                    "give only one."
                )
            chosen[platform][wheel.python] = wheel
    msgspec = [Wheel(*pin) for pin in MSGSPEC_PINS.items()]
    return {
        platform: [
            *by_python.values(),
            *(w for w in msgspec if platform in w.platforms and w.python in by_python),
        ]
        for platform, by_python in chosen.items()
    }


def fetch(wheel: Wheel) -> Path:
    """The unmodified file. A download is kept, and checked against its pin on every use."""
    if wheel.own:
        return wheel.own
    path = _DOWNLOADS / wheel.name
    if not (path.exists() and _sha256(path) == wheel.sha256):
        print(f"Fetching {wheel.name}", flush=True)
        _DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_DOWNLOADS) as folder:
            _download(wheel, Path(folder)).replace(path)
    return path


def _download(wheel: Wheel, folder: Path) -> Path:
    project, version = wheel.name.split("-")[:2]
    requirements = folder / "requirements.txt"
    requirements.write_text(f"{project}=={version} --hash=sha256:{wheel.sha256}\n")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes"]
    target = ["--only-binary=:all:", "--python-version", wheel.python.removeprefix("cp")]
    target += ["--platform", wheel.platform_tag.split(".")[-1]]
    subprocess.run([*download, *target, "-r", str(requirements), "-d", str(folder)], check=True)
    return next(folder.glob("*.whl"))


def _own_wheel(path: Path) -> Wheel:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile) as fault:
        raise SetupError(f"{path} cannot be read ({fault}); give a .whl file.") from None
    if not any(map(MODULE.fullmatch, names)) or not any(n.endswith("-info/WHEEL") for n in names):
        raise SetupError(f"{path} is no wheel of the pybullet module; give one that is.")
    wheel = Wheel(path.name, _sha256(path), path)
    is_named = path.suffix == ".whl" and path.name.count("-") in (4, 5)
    if not (is_named and wheel.python in PYTHONS and wheel.platforms):
        raise SetupError(
            f"By its name, {path.name} is for no Blender; give a wheel for {' or '.join(PYTHONS)} "
            f"on one of {', '.join(PLATFORMS)}, named as it was built."
        )
    return wheel


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
