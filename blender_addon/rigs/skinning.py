"""Reads the meshes that an armature deforms."""

from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array, inverse, rotate
from ...physics_core.skeleton import Skin
from ..animation.pose_sampling import Poses, RigStage, rotation_part
from .control_rig import ControlRig

_MOST_VERTICES = 20_000
"""Per mesh; more would only slow the reading down."""
_SKIPPED_MODIFIERS = {"ARMATURE", "SUBSURF", "MULTIRES", "CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM"}


def read_skin(
    armature: Any,
    stage: RigStage,
    poses: Poses,
    metres_per_unit: float,
    controls: ControlRig | None = None,
) -> Skin | None:
    """The skin as it is bound, before any pose bends it; None when there is none."""
    index = {info.name: at for at, info in enumerate(poses.bones)}
    own = {bone.name: bone.name for bone in stage.rig.data.bones if bone.use_deform}
    deforming = {bone: index[to] for bone, to in (controls.owners if controls else own).items()}
    meshes = sorted((o for o in bpy.context.scene.objects if _is_skin(o, armature)), key=_name)
    parts = [_bound_vertices(m, armature, stage, int(poses.frames[0]), deforming) for m in meshes]
    if not any(len(bones) for bones, _ in parts):
        return None
    bones, points = (np.concatenate(column) for column in zip(*parts, strict=True))
    rest = np.array([stage.rig.data.bones[info.name].matrix_local for info in poses.bones])
    in_bone = rotate(inverse(rest[bones, :3, :3]), points - rest[bones, :3, 3])
    world_from_bone = poses.world_from_object[0] @ poses.object_from_bone[0]
    stretch = inverse(rotation_part(world_from_bone)) @ world_from_bone[:, :3, :3]
    return Skin(bones, rotate(stretch[bones], in_bone) * metres_per_unit)


def _name(mesh: Any) -> str:
    return str(mesh.name)


def _is_skin(candidate: Any, armature: Any) -> bool:
    if candidate.type != "MESH" or candidate.hide_render:
        return False
    return any(m.type == "ARMATURE" and m.object == armature for m in candidate.modifiers)


def _bound_vertices(
    mesh: Any, armature: Any, stage: RigStage, frame: int, deforming: dict[str, int]
) -> tuple[Array, Array]:
    """Each weighted vertex's strongest bone, and its place in the armature's frame."""
    copy = mesh.copy()
    try:
        copy.hide_viewport = False
        if copy.parent == armature:
            parent_inverse = copy.matrix_parent_inverse.copy()
            copy.parent = stage.rig
            copy.matrix_parent_inverse = parent_inverse
        for modifier in [m for m in copy.modifiers if m.type in _SKIPPED_MODIFIERS]:
            copy.modifiers.remove(modifier)
        stage.scene.collection.objects.link(copy)
        graph = stage.at(frame)
        evaluated, rig = copy.evaluated_get(graph), stage.rig.evaluated_get(graph)
        rig_from_mesh = np.array(rig.matrix_world.inverted_safe() @ evaluated.matrix_world)
        bone_of = {g.index: deforming[g.name] for g in copy.vertex_groups if g.name in deforming}
        vertices = evaluated.data.vertices
        points = np.empty((len(vertices), 3), np.float32)
        vertices.foreach_get("co", points.reshape(-1))
        step = len(vertices) // _MOST_VERTICES + 1
        picked = (vertices[at] for at in range(0, len(vertices), step))
        bones = np.array([_strongest(vertex.groups, bone_of) for vertex in picked], int)
    finally:
        bpy.data.objects.remove(copy)
    weighted = points[::step][bones >= 0].astype(float)
    return bones[bones >= 0], weighted @ rig_from_mesh[:3, :3].T + rig_from_mesh[:3, 3]


def _strongest(groups: Any, bone_of: dict[int, int]) -> int:
    """The later of two equals; -1 if no bone has any weight."""
    most, strongest = 0.0, -1
    for group in groups.values():  # A list is walked far sooner than a collection.
        weight = group.weight
        if weight >= most and weight > 0:
            bone = bone_of.get(group.group, -1)
            if bone > (strongest if weight == most else -1):
                most, strongest = weight, bone
    return strongest
