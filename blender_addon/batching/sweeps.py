"""Spells out the compact forms of a job file: ranges of numbers, and sweeps of pushes or hits."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

from ...physics_core.directing import HIT_KINDS, SIDES_OF_A_HIT
from ...physics_core.errors import InputError, require, require_known
from ...physics_core.files.schema import inside
from ...physics_core.files.spelling import hint, spelled
from ...physics_core.roles.assignment import body_named

MOST_JOBS = 100_000
_PUSH_DEFAULTS = {"body": "chest", "duration": 0.2}
_PUSH_KEYS = ("body", "directions", "newtons", "at", "duration")
_HIT_KEYS = ("kind", "body", "directions", "strength", "at")
_WORDS = {"body": 'a role, such as "chest"', "kind": 'a kind of hit, such as "jab"'}
"""The keys of a sweep that are not numbers, with what each should name."""


def choices(value: Any, key: str) -> list[Any]:
    """A list, a range like {from = 1, to = 2, count = 5}, or one value."""
    if not isinstance(value, dict):
        listed = value if isinstance(value, list) else [value]
        require(bool(listed), f'"{key}" is empty; give it a value, or remove it.')
        return listed
    value = keyed(value, ("from", "to", "count"), key)
    first, last = (_number(value.get(end), f"{key}.{end}") for end in ("from", "to"))
    whole = isinstance(first, int) and isinstance(last, int)
    count = _count(value.get("count", abs(last - first) + 1 if whole else None), f"{key}.count")
    steps = (round(first + (last - first) * n / max(count - 1, 1), 6) for n in range(count))
    return [int(step) if step == int(step) else step for step in steps]


def pushes(sweep: dict[str, Any], key: str) -> Iterator[tuple[str, str]]:
    """The label and the --push of every combination."""
    sweep = keyed(sweep, _PUSH_KEYS, key)
    for body, degrees, newtons, at_s, duration_s in _swept(sweep, _PUSH_KEYS, _PUSH_DEFAULTS, key):
        lasting = f"-for{duration_s:g}s" if "duration" in sweep else ""
        label = f"{body}-{degrees:03.4g}deg-{newtons:g}N-at{at_s:g}s{lasting}"
        yield label, f"{at_s:.10g}:{body}:{_level(degrees, newtons)}:{duration_s:.10g}"


def hits(sweep: dict[str, Any], key: str) -> Iterator[tuple[str, str]]:
    """The label and the --hit of every combination."""
    sweep = keyed(sweep, _HIT_KEYS, key)
    defaults = {"body": "", "strength": 1}
    for typed, body, way, strength, at_s in _swept(sweep, _HIT_KEYS, defaults, key):
        kind, is_side = spelled(typed, HIT_KINDS), isinstance(way, str)
        side = spelled(way, SIDES_OF_A_HIT) if is_side else f"{way:03.4g}deg"
        if is_side:
            require_known("side", side, SIDES_OF_A_HIT)
        percent = "" if strength == 1 else f"{100 * strength:.4g}"
        label = "-".join(filter(None, (kind, body, side, percent, at_s and f"at{at_s:g}s")))
        parts = f"{at_s:.10g}:{kind}", side if is_side else _level(way, 1), body
        yield label, ":".join(filter(None, parts)) + f"@{strength:.10g}" * (strength != 1)


def _swept(
    sweep: dict[str, Any], names: Sequence[str], defaults: dict[str, Any], key: str
) -> Iterator[tuple[Any, ...]]:
    """Every combination of a sweep's values, in the order of these names."""
    given = defaults | sweep
    *needed, last = (name for name in names if name not in defaults)
    for name in names:
        require(
            name in given, f'"{key}" has no "{name}"; a sweep needs {", ".join(needed)} and {last}.'
        )
    if not isinstance(given["directions"], list | dict | str):
        count = _count(given["directions"], f"{key}.directions")
        given["directions"] = [360 * n / count for n in range(count)]
    axes = {name: choices(given[name], f"{key}.{name}") for name in names}
    for name, values in axes.items():
        for value in values:
            if name in _WORDS:
                require(isinstance(value, str), f'"{key}.{name}" is not text; name {_WORDS[name]}.')
            elif not (name == "directions" and "kind" in names and isinstance(value, str)):
                _number(value, f"{key}.{name}")
    require_few(math.prod(map(len, axes.values())))
    axes["body"] = [body_named(body) or body for body in axes["body"]]
    return product(*axes.values())


def _level(degrees: float, size: float) -> str:
    """A horizontal vector as X,Y,Z. Rounded, so that every system's sine gives the same job."""
    angle = math.radians(degrees)
    x, y = (round(size * share, 3) + 0.0 for share in (math.cos(angle), math.sin(angle)))
    return f"{x:.10g},{y:.10g},0"


def keyed(table: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """The table with its keys spelled as the known ones. Any other key is refused."""
    require(isinstance(table, dict), f'"{where}" is not a table; write it as [{where}].')
    found = {}
    for typed, value in table.items():
        key, place = spelled(typed, known), inside(where, typed)
        if key not in known:
            close = hint(typed, known)
            remedy = "correct or remove it" if close else f"use {', '.join(known)}"
            raise InputError(f'There is no key "{place}"{close}; {remedy}.')
        require(key not in found, f'"{place}" is given twice; remove one of them.')
        found[key] = value
    return found


def require_few(jobs: int) -> None:
    require(jobs <= MOST_JOBS, f"It makes over {MOST_JOBS:,} jobs; split it, or vary less.")


def _number(value: Any, key: str) -> float:
    require(
        type(value) in (int, float) and abs(value) < 1e12,
        f'"{key}" is missing or not a number; give it a finite one.',
    )
    return value


def _count(value: Any, key: str) -> int:
    require(
        type(value) is int and 1 <= value <= MOST_JOBS,
        f'"{key}" is missing or not a count; use a whole number from 1 to {MOST_JOBS:,}.',
    )
    return value
