"""Reads the versioned JSON files in `presets/`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from ..files import schema
from ..shot import MuscleStyle
from ..skeleton import LIMB_PARTS

PRESET_FORMAT = 1
_FOLDER = Path(__file__).parents[2] / "presets"
_TRUNK = ("pelvis", "spine", "chest", "head")


def _three(check: schema.Check) -> schema.Check:
    return schema.items(check, 3, 3)


def _segment(part: str) -> schema.Check:
    order = (*_TRUNK, *LIMB_PARTS)
    box = {"half_size_m": _three(schema.positive)}
    fields = {"mass_share": schema.number(0.001, 1)}
    if part != "pelvis":
        angles = _three(schema.number(-180, 180))
        fields["parent"] = schema.one_of(*order[: order.index(part)])
        fields |= dict.fromkeys(("neutral_deg", "lower_deg", "upper_deg"), angles)
        fields["max_torque_nm"] = schema.number(0, 200 if part == "foot" else 300)
    if part in ("head", "hand"):
        fields |= box | {"box_centre_m": _three(schema.number())}
    elif part in _TRUNK:
        fields |= box | {"height_in_trunk": schema.number(0, 1)}
    elif part != "foot":
        fields |= {"radius_m": schema.positive, "centre": schema.number(0, 1)}
    return schema.record(fields)


_NAMES = schema.items(schema.text, 1)
_FROM_ZERO = schema.number(0)
_STYLE = schema.record({"stiffness": _FROM_ZERO, "damping_ratio": _FROM_ZERO}, {"sway": _FROM_ZERO})
_FAMILY = schema.record(
    {"leg": _three(schema.text), "arm": _three(schema.text)},
    {"trunk": schema.record(dict.fromkeys(("pelvis", "chest", "head"), schema.text))},
)
_VECTORS = schema.items(_three(schema.number()), 2)
_CONTENTS = {
    "demo_walk": {
        "seconds": schema.positive,
        "hips_m": _VECTORS,
        "turns_rad": schema.entries(_VECTORS),
    },
    "human": {"segments": schema.record({p: _segment(p) for p in (*_TRUNK, *LIMB_PARTS)})},
    "muscles": {"styles": schema.entries(_STYLE)},
    "rigs": {
        "families": schema.entries(_FAMILY),
        "sides": schema.items(schema.items(schema.text, 2, 2), 1),
        "endings": schema.record(dict.fromkeys(("pelvis", "neck", "head"), _NAMES)),
    },
}
"""By the file's name."""


def read_preset(path: Path) -> dict[str, Any]:
    """A file that is named like one of `presets/`, checked against that one's schema."""
    required = {"format": schema.one_of(PRESET_FORMAT), **_CONTENTS[path.stem]}
    shape = schema.record(required, {"about": schema.text})
    preset: dict[str, Any] = schema.read_json(path, shape, "correct it, or install Poise again")
    return preset


@cache
def load_preset(name: str) -> dict[str, Any]:
    """The contents of `presets/NAME.json`. Shared between callers, so leave it unchanged."""
    return read_preset(_FOLDER / f"{name}.json")


def muscle_styles() -> dict[str, MuscleStyle]:
    """The named muscle styles, the default first."""
    return {name: MuscleStyle(**style) for name, style in load_preset("muscles")["styles"].items()}
