"""The scene's time: its frame rate, and its Time Stretching.

Under Time Stretching, the frame on the timeline is not the frame of the keys that play on it. Users
give and are told timeline frames. Sources are sampled, and takes keyed, on key frames.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import bpy

from ..settings import whole_frames

_SLACK = 1e-3
_DEFAULT_FPS = 24
_RATE_OF_FILE = "_poise_rate_of_file"


class Timeline(NamedTuple):
    fps: float
    stretch: float = 1.0
    """Timeline frames to each key frame; above 1 is slow motion."""

    @classmethod
    def of_scene(cls) -> Timeline:
        render = bpy.context.scene.render
        return cls(render.fps / render.fps_base, render.frame_map_new / render.frame_map_old)

    def key_frame(self, frame: float) -> float:
        return frame / self.stretch

    def key_range(self, frames: tuple[int, int]) -> tuple[int, int]:
        """The whole key frames that cover a range of the timeline."""
        first, last = map(self.key_frame, frames)
        return math.floor(first + _SLACK), math.ceil(last - _SLACK)

    def range(self, key_frames: tuple[int, int]) -> tuple[int, int]:
        """The frames of the timeline that fall within these keys."""
        first, last = whole_frames(*(frame * self.stretch for frame in key_frames))
        return first, max(first, last)


class Clock(NamedTuple):
    """Converts between the timeline and a shot's physical seconds."""

    timeline: Timeline
    key_frames: tuple[int, int]
    """Of the shot's first and last samples."""
    time_scale: float

    @property
    def rate_hz(self) -> float:
        """Samples in a physical second."""
        return self.timeline.fps / self.time_scale

    @property
    def frames(self) -> tuple[int, int]:
        return self.timeline.range(self.key_frames)

    def at(self, frame: float) -> float:
        return (self.timeline.key_frame(frame) - self.key_frames[0]) / self.rate_hz

    def lasting(self, timeline_s: float) -> float:
        return timeline_s * self.time_scale / self.timeline.stretch

    def frame(self, time_s: float) -> int:
        first, last = self.frames
        later = round((time_s - self.at(first)) * self.rate_hz * self.timeline.stretch)
        return min(first + max(later, 0), last)


def set_rate(scene: Any, rate_hz: float) -> None:
    scene.render.fps = max(round(rate_hz), 1)
    scene.render.fps_base = scene.render.fps / rate_hz


def note_rate_of_file(scene: Any) -> None:
    """Records that an imported file gave the scene its rate, which is then not in doubt."""
    scene[_RATE_OF_FILE] = True


def is_rate_suspect(scene: Any) -> bool:
    """Whether it is still Blender's default, at which the BVH importer leaves it."""
    rate = scene.render.fps, scene.render.fps_base
    return rate == (_DEFAULT_FPS, 1) and _RATE_OF_FILE not in scene
