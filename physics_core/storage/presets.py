"""Reads the versioned JSON files in `presets/`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

from ..directing import BEHAVIOURS, HIT_KINDS
from ..files.schema import Amount, Positive, between, one_of, read_json
from ..ragdoll import Vector
from ..shot import MuscleStyle
from ..skeleton import LIMB_PARTS

PRESET_FORMAT = 1
_FOLDER = Path(__file__).parents[2] / "presets"
_TRUNK = ("pelvis", "spine", "chest", "head")
_Share = Annotated[float, between(0, 1)]
_Angles = Annotated[list[Annotated[float, between(-180, 180)]], Meta(min_length=3, max_length=3)]
_Part = Annotated[str, one_of(*_TRUNK, *LIMB_PARTS)]
_Behaviour = Annotated[str, one_of(*BEHAVIOURS)]
_Names = Annotated[list[str], Meta(min_length=1)]
_Vectors = Annotated[list[Vector], Meta(min_length=2)]


def _record(fields: dict[str, Any]) -> Any:
    return TypedDict("Record", fields)  # type: ignore[operator]


def _segment(part: str) -> Any:
    order = (*_TRUNK, *LIMB_PARTS)
    box = {"half_size_m": tuple[Positive, Positive, Positive]}
    fields: dict[str, Any] = {"mass_share": Annotated[float, between(0.001, 1)]}
    if part != "pelvis":
        fields["parent"] = Annotated[str, one_of(*order[: order.index(part)])]
        fields |= dict.fromkeys(("neutral_deg", "lower_deg", "upper_deg"), _Angles)
        fields["max_torque_nm"] = Annotated[float, between(0, 200 if part == "foot" else 300)]
    if part in ("head", "hand"):
        fields |= box | {"box_centre_m": Vector}
    elif part in _TRUNK:
        fields |= box | {"height_in_trunk": _Share}
    elif part != "foot":
        fields |= {"radius_m": Positive, "centre": _Share}
    return _record(fields)


class _Trunk(TypedDict):
    pelvis: str
    chest: str
    head: str


class _Family(TypedDict):
    leg: tuple[str, str, str]
    arm: tuple[str, str, str]
    trunk: NotRequired[_Trunk]


class HitKind(TypedDict):
    """One of `presets/hits.json`, which explains the fields."""

    label: str
    about: str
    body: _Part
    kick_m_s: Positive
    duration_s: Positive
    behaviours: dict[_Behaviour, tuple[Amount, Positive, Amount]]
    throws: NotRequired[bool]
    both: NotRequired[bool]
    along: NotRequired[Amount]
    spread: NotRequired[_Share]
    rise_deg: NotRequired[Annotated[float, between(-80, 80)]]
    struck_on: NotRequired[list[_Part]]
    struck_from_m_s: NotRequired[Amount]


_CONTENTS: dict[str, dict[str, Any]] = {
    "demo_walk": {"seconds": Positive, "hips_m": _Vectors, "turns_rad": dict[str, _Vectors]},
    "hits": {"kinds": _record(dict.fromkeys(HIT_KINDS, HitKind))},
    "human": {"segments": _record({part: _segment(part) for part in (*_TRUNK, *LIMB_PARTS)})},
    "muscles": {"styles": dict[str, MuscleStyle]},
    "rigs": {
        "families": dict[str, _Family],
        "sides": Annotated[list[tuple[str, str]], Meta(min_length=1)],
        "endings": _record(dict.fromkeys(("pelvis", "neck", "head"), _Names)),
    },
}
"""By the file's name."""


def read_preset(path: Path) -> dict[str, Any]:
    """A file that is named like one of `presets/`, checked as that one is."""
    version = Annotated[int, between(PRESET_FORMAT, PRESET_FORMAT)]
    kind = _record({"format": version, **_CONTENTS[path.stem], "about": NotRequired[str]})
    preset: dict[str, Any] = read_json(path, kind, "correct it, or install Poise again")
    return preset


@cache
def load_preset(name: str) -> dict[str, Any]:
    """The contents of `presets/NAME.json`. Shared between callers, so leave it unchanged."""
    return read_preset(_FOLDER / f"{name}.json")


def muscle_styles() -> dict[str, MuscleStyle]:
    """The named muscle styles, the default first."""
    return dict(load_preset("muscles")["styles"])


def hit_kinds() -> dict[str, HitKind]:
    """Each of `HIT_KINDS`, by name."""
    return dict(load_preset("hits")["kinds"])
