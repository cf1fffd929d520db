"""Writes a creature's get-up: with folded legs it rolls onto its belly, and then pushes up."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.plane import flat
from ...maths.rotations import UP, Array
from ...maths.swing_twist import from_swing_twist
from ...skeleton import Clip
from ..common.part import Part
from ..tracker.creature_steps import Paws

_RATE_HZ = 30.0
_KEYS_S = np.array([0, 0.8, 1.0, 2.0, 2.3])
"""An adult's: lying, on its belly, ready, standing and steady."""
_ROLLED, _FOLDED = np.array([0, 1, 1, 1, 1]), np.array([1, 1, 1, 0, 0])
_FOLDED_REACH, _ROUNDS, _DAMPING = 0.45, 30, 0.02


def righting(part: Part, state: State, pace: float) -> Clip:
    """From how its trunk lies now, over a floor at height 0."""
    model, stand = part.model, part.reference.rotations[part.prepared(Paws).steadiest_tick]
    trunk = ~np.append(False, model.in_leg)
    own, wanted = (flat(model.offsets(each)[1])[trunk] for each in (state.rotations, stand))
    stand = rot.from_vector(np.angle(model.masses_kg[trunk] @ (own * wanted.conj())) * UP) @ stand
    standing = part.muscles.angles_rad(model.local_rotations(stand))
    keys_s = _KEYS_S * model.size**0.5 / max(pace, 0.25)
    times_s = np.arange(round(keys_s[-1] * _RATE_HZ) + 1) / _RATE_HZ
    poses = standing + _FOLDED[:, None, None] * (_folded(model, stand[0], standing) - standing)
    angles_rad = signals.through(keys_s, poses, times_s)
    tilts = state.rotations @ rot.inverse(stand)
    tilt_rad = rot.to_vector(rot.nearest(np.tensordot(model.masses_kg * trunk, tilts, 1)))
    tilts_rad = np.outer(1 - signals.through(keys_s, _ROLLED, times_s), tilt_rad)
    rotations = _posed(model, rot.from_vector(tilts_rad) @ stand[0], angles_rad)

    origins_m = model.offsets(rotations)[0]
    balls_m = model.ball_centres_m(rotations, origins_m)
    heights_m = -(balls_m[..., 2] - model.ball_radii_m).min(axis=1)
    heights_m = signals.smooth(heights_m, 0.05 * _RATE_HZ, keep_slope=False)
    com_m = heights_m[0] * rot.cross(tilts_rad, UP) + np.outer(
        heights_m, UP
    )  # It rolls, not spins.
    return Clip(_RATE_HZ, rotations, origins_m + com_m[:, None])


def _posed(model: Model, pelvis: Array, angles_rad: Array) -> Array:
    """Every body's rotation. Any leading axes are kept."""
    rotations = np.concatenate(
        [pelvis[..., None, :, :], model.neutrals @ from_swing_twist(angles_rad)], -3
    )
    for body, parent in enumerate(model.parents.tolist(), 1):
        rotations[..., body, :, :] = rotations[..., parent, :, :] @ rotations[..., body, :, :]
    return rotations


def _folded(model: Model, pelvis: Array, standing_rad: Array) -> Array:
    """The joints' angles with each paw drawn up toward the belly, as far as they allow."""

    def tips_m(angles_rad: Array) -> Array:
        rotations = _posed(
            model, np.broadcast_to(pelvis, (*angles_rad.shape[:-2], 3, 3)), angles_rad
        )
        origins_m = model.offsets(rotations)[0]
        return model.ball_centres_m(rotations, origins_m - origins_m[..., :1, :])[..., tips, :]

    tips = [np.flatnonzero(model.ball_bodies == paw)[-1] for paw in model.paws]
    goals_m, angles_rad = tips_m(standing_rad) * (1, 1, _FOLDED_REACH), standing_rad
    probes_rad = 1e-3 * np.eye(standing_rad.size).reshape(-1, *standing_rad.shape)
    probes_rad = probes_rad[model.in_leg.repeat(3)]
    for _ in range(_ROUNDS):
        now_m = tips_m(angles_rad)
        effects = (tips_m(angles_rad + probes_rad) - now_m).reshape(len(probes_rad), -1) / 1e-3
        coupling = effects @ effects.T + _DAMPING * model.size**2 * np.eye(len(effects))
        steps = np.linalg.solve(coupling, effects @ (goals_m - now_m).ravel())
        angles_rad = angles_rad + np.tensordot(steps.clip(-0.2, 0.2), probes_rad, 1) / 1e-3
        angles_rad = angles_rad.clip(model.lower_rad, model.upper_rad)
    return angles_rad
