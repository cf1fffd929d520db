"""Copies of a shot's characters, props and scenery in a scene of their own, ready to render."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.capture.scale import leg_length
from ...physics_core.fitting import fit_ragdoll
from ...physics_core.maths.rotations import UP, Array, length, unit
from ...physics_core.ragdoll import HUMAN_LEG_M, RagdollSpec
from ...physics_core.skeleton import ROLES, is_humanoid
from ..animation.evaluation_scene import Backdrop, backdrop_of
from ..animation.playback import Playback, playing_now
from ..rigs.reader import Source, read_rig
from ..scene.cast import cast_of
from ..scene.furniture import mesh_object
from ..scene.solids import sort_solids
from ..settings import Settings
from ..takes.library import missing_furniture, report_of
from . import studio
from .mannequin_mesh import Mount, add_capsules, add_figure

ADULT_HEIGHT_M = 1.8
_UNDER_SCENERY_M = 0.005
_INFERRED_COLOUR = (0.85, 0.62, 0.3, 1.0)
_SCENERY_COLOUR, _PROP_COLOUR = (0.42, 0.5, 0.58, 1.0), (0.75, 0.12, 0.1, 1.0)


class Filmed(NamedTuple):
    armature: Any
    source: Source
    bone_map: BoneMap
    floor_z: float
    ragdoll: RagdollSpec

    @classmethod
    def of(cls, armature: Any, frames: tuple[int, int], action: Any) -> Filmed:
        """The character to film, with the floor and the bones of its last bake."""
        result = armature.poise.result
        bones = tuple((row.role, row.bone) for row in result.bones if row.role in ROLES)
        name = action.name if action else None
        settings = Settings(action=name, controller="passive", floor_z=result.floor_z, bones=bones)
        source = read_rig(armature, replace(settings, time_scale=1.0), key_frames=frames)
        ragdoll, bone_map = fit_ragdoll(
            source.skeleton, source.clip, source.roles, skin=source.skin
        )
        return cls(armature, source, bone_map, result.floor_z, ragdoll)

    @property
    def size(self) -> float:
        return leg_length(self.source.clip, self.source.roles) / HUMAN_LEG_M

    def meshes(self) -> list[Any]:
        """The scene's meshes that follow the armature."""
        return [
            mesh
            for mesh in (bpy.context.scene.objects if self.source.skin else ())
            if mesh.type == "MESH"
            and not mesh.hide_render
            and (
                any(m.type == "ARMATURE" and m.object == self.armature for m in mesh.modifiers)
                or (mesh.parent == self.armature and mesh.parent_type == "BONE")
            )
        ]


