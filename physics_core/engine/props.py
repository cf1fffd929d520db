"""Loose objects in an engine. Each has a row: position, quaternion, velocity and spin."""

from __future__ import annotations

import math

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..ragdoll import Vector
from ..scene.prepared import Solid
from .bullet import CHARACTERS, GROUND_OF_PROPS, PROPS, Engine

ROLLING_RESISTANCE = 0.05
"""The torque against a prop's spin, over the force on it and its radius: a ball's on grass."""
_FASTEST = 1e4
"""In m/s and in rad/s. The engine's own cap is 100."""
_MARGIN_M, _THINNEST_M = 0.005, 0.002
"""A hull is a smaller core with a rounded margin. A sliding one sinks by a millimetre or two, and
would catch on the floor's edges if its core sank under them."""
_UNTOUCHED_M_S = 1e-9
_LONGEST_TURN_RAD, _MOST_TURNS = 0.1, 32


def keyed_rows(solids: list[Solid], time_s: float) -> Array:
    rows = [solid.track.at(time_s).about(solid.centre_m).row for solid in solids]
    return np.array(rows).reshape(-1, 13)


class RunningProps:
    def __init__(
        self, engine: Engine, solids: list[Solid], rows: Array, gravity_m_s2: Vector
    ) -> None:
        self._engine, self._solids = engine, solids
        self.ids = [self._build(solid) for solid in solids]
        self._masses_kg = np.array([solid.prop.mass_kg for solid in solids])
        self._inertias_kg_m2 = np.array([engine.getDynamicsInfo(body, -1)[2] for body in self.ids])
        self._rolling_radii_m = np.array([_least_radius_m(solid) for solid in solids])
        self._gravity_m_s2 = self._free_m_s2 = np.array(gravity_m_s2)
        self.place(rows)

    def place(self, rows: Array) -> None:
        self.rows = rows
        for body, row in zip(self.ids, rows.tolist(), strict=True):
            self._engine.resetBasePositionAndOrientation(body, row[:3], row[3:7])
            self._engine.resetBaseVelocity(body, row[7:10], row[10:])

    def follow_keys(self, time_s: float) -> None:
        """Puts those that have not been released where their animation has them."""
        if keyed := [i for i, solid in enumerate(self._solids) if time_s < solid.release_s]:
            rows = self.rows.copy()
            rows[keyed] = keyed_rows([self._solids[i] for i in keyed], time_s)
            self.place(rows)

    def push(self, forces_n: Array) -> None:
        """For the next step."""
        self._free_m_s2 = self._gravity_m_s2 + forces_n / self._masses_kg[:, None]
        for body, force_n, row in zip(self.ids, forces_n, self.rows, strict=True):
            self._engine.applyExternalForce(body, -1, force_n, row[:3], self._engine.WORLD_FRAME)

    def finish_step(self, step_s: float) -> None:
        """Reads the engine's step. What touched something is slowed; what did not is flown anew.

        The engine's own flight sags under the parabola, and a tumbling body gains spin in it.
        """
        if not self.ids:
            return
        engine, values = self._engine, []
        for body in self.ids:
            for part in engine.getBasePositionAndOrientation(body) + engine.getBaseVelocity(body):
                values += part
        before, rows = self.rows, np.array(values).reshape(-1, 13)
        felt_m_s = rot.length(rows[:, 7:10] - before[:, 7:10] - self._free_m_s2 * step_s)
        rows[:, 10:] = self._resisted(rows, felt_m_s * self._masses_kg)
        if (free := felt_m_s < _UNTOUCHED_M_S).any():
            rows[free, :3] = (before[:, :3] + (before + rows)[:, 7:10] * step_s / 2)[free]
            tumbled = _tumbled(before[free], self._inertias_kg_m2[free], step_s)
            rows[free, 3:7], rows[free, 10:] = tumbled
        self._free_m_s2 = self._gravity_m_s2
        self.place(rows)

    def _resisted(self, rows: Array, impulses_ns: Array) -> Array:
        """The spins, less what rolling resistance takes under these loads."""
        spins = rows[:, 10:]
        own_spins = rot.rotate(rot.inverse(rot.from_quaternion(rows[:, 3:7])), spins)
        momenta = rot.length(self._inertias_kg_m2 * own_spins)
        lost = ROLLING_RESISTANCE * impulses_ns * self._rolling_radii_m
        return spins * np.maximum(1 - lost / (momenta + 1e-30), 0)[:, None]

    def _build(self, solid: Solid) -> int:
        engine, prop = self._engine, solid.prop
        if solid.hull_m is None:
            shape = engine.createCollisionShape(engine.GEOM_SPHERE, radius=solid.radius_m)
            body: int = engine.createMultiBody(prop.mass_kg, shape)
        else:
            half_m = np.maximum(np.ptp(solid.hull_m, axis=0) / 2, _THINNEST_M)
            margin_m = min(_MARGIN_M, 0.9 * half_m.min())
            core_m = solid.hull_m * (1 - margin_m / half_m)
            shape = engine.createCollisionShape(engine.GEOM_MESH, vertices=core_m.tolist())
            body = engine.createMultiBody(prop.mass_kg, shape)
            as_box = prop.mass_kg * (half_m @ half_m - half_m**2) / 3
            engine.changeDynamics(body, -1, collisionMargin=margin_m, localInertiaDiagonal=as_box)
        engine.changeDynamics(body, -1, lateralFriction=prop.friction, restitution=prop.bounce)
        engine.changeDynamics(
            body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=_FASTEST
        )
        engine.setCollisionFilterGroupMask(body, -1, PROPS, CHARACTERS | PROPS | GROUND_OF_PROPS)
        return body


def _least_radius_m(solid: Solid) -> float:
    return solid.radius_m if solid.hull_m is None else float(np.ptp(solid.hull_m, axis=0).min()) / 2


def _tumbled(rows: Array, inertias_kg_m2: Array, step_s: float) -> tuple[Array, Array]:
    """Quaternions and spins after a step that keeps angular momentum, by the midpoint rule."""
    turn, spins = rot.from_quaternion(rows[:, 3:7]), rows[:, 10:]
    momenta = rot.rotate(turn, inertias_kg_m2 * rot.rotate(rot.inverse(turn), spins))

    def spins_at(turn: Array) -> Array:
        return rot.rotate(turn, rot.rotate(rot.inverse(turn), momenta) / inertias_kg_m2)

    turns = min(math.ceil(rot.length(spins).max() * step_s / _LONGEST_TURN_RAD), _MOST_TURNS)
    for _ in range(turns):
        halfway = rot.from_vector(spins * step_s / turns / 2) @ turn
        turn = rot.from_vector(spins_at(halfway) * step_s / turns) @ turn
        spins = spins_at(turn)
    return rot.to_quaternion(turn), spins
