"""Gaits as JSON: those in `presets/gaits/`, and users' own in the same format."""

from __future__ import annotations

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from .errors import InputError, require_known
from .files import schema
from .files.atomic import replacing
from .files.spelling import spelled
from .walk import METHODS, MOST_STATES, GaitState, GaitStyle, dials

GAIT_FORMAT = 1
GAITS = ("walk", "brisk", "backward", "march", "sneak", "run", "published")
_FOLDER = Path(__file__).parents[1] / "presets" / "gaits"


def _numbers(kind: type) -> dict[str, schema.Check]:
    return {name: schema.number(dial.least, dial.most) for name, dial in dials(kind).items()}


_STATE = schema.typed_record(
    {}, {"name": schema.text, "until_contact": schema.flag, **_numbers(GaitState)}
)
_SCHEMA = schema.typed_record(
    {"format": schema.one_of(GAIT_FORMAT), "states": schema.items(_STATE, 1, MOST_STATES)},
    {
        **dict.fromkeys(("name", "about"), schema.text),
        "method": schema.word(*METHODS),
        "backward": schema.flag,
        **_numbers(GaitStyle),
    },
)


@cache
def preset_gait(name: str) -> GaitStyle:
    """One of `GAITS`."""
    require_known("gait", name := spelled(name, GAITS), GAITS)
    path = _FOLDER / f"{name}.json"
    return _gait(schema.read_json(path, _SCHEMA, "install Poise again"), path)


def load_gait(path: Path) -> GaitStyle:
    """A number that the file leaves out has its default."""
    return _gait(schema.read_typed_json(path, _SCHEMA, "correct it, or save the gait again"), path)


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
