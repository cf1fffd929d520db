"""Finds the joint torques that best serve a set of tasks, given what the floor can return.

With no tasks the muscles alone would decide the accelerations. Each task adds a weighted
least-squares term. Eliminating the accelerations leaves a problem in the six numbers of the
outside wrench, which must be a sum of forces inside the contacts' friction cones. A joint at
its torque cap adds one number more.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ... import kernel
from ...dynamics.muscles import Pull
from ...dynamics.rigid_body import Dynamics, add_per_axis
from ...maths import rotations as rot
from ...maths.rotations import IDENTITY, UP, Array
from .assist import ENOUGH_M_S2, TOLERATED_M_S2, Allowance

_FRICTION, _SLIDING_M_S = 0.85, 0.6
_AROUND = np.arange(6) * np.pi / 3
_CONE_EDGES = np.stack([_FRICTION * np.cos(_AROUND), _FRICTION * np.sin(_AROUND), np.ones(6)], 1)
_CONTACT_EASE = 15.0
"""Per kg of the body. Higher meets the tasks more exactly; lower shares the load more evenly."""
_CAP_ROUNDS, _MOST_BEFORE_HOLDING = 3, 14
"""The second counts the balances."""
LEAST_NORMAL_Z = 0.7
"""The least upward part of a normal that is ground, and not the side of an edge."""
FIRST_GUESS = np.array([0, 0, 1e-2, 0, 0, 0])


class Tasks(NamedTuple):
    """Weighted goals of the form `rows @ accelerations = wanted`, over all accelerations.

    A weight is the mass [kg] or inertia [kg·m²] with which a wish counts against the body's own.
    """

    rows: Array
    wanted: Array
    weights: Array


class Contacts(NamedTuple):
    bodies: Array
    points_m: Array
    readiness: Array
    """How willingly each takes load, from 0 to 1."""
    cones: Array = _CONE_EDGES
    """The edges of the friction cones: one set for all, or one each."""


def cones(normals: Array, frictions: Array) -> Array:
    """For contacts with these surfaces, shape (contacts, edges, 3)."""
    normals = np.where(normals[:, 2:] > LEAST_NORMAL_Z, normals, UP)
    along = _CONE_EDGES - (normals @ _CONE_EDGES.T)[..., None] * normals[:, None]
    along -= (UP - normals[:, 2:] * normals)[:, None]
    return normals[:, None] + frictions[:, None, None] * along


def sliding_cones(normals: Array, slips_m_s: Array, friction: float) -> Array:
    """For any surfaces, walls too. A contact that slides has only the edge that drags."""
    sliding = rot.capped(slips_m_s / _SLIDING_M_S, 1.0)
    circle = (_CONE_EDGES - UP) / _FRICTION
    across = circle @ rot.inverse(rot.frame(normals, np.array([1.0, 1e-3, 2e-3])))
    free = (1 - rot.length(sliding))[:, None, None]
    return normals[:, None] + friction * (free * across - sliding[:, None])


class Solution(NamedTuple):
    torques_nm: Array
    accelerations: Array
    forces_n: Array
    """At each contact."""
    assist: Array | None
    strain: Array
    """The wrench problem's dual variable: the next tick's first guess."""


class Problem(NamedTuple):
    """The whole-body problem of one tick."""

    dynamics: Dynamics
    pull: Pull
    clip_turning: Array
    """The feed-forward: the clip's angular accelerations."""
    contacts: Contacts
    allowance: Allowance | None
    tasks: list[Tasks]
    stops: list[Tasks]
    """Wishes that count only where the others would take `rows @ accelerations` above them."""


def solve_in_numpy(problem: Problem, caps_nm: Array, guess: Array) -> Solution:
    solver, stops = _Solver(problem), _joined(problem.stops)
    solver.add(_joined(problem.tasks))
    solution = solver.solve(guess, caps_nm)
    locking = stops.rows @ solution.accelerations > stops.wanted
    if not locking.any():
        return solution
    solver.add(Tasks(*(each[locking] for each in stops)))
    return solver.solve(solution.strain, caps_nm)


