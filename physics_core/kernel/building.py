"""Compiles the kernel for any platform, with the `ziglang` wheel. It needs nothing else."""

import hashlib
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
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
_ZIG = sys.executable, "-m", "ziglang"
_C_LIBRARY = """acos asin atan atan2 cbrt ceil copysign cos exp floor fmax fmin fmod hypot log pow
remainder round sin sqrt tan tanh abort calloc free malloc memcmp memcpy memmove memset qsort"""
"""What the kernel may call. The build for Windows fails on anything else, and names it."""
_SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}
_MACHINES = {"x86_64": "x64", "amd64": "x64", "arm64": "arm64", "aarch64": "arm64"}


def host_target() -> str | None:
    # On Windows, `platform` gives the processor even when this Python is emulated, and slowly.
    machine = (
        sysconfig.get_platform().removeprefix("win-") if os.name == "nt" else platform.machine()
    )
    target = f"{_SYSTEMS.get(sys.platform)}-{_MACHINES.get(machine.lower())}"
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
        compile_ = *_ZIG, "cc", "-target", TARGETS[target][0], *_FLAGS
        sources = sorted(SOURCES.glob("*.c"))
        runtime = _windows_runtime(Path(scratch)) if target == "windows-x64" else ["-lm"]
        subprocess.run([*compile_, *sources, *runtime, "-o", made], check=True)
        for older in folder.glob(f"kernel-{target}-*"):
            if older != library:  # Another build may have just made it.
                older.unlink(missing_ok=True)
        return made.replace(library)


def _windows_runtime(scratch: Path) -> list[str]:
    """Links straight to Windows' C library. Zig would first spend two minutes building MinGW's."""
    if (zig := find_spec("ziglang")) is None or zig.origin is None:
        raise ModuleNotFoundError("No module named 'ziglang'")
    headers = Path(zig.origin).parent / "lib/libc/include/any-windows-any"
    names, imports = scratch / "ucrtbase.def", scratch / "ucrtbase.lib"
    names.write_text("\n".join(["LIBRARY ucrtbase.dll", "EXPORTS", *_C_LIBRARY.split()]))
    subprocess.run([*_ZIG, "dlltool", "-m", "i386:x86-64", "-d", names, "-l", imports], check=True)
    bare = "-nostdlib", "-rtlib=compiler-rt", "-Wl,--no-entry"
    return [*bare, "-isystem", os.fspath(headers), os.fspath(imports)]


if __name__ == "__main__":
    for name in sys.argv[1:] or filter(None, [host_target()]):
        print(compile_library(name))
