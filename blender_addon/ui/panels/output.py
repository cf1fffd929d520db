# mypy: disable-error-code="valid-type"
"""The Output sub-panel and its buttons."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ....physics_core.errors import InputError, require
from ...animation import nla
from ...engines import ENGINES
from ...exporting import export_library, export_take
from ...host.typed_paths import typed_path
from ...settings import EXPORT_FORMATS
from ...takes import library
from ..operators.base import ArmatureEdit, active_armature
from ..operators.packs import POISE_OT_hit_pack
from .layout import SubPanel, figure, form, paragraph

_LABELS = {"fbx": "FBX", "glb": "glTF", "bvh": "BVH"}


class POISE_OT_export(bpy.types.Operator):
    """Write what the take's characters and props play now to a file"""

    bl_idname = "poise.export"
    bl_label = "Export Take"
    filepath: StringProperty(subtype="FILE_PATH")
    format: EnumProperty(name="Format", items=[(f, _LABELS[f], "") for f in EXPORT_FORMATS])
    engine: EnumProperty(
        name="Engine",
        description="Follow this engine's conventions",
        items=[("any", "Any", ""), *((name, each.label, "") for name, each in ENGINES.items())],
    )
    takes: EnumProperty(
        name="Takes",
        items=[
            ("current", "Current", "The take that shows"),
            ("kept", "Starred", "The takes with a star, as the clips of one file"),
            ("all", "All", "Every take, as the clips of one file"),
        ],
    )
    filter_glob: StringProperty(default="*.fbx;*.glb;*.bvh", options={"HIDDEN"})
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_armature(context) is not None

    def invoke(self, context: Any, event: Any) -> set[str]:
        armature = active_armature(context)
        name = bpy.path.clean_name((library.current(armature) or armature).name)
        self.filepath = str(Path(self.filepath or bpy.data.filepath).parent / name)
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        """Keeps the suffix in step with the format, so that the browser warns of the right file."""
        was, (stem, _, suffix) = self.filepath, self.filepath.rpartition(".")
        self.filepath = f"{stem if suffix.lower() in EXPORT_FORMATS else was}.{self.format}"
        return bool(self.filepath != was)

    def execute(self, context: Any) -> set[str]:
        path = typed_path(bpy.path.abspath(self.filepath))
        try:
            # Only the file browser warns that a file will be replaced.
            written = self._export(active_armature(context), path, self.options.is_invoke)
        except (InputError, OSError) as fault:
            self._tell("ERROR", str(fault))
            return {"CANCELLED"}
        self._tell("INFO", f"Wrote {', '.join(each.name for each in written)}")
        return {"FINISHED"}

    def _export(self, armature: Any, path: Path, overwrite: bool) -> list[Path]:
        engine = self.engine if self.engine in ENGINES else None
        if self.takes == "current":
            return export_take(armature, path, overwrite, engine)
        takes = [t for t in library.takes_of(armature) if self.takes == "all" or library.is_kept(t)]
        require(bool(takes), "No take has a star; star some under Review > Takes, or export all.")
        return export_library(armature, takes, path, overwrite, engine)

    def _tell(self, level: str, text: str) -> None:
        """Blender shows only UTF-8, which a file's name need not be."""
        self.report({level}, text.encode(errors="replace").decode())


class POISE_OT_share_influence(ArmatureEdit, bpy.types.Operator):
    """Give this influence and its keys to the characters and props of the same take"""

    bl_idname = "poise.share_influence"
    bl_label = "Copy Influence to Cast"

    @classmethod
    def poll(cls, context: Any) -> bool:
        armature = active_armature(context)
        return armature is not None and bool(_layered_with(armature))

    def edit(self, context: Any, armature: Any) -> None:
        for other in _layered_with(armature):
            nla.copy_dial(armature, other)


class POISE_PT_output(SubPanel, bpy.types.Panel):
    bl_label = "Output"
    bl_order = 5

    def draw(self, context: Any) -> None:
        layout, armature = form(self.layout), active_armature(context)
        settings, take = armature.poise, library.current(armature)
        layout.prop(settings, "output", text="Bake To")
        layout.prop(settings, "root_motion")
        layout.column(heading="Keys").prop(settings, "use_reduce", text="Reduce")
        if settings.use_reduce:
            layout.prop(settings, "reduce_mm")
        if (report := library.report_of(take)) and (keys := report.keys):
            figure(layout, "Kept", f"{keys.after:,} of {keys.before:,}")
            figure(layout, "Moved", f"{keys.error_mm:.2f} mm")
        if _layered_with(armature):
            self.layout.operator("poise.share_influence")
        buttons = self.layout.row(align=True)
        buttons.enabled = take is not None
        for kind, label in _LABELS.items():
            button = buttons.operator("poise.export", text=label, icon="EXPORT")
            button.format, button.engine = kind, "any"
        buttons = self.layout.row(align=True)
        buttons.enabled = take is not None
        for name, engine in ENGINES.items():
            button = buttons.operator("poise.export", text=engine.label)
            button.format, button.engine = engine.format, name
        if POISE_OT_hit_pack.running:
            row = self.layout.row()
            row.label(text="Making the hit pack", icon="SORTTIME")
            row.operator("poise.stop_pack", text="", icon="X")
        else:
            self.layout.operator("poise.hit_pack", icon="PACKAGE")
            if POISE_OT_hit_pack.last_words:
                paragraph(self.layout, context, POISE_OT_hit_pack.last_words, "INFO")


def _layered_with(armature: Any) -> list[Any]:
    """The others whose layer is from the same bake as this armature's."""
    take = nla.layer_of(armature)
    cast = library.cast_of(armature, take)[1:] if take else []
    return [owner for owner, action in cast if nla.layer_of(owner) == action]
