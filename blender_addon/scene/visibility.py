"""Which objects a render of the current view layer shows."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..animation.fcurves import active_action, curves_for


def rendered_objects() -> list[Any]:
    return list(dict.fromkeys(_rendered(bpy.context.view_layer.layer_collection)))


def _rendered(layer: Any) -> Iterator[Any]:
    """A collection that is hidden hides those inside it, but one that is excluded need not."""
    if not layer.collection.hide_render:
        yield from (o for o in layer.collection.objects if not (layer.exclude or _is_hidden(o)))
        for child in layer.children:
            yield from _rendered(child)


def _is_hidden(found: Any) -> bool:
    """Whether it is hidden; if keyed, on the first frame, so the playhead does not matter."""
    for curve in curves_for(found, active_action(found)):
        if curve.data_path == "hide_render" and not curve.mute:
            return bool(curve.evaluate(bpy.context.scene.frame_start))
    return bool(found.hide_render)
