"""The ragdoll's equations of motion.

The coordinates are the centre of mass and each body's world orientation. In them the mass
matrix has no translation block, gravity drops out, and every Jacobian is a row of levers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import rotations as rot
from .ragdoll import RagdollSpec
from .rotations import Array


class State(NamedTuple):
    """Where the ragdoll is and how it moves; may have a leading time axis."""

    rotations: Array
    """world_from_body, shape (bodies, 3, 3)."""
    spins_rad_s: Array
    """Angular velocities in world axes, shape (bodies, 3)."""
    com_m: Array
    com_m_s: Array


class Model:
    """A `RagdollSpec` as the constant arrays that the equations need."""

    def __init__(self, spec: RagdollSpec) -> None:
        bodies = spec.bodies
        self.spec = spec
        self.count = count = len(bodies)
        self.size = spec.size
        self.mass_kg = spec.mass_kg
        self.masses_kg = np.array([body.mass_kg for body in bodies])
        self.inertias_kg_m2 = np.array([body.inertia_kg_m2 for body in bodies])
        self.centres_m = np.array([body.centre_m for body in bodies])
        self.joints_in_parent_m = np.array([body.joint_in_parent_m for body in bodies])
        self.max_torques_nm = np.array([body.max_torque_nm for body in bodies[1:]])
        self.parents = np.array([body.parent for body in bodies[1:]])
        """Of each joint. Joint j holds body j + 1."""
        self.thighs, self.shins, self.feet = (spec.pair(p) for p in ("thigh", "shin", "foot"))

        self.subtree = np.eye(count)
        """[k, i] is 1 where body k carries body i, or is it."""
        levers = np.zeros((count, count, 3))
        for i, body in enumerate(bodies[1:], 1):
            self.subtree[:, i] += self.subtree[:, body.parent]
            levers[:, i] = levers[:, body.parent]
            levers[body.parent, i] = body.joint_in_parent_m
        to_centres = levers + np.eye(count)[..., None] * self.centres_m
        to_com = (self.masses_kg @ to_centres / self.mass_kg)[:, None]
        self.levers_m = np.concatenate([levers - to_com, to_centres - to_com], axis=1)
        """[k, i], in body k: its part of the way from the centre of mass to origin i.
        The bodies' centres follow the origins."""
        self.across_joints = np.eye(count)[1:] - np.eye(count)[self.parents]
        """Child minus parent, shape (joints, bodies)."""

        balls = [
            (i, end, shape.radius_m)
            for i, body in enumerate(bodies)
            for shape in (body.shapes[1:] if i in self.feet else body.shapes)
            for end in dict.fromkeys((shape.start_m, shape.end_m))
        ]
        self.ball_bodies, self.balls_m, self.ball_radii_m = map(np.array, zip(*balls, strict=True))
        """The spheres that can touch the floor: capsule ends, and the pads of the soles."""
        self.pads = np.array([np.flatnonzero(self.ball_bodies == foot) for foot in self.feet])
        """Per foot, its balls: the heel's two, then the forefoot's two."""

    def offsets(self, rotations: Array) -> tuple[Array, Array]:
        """Body origins and body centres, from the centre of mass [m]."""
        both = np.einsum("...kab,kib->...ia", rotations, self.levers_m, optimize=True)
        return both[..., : self.count, :], both[..., self.count :, :]

    def origins_m(self, rotations: Array, com_m: Array) -> Array:
        return com_m[..., None, :] + self.offsets(rotations)[0]

    def ball_centres_m(self, rotations: Array, origins_m: Array) -> Array:
        turned = rot.rotate(rotations[..., self.ball_bodies, :, :], self.balls_m)
        return origins_m[..., self.ball_bodies, :] + turned

    def world_inertias(self, rotations: Array) -> Array:
        return (rotations * self.inertias_kg_m2[:, None]) @ rot.inverse(rotations)

    def angular_momentum(self, rotations: Array, spins_rad_s: Array) -> Array:
        """About the centre of mass [kg·m²/s]."""
        centres = self.offsets(rotations)[1]
        velocities = self.offsets(rot.skew(spins_rad_s) @ rotations)[1]
        own = rot.rotate(self.world_inertias(rotations), spins_rad_s).sum(axis=-2)
        return own + self.masses_kg @ rot.cross(centres, velocities)

    def moved_inertias_kg_m2(self, rotations: Array) -> Array:
        """Per joint, the inertia of all that hangs from it, averaged over its axes."""
        origins, centres = self.offsets(rotations)
        squared = rot.length(centres[None] - origins[:, None]) ** 2
        each = self.inertias_kg_m2.mean(axis=1) + 2 / 3 * self.masses_kg * squared
        return (self.subtree * each).sum(axis=1)[1:]


class Dynamics:
    """The equations at one instant: `mass @ turning + bias = torques on the bodies`.

    `turning` is the bodies' angular accelerations, flattened. Origins are in the world; their
    accelerations are `com + origin_jacobians @ turning + origin_bias`.
    """

    def __init__(self, model: Model, state: State) -> None:
        self.model, self.state = model, state
        count = model.count
        levers = model.levers_m @ rot.inverse(state.rotations)
        self.spin_matrices = spin = rot.skew(state.spins_rad_s)
        sweeps = levers @ rot.inverse(spin)
        whirls = (sweeps @ rot.inverse(spin)).sum(axis=0)
        jacobians = rot.skew(levers).transpose(1, 3, 0, 2).reshape(2 * count, 3, 3 * count)

        self.origins_m = levers[:, :count].sum(axis=0) + state.com_m
        self.origins_m_s = sweeps[:, :count].sum(axis=0) + state.com_m_s
        self.origin_jacobians = jacobians[:count]
        self.origin_bias = whirls[:count]

        centres = jacobians[count:]
        weighted = (centres * model.masses_kg[:, None, None]).reshape(3 * count, -1).T
        inertias = model.world_inertias(state.rotations)
        self.mass = weighted @ centres.reshape(3 * count, -1)
        np.einsum("iaib->iab", self.mass.reshape(count, 3, count, 3))[...] += inertias
        gyroscopic = spin @ (inertias @ state.spins_rad_s[..., None])
        self.bias = weighted @ whirls[count:].ravel() + gyroscopic.ravel()

    def joint_torques_nm(
        self, turning: Array, bodies: Array, points_m: Array, forces_n: Array
    ) -> Array:
        """Inverse dynamics, given the outside forces on these bodies at these world points.

        The result acts on each joint's child, in world axes, shape (joints, 3).
        """
        needed = self.mass @ turning + self.bias
        needed -= forces_n.ravel() @ self.origin_jacobians[bodies].reshape(-1, len(needed))
        moments = rot.cross(points_m - self.origins_m[bodies], forces_n)
        subtree = self.model.subtree[1:]
        return subtree @ needed.reshape(-1, 3) - subtree[:, bodies] @ moments


def per_axis(matrix: Array) -> Array:
    """A matrix over bodies, applied to each of their three axes alike."""
    return (matrix[:, None, :, None] * rot.IDENTITY[:, None]).reshape(3 * len(matrix), -1)
