"""Cuts a PyBullet wheel from 70 or 100 MB to the 3 MB that the extension runs."""

from __future__ import annotations

import base64
import hashlib
import re
import struct
import tempfile
import zipfile
from pathlib import Path

from .environment import ROOT
from .wheels import MODULE, Wheel, fetch

_CACHE = ROOT / "build" / "slim"
_MAC_PROCESSORS = {"macos-arm64": ("arm64", 0x0100000C), "macos-x64": ("x86_64", 0x01000007)}
"""As wheels name them, and as Mach-O numbers them."""


def module_wheel(wheel: Wheel, platform: str) -> Path:
    """Only `pybullet` or `msgspec`, its licences, and any libraries that the wheel bundles for it.

    Each gets a project name of its own. Blender 4.2.0 ignores Python tags and installs one wheel
    per name, and no Blender replaces a wheel by another of the same name and version.
    """
    project, version, *_, abi, _ = wheel.name.split("-")
    project = f"{project}_module_{wheel.sha256[:8]}"
    platform_tag = wheel.platform_tag
    if platform in _MAC_PROCESSORS:  # Nor does it know universal2.
        platform_tag = platform_tag.replace("universal2", _MAC_PROCESSORS[platform][0])
    tag = f"{wheel.python}-{abi}-{platform_tag}"
    path = _CACHE / f"{project}-{version}-{tag}.whl"
    if not path.exists():
        info = f"{project}-{version}.dist-info"
        files = _kept_files(fetch(wheel), platform, info)
        metadata = files.get(f"{info}/METADATA", b"")
        files[f"{info}/METADATA"] = re.sub(
            rb"(?m)^Name: \S+", f"Name: {project}".encode(), metadata
        )
        header = f"Wheel-Version: 1.0\nGenerator: poise\nRoot-Is-Purelib: false\nTag: {tag}\n"
        files[f"{info}/WHEEL"] = header.encode()
        _write(files, f"{info}/RECORD", path)
    return path


def _kept_files(published: Path, platform: str, info: str) -> dict[str, bytes]:
    files = {}
    with zipfile.ZipFile(published) as wheel:
        for name in (entry.filename for entry in wheel.infolist() if not entry.is_dir()):
            top, _, rest = name.partition("/")
            if MODULE.fullmatch(name):
                files[name] = _slim_library(wheel.read(name), platform)
            elif top == "msgspec" or top.endswith((".libs", ".dylibs")):
                files[name] = wheel.read(name)
            elif top.endswith(".dist-info") and rest not in ("RECORD", "top_level.txt"):
                files[f"{info}/{rest}"] = wheel.read(name)
    return files


def _write(files: dict[str, bytes], record: str, path: Path) -> None:
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files = {**files, record: "".join([*rows, f"{record},,\n"]).encode()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with zipfile.ZipFile(made := Path(folder, path.name), "w") as wheel:
            for name, data in files.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o100644 << 16
                wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
        made.replace(path)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _slim_library(library: bytes, platform: str) -> bytes:
    """Unlike `strip` and `lipo`, this needs no toolchain and gives the same bytes everywhere."""
    if library.startswith(b"\x7fELF"):
        return _without_debug_data(library)
    if library.startswith(b"\xca\xfe\xba\xbe"):
        return _for_one_processor(library, _MAC_PROCESSORS[platform][1])
    return library


def _without_debug_data(library: bytes) -> bytes:
    """A 64-bit ELF file up to the end of its last segment, which is all that the loader reads."""
    (table,) = struct.unpack_from("<Q", library, 0x20)  # e_phoff
    size, count = struct.unpack_from("<HH", library, 0x36)  # e_phentsize, e_phnum
    # Each segment's p_offset and p_filesz.
    spans = (struct.unpack_from("<8xQ16xQ", library, table + i * size) for i in range(count))
    kept = bytearray(library[: max(map(sum, spans))])
    struct.pack_into("<Q", kept, 0x28, 0)  # e_shoff: the section table was in the part cut off.
    struct.pack_into("<HH", kept, 0x3C, 0, 0)  # e_shnum, e_shstrndx
    return bytes(kept)


def _for_one_processor(library: bytes, processor: int) -> bytes:
    """A universal Mach-O file is a table of whole libraries, each with its own signature."""
    (count,) = struct.unpack_from(">I", library, 4)
    rows = (struct.unpack_from(">I4xII", library, 8 + 20 * i) for i in range(count))
    return next(library[start : start + size] for kind, start, size in rows if kind == processor)
