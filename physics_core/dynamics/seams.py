"""Where to cut a ragdoll that is too large for one of PyBullet's multibodies."""

from __future__ import annotations

import numpy as np

from ..ragdoll import RagdollSpec
from .rigid_body import Model

MOST_COORDINATES = 128
"""Of one multibody's position. Past this, PyBullet reads and writes wrong values with no error."""
_BASE, _BALL, _HINGE = 7, 4, 1


def has_seams(ragdoll: RagdollSpec) -> bool:
    hinges = len(ragdoll.pair("foot"))
    return _BASE + _BALL * (len(ragdoll.bodies) - 1) + _HINGE * hinges > MOST_COORDINATES


def sections(model: Model) -> list[list[int]]:
    """The bodies of each multibody, depth first, the pelvis's first. Mostly there is just one.

    A seam is a constraint, which gives a little under load. So tails, hair and necks are cut off
    before anything that bears weight, each time the largest branch that fits in a multibody.
    """
    carries = model.subtree.astype(bool)
    coordinates = np.full(model.count, _BALL)
    coordinates[model.feet] += _HINGE
    bears = carries @ (model.human | np.append(False, model.in_leg))
    left, cut_off = np.ones(model.count, bool), []
    while (needed := (carries & left) @ coordinates + _BASE - _BALL)[0] > MOST_COORDINATES:
        fitting = np.flatnonzero(left & (needed <= MOST_COORDINATES))
        root = max(fitting, key=lambda body: (not bears[body], needed[body]))
        cut_off.append(np.flatnonzero(carries[root] & left).tolist())
        left &= ~carries[root]
    return [np.flatnonzero(left).tolist(), *cut_off]
