"""Timeline markers for the hits, steps, falls and get-ups of the takes that show.

The scene remembers the name and frame of each marker that Poise added, and only a marker that
still has both is ever removed. So one that the user renames or moves becomes the user's.
"""

import json
from typing import Any

from ...physics_core.directing import HIT_KINDS
from .hit_markers import has_hit_markers
from .library import report_of, showing

MARKERS_FORMAT = 1
_ADDED = "_poise_markers"


def update_markers(scene: Any) -> None:
    """Does nothing while the same takes show, so a marker that the user deletes stays away."""
    wanted = _wanted(scene)
    record = json.loads(scene.get(_ADDED, "{}"))
    if wanted == record.get("wanted", []) or scene.library is not None:
        return
    markers = scene.timeline_markers
    for name, frame in record.get("added", []):
        mine = [m for m in markers if (m.name, m.frame, m.camera) == (name, frame, None)]
        if mine:
            markers.remove(mine[-1])
    theirs = [[marker.name, marker.frame] for marker in markers]
    added = [marker for marker in wanted if marker not in theirs]
    for name, frame in added:
        markers.new(name, frame=frame).select = False
    scene[_ADDED] = json.dumps({"format": MARKERS_FORMAT, "wanted": wanted, "added": added})


def _wanted(scene: Any) -> list[list[Any]]:
    if hasattr(scene, "poise_view") and not scene.poise_view.markers:
        return []
    armatures = (owner for owner in scene.objects if owner.type == "ARMATURE")
    reports = {owner.name: report for owner in armatures if (report := report_of(showing(owner)))}
    kinds = () if has_hit_markers(scene) else HIT_KINDS
    return [
        [f"{name}: {event}" if len(reports) > 1 else event, frame]
        for name, report in sorted(reports.items())
        for event, frames in (
            *((blow.kind.title(), (blow.frame,)) for blow in report.blows if blow.kind in kinds),
            ("Step", report.recovery_steps),
            ("Fall", report.falls),
            ("Get up", report.get_ups),
        )
        for frame in sorted(set(frames))
    ]
