"""What a user can ask of a bake, as plain data shared by the panel and the command line."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..physics_core.errors import InputError
from ..physics_core.shot import MuscleStyle, Push

MAX_FRAME = 1_048_574
"""Blender's own limit, either side of zero."""
MASS_RANGE_KG = (1.0, 2000.0)
LEG_RANGE_M = (0.1, 5.0)


@dataclass(frozen=True)
class ContactSpan:
    """Says that one foot is planted, or is not, from one frame to another inclusive."""

    foot: str
    """Either "foot.L" or "foot.R"."""
    frame_start: int
    frame_end: int
    planted: bool


@dataclass(frozen=True)
class Settings:
    """A field that is None is inferred from the scene."""

    action: str | None = None
    """The source's name; by default, whatever the armature plays."""
    frames: tuple[int, int] | None = None
    """Inclusive."""
    controller: str = "tracker"
    muscles: MuscleStyle = field(default_factory=MuscleStyle)
    assist: float = 1.0
    effort: str = "draft"
    seed: int = 0
    resume: str = "here"
    mass_kg: float | None = None
    leg_m: float | None = None
    """The character's size, as the real length of thigh plus shin."""
    floor_z: float | None = None
    """World height of the floor, in Blender units."""
    contacts: tuple[ContactSpan, ...] = ()
    bones: tuple[tuple[str, str], ...] = ()
    """Pairs of role and bone name."""
    pushes: tuple[Push, ...] = ()

    def __post_init__(self) -> None:
        if self.frames is not None:
            first, last = self.frames
            if not -MAX_FRAME <= first < last <= MAX_FRAME:
                raise InputError(
                    f"The range {first}:{last} cannot be baked; "
                    f"end it after it starts, and by frame {MAX_FRAME}."
                )
        for what, value, (low, high), unit in (
            ("mass", self.mass_kg, MASS_RANGE_KG, "kg"),
            ("leg length", self.leg_m, LEG_RANGE_M, "m"),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"The {what} is {value:g} {unit}; use {low:g} to {high:g} {unit}.")
        if self.floor_z is not None and not math.isfinite(self.floor_z):
            raise InputError(f"The floor is at {self.floor_z}; use a finite height.")
        for span in self.contacts:
            if span.frame_end < span.frame_start:
                raise InputError(
                    f"A contact of {span.foot} ends on frame {span.frame_end}, before it starts; "
                    "swap its frames."
                )


def whole_frames(start: float, end: float) -> tuple[int, int]:
    """A range rounded inward, forgiving the error of keys that were stored in seconds."""
    return math.ceil(start - 1e-3), math.floor(end + 1e-3)
