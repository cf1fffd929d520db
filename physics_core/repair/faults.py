"""The repairs in their order, and what each says of itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..capture.scale import leg_length
from ..ragdoll import HUMAN_LEG_M
from ..skeleton import Clip, Roles, Skeleton, is_humanoid
from .grounding import Feet
from .noise import jitter_m, smoothed, without_bad_ends, without_glitches

_FEWEST_SAMPLES, _MOST_LISTED = 8, 6
_LEAST_JITTER_M = 0.005

Spans = tuple[tuple[int, int], ...]
"""First and last samples."""


class Fault(NamedTuple):
    """Something that was wrong, and has been repaired."""

    kind: str
    spans: Spans
    clause: str

    def sentence(self, frame: Callable[[int], int]) -> str:
        ends = [dict.fromkeys(map(frame, span)) for span in self.spans]
        listed = ", ".join(":".join(map(str, each)) for each in ends[:_MOST_LISTED])
        listed += f" and {len(ends) - _MOST_LISTED} more" * (len(ends) > _MOST_LISTED)
        frames = "frame" if len(ends) == len(ends[0]) == 1 else "frames"
        return f"Repaired {self.kind} on {frames} {listed}: {self.clause}. The source is unchanged."


def repaired(
    skeleton: Skeleton, clip: Clip, roles: Roles, *, on_level_ground: bool
) -> tuple[Clip, list[Fault]]:
    """The very same clip if nothing is wrong. Heights are judged only on level ground."""
    faults: list[Fault] = []
    if len(clip.times_s) < _FEWEST_SAMPLES:
        return clip, faults
    size, whole = leg_length(clip, roles) / HUMAN_LEG_M, ((0, len(clip.times_s) - 1),)
    clip, glitches = without_glitches(skeleton, clip, roles, size)
    clip, ends = without_bad_ends(clip, roles, size)
    if spans := tuple(sorted(glitches + ends)):
        faults.append(Fault("a bad pose", spans, "it jumped, and now follows the frames beside it"))
    if (noise_m := jitter_m(clip, roles)) > _LEAST_JITTER_M * size:
        clip = smoothed(skeleton, clip, noise_m / size)
        clause = f"the joints shook by {noise_m * 1000:.0f} mm, and are smoothed"
        faults.append(Fault("jitter", whole, clause))
    if not (on_level_ground and is_humanoid(roles)):
        return clip, faults
    if (path_m := Feet(skeleton, clip, roles).lost_path_m()) is not None:
        clip = clip.shifted(path_m)
        faults.append(Fault("pinned hips", whole, "they never moved, and now follow the feet"))
    if (levelled := Feet(skeleton, clip, roles).levelled()) is not None:
        clip, tilt_rad = levelled
        clause = f"it leaned by {np.degrees(tilt_rad):.0f}°, and is levelled"
        faults.append(Fault("a tilted floor", whole, clause))
    if (drift_m := Feet(skeleton, clip, roles).drift_m()) is not None:
        clip = clip.shifted(-drift_m)
        clause = f"the feet drifted by {np.ptp(drift_m) * 100:.0f} cm, and are put on the floor"
        faults.append(Fault("drifting height", whole, clause))
    return clip, faults
