"""What a bake did and what it inferred, for the panel and for `STEM.report.json`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import msgspec

from ..physics_core.controllers import CONTROLLERS
from ..physics_core.diagnosis.findings import Remedy
from ..physics_core.directing import HIT_KINDS
from ..physics_core.files.schema import Amount, Count, Positive, one_of
from ..physics_core.scenery import FURNITURE_KINDS
from ..physics_core.shot import EFFORTS, Shot
from .settings import OUTPUTS, ContactSpan

REPORT_FORMAT = 1
_Triple = Annotated[tuple[float, ...], msgspec.Meta(min_length=3, max_length=3)]


@dataclass(frozen=True)
class Assist:
    mean: Amount
    """Force, as a share of body weight."""
    peak: Amount
    mean_torque: Amount
    """N·m."""
    peak_torque: Amount


@dataclass(frozen=True)
class Seconds:
    """Wall time of each stage, and the simulation's processor time over all workers."""

    read: Amount
    simulate: Amount
    bake: Amount
    cpu: Amount


@dataclass(frozen=True)
class Inferred:
    """The facts that the simulation used, whether it inferred them or was told."""

    metres_per_unit: Positive
    leg_m: Positive
    floor_z: float
    """In Blender units."""
    travel_m_s: _Triple
    """The velocity at which an in-place cycle was simulated."""
    contacts: tuple[ContactSpan, ...]
    time_scale: Positive = 1.0
    gravity_m_s2: _Triple = Shot.gravity_m_s2
    scenery: tuple[str, ...] = ()
    """The objects that were solid, apart from loose props."""


@dataclass(frozen=True)
class KeyReduction:
    """What key reduction did. A key is counted once for each curve."""

    before: Count
    after: Count
    tolerance_mm: Positive
    error_mm: Amount
    """The furthest that it moved a joint, a bone's tip or a prop's corner, on any frame."""


@dataclass(frozen=True)
class BakedProp:
    object: str
    source_action: str | None
    baked_action: str
    mass_kg: Positive
    keys: KeyReduction | None = None


@dataclass(frozen=True)
class Diagnosis:
    """A fault seen in the take."""

    kind: str
    """As in the core's `Finding`."""
    frame: int
    text: str
    """The cause and the remedy."""
    remedies: tuple[Remedy, ...] = ()
    """Those that a button can apply."""


@dataclass(frozen=True)
class Aid:
    """Something besides assist that makes the bake other than pure simulation."""

    kind: str
    """Either "span", "loop", "trim", "cycle", "animated", "pin" or "furniture"; or the kind of one
    of the core's `Liberty`."""
    text: str


@dataclass(frozen=True)
class InferredBox:
    """A seat, step or ledge that the clip needs and the scene lacks."""

    kind: Annotated[str, one_of(*FURNITURE_KINDS)]
    top: _Triple
    """The middle of its top. This and `size` are in Blender units."""
    heading_deg: float
    size: _Triple
    """Along that heading, across it, and down."""


@dataclass(frozen=True)
class Blow:
    """A hit or a push that the character was dealt."""

    frame: int
    kind: Annotated[str, one_of(*HIT_KINDS, "push")]
    body: str
    impulse_ns: Amount


@dataclass(frozen=True)
class OffMark:
    """How far a reaction ends from its mark."""

    distance_m: Amount
    facing_deg: Amount | None


@dataclass(frozen=True)
class Walked:
    """What a walker was asked to do, and what it did."""

    gait: str
    method: str
    speed_m_s: Amount | None
    """As asked, or the gait's own; None if it was keyed to change."""
    blind: bool
    steps: Count
    distance_m: Amount
    """Of the hips along the ground, less their sway."""
    off_path_m: Amount | None
    """The furthest that the hips were from the curve, if there is one."""
    off_mark_m: Amount | None
    """How far the hips end from the mark, if there is one."""


@dataclass(frozen=True)
class PolicyUsed:
    """Which policy drove the joints."""

    file: str
    """Its name, without its folder."""
    clip: str
    """The one that it was trained on."""
    samples: Count
    seconds: Amount
    """The wall time of its training."""
    steered: bool
    """Whether this take followed a curve or a heading."""


