"""Fits a job to a take that settles past its source's end."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...physics_core.staging.lengthening import padded
from ..animation.playback import Playback
from ..rigs.reader import read_frames
from .character import Job
from .walker_source import held_on


def lengthened(armature: Any, playback: Playback, job: Job, samples: int) -> Job:
    """The job with so many samples. The bake needs to know what the source plays on all of them."""
    source, (first, last) = job.source, job.source.frames
    if not (frames := range(last + 1, first + samples)):
        return job if job.shot.live_s is None else replace(job, shot=padded(job.shot, samples))
    read = read_frames if source.held_frame is None else held_on
    later = read(armature, playback, source, frames)
    source = replace(
        source,
        clip=source.clip.followed_by(later.clip),
        poses=source.poses.followed_by(later.poses),
        control_poses=source.control_poses and source.control_poses.followed_by(later.rig_poses),
        acted=source.fitting_clip,
        added_frames=len(frames),
    )
    return replace(job, source=source, shot=padded(job.shot, samples))
