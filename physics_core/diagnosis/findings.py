"""What a diagnosis says."""

from collections.abc import Callable
from dataclasses import dataclass

from ..ragdoll import EXTRA


@dataclass(frozen=True)
class Remedy:
    """A piece of advice in a form that a program can apply."""

    kind: str
    values: tuple[float, ...] = ()
    """What to set, if its kind does not say."""
    name: str = ""
    """Of the object or the body."""


@dataclass(frozen=True)
class Finding:
    kind: str
    """Either "buzzing", "sagging", "toppling", "hit", "scene" or "limit"."""
    time_s: float
    """When it begins."""
    wording: str
    """The cause and the remedy, with {0} for `time_s` and {1} onward for `also_s`."""
    also_s: tuple[float, ...] = ()
    remedies: tuple[Remedy, ...] = ()

    def sentence(self, moment: Callable[[float], str] = "{:.2f} s".format) -> str:
        """`moment` puts a time into words."""
        return self.wording.format(*map(moment, (self.time_s, *self.also_s)))


def literal(name: str) -> str:
    """A user's name, safe to put in a `Finding`'s wording."""
    return name.replace("{", "{{").replace("}", "}}")


def spoken(body: str) -> str:
    """Such as "left upper arm"."""
    if body.startswith(EXTRA):
        return literal(body.removeprefix(EXTRA))
    part, _, side = body.replace("_", " ").partition(".")
    return {"L": "left ", "R": "right ", "": ""}[side] + part