@dataclass(frozen=True)
class Report:
    """One character's bake. The field names are the keys of the JSON file."""

    armature: str
    source_action: str | None
    baked_action: str
    mass_kg: Positive
    frame_start: int
    frame_end: int
    bones: dict[str, str]
    assist: Assist
    fell_at: int | None
    seconds: Seconds
    pose_error_mm: Amount
    recovery_steps: tuple[int, ...]
    inferred: Inferred
    controller: Annotated[str, one_of(*CONTROLLERS)]
    effort: Annotated[str, one_of(*EFFORTS)]
    seed: Count
    notices: tuple[str, ...]
    others: tuple[Report, ...] = ()
    """The characters that were simulated with this one. Only the first has these, and `props`."""
    falls: tuple[int, ...] = ()
    get_ups: tuple[int, ...] = ()
    hits: tuple[int, ...] = ()
    props: tuple[BakedProp, ...] = ()
    diagnosis: tuple[Diagnosis, ...] = ()
    aids: tuple[Aid, ...] = ()
    in_place: bool = True
    """False if an in-place cycle was baked with its travel."""
    output: Annotated[str, one_of(*OUTPUTS)] = "action"
    keys: KeyReduction | None = None
    """None unless the keys were reduced."""
    walk: Walked | None = None
    """None unless the controller was SIMBICON. Then `pose_error_mm` is 0 and means nothing."""
    resumed_at: int | None = None
    """The frame from which it was simulated, if the run before supplied the earlier ones."""
    policy: PolicyUsed | None = None
    """None unless the controller was the learned one."""
    settled_frames: Count = 0
    """How many frames the take goes on past the source's end."""
    blows: tuple[Blow, ...] = ()
    furniture: tuple[InferredBox, ...] = ()
    root_motion: Annotated[str, one_of("keep", "root")] = "keep"
    root_bone: str | None = None
    """The bone that was given the travel. Without one, exports add a root."""
    followers: tuple[str, ...] = ()
    """The armatures, such as a face's, that were keyed to stay with this one."""
    off_mark: OffMark | None = None

    def summary(self) -> str:
        ending = "no fall" if self.fell_at is None else f"fell on frame {self.fell_at}"
        if self.get_ups:
            ending += f", got up on frame {self.get_ups[0]}"
        if self.off_mark:
            ending += f", {self.off_mark.distance_m * 100:.0f} cm from its mark"
        if self.settled_frames:
            ending += f", settles for {self.settled_frames} frames past the clip"
        if self.aids:
            ending += (
                f", not pure simulation ({', '.join(dict.fromkeys(a.kind for a in self.aids))})"
            )
        if keys := self.keys:
            ending += f", {keys.after} of {keys.before} keys within {keys.error_mm:.2f} mm"
        if self.resumed_at is not None:
            ending += f", simulated again from frame {self.resumed_at}"
        figures = f"error {self.pose_error_mm:.0f} mm, assist {self.assist.mean:.0%} of body weight"
        if walk := self.walk:
            figures = f"{walk.gait}, {walk.distance_m:.1f} m in {walk.steps} steps, no assist"
        if self.policy:
            figures = f"{self.policy.file}, error {self.pose_error_mm:.0f} mm, no assist"
        return f"frames {self.frame_start}:{self.frame_end}, {figures}, {ending}"


def report_file(reports: Sequence[Report], exports: Sequence[str] = ()) -> dict[str, Any]:
    """The JSON file's contents: the first take, and any others under "others"."""
    first, *others = (as_entry(each) for report in reports for each in (report, *report.others))
    exported = {"exports": list(exports)} if exports else {}
    return {"format": REPORT_FORMAT, **first, **exported, "others": others}


def as_entry(report: Report) -> dict[str, Any]:
    """One character alone, ready for JSON."""
    return {key: value for key, value in asdict(report).items() if key != "others"}


def from_entry(entry: dict[str, Any]) -> Report:
    """Undoes `as_entry`, after a trip through JSON. Keys of a newer version are passed over."""
    return msgspec.convert(entry, Report)
