"""Builds the extension's zips, with Blender's own tool."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from .contents import KERNEL_FOLDER, kernel_building, package_files
from .environment import ROOT, run_command
from .slimming import module_wheel
from .wheels import choose_wheels, fetch

_MANIFEST = "blender_manifest.toml"
_KERNELS = ROOT / "build" / "kernels"


def build_extension(folder: Path, own_wheels: Sequence[Path] = ()) -> Path:
    """Writes one validated zip for every platform into the folder, and returns its path."""
    chosen = choose_wheels(own_wheels)
    wheels = [module_wheel(wheel, platform) for platform in chosen for wheel in chosen[platform]]
    return _build(folder, list(chosen), wheels)


def build_per_platform(folder: Path, own_wheels: Sequence[Path] = ()) -> list[Path]:
    """A zip for each platform, with its wheels as they were published."""
    return [
        _build(folder, [platform], [fetch(wheel) for wheel in wheels], "--split-platforms")
        for platform, wheels in choose_wheels(own_wheels).items()
    ]


def _build(folder: Path, platforms: list[str], wheels: list[Path], *options: str) -> Path:
    bpy = Path(str(distribution("bpy").locate_file("bpy")))
    tool = [sys.executable, str(next(bpy.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")))]
    licences = [Path("LICENSE"), *(path.relative_to(ROOT) for path in ROOT.glob("licenses/*"))]
    files = {path: ROOT / path for path in [*package_files(), *licences]}
    files |= {Path("wheels", wheel.name): wheel for wheel in wheels}
    files |= {KERNEL_FOLDER / kernel.name: kernel for kernel in _kernels(platforms)}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source = Path(name) / "source"
        for inside, path in files.items():
            (source / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / inside)
        (source / _MANIFEST).write_text(_manifest(platforms, wheels), encoding="utf-8")
        places = ["--source-dir", str(source), "--output-dir", name]
        _quietly([*tool, "build", *options, *places])
        archive = next(Path(name).glob("*.zip"))
        _quietly([*tool, "validate", str(archive)])
        return archive.replace(folder / archive.name)


def _kernels(platforms: list[str]) -> list[Path]:
    building = kernel_building()
    for platform in sorted(set(platforms) - set(building["TARGETS"])):
        print(f"There is no kernel for {platform}, so its slower NumPy twin will run there.")
    compiled = (platform for platform in platforms if platform in building["TARGETS"])
    return [building["compile_library"](platform, _KERNELS) for platform in compiled]


def _manifest(platforms: list[str], wheels: list[Path]) -> str:
    keys, bracket, tables = (ROOT / _MANIFEST).read_text(encoding="utf-8").partition("\n[")
    lists = {"platforms": platforms, "wheels": [f"./wheels/{wheel.name}" for wheel in wheels]}
    added = "".join(f"{key} = {json.dumps(items, indent=2)}\n" for key, items in lists.items())
    return keys + added + bracket + tables


def _quietly(command: list[str]) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        print(done.stdout, file=sys.stderr)
    done.check_returncode()


def main() -> int:
    parser = argparse.ArgumentParser("build.py zip", description="Builds the extension.")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write to")
    parser.add_argument(
        "--per-platform",
        action="store_true",
        help="a zip for each platform, with unmodified wheels, for Blender's extension site",
    )
    parser.add_argument(
        "--wheel",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="your own PyBullet wheel, in place of the pinned one for its platform and Python",
    )
    options = parser.parse_args()
    if options.per_platform:
        archives = build_per_platform(options.out, options.wheel)
    else:
        archives = [build_extension(options.out, options.wheel)]
    for archive in archives:
        print(f"Built {archive} ({archive.stat().st_size / 1e6:.1f} MB)")
    return 0


if __name__ == "__main__":
    run_command(main)
