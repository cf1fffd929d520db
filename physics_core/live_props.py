"""Loose objects in an engine. Each has a row: position, quaternion, velocity and spin."""

from __future__ import annotations

import numpy as np

from .rotations import Array
from .setting import Solid
from .world import CHARACTERS, GROUND_OF_PROPS, PROPS, Engine

_SPIN_DRAG = 0.03
"""Stands in for rolling resistance, without which a ball would never stop."""


def keyed_rows(solids: list[Solid], time_s: float) -> Array:
    rows = [solid.track.at(time_s).about(solid.centre_m).row for solid in solids]
    return np.array(rows).reshape(-1, 13)


class LiveProps:
    def __init__(self, engine: Engine, solids: list[Solid], rows: Array) -> None:
        self._engine, self._solids = engine, solids
        self.ids = [self._build(solid) for solid in solids]
        self.place(rows)

    def place(self, rows: Array) -> None:
        self.rows = rows
        for body, row in zip(self.ids, rows, strict=True):
            self._place(body, row)

    def follow_keys(self, time_s: float) -> None:
        """Puts those that have not been released where their animation has them."""
        for body, solid in zip(self.ids, self._solids, strict=True):
            if time_s < solid.release_s:
                self._place(body, keyed_rows([solid], time_s)[0])

    def push(self, forces_n: Array) -> None:
        for body, force_n, row in zip(self.ids, forces_n, self.rows, strict=True):
            self._engine.applyExternalForce(body, -1, force_n, row[:3], self._engine.WORLD_FRAME)

    def read(self) -> None:
        if not self.ids:
            return
        engine, values = self._engine, []
        for body in self.ids:
            for part in engine.getBasePositionAndOrientation(body) + engine.getBaseVelocity(body):
                values += part
        self.rows = np.array(values).reshape(-1, 13)

    def _build(self, solid: Solid) -> int:
        engine, prop = self._engine, solid.prop
        if solid.hull_m is None:
            shape = engine.createCollisionShape(engine.GEOM_SPHERE, radius=solid.radius_m)
        else:
            shape = engine.createCollisionShape(engine.GEOM_MESH, vertices=solid.hull_m.tolist())
        body: int = engine.createMultiBody(prop.mass_kg, shape)
        engine.changeDynamics(body, -1, lateralFriction=prop.friction, restitution=prop.bounce)
        engine.changeDynamics(body, -1, linearDamping=0, angularDamping=_SPIN_DRAG)
        engine.setCollisionFilterGroupMask(body, -1, PROPS, CHARACTERS | PROPS | GROUND_OF_PROPS)
        return body

    def _place(self, body: int, row: Array) -> None:
        self._engine.resetBasePositionAndOrientation(body, row[:3], row[3:7])
        self._engine.resetBaseVelocity(body, row[7:10], row[10:])
