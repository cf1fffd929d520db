"""What a user can ask of a bake, as plain data shared by the panel and the command line."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ..physics_core.controllers import kind_of
from ..physics_core.declaring import Tick, check_settings, setting
from ..physics_core.directing import Hit
from ..physics_core.errors import InputError, require_known
from ..physics_core.gait_files import GAITS
from ..physics_core.ragdoll import HUMAN_LEG_M, HUMAN_MASS_KG
from ..physics_core.ragdoll_edits import RagdollEdits
from ..physics_core.shot import MuscleStyle, Push, ShotSettings
from ..physics_core.walk import GaitStyle

MAX_FRAME = 1_048_574
"""Blender's own limit, either side of zero."""
WALK_S = 10.0
"""The length of a walk that is asked for by a flag alone."""
OUTPUTS = {
    "action": ("New Action", "An action that plays instead of the source"),
    "layer": ("NLA Layer", "A strip over the source, whose influence dials the physics in"),
}
EXPORT_FORMATS = ("fbx", "glb", "bvh")
PUSH_SPEEDS_M_S = {"nudge": 0.3, "shove": 0.8, "slam": 1.6, "tackle": 3.5, "car": 7.0}
"""The words for strengths. The impulse of each is this times the character's mass."""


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
class ArrowOutcome:
    """As `Outcome`, with a frame."""

    kind: str
    way: str
    frame: int | None


@dataclass(frozen=True)
class ArrowPush:
    """A push along an arrow's Z axis."""

    called: ClassVar[str] = "push"
    arrow: Ref
    body: str
    frame: int
    duration_s: float
    strength: str | float
    """One of `PUSH_SPEEDS_M_S`, or an impulse [N·s]."""
    outcome: ArrowOutcome | None = None


@dataclass(frozen=True)
class ArrowHit:
    """A hit that travels along an arrow's Z axis. The other fields are as in `Hit`."""

    called: ClassVar[str] = "hit"
    arrow: Ref
    kind: str
    body: str | None
    frame: int
    strength: float
    outcome: ArrowOutcome | None = None


Aimed = ArrowPush | ArrowHit


@dataclass(frozen=True)
class PinSetting:
    handle: Ref
    """The object that holds the pin's keys."""
    body: str
    target: Ref | None
    target_body: str
    """Used when the target is a character."""
    snap: bool
    elastic: bool = False


@dataclass(frozen=True)
class WalkSettings:
    """What the "simbicon" controller is asked to do. A text in a `Ref`'s place is a name.

    The "learned" controller heeds only the heading and the curve.
    """

    gait: str | GaitStyle = GAITS[0]
    speed_m_s: float | None = setting(
        None, "Speed (m/s)",
        "In metres a physical second; 0 stands. One that the gait cannot keep is clamped",
        tick=Tick("use_speed", "Set Speed", "Replace the gait's own speed", 1.2),
        least=0, slider_most=5, unit="m/s", flag="speed", metavar="M/S",
        called="the speed", wanted="a number from 0 up, and the backward gait to back up",
    )  # fmt: skip
    heading_rad: float = setting(
        0.0, "Heading", "The way it faces, anticlockwise from how it starts",
        flag="heading", metavar="DEG", called="the heading",
    )  # fmt: skip
    curve: Ref | str | None = None
    mark: Ref | str | tuple[float, ...] | None = None
    """An object, or a world X and Y in Blender units."""
    blind: bool = setting(
        False, "Blind", "Know the ground only by treading on it", flag="blind", saved=False
    )
    seconds: float | None = setting(
        None, "Seconds", f"The take's length, {WALK_S:g} unless it is given",
        least=1e-30, unit="s", saved=False, flag="seconds", metavar="S",
        called="the walk's length", wanted="a time above 0",
    )  # fmt: skip
    """Used when there is no range. With neither, the scene's range is used."""
    use_speed_keys: bool = False
    """Whether keys and drivers on the controls, if there are any, replace `speed_m_s`."""
    use_heading_keys: bool = False
    gait_fault: str = ""
    """Why the gait that is saved on the armature cannot be used."""

    def __post_init__(self) -> None:
        if isinstance(self.gait, str):
            require_known("gait", self.gait, GAITS)
        check_settings(self)


