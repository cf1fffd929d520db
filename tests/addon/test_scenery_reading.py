"""From a collection, force fields and gravity to the shot's scenery."""

import math

import bpy
import numpy as np
import pytest

from directed import assert_same, cube, in_world, keyed, shot_of
from poise.blender_addon import directing
from poise.blender_addon.animation.fcurves import new_action, write_curves
from poise.blender_addon.animation.playback import alone, mark_take, play, source_playback
from poise.blender_addon.job import finish
from poise.blender_addon.preparing import prepare_saved
from poise.physics_core.errors import InputError
from poise.physics_core.shot import Shot
from poise.physics_core.simulation import simulate
from scenes import snapshot


def colliders_of(armature):
    return {collider.name: collider for collider in shot_of(armature).scenery.colliders}


def volume_m3(collider):
    """Positive if the faces look outward."""
    return np.linalg.det(collider.vertices_m[collider.triangles]).sum() / 6


def test_meshes_arrive_as_blender_shows_them_and_the_scene_is_untouched(walker):
    mirrored = cube("Mirrored", location=(3, 1, 0), scale=(-1, 2, 3), rotation_euler=(1, 0.4, 2))
    mirrored.poise_solid.friction, mirrored.poise_solid.bounce = 0.25, 0.5
    bpy.context.view_layer.update()
    corners = np.array([mirrored.matrix_world @ v.co for v in mirrored.data.vertices])
    stairs = cube("Stairs", hide_viewport=True)
    array = stairs.modifiers.new("Array", "ARRAY")
    array.count, array.relative_offset_displace = 3, (1, 0, 0.5)
    flat = cube("Flat", scale=(2, 2, 0))
    bpy.ops.object.text_add()
    sign = bpy.context.object
    sign.data.extrude = 0.1
    bpy.ops.curve.primitive_bezier_circle_add()
    wire = bpy.context.object
    hat = cube("Hat", parent=walker, parent_type="BONE", parent_bone="Head")
    arrow = directing.add_push(walker).arrow
    skin = next(child for child in walker.children if child != hat)
    scenery = directing.add_scenery(walker, [mirrored, flat, sign, wire, hat, arrow, skin, walker])
    scenery.children.link(nested := bpy.data.collections.new("Nested"))
    nested.objects.link(stairs)

    before = snapshot()
    job = prepare_saved(walker)
    assert snapshot() == before
    found = {collider.name: collider for collider in job.shot.scenery.colliders}
    assert list(found) == ["Flat", "Mirrored", "Stairs", "Text"]
    assert not any(collider.motion.moves for collider in found.values())
    assert in_world(found["Mirrored"]) == pytest.approx(corners, abs=1e-5)
    assert (found["Mirrored"].friction, found["Mirrored"].bounce) == (0.25, 0.5)
    assert [volume_m3(found[name]) for name in ("Mirrored", "Stairs")] == pytest.approx([6, 3])
    assert np.ptp(in_world(found["Flat"]), axis=0) == pytest.approx((2, 2, 0))
    assert len(found["Text"].triangles) == len(sign.to_mesh().loop_triangles)
    assert [notice.split('"')[1] for notice in job.notices] == ["Hat", wire.name]


def test_instances_are_placed_and_one_that_moves_is_followed(walker):
    kit = bpy.data.collections.new("Kit")
    for name, x in (("Post", 0), ("Rail", 2), ("Door", 4)):
        kit.objects.link(part := cube(name, location=(x, 0, 0)))
        bpy.context.scene.collection.objects.unlink(part)
    keyed(part, "location", {1: (4, 0, 0), 11: (4, 0, 1)})
    bpy.ops.object.collection_instance_add(collection="Kit", location=(-2, 2, 0))
    bpy.context.object.scale = (2, 2, 2)
    directing.add_scenery(walker, [bpy.context.object])
    job = prepare_saved(walker)
    still, door = job.shot.scenery.colliders
    assert (len(still.triangles), still.motion.moves, job.notices) == (24, False, ())
    assert in_world(still).mean(axis=0) == pytest.approx((0, 2, 0))
    assert in_world(door, 5).mean(axis=0) == pytest.approx((6, 2, 1))


def test_keys_parents_constraints_and_drivers_all_move_scenery(walker):
    deck, crate, shadow, lift = (cube(name) for name in ("Deck", "Crate", "Shadow", "Lift"))
    keyed(deck, "rotation_euler", {1: (0, 0, 0), 21: (0, 0, math.pi)})
    crate.parent, crate.location = deck, (1, 0, 0)
    shadow.constraints.new("COPY_LOCATION").target = crate
    lift.driver_add("location", 2).driver.expression = "frame / 10"
    deck.hide_viewport = True
    blob, balloon = cube("Blob"), cube("Balloon")
    keyed(balloon, "scale", {1: (1, 1, 1), 30: (2, 2, 2)})
    blob.modifiers.new("Swell", "DISPLACE")
    keyed(blob, 'modifiers["Swell"].strength', {1: 0, 30: 1})
    crate.modifiers.new("Bevel", "BEVEL")
    directing.add_scenery(walker, [crate, shadow, lift, blob, balloon])
    bpy.context.scene.frame_set(25)
    found = colliders_of(walker)
    for name, place in (("Crate", (0, 1, 0)), ("Shadow", (0, 1, 0)), ("Lift", (0, 0, 1.1))):
        assert found[name].motion.positions_m.shape == (39, 3)
        assert in_world(found[name], 10).mean(axis=0) == pytest.approx(place, abs=1e-5)
    assert [volume_m3(found[name]) for name in ("Blob", "Balloon")] == pytest.approx([1, 1])
    (notice,) = prepare_saved(walker).notices
    assert notice.endswith('first frame: "Balloon", "Blob".')


