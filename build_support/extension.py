"""Builds the extension zip with Blender's own tool: `python -m build_support.extension DIR`."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from .environment import ROOT
from .wheels import PINS, module_wheel

_CONTENTS = (
    "blender_manifest.toml",
    "LICENSE",
    "__init__.py",
    "blender_addon/**/*.py",
    "physics_core/**/*.py",
    "presets/**/*.json",
)


def build_extension(folder: Path) -> Path:
    """Writes a validated zip into the folder, and returns its path."""
    bpy = Path(str(distribution("bpy").locate_file("bpy")))
    tool = [sys.executable, str(next(bpy.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")))]
    files = {path.relative_to(ROOT): path for pattern in _CONTENTS for path in ROOT.glob(pattern)}
    for pin in PINS:
        wheel = module_wheel(pin, ROOT / "build" / "wheels")
        files[Path("wheels", wheel.name)] = wheel
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source = Path(name) / "source"
        for inside, path in files.items():
            (source / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / inside)
        places = ["--source-dir", str(source), "--output-dir", name]
        subprocess.run([*tool, "build", "--split-platforms", *places], check=True)
        archive = next(Path(name).glob("*.zip"))
        subprocess.run([*tool, "validate", str(archive)], check=True)
        return archive.replace(folder / archive.name)


if __name__ == "__main__":
    print(f"Built {build_extension(Path(sys.argv[1]))}")
