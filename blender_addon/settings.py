"""What a user can ask of a bake, as plain data shared by the panel and the command line."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path

from ..physics_core.errors import InputError, require, require_known
from ..physics_core.gait_files import GAITS
from ..physics_core.ragdoll_edits import RagdollEdits
from ..physics_core.shot import MuscleStyle, Push
from ..physics_core.walk import GaitStyle

MAX_FRAME = 1_048_574
"""Blender's own limit, either side of zero."""
MASS_RANGE_KG = (1.0, 2000.0)
LEG_RANGE_M = (0.1, 5.0)
TIME_SCALE_RANGE = (0.01, 10.0)
REDUCE_RANGE_MM = (0.01, 100.0)
OUTPUTS = ("action", "layer")
LIMBS = ("fk", "ik")
EXPORT_FORMATS = ("fbx", "glb", "bvh")
PUSH_SPEEDS_M_S = {"nudge": 0.3, "shove": 0.8, "tackle": 3.5}
"""A named push's impulse is this times the character's mass."""


@dataclass(frozen=True)
class ContactSpan:
    """Says that one foot is planted, or is not, from one frame to another inclusive."""

    foot: str
    """Either "foot.L" or "foot.R"."""
    frame_start: int
    frame_end: int
    planted: bool


@dataclass(frozen=True)
class Ref:
    """An object, a collection or an action. Its name serves to report it when it is gone."""

    name: str
    uid: int | None
    """Its `session_uid`; None when it has been removed from the file."""


@dataclass(frozen=True)
class ArrowPush:
    """A push along an arrow's Z axis."""

    arrow: Ref
    body: str
    frame: int
    duration_s: float
    strength: str | float
    """One of `PUSH_SPEEDS_M_S`, or an impulse [N·s]."""


@dataclass(frozen=True)
class PinSetting:
    handle: Ref
    """The object that holds the pin's keys."""
    body: str
    target: Ref | None
    target_body: str
    """Used when the target is a character."""
    snap: bool


@dataclass(frozen=True)
class WalkSettings:
    """What the "simbicon" controller is asked to do. A text in a `Ref`'s place is a name.

    The "learned" controller heeds only the heading and the curve.
    """

    gait: str | GaitStyle = GAITS[0]
    speed_m_s: float | None = None
    """In physical seconds, whatever the time scale. None is the gait's own."""
    heading_rad: float = 0.0
    """Anticlockwise from the way that it starts."""
    curve: Ref | str | None = None
    mark: Ref | str | tuple[float, float] | None = None
    """An object, or a world X and Y in Blender units."""
    blind: bool = False
    seconds: float | None = None
    """The take's length when there is no range. With neither, the scene's range is used."""
    use_speed_keys: bool = False
    """Whether keys and drivers on the controls, if there are any, replace `speed_m_s`."""
    use_heading_keys: bool = False
    gait_fault: str = ""
    """Why the gait that is saved on the armature cannot be used."""

    def __post_init__(self) -> None:
        if isinstance(self.gait, str):
            require_known("gait", self.gait, GAITS)
        speed, seconds = self.speed_m_s, self.seconds
        require(
            speed is None or 0 <= speed < math.inf,
            f"The speed is {speed} m/s; use a number from 0 up, and the backward gait to back up.",
        )
        require(
            seconds is None or 0 < seconds < math.inf,
            f"The walk lasts {seconds} s; use a time above 0.",
        )
        require(math.isfinite(self.heading_rad), "The heading is not a number; use a finite one.")


@dataclass(frozen=True)
class Settings:
    """A field that is None is inferred from the scene. Frames and seconds are the timeline's."""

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
    arrows: tuple[ArrowPush, ...] = ()
    pins: tuple[PinSetting, ...] = ()
    controls: Ref | None = None
    """The object that holds the keys of strength, balance and assist."""
    use_assist_keys: bool = False
    """Whether keys and drivers, if there are any, replace `assist`."""
    animated: tuple[str, ...] = ()
    fall: str = "protect"
    get_ups: tuple[Ref, ...] = ()
    lie_s: float = 0.5
    loop: bool = False
    keep_closed: bool = True
    """Whether a cycle that nothing disturbs ends as it starts, as its source does."""
    in_place: bool = True
    others: tuple[Ref, ...] = ()
    """The armatures that are simulated with this one."""

    # Like `frames` and `leg_m`, the rest is read from the first character alone.
    span: tuple[int, int] | None = None
    """The frames to simulate, inclusive. The other `frames` are baked as the source has them."""
    blend_s: float = 0.4
    time_scale: float | None = None
    """Physical seconds in each second of the timeline, before any Time Stretching."""
    scenery: Ref | None = None
    auto_scenery: bool = True
    """Whether objects outside that collection can be solid too."""
    endless_floor: bool = True
    use_scene_gravity: bool = True
    use_fields: bool = False
    output: str = "action"
    """One of `OUTPUTS`."""
    reduce_mm: float | None = None
    """How far removing keys may move a joint or a bone's tip; None keeps a key on every frame."""

    # These are each character's own again.
    limbs: str = "fk"
    """One of `LIMBS`: which of a control rig's controls get the keys."""
    control_bones: tuple[tuple[str, str], ...] = ()
    """Pairs of role and control bone."""
    ragdoll: RagdollEdits = field(default_factory=RagdollEdits)
    walk: WalkSettings = field(default_factory=WalkSettings)
    policy: Path | None = None
    """The file that the "learned" controller runs."""

    def __post_init__(self) -> None:
        if self.frames is not None:
            first, last = self.frames
            if not -MAX_FRAME <= first < last <= MAX_FRAME:
                raise InputError(
                    f"The range {first}:{last} cannot be baked; "
                    f"end it after it starts, and by frame {MAX_FRAME}."
                )
        if self.span is not None and self.span[0] >= self.span[1]:
            raise InputError(
                "The part to simulate, {}:{}, is empty; end it after it starts.".format(*self.span)
            )
        low, high = TIME_SCALE_RANGE
        low -= 1e-9  # Blender's 0.01 is a little less.
        if self.time_scale is not None and not low <= self.time_scale <= high:
            raise InputError(f"The time scale is {self.time_scale:g}; use {low:g} to {high:g}.")
        for what, value, (low, high), unit in (
            ("mass", self.mass_kg, MASS_RANGE_KG, "kg"),
            ("leg length", self.leg_m, LEG_RANGE_M, "m"),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"The {what} is {value:g} {unit}; use {low:g} to {high:g} {unit}.")
        low, high = REDUCE_RANGE_MM
        if self.reduce_mm is not None and not low - 1e-9 <= self.reduce_mm <= high:
            raise InputError(
                f"The tolerance for keys is {self.reduce_mm:g} mm; use {low:g} to {high:g} mm."
            )
        for what, word, words in (("output", self.output, OUTPUTS), ("limbs", self.limbs, LIMBS)):
            if word not in words:
                raise InputError(f'"{word}" is no choice of {what}; use {" or ".join(words)}.')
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
