"""A video and a contact sheet of a source beside its take."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np

from ..physics_core import rotations, signals
from ..physics_core.axes import map_bones
from ..physics_core.bone_map import BoneMap
from ..physics_core.ragdoll import HUMAN_LEG_M
from ..physics_core.rotations import UP, Array
from ..physics_core.scale import leg_length
from . import film, studio
from .figure import Mount, add_figure
from .playback import alone, source_playback
from .quiet import quiet
from .reading import Source, read_rig
from .sampling import sample, staged
from .settings import Settings

_MOST_FRAMES_PER_S = 30
_CAMERA_LAG_S = 0.35
_VIEW_FROM_FRONT_RAD = 0.95
_ADULT_HEIGHT_M = 1.8
_DATA_KINDS = (
    "scenes",
    "objects",
    "meshes",
    "materials",
    "cameras",
    "worlds",
    "images",
    "collections",
)


def write_preview(
    armature: bpy.types.Object,
    source_action: bpy.types.Action | None,
    baked_action: bpy.types.Action,
    frames: tuple[int, int],
    out_stem: Path,
) -> list[Path]:
    """Writes STEM.preview.mp4 and STEM.sheet.png. Renders copies, so the scene is untouched.

    The floor and the bone map are those of the armature's last bake.
    """
    source_name = source_action.name if source_action else None
    result = armature.poise.result
    floor_z, bones = result.floor_z, tuple((row.role, row.bone) for row in result.bones)
    source = read_rig(armature, Settings(source_name, frames, floor_z=floor_z, bones=bones))
    playbacks = {
        "Source": source_playback(armature, source_name),
        "Take": alone(armature, baked_action),
    }
    step = math.ceil(source.clip.rate_hz / _MOST_FRAMES_PER_S - 1e-3)
    shown, rate_hz = range(frames[0], frames[1] + 1, step), source.clip.rate_hz / step
    bone_map = map_bones(source.skeleton, source.clip, source.roles)
    toward_camera = _view_direction(source, bone_map)
    video, sheet = (Path(f"{out_stem}.{end}").absolute() for end in ("preview.mp4", "sheet.png"))

    with tempfile.TemporaryDirectory(prefix="poise-") as folder, _scratch_data(), quiet():
        reels: list[list[Path]] = []
        unit = None
        for label, playback in playbacks.items():
            with staged(armature, playback) as stage:
                joints = sample(stage, shown).world_from_bone()[..., :3, 3][:, list(bone_map.bones)]
                meshes = _copy_meshes(armature, stage.rig) if source.skin else []
                meshes = meshes or [_stand_in(stage.rig, source, bone_map, floor_z)]
                studio.dress(stage.scene, meshes)
                unit = unit or _framing_unit(source, stage.at(frames[0]), meshes, floor_z)
                targets = _camera_targets(joints, rate_hz, floor_z, unit)
                studio.add_floor(stage.scene, targets, floor_z, unit)
                studio.add_shadows(stage.scene, meshes, floor_z, unit)
                reels.append([Path(folder, f"{label}{at}.jpg") for at in range(len(shown))])
                for frame, target, picture in zip(shown, targets, reels[-1], strict=True):
                    studio.aim(stage.scene, target, toward_camera, unit)
                    studio.photograph(stage.scene, frame, f"{label}   frame {frame}", picture)
        film.write_video(reels, rate_hz, video)
        film.write_sheet(reels, sheet)
    return [video, sheet]


@contextmanager
def _scratch_data() -> Iterator[None]:
    """Removes the data-blocks that the block makes."""

    def blocks() -> set[bpy.types.ID]:
        return {block for kind in _DATA_KINDS for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        yield
    finally:
        bpy.data.batch_remove(blocks() - before)


def _copy_meshes(armature: bpy.types.Object, rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Copies of the meshes that follow the armature, which follow `rig` instead."""
    copies = []
    for mesh in bpy.context.scene.objects:
        skinned = any(m.type == "ARMATURE" and m.object == armature for m in mesh.modifiers)
        held = mesh.parent == armature and mesh.parent_type == "BONE"
        if mesh.type != "MESH" or mesh.hide_render or not (skinned or held):
            continue
        copy = mesh.copy()
        copy.hide_viewport = False
        if mesh.parent == armature:
            copy.parent = rig
            copy.parent_type, copy.parent_bone = mesh.parent_type, mesh.parent_bone
            copy.matrix_parent_inverse = mesh.matrix_parent_inverse
        for modifier in copy.modifiers:
            if modifier.type == "ARMATURE" and modifier.object == armature:
                modifier.object = rig
        copies.append(copy)
    return copies


def _stand_in(
    rig: bpy.types.Object, source: Source, bone_map: BoneMap, floor_z: float
) -> bpy.types.Object:
    """A mannequin for a rig that has no mesh, with soles that reach the floor."""
    mapped = zip(bone_map.bodies, bone_map.bones, bone_map.bone_from_body, strict=True)
    mounts = {role: Mount(source.skeleton.names[bone], axes) for role, bone, axes in mapped}
    for mount in mounts.values():
        rig.data.bones[mount.bone].use_deform = True
    ankles_m = source.clip.positions_m[:, [source.roles["foot.L"], source.roles["foot.R"]], 2]
    height_m = np.percentile(ankles_m.min(axis=1), 25) - floor_z * source.metres_per_unit
    size = leg_length(source.clip, source.roles) / HUMAN_LEG_M
    return add_figure(rig, mounts, float(np.clip(height_m / size, 0.04, 0.13)))


def _framing_unit(
    source: Source, graph: bpy.types.Depsgraph, meshes: list[bpy.types.Object], floor_z: float
) -> float:
    """Blender units per metre of an adult, or more for a figure that is tall for its legs."""
    by_legs = leg_length(source.clip, source.roles) / HUMAN_LEG_M / source.metres_per_unit
    top = floor_z
    for mesh in (mesh.evaluated_get(graph) for mesh in meshes):
        up = np.array(mesh.matrix_world)[2]
        top = max(top, float((np.array(mesh.bound_box) @ up[:3]).max() + up[3]))
    return max(by_legs, (top - floor_z) / _ADULT_HEIGHT_M)


def _view_direction(source: Source, bone_map: BoneMap) -> Array:
    """Toward a three-quarter view of the way that the source mostly faces."""
    pelvis = bone_map.to_bodies(source.clip).rotations[:, 0]
    right = pelvis[:, :, 0].mean(axis=0)
    heading_rad = math.atan2(right[1], right[0]) - _VIEW_FROM_FRONT_RAD
    return rotations.from_vector(heading_rad * UP)[:, 1]


def _camera_targets(joints: Array, rate_hz: float, floor_z: float, unit: float) -> Array:
    """The middle of the figure, steadied. The camera rises for a jump but does not duck."""
    middles = (joints.min(axis=1) + joints.max(axis=1)) / 2
    middles[:, 2] = np.maximum(middles[:, 2], floor_z + 0.53 * _ADULT_HEIGHT_M * unit)
    return signals.smooth(middles, _CAMERA_LAG_S * rate_hz)
