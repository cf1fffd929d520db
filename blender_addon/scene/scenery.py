"""Reads solid objects as the core's props and colliders, as far as the shot can reach them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from ...physics_core.scenery import Collider, Prop, require_triangles
from ...physics_core.shot import Shot
from ...physics_core.staging.passages import Sweep, solid_triangles
from ...physics_core.staging.reach import Reach, reach_of
from ..animation.evaluation_scene import backdrop_of, may_change
from ..animation.object_sampling import MATRIX, follow
from ..animation.playback import Playback
from ..animation.timeline import Clock
from .culling import HEAVY_TRIANGLES, Cull
from .meshes import Piece, shown
from .shapes import Shapes, read_shapes
from .solids import Solids, listed, surface_of

_LIGHTEST_KG = 0.01
_DEEPEST_DROP_M = 10.0


class _Notice(Enum):
    """A way in which the take treats an object otherwise than the scene suggests."""

    WORN = "Scenery that a character carries is left out: {}."
    CHANGING = "Scenery that changes shape or size is taken as on the first frame: {}."
    MISSING = "The library of {} is missing, so there is nothing there to touch."
    FACELESS = "Scenery with no faces on the first frame is left out: {}."
    PASSED = "The source passes through {}, so the take does too; to stop it, set Solid to Always."
    DYNAMIC = "Blender's rigid bodies stay still unless they are Loose or baked to keys: {}."


@dataclass(frozen=True)
class SceneryReader:
    solids: Solids
    sources: Mapping[Any, Playback]
    """The playback of each simulated object."""
    clock: Clock
    metres_per_unit: float

    def dressed(self, shot: Shot) -> tuple[Shot, list[str]]:
        """The shot with its props and colliders, and notices of what was left out."""
        with backdrop_of(self.solids.prop_parts, self.sources) as backdrop:
            loose = read_shapes(backdrop, self.clock, self.metres_per_unit)
        shot = replace(shot, scenery=replace(shot.scenery, props=tuple(self._props(loose))))
        colliders, noted = self._colliders(shot)
        noted[_Notice.WORN] = set(self.solids.worn)
        noted[_Notice.CHANGING] = {*loose.changing, *noted.get(_Notice.CHANGING, ())}
        noted[_Notice.MISSING] = set(filter(_is_missing, bpy.context.scene.objects))
        notices = [why.value.format(listed(noted[why])) for why in _Notice if noted.get(why)]
        return replace(shot, scenery=replace(shot.scenery, colliders=tuple(colliders))), notices

    def _props(self, shapes: Shapes) -> Iterator[Prop]:
        for prop, parts in self.solids.props.items():
            own = [m.vertices for part in parts for (o, _), m in shapes.meshes.items() if o == part]
            motion, saved = shapes.tracks.motion(prop), prop.poise_solid
            yield Prop(
                prop.name,
                shapes.in_object_m(np.concatenate([np.empty((0, 3)), *own]), motion),
                motion,
                max(saved.mass_kg, _LIGHTEST_KG),  # Blender's 0.01 is a little less.
                saved.friction,
                saved.bounce,
                release_s=max(self.clock.at(saved.release_frame), 0.0),
            )

    def _colliders(self, shot: Shot) -> tuple[list[Collider], dict[_Notice, set[Any]]]:
        """The fixed and keyed scenery within reach, and the objects that deserve a notice."""
        if not (candidates := [*self.solids.fixed, *self.solids.rendered]):
            return [], {}
        moves = self._moves([each for each in candidates if may_change(each)])
        if (reach := self._reach(shot, candidates, moves)) is None:
            return [], {}
        near = self._near(candidates, reach, moves)
        shapes = self._shapes(near, reach, moves)

        colliders, passed, sweeps = {}, set(), list(map(Sweep.of, shot.characters))
        for piece in sorted(shapes.meshes, key=lambda piece: (piece[0].name_full, piece[1] or ())):
            kept = self._within(reach, shapes, piece)
            if kept.any() and piece[0] in self.solids.rendered:
                kinds = shapes.meshes[piece].kinds[kept]
                kept[kept] = solid = solid_triangles(_collider(shapes, piece, kept), kinds, sweeps)
                passed |= set() if solid.all() else {piece[0]}
            if kept.any():
                colliders[piece] = _collider(shapes, piece, kept)

        used = {owner for owner, _ in colliders}
        faced = {owner for (owner, _), mesh in shapes.meshes.items() if len(mesh.triangles)}
        return list(colliders.values()), {
            _Notice.CHANGING: used.intersection(shapes.changing),
            _Notice.FACELESS: set(near).intersection(self.solids.fixed) - faced,
            _Notice.PASSED: passed,
            _Notice.DYNAMIC: {each for each in used if _is_dynamic(each.rigid_body)},
        }

    def _reach(
        self, shot: Shot, objects: Sequence[Any], moves: Mapping[Any, Array]
    ) -> Reach | None:
        """Where the shot can get to, or None if no object is there.

        On ice, or down a slope, it goes further, so the reach on firm, level ground comes first,
        to find the surfaces that decide the real one.
        """
        if not (near := self._near(objects, reach_of(shot), moves)):
            return None
        friction = min(surface_of(each).friction for each in near)
        return reach_of(shot, friction, self._drop_m(shot, near))

    def _moves(self, movers: Sequence[Any]) -> dict[Any, Array]:
        with backdrop_of(movers, self.sources) as backdrop:
            followed = follow(backdrop, [(o, MATRIX) for o in movers], self.clock.key_frames)
        return {owner: matrices for (owner, _), matrices in followed.items()}

    def _near(self, objects: Sequence[Any], reach: Reach, moves: Mapping[Any, Array]) -> list[Any]:
        """The objects, less those that Blender's last evaluation shows to be out of reach."""
        cull, seen, near = Cull(reach, self.metres_per_unit, moves), set(), set()
        for owner, found in shown(bpy.context.evaluated_depsgraph_get(), {o: o for o in objects}):
            seen.add(owner)
            if owner not in near and cull.triangles(owner, found):
                near.add(owner)
        return [each for each in objects if each in near or each not in seen]

    def _drop_m(self, shot: Shot, near: Collection[Any]) -> float:
        corners = (np.c_[o.bound_box, np.ones(8)] @ np.array(o.matrix_world)[2] for o in near)
        lowest_m = min(heights.min() for heights in corners) * self.metres_per_unit
        return float(np.clip(shot.clip.positions_m[..., 2].min() - lowest_m, 0, _DEEPEST_DROP_M))

    def _shapes(self, near: Sequence[Any], reach: Reach, moves: Mapping[Any, Array]) -> Shapes:
        cull = Cull(reach, self.metres_per_unit, moves)
        with backdrop_of(near, self.sources) as backdrop:
            meshes = shown(backdrop.at(self.clock.key_frames[0]), backdrop.originals)
            require_triangles(sum(cull.triangles(*mesh) for mesh in meshes))
            return read_shapes(backdrop, self.clock, self.metres_per_unit, cull.triangles)

    def _within(self, reach: Reach, shapes: Shapes, piece: Piece) -> Array:
        """Which triangles to keep: those of a heavy, still mesh are cut down to the reach."""
        vertices, triangles, _ = shapes.meshes[piece]
        if len(triangles) < HEAVY_TRIANGLES or shapes.tracks.motion(*piece).moves:
            return np.ones(len(triangles), bool)
        a, b, c = (vertices * self.metres_per_unit).astype(np.float32)[triangles.T]
        return reach.meets(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))


def _collider(shapes: Shapes, piece: Piece, kept: Array) -> Collider:
    (vertices, triangles, _), motion = shapes.meshes[piece], shapes.tracks.motion(*piece)
    if not kept.all():
        used, corners = np.unique(triangles[kept].ravel(), return_inverse=True)
        vertices, triangles = vertices[used], corners.reshape(-1, 3)
    owner, saved = piece[0], surface_of(piece[0])
    vertices_m = shapes.in_object_m(vertices, motion)
    return Collider(owner.name, vertices_m, triangles, motion, saved.friction, saved.bounce)


def _is_missing(found: Any) -> bool:
    return any(each and each.is_missing for each in (found, found.data, found.instance_collection))


def _is_dynamic(body: Any) -> bool:
    return body is not None and body.type == "ACTIVE" and not body.kinematic
