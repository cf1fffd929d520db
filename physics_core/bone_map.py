"""The link between a rig's many bones and a ragdoll's few bodies."""

from dataclasses import dataclass

from .maths.rotations import Array, inverse
from .skeleton import Clip


@dataclass(frozen=True)
class BoneMap:
    """One bone per body. A body's origin is its bone's head; only their axes differ."""

    bodies: tuple[str, ...]
    """Body names: the roles, and "spine" where the rig has a bone for it."""
    bones: tuple[int, ...]
    bone_from_body: Array
    """Shape (bodies, 3, 3)."""

    def to_bodies(self, bones: Clip) -> Clip:
        """The bodies' motion, from a clip of the whole skeleton."""
        mapped = list(self.bones)
        rotations = bones.rotations[:, mapped] @ self.bone_from_body
        return Clip(bones.rate_hz, rotations, bones.positions_m[:, mapped])

    def to_bones(self, bodies: Clip) -> Clip:
        """The mapped bones' motion, in the order of `bones`."""
        rotations = bodies.rotations @ inverse(self.bone_from_body)
        return Clip(bodies.rate_hz, rotations, bodies.positions_m)