def solve_in_kernel(problem: Problem, caps_nm: Array, guess: Array) -> Solution:
    dynamics, pull, clip_turning, contacts, allowance, tasks, stops = problem
    model, state, count = dynamics.model, dynamics.state, len(contacts.bodies)
    rows, wanted, weights = (
        b"".join([kernel.packed(each) for each in part])
        for part in zip(*tasks, *stops, strict=True)
    )
    counts = [sum([len(each.wanted) for each in part]) for part in (tasks, stops)]
    most = allowance[:2] if allowance else (-1.0, 0.0)
    torques, accelerations, forces, assist, strain, assisted = kernel.call(
        "solve_whole_body",
        ((model.count - 1, 3), (model.width,), (count, 3), (2, 3), (6,), ()),
        *(model, state.rotations, state.com_m, dynamics.origins, dynamics.mass, dynamics.bias),
        *(*pull, clip_turning, rows, wanted, weights, *contacts),
        *(allowance.freest(model.mass_kg) if allowance else b"", caps_nm, guess),
        (
            *counts,
            count,
            contacts.cones.ndim == 2,
            _CONTACT_EASE,
            *most,
            TOLERATED_M_S2,
            ENOUGH_M_S2,
        ),
    )
    # Copies, because a run keeps these two from every tick.
    return Solution(
        torques, accelerations, forces, assist.copy() if assisted else None, strain.copy()
    )


solve = solve_in_kernel if kernel.LIBRARY else solve_in_numpy


def _joined(parts: list[Tasks]) -> Tasks:
    return Tasks(*map(np.concatenate, zip(*parts, strict=True)))


