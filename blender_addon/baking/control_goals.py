"""Where each control of a rig has to bring which bone, on every frame of a take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import Array
from ..animation.pose_sampling import Poses, inverted, rotation_part
from ..rigs.control_rig import ControlRig, Hinge, Limb

_STRAIGHT = 0.08
"""A knee nearer than this share of the limb's length to straight says little about its aim."""


class ControlGoal(NamedTuple):
    """Where a control has to bring the bone `watched`, on every frame."""

    control: str
    watched: str
    object_from_wanted: Array
    """Shape (frames, 4, 4)."""
    turns: bool
    places: bool
    after_ik: bool = False
    span: tuple[str, Array] | None = None
    """Another bone, and how far from `watched` it has to be on each frame."""


def goals_of(
    controls: ControlRig, joints: Poses, rig: Poses, posed: Mapping[str, Array]
) -> Iterator[ControlGoal]:
    """`joints` and `rig` are the source; `posed` has the take's object_from_joint by name."""
    for link in controls.links:
        if link.joint not in posed:
            continue
        offset = link.joint_from_watched
        if offset is None:
            offset = inverted(joints.of(link.joint)) @ rig.of(link.watched)
        wanted = posed[link.joint] @ offset
        span = None
        if end := link.spans_to:
            span = end.watched, rot.length((posed[end.joint] - posed[link.joint])[:, :3, 3])
        yield ControlGoal(
            link.control, link.watched, wanted, link.turns, link.places, link.after_ik, span
        )
    for limb in controls.limbs:
        yield from _bend_goals(limb, posed)


def _bend_goals(limb: Limb, posed: Mapping[str, Array]) -> Iterator[ControlGoal]:
    upper, (tip_joint, tip) = posed[limb.upper], limb.tip
    line = (posed[tip_joint] @ [*tip, 1.0] - upper[:, :, 3])[:, :3]
    root = upper @ limb.upper_from_root
    if limb.hinge is not None:
        turn = _hinge_plane(limb.hinge, upper, posed[limb.hinge.joint], line)
        root[:, :3, :3] = turn @ limb.upper_from_root[:3, :3]
        yield ControlGoal(limb.root, limb.root, root, turns=True, places=True)
    if limb.pole is not None:
        # Blender turns the chain about the line until this axis of its root faces the pole.
        up = rotation_part(root) @ [np.cos(limb.pole_angle_rad), 0, np.sin(limb.pole_angle_rad)]
        reach = rot.length(line).max()
        pole = root.copy()
        pole[:, :3, 3] += line / 2 + reach * rot.unit(_across(up, line))
        yield ControlGoal(limb.pole, limb.pole, pole, turns=False, places=True)


def _hinge_plane(hinge: Hinge, upper: Array, middle: Array, line: Array) -> Array:
    """The first joint's axes that lay the resting limb along the line, bent towards the knee."""
    rest_knee, rest_line = hinge.rest
    rest_bend = _across(rest_knee, rest_line)
    # Rigify turns the X axis into the hinge of a limb that is bent at rest.
    bent = rot.length(rest_bend) > 1e-5 * rot.length(rest_line)
    rest_bend = rot.unit(rest_bend) if bent else np.array([0.0, 0.0, -1.0])
    axis = rotation_part(upper) @ rot.unit(rot.cross(rest_line, rest_bend))
    forward = rot.unit(rot.cross(axis, line))
    bend = _across(middle[:, :3, 3] - upper[:, :3, 3], line)
    lacking = _STRAIGHT * rot.length(line) - rot.dot(bend, forward)
    bend += np.maximum(lacking, 0)[:, None] * forward
    return rot.frame(line, bend) @ rot.inverse(rot.frame(rest_line, rest_bend))


def _across(vectors: Array, line: Array) -> Array:
    along = rot.unit(line)
    return vectors - along * rot.dot(vectors, along)[..., None]
