"""What a joint policy is told: how it is off its clip, and what the clip is about to do.

The clip's own motion stands in for the paper's phase, so any part or number of cycles can be baked.
Lengths are an adult's, and everything is in the pelvis's axes, since a flip has no heading.
"""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...policy_spaces import BEFORE_JOINTS, LOOKS_AHEAD_S
from ...shot import ticks_in
from ..common.part import Part
from .servos import ACTION_RAD, ServedClip

_MOST, _CLOSING_S, _JOINT_RAD = 5.0, 0.5, 0.25


def overshoots(observations: Array, actions: int) -> Array:
    """How far each acted axis is past the clip, in the units of its action."""
    return observations[..., BEFORE_JOINTS : BEFORE_JOINTS + actions] * _JOINT_RAD / ACTION_RAD


def straying_m_s(states: State, clip: State, size: float) -> Array:
    """The velocity, less one that would close on the clip. A policy soon learns to mind its
    velocity, which balance needs, but hardly ever its place."""
    closing_m_s = (clip.com_m - states.com_m) * (1 - UP) / (_CLOSING_S * size**0.5)
    return states.com_m_s - clip.com_m_s - closing_m_s


class Observer:
    def __init__(self, part: Part) -> None:
        self.clip = clip = part.prepared(ServedClip)
        model, states, size = part.model, clip.states, part.model.size
        pelvis = states.rotations[:, 0]
        speeds = rot.rotate(rot.inverse(pelvis), states.com_m_s) / (2 * size**0.5)
        heights = (states.com_m[:, 2:] / size - 0.9) / 0.25
        doing = np.hstack([pelvis[:, 2], heights, speeds, part.reference.planted])
        ahead = np.arange(len(doing))[:, None] + list(map(ticks_in, LOOKS_AHEAD_S))
        coming = doing[clip.within(ahead)].reshape(len(doing), -1)
        self._cues = np.hstack([coming, clip.angles_rad[:, clip.servos.acted]])
        self._momenta = model.angular_momentum(states.rotations, states.spins_rad_s)
        self._ankles_m = model.origins_m(states.rotations, states.com_m)[:, model.feet]

    def __call__(self, ticks: Array, states: State, actions: Array) -> Array:
        """A row for each of the states, which are in the clip's frame, after its latest action."""
        clip, ticks = self.clip, self.clip.within(ticks)
        model, servos, wanted, size = clip.model, clip.servos, clip.state_on(ticks), clip.model.size
        pelvis = states.rotations[:, 0]
        ankles_m = model.origins_m(states.rotations, states.com_m)[:, model.feet]
        momenta = model.angular_momentum(states.rotations, states.spins_rad_s)
        in_world = (
            rot.to_vector(pelvis @ rot.inverse(wanted.rotations[:, 0])) / 0.25,
            (states.spins_rad_s - wanted.spins_rad_s)[:, 0] / 3,
            (states.com_m - wanted.com_m) / (0.08 * size),
            straying_m_s(states, wanted, size) / (0.4 * size**0.5),
            (momenta - self._momenta[ticks]) / (0.1 * model.mass_kg * size**1.5),
            *((ankles_m - self._ankles_m[ticks]) / (0.12 * size)).swapaxes(0, 1),
        )
        off_rad = servos.angles_rad(states.rotations) - clip.angles_rad[ticks]
        parts = (
            (np.stack(in_world, axis=1) @ pelvis).reshape(len(ticks), -1),
            pelvis[:, 2],
            np.minimum(ankles_m[..., 2] / (0.1 * size) - 1, 2),
            off_rad[:, servos.acted] / _JOINT_RAD,
            (servos.spins_rad_s(states) - clip.spins_rad_s[ticks])[:, servos.acted] / 4,
            actions,
            self._cues[ticks],
        )
        return np.clip(np.hstack(parts), -_MOST, _MOST).astype(np.float32)