class _Solver:
    def __init__(self, problem: Problem) -> None:
        dynamics, pull, clip_turning, contacts, allowance, *_ = problem
        model, com = dynamics.model, dynamics.state.com_m
        self._dynamics, self._contacts, self._allowance = dynamics, contacts, allowance
        across, stiffened = model.across_joints, dynamics.mass.copy()
        add_per_axis(stiffened, (across.T * pull.yielding_kg_m2) @ across)
        self._cost = np.zeros((len(stiffened) + 3,) * 2)
        self._cost[3:, 3:] = stiffened
        self._wish = np.zeros(len(self._cost))
        self._wish[3:] = stiffened @ clip_turning.ravel()
        self._wish[3:] += (model.across_joints.T @ pull.torques_nm).ravel()

        # The balances: `rows @ accelerations + constants = edges.T @ sizes of the edge forces`.
        self._rows = np.zeros((6, len(self._cost)))
        self._rows[:3, :3] = model.mass_kg * IDENTITY
        self._rows[3:, 3:] = dynamics.mass.reshape(model.count, 3, -1).sum(axis=0)
        self._constants = np.concatenate(
            [model.mass_kg * model.gravity_m_s2 * UP, dynamics.bias.reshape(-1, 3).sum(axis=0)]
        )
        edges = np.empty((len(contacts.bodies), len(_CONE_EDGES), 6))
        edges[..., :3] = contacts.cones
        edges[..., 3:] = contacts.cones @ rot.skew(com - contacts.points_m)
        self._edges = edges.reshape(-1, 6)
        self._ease = (_CONTACT_EASE * model.mass_kg * contacts.readiness).repeat(len(_CONE_EDGES))

    def add(self, tasks: Tasks) -> None:
        weighted = tasks.rows.T * tasks.weights
        self._cost += weighted @ tasks.rows
        self._wish += weighted @ tasks.wanted

    def solve(self, guess: Array, caps: Array) -> Solution:
        """With the caps met, if a few rounds of holding joints at theirs can do it."""
        for _ in range(_CAP_ROUNDS):
            solution = self._solve_once(guess)
            sizes = rot.length(solution.torques_nm)
            over = np.flatnonzero(sizes > 1.03 * caps)
            if not len(over) or len(self._rows) > _MOST_BEFORE_HOLDING:
                break
            self._hold(over, solution.torques_nm[over] / sizes[over, None], caps[over])
            guess = solution.strain
        return solution._replace(torques_nm=rot.capped(solution.torques_nm, caps))

    def _hold(self, joints: Array, axes: Array, torques_nm: Array) -> None:
        """Fixes these joints' torques about these axes: one more balance each."""
        dynamics, contacts = self._dynamics, self._contacts
        subtree = dynamics.model.subtree[1:][joints]
        picks = (subtree[..., None] * axes[:, None]).reshape(len(joints), -1)
        carried = rot.cross(axes, dynamics.carried_kg_m()[joints])
        self._rows = np.vstack([self._rows, np.hstack([carried, picks @ dynamics.mass])])
        constants = picks @ dynamics.bias + dynamics.model.gravity_m_s2 * carried[:, 2] - torques_nm
        self._constants = np.append(self._constants, constants)
        arms = contacts.points_m - dynamics.origins[1:][joints, :1]
        moments = rot.cross(axes[:, None], arms) * subtree[:, contacts.bodies, None]
        moments = contacts.cones @ moments[..., None]
        self._edges = np.hstack([self._edges, moments.reshape(len(joints), -1).T])

    def _solve_once(self, guess: Array) -> Solution:
        dynamics, contacts, count = self._dynamics, self._contacts, len(self._rows)
        responses = np.linalg.solve(self._cost, np.vstack([self._rows, self._wish]).T)
        seen = self._rows @ responses
        give, wanted = seen[:, :count], seen[:, count] + self._constants
        if count > 6:
            give[6:, 6:] += 1e-3 * np.eye(count - 6)  # the same joint may be held twice
            guess = np.append(guess, np.zeros(count - 6))
        strain = self._least_strain(give, wanted, guess)

        assist = None
        if self._allowance is not None:
            willing = self._allowance.willingness(strain @ give @ strain, dynamics.model.mass_kg)
            if willing is not None:
                assist, strain = self._with_assist(self._allowance, willing, give, wanted, strain)
        sizes = self._ease * np.maximum(self._edges @ strain, 0)
        forces = (sizes.reshape(-1, 1, len(_CONE_EDGES)) @ contacts.cones)[:, 0]
        accelerations = responses[:, count] - responses[:, :count] @ strain
        # The assist acts on the pelvis, which hangs from no joint, so it does not appear here.
        torques = dynamics.joint_torques_nm(
            accelerations, contacts.bodies, contacts.points_m, forces
        )
        return Solution(torques, accelerations, forces, assist, strain[:6])

    def _with_assist(
        self, allowance: Allowance, willing: Array, give: Array, wanted: Array, guess: Array
    ) -> tuple[Array, Array]:
        """Lets a force and torque on the pelvis's centre make up what the contacts lack."""
        dynamics = self._dynamics
        pelvis = dynamics.model.centre_m(dynamics.state, 0)
        effect = np.eye(len(give), 6)
        effect[3:6, :3] = rot.skew(pelvis - dynamics.state.com_m)
        strain = self._least_strain(give + effect @ willing @ effect.T, wanted, guess)
        unbounded = (willing @ (strain @ effect)).reshape(2, 3)
        assist = rot.capped(unbounded, np.array([allowance.force_n, allowance.torque_nm]))
        if (assist != unbounded).any():
            strain = self._least_strain(give, wanted - effect @ assist.ravel(), strain)
        return assist, strain

    def _least_strain(self, give: Array, wanted: Array, guess: Array) -> Array:
        """Solves `give @ y + edges.T @ (ease · max(edges @ y, 0)) = wanted` by Newton's method.

        The left side is the gradient of a convex function; a step must lower that function.
        """
        edges, ease = self._edges, self._ease

        def height(y: Array) -> float:
            return float(y @ (give @ y - 2 * wanted) + ease @ np.maximum(edges @ y, 0) ** 2)

        strain, weighted = guess, edges.T * ease
        pressing = edges @ strain > 0
        for attempt in range(30):
            better = np.linalg.solve(give + (weighted * pressing) @ edges, wanted)
            if ((now_pressing := edges @ better > 0) == pressing).all():
                return better
            if attempt > 3:  # full steps nearly always settle sooner, but they can cycle
                before = height(strain)
                for _ in range(12):
                    if height(better) < before:
                        break
                    better = strain + 0.4 * (better - strain)
                now_pressing = edges @ better > 0
            strain, pressing = better, now_pressing
        return strain
