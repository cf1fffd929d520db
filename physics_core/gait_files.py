"""Gaits as JSON: those in `presets/gaits/`, and users' own in the same format."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

from .errors import InputError, require_known
from .files.atomic import replacing
from .files.schema import between, fields_of, one_of, read_json
from .files.spelling import spelled
from .walk import METHODS, MOST_STATES, GaitState, GaitStyle

GAIT_FORMAT = 1
GAITS = ("walk", "brisk", "backward", "march", "sneak", "run", "published")
_FOLDER = Path(__file__).parents[1] / "presets" / "gaits"
_FIELDS = {
    "format": Annotated[int, between(GAIT_FORMAT, GAIT_FORMAT)],
    **{name: NotRequired[kind] for name, kind in fields_of(GaitStyle).items()},
    "states": Annotated[tuple[GaitState, ...], Meta(min_length=1, max_length=MOST_STATES)],
    "method": NotRequired[Annotated[str, one_of(*METHODS, typed=True)]],
    "about": NotRequired[str],
}
_FILE = TypedDict("_FILE", _FIELDS)  # type: ignore[misc]


@cache
def preset_gait(name: str) -> GaitStyle:
    """One of `GAITS`."""
    require_known("gait", name := spelled(name, GAITS), GAITS)
    path = _FOLDER / f"{name}.json"
    return _gait(read_json(path, _FILE, "install Poise again"), path)


def load_gait(path: Path) -> GaitStyle:
    """A number that the file leaves out has its default."""
    return _gait(read_json(path, _FILE, "correct it, or save the gait again", typed=True), path)


def _gait(stored: dict[str, Any], path: Path) -> GaitStyle:
    values = {key: value for key, value in stored.items() if key not in ("format", "about")}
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
