"""What a director asks of one character over time, as plain data."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated

import numpy as np

from .errors import require, require_known
from .files.schema import Series, Shares, shaped
from .maths.rotations import Array
from .ragdoll import EXTRA, RagdollSpec, Vector
from .scenery import Motion

REGIONS = ("spine", "head", "arm.L", "arm.R", "leg.L", "leg.R")
MOST_STRENGTH = 4.0
HIT_KINDS = ("jab", "gut", "shot", "shove", "barge", "tackle", "sweep", "blast")
"""`presets/hits.json` says what each is."""
MOST_HIT_STRENGTH = 10.0
SIDES_OF_A_HIT: dict[str, Vector] = {
    "front": (0, -1, 0), "front-left": (1, -1, 0), "left": (1, 0, 0), "back-left": (1, 1, 0),
    "back": (0, 1, 0), "back-right": (-1, 1, 0), "right": (-1, 0, 0), "front-right": (-1, -1, 0),
}  # fmt: skip
"""Where one comes from, with the way that it then travels in the character's own axes."""
BEHAVIOURS = ("flinch", "clutch", "look", "collapse", "windmill", "writhe")
"""Those whose weight can be keyed."""
MOST_WEIGHT = 2.0
MOST_INTENSITY = 2.0
OUTCOMES = {
    "any": ("Any", "Whatever physics makes of it"),
    "stay-up": (
        "Stay Up",
        "Find steps that save it, or else weaken the blow just enough",
    ),
    "fall": ("Fall", "Its legs give way, if the blow alone does not bring it down"),
}
FALL_WAYS = {
    "along": ("With the Blow", "The way that it was hit"),
    "forward": ("Forward", "Onto its front"),
    "back": ("Back", "Onto its back"),
    "knees": ("To the Knees", "Onto its knees first, and then forward"),
}
SLOWEST_GET_UP, FASTEST_GET_UP = 0.4, 1.3
_REGION_OF_PART = {
    **dict.fromkeys(("pelvis", "spine", "chest"), "spine"),
    "head": "head",
    **dict.fromkeys(("upper_arm", "forearm", "hand"), "arm"),
    **dict.fromkeys(("thigh", "shin", "foot"), "leg"),
}


def region_of(body: str) -> str:
    part, dot, side = body.partition(".")
    return _REGION_OF_PART[part] + dot + side if part in _REGION_OF_PART else "spine"


def regions_of(ragdoll: RagdollSpec) -> list[str]:
    """Each body's. One that is added to a humanoid belongs with what it hangs from."""
    regions: list[str] = []
    for body in ragdoll.bodies:
        inherited = regions[body.parent] if body.name.startswith(EXTRA) else None
        regions.append(body.region or inherited or region_of(body.name))
    return regions


@dataclass(frozen=True)
class Keys:
    """Values on each of the clip's samples, or one for all of them. None means 1 throughout."""

    strength: Annotated[Array, shaped(None, len(REGIONS))] | None = None
    """Of each of `REGIONS`, shape (samples, 6): 0 is limp and 1 is the muscles as set."""
    assist: Series | None = None
    """The share of `Shot.assist` that may be used, shape (samples,)."""
    balance: Series | None = None
    """From 0, where the character does nothing to stay up, to 1; shape (samples,)."""
    behaviours: Annotated[Array, shaped(None, len(BEHAVIOURS))] | None = None
    """The weight of each of `BEHAVIOURS`, shape (samples, 6): 0 is off and 1 is as a hit asks."""
    get_up: Series | None = None
    """The pace of getting up, shape (samples,). At 0 a character that has fallen stays down."""
    intensity: Series | None = None
    """A factor on `Shot.intensity`, shape (samples,)."""

    def __post_init__(self) -> None:
        ranges = {"strength": MOST_STRENGTH, "assist": 1, "balance": 1, "behaviours": MOST_WEIGHT}
        ranges |= {"get_up": FASTEST_GET_UP, "intensity": MOST_INTENSITY}
        for name, most in ranges.items():
            values = getattr(self, name)
            require(
                values is None or bool(np.all((values >= 0) & (values <= most))),
                f"A key of {name} is out of range; keep it from 0 to {most:g}.",
                key=name,
            )


