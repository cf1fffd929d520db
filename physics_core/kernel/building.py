"""Compiles the kernel for any platform, with the `ziglang` wheel. It needs nothing else."""

from __future__ import annotations

import hashlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent
BUILT = SOURCES / "built"
TARGETS = {
    "linux-x64": ("x86_64-linux-gnu.2.17", ".so"),
    "linux-arm64": ("aarch64-linux-gnu.2.17", ".so"),
    "windows-x64": ("x86_64-windows-gnu", ".dll"),
    "macos-arm64": ("aarch64-macos.11.0", ".dylib"),
    "macos-x64": ("x86_64-macos.11.0", ".dylib"),
}
"""Each platform's name for the compiler, and its libraries' suffix."""
# Fused multiply-adds would round differently from one processor to the next.
_FLAGS = ("-std=c99", "-O3", "-s", "-shared", "-fPIC", "-ffp-contract=off", "-fno-math-errno")
_SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}
_MACHINES = {"x86_64": "x64", "amd64": "x64", "arm64": "arm64", "aarch64": "arm64"}


def host_target() -> str | None:
    target = f"{_SYSTEMS.get(sys.platform)}-{_MACHINES.get(platform.machine().lower())}"
    return target if target in TARGETS else None


def library_name(target: str) -> str:
    """It names the sources too, so that a library that is out of date is never loaded."""
    digest = hashlib.sha256()
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return f"kernel-{target}-{digest.hexdigest()[:12]}{TARGETS[target][1]}"


def compile_library(target: str, folder: Path = BUILT) -> Path:
    """Unless it is there already. Older libraries for the target are removed."""
    library = folder / library_name(target)
    if library.exists():
        return library
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        made = Path(scratch, library.name)
        compiler = sys.executable, "-m", "ziglang", "cc", "-target", TARGETS[target][0]
        sources = map(os.fspath, sorted(SOURCES.glob("*.c")))
        subprocess.run([*compiler, *_FLAGS, *sources, "-lm", "-o", os.fspath(made)], check=True)
        for older in folder.glob(f"kernel-{target}-*"):
            older.unlink()
        return made.replace(library)


if __name__ == "__main__":
    for name in sys.argv[1:] or filter(None, [host_target()]):
        print(compile_library(name))
