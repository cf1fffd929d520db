"""The support contacts: which parts of the body bear on the floor on one tick."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model
from ...kernel import twinned
from ...maths import plane
from ...maths.rotations import UP, Array
from ...reference.trajectory import Reference, Target
from ...reference.zmp_filter import pads_down
from ...scene.sensors import Surface
from ..whole_body.solver import Contacts, cones
from ..whole_body.tasks import TOES_USED
from .gait import Gait
from .leg_reach import LegReach

_TOUCHING_M, _HEEL_OFF_RAD = 0.022, 0.05
_LEAST_NEARNESS, _LEAST_READINESS = 0.05, 0.15
_PRESSING_M = 0.072
"""Pressing on a pad that is still this far up is what brings a landed foot down flat."""
_FLAT = 0.85
"""With this much of the clip's heel lift left out, the heel can bear."""


class Footing(NamedTuple):
    """The soles against the clip's. Each is steered by the middle of the pads it should be on."""

    down: list[list[float]]
    """From 0 to 1 per foot and pad."""
    anchors: Array
    """Those middles, as blends of balls."""
    behind: Array
    """Per foot, the clip's less the real: position, velocity and acceleration."""
    bottoms_m: list[list[float]]
    """The lowest point of every ball."""
    heights_m: list[float]
    """Theirs over the ground."""
    lowest_m: list[float]
    touching: list[bool]
    under: Surface | None
    """What is under every ball, unless it is the level floor."""


class Bearing(NamedTuple):
    contacts: Contacts
    outline_m: list[complex]
    toe_levers_m: Array
    """Maps the contacts' upward forces to each foot's toe torque."""


class Soles:
    def __init__(self, model: Model, reference: Reference) -> None:
        self._model = model
        self.touching_m = _TOUCHING_M * model.size
        self._pads_down = pads_down(model, reference.balls_m)
        self._foot_shares = reference.loading.shares[:, model.pads].sum(axis=2).tolist()
        self._pads = model.pads.tolist()
        self._pad_indices = model.pads.astype(float)

    def feel(
        self, dynamics: Dynamics, target: Target, tick: int, reach: LegReach, under: Surface | None
    ) -> Footing:
        model, down = self._model, self._pads_down[tick].tolist()
        for pads, heel_rad in zip(down, reach.heels_rad, strict=True):
            if heel_rad > 1e-3:
                share = max(1 - heel_rad / _HEEL_OFF_RAD, 1e-5)
                pads[:2] = pads[0] * share, pads[1] * share
        anchors, behind, bottoms = _sole_readings(
            model,
            down[0] + down[1],
            self._pad_indices,
            target.pads,
            dynamics.balls,
            model.ball_radii_m,
        )
        down = [
            [1.0] * 4 if flat > _FLAT else pads
            for pads, flat in zip(down, reach.flats, strict=True)
        ]
        over_m = bottoms[:, 2]
        if under is not None:
            over_m = np.minimum(over_m - under.heights_m, model.size)
        heights = over_m.tolist()
        lowest = [min(heights[pads[0] : pads[-1] + 1]) for pads in self._pads]
        touching = [height < self.touching_m for height in lowest]
        return Footing(down, anchors, behind, bottoms.tolist(), heights, lowest, touching, under)

    def bearing(self, dynamics: Dynamics, footing: Footing, gait: Gait) -> Bearing:
        """What both touches the floor and is meant to."""
        model, tick, heights, bottoms = self._model, gait.tick, footing.heights_m, footing.bottoms_m
        # A row per contact: ball, point, readiness, and its lever on each foot's toes.
        rows = []
        for side, foot in enumerate(model.feet):
            if gait.feet[side].swinging or not footing.touching[side]:
                continue
            lever = TOES_USED * model.spec.bodies[foot].toes_m
            right_x, right_y, _ = dynamics.state.rotations[foot, :, 0].tolist()
            pads = zip(self._pads[side], footing.down[side], strict=True)
            for place, (pad, down) in enumerate(pads):
                near = max(1 - heights[pad] / (_PRESSING_M * model.size), _LEAST_NEARNESS)
                ready = (_LEAST_READINESS + self._foot_shares[tick][side]) * (down * near) ** 2
                if ready > 1e-4:
                    x, y, z = bottoms[pad]
                    rows.append((pad, x, y, z, ready, 0.0, 0.0))
                    if place >= 2:  # the toes lie on the floor ahead of the ball
                        tip = x - lever * right_y, y + lever * right_x, z
                        rows.append((pad, *tip, ready, lever * (1 - side), lever * side))
        table = np.fromiter(chain.from_iterable(rows), float).reshape(-1, 7)
        balls, under = table[:, 0].astype(int), footing.under
        contacts = Contacts(model.ball_bodies[balls], table[:, 1:4], table[:, 4])
        if under is not None:
            contacts = contacts._replace(cones=cones(under.normals[balls], under.frictions[balls]))
        outline = plane.hull([complex(row[1], row[2]) for row in rows])
        return Bearing(contacts, outline, table[:, 5:].T)


@twinned(lambda model, *_: ((2, len(model.ball_bodies)), (2, 3, 3), (len(model.ball_bodies), 3)))
def _sole_readings(
    model: Model, down: list[float], pads: Array, target: Array, balls: Array, radii_m: Array
) -> list[Array]:
    """A `Footing`'s anchors, what they are behind, and the bottoms."""
    shares = np.reshape(down, (2, 1, 4))
    blend = shares / shares.sum(axis=2, keepdims=True)
    anchors = (blend @ np.eye(len(balls))[pads.astype(int)])[:, 0]
    behind = (blend @ target.reshape(2, 4, 9))[:, 0] - anchors @ balls.reshape(-1, 9)
    return [anchors, behind.reshape(2, 3, 3), balls[:, 0] - radii_m[:, None] * UP]
