"""Reads the versioned JSON files in `presets/`."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from .errors import InputError
from .shot import MuscleStyle

PRESET_FORMAT = 1
_FOLDER = Path(__file__).parents[1] / "presets"


@cache
def load_preset(name: str) -> dict[str, Any]:
    """The contents of `presets/NAME.json`. Shared between callers, so leave it unchanged."""
    preset: dict[str, Any] = json.loads((_FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    if preset.get("format") != PRESET_FORMAT:
        raise InputError(f'The preset "{name}" is from another version; install Poise again.')
    return preset


def muscle_styles() -> dict[str, MuscleStyle]:
    """The named muscle styles, the default first."""
    return {name: MuscleStyle(**style) for name, style in load_preset("muscles")["styles"].items()}
