"""Shows a live frame on the user's own objects, and leaves their data as it was.

Channels are set, Blender evaluates them, and they are put back in a way that it does not notice.
The viewport draws what was evaluated, while a save or an undo step only ever sees the user's data.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...physics_core.live.messages import Frame
from ...physics_core.maths.rotations import Array
from ..animation.object_sampling import rigid_part
from ..animation.playback import AT_REST
from ..baking.posed_rig import OBJECT
from ..baking.posing import leaders_in, solve_pose
from ..pipeline.character import Job
from .movers import by_uid

_WIDTHS = {name: len(values) for name, values in AT_REST.items()}


class Showing:
    def __init__(self, job: Job) -> None:
        self._job, self._cast = job, (job, *job.others)
        self._followers = [leaders_in(each.source, each.bone_map.bones) for each in self._cast]
        self._shown: set[int] = set()
        names = [collider.name for collider in job.shot.scenery.colliders]
        self._keyed = {
            owner.session_uid: collider.motion
            for collider in job.shot.scenery.colliders
            if collider.motion.moves and names.count(collider.name) == 1
            if (owner := bpy.data.objects.get(collider.name)) and owner.instance_type == "NONE"
        }
        """The colliders that have keys of their own."""

    def show(self, frame: Frame) -> None:
        objects = by_uid()
        with ExitStack() as kept:
            kept.enter_context(_kept(bpy.context.scene.objects))
            for who, job in enumerate(self._cast):
                if not job.source.controls:  # Its controls take several passes to solve.
                    armature = objects[job.armature_uid]
                    own = kept.enter_context(_kept(armature.pose.bones))
                    self._pose(armature, own, who, frame)
            for uid, pose in zip(self._job.prop_uids, frame.props, strict=True):
                self._place(objects[uid], pose.clip.rotations[0, 0], pose.clip.positions_m[0, 0])
            for uid, motion in self._keyed.items():
                at = min(frame.sample, len(motion.positions_m) - 1)
                self._place(objects[uid], motion.rotations[at], motion.positions_m[at])
            bpy.context.view_layer.update()

    def end(self) -> None:
        """Has Blender evaluate the user's own data again."""
        for uid, shown in by_uid().items():
            if uid in self._shown:
                shown.update_tag(refresh={"OBJECT", "DATA"} if shown.pose else {"OBJECT"})
        bpy.context.view_layer.update()

    def _pose(self, armature: Any, own: dict[str, Array], who: int, frame: Frame) -> None:
        job, sample = self._cast[who], frame.source_samples[who]
        sample = min(sample, len(job.source.poses.frames) - 1)
        source = replace(job.source, poses=job.source.poses.at(slice(sample, sample + 1)))
        bodies = frame.characters[who].clip
        posing = solve_pose(source, job.bone_map, bodies, followers=self._followers[who])
        channels = {name: values[0].copy() for name, values in source.poses.channels.items()}
        for (owner, name), values in posing.values.items():
            channels[name][owner] = values[0]
        order = [armature.pose.bones.find(info.name) for info in source.poses.bones]
        for name, values in channels.items():
            rows = own[name].copy()
            rows[order] = values[:OBJECT]
            armature.pose.bones.foreach_set(name, rows.ravel())
            if not np.array_equal(getattr(armature, name), values[OBJECT]):
                setattr(armature, name, values[OBJECT])
        armature.update_tag(refresh={"OBJECT", "DATA"})
        self._shown.add(armature.session_uid)

    def _place(self, owner: Any, turn: Array, position_m: Array) -> None:
        matrix = np.array(owner.matrix_world)
        matrix[:3, :3] = turn @ rigid_part(matrix[None])[0].T @ matrix[:3, :3]
        matrix[:3, 3] = position_m / self._job.source.metres_per_unit
        owner.matrix_world = Matrix(matrix)
        self._shown.add(owner.session_uid)


@contextmanager
def _kept(owners: Any) -> Iterator[dict[str, Array]]:
    """Their transform channels, which are put back afterwards without an update."""
    own = {name: np.empty((len(owners), width), np.float32) for name, width in _WIDTHS.items()}
    for name, values in own.items():
        owners.foreach_get(name, values.ravel())
    try:
        yield own
    finally:
        for name, values in own.items():
            owners.foreach_set(name, values.ravel())
