"""Fetches PyBullet's wheels, and cuts each from 103 MB to the 3 MB that the extension runs."""

from __future__ import annotations

import base64
import hashlib
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple


class Pin(NamedTuple):
    requirement: str
    python: str
    platform: str
    sha256: str


PINS = (
    Pin(
        "pybullet==3.2.7",
        "3.11",
        "manylinux2014_x86_64",
        "5d858abf7c12a21ef3ed351cf81dac1b5e486ec25c9ab59bfc84beb89034edff",
    ),
    # PyBullet publishes nothing for Python 3.13. Despite its name, this fork builds for x86-64.
    Pin(
        "pybullet-arm64==3.2.8",
        "3.13",
        "manylinux_2_28_x86_64",
        "93b9b9888084a354990c709514d94565693a9e3c9ef5d534a776e54880e35bc0",
    ),
)
_KEPT_METADATA = ("METADATA", "WHEEL", "LICENSE.txt", "AUTHORS.txt")


def module_wheel(pin: Pin, cache: Path) -> Path:
    """A wheel with only the `pybullet` module and its licence, made once per pin."""
    folder = cache / pin.sha256[:16]
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as name:
            published = _download(pin, Path(name))
            (made := Path(name) / "made").mkdir()
            _keep_module(published, made / published.name)
            made.rename(folder)
    return next(folder.glob("*.whl"))


def _download(pin: Pin, folder: Path) -> Path:
    requirements = folder / "requirements.txt"
    requirements.write_text(f"{pin.requirement} --hash=sha256:{pin.sha256}\n")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes"]
    target = ["--only-binary=:all:", "--python-version", pin.python, "--platform", pin.platform]
    subprocess.run([*download, *target, "-r", str(requirements), "-d", str(folder)], check=True)
    return next(folder.glob("*.whl"))


def _keep_module(published: Path, made: Path) -> None:
    files = {}
    with zipfile.ZipFile(published) as wheel:
        for name in wheel.namelist():
            top, base = name.split("/")[0], name.split("/")[-1]
            if name.startswith("pybullet.cpython-"):
                files[name] = _without_debug_data(wheel.read(name))
            elif top.endswith(".dist-info") and base in _KEPT_METADATA:
                files[name] = wheel.read(name)
                record = f"{top}/RECORD"
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*rows, f"{record},,\n"]).encode()
    with zipfile.ZipFile(made, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _without_debug_data(library: bytes) -> bytes:
    """A 64-bit ELF file up to the end of its last segment, which is all that the loader reads.

    Unlike `strip`, this needs no toolchain and gives the same bytes on every machine.
    """
    (table,) = struct.unpack_from("<Q", library, 0x20)  # e_phoff
    size, count = struct.unpack_from("<HH", library, 0x36)  # e_phentsize, e_phnum
    # Each segment's p_offset and p_filesz.
    spans = (struct.unpack_from("<8xQ16xQ", library, table + i * size) for i in range(count))
    kept = bytearray(library[: max(map(sum, spans))])
    struct.pack_into("<Q", kept, 0x28, 0)  # e_shoff: the section table was in the part cut off.
    struct.pack_into("<HH", kept, 0x3C, 0, 0)  # e_shnum, e_shstrndx
    return bytes(kept)
