"""Writes the manual's tables of settings and of hits from their declarations.

python -m build_support.settings_tables
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path

from poise.blender_addon.settings import Settings, WalkSettings
from poise.physics_core.declaring import Setting, declared
from poise.physics_core.files.atomic import replacing
from poise.physics_core.ragdoll import HUMAN_MASS_KG
from poise.physics_core.shot import MuscleStyle
from poise.physics_core.storage.presets import hit_kinds

PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("settings.md", "pushes.md")]
_RECORDS = {kind.__name__: kind for kind in (Settings, WalkSettings, MuscleStyle)}
_TABLE = re.compile(r"(<!-- Generated from (\S+)\. -->\n\n)(?:\|.*\n)*")


def with_tables(page: str) -> str:
    """The page with a fresh table under each mark."""
    return _TABLE.sub(lambda mark: mark[1] + _table(mark[2]), page)


def _table(source: str) -> str:
    head, *rows = _hit_rows() if source == "hits.json" else _setting_rows(_RECORDS[source])
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ("---",) * len(head), *rows))


def _hit_rows() -> Iterator[tuple[str, ...]]:
    yield "Kind", "What it is", "Lands on", "N·s at 70 kg", "Behaviours"
    for name, kind in hit_kinds().items():
        impulse_ns = f"{HUMAN_MASS_KG * kind['kick_m_s']:.0f}"
        part = kind["body"].replace("_", " ")
        yield f"`{name}`", kind["about"], part, impulse_ns, ", ".join(kind["behaviours"])


def _setting_rows(record: type) -> Iterator[tuple[str, ...]]:
    yield "Property", "Flag", "Meaning", "Values", "Default"
    for name, each in declared(record).items():
        tick = f", with `{each.tick.name}`" if each.tick else ""
        saved = f"`{name}`{tick}" if each.saved else ""
        flag = f"`--{each.flag}`" if each.flag else ""
        yield saved, flag, each.about or each.label, _values(each), _default(each)


def _values(setting: Setting) -> str:
    if setting.options:
        return ", ".join(
            f"`{word}`" if word == label.lower() else f"`{word}` ({label})"
            for word, (label, _) in setting.options.items()
        )
    if setting.most < math.inf:
        return f"{setting.least:g} to {setting.most:g} {setting.unit}".rstrip()
    return setting.unit


def _default(setting: Setting) -> str:
    if setting.default is None:
        return "not set"
    if setting.kind is bool:
        return "on" if setting.default else "off"
    return f"`{setting.default}`" if setting.options else f"{setting.default:g}"


if __name__ == "__main__":
    for path in PAGES:
        with replacing(path) as partial:
            partial.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
