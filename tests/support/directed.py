"""Builds small directed scenes, and compares the shots that they give."""

import dataclasses

import bpy
import numpy as np

from poise.blender_addon.preparing import prepare_saved
from scenes import curves


def shot_of(armature):
    return prepare_saved(armature).shot


def activate(chosen):
    bpy.context.view_layer.update()
    bpy.context.view_layer.objects.active = chosen


def cube(name, size=1.0, **placing):
    bpy.ops.mesh.primitive_cube_add(size=size)
    made = bpy.context.object
    made.name = name
    for field, value in placing.items():
        setattr(made, field, value)
    return made


def keyed(owner, path, values):
    """Linear keys, by frame."""
    group, _, name = path.rpartition(".")
    for frame, value in values.items():
        setattr(owner.path_resolve(group) if group else owner, name, value)
        owner.keyframe_insert(path, frame=frame)
    for curve in curves(owner):
        for key in curve.keyframe_points if curve.data_path == path else ():
            key.interpolation = "LINEAR"


def twin_of(armature, name, x=1.0):
    twin = bpy.data.objects.new(name, armature.data)
    bpy.context.scene.collection.objects.link(twin)
    twin.location.x = x
    bpy.context.view_layer.update()
    return twin


def delete(doomed):
    """As the X key does."""
    bpy.context.view_layer.update()
    with bpy.context.temp_override(selected_objects=[doomed]):
        bpy.ops.object.delete()


def in_world(solid, sample=0):
    return solid.vertices_m @ solid.motion.rotations[sample].T + solid.motion.positions_m[sample]


def assert_same_as_released(got, wanted):
    """A shot, but for what no release saved: Settle, and the sideways room of its hinges."""

    def hinged(shot):
        bodies = (
            dataclasses.replace(b, lower_rad=b.lower_rad[::2], upper_rad=b.upper_rad[::2])
            if b.name.startswith(("shin", "forearm"))
            else b
            for b in shot.ragdoll.bodies
        )
        return {
            **vars(shot),
            "name": "",
            "settle": 0,
            "ragdoll": (shot.ragdoll.stated_leg_m, *bodies),
        }

    for (name, value), released in zip(hinged(got).items(), hinged(wanted).values(), strict=True):
        assert_same(value, released, name)


def assert_same(got, wanted, path="shot"):
    if dataclasses.is_dataclass(wanted):
        for field in dataclasses.fields(wanted):
            name = field.name
            assert_same(getattr(got, name), getattr(wanted, name), f"{path}.{name}")
    elif isinstance(wanted, tuple):
        assert len(got) == len(wanted), path
        for at, pair in enumerate(zip(got, wanted, strict=True)):
            assert_same(*pair, f"{path}[{at}]")
    elif isinstance(wanted, np.ndarray | float):
        assert np.shape(got) == np.shape(wanted), path
        np.testing.assert_allclose(got, wanted, atol=1e-5, err_msg=path)
    else:
        assert got == wanted, path
