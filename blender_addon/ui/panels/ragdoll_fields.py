"""The active body's values, at `Scene.poise_body`: shown in real units, saved as edits."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty

from ....physics_core.directing import MOST_STRENGTH
from ....physics_core.fitting.body_edits import AXES, FACTOR_RANGE, MOST_SHIFT, overall_length_m
from ....physics_core.ragdoll import EXTRA, Body, as_vector
from ...properties.kinds import label_of
from ...ragdoll_editing import body_edit, edit_body
from ...ragdoll_view import View, close_views, redraw_views, view_of
from ..operators.base import active_armature

_menu: list[tuple[str, str, str]] = []
"""Blender does not keep a menu's strings alive."""


class _Active(NamedTuple):
    armature: Any
    view: View
    number: int

    @property
    def fitted(self) -> Body:
        return self.view.fitted.bodies[self.number]

    @property
    def body(self) -> Body:
        return self.view.ragdoll.bodies[self.number]

    def edit(self, **changes: Any) -> None:
        edit_body(self.armature, self.body.name, **changes)


def _active() -> _Active | None:
    armature = active_armature(bpy.context)
    view = view_of(armature) if armature else None
    return _Active(armature, view, view.active_body(armature)) if isinstance(view, View) else None


def _access(
    read: Callable[[_Active], Any], write: Callable[[_Active, Any], None], absent: Any = 0.0
) -> dict[str, Any]:
    def get(_: Any) -> Any:
        return read(active) if (active := _active()) else absent

    def put(_: Any, value: Any) -> None:
        if active := _active():
            write(active, value)
            redraw_views()

    return {"get": get, "set": put, "options": set()}


def _scaled(field: str, name: str, description: str, measure: Callable[[Body], float]) -> Any:
    def read(active: _Active) -> float:
        factor: float = getattr(body_edit(active.armature, active.body.name), field)
        return measure(active.fitted) * factor

    def write(active: _Active, value: float) -> None:
        active.edit(**{field: float(np.clip(value / measure(active.fitted), *FACTOR_RANGE))})

    step = 10 if field == "mass" else 0.2
    return FloatProperty(
        name=name, description=description, min=0, step=step, precision=3, **_access(read, write)
    )


def _length_m(body: Body) -> float:
    return overall_length_m(body.shapes[0])


def _write_shift(active: _Active, shift_m: Any) -> None:
    shift = np.divide(shift_m, _length_m(active.fitted))
    active.edit(shift=as_vector(np.clip(shift, -MOST_SHIFT, MOST_SHIFT)))


def _limits(axis: int) -> Any:
    def read(active: _Active) -> tuple[float, float]:
        return active.body.lower_rad[axis], active.body.upper_rad[axis]

    def write(active: _Active, ends: Any) -> None:
        lower, upper = np.clip(ends, -math.pi, math.pi).tolist()
        if lower > upper:  # The end that was moved takes the other along.
            lower = upper = upper if math.isclose(lower, read(active)[0], abs_tol=1e-5) else lower
        limits = list(body_edit(active.armature, active.body.name).limits_rad)
        limits[axis] = lower, upper
        active.edit(limits_rad=tuple(limits))

    return FloatVectorProperty(
        name=label_of(AXES[axis]),
        description="The lower and the upper limit, from the joint's neutral pose",
        size=2,
        unit="ROTATION",
        min=-math.pi,
        max=math.pi,
        step=100,
        precision=0,
        **_access(read, write, (0.0, 0.0)),
    )


def _bodies(_: Any, context: Any) -> list[tuple[str, str, str]]:
    names = active.view.ragdoll.names if (active := _active()) else ("pelvis",)
    menu = [(n, n.removeprefix(EXTRA) if n.startswith(EXTRA) else label_of(n), "") for n in names]
    if menu != _menu:
        _menu[:] = menu
    return _menu


def _choose(active: _Active, number: int) -> None:
    bones = active.armature.data.bones
    bones.active = bones.get(active.view.bones[number])


class PoiseBody(bpy.types.PropertyGroup):
    __annotations__ = {
        "body": EnumProperty(
            name="Body",
            description="The body to edit; selecting a bone also chooses it",
            items=_bodies,
            **_access(lambda active: active.number, _choose, 0),
        ),
        "radius_m": _scaled("radius", "Radius (m)", "Of the shape", lambda b: b.shapes[0].radius_m),
        "length_m": _scaled("length", "Length (m)", "Of the shape, from tip to tip", _length_m),
        "shift_m": FloatVectorProperty(
            name="Shift (m)",
            description="Of the shape and its mass. In a stand, X is right, Y forward and Z up",
            subtype="XYZ",
            step=0.2,
            precision=3,
            **_access(
                lambda a: np.subtract(a.body.centre_m, a.fitted.centre_m).tolist(),
                _write_shift,
                (0.0, 0.0, 0.0),
            ),
        ),
        "mass_kg": _scaled("mass", "Mass (kg)", "Of this body", lambda body: body.mass_kg),
        "strength": FloatProperty(
            name="Strength",
            description="Of the muscle at this body's joint; 0 leaves it passive",
            min=0,
            max=MOST_STRENGTH,
            soft_max=2,
            **_access(lambda a: a.body.strength, lambda a, value: a.edit(strength=value)),
        ),
        **{name: _limits(axis) for axis, name in enumerate(AXES)},
    }

    @classmethod
    def register(cls) -> None:
        bpy.types.Scene.poise_body = bpy.props.PointerProperty(type=cls)
        bpy.app.handlers.load_pre.append(close_views)

    @classmethod
    def unregister(cls) -> None:
        close_views()
        bpy.app.handlers.load_pre.remove(close_views)
        del bpy.types.Scene.poise_body
