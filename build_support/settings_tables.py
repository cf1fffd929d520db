"""Writes the manual's tables of settings from their declarations.

python -m build_support.settings_tables
"""

from __future__ import annotations

import math
import re
from pathlib import Path

from poise.blender_addon.settings import Settings, WalkSettings
from poise.physics_core.declaring import Setting, declared
from poise.physics_core.files.atomic import replacing
from poise.physics_core.shot import MuscleStyle

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_RECORDS = {kind.__name__: kind for kind in (Settings, WalkSettings, MuscleStyle)}
_TABLE = re.compile(r"(<!-- Generated from (\w+)\. -->\n\n)(?:\|.*\n)*")


def with_tables(page: str) -> str:
    """The page with a fresh table under each mark."""
    return _TABLE.sub(lambda mark: mark[1] + _table(_RECORDS[mark[2]]), page)


def _table(record: type) -> str:
    rows = [("Property", "Flag", "Meaning", "Values", "Default"), ("---",) * 5]
    for name, each in declared(record).items():
        tick = f", with `{each.tick.name}`" if each.tick else ""
        saved = f"`{name}`{tick}" if each.saved else ""
        flag = f"`--{each.flag}`" if each.flag else ""
        rows.append((saved, flag, each.about or each.label, _values(each), _default(each)))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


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
    with replacing(PAGE) as partial:
        partial.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
