"""Finds the joint torques that best serve a set of tasks, given what the floor can return.

With no tasks the muscles alone would decide the accelerations. Each task adds a weighted
least-squares term. Eliminating the accelerations leaves a problem in the six numbers of the
outside wrench, which must be a sum of forces inside the contacts' friction cones.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import rotations as rot
from .dynamics import Dynamics
from .muscles import Pull, capped
from .rotations import IDENTITY, Array
from .shot import ASSIST_LEVER_M, GRAVITY_M_S2

_FRICTION = 0.85
_AROUND = np.arange(6) * np.pi / 3
_CONE_EDGES = np.stack([_FRICTION * np.cos(_AROUND), _FRICTION * np.sin(_AROUND), np.ones(6)], 1)
_CONTACT_EASE = 15.0
"""Per kg of the body. Higher meets the tasks more exactly; lower shares the load more evenly."""
TUNE = dict(strain=6.0, aease=3.0)


class Tasks(NamedTuple):
    """Wishes of the form `rows @ accelerations = wanted`.

    The accelerations are the centre of mass's, then each body's angular one. A weight is the
    mass [kg] or inertia [kg·m²] with which its wish counts against the body's own.
    """

    rows: Array
    wanted: Array
    weights: Array

    @classmethod
    def join(cls, *parts: Tasks) -> Tasks:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Contacts(NamedTuple):
    bodies: Array
    points_m: Array
    readiness: Array
    """How willingly each takes load, from 0 to 1."""


class Solution(NamedTuple):
    torques_nm: Array
    accelerations: Array
    assist: Array | None
    strain: Array
    """The wrench problem's dual variable: the next tick's first guess."""


def solve(
    dynamics: Dynamics,
    pull: Pull,
    clip_turning: Array,
    tasks: Tasks,
    contacts: Contacts,
    assist_ceiling_n: tuple[float, float],
    guess: Array,
) -> Solution:
    """`clip_turning` is the feed-forward: each body's angular acceleration in the clip."""
    model, com = dynamics.model, dynamics.state.com_m
    stiffened = dynamics.mass + pull.added_mass(model)
    weighted = tasks.rows.T * tasks.weights
    cost = weighted @ tasks.rows
    cost[3:, 3:] += stiffened
    wishes = np.zeros((len(cost), 7))
    wishes[:, 6] = weighted @ tasks.wanted
    wishes[3:, 6] += stiffened @ clip_turning.ravel()
    wishes[3:, 6] += (model.across_joints.T @ pull.torques_nm).ravel()
    # The first six columns map accelerations to the outside wrench about the centre of mass.
    wishes[:3, :3] = model.mass_kg * IDENTITY
    wishes[3:, 3:6] = dynamics.mass.reshape(len(stiffened), -1, 3).sum(axis=1)
    responses = np.linalg.solve(cost, wishes)
    seen = wishes[:, :6].T @ responses
    give, wrench = seen[:, :6], seen[:, 6]
    wrench[2] += model.mass_kg * GRAVITY_M_S2
    wrench[3:] += dynamics.bias.reshape(-1, 3).sum(axis=0)

    edges = np.empty((len(contacts.bodies), len(_CONE_EDGES), 6))
    edges[..., :3] = _CONE_EDGES
    edges[..., 3:] = _CONE_EDGES @ rot.skew(com - contacts.points_m)
    edges = edges.reshape(-1, 6)
    ease = np.repeat(_CONTACT_EASE * model.mass_kg * contacts.readiness, len(_CONE_EDGES))
    strain = _least_strain(give, wrench, edges, ease, guess)

    bodies, points, assist = contacts.bodies, contacts.points_m, None
    if assist_ceiling_n[0] > 0:
        shortfall = float(strain @ give @ strain) / model.mass_kg
        share = (shortfall / TUNE["strain"]) ** 0.5 - 0.25
        if share > 0:
            pelvis = dynamics.origins_m[0] + dynamics.state.rotations[0] @ model.centres_m[0]
            about_com = np.eye(6)
            about_com[3:, :3] = rot.skew(pelvis - com)
            willing = np.repeat([1, ASSIST_LEVER_M**2], 3) * TUNE["aease"] * min(share, 3) * model.mass_kg
            assisted = give + (about_com * willing) @ about_com.T
            strain = _least_strain(assisted, wrench, edges, ease, strain)
            unbounded = (willing * (strain @ about_com)).reshape(2, 3)
            assist = capped(unbounded, np.array(assist_ceiling_n))
            if not np.array_equal(assist, unbounded):
                strain = _least_strain(give, wrench - about_com @ assist.ravel(), edges, ease, strain)

    forces = (ease * np.maximum(edges @ strain, 0)).reshape(-1, len(_CONE_EDGES)) @ _CONE_EDGES
    if assist is not None:
        bodies, points = np.append(bodies, 0), np.vstack([points, pelvis])
        forces = np.vstack([forces, assist[0]])
    accelerations = responses[:, 6] - responses[:, :6] @ strain
    torques = dynamics.joint_torques_nm(accelerations[3:], bodies, points, forces)
    return Solution(torques, accelerations, assist, strain)


def _least_strain(give: Array, wrench: Array, edges: Array, ease: Array, guess: Array) -> Array:
    """Solves `give @ y + edges.T @ (ease · max(edges @ y, 0)) = wrench` by Newton's method.

    The left side is the gradient of a convex function, so a step that lowers it is progress.
    """

    def height(y: Array) -> float:
        return float(y @ (0.5 * give @ y - wrench) + 0.5 * ease @ np.maximum(edges @ y, 0) ** 2)

    strain, weighted = guess, edges.T * ease
    for _ in range(25):
        pressing = edges @ strain > 0
        better = np.linalg.solve(give + (weighted * pressing) @ edges, wrench)
        if np.array_equal(edges @ better > 0, pressing):
            return better
        before = height(strain)
        for _ in range(12):
            if height(better) < before:
                break
            better = strain + 0.3 * (better - strain)
        strain = better
    return strain
