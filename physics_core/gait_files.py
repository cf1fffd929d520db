"""Gaits as JSON: those in `presets/gaits/`, and users' own in the same format."""

from __future__ import annotations

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from . import checks
from .errors import InputError, require_known
from .spelling import spelled
from .storage import replacing
from .walk import METHODS, MOST_STATES, GaitState, GaitStyle, dials

GAIT_FORMAT = 1
GAITS = ("walk", "brisk", "backward", "march", "sneak", "run", "published")
_FOLDER = Path(__file__).parents[1] / "presets" / "gaits"


def _numbers(kind: type) -> dict[str, checks.Check]:
    return {name: checks.number(dial.least, dial.most) for name, dial in dials(kind).items()}


_STATE = checks.typed_record(
    {}, {"name": checks.text, "until_contact": checks.flag, **_numbers(GaitState)}
)
_SCHEMA = checks.typed_record(
    {"format": checks.one_of(GAIT_FORMAT), "states": checks.items(_STATE, 1, MOST_STATES)},
    {
        **dict.fromkeys(("name", "about"), checks.text),
        "method": checks.word(*METHODS),
        "backward": checks.flag,
        **_numbers(GaitStyle),
    },
)


@cache
def preset_gait(name: str) -> GaitStyle:
    """One of `GAITS`."""
    require_known("gait", name := spelled(name, GAITS), GAITS)
    path = _FOLDER / f"{name}.json"
    return _gait(checks.read_json(path, _SCHEMA, "install Poise again"), path)


def load_gait(path: Path) -> GaitStyle:
    """A number that the file leaves out has its default."""
    return _gait(checks.read_typed_json(path, _SCHEMA, "correct it, or save the gait again"), path)


def _gait(stored: dict[str, Any], path: Path) -> GaitStyle:
    values = {key: value for key, value in stored.items() if key not in ("format", "about")}
    values["states"] = tuple(GaitState(**state) for state in stored["states"])
    try:
        return GaitStyle(**{"name": path.stem, **values})
    except InputError as fault:
        raise InputError(f'In "{path.name}": {fault}') from None


def save_gait(gait: GaitStyle, path: Path) -> None:
    values = asdict(gait)
    values["states"] = values.pop("states")  # the long part reads best at the end
    with replacing(path) as partial:
        text = json.dumps({"format": GAIT_FORMAT, **values}, indent=2, ensure_ascii=False)
        partial.write_text(text + "\n", encoding="utf-8")
