"""Legs of three long bones, as an animal's are. A ragdoll's have two, which reach the same foot."""

from ..bone_map import BoneMap
from ..maths import rotations as rot
from ..maths.limbs import Hinged
from ..maths.rotations import Array
from ..skeleton import SIDES, Clip, Skeleton, is_humanoid

_BENDS = 0.02
"""A hock bends if the ankle wanders by this share of the shin's length."""
_LEAST_BEND_RAD = 0.03


def ankles_in_shins_m(bone_map: BoneMap, bodies: Clip) -> Array:
    """Shape (samples, 2, 3)."""
    _, shins, feet = _legs(bone_map)
    ankles_m = bodies.positions_m[:, feet] - bodies.positions_m[:, shins]
    return rot.rotate(rot.inverse(bodies.rotations[:, shins]), ankles_m)


def has_hocks(skeleton: Skeleton, bone_map: BoneMap, bodies: Clip) -> bool:
    if not is_humanoid(bone_map.bodies):
        return False
    _, shins, feet = ([bone_map.bones[body] for body in pair] for pair in _legs(bone_map))
    if [skeleton.parents[foot] for foot in feet] == shins:
        return False
    ankles_m = ankles_in_shins_m(bone_map, bodies)
    usual_m = ankles_m.mean(axis=0)
    return bool((rot.length(ankles_m - usual_m) > _BENDS * rot.length(usual_m)).any())


def with_ankles_at(bone_map: BoneMap, bodies: Clip, ankles_m: Array) -> Clip:
    """The same hips and feet, on legs whose ankles have these places in their shins."""
    (thighs, shins, feet), at_m = _legs(bone_map), bodies.positions_m.copy()
    rotations = bodies.rotations.copy()
    aimed = rot.between(ankles_m, ankles_in_shins_m(bone_map, bodies))
    rotations[:, shins] = rotations[:, shins] @ aimed
    upper_m, hinges = at_m[:, shins] - at_m[:, thighs], rotations[:, thighs][..., 0]
    legs = Hinged(upper_m, rot.rotate(rotations[:, shins], ankles_m), hinges)
    hip, knee = legs.turns(at_m[:, feet] - at_m[:, thighs], _LEAST_BEND_RAD)
    rotations[:, thighs] = hip @ rotations[:, thighs]
    rotations[:, shins] = hip @ knee @ rotations[:, shins]
    at_m[:, shins] = at_m[:, thighs] + rot.rotate(hip, upper_m)
    return Clip(bodies.rate_hz, rotations, at_m)


def _legs(bone_map: BoneMap) -> list[list[int]]:
    """Both thighs, both shins and both feet."""
    index = bone_map.bodies.index
    return [[index(f"{part}.{side}") for side in SIDES] for part in ("thigh", "shin", "foot")]
