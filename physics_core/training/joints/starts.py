"""Where in the clip episodes start, and in what states: the clip's own, a little off."""

import numpy as np

from ...control.common.part import Part
from ...control.joint_policy.leash import Placings
from ...control.joint_policy.servos import PERIOD_TICKS, ServedClip
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import IDENTITY, UP, Array
from ...shot import TICK_S, ticks_in

_POSE_RAD, _SPIN_RAD_S, _SPEED_M_S = 0.02, 0.2, 0.05
"""The spreads of the noise on each axis: of each body's turn and spin, and of the whole's speed."""
_TAKE_OFF_TICKS = ticks_in(0.15)
_SHORTEST_FLIGHT_S, _LONGEST_FLIGHT_S = 0.1, 1.2
_ASTRAY_RAD, _ASTRAY_M = 0.08, 0.03
_SHORTEST_TICKS, _TROUBLE_TICKS = ticks_in(0.4), ticks_in(0.5)
_FORGETTING, _AT_FIRST_FRAME = 0.995, 0.03


class Troubles:
    """Half of the episodes start shortly before where others have lately failed."""

    def __init__(self, last_tick: int) -> None:
        self._failures = np.zeros(last_tick + PERIOD_TICKS + 1)
        self._choices = last_tick - _SHORTEST_TICKS

    def note(self, failed_ticks: Array) -> None:
        """After every period."""
        self._failures *= _FORGETTING
        np.add.at(self._failures, failed_ticks, 1)

    def drawn(self, count: int, random: np.random.Generator) -> Array:
        failures = signals.smooth(self._failures, _TROUBLE_TICKS / 2, keep_slope=False)
        coming = np.maximum(np.pad(failures[_TROUBLE_TICKS:], (0, _TROUBLE_TICKS)), 0)
        chances = coming[: self._choices] + coming.mean() + 1e-9
        chances[0] += _AT_FIRST_FRAME * chances.sum()  # Where a bake starts.
        return random.choice(self._choices, count, p=chances / chances.sum())


def astray(states: State, size: float, random: np.random.Generator) -> Placings:
    """Of clips that are a little turned and moved from these bodies."""
    turned = Placings.plain(count := len(states.com_m))
    turned.headings_rad[:] = random.normal(0, _ASTRAY_RAD, count)
    places_m = random.normal(states.com_m, _ASTRAY_M * size)
    return turned._replace(origins_m=(places_m - turned.to_world_m(states.com_m)) * (1 - UP))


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
    rigid = (np.broadcast_to(axis, spins.shape).copy() for axis in IDENTITY)
    ease = np.linalg.inv(np.stack([model.angular_momentum(turns, each) for each in rigid], axis=-1))
    turning = ease @ momenta[..., None]
    for start, end in signals.spans(clip.is_aloft[:-1]):
        if _SHORTEST_FLIGHT_S < (end - start) * TICK_S < _LONGEST_FLIGHT_S:
            left_s, flight = TICK_S * np.arange(end - start, 0, -1)[:, None], slice(start, end)
            way_m = com_m[end] - com_m[flight] + model.gravity_m_s2 / 2 * left_s**2 * UP
            lacking[flight, 0] = way_m / left_s - com_m_s[flight]
            to_come = (np.cumsum(each[flight][::-1], axis=0)[::-1] for each in (ease, turning))
            lacking[flight, 1] = np.linalg.solve(*to_come)[..., 0] - momenta[flight]
            before = np.arange(max(start - _TAKE_OFF_TICKS, 0), start)
            shares = 1 - (start - before) / _TAKE_OFF_TICKS
            lacking[before] += shares[:, None, None] * lacking[start]
    return State(
        turns, spins + rot.rotate(ease, lacking[:, 1])[:, None], com_m, com_m_s + lacking[:, 0]
    )
