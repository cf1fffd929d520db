"""A temporary scene of plainly keyed objects, for Blender's FBX and glTF exporters to read.

Everything in it is in the file's unit at scale 1, and the clip starts on frame 0.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...physics_core.maths.rotations import Array, dot, inverse
from ..animation.fcurves import HAS_SLOTS, write_curves
from ..animation.playback import AT_REST
from ..animation.pose_sampling import inverted, rotation_part
from ..animation.rotation_channels import to_values
from ..animation.timeline import set_rate
from .followers import Anchor, skinning_rigs
from .meshes import Geometry, points_of, set_points
from .recordings import Samples
from .skeletons import JointTree, free_name, refitted

_TOP_NAME = "Armature"
"""Unreal takes a top node of any other name for the root bone."""
_ASIDE = 2e-5
"""As a share of the figure's size."""
_STILL = 1e-5
"""In the file's unit, or as a share: a channel that changes less gets no keys."""


class Conventions(NamedTuple):
    """What a file format needs of the scene."""

    metres_per_unit: float
    world_from_top: Array
    """Where a top node must be for the exporter to write it with no rotation."""


class _Node(NamedTuple):
    """Something to hang an object from."""

    holder: Any
    bone: str
    world: Array
    """As keyed, shape (samples, 4, 4)."""


