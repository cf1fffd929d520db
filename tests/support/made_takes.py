"""Takes that are made up, for tests that need no simulation."""

from dataclasses import replace

import bpy
import numpy as np

from poise.physics_core.maths.rotations import from_vector, rotate
from poise.physics_core.scenery import Motion, Prop, Scenery
from poise.physics_core.shot import AssistUse, Take
from poise.physics_core.skeleton import Clip
from rigs import HUMAN

FRAMES = np.arange(1, 41)
NAMES = [row[0] for row in HUMAN]
FLIGHT = Motion(
    from_vector(np.outer(np.linspace(0, 9, 40), (0.6, 0, 0.8))),
    np.outer(np.linspace(0, 1, 40), (2, -1, 0.5)),
)


def take_of(job, clip=None, **fields):
    planted = np.ones((len(FRAMES), 2), bool)
    take = Take(clip or job.shot.clip, AssistUse(0, 0, 0, 0), 0, None, (), 0, planted, (0, 0, 0), 0)
    return replace(take, **fields)


def falling(job):
    """The source for 10 frames; then a jointed body that keels over, while the source stops."""
    clip, bodies = job.shot.clip, job.shot.ragdoll.bodies
    held = np.minimum(np.arange(40), 9)
    down = np.clip((np.arange(40) - 9) / 20, 0, 1)[:, None, None]
    rotations = from_vector(down * (1.5, 0, 0)) @ clip.rotations[held]
    positions = clip.positions_m[held] + down * (0, -0.6, -0.8)
    for index, body in list(enumerate(bodies))[1:]:
        offset = rotate(rotations[9:, body.parent], np.array(body.joint_in_parent_m))
        positions[9:, index] = positions[9:, body.parent] + offset
    times_s = clip.times_s[held]
    fallen = Clip(clip.rate_hz, rotations, positions)
    return take_of(job, fallen, fell_at_s=clip.times_s[12], source_times_s=times_s)


def add_object(name="Ball"):
    thing = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(thing)
    return thing


def with_props(job, *things):
    specs = tuple(Prop(thing.name, np.eye(3), Motion.still(), 5) for thing in things)
    shot = replace(job.shot, scenery=Scenery(props=specs))
    return replace(job, shot=shot, prop_uids=tuple(thing.session_uid for thing in things))
