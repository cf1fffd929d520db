"""The scene's time: its frame rate, and its Time Stretching.

Under Time Stretching, the frame on the timeline is not the frame of the keys that play on it. Users
give and are told timeline frames. Sources are sampled, and takes keyed, on key frames.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import bpy

_SLACK = 1e-3
"""Of a frame, for keys that were stored in seconds."""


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

    def frame(self, key_frame: float) -> int:
        return round(key_frame * self.stretch)

    def range(self, key_frames: tuple[int, int]) -> tuple[int, int]:
        """The frames of the timeline that fall within these keys."""
        first, last = whole_frames(*(frame * self.stretch for frame in key_frames))
        return first, max(first, last)


def whole_frames(start: float, end: float) -> tuple[int, int]:
    """A range, rounded inward."""
    return math.ceil(start - _SLACK), math.floor(end + _SLACK)
