"""Turns a job file's tables into flags of `poise bake`, and crosses them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ...physics_core.errors import InputError, require
from ...physics_core.files.spelling import spelled
from ...physics_core.gait_files import GAITS
from ..commands.arguments import bake_flags, parse_bake
from ..commands.flag_types import tidy
from ..host.policy_cache import DEMO
from ..host.typed_paths import job_path
from ..importing.discovery import find_clips
from .sweeps import choices, hits, keyed, pushes, require_few

_NOT_PER_JOB = ("out", "jobs", "time-limit")
_SWITCHES = [flag for flag in bake_flags() if f"no-{flag}" in bake_flags()]
_REPEATABLE = ("push", "hit", "bone", "control", "export")
_SWEEPS = {"push": pushes, "hit": hits}
_FILES = {"ragdoll": (), "policy": (DEMO,), "gait": GAITS, "motion": ()}
"""The flags that take a file, with the words that each takes in its place."""

Flag = tuple[str, str | Path | None]
"""A name with its value: text, a file, or None for a switch."""


@dataclass(frozen=True)
class Variation:
    labels: dict[str, str]
    """A short name for its choice on each axis."""
    flags: tuple[Flag, ...]
    exports: tuple[str, ...]

    @property
    def arguments(self) -> list[str]:
        return _arguments(self.flags)


def variations(document: dict[str, Any], folder: Path) -> list[Variation]:
    """Every combination of [vary] and [variant], on top of [bake]. Each has been checked."""
    fixed = _table_flags(document.get("bake", {}), "bake", folder)
    vary, variants = _named(document.get("vary", {}), "vary"), document.get("variant", {})
    require(isinstance(variants, dict), '"variant" is not a table; write it as [variant.NAME].')
    axes = {name: list(_axis(name, values, folder)) for name, values in vary.items()}
    tables = {"bake": document.get("bake", {})} | {f"variant.{n}": t for n, t in variants.items()}
    for where, table in tables.items():
        for name in _named(table, where):
            require(
                name not in vary or name in _REPEATABLE,
                f'"{name}" is in both [{where}] and [vary]; remove one of them.',
            )
    if variants:
        named = [(n, _table_flags(table, f"variant.{n}", folder)) for n, table in variants.items()]
        axes = {"variant": named} | axes
    require_few(math.prod(map(len, axes.values())))

    found: dict[tuple[Flag, ...], Variation] = {}
    for picks in product(*axes.values()):
        # Sorted, so that moving a line changes no job. Repeats of one flag keep their order.
        given = (*fixed, *(flag for _, flags in picks for flag in flags))
        flags = tuple(sorted(given, key=lambda flag: flag[0].removeprefix("no-")))
        labels = {axis: label for axis, (label, _) in zip(axes, picks, strict=True)}
        key = (*flags, ("variant", labels.get("variant")))
        found.setdefault(key, Variation(labels, flags, _check(flags)))
    return list(found.values())


def _arguments(flags: tuple[Flag, ...]) -> list[str]:
    return [f"--{name}" if value is None else f"--{name}={value}" for name, value in flags]


def _check(flags: tuple[Flag, ...]) -> tuple[str, ...]:
    """Refuses what `poise bake` would, and returns the formats to export."""
    return parse_bake(["--out=.", *_arguments(flags)]).export


def _named(table: Any, where: str) -> dict[str, Any]:
    """A table by the names of its flags."""
    for typed in table if isinstance(table, dict) else ():
        if (name := spelled(typed, _NOT_PER_JOB)) in _NOT_PER_JOB:
            raise InputError(f'"{where}.{name}" is about the whole batch; give it as --{name}.')
    known = [name for name in bake_flags() if name not in _NOT_PER_JOB and name[:3] != "no-"]
    return keyed(table, known, where)


def _table_flags(table: Any, where: str, folder: Path) -> list[Flag]:
    pairs = _named(table, where).items()
    return [flag for name, value in pairs for flag in _flags(name, value, where, folder)]


def _axis(name: str, values: Any, folder: Path) -> Iterator[tuple[str, list[Flag]]]:
    """The label and the flags of each choice."""
    key = f"vary.{name}"
    for value in choices([values] if name in _SWEEPS and isinstance(values, dict) else values, key):
        if name in _SWEEPS and isinstance(value, dict):
            for label, text in _SWEEPS[name](value, key):
                yield label, [(name, text)]
        elif name == "motion" and isinstance(value, str):
            for path in _motions(value, key, folder):
                yield path.stem, [(name, path)]
        else:
            flags = _flags(name, value, "vary", folder)
            yield _label(name, flags), flags


def _motions(entry: str, key: str, folder: Path) -> list[Path]:
    """A file, or all those of a folder or a glob."""
    found, faults = find_clips([job_path(entry, key, folder)], lambda clip: False, folder)
    if faults:
        raise InputError(faults[0])
    return found


def _flags(name: str, value: Any, where: str, folder: Path) -> list[Flag]:
    key = f"{where}.{name}"
    if name in _SWITCHES:
        require(isinstance(value, bool), f'"{key}" is a switch; use true or false.')
        return [(name if value else f"no-{name}", None)]
    if isinstance(value, list) and name in _REPEATABLE:
        return [flag for each in value for flag in _flags(name, each, where, folder)]
    require(
        type(value) in (str, int, float) and "\0" not in str(value),
        f'"{key}" is not one text or number; write it as for --{name}, '
        "and put lists and sweeps under [vary].",
    )
    text = tidy(name, f"{value:.15g}" if isinstance(value, float) else str(value))
    if name in _FILES and text not in _FILES[name]:
        path = folder / job_path(text, key, folder)
        if name != "gait" or path.suffix.lower() == ".json" or path.is_file():
            return [(name, path)]
    return [(name, text)]


def _label(name: str, flags: list[Flag]) -> str:
    if not flags:
        return f"no-{name}"
    if name in _SWITCHES:
        return flags[0][0]
    text = "-".join(given.stem if isinstance(given, Path) else str(given) for _, given in flags)
    return text if text[:1].isalpha() else f"{name}{text}"