def test_everything_is_in_the_character_s_metres(walker):
    walker.scale = (100, 100, 100)
    bpy.context.scene.unit_settings.scale_length = 0.01
    directing.add_scenery(walker, [cube("Box", 50, location=(200, 0, 25))])
    bpy.ops.object.effector_add(type="FORCE", location=(0, 0, 100))
    field = bpy.context.object.field
    field.use_max_distance, field.distance_max = True, 300
    walker.poise.use_fields = walker.poise.use_scene_gravity = True
    shot = shot_of(walker)
    assert in_world(shot.scenery.colliders[0]).max(axis=0) == pytest.approx((2.25, 0.25, 0.5))
    (force,) = shot.scenery.fields
    assert (force.far_m, *force.motion.positions_m[0]) == pytest.approx((3, 0, 0, 1))
    assert shot.gravity_m_s2 == Shot.gravity_m_s2
    bpy.context.scene.gravity.z = -981
    assert shot_of(walker).gravity_m_s2 == Shot.gravity_m_s2


def test_a_prop_and_what_follows_it_are_read_from_the_source_behind_a_take(walker):
    ball, knob = cube("Ball", 0.2), cube("Knob", 0.2, location=(0, 0, 1))
    keyed(ball, "location", {1: (3, 0, 1), 11: (2, 0, 1)})
    knob.parent = ball
    held = cube("Held", 0.1, parent=walker, parent_type="BONE", parent_bone="RightHand")
    held.matrix_parent_inverse.translation = (0.1, 0.2, 0.3)
    directing.add_scenery(walker, [knob])
    job = prepare_saved(walker)
    taken = simulate(Shot(job.shot.ragdoll, job.shot.clip, controller="passive"))
    directing.add_prop(walker, ball, mass_kg=5, release_frame=10)
    directing.add_prop(walker, held)
    first = prepare_saved(walker)
    thrown, carried = first.shot.scenery.props
    assert (first.shot.scenery.colliders, first.prop_uids[0]) == ((), ball.session_uid)
    assert (thrown.mass_kg, thrown.release_s, thrown.friction) == pytest.approx((5, 0.3, 0.6))
    assert in_world(thrown, 5).max(axis=0) == pytest.approx((2.6, 0.1, 2.1))
    bpy.context.scene.frame_set(20)
    assert carried.motion.positions_m[19] == pytest.approx(held.matrix_world.translation, abs=1e-5)

    finish(job, taken, 0.0)
    take = new_action("Flight", None, "", ball.name)
    write_curves(take, "location", "Object Transforms", np.array([1]), np.array([[9, 9, 9]]))
    mark_take(take, source_playback(ball, None), {})
    play(ball, alone(ball, take))
    bpy.context.scene.frame_set(30)
    assert_same(shot_of(walker), first.shot)
    assert ball.animation_data.action == take


def test_too_many_triangles_are_refused_if_they_are_within_reach(walker):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100)
    tile, scenery = bpy.context.object, directing.add_scenery(walker)
    for _ in range(101):
        scenery.objects.link(tile.copy())
    with pytest.raises(InputError, match="2,020,000 triangles"):
        prepare_saved(walker)
    for each in scenery.objects:
        each.location.x = 20
    assert colliders_of(walker) == {}


def test_gravity_acts_unless_it_is_turned_off_and_fields_only_when_asked(walker):
    for kind in ("WIND", "DRAG", "MAGNET"):
        bpy.ops.object.effector_add(type=kind, rotation=(0, math.pi / 2, 0))
    wind, drag = bpy.data.objects["Wind"], bpy.data.objects["Drag"]
    keyed(wind, "field.strength", {1: 0, 11: 200})
    wind.field.falloff_power, drag.field.linear_drag = 2, 1.5
    bpy.context.scene.gravity = (0, 0, -1.62)
    shot = shot_of(walker)
    assert (shot.scenery.fields, shot.gravity_m_s2) == ((), (0, 0, -1.62))
    walker.poise.use_scene_gravity = False
    assert shot_of(walker).gravity_m_s2 == Shot.gravity_m_s2

    walker.poise.use_fields = walker.poise.use_scene_gravity = True
    walker.poise.endless_floor = False
    job = prepare_saved(walker)
    dragging, blowing = job.shot.scenery.fields
    assert (dragging.kind, dragging.strength_n.tolist()) == ("drag", [1.5])
    assert (blowing.kind, blowing.power, blowing.strength_n[5]) == ("wind", 2, 100)
    assert blowing.motion.rotations[:, :, 2] == pytest.approx(np.array([[1, 0, 0]]), abs=1e-6)
    assert (job.shot.gravity_m_s2, job.shot.scenery.floor) == ((0, 0, -1.62), False)
    assert ['"Magnet' in notice for notice in job.notices] == [True]
    bpy.context.scene.use_gravity = False
    assert shot_of(walker).gravity_m_s2 == (0, 0, 0)
