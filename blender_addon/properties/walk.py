# mypy: disable-error-code="valid-type"
"""`Object.poise.walk`: what the SIMBICON controller is asked to do, with a custom gait."""

from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.gait_files import GAITS
from ...physics_core.walk import METHODS, GaitState, GaitStyle, dials
from ..settings import WalkSettings
from .kinds import (
    BoolProperty,
    CollectionProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
    add_row,
    choice,
    ref_in,
    saved_settings,
    target,
    with_settings,
)

CUSTOM_GAIT = "custom"


@with_settings(GaitState)
class PoiseGaitState(bpy.types.PropertyGroup):
    label: StringProperty(name="Name")  # `name` has to be unique, and never change.
    until_contact: BoolProperty(
        name="Until Contact", description="The swinging foot's landing ends it, not the timer"
    )


@with_settings(GaitStyle)
class PoiseGait(bpy.types.PropertyGroup):
    label: StringProperty(name="Name")
    method: choice("Method", "How the swinging leg is aimed", METHODS, GaitStyle.method)
    backward: BoolProperty(name="Backward", description="It walks backward")
    states: CollectionProperty(type=PoiseGaitState)
    state_count: IntProperty(options={"HIDDEN"})
    """The rows in use. A library override cannot lose a row that it links, so none is removed."""
    active_state: IntProperty(min=0)
    copied_from: StringProperty(description="The preset that Revert goes back to")


def _is_curve(walk: Any, candidate: Any) -> bool:
    return bool(candidate.type == "CURVE")


def _is_another(walk: Any, candidate: Any) -> bool:
    return bool(candidate != walk.id_data)


@with_settings(WalkSettings)
class PoiseWalk(bpy.types.PropertyGroup):
    gait: choice("Gait", "How it moves", (*GAITS, CUSTOM_GAIT))
    custom: PointerProperty(type=PoiseGait)
    curve: target("curve", "Curve", "It starts on this curve and follows it", poll=_is_curve)
    curve_name: StringProperty()
    mark: target("mark", "Mark", "It stops at this object", poll=_is_another)
    mark_name: StringProperty()
    watch_step: BoolProperty(
        name="Watch Its Step",
        description="It sees slopes and steps coming. When off, it finds them by treading on them",
        default=True,
    )

    def setting(self) -> WalkSettings:
        gait, fault = self.gait, ""
        if gait == CUSTOM_GAIT:
            try:
                gait = stored_gait(self.custom)
            except InputError as refusal:  # It must not stop another controller.
                gait, fault = GAITS[0], str(refusal)
        plain = saved_settings(self, WalkSettings)
        if self.use_speed:
            plain["speed_m_s"] = _as_typed(self.speed_m_s)
        return WalkSettings(
            **plain,
            gait=gait,
            gait_fault=fault,
            use_speed_keys=True,
            use_heading_keys=True,
            curve=ref_in(self, "curve"),
            mark=ref_in(self, "mark"),
            blind=not self.watch_step,
        )


def stored_states(saved: Any) -> list[GaitState]:
    return [
        GaitState(name=row.label, until_contact=row.until_contact, **_numbers(row, GaitState))
        for row in saved.states[: saved.state_count]
    ]


def stored_gait(saved: Any) -> GaitStyle:
    """The gait that a `PoiseGait` holds."""
    if not saved.state_count:
        raise InputError("The custom gait is empty; copy or load one under Walk > Edit Gait.")
    words = {"name": saved.label, "method": saved.method, "backward": saved.backward}
    return GaitStyle(tuple(stored_states(saved)), **words, **_numbers(saved, GaitStyle))


def store_states(saved: Any, states: list[GaitState]) -> None:
    while len(saved.states) < len(states):
        add_row(saved.states, "State")
    for row, state in zip(saved.states, states, strict=False):
        row.label = state.name
        for name in ("until_contact", *dials(GaitState)):
            setattr(row, name, getattr(state, name))
    saved.state_count = len(states)
    saved.active_state = min(saved.active_state, len(states) - 1)


def store_gait(saved: Any, gait: GaitStyle) -> None:
    saved.label = gait.name
    for name in ("method", "backward", *dials(GaitStyle)):
        setattr(saved, name, getattr(gait, name))
    store_states(saved, list(gait.states))


def _numbers(group: Any, kind: type) -> dict[str, Any]:
    return {name: _as_typed(getattr(group, name)) for name in dials(kind)}


def _as_typed(value: float) -> float:
    """Undoes Blender's single precision, so that a copy of a gait walks just as the gait does."""
    return float(str(np.float32(value)))


CLASSES = (PoiseGaitState, PoiseGait, PoiseWalk)
