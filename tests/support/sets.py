"""Scenery for the physics tests, and measures that owe nothing to the engine."""

import itertools
from dataclasses import replace

import numpy as np

from poise.physics_core.dynamics.rigid_body import Model
from poise.physics_core.maths import rotations as rot
from poise.physics_core.scenery import Collider, Motion, Prop, Scenery
from poise.physics_core.skeleton import Clip
from rigs import swaying
from shots import standing


def still(seconds=2.0, **options):
    """The standing figure with no sway, its soles on height 0."""
    shot = standing(seconds, lambda name, times_s: swaying(name, 0 * times_s), **options)
    return moved(shot, -soles_m(shot, shot.clip)[0].min() * rot.UP)


def moved(shot, by_m, turn=rot.IDENTITY):
    clip = shot.clip
    return replace(
        shot, clip=Clip(clip.rate_hz, turn @ clip.rotations, clip.positions_m @ turn.T + by_m)
    )


def path(positions_m, turns_rad=None):
    turns_rad = 0 * positions_m if turns_rad is None else turns_rad
    return Motion(rot.from_vector(turns_rad), positions_m)


def strip(profile, motion=None, **surface):
    """Four metres wide in X, through these points of (y, z)."""
    vertices = np.array([(x, y, z) for y, z in profile for x in (-2.0, 2.0)])
    quads = 2 * np.arange(len(profile) - 1)[:, None]
    triangles = np.concatenate([quads + np.array((0, 1, 2)), quads + np.array((1, 3, 2))])
    return Collider("strip", vertices, triangles, motion or Motion.still(), **surface)


def slab(height_m=0.0, motion=None, **surface):
    return strip([(3, height_m), (-9, height_m)], motion, **surface)


def on(shot, *colliders, **more):
    return replace(shot, scenery=Scenery(colliders, **more))


def ball(motion, radius_m=0.1, **options):
    points = rot.unit(np.random.default_rng(0).normal(size=(500, 3)))
    return Prop("ball", radius_m * np.concatenate([points, -points]), motion, **options)


def pads_m(shot, clip):
    """The lowest points of the soles' pads, shape (samples, 2, 4, 3)."""
    model = Model(shot.ragdoll)
    balls = model.ball_centres_m(clip.rotations, clip.positions_m)
    return (balls - model.ball_radii_m[:, None] * rot.UP)[:, model.pads]


def soles_m(shot, clip):
    return pads_m(shot, clip)[..., 2].min(axis=2)


def centres_m(shot, clip):
    return clip.positions_m + rot.rotate(clip.rotations, Model(shot.ragdoll).centres_m)


def com_m(shot, clip):
    model = Model(shot.ragdoll)
    return model.masses_kg @ centres_m(shot, clip) / model.mass_kg


def velocity_m_s(points_m, rate_hz):
    return np.diff(points_m, axis=0) * rate_hz


def ramped(shot, times_s, values):
    return np.interp(shot.clip.times_s, times_s, values)


def corners(half_m):
    return np.array(list(itertools.product((-1.0, 1.0), repeat=3))) * half_m


def block(middle_m, half_m, name="block"):
    quads = np.array([list(map(int, q)) for q in ("0132", "4675", "0451", "2376", "0264", "1573")])
    triangles = np.concatenate([quads[:, :3], quads[:, (0, 2, 3)]])
    return Collider(name, corners(half_m), triangles, Motion.still(middle_m))


def grid(cuts, half_m=3.0, middle_m=(0, 0, 0)):
    """A level square of `cuts` by `cuts` quads."""
    along = np.linspace(-half_m, half_m, cuts + 1)
    vertices = np.array([(x, y, 0) for y in along for x in along])
    firsts = np.add.outer(np.arange(cuts) * (cuts + 1), np.arange(cuts)).reshape(-1, 1)
    triangles = np.concatenate(
        [firsts + np.array(t) for t in ((0, 1, cuts + 2), (0, cuts + 2, cuts + 1))]
    )
    return Collider("grid", vertices, triangles, Motion.still(middle_m))
