"""Turns a scenery collection into colliders and props."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..physics_core.rotations import Array
from ..physics_core.scenery import Collider, Motion, Prop
from .backdrop import Backdrop, ancestors, is_animated
from .meshes import Mesh, Piece, read_meshes
from .tracks import MATRIX, Channel, Clock, Tracks, rigid_part

_SOLID_TYPES = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD")
_CARRYING = ("CHILD_OF", "COPY_TRANSFORMS")
_PROBES = (0.29, 0.62, 1.0)
"""Where in the shot a mesh is looked at again, unevenly so that a cycle cannot hide."""
_RIGID_M = 0.002
_LIGHTEST_KG = 0.01


@dataclass(frozen=True)
class Solids:
    """A collection's objects by the part that they play, each in order of name."""

    fixed: tuple[Any, ...]
    props: dict[Any, tuple[Any, ...]]
    """Each loose object, with those that make up its shape: itself and its children."""
    worn: tuple[Any, ...]
    """Left out, because a character carries them."""

    @property
    def objects(self) -> tuple[Any, ...]:
        return (*self.fixed, *(part for parts in self.props.values() for part in parts))

    def prop_of(self, candidate: Any) -> Any:
        """The prop that this object is, or hangs from; or None."""
        return next((o for o in (candidate, *ancestors(candidate)) if o in self.props), None)


def sort_solids(collection: Any, cast: Collection[Any]) -> Solids:
    members = sorted(collection.all_objects if collection else (), key=lambda o: o.name_full)
    members = [o for o in members if o not in cast and not _is_skin(o, cast)]
    props = {member: [member] for member in members if member.poise_solid.loose}
    fixed, worn = [], []
    for member in members:
        if member in props or not (member.type in _SOLID_TYPES or member.instance_collection):
            continue
        carrier = next((c for c in _carriers(member) if c in props or c in cast), None)
        if carrier is None:
            fixed.append(member)
        elif carrier in props:
            props[carrier].append(member)
        else:
            worn.append(member)
    return Solids(tuple(fixed), {prop: tuple(parts) for prop, parts in props.items()}, tuple(worn))


def solid_channels(solids: Solids, meshes: Mapping[Piece, Mesh]) -> list[Channel]:
    return [
        *((prop, MATRIX) for prop in solids.props),
        *((owner, instance or MATRIX) for owner, instance in meshes),
    ]


def probe_meshes(
    backdrop: Backdrop, solids: Solids, frames: tuple[int, int]
) -> dict[int, dict[Piece, Mesh]]:
    """On a few later frames, by sample, the meshes of the objects that might deform."""
    suspects = set(filter(_may_deform, solids.objects))
    samples = {round(share * (frames[1] - frames[0])) for share in _PROBES}
    return {at: read_meshes(backdrop, suspects, frames[0] + at) for at in sorted(samples)}


def colliders(solids: Solids, meshes: Mapping[Piece, Mesh], tracks: Tracks) -> Iterator[Collider]:
    order = {owner: at for at, owner in enumerate(solids.fixed)}
    pieces = [piece for piece in meshes if piece[0] in order and len(meshes[piece].triangles)]
    for owner, instance in sorted(pieces, key=lambda piece: (order[piece[0]], piece[1] or ())):
        mesh, motion = meshes[owner, instance], tracks.motion(owner, instance)
        vertices_m = _in_object(mesh.vertices * tracks.metres_per_unit, motion)
        saved = owner.poise_solid
        yield Collider(owner.name, vertices_m, mesh.triangles, motion, saved.friction, saved.bounce)


def props(
    solids: Solids, meshes: Mapping[Piece, Mesh], tracks: Tracks, clock: Clock
) -> Iterator[Prop]:
    for prop, parts in solids.props.items():
        shapes = [m.vertices for part in parts for (o, _), m in meshes.items() if o == part]
        vertices = np.concatenate([np.empty((0, 3)), *shapes])
        motion, saved = tracks.motion(prop), prop.poise_solid
        yield Prop(
            prop.name,
            _in_object(vertices * tracks.metres_per_unit, motion),
            motion,
            max(saved.mass_kg, _LIGHTEST_KG),  # Blender's 0.01 is a little less.
            saved.friction,
            saved.bounce,
            release_s=max(clock.at(saved.release_frame), 0.0),
        )


def solid_notices(
    solids: Solids,
    meshes: Mapping[Piece, Mesh],
    probes: Mapping[int, Mapping[Piece, Mesh]],
    tracks: Tracks,
) -> Iterator[str]:
    changing = {piece[0] for piece in meshes if _changes_shape(piece, meshes, probes, tracks)}
    faced = {owner for (owner, _), mesh in meshes.items() if len(mesh.triangles)}
    falling = [
        o
        for o in solids.fixed
        if o.rigid_body and o.rigid_body.type == "ACTIVE" and not o.rigid_body.kinematic
    ]
    for objects, sentence in (
        (solids.worn, "Scenery that a character carries is left out"),
        (set(solids.fixed) - faced, "Scenery with no faces on the first frame is left out"),
        (changing, "Scenery that changes shape or size is taken as on the first frame"),
        (falling, "Blender's rigid bodies stay still unless they are Loose or baked to keys"),
    ):
        if objects:
            yield f"{sentence}: {listed(objects)}."


def listed(objects: Collection[Any]) -> str:
    """The first few names, quoted."""
    names = sorted(f'"{found.name}"' for found in objects)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _changes_shape(
    piece: Piece,
    meshes: Mapping[Piece, Mesh],
    probes: Mapping[int, Mapping[Piece, Mesh]],
    tracks: Tracks,
) -> bool:
    matrices = tracks.values[piece[0], piece[1] or MATRIX]
    stretch = rigid_part(matrices).swapaxes(1, 2) @ matrices[:, :3, :3]
    if np.ptp(stretch, axis=0).max() > 0.01 * np.abs(stretch).max():
        return True
    motion, scale = tracks.motion(*piece), tracks.metres_per_unit
    for sample, later in probes.items():
        if piece in later:
            first_m = _in_object(meshes[piece].vertices * scale, motion)
            then_m = _in_object(later[piece].vertices * scale, motion, sample * motion.moves)
            if then_m.shape != first_m.shape or np.any(np.abs(then_m - first_m) > _RIGID_M):
                return True
    return False


def _in_object(in_world_m: Array, motion: Motion, sample: int = 0) -> Array:
    return (in_world_m - motion.positions_m[sample]) @ motion.rotations[sample]


def _may_deform(solid: Any) -> bool:
    data = solid.data
    shaped = solid.modifiers or solid.instance_collection or getattr(data, "shape_keys", None)
    return bool(shaped) or is_animated(data)


def _is_skin(candidate: Any, cast: Collection[Any]) -> bool:
    return any(m.type == "ARMATURE" and m.object in cast for m in candidate.modifiers)


def _carriers(carried: Any) -> Iterator[Any]:
    """What an object hangs from, nearest first."""
    for link in (carried, *ancestors(carried)):
        yield from (c.target for c in link.constraints if c.type in _CARRYING and c.enabled)
        yield link.parent
