"""Lays a pose on the floor where a clip lies, kneels or stands on its hands."""

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..shot import TICK_HZ

_EVERY_TICKS = 3
_SOFTNESS = 0.02


def lay_on_floor(model: Model, rotations: Array, com_m: Array, down: Array) -> tuple[Array, Array]:
    """The nearest poses with the `down` balls on the floor and none under it.

    Captured skeletons have no flesh, so a lying one floats or sinks by several centimetres.
    """
    turn, com, down = rotations[::_EVERY_TICKS], com_m[::_EVERY_TICKS], down[::_EVERY_TICKS]
    lying = np.flatnonzero(np.delete(down, model.pads.ravel(), axis=1).any(axis=1))
    if not len(lying):
        return rotations, com_m
    # Per tick: the rise of the centre of mass over the body's size, then each body's turn.
    change = np.zeros((len(turn), 1 + 3 * model.count))
    across = model.across_joints
    stiffness = np.eye(len(change[0]))
    stiffness[1:, 1:] = np.kron(0.3 * np.eye(model.count) + across.T @ across, rot.IDENTITY)
    give = np.linalg.inv(stiffness)
    for _ in range(3):
        posed = rot.from_vector(change[lying, 1:].reshape(len(lying), -1, 3)) @ turn[lying]
        levers = model.ball_levers_m @ rot.inverse(posed) / model.size
        heights = levers[..., 2].sum(axis=1) + change[lying, :1]
        heights += (com[lying, 2:] - model.ball_radii_m) / model.size
        held = down[lying] | (heights < 0)
        turning = rot.cross(levers, UP).swapaxes(1, 2).reshape(*heights.shape, -1)
        rows = np.concatenate([np.ones_like(turning[..., :1]), turning], axis=2) * held[..., None]
        responses = give @ rot.inverse(rows)
        coupling = rows @ responses + _SOFTNESS * np.eye(heights.shape[1])
        change[lying] -= (responses @ np.linalg.solve(coupling, (heights * held)[..., None]))[
            ..., 0
        ]

    change = np.repeat(change, _EVERY_TICKS, axis=0)[: len(com_m)]
    change = signals.smooth(change, 0.06 * TICK_HZ, keep_slope=False)
    turns = rot.from_vector(change[:, 1:].reshape(len(change), -1, 3))
    return turns @ rotations, com_m + change[:, :1] * model.size * UP
