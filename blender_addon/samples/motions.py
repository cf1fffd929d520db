"""What the mannequin can do: PyBullet's motion capture, a simulated walk, and made poses.

All is in the armature's axes: X is the figure's left, Y is behind it and Z is up.
"""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.maths import rotations
from ...physics_core.maths.rotations import IDENTITY, UP, Array
from ...physics_core.maths.signals import through
from ...physics_core.storage.presets import load_preset

HIP_HEIGHT_M, ANKLE_HEIGHT_M = 0.897, 0.065
RATE_HZ = 30
"""That of the made poses, and of PyBullet's walk and run."""
_HALF_HIPS_M, _THIGH_M, _SHIN_M = 0.085, 0.422, 0.41
_CLIP_ANKLE_HEIGHT_M = 0.057
_SIDES = (("Left", 1), ("Right", -1))
_BREATH_S, _WEIGHT_SHIFT_S = 3.4, 6.8
_LOWER_ARM_S = 0.7
_SEAT_BEHIND_M, _SEAT_BELOW_M = 0.33, 0.33
"""Where the hips sit, from where they stand."""

_LIMB_COLUMNS = (("UpLeg", 4), ("Leg", 1), ("Foot", 4), ("Arm", 4), ("ForeArm", 1))
_COLUMNS = (
    *((bone, 4) for bone in ("Hips", "Spine1", "Neck")),
    *((side + bone, width) for side in ("Right", "Left") for bone, width in _LIMB_COLUMNS),
)
"""After its duration and position, a clip's row has a quaternion or a hinge angle per joint."""
_ARMATURE_FROM_CLIP = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


class Performance(NamedTuple):
    """A motion of the mannequin, before it is keyed."""

    name: str
    rate_hz: float
    hips_m: Array
    """Shape (samples, 3)."""
    turns: dict[str, Array]
    """Each bone's turn from rest on its parent, shape (samples, 3, 3)."""

    def picked(self, samples: Array | slice) -> Performance:
        turns = {bone: turn[samples] for bone, turn in self.turns.items()}
        return self._replace(hips_m=self.hips_m[samples], turns=turns)


def captured(clip: str, cycles: int = 1) -> Performance:
    """One of PyBullet's humanoid3d clips, repeated with its travel."""
    once, wraps = _read_clip(clip)
    steps = len(once.hips_m) - 1
    cycle, sample = np.divmod(np.arange(cycles * steps + 1), steps)
    if not wraps:  # It ends on its own last pose, and not on the next cycle's first.
        cycle[-1], sample[-1] = cycles - 1, steps
    stride_m = (once.hips_m[-1] - once.hips_m[0]) * (1 - UP)
    repeated = once.picked(sample)
    return repeated._replace(hips_m=repeated.hips_m + cycle[:, None] * stride_m)


def generated_walk(seconds: float, rate_hz: float) -> Performance:
    """A recorded stride of SIMBICON's walk, repeated with its travel. It needs no PyBullet."""
    stride = load_preset("demo_walk")
    cycles, phases = np.divmod(
        np.arange(round(seconds * rate_hz) + 1) / rate_hz / stride["seconds"], 1
    )

    def played(rows: list[list[float]]) -> Array:
        known = np.linspace(0, 1, len(rows))
        return np.column_stack([np.interp(phases, known, column) for column in np.transpose(rows)])

    hips_m = stride["hips_m"]
    travel_m = np.outer(cycles, np.subtract(hips_m[-1], hips_m[0]))
    turns = {bone: rotations.from_vector(played(v)) for bone, v in stride["turns_rad"].items()}
    return Performance("Demo Walk", rate_hz, played(hips_m) + travel_m, turns)


def get_up(face: str) -> Performance:
    """A get-up from lying face "up" or "down", at `RATE_HZ`."""
    clip = captured(f"getup_face{face}")
    thinned = clip.picked(slice(None, None, round(clip.rate_hz / RATE_HZ)))
    return thinned._replace(name=f"Get Up Face {face.capitalize()}", rate_hz=RATE_HZ)


def idle(seconds: float) -> Performance:
    """Stands at ease with its feet planted, breathing and shifting its weight."""
    times_s = np.arange(round(seconds * RATE_HZ) + 1) / RATE_HZ
    return _at_ease("Idle", times_s, 0 * times_s, 0 * times_s)


def sit(down_s: float, up_s: float) -> Performance:
    """The idle, which starts to sit on a chair behind it at one time, and to rise at the other."""
    times_s = np.arange(round((up_s + 2.4) * RATE_HZ) + 1) / RATE_HZ
    # The trunk bows to keep the weight over the feet until the seat has it.
    keys_s = np.array([0, 0.6, 1.2, 1.9, -0.6, 0, 0.6, 1.3]) + np.repeat([down_s, up_s + 0.6], 4)
    seated = through(keys_s, np.array([0, 0.45, 1, 1, 1, 1, 0.5, 0]), times_s).clip(0, 1)
    bowed = through(keys_s, np.array([0, 0.75, 1, 0, 0, 1, 0.8, 0]), times_s)
    return _at_ease("Sit", times_s, seated, bowed)


