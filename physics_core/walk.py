"""What the SIMBICON controller is asked to do, as plain data: a gait, and where to take it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from .declaring import Setting, declared
from .errors import require, require_known
from .files.schema import Points, Series
from .ragdoll import Vector

METHODS = ("paper", "pendulum")
MOST_STATES = 8


@dataclass(frozen=True)
class Dial(Setting):
    """A number of a gait."""

    methods: tuple[str, ...] = METHODS
    """Those that use it."""


def _dial(
    default: float,
    label: str,
    about: str,
    least: float,
    most: float,
    methods: tuple[str, ...] = METHODS,
) -> Any:
    dial = Dial(default, label, about, least=least, most=most, methods=methods)
    return field(default=default, metadata={Setting: dial})


def dials(kind: type) -> dict[str, Dial]:
    """The numbers of `GaitState` or `GaitStyle`, by field."""
    return cast("dict[str, Dial]", declared(kind))


def _require_in_range(record: Any) -> None:
    for name, dial in dials(type(record)).items():
        value = getattr(record, name)
        require(
            dial.least - 1e-6 <= value <= dial.most + 1e-6,
            f"The gait's {dial.label} is {value:g}; use {dial.least:g} to {dial.most:g}.",
        )


_PAPER, _PENDULUM = ("paper",), ("pendulum",)


@dataclass(frozen=True)
class GaitState:
    """One target pose of a step. The next step mirrors it. A positive angle swings a limb forward.

    The paper's method holds the pose throughout the state; the pendulum's reaches it at the end.
    """

    name: str = ""
    until_contact: bool = False
    """Whether the swinging foot's landing ends the step, rather than the timer."""
    seconds: float = _dial(0.2, "Time", "For an adult at the gait's own speed", 0.02, 2)
    swing_hip_rad: float = _dial(0, "Swing Hip", "The thigh, from the vertical", -1, 2, _PAPER)
    swing_knee_rad: float = _dial(0, "Swing Knee", "Negative bends it", -2.5, 0, _PAPER)
    swing_reach: float = _dial(
        1,
        "Swing Reach",
        "How far the foot is from its last place to its next",
        -0.5,
        1.5,
        _PENDULUM,
    )
    swing_lift: float = _dial(
        0, "Swing Lift", "The sole's height, in leg lengths", 0, 0.7, _PENDULUM
    )
    swing_ankle_rad: float = _dial(0, "Swing Ankle", "Positive lifts the toes", -1.5, 1)
    stance_knee_rad: float = _dial(
        -0.1, "Stance Knee", "Negative bends it. A pendulum gait vaults on the straightest", -1.6, 0
    )
    stance_ankle_rad: float = _dial(0, "Stance Ankle", "Negative lifts the heel", -1.2, 0.5)
    shoulder_rad: float = _dial(0, "Arm Swing", "Of the arm opposite the swinging leg", -1.5, 1.5)
    twist_rad: float = _dial(
        0, "Hip Twist", "How far the swinging leg's hip leads", -0.4, 0.4, _PENDULUM
    )
    drop_rad: float = _dial(
        0, "Hip Drop", "How far the swinging leg's hip drops", -0.3, 0.3, _PENDULUM
    )

    def __post_init__(self) -> None:
        _require_in_range(self)


@dataclass(frozen=True)
class GaitStyle:
    """A state machine for one step. Times and speeds are an adult's, and scale with the leg."""

    states: tuple[GaitState, ...]
    name: str = ""
    method: str = "pendulum"
    """"paper" is SIMBICON as published. "pendulum" adds foot placement and gravity compensation."""
    backward: bool = False
    speed_m_s: float = _dial(1.2, "Own Speed", "Used when no speed is asked for", 0.1, 8)
    slowest_m_s: float = _dial(0.1, "Slowest", "Any lower speed but 0 is raised to it", 0.05, 8)
    fastest_m_s: float = _dial(1.7, "Fastest", "A higher speed is clamped", 0.1, 8)
    position_gain: float = _dial(
        0.5, "Position Gain", "c_d: swing hip per metre from stance ankle to centre of mass", 0, 3
    )
    velocity_gain: float = _dial(
        0.2, "Velocity Gain", "c_v: swing hip per m/s of the centre of mass", 0, 2
    )
    step_width: float = _dial(0.14, "Step Width", "In leg lengths", 0.04, 0.6, _PENDULUM)
    flight: float = _dial(
        0, "Flight", "The share of a step with both feet in the air", 0, 0.5, _PENDULUM
    )
    lean_rad: float = _dial(0, "Lean", "Of the trunk, forward", -0.3, 0.9)
    elbow_rad: float = _dial(0.25, "Elbow", "How far the elbows are bent", 0, 2.3)
    arm_rad: float = _dial(0, "Arm Carriage", "The middle of the arms' swing", -0.8, 1.2)

    def __post_init__(self) -> None:
        require_known("method of a gait", self.method, METHODS, "method")
        require(
            1 <= len(self.states) <= MOST_STATES,
            f"The gait has {len(self.states)} states; give it 1 to {MOST_STATES}.",
            key="states",
        )
        _require_in_range(self)
        require(
            self.slowest_m_s - 1e-6 <= self.speed_m_s <= self.fastest_m_s + 1e-6,
            "The gait's own speed is not between its slowest and its fastest; change one of them.",
        )


@dataclass(frozen=True)
class Walk:
    """The character starts from standing, where its clip's first pose is, or on the path."""

    gait: GaitStyle
    speed_m_s: Series | None = None
    """One value, or one on each sample of the clip; 0 stands. None is the gait's own."""
    heading_rad: Series | None = None
    """The same: the way it faces, anticlockwise from how it starts. A path or mark replaces it."""
    path_m: Points | None = None
    """World points, shape (points, 3). It starts on the ground at the first; the last stops it."""
    closed: bool = False
    """Whether the path is a circuit, to go round until the clip ends."""
    mark_m: Vector | None = None
    """Where to stop. A path is left where it comes nearest to this."""
    blind: bool = False
    """Whether it knows the ground only by treading on it."""

    def __post_init__(self) -> None:
        for what, values in (("speed", self.speed_m_s), ("heading", self.heading_rad)):
            require(
                values is None
                or bool(values.ndim == 1 and values.size and np.isfinite(values).all()),
                f"The walk's {what} is not a number; use a finite one, or one for each frame.",
            )
        require(
            self.speed_m_s is None or bool((self.speed_m_s >= 0).all()),
            "The walk's speed is below 0; use a speed from 0 up, and the backward gait to back up.",
            key="speed_m_s",
        )
        require(
            self.mark_m is None or bool(np.isfinite(self.mark_m).all()),
            "The mark is not at a finite place; move it.",
        )
        if (path := self.path_m) is not None:
            is_line = path.shape[1:] == (3,) and len(path) > 1 and np.isfinite(path).all()
            require(
                bool(is_line and np.ptp(path[:, :2], axis=0).max() > 0.01),
                "The path goes nowhere, seen from above; use a curve at least 1 cm long.",
            )
