"""Turns JSON into annotated dataclasses and TypedDicts, and names the key that is at fault.

msgspec checks types, ranges and lengths: `mass_kg: Annotated[float, Meta(gt=0)]`. What it cannot
express is a `Rule` in the same place. Unknown keys, NaN and infinity are always refused.
"""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec
from msgspec import Meta, inspect

from ..declaring import declared
from ..errors import InputError
from ..maths.rotations import Array
from .decoding import decoded
from .spelling import hint, spelled

MOST_JSON_BYTES = 16_000_000
_LONGEST_QUOTE = 60
_DEEPEST = 16

Rule = Callable[[Any, str], Any]
"""Takes a value and its key, such as "bodies[2].mass". Returns it, or raises `BadKeyError`."""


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


def read_json(path: Path, kind: Any, remedy: str, typed: bool = False) -> Any:
    """A file as a `kind`. If people type it, any encoding will do, and keys in any case."""
    with reading(path.name, remedy):
        if typed:
            return TypedConverter().convert(parse_json(decoded(_contents(path), path.name)), kind)
        return Converter().convert(parse_json(_contents(path)), kind)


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


def between(least: float, most: float = math.inf) -> Meta:
    """Both ends are allowed, and either may be infinite."""
    return Meta(ge=least if least > -math.inf else None, le=most if most < math.inf else None)


def one_of(*options: str, typed: bool = False) -> Rule:
    """A choice of words. If people type it, its case and spaces make no difference."""

    def rule(value: str, key: str) -> str:
        if (word := spelled(value, options) if typed else value) not in options:
            raise mismatch(value, key, " or ".join(map(json.dumps, options)))
        return word

    return rule


def shaped(*shape: int | None, least: float = -math.inf, most: float = math.inf) -> Rule:
    """An array of this shape, where None is any length."""
    wanted = ", ".join("any" if size is None else str(size) for size in shape)

    def rule(value: Array, key: str) -> Array:
        fits = value.ndim == len(shape) and all(
            size in (None, found) for size, found in zip(shape, value.shape, strict=True)
        )
        expect(fits, key, f"has the shape {value.shape}, not ({wanted})")
        within = not value.size or (least <= value.min() and value.max() <= most)
        expect(within, key, f"has a value outside {least:g} to {most:g}")
        return value

    return rule


Positive = Annotated[float, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=0)]
Points = Annotated[Array, shaped(None, 3)]
Series = Annotated[Array, shaped(None)]
Shares = Annotated[Array, shaped(None, least=0, most=1)]


class Converter:
    """Hands msgspec a value's parts before the whole, since its own errors omit a dict's keys."""

    def convert(self, value: Any, annotation: Any, key: str = "") -> Any:
        expect(key.count(".") < _DEEPEST, key, "is nested too deep")
        if get_origin(annotation) in (Union, UnionType):
            (given,) = (each for each in get_args(annotation) if each is not NoneType)
            return None if value is None else self.convert(value, given, key)
        is_annotated = get_origin(annotation) is Annotated
        kind, *rules = get_args(annotation) if is_annotated else (annotation,)
        value = self.unpacked(value, kind, key)
        if isinstance(value, int | float) and not abs(value) < 1e300:
            raise mismatch(value, key, _wanted(annotation))
        result = self._with_parts(value, kind, key)
        _validate(result, annotation, key)
        for name in value if (known := fields_of(kind)) else ():
            if name not in known:
                raise BadKeyError(inside(key, name), f"is unknown{hint(name, known)}")
        # msgspec's own result has 1.0 for 1, and a record must come back just as it was saved.
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            result = kind(**result)
        elif get_origin(kind) is tuple:
            result = tuple(result)
        for rule in filter(callable, rules):
            result = rule(result, key)
        return result

    def unpacked(self, value: Any, kind: Any, key: str) -> Any:
        """Undoes whatever a file does to a value of this kind."""
        return value

    def _with_parts(self, value: Any, kind: Any, key: str) -> Any:
        origin, inner = get_origin(kind), get_args(kind)
        if isinstance(value, dict) and (known := fields_of(kind)):
            given = [name for name in known if name in value]
            parts = {n: self.convert(value[n], known[n], inside(key, n)) for n in given}
            return {name: parts[name] for name in value if name in parts}
        if isinstance(value, dict) and origin is dict:
            entries = ((name, item, inside(key, name)) for name, item in value.items())
            pairs = (
                (self.convert(name, inner[0], at), self.convert(item, inner[1], at))
                for name, item, at in entries
            )
            return _without_repeats(pairs, key)
        if isinstance(value, list) and origin in (list, tuple):
            kinds = repeat(inner[0]) if origin is list or inner[-1] is Ellipsis else inner
            if kinds is not inner or len(value) == len(inner):
                items = enumerate(zip(value, kinds, strict=False))
                return [self.convert(item, each, f"{key}[{i}]") for i, (item, each) in items]
        return value


