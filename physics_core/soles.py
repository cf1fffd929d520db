"""Which parts of the body bear on the floor on one tick."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import plane
from .dynamics import Dynamics, Model
from .gait import Gait
from .leg_reach import LegReach
from .momentum import pads_down
from .reference import Reference, Target
from .rotations import Array
from .whole_body import Contacts

_TOUCHING_M = 0.02
_PRESSING_M = 0.07
"""Pressing on a pad that is still this far up is what brings a landed foot down flat."""
_TOES_USED = 0.75
"""Leaves some load on the ball of the foot, which would otherwise lift off."""


class Footing(NamedTuple):
    """The soles against the clip's. Each is steered by the middle of the pads it should be on."""

    down: Array
    """From 0 to 1 per foot and pad."""
    anchors: Array
    """Those middles, as blends of balls."""
    behind: Array
    """Per foot, the clip's less the real: position, velocity and acceleration."""
    heights_m: Array
    """Of every ball."""
    lowest_m: list[float]
    touching: list[bool]


class Bearing(NamedTuple):
    contacts: Contacts
    outline_m: list[complex]
    toe_levers_m: Array
    """Maps the contacts' upward forces to each foot's toe torque."""


class Soles:
    def __init__(self, model: Model, reference: Reference) -> None:
        self._model, self._reference = model, reference
        self.touching_m = _TOUCHING_M * model.size
        self._pads_down = pads_down(model, reference.balls_m)
        self._foot_shares = reference.loading.shares[:, model.pads].sum(axis=2)
        balls = len(model.ball_bodies)
        self._pad_picks = np.eye(balls)[model.pads]
        # The tips of the toes follow the balls, as four more points of the feet.
        self._bodies = np.append(model.ball_bodies, np.repeat(model.feet, 2))
        levers = np.diag(_TOES_USED * model.toes_m).repeat(2, axis=1)
        self._toe_levers_m = np.hstack([np.zeros((2, balls)), levers])

    def feel(self, dynamics: Dynamics, target: Target, tick: int, reach: LegReach) -> Footing:
        model, down = self._model, self._pads_down[tick].copy()
        for side, heel_rad in enumerate(reach.heels_rad):
            if heel_rad > 1e-3:
                down[side, :2] *= max(1 - heel_rad / 0.05, 1e-5)
        blend = (down / down.sum(axis=1, keepdims=True))[:, None]
        anchors = (blend @ self._pad_picks)[:, 0]
        down[[flat > 0.85 for flat in reach.flats]] = 1
        behind = (blend @ target.pads.reshape(2, 4, 9))[:, 0]
        behind -= anchors @ dynamics.balls.reshape(-1, 9)
        heights = dynamics.balls[:, 0, 2] - model.ball_radii_m
        lowest = heights[model.pads].min(axis=1).tolist()
        touching = [height < self.touching_m for height in lowest]
        return Footing(down, anchors, behind.reshape(2, 3, 3), heights, lowest, touching)

    def bearing(self, dynamics: Dynamics, footing: Footing, gait: Gait) -> Bearing:
        """What both touches the floor and is meant to."""
        model, tick, heights = self._model, gait.tick, footing.heights_m
        ready = self._reference.resting[tick] * (heights < self.touching_m) * 1.0
        for side, foot in enumerate(gait.feet):
            if footing.touching[side] and not foot.swinging:
                pads = model.pads[side]
                near = np.maximum(1 - heights[pads] / (_PRESSING_M * model.size), 0.05)
                willing = 0.15 + self._foot_shares[tick, side]
                ready[pads] = willing * (footing.down[side] * near) ** 2
        points = dynamics.balls[:, 0].copy()
        points[:, 2] = heights
        fore = model.pads[:, 2:]
        tips = points[fore] + _TOES_USED * model.toe_reach_m(dynamics.state.rotations)[:, None]
        points, ready = np.concatenate([points, tips.reshape(4, 3)]), np.append(ready, ready[fore])
        used = (ready > 1e-4).nonzero()[0]
        contacts = Contacts(self._bodies[used], points[used], ready[used])
        outline = plane.hull([complex(x, y) for x, y, _ in contacts.points_m.tolist()])
        return Bearing(contacts, outline, self._toe_levers_m[:, used])
