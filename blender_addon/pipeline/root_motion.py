"""Gives a take's travel and heading to the rig's root bone."""

from typing import Any

import numpy as np

from ...physics_core.capture.root_path import root_path as path_under
from ...physics_core.maths.rotations import UP, Array
from ...physics_core.shot import Take
from ..baking.posed_rig import PosedRig
from ..rigs.reader import at_rest
from .character import Job


def root_path(armature: Any, job: Job, take: Take) -> tuple[int, Array] | None:
    """The bone with its world matrices; None if that is not asked for, or the rig has no root."""
    source, pelvis = job.source, job.source.roles["pelvis"]
    line = PosedRig(source).line(pelvis)
    if job.root_motion != "root" or len(line) < 2 or source.poses.bones[line[-2]].connected:
        return None
    rest = at_rest(armature, source, range(1)).clip.rotations[0]
    bodies = take.clip
    turned = job.bone_map.to_bones(bodies).rotations[:, 0] @ rest[pelvis].T
    size = job.shot.ragdoll.size
    turns, places_m = path_under(bodies.positions_m[:, 0], turned, bodies.rate_hz, size)
    matrices = np.tile(np.eye(4), (len(turns), 1, 1))
    matrices[:, :3, :3] = turns @ rest[line[-1]]
    matrices[:, :3, 3] = (places_m + take.floor_m * UP) / source.metres_per_unit
    return line[-1], matrices
