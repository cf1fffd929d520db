"""Reads a `STEM.report.json`, naming the key that is at fault if it is no sound report."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..physics_core.controllers import CONTROLLERS
from ..physics_core.files import schema
from ..physics_core.files.schema import entries, flag, items, nullable, number, one_of, record, text
from ..physics_core.shot import EFFORTS
from .report import REPORT_FORMAT, Report, from_entry
from .settings import EXPORT_FORMATS, OUTPUTS

_FRAME, _COUNT, _AMOUNT = schema.whole(), schema.whole(0), number(0)
_CONTACT = {
    "foot": one_of("foot.L", "foot.R"),
    "frame_start": _FRAME,
    "frame_end": _FRAME,
    "planted": flag,
}
_INFERRED = {
    "metres_per_unit": schema.positive,
    "leg_m": schema.positive,
    "floor_z": number(),
    "travel_m_s": items(number(), 3, 3),
    "contacts": items(record(_CONTACT)),
}
_INFERRED_LATER = {
    "time_scale": schema.positive,
    "gravity_m_s2": items(number(), 3, 3),
    "scenery": items(text),
}
_ACTIONS = {"source_action": nullable(text), "baked_action": text, "mass_kg": schema.positive}
_REQUIRED = {
    "armature": text,
    **_ACTIONS,
    "frame_start": _FRAME,
    "frame_end": _FRAME,
    "bones": entries(text),
    "assist": record(dict.fromkeys(("mean", "peak", "mean_torque", "peak_torque"), _AMOUNT)),
    "fell_at": nullable(_FRAME),
    "seconds": record(dict.fromkeys(("read", "simulate", "bake", "cpu"), _AMOUNT)),
    "pose_error_mm": _AMOUNT,
    "recovery_steps": items(_FRAME),
    "inferred": record(_INFERRED, _INFERRED_LATER),
    "controller": one_of(*CONTROLLERS),
    "effort": one_of(*EFFORTS),
    "seed": _COUNT,
    "notices": items(text),
}
_KEYS = {"before": _COUNT, "after": _COUNT, "tolerance_mm": schema.positive, "error_mm": _AMOUNT}
_WALK = {
    **dict.fromkeys(("gait", "method"), text),
    **dict.fromkeys(("speed_m_s", "off_path_m", "off_mark_m"), nullable(_AMOUNT)),
    "blind": flag,
    "steps": _COUNT,
    "distance_m": _AMOUNT,
}
_POLICY = {"file": text, "clip": text, "samples": _COUNT, "seconds": _AMOUNT, "steered": flag}
_ADDED_LATER = {
    **dict.fromkeys(("falls", "get_ups", "hits"), items(_FRAME)),
    "props": items(record({"object": text, **_ACTIONS}, {"keys": nullable(record(_KEYS))})),
    "diagnosis": items(record({"kind": text, "frame": _FRAME, "text": text})),
    "aids": items(record({"kind": text, "text": text})),
    "in_place": flag,
    "output": one_of(*OUTPUTS),
    "keys": nullable(record(_KEYS)),
    "walk": nullable(record(_WALK)),
    "resumed_at": nullable(_FRAME),
    "policy": nullable(record(_POLICY)),
}


def load_report(path: Path) -> Report:
    """The first character's report, with the rest as its `others`."""
    remedy = "bake again, or update Poise if a newer one wrote it"
    contents = schema.read_json(path, _check_file, remedy)
    return replace(from_entry(contents), others=tuple(map(from_entry, contents["others"])))


def _check_file(value: Any, key: str) -> None:
    required = {"format": schema.whole(1, REPORT_FORMAT), **_REQUIRED}
    optional = _ADDED_LATER | {"exports": items(one_of(*EXPORT_FORMATS))}
    record(required | {"others": items(_check_other)}, optional)(value, key)
    _check_range(value, key)


def _check_other(value: Any, key: str) -> None:
    record(_REQUIRED, _ADDED_LATER)(value, key)
    _check_range(value, key)


def _check_range(entry: dict[str, Any], key: str) -> None:
    schema.whole(entry["frame_start"])(entry["frame_end"], schema.inside(key, "frame_end"))
