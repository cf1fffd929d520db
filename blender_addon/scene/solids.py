"""Decides which of the scene's objects are solid, and which of those are loose."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import bpy

from ...physics_core.scenery import Collider
from ..animation.evaluation_scene import ancestors, followed_by, is_animated
from .visibility import rendered_objects

_SOLID_TYPES = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD")
_CARRYING = ("CHILD_OF", "COPY_TRANSFORMS")
_PLAIN = SimpleNamespace(
    solid="automatic", loose=False, friction=Collider.friction, bounce=Collider.bounce
)


@dataclass(frozen=True)
class Solids:
    """Objects by the part that they play, each in order of name."""

    fixed: tuple[Any, ...]
    props: dict[Any, tuple[Any, ...]]
    """Each loose object, with those that make up its shape: itself and its children."""
    worn: tuple[Any, ...]
    """Left out, because a character carries them."""
    rendered: tuple[Any, ...] = ()
    """Solid only because they are seen, and so only where the sources do not pass through them."""

    @property
    def prop_parts(self) -> list[Any]:
        return [part for parts in self.props.values() for part in parts]

    def prop_of(self, candidate: Any) -> Any:
        """The prop that this object is, or hangs from; or None."""
        return next((o for o in (candidate, *ancestors(candidate)) if o in self.props), None)


def is_shaped(candidate: Any) -> bool:
    return bool(candidate.type in _SOLID_TYPES or candidate.instance_collection)


def surface_of(solid: Any) -> Any:
    """Its `poise_solid`, without adding one to it, and also where the add-on is not registered."""
    is_set = hasattr(bpy.types.Object, "poise_solid") and solid.is_property_set("poise_solid")
    return solid.poise_solid if is_set else _PLAIN


def sort_solids(collection: Any, cast: Collection[Any]) -> Solids:
    """A scenery collection's objects, sorted into fixed, loose and worn."""
    members = _by_name(collection.all_objects if collection else ())
    members = [o for o in members if o not in cast and not _skins(o) & set(cast)]
    props = {member: [member] for member in members if surface_of(member).loose}
    fixed, worn = [], []
    for member in members:
        if member in props or not _may_be_solid(member):
            continue
        carrier = next((c for c in _carriers(member) if c in props or c in cast), None)
        if carrier is None:
            fixed.append(member)
        elif carrier in props:
            props[carrier].append(member)
        else:
            worn.append(member)
    return Solids(tuple(fixed), {prop: tuple(parts) for prop, parts in props.items()}, tuple(worn))


def with_unlisted(
    listed: Solids, collection: Any, cast: Collection[Any], guides: Collection[Any]
) -> Solids:
    """The solids plus the scene's colliders, and all that is rendered if no scenery is chosen.

    Add Selected and a thrown ball share one collection, so props alone are no choice of scenery.
    """
    chosen = collection is not None and bool(listed.fixed or not listed.props)
    rendered = set() if chosen else set(rendered_objects())
    colliders = {o for o in bpy.context.scene.objects if _is_collider(o)}
    shapes = {
        bone.custom_shape
        for rig in bpy.context.scene.objects
        for bone in (rig.pose.bones if rig.pose else ())
    }
    others = {*listed.fixed, *listed.worn, *listed.prop_parts, *guides, *shapes}
    simulated = {*cast, *listed.props}
    free = [
        found
        for found in _by_name((rendered | colliders) - others)
        if _may_be_solid(found)
        and simulated.isdisjoint(followed_by(found))
        and not any(map(is_animated, _skins(found)))  # A bystander is no statue.
    ]
    return replace(
        listed,
        fixed=tuple(_by_name([*listed.fixed, *(o for o in free if o in colliders)])),
        rendered=tuple(o for o in free if o not in colliders and not _is_fog(o)),
    )


def listed(objects: Collection[Any]) -> str:
    """The first few names, quoted."""
    names = sorted(f'"{found.name}"' for found in objects)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _by_name(objects: Collection[Any]) -> list[Any]:
    return sorted(objects, key=lambda found: found.name_full)


def _may_be_solid(candidate: Any) -> bool:
    return is_shaped(candidate) and surface_of(candidate).solid != "never"


def _is_collider(candidate: Any) -> bool:
    """Whether the user has said that it is solid, to Poise or to Blender's own physics."""
    return (
        surface_of(candidate).solid == "always"
        or bool(candidate.rigid_body and candidate.rigid_body.type == "PASSIVE")
        or any(modifier.type == "COLLISION" for modifier in candidate.modifiers)
    )


def _is_fog(candidate: Any) -> bool:
    """Whether its materials have a volume and no surface."""
    trees = (slot.material and slot.material.node_tree for slot in candidate.material_slots)
    outputs = [tree and tree.get_output_node("ALL") for tree in trees]
    return bool(outputs) and all(
        each and each.inputs["Volume"].is_linked and not each.inputs["Surface"].is_linked
        for each in outputs
    )


def _skins(candidate: Any) -> set[Any]:
    """The armatures that deform it."""
    return {m.object for m in candidate.modifiers if m.type == "ARMATURE" and m.object}


def _carriers(carried: Any) -> Iterator[Any]:
    """What an object hangs from, nearest first."""
    for link in (carried, *ancestors(carried)):
        yield from (c.target for c in link.constraints if c.type in _CARRYING and c.enabled)
        yield link.parent
