"""Reads the scene's gravity."""

import math
from typing import Any

import bpy
import numpy as np

from ...physics_core.ragdoll import Vector, as_vector
from ...physics_core.shot import GRAVITY_M_S2
from ..animation.fcurves import active_action, curves_for


def scene_gravity(key_frame: int) -> Vector:
    """The scene's gravity [m/s²].

    Blender leaves it at 9.81 when the unit scale changes, and some users then set it in their own
    units, such as 981 for centimetres. So it is read in whichever way is nearer to Earth's.
    """
    scene = bpy.context.scene
    gravity = np.array(scene.gravity, np.float32)
    for curve in gravity_curves():
        gravity[curve.array_index] = curve.evaluate(key_frame)
    if not (scene.use_gravity and gravity.any()):
        return 0.0, 0.0, 0.0
    share = math.hypot(*gravity) / GRAVITY_M_S2
    unit_m = min(1, scene.unit_settings.scale_length, key=lambda m: abs(math.log(share * m)))
    # Rounded, so that Blender's single-precision 9.81 is exactly the core's.
    return as_vector(round(float(part) * unit_m, 5) for part in gravity)


def gravity_curves() -> list[Any]:
    scene = bpy.context.scene
    curves = curves_for(scene, active_action(scene))
    return [curve for curve in curves if curve.data_path == "gravity" and not curve.mute]
