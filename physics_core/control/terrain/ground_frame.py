"""The frame in which a character follows its clip: placed anywhere, and carried by the ground."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import IDENTITY, UP, Array
from ...ragdoll import as_vector
from ...scene.sensors import Cast, Probe, Surface, Touch
from ...shot import TICK_S

_FOLLOWING_RATE = 30.0
_STILL = np.zeros(3)


class Carriage(NamedTuple):
    """A moving frame. It turns only about the vertical, so its gravity is the world's."""

    world_from_local: Array = IDENTITY
    origin_m: Array = _STILL
    velocity_m_s: Array = _STILL
    """In world axes, as is the acceleration."""
    acceleration_m_s2: Array = _STILL

    @classmethod
    def matching(cls, local_m: Array, world_m: Array, heading_rad: float) -> Carriage:
        """The one with this heading that puts a local point on a world point."""
        turn = rot.from_vector(heading_rad * UP)
        return cls(turn, world_m - turn @ local_m)

    def raised(self, height_m: float, rise_m_s: float) -> Carriage:
        return self._replace(
            origin_m=self.origin_m + height_m * UP, velocity_m_s=self.velocity_m_s + rise_m_s * UP
        )

    @property
    def heading_rad(self) -> float:
        return math.atan2(self.world_from_local.item(1, 0), self.world_from_local.item(0, 0))

    def turned(self, pivot_m: Array, angle_rad: float) -> Carriage:
        """About the vertical through a world point."""
        cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
        turn = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
        origin_m = pivot_m + turn @ (self.origin_m - pivot_m)
        return self._replace(world_from_local=turn @ self.world_from_local, origin_m=origin_m)

    def to_local(self, state: State) -> State:
        turn = self.world_from_local
        return State(
            turn.T @ state.rotations,
            state.spins_rad_s @ turn,
            (state.com_m - self.origin_m) @ turn,
            (state.com_m_s - self.velocity_m_s) @ turn,
            state.toes,
        )

    def to_world(self, state: State) -> State:
        turn = self.world_from_local
        return State(
            turn @ state.rotations,
            state.spins_rad_s @ turn.T,
            self.origin_m + turn @ state.com_m,
            self.velocity_m_s + turn @ state.com_m_s,
            state.toes,
        )

    def probing(self, ground: Probe) -> Probe:
        """The same ground, as seen from this frame."""
        turn = self.world_from_local

        def probe(points_m: Array, depth_m: float) -> Surface:
            found = ground(self.origin_m + points_m @ turn.T, depth_m)
            return Surface(
                found.heights_m - self.origin_m[2],
                found.normals @ turn,
                (found.velocities_m_s - self.velocity_m_s) @ turn,
                found.turning_rad_s @ turn,
                found.frictions,
            )

        return probe

    def felt(self, touch: Touch) -> Touch:
        turn = self.world_from_local
        point_m, normal = (touch.point_m - self.origin_m) @ turn, touch.normal @ turn
        return touch._replace(point_m=as_vector(point_m), normal=as_vector(normal))

    def casting(self, cast: Cast) -> Cast:
        """The same scenery, as seen from this frame."""
        turn, origin_m = self.world_from_local, self.origin_m

        def local(starts_m: Array, ends_m: Array) -> tuple[Array, Array]:
            clear, normals = cast(origin_m + starts_m @ turn.T, origin_m + ends_m @ turn.T)
            return clear, normals @ turn

        return local

    def carried(self, pivot_m: Array, slip_m_s: Array, turning_rad_s: float) -> Carriage:
        """A tick later, given how the ground moves against it at a local point."""
        acceleration = _FOLLOWING_RATE * self.world_from_local @ slip_m_s
        velocity = self.velocity_m_s + acceleration * TICK_S
        turn = self.world_from_local
        origin_m = self.origin_m + velocity * TICK_S + turn @ pivot_m
        if turning_rad_s:
            turn = rot.from_vector(turning_rad_s * TICK_S * UP) @ turn
        return Carriage(turn, origin_m - turn @ pivot_m, velocity, acceleration)
