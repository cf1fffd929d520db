"""The ragdoll's equations of motion.

The coordinates are the centre of mass and each body's world orientation. In them the mass
matrix has no translation block, gravity drops out, and every Jacobian is a row of levers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..directing import regions_of
from ..errors import require
from ..kernel import twinned
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..ragdoll import EXTRA, MOST_BODIES, RagdollSpec
from ..shot import GRAVITY_M_S2

_QUARTER_TURN = rot.skew(-rot.UP)
_STRAIGHT_TOES = np.zeros((2, 2))


class State(NamedTuple):
    """Where the ragdoll is and how it moves; may have a leading time axis."""

    rotations: Array
    """world_from_body, shape (bodies, 3, 3)."""
    spins_rad_s: Array
    """Angular velocities in world axes, shape (bodies, 3)."""
    com_m: Array
    com_m_s: Array
    toes: Array = _STRAIGHT_TOES
    """Per foot: the toes' angle [rad] and its rate. Only the engine uses them."""


class Model:
    """A `RagdollSpec` as the constant arrays that the equations need."""

    def __init__(self, spec: RagdollSpec, gravity_m_s2: float = GRAVITY_M_S2) -> None:
        bodies = spec.bodies
        require(
            len(bodies) <= MOST_BODIES,
            f"The ragdoll has {len(bodies)} bodies, over the limit of {MOST_BODIES}; use fewer.",
        )
        self.spec, self.gravity_m_s2 = spec, gravity_m_s2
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
        self.neutrals = rot.from_vector(
            np.array([b.neutral_rad for b in bodies[1:]]).reshape(-1, 3)
        )
        self.lower_rad = np.array([body.lower_rad for body in bodies[1:]])
        self.upper_rad = np.array([body.upper_rad for body in bodies[1:]])
        self.thighs, self.shins, self.feet = (spec.pair(p) for p in ("thigh", "shin", "foot"))
        self.parts = [name.partition(".")[0] for name in spec.names]
        """The bodies' names without their sides."""
        self.regions = regions_of(spec)
        self.human = np.array([bool(self.feet) and not b.name.startswith(EXTRA) for b in bodies])
        """Per body, whether it has a humanoid's role."""
        limbs = np.array([region.partition(".")[0] for region in self.regions])
        self.in_arm = (self.human & (limbs == "arm"))[1:]
        """Per joint, as is `in_leg`, which has every limb that a creature stands on."""
        self.in_leg = self.human & (limbs == "leg") if self.feet else np.isin(limbs, ("arm", "leg"))
        self.in_leg = self.in_leg[1:]
        legs = np.flatnonzero(self.in_leg) + 1
        self.paws: list[int] = np.setdiff1d(legs, self.parents[self.in_leg]).tolist()
        """The last body of each leg."""
        self.extremities = np.setdiff1d(
            np.flatnonzero(self.human & (limbs != "head")), self.parents[self.human[1:]]
        )
        """A humanoid's hands and feet."""
        self.hips: list[int] = np.setdiff1d(self.parents[self.in_leg], legs).tolist()
        """The bodies that the legs hang from."""

        self.subtree = np.eye(count)
        """[k, i] is 1 where body k carries body i, or is it."""
        levers = np.zeros((count, count, 3))
        for i, body in enumerate(bodies[1:], 1):
            self.subtree[:, i] += self.subtree[:, body.parent]
            levers[:, i] = levers[:, body.parent]
            levers[body.parent, i] = body.joint_in_parent_m
        to_centres = levers + np.eye(count)[..., None] * self.centres_m
        to_com = (self.masses_kg @ to_centres / self.mass_kg)[:, None]
        self.carried_kg_m = self.masses_kg @ to_centres
        """In each body: its lever times the mass beyond that lever."""
        self.levers_m = np.concatenate([levers - to_com, to_centres - to_com], axis=1)
        """[k, i], in body k: its part of the way from the centre of mass to origin i.
        The bodies' centres follow the origins."""
        self.across_joints = np.eye(count)[1:] - np.eye(count)[self.parents]
        """Child minus parent, shape (joints, bodies)."""

        balls = [
            (i, end, shape.radius_m)
            for i, body in enumerate(bodies)
            if self.human[i] or not self.feet
            for shape in (body.shapes[1:] if i in self.feet else body.shapes)
            for end in dict.fromkeys((shape.start_m, shape.end_m))
        ]
        self.ball_bodies, self.balls_m, self.ball_radii_m = map(np.array, zip(*balls, strict=True))
        """The spheres that can touch the floor: capsule ends, and the pads of the soles.
        A tail that is added to a humanoid has none, for it bears no weight."""
        self.soles = np.flatnonzero(np.isin(self.ball_bodies, self.paws))
        self.pads = self.soles.reshape(2, 4) if self.feet else np.zeros((0, 4), int)
        """Per foot, its balls: the heel's two, then the forefoot's two."""
        self.toes_m = np.array([bodies[foot].toes_m for foot in self.feet])
        to_balls = np.eye(count)[:, self.ball_bodies, None] * self.balls_m
        self.ball_levers_m = self.levers_m[:, self.ball_bodies] + to_balls
        self.weighted_levers = self.levers_m[:, count:] * np.sqrt(self.masses_kg)[:, None]
        every = (self.levers_m[:, :count], self.weighted_levers, self.ball_levers_m)
        self.point_levers = np.concatenate(every, axis=1).swapaxes(0, 1).reshape(-1, 3 * count)
        self.rows = np.eye(3 + 3 * count).reshape(-1, 3, 3 + 3 * count)[1:]
        """Per body, the rows that pick its angular acceleration out of all accelerations."""

        self.width = 3 + 3 * count
        """Of all accelerations."""
        moments = np.einsum("kia,lib->klab", self.weighted_levers, self.weighted_levers)
        constants = (
            (count, len(self.ball_bodies), self.mass_kg, gravity_m_s2),
            *(self.parents, self.masses_kg, self.inertias_kg_m2, self.centres_m),
            *(self.joints_in_parent_m, self.carried_kg_m, self.subtree, self.levers_m[:, count:]),
            *(moments, self.ball_bodies, self.balls_m, self.ball_levers_m),
            *(self.neutrals, self.lower_rad, self.upper_rad),
        )
        self.packed = b"".join(np.asarray(each, float).tobytes() for each in constants)
        """For the kernel, whose `model_of` reads it in this order."""

    def offsets(self, rotations: Array) -> tuple[Array, Array]:
        """Body origins and body centres, from the centre of mass [m]."""
        origins_m, centres_m = _offsets(self, rotations, (rotations.size // (9 * self.count),))
        return origins_m, centres_m

    def origins_m(self, rotations: Array, com_m: Array) -> Array:
        return com_m[..., None, :] + self.offsets(rotations)[0]

    def local_rotations(self, rotations: Array) -> Array:
        """parent_from_body at each joint."""
        return rot.inverse(rotations[..., self.parents, :, :]) @ rotations[..., 1:, :, :]

    def centre_m(self, state: State, body: int) -> Array:
        """One body's centre of mass, in the world."""
        levers = self.levers_m[:, self.count + body]
        return state.com_m + rot.rotate(state.rotations, levers).sum(axis=0)

    def ball_centres_m(self, rotations: Array, origins_m: Array) -> Array:
        turned = rot.rotate(rotations[..., self.ball_bodies, :, :], self.balls_m)
        return origins_m[..., self.ball_bodies, :] + turned

    def toe_reach_m(self, rotations: Array) -> Array:
        """Per foot, from the ball to the tips of toes that lie on the floor."""
        right = rotations[..., 0][..., self.feet, :]
        return right @ _QUARTER_TURN * self.toes_m[:, None]

    def world_inertias(self, rotations: Array) -> Array:
        return (rotations * self.inertias_kg_m2[:, None]) @ rot.inverse(rotations)

    def angular_momentum(self, rotations: Array, spins_rad_s: Array) -> Array:
        """About the centre of mass [kg·m²/s]."""
        samples = spins_rad_s.size // (3 * self.count)
        return _angular_momenta(self, rotations, spins_rad_s, (samples,))[0]

    def moved_inertias_kg_m2(self, rotations: Array) -> Array:
        """Per joint, the inertia of all that hangs from it, averaged over its axes."""
        origins, centres = self.offsets(rotations)
        squared = rot.length(centres[None] - origins[:, None]) ** 2
        each = self.inertias_kg_m2.mean(axis=1) + 2 / 3 * self.masses_kg * squared
        return (self.subtree * each).sum(axis=1)[1:]


class Dynamics:
    """The equations at one instant: `mass @ turning + bias = torques on the bodies`.

    `turning` is the bodies' angular accelerations, flattened. "All accelerations" are the
    centre of mass's three, followed by those.
    """

    def __init__(self, model: Model, state: State) -> None:
        self.model, self.state = model, state
        terms = _equations(model, state.rotations, state.spins_rad_s, state.com_m, state.com_m_s)
        self.origins, self.balls, self.mass, self.bias, self.angular_momentum = terms
        """Each body's origin, and each ball's centre, has three rows: its position, its velocity,
        and the acceleration that the spins alone cause."""

    def ball_rows(self, blends: Array) -> Array:
        """Maps all accelerations to those of blends of balls, less `balls[:, 2]`.

        `blends` has shape (points, balls); the result has three rows for each point.
        """
        return blend_rows(self.model, self.state.rotations, blends, (len(blends),))[0]

    def joint_torques_nm(
        self, accelerations: Array, bodies: Array, points_m: Array, forces_n: Array
    ) -> Array:
        """Inverse dynamics, given the outside forces on these bodies at these world points.

        The result acts on each joint's child, in world axes, shape (joints, 3).
        """
        subtree = self.model.subtree[1:]
        needed = subtree @ (self.mass @ accelerations[3:] + self.bias).reshape(-1, 3)
        carried_m_s2 = accelerations[:3] + self.model.gravity_m_s2 * rot.UP
        needed += rot.cross(self.carried_kg_m(), carried_m_s2)
        forces = subtree[:, bodies] @ np.concatenate([forces_n, rot.cross(points_m, forces_n)], 1)
        return needed - forces[:, 3:] + rot.cross(self.origins[1:, 0], forces[:, :3])

    def free_torques_nm(self, accelerations: Array) -> Array:
        """The same for a body that is held up by its pelvis."""
        nowhere = np.zeros((0, 3))
        return self.joint_torques_nm(accelerations, np.zeros(0, int), nowhere, nowhere)

    def carried_kg_m(self) -> Array:
        """Per joint, the first moment about it of the mass that hangs from it."""
        model = self.model
        return model.subtree[1:] @ rot.rotate(self.state.rotations, model.carried_kg_m)


@twinned(
    lambda model, *_: (
        (model.count, 3, 3),
        (len(model.ball_bodies), 3, 3),
        (3 * model.count, 3 * model.count),
        (3 * model.count,),
        (3,),
    )
)
def _equations(
    model: Model, turn: Array, spins: Array, com_m: Array, com_m_s: Array
) -> list[Array]:
    count, back, spin = model.count, np.ascontiguousarray(rot.inverse(turn)), rot.skew(-spins)
    sweep = back @ spin
    points = model.point_levers @ np.concatenate([back, sweep, sweep @ spin], 2).reshape(-1, 9)
    points[:, :6] += np.concatenate([com_m, com_m_s])
    centres = rot.skew(model.weighted_levers @ back).swapaxes(1, 2).reshape(3 * count, -1)
    inertias = (turn * model.inertias_kg_m2[:, None]) @ back
    mass = centres @ centres.T
    np.einsum("iaib->iab", mass.reshape(count, 3, count, 3))[...] += inertias
    gyroscopic = spin @ (inertias @ spins[..., None])
    bias = centres @ points[count : 2 * count, 6:].ravel() - gyroscopic.ravel()
    origins, balls = points[:count].reshape(-1, 3, 3), points[2 * count :].reshape(-1, 3, 3)
    return [origins, balls, mass, bias, (mass @ spins.ravel()).reshape(-1, 3).sum(axis=0)]


@twinned(lambda model, turn, blends, sizes: ((3 * len(blends), model.width),))
def blend_rows(model: Model, turn: Array, blends: Array, sizes: tuple[int]) -> list[Array]:
    levers = blends @ model.ball_levers_m @ rot.inverse(turn)
    rows = np.empty((*sizes, 3, model.count + 1, 3))
    rows[:, :, 0], rows[:, :, 1:] = rot.IDENTITY, rot.skew(levers).transpose(1, 3, 0, 2)
    return [rows.reshape(-1, model.width)]


@twinned(lambda model, turn, samples: (turn.shape[:-1],) * 2)
def _offsets(model: Model, turn: Array, samples: tuple[int]) -> list[Array]:
    both = np.tensordot(turn, model.levers_m, ((-3, -1), (0, 2))).swapaxes(-1, -2)
    return [both[..., : model.count, :], both[..., model.count :, :]]


@twinned(lambda model, turn, spins, samples: ((*spins.shape[:-2], 3),))
def _angular_momenta(model: Model, turn: Array, spins: Array, samples: tuple[int]) -> list[Array]:
    centres, velocities = model.offsets(turn)[1], model.offsets(rot.skew(spins) @ turn)[1]
    own = rot.rotate(model.world_inertias(turn), spins).sum(axis=-2)
    return [own + model.masses_kg @ rot.cross(centres, velocities)]


def add_per_axis(matrix: Array, per_body: Array) -> None:
    """Adds a matrix over bodies to each of the three axes of one over their coordinates."""
    count = len(per_body)
    np.einsum("iaja->aij", matrix.reshape(count, 3, count, 3))[...] += per_body
