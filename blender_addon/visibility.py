"""Which objects a render of the current view layer shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy


def rendered_objects() -> list[Any]:
    return list(dict.fromkeys(_rendered(bpy.context.view_layer.layer_collection)))


def _rendered(layer: Any) -> Iterator[Any]:
    """A collection that is hidden hides those inside it, but one that is excluded need not."""
    if not layer.collection.hide_render:
        yield from (o for o in layer.collection.objects if not (o.hide_render or layer.exclude))
        for child in layer.children:
            yield from _rendered(child)
