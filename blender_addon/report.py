"""What a bake did and what it inferred, for the panel and for `STEM.report.json`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..physics_core.rotations import Array
from ..physics_core.signals import spans
from .settings import ContactSpan

REPORT_FORMAT = 1


@dataclass(frozen=True)
class Assist:
    mean: float
    """Force, as a share of body weight."""
    peak: float
    mean_torque: float
    """N·m."""
    peak_torque: float


@dataclass(frozen=True)
class Seconds:
    """Wall time of each stage, and the simulation's processor time over all workers."""

    read: float
    simulate: float
    bake: float
    cpu: float


@dataclass(frozen=True)
class Inferred:
    """The facts that the simulation used, whether it inferred them or was told."""

    metres_per_unit: float
    leg_m: float
    floor_z: float
    """In Blender units."""
    travel_m_s: tuple[float, ...]
    """The velocity at which an in-place cycle was simulated."""
    contacts: tuple[ContactSpan, ...]


@dataclass(frozen=True)
class Report:
    """One character's bake. The field names are the keys of the JSON file."""

    armature: str
    source_action: str | None
    baked_action: str
    mass_kg: float
    frame_start: int
    frame_end: int
    bones: dict[str, str]
    assist: Assist
    fell_at: int | None
    seconds: Seconds
    pose_error_mm: float
    recovery_steps: tuple[int, ...]
    inferred: Inferred
    controller: str
    effort: str
    seed: int
    notices: tuple[str, ...]

    def summary(self) -> str:
        ending = "no fall" if self.fell_at is None else f"fell on frame {self.fell_at}"
        return (
            f"frames {self.frame_start}:{self.frame_end}, error {self.pose_error_mm:.0f} mm, "
            f"assist {self.assist.mean:.0%} of body weight, {ending}"
        )


def report_file(reports: Sequence[Report]) -> dict[str, Any]:
    """The JSON file's contents: the first character, and any others under "others"."""
    first, *others = map(asdict, reports)
    return {"format": REPORT_FORMAT, **first, "others": others}


def planted_spans(planted: Array, first_frame: int) -> tuple[ContactSpan, ...]:
    """The runs of frames on which each foot is planted, from flags of shape (frames, 2)."""
    return tuple(
        ContactSpan(foot, first_frame + start, first_frame + end - 1, True)
        for foot, flags in zip(("foot.L", "foot.R"), planted.T, strict=True)
        for start, end in spans(flags)
    )
