"""A simulation's whole input, the `Shot`, and its whole output, the `Take`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .errors import InputError
from .ragdoll import RagdollSpec, Vector
from .rotations import Array
from .skeleton import Clip

CONTROLLERS = ("tracker", "pd", "passive")
EFFORTS = ("draft", "final")
RESUMES = ("here", "path")
GRAVITY_M_S2 = 9.81
TICK_HZ = 80
"""The rate of the reference, of the controllers and of the record of a take."""
TICK_S = 1 / TICK_HZ
ASSIST_LEVER_M = 0.3
"""The assist torque's ceiling is its force's ceiling times this."""


def ticks_in(seconds: float) -> int:
    return round(seconds * TICK_HZ)


def _require(condition: bool, sentence: str) -> None:
    if not condition:
        raise InputError(sentence)


@dataclass(frozen=True)
class MuscleStyle:
    """How every joint's PD muscle is set."""

    stiffness: float = 400.0
    """N·m/rad per kg·m² that the joint moves, so the square of its natural frequency [1/s²]."""
    damping_ratio: float = 1.0
    """1 is critical."""

    def __post_init__(self) -> None:
        for name, value in (("stiffness", self.stiffness), ("damping ratio", self.damping_ratio)):
            _require(0 <= value < math.inf, f"Muscle {name} is {value}; use a number from 0 up.")


@dataclass(frozen=True)
class Push:
    """A steady outside force on a body's centre of mass."""

    start_s: float
    body: str
    force_n: Vector
    """World axes."""
    duration_s: float

    def __post_init__(self) -> None:
        finite = all(map(math.isfinite, (self.start_s, self.duration_s, *self.force_n)))
        _require(
            finite and self.start_s >= 0 and self.duration_s > 0,
            "A push has an impossible time or force; "
            "use finite numbers, a start from 0 s up and a duration above 0 s.",
        )


@dataclass(frozen=True)
class ContactOverride:
    """Replaces the inferred contact of one foot over a span of the clip."""

    foot: str
    """Either "foot.L" or "foot.R"."""
    start_s: float
    end_s: float
    planted: bool


@dataclass(frozen=True)
class Shot:
    """Everything that decides a take: the same shot gives the same take."""

    ragdoll: RagdollSpec
    clip: Clip
    """The source's motion per body, from `BoneMap.to_bodies`."""
    controller: str = "tracker"
    muscles: MuscleStyle = MuscleStyle()
    assist: float = 1.0
    """Ceiling of the outside force, in body weights. Only the tracker uses any."""
    pushes: tuple[Push, ...] = ()
    effort: str = "draft"
    seed: int = 0
    """Picks among the takes that final effort can find."""
    resume: str = "here"
    """After a stagger, go on from "here" or walk back to the clip's "path"."""
    floor_m: float | None = None
    """Height of the floor; inferred when None."""
    contacts: tuple[ContactOverride, ...] = ()

    def __post_init__(self) -> None:
        choices = (
            ("controller", self.controller, CONTROLLERS),
            ("effort", self.effort, EFFORTS),
            ("way to resume", self.resume, RESUMES),
            *(("body to push", push.body, self.ragdoll.names) for push in self.pushes),
            *(("foot", contact.foot, ("foot.L", "foot.R")) for contact in self.contacts),
        )
        for what, value, known in choices:
            _require(
                value in known, f'There is no {what} "{value}"; use one of {", ".join(known)}.'
            )
        _require(0 <= self.assist < math.inf, f"Assist is {self.assist}; use a number from 0 up.")
        _require(self.seed >= 0, f"The seed is {self.seed}; use a whole number from 0 up.")
        _require(self.clip.duration_s > 0, "The range is too short; use at least two frames.")
        for push in self.pushes:
            _require(
                push.start_s < self.clip.duration_s,
                f"A push starts at {push.start_s:g} s, after the clip's "
                f"{self.clip.duration_s:.2f} s; start it earlier or bake a longer range.",
            )


@dataclass(frozen=True)
class AssistUse:
    """The outside help that a take had, measured on every tick."""

    mean: float
    """Force, as a share of body weight."""
    peak: float
    mean_torque_nm: float
    peak_torque_nm: float


@dataclass(frozen=True)
class Take:
    """The simulated motion, on the samples and in the place of the shot's clip."""

    clip: Clip
    """Per body, ready for `BoneMap.to_bones`. An in-place cycle's travel is already taken out."""
    assist: AssistUse
    pose_error_m: float
    """Mean distance of the joints from the source's, relative to the pelvis."""
    fell_at_s: float | None
    recovery_steps_s: tuple[float, ...]
    """When each step landed that the clip did not have, or had somewhere else."""
    floor_m: float
    planted: Array
    """Whether the clip has the left and the right foot on the floor, shape (samples, 2)."""
    travel_m_s: Vector
    """The speed at which an in-place cycle was simulated; zero for any other clip."""
    cpu_s: float
    """Processor time, summed over the workers."""
