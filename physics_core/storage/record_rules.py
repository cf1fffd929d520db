"""How the fields of a saved record must agree, once each meets its annotation.

A rule that also binds a script's records is in their `__post_init__` instead.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..directing import MOST_STRENGTH, REGIONS
from ..files.schema import expect, inside, one_of
from ..maths.rotations import Array
from ..policy import Policy
from ..policy_spaces import ACTION, OBSERVATION, joint_sizes
from ..ragdoll import RagdollSpec
from ..scenery import Collider, Motion
from ..shot import Shot, Take, Trace, lap_samples
from ..skeleton import Clip


def _lengths(values: Array | None, key: str, *allowed: int) -> None:
    if values is not None:
        wanted = " or ".join(map(str, dict.fromkeys(allowed)))
        expect(len(values) in allowed, key, f"has {len(values)} rows, not {wanted}")


def _indices(values: Array, key: str, count: int) -> None:
    expect(not values.size or values.dtype.kind in "iu", key, "holds no whole numbers")
    expect(((values >= 0) & (values < count)).all(), key, f"has an index outside 0 to {count - 1}")


def _poses(poses: Clip | Motion, key: str) -> None:
    turns, places = poses.rotations.shape[:-2], poses.positions_m.shape[:-1]
    expect(all(turns), inside(key, "rotations"), "is empty")
    expect(turns == places, inside(key, "positions_m"), f'has {places} poses, "rotations" {turns}')


def _ragdoll(ragdoll: RagdollSpec, key: str) -> None:
    branch = [-1]
    for index, body in enumerate(ragdoll.bodies):
        at = inside(key, f"bodies[{index}]")
        expect(body.name not in ragdoll.names[:index], f"{at}.name", "repeats an earlier body's")
        in_order = body.parent in (branch[1:] or branch)
        expect(in_order, f"{at}.parent", f"is {body.parent}, which breaks the depth-first order")
        ends = zip(body.lower_rad, body.upper_rad, strict=True)
        expect(all(low <= high for low, high in ends), f"{at}.lower_rad", "is above the upper")
        in_range = 0 <= body.strength <= MOST_STRENGTH
        expect(in_range, f"{at}.strength", f"is {body.strength:g}, not 0 to {MOST_STRENGTH:g}")
        if body.region is not None:
            one_of(*REGIONS)(body.region, f"{at}.region")
        branch[branch.index(body.parent) + 1 :] = [index]


def _collider(collider: Collider, key: str) -> None:
    _indices(collider.triangles, inside(key, "triangles"), len(collider.vertices_m))


def _shot(shot: Shot, key: str) -> None:
    bodies, samples = len(shot.ragdoll.bodies), len(shot.clip.positions_m)
    get_ups = {f"get_ups[{i}]": clip for i, clip in enumerate(shot.get_ups)}
    for name, clip in {"clip": shot.clip, **get_ups}.items():
        count = clip.positions_m.shape[1]
        expect(count == bodies, inside(key, name), f"has {count} bodies, not {bodies}")
    keyed = {f"pins[{i}].held": pin.held for i, pin in enumerate(shot.pins)}
    keyed |= {f"keys.{name}": values for name, values in vars(shot.keys).items()}
    lap = () if shot.live_s is None else (lap_samples(shot.clip, shot.live_s),)
    for name, values in keyed.items():
        _lengths(values, inside(key, name), 1, samples, *lap)
    if not key:
        _pin_targets(shot)


def _pin_targets(lead: Shot) -> None:
    """Every character's pins point into the first one's scene."""
    for index, shot in enumerate(cast := lead.characters):
        for i, pin in enumerate(shot.pins):
            at = inside(f"others[{index - 1}]" if index else "", f"pins[{i}]")
            if pin.to_prop is not None:
                _indices(np.array(pin.to_prop), f"{at}.to_prop", len(lead.scenery.props))
            if pin.to_character is not None:
                character, body = pin.to_character
                _indices(np.array(character), f"{at}.to_character[0]", len(cast))
                one_of(*cast[character].ragdoll.names)(body, f"{at}.to_character[1]")


def _policy(policy: Policy, key: str) -> None:
    is_joints = policy.method == "joints"
    inputs, actions = joint_sizes(policy.ragdoll) if is_joints else (OBSERVATION.size, ACTION.size)
    for i, layer in enumerate(policy.layers):
        _lengths(layer.weights, inside(key, f"layers[{i}].weights"), inputs)
        inputs = layer.weights.shape[1]
        _lengths(layer.biases, inside(key, f"layers[{i}].biases"), inputs)
    expect(inputs == actions, inside(key, "layers"), f"gives {inputs} actions, not {actions}")
    poses, bodies = policy.poses_m.shape[:2]
    fits = poses > 0 and bodies == len(policy.ragdoll.bodies)
    expect(fits, inside(key, "poses_m"), "does not hold poses of the ragdoll")


def _trace(trace: Trace, key: str) -> None:
    _lengths(trace.assist_n, inside(key, "assist_n"), len(trace.com_m))
    for name in ("contact_samples", "supporting"):
        _lengths(getattr(trace, name), inside(key, name), len(trace.contacts_m))
    _indices(trace.contact_samples, inside(key, "contact_samples"), len(trace.com_m))


def _take(take: Take, key: str) -> None:
    samples = len(take.clip.positions_m)
    for name in ("planted", "source_times_s", "toes_rad"):
        _lengths(getattr(take, name), inside(key, name), samples)
    for i, prop in enumerate(take.props):
        _lengths(prop.positions_m, inside(key, f"props[{i}].positions_m"), 1, samples)
    if take.trace is not None:
        _lengths(take.trace.com_m, inside(key, "trace.com_m"), samples)


RECORD_RULES: dict[type, Callable[[Any, str], None]] = {
    Clip: _poses,
    Motion: _poses,
    RagdollSpec: _ragdoll,
    Collider: _collider,
    Shot: _shot,
    Policy: _policy,
    Trace: _trace,
    Take: _take,
}
