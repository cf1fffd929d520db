"""What a batch keeps of a bake, read while its scene is still open."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from ...physics_core.files.ownership import hash_of
from ..commands.bake_file import Baked
from ..host.policy_cache import DEMO
from ..properties.policy_path import saved_policy
from ..report import Report
from ..takes.overlay_data import recording_of
from .tasks import Outcome
from .thumbnail import sketch


def digest(outcome: Outcome, clip: Path, baked: Baked) -> Outcome:
    first = baked.reports[0]
    recording = recording_of(bpy.data.actions[first.baked_action])
    linked = (*_linked(clip), *_saved_policies(clip, baked.reports))
    return replace(
        outcome,
        text=f"{first.summary()} {baked.notice}".rstrip(),
        files={path.name: path.stat().st_size for path in baked.files},
        linked={name: hash_of(clip.parent / name) for name in linked},
        figures=_figures(baked.reports, baked.notice),
        thumbnail=sketch(recording, first) if recording else [],
    )


def _figures(reports: Sequence[Report], notice: str) -> dict[str, Any]:
    """A job's figures for the summary. Over a cast, counts are summed and the rest the worst."""
    first = reports[0]
    errors_mm = [report.pose_error_mm for report in reports if not report.walk]
    fell_at = [report.fell_at for report in reports if report.fell_at is not None]
    notes = (text for r in reports for text in (*r.notices, *(d.text for d in r.diagnosis)))
    return {
        "falls": sum(len(report.falls) for report in reports),
        "fell_at": min(fell_at, default=None),
        "error_mm": round(max(errors_mm), 1) if errors_mm else None,
        "assist_mean": round(max(report.assist.mean for report in reports), 4),
        "assist_peak": round(max(report.assist.peak for report in reports), 4),
        "recovery_steps": sum(len(report.recovery_steps) for report in reports),
        "frames": first.frame_end - first.frame_start + 1,
        "aids": ", ".join(dict.fromkeys(aid.kind for report in reports for aid in report.aids)),
        "armature": ", ".join(report.armature for report in reports),
        "notices": " ".join(dict.fromkeys((*notes, notice))).rstrip(),
        "bones": ", ".join(f"{bone} ({role})" for role, bone in first.bones.items()),
    }


def _saved_policies(clip: Path, reports: Sequence[Report]) -> Iterator[str]:
    """The policy files that a .blend names. One from a flag is part of the job itself."""
    for armature in (bpy.context.scene.objects[r.armature] for r in reports if r.policy):
        text, path = armature.poise.policy, saved_policy(armature)
        if path and text != DEMO:
            yield os.path.relpath(path, clip.parent) if text[:2] == "//" else str(path)


def _linked(clip: Path) -> Iterator[str]:
    """The other files that hold part of the clip: a .blend's libraries, or a .gltf's buffers."""
    if clip.suffix.lower() == ".blend":
        for library in bpy.data.libraries:
            path = bpy.path.abspath(library.filepath)
            yield os.path.relpath(path, clip.parent) if library.filepath[:2] == "//" else path
    elif clip.suffix.lower() == ".gltf" and (text := clip.read_bytes())[:4] != b"glTF":
        uris = (buffer.get("uri", "data:") for buffer in json.loads(text).get("buffers", ()))
        yield from (unquote(uri) for uri in uris if not uri.startswith("data:"))
