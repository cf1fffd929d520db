"""Finds everything that belongs to a character or a prop: what it deforms, carries or leads."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy

from ..animation.evaluation_scene import is_animated
from ..scene.visibility import rendered_objects

GEOMETRY = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_CARRYING = ("CHILD_OF", "COPY_TRANSFORMS", "COPY_LOCATION", "ARMATURE")
"""The constraints that take their owner along with the target."""
_CAGES = {"SURFACE_DEFORM": "target", "MESH_DEFORM": "object"}
"""The modifiers that bind one mesh to another, and the field that names it."""


class Anchor(NamedTuple):
    """What an object follows."""

    leader: Any
    bone: str = ""
    """The leader's, if it follows one."""
    own_bone: str = ""
    """The follower's, if it is an armature that follows by its bones."""


def with_followers(owners: Sequence[Any]) -> dict[Any, Anchor | None]:
    """The objects to export, each after its leader. The owners have no anchor."""
    found: dict[Any, Anchor | None] = dict.fromkeys(owners)
    waiting = {o: list(_anchors(o)) for o in bpy.context.scene.objects if o not in found}
    while ready := {
        follower: anchor
        for follower, anchors in waiting.items()
        if follower not in found
        and (anchor := next((a for a in anchors if a.leader in found), None))
    }:
        found |= ready
    rendered = set(rendered_objects())
    kept: dict[Any, Anchor | None] = {}
    for each, anchor in found.items():
        shows = each in rendered and each.type in (*GEOMETRY, "EMPTY")
        if anchor is None or each.type == "ARMATURE" or shows:
            while anchor and anchor.leader not in kept:
                anchor = found[anchor.leader]
            kept[each] = anchor
    return kept


def skinning_rigs(mesh: Any) -> list[Any]:
    """The armatures that deform it, directly or through the mesh that it is bound to."""
    if mesh.type != "MESH":
        return []
    deformed = cage_of(mesh) or mesh
    rigs = [m.object for m in deformed.modifiers if m.type == "ARMATURE" and m.show_render]
    rigs += [deformed.parent] if deformed.parent_type == "ARMATURE" else []
    return [rig for rig in rigs if rig and _weighs_on(deformed, rig)]


def cage_of(mesh: Any) -> Any:
    """The mesh that deforms one with no skin weights of its own, or None."""
    live = [modifier for modifier in mesh.modifiers if modifier.show_render]
    if any(m.type == "ARMATURE" and m.object and _weighs_on(mesh, m.object) for m in live):
        return None
    return next((getattr(m, _CAGES[m.type]) for m in live if m.type in _CAGES and m.is_bound), None)


def _weighs_on(mesh: Any, rig: Any) -> bool:
    return any(group.name in rig.data.bones for group in mesh.vertex_groups)


def _anchors(follower: Any) -> Iterator[Anchor]:
    """The likeliest first."""
    yield from map(Anchor, skinning_rigs(follower))
    yield from _constrained_to(follower)
    if follower.type == "ARMATURE":
        yield from _bone_anchors(follower)
    if follower.parent:
        yield Anchor(follower.parent, follower.parent_bone * (follower.parent_type == "BONE"))


def _constrained_to(holder: Any) -> Iterator[Anchor]:
    """The anchors that the constraints of an object or a pose bone follow."""
    for constraint in holder.constraints:
        acts = constraint.enabled and (constraint.influence > 0 or is_animated(holder.id_data))
        if acts and constraint.type in _CARRYING:
            ends = getattr(constraint, "targets", [constraint])
            yield from (Anchor(end.target, end.subtarget) for end in ends if end.target)


def _bone_anchors(armature: Any) -> Iterator[Anchor]:
    """The leaders that take most of the bones along. One that only holds a hand does not."""
    first: dict[Any, Anchor] = {}
    led: dict[Any, set[str]] = {}
    for bone in armature.pose.bones:
        for anchor in _constrained_to(bone):
            if anchor.leader != armature:
                first.setdefault(anchor.leader, anchor._replace(own_bone=bone.name))
                below = (bone, *bone.children_recursive)
                led.setdefault(anchor.leader, set()).update(each.name for each in below)
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    return (first[leader] for leader in led if 2 * len(led[leader] & deforming) > len(deforming))
