"""A skeleton that is posed by the world rotations of some bones, and the path of its hips."""

import numpy as np

from ..maths.limbs import Hinged
from ..maths.rotations import Array
from ..skeleton import Clip, Roles, Skeleton

_LEAST_BEND_RAD = 0.1


class Marionette:
    def __init__(self, skeleton: Skeleton, roles: Roles, neutral: Clip, timing: Clip) -> None:
        self._roles, self._neutral, self._rate_hz = roles, neutral, timing.rate_hz
        self.turns: dict[int, Array] = {}
        """world_from_bone. Any other bone keeps its neutral pose on its parent."""
        self.hips_m = np.zeros((len(timing.times_s), 3))
        pelvis = roles["pelvis"]
        roots = {-1, *skeleton.ancestors(pelvis)}
        # A spine may hang from the root, beside the hips.
        parents = [pelvis if each in roots else each for each in skeleton.parents]
        for bone in (pelvis, *roots - {-1}):
            parents[bone] = -1
        self._tree = Skeleton(skeleton.names, tuple(parents), skeleton.tail_in_bone_m)

    def posed(self) -> Clip:
        """The bones above the pelvis stay as they are."""
        turns, at_m = self._neutral.rotations[0], self._neutral.positions_m[0]
        rotations = np.tile(turns, (len(self.hips_m), 1, 1, 1))
        positions_m = np.tile(at_m, (len(self.hips_m), 1, 1))
        pelvis = self._roles["pelvis"]
        rotations[:, pelvis], body = self.turns[pelvis], self._tree.descendants(pelvis)
        for bone in body:
            parent = self._tree.parents[bone]
            moved = rotations[:, parent] @ turns[parent].T
            positions_m[:, bone] = positions_m[:, parent] + moved @ (at_m[bone] - at_m[parent])
            rotations[:, bone] = self.turns.get(bone, moved @ turns[bone])
        thighs = [self._roles["thigh.L"], self._roles["thigh.R"]]
        gap_m = self.hips_m - positions_m[:, thighs].mean(axis=1)
        positions_m[:, [pelvis, *body]] += gap_m[:, None]
        return Clip(self._rate_hz, rotations, positions_m)

    def limb(self, pose: Clip, bones: list[int], hinge: Array) -> Hinged:
        upper_m, lower_m = np.diff(pose.positions_m[:, bones], axis=1).swapaxes(0, 1)
        return Hinged(upper_m, lower_m, hinge)

    def reach(self, pose: Clip, bones: list[int], hinge: Array, goal_m: Array) -> None:
        """Bends a limb of three bones, as it is in this pose, until the last is on the goal."""
        limb = self.limb(pose, bones, hinge)
        whole, lower = limb.turns(goal_m - pose.positions_m[:, bones[0]], _LEAST_BEND_RAD)
        self.turns[bones[0]] = whole @ pose.rotations[:, bones[0]]
        self.turns[bones[1]] = whole @ lower @ pose.rotations[:, bones[1]]
