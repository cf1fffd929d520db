"""The states that episodes start in: the clip's own, a little off."""

import numpy as np

from ...control.common.part import Part
from ...control.joint_policy.servos import ServedClip
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import IDENTITY, UP, Array
from ...shot import TICK_S, ticks_in

_POSE_RAD, _SPIN_RAD_S, _SPEED_M_S = 0.02, 0.2, 0.05
"""The spreads of the noise on each axis: of each body's turn and spin, and of the whole's speed."""
_TAKE_OFF_TICKS = ticks_in(0.15)
_SHORTEST_FLIGHT_S, _LONGEST_FLIGHT_S = 0.1, 1.2


def noisy_starts(part: Part, ticks: Array, random: np.random.Generator) -> State:
    """Lifted out of the floor where the noise has put them in it."""
    model = part.model
    turns, spins, com_m, com_m_s = (values[ticks] for values in part.prepared(_launched)[:4])
    turns = rot.from_vector(random.normal(0, _POSE_RAD, spins.shape)) @ turns
    balls_m = model.ball_centres_m(turns, model.origins_m(turns, com_m))
    sunk_m = np.maximum((model.ball_radii_m - balls_m[..., 2]).max(axis=1), 0)
    return State(
        turns,
        random.normal(spins, _SPIN_RAD_S),
        com_m + sunk_m[:, None] * UP,
        random.normal(com_m_s, _SPEED_M_S * model.size**0.5),
    )


def _launched(part: Part) -> State:
    """The clip, with the speed and spin in each flight that would really land it.

    Capture seldom conserves either, and nothing could save an episode that started as it does.
    """
    model, clip = part.model, part.prepared(ServedClip)
    turns, spins, com_m, com_m_s, _ = clip.states
    momenta, lacking = model.angular_momentum(turns, spins), np.zeros((len(turns), 2, 3))
    for start, end in signals.spans(clip.is_aloft[:-1]):
        if _SHORTEST_FLIGHT_S < (end - start) * TICK_S < _LONGEST_FLIGHT_S:
            left_s, flight = TICK_S * np.arange(end - start, 0, -1)[:, None], slice(start, end)
            way_m = com_m[end] - com_m[flight] + model.gravity_m_s2 / 2 * left_s**2 * UP
            lacking[flight, 0] = way_m / left_s - com_m_s[flight]
            lacking[flight, 1] = momenta[flight].mean(axis=0) - momenta[flight]
            before = np.arange(max(start - _TAKE_OFF_TICKS, 0), start)
            shares = 1 - (start - before) / _TAKE_OFF_TICKS
            lacking[before] += shares[:, None, None] * lacking[start]
    rigid = (np.broadcast_to(axis, spins.shape).copy() for axis in IDENTITY)
    inertias = np.stack([model.angular_momentum(turns, each) for each in rigid], axis=-1)
    more_rad_s = np.linalg.solve(inertias, lacking[:, 1, :, None]).swapaxes(1, 2)
    return State(turns, spins + more_rad_s, com_m, com_m_s + lacking[:, 0])