class FilmSet:
    """Holds only the rigs and the fixed scenery until it is dressed, so rays meet nothing else."""

    def __init__(self, actors: Sequence[Filmed], backdrop: Backdrop, frames: Sequence[int]) -> None:
        self.actors, self.frames, self._backdrop = actors, frames, backdrop
        saved = cast_of(actors[0].armature)[0].poise
        self._solids = sort_solids(saved.scenery, [actor.armature for actor in actors])
        if report := report_of(saved.result.take_action):
            met = filter(None, map(bpy.context.scene.objects.get, report.inferred.scenery))
            fixed = dict.fromkeys((*self._solids.fixed, *met))
            self._solids = replace(self._solids, fixed=tuple(fixed))
        self.has_scenery = bool(self._solids.fixed)
        self._scene = backdrop.at(frames[0]).scene.original
        self.unit = max(actor.size / actor.source.metres_per_unit for actor in actors)
        """Blender units per metre of an adult, or more for a figure that is tall for its legs."""
        self._rigs = [self._add(actor.armature) for actor in actors]
        for rig in self._rigs:
            rig.data = rig.data.copy()
            rig.data.pose_position = "POSE"
        for solid in self._solids.fixed:
            studio.paint(self._add(solid), _SCENERY_COLOUR)
        self.joints = np.array([self._joints(backdrop.at(frame)) for frame in frames])
        """Of all the characters, shape (frames, joints, 3)."""
        self.floor_z = self._floor_z() if saved.endless_floor or not self.has_scenery else None

    def is_hidden(self, at: int, start: Array, end: Array) -> bool:
        """Whether scenery lies between two points, on the frame with this index."""
        graph, way = self._backdrop.at(self.frames[at]), end - start
        return bool(self._scene.ray_cast(graph, start, unit(way), distance=length(way))[0])

    def dress(self, extras: Sequence[Any]) -> None:
        """Adds the skins, the props and these other objects, and the studio's floor and light."""
        props = [part for parts in self._solids.props.values() for part in parts]
        meshes = []
        for actor, rig in zip(self.actors, self._rigs, strict=True):
            skin = [self._add(mesh) for mesh in actor.meshes()]
            if not skin:
                skin = [_stand_in(rig, actor)]
                self._scene.collection.objects.link(skin[0])
            meshes += skin
        self.unit = max(self.unit, self._height(meshes) / ADULT_HEIGHT_M)
        added = set(self._backdrop.originals.values())
        others = [thing for thing in dict.fromkeys((*props, *extras)) if thing not in added]
        for thing in others:
            studio.paint(self._add(thing), _PROP_COLOUR if thing in props else _SCENERY_COLOUR)
        for box in (box for actor in self.actors for box in missing_furniture(actor.armature)):
            others.append(piece := mesh_object(box))
            self._scene.collection.objects.link(piece)
            studio.paint(piece, _INFERRED_COLOUR)
        studio.dress(self._scene)
        if self.floor_z is not None:
            studio.add_floor(self._scene, self.joints[:, 0], self.floor_z, self.unit)
        if self.has_scenery or others or self.floor_z is None:
            studio.cast_shadows(self._scene)
        else:
            studio.add_shadows(self._scene, meshes, self.floor_z, self.unit)

    def shoot(
        self, aims: Array, distances: Array, toward_camera: Array, label: str, folder: Path
    ) -> list[Path]:
        """A picture of each frame. At a distance of 1 a standing figure fills it."""
        reel = [folder / f"{label.strip()}{at}.jpg" for at in range(len(self.frames))]
        for frame, aim, distance, picture in zip(self.frames, aims, distances, reel, strict=True):
            studio.aim(self._scene, aim, toward_camera, self.unit * distance)
            studio.photograph(self._scene, frame, f"{label}frame {frame}", picture)
        return reel

    def _add(self, original: Any) -> Any:
        self._backdrop.add(original)
        copy = next(c for c, o in reversed(self._backdrop.originals.items()) if o == original)
        copy.hide_render = False
        return copy

    def _joints(self, graph: Any) -> Array:
        joints = []
        for actor in self.actors:
            rig = self._backdrop.evaluated(actor.armature, graph)
            names = (actor.source.skeleton.names[bone] for bone in actor.bone_map.bones)
            joints += [rig.matrix_world @ rig.pose.bones[name].head for name in names]
        return np.array(joints)

    def _floor_z(self) -> float:
        """The floor's height: as simulated, under all scenery if the character starts on some."""
        floor_z, hips = self.actors[0].floor_z, self.joints[0, 0]
        if not self.has_scenery:
            return floor_z
        standing_on_it = self.is_hidden(0, hips, hips - 100 * self.unit * UP)
        if standing_on_it or self.joints[..., 2].min() < floor_z - 0.1 * self.unit:
            for frame in self.frames[:: max(len(self.frames) // 16, 1)]:
                for found in self._backdrop.at(frame).object_instances:
                    if found.object.type not in ("ARMATURE", "EMPTY"):
                        floor_z = min(floor_z, _heights(found.object, found.matrix_world).min())
        return floor_z - _UNDER_SCENERY_M * self.unit

    def _height(self, meshes: list[Any]) -> float:
        graph = self._backdrop.at(self.frames[0])
        evaluated = (mesh.evaluated_get(graph) for mesh in meshes)
        heights = np.concatenate([_heights(mesh, mesh.matrix_world) for mesh in evaluated])
        return float(np.ptp(heights)) if len(self.actors) == 1 else 0.0


@contextmanager
def filming(
    actors: Sequence[Filmed], playbacks: Mapping[Any, Playback], frames: Sequence[int]
) -> Iterator[FilmSet]:
    """An object that has no playback here plays what it plays now."""
    # A backdrop copies each object that is given a playback, and only a copy may be dressed.
    playing = {thing: playbacks.get(thing) or playing_now(thing) for thing in bpy.data.objects}
    with backdrop_of((), playing) as backdrop:
        yield FilmSet(actors, backdrop, frames)


def _heights(evaluated: Any, world_from_object: Any) -> Array:
    """The world heights of the corners of an object's bounding box."""
    up = np.array(world_from_object)[2]
    return np.array(evaluated.bound_box) @ up[:3] + up[3]


def _stand_in(rig: Any, actor: Filmed) -> Any:
    """A mannequin for a rig that has no mesh, with soles that reach the floor."""
    source, bone_map = actor.source, actor.bone_map
    mapped = zip(bone_map.bodies, bone_map.bones, bone_map.bone_from_body, strict=True)
    mounts = {role: Mount(source.skeleton.names[bone], axes) for role, bone, axes in mapped}
    for mount in mounts.values():
        rig.data.bones[mount.bone].use_deform = True
    if not is_humanoid(source.roles):
        world_from_rig = source.poses.world_from_object[0, :3, :3]
        units_per_m = 1 / (length(world_from_rig.T).mean() * source.metres_per_unit)
        return add_capsules(rig, mounts, actor.ragdoll, float(units_per_m))
    ankles_m = source.clip.positions_m[:, [source.roles["foot.L"], source.roles["foot.R"]], 2]
    height_m = np.percentile(ankles_m.min(axis=1), 25) - actor.floor_z * source.metres_per_unit
    return add_figure(rig, mounts, float(np.clip(height_m / actor.size, 0.04, 0.13)))
