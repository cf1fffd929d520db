"""What the overlays need of a take, packed onto its action so that it is saved with it."""

import io
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ...physics_core.dynamics.rigid_body import Model
from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import Array
from ...physics_core.shot import GRAVITY_M_S2, Shot, Take, Trace
from ...physics_core.skeleton import Clip

RECORDING_FORMAT = 2
_KEY = "_poise_recording"
_STEPS = 32767
"""A quaternion's parts are stored as 16-bit integers, which is finer than 0.01°."""


@dataclass(frozen=True)
class Recording:
    """What the overlays draw of a take, in metres and world axes, with one sample a frame."""

    first_frame: int
    metres_per_unit: float
    size: float
    """1 for an adult."""
    weight_n: float
    floor_m: float
    bodies: tuple[str, ...]
    bones: tuple[str, ...]
    """The bone of each body."""
    shape_bodies: Array
    shapes_m: Array
    """Each capsule's start, end and radius in its body's frame, shape (capsules, 7)."""
    joints: Array
    """Per joint, the inertia that it moves [kg·m²] and its torque cap [N·m]."""
    take: Clip
    source: Clip
    trace: Trace | None
    blows: Array = field(default_factory=lambda: np.zeros((0, 6)))
    """Per hit or push: its start and duration [s], its body, and its direction."""
    furniture_m: Array = field(default_factory=lambda: np.zeros((0, 3, 3)))
    """The triangles of what was inferred for it to rest on."""

    def sample_at(self, frame: float) -> int:
        """Outside its range a take holds its first or last pose."""
        return min(max(round(frame - self.first_frame), 0), len(self.take.positions_m) - 1)


def record(
    shot: Shot, take: Take, bones: tuple[str, ...], first_frame: int, metres_per_unit: float
) -> Recording:
    spec, model = shot.ragdoll, Model(shot.ragdoll)
    shapes = [(index, shape) for index, body in enumerate(spec.bodies) for shape in body.shapes]
    inertias = model.moved_inertias_kg_m2(shot.clip.rotations[0])
    blows = [
        (each.start_s, each.duration_s, spec.index(each.body), *rot.unit(np.array(each.force_n)))
        for each in take.forces
    ]
    return Recording(
        first_frame,
        metres_per_unit,
        size=spec.size,
        weight_n=spec.mass_kg * GRAVITY_M_S2,
        floor_m=take.floor_m,
        bodies=spec.names,
        bones=bones,
        shape_bodies=np.array([index for index, _ in shapes]),
        shapes_m=np.array([(*s.start_m, *s.end_m, s.radius_m) for _, s in shapes]),
        joints=np.column_stack([inertias, model.max_torques_nm]),
        take=take.clip,
        source=shot.clip,
        trace=take.trace,
        blows=np.reshape(blows, (-1, 6)),
        furniture_m=np.reshape([piece.triangles_m for piece in take.furniture], (-1, 3, 3)),
    )


def attach(action: Any, recording: Recording) -> None:
    fields = dict(vars(recording))
    arrays = {"format": RECORDING_FORMAT, "rate_hz": recording.take.rate_hz}
    for name in ("take", "source"):
        clip = fields.pop(name)
        hips_m = clip.positions_m[:, :1]
        arrays[f"{name}_hips_m"] = hips_m.astype(np.float32)
        arrays[f"{name}_joints_m"] = (clip.positions_m - hips_m).astype(np.float16)
        arrays[f"{name}_turns"] = np.round(rot.to_quaternion(clip.rotations) * _STEPS).astype("i2")
    if (trace := fields.pop("trace")) is not None:
        for name, values in vars(trace).items():
            fields[f"trace_{name}"] = values.astype("f4") if values.dtype.kind == "f" else values
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays, **fields)
    action[_KEY] = packed.getvalue()


def recording_of(action: Any) -> Recording | None:
    """A take's recording; None if it has none, or one that this version cannot read."""
    packed = None if action is None else action.get(_KEY)
    return _unpacked(packed) if isinstance(packed, bytes) else None


@lru_cache(maxsize=16)
def _unpacked(packed: bytes) -> Recording | None:
    try:
        with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
            fields = {name: v if v.ndim else v.item() for name, v in stored.items()}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile):
        return None
    if fields.pop("format") > RECORDING_FORMAT:
        return None
    rate_hz = fields.pop("rate_hz")
    for name in ("take", "source"):
        turns = rot.from_quaternion(rot.unit(fields.pop(f"{name}_turns") / _STEPS))
        joints_m = fields.pop(f"{name}_hips_m") + fields.pop(f"{name}_joints_m")
        fields[name] = Clip(rate_hz, turns, joints_m)
    traced = {n.removeprefix("trace_"): fields.pop(n) for n in list(fields) if "trace_" in n}
    fields |= {name: tuple(fields[name].tolist()) for name in ("bodies", "bones")}
    return Recording(**fields, trace=Trace(**traced) if traced else None)
