"""What a network's inputs and outputs are, and how each looks in a mirror.

Vectors are in the axes of the clip's pelvis: to its right, forward and up. Lengths are in an
adult's metres. A change here needs a new number in `policy.FORMATS`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .maths.rotations import Array
from .ragdoll import EXTRA, RagdollSpec

POLICY_HZ = 30
_SAME, _FLIPPED = (1,), (-1,)
_FLAT, _VECTOR, _TILT, _TURN = (-1, 1), (-1, 1, 1), (1, -1), (1, -1, -1)
"""The signs that a mirror gives to a quantity's parts."""

Quantities = dict[str, tuple[float, tuple[int, ...]]]
"""By name: the size that a network sees as 1, and the signs."""


class Mirror(NamedTuple):
    """Swaps left and right: `values[..., order] * signs`."""

    order: Array
    signs: Array

    def of(self, values: Array) -> Array:
        return values.take(self.order, -1) * self.signs

    def then(self, other: Mirror) -> Mirror:
        """For these values followed by the other's."""
        order = np.concatenate([self.order, other.order + len(self.order)])
        return Mirror(order, np.concatenate([self.signs, other.signs]))


class Space:
    """The body's quantities, then the left foot's, then the right foot's."""

    def __init__(self, body: Quantities, foot: Quantities) -> None:
        every = [*body.values(), *foot.values(), *foot.values()]
        self.scales = np.array([scale for scale, signs in every for _ in signs])
        self.size = len(self.scales)
        self.per_foot = sum(len(signs) for _, signs in foot.values())
        order = np.arange(self.size)
        order[-2 * self.per_foot :] = np.roll(order[-2 * self.per_foot :], self.per_foot)
        self.mirror = Mirror(order, np.array([s for _, signs in every for s in signs], float))


OBSERVATION = Space(
    body={
        "capture_point_from_feet_m": (0.12, _FLAT),
        "centre_from_feet_m": (0.1, _FLAT),
        "centre_from_path_m": (0.1, _FLAT),
        "sunk_m": (0.04, _SAME),
        "velocity_error_m_s": (0.4, _VECTOR),
        "momentum_error_m2_s": (0.08, _TURN),
        "pelvis_error_rad": (0.2, _TURN),
        "pelvis_error_rad_s": (1.5, _TURN),
        "chest_error_rad": (0.25, _TURN),
        "clip_velocity_m_s": (1.5, _VECTOR),
        "pace": (0.3, _SAME),
        "late_s": (0.3, _SAME),
        "heading_error_rad": (0.5, _FLIPPED),
        "turning_rad_s": (0.7, _FLIPPED),
        "rise_m": (0.04, _SAME),
        "lean_rad": (0.2, _TILT),
        "twist_rad": (0.3, _FLIPPED),
        "arms_out_rad": (0.4, _SAME),
    },
    foot={
        "swinging": (1.0, _SAME),
        "height_m": (0.05, _SAME),
        "astray_m": (0.15, _FLAT),
        "target_m_s": (1.0, _FLAT),
        "from_target_m": (0.05, _FLAT),
        "lift_m": (0.04, _SAME),
        "phase": (1.0, (1, 1)),
        "until_lift_and_landing": (0.5, (1, 1)),
        "clip_load": (0.7, _SAME),
        "clip_place_m": (0.25, _FLAT),
        "clip_landing_m": (0.25, _FLAT),
    },
)

ACTION = Space(
    body={
        "centre_m": (0.3, _FLAT),
        "rise_m": (0.15, _SAME),
        "lean_rad": (0.7, _TILT),
        "twist_rad": (0.8, _FLIPPED),
        "arms_out_rad": (1.0, _SAME),
        "haste": (1.2, _SAME),
        "turning_rad_s": (1.5, _FLIPPED),
    },
    foot={"place_m": (0.7, _FLAT), "lift_m": (0.15, _SAME), "step": (1.0, _SAME)},
)
"""Each runs from -1 to 1. All zeros ask for the clip as it is."""


class FootTargets(NamedTuple):
    place_m: complex
    """From where the clip has it under the body."""
    lift_m: float
    step: float
    """Above `STEPS`, a foot that the clip keeps down takes a step."""


STEPS = 0.4


class Targets(NamedTuple):
    """An action in the terrain's frame and the character's own size, as offsets from the clip."""

    centre_m: complex
    """The centre of mass, from where the clip has it over the feet."""
    rise_m: float
    lean_rad: complex
    """About the horizontal axes."""
    twist_rad: float
    arms_out_rad: float
    haste: float
    """The log of the pace."""
    turning_rad_s: float
    feet: tuple[FootTargets, ...]

    @classmethod
    def of(cls, action: Array, right: complex, size: float) -> Targets:
        values = (action.clip(-1, 1) * ACTION.scales).tolist()
        x, y, rise, pitch, roll, twist, arms_out, haste, turning = values[:9]
        feet = tuple(
            FootTargets(complex(x, y) * right * size, lift * size, step)
            for x, y, lift, step in (values[9:13], values[13:])
        )
        centre_m, lean_rad = complex(x, y) * right * size, complex(pitch, roll) * right
        return cls(centre_m, rise * size, lean_rad, twist, arms_out, haste, turning, feet)

    def action(self, right: complex, size: float) -> Array:
        centre, lean = self.centre_m / (right * size), self.lean_rad / right
        values = [centre.real, centre.imag, self.rise_m / size, lean.real, lean.imag, *self[3:7]]
        for foot in self.feet:
            place = foot.place_m / (right * size)
            values += [place.real, place.imag, foot.lift_m / size, foot.step]
        return np.clip(values / ACTION.scales, -1, 1)


LOOKS_AHEAD_S = (0.0, 0.1, 0.2, 0.4, 0.7)
"""A joint policy is told what its clip does at these times from now."""
MOST_JOINT_ACTION = 2.5
BEFORE_JOINTS = 26
"""The numbers about the whole body, with which its observation begins."""


def acted_axes(ragdoll: RagdollSpec) -> Array:
    """Those that a joint policy has an action for, shape (joints, 3). The rest follow the clip."""
    axes = {"hand": 0, "forearm": 1, "shin": 1}
    counts = [
        0 if name.startswith(EXTRA) else axes.get(name.partition(".")[0], 3)
        for name in ragdoll.names[1:]
    ]
    return np.arange(3) < np.reshape(counts, (-1, 1))


def joint_sizes(ragdoll: RagdollSpec) -> tuple[int, int]:
    """Of a joint policy's observation and action."""
    actions = int(acted_axes(ragdoll).sum())
    return BEFORE_JOINTS + 4 * actions + 9 * len(LOOKS_AHEAD_S), actions
