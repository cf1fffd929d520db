"""What the package holds. The zip and the wheel both ask here, so neither can miss a file.

setup.py loads this by its path, so it imports only the standard library.
"""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[1]
_FOLDERS = ("blender_addon", "physics_core", "presets")
_BY_PRODUCTS = ("~", ".checkpoint.npz", ".curve.png")
"""Endings of an editor's backups, and of what training leaves beside a policy."""
KERNEL_FOLDER = Path("physics_core/kernel/built")
"""Where the package looks for its compiled kernel."""


def package_files() -> list[Path]:
    """Relative to the checkout. The compiled kernel is not among them, but its sources are."""
    found = (path for folder in _FOLDERS for path in (_ROOT / folder).rglob("*") if path.is_file())
    inside = (path.relative_to(_ROOT) for path in found)
    return [Path("__init__.py"), *sorted(filter(_is_source, inside))]


def kernel_building() -> dict[str, Any]:
    """The names in the kernel's `building.py`, without importing the package and so NumPy."""
    return runpy.run_path(str(_ROOT / KERNEL_FOLDER.with_name("building.py")))


def _is_source(path: Path) -> bool:
    hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return not (hidden or path.name.endswith(_BY_PRODUCTS) or path.is_relative_to(KERNEL_FOLDER))