class TypedConverter(Converter):
    """For a file that people type, where case and spaces in a key make no difference."""

    def unpacked(self, value: Any, kind: Any, key: str) -> Any:
        if isinstance(value, dict) and (known := fields_of(kind)):
            return _without_repeats(((spelled(n, known), item) for n, item in value.items()), key)
        return value


@cache
def fields_of(kind: Any) -> dict[str, Any]:
    """A record's annotations, with the ranges and options of its settings; empty if it is none."""
    if not (is_typeddict(kind) or (isinstance(kind, type) and dataclasses.is_dataclass(kind))):
        return {}
    found = get_type_hints(kind, include_extras=True)
    if is_typeddict(kind):
        marked = (name for name in found if get_origin(found[name]) in (Required, NotRequired))
        return found | {name: get_args(found[name])[0] for name in marked}
    for name, each in declared(kind).items():
        if each.kind is not bool:
            rule = one_of(*each.options) if each.options else between(each.least, each.most)
            checked: Any = Annotated[each.kind, rule]
            found[name] = checked | None if each.default is None else checked
    return {field.name: found[field.name] for field in dataclasses.fields(kind) if field.init}


def _validate(value: Any, annotation: Any, key: str) -> None:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if isinstance(fault := error.__cause__, InputError):  # From a `__post_init__`.
            at = inside(key, fault.key) if fault.key else key
            raise BadKeyError(at, f"is refused ({str(fault).rstrip('.')})") from fault
        if missing := re.fullmatch("Object missing required field `(.+)`", str(error)):
            raise BadKeyError(inside(key, missing[1]), "is missing") from None
        raise mismatch(value, key, _wanted(annotation)) from None


def _wanted(annotation: Any) -> str:
    match inspect.type_info(annotation):
        case inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case inspect.FloatType(gt=least) if least is not None:
            return f"a number above {least:g}"
        case inspect.FloatType(ge=least, le=most):
            return f"a number{_range(least, most, 'from')}"
        case inspect.IntType(ge=least, le=most) if least is not None and least == most:
            return str(least)
        case inspect.IntType(ge=least, le=most):
            return f"a whole number{_range(least, most, 'from')}"
        case inspect.CollectionType(min_length=least, max_length=most):
            return f"a list{_range(least, most, 'of')}"
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)}"
        case inspect.DictType(max_length=most) if most:
            return f"an object of at most {most} entries"
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "a text"
    return "an object"


def _range(least: float | None, most: float | None, word: str) -> str:
    if most is None:
        return "" if least is None else f" {word} {least:g} up"
    if least is None:
        return f" up to {most:g}"
    return f" {word} {least:g}" + (f" to {most:g}" if most > least else "")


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


def _shortened(quote: str, longest: int) -> str:
    quote = quote.encode(errors="replace").decode()
    return quote if len(quote) <= longest else f"{quote[:longest]}…"


def _without_repeats(pairs: Iterable[tuple[str, Any]], key: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        expect(name not in found, inside(key, name), "is given twice")
        found[name] = value
    return found