def _at_ease(name: str, times_s: Array, seated: Array, bowed: Array) -> Performance:
    """Over planted feet. `seated` and `bowed` run from 0 to 1."""
    breath, shift = (np.sin(2 * np.pi * times_s / s) for s in (_BREATH_S, _WEIGHT_SHIFT_S))
    shift *= 1 - seated
    hips_m = np.array([0, -0.03, HIP_HEIGHT_M - 0.014]) + np.outer(shift, (0.015, 0, 0))
    hips_m += np.outer(seated, (0, _SEAT_BEHIND_M, 0)) - np.outer(seated**1.5, _SEAT_BELOW_M * UP)
    turns = {
        "Hips": _turn(2 + 32 * bowed - 4 * seated, -1.2 * shift, 0),
        "Spine1": _turn(-1 - 0.8 * breath + 14 * bowed + 8 * seated, 1.8 * shift, 0),
        "Neck": _turn(2 + 0.6 * breath - 20 * bowed, -0.6 * shift, 4 * shift),
    }
    for side, out in _SIDES:
        ankle_m = np.array([0.125 * out, -0.015 * out, ANKLE_HEIGHT_M])
        hip_m = hips_m + turns["Hips"] @ (_HALF_HIPS_M * out, 0, 0)
        thigh, knee, foot = _planted_leg(ankle_m - hip_m, _turn(0, 0, 8 * out))
        turns[f"{side}UpLeg"] = rotations.inverse(turns["Hips"]) @ thigh
        turns[f"{side}Leg"] = knee
        turns[f"{side}Foot"] = rotations.inverse(thigh @ knee) @ foot
        swung = 2 + breath - 50 * bowed - 12 * seated
        turns[f"{side}Arm"] = _turn(swung, -(9 + 0.6 * breath) * out, -12 * out)
        turns[f"{side}ForeArm"] = _turn(-20 - breath - 45 * seated, 0, 0)
    return Performance(name, RATE_HZ, hips_m, turns)


def hang(seconds: float, let_go_s: float) -> Performance:
    """The idle with its right hand overhead, until it lets go and lowers the arm."""
    standing = idle(seconds)
    since_s = np.maximum(np.arange(len(standing.hips_m)) / RATE_HZ - let_go_s, 0)
    raised = (1 + np.cos(np.pi * np.minimum(since_s / _LOWER_ARM_S, 1)))[:, None] / 2
    hanging = {
        "Spine1": (0, 7, 0),
        "Neck": (-10, -14, 0),
        "RightArm": (-168, 0, 0),
        "RightForeArm": (-6, 0, 0),
    }
    turns = dict(standing.turns)
    for bone, degrees in hanging.items():
        at_ease = rotations.to_vector(turns[bone])
        turns[bone] = rotations.from_vector(at_ease + raised * (np.radians(degrees) - at_ease))
    return Performance("Hang", RATE_HZ, standing.hips_m, turns)


def _turn(*degrees: Array | float) -> Array:
    """Rotations from the X, Y and Z of a rotation vector, in degrees."""
    return rotations.from_vector(np.radians(np.stack(np.broadcast_arrays(*degrees), axis=-1)))


def _planted_leg(hip_to_ankle_m: Array, foot: Array) -> tuple[Array, Array, Array]:
    """The thigh's turn in the armature, the knee's on the thigh, and the foot's, which it faces."""
    reach_m = rotations.length(hip_to_ankle_m)
    at_hip, at_ankle = (
        np.degrees(np.arccos((near**2 + reach_m**2 - far**2) / (2 * near * reach_m)))
        for near, far in ((_THIGH_M, _SHIN_M), (_SHIN_M, _THIGH_M))
    )
    thigh = rotations.between(-UP, hip_to_ankle_m) @ foot @ _turn(-at_hip, 0, 0)
    return thigh, _turn(at_hip + at_ankle, 0, 0), foot


def _read_clip(clip: str) -> tuple[Performance, bool]:
    """The clip, and whether it is a cycle."""
    package = find_spec("pybullet_data")
    if package is None or package.origin is None:
        raise InputError("PyBullet's clips are missing; install the full pybullet package.")
    path = Path(package.origin).parent / "data" / "motions" / f"humanoid3d_{clip}.txt"
    if not path.is_file():
        raise InputError(f'PyBullet has no clip "{clip}"; use one such as walk, run or punch.')
    motion = json.loads(path.read_text(encoding="utf-8"))
    rows, wraps = np.array(motion["Frames"]), motion["Loop"] == "wrap"
    turns, column = {}, 4
    for bone, width in _COLUMNS:
        values = rows[:, column : column + width]
        column += width
        if width == 1:
            turn = rotations.from_vector(values * IDENTITY[2])
        else:
            turn = rotations.from_quaternion(rotations.unit(np.roll(values, -1, axis=-1)))
        if wraps:
            # A cycle's last pose is not quite its first; spread the difference over the cycle.
            gap = rotations.to_vector(turn[0] @ turn[-1].T)
            turn = rotations.from_vector(np.linspace(0 * gap, gap, len(turn))) @ turn
        turns[bone] = _ARMATURE_FROM_CLIP @ turn @ _ARMATURE_FROM_CLIP.T
    hips_m = rows[:, 1:4] @ _ARMATURE_FROM_CLIP.T + (ANKLE_HEIGHT_M - _CLIP_ANKLE_HEIGHT_M) * UP
    return Performance(clip.capitalize(), 1 / rows[0, 0], hips_m, turns), wraps
