"""Checks stored data against a schema, and names the key that is at fault.

A schema is built from the functions here: `record({"mass": number(0, 500)})`.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from .decoding import decoded
from .spelling import hint, spelled

MOST_JSON_BYTES = 16_000_000
_LONGEST_QUOTE = 60

Check = Callable[[Any, str], Any]
"""Takes a value and its key, such as "bodies[2].mass", and raises `BadKeyError`.

Those of this module return the value, with its words spelled as the schema has them.
"""


class BadKeyError(InputError):
    def __init__(self, key: str, problem: str) -> None:
        subject = f'the key "{_shortened(key, 4 * _LONGEST_QUOTE)}"' if key else "the top level"
        super().__init__(f"{subject} {problem}")


@contextmanager
def reading(name: str, remedy: str) -> Iterator[None]:
    """Turns a fault of a key into a whole sentence about the file `name`."""
    try:
        yield
    except BadKeyError as fault:
        raise InputError(f'In "{name}", {fault}; {remedy}.') from None


def read_json(path: Path, schema: Check, remedy: str) -> Any:
    """The contents of one of Poise's own JSON files, which meets the schema."""
    with reading(path.name, remedy):
        value = parse_json(_contents(path))
        schema(value, "")
    return value


def read_typed_json(path: Path, schema: Check, remedy: str) -> Any:
    """What the schema makes of a JSON file that a user may have saved from any editor."""
    with reading(path.name, remedy):
        return schema(parse_json(decoded(_contents(path), path.name)), "")


def parse_json(contents: bytes | str) -> Any:
    _expect_small(contents)
    expect(contents.strip(), "", "is empty")
    try:
        return json.loads(contents, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise BadKeyError("", "is nested too deep") from None
    except BadKeyError:
        raise
    except json.JSONDecodeError as fault:
        raise BadKeyError("", f"is not JSON on line {fault.lineno}{_slip(fault)}") from None
    except ValueError:
        raise BadKeyError("", "is not JSON") from None


def expect(condition: object, key: str, problem: str) -> None:
    if not condition:
        raise BadKeyError(key, problem)


def inside(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def mismatch(value: Any, key: str, wanted: str) -> BadKeyError:
    if isinstance(value, dict | list | tuple):
        found = "an object" if isinstance(value, dict) else f"a list of {len(value)}"
    else:
        found = _shortened(json.dumps(value, default=repr, ensure_ascii=False), _LONGEST_QUOTE)
    return BadKeyError(key, f"is {found}, not {wanted}")


def such_that(holds: Callable[[Any], object], wanted: str) -> Check:
    def check(value: Any, key: str) -> Any:
        if not holds(value):
            raise mismatch(value, key, wanted)
        return value

    return check


def number(least: float = -math.inf, most: float = math.inf) -> Check:
    """Finite, with both ends allowed."""
    return such_that(
        lambda x: _is_number(x) and least <= x <= most, f"a number{_between(least, most)}"
    )


def whole(least: float = -math.inf, most: float = math.inf) -> Check:
    return such_that(
        lambda x: _is_number(x) and isinstance(x, int) and least <= x <= most,
        f"a whole number{_between(least, most)}",
    )


anything = such_that(lambda _: True, "")
flag = such_that(lambda x: isinstance(x, bool), "true or false")
text = such_that(lambda x: isinstance(x, str), "a text")
positive = such_that(lambda x: _is_number(x) and x > 0, "a number above 0")


def one_of(*options: object) -> Check:
    return such_that(
        lambda x: any(type(x) is type(option) and x == option for option in options),
        " or ".join(json.dumps(option) for option in options),
    )


def word(*options: str) -> Check:
    """`one_of` for a file that people type, where case and spaces make no difference."""
    exact = one_of(*options)
    return lambda value, key: exact(spelled(text(value, key), options), key)


def nullable(schema: Check) -> Check:
    return lambda value, key: None if value is None else schema(value, key)


def items(schema: Check, least: int = 0, most: float = math.inf) -> Check:
    """A list of so many values."""
    count = f" of {least}" if least == most else _between(least or -math.inf, most, " of")

    def check(value: Any, key: str) -> list[Any]:
        if not (isinstance(value, list | tuple) and least <= len(value) <= most):
            raise mismatch(value, key, f"a list{count}")
        return [schema(item, f"{key}[{index}]") for index, item in enumerate(value)]

    return check


def entries(schema: Check, most: float = math.inf, names: Check = text) -> Check:
    """An object whose keys are the user's to choose."""

    def check(value: Any, key: str) -> dict[str, Any]:
        expect(len(_object(value, key)) <= most, key, f"has more than {most} entries")
        places = {name: inside(key, name) for name in value}
        pairs = ((names(name, at), schema(value[name], at)) for name, at in places.items())
        return _without_repeats(pairs, key)

    return check


def record(required: Mapping[str, Check], optional: Mapping[str, Check] | None = None) -> Check:
    """An object with these keys and no others. They are checked in order: put "format" first."""
    known = {**required, **(optional or {})}

    def check(value: Any, key: str) -> dict[str, Any]:
        given, checked = _object(value, key), {}
        for name, schema in known.items():
            if name in given:
                checked[name] = schema(given[name], inside(key, name))
            else:
                expect(name not in required, inside(key, name), "is missing")
        for name in (name for name in given if name not in known):
            raise BadKeyError(inside(key, name), f"is unknown{hint(name, known)}")
        return checked

    return check


def typed_record(required: Mapping[str, Check], optional: Mapping[str, Check]) -> Check:
    """`record` for a file that people type, where case and spaces in a key make no difference."""
    exact, known = record(required, optional), (*required, *optional)

    def check(value: Any, key: str) -> Any:
        pairs = ((spelled(name, known), item) for name, item in _object(value, key).items())
        return exact(_without_repeats(pairs, key), key)

    return check


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            contents = file.read(MOST_JSON_BYTES + 1)
    except OSError as fault:
        reason = (fault.strerror or "it is no file").lower()
        raise InputError(f'"{path.name}" cannot be opened ({reason}); check its path.') from fault
    _expect_small(contents)
    return contents


def _expect_small(contents: bytes | str) -> None:
    expect(len(contents) <= MOST_JSON_BYTES, "", f"is larger than {MOST_JSON_BYTES / 1e6:g} MB")


def _slip(fault: json.JSONDecodeError) -> str:
    """What people write that JSON does not allow."""
    before, after = fault.doc[: fault.pos].rstrip(), fault.doc[fault.pos :]
    if after.startswith(("//", "/*", "#")):
        return ", which has a comment"
    if "trailing comma" in fault.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        return ", where a comma follows the last item"
    if "escape" in fault.msg:
        return ", which has a single backslash"
    return f", at {_shortened(after.splitlines()[0], 20)!r}" if after.strip() else ""


def _object(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise mismatch(value, key, "an object")
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _between(least: float, most: float, word: str = " from") -> str:
    if most == math.inf:
        return "" if least == -math.inf else f"{word} {least:g} up"
    return f" up to {most:g}" if least == -math.inf else f"{word} {least:g} to {most:g}"


def _shortened(quote: str, longest: int) -> str:
    quote = quote.encode(errors="replace").decode()
    return quote if len(quote) <= longest else f"{quote[:longest]}…"


def _without_repeats(pairs: Iterable[tuple[str, Any]], key: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        expect(name not in found, inside(key, name), "is given twice")
        found[name] = value
    return found