class ExportScene:
    def __init__(
        self, scene: Any, conventions: Conventions, metres_per_unit: float, undo: ExitStack
    ) -> None:
        self.scene, self.conventions, self._undo = scene, conventions, undo
        self.curves: dict[tuple[str, str], Array] = {}
        """Of custom properties, by the names of node and property. The exporters omit them."""
        self._scale = np.diag([*[metres_per_unit / conventions.metres_per_unit] * 3, 1])
        self._frames = np.arange(scene.frame_end + 1)
        self._nodes: dict[tuple[Any, str], _Node] = {}
        self._names: set[str] = set()
        """Each node has its own, as many readers find what a curve moves by its name."""
        self._actions: dict[Any, Any] = {}

    def fill(
        self,
        anchors: Mapping[Any, Anchor | None],
        played: Mapping[Any, Samples],
        skeletons: Mapping[Any, JointTree],
        geometry: Mapping[Any, Geometry],
    ) -> None:
        characters = list(dict.fromkeys(skeletons.values()))
        for skeleton in characters:
            self._add_rig(skeleton, _TOP_NAME if len(characters) == 1 else skeleton.armature.name)
        for original, shape in geometry.items():
            anchor = anchors[original]
            rigs = [rig for rig in skinning_rigs(original) if rig in skeletons]
            copy = self._add_object(original.name, shape.mesh)
            if rigs and shape.mesh:
                placed = inverted(played[rigs[0]].world_from_object[0])
                placed = placed @ played[original].world_from_object[0]
                self._nodes[original, ""] = self._nodes[rigs[0], ""]
                placed = self._skin(copy, rigs, skeletons[rigs[0]]) @ placed
            else:
                above = anchor and self._node(anchor)
                placed = self._hang(copy, original, above, played[original].world_from_object)
                self._add_instances(copy, shape, placed)
            if shape.mesh:
                _borrow_name(shape.mesh, bpy.data.meshes, original.data.name, self._undo)
                self._shape(copy, placed, shape.offsets, played[original].shape_values)
            for custom, values in played[original].curves.items():
                self.curves[copy.name, custom.name] = values
        self.scene.frame_set(0)

    def show_rest(self) -> None:
        """Goes to the frame before the clip, on which every bone is at rest."""
        for rig in (each for each in self.scene.objects if each.pose):
            for bone in rig.pose.bones:
                bone.matrix_basis = Matrix()
                for name in ("location", "rotation_quaternion", "scale"):
                    bone.keyframe_insert(name, frame=-1)
        self.scene.frame_set(-1)

    def _node(self, anchor: Anchor) -> _Node | None:
        return self._nodes.get(anchor[:2]) or self._nodes.get((anchor.leader, ""))

    def _scaled(self, matrices: Array) -> Array:
        return self._scale @ matrices @ np.linalg.inv(self._scale)

    def _add_object(self, name: str, data: Any) -> Any:
        added = bpy.data.objects.new(name, data)
        self._undo.callback(bpy.data.objects.remove, added)
        self.scene.collection.objects.link(added)
        _borrow_name(added, bpy.data.objects, free_name(name, self._names), self._undo)
        self._names.add(added.name)
        return added

    def _add_rig(self, skeleton: JointTree, name: str) -> None:
        names = [joint.name for joint in skeleton.joints]
        if not self._names.isdisjoint(names):
            names = [f"{name}_{each}" for each in names]
        self._names.update(names)
        data = bpy.data.armatures.new(name)
        self._undo.callback(bpy.data.armatures.remove, data)
        rig, top = self._add_object(name, data), self.conventions.world_from_top
        rig.matrix_world = Matrix(top.tolist())
        names = self._add_bones(rig, skeleton, names)
        # Each bone is solved under its parent as keyed, so no shear that is lost can move a joint.
        nodes, rests = {-1: _Node(rig, "", top[None])}, {-1: np.eye(4)}
        for at, (bone, joint) in enumerate(zip(names, skeleton.joints, strict=True)):
            rests[at] = np.array(data.bones[bone].matrix_local)
            at_rest = nodes[joint.parent].world @ np.linalg.inv(rests[joint.parent]) @ rests[at]
            basis = inverted(at_rest) @ self._scaled(joint.world_from_joint)
            nodes[at] = _Node(rig, bone, at_rest @ self._key(rig.pose.bones[bone], basis))
            self.curves |= {(bone, curve): values for curve, values in joint.curves.items()}
        self._nodes |= {(armature, ""): nodes[-1] for armature in skeleton.rest_from_object}
        self._nodes |= {bone: nodes[at] for bone, at in skeleton.index.items()}

    def _add_bones(self, rig: Any, skeleton: JointTree, names: list[str]) -> list[str]:
        """Returns the names that they got, as Blender cuts long ones."""
        joints, scale = skeleton.joints, self._scale[0, 0]
        rests, shifts = np.array([joint.rest for joint in joints]), np.zeros((len(joints), 3))
        for at, (parent, connected) in enumerate((j.parent, j.connected) for j in joints):
            if parent >= 0:
                # An importer connects a bone that rests in line with its parent, which locks it.
                aside = (0 if connected else _ASIDE * skeleton.size) * rests[parent, :3, 0]
                shifts[at] = shifts[parent] + (-aside if dot(aside, shifts[parent]) > 0 else aside)
        rests[:, :3, 3] += shifts
        rests = self.conventions.world_from_top.T @ self._scaled(rests)
        self.scene.view_layers[0].objects.active = rig
        with bpy.context.temp_override(active_object=rig, object=rig):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                bones = [rig.data.edit_bones.new(name) for name in names]
                for bone, joint, rest in zip(bones, joints, rests, strict=True):
                    # A very short bone would lose its direction to rounding.
                    bone.tail = (0, scale * max(joint.length, skeleton.size / 100), 0)
                    bone.matrix = Matrix(rest.tolist())
                    bone.parent = bones[joint.parent] if joint.parent >= 0 else None
                return [bone.name for bone in bones]
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")

    def _skin(self, copy: Any, rigs: list[Any], skeleton: JointTree) -> Array:
        """Binds a mesh. Returns the matrix into its space from that of the first armature."""
        rig = copy.parent = self._nodes[rigs[0], ""].holder
        copy.modifiers.new("Armature", "ARMATURE").object = rig
        bones = {
            name: self._nodes[armature, name].bone
            for armature, name in skeleton.index
            if armature in rigs and armature.data.bones[name].use_deform
        }
        for group in copy.vertex_groups[:]:
            if group.name not in bones:
                copy.vertex_groups.remove(group)
        for group in copy.vertex_groups:
            group.name = bones[group.name]
        # Left with no weight, a vertex would stay behind, or get a joint of its own in a glTF.
        if loose := [v.index for v in copy.data.vertices if not any(g.weight for g in v.groups)]:
            root = rig.data.bones[0].name
            group = copy.vertex_groups.get(root) or copy.vertex_groups.new(name=root)
            group.add(loose, 1, "REPLACE")
        return self.conventions.world_from_top.T @ self._scale @ skeleton.rest_from_object[rigs[0]]

    def _hang(self, copy: Any, original: Any, above: _Node | None, world: Array) -> Array:
        """Keys a rigid object. Returns the matrix into its space from that of the original."""
        fullest = world[np.abs(np.linalg.det(world)).argmax()]
        rigid, world = refitted(fullest, world)
        parent = np.eye(4)[None]
        if above:
            copy.parent, parent = above.holder, above.world
            if above.bone:
                copy.parent_type, copy.parent_bone = "BONE", above.bone
                to_head = (0, -above.holder.data.bones[above.bone].length, 0)
                copy.matrix_parent_inverse = Matrix.Translation(to_head)
        keyed = self._key(copy, inverted(parent) @ self._scaled(world))
        self._nodes[original, ""] = _Node(copy, "", parent @ keyed)
        return self._scale @ inverted(rigid) @ fullest

    def _add_instances(self, copy: Any, shape: Geometry, placed: Array) -> None:
        for mesh in {mesh for mesh, _ in shape.instances}:
            mesh.transform(Matrix(self._scale.tolist()))
        for number, (mesh, place) in enumerate(shape.instances, 1):
            instance = self._add_object(f"{copy.name}_{number}", mesh)
            instance.parent = copy
            instance.matrix_basis = Matrix((placed @ place @ np.linalg.inv(self._scale)).tolist())

    def _shape(
        self, copy: Any, placed: Array, offsets: dict[str, Array], values: dict[str, Array]
    ) -> None:
        """Moves a mesh into place, and gives it its shape keys."""
        mesh = copy.data
        mesh.transform(Matrix(placed.tolist()))
        if np.linalg.det(placed) < 0:
            mesh.flip_normals()
        if offsets:
            basis = points_of(copy.shape_key_add(name=next(iter(values)), from_mix=False).data)
        for name, moved in offsets.items():
            block = copy.shape_key_add(name=name, from_mix=False)
            set_points(block.data, basis + moved @ placed[:3, :3].T)
            block.slider_min, block.slider_max = -10, 10
            block.value = values[name][0]
            if np.ptp(values[name]) > _STILL:
                self._write(block, "value", values[name][:, None])

    def _key(self, holder: Any, matrices: Array) -> Array:
        """Keys the nearest matrices without shear that have the same Y axis, and returns them."""
        turns = rotation_part(matrices)
        turns[np.linalg.det(turns) < 0.5] = np.eye(3)  # It is scaled to nothing.
        scales = dot(inverse(turns), inverse(matrices[:, :3, :3]))
        start = np.array(AT_REST["rotation_quaternion"])
        holder.rotation_mode = "QUATERNION"
        for name, values in (
            ("location", matrices[:, :3, 3]),
            ("rotation_quaternion", to_values(turns, "QUATERNION", start)),
            ("scale", scales),
        ):
            setattr(holder, name, values[0])
            if isinstance(holder, bpy.types.PoseBone) or np.ptp(values, axis=0).max() > _STILL:
                self._write(holder, name, values)
        keyed = matrices.copy()
        keyed[:, :3, :3] = turns * scales[:, None]
        return keyed

    def _write(self, holder: Any, name: str, values: Array) -> None:
        if (owner := holder.id_data) not in self._actions:
            action = self._actions[owner] = bpy.data.actions.new(self.scene.name)
            self._undo.callback(bpy.data.actions.remove, action)
            owner.animation_data_create().action = action
            if HAS_SLOTS:
                owner.animation_data.action_slot = action.slots.new(owner.id_type, owner.name)
        path = holder.path_from_id(name)
        write_curves(self._actions[owner], path, holder.name, self._frames, values)


def _borrow_name(block: Any, blocks: Any, name: str, undo: ExitStack) -> None:
    """Names a temporary data-block. One of the user's that has the name does without meanwhile."""
    holder = blocks.get((name, None))
    if holder not in (None, block):
        undo.callback(setattr, holder, "name", name)
        holder.name = "Poise export"
        undo.callback(setattr, block, "name", "Poise export")
    block.name = name


@contextmanager
def empty_scene(name: str, samples: int, rate_hz: float) -> Iterator[tuple[Any, ExitStack]]:
    """A scene that is current meanwhile, as the exporters need, and the stack that empties it."""
    window = bpy.context.window
    with ExitStack() as undo:
        scene = bpy.data.scenes.new(name)
        undo.callback(bpy.data.scenes.remove, scene)
        _borrow_name(scene, bpy.data.scenes, name, undo)
        set_rate(scene, rate_hz)
        scene.frame_start, scene.frame_end, scene.frame_current = 0, samples - 1, 0
        contents = undo.enter_context(ExitStack())
        if window is not None:
            undo.callback(setattr, window, "view_layer", window.view_layer)
            undo.callback(setattr, window, "scene", window.scene)
            window.scene = scene
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield scene, contents
