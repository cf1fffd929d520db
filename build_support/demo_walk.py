"""Records the demo character's stride from the "walk" gait: `python -m build_support.demo_walk`."""

from __future__ import annotations

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from poise.blender_addon import properties
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.samples.mannequin import add_mannequin
from poise.blender_addon.settings import Settings, WalkSettings
from poise.physics_core.files.atomic import replacing
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths import signals
from poise.physics_core.maths.rotations import UP, Array
from poise.physics_core.simulation import simulate
from poise.physics_core.storage.presets import PRESET_FORMAT

_PRESET = Path(__file__).parents[1] / "presets" / "demo_walk.json"
_RATE_HZ, _SECONDS, _SAMPLES = 120, 12, 36
_ABOUT = (
    "One stride of the walk gait on the mannequin, evenly sampled, in the armature's axes. "
    "Turns are rotation vectors from rest. Written by build_support/demo_walk.py."
)


def record_stride() -> dict[str, Any]:
    """The last whole stride, straightened, and with its two ends made to meet."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    properties.register()
    bpy.context.scene.render.fps = _RATE_HZ
    rig = add_mannequin()
    job = prepare(rig, Settings(controller="simbicon", walk=WalkSettings(seconds=_SECONDS)))
    take = simulate(job.shot)
    if take.fell_at_s is not None:
        raise RuntimeError(f"The mannequin fell after {take.fell_at_s:.1f} s.")
    first = finish(job, take, 0.0).frame_start
    planted = signals.without_flicker(take.planted[:, 0], _RATE_HZ // 10, _RATE_HZ // 10)
    *_, (start, _), (end, _), _ = signals.spans(planted)
    # Half way through the left foot's stance, a clip is easiest to start from.
    frames = first + np.linspace(start, end, _SAMPLES + 1) + 0.3 * (end - start)
    hips_m, turns = _poses(rig, frames)

    stride_m = (hips_m[-1] - hips_m[0]) * (1 - UP)
    straighten = rot.between(stride_m, np.array([0.0, -1.0, 0.0]))
    hips_m = (hips_m - hips_m[0] * (1 - UP)) @ straighten.T
    hips_m[:, 0] -= hips_m[:, 0].mean()
    hips_m[:, 2] -= np.linspace(0, hips_m[-1, 2] - hips_m[0, 2], len(frames))
    turns["Hips"] = straighten @ turns["Hips"]
    vectors = {bone: rot.to_vector(turn) for bone, turn in turns.items()}
    closed = {bone: v - np.linspace(0, v[-1] - v[0], len(v)) for bone, v in vectors.items()}
    return {
        "format": PRESET_FORMAT,
        "about": _ABOUT,
        "seconds": round((end - start) / _RATE_HZ, 4),
        "hips_m": _rounded(hips_m),
        "turns_rad": {bone: _rounded(v) for bone, v in closed.items() if np.abs(v).max() > 1e-4},
    }


def _poses(rig: Any, frames: Array) -> tuple[Array, dict[str, Array]]:
    """As `motions.Performance` has them."""
    hips_m, turns = [], {bone.name: [] for bone in rig.pose.bones}  # type: ignore[var-annotated]
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        hips_m.append(rig.pose.bones["Hips"].head[:])
        for bone in rig.pose.bones:
            rest = bone.bone.matrix_local.to_3x3()
            turns[bone.name].append(rest @ bone.matrix_basis.to_3x3() @ rest.transposed())
    return np.array(hips_m), {bone: np.array(turn) for bone, turn in turns.items()}


def _rounded(values: Array) -> Any:
    return (values.round(4) + 0.0).tolist()


def _text(stride: dict[str, Any]) -> str:
    """A line for each bone."""
    turns = ",\n".join(f'    "{b}": {json.dumps(v)}' for b, v in stride["turns_rad"].items())
    rest = "".join(f'  "{k}": {json.dumps(v)},\n' for k, v in stride.items() if k != "turns_rad")
    return f'{{\n{rest}  "turns_rad": {{\n{turns}\n  }}\n}}\n'


if __name__ == "__main__":
    status = 1
    try:
        text = _text(record_stride())
        with replacing(_PRESET) as partial:
            partial.write_text(text, encoding="utf-8")
        print(f"wrote {_PRESET}", flush=True)
        status = 0
    except Exception:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(status)  # The bpy module can hang as Python shuts down.
