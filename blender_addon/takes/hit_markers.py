"""A timeline marker for each hit and push. Dragging the marker moves the hit, and the other way.

The scene remembers the frame that each last had, to tell which of the two has been moved.
"""

import json
from typing import Any

from ..scene.cast import in_scene

HIT_MARKERS_FORMAT = 1
_PLACED = "_poise_hit_markers"


def has_hit_markers(scene: Any) -> bool:
    return bool(_placed(scene))


def follow_hits(scene: Any) -> None:
    """A marker that the user deletes stays away until its hit is moved."""
    before, placed, markers = _placed(scene), {}, scene.timeline_markers
    rows = _rows(scene) if scene.poise_view.markers else {}
    if not (before or rows) or scene.library is not None:
        return
    for name in before.keys() - rows.keys():
        if (marker := markers.get(name)) and marker.camera is None:
            markers.remove(marker)
    for name, row in rows.items():
        if (marker := markers.get(name)) and name not in before:
            continue  # It is the user's.
        if marker and row.frame == before[name] != marker.frame:
            row.frame = marker.frame
        elif marker and marker.frame != row.frame:
            marker.frame = row.frame
        elif not marker and row.frame != before.get(name):
            markers.new(name, frame=row.frame).select = False
        placed[name] = row.frame
    if placed != before:
        scene[_PLACED] = json.dumps({"format": HIT_MARKERS_FORMAT, "placed": placed})


def _placed(scene: Any) -> dict[str, int]:
    placed: dict[str, int] = json.loads(scene.get(_PLACED, "{}")).get("placed", {})
    return placed


def _rows(scene: Any) -> dict[str, Any]:
    """By the names of their arrows."""
    rigs = (each for each in scene.objects if each.type == "ARMATURE" and each.library is None)
    saved = (rig.poise for rig in rigs if rig.is_property_set("poise"))
    rows = (row for each in saved for row in (*each.pushes, *each.hits))
    return {row.arrow.name: row for row in rows if row.enabled and in_scene(row.arrow)}
