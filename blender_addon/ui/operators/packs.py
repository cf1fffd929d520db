# mypy: disable-error-code="valid-type"
"""The Hit Pack button. The pack is made from a copy of the file, so Blender stays free."""

from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy.props import EnumProperty, StringProperty

from ....physics_core.directing import HIT_KINDS, SIDES_OF_A_HIT
from ....physics_core.errors import InputError, require
from ....physics_core.files.ownership import save_as
from ...batching.pack_child import start_pack
from ...commands.output_names import output_folder
from ...commands.pack_flags import USUAL_SIDES
from ...engines import ENGINES
from ...host.quiet import quiet
from ...host.typed_paths import typed_path
from ...processes.children import Child
from .base import active_armature, redraw_panels, refuse

_POLL_S = 0.5
_FORMATS = {"glb": "glTF", "fbx": "FBX"}


def _any_of(name: str, options: Any, default: Any) -> Any:
    items = [(option, option.replace("-", " ").title(), "") for option in options]
    return EnumProperty(name=name, items=items, default=set(default), options={"ENUM_FLAG"})


class POISE_OT_hit_pack(bpy.types.Operator):
    """Bake this character's reactions to many hits, as the named clips of one file for a game"""

    bl_idname = "poise.hit_pack"
    bl_label = "Make Hit Pack"
    directory: StringProperty(subtype="DIR_PATH")
    kinds: _any_of("Kinds", HIT_KINDS, HIT_KINDS)
    sides: _any_of("From", SIDES_OF_A_HIT, USUAL_SIDES)
    strengths: StringProperty(name="Strengths", description="Such as 0.7, 1.2", default="1")
    target: EnumProperty(
        name="For",
        items=[
            *((name, label, "") for name, label in _FORMATS.items()),
            *((name, each.label, "") for name, each in ENGINES.items()),
        ],
    )

    running: ClassVar[Child | None] = None
    last_words: ClassVar[str] = ""
    """Of the pack before."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_armature(context) is not None and cls.running is None

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> set[str]:
        try:
            child = start_pack(self._arguments(active_armature(context)))
        except (InputError, OSError) as fault:
            return refuse(self, str(fault))
        POISE_OT_hit_pack.running = child
        if not bpy.app.background:
            bpy.app.timers.register(_watch, first_interval=_POLL_S, persistent=True)
            return {"FINISHED"}
        status = child.process.wait()
        _watch()
        return refuse(self, self.last_words) if status else {"FINISHED"}

    def _arguments(self, armature: Any) -> list[str]:
        require(bool(self.kinds and self.sides), "The pack is empty; choose a kind and a side.")
        require(bool(self.directory), "The pack has no folder; choose one.")
        folder = output_folder(typed_path(bpy.path.abspath(self.directory)))
        folder.mkdir(parents=True, exist_ok=True)
        return [
            str(save_as(folder / f"{bpy.path.clean_name(armature.name)}.blend", _save_copy)),
            f"--out={folder}",
            f"--armature={armature.name}",
            f"--kinds={','.join(kind for kind in HIT_KINDS if kind in self.kinds)}",
            f"--directions={','.join(side for side in SIDES_OF_A_HIT if side in self.sides)}",
            f"--strengths={self.strengths}",
            f"--{'export' if self.target in _FORMATS else 'engine'}={self.target}",
        ]


class POISE_OT_stop_pack(bpy.types.Operator):
    """Stop making the pack. Its job file can be resumed with poise batch"""

    bl_idname = "poise.stop_pack"
    bl_label = "Stop"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}

    def execute(self, context: Any) -> set[str]:
        stop()
        return {"FINISHED"}


def stop() -> None:
    if bpy.app.timers.is_registered(_watch):
        bpy.app.timers.unregister(_watch)
    if child := POISE_OT_hit_pack.running:
        POISE_OT_hit_pack.running, POISE_OT_hit_pack.last_words = None, ""
        child.close()


def _save_copy(path: Path) -> None:
    try:
        with quiet():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    except RuntimeError as fault:
        raise OSError(f'Cannot write to "{path.parent}"; check its free space.') from fault


def _watch() -> float | None:
    child = POISE_OT_hit_pack.running
    assert child
    if child.running:
        return _POLL_S
    lines = [line.strip() for line in child.log.splitlines() if line.strip()] or [child.ending]
    # A job that was refused says why before the summary does.
    refusals = (line for line in lines if line.startswith("poise: "))
    POISE_OT_hit_pack.running, POISE_OT_hit_pack.last_words = None, next(refusals, lines[-1])
    child.close()
    redraw_panels()
    return None