@dataclass(frozen=True, kw_only=True)
class Settings(ShotSettings):
    """A field that is None is inferred from the scene. Frames and seconds are the timeline's."""

    # Each character's own.
    action: str | None = None
    """The source's name; by default, whatever the armature plays."""
    muscles: MuscleStyle = field(default_factory=MuscleStyle)
    walk: WalkSettings = field(default_factory=WalkSettings)
    policy: Path | None = None
    """The file that the "learned" controller runs."""
    mass_kg: float | None = setting(
        None, "Mass (kg)",
        tick=Tick("use_mass", "Set Mass", "Replace the inferred mass", HUMAN_MASS_KG),
        least=1, most=2000, unit="kg", flag="mass", metavar="KG", trains=True, called="the mass",
    )  # fmt: skip
    floor_z: float | None = setting(
        None, "Floor", "World height of the floor",
        tick=Tick("use_floor", "Set Floor", "Replace the inferred floor"),
        unit="Blender units", flag="floor", metavar="Z", trains=True, shared=True,
        called="the floor", wanted="a finite height",
    )  # fmt: skip
    contacts: tuple[ContactSpan, ...] = ()
    bones: tuple[tuple[str, str], ...] = ()
    """Pairs of role and bone name."""
    control_bones: tuple[tuple[str, str], ...] = ()
    """Pairs of role and control bone."""
    limbs: str = setting(
        "fk", "Limbs", "Which of a control rig's arm and leg controls get the keys",
        saved=False, flag="limbs", called="kind of limbs",
        options={
            "fk": ("FK", "Key each segment's rotation, and switch the limbs to FK"),
            "ik": ("IK", "Key feet, hands and poles, and switch the limbs to IK"),
        },
    )  # fmt: skip
    repair: bool = setting(
        True, "Repair Capture",
        "Mend bad frames, jitter, drifting height, pinned hips and a tilted floor before tracking",
        flag="repair", trains=True,
    )  # fmt: skip
    root_motion: str = setting(
        "keep", "Root Motion", "Which bone carries the travel",
        flag="root-motion", called="root motion",
        options={
            "keep": ("As the Source", "Whichever does in the source"),
            "root": ("On the Root", "Travel and heading go on the root, level and under the hips"),
        },
    )  # fmt: skip
    ragdoll: RagdollEdits = field(default_factory=RagdollEdits)
    pushes: tuple[Push, ...] = ()
    hits: tuple[Hit, ...] = ()
    arrows: tuple[Aimed, ...] = ()
    use_arrows: bool = setting(
        True, "Saved Arrows", "Use the hits, the pushes and the mark that a .blend has",
        flag="arrows", saved=False,
    )  # fmt: skip
    fall_frame: int | None = setting(
        None, "Down On", "The frame on which it meets the ground, when the outcome is a fall",
        tick=Tick("use_fall_frame", "Set Frame", "Choose when it lands", 1),
        flag="fall-frame", metavar="FRAME", called="the frame of the fall",
    )  # fmt: skip
    mark: Ref | str | tuple[float, ...] | None = None
    """Where a reaction ends: an object; or a world X and Y, with or without a facing in degrees."""
    mark_frame: int | None = setting(
        None, "By Frame", "When it is to be on its mark, if not by the end",
        tick=Tick("use_mark_frame", "Set Frame", "Choose when it gets there", 1),
        flag="mark-frame", metavar="FRAME", called="the frame of the mark",
    )  # fmt: skip
    mark_facing: bool = setting(
        False, "Face Its Arrow", "End facing along the Z axis of the mark's object",
        flag="mark-facing",
    )  # fmt: skip
    pins: tuple[PinSetting, ...] = ()
    controls: Ref | None = None
    """The object that holds the keys of strength, balance, assist and the behaviours."""
    use_assist_keys: bool = False
    """Whether keys and drivers, if there are any, replace `assist`."""
    use_intensity_keys: bool = False
    animated: tuple[str, ...] = ()
    get_ups: tuple[Ref, ...] = ()
    others: tuple[Ref, ...] = ()
    """The armatures that are simulated with this one."""

    # The rest is read from the first character alone.
    frames: tuple[int, int] | None = None
    """Inclusive."""
    leg_m: float | None = setting(
        None, "Leg (m)", "The real length of thigh plus shin; an adult's is about 0.85 m",
        tick=Tick("use_size", "Set Size", "Replace the inferred size", HUMAN_LEG_M),
        least=0.1, most=5, unit="m", flag="leg-length", metavar="M", trains=True, shared=True,
        lead_only="size", called="the leg length",
    )  # fmt: skip
    span: tuple[int, int] | None = None
    """The frames to simulate, inclusive. The other `frames` are baked as the source has them."""
    settle: bool | None = setting(
        None, "Settle",
        "Go on past the clip's end until the reaction is over; on unless a range is given",
        flag="settle", shared=True,
    )  # fmt: skip
    live_until: int | None = setting(
        None, "Until", "Play as live mode does, and on past the clip's end to this frame",
        tick=Tick("use_live", "As Played Live", "Give the take that Record kept", 1),
        flag="live-until", metavar="FRAME", shared=True, lead_only="live playing",
        called="the last live frame",
    )  # fmt: skip
    blend_s: float = setting(
        0.4, "Blend Out (s)",
        "How long before the part's end the take starts to become the source again",
        least=0, slider_most=2, unit="s", checked=False,
    )  # fmt: skip
    """It matters only with a span, and `Span` checks it."""
    time_scale: float | None = setting(
        None, "Time Scale",
        "Physical seconds in each second of the timeline; below 1 is slow motion",
        tick=Tick("use_time_scale", "Set Time Scale", "Replace the inferred time scale", 1),
        least=0.01, most=10, slider_most=2, flag="time-scale", metavar="X|auto", trains=True,
        shared=True, lead_only="time scale", called="the time scale",
    )  # fmt: skip
    """Before any Time Stretching."""
    scenery: Ref | None = None
    auto_scenery: bool = setting(
        True, "Automatic",
        "Colliders are solid, and so are rendered meshes while no scenery is chosen",
        flag="auto-scenery", shared=True, lead_only="automatic scenery",
    )  # fmt: skip
    endless_floor: bool = setting(
        True, "Endless Floor",
        "A level floor under the clip's feet, or under the scenery it starts on", lead_only="floor",
    )  # fmt: skip
    use_scene_gravity: bool = setting(
        True, "Scene Gravity", "Use the scene's gravity, and not Earth's",
        flag="scene-gravity", shared=True, lead_only="gravity",
    )  # fmt: skip
    use_fields: bool = setting(
        False, "Force Fields",
        "Let the scene's force fields act; their Strength is newtons on an adult",
        lead_only="force fields",
    )  # fmt: skip
    """Off, since a wind that was made for cloth would fell a character."""
    output: str = setting(
        "action", "Output", "What the next bake makes", options=OUTPUTS, flag="output", shared=True
    )
    reduce_mm: float | None = setting(
        None, "Within (mm)", "How far removing keys may move any joint or bone tip",
        tick=Tick(
            "use_reduce", "Reduce Keys", "Let the next bake keep only the keys that it needs", 2
        ),
        least=0.01, most=100, slider_most=20, unit="mm", flag="reduce", metavar="MM", shared=True,
        called="the tolerance for keys",
    )  # fmt: skip
    """None keeps a key on every frame."""

    @property
    def settles(self) -> bool:
        if self.settle is not None:
            return self.settle
        timed = self.walk.seconds is not None and not kind_of(self.controller).plays_clip
        return not (self.frames or self.span or timed)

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
        check_settings(self)
        for span in self.contacts:
            if span.frame_end < span.frame_start:
                raise InputError(
                    f"A contact of {span.foot} ends on frame {span.frame_end}, before it starts; "
                    "swap its frames."
                )


def whole_frames(start: float, end: float) -> tuple[int, int]:
    """A range rounded inward, forgiving the error of keys that were stored in seconds."""
    return math.ceil(start - 1e-3), math.floor(end + 1e-3)