@dataclass(frozen=True)
class Outcome:
    """How a hit or a push is to end."""

    kind: str = "any"
    """One of `OUTCOMES`. The other fields matter only for a fall."""
    way: str = "along"
    """One of `FALL_WAYS`."""
    down_s: float | None = None
    """When it meets the ground, if that is chosen."""

    def __post_init__(self) -> None:
        require_known("outcome", self.kind, OUTCOMES)
        require_known("way to go down", self.way, FALL_WAYS)
        require(math.isfinite(self.down_s or 0), "A fall has no time; give it a finite one.")


@dataclass(frozen=True)
class Mark:
    """Where the hips are to be after a stagger, or to come to rest after a fall."""

    place_m: Vector
    """In the world. Its height does not matter."""
    facing_rad: float | None = None
    """Anticlockwise from the world's X."""
    by_s: float | None = None
    """None is by the end."""

    def __post_init__(self) -> None:
        require(
            all(map(math.isfinite, (*self.place_m, self.facing_rad or 0, self.by_s or 0))),
            "The mark has an impossible place, facing or time; use finite numbers.",
        )


@dataclass(frozen=True)
class Hit:
    """A blow of a named kind: an impulse scaled to the body, and the behaviours that follow."""

    start_s: float
    kind: str
    """One of `HIT_KINDS`."""
    direction: Vector
    """The way that it travels, in world axes. Its length does not matter."""
    body: str | None = None
    """Where it lands, if not where its kind does."""
    strength: float = 1.0
    """A factor on its kind's impulse. At 0 there is no hit."""
    _: KW_ONLY
    outcome: Outcome | None = None
    """None leaves it to the shot."""
    is_relative: bool = False
    """Whether `direction` is in the character's own axes instead: X to its right, and Y ahead."""

    def __post_init__(self) -> None:
        require_known("kind of hit", self.kind, HIT_KINDS)
        require(
            0 <= self.start_s < math.inf,
            f"A hit starts at {self.start_s:g} s; use a time from 0 s up.",
        )
        require(
            0 < math.hypot(*self.direction) < math.inf,
            "A hit has no direction; give the way that it travels, such as 0,1,0.",
        )
        require(
            0 <= self.strength <= MOST_HIT_STRENGTH,
            f"A hit's strength is {self.strength:g}; use 0 to {MOST_HIT_STRENGTH:g}.",
        )

    def rounded(self) -> Hit:
        """So that it is the same after a trip through an arrow's single-precision angles."""
        (x, y, z), step_rad = self.direction, np.pi / 720
        angles = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        around, up = np.rint(np.divide(angles, step_rad)) % 1440 * step_rad
        way = np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)
        x, y, z = map(float, way)
        return replace(self, direction=(x, y, z), strength=round(self.strength, 3))


@dataclass(frozen=True)
class Pin:
    """Holds the centre of a body to an object, to a prop, or to a body of another character."""

    name: str
    body: str
    held: Shares
    """True while it holds: one flag, or one on each sample."""
    to_object: Motion | None = None
    to_prop: int | None = None
    """An index into `Scenery.props`."""
    to_character: tuple[int, str] | None = None
    """A character (0 is the first, 1 the first of `Shot.others`) and one of its bodies."""
    snap: bool = True
    """Whether it draws the two together, or holds them as they are when it takes hold."""
    elastic: bool = False
    """Whether it only tugs the body toward an object, as a spring would."""

    def __post_init__(self) -> None:
        targets = (self.to_object, self.to_prop, self.to_character)
        require(
            sum(target is not None for target in targets) == 1,
            f'The pin "{self.name}" needs exactly one target; choose an object or a character.',
        )
        require(
            not self.elastic or self.to_object is not None,
            f'The pin "{self.name}" is elastic, so it cannot hold a prop or a character; '
            "turn Elastic off, or choose a plain object.",
        )


@dataclass(frozen=True)
class Span:
    """The part of the clip to simulate. The take is the source before it and after it."""

    start_s: float
    end_s: float
    blend_s: float = 0.4
    """How long the take has, inside the span's end, to become the source again."""

    def __post_init__(self) -> None:
        require(
            0 <= self.start_s < self.end_s and self.blend_s >= 0,
            "The part to simulate is empty; start it inside the clip and end it later.",
        )
