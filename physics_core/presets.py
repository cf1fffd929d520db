"""Reads the versioned JSON files in `presets/`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from . import checks
from .shot import MuscleStyle
from .skeleton import LIMB_PARTS

PRESET_FORMAT = 1
_FOLDER = Path(__file__).parents[1] / "presets"
_TRUNK = ("pelvis", "spine", "chest", "head")


def _three(check: checks.Check) -> checks.Check:
    return checks.items(check, 3, 3)


def _segment(part: str) -> checks.Check:
    order = (*_TRUNK, *LIMB_PARTS)
    box = {"half_size_m": _three(checks.positive)}
    fields = {"mass_share": checks.number(0.001, 1)}
    if part != "pelvis":
        angles = _three(checks.number(-180, 180))
        fields["parent"] = checks.one_of(*order[: order.index(part)])
        fields |= dict.fromkeys(("neutral_deg", "lower_deg", "upper_deg"), angles)
        fields["max_torque_nm"] = checks.number(0, 200 if part == "foot" else 300)
    if part in ("head", "hand"):
        fields |= box | {"box_centre_m": _three(checks.number())}
    elif part in _TRUNK:
        fields |= box | {"height_in_trunk": checks.number(0, 1)}
    elif part != "foot":
        fields |= {"radius_m": checks.positive, "centre": checks.number(0, 1)}
    return checks.record(fields)


_NAMES = checks.items(checks.text, 1)
_FROM_ZERO = checks.number(0)
_STYLE = checks.record({"stiffness": _FROM_ZERO, "damping_ratio": _FROM_ZERO}, {"sway": _FROM_ZERO})
_FAMILY = checks.record(
    {"leg": _three(checks.text), "arm": _three(checks.text)},
    {"trunk": checks.record(dict.fromkeys(("pelvis", "chest", "head"), checks.text))},
)
_VECTORS = checks.items(_three(checks.number()), 2)
_CONTENTS = {
    "demo_walk": {
        "seconds": checks.positive,
        "hips_m": _VECTORS,
        "turns_rad": checks.entries(_VECTORS),
    },
    "human": {"segments": checks.record({p: _segment(p) for p in (*_TRUNK, *LIMB_PARTS)})},
    "muscles": {"styles": checks.entries(_STYLE)},
    "rigs": {
        "families": checks.entries(_FAMILY),
        "sides": checks.items(checks.items(checks.text, 2, 2), 1),
        "endings": checks.record(dict.fromkeys(("pelvis", "neck", "head"), _NAMES)),
    },
}
"""By the file's name."""


def read_preset(path: Path) -> dict[str, Any]:
    """A file that is named like one of `presets/`, checked against that one's schema."""
    required = {"format": checks.one_of(PRESET_FORMAT), **_CONTENTS[path.stem]}
    schema = checks.record(required, {"about": checks.text})
    preset: dict[str, Any] = checks.read_json(path, schema, "correct it, or install Poise again")
    return preset


@cache
def load_preset(name: str) -> dict[str, Any]:
    """The contents of `presets/NAME.json`. Shared between callers, so leave it unchanged."""
    return read_preset(_FOLDER / f"{name}.json")


def muscle_styles() -> dict[str, MuscleStyle]:
    """The named muscle styles, the default first."""
    return {name: MuscleStyle(**style) for name, style in load_preset("muscles")["styles"].items()}
