"""Declares a plain setting once, on its dataclass field: a choice, a switch or a number.

The saved property, the flag, the job key, the help and the checks all derive from the declaration.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError, require_known

_KINDS = {"str": str, "bool": bool, "int": int, "float": float}


class Tick(NamedTuple):
    """The checkbox beside an optional number. While it is off, the setting is None."""

    name: str
    label: str
    about: str
    start: float = 0.0
    """The number that is first shown."""


@dataclass(frozen=True)
class Setting:
    default: Any
    label: str
    about: str
    """The tooltip, and the flag's help."""
    kind: type = float
    """From the field's annotation."""

    options: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """A choice's words, each with its label and its tooltip."""
    least: float = -math.inf
    most: float = math.inf
    slider_most: float | None = None
    unit: str = ""
    tick: Tick | None = None
    saved: bool = True
    """Whether its property group has a property of the same name."""

    flag: str = ""
    """Without its dashes, and so also the key in a job file. If empty, there is neither."""
    metavar: str = "X"
    trains: bool = False
    """Whether `poise train` has the flag too, since it decides the clip or the ragdoll."""
    shared: bool = False
    """Whether the flag also reaches the characters that only join the chosen one."""
    lead_only: str = ""
    """What a notice calls it, if it is read from the first character alone."""

    checked: bool = True
    called: str = ""
    """What a refusal calls it, if not by its label."""
    wanted: str = ""
    """What a refusal asks for, if its range does not say enough."""

    def check(self, value: Any) -> None:
        called = self.called or self.label.lower()
        if self.options:
            require_known(called, value, self.options)
        elif self.kind in (int, float) and not self._allows(value):
            found = f"{value:g} {self.unit}".rstrip()
            raise InputError(f"{called.capitalize()} is {found}; use {self._range}.")

    def _allows(self, value: float | None) -> bool:
        if value is None:
            return self.default is None
        # Blender keeps the ends in single precision, where 0.01 is a little less.
        ends = [self.least, self.most]
        ends += np.array(ends, np.float32).tolist()
        return min(ends) <= value <= max(ends) and abs(value) < math.inf

    @property
    def _range(self) -> str:
        if self.wanted:
            return self.wanted
        if self.most < math.inf:
            return f"{self.least:g} to {self.most:g} {self.unit}".rstrip()
        number = "whole number" if self.kind is int else "number"
        return f"a {number} from {self.least:g} up" if self.least > -math.inf else "a finite number"


def setting(default: Any, label: str, about: str = "", **more: Any) -> Any:
    """A dataclass field. `more` is the rest of a `Setting`."""
    return field(default=default, metadata={Setting: Setting(default, label, about, **more)})


@cache
def declared(record: type) -> dict[str, Setting]:
    """A dataclass's settings, by field."""
    return {
        each.name: replace(
            each.metadata[Setting], kind=_KINDS[str(each.type).removesuffix(" | None")]
        )
        for each in fields(record)
        if Setting in each.metadata
    }


def check_settings(record: object) -> None:
    kind: type = type(record)
    for name, each in declared(kind).items():
        if each.checked:
            each.check(getattr(record, name))
