"""Applies the remedy of a diagnosis to the scene. Each is what its sentence tells a user to do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..physics_core.diagnosis.findings import Remedy
from ..physics_core.errors import require
from . import directing, ragdoll_editing
from .properties.armature import CUSTOM_MUSCLES
from .properties.key_holders import add_beside, assist_holder
from .properties.to_settings import muscles_of
from .report import InferredBox
from .scene.cast import cast_of
from .scene.furniture import mesh_object
from .takes import library
from .takes.overlay_data import recording_of

_WEAKER, _SLOWER = 0.7, 0.8
_AROUND_FEET_M, _LEVEL_M, _THICK_M = 0.4, 0.12, 0.1


class _Case(NamedTuple):
    armature: Any
    remedy: Remedy
    frame: int
    """Of the diagnosis."""


def label_of(remedy: Remedy) -> str:
    return _REMEDIES[remedy.kind][0].format(*remedy.values)


def apply(armature: Any, remedy: Remedy, frame: int) -> None:
    _REMEDIES[remedy.kind][1](_Case(armature, remedy, frame))


def _set(name: str, value: object, *, on_lead: bool = False) -> Callable[[_Case], None]:
    return lambda case: setattr(
        (cast_of(case.armature)[0] if on_lead else case.armature).poise, name, value
    )


def _set_muscle(name: str) -> Callable[[_Case], None]:
    def set_it(case: _Case) -> None:
        saved = case.armature.poise
        for field, value in vars(muscles_of(saved)).items():
            setattr(saved, field, case.remedy.values[0] if field == name else value)
        saved.muscles = CUSTOM_MUSCLES

    return set_it


def _raise_assist(case: _Case) -> None:
    is_keyed = assist_holder(case.armature) != case.armature
    require(not is_keyed, "Assist is keyed; raise its keys on the character's controls.")
    case.armature.poise.assist = case.remedy.values[0]


def _blow(case: _Case) -> Any:
    """The row of the hit or the push that lands on the diagnosis's frame."""
    saved = case.armature.poise
    rows = [row for row in (*saved.hits, *saved.pushes) if row.enabled and row.frame == case.frame]
    require(bool(rows), f"No hit lands on frame {case.frame} any more; simulate again.")
    return rows[0]


def _weaken(case: _Case) -> None:
    _blow(case).force_n *= _WEAKER


def _move_later(case: _Case) -> None:
    _blow(case).frame += max(round(bpy.context.scene.render.fps / 5), 1)


def _stay_up(case: _Case) -> None:
    row = _blow(case)
    (case.armature.poise if row.ending() is None else row).outcome = "stay-up"


def _named(case: _Case) -> Any:
    found = bpy.context.scene.objects.get(case.remedy.name)
    require(found is not None, f'"{case.remedy.name}" is gone or renamed; simulate again.')
    return found


def _grip(case: _Case) -> None:
    _named(case).poise_solid.friction = 1.0


def _weaken_field(case: _Case) -> None:
    _named(case).field.strength /= 2


def _slow_down(case: _Case) -> None:
    walk = case.armature.poise.walk
    speed_m_s = walk.speed_m_s if walk.use_speed else directing.gait_of(case.armature).speed_m_s
    walk.use_speed, walk.speed_m_s = True, _SLOWER * speed_m_s


def _watch_step(case: _Case) -> None:
    case.armature.poise.walk.watch_step = True


def _widen_limits(case: _Case) -> None:
    limits_rad = tuple(map(tuple, np.reshape(case.remedy.values, (3, 2)).tolist()))
    ragdoll_editing.edit_body(case.armature, case.remedy.name, limits_rad=limits_rad)


def _add_platform(case: _Case) -> None:
    """Under the source's feet from that frame, for as long as they stay at that height."""
    recording = recording_of(library.current(case.armature))
    require(recording is not None, "The take has no record of its source; simulate again.")
    assert recording is not None
    source, first = recording.source, recording.sample_at(case.frame)
    turns = source.rotations[first:, recording.shape_bodies]
    ends_m = (turns @ recording.shapes_m[:, :3, None])[..., 0]
    ends_m += source.positions_m[first:, recording.shape_bodies]
    bottoms_m = ends_m[..., 2] - recording.shapes_m[:, 6]
    top_m = float(np.median(bottoms_m.min(axis=1)[: round(source.rate_hz / 2)]))
    feet_m = ends_m[np.abs(bottoms_m - top_m) < _LEVEL_M * recording.size][:, :2]
    (x, y), size_m = (feet_m.min(axis=0) + feet_m.max(axis=0)) / 2, np.ptp(feet_m, axis=0)
    top, size = np.array([(x, y, top_m), (*(size_m + 2 * _AROUND_FEET_M), _THICK_M)])
    scale = recording.metres_per_unit
    box = InferredBox("step", tuple(top / scale), 0.0, tuple(size / scale))
    platform = add_beside(case.armature, mesh_object(box))
    platform.name = "Platform"
    directing.make_solid(case.armature, [platform])


_REMEDIES: dict[str, tuple[str, Callable[[_Case], None]]] = {
    "damping": ("Raise Damping to {:g}", _set_muscle("damping_ratio")),
    "stiffness": ("Raise Stiffness to {:g}", _set_muscle("stiffness")),
    "limits": ("Widen the Limits", _widen_limits),
    "assist": ("Raise Assist to {:g}", _raise_assist),
    "final": ("Set Effort to Final", _set("effort", "final")),
    "tracker": ("Use the Tracker", _set("controller", "tracker")),
    "stay_up": ("Stay Up", _stay_up),
    "weaken_hit": ("Weaken the Hit", _weaken),
    "later": ("Move the Hit Later", _move_later),
    "friction": ("Raise the Friction", _grip),
    "weaken_field": ("Halve the Field", _weaken_field),
    "earths_gravity": ("Use Earth's Gravity", _set("use_scene_gravity", False, on_lead=True)),
    "platform": ("Add a Platform", _add_platform),
    "slower": ("Lower the Speed", _slow_down),
    "watch_step": ("Watch Its Step", _watch_step),
}
"""By the kind of `Remedy`: the button's label, and what it does."""
