"""Reads a `STEM.report.json`, naming the key that is at fault if it is no sound report."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from ..physics_core.files.schema import Converter, between, inside, one_of, read_json
from ..physics_core.shot import FEET
from .report import REPORT_FORMAT, Report
from .settings import EXPORT_FORMATS


@dataclass(frozen=True, kw_only=True)
class _Header:
    format: Annotated[int, between(1, REPORT_FORMAT)]
    exports: tuple[Annotated[str, one_of(*EXPORT_FORMATS)], ...] = ()


@dataclass(frozen=True)
class _File(Report, _Header):
    """The header is last among the bases, and so is checked first."""


def load_report(path: Path) -> Report:
    """The first character's report, with the rest as its `others`."""
    remedy = "bake again, or update Poise if a newer one wrote it"
    file = read_json(path, Annotated[_File, _agreeing], remedy)
    return Report(**{field.name: getattr(file, field.name) for field in fields(Report)})


def _agreeing(report: Report, key: str) -> Report:
    end: Any = Annotated[int, between(report.frame_start)]
    Converter().convert(report.frame_end, end, inside(key, "frame_end"))
    for i, span in enumerate(report.inferred.contacts):
        one_of(*FEET)(span.foot, inside(key, f"inferred.contacts[{i}].foot"))
    for i, other in enumerate(report.others):
        _agreeing(other, inside(key, f"others[{i}]"))
    return report
