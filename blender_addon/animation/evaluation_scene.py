"""Evaluates the objects around the characters in a scene of its own, leaving the user's as it is.

An object that is simulated is replaced by a copy that plays its source, and so is everything that
follows it. Otherwise each bake would start from the last one's take.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

from .playback import Playback, play
from .pose_sampling import new_stage_scene


class Backdrop:
    def __init__(self, scene: Any, sources: Mapping[Any, Playback]) -> None:
        self._scene, self._sources = scene, sources
        self._stand_ins: dict[Any, Any] = {}
        self.copies: list[Any] = []
        self.originals: dict[Any, Any] = {}
        """The user's object for each one that is in the scene."""

    def add(self, original: Any) -> None:
        stand_in = self._stand_in(original)
        if stand_in.hide_viewport:  # Blender would not evaluate it.
            stand_in = self._copy(original) if stand_in == original else stand_in
            stand_in.hide_viewport = False
        if stand_in not in self.originals:
            self.originals[stand_in] = original
            self._scene.collection.objects.link(stand_in)

    def keep_only(self, originals: Iterable[Any]) -> None:
        """Spares the cost of the others on every frame from now on."""
        for stand_in in self.originals.keys() - {self._stand_ins[kept] for kept in originals}:
            self._scene.collection.objects.unlink(stand_in)
            del self.originals[stand_in]

    def at(self, frame: int) -> Any:
        """The dependency graph, evaluated on a frame."""
        self._scene.frame_set(frame)
        return self._scene.view_layers[0].depsgraph

    def evaluated(self, original: Any, graph: Any) -> Any:
        return self._stand_ins[original].evaluated_get(graph)

    def may_change(self, original: Any) -> bool:
        """False only if the object's place and settings are sure to be the same on every frame."""
        return may_change(self._stand_ins[original])

    def _stand_in(self, original: Any) -> Any:
        if original not in self._stand_ins:
            self._stand_ins[original] = original  # Ends a cycle of references.
            followed = [getattr(*link) for link in _links(original)]
            if original in self._sources or any(self._stand_in(f) != f for f in followed):
                self._copy(original)
        return self._stand_ins[original]

    def _copy(self, original: Any) -> Any:
        copy = self._stand_ins[original] = original.copy()
        self._stand_ins[copy] = copy
        self.copies.append(copy)
        parent_inverse = copy.matrix_parent_inverse.copy()
        for holder, field in list(_links(copy)):
            followed = getattr(holder, field)
            if (stand_in := self._stand_in(followed)) == followed:
                continue
            setattr(holder, field, stand_in)
            if field == "parent":  # Setting it resets these.
                copy.parent_type, copy.parent_bone = original.parent_type, original.parent_bone
                copy.matrix_parent_inverse = parent_inverse
        if original in self._sources:
            play(copy, self._sources[original])
        return copy


@contextmanager
def backdrop_of(objects: Iterable[Any], sources: Mapping[Any, Playback]) -> Iterator[Backdrop]:
    """A backdrop with these objects. `sources` has the playback of each simulated object."""
    scene = new_stage_scene()
    backdrop = Backdrop(scene, sources)
    try:
        for original in objects:
            backdrop.add(original)
        yield backdrop
    finally:
        bpy.data.scenes.remove(scene)
        bpy.data.batch_remove(backdrop.copies)


def is_animated(block: Any) -> bool:
    animation = getattr(block, "animation_data", None)
    return bool(animation and (animation.action or animation.drivers or animation.nla_tracks))


def may_change(candidate: Any) -> bool:
    if is_animated(candidate) or candidate.constraints:
        return True
    parent = candidate.parent
    return parent is not None and (
        candidate.parent_type != "OBJECT" or parent.type == "CURVE" or may_change(parent)
    )


def ancestors(child: Any) -> Iterator[Any]:
    while (child := child.parent) is not None:
        yield child


def followed_by(follower: Any) -> set[Any]:
    """The object, and all that move or deform it, however indirectly."""
    found, pending = {follower}, [follower]
    while pending:
        new = {getattr(*link) for link in _links(pending.pop())} - found
        found |= new
        pending += new
    return found


def _links(follower: Any) -> Iterator[tuple[Any, str]]:
    """Each holder and field through which an object follows another."""
    drivers = follower.animation_data.drivers if follower.animation_data else ()
    links = [(follower, "parent")]
    links += [(each, field) for each in follower.modifiers for field in ("object", "target")]
    for constraint in follower.constraints:
        links += [(end, "target") for end in (constraint, *getattr(constraint, "targets", ()))]
    links += [(t, "id") for curve in drivers for v in curve.driver.variables for t in v.targets]
    return (link for link in links if isinstance(getattr(*link, None), bpy.types.Object))
