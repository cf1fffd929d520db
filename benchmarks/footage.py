"""What an open scene shows on every frame, as Blender evaluates it. Nothing is read from a take.

Poise is asked only what a character is: its capsules, masses and limits, and each one's bone.
One Blender unit is taken to be a metre.
"""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from poise.blender_addon.job import Job
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.scene.cast import cast_of
from poise.physics_core.ragdoll import RagdollSpec

Array = np.ndarray


@dataclass(frozen=True)
class Character:
    ragdoll: RagdollSpec
    bodies: Array
    """world_from_body, shape (frames, bodies, 4, 4)."""
    bones: Array
    """world_from_bone of the whole rig, shape (frames, bones, 4, 4)."""

    def point(self, body: str, in_body_m: object = (0, 0, 0)) -> Array:
        """By default the body's joint. Shape (frames, 3)."""
        return placed(self.bodies[:, self.ragdoll.index(body)], np.array([in_body_m]))[:, 0]

    def axis(self, body: str, index: int) -> Array:
        """0 is right, 1 is forward and 2 is up, when it stands."""
        return self.bodies[:, self.ragdoll.index(body), :3, index]

    def middle(self, body: str) -> Array:
        return self.point(body, self.ragdoll.bodies[self.ragdoll.index(body)].centre_m)

    def centre_of_mass(self) -> Array:
        moments = sum(body.mass_kg * self.middle(body.name) for body in self.ragdoll.bodies)
        return moments / self.ragdoll.mass_kg


@dataclass(frozen=True)
class Thing:
    vertices_m: Array
    triangles: Array
    poses: Array
    """world_from_object, shape (frames, 4, 4)."""


@dataclass(frozen=True)
class Footage:
    """Index 0 is the scene's first frame."""

    rate_hz: float
    characters: tuple[Character, ...]
    scenery: dict[str, Thing]
    props: dict[str, Thing]

    def velocity(self, points_m: Array) -> Array:
        """From each frame to the next."""
        return np.diff(points_m, axis=0) * self.rate_hz


def placed(poses: Array, points: Array) -> Array:
    """Points (n, 3) or (frames, n, 3) under poses (frames, 4, 4), as (frames, n, 3)."""
    return points @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]


def watch() -> Footage:
    """Of the active armature's cast and scenery."""
    scene, rigs = bpy.context.scene, cast_of(bpy.context.view_layer.objects.active)
    job = prepare_saved(rigs[0])
    solids = list(rigs[0].poise.scenery.all_objects) if rigs[0].poise.scenery else []
    seen: dict[object, list] = {thing: [] for thing in (*rigs, *solids)}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        for rig in rigs:
            seen[rig].append(np.array([rig.matrix_world @ bone.matrix for bone in rig.pose.bones]))
        for solid in solids:
            seen[solid].append(np.array(solid.matrix_world))
    jobs = zip(rigs, (job, *job.others), strict=True)
    things = {solid: _thing(solid.data, np.array(seen[solid])) for solid in solids}
    return Footage(
        scene.render.fps / scene.render.fps_base,
        tuple(_character(rig, each, np.array(seen[rig])) for rig, each in jobs),
        {solid.name: thing for solid, thing in things.items() if not solid.poise_solid.loose},
        {solid.name: thing for solid, thing in things.items() if solid.poise_solid.loose},
    )


def _character(rig: bpy.types.Object, job: Job, bones: Array) -> Character:
    names = (job.source.skeleton.names[bone] for bone in job.bone_map.bones)
    bodies = bones[:, [rig.pose.bones.find(name) for name in names]]
    bodies[..., :3, :3] = bodies[..., :3, :3] @ job.bone_map.bone_from_body
    return Character(job.shot.ragdoll, bodies, bones)


def _thing(mesh: bpy.types.Mesh, poses: Array) -> Thing:
    triangles = [tuple(triangle.vertices) for triangle in mesh.loop_triangles]
    return Thing(np.array([vertex.co for vertex in mesh.vertices]), np.array(triangles), poses)
