"""Records the clips of an export end to end, so that they share one skeleton."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...physics_core.capture.root_path import root_path
from ...physics_core.maths.rotations import UP, Array
from ...physics_core.ragdoll import HUMAN_LEG_M
from .. import properties
from ..animation.playback import playing_now, source_of
from ..animation.pose_sampling import rotation_part
from ..animation.timeline import Timeline
from ..engines import Engine
from ..report import Report
from ..takes import library
from .recordings import Samples, record
from .skeletons import JointTree, free_name


class Reel(NamedTuple):
    """One clip that is to be exported."""

    name: str
    key_range: tuple[int, int]
    take: Any = None
    """The first owner's, if it has to be shown; or else whatever plays."""

    @classmethod
    def playing(cls, owners: Sequence[Any], frames: tuple[int, int]) -> Reel:
        """Between two frames of the timeline."""
        named = (library.showing(o) or playing_now(o).action or o for o in owners)
        return cls(next((each.name for each in named), ""), Timeline.of_scene().key_range(frames))


class Cut(NamedTuple):
    """Where a clip lies in the recording."""

    name: str
    samples: range


def key_range_of(take: Any) -> tuple[int, int]:
    first, last = map(round, take.frame_range)
    return first, last


def reels_of(takes: Sequence[Any]) -> list[Reel]:
    """Named after their sources, less the number that Blender gives a namesake."""
    names = ((source_of(take).action or take).name for take in takes)
    return [
        Reel(re.sub(r"\.\d{3}$", "", name), key_range_of(take), take)
        for name, take in zip(names, takes, strict=True)
    ]


@dataclass(frozen=True)
class Film:
    played: dict[Any, Samples]
    rate_hz: float
    cuts: list[Cut]
    reports: list[dict[Any, Report]]
    """For each cut, those of the armatures that have a take."""

    @classmethod
    def of(
        cls, reels: Sequence[Reel], owners: Sequence[Any], objects: Collection[Any], engine: Engine
    ) -> Film:
        parts, reports, cuts = [], [], list[Cut]()
        with ExitStack() as undo:
            if any(reel.take for reel in reels):
                undo.callback(library.choose, owners[0], library.showing(owners[0]))
            for reel in reels:
                if reel.take:
                    library.choose(owners[0], reel.take)
                frames, rate_hz = _samples(*reel.key_range)
                parts.append(record(objects, frames))
                reports.append({each: report for each in owners if (report := _report_of(each))})
                aids = (aid.kind for report in reports[-1].values() for aid in report.aids)
                name = engine.clip_name(reel.name, not {"loop", "cycle"}.isdisjoint(aids))
                start = cuts[-1].samples.stop if cuts else 0
                name = free_name(name, [cut.name for cut in cuts])
                cuts.append(Cut(name, range(start, start + len(frames))))
        played = {each: Samples.joined([part[each] for part in parts]) for each in objects}
        return cls(played, rate_hz, cuts, reports)

    @property
    def roles(self) -> dict[Any, dict[str, str]]:
        return {each: report.bones for cut in self.reports for each, report in cut.items()}

    @property
    def metres_per_unit(self) -> float:
        sizes = (report.inferred.metres_per_unit for cut in self.reports for report in cut.values())
        return next(sizes, bpy.context.scene.unit_settings.scale_length)

    def root(self, skeleton: JointTree, engine: Engine) -> None:
        """Adds a root where one is needed, and gives it the travel if the rig could not take it."""
        armature, unit_m = skeleton.armature, self.metres_per_unit
        reports = (each.get(armature) for each in self.reports)
        travelling = [
            (cut.samples, report.inferred)
            for cut, report in zip(self.cuts, reports, strict=True)
            if report and report.root_motion == "root" and not report.root_bone
        ]
        if (pelvis := skeleton.index.get((armature, skeleton.roles["pelvis"]))) is None:
            return
        hips = skeleton.joints[pelvis]
        if pelvis == 0 and (travelling or engine.needs_root):
            skeleton.add_root()
        root = skeleton.joints[0]
        for samples, inferred in travelling:
            world = hips.world_from_joint[samples]
            turned, size = rotation_part(world) @ hips.rest[:3, :3].T, inferred.leg_m / HUMAN_LEG_M
            turns, places_m = root_path(world[:, :3, 3] * unit_m, turned, self.rate_hz, size)
            root.world_from_joint[samples, :3, :3] = turns @ root.rest[:3, :3]
            root.world_from_joint[samples, :3, 3] = places_m / unit_m + inferred.floor_z * UP


def _samples(first: int, last: int) -> tuple[Array, float]:
    """The key frames to write, and their rate [Hz] at the pace of the timeline.

    Where Time Stretching slows the keys down, there are samples between them too.
    """
    fps, stretch = Timeline.of_scene()
    per_key = math.ceil(stretch)
    frames = first + np.arange((last - first) * per_key + 1) / per_key
    return frames, fps * per_key / stretch


def _report_of(owner: Any) -> Report | None:
    if owner.type != "ARMATURE" or not owner.data.bones:
        return None
    # Merely reading the settings of an object that has none would store some on it.
    has_settings = properties.is_registered() and owner.is_property_set("poise")
    return library.report_of(library.current(owner) if has_settings else library.showing(owner))
