"""The ragdoll that a bake would use, kept up to date for each armature that is being edited."""

from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..physics_core.errors import InputError
from ..physics_core.fitting import fit_ragdoll
from ..physics_core.fitting.body_edits import with_body_edits
from ..physics_core.maths.rotations import Array
from ..physics_core.ragdoll import RagdollSpec
from ..physics_core.ragdoll_edits import edited
from .pipeline.walker_source import read_character
from .properties.to_settings import settings_of
from .rigs.reader import Source
from .settings import Settings

_READ_WITH = (
    "action", "frames", "bones", "leg_m", "floor_z", "time_scale", "control_bones", "controller",
)  # fmt: skip
"""The settings whose change calls for reading the rig again."""


@dataclass(frozen=True)
class View:
    fitted: RagdollSpec
    """With the chains, and before the edits of single bodies."""
    ragdoll: RagdollSpec
    bones: tuple[str, ...]
    bone_from_body: Array
    metres_per_unit: float

    def active_body(self, armature: Any) -> int:
        """The body that moves the active bone, or else the pelvis."""
        bone = armature.data.bones.active
        while bone is not None and bone.name not in self.bones:
            bone = bone.parent
        return 0 if bone is None else self.bones.index(bone.name)


@dataclass
class _Opened:
    """Reading is slow and fitting is not instant, so each is kept with what it depended on."""

    read_with: object
    source: Source | str
    fitted_with: object = None
    view: View | str = ""


_opened: dict[int, _Opened] = {}


def open_view(armature: Any) -> View | str:
    """Reads the rig and its motion afresh, and shows its ragdoll until `close_view`."""
    read_with: object = None
    try:
        settings = settings_of(armature)
        read_with = _read_with(armature, settings)
        opened = _Opened(read_with, read_character(armature, settings))
    except InputError as fault:
        opened = _Opened(read_with, str(fault))
    _opened[armature.session_uid] = opened
    return view_of(armature) or ""


def close_view(armature: Any) -> None:
    _opened.pop(armature.session_uid, None)


@bpy.app.handlers.persistent
def close_views(*_: Any) -> None:
    _opened.clear()
    if bpy.app.timers.is_registered(refresh_views):
        bpy.app.timers.unregister(refresh_views)


def view_of(armature: Any) -> View | str | None:
    """The ragdoll, or a sentence on why there is none, or None if the armature is not open.

    It is safe to call while drawing, when the rig cannot be read: a timer does that just after.
    """
    if (opened := _opened.get(armature.session_uid)) is None:
        return None
    try:
        settings = settings_of(armature)
    except InputError as fault:
        return str(fault)
    stale = opened.read_with != _read_with(armature, settings)
    if stale and not bpy.app.timers.is_registered(refresh_views):
        bpy.app.timers.register(refresh_views, first_interval=0.1)
    if isinstance(opened.source, str):
        return opened.source
    if opened.fitted_with != (fitted_with := (settings.mass_kg, settings.ragdoll.chains)):
        opened.fitted_with, opened.view = fitted_with, _fit(opened.source, settings)
    if isinstance(view := opened.view, str):
        return view
    edits = settings.ragdoll.on(opened.source.skeleton.names)
    return replace(view, ragdoll=with_body_edits(view.fitted, edits.bodies))


def refresh_views() -> None:
    """Reads again each open armature whose bones or settings have changed."""
    for armature in bpy.context.scene.objects[:]:
        if (opened := _opened.get(armature.session_uid)) is None:
            continue
        try:
            if opened.read_with != _read_with(armature, settings_of(armature)):
                open_view(armature)
        except InputError:
            continue  # `view_of` says why.
    redraw_views()


def redraw_views(only: str = "") -> None:
    """`only` is a type of region."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if only in ("", region.type):
                    region.tag_redraw()


def _read_with(armature: Any, settings: Settings) -> object:
    return [getattr(settings, name) for name in _READ_WITH], armature.data.bones.keys()


def _fit(source: Source, settings: Settings) -> View | str:
    rig = source.skeleton, source.fitting_clip
    try:
        fit = fit_ragdoll(*rig, source.roles, skin=source.skin, mass_kg=settings.mass_kg)
        ragdoll, bone_map = edited(*fit, *rig, source.skin, replace(settings.ragdoll, bodies=()))
    except InputError as fault:
        return str(fault)
    bones = tuple(source.skeleton.names[bone] for bone in bone_map.bones)
    return View(ragdoll, ragdoll, bones, bone_map.bone_from_body, source.metres_per_unit)
