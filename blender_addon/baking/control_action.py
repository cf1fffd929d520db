"""Keys a control rig so that its joints play a take.

Poise has no model of the rig's constraints. It plays the whole action, corrects every control by
what its bone still misses, and plays it again; a few such passes settle all frames at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import Array
from ..animation.playback import Playback, alone
from ..animation.pose_sampling import inverted, rotation_part, sample_matrices, staged
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from ..rigs.control_rig import ControlRig, line_of
from ..rigs.reader import Source
from .action import TOLERANCE_M, TOLERANCE_RAD, new_take_action
from .control_goals import ControlGoal, goals_of
from .posed_rig import OBJECT, Values
from .posing import Posing, changed_channels

_MOST_PASSES = 12
_SETTLED_M = 3e-4
_SETTLED_RAD = 5e-4

Matrices = dict[str, Array]
"""object_from_bone by name, shape (frames, 4, 4)."""


def bake_controls(
    armature: Any, playback: Playback, source: Source, retimed: Source | None, posing: Posing
) -> Any:
    """A new action, checked on every frame. It is not assigned."""
    controls, paced = source.controls, retimed or source
    assert controls is not None
    posed = {source.skeleton.names[bone]: m for bone, m in posing.object_from_bone.items()}
    goals = list(goals_of(controls, paced.poses, paced.rig_poses, posed))
    values = changed_channels(source.rig_poses, paced.rig_poses)
    values |= {key: value for key, value in posing.values.items() if key[0] == OBJECT}
    keys = _Keys(source, controls, values)
    moved = {name for goal in goals for name in (goal.control, goal.watched)}
    names = sorted(moved | set(posed) | {controls.parents[g.control] or g.control for g in goals})

    def play(without: Sequence[tuple[str, str]]) -> Matrices:
        action = new_take_action(armature, playback, source, keys.values, controls.switches)
        try:
            with staged(armature, alone(armature, action)) as stage:
                for bone, constraint in without:
                    stage.rig.pose.bones[bone].constraints[constraint].influence = 0
                    stage.rig.pose.bones[bone].constraints[constraint].target = None
                return sample_matrices(stage, source.poses.frames.tolist(), names)
        finally:
            bpy.data.actions.remove(action)

    # A solver would hide what the controls at the start of its chain do.
    played = play(controls.solvers)
    for after_ik in (False, True):
        without = () if after_ik else controls.solvers
        if after_ik and controls.solvers:
            played = play(without)
        for _ in range(_MOST_PASSES):
            if not keys.correct([goal for goal in goals if goal.after_ik == after_ik], played):
                break
            played = play(without)
    _require_reached(controls, posed, played, keys.metres_per_unit)
    return new_take_action(armature, playback, source, keys.values, controls.switches)


class _Keys:
    """The channels of the controls, as far as they are solved."""

    def __init__(self, source: Source, controls: ControlRig, values: Values) -> None:
        self.values, self.controls, self.poses = values, controls, source.rig_poses
        self.index = {info.name: at for at, info in enumerate(self.poses.bones)}
        size = rot.length(self.poses.world_from_object[:, :3, :3].swapaxes(1, 2)).max()
        self.metres_per_unit = float(size) * source.metres_per_unit
        """Of the armature's own space."""

    def correct(self, goals: Sequence[ControlGoal], played: Matrices) -> bool:
        """Whether any control had to move. `played` becomes a forecast of the next pass."""
        lines = {name: set(line_of(name, self.controls.carriers)) for name in played}
        moved = False
        for goal in goals:
            watched, control = played[goal.watched], played[goal.control]
            turn: Array = rotation_part(goal.object_from_wanted) @ rot.inverse(
                rotation_part(watched)
            )
            gap = (goal.object_from_wanted - watched)[:, :3, 3]
            turns = goal.turns and np.abs(turn - rot.IDENTITY).max() > _SETTLED_RAD
            places = goal.places and rot.length(gap).max() * self.metres_per_unit > _SETTLED_M
            if not turns and not places:
                continue
            moved, turn = True, turn if turns else rot.IDENTITY
            of_watched = _about(watched, turn, gap if goal.places else 0.0)
            of_control = of_watched if goal.places else _about(control, turn, 0.0)
            if turns:
                self._turn(goal.control, rotation_part(control), turn)
            shift: Array = (of_control @ control - control)[:, :3, 3]
            if rot.length(shift).max() * self.metres_per_unit > _SETTLED_M / 2:
                self._shift(goal.control, played, shift)
            for name, line in lines.items():
                if goal.watched in line:
                    played[name] = of_watched @ played[name]
                elif goal.control in line:
                    played[name] = of_control @ played[name]
        stretched = [goal for goal in goals if self._stretch(goal, played)]
        return moved or bool(stretched)

    def _stretch(self, goal: ControlGoal, played: Matrices) -> bool:
        if goal.span is None:
            return False
        end, wanted = goal.span
        reached = rot.length((played[end] - played[goal.watched])[:, :3, 3])
        if np.abs(wanted - reached).max() * self.metres_per_unit < _SETTLED_M:
            return False
        bone = self.index[goal.control]
        scale = self._channel(bone, "scale").copy()
        scale[:, 1] *= wanted / np.maximum(reached, 1e-9)
        self.values[bone, "scale"] = scale
        return True

    def _channel(self, bone: int, name: str) -> Array:
        return self.values.get((bone, name), self.poses.channels[name][:, bone].astype(float))

    def _turn(self, control: str, axes: Array, turn: Array) -> None:
        bone = self.index[control]
        mode = self.poses.bones[bone].rotation_mode
        name = rotation_channel(mode)
        local = to_matrices(self._channel(bone, name), mode) @ rot.inverse(axes) @ turn @ axes
        self.values[bone, name] = to_values(local, mode, self.poses.channels[name][0, bone])

    def _shift(self, control: str, played: Matrices, shift: Array) -> None:
        bone, parent = self.index[control], self.controls.parents[control]
        axes = np.array(self.poses.bones[bone].parent_from_location)
        if parent is not None:
            axes = played[parent][:, :3, :3] @ axes
        change = rot.rotate(inverted(axes), shift)
        self.values[bone, "location"] = self._channel(bone, "location") + change


def _about(bone: Array, turn: Array, shift: Array | float) -> Array:
    """The motion that turns a bone about its head, and then shifts it."""
    motion, head = np.tile(np.eye(4), (len(bone), 1, 1)), bone[:, :3, 3]
    motion[:, :3, :3] = turn
    motion[:, :3, 3] = head + shift - rot.rotate(turn, head)
    return motion


def _require_reached(
    controls: ControlRig, posed: Matrices, played: Matrices, metres_per_unit: float
) -> None:
    for joint, wanted in posed.items():
        links = [link for link in controls.links if link.joint == joint]
        gap_m = rot.length((wanted - played[joint])[:, :3, 3]).max() * metres_per_unit
        turn = np.abs(rotation_part(wanted) - rotation_part(played[joint])).max()
        askew = turn > TOLERANCE_RAD and any(k.turns and k.watched == joint for k in links)
        if links and (askew or not gap_m < TOLERANCE_M):
            miss = "keeps another rotation" if askew else f"stays {1000 * gap_m:.0f} mm away"
            raise InputError(
                f'The bone "{joint}" {miss} when "{links[0].control}" is keyed; turn off any '
                "limit, driver or constraint in the way, or choose its control under "
                "Setup > Control Rig or with --control."
            )
